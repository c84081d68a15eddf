"""Looks at other processes: this one's ancestors, a runtime's windows, and whether any holds a lock."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_INTERPRETERS = ("node", "bun")


class Process(NamedTuple):
    id: str
    program: str
    """The program's name in lower case; for a Node program, the script's."""
    arguments: list[str]
    has_terminal: bool


def ancestors() -> list[Process]:
    """This process's ancestors, nearest first. A sandbox may hide some."""
    # Not `ps`: it joins arguments with spaces, which makes paths with spaces ambiguous.
    import psutil

    found = []
    with suppress(psutil.Error, OSError):
        process = psutil.Process(os.getppid())
        while process:
            try:
                words = process.cmdline()
            except psutil.AccessDenied:
                words = []
            program, arguments = _program(words or [process.name()])
            found.append(Process(str(process.pid), program, arguments, process.terminal() is not None))
            process = process.parent()  # type: ignore[assignment]
    return found


def values_in_windows(program: str, variable: str, folder: str, unless: set[str]) -> list[str]:
    """A variable's value in each of this user's `program`s at a terminal that has no argument in `unless`.

    If some work in `folder`, or name it in an argument, only those count.
    """
    import psutil

    here: list[str] = []
    elsewhere: list[str] = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.name() != program or process.uids().real != os.getuid() or not process.terminal():
                continue
            arguments, start = process.cmdline()[1:], process.cwd()
            if unless.isdisjoint(arguments):
                places = (os.path.join(start, word.rpartition("=")[2]) for word in ("", *arguments))
                is_here = os.path.realpath(folder) in map(os.path.realpath, places)
                (here if is_here else elsewhere).append(process.environ().get(variable, ""))
    return here or elsewhere


def _program(words: list[str]) -> tuple[str, list[str]]:
    program, *arguments = words
    if os.path.basename(program) in _INTERPRETERS:
        program = next((word for word in arguments if not word.startswith("-")), program)
    return os.path.basename(program).lower(), arguments


def is_locked(lock: Path) -> bool:
    """Whether a process holds a lock on this file right now."""
    try:
        with open(lock, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
