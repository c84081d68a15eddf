"""Runs git in the home's own repository, with time limits, no prompts and fixed settings."""

import fcntl
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...memory import local_layout
from ...memory.errors import DreamfoldError
from ...memory.processes import is_locked
from .remote import GitTimeoutError, error_from

LEAST_VERSION = (2, 31)
"""The first version that can learn the default branch of an empty remote."""
_LEAST = ".".join(map(str, LEAST_VERSION))
_APPLE_STUB = "/usr/bin/git"
_APPLE_REMEDY = "run `xcode-select --install`, or install git with Homebrew"
# Override the user's settings that could alter or stall a sync. Credentials, proxies and URL rewrites still
# apply.
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.askPass=",
    "core.fsmonitor=false",
    "core.logAllRefUpdates=false",
    "credential.interactive=false",
    "push.gpgSign=false",
    "push.followTags=false",
    "push.pushOption=",
    "push.negotiate=false",
    "push.recurseSubmodules=no",
    "log.showSignature=false",
    "i18n.logOutputEncoding=UTF-8",
    "maintenance.auto=false",
    "gc.writeCommitGraph=false",
    "fetch.writeCommitGraph=false",
    "gc.autoDetach=false",
    "init.defaultBranch=main",
    "protocol.ext.allow=never",
)
_VARIABLES = {
    # `remote.error_from` reads git's messages.
    "LANGUAGE": "C",
    "LC_ALL": "C",
    # Avoid the reftable format: the daily job may run an older git that cannot read it.
    "GIT_DEFAULT_REF_FORMAT": "files",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
# These GIT_* variables are set when another repository's hook runs Dreamfold, and must be unset.
_OTHER_REPOSITORY = (
    "DIR",
    "WORK_TREE",
    "INDEX_FILE",
    "OBJECT_DIRECTORY",
    "COMMON_DIR",
    "NAMESPACE",
    "QUARANTINE_PATH",
)
_LEFTOVERS = (
    "*.lock",
    "*.new",
    "gc.pid",
    "fast_import_crash_*",
    "refs/**/*.lock",
    "reftable/*.lock",
    "objects/pack/*.keep",
    "objects/pack/.tmp*",
    "objects/*/tmp_*",
)
_LOCK_SECONDS = 2
_CLEANUP_SECONDS = 10


class Git:
    """The home's bare repository. Close it to end the process that GitPython reads objects through."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._reader: Any = None
        _require_installed()
        self._busy = folder.with_name(local_layout.GIT_RUNNING)
        config = (folder / "config").read_bytes() if (folder / "config").exists() else b""
        self.hash_name = "sha256" if re.search(rb"objectformat *= *sha256", config) else "sha1"
        if not all((folder / name).exists() for name in ("HEAD", "config", "objects/pack", "refs/heads")):
            self._create()

    def close(self) -> None:
        if self._reader:
            with suppress(OSError):
                self._reader.clear_cache()

    def discard(self) -> None:
        """Delete the repository. All of its content is also in the home or on the remote."""
        self.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def switch_hash(self) -> None:
        """Recreate the repository, empty, with the other hash function (SHA-1 or SHA-256)."""
        self.discard()
        self.hash_name = "sha256" if self.hash_name == "sha1" else "sha1"
        self._create()

    def refs(self) -> dict[str, str]:
        """The id that each ref names."""
        listed = self.run("for-each-ref", "--format=%(refname) %(objectname)").decode(
            errors="surrogateescape"
        )
        return dict(line.split(" ") for line in listed.split("\n") if line)

    def read(self, name: str) -> bytes | None:
        """An object's bytes; None if git cannot read it."""
        # GitPython is slow to import, and a sync that pulls nothing reads no object.
        self._reader = self._reader or _git_python(self.folder)
        try:
            return bytes(self._reader.get_object_data(name)[3])
        except (ValueError, OSError):
            return None

    def run(self, *arguments: str, stdin: bytes = b"", seconds: float | None = None) -> bytes:
        # Git inherits this lock, so the next run can detect a git process that outlived this one.
        with open(self._busy, "ab") as busy:
            fcntl.flock(busy, fcntl.LOCK_SH)
            try:
                return self._run(arguments, stdin, seconds, busy.fileno())
            finally:
                fcntl.flock(busy, fcntl.LOCK_UN)

    def _run(self, arguments: tuple[str, ...], stdin: bytes, seconds: float | None, lock: int) -> bytes:
        # Do not use GitPython's timeout: it sends SIGKILL, which leaves git's locks behind and ssh running.
        # A new session has no terminal for ssh to prompt on, and can be killed as a process group.
        process = subprocess.Popen(
            _command(self.folder, arguments),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=self.folder.parent,
            env=os.environ | _VARIABLES,
            pass_fds=(lock,),
            start_new_session=True,
        )
        try:
            output, stderr = process.communicate(stdin, timeout=seconds)
        except BaseException as error:
            _stop(process)
            if isinstance(error, subprocess.TimeoutExpired):
                raise GitTimeoutError(f"it timed out, with no answer in {seconds:g} seconds") from None
            raise
        if process.returncode:
            raise error_from(stderr.decode(errors="replace").strip() or f"git {arguments[0]} failed")
        return bytes(output)

    def _create(self) -> None:
        require_git()
        self.run("init", "--quiet", "--bare", "--template=", f"--object-format={self.hash_name}")


def require_git() -> None:
    """Raise unless git is installed, runs and is new enough."""
    _require_installed()
    code, output = _run_tool("git", "--version")
    if code and re.search("xcode|xcrun", output, re.IGNORECASE):
        raise DreamfoldError(f"git is only Apple's installer stub, which says: {output}", _APPLE_REMEDY)
    version = re.search(r"git version (\d+)\.(\d+)", output)
    if code or not version:
        raise DreamfoldError(f"git does not run here: {output or f'exit code {code}'}", "install git again")
    if (int(version[1]), int(version[2])) < LEAST_VERSION:
        raise DreamfoldError(f"git is version {version[1]}.{version[2]}", f"install git {_LEAST} or later")


def _require_installed() -> None:
    """Raise if there is no git. Avoids running Apple's stub, which opens a dialog to install the tools."""
    path = shutil.which("git")
    if path is None:
        raise DreamfoldError("git is not installed", f"install git {_LEAST} or later")
    if sys.platform == "darwin" and path == _APPLE_STUB and _run_tool("xcode-select", "--print-path")[0]:
        raise DreamfoldError("git is not installed: this Mac has no developer tools", _APPLE_REMEDY)


def _run_tool(*command: str) -> tuple[int, str]:
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired) as error:
        return 127, str(error)
    return done.returncode, " ".join((done.stdout + done.stderr).decode(errors="replace").split())


def _command(folder: Path, arguments: Sequence[str]) -> list[str]:
    inherited = [name for part in _OTHER_REPOSITORY if (name := f"GIT_{part}") in os.environ]
    start = ["env", *(f"-u{name}" for name in inherited)] if inherited else []
    start += ["git", *(part for setting in _SETTINGS for part in ("-c", setting))]
    return [*start, *([] if arguments[0] == "clone" else [f"--git-dir={folder}"]), *arguments]


def _git_python(folder: Path) -> Any:
    """GitPython's command object, with our settings on every git process that it starts."""
    try:
        import git
    except Exception:
        # Importing GitPython runs git, so report a broken git if that is the cause.
        require_git()
        raise

    class Configured(git.Git):
        def execute(self, command: Any, **options: Any) -> Any:  # type: ignore[override]
            command = _command(folder, command[1:])
            return super().execute(command, env=_VARIABLES, start_new_session=True, **options)

        def _parse_object_header(self, header_line: Any) -> tuple[str, str, int]:
            # GitPython's version rejects ids that are not SHA-1. Both raise for a missing object.
            name, kind, size = header_line.decode().split()
            return name, kind, int(size)

    return Configured(folder.parent)


def clear_stale_locks(remote: Path, branch: str) -> None:
    """Delete the lock files that a killed push left in a remote that is a local folder.

    Git keeps such a lock only for a moment, so one that is unchanged after a short wait is stale.
    """

    def existing_locks() -> set[tuple[Path, int, int]]:
        found = set()
        for lock in (remote / f"{branch}.lock", remote / "HEAD.lock", remote / "reftable/tables.list.lock"):
            with suppress(OSError):
                status = lock.stat()
                found.add((lock, status.st_ino, status.st_mtime_ns))
        return found

    stale, deadline = existing_locks(), time.monotonic() + _LOCK_SECONDS
    while stale and time.monotonic() < deadline:
        time.sleep(0.05)
        stale &= existing_locks()
    for lock, _, _ in stale:
        with suppress(OSError):
            lock.unlink()


def clear_killed_run(folder: Path) -> None:
    """Wait briefly for the git process of a killed sync, and delete its files. Needs the sync lock."""
    lock, deadline = folder.with_name(local_layout.GIT_RUNNING), time.monotonic() + _LOCK_SECONDS
    while is_locked(lock):
        if time.monotonic() > deadline:
            lock.unlink()
        time.sleep(0.02)
    for leftover in [path for pattern in _LEFTOVERS for path in folder.glob(pattern)]:
        leftover.unlink(missing_ok=True)


def _stop(process: "subprocess.Popen[bytes]") -> None:
    # Send SIGTERM first, so that git can remove its lock files. Wait for the pipes to close, not for git to
    # exit: its children, such as a local remote's receive-pack, share them and may need longer.
    for number, seconds in ((signal.SIGTERM, _CLEANUP_SECONDS), (signal.SIGKILL, _LOCK_SECONDS)):
        with suppress(OSError):
            os.killpg(process.pid, number)
        # ValueError: an earlier call has already read and closed the pipes.
        with suppress(subprocess.TimeoutExpired, ValueError):
            process.communicate(timeout=seconds)
