"""Normalises statements, and extracts their search terms."""

import re
import unicodedata
from functools import cache, lru_cache

from .vocabulary import ABBREVIATIONS, FUNCTION_WORDS, NEGATIONS

# Chinese and Japanese are written without spaces, so they are read in pairs of characters.
_UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+(?:\.\d+)*")
_TYPOGRAPHY = str.maketrans("‘’“”–—−", "''\"\"---")
# These patterns are left uncompiled, since hooks import this module only for `terms`.
_WRAPPED = r"""(?<![\w/*])(\*\*|["'])(?=[^\s/])(.+?)(?<=[^\s/])\1(?![\w/*])"""
_EMPHASIS = r"`[^`]*`|(?<![^\s(])([*_])([^\W_]+(?: [^\W_]+)*)\1(?=[\s,;:)]|[.!?](?!\S)|$)"
_FULL_STOP = r"(?<=[^\s./])[.!。]$"
_SHORT_FLAG = r"((?<!\S)-[A-Za-z]+)"

CACHED_STATEMENTS = 1 << 17
"""The size of the caches keyed by statement. A dream compares each new statement with entries from all over
the memory, so a cache smaller than the memory would analyse the same entries again and again."""

try:
    from Stemmer import Stemmer

    _stem_word = Stemmer("english", 0).stemWord
except ImportError:  # PyStemmer has no wheel for some platforms. This is the same algorithm, in Python.
    from snowballstemmer.english_stemmer import EnglishStemmer

    def _stem_word(word: str) -> str:
        return str(EnglishStemmer().stemWord(word))  # A stemmer has state, so threads cannot share one.


def plain(text: str) -> str:
    """The text in Unicode NFKC form, with straight quotes, plain hyphens and single spaces."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return " ".join(text.split())


def unformatted(text: str) -> str:
    """Like `plain`, but also remove what formatters rewrite: emphasis marks, and `<>` around URLs."""
    text = plain(text)
    if "<http" in text:
        text = re.sub(r"<(https?://[^\s<>]+)>", r"\1", text)
    return re.sub(_EMPHASIS, lambda found: found[2] or found[0], text) if "*" in text or "_" in text else text


@lru_cache(maxsize=CACHED_STATEMENTS)
def normalise(text: str) -> str:
    """A key for comparing texts that ignores case, spacing, markup and the last full stop."""
    text = unformatted(text).replace("`", "")
    if "*" in text or '"' in text or "'" in text:
        text = re.sub(_WRAPPED, r"\2", text)
    text = re.sub(_FULL_STOP, "", text)
    if " -" not in text:
        return text.casefold()
    # `-r` and `-R` are different flags.
    pieces = re.split(_SHORT_FLAG, text)
    return "".join(piece if index % 2 else piece.casefold() for index, piece in enumerate(pieces))


def terms(text: str) -> list[str]:
    """The stemmed content words, numbers and identifiers, in order. An identifier's parts follow it."""
    text = plain(text)
    return [term for word in _word_pattern(text.isascii()).findall(text) for term in word_terms(word)]


@cache
def _word_pattern(is_ascii: bool) -> re.Pattern[str]:
    """The pattern for a word. ASCII text gets a simpler one, since CJK ranges are slow to compile."""
    letter = r"\w" if is_ascii else rf"[^\W{_UNSPACED}]"
    word = rf"{letter}+(?:(?:[-./:@']+|(?<=\d),(?=\d{{3}})){letter}+)*(?:\+\+|#)?"
    return re.compile(word if is_ascii else rf"[{_UNSPACED}]+|{word}")


@lru_cache(maxsize=1 << 16)
def word_terms(word: str) -> tuple[str, ...]:
    if is_unspaced(word):
        return tuple(word[start : start + 2] for start in range(max(1, len(word) - 1)))
    folded = word.casefold().removesuffix("'s")
    if folded in FUNCTION_WORDS and not (len(word) > 1 and word.isupper()):
        return ()
    parts = [part.casefold() for part in _PART.findall(word[: len(folded)].replace(",", ""))]
    if len(parts) < 2:
        return (stem(folded.replace(",", "")),)
    return (stem(folded), *(stem(part) for part in parts if part not in FUNCTION_WORDS))


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """The stem of a lower-case word. Abbreviations are expanded first: "db" stems like "database"."""
    word = ABBREVIATIONS.get(word, word)
    return str(_stem_word(word)) if word.isalpha() else word


def is_unspaced(word: str) -> bool:
    """Whether a word is Chinese or Japanese, which are written without spaces."""
    return "\u3040" <= word[0] <= "\u9fff" or "\uf900" <= word[0] <= "\ufaff"


def is_negation(word: str) -> bool:
    return word in NEGATIONS or word.endswith("n't")
