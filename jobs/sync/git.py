"""Runs git in the home's own repository: in bounded time, without prompts, whatever the user's settings."""

import fcntl
import os
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...memory.errors import DreamfoldError
from ...memory.processes import is_held
from ...memory.secrets import mask

# Credentials, proxies and URL rewrites are the user's. These would change or hold up what we exchange.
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
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
# Set when we are run from another repository's hook.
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
    "objects/pack/*.keep",
    "objects/pack/.tmp*",
    "objects/*/tmp_*",
)
_LOCK_SECONDS = 2


class GitError(DreamfoldError):
    """Git failed, and the message is what it said."""


class GitTimeoutError(GitError):
    """The remote did not answer in time."""


class Git:
    def __init__(self, folder: Path) -> None:
        if not shutil.which("git"):
            raise DreamfoldError("git is not installed", "install git, and run this again")
        from git.cmd import Git as Runner

        self.folder = folder
        self._runner: Any = Runner(folder.parent)
        self._busy = folder.with_name("git-running")
        _await_orphan(self._busy)
        # We hold the home's lock, so any lock of git's was left by a run that was killed.
        for leftover in [path for pattern in _LEFTOVERS for path in folder.glob(pattern)]:
            leftover.unlink(missing_ok=True)
        if not all((folder / name).exists() for name in ("HEAD", "config", "objects/pack", "refs/heads")):
            self.run("init", "--quiet", "--bare", "--template=", "--object-format=sha1")

    def run(self, *arguments: str, stdin: bytes = b"", seconds: float | None = None) -> bytes:
        # Git inherits this lock, so that the next run can tell if it has outlived us.
        with open(self._busy, "ab") as busy:
            fcntl.flock(busy, fcntl.LOCK_EX)
            try:
                return self._run(arguments, stdin, seconds, busy.fileno())
            finally:
                fcntl.flock(busy, fcntl.LOCK_UN)

    def _run(self, arguments: tuple[str, ...], stdin: bytes, seconds: float | None, lock: int) -> bytes:
        inherited = [name for part in _OTHER_REPOSITORY if (name := f"GIT_{part}") in os.environ]
        command = ["env", *(f"-u{name}" for name in inherited)] if inherited else []
        command += ["git", *(part for setting in _SETTINGS for part in ("-c", setting))]
        command += [] if arguments[0] == "clone" else [f"--git-dir={self.folder}"]
        # A session of its own has no terminal for ssh to prompt on, and can be stopped with its children.
        running = self._runner.execute(
            [*command, *arguments],
            istream=subprocess.PIPE,
            as_process=True,
            env=_NO_PROMPTS,
            start_new_session=True,
            pass_fds=(lock,),
        )
        process = running.proc
        try:
            output, said = process.communicate(stdin, timeout=seconds)
        except BaseException as error:
            _stop(process)
            if isinstance(error, subprocess.TimeoutExpired):
                raise GitTimeoutError(f"it timed out, with no answer in {seconds:g} seconds") from None
            raise
        if process.returncode:
            raise GitError(_cause(said.decode(errors="replace")) or f"git {arguments[0]} failed")
        return bytes(output)


def discard_if_damaged(folder: Path) -> bool:
    """Delete a repository that git finds fault with. All that it holds is in the home or on the remote."""
    try:
        Git(folder).run("fsck", "--no-dangling", "--no-progress")
    except GitError:
        shutil.rmtree(folder, ignore_errors=True)
        return True
    return False


def clear_stale_locks(remote: Path, branch: str) -> None:
    """A push to a folder runs on this machine, so a kill can leave the branch locked there.

    Git holds such a lock for a moment. One that outlasts a wait has no owner, whatever the clocks say.
    """

    def held() -> set[tuple[Path, int, int]]:
        found = set()
        for lock in (remote / f"{branch}.lock", remote / "HEAD.lock"):
            with suppress(OSError):
                status = lock.stat()
                found.add((lock, status.st_ino, status.st_mtime_ns))
        return found

    stale, deadline = held(), time.monotonic() + _LOCK_SECONDS
    while stale and time.monotonic() < deadline:
        time.sleep(0.05)
        stale &= held()
    for lock, _, _ in stale:
        with suppress(OSError):
            lock.unlink()


def _await_orphan(lock: Path) -> None:
    """Let the git command of a killed run finish. One that hangs on the remote is not waited for."""
    deadline = time.monotonic() + _LOCK_SECONDS
    while is_held(lock):
        if time.monotonic() > deadline:
            lock.unlink()
        time.sleep(0.02)


def _stop(process: "subprocess.Popen[bytes]") -> None:
    # Git removes its locks when it is asked first.
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(OSError):
            os.killpg(process.pid, number)
        with suppress(subprocess.TimeoutExpired):
            process.wait(2)


def _cause(said: str) -> str:
    if "terminal prompts disabled" in said or "Authentication failed" in said:
        return "it asks for a password, and sync never prompts; set up an ssh key or a git credential helper"
    if "Permission denied (" in said:
        return "ssh was refused, and sync never prompts for a password; set up a key that works without one"
    if "Host key verification failed" in said:
        return "ssh does not know that host's key, and sync never prompts; connect once with ssh to check it"
    lines = [line.strip().removeprefix("fatal: ") for line in said.splitlines()]
    telling = [
        line for line in lines if line and not line.startswith(("hint:", "To ", "Please make", "and the"))
    ]
    return mask("; ".join(telling[:3]))
