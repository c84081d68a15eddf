"""What differs between two statements, as far as their words can tell."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import Indel

from .. import vocabulary as known
from ..text import plain, stem, unformatted
from .parsing import ParsedStatement, Word, read

_TOKEN = re.compile(r"-{0,2}[\w@$~/.]*\w(?:[-./:@']+\w+)*[+#]*|[<>=!]=?")
_CODE = re.compile(r"`([^`]+)`")
# As in "`make test` - runs the tests" or "**Linting**: ruff".
_LABEL = re.compile(r"(.{2,90}?)(?::\**\s|\s(?:--?|→|=)\s)")
_MARKED_LABEL = re.compile(
    r"(?:\*\*[^*]{1,90}\*\*|`[^`]{1,90}`)(?: \([^)]*\))?(?::| [-–—→]+ )|\*\*[^*]{1,90}:\*\*"
)
_OPENING = re.compile(r"\**`([^`=→]+)|\*\*([^*(]+)")

LIGHT = frozenset(map(stem, known.LIGHT))
_MOST_COMPARISONS = 2500


# Two statements compared as written, with no word list: what an editor would have changed to get the new.


class WordChange(NamedTuple):
    """One place at which the two differ. Either side may be empty."""

    old: tuple[str, ...]
    new: tuple[str, ...]
    place: int
    """How many of the old statement's tokens stand before it."""


class TextDiff(NamedTuple):
    texts: tuple[str, str]
    old: tuple[str, ...]
    new: tuple[str, ...]
    changes: tuple[WordChange, ...]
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
    def exchanges(self) -> list[WordChange]:
        return [change for change in self.changes if change.old and change.new]

    @property
    def is_glossary(self) -> bool:
        """Whether either statement opens with a label in bold or in backticks."""
        return any(map(_MARKED_LABEL.match, self.texts))

    @property
    def has_one_label(self) -> bool:
        return self.labels[0] == self.labels[1] != ""


@lru_cache(maxsize=1 << 8)
def _edit(old_text: str, new_text: str) -> TextDiff:
    old, new = _tokens(old_text), _tokens(new_text)
    blocks = Indel.opcodes(_stems(old), _stems(new)).as_matching_blocks()
    changes, old_start, new_start = [], 0, 0
    for block in blocks:
        if block.a > old_start or block.b > new_start:
            changes.append(WordChange(old[old_start : block.a], new[new_start : block.b], old_start))
        old_start, new_start = block.a + block.size, block.b + block.size
    longest_run = max(block.size for block in blocks)
    labels = _label(old_text), _label(new_text)
    code = _own_code(old_text, new_text), _own_code(new_text, old_text)
    return TextDiff((old_text, new_text), old, new, tuple(changes), longest_run, labels, *code)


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
    theirs, outside = _code_spans(other), _CODE.sub(" ", other)
    return tuple(span for span in _code_spans(text) if span not in theirs and span not in outside)


def _code_spans(text: str) -> list[str]:
    return [span.removesuffix("()").rstrip("/") or span for span in _CODE.findall(text)]


class DifferingSpan(NamedTuple):
    """One place at which the two rows of words part."""

    old: tuple[Word, ...]
    new: tuple[Word, ...]

    @property
    def kinds(self) -> set[str]:
        return {word.kind for word in self.old + self.new}

    @property
    def is_new_number(self) -> bool:
        return self.kinds == {"number"} and self.old[0].measure == self.new[0].measure


class Contrast(NamedTuple):
    old: ParsedStatement
    new: ParsedStatement
    shared: frozenset[str]
    gone: tuple[Word, ...]
    """The old statement's words that the new has in no spelling."""
    added: tuple[Word, ...]
    flipped: frozenset[str]
    """The shared keys that one statement affirms and the other denies."""
    replacements: tuple[DifferingSpan, ...]
    """The places where new words stand in for old ones."""
    moved: frozenset[str]
    """The shared keys that are out of order."""
    texts: tuple[str, str]

    @property
    def written(self) -> TextDiff:
        """The difference token by token, which most pairs are settled without."""
        return _edit(*self.texts)

    @property
    def overlap(self) -> float:
        """The share of both statements' words that is in both."""
        total = len(self.old.words) + len(self.new.words)
        return 1 - (len(self.gone) + len(self.added)) / total if total else 0.0

    @property
    def same_frame(self) -> bool:
        """Whether the two are one sentence with some of its words exchanged."""
        replaced = sum(len(span.old) + len(span.new) for span in self.replacements)
        return 0 < replaced == len(self.gone) + len(self.added) and not self.moved

    @property
    def reframed(self) -> bool:
        """Whether the grammar differs in more than articles: "errors in the hub", "errors from the hub"."""
        return self.old.grammar != self.new.grammar or self.old.cues != self.new.cues

    def weighty(self) -> tuple[list[Word], list[Word]]:
        """Of the words gone and the words added, those that bear on the claim."""
        return _weighty(self.gone, self.old), _weighty(self.added, self.new)

    def new_cue(self, cue: str) -> bool:
        return cue in self.new.cues and cue not in self.old.cues

    def clash(self, kind: str) -> bool:
        """Whether each statement has a name, or a number, that the other lacks."""
        return any(word.kind == kind for word in self.gone) and any(word.kind == kind for word in self.added)


@lru_cache(maxsize=1 << 8)
def contrast(old_text: str, new_text: str) -> Contrast:
    old, new = read(old_text), read(new_text)
    shared = old.keys & new.keys
    gone = [word for word in old.words if word.key not in shared]
    added = [word for word in new.words if word.key not in shared]
    flipped = {key for key in old.denied ^ new.denied if key in shared}
    if 0 < len(gone) * len(added) <= _MOST_COMPARISONS:
        respelled = _respelled(gone, new, added) | _respelled(added, old, gone)
        denials = _denials(gone, added)
        flipped |= {was.key for was, now in denials if (was.key in old.denied) == (now.key in new.denied)}
        explained = respelled.union(*denials)
        gone, added = ([word for word in side if word not in explained] for side in (gone, added))
    spans = _spans(old.words, new.words)
    moved = shared & {w.key for span in spans for w in span.old} & {w.key for span in spans for w in span.new}
    is_gone, is_added = set(gone).__contains__, set(added).__contains__
    own = [
        DifferingSpan(tuple(filter(is_gone, span.old)), tuple(filter(is_added, span.new))) for span in spans
    ]
    replacements = tuple(span for span in own if span.old and span.new)
    texts = old_text, new_text
    return Contrast(
        old, new, shared, tuple(gone), tuple(added), frozenset(flipped), replacements, moved, texts
    )


def _weighty(words: Sequence[Word], reading: ParsedStatement) -> list[Word]:
    subject = range(reading.claim_start, reading.subject_end)
    return [
        word
        for word in words
        if word.kind != "plain"
        or word.position in subject
        or not (word.key in LIGHT or (word.position < reading.claim_start and not reading.scopes))
    ]


def _spans(old: Sequence[Word], new: Sequence[Word]) -> tuple[DifferingSpan, ...]:
    blocks = Indel.opcodes([word.key for word in old], [word.key for word in new]).as_matching_blocks()
    spans, old_start, new_start = [], 0, 0
    for block in blocks:
        if block.a > old_start or block.b > new_start:
            spans.append(DifferingSpan(tuple(old[old_start : block.a]), tuple(new[new_start : block.b])))
        old_start, new_start = block.a + block.size, block.b + block.size
    return tuple(spans)


def _respelled(words: list[Word], other: ParsedStatement, others: list[Word]) -> set[Word]:
    """Acronyms, compounds and file types among `words`, with the run of `others` that spells each out."""
    found: set[Word] = set()
    for word in words:
        if len(others) < 2 and not word.text.isupper():
            continue
        text = word.text.casefold()
        for start, first in enumerate(others):
            if word.text.isupper() and first.key == f".{text}":
                found.update((word, first))
            elif first.text[0].casefold() == text[0] and first.kind != "number":
                found.update(_spelling(word, others[start : start + 5], other))
    return found


def _spelling(word: Word, run: list[Word], reading: ParsedStatement) -> list[Word]:
    if len(run) > 1 and stem((run[0].text + run[1].text).casefold()) == word.key:
        return [word, *run[:2]]
    letters = word.text.removesuffix("s")
    text, is_acronym = letters.casefold(), (letters[:1] + letters[-1:]).isupper()
    if is_acronym and 1 < len(text) <= 5 and run[0].text.casefold() in reading.tokens:
        start = reading.tokens.index(run[0].text.casefold())
        spelled = reading.tokens[start : start + len(text)]
        if "".join(token[0] for token in spelled) == text:
            return [word, *(part for part in run if part.text.casefold() in spelled)]
    return []


def _denials(gone: list[Word], added: list[Word]) -> list[tuple[Word, Word]]:
    """Pairs such as "signed" and "unsigned"."""
    return [
        (was, now)
        for was in gone
        for now in added
        if was.key[-3:] == now.key[-3:] and (_denies(was, now) or _denies(now, was))
    ]


def _denies(word: Word, other: Word) -> bool:
    prefix = word.key.removesuffix(other.key)
    return word.kind == "plain" and len(other.key) > 3 and prefix in known.NEGATIVE_PREFIXES
