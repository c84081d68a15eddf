"""Reads a working tree's refs, reflogs and git settings, and decides which branch is the default.

Hooks use this, so it reads git's files directly. It runs git only for refs that are stored in a reftable.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

from .. import ids
from ..files import decode, list_names, read_file

GIT_SECONDS = 2
DETACHED = "detached-"
"""The start of the name that a detached HEAD gets as a branch."""
SET_DEFAULT_BRANCH = "git config dreamfold.defaultBranch NAME"

_DEFAULT_BRANCH_KEYS = ("dreamfold.defaultbranch", "gitflow.branch.develop")
_MAIN_NAMES = ("main", "master", "trunk")
_SECTION = r'\s*\[\s*([\w.-]*)\s*(?:"([^"]*)")?'
_SETTING = r'\s*([\w-]+)\s*=\s*"?(.*?)"?\s*(?:\s[#;].*)?$'
_LOG_LINE = r"(?m)^\w+ (\w+) [^\t\n]*> (\d+) \S+\t?(.*)$"
_LISTED_LOG_LINE = r"(?m)^(\w+) \S+@\{(\d+)\} ?(.*)$"


class LogLine(NamedTuple):
    """One line of a reflog: the ref moved to `commit` at `time`, in seconds since 1970."""

    commit: str
    time: float
    message: str

    @property
    def is_switch(self) -> bool:
        return self.message.startswith("checkout: ")

    @property
    def is_reset(self) -> bool:
        return self.message.startswith(("reset: ", "branch: "))

    @property
    def is_new_commit(self) -> bool:
        return self.message.startswith(("commit", "cherry-pick", "revert", "am: "))


class Head(NamedTuple):
    branch: str = ""
    """Empty on the default branch, and if no default branch is known."""
    commit: str = ""


class Refs:
    def __init__(self, own: Path, shared: Path) -> None:
        """`own` is the working tree's git directory, and `shared` the one that all worktrees share."""
        self._own, self._shared = own, shared
        self.worktree = own.name
        """Git's name for the working tree, which no other has at the same time."""
        self._is_reftable = (shared / "reftable").is_dir()
        self._packed: bytes | None = None
        self._settings = read_settings(shared)
        self._remotes = f"refs/remotes/{next(iter(remote_urls(self._settings)), 'origin')}/"

    def head(self) -> Head:
        """The branch that is being worked on. During a rebase or bisect, the one on which it began."""
        head, default = self.read("HEAD"), self.default_branch()
        ref = head.removeprefix("ref: ") if head.startswith("ref: ") else self._interrupted_branch()
        if ref:
            branch = ref.removeprefix("refs/heads/")
            return Head("" if default in ("", branch) else branch, self.read(ref))
        # A linked worktree is made for separate work, even if it starts at the default branch's tip.
        if not default or (self._own == self._shared and head in self.tips(default)):
            return Head("", head)
        log = self.log("HEAD")
        start = next((line for line in reversed(log) if line.is_switch), log[0] if log else None)
        return Head(detached_name(self.worktree, start), head)

    def base(self, head: Head) -> tuple[str, ...]:
        """The commits whose history is not the branch's own work.

        They are the default branch's tips, and the branch's commit if nothing has been committed on it yet.
        """
        log = self.log(self.log_name(head.branch))
        is_committed = False
        for line in log:
            is_committed = line.is_new_commit or (is_committed and not line.is_switch)
        is_own = is_committed or not log or head.commit == self.read(self.remote(head.branch))
        commits = [*self.tips(self.default_branch()), "" if is_own else head.commit]
        return tuple(filter(None, dict.fromkeys(commits)))

    def default_branch(self) -> str:
        """The branch that work is merged into. Empty if there is no way to tell."""
        chosen = map(self._settings.get, _DEFAULT_BRANCH_KEYS)
        hosts = self.read(self.remote("HEAD")).removeprefix(f"ref: {self._remotes}")
        for name in (*chosen, hosts and self._after_rename(hosts), *_MAIN_NAMES, "develop"):
            if name and self.tips(name):
                return name
        starts = ((name, line) for name in self._local_branches() for line in self.log(self.local(name))[:1])
        return next((name for name, line in starts if line.message.startswith(("clone", "commit (init"))), "")

    @property
    def has_chosen_default(self) -> bool:
        return any(key in self._settings for key in _DEFAULT_BRANCH_KEYS)

    def local(self, branch: str) -> str:
        return f"refs/heads/{branch}"

    def remote(self, branch: str) -> str:
        return self._remotes + branch

    def tips(self, branch: str) -> list[str]:
        """The commits of the local branch and of the remote's, where they exist."""
        return list(filter(None, map(self.read, (self.local(branch), self.remote(branch)))))

    def is_deleted_on_one_side(self, branch: str) -> bool:
        """Whether the local branch is gone, or the remote's that it was pushed to."""
        was_pushed = self._settings.get(f"branch.{branch}.merge") == self.local(branch)
        return not self.read(self.local(branch)) or (was_pushed and not self.read(self.remote(branch)))

    def worktrees(self) -> list["Refs"]:
        """The refs of every working tree of the repository."""
        linked = self._shared / "worktrees"
        folders = (self._shared, *(linked / name for name in sorted(list_names(linked))))
        return [Refs(folder, self._shared) for folder in folders]

    def read(self, name: str) -> str:
        """A ref's commit, `ref: NAME` for a symbolic ref, or "" if there is no such ref."""
        if self._is_reftable:
            target = self._ask_git("symbolic-ref", "--quiet", name)
            return f"ref: {target}" if target else self._ask_git("rev-parse", "--quiet", "--verify", name)
        return _text((self._own if name == "HEAD" else self._shared) / name) or self._find_packed(name)

    def log(self, name: str) -> list[LogLine]:
        """A ref's reflog, oldest line first."""
        if not self._is_reftable:
            return read_log(self.log_file(name))
        options = ("--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gD %gs")
        rows = re.findall(_LISTED_LOG_LINE, self._ask_git("log", *options, name, "--"))[::-1]
        return [LogLine(commit, int(time), message) for commit, time, message in rows]

    def log_name(self, branch: str) -> str:
        """The ref whose log has a branch's commits."""
        return "HEAD" if branch.startswith(DETACHED) else self.local(branch)

    def log_file(self, name: str) -> Path:
        return (self._own if name == "HEAD" else self._shared) / "logs" / name

    def _local_branches(self) -> list[str]:
        if self._is_reftable:
            return self._ask_git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()
        return sorted(list_names(self._shared / "logs/refs/heads"))

    def _after_rename(self, name: str) -> str:
        """The branch's new name if it was renamed. A fetch does not update the remote's HEAD for that."""
        for new in (other for other in _MAIN_NAMES if other != name and self.tips(other)):
            if not self.read(self.local(name)):
                renamed = f"Branch: renamed {self.local(name)} to "
                if any(line.message.startswith(renamed) for line in self.log(self.local(new))):
                    return new
            # The new name appeared after the clone was made, and the old one has not moved since.
            appeared, moves = self.log(self.remote(new))[:1], self.log(self.remote(name))
            if appeared and name == "master" and all(line.time <= appeared[0].time for line in moves):
                return new
        return name

    def _interrupted_branch(self) -> str:
        for folder in ("rebase-merge", "rebase-apply"):
            if (ref := _text(self._own / folder / "head-name")).startswith("refs/"):
                return ref
        ref = self.local(start) if (start := _text(self._own / "BISECT_START")) else ""
        return ref if ref and self.read(ref) else ""

    def _find_packed(self, name: str) -> str:
        if self._packed is None:
            self._packed = os.fsencode(_text(self._shared / "packed-refs")) + b"\n"
        before, found, _ = self._packed.partition(b" " + os.fsencode(name) + b"\n")
        return os.fsdecode(before.rpartition(b"\n")[2]) if found else ""

    def _ask_git(self, *arguments: str) -> str:
        import subprocess

        command = ["git", f"--git-dir={self._own}", *arguments]
        try:
            done = subprocess.run(command, capture_output=True, timeout=GIT_SECONDS)
        except (OSError, subprocess.TimeoutExpired):
            return ""
        return os.fsdecode(done.stdout).strip()


def detached_name(worktree: str, start: LogLine | None) -> str:
    """The name of a HEAD that was detached at this line of its log. New commits do not change it."""
    return DETACHED + ids.derive(worktree, f"{start.commit} {int(start.time)}" if start else "")


def read_log(file: Path) -> list[LogLine]:
    return [
        LogLine(commit, int(time), message) for commit, time, message in re.findall(_LOG_LINE, _text(file))
    ]


def read_settings(git: Path) -> dict[str, str]:
    """The first value of each key in a repository's own config, such as `remote.origin.url`."""
    settings: dict[str, str] = {}
    prefix = ""
    for line in decode(read_file(git / "config") or b"").splitlines():
        if section := re.match(_SECTION, line):
            prefix = ".".join(filter(None, (section[1].lower(), section[2])))
        elif setting := re.match(_SETTING, line):
            settings.setdefault(f"{prefix}.{setting[1].lower()}", setting[2])
    return settings


def remote_urls(settings: dict[str, str]) -> dict[str, str]:
    """The address of each remote, with `origin` first."""
    keys = (key for key in settings if key.startswith("remote.") and key.endswith(".url"))
    urls = {key.removeprefix("remote.").removesuffix(".url"): settings[key] for key in keys}
    return dict(sorted(urls.items(), key=lambda item: item[0] != "origin"))


def _text(path: Path) -> str:
    try:
        return os.fsdecode(read_file(path) or b"").strip()
    except (OSError, ValueError):
        return ""
