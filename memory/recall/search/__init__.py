"""Search: words and meaning together, over entries, hand edits and waiting events. Any text is a query."""

from .searcher import DEFAULT_LIMIT, Searcher, prepare, search

__all__ = ["DEFAULT_LIMIT", "Searcher", "prepare", "search"]
