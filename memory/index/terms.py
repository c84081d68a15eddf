"""What an entry is indexed under: the terms of its text, and keys for its cues, scope, files and names."""

import unicodedata
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..matching.text import terms
from .path_keys import CUE, EXCEPTION, FILE, GLOB, GUARD, NAME, key
from .view import View, section_title

if TYPE_CHECKING:
    from ..ledger.entries import Entry

_MOST_STEP_CHARACTERS = 2_000
_SIGNS_OF_CODE = frozenset("`_/(")


def terms_of(view: View) -> list[str]:
    """The terms and `path_keys.py` keys to index `view` under. Repeats are kept: they raise its score."""
    from .quotations import quotation_keys

    found = text_terms(searchable(view))
    found += text_terms(" ".join(view.cues))
    # A model gives every entry cues, most of them general words, so those count only as terms.
    found += map(cue_key, view.attributes.cues)
    found += [key(GLOB, glob) for glob in view.globs]
    found += [GUARD] if view.attributes.guards else []
    found += [key(EXCEPTION, view.attributes.exception_to)] if view.attributes.exception_to else []
    quotations = quotation_keys(searchable(view), view.attributes.cues)
    return [*found, *dict.fromkeys([*_code_keys(view), *quotations])]


def searchable(entry: "View | Entry") -> str:
    """All text by which an entry can be found: heading, statement, reason and the start of its steps."""
    steps = entry.attributes.steps[:_MOST_STEP_CHARACTERS]
    return " ".join(filter(None, (section_title(entry.section), entry.text, entry.why, steps)))


def text_terms(text: str) -> list[str]:
    """The terms of a text, without accents: people leave them out, and inflection adds and drops them."""
    found = terms(text)
    return found if text.isascii() else [unaccented(term) for term in found]


def cue_key(cue: str) -> str:
    """The key of a cue: its terms joined by `&`. A prompt matches the cue if it contains all of them."""
    return CUE + "&".join(text_terms(cue))


def unaccented(term: str) -> str:
    if term.isascii() or max(term) > "\u1fff":
        return term
    letters = unicodedata.normalize("NFD", term)
    return "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f") or term


def _code_keys(view: View) -> Iterator[str]:
    """The keys of the files and symbols that an entry names."""
    if view.anchors:
        from ..anchors.anchor import files_of

        yield from (key(FILE, file.lower()) for file in files_of(view.anchors))
    text = f"{view.text} {view.why}"
    if not _may_name_code(text):
        return
    from ..anchors.names import is_shaped, names_in

    for name in names_in(text):
        if name.may_be_path:
            path = name.text.lower().removeprefix("./").lstrip("/")
            is_folder = "/" in path and "." not in path.rpartition("/")[2]
            yield key(FILE, path)
            if is_folder:
                yield key(FILE, path.rstrip("/") + "/")
        if "/" not in name.text:
            symbols = name.text.replace("::", ".").split(".")
            # A class name such as `Invoice` looks like a word, so it counts only if it is alone in
            # backticks.
            is_class = name.is_alone and name.text.istitle()
            yield from (key(NAME, symbol) for symbol in symbols if is_class or is_shaped(symbol))


def _may_name_code(text: str) -> bool:
    """A quick test that lets most plain sentences skip the search for names."""
    if not _SIGNS_OF_CODE.isdisjoint(text) or "file" in text:
        return True
    words = (word.rstrip(".") for word in text.split())
    return any(
        "." in word or not (word[1:].islower() or word.isupper() or word.isdigit() or len(word) < 3)
        for word in words
    )
