"""Reads and writes the remote's commits. Only regular files on the allowlist are ever read or written."""

import hashlib
import re
import time
import unicodedata
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...memory import clock, ids, layout, limits, local_layout
from ...memory.clock import Time
from ...memory.errors import DreamfoldError
from ...memory.files import decode, read_file, write_file
from ...memory.home import Home
from ...memory.statement import one_line
from .git import Git, clear_stale_locks
from .remote import CodeRemoteError, GitError, require_no_code

_REMOTE, _BASE, _NEXT = "refs/remotes/origin/", "refs/dreamfold/base", "refs/dreamfold/next"
_TRAILER = "Dreamfold-Files: "
_COMMITS_SEARCHED = 500
_REGULAR_FILE = "100"
"""The start of a regular file's git mode. Links and submodules have other modes."""


class SyncedTree(NamedTuple):
    """The allowlisted files of one commit. Empty if `commit` is empty."""

    commit: str
    blobs: dict[str, str]
    spellings: dict[str, str]
    """For each normalised path, the path in the commit. Case or Unicode normal form may differ."""


class SyncRepository:
    def __init__(self, home: Home) -> None:
        settings = home.settings
        self._url, self._seconds, self._machine = settings.remote, settings.sync_timeout, settings.machine
        self._home, self._git = home, Git(home.local / local_layout.GIT)
        self._trees = {"": SyncedTree("", {}, {})}
        self._branch = self._base = ""
        self._has_moved = False
        self._branch_note = self._git.folder / "dreamfold-branch"
        self._restart_mark = self._git.folder / "dreamfold-restarted"

    def close(self) -> None:
        self._git.close()

    def switch_hash(self) -> None:
        self._git.switch_hash()

    def discard_if_damaged(self) -> bool:
        try:
            self._git.run("fsck", "--no-dangling", "--no-progress")
        except GitError:
            self._git.discard()
            return True
        return False

    def blob_id(self, data: bytes) -> str:
        """The id that these bytes have in this repository."""
        blob = b"blob %d\0" % len(data) + data
        return hashlib.new(self._git.hash_name, blob, usedforsecurity=False).hexdigest()

    def fetch(self) -> tuple[SyncedTree, SyncedTree]:
        """Fetch, and return the remote's head and the commit that this home last pulled."""
        options = ("--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        self._git.close()
        self._git.run("fetch", *options, "--", self._url, f"+refs/heads/*:{_REMOTE}*", seconds=self._seconds)
        refs = self._git.refs()
        self._branch = self._noted_branch(refs) or self._choose_branch(refs)
        head, base = (self.tree(refs.get(ref, "")) for ref in (_REMOTE + self._branch, _BASE))
        self._base = base.commit
        if any(layout.is_ledger(path) and path not in head.blobs for path in base.blobs):
            # The remote was replaced or restored from a backup. Use an empty base, so that its missing files
            # do not count as deletions.
            return head, SyncedTree(base.commit, {}, {})
        return head, base

    def last_pulled(self) -> SyncedTree:
        """What the remote had at the last sync, without asking it."""
        return self.tree(self._git.refs().get(_BASE, ""))

    def tree(self, commit: str) -> SyncedTree:
        if commit not in self._trees:
            tree = SyncedTree(commit, {}, {})
            for spelled, blob, size in self._files(commit):
                path = _allowed(spelled)
                # If a path has several spellings, prefer the normalised one, and otherwise the first.
                if not path or (path in tree.blobs and path != spelled):
                    continue
                if layout.is_curated(path) and size > limits.CURATED_BYTES:
                    raise DreamfoldError(
                        f"the remote's {path} is over the limit of {limits.CURATED_BYTES:,} bytes"
                    )
                tree.blobs[path], tree.spellings[path] = blob, spelled
            self._trees[commit] = tree
        return self._trees[commit]

    def read(self, blobs: Iterable[str], *, missing_ok: bool = False) -> dict[str, bytes]:
        """Read blobs by id. `missing_ok` skips those that are gone, as after `--restart-history`."""
        found = {}
        for blob in set(blobs):
            data = self._git.read(blob)
            if data is not None and self.blob_id(data) == blob:
                found[blob] = data
            elif not missing_ok:
                raise GitError(f"{self._git.folder} lacks the object {blob}")
        return found

    def last_synced_commit(self, head: SyncedTree) -> tuple[SyncedTree, Time]:
        """The latest commit whose files are exactly as a sync wrote them, and the time of the head."""
        log = ("log", "-z", "--first-parent", f"-{_COMMITS_SEARCHED}", "--format=%H %ct %B", head.commit)
        commits = [
            line.split(" ", 2) for line in self._git.run(*log).decode(errors="replace").split("\0") if line
        ]
        own = (
            commit
            for commit, _, message in commits
            if _TRAILER in message and _trailer(self.tree(commit).blobs) in message
        )
        return self.tree(next(own, "")), clock.from_epoch(min(int(commits[0][1]), time.time()))

    def commit(
        self, head: SyncedTree, changes: Mapping[str, bytes | None], subject: str, *, restart: bool
    ) -> str:
        """Commit these changes on top of the head, and return the id. With `restart`, it has no parent."""
        blobs = {path: blob for path, blob in head.blobs.items() if path not in changes}
        blobs |= {path: self.blob_id(data) for path, data in changes.items() if data is not None}
        author = f"Dreamfold on {re.sub(r'[<>]', '', one_line(self._machine))} <dreamfold@localhost>"
        stream = [f"commit {_NEXT}\nmark :1\ncommitter {author} {int(time.time())} +0000\n".encode()]
        stream.append(_data(f"{subject}\n\n{_trailer(blobs)}\n".encode()))
        if head.commit and restart:
            stream.append(b'M 040000 %s ""\n' % self._git.run("rev-parse", f"{head.commit}^{{tree}}").strip())
        elif head.commit:
            stream.append(f"from {head.commit}\n".encode())
        for path, data in sorted(changes.items()):
            name = '"{}"'.format(head.spellings.get(path, path).replace('"', '\\"')).encode()
            stream.append(
                b"D %s\n" % name if data is None else b"M 100644 inline %s\n%s" % (name, _data(data))
            )
        script = b"".join(stream) + b"\nget-mark :1\ndone\n"
        return self._git.run("fast-import", "--quiet", "--force", "--done", stdin=script).decode().strip()

    def push(self, commit: str, head: SyncedTree, *, restart: bool) -> None:
        branch = f"refs/heads/{self._branch}"
        options = [
            "--quiet",
            "--no-verify",
            *([f"--force-with-lease={branch}:{head.commit}"] if restart else []),
        ]
        if Path(self._url).is_absolute():
            clear_stale_locks(Path(self._url), branch)
        self._git.run("push", *options, "--", self._url, f"{commit}:{branch}", seconds=self._seconds)

    def set_base(self, commit: str, *, is_descendant: bool = False) -> None:
        """Record that the home now contains everything in this commit. Say if it descends from the base."""
        if commit in ("", self._base):
            return
        if self._base and not is_descendant and self._git.run("rev-list", "-1", self._base, f"^{commit}"):
            write_file(self._restart_mark, b"")
        self._base, self._has_moved = commit, True
        lines = (f"update {ref} {commit}\n" for ref in (_BASE, _NEXT, _REMOTE + self._branch))
        self._git.run("update-ref", "--stdin", stdin="".join(lines).encode())

    def tidy(self) -> None:
        """Pack the repository if needed. If its history was replaced, delete the old objects at once."""
        self._git.close()
        if self._restart_mark.exists():
            self._git.run("gc", "--quiet", "--prune=now")
            self._restart_mark.unlink()
        elif self._has_moved:
            with suppress(GitError):
                self._git.run("gc", "--quiet", "--auto")

    def _files(self, commit: str) -> Iterator[tuple[str, str, int]]:
        """The path, blob and size of each regular file.

        GitPython's `Tree` is not used: it cannot read SHA-256, and rejects a whole folder for one odd name.
        """
        listed = self._git.run("ls-tree", "-r", "-l", "-z", commit).decode(errors="surrogateescape")
        for line in filter(None, listed.split("\0")):
            about, _, path = line.partition("\t")
            mode, _, blob, size = about.split()
            if mode.startswith(_REGULAR_FILE):
                if not size.isdecimal():
                    raise GitError(f"{self._git.folder} lacks the object {blob}")
                yield path, blob, int(size)

    def _noted_branch(self, refs: Container[str]) -> str:
        """The branch that this home has used on this remote, if it is still there."""
        url, _, branch = decode(read_file(self._branch_note) or b"").rpartition("\n")
        return branch if url == self._url and _REMOTE + branch in refs else ""

    def _choose_branch(self, refs: Mapping[str, str]) -> str:
        """The remote's default branch, which is what a clone shows."""
        if branches := [ref.removeprefix(_REMOTE) for ref in refs if ref.startswith(_REMOTE)]:
            listed = self._git.run("ls-remote", "--symref", "--", self._url, "HEAD", seconds=self._seconds)
            default = re.findall(r"ref: refs/heads/(\S+)", listed.decode(errors="replace"))
            branch = next(name for name in (*default, "main", "master", *branches) if name in branches)
            self._require_fit_for_memory(branch, branches, refs)
        else:
            import tempfile

            # Only a clone learns an empty remote's default branch. Older gits need a non-bare one.
            with tempfile.TemporaryDirectory() as folder:
                clone = ("clone", "--quiet", "--no-checkout", "--template=", "--", self._url, folder)
                self._git.run(*clone, seconds=self._seconds)
                branch = (Path(folder) / ".git/HEAD").read_text().strip().removeprefix("ref: refs/heads/")
        write_file(self._branch_note, f"{self._url}\n{branch}".encode(), durable=False)
        return branch

    def _require_fit_for_memory(self, default: str, branches: list[str], refs: Mapping[str, str]) -> None:
        """Raise if any branch contains code, unless the default branch already contains a memory."""
        if self.tree(refs[_REMOTE + default]).blobs:
            return
        try:
            for branch in dict.fromkeys([default, *branches]):
                require_no_code(self._home, (path for path, _, _ in self._files(_REMOTE + branch)))
        except CodeRemoteError:
            # Delete the fetched code. If this repository has synced before, leave that to the next `tidy`.
            if _BASE in refs:
                write_file(self._restart_mark, b"")
            else:
                self._git.discard()
            raise


def _allowed(spelled: str) -> str:
    """The normalised path, or an empty string if it is not on the allowlist."""
    path = unicodedata.normalize("NFC", spelled)
    if layout.is_curated(path) and (project := layout.layer_of(path)):
        path = layout.in_layer(path, layout.normalised_name(project))
    fits = all(len(part.encode(errors="replace")) <= 255 for part in path.split("/"))
    return path if fits and (layout.is_curated(path) or layout.is_ledger(path)) else ""


def _trailer(blobs: Mapping[str, str]) -> str:
    return _TRAILER + ids.derive(*(f"{path} {blob}" for path, blob in sorted(blobs.items())), length=20)


def _data(data: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(data), data)
