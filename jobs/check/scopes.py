"""Finds the globs of a scope whose files have moved or were deleted, and the globs that match them now.

A glob is reported only if it matches no file, and a commit since its entry was recorded removed one. The
scope itself is never changed.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import pairwise, takewhile

from ...memory import clock
from ...memory.anchors.anchor import STALE, UNKNOWN
from ...memory.anchors.git import Commit, FileDiff, Unreadable
from ...memory.anchors.history import History
from ...memory.clock import Time
from ...memory.events.event import Event
from ...memory.globs import in_scope
from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import Entry
from ...memory.ledger.records import ScopeMove
from .last_check import Checked

_CLEARED = "it was marked stale, and then found to be still true"
_MOST_COMMITS = 20
"""How many of the commits that removed a glob's files are searched for renames."""
_MOST_MOVES = 10
_MOST_NEW_GLOBS = 5
_LEAST_SHARE_MOVED = 0.25
"""If fewer of a glob's files were renamed, they count as deleted: git pairs any two files that are alike."""
_FOLDERS = re.compile(r"(?:[^*?\[{/]+/)*")
_PARTS = re.compile(r"([/._-])")


class Scopes:
    def __init__(self, history: History) -> None:
        self._history, self._repository = history, history.repository
        self._matches = cache(lambda glob: any(in_scope([glob], path) for path in self._files))
        self._follow = cache(self._followed)

    def has_moved(self, event: Event) -> bool:
        return bool(self._moves(event.id, event.attributes.paths, event.commit, event.at))

    def mark(self, draft: Draft, results: Sequence[Checked]) -> list[Checked]:
        """Record the moves of the checked entries' scopes. Return the results with all marks and rulings."""
        marked = []
        for result in results:
            if entry := draft.state.find(result.id):
                entry = draft.state.holder(entry)
                draft.add_all(self._changes(entry) if entry.kind != "event" else ())
                result = _with_marks(result, entry)
            marked.append(result)
        return marked

    def _changes(self, entry: Entry) -> list[ScopeMove]:
        """The records that bring an entry's moves up to date."""
        ahead = {move.glob for move in entry.moves if self._is_behind(move)}
        globs = [glob for glob in entry.attributes.paths if glob not in ahead]
        restored = [move.glob for move in entry.moves if move.glob in globs and self._matches(move.glob)]
        moves = self._moves(entry.id, globs, entry.evidence[0].commit if entry.evidence else "", entry.at)
        return [*moves, *(ScopeMove(entry.id, glob) for glob in restored)]

    def _moves(self, key: str, globs: Sequence[str], commit: str, at: Time) -> list[ScopeMove]:
        """The moves of a statement's globs since it was recorded, at `commit` if that is known."""
        found = []
        for glob in globs:
            if not self._matches(glob) and (followed := self._follow(glob, self._start(commit, at), 0)):
                position, new_globs = followed
                last = self._history.line[position]
                found.append(ScopeMove(key, glob, last.id, clock.from_epoch(last.time), new_globs))
        return found

    @cached_property
    def _files(self) -> list[str]:
        return list(self._repository.files(self._history.tip.id))

    def _is_behind(self, move: ScopeMove) -> bool:
        """Whether this checkout has yet to get a move that another has seen. A rewrite gives a newer tip."""
        return not self._history.has(move.commit) and clock.from_epoch(self._history.tip.time) <= move.at

    def _start(self, commit: str, at: Time) -> int:
        """The position in the default branch's history, newest first, at which a statement was made."""
        if commit not in self._history.positions and self._repository.commits([commit]):
            commit = self._repository.merge_base(self._history.tip.id, commit)
        if commit in self._history.positions:
            return self._history.positions[commit]
        time = int(clock.to_epoch(at))
        return len(list(takewhile(lambda one: one.time >= time, self._history.line)))

    def _followed(self, glob: str, start: int, moves: int) -> tuple[int, tuple[str, ...]] | None:
        """The position of the last commit that moved or deleted the glob's files, and their globs now."""
        removals = self._removals(glob, self._history.line[: start + 1])
        if not removals:
            return None
        edits = [edit for step in removals.values() for edit in step]
        renamed = [edit for edit in edits if edit.renamed_to]
        is_moved = len(renamed) >= _LEAST_SHARE_MOVED * len(edits) and moves < _MOST_MOVES
        targets = Counter(_new_glob(glob, edit.path, edit.renamed_to) for edit in renamed if is_moved)
        positions = [self._history.positions[commit] for commit in removals]
        last, new_globs = min(positions), []
        for target, _ in targets.most_common(_MOST_NEW_GLOBS):
            if self._matches(target):
                new_globs.append(target)
            elif further := self._follow(target, max(positions), moves + 1):
                last = min(last, further[0])
                new_globs += further[1]
        return last, tuple(dict.fromkeys(new_globs))[:_MOST_NEW_GLOBS]

    def _removals(self, glob: str, line: Sequence[Commit]) -> dict[str, list[FileDiff]]:
        """By commit, newest first, the deletions and renames that took files out of the glob."""

        def removed(edits: list[FileDiff]) -> list[FileDiff]:
            gone = (edit for edit in edits if edit.renamed_to or not edit.new_blob)
            return [
                one for one in gone if in_scope([glob], one.path) and not in_scope([glob], one.renamed_to)
            ]

        steps = [(parent.id, commit.id) for commit, parent in pairwise(line)]
        folder = _split(glob)[0]
        edits = self._repository.edits(steps, paths=[folder] if folder and ".." not in folder else [])
        steps = [step for step in steps if removed(edits.get(step[1], []))][:_MOST_COMMITS]
        try:
            edits = self._repository.edits(steps, renames=True)
        except Unreadable:
            return {}  # A partial clone may lack the contents, so it cannot tell a move from a deletion.
        return {commit: gone for _, commit in steps if (gone := removed(edits[commit]))}


def _with_marks(result: Checked, entry: Entry) -> Checked:
    is_cleared = result.state == STALE and entry.stale and entry.suspicion not in entry.marks()
    if any(move in entry.marks().values() for move in entry.moves):
        return result._replace(state=STALE, reason=entry.label)
    return result._replace(state=UNKNOWN, reason=_CLEARED) if is_cleared else result


def _split(glob: str) -> tuple[str, str]:
    """A glob's leading folders, up to its first wildcard, and the rest."""
    if "/" not in glob.rstrip("/"):
        return "", glob
    glob = glob.removeprefix("./").lstrip("/")
    folders = _FOLDERS.findall(glob)[0]
    return folders, glob[len(folders) :]


def _new_glob(glob: str, old: str, new: str) -> str:
    """The glob, changed in the way that one of its files was renamed. At worst, that file's new path."""
    return next((one for one in _candidates(glob, old, new) if one and in_scope([one], new)), new)


def _candidates(glob: str, old: str, new: str) -> Iterator[str]:
    name = glob.removeprefix("./").strip("/")
    if old == name:
        return
    # The leading folders were replaced. A glob without wildcards is itself the folder.
    folders, rest = (f"{name}/", "") if old.startswith(f"{name}/") else _split(glob)
    if folders and f"/{new}".endswith(tail := old[len(folders) - 1 :]):
        yield new[: len(new) - len(tail) + 1] + rest or "**"
    # Some other part was replaced, such as an inner folder or the extension.
    before, after = _PARTS.split(old), _PARTS.split(new)
    start = _shared(before, after)
    end = _shared(before[start:][::-1], after[start:][::-1])
    was, now = ("".join(parts[start : len(parts) - end]) for parts in (before, after))
    if was and was in glob:
        yield now.join(glob.rsplit(was, 1))
    # The file was renamed as well as its folder.
    if folders and "/" in new:
        yield f"{new.rpartition('/')[0]}/{rest}"


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    """How many items the two have in common at their start."""
    return sum(takewhile(bool, map(str.__eq__, one, other)))
