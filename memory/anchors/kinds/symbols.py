"""Anchors on a name anywhere in the code."""

import re
from collections.abc import Iterator

from ..anchor import Anchor
from ..claims import Claims
from ..manifests import DEPENDENCIES, package_key
from ..names import Name, is_shaped
from ..source import CODE, TEST, SourceFile, is_example, is_program, likeliest_first, role_of
from ..tree import Tree
from . import MOST_FILES_TRIED, Breakage, Context, Key, Kind
from .paths import nearby_paths

DEFINED, _USED = "defined", "used"

_MOST_TRIED_FOR_DEFINITION = 20
_SHORTEST_WORD = 3
_MEMBER = re.compile(r"::|[.:#]")
_IDENTIFIER = re.compile(r"[^\W\d]\w*")
_LITERAL = re.compile(r"[A-Za-z][\w-]*(?:[:/][\w-]+)*")
_HELPER_FILE = re.compile(r"^\.[\w-]+/|^(?:scripts|hack|examples?|samples)/|(?:^|/)\w+$")


class Symbol(Kind[Name]):
    """An identifier, flag or literal. `detail` is "defined" or "used"."""

    name = "symbol"
    leftover = "remains only in comments or messages of"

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

    def key(self, anchor: Anchor) -> Key:
        return anchor.kind, anchor.name, ""

    def terms_to_locate(self, anchor: Anchor) -> list[str]:
        return _spellings(anchor.name)

    def locate(self, anchor: Anchor, tree: Tree, searched: Tree) -> str | None:
        if anchor.detail not in (DEFINED, _USED):
            return None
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
        if _may_be_leftover(anchor, source):
            return False
        return any(source.uses(name) for name in _spellings(anchor.name))

    def moved_to(self, breakage: Breakage) -> str:
        code, anchor = breakage.code, breakage.anchor
        files = {(edit.renamed_to or edit.path, edit.new_blob) for edit in breakage.edits if edit.new_blob}
        search = code.search_for(anchor.name)
        search.cover(files)
        found = sorted(files & search.files_with(anchor.name))
        return next((path for path, blob in found if self.matches(anchor, code.source(path, blob))), "")


def _symbols_in(tree: Tree, name: Name, near: list[str]) -> Iterator[Anchor]:
    """The anchors for one name. Each part of a name such as `Cart.add_item` can give one."""
    text = name.text
    parts = _MEMBER.split(text)
    if not all(map(_IDENTIFIER.fullmatch, parts)):
        if text.startswith("--") or (name.is_marked and _LITERAL.fullmatch(text)):
            yield from _best_match(tree, text, near)
        return
    for position, part in enumerate(parts, 1):
        is_function = name.is_called and position == len(parts)
        is_word = len(part) >= _SHORTEST_WORD and (is_function or (name.is_alone and len(parts) == 1))
        if is_shaped(part) or is_word:
            # In prose, "GitHub" and "macOS" are ordinary words unless the project defines them.
            yield from _best_match(
                tree, part, near, must_define=is_function or not (name.is_marked or "_" in part)
            )


def _best_match(tree: Tree, name: str, near: list[str], *, must_define: bool = False) -> list[Anchor]:
    """An anchor in a file that defines the name, or else in one that uses it."""
    paths = likeliest_first(tree.files_with(name), near)[:MOST_FILES_TRIED]
    # Tests, examples, scripts and workflows mostly use other programs' names, and their own names are local.
    own = [
        path for path in paths if path in near or (role_of(path) == CODE and not _HELPER_FILE.search(path))
    ]
    sources = list(map(tree.source, own))
    for source in sources:
        if source.defines(name):
            return [Anchor(Symbol.name, name, source.path, DEFINED)]
    if must_define or any(package_key(name) in (one or ()) for one in tree.declared(DEPENDENCIES).values()):
        return []
    for source in sources:
        if source.has_string(name) or (name.isidentifier() and is_shaped(name) and source.uses(name)):
            return [Anchor(Symbol.name, name, source.path, _USED)]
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
    """The ways in which code may write a name, such as `--dry-run` as `dry_run`."""
    words = name.removeprefix("--").split("-")
    if not (name.startswith("--") and all(word.isalnum() for word in words)):
        return [name]
    camel = words[0] + "".join(word.title() for word in words[1:])
    return list(dict.fromkeys([name, "-".join(words), "_".join(words), camel]))
