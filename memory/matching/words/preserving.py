"""Checks a language model's wording against the recorded ones that it stands for.

Each check returns what is wrong, as the end of a sentence about the wording, or nothing.
"""

import re
from collections.abc import Iterator

from ...lines import CODE_SPAN
from ...wording import shorten
from .. import vocabulary as known
from ..text import terms, unformatted
from .contrast import contrast
from .merging import BAN
from .reading import Word, read

_CLAUSE_END = re.compile(r"[.;:!?,]\s|\s[-–—]+\s")
_LEAST_SHARED = 1 / 3
"""A wording that has less of a statement's content words is about something else."""


def loses(kept: str, text: str, why: str = "") -> str:
    """What a wording drops or reverses of a statement and its reason."""
    if literal := missing_literal(kept, f"{text} {why}"):
        return f"drops {literal}"
    if clause := _unmatched_denial(text, kept):
        return f"drops or reverses {clause}"
    affirmed = set(terms(text)) - _denied(f"{text}. {why}")
    for clause in _clauses(kept):
        if len(affirmed & _denied(clause)) > len(set(terms(text))) / 2:
            return f"reverses a statement with {_quoted(clause)}"
    # At the start of a sentence a name looks like any word, unless the rest of the sentence is the same.
    difference = contrast(text, kept)
    if difference.same_frame and difference.overlap >= 0.5 and difference.gone[0].text[0].isupper():
        return f"drops {_quoted(difference.gone[0].text)}"
    return "has few of the words of a statement" if is_unrelated(kept, text) else ""


def invents(wording: str, sources: str, share_of_new_words: float) -> str:
    """What a wording says that its sources do not."""
    if literal := missing_literal(sources, wording):
        return f"introduces {literal}"
    if clause := _unmatched_denial(wording, sources):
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
    lacking += [word.text for word in read(text).words if _is_literal(word) and not _has_word(wording, word)]
    return _quoted(lacking[0]) if lacking else ""


def is_unrelated(wording: str, text: str) -> bool:
    keys = read(text).keys
    return len(keys & read(wording).keys) < _LEAST_SHARED * len(keys)


def _is_literal(word: Word) -> bool:
    """Not a bare sign, nor "one" or "single", which are seldom meant as numbers."""
    is_article = word.key == "1" and word.text.isalpha()
    return bool(word.scope) or (word.kind != "plain" and any(map(str.isalnum, word.text)) and not is_article)


def _has_word(text: str, word: Word) -> bool:
    if word.key in read(text).keys or _spells(text, word.text):
        return True
    # Prose joins alternatives with a slash, as in "resizing/compressing".
    parts = word.text.split("/")
    return len(parts) > 1 and all(map(str.isalpha, parts)) and set(terms(" ".join(parts))) <= set(terms(text))


def _spells(text: str, literal: str) -> bool:
    """Whether the text has the literal whole: 3.1 is not in 3.11, nor `--run` in `--run-all`."""
    pattern = re.escape(unformatted(literal).replace("`", ""))
    return bool(re.search(rf"(?<![\w-])(?<!\d\.){pattern}(?![.-]?\w)", unformatted(text).replace("`", "")))


def _unmatched_denial(text: str, other: str) -> str:
    """A ban of the text that the other lacks, or any negated clause that the other affirms; quoted."""
    denied_there = _denied(other)
    for clause in _clauses(text):
        if denied := _denied(clause):
            tokens, shared = read(clause).tokens, len(denied & denied_there)
            is_ban = BAN.search(" ".join(tokens)) or tokens[0] in known.NEGATIONS
            if 2 * shared < len(denied) if is_ban else not shared and denied <= set(terms(other)):
                return _quoted(clause)
    return ""


def _denied(text: str) -> set[str]:
    """The terms of the words that some clause negates."""
    readings = map(read, _clauses(text))
    return {
        term for one in readings for word in one.words if word.key in one.denied for term in terms(word.text)
    }


def _quoted(words: str) -> str:
    return f'"{shorten(words, 60)}"'


def _clauses(text: str) -> Iterator[str]:
    return filter(None, map(str.strip, _CLAUSE_END.split(text)))
