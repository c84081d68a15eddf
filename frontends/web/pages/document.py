"""A project as a document: its overview, and its entries by topic."""

from ..request import Handler

ROUTES: dict[str, Handler] = {}
