"""Finds out what became of the work in which a statement was recorded: open, merged, abandoned or unknown.

The work is a series of commits, not a branch's name: names are reused, and agents record before they commit.
The reflogs of the machine that recorded the statement give that series. The work is merged only if the
default branch has its changes, including those that were not yet committed at the time of recording.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from .. import ids, local_layout
from ..events.event import Event
from ..home import Home
from ..projects.known_folders import birth_of
from ..projects.refs import DETACHED, LogLine, detached_name, read_log
from .git import Commit, Repository, Unreadable
from .history import SHARE_MERGED, History

MERGED, OPEN, UNKNOWN, ABANDONED = STATES = ("merged", "open", "unknown", "abandoned")
"""If several outcomes concern one entry, the first in this order counts."""

_SHARE_KEPT = 0.5
"""Rewritten commits are still the same work if they keep this share of its changed lines."""
_MOST_TIPS = 10
_MOST_PATHS = 60
_NAME_CHANGE = re.compile(r"(?:checkout: moving from |Branch: renamed refs/heads/)(\S+) to ")


class Origin(NamedTuple):
    """Where and when a statement was recorded."""

    branch: str
    time: float
    commit: str = ""
    base: tuple[str, ...] = ()
    """The commits whose history was not the branch's own work at that time."""
    worktree: str = ""
    unfinished: tuple[str, ...] = ()
    """A digest of each path that had work not yet committed."""
    kept_log: Path | None = None
    """A hard link to its reflog, which remains after git deletes the branch or worktree."""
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
        logs = self._logs_from(origin) if origin.is_local else []
        first = logs[0][0].line if logs else None
        start = self._commit(origin.commit or (first.commit if first else ""))
        tips = [start] if start and self._is_own_work(start, origin, first) else []
        is_alive = origin.is_local and not logs and self._exists_without_log(origin.branch)
        followed = (self._follow(log, tips) for log in logs)
        tips, is_alive = max(followed, key=lambda one: (one[1], len(one[0])), default=(tips, is_alive))
        tips = list({tip.id: tip for tip in (*seen, *tips) if self._commit(tip.id)}.values())
        for tip in self._continuations(origin, tips):
            is_alive = True
            tips += [] if tip.id in (known.id for known in tips) else [tip]
        tips = tips[:2] + tips[2:][-_MOST_TIPS:]

        if start and logs and not (tips or is_alive) and self._was_finished(start, origin):
            tips = [start]

        share, merge = self._merge_of(tips, start, origin)
        if merge:
            return Outcome(MERGED, f"was merged: {merge}", tuple(tips))
        if share >= SHARE_MERGED or (logs and origin.unfinished and not tips):
            found = f"has not brought the changes that it had at the time to {self._default}"
        elif not tips:
            found = "has no commit of its own" if logs else "has no commit that is known on this machine"
        elif share:
            found = f"has only part of the changes of its commit {tips[-1].id:.7} in {self._default}"
        else:
            found = f"has none of the changes of its commit {tips[-1].id:.7} in {self._default}"
        if is_alive and share and origin.is_local and self._was_deleted(origin.branch):
            return Outcome(UNKNOWN, f"was deleted, and {found}", tuple(tips), is_gone=True)
        if is_alive:
            return Outcome(OPEN, f"is open, and {found}", tuple(tips))
        if not origin.is_local:
            return Outcome(UNKNOWN, f"was used on another machine, and {found}", tuple(tips))
        state = ABANDONED if (tips or logs) and not share else UNKNOWN
        end = "was reset or made again" if self._refs.read(self._refs.local(origin.branch)) else "is gone"
        return Outcome(state, f"{end}, and {found}", tuple(tips), is_gone=True)

    def _was_finished(self, start: Commit, origin: Origin) -> bool:
        """Whether the branch's work was all committed, and perhaps merged, at the time of recording."""
        return bool(origin.base) and start.id not in origin.base and self._arrival(start.id)[1] != start

    def _exists_without_log(self, branch: str) -> bool:
        name = self._refs.local(branch)
        return bool(self._refs.read(name)) and not self._refs.log(name)

    def _was_deleted(self, branch: str) -> bool:
        """Whether the local or the remote branch is gone. A detached or renamed branch has neither."""
        return bool(self._refs.tips(branch)) and self._refs.is_deleted_on_one_side(branch)

    def _is_own_work(self, start: Commit, origin: Origin, first: LogLine | None) -> bool:
        """Whether the commit at the time of recording was the branch's own, and was not yet merged."""
        share, arrival = self._arrival(start.id)
        is_merged = arrival is not None and share >= SHARE_MERGED
        is_too_early = arrival and arrival != start and arrival.time < int(origin.time)
        if is_merged and is_too_early and not origin.is_typed:
            return False
        if not origin.base:
            # A commit in the default branch's own line may be just where the branch began.
            return arrival != start or bool(first and first.is_new_commit)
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
            is_named = branch.startswith(DETACHED) and is_unmoved and name not in ("", self._default)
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

    def _merge_of(self, tips: list[Commit], start: Commit | None, origin: Origin) -> tuple[float, str]:
        """The largest share of the work that is in the default branch, and the evidence if it is merged."""
        most = 0.0
        for index, tip in enumerate(tips):
            share, arrival = self._arrival(tip.id, start.id if start else "")
            most = max(most, share)
            if not arrival or share < SHARE_MERGED or (start and not self._includes(tip, start, origin)):
                continue
            # The statement may describe the commit that followed it, which must then be merged too.
            if start and tip.id == start.id and tips[index + 1 :] and tips[index + 1].time < arrival.time:
                continue
            if any(history.has(tip.id) for history in self._histories):
                return share, f"{self._default} has its commit {tip.id:.7}"
            return share, f"commit {arrival.id:.7} of {self._default} has the changes of its {tip.id:.7}"
        return most, ""

    def _includes(self, tip: Commit, start: Commit, origin: Origin) -> bool:
        """Whether a later commit changes any file that was being changed at the time of recording.

        If it does not, that change was stashed, discarded or reverted.
        """
        if origin.unfinished:
            return not self._paths(start.id, tip.id).isdisjoint(origin.unfinished)
        fork = self._repository.merge_base(origin.base[-1], start.id) if origin.base else ""
        changed = self._paths(fork, start.id) if fork else set()
        return not changed or not changed.isdisjoint(self._paths(fork, tip.id))

    def _paths(self, old: str, new: str) -> set[str]:
        return set(_digests(edit.path for edit in self._repository.edits([(old, new)]).get(new, ())))

    def _arrival(self, commit: str, since: str = "") -> tuple[float, Commit | None]:
        return max((history.arrival(commit, since) for history in self._histories), key=lambda one: one[0])

    def _logs_from(self, origin: Origin) -> list[list[_Position]]:
        """The reflogs that show beyond doubt where the statement was recorded, each from that line."""
        name = self._refs.local(origin.branch)
        own = [
            _Position(line, origin.branch) for line in _timed(self._refs.log(name), self._refs.log_file(name))
        ]
        if starts := _starts(own, origin):
            return [own[starts[0] :]]
        # Git deletes a branch's log along with the branch, but keeps that of each worktree's HEAD.
        found = []
        for worktree, log in self._head_logs.items():
            starts = _starts(log, origin) if origin.worktree in ("", worktree) else []
            returns = (index for index in starts[1:] if log[index].line.is_switch)
            found += [log[index:] for index in (*starts[:1], *returns)]
        return [log for log in (found[0] if len(found) == 1 else [], _kept_log(origin)) if log]

    @cached_property
    def _head_logs(self) -> dict[str, list[_Position]]:
        logs = {}
        for refs in self._refs.worktrees():
            lines = _timed(refs.log("HEAD"), refs.log_file("HEAD"))
            logs[refs.worktree] = _head_log(lines, refs.worktree, refs.head().branch or self._default)
        return logs


def with_branch_work(home: Home, repository: Repository, events: list[Event]) -> list[Event]:
    """Note what a dream will need to follow the events' branch, and git may no longer have by then."""
    on_branch = [event for event in events if event.attributes.branch and event.commit]
    if not on_branch:
        return events
    for event in on_branch:
        # Git appends to a reflog in place, so a link also gets the commits that are made later.
        with suppress(OSError):
            kept_logs(home).mkdir(exist_ok=True)
            log = repository.refs.log_file(repository.refs.log_name(event.attributes.branch))
            os.link(log, kept_logs(home) / event.id)
    try:
        unfinished = " ".join(_digests(_unfinished_paths(repository)[:_MOST_PATHS]))
    except Unreadable:
        return events
    if not unfinished:
        return events
    # The commit lacks this work, so its merge must not count on any machine.
    base = " ".join(dict.fromkeys([*on_branch[0].base.split(), on_branch[0].commit]))
    return [one._replace(unfinished=unfinished, base=base) if one in on_branch else one for one in events]


def kept_logs(home: Home) -> Path:
    return home.local / local_layout.REFLOGS


def _unfinished_paths(repository: Repository) -> list[str]:
    """The files that changed since the last commit. An older change was deliberately left out of it."""
    committed = repository.head().time
    not_ignored = set(
        repository.run("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    )
    paths = []
    for path, blob in repository.uncommitted().items():
        try:
            is_newer = (repository.folder / path).lstat().st_mtime >= committed
        except OSError:
            is_newer = True  # It was deleted.
        # A path that ends with a slash is another repository or worktree.
        if is_newer and (blob or path in not_ignored) and not path.endswith("/"):
            paths.append(path)
    return paths


def _digests(paths: Iterable[str]) -> Iterator[str]:
    return (ids.derive(path, length=6) for path in paths if path.isprintable())


def _timed(log: list[LogLine], file: Path) -> list[LogLine]:
    """A reflog's times are whole seconds, so make the first exact by the file's creation time."""
    if log and int(born := birth_of(file) / 1e9) == log[0].time:
        return [log[0]._replace(time=born), *log[1:]]
    return log


def _kept_log(origin: Origin) -> list[_Position]:
    """The log that was linked at the time of recording, from that line. It ends by leaving the branch."""
    lines = read_log(origin.kept_log) if origin.kept_log else []
    if lines and origin.branch.startswith(DETACHED):
        log = _head_log(lines, origin.worktree, lines[-1].commit)
    else:
        log = [_Position(line, origin.branch) for line in lines]
    # This is certainly the right log, so the commit is enough if its dates are false.
    visits = [
        index
        for index, one in enumerate(log)
        if (one.line.commit, one.branch) == (origin.commit, origin.branch)
    ]
    if not (starts := _starts(log, origin) or visits[-1:]):
        return []
    return [*log[starts[0] :], _Position(lines[-1]._replace(message="checkout: "), "")]


def _head_log(lines: list[LogLine], worktree: str, current: str) -> list[_Position]:
    """A worktree's reflog, with the branch that was checked out at each line. `current` is the last one."""
    positions: list[_Position] = []
    waiting: list[LogLine] = []

    def name_waiting(branch: str) -> None:
        if waiting and branch == waiting[-1].commit:
            branch = detached_name(worktree, waiting[0])
        positions.extend(_Position(line, branch) for line in waiting)
        waiting.clear()

    # A line that leaves a branch names it reliably. The name that it moves to can be any revision.
    for line in lines:
        if not line.commit.strip("0"):
            continue
        if change := _NAME_CHANGE.match(line.message):
            name_waiting(change[1])
        waiting.append(line)
    name_waiting(current)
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
