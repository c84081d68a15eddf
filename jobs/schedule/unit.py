"""What any scheduler needs to know about a home's job, and what each scheduler must be able to do."""

import hashlib
import os
import re
import subprocess
from datetime import time
from typing import NamedTuple, Protocol

from ...memory.errors import DreamfoldError, InputError
from ...memory.home import Home
from .background import job_command
from .due import time_of_day
from .environment import job_environment

_TOOL_SECONDS = 30


class Unit(NamedTuple):
    name: str
    command: list[str]
    environment: dict[str, str]
    at: time


class Scheduler(Protocol):
    name: str

    def is_available(self) -> bool: ...

    def place(self, name: str) -> str:
        """Where the unit stands, for a person to read."""

    def read(self, name: str) -> str | None:
        """The installed unit's text, if there is one."""

    def render(self, unit: Unit) -> str: ...

    def spell(self, command: list[str]) -> str:
        """The command as it stands in a unit's text."""

    def is_active(self, name: str) -> bool: ...

    def install(self, unit: Unit) -> None: ...

    def remove(self, name: str) -> None: ...


def unit_name(home: Home) -> str:
    """Each home has its own unit, so that installing one never replaces another's."""
    root = home.root.resolve()
    if root == Home("~/dreamfold").root.resolve():
        return "dreamfold"
    return "dreamfold-" + hashlib.sha256(os.fsencode(root)).hexdigest()[:8]


def unit_command(home: Home) -> list[str]:
    return [*job_command(home), "--once", "--if-due"]


def unit_for(home: Home, at: str = "") -> Unit:
    """The home's unit, at the time of day in its settings unless `at` gives another."""
    start = time_of_day(at or home.settings.dream_at)
    unit = Unit(unit_name(home), unit_command(home), job_environment(), start)
    for value in (*unit.command, *unit.environment.values()):
        if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", value):
            raise InputError(
                f"a scheduler cannot be given {value!r}, which holds a control character or is not UTF-8",
                "rename it, or keep `dreamfold schedule run` running instead",
            )
    return unit


def ask(*command: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    """Run a scheduler's own tool. One that is missing or hangs counts as one that refused."""
    try:
        return subprocess.run(
            command, input=stdin, capture_output=True, timeout=_TOOL_SECONDS, env=os.environ | {"LC_ALL": "C"}
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 127, b"", str(error).encode())


def tell(*command: str, stdin: bytes = b"") -> None:
    """Run a scheduler's own tool, which must agree."""
    if (answer := ask(*command, stdin=stdin)).returncode:
        raise refusal(answer)


def refusal(answer: subprocess.CompletedProcess[bytes]) -> DreamfoldError:
    cause = " ".join(answer.stderr.decode(errors="replace").split()) or f"exit code {answer.returncode}"
    return DreamfoldError(
        f"`{' '.join(answer.args)}` failed: {cause}",
        "choose another scheduler with --scheduler, or keep `dreamfold schedule run` running",
    )
