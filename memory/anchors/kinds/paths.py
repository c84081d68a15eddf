"""Anchors on files and folders."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from ..anchor import Anchor
from ..claims import Claims
from ..git import FileDiff
from ..names import Name
from ..source import CODE, is_output, is_program, role_of
from ..tree import Code, Tree
from . import Breakage, Context, Key, Kind, printable

_EXACT = "exact"
_PLACEHOLDER = re.compile(r"<[^>]*>|\{[^}]*\}")
_FIXTURE = re.compile(r"(?:^|/)(?:fixtures?|testdata)/.")
_EXTENSION = re.compile(r"\.[a-z][a-z0-9]*$")
_STAND_IN = re.compile(
    r"(?i:(?<![a-z])(?:foo|bar|baz|xyz|my|your|name|feature|example|path/to|file(?=\.))(?![a-z]))"
    r"|(?<![a-z])[Nn]ew(?!s)|[a-z]Name|(?:[Mm]y|[Yy]our)[A-Z]|(?<![A-Za-z])(?:([A-Z])\1*|x+)(?![A-Za-z])|123|\.\."
)
"""The usual stand-ins for a part of a path, as in `src/foo.ts` or `migrations/NNN.sql`."""
_OTHER_REPOSITORY = re.compile(r"git(?:hub|lab)\.com[/:]|(?<!\.)\.\./\w")
_IN_USUAL_FOLDER = re.compile(r"(?:\.|src|lib|scripts|tests?|docs)/.")
_WHOLE_PATH = re.compile(r"(?:\./|(?:\.?\w[\w.-]*/))+(?:\.?\w[\w.-]*)?")


class FilePath(Kind[Name]):
    """A file, folder or glob. `detail` is "exact" if the statement gave the whole path."""

    name = "path"
    reads_file = False
    can_be_untracked = True

    def read(self, statement: Claims) -> list[Name]:
        return [name for name in statement.names if name.may_be_path or name.is_dashed]

    def subjects(self, claims: list[Name]) -> list[str]:
        return [name.text for name in claims]

    def terms_to_find(self, claims: list[Name]) -> list[str]:
        return [
            part
            for path in map(_as_pattern, self.subjects(claims))
            for part in (path, path.rstrip("/"), posixpath.basename(path.rstrip("/")))
        ]

    def find(self, claims: list[Name], context: Context) -> Iterator[Anchor]:
        taken = context.anchored_names()
        found = (_resolve(context.tree, name, context.folder) for name in claims if name.text not in taken)
        return filter(None, found)

    def find_false(self, claims: list[Name], context: Context) -> Iterator[Anchor]:
        tree, taken = context.tree, context.anchored_names()
        if _OTHER_REPOSITORY.search(context.statement.text):
            return
        for name in (name for name in claims if name.text not in taken):
            if not (place := _own_place(tree, name, context.folder)):
                continue
            former = tree.code.ever_matching(_as_pattern(name.text))
            if not (former or name.is_argument):
                yield Anchor(self.name, name.text, place, broken=True, never_held=True)
            elif former and (name.is_argument or context.statement.opens_with(name.text)):
                # In prose, a path that was already gone is mostly about the past.
                yield Anchor(self.name, name.text, former[0], broken=True)

    def key(self, anchor: Anchor) -> Key:
        return anchor.kind, anchor.name, ""

    def locate(self, anchor: Anchor, tree: Tree, searched: Tree) -> str | None:
        path = _as_pattern(anchor.name)
        if "*" not in path and tree.has(anchor.file):
            return anchor.file
        if _is_below_link(tree, anchor.file):
            return None
        if anchor.detail != _EXACT and (
            matches := tree.matching(path) or ("/" not in path and tree.matching(path.replace(".", "/")))
        ):
            return matches[0]
        # Drop the anchor if a program still uses the name: it makes the file, or looks for it.
        return None if not anchor.broken and _is_used(tree, path) else ""

    def is_broken_by(self, anchor: Anchor, code: Code, edit: FileDiff) -> bool:
        return not edit.new_blob

    def explain(self, breakage: Breakage) -> str:
        original, new = breakage.original, _renamed_to(breakage.anchor.file, breakage.edits)
        old = original.name if "*" in _as_pattern(original.name) else printable(original.file)
        return f"`{old}` was renamed to `{printable(new)}` in" if new else f"`{old}` was removed in"

    def explain_never_held(self, anchor: Anchor, code: Code) -> str:
        return f"`{anchor.name.removeprefix('./')}` never existed in this repository"

    def moved_to(self, breakage: Breakage) -> str:
        new = _renamed_to(breakage.anchor.file, breakage.edits)
        return "" if breakage.code.now.has(new) else new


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


def _is_used(tree: Tree, name: str) -> bool:
    programs = (path for path in tree.files_with(name) if role_of(path) == CODE and is_program(path))
    return any(tree.source(path).has_string(name) for path in programs)


def _own_place(tree: Tree, name: Name, folder: str) -> str:
    """Where a missing path would be, if it is written as a file that the project tracks. Otherwise ""."""
    path = _as_pattern(name.text)
    is_meant = name.is_code and not _STAND_IN.search(path)
    if not (is_meant and _WHOLE_PATH.fullmatch(name.text)) or tree.matching(path):
        return ""
    parent, slash, last = path.rstrip("/").rpartition("/")
    first = path.partition("/")[0] + "/"
    starts = [start for start in (folder, "") if _IN_USUAL_FOLDER.match(name.text) or tree.has(start + first)]
    starts += [match.removesuffix(parent + slash) for match in tree.matching(parent + slash) if parent]
    places = [start + path for start in starts]
    if not places or any(_may_be_untracked(tree, place) for place in places):
        return ""
    # Code that names a missing file makes it, or looks for it in another project.
    if (parent or tree.matching(last)) and tree.mentions(path.rstrip("/")):
        return ""
    if tree.matching(last):
        # It exists in another folder, so code that has only its name is no evidence.
        return places[0]
    if _EXTENSION.search(path):
        return "" if tree.mentions(last) else places[0]
    # Anything but a folder in a known place may be a branch, a package or a route.
    is_folder = path.endswith("/") and (not parent or tree.matching(parent + slash))
    return places[0] if is_folder and not _is_used(tree, last) else ""


def _may_be_untracked(tree: Tree, path: str) -> bool:
    # Hidden folders mostly belong to tools, which make their files on each user's machine.
    if is_output(path) or (path.startswith(".") and not path.startswith(".github/")):
        return True
    return _is_below_link(tree, path) or tree.code.repository.is_ignored(path.rstrip("/") + "/")


def _is_below_link(tree: Tree, path: str) -> bool:
    """Whether the path is in a submodule or a linked folder, whose contents git cannot list."""
    file = PurePosixPath(path)
    return any(str(folder) in tree.files for folder in (file, *file.parents))


def _renamed_to(path: str, edits: list[FileDiff]) -> str:
    """The new name of a file, or the folder that most of a folder's files moved to, or ""."""
    if not path.endswith("/"):
        return next((edit.renamed_to for edit in edits if edit.path == path), "")
    inside = [(edit.renamed_to, edit.path[len(path) - 1 :]) for edit in edits if edit.path.startswith(path)]
    folders = Counter(new.removesuffix(tail) + "/" for new, tail in inside if new.endswith(tail))
    return next((folder for folder, files in folders.items() if files * 2 > len(inside)), "")
