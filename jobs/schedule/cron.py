"""The daily job as one line of the user's crontab. Every other line keeps its bytes."""

import shlex
import shutil

from ...memory.errors import DreamfoldError
from ...templates import render
from .unit import Unit, ask, refusal, tell

_LONGEST_LINE = 1000
"""Some crons refuse a longer command, and others silently cut it."""


class Cron:
    name = "cron"

    def is_available(self) -> bool:
        return shutil.which("crontab") is not None

    def place(self, name: str) -> str:
        return "your crontab"

    def read(self, name: str) -> str | None:
        # Where the table cannot be listed, as for a user in cron.deny, nothing of ours is in it.
        ours = [line for line in _lines(ask("crontab", "-l").stdout) if _is_ours(line, name)]
        return b"".join(ours).decode(errors="replace") or None

    def render(self, unit: Unit) -> str:
        variables = [f"{name}={_quote(value)}" for name, value in unit.environment.items()]
        return render("schedule/crontab.j2", unit=unit, command=self.spell(unit.command), variables=variables)

    def spell(self, command: list[str]) -> str:
        return " ".join(map(_quote, command))

    def is_active(self, name: str) -> bool:
        return not (self.read(name) or "#").lstrip().startswith("#")

    def install(self, unit: Unit) -> None:
        line = self.render(unit).encode()
        if len(line) > _LONGEST_LINE:
            raise DreamfoldError(
                f"the job's line would have {len(line):,} bytes, and cron reads {_LONGEST_LINE:,}",
                f"unset what it does not need of {', '.join(unit.environment)}, or choose another scheduler",
            )
        tell("crontab", "-", stdin=_other_lines(unit.name) + line)

    def remove(self, name: str) -> None:
        tell("crontab", "-", stdin=_other_lines(name))


def _other_lines(name: str) -> bytes:
    table = ask("crontab", "-l")
    # To take a table that could not be read for an empty one would erase the user's jobs.
    is_absent = not table.stderr or b"no crontab" in table.stderr or b"No such file" in table.stderr
    if table.returncode and not (table.returncode == 1 and is_absent):
        raise refusal(table)
    return b"".join(line for line in _lines(table.stdout) if not _is_ours(line, name))


def _lines(table: bytes) -> list[bytes]:
    return [line + b"\n" for line in table.removesuffix(b"\n").split(b"\n")] if table else []


def _is_ours(line: bytes, name: str) -> bool:
    return line.rstrip().endswith(f" # {name} daily job".encode())


def _quote(word: str) -> str:
    # cron ends a command at a bare `%`. Crons disagree about two backslashes in a row, so an empty
    # pair of quotes follows each.
    return shlex.quote(word).replace("\\", "\\''").replace("%", "\\%")
