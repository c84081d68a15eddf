"""The interface that each kind of anchor implements. The kinds are listed in `anchor.KINDS`.

A kind reads claims from a statement, finds those that are true at a commit, locates each resulting anchor at
a later commit, and explains what broke it. An anchor is never marked broken when the code is ambiguous.
"""

import os
import re
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import import_module
from typing import Any, Generic, NamedTuple, TypeVar

from ...secrets import mask, masked_value
from ...wording import shorten
from ..anchor import KINDS, Anchor
from ..claims import Claims
from ..git import FileDiff
from ..source import SourceFile
from ..tree import Code, Tree

MOST_FILES_TRIED = 40
"""If more files than this contain a name, only the likeliest are parsed."""
_MOST_LINES_COMPARED = 5
_LONGEST_QUOTE = 120

Claim = TypeVar("Claim")
Key = tuple[str, str, str]


class Context(NamedTuple):
    """The input of `Kind.find`: one statement at one commit."""

    tree: Tree
    statement: Claims
    folder: str
    """Where the statement's relative paths start: the folder of its memory file, or ""."""
    anchors: dict[Key, Anchor]
    """The statement's anchors so far. Each one that `find` yields is added at once."""

    def anchors_of(self, kind: "type[Kind[Any]]") -> list[Anchor]:
        return [anchor for anchor in self.anchors.values() if anchor.kind == kind.name]

    def anchored_names(self) -> set[str]:
        """The names that already have an anchor. For a command such as `make seed`, its last word."""
        return {anchor.name.rpartition(" ")[2] for anchor in self.anchors.values()}


class Breakage(NamedTuple):
    """The input of `Kind.explain`: the commit that took an anchor out of its file."""

    code: Code
    original: Anchor
    anchor: Anchor
    """The same as `original`, or with a new file if it moved before it broke."""
    edit: FileDiff
    """The change that broke it."""
    edits: list[FileDiff]
    """All changes of the commit, with renames detected."""

    @property
    def file(self) -> str:
        return printable(self.anchor.file)

    @property
    def before(self) -> SourceFile:
        return self.code.source(self.edit.path, self.edit.old_blob)

    def replacement(self, name: str, *, is_identifier: bool) -> str:
        """The new name that the commit wrote in place of `name` in an otherwise equal line, or ""."""
        before, after = self.before, self.code.source(self.edit.path, self.edit.new_blob)
        any_name = rb"(\w+)" if is_identifier else rb"([\w:./-]+)"
        candidates, context = [], [name]
        for line in before.lines_with(name)[:_MOST_LINES_COMPARED]:
            start, _, end = line.partition(name.encode())
            context.append(os.fsdecode(start).rstrip(" \t:='\""))
            if start or end:
                pattern = rb"^[ \t]*" + re.escape(start) + any_name + re.escape(end) + rb"[ \t\r]*$"
                found = {word.decode() for word in re.findall(pattern, after.data, re.MULTILINE)}
                candidates.append([word for word in found if not before.lines_with(word)])
        names = {words[0] for words in candidates if len(words) == 1}
        new = names.pop() if len(names) == 1 else ""
        return new if quoted_value(new, *context) == new else ""


class Kind(Generic[Claim]):
    """A subclass overrides at least `read`, `find`, `locate`, and `matches` or `is_broken_by`."""

    name = ""
    """The kind's key in `KINDS`, which is stored in its anchors."""
    reads_file = True
    """Whether `locate` reads the anchor's file. If so, an unreadable file leaves the anchor unchanged."""
    reports_value = False
    """Whether the reason quotes the current value, and so must be rewritten when the file changes."""
    can_be_untracked = False
    """Whether the anchor is dropped, rather than broken, once git ignores its file."""
    leftover = "is no longer declared in"
    """What `explain` says in place of "was removed from" if the file still contains the name."""

    def read(self, statement: Claims) -> list[Claim]:
        """What the statement may claim, judged by its text alone."""
        return []

    def subjects(self, claims: list[Claim]) -> Iterable[str]:
        """The names or values claimed. `confirmed_pairs` skips a pair unless each has one of its own."""
        return ()

    def terms_to_find(self, claims: list[Claim]) -> Iterable[str]:
        """The terms that `find` may search for. All statements' terms are then found in one pass."""
        return ()

    def find(self, claims: list[Claim], context: Context) -> Iterable[Anchor]:
        """An anchor for each claim that is true in the context's tree."""
        return ()

    def find_false(self, claims: list[Claim], context: Context) -> Iterable[Anchor]:
        """A broken anchor for each claim that was false when it was made. The context's tree is the tip."""
        return ()

    def key(self, anchor: Anchor) -> Key:
        """Identifies an anchor within its statement, whichever file it was found in."""
        return anchor.kind, anchor.name, anchor.detail

    def terms_to_locate(self, anchor: Anchor) -> Iterable[str]:
        """The terms that `locate` may search for."""
        return [anchor.name]

    def locate(self, anchor: Anchor, tree: Tree, searched: Tree) -> str | None:
        """The file that has the anchor now, "" if it is broken, or None to drop it as ambiguous.

        `searched` is the part of `tree` to search if the anchor has left its file.
        """
        return None

    def matches(self, anchor: Anchor, source: SourceFile) -> bool:
        """Whether the anchor is true of one version of a file."""
        return False

    def is_broken_by(self, anchor: Anchor, code: Code, edit: FileDiff) -> bool:
        """Whether an edit of the anchor's file broke it. Edits are tried newest first."""
        return bool(edit.old_blob) and self.matches(anchor, code.source(edit.path, edit.old_blob))

    def explain(self, breakage: Breakage) -> str:
        """Why the anchor broke. The caller ends the sentence with "commit abc1234 (date)"."""
        name = breakage.anchor.name
        if new := self.new_name(breakage):
            return f"`{name}` in {breakage.file} was renamed to `{new}` in"
        if breakage.code.now.source(breakage.anchor.file).lines_with(name.rpartition(" ")[2]):
            return f"`{name}` {self.leftover} {breakage.file}, since"
        return f"`{name}` was removed from {breakage.file} in"

    def explain_never_held(self, anchor: Anchor, code: Code) -> str:
        """Like `explain`, for an anchor that is true of no commit. The result is the same at any tip."""
        raise NotImplementedError

    def new_name(self, breakage: Breakage) -> str:
        """What the commit renamed the anchor to, or ""."""
        return breakage.replacement(breakage.anchor.name, is_identifier=breakage.anchor.name.isidentifier())

    def moved_to(self, breakage: Breakage) -> str:
        """The file that the commit moved the anchor to, or "". The search for a reason continues there."""
        return ""


class ParsedStatement:
    """A statement with the claims that each kind reads from it."""

    def __init__(self, statement: Claims) -> None:
        self.claims = statement
        self._claims = {kind: kind.read(statement) for kind in map(_load, KINDS)}

    def subjects(self) -> set[str]:
        return {subject for kind, claims in self._claims.items() for subject in kind.subjects(claims)}

    def search_terms(self) -> list[str]:
        return [term for kind, claims in self._claims.items() for term in kind.terms_to_find(claims)]

    def anchors_at(self, tree: Tree, known: Sequence[Anchor], folder: str) -> list[Anchor]:
        """The known anchors, and the new ones found in a tree.

        A known anchor is never replaced, so a name that now survives only in a test is not anchored there.
        """
        context = Context(tree, self.claims, folder, {key_of(anchor): anchor for anchor in known})
        for kind, claims in self._claims.items():
            for anchor in kind.find(claims, context):
                context.anchors.setdefault(key_of(anchor), anchor)
        return list(context.anchors.values())

    def false_anchors(self, tree: Tree, known: Sequence[Anchor], folder: str) -> list[Anchor]:
        """A broken anchor for each claim that was false from the start, and so is not in `known`."""
        context = Context(tree, self.claims, folder, {key_of(anchor): anchor for anchor in known})
        found = (one for kind, claims in self._claims.items() for one in kind.find_false(claims, context))
        return list({key_of(one): one for one in found if key_of(one) not in context.anchors}.values())


def kind_of(anchor: Anchor) -> Kind[Any]:
    return _load(anchor.kind)


def key_of(anchor: Anchor) -> Key:
    return kind_of(anchor).key(anchor)


def quoted_value(value: str, *names: str) -> str:
    """A value from the repository that was set under one of `names`, safe to store in a reason."""
    return printable(masked_value(value, names))


def printable(text: str) -> str:
    """Text from the repository, masked, shortened and safe to put in a code span."""
    text = mask(os.fsencode(text).decode(errors="replace"))
    safe = "".join(letter if letter.isprintable() and letter != "`" else "?" for letter in text)
    return shorten(safe, _LONGEST_QUOTE)


@cache
def _load(name: str) -> Kind[Any]:
    module, _, class_name = KINDS[name].partition(".")
    kind: Kind[Any] = getattr(import_module(f".{module}", __package__), class_name)()
    return kind
