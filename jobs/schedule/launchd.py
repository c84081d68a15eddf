"""The daily job as a launchd agent, on macOS."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from ...memory.errors import DreamfoldError
from ...memory.files import read_file, write_file
from ...templates import render
from .unit import Unit, ask, tell

_UNLOAD_SECONDS = 3
_MOST_ERROR_BYTES = 500_000
_NO_SUCH_DOMAIN = (112, 125)
"""launchctl's exit codes for "Could not find domain" and "Domain does not support specified action"."""
_WITHOUT_DESKTOP = "<string>Background</string>"


class Launchd:
    """One of a user's two domains: `gui` exists during a desktop login, and `user` during any login."""

    name = "launchd"

    def __init__(self, domain: Literal["gui", "user"]) -> None:
        self._is_background = domain == "user"
        self._domain = f"{domain}/{os.getuid()}"

    def is_available(self) -> bool:
        if shutil.which("launchctl") is None:
            return False
        return ask("launchctl", "print", self._domain).returncode not in _NO_SUCH_DOMAIN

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
            arguments=self.spell(unit.command),
            errors=str(_error_log(unit.name)),
            is_background=self._is_background,
        )

    def spell(self, command: list[str]) -> str:
        return render("schedule/arguments.plist.j2", command=command).rstrip("\n")

    def is_active(self, name: str) -> bool:
        return ask("launchctl", "print", self._service(name)).returncode == 0

    def install(self, unit: Unit) -> None:
        plist, before = _plist(unit.name), read_file(_plist(unit.name))
        _unload(unit.name)
        _error_log(unit.name).parent.mkdir(parents=True, exist_ok=True)
        _write(plist, self.render(unit).encode())
        ask("launchctl", "enable", self._service(unit.name))
        try:
            tell("launchctl", "bootstrap", self._domain, str(plist))
        except DreamfoldError:
            if before:
                # The next login loads the agent that was there.
                _write(plist, before)
            raise

    def remove(self, name: str) -> None:
        _unload(name)
        _plist(name).unlink(missing_ok=True)
        _error_log(name).unlink(missing_ok=True)

    def _service(self, name: str) -> str:
        return f"{self._domain}/{_label(name)}"


def trim_error_log(name: str) -> None:
    """launchd appends the job's error output to a file, and never rotates it."""
    with suppress(OSError):
        if _error_log(name).stat().st_size > _MOST_ERROR_BYTES:
            os.truncate(_error_log(name), 0)


def _unload(name: str) -> None:
    for domain in ("gui", "user"):
        service = f"{domain}/{os.getuid()}/{_label(name)}"
        if ask("launchctl", "bootout", service).returncode:
            continue
        # `bootout` returns before a running job has ended, and `bootstrap` fails until it has.
        deadline = time.monotonic() + _UNLOAD_SECONDS
        while ask("launchctl", "print", service).returncode == 0 and time.monotonic() < deadline:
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
    """Outside the home, since being denied the home is one of the errors to be read here."""
    return Path.home() / "Library" / "Logs" / f"{_label(name)}.log"
