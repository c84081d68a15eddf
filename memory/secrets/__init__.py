"""Finds and masks credentials, in time linear in the text, and without the network.

A credential is recognised by its format (`by_shape`), by its position or name (`by_context`), or by a label
above or beside it (`by_layout`). Commit hashes, UUIDs, paths, names and placeholders are left alone, since a
false positive stops a file from syncing.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable
from typing import Any, NamedTuple

from . import by_context, by_layout, by_shape
from .values import MASK, Span

__all__ = ["MASK", "Secret", "find_secret", "mask", "mask_fields", "masked_value"]

_MOST_ROUNDS = 8
# A path is never a credential. A field that is not listed, such as a ticket, can resemble a weak password.
_STRONGEST_LABEL = {
    **dict.fromkeys(("text", "why", "detail", "steps"), by_layout.Label.INTRODUCES),
    "paths": by_layout.Label.NONE,
}

_INVISIBLE = "[\xad\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufeff\U000e0000-\U000e01ef]"
_BULLET = r"(?:[-*+]|[0-9]{1,9}[.)]) "
_NEW_FIELD = r"""['"]?[\w.-]{1,60}+['"]?(?:=|:(?:\s|$))"""
_GAP = (
    # The gap between a label and a value that follows in a nested list or a code block.
    rf"(?:(?<=[:：])|(?<= is))[ \t]{{0,9}}+(?:\r?\n[ \t>]{{0,40}}+){{1,2}}+"
    rf"(?:(?:```|~~~)\w{{0,12}}\r?\n[ \t]{{0,40}}+|(?<=[ \t]){_BULLET})?+(?!{_NEW_FIELD}|{_BULLET}|[#|])"
    # A line break inside a sentence. Not one before a field, bullet, heading, table or code block.
    rf"|(?<![=\s])(?: \\)?[ \t]{{0,9}}+\r?\n[ \t>]{{0,40}}+(?!\s|{_NEW_FIELD}|{_BULLET}|[#|]|```)"
    r"|(?<=[^\s=])(?:[ \t\xa0]{2,}+|[\t\xa0])(?=\S)"
)


class Secret(NamedTuple):
    """A secret's line and kind. It does not contain the value, so it is safe to print."""

    line: int
    kind: str


def mask(text: str) -> str:
    """The text with `REDACTED` in place of each secret. Masking it again changes nothing."""
    # Repeat, since masking one value can make the text next to it match a rule.
    for _ in range(_MOST_ROUNDS):
        spans = _spans(text)
        if not spans:
            return text
        text = _replace(text, spans)
    return MASK


def mask_fields(**fields: str | tuple[str, ...]) -> dict[str, Any]:
    """Mask the fields of one statement as a whole: a label in one field applies to the values in the others.

    A list is one field for each of its values.
    """
    lists = {name: [value] if isinstance(value, str) else value for name, value in fields.items()}
    texts = {(name, number): text for name in lists for number, text in enumerate(lists[name]) if text}
    labels = {key: label for key, text in texts.items() if (label := by_layout.label_of(text))}
    masked: dict[str, list[str]] = {name: [] for name in fields}
    for key, text in texts.items():
        label = max((labels[other] for other in labels if other != key), default=by_layout.Label.NONE)
        label = min(label, _STRONGEST_LABEL.get(key[0], by_layout.Label.ENDS_WITH))
        text = mask(text)
        masked[key[0]].append(_replace(text, list(by_layout.find_in_field(text, label))))
    return {
        name: "".join(masked[name]) if isinstance(value, str) else tuple(dict.fromkeys(masked[name]))
        for name, value in fields.items()
    }


def masked_value(value: str, names: Iterable[str]) -> str:
    """A value from a project's code, or `MASK` if it looks random or is assigned to a credential's name."""
    assignments = (f'{name}="{value}"' for name in names)
    is_random = by_layout.is_random(value) and "/" not in value
    return MASK if is_random or any(map(find_secret, (value, *assignments))) else value


def find_secret(text: str, *, apart_from: str = "") -> Secret | None:
    """The first secret in `text` that is not also a secret in `apart_from`. Lines count from 1."""
    spans = _spans(text)
    known = {apart_from[span.start : span.end] for span in _spans(apart_from)} if spans and apart_from else ()
    for span in spans:
        if text[span.start : span.end] not in known:
            return Secret(text.count("\n", 0, span.start) + 1, span.kind)
    return None


def _spans(text: str) -> list[Span]:
    spans = [*by_shape.find(text), *by_context.find_by_position(text), *by_context.find_by_name(text)]
    spans += by_layout.find(text)
    joined = _Joined(text)
    if joined.text != text:
        found = [*by_context.find_by_position(joined.text), *by_context.find_by_name(joined.text)]
        spans += map(joined.in_original, found + (by_shape.find(joined.text) if joined.has_invisible else []))
    return sorted(spans, key=lambda span: span.start)


def _replace(text: str, spans: list[Span]) -> str:
    parts: list[str] = []
    done = 0
    for span in spans:
        if span.start > done or not parts:
            parts += [text[done : span.start], MASK]
        done = max(done, span.end)
    return "".join(parts) + text[done:]


class _Joined:
    """A text with wrapped lines joined and invisible characters removed. Maps spans back to the original."""

    def __init__(self, original: str) -> None:
        self.text, self.has_invisible = original, False
        self._starts, self._shifts = [0], [0]
        """From `_starts[i]` on, add `_shifts[i]` to get the position in the original."""
        if original.isprintable() and "  " not in original:
            return
        parts, done = [], 0
        for gap in re.finditer(f"({_INVISIBLE}+)|{_GAP}", original):
            filler = "" if gap[1] else " "
            self.has_invisible |= not filler
            parts += [original[done : gap.start()], filler]
            done = gap.end()
            self._shifts.append(self._shifts[-1] + len(gap[0]) - len(filler))
            self._starts.append(done - self._shifts[-1])
        self.text = "".join(parts) + original[done:]

    def in_original(self, span: Span) -> Span:
        return Span(self._position(span.start), self._position(span.end - 1) + 1, span.kind)

    def _position(self, position: int) -> int:
        return position + self._shifts[bisect_right(self._starts, position) - 1]
