"""Finds the git repository around a folder, and reads its remotes, branch and commit.

For speed this reads git's files directly. It runs git only for the first commit, and for refs in a reftable.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

from .. import ids
from ..files import decode, read_file

_SECTION = re.compile(r'\s*\[\s*(?:remote\s+"(?P<remote>[^"]*)"\s*\])?', re.IGNORECASE)
_URL_LINE = re.compile(r'\s*url\s*=\s*"?(.*?)"?\s*(?:\s[#;].*)?$', re.IGNORECASE)
_HOSTED = re.compile(r"(?:[\w+.-]+://(?:[^/]*@)?([^/:]+)(?::\d*)?/|(?:[^/@:]+@)?([^/:]+):(?!//))(.+)")
_SUBMODULE_PATH = re.compile(r'^\s*path\s*=\s*"?(.*?)"?\s*$', re.MULTILINE)
_GIT_SECONDS = 2

USUAL_DEFAULT_BRANCHES = ("main", "master", "trunk", "develop")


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

    def remotes(self) -> list[Remote]:
        """The origin, then the `upstream` remote if it is a different repository with the same name."""
        urls = _remote_urls(self.git)
        url = urls.get("origin") or next(iter(urls.values()), None)
        if not url:
            return []
        origin = self._remote(url)
        if not origin.host and (source := checkout_at(self._folder(url))):
            # This was cloned from a local checkout, so use that checkout's remote.
            hosted = map(source._remote, _remote_urls(source.git).values())
            return [remote for remote in hosted if remote.host][:1]
        upstream = self._remote(urls.get("upstream") or url)
        return [origin, upstream] if upstream != origin and upstream.name == origin.name else [origin]

    def superproject(self) -> "Checkout | None":
        """The repository that has this one as a submodule."""
        outer = find_checkout(self.top.parent) if self.top != self.top.parent else None
        if outer is None:
            return None
        try:
            listed = _SUBMODULE_PATH.findall(decode(read_file(outer.top / ".gitmodules") or b""))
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
            found = subprocess.run(command, capture_output=True, text=True, timeout=_GIT_SECONDS)
        except subprocess.TimeoutExpired:
            return ""
        except OSError:
            return None
        return found.stdout.strip() if found.returncode == 0 else None

    def _folder(self, url: str) -> Path:
        folder = (self.top / os.path.expanduser(url.removeprefix("file://"))).resolve()
        return folder.parent if folder.name == ".git" else folder

    def _remote(self, url: str) -> Remote:
        hosted = _HOSTED.fullmatch(url)
        host, path = (hosted[1] or hosted[2], hosted[3]) if hosted else ("", str(self._folder(url)))
        return Remote(host.lower(), path.lower().strip("/").removesuffix(".git"))


class Head(NamedTuple):
    branch: str = ""
    """Empty on the default branch, on a detached HEAD, and if no default branch is known."""
    commit: str = ""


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
    refs = _Refs(checkout)
    head = refs.read("HEAD")
    if not head.startswith("ref: "):
        return Head("", head)
    ref = head.removeprefix("ref: ")
    branch = ref.removeprefix("refs/heads/")
    return Head("" if _default_branch(refs) in ("", branch) else branch, refs.read(ref))


def _git_folder(top: Path) -> Path:
    """The working tree's own git directory, which has its HEAD. In a worktree, `.git` is a pointer file."""
    git = top / ".git"
    return top / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip() if git.is_file() else git


def _remote_urls(git: Path) -> dict[str, str]:
    urls: dict[str, str] = {}
    remote = None
    for line in decode(read_file(git / "config") or b"").splitlines():
        if section := _SECTION.match(line):
            remote = section["remote"]
        elif remote and (url := _URL_LINE.match(line)):
            urls.setdefault(remote, url[1])
    return urls


def _default_branch(refs: "_Refs") -> str:
    if origin := refs.read("refs/remotes/origin/HEAD"):
        return origin.removeprefix("ref: refs/remotes/origin/")
    folders = ("refs/heads", "refs/remotes/origin")
    return next((name for name in USUAL_DEFAULT_BRANCHES for at in folders if refs.read(f"{at}/{name}")), "")


class _Refs:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._packed: bytes | None = None

    def read(self, name: str) -> str:
        """A ref's commit, `ref: NAME` for a symbolic ref, or "" if there is no such ref."""
        if (self._checkout.git / "reftable").is_dir():
            target = self._ask_git("symbolic-ref", "--quiet", name)
            return f"ref: {target}" if target else self._ask_git("rev-parse", "--quiet", "--verify", name)
        folder = _git_folder(self._checkout.top) if name == "HEAD" else self._checkout.git
        try:
            return os.fsdecode(read_file(folder / name) or self._find_packed(name)).strip()
        except OSError:
            return ""

    def _find_packed(self, name: str) -> bytes:
        if self._packed is None:
            self._packed = read_file(self._checkout.git / "packed-refs") or b""
        before, found, _ = self._packed.partition(b" " + os.fsencode(name) + b"\n")
        return before.rpartition(b"\n")[2] if found else b""

    def _ask_git(self, *arguments: str) -> str:
        import subprocess

        command = ["git", "-C", str(self._checkout.top), *arguments]
        try:
            done = subprocess.run(command, capture_output=True, timeout=_GIT_SECONDS)
        except (OSError, subprocess.TimeoutExpired):
            return ""
        return os.fsdecode(done.stdout).strip()
