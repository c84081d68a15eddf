"""The review of many candidates at once."""

from ..request import Handler

ROUTES: dict[str, Handler] = {}
