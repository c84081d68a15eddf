"""Finds the git repository around a folder, and reads its remotes.

For speed this reads git's files directly. It runs git only for the first commit.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

from .. import ids
from ..files import decode, read_file
from .refs import DETACHED, GIT_SECONDS, Head, Refs, read_settings, remote_urls

_HOSTED = r"(?:[\w+.-]+://(?:[^/]*@)?([^/:]+)(?::\d*)?/|(?:[^/@:]+@)?([^/:]+):(?!//))(.+)"
_SUBMODULE_PATH = r'(?m)^\s*path\s*=\s*"?(.*?)"?\s*$'


class Remote(NamedTuple):
    """A remote's address without its protocol, user, port or `.git`. A local path has an empty host."""

    host: str
    path: str

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def owner(self) -> str:
        return self.path.rpartition("/")[0].rpartition("/")[2].lstrip("~")


class Checkout(NamedTuple):
    top: Path
    """The top folder of the working tree."""
    git: Path
    """The git directory that all worktrees of the repository share."""

    @property
    def folder_name(self) -> str:
        """The name of the main working tree, which is the same from every worktree."""
        if self.git.name.startswith("."):
            return self.git.parent.name
        return self.git.name.removesuffix(".git") if self.git.suffix == ".git" else self.top.name

    @property
    def main_tree(self) -> Path:
        """The top folder of the main working tree, even from a linked worktree."""
        return self.git.parent if self.git.name == ".git" else self.top

    @property
    def place(self) -> str:
        """An id for this clone on this machine. A new repository in the same folder gets a different one."""
        try:
            made = (self.git / "description").stat().st_mtime_ns
        except OSError:
            made = 0
        return ids.derive("place", str(self.git), str(made), length=16)

    def refs(self) -> Refs:
        return Refs(_git_folder(self.top).resolve(), self.git)

    def remotes(self) -> list[Remote]:
        """The origin, then the `upstream` remote if it is a different repository with the same name."""
        urls = remote_urls(read_settings(self.git))
        url = next(iter(urls.values()), None)
        if not url:
            return []
        origin = self._remote(url)
        if not origin.host and (source := checkout_at(self._folder(url))):
            # This was cloned from a local checkout, so use that checkout's remote.
            hosted = map(source._remote, remote_urls(read_settings(source.git)).values())
            return [remote for remote in hosted if remote.host][:1]
        upstream = self._remote(urls.get("upstream") or url)
        return [origin, upstream] if upstream != origin and upstream.name == origin.name else [origin]

    def superproject(self) -> "Checkout | None":
        """The repository that has this one as a submodule."""
        outer = find_checkout(self.top.parent) if self.top != self.top.parent else None
        if outer is None:
            return None
        try:
            listed = re.findall(_SUBMODULE_PATH, decode(read_file(outer.top / ".gitmodules") or b""))
        except OSError:
            return None
        return outer if any(outer.top / path == self.top for path in listed) else None

    def first_commit(self) -> str | None:
        """The root commit. None if there is none yet or git fails; "" if the clone is shallow or too slow."""
        import subprocess

        if (self.git / "shallow").exists():
            return ""
        command = ["git", f"--git-dir={self.git}", "rev-list", "--max-parents=0", "--first-parent", "HEAD"]
        try:
            found = subprocess.run(command, capture_output=True, text=True, timeout=GIT_SECONDS)
        except subprocess.TimeoutExpired:
            return ""
        except OSError:
            return None
        return found.stdout.strip() if found.returncode == 0 else None

    def _folder(self, url: str) -> Path:
        folder = (self.top / os.path.expanduser(url.removeprefix("file://"))).resolve()
        return folder.parent if folder.name == ".git" else folder

    def _remote(self, url: str) -> Remote:
        hosted = re.fullmatch(_HOSTED, url)
        host, path = (hosted[1] or hosted[2], hosted[3]) if hosted else ("", str(self._folder(url)))
        return Remote(host.lower(), path.lower().strip("/").removesuffix(".git"))


def find_checkout(folder: Path) -> Checkout | None:
    """The nearest repository at or above a folder. The search stops before the user's home folder."""
    user = Path.home().resolve()
    for place in (folder, *folder.parents):
        if place == user:
            break
        if checkout := checkout_at(place):
            return checkout
    return None


def checkout_at(folder: Path) -> Checkout | None:
    try:
        git = _git_folder(folder)
        if not (git / "HEAD").exists():
            return None
        shared = os.fsdecode(read_file(git / "commondir") or b".").strip()
        return Checkout(folder, (git / shared).resolve())
    except (OSError, ValueError):
        return None


def head_of(checkout: Checkout) -> Head:
    head = checkout.refs().head()
    # A submodule's HEAD is detached whenever it is at the commit that its superproject names.
    return head._replace(branch="") if head.branch.startswith(DETACHED) and checkout.superproject() else head


def _git_folder(top: Path) -> Path:
    """The working tree's own git directory, which has its HEAD. In a worktree, `.git` is a pointer file."""
    git = top / ".git"
    return top / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip() if git.is_file() else git
