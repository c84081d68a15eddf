"""The daily job as a systemd user timer and its service."""

import os
from pathlib import Path

from ...memory.files import read_file, write_file
from ...templates import render
from .unit import Unit, ask, tell

_SYSTEMCTL = ("systemctl", "--user")
_SUFFIXES = (".service", ".timer")


class Systemd:
    name = "systemd"

    def is_available(self) -> bool:
        """Containers and some SSH sessions have the tool but no user manager behind it."""
        return ask(*_SYSTEMCTL, "show-environment").returncode == 0

    def place(self, name: str) -> str:
        return str(_folder() / f"{name}.timer")

    def read(self, name: str) -> str | None:
        files = [read_file(_folder() / f"{name}{suffix}") or b"" for suffix in _SUFFIXES]
        return b"".join(files).decode(errors="replace") or None

    def render(self, unit: Unit) -> str:
        return "".join(self._files(unit).values())

    def spell(self, command: list[str]) -> str:
        # systemd expands variables in the arguments, but not in the program's path.
        program, *arguments = command
        return " ".join([_quote(program), *(_quote(argument).replace("$", "$$") for argument in arguments)])

    def is_active(self, name: str) -> bool:
        return ask(*_SYSTEMCTL, "is-active", "--quiet", f"{name}.timer").returncode == 0

    def install(self, unit: Unit) -> None:
        for suffix, text in self._files(unit).items():
            write_file(_folder() / f"{unit.name}{suffix}", text.encode())
        tell(*_SYSTEMCTL, "daemon-reload")
        tell(*_SYSTEMCTL, "enable", "--now", f"{unit.name}.timer")

    def remove(self, name: str) -> None:
        # The files go even where no user manager answers.
        ask(*_SYSTEMCTL, "disable", "--now", f"{name}.timer")
        for file in (f"{name}.service", f"{name}.timer", f"timers.target.wants/{name}.timer"):
            (_folder() / file).unlink(missing_ok=True)
        ask(*_SYSTEMCTL, "daemon-reload")

    def _files(self, unit: Unit) -> dict[str, str]:
        variables = [_quote(f"{name}={value}") for name, value in unit.environment.items()]
        values = {"unit": unit, "command": self.spell(unit.command), "variables": variables}
        return {suffix: render(f"schedule/daily{suffix}.j2", **values) for suffix in _SUFFIXES}


def _quote(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user"
