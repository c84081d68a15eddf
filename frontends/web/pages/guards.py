"""An entry's guards: adding one, and trying it."""

from ..request import Handler

ROUTES: dict[str, Handler] = {}
