"""Finds out what became of the work in which a statement was recorded: open, merged, abandoned or unknown.

The work is a series of commits, not a branch's name: names are reused, and agents record before they commit.
The reflogs of the machine that recorded the statement give that series. The work is merged only if its
changes reached the default branch after the statement was recorded.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

from ..projects.known_folders import birth_of
from ..projects.refs import DETACHED, LogLine, Refs
from .git import Commit, Repository
from .history import SHARE_MERGED, History

MERGED, OPEN, UNKNOWN, ABANDONED = STATES = ("merged", "open", "unknown", "abandoned")
"""If several outcomes concern one entry, the first in this order counts."""

_SHARE_KEPT = 0.5
"""Rewritten commits are still the same work if they keep this share of its changed lines."""
_MOST_TIPS = 10
_NAME_CHANGE = re.compile(r"(?:checkout: moving from |Branch: renamed refs/heads/)(\S+) to ")


class Origin(NamedTuple):
    """Where and when a statement was recorded."""

    branch: str
    time: float
    commit: str = ""
    base: tuple[str, ...] = ()
    """The commits whose history was not the branch's own work at that time."""
    worktree: str = ""
    is_local: bool = True
    """Whether it was recorded on this machine. Another machine's reflogs say nothing about it."""
    is_typed: bool = False
    """True if a person typed the mark. It then means whichever branch has that name, until it is merged."""


class Outcome(NamedTuple):
    state: str
    evidence: str
    """What git shows, as words that follow the branch's name."""
    tips: tuple[Commit, ...] = ()
    """The commits that the work is known to have been at, oldest first."""
    is_gone: bool = False
    """Whether the clone in which the work was done no longer has its branch or worktree."""


class _Position(NamedTuple):
    line: LogLine
    branch: str


class Clone:
    """One clone of a project, with its worktrees."""

    def __init__(self, repository: Repository) -> None:
        self._repository, self._refs = repository, repository.refs
        self._histories = [History(repository, tip) for tip in repository.default_tips()]
        self._default = self._refs.default_branch()
        self._contains = cache(repository.contains)
        self._commit = cache(lambda name: repository.commits([name]).get(name))

    def outcome(self, origin: Origin, seen: Sequence[Commit] = ()) -> Outcome:
        """`seen` are the `tips` of an earlier outcome. They stand in for reflogs that git has deleted."""
        if origin.branch == self._default:
            return Outcome(MERGED, "is the default branch")
        log = self._log_from(origin) if origin.is_local else []
        start = self._commit(origin.commit or (log[0].line.commit if log else ""))
        tips = [start] if start and self._is_own_work(start, origin, log) else []
        tips, is_alive = self._follow(log, tips) if log else (tips, False)
        tips = list({tip.id: tip for tip in (*seen, *tips) if self._commit(tip.id)}.values())
        for tip in self._continuations(origin, tips):
            is_alive = True
            tips += [] if tip.id in (known.id for known in tips) else [tip]
        tips = tips[:2] + tips[2:][-_MOST_TIPS:]

        share, merge = self._merge_of(tips, start)
        if merge:
            return Outcome(MERGED, f"was merged: {merge}", tuple(tips))
        if not tips:
            found = "has no commit of its own" if log else "has no commit that is known on this machine"
        elif share:
            found = f"has only part of the changes of its commit {tips[-1].id:.7} in {self._default}"
        else:
            found = f"has none of the changes of its commit {tips[-1].id:.7} in {self._default}"
        if is_alive:
            return Outcome(OPEN, f"is open, and {found}", tuple(tips))
        if not origin.is_local:
            return Outcome(UNKNOWN, f"was used on another machine, and {found}", tuple(tips))
        state = ABANDONED if (tips or log) and not share else UNKNOWN
        end = "was reset or made again" if self._refs.read(self._refs.local(origin.branch)) else "is gone"
        return Outcome(state, f"{end}, and {found}", tuple(tips), is_gone=True)

    def _is_own_work(self, start: Commit, origin: Origin, log: list[_Position]) -> bool:
        """Whether the commit at the time of recording was the branch's own, and was not yet merged."""
        share, arrival = self._arrival(start.id)
        is_merged = arrival is not None and share >= SHARE_MERGED
        is_too_early = arrival and arrival != start and arrival.time < int(origin.time)
        if is_merged and is_too_early and not origin.is_typed:
            return False
        if not origin.base:
            # A commit in the default branch's own line may be just where the branch began.
            return arrival != start or any(position.line.is_new_commit for position in log[:1])
        commits = [start.id, *([arrival.id] if arrival and is_merged else [])]
        return all(
            self._commit(base) and not self._contains(base, one) for base in origin.base for one in commits
        )

    def _follow(self, log: list[_Position], tips: list[Commit]) -> tuple[list[Commit], bool]:
        """The work's commits in a log that starts where it was recorded, and whether it is still there."""
        tips, branch, is_discarded = list(tips), log[0].branch, False
        last = log[0].line.commit
        for (_, previous), (line, name) in pairwise(log):
            is_unmoved = line.commit == last
            is_named = branch.startswith(DETACHED) and is_unmoved and name != self._default
            if previous == branch and (is_named or not line.is_switch):
                branch = name  # It was renamed, or a detached HEAD was given a branch.
            is_reset = line.message.startswith("branch: ") or (line.is_reset and not is_unmoved)
            if not tips and (name != branch or is_reset):
                return tips, False  # Nothing ties later commits under this name to the uncommitted work.
            if name == branch and line.is_switch and not is_unmoved:
                return tips, False
            if name != branch or is_unmoved or not self._commit(line.commit):
                continue
            last = line.commit
            if not tips:
                is_work = line.is_new_commit
            else:
                is_work = (line.is_new_commit and not is_discarded) or self._keeps(line, tips[-1].id)
                is_discarded = not is_work
            if is_work:
                tips.append(Commit(line.commit, int(line.time)))
        is_there = log[-1].branch == branch or self._refs.read(self._refs.local(branch)) == last
        return tips, is_there and (not is_discarded or log[-1].line.message.startswith("rebase"))

    def _keeps(self, line: LogLine, commit: str) -> bool:
        """Whether a move of the branch kept the work of `commit`, as a merge or rebase does."""
        if self._contains(line.commit, commit):
            return True
        if line.is_reset and self._histories[0].has(line.commit):
            return False
        return self._histories[0].share_kept(commit, line.commit) >= _SHARE_KEPT

    def _continuations(self, origin: Origin, tips: list[Commit]) -> Iterator[Commit]:
        """The tips of the local and remote branch, if they are known to belong to the same work."""
        for tip in filter(None, map(self._commit, self._refs.tips(origin.branch))):
            if tips:
                is_same_work = self._contains(tip.id, tips[-1].id)
            else:
                is_same_work = origin.is_typed and self._arrival(tip.id)[1] != tip
            if is_same_work:
                yield tip

    def _merge_of(self, tips: list[Commit], start: Commit | None) -> tuple[float, str]:
        """The largest share of the work that is in the default branch, and the evidence if it is merged."""
        most = 0.0
        for index, tip in enumerate(tips):
            share, arrival = self._arrival(tip.id, start.id if start else "")
            most = max(most, share)
            if not arrival or share < SHARE_MERGED:
                continue
            # The statement may describe the commit that followed it, which must then be merged too.
            if start and tip.id == start.id and tips[index + 1 :] and tips[index + 1].time < arrival.time:
                continue
            if any(history.has(tip.id) for history in self._histories):
                return share, f"{self._default} has its commit {tip.id:.7}"
            return share, f"commit {arrival.id:.7} of {self._default} has the changes of its {tip.id:.7}"
        return most, ""

    def _arrival(self, commit: str, since: str = "") -> tuple[float, Commit | None]:
        return max((history.arrival(commit, since) for history in self._histories), key=lambda one: one[0])

    def _log_from(self, origin: Origin) -> list[_Position]:
        """A reflog from where the statement was recorded. Empty if none shows that beyond doubt."""
        own = [_Position(line, origin.branch) for line in _log(self._refs, self._refs.local(origin.branch))]
        if starts := _starts(own, origin):
            return own[starts[0] :]
        # Git deletes a branch's log along with the branch, but keeps that of each worktree's HEAD.
        found = []
        for worktree, log in self._head_logs.items():
            starts = _starts(log, origin) if origin.worktree in ("", worktree) else []
            returns = (index for index in starts[1:] if log[index].line.is_switch)
            found += [log[index:] for index in (*starts[:1], *returns)]
        return found[0] if len(found) == 1 else []

    @cached_property
    def _head_logs(self) -> dict[str, list[_Position]]:
        return {refs.worktree: _head_log(refs) for refs in self._refs.worktrees()}


def _log(refs: Refs, name: str) -> list[LogLine]:
    """A reflog. Its times are whole seconds, so the first is made exact by the file's creation time."""
    log = refs.log(name)
    if log and int(born := birth_of(refs.log_file(name)) / 1e9) == log[0].time:
        log[0] = log[0]._replace(time=born)
    return log


def _head_log(refs: Refs) -> list[_Position]:
    """A worktree's reflog, with the branch that was checked out at each line."""
    positions: list[_Position] = []
    lines, waiting = _log(refs, "HEAD"), list[LogLine]()

    def name_waiting(branch: str) -> None:
        if waiting and branch == waiting[-1].commit:
            branch = refs.detached_name(waiting[0]._replace(time=int(waiting[0].time)))
        positions.extend(_Position(line, branch) for line in waiting)
        waiting.clear()

    # A line that leaves a branch names it reliably. The name that it moves to can be any revision.
    for line in lines:
        if not line.commit.strip("0"):
            continue
        if change := _NAME_CHANGE.match(line.message):
            name_waiting(change[1])
        waiting.append(line)
    name_waiting(refs.head().branch or refs.default_branch())
    return positions


def _starts(log: list[_Position], origin: Origin) -> list[int]:
    """The positions in a log at which the statement can have been recorded."""
    if not log or log[0].line.time > origin.time:
        return []
    earlier = [
        index
        for index, (line, branch) in enumerate(log)
        if branch == origin.branch and line.time <= origin.time and origin.commit in ("", line.commit)
    ]
    if origin.is_typed:
        return earlier[-1:]
    return [
        index for index in earlier if index + 1 == len(log) or log[index + 1].line.time >= int(origin.time)
    ]
