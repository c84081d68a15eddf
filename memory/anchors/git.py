"""Reads a git repository, without writing to it, fetching, or running a program that its config names."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple, Self

from ..projects.checkout import checkout_at
from ..projects.refs import SET_DEFAULT_BRANCH, Refs

LARGEST_FILE = 1_000_000
SUBMODULE = "submodule"
"""Used as the blob id of a submodule, whose files are in another repository."""
PARTIAL = "the checkout is a partial clone that lacks some files, and checking fetches nothing"
_CACHE_BYTES = 64_000_000
_TIMEOUT_SECONDS = 120
_PATHS_AT_ONCE = 500
_BYTES_TESTED_FOR_BINARY = 8000
_OPTIONS = (
    *("--literal-pathspecs", "--no-pager", "--no-optional-locks"),
    *("-c", "core.fsmonitor=false", "-c", "core.quotePath=false"),
)
# Older gits ignore GIT_NO_LAZY_FETCH, so also allow no protocol: a partial clone then cannot fetch.
_ENVIRONMENT = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
_EMPTY = "DREAMFOLD_EMPTY"
_BLAMED = re.compile(r"[0-9a-f]{40,64} \d+ \d+(?: \d+)?")
_NEW_VERSION = re.compile(r":\d+ (\d+) \w+ (\w+) \w\0([^\0]+)")
_DIFF = ("diff-tree", "--stdin", "--always", "-r", "--no-ext-diff", "--no-textconv")


class Unreadable(Exception):
    """The checkout cannot be checked. The message says why."""


class Commit(NamedTuple):
    id: str
    time: int
    """When it was committed, in seconds since 1970."""


class FileDiff(NamedTuple):
    """One file's change between two commits. A blob is "" where there is no file."""

    path: str
    old_blob: str
    new_blob: str
    renamed_to: str = ""


class Repository:
    def __init__(self, folder: Path, *, seconds: float = _TIMEOUT_SECONDS) -> None:
        self.folder, self._seconds = folder, seconds
        # Drop variables such as GIT_DIR: inside a git hook they point to another repository.
        kept = (name for name in os.environ if not name.startswith("GIT_") or name.startswith("GIT_CONFIG"))
        self._environment = {name: os.environ[name] for name in kept} | _ENVIRONMENT | {_EMPTY: ""}
        self._cache = {SUBMODULE: b""}
        self._cache_bytes_left = _CACHE_BYTES
        self._reader: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._reader:
            _stop(self._reader)
            self._reader = None

    def run(self, *arguments: str, feed: str = "", accept: Sequence[int] = (0,)) -> str:
        try:
            done = subprocess.run(
                self._command(arguments),
                input=os.fsencode(feed),
                capture_output=True,
                env=self._environment,
                timeout=self._seconds,
            )
        except subprocess.TimeoutExpired:
            raise Unreadable(f"the repository is too large: git took over {self._seconds} seconds") from None
        except OSError as error:
            raise Unreadable(f"git cannot be run: {error.strerror}") from None
        if done.returncode not in accept:
            errors = done.stderr.decode(errors="replace").splitlines() or ["it gave no reason"]
            cause = next((line for line in errors if line.startswith("fatal: ")), errors[0])
            raise Unreadable(f"git cannot read the checkout: {cause.removeprefix('fatal: ')}")
        return os.fsdecode(done.stdout)

    @cached_property
    def refs(self) -> Refs:
        if checkout := checkout_at(self.folder):
            return checkout.refs()
        raise Unreadable("git cannot read the checkout")

    def default_tip(self) -> Commit:
        """The last commit of the default branch, local or remote, whichever is further ahead."""
        return self.default_tips()[0]

    def default_tips(self) -> list[Commit]:
        """The default branch's last commit. If local and remote have diverged, both, the newer first."""
        name = self.refs.default_branch()
        if not name and self.run("for-each-ref", "--format=x", "refs/heads").count("x") > 1:
            raise Unreadable(f"the checkout has no default branch; `{SET_DEFAULT_BRANCH}` names it")
        tips = list(self.commits(self.refs.tips(name) if name else ()).values()) or [self.head()]
        behind = self.merge_base(tips[0].id, tips[1].id) if tips[1:] else ""
        return sorted((tip for tip in tips if tip.id != behind), key=lambda tip: -tip.time)

    def head(self) -> Commit:
        if head := self.commits(["HEAD"]).get("HEAD"):
            return head
        raise Unreadable("the checkout has no commit yet")

    def commits(self, names: Iterable[str]) -> dict[str, Commit]:
        """Look up commits by name, omitting those that this clone lacks."""
        wanted = [name for name in dict.fromkeys(names) if name.isalnum()]
        if not wanted:
            return {}
        rows = self.run("cat-file", "--batch-check", feed="\n".join(wanted) + "\n").splitlines()
        found = {name: row.split()[0] for name, row in zip(wanted, rows, strict=True) if " commit " in row}
        times = {commit.id: commit for commit in self._rev_list("--no-walk", "--stdin", feed=found.values())}
        return {name: times[commit] for name, commit in found.items()}

    def main_line(self, tip: str) -> list[Commit]:
        """The first-parent history of a commit, newest first."""
        return self._rev_list("--first-parent", tip)

    def ancestors(self, tip: str) -> list[Commit]:
        return self._rev_list(tip)

    def descendants(self, commit: str, tip: str) -> list[Commit]:
        return self._rev_list("--ancestry-path", f"{commit}..{tip}")

    def merge_base(self, first: str, second: str) -> str:
        return self.run("merge-base", first, second, accept=(0, 1)).strip()

    def contains(self, tip: str, commit: str) -> bool:
        return self.merge_base(tip, commit) == commit

    def require_history(self) -> None:
        if self._is_shallow:
            raise Unreadable("the checkout is shallow; `git fetch --unshallow` fetches its history")

    @cached_property
    def _is_shallow(self) -> bool:
        return self.run("rev-parse", "--is-shallow-repository").strip() == "true"

    @cached_property
    def is_partial(self) -> bool:
        keys = r"^(remote\..*\.promisor|extensions\.partialclone)$"
        return bool(self.run("config", "--get-regexp", keys, accept=(0, 1)))

    def files(self, commit: str) -> dict[str, str]:
        """The blob id of each path. Unprintable paths are omitted, since no statement can name them."""
        rows = (row.partition("\t") for row in self.run("ls-tree", "-rz", "--full-tree", commit).split("\0"))
        return {
            path: _blob(about[:6], about.rpartition(" ")[2])
            for about, _, path in rows
            if path and path.isprintable()
        }

    def edits(
        self, steps: Sequence[tuple[str, str]], *, paths: Sequence[str] = (), renames: bool = False
    ) -> dict[str, list[FileDiff]]:
        """The changed files for each (old, new) pair of commits, keyed by the new commit."""
        found: dict[str, list[FileDiff]] = {}
        raw = self._diff(steps, paths, "-z", "--raw", "-M" if renames else "--no-renames")
        fields = iter(raw.split("\0")[:-1])
        edits: list[FileDiff] = []
        for field in fields:
            if field.startswith(":"):
                old_mode, new_mode, old, new, status = field.removeprefix(":").split()
                path, renamed_to = next(fields), next(fields) if status.startswith("R") else ""
                if (path + renamed_to).isprintable():
                    edits.append(FileDiff(path, _blob(old_mode, old), _blob(new_mode, new), renamed_to))
            else:
                edits = found.setdefault(field.strip(), [])
        return found

    def uncommitted(self) -> dict[str, str]:
        """Each changed, untracked or ignored path, with its blob at HEAD or ""."""
        # A clone with no index has checked out no files, and git would list them all as deleted.
        if not Path(self.folder, self.run("rev-parse", "--git-path", "index").rstrip("\n")).exists():
            return {}
        # Git runs a file's filter to compare it with the index, so override each one with an empty value.
        # Unlike `-c`, `--config-env` allows a key that contains "=".
        keys = self.run("config", "-z", "--name-only", "--get-regexp", r"^filter\.", accept=(0, 1)).split(
            "\0"
        )
        no_filters = [f"--config-env={key}={_EMPTY}" for key in keys if key]
        options = ("--untracked-files=all", "--ignored=matching", "--ignore-submodules=all", "--no-renames")
        changes = {}
        for row in self.run(*no_filters, "status", "--porcelain=v2", "-z", *options).split("\0"):
            if row.startswith("1 "):
                _, _, _, mode, _, _, blob, _, path = row.split(" ", 8)
                changes[path] = _blob(mode, blob)
            elif row.startswith(("? ", "! ")):
                changes[row[2:]] = ""
        return changes

    def is_ignored(self, path: str) -> bool:
        """Whether git ignores a file, or everything in a folder. It cannot tell for a path below a link."""
        file = f"./{path}any" if path.endswith("/") else f"./{path}"
        command = ("--no-literal-pathspecs", "check-ignore", "--no-index", "-z", "--stdin")
        return bool(self.run(*command, feed=file, accept=(0, 1, 128)))

    def versions(self) -> dict[str, list[str]]:
        """Each path that any branch, tag or stash ever had, with the blobs of its versions, newest first."""
        found: dict[str, list[str]] = {}
        raw = self.run(*_DIFF, "--root", "-z", "--raw", "--no-renames", feed=self.run("rev-list", "--all"))
        for mode, blob, path in _NEW_VERSION.findall(raw):
            found.setdefault(path, []).extend(filter(None, [_blob(mode, blob)]))
        return found

    def patches(self, steps: Sequence[tuple[str, str]], paths: Sequence[str]) -> str:
        return self._diff(steps, paths, "-p", "-U0", "--no-renames")

    def blame(self, commit: str, path: str) -> list[str]:
        """The commit that wrote each line of a file."""
        options = ("--porcelain", "-w", "-M", "--no-textconv", "--no-ignore-revs-file")
        rows = self.run("blame", *options, commit, "--", path).split("\n")
        return [row.partition(" ")[0] for row in rows if _BLAMED.fullmatch(row)]

    def read(self, blob: str) -> bytes | None:
        """A file's bytes. Empty if it is binary or very large, and None if the clone lacks it."""
        if blob in self._cache:
            return self._cache[blob]
        self._reader = self._reader or self._start("cat-file", "--batch", feed=subprocess.PIPE)
        assert self._reader.stdin and self._reader.stdout
        try:
            os.write(self._reader.stdin.fileno(), f"{blob}\n".encode())
        except OSError:
            raise self._stopped_early() from None
        return self._next_blob(self._reader.stdout)

    def read_all(self, blobs: Sequence[str]) -> Iterator[tuple[str, bytes | None]]:
        """Like `read` for many blobs. Git unpacks the next ones while the caller works."""
        yield from [(blob, self._cache[blob]) for blob in blobs if blob in self._cache]
        blobs = [blob for blob in blobs if blob not in self._cache]
        if not blobs:
            return
        with tempfile.TemporaryFile() as feed:
            feed.write("\n".join([*blobs, ""]).encode())
            feed.seek(0)
            reader = self._start("cat-file", "--batch", "--buffer", feed=feed)
        assert reader.stdout
        try:
            for blob in blobs:
                data = self._next_blob(reader.stdout)
                if data and self._cache_bytes_left > 0:
                    self._cache[blob], self._cache_bytes_left = data, self._cache_bytes_left - len(data)
                yield blob, data
        finally:
            _stop(reader)

    def _diff(self, steps: Sequence[tuple[str, str]], paths: Sequence[str], *options: str) -> str:
        limit = ["--", *paths] if len(paths) <= _PATHS_AT_ONCE else []
        feed = "".join(f"{new} {old}\n" for old, new in steps)
        return self.run(*_DIFF, *options, *limit, feed=feed) if steps else ""

    def _rev_list(self, *arguments: str, feed: Iterable[str] = ()) -> list[Commit]:
        lines = "".join(f"{line}\n" for line in feed)
        if "--stdin" in arguments and not lines:
            return []
        rows = map(str.split, self.run("rev-list", "--timestamp", *arguments, "--", feed=lines).splitlines())
        return [Commit(commit, int(time)) for time, commit in rows]

    def _command(self, arguments: Sequence[str]) -> list[str]:
        return ["git", "-C", str(self.folder), *_OPTIONS, *arguments]

    def _start(self, *arguments: str, feed: int | IO[bytes]) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            self._command(arguments),
            stdin=feed,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=self._environment,
            bufsize=1 << 16,
        )

    def _next_blob(self, stream: IO[bytes]) -> bytes | None:
        header = stream.readline().split()
        if not header:
            raise self._stopped_early()
        if len(header) < 3:
            return None
        left, data = int(header[2]) + 1, b""
        while left:
            data = stream.read(min(left, LARGEST_FILE))
            if not data:
                raise self._stopped_early()
            left -= len(data)
        is_binary = b"\0" in data[:_BYTES_TESTED_FOR_BINARY]
        return data if header[1] == b"blob" and int(header[2]) < LARGEST_FILE and not is_binary else b""

    def _stopped_early(self) -> Unreadable:
        return Unreadable(PARTIAL if self.is_partial else "git cannot read some of the checkout's files")


def _blob(mode: str, name: str) -> str:
    return "" if mode == "000000" else SUBMODULE if mode == "160000" else name


def _stop(process: subprocess.Popen[bytes]) -> None:
    with process:
        process.kill()
