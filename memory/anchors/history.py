"""Answers two questions about a branch's history: at which commits a statement is assumed to have been
true, and whether another branch's work has arrived by a merge, a squash or a rebase.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import accumulate, pairwise

from ..home import Home
from ..layout import Layer
from ..projects.known_folders import known_checkouts
from .git import Commit, Repository, Unreadable

_COMMITTED_WITHIN = 3 * 86_400
"""A commit up to this many seconds after a statement may contain the work that it describes."""
_MOST_IN_A_SECOND = 10
_SHARE_MERGED = 0.9
"""A branch counts as merged once this share of its changed lines has arrived. Review may alter a few."""
_MOST_COMMITS = 2_000


class History:
    def __init__(self, repository: Repository, tip: Commit) -> None:
        repository.require_history()
        self.repository, self.tip = repository, tip

    @cached_property
    def line(self) -> list[Commit]:
        """The branch's first-parent history, newest first."""
        return self.repository.main_line(self.tip.id)

    def has(self, commit: str) -> bool:
        """Whether a commit is the tip or one of its ancestors."""
        return commit == self.tip.id or commit in self._positions or commit in self._ancestors

    def has_merged(self, branch: str, commit: str) -> bool | None:
        """Whether the work of `branch`, which was once at `commit`, is merged. None if that is unknown."""
        found = self.repository.commits([commit]).get(commit)
        tips = [tip.id for tip in self.repository.tips_of(branch)]
        if found and found.id not in self._positions:
            if self.has_changes_of(found.id):
                return True
            # The commit may have been amended or rebased since, so try the branch's current tips too.
            return any(tip not in self._positions and self.has_changes_of(tip) for tip in tips)
        # The commit is missing, or may be just where the branch began, so judge by the branch's tips.
        if not tips:
            return True if found else None
        if own := [tip for tip in tips if tip not in self._positions]:
            return all(self.has_changes_of(tip) for tip in own)
        return self.repository.was_committed_to(branch) if found else None

    def has_changes_of(self, commit: str) -> bool:
        """Whether this history has `commit`, or the same changes from a squash or a rebase."""
        if self.has(commit):
            return True
        if not (base := self.repository.merge_base(self.tip.id, commit)):
            return False
        edits = self.repository.edits([(base, commit)])[commit]
        paths = [edit.path for edit in edits]
        later = self._since(base)[-_MOST_COMMITS:]
        steps = [(parent.id, child.id) for child, parent in pairwise(later)]
        if not (edits and steps):
            return False
        later_edits = self.repository.edits(steps, paths=paths).values()
        made = {(edit.path, edit.new_blob) for step in later_edits for edit in step}
        if all((edit.path, edit.new_blob) in made for edit in edits):
            return True
        wanted = _changed_lines(self.repository.patches([(base, commit)], paths))
        done = _changed_lines(self.repository.patches(steps, paths))
        merged = sum(len(lines & done[file]) for file, lines in wanted.items())
        return merged > 0 and merged >= _SHARE_MERGED * sum(map(len, wanted.values()))

    def from_commit(self, commit: str, time: float) -> tuple[str, ...]:
        """Where to check a statement made at `time`: `commit`, and the next commit if it came soon after."""
        index = self._positions.get(commit, 0)
        is_followed = index > 0 and self.line[index - 1].time <= time + _COMMITTED_WITHIN
        return (commit, self.line[index - 1].id) if is_followed else (commit,)

    def from_time(self, time: float) -> tuple[str, ...]:
        """Where to check a statement with no commit: those around `time`. Empty if all came much later."""
        first, last = bisect_left(self._times, int(time)), bisect_right(self._times, int(time))
        is_followed = last < len(self._times) and self._times[last] <= time + _COMMITTED_WITHIN
        indexes = range(max(first - 1, last - _MOST_IN_A_SECOND, 0), last + 1 if is_followed else last)
        return tuple(self.line[-1 - index].id for index in indexes)

    def oldest_first(self, commits: Iterable[str]) -> list[str]:
        wanted = list(commits)
        off_line = self.repository.commits(commit for commit in wanted if commit not in self._positions)
        return sorted(
            wanted,
            key=lambda commit: (
                off_line[commit].time if commit in off_line else self._times[-1 - self._positions[commit]],
                -self._positions.get(commit, 0),
            ),
        )

    def _since(self, commit: str) -> list[Commit]:
        """The part of `line` from the tip back to `commit`, or to its time if it is not in `line`."""
        if commit in self._positions:
            return self.line[: self._positions[commit] + 1]
        return self.line[: len(self._times) - bisect_left(self._times, self._ancestors[commit]) + 1]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {commit.id: index for index, commit in enumerate(self.line)}

    @cached_property
    def _times(self) -> list[int]:
        """The commit times, oldest first. A commit dated before its parent gets the parent's time."""
        return list(accumulate((commit.time for commit in reversed(self.line)), max))

    @cached_property
    def _ancestors(self) -> dict[str, int]:
        return dict(self.repository.ancestors(self.tip.id))


def histories_of(home: Home, project: Layer) -> Iterator[History]:
    """The default branch's history in each readable checkout of a project on this machine."""
    if not project:
        return
    for folder in known_checkouts(home).get(project, ()):
        with Repository(folder) as repository:
            try:
                history = History(repository, repository.default_tip())
            except Unreadable:
                continue
            yield history


def is_merged(home: Home, project: Layer, branch: str, commit: str) -> bool | None:
    """`History.has_merged` over all of a project's checkouts. One that says True is enough."""
    answers = set()
    for history in histories_of(home, project):
        with suppress(Unreadable):
            answers.add(history.has_merged(branch, commit))
    return True if True in answers else False if False in answers else None


def _changed_lines(patches: str) -> defaultdict[str, set[str]]:
    """Each file's added and removed lines, prefixed with `+` or `-`."""
    lines: defaultdict[str, set[str]] = defaultdict(set)
    file, is_in_hunk = "", False
    for line in patches.split("\n"):
        if line.startswith("diff --git "):
            file, is_in_hunk = line, False
        elif line.startswith("@@"):
            is_in_hunk = True
        elif is_in_hunk and line.startswith(("+", "-")) and line[1:].strip():
            lines[file].add(line[0] + line[1:].strip())
    return lines
