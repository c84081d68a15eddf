"""What other processes are doing: those above this one, and any that holds a lock."""

import fcntl
import os
import subprocess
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
    """The parent, its parent and so on; none where a sandbox hides them."""
    command = ["ps", "-A", "-ww", "-o", "pid=", "-o", "ppid=", "-o", "tty=", "-o", "args="]
    try:
        table = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=2).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    rows = {row[0]: row[1:] for row in map(str.split, table.splitlines()) if len(row) > 3}
    found, process = [], str(os.getppid())
    while process in rows:
        parent, terminal, program, *arguments = rows.pop(process)
        if os.path.basename(program) in _INTERPRETERS:
            program = next((word for word in arguments if not word.startswith("-")), program)
        found.append(Process(process, os.path.basename(program).lower(), arguments, "?" not in terminal))
        process = parent
    return found


def is_held(lock: Path) -> bool:
    """Whether a process holds a lock on this file right now."""
    try:
        with open(lock, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
