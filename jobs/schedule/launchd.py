"""The daily job as a launchd agent, on macOS."""

import os
import shutil
import time
from pathlib import Path

from ...memory.files import read_file, write_file
from ...templates import render
from .unit import Unit, ask, tell

_UNLOAD_SECONDS = 3


class Launchd:
    name = "launchd"

    def is_available(self) -> bool:
        return shutil.which("launchctl") is not None

    def place(self, name: str) -> str:
        return str(_plist(name))

    def read(self, name: str) -> str | None:
        data = read_file(_plist(name))
        return None if data is None else data.decode(errors="replace")

    def render(self, unit: Unit) -> str:
        arguments = self.spell(unit.command)
        return render("schedule/agent.plist.j2", unit=unit, label=_label(unit.name), arguments=arguments)

    def spell(self, command: list[str]) -> str:
        return render("schedule/arguments.plist.j2", command=command).rstrip("\n")

    def is_active(self, name: str) -> bool:
        return ask("launchctl", "print", _service(name)).returncode == 0

    def install(self, unit: Unit) -> None:
        self._unload(unit.name)
        write_file(_plist(unit.name), self.render(unit).encode())
        # launchd refuses a plist that others can write.
        _plist(unit.name).chmod(0o644)
        ask("launchctl", "enable", _service(unit.name))
        tell("launchctl", "bootstrap", f"gui/{os.getuid()}", str(_plist(unit.name)))

    def remove(self, name: str) -> None:
        self._unload(name)
        _plist(name).unlink(missing_ok=True)

    def _unload(self, name: str) -> None:
        """`bootout` returns before a running job has ended, and `bootstrap` fails until it has."""
        if ask("launchctl", "bootout", _service(name)).returncode:
            return
        deadline = time.monotonic() + _UNLOAD_SECONDS
        while self.is_active(name) and time.monotonic() < deadline:
            time.sleep(0.2)


def _label(name: str) -> str:
    return f"local.{name}"


def _service(name: str) -> str:
    return f"gui/{os.getuid()}/{_label(name)}"


def _plist(name: str) -> Path:
    return Path.home() / "Library" / "LaunchAgents" / f"{_label(name)}.plist"
