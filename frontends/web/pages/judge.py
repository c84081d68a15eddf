"""Turning the judge on and off, and testing it."""

from ..request import Handler

ROUTES: dict[str, Handler] = {}
