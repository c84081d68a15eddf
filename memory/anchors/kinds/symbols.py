"""Anchors on a name in the code: anywhere in the project, or in the file that the statement names."""

import re
from collections.abc import Iterator

from ..anchor import Anchor
from ..claims import Claims
from ..names import Name, is_shaped
from ..source import TEST, Presence, SourceFile, is_example, is_program, likeliest_first, role_of
from ..tree import Tree
from . import MOST_FILES_TRIED, Breakage, Context, Key, Kind
from .paths import FilePath, nearby_paths

DEFINED = Presence.DEFINED.name.lower()

_MOST_TRIED_FOR_DEFINITION = 20
_SHORTEST_WORD = 3
_MEMBER = re.compile(r"::|[.:#]")
_IDENTIFIER = re.compile(r"[^\W\d]\w*")
_SYSTEM_PATH = re.compile(r"/(?:usr|bin|etc|tmp|var|opt|dev|home|Users|Library|Applications)\b")
_UNTRACKED_FILE = re.compile(r"@?(?:\.?\w[\w.-]*/)+[\w.-]+\.[a-z]\w*")
"""A path that has no path anchor: the file is built, made at run time or imported."""
_HELPER_FILE = re.compile(r"^\.\w+/|^(?:scripts|hack)/|(?:^|/)\w+$")
_ADDRESS = re.compile(r"[\w.]+:(\d+)")
_PORT = re.compile(rb"(?<![a-z])port|Port|PORT|(?i:addr|host|listen|expose)|\d:\d{4}")


class Symbol(Kind[Name]):
    """An identifier, flag or literal. `detail` is its `Presence` when it was first found, in lower case."""

    name = "symbol"

    def read(self, statement: Claims) -> list[Name]:
        return statement.names

    def subjects(self, claims: list[Name]) -> list[str]:
        return [name.text for name in claims]

    def terms_to_find(self, claims: list[Name]) -> list[str]:
        parts = (part for name in claims for part in (name.text, *_MEMBER.split(name.text)))
        return [spelling for part in parts for spelling in _spellings(part)]

    def find(self, claims: list[Name], context: Context) -> Iterator[Anchor]:
        taken, near = context.anchored_names(), nearby_paths(context)
        names = (name for name in claims if name.text not in taken)
        for symbol in (found for name in names for found in _symbols_in(context.tree, name, near)):
            # Anchor a forbidden name only if it is defined: removing a use obeys the statement.
            is_banned = symbol.detail != DEFINED and symbol.name in context.statement.banned
            if not is_banned and self.key(symbol) not in context.anchors:
                yield symbol
                yield from Placed.beside(symbol, context)

    def key(self, anchor: Anchor) -> Key:
        return anchor.kind, anchor.name, ""

    def terms_to_locate(self, anchor: Anchor) -> list[str]:
        return _spellings(anchor.name)

    def locate(self, anchor: Anchor, tree: Tree, searched: Tree) -> str:
        if self.matches(anchor, tree.source(anchor.file)):
            return anchor.file
        paths = likeliest_first(
            {path for name in _spellings(anchor.name) for path in searched.files_with(name)}
        )
        first = next((path for path in paths if self.matches(anchor, tree.source(path))), None)
        if first is None:
            return ""
        likely = paths[:_MOST_TRIED_FOR_DEFINITION]
        return next((path for path in likely if tree.source(path).defines(anchor.name)), first)

    def matches(self, anchor: Anchor, source: SourceFile) -> bool:
        # A route counts even in a test: the program itself often builds it from parts.
        is_route = anchor.name.startswith("/")
        if not is_route and _may_be_leftover(anchor, source):
            return False
        if address := _ADDRESS.fullmatch(anchor.name):
            return any(map(_PORT.search, source.lines_with(address[1], code_only=True)))
        if _UNTRACKED_FILE.fullmatch(anchor.name):
            # The code may now join the path from its parts.
            *_, folder, file = anchor.name.split("/")
            is_joined = source.has_string(file) and folder.lstrip(".").lower().encode() in source.data.lower()
            return is_joined or source.presence(anchor.name) >= Presence.USED
        was = Presence.__members__.get(anchor.detail.upper(), Presence.TESTED)
        if was == Presence.DEFINED and anchor.name.isalpha() and not is_shaped(anchor.name):
            # An ordinary word is used everywhere, so only a definition or a whole string counts.
            return source.defines(anchor.name) or source.has_string(anchor.name)
        least = Presence.TESTED if is_route else min(was, Presence.USED)
        return any(source.presence(name) >= least for name in _spellings(anchor.name))

    def moved_to(self, breakage: Breakage) -> str:
        code, anchor = breakage.code, breakage.anchor
        files = {(edit.renamed_to or edit.path, edit.new_blob) for edit in breakage.edits if edit.new_blob}
        search = code.search_for(anchor.name)
        search.cover(files)
        found = sorted(files & search.files_with(anchor.name))
        return next((path for path, blob in found if self.matches(anchor, code.source(path, blob))), "")


class Placed(Kind[None]):
    """A symbol that is defined in a file that the same statement names. It breaks when the symbol moves."""

    name = "placed"
    removal = "moved out of"

    @classmethod
    def beside(cls, symbol: Anchor, context: Context) -> Iterator[Anchor]:
        """Yield an anchor if the statement names the file that defines `symbol`. Called by `Symbol.find`."""
        files = [anchor.file for anchor in context.anchors_of(FilePath)]
        if symbol.detail == DEFINED and symbol.file in files and is_shaped(symbol.name):
            yield Anchor(cls.name, symbol.name, symbol.file)

    def locate(self, anchor: Anchor, tree: Tree, searched: Tree) -> str | None:
        if tree.has(anchor.file):
            return anchor.file if self.matches(anchor, tree.source(anchor.file)) else ""
        # Look in files of the same name, else drop this anchor: the path anchor reports a removed file.
        moved = tree.matching(anchor.file.rpartition("/")[2])
        return next((path for path in moved if self.matches(anchor, tree.source(path))), None)

    def matches(self, anchor: Anchor, source: SourceFile) -> bool:
        return source.presence(anchor.name) >= Presence.TESTED

    def is_explained_by(self, anchor: Anchor, broken: list[Anchor]) -> bool:
        gone = {
            one.file if one.kind == FilePath.name else one.name for one in broken if one.kind != self.name
        }
        return anchor.name in gone or anchor.file in gone


def _symbols_in(tree: Tree, name: Name, near: list[str]) -> Iterator[Anchor]:
    """The anchors for one name. Each part of a name such as `Cart.add_item` can give one."""
    text = name.text
    if re.search(r"[*<{~]", text) or _SYSTEM_PATH.match(text):
        return
    parts = _MEMBER.split(text)
    if "/" in text or not all(map(_IDENTIFIER.fullmatch, parts)):
        is_literal = name.is_alone or (name.is_marked and "/" in text)
        if text.startswith("--"):
            yield from _best_match(tree, text, near, Presence.USED, as_string=True)
        elif _UNTRACKED_FILE.fullmatch(text) or (is_literal and not re.search(r"\.\w+$|/$", text)):
            yield from _best_match(tree, text, near, Presence.USED)
        elif name.is_dashed and "." not in text:
            # A word in a command is a program or subcommand if the code has it as a string or key.
            yield from _best_match(tree, text, near, Presence.USED, as_string=True)
        return
    for position, part in enumerate(parts, 1):
        if is_shaped(part):
            # Outside a code span, "GitHub" and "macOS" are ordinary words unless the project defines them.
            is_code = name.is_marked or name.is_called or "_" in part
            yield from _best_match(tree, part, near, Presence.TESTED if is_code else Presence.DEFINED)
        elif len(part) >= _SHORTEST_WORD and name.is_called and position == len(parts):
            yield from _best_match(tree, part, near, Presence.DEFINED)
        elif len(part) >= _SHORTEST_WORD and name.is_alone and len(parts) == 1:
            yield from _best_match(tree, part, near, Presence.USED, as_string=True)


def _best_match(
    tree: Tree, name: str, near: list[str], least: Presence, *, as_string: bool = False
) -> list[Anchor]:
    """An anchor in the file where the name's presence is highest, if that is at least `least`.

    With `as_string`, anything short of a definition counts only as a whole string or key.
    """
    sources = [tree.source(path) for path in likeliest_first(tree.files_with(name), near)[:MOST_FILES_TRIED]]
    if name.isalpha():
        # Skip scripts and workflows that only use the word: there it mostly belongs to another program.
        sources = [
            one
            for one in sources
            if not _HELPER_FILE.search(one.path) or (one.defines(name) and not name.isupper())
        ]
    for source in sources:
        if source.defines(name):
            return [Anchor(Symbol.name, name, source.path, DEFINED)]
    for wanted in (one for one in (Presence.USED, Presence.QUOTED, Presence.TESTED) if one >= least):
        for source in sources:
            if source.presence(name) == wanted and (not as_string or source.has_string(name)):
                return [Anchor(Symbol.name, name, source.path, wanted.name.lower())]
    return []


def _may_be_leftover(anchor: Anchor, source: SourceFile) -> bool:
    """Whether `source` is a test, example or data file, which can keep a name that the program dropped."""
    if role_of(source.path) == TEST:
        return role_of(anchor.file) != TEST
    if is_example(source.path):
        return not is_example(anchor.file)
    is_data = is_program(anchor.file) and not is_program(source.path)
    return is_data and anchor.name.isidentifier() and not source.has_string(anchor.name)


def _spellings(name: str) -> list[str]:
    """The ways in which code may write a name: an address as its port, or `--dry-run` as `dry_run`."""
    if address := _ADDRESS.fullmatch(name):
        return [name, address[1]]
    if _UNTRACKED_FILE.fullmatch(name):
        return [name, name.rpartition("/")[2]]
    words = name.removeprefix("--").split("-")
    if not (name.startswith("--") and all(word.isalnum() for word in words)):
        return [name]
    camel = words[0] + "".join(word.title() for word in words[1:])
    return list(dict.fromkeys([name, "-".join(words), "_".join(words), camel]))
