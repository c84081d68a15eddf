"""Reading past conversations for candidates."""

from ..request import Handler

ROUTES: dict[str, Handler] = {}
