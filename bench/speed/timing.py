"""Runs whole processes, and takes their CPU time and memory from the kernel."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import median
from typing import NamedTuple


class Cost(NamedTuple):
    milliseconds: float
    """User and system time, of the process and of every child that it waited for."""
    megabytes: float = 0.0
    output: str = ""

    def then(self, other: "Cost") -> "Cost":
        return Cost(self.milliseconds + other.milliseconds, max(self.megabytes, other.megabytes))


Job = Callable[[], Cost]


def run(*command: str | Path, env: Mapping[str, str], cwd: Path, stdin: str = "") -> Cost:
    with tempfile.TemporaryFile("w+") as given, tempfile.TemporaryFile("w+") as output:
        given.write(stdin)
        given.seek(0)
        process = subprocess.Popen(command, env=env, cwd=cwd, stdin=given, stdout=output, stderr=output)
        cost = wait(process)
        output.seek(0)
        if process.returncode:
            raise RuntimeError(f"{' '.join(map(str, command))[:200]} failed:\n{output.read()[-2000:]}")
        return cost._replace(output=output.read(20_000))


def wait(process: subprocess.Popen[str] | subprocess.Popen[bytes]) -> Cost:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost((usage.ru_utime + usage.ru_stime) * 1000, usage.ru_maxrss * unit / 1e6)


def side_by_side(ours: Job, theirs: Job, rounds: int) -> tuple[Cost, Cost]:
    """The medians of two jobs that take turns, so that a busy moment falls on both."""
    costs = [(ours(), theirs()) for _ in range(rounds)]
    first, second = (
        Cost(median(cost.milliseconds for cost in side), max(cost.megabytes for cost in side))
        for side in zip(*costs, strict=True)
    )
    return first, second
