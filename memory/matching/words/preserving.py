"""Checks a language model's wording against the recorded ones that it stands for.

Each check returns what is wrong, as the end of a sentence about the wording, or nothing.
"""

import re
from collections.abc import Iterator

from ...lines import CODE_SPAN
from ...wording import shorten
from .. import vocabulary as known
from ..text import unformatted
from .merging import BAN
from .reading import Word, read

_CLAUSE_END = re.compile(r"[.;:!?,]\s|\s[-–—]+\s")
_LEAST_SHARED = 1 / 3
"""A wording that has less of a statement's content words is about something else."""


def loses(kept: str, text: str, why: str = "") -> str:
    """What a wording drops or reverses of a statement and its reason."""
    if literal := missing_literal(kept, f"{text} {why}"):
        return f"drops {literal}"
    if clause := _unmatched_denial(text, kept, bans=True):
        return f"drops or reverses {clause}"
    if clause := _unmatched_denial(kept, f"{text}. {why}", bans=False):
        return f"reverses a statement with {clause}"
    return "has few of the words of a statement" if is_unrelated(kept, text) else ""


def invents(wording: str, sources: str, share_of_new_words: float) -> str:
    """What a wording says that its sources do not."""
    if literal := missing_literal(sources, wording):
        return f"introduces {literal}"
    if clause := _unmatched_denial(wording, sources, bans=True):
        return f"introduces {clause}"
    words = {word.key: word for word in read(wording).words}
    new = [word for word in words.values() if not _has_word(sources, word)]
    # At the start of a sentence, a name cannot be told from any other word.
    if names := [word for word in new if word.text[0].isupper()]:
        return f"introduces {_quoted(names[0].text)}"
    if len(new) > max(1, share_of_new_words * len(words)):
        return f"adds words of its own: {_quoted(', '.join(word.text for word in new))}"
    return ""


def missing_literal(wording: str, text: str) -> str:
    """The first code span, path, name, number or environment of the text that the wording lacks, quoted."""
    spans = (span[2] for span in re.finditer(CODE_SPAN, text))
    lacking = [span for span in spans if not _spells(wording, span)]
    literals = (word for word in read(text).words if word.kind != "plain" or word.scope)
    lacking += [word.text for word in literals if not _has_word(wording, word)]
    return _quoted(lacking[0]) if lacking else ""


def is_unrelated(wording: str, text: str) -> bool:
    keys = read(text).keys
    return len(keys & read(wording).keys) < _LEAST_SHARED * len(keys)


def _has_word(text: str, word: Word) -> bool:
    return word.key in read(text).keys or _spells(text, word.text)


def _spells(text: str, literal: str) -> bool:
    """Whether the text has the literal whole: 3.1 is not in 3.11, nor `--run` in `--run-all`."""
    pattern = re.escape(unformatted(literal).replace("`", ""))
    return bool(re.search(rf"(?<![\w-])(?<!\d\.){pattern}(?![.-]?\w)", unformatted(text).replace("`", "")))


def _unmatched_denial(text: str, other: str, *, bans: bool) -> str:
    """A negated clause of the text that the other affirms, or with `bans`, a ban that it lacks; quoted."""
    denied_there = {key for clause in _clauses(other) for key in read(clause).denied}
    for clause in _clauses(text):
        reading = read(clause)
        if not reading.denied:
            continue
        shared = len(reading.denied & denied_there)
        is_ban = BAN.search(" ".join(reading.tokens)) or reading.tokens[0] in known.NEGATIONS
        is_affirmed = not shared and reading.denied <= read(other).keys
        if is_affirmed or (bans and is_ban and 2 * shared < len(reading.denied)):
            return _quoted(clause)
    return ""


def _quoted(words: str) -> str:
    return f'"{shorten(words, 60)}"'


def _clauses(text: str) -> Iterator[str]:
    return filter(None, map(str.strip, _CLAUSE_END.split(text)))
