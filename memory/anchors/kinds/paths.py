"""Anchors on the file tree: a path, and the number of things in a folder."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from ..anchor import Anchor
from ..claims import Claims
from ..git import FileDiff
from ..names import Name
from ..source import Presence, extension_of
from ..tree import Code, Tree
from . import Breakage, Context, Key, Kind, printable

_EXACT = "exact"
_PLACEHOLDER = re.compile(r"<[^>]*>|\{[^}]*\}")
_FIXTURE = re.compile(r"(?:^|/)(?:fixtures?|testdata)/.")
_DATA_EXTENSIONS = ("json", "jsonl", "yaml", "yml", "toml", "ini", "env", "db", "sqlite", "csv", "log", "txt")

_COUNTED = re.compile(r"(?<![\w.,-])([3-9]|[1-9]\d{1,2}) (?:[A-Za-z]+ )?([a-z]+s)\b")
_UNIT = re.compile(r"(?:(?:milli)?second|minute|hour|day|week|month|time|line|byte|space|character)s")
_INDEX_OR_HIDDEN = re.compile(r"[._]|(?:README|index|mod)\.")


class FilePath(Kind[Name]):
    """A file, folder or glob. `detail` is "exact" if the statement gave the whole path."""

    name = "path"
    reads_file = False
    can_be_untracked = True

    def read(self, statement: Claims) -> list[Name]:
        return [name for name in statement.names if name.may_be_path or name.is_dashed]

    def subjects(self, claims: list[Name]) -> list[str]:
        return [name.text for name in claims]

    def find(self, claims: list[Name], context: Context) -> Iterator[Anchor]:
        taken = context.anchored_names()
        found = (_resolve(context.tree, name, context.folder) for name in claims if name.text not in taken)
        return filter(None, found)

    def key(self, anchor: Anchor) -> Key:
        return anchor.kind, anchor.name, ""

    def locate(self, anchor: Anchor, tree: Tree, searched: Tree) -> str | None:
        path, file = _as_pattern(anchor.name), PurePosixPath(anchor.file)
        if "*" not in path and tree.has(anchor.file):
            return anchor.file
        # Drop the anchor if a folder on its path is now a submodule or link: git cannot list its contents.
        if any(str(folder) in tree.files for folder in (file, *file.parents)):
            return None
        if anchor.detail == _EXACT:
            return ""
        if matches := tree.matching(path) or ("/" not in path and tree.matching(path.replace(".", "/"))):
            return matches[0]
        # Drop the anchor if the code still uses the name: it may be a run-time file, a command or a key.
        may_be_untracked = extension_of(path) in _DATA_EXTENSIONS or "." not in path
        if not anchor.broken and "/" not in path and may_be_untracked:
            sources = map(tree.source, tree.files_with(anchor.name))
            return None if any(source.presence(path) == Presence.USED for source in sources) else ""
        return ""

    def is_broken_by(self, anchor: Anchor, code: Code, edit: FileDiff) -> bool:
        return not edit.new_blob

    def explain(self, breakage: Breakage) -> str:
        original, new = breakage.original, _renamed_to(breakage.anchor.file, breakage.edits)
        old = original.name if "*" in _as_pattern(original.name) else printable(original.file)
        return f"`{old}` was renamed to `{printable(new)}` in" if new else f"`{old}` was removed in"

    def moved_to(self, breakage: Breakage) -> str:
        new = _renamed_to(breakage.anchor.file, breakage.edits)
        return "" if breakage.code.now.has(new) else new


class Count(Kind[tuple[str, str]]):
    """The number of things in a folder, as in "4 migrations". `name` is the noun and `detail` the number."""

    name = "count"
    reports_value = True

    def read(self, statement: Claims) -> list[tuple[str, str]]:
        return [
            (number, noun) for number, noun in _COUNTED.findall(statement.text) if not _UNIT.fullmatch(noun)
        ]

    def find(self, claims: list[tuple[str, str]], context: Context) -> Iterator[Anchor]:
        """The folder counted is one that the statement names, or else the only one named like the noun."""
        if not context.tree.is_whole:
            return
        named = [anchor.file for anchor in context.anchors_of(FilePath) if anchor.file.endswith("/")]
        for number, noun in claims:
            like_noun = context.tree.matching(f"{noun}/")
            folders = like_noun if not named and len(like_noun) == 1 else named
            for folder in folders:
                if int(number) in _counts(context.tree, folder):
                    yield Anchor(self.name, noun, folder, number)

    def locate(self, anchor: Anchor, tree: Tree, searched: Tree) -> str | None:
        if int(anchor.detail) in _counts(tree, anchor.file):
            return anchor.file
        return "" if tree.has(anchor.file) else None

    def is_broken_by(self, anchor: Anchor, code: Code, edit: FileDiff) -> bool:
        return not (edit.old_blob and edit.new_blob)

    def explain(self, breakage: Breakage) -> str:
        anchor = breakage.anchor
        count, _ = _counts(breakage.code.now, anchor.file)
        return f"{breakage.file} has {count} {anchor.name}, not {anchor.detail}, since"


def nearby_paths(context: Context) -> list[str]:
    """Where to look first for a statement's names: the paths that it names, and its own folder."""
    files = [anchor.file for anchor in context.anchors_of(FilePath)]
    return [*files, context.folder] if context.folder else files


def _as_pattern(written: str) -> str:
    """The path to look up in a tree: placeholders become `*`, and a leading `@/` or `../` is removed."""
    path = _PLACEHOLDER.sub("*", written).removeprefix("@/").removeprefix("@")
    return re.sub(r"^(?:\.\.?/)+", "", path)


def _resolve(tree: Tree, name: Name, folder: str) -> Anchor | None:
    if name.text.startswith(("~", "/")):
        return None
    path = _as_pattern(name.text)
    matches = tree.matching(path)
    if not matches and "/" not in path and path.count(".") > 1:
        # Try the name as a module such as `a.b.c`, without its last part if that is a function.
        if name.is_called:
            module = Name(name.text.rpartition(".")[0], name.is_marked)
            return _resolve(tree, module, folder) if module.may_be_path or module.is_dashed else None
        matches = tree.matching(path := path.replace(".", "/"))
    # Outside a code span, "client/server" and "and/or" are ordinary words.
    looks_like_path = name.is_marked or "." in path or path.endswith("/")
    if not matches or not (looks_like_path or matches[0].startswith(path)):
        return None
    if folder and "/" in path.rstrip("/") and "*" not in path:
        # If the memory file has moved with its package, its paths start at the package's new location.
        for match in tree.code.now.matching(path):
            if folder.startswith(match.rpartition(path.rstrip("/"))[0]) and not tree.has(match):
                return Anchor(FilePath.name, name.text, match)
    if "/" in name.text.rstrip("/"):
        for whole in (posixpath.normpath(folder + name.text.removeprefix("@")), path.rstrip("/")):
            if exact := next((match for match in matches if match.rstrip("/") == whole), None):
                return Anchor(FilePath.name, name.text, exact, _EXACT)
    # No anchor if only test fixtures match: the statement then means a file used at run time.
    if all(map(_FIXTURE.search, matches)):
        return None
    nearest = next((match for match in matches if match.startswith(folder)), matches[0])
    return Anchor(FilePath.name, name.text, nearest)


def _renamed_to(path: str, edits: list[FileDiff]) -> str:
    """The new name of a file, or the folder that most of a folder's files moved to, or ""."""
    if not path.endswith("/"):
        return next((edit.renamed_to for edit in edits if edit.path == path), "")
    inside = [(edit.renamed_to, edit.path[len(path) - 1 :]) for edit in edits if edit.path.startswith(path)]
    folders = Counter(new.removesuffix(tail) + "/" for new, tail in inside if new.endswith(tail))
    return next((folder for folder, files in folders.items() if files * 2 > len(inside)), "")


def _counts(tree: Tree, folder: str) -> tuple[int, int]:
    """The number of a folder's children: without index and hidden files, and with them."""
    names = [child[len(folder) :] for child in tree.code.children(folder) if tree.has(child)]
    return sum(not _INDEX_OR_HIDDEN.match(name) for name in names), len(names)
