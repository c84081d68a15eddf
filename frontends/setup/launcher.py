"""The files of the web page's launcher: an app on macOS, a desktop entry elsewhere.

Both run `dreamfold web --launch`. Their content depends only on the command and the home, so a second
`setup` changes nothing.
"""

import os
import plistlib
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ... import templates
from ...memory.home import Home

_ICON = Path(templates.__file__).with_name("web") / "static" / "icon.png"
_STARTED = "dreamfold-page-started"


class LauncherFile(NamedTuple):
    content: bytes
    is_program: bool = False


def launcher_files(
    home: Home, command: Sequence[str], platform: str = sys.platform
) -> dict[Path, LauncherFile]:
    """Return the launcher's files by path. `command` starts this installation of Dreamfold."""
    launch = [*command, "--home", str(home.root), "web", "--launch"]
    return _app(launch) if platform == "darwin" else _desktop_entry(launch)


def _app(launch: list[str]) -> dict[Path, LauncherFile]:
    contents, line = Path.home() / "Applications/Dreamfold.app/Contents", shlex.join(launch)
    about = {
        "CFBundleName": "Dreamfold",
        "CFBundleIdentifier": "local.dreamfold.page",
        "CFBundlePackageType": "APPL",
        "CFBundleExecutable": "Dreamfold",
        "CFBundleIconFile": "Dreamfold.icns",
        # A script has no architecture, and without this macOS may ask for Rosetta.
        "LSArchitecturePriority": ["arm64", "x86_64"],
        "LSUIElement": True,
    }
    shell = '"${SHELL:-/bin/zsh}"'
    script = (
        "#!/bin/sh\n"
        "# An app starts with a bare PATH. A terminal's leads to git and to the agents, and zsh reads\n"
        "# .zshrc only if it is interactive. That file may start another program and never run the command.\n"
        f"{shell} -i -l -c {shlex.quote(f'{line} && echo {_STARTED}')} </dev/null | grep -q {_STARTED} ||\n"
        f"  {shell} -l -c {shlex.quote(line)} || exec {line}\n"
    )
    return {
        contents / "Info.plist": LauncherFile(plistlib.dumps(about)),
        contents / "MacOS/Dreamfold": LauncherFile(os.fsencode(script), is_program=True),
        contents / "Resources/Dreamfold.icns": LauncherFile(_icns(_ICON.read_bytes())),
    }


def _icns(png: bytes) -> bytes:
    """Wrap a PNG of 256 by 256 pixels in the macOS icon format."""

    def chunk(name: bytes, data: bytes) -> bytes:
        return name + (len(data) + 8).to_bytes(4, "big") + data

    return chunk(b"icns", chunk(b"ic08", png))


def _desktop_entry(launch: list[str]) -> dict[Path, LauncherFile]:
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    lines = [
        "[Desktop Entry]",
        "Type=Application",
        "Name=Dreamfold",
        "Comment=See and correct what your coding agents remember",
        f"Exec={' '.join(map(_desktop_argument, launch))}",
        "Icon=dreamfold",
        "Terminal=false",
        "Categories=Development;",
    ]
    return {
        data / "applications/dreamfold.desktop": LauncherFile(os.fsencode("\n".join(lines) + "\n")),
        data / "icons/hicolor/256x256/apps/dreamfold.png": LauncherFile(_ICON.read_bytes()),
    }


def _desktop_argument(argument: str) -> str:
    """Escape an argument twice, as desktop entries require: as an argument, then as a key's value."""
    if not re.fullmatch(r"[\w./-]+", argument):
        argument = '"' + re.sub(r'["`$\\]', r"\\\g<0>", argument) + '"'
    return argument.replace("\\", "\\\\").replace("\n", "\\n").replace("%", "%%")
