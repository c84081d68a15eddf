"""Answers two questions about a branch's history: at which commits a statement is assumed to have been
true, and whether another branch's work has arrived by a merge, a squash or a rebase.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache, partial
from itertools import accumulate, pairwise

from ..home import Home
from ..layout import Layer
from ..projects.known_folders import known_checkouts
from .git import Commit, Repository, Unreadable

_COMMITTED_WITHIN = 3 * 86_400
"""A commit up to this many seconds after a statement may contain the work that it describes."""
_MOST_IN_A_SECOND = 10
SHARE_MERGED = 0.9
"""A branch counts as merged once this share of its changed lines has arrived. Review may alter a few."""
_MOST_COMMITS = 2_000
_CACHED_DIFFS = 64
_COMMIT_LINE = re.compile(r"^([0-9a-f]{40,64})$", re.MULTILINE)

_Changes = set[tuple[str, str]]
"""Each is a path, and a line that was added to it or removed from it."""


class History:
    def __init__(self, repository: Repository, tip: Commit) -> None:
        repository.require_history()
        self.repository, self.tip = repository, tip
        self._merge_base = cache(repository.merge_base)
        self._changes = lru_cache(_CACHED_DIFFS)(partial(_changes_in, repository))

    @cached_property
    def line(self) -> list[Commit]:
        """The branch's first-parent history, newest first."""
        return self.repository.main_line(self.tip.id)

    def has(self, commit: str) -> bool:
        """Whether a commit is the tip or one of its ancestors."""
        return commit == self.tip.id or commit in self.positions or commit in self._ancestors

    def has_changes_of(self, commit: str) -> bool:
        """Whether this history has `commit`, or the same changes from a squash or a rebase."""
        return self.has(commit) or self.arrival(commit)[0] >= SHARE_MERGED

    def arrival(self, commit: str, since: str = "") -> tuple[float, Commit | None]:
        """The share of a commit's unmerged changes that this history has, and the commit that brought them.

        What changed after `since` is also counted separately, and the lower share applies. If `since` is
        the commit itself, that is what it changed in its parent.
        """
        if commit in self.positions:
            return 1, self.line[self.positions[commit]]
        if self.has(commit):
            later = [one.id for one in self.repository.descendants(commit, self.tip.id)]
            return 1, self.line[max(self.positions.get(one, 0) for one in later)]
        base, wanted = self._own_changes(commit)
        if not wanted:
            return 0, None
        if since == commit:
            recent = wanted & self._last_changes(commit)
        else:
            recent = wanted - self._own_changes(since)[1] if since else wanted
        parts, share, arrival = (wanted, recent or wanted), 0.0, None
        steps = [(parent.id, child.id) for child, parent in pairwise(self._since(base)[-_MOST_COMMITS:])]
        made = self._changes(tuple(steps), tuple(sorted({path for path, _ in wanted})))
        arrived: _Changes = set()
        for _, step in reversed(steps):
            arrived |= made.get(step, set()) & wanted
            if (now := min(len(part & arrived) / len(part) for part in parts)) > share:
                share, arrival = now, self.line[self.positions[step]]
            if share >= SHARE_MERGED:
                break
        return share, arrival

    def share_kept(self, commit: str, rewritten: str) -> float:
        """The share of a commit's unmerged changes, or of its last ones, that another commit has too."""
        base, wanted = self._own_changes(commit)
        if not wanted:
            return 0
        made = self._changes(((base, rewritten),), tuple(sorted({path for path, _ in wanted})))
        # A rebase can leave out the commits of the branch that this one began on.
        parts = (wanted, wanted & self._last_changes(commit) or wanted)
        return max(len(part & made.get(rewritten, set())) / len(part) for part in parts)

    def from_commit(self, commit: str, time: float) -> tuple[str, ...]:
        """Where to check a statement made at `time`: `commit`, and the next commit if it came soon after."""
        index = self.positions.get(commit, 0)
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
        off_line = self.repository.commits(commit for commit in wanted if commit not in self.positions)
        return sorted(
            wanted,
            key=lambda commit: (
                off_line[commit].time if commit in off_line else self._times[-1 - self.positions[commit]],
                -self.positions.get(commit, 0),
            ),
        )

    def _own_changes(self, commit: str) -> tuple[str, _Changes]:
        """Where a commit's history leaves this one, and what it has changed since."""
        base = commit if self.has(commit) else self._merge_base(self.tip.id, commit)
        if base in ("", commit):
            return base, set()
        return base, self._changes(((base, commit),), ()).get(commit, set())

    def _last_changes(self, commit: str) -> _Changes:
        """What a commit changed in its parent."""
        return self._changes((("", commit),), ()).get(commit, set())

    def _since(self, commit: str) -> list[Commit]:
        """The part of `line` from the tip back to `commit`, or to its time if it is not in `line`."""
        if commit in self.positions:
            return self.line[: self.positions[commit] + 1]
        return self.line[: len(self._times) - bisect_left(self._times, self._ancestors[commit]) + 1]

    @cached_property
    def positions(self) -> dict[str, int]:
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


def _changes_in(
    repository: Repository, steps: Sequence[tuple[str, str]], paths: Sequence[str]
) -> dict[str, _Changes]:
    """What each (old, new) pair of commits changed, by the new commit."""
    edits = repository.edits(steps, paths=paths)
    steps = [step for step in steps if edits.get(step[1])]
    patches = _COMMIT_LINE.split(repository.patches(steps, paths))
    changes: dict[str, _Changes] = {}
    for commit, patch in zip(patches[1::2], patches[2::2], strict=True):
        changes[commit] = found = set()
        lines_by_header = dict(map(_changed_lines, f"\n{patch}".split("\ndiff --git ")[1:]))
        for path, _, blob, _ in edits[commit]:
            # A file without lines to compare, such as an image, is compared as a whole.
            found |= {(path, line) for line in lines_by_header.get(f"a/{path} b/{path}") or [blob]}
    return changes


def _changed_lines(patch: str) -> tuple[str, list[str]]:
    """The header of one file's patch, and its added and removed lines, prefixed with `+` or `-`."""
    lines = patch.partition("\n@@")[2].split("\n")[1:]
    changed = (line[0] + line[1:].strip() for line in lines if line.startswith(("+", "-")))
    return patch.partition("\n")[0], [line for line in changed if line[1:]]
