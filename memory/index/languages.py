"""Stores how frequent each term is in ordinary use of the memory's languages.

The figures come from the `wordfreq` package. Only its data files are read, and only as far as needed, because
importing it takes longer than most commands. A hook loads this module only after the memory has changed.
"""

import gzip
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from math import log10
from pathlib import Path

from msgpack import Unpacker

from .. import local_layout
from ..home import Home
from ..matching.text import is_unspaced, stem
from . import frequencies
from .tables import read_table, write_table
from .terms import unaccented

_ALWAYS = "en"
_FREQUENT = 5.0  # about a language's 1,000 most frequent words, by which it is recognised
_FEWEST_FREQUENT_WORDS = 2
_MOST_TEXTS, _MOST_CHARACTERS = 500, 300
_MOST_UNKNOWN = 0.4
"""A text with a larger share of unknown words may be in another language."""


def add_languages(home: Home, texts: Sequence[str]) -> None:
    """Add English, and the languages of these texts. A term gets its highest frequency in any of them."""
    if not os.access(home.local, os.W_OK):
        return
    path = home.local / local_layout.FREQUENCIES
    known = read_table(path)
    size = len(known)
    _add(known, _ALWAYS)
    # Sample the two groups apart, so that a few notes in another language are not missed among many.
    groups = ([text for text in texts if text.isascii() is is_ascii] for is_ascii in (True, False))
    for text in (text for group in groups for text in group[:: len(group) // _MOST_TEXTS + 1]):
        words = set(_words_in(text))
        unknown = sorted(word for word in words if _term(word) not in known)
        if len(unknown) > max(_MOST_UNKNOWN * len(words), _FEWEST_FREQUENT_WORDS):
            counts = Counter(language for word in unknown for language in _languages_by_word().get(word, ()))
            for language, count in counts.most_common(1):
                if count >= _FEWEST_FREQUENT_WORDS:
                    _add(known, language)
    if len(known) > size:
        write_table(path, known.items())


def _words_in(text: str) -> Iterator[str]:
    """The words of a text's start, without identifiers and numbers."""
    for part in text[:_MOST_CHARACTERS].casefold().split():
        word = part.strip(".,:;")
        if unspaced := "".join(filter(is_unspaced, word)):
            yield from _characters_and_pairs(unspaced)
        elif len(word) > 1 and (word.isalpha() or not word.isascii()):
            yield word


def _characters_and_pairs(text: str) -> list[str]:
    return [*text, *map(str.__add__, text, text[1:])]


def _add(known: dict[str, float], language: str) -> None:
    if (mark := frequencies.LANGUAGE + language) not in known:
        known[mark] = 0
        known.update((term, max(zipf, known.get(term, 0))) for term, zipf in _frequencies(language))


def _term(word: str) -> str:
    return unaccented(stem(word))


@cache
def _languages_by_word() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for language in _files():
        for word, _ in _words(language, _FREQUENT):
            found.setdefault(word, []).append(language)
    return found


@cache
def _frequencies(language: str) -> list[tuple[str, float]]:
    """Each term with its frequency. Text without spaces gives its characters, and each pair of them."""
    uses: Counter[str] = Counter()
    for word, zipf in _words(language, frequencies.RARE):
        for term in _characters_and_pairs(word) if is_unspaced(word) else [_term(word)]:
            uses[term] += round(10**zipf)
    return sorted((term, round(log10(count), 1)) for term, count in uses.items())


def _words(language: str, least: float) -> Iterator[tuple[str, float]]:
    """A file is an array: a header, then the words of each frequency, from Zipf 9 down in hundredths."""
    with gzip.open(_files()[language]) as file:
        rows = Unpacker(file, read_size=4096)
        rows.read_array_header()
        rows.skip()
        for step in range(round(100 * (9 - least))):
            yield from ((word, 9 - step / 100) for word in rows.unpack())


@cache
def _files() -> dict[str, Path]:
    package = find_spec("wordfreq")
    assert package and package.origin
    paths = sorted(Path(package.origin).with_name("data").glob("small_*.msgpack.gz"))
    return {path.name.removeprefix("small_").partition(".")[0]: path for path in paths}
