"""Anchors on the value of a setting, as in "`MAX_ITEMS` is 50" or "the API listens on port 8080"."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ..anchor import Anchor
from ..claims import STOPS, Claims
from ..manifests import families_of
from ..source import CODE, SourceFile, is_example, likeliest_first, plain_value, role_of
from ..tree import Tree
from . import MOST_FILES_TRIED, Breakage, Context, Kind, quoted_value
from .paths import FilePath, nearby_paths
from .symbols import DEFINED, Symbol

_NUMBER = re.compile(r"v?(\d[\d,_]*(?:\.\d+)*)(?:\.x|[a-z]{1,3}|-[a-z]+)?")
_ASSIGNMENT = re.compile(r"([A-Za-z_][\w.-]*) *[=:] *[\"']?([\w./:@-]+)[\"']?")
_KEY = re.compile(r"[\w-]+")
_SUBWORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SETTINGS_FILE = re.compile(r"conf|setting|constant|default|\.env|compose", re.IGNORECASE)
_FILLER = {
    *("default", "max", "min", "num", "count", "limit", "size"),
    *("second", "sec", "ms", "minute", "in", "per"),
}
"""Words in a setting's name that a statement need not repeat."""
_SHORTEST_KEY = 3
# How many tokens around a value may describe it.
_BEFORE, _AFTER = 6, 3


class Value(NamedTuple):
    text: str
    near: tuple[str, ...]
    """The words and names around the value in its sentence."""

    @property
    def is_number(self) -> bool:
        return self.text[:1].isdigit()


class Setting(Kind[Value]):
    """`name` is the setting as the code spells it, and `detail` its value."""

    name = "setting"
    reports_value = True
    leftover = "is no longer set in"

    def read(self, statement: Claims) -> list[Value]:
        return [value for value in _values(statement.tokens) if len(value.text) > 1 or value.text.isdigit()]

    def subjects(self, claims: list[Value]) -> list[str]:
        return [value.text for value in claims]

    def terms_to_find(self, claims: list[Value]) -> list[str]:
        return [value.text for value in claims if value.is_number]

    def find(self, claims: list[Value], context: Context) -> Iterator[Anchor]:
        taken = {anchor.detail for anchor in context.anchors_of(Setting)}
        # A name that is already anchored as a file or a definition is not read as a value too.
        taken.update(anchor.name for anchor in context.anchors_of(FilePath))
        taken.update(anchor.name for anchor in context.anchors.values() if anchor.detail == DEFINED)
        tree, symbols, near = context.tree, context.anchors_of(Symbol), nearby_paths(context)
        for value in (value for value in claims if value.text not in taken):
            words = _KEY.findall(" ".join(value.near))
            beside = [symbol for symbol in symbols if symbol.name in words]
            if found := _named(tree, value, beside, near) or _described(tree, value, near):
                yield found

    def locate(self, anchor: Anchor, tree: Tree, searched: Tree) -> str | None:
        values = tree.source(anchor.file).values(anchor.name)
        if anchor.detail in values:
            return anchor.file
        # The file sets another value: broken. If a number became text or the reverse, drop the anchor.
        if values:
            return "" if any(value[:1].isdigit() == anchor.detail[:1].isdigit() for value in values) else None
        paths = likeliest_first(path for path in _code_with(searched, anchor.name) if not is_example(path))
        others = (path for path in paths if self.matches(anchor, tree.source(path)))
        return next(others, "" if anchor.broken else None)

    def matches(self, anchor: Anchor, source: SourceFile) -> bool:
        return anchor.detail in source.values(anchor.name)

    def explain(self, breakage: Breakage) -> str:
        name, old = breakage.anchor.name, breakage.anchor.detail
        values = breakage.code.now.source(breakage.anchor.file).values(name)
        if not values:
            return super().explain(breakage)
        # If the file sets the name several times, report the assignment that had the old value.
        new = values[min(breakage.before.values(name).index(old), len(values) - 1)]
        return f"`{name}` in {breakage.file} is {quoted_value(new, name)}, and was {old} until"


def _values(tokens: list[str]) -> Iterator[Value]:
    for position, token in enumerate(tokens):
        bare = token.strip("`\"'")
        if token[0] == "`" and (assignment := _ASSIGNMENT.fullmatch(token.strip("`"))):
            yield Value(plain_value(assignment[2]), (assignment[1].rpartition(".")[2],))
        is_literal = bare != token or not bare.isalpha() or bare.lower() in ("true", "false")
        if number := _NUMBER.fullmatch(bare):
            yield Value(plain_value(number[1]), _around(tokens, position))
        elif is_literal and " " not in bare and "(" not in bare:
            yield Value(plain_value(bare), _around(tokens, position))


def _owner_of_default(tokens: list[str], position: int) -> tuple[str, ...]:
    """The code span that opens the statement, if the value at `position` closely follows "default"."""
    is_default = any(token.lower().startswith("default") for token in tokens[max(0, position - 2) : position])
    return (tokens[0].strip("`"),) if is_default and tokens[0].startswith("`") else ()


def _around(tokens: list[str], position: int) -> tuple[str, ...]:
    near = list(_owner_of_default(tokens, position))
    before, after = (
        tokens[max(0, position - _BEFORE) : position],
        tokens[position + 1 : position + 1 + _AFTER],
    )
    for side in (reversed(before), after):
        for token in side:
            if token in STOPS:
                break
            near.append(token.strip('`"'))
    return tuple(near)


def _named(tree: Tree, value: Value, symbols: list[Anchor], near: list[str]) -> Anchor | None:
    """An anchor on the first of the symbols that the code sets to the value."""
    for symbol in (symbol for symbol in symbols if symbol.name != value.text):
        for path in likeliest_first(_code_with(tree, symbol.name), [symbol.file, *near])[:MOST_FILES_TRIED]:
            if value.text in tree.source(path).values(symbol.name):
                return Anchor(Setting.name, symbol.name, path, value.text)
    return None


def _described(tree: Tree, value: Value, near: list[str]) -> Anchor | None:
    """An anchor on a setting that has the number, and whose name is made of the words around the number."""
    paths = _code_with(tree, value.text) if value.is_number else []
    if len(paths) > MOST_FILES_TRIED:
        paths = [path for path in paths if path in near or _SETTINGS_FILE.search(path)]
    paths = likeliest_first(paths, near)[:MOST_FILES_TRIED]
    words = _subwords(" ".join(value.near))
    for source in map(tree.source, paths):
        for key in sorted(source.keys_before(value.text) - {"localhost"}):
            own = _subwords(key) - _FILLER
            if len(key) >= _SHORTEST_KEY and own and own <= words and value.text in source.values(key):
                return Anchor(Setting.name, key, source.path, value.text)
    return None


def _code_with(tree: Tree, name: str) -> list[str]:
    """The code that has a name. Manifests are left out: their fields are no settings of the program."""
    return [path for path in tree.files_with(name) if role_of(path) == CODE and not families_of(path)]


@cache
def _subwords(text: str) -> set[str]:
    """The words in a text or identifier, in lower case and without plural endings."""
    return {
        re.sub(r"(?:ies|y|s)$", "", word.lower()) if len(word) > 3 else word.lower()
        for word in _SUBWORD.findall(text)
    }
