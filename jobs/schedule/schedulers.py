"""The daily job in each system scheduler: a launchd agent, a systemd timer, or a line of the crontab."""

import os
import shlex
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from ...memory.errors import DreamfoldError
from ...memory.files import read_file, write_file
from ...templates import render
from .unit import Unit, run_tool, run_tool_or_raise, tool_error

_UNLOAD_SECONDS = 3
_MOST_ERROR_BYTES = 500_000
_NO_SUCH_DOMAIN = (112, 125)
"""launchctl's exit codes for "Could not find domain" and "Domain does not support specified action"."""
_WITHOUT_DESKTOP = "<string>Background</string>"

_SYSTEMCTL = ("systemctl", "--user")
_SUFFIXES = (".service", ".timer")

_LONGEST_LINE = 1000
"""Some crons refuse a longer command, and others silently cut it."""


class Launchd:
    """A launchd agent in one of two domains: `gui` exists during a desktop login, `user` during any."""

    name = "launchd"

    def __init__(self, domain: Literal["gui", "user"]) -> None:
        self._is_background = domain == "user"
        self._domain = f"{domain}/{os.getuid()}"

    def is_available(self) -> bool:
        if shutil.which("launchctl") is None:
            return False
        return run_tool("launchctl", "print", self._domain).returncode not in _NO_SUCH_DOMAIN

    def place(self, name: str) -> str:
        return str(_plist(name))

    def read(self, name: str) -> str | None:
        text = (read_file(_plist(name)) or b"").decode(errors="replace")
        return text if text and (_WITHOUT_DESKTOP in text) == self._is_background else None

    def render(self, unit: Unit) -> str:
        return render(
            "schedule/agent.plist.j2",
            unit=unit,
            label=_label(unit.name),
            arguments=self.quote_command(unit.command),
            errors=str(_error_log(unit.name)),
            is_background=self._is_background,
        )

    def quote_command(self, command: list[str]) -> str:
        return render("schedule/arguments.plist.j2", command=command).rstrip("\n")

    def is_active(self, name: str) -> bool:
        return run_tool("launchctl", "print", self._service(name)).returncode == 0

    def install(self, unit: Unit) -> None:
        plist, before = _plist(unit.name), read_file(_plist(unit.name))
        _unload(unit.name)
        _error_log(unit.name).parent.mkdir(parents=True, exist_ok=True)
        _write(plist, self.render(unit).encode())
        run_tool("launchctl", "enable", self._service(unit.name))
        try:
            run_tool_or_raise("launchctl", "bootstrap", self._domain, str(plist))
        except DreamfoldError:
            if before:
                # Restore the previous agent, which the next login will load.
                _write(plist, before)
            raise

    def remove(self, name: str) -> None:
        _unload(name)
        _plist(name).unlink(missing_ok=True)
        _error_log(name).unlink(missing_ok=True)

    def _service(self, name: str) -> str:
        return f"{self._domain}/{_label(name)}"


def trim_error_log(name: str) -> None:
    """Empty launchd's error log if it has grown too large, since launchd never rotates it."""
    with suppress(OSError):
        if _error_log(name).stat().st_size > _MOST_ERROR_BYTES:
            os.truncate(_error_log(name), 0)


def _unload(name: str) -> None:
    for domain in ("gui", "user"):
        service = f"{domain}/{os.getuid()}/{_label(name)}"
        if run_tool("launchctl", "bootout", service).returncode:
            continue
        # `bootout` returns before a running job has ended, and `bootstrap` fails until it has.
        deadline = time.monotonic() + _UNLOAD_SECONDS
        while run_tool("launchctl", "print", service).returncode == 0 and time.monotonic() < deadline:
            time.sleep(0.2)


def _write(plist: Path, data: bytes) -> None:
    write_file(plist, data)
    # launchd refuses a plist that others can write.
    plist.chmod(0o644)


def _label(name: str) -> str:
    return f"local.{name}"


def _plist(name: str) -> Path:
    return Path.home() / "Library" / "LaunchAgents" / f"{_label(name)}.plist"


def _error_log(name: str) -> Path:
    """The log is outside the home, because it must also record that access to the home was denied."""
    return Path.home() / "Library" / "Logs" / f"{_label(name)}.log"


class Systemd:
    """A systemd user timer and its service."""

    name = "systemd"

    def is_available(self) -> bool:
        """Whether a user manager responds. Containers and some SSH sessions have systemctl but no manager."""
        return run_tool(*_SYSTEMCTL, "show-environment").returncode == 0

    def place(self, name: str) -> str:
        return str(_folder() / f"{name}.timer")

    def read(self, name: str) -> str | None:
        files = [read_file(_folder() / f"{name}{suffix}") or b"" for suffix in _SUFFIXES]
        return b"".join(files).decode(errors="replace") or None

    def render(self, unit: Unit) -> str:
        return "".join(self._files(unit).values())

    def quote_command(self, command: list[str]) -> str:
        # systemd expands variables in the arguments, but not in the program's path.
        program, *arguments = command
        return " ".join(
            [
                _systemd_quote(program),
                *(_systemd_quote(argument).replace("$", "$$") for argument in arguments),
            ]
        )

    def is_active(self, name: str) -> bool:
        return run_tool(*_SYSTEMCTL, "is-active", "--quiet", f"{name}.timer").returncode == 0

    def install(self, unit: Unit) -> None:
        for suffix, text in self._files(unit).items():
            write_file(_folder() / f"{unit.name}{suffix}", text.encode())
        run_tool_or_raise(*_SYSTEMCTL, "daemon-reload")
        run_tool_or_raise(*_SYSTEMCTL, "enable", "--now", f"{unit.name}.timer")

    def remove(self, name: str) -> None:
        # Delete the files even if no user manager responds.
        run_tool(*_SYSTEMCTL, "disable", "--now", f"{name}.timer")
        for file in (f"{name}.service", f"{name}.timer", f"timers.target.wants/{name}.timer"):
            (_folder() / file).unlink(missing_ok=True)
        run_tool(*_SYSTEMCTL, "daemon-reload")

    def _files(self, unit: Unit) -> dict[str, str]:
        variables = [_systemd_quote(f"{name}={value}") for name, value in unit.environment.items()]
        values = {"unit": unit, "command": self.quote_command(unit.command), "variables": variables}
        return {suffix: render(f"schedule/daily{suffix}.j2", **values) for suffix in _SUFFIXES}


def _systemd_quote(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user"


class Cron:
    """One line in the user's crontab. All other lines are preserved byte for byte."""

    name = "cron"

    def is_available(self) -> bool:
        return shutil.which("crontab") is not None

    def place(self, name: str) -> str:
        return "your crontab"

    def read(self, name: str) -> str | None:
        # If the table cannot be listed, as for a user in cron.deny, treat the job as not installed.
        ours = [line for line in _lines(run_tool("crontab", "-l").stdout) if _is_ours(line, name)]
        return b"".join(ours).decode(errors="replace") or None

    def render(self, unit: Unit) -> str:
        variables = [f"{name}={_cron_quote(value)}" for name, value in unit.environment.items()]
        return render(
            "schedule/crontab.j2", unit=unit, command=self.quote_command(unit.command), variables=variables
        )

    def quote_command(self, command: list[str]) -> str:
        return " ".join(map(_cron_quote, command))

    def is_active(self, name: str) -> bool:
        return not (self.read(name) or "#").lstrip().startswith("#")

    def install(self, unit: Unit) -> None:
        line = self.render(unit).encode()
        if len(line) > _LONGEST_LINE:
            raise DreamfoldError(
                f"the job's line would have {len(line):,} bytes, and cron's limit is {_LONGEST_LINE:,}",
                f"unset any unneeded variables ({', '.join(unit.environment)}), or choose another scheduler",
            )
        run_tool_or_raise("crontab", "-", stdin=_other_lines(unit.name) + line)

    def remove(self, name: str) -> None:
        run_tool_or_raise("crontab", "-", stdin=_other_lines(name))


def _other_lines(name: str) -> bytes:
    table = run_tool("crontab", "-l")
    # Raise if the table is unreadable: treating it as empty would erase the user's other jobs.
    is_absent = not table.stderr or b"no crontab" in table.stderr or b"No such file" in table.stderr
    if table.returncode and not (table.returncode == 1 and is_absent):
        raise tool_error(table)
    return b"".join(line for line in _lines(table.stdout) if not _is_ours(line, name))


def _lines(table: bytes) -> list[bytes]:
    return [line + b"\n" for line in table.removesuffix(b"\n").split(b"\n")] if table else []


def _is_ours(line: bytes, name: str) -> bool:
    return line.rstrip().endswith(f" # {name} daily job".encode())


def _cron_quote(word: str) -> str:
    # cron ends a command at an unescaped `%`. Implementations differ on two backslashes in a row, so put an
    # empty pair of quotes after each backslash.
    return shlex.quote(word).replace("\\", "\\''").replace("%", "\\%")
