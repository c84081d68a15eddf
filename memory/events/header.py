"""Splits an event file into its frontmatter and its body."""

import json
from contextlib import suppress
from typing import Any

from ..errors import InputError

_PLAIN_KEYS = ("created_at_utc", "date")


def split_header(text: str) -> tuple[dict[str, Any], str]:
    """The header, with keys in lower case and values as they were typed, and the body."""
    header, body = _split_our_own(text) or _split_any(text.lstrip())
    return {key.lower().replace("-", "_"): value for key, value in header.items()}, body


def _split_our_own(text: str) -> tuple[dict[str, Any], str] | None:
    """We write each value as JSON, which spares recording the 60 ms that a YAML parser takes to import."""
    head, closed, body = text.partition("\n---\n")
    if closed and head.startswith("---\ncreated_at_utc: ") and "\nrecorded: " in head:
        fields = (line.partition(": ") for line in head.split("\n")[1:])
        with suppress(ValueError, RecursionError):
            return {key: value if key in _PLAIN_KEYS else json.loads(value) for key, _, value in fields}, body
    return None


def _split_any(text: str) -> tuple[dict[str, Any], str]:
    """An event file of another tool, or one that a person wrote."""
    import frontmatter
    from frontmatter.default_handlers import YAMLHandler

    from . import plain_yaml

    class PlainHandler(YAMLHandler):
        def load(self, fm: str, **kwargs: object) -> Any:
            header = plain_yaml.load(fm) or {}
            if not isinstance(header, dict):
                raise InputError("its frontmatter is not a list of `key: value` lines")
            return header

    handler = PlainHandler()
    if not handler.detect(text):
        raise InputError("it has no frontmatter: the first line must be ---")
    try:
        handler.split(text)
    except ValueError:
        raise InputError("its frontmatter is never closed by a --- line") from None
    header, body = frontmatter.parse(text, handler=handler)
    return dict(header), body
