"""Finds and masks credentials, in time linear in the text, and without the network.

A credential is known by its own shape (`shapes`) or by what stands around it (`context`). Commit
hashes, UUIDs, paths, names and placeholders are left alone, since a false hit holds a file back from sync.
"""

from typing import NamedTuple

from . import context, shapes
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


def find_secret(text: str) -> Secret | None:
    """The first secret in the text, if there is one. Lines count from 1."""
    if spans := _spans(text):
        return Secret(text.count("\n", 0, spans[0].start) + 1, spans[0].kind)
    return None


def _spans(text: str) -> list[Span]:
    return sorted(shapes.find(text) + context.find(text), key=lambda span: span.start)


def _replace(text: str, spans: list[Span]) -> str:
    parts: list[str] = []
    done = 0
    for span in spans:
        if span.start > done or not parts:
            parts += [text[done : span.start], MASK]
        done = max(done, span.end)
    return "".join(parts) + text[done:]
