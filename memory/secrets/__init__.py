"""Finds and masks credentials, in time linear in the text, and without the network.

A credential is known by its own shape (`shapes`), by where it stands (`places`) or by its name (`context`),
in the text as it is and with its wrapped lines joined. Commit hashes, UUIDs, paths, names and placeholders
are left alone, since a false hit holds a file back from sync.
"""

from typing import NamedTuple

from . import context, places, shapes
from .joining import Joined
from .span import MASK, Span

__all__ = ["MASK", "Secret", "find_secret", "mask"]

_MOST_ROUNDS = 8


class Secret(NamedTuple):
    """Where a secret stands and what it is. It never holds the value, so it is safe to print."""

    line: int
    kind: str


def mask(text: str) -> str:
    """The text with `REDACTED` in place of each secret. Masking it again changes nothing."""
    # A mask changes how its neighbours read, so the result is checked as well.
    for _ in range(_MOST_ROUNDS):
        spans = _spans(text)
        if not spans:
            return text
        text = _replace(text, spans)
    return MASK


def find_secret(text: str, *, apart_from: str = "") -> Secret | None:
    """The first secret in the text that the other text does not hold as one. Lines count from 1."""
    spans = _spans(text)
    known = {apart_from[span.start : span.end] for span in _spans(apart_from)} if spans and apart_from else ()
    for span in spans:
        if text[span.start : span.end] not in known:
            return Secret(text.count("\n", 0, span.start) + 1, span.kind)
    return None


def _spans(text: str) -> list[Span]:
    spans = [*shapes.find(text), *places.find(text), *context.find(text)]
    joined = Joined(text)
    if joined.text != text:
        found = [*places.find(joined.text), *context.find(joined.text)]
        spans += map(joined.in_original, found + (shapes.find(joined.text) if joined.has_invisible else []))
    return sorted(spans, key=lambda span: span.start)


def _replace(text: str, spans: list[Span]) -> str:
    parts: list[str] = []
    done = 0
    for span in spans:
        if span.start > done or not parts:
            parts += [text[done : span.start], MASK]
        done = max(done, span.end)
    return "".join(parts) + text[done:]
