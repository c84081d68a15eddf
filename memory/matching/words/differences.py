"""Compares two statements.

`Contrast` compares their parsed content words, allowing for synonyms, acronyms and negation. `TextDiff`
compares their tokens as written, like a diff tool.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from sys import intern
from typing import NamedTuple

from rapidfuzz.distance import Indel

from .. import vocabulary as known
from ..text import CACHED_STATEMENTS, plain, stem, unformatted
from .parsing import ParsedStatement, Word, parse

_TOKEN = re.compile(r"-{0,2}[\w@$~/.]*\w(?:[-./:@']+\w+)*[+#]*|[<>=!]=?")
_BACKTICKED = re.compile(r"`([^`]+)`")
# As in "`make test` - runs the tests" or "**Linting**: ruff".
_LABEL = re.compile(r"(.{2,90}?)(?::\**\s|\s(?:--?|→|=)\s)")
_MARKED_LABEL = re.compile(
    r"(?:\*\*[^*]{1,90}\*\*|`[^`]{1,90}`)(?: \([^)]*\))?(?::| [-–—→]+ )|\*\*[^*]{1,90}:\*\*"
)
_OPENING = re.compile(r"\**`([^`=→]+)|\*\*([^*(]+)")

LIGHT = frozenset(map(stem, known.LIGHT))
_MOST_COMPARISONS = 2500
_LONGEST_ACRONYM = 5


class WordChange(NamedTuple):
    """One differing run of tokens. Either side may be empty."""

    old: tuple[str, ...]
    new: tuple[str, ...]
    place: int
    """The index in the old statement's tokens at which the run starts."""


class TextDiff(NamedTuple):
    """The token-level diff of two statements."""

    texts: tuple[str, str]
    old: tuple[str, ...]
    new: tuple[str, ...]
    changes: tuple[WordChange, ...]
    longest_run: int
    """The length of the longest run of tokens that both have."""
    labels: tuple[str, str]
    """Each statement's leading label (the text before a colon or a dash), or ""."""
    code_gone: tuple[str, ...]
    """The old statement's code spans that do not appear unchanged in the new one."""
    code_added: tuple[str, ...]

    @property
    def kept(self) -> int:
        """How many tokens both have in the same order."""
        return len(self.old) - sum(len(change.old) for change in self.changes)

    @property
    def exchanges(self) -> list[WordChange]:
        """The changes that replace tokens, as opposed to only inserting or deleting."""
        return [change for change in self.changes if change.old and change.new]

    @property
    def is_glossary(self) -> bool:
        """Whether either statement opens with a label in bold or in backticks."""
        return any(map(_MARKED_LABEL.match, self.texts))

    @property
    def has_one_label(self) -> bool:
        """Whether both statements start with the same label."""
        return self.labels[0] == self.labels[1] != ""


class DifferingSpan(NamedTuple):
    """One differing run of content words."""

    old: tuple[Word, ...]
    new: tuple[Word, ...]

    @property
    def kinds(self) -> set[str]:
        return {word.kind for word in self.old + self.new}

    @property
    def is_new_number(self) -> bool:
        """Whether a number was replaced by another with the same kind of unit."""
        return self.kinds == {"number"} and self.old[0].measure == self.new[0].measure


class Contrast(NamedTuple):
    """The differences between the content words of two statements."""

    old: ParsedStatement
    new: ParsedStatement
    shared: frozenset[str]
    gone: tuple[Word, ...]
    """The old statement's words that the new one lacks in any spelling."""
    added: tuple[Word, ...]
    flipped: frozenset[str]
    """The words (as `Word.key`) that are negated in only one of the statements."""
    replacements: tuple[DifferingSpan, ...]
    """The places where words were replaced by others."""
    moved: frozenset[str]
    """The words (as `Word.key`) that both have, but in a different order."""
    texts: tuple[str, str]

    @property
    def written(self) -> TextDiff:
        """The token-level diff. It is computed on demand, since most pairs do not need it."""
        return _text_diff(*self.texts)

    @property
    def overlap(self) -> float:
        """The share of both statements' words that is in both."""
        total = len(self.old.words) + len(self.new.words)
        return 1 - (len(self.gone) + len(self.added)) / total if total else 0.0

    @property
    def same_frame(self) -> bool:
        """Whether the only differences are words replaced in place."""
        replaced = sum(len(span.old) + len(span.new) for span in self.replacements)
        return 0 < replaced == len(self.gone) + len(self.added) and not self.moved

    @property
    def reframed(self) -> bool:
        """Whether `cues` or function words other than articles differ: "in the hub", "from the hub"."""
        return self.old.grammar != self.new.grammar or self.old.cues != self.new.cues

    def significant(self) -> tuple[list[Word], list[Word]]:
        """`gone` and `added`, without vague words (`LIGHT`) and introductions such as "I noticed that"."""
        return _significant(self.gone, self.old), _significant(self.added, self.new)

    def new_cue(self, cue: str) -> bool:
        """Whether only the new statement has this kind of cue word; see `vocabulary.CUES`."""
        return cue in self.new.cues and cue not in self.old.cues

    def clash(self, kind: str) -> bool:
        """Whether each statement has a word of this kind ("name" or "number") that the other lacks."""
        return any(word.kind == kind for word in self.gone) and any(word.kind == kind for word in self.added)


def opening_label(text: str) -> tuple[str, ...]:
    """The stems of the code span or bold text that starts a statement, without a value or parenthesis."""
    opening = _OPENING.match(text)
    return tuple(map(stem, _tokens(opening[1] or opening[2]))) if opening else ()


@lru_cache(maxsize=1 << 8)
def contrast(old_text: str, new_text: str) -> Contrast:
    old, new = parse(old_text), parse(new_text)
    shared = old.keys & new.keys
    gone = [word for word in old.words if word.key not in shared]
    added = [word for word in new.words if word.key not in shared]
    flipped = {key for key in old.denied ^ new.denied if key in shared}
    if 0 < len(gone) * len(added) <= _MOST_COMPARISONS:
        respelled = _respelled(gone, new, added) | _respelled(added, old, gone)
        antonyms = _antonym_pairs(gone, added)
        flipped |= {was.key for was, now in antonyms if (was.key in old.denied) == (now.key in new.denied)}
        explained = respelled.union(*antonyms)
        gone, added = ([word for word in side if word not in explained] for side in (gone, added))
    gaps, _ = _align([word.key for word in old.words], [word.key for word in new.words])
    spans = [DifferingSpan(old.words[was], new.words[now]) for was, now in gaps]
    moved = shared & {w.key for span in spans for w in span.old} & {w.key for span in spans for w in span.new}
    is_gone, is_added = set(gone).__contains__, set(added).__contains__
    own = (DifferingSpan(tuple(filter(is_gone, was)), tuple(filter(is_added, now))) for was, now in spans)
    replaced, texts = tuple(span for span in own if span.old and span.new), (old_text, new_text)
    return Contrast(old, new, shared, tuple(gone), tuple(added), frozenset(flipped), replaced, moved, texts)


@lru_cache(maxsize=1 << 8)
def _text_diff(old_text: str, new_text: str) -> TextDiff:
    old, old_stems, old_label = _tokenised(old_text)
    new, new_stems, new_label = _tokenised(new_text)
    gaps, longest_run = _align(old_stems, new_stems)
    changes = tuple(WordChange(old[was], new[now], was.start) for was, now in gaps)
    code = _code_only_in(old_text, new_text), _code_only_in(new_text, old_text)
    return TextDiff((old_text, new_text), old, new, changes, longest_run, (old_label, new_label), *code)


@lru_cache(maxsize=CACHED_STATEMENTS)
def _tokenised(text: str) -> tuple[tuple[str, ...], tuple[str, ...], str]:
    """A statement's tokens, their stems, and its leading label or ""."""
    tokens, label = _tokens(text), _LABEL.match(plain(text))
    return tokens, tuple(map(stem, tokens)), " ".join(_tokens(label[1])) if label else ""


def _tokens(text: str) -> tuple[str, ...]:
    return tuple(map(intern, _TOKEN.findall(unformatted(text).casefold())))


def _code_only_in(text: str, other: str) -> tuple[str, ...]:
    if "`" not in text:
        return ()
    # The other statement may have the same code without backticks.
    theirs, outside = _code_spans(other), _BACKTICKED.sub(" ", other)
    return tuple(span for span in _code_spans(text) if span not in theirs and span not in outside)


def _code_spans(text: str) -> list[str]:
    return [span.removesuffix("()").rstrip("/") or span for span in _BACKTICKED.findall(text)]


def _significant(words: Sequence[Word], parsed: ParsedStatement) -> list[Word]:
    subject = range(parsed.claim_start, parsed.subject_end)
    return [
        word
        for word in words
        if word.kind != "plain"
        or word.position in subject
        or not (word.key in LIGHT or (word.position < parsed.claim_start and not parsed.scopes))
    ]


def _align(old: Sequence[str], new: Sequence[str]) -> tuple[list[tuple[slice, slice]], int]:
    """The pairs of slices in which two sequences differ, and the length of their longest matching block."""
    blocks = Indel.opcodes(old, new).as_matching_blocks()
    gaps, old_start, new_start = [], 0, 0
    for block in blocks:
        if block.a > old_start or block.b > new_start:
            gaps.append((slice(old_start, block.a), slice(new_start, block.b)))
        old_start, new_start = block.a + block.size, block.b + block.size
    return gaps, max(block.size for block in blocks)


def _respelled(words: list[Word], other: ParsedStatement, others: list[Word]) -> set[Word]:
    """The acronyms, compounds and file types in `words`, plus the words in `others` that spell them out."""
    found: set[Word] = set()
    for word in words:
        if len(others) < 2 and not word.text.isupper():
            continue
        text = word.text.casefold()
        for start, first in enumerate(others):
            if word.text.isupper() and first.key == f".{text}":
                found.update((word, first))
            elif first.text[0].casefold() == text[0] and first.kind != "number":
                found.update(_spelling(word, others[start : start + _LONGEST_ACRONYM], other))
    return found


def _spelling(word: Word, run: list[Word], parsed: ParsedStatement) -> list[Word]:
    if len(run) > 1 and stem((run[0].text + run[1].text).casefold()) == word.key:
        return [word, *run[:2]]
    letters = word.text.removesuffix("s")
    text, is_acronym = letters.casefold(), (letters[:1] + letters[-1:]).isupper()
    if is_acronym and 1 < len(text) <= _LONGEST_ACRONYM and run[0].text.casefold() in parsed.tokens:
        start = parsed.tokens.index(run[0].text.casefold())
        spelled = parsed.tokens[start : start + len(text)]
        if "".join(token[0] for token in spelled) == text:
            return [word, *(part for part in run if part.text.casefold() in spelled)]
    return []


def _antonym_pairs(gone: list[Word], added: list[Word]) -> list[tuple[Word, Word]]:
    """Find pairs that differ by a negative prefix, such as "signed" and "unsigned"."""
    return [
        (was, now)
        for was in gone
        for now in added
        if was.key[-3:] == now.key[-3:] and (_is_negated_form(was, now) or _is_negated_form(now, was))
    ]


def _is_negated_form(word: Word, other: Word) -> bool:
    prefix = word.key.removesuffix(other.key)
    return word.kind == "plain" and len(other.key) > 3 and prefix in known.NEGATIVE_PREFIXES
