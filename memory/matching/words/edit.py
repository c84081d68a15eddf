"""Two statements compared as written, with no word list: what an editor would have changed to get the new."""

import re
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import Indel

from ..text import plain, stem, unformatted

_TOKEN = re.compile(r"-{0,2}[\w@$~/.]*\w(?:[-./:@']+\w+)*[+#]*|[<>=!]=?")
_CODE = re.compile(r"`([^`]+)`")
# As in "`make test` - runs the tests" or "**Linting**: ruff".
_LABEL = re.compile(r"(.{2,90}?)(?::\**\s|\s(?:--?|→|=)\s)")
_MARKED_LABEL = re.compile(
    r"(?:\*\*[^*]{1,90}\*\*|`[^`]{1,90}`)(?: \([^)]*\))?(?::| [-–—→]+ )|\*\*[^*]{1,90}:\*\*"
)
_OPENING = re.compile(r"\**`([^`=→]+)|\*\*([^*(]+)")


class Change(NamedTuple):
    """One place at which the two differ. Either side may be empty."""

    old: tuple[str, ...]
    new: tuple[str, ...]
    place: int
    """How many of the old statement's tokens stand before it."""


class Edit(NamedTuple):
    texts: tuple[str, str]
    old: tuple[str, ...]
    new: tuple[str, ...]
    changes: tuple[Change, ...]
    longest_run: int
    """The most tokens in a row that both have."""
    labels: tuple[str, str]
    """What each statement opens with before a colon or a dash, if anything."""
    code_gone: tuple[str, ...]
    """The old statement's spans in backticks that the new one does not have as they were."""
    code_added: tuple[str, ...]

    @property
    def kept(self) -> int:
        """How many tokens both have in the same order."""
        return len(self.old) - sum(len(change.old) for change in self.changes)

    @property
    def exchanges(self) -> list[Change]:
        return [change for change in self.changes if change.old and change.new]

    @property
    def is_glossary(self) -> bool:
        """Whether either statement opens with a label in bold or in backticks."""
        return any(map(_MARKED_LABEL.match, self.texts))

    @property
    def has_one_label(self) -> bool:
        return self.labels[0] == self.labels[1] != ""


@lru_cache(maxsize=1 << 8)
def edit(old_text: str, new_text: str) -> Edit:
    old, new = _tokens(old_text), _tokens(new_text)
    blocks = Indel.opcodes(_stems(old), _stems(new)).as_matching_blocks()
    changes, old_start, new_start = [], 0, 0
    for block in blocks:
        if block.a > old_start or block.b > new_start:
            changes.append(Change(old[old_start : block.a], new[new_start : block.b], old_start))
        old_start, new_start = block.a + block.size, block.b + block.size
    longest_run = max(block.size for block in blocks)
    labels = _label(old_text), _label(new_text)
    code = _own_code(old_text, new_text), _own_code(new_text, old_text)
    return Edit((old_text, new_text), old, new, tuple(changes), longest_run, labels, *code)


def opening_label(text: str) -> tuple[str, ...]:
    """The code or the bold words that a statement opens with, up to a value or an aside."""
    opening = _OPENING.match(text)
    return _stems(_tokens(opening[1] or opening[2])) if opening else ()


@lru_cache(maxsize=1 << 12)
def _tokens(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(unformatted(text).casefold()))


@lru_cache(maxsize=1 << 12)
def _stems(tokens: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(stem, tokens))


@lru_cache(maxsize=1 << 12)
def _label(text: str) -> str:
    label = _LABEL.match(plain(text))
    return " ".join(_tokens(label[1])) if label else ""


def _own_code(text: str, other: str) -> tuple[str, ...]:
    if "`" not in text:
        return ()
    # The other statement may have the same code without backticks.
    theirs, outside = _spans(other), _CODE.sub(" ", other)
    return tuple(span for span in _spans(text) if span not in theirs and span not in outside)


def _spans(text: str) -> list[str]:
    return [span.removesuffix("()").rstrip("/") or span for span in _CODE.findall(text)]
