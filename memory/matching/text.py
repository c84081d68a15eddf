"""A statement as words: its normal form, its search terms, and whether one wording says more."""

import re
import unicodedata
from functools import lru_cache

from .vocabulary import ABBREVIATIONS, FUNCTION_WORDS

# Chinese and Japanese are written without spaces, so they are read in pairs of characters.
_UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
_LETTER = rf"[^\W{_UNSPACED}]"
_WORD = re.compile(rf"[{_UNSPACED}]+|{_LETTER}+(?:(?:[-./:@']+|(?<=\d),(?=\d{{3}})){_LETTER}+)*(?:\+\+|#)?")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+(?:\.\d+)*")
_TYPOGRAPHY = str.maketrans("‘’“”–—−", "''\"\"---")
_WRAPPED = re.compile(r"""(?<![\w/*])(\*\*|["'])(?=[^\s/])(.+?)(?<=[^\s/])\1(?![\w/*])""")
_FULL_STOP = re.compile(r"(?<=[^\s./])[.!。]$")
_SHORT_FLAG = re.compile(r"((?<!\S)-[A-Za-z]+)")

try:
    from Stemmer import Stemmer

    _stem_word = Stemmer("english", 0).stemWord
except ImportError:  # PyStemmer has no wheel for some platforms. This is the same algorithm, in Python.
    from snowballstemmer.english_stemmer import EnglishStemmer

    def _stem_word(word: str) -> str:
        return str(EnglishStemmer().stemWord(word))  # A stemmer has state, so threads cannot share one.


def plain(text: str) -> str:
    """The text with one spelling for each character, straight quotes and single spaces."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return " ".join(text.split())


@lru_cache(maxsize=1 << 12)
def normalise(text: str) -> str:
    """A form that two texts share only if they differ in case, spacing, markup or the last full stop."""
    text = plain(text).replace("`", "")
    if "*" in text or '"' in text or "'" in text:
        text = _WRAPPED.sub(r"\2", text)
    text = _FULL_STOP.sub("", text)
    if " -" not in text:
        return text.casefold()
    # `-r` and `-R` are different flags.
    pieces = _SHORT_FLAG.split(text)
    return "".join(piece if index % 2 else piece.casefold() for index, piece in enumerate(pieces))


def terms(text: str) -> list[str]:
    """The stemmed content words, numbers and identifiers, in order. An identifier's parts follow it."""
    return [term for word in _WORD.findall(plain(text)) for term in word_terms(word)]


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


def stem(word: str) -> str:
    """The stem of a lower-case word, which it shares with its usual abbreviations."""
    word = ABBREVIATIONS.get(word, word)
    return str(_stem_word(word)) if word.isalpha() else word


def is_unspaced(word: str) -> bool:
    return "\u3040" <= word[0] <= "\u9fff" or "\uf900" <= word[0] <= "\ufaff"


def adds_detail(old: str, new: str) -> bool:
    """Of two wordings of one belief, whether the new keeps all that the old says and names more."""
    from .words.contrast import contrast

    difference = contrast(old, new)
    names_more = any(word.kind != "plain" for word in difference.weighty()[1])
    return names_more and not difference.gone and not difference.flipped
