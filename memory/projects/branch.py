"""The branch and the commit that a checkout is on, read from git's files so that recording stays quick."""

import os
from pathlib import Path
from typing import NamedTuple

from ..files import read_file
from .checkout import Checkout

_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
_GIT_SECONDS = 2


class Head(NamedTuple):
    branch: str = ""
    """Empty on the default branch, and where no branch is checked out."""
    commit: str = ""


def head_of(checkout: Checkout) -> Head:
    refs = _Refs(checkout)
    head = refs.read("HEAD")
    if not head.startswith("ref: "):
        return Head("", head)
    ref = head.removeprefix("ref: ")
    branch = ref.removeprefix("refs/heads/")
    return Head("" if _default_branch(refs) in ("", branch) else branch, refs.read(ref))


def _default_branch(refs: "_Refs") -> str:
    if origin := refs.read("refs/remotes/origin/HEAD"):
        return origin.removeprefix("ref: refs/remotes/origin/")
    folders = ("refs/heads", "refs/remotes/origin")
    return next((name for name in _USUAL_DEFAULTS for at in folders if refs.read(f"{at}/{name}")), "")


class _Refs:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._packed: bytes | None = None

    def read(self, name: str) -> str:
        """A commit, or `ref: NAME` for a symbolic ref. Nothing if there is no such ref."""
        if (self._checkout.git / "reftable").is_dir():
            target = self._ask_git("symbolic-ref", "--quiet", name)
            return f"ref: {target}" if target else self._ask_git("rev-parse", "--quiet", "--verify", name)
        folder = self._own_folder() if name == "HEAD" else self._checkout.git
        try:
            return os.fsdecode(read_file(folder / name) or self._find_packed(name)).strip()
        except OSError:
            return ""

    def _own_folder(self) -> Path:
        """Each worktree has a HEAD of its own."""
        git = self._checkout.top / ".git"
        if git.is_file():
            return git.parent / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()
        return git

    def _find_packed(self, name: str) -> bytes:
        if self._packed is None:
            self._packed = read_file(self._checkout.git / "packed-refs") or b""
        before, found, _ = self._packed.partition(b" " + os.fsencode(name) + b"\n")
        return before.rpartition(b"\n")[2] if found else b""

    def _ask_git(self, *arguments: str) -> str:
        import subprocess

        command = ["git", "-C", str(self._checkout.top), *arguments]
        try:
            return os.fsdecode(
                subprocess.run(command, capture_output=True, timeout=_GIT_SECONDS).stdout
            ).strip()
        except (OSError, subprocess.TimeoutExpired):
            return ""
