"""The runtimes that we know and which of them are here, and what this installation has to offer them."""

import os
import shlex
import shutil
import sys
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from ...memory.files import read_file
from ...memory.home import Home
from ...memory.home.health import Finding
from ..hooks.installed import settings_folder

TRUST_CODEX = "open Codex, type /hooks and trust the Dreamfold hooks; until then it skips them without a word"

_LABELS = {"claude": "Claude Code", "codex": "Codex", "gemini": "Gemini CLI", "cursor": "Cursor"}


class Runtime(NamedTuple):
    name: str
    label: str
    folder: Path
    """Where its settings are."""
    program: str | None
    """Its command, if that is on the PATH."""


def known_runtimes() -> list[Runtime]:
    return [
        Runtime(name, label, settings_folder(name), shutil.which(name)) for name, label in _LABELS.items()
    ]


def find_runtimes() -> list[Runtime]:
    """The runtimes that are installed here, or have been used here."""
    return [runtime for runtime in known_runtimes() if runtime.program or _was_used(runtime)]


def unconnected_agents() -> list[Finding]:
    """Agents that are here and that `setup` cannot connect, unless the user has given them the MCP server."""
    configurations = settings_folder("gemini").glob("*/mcp_config.json")
    if not _has_antigravity() or any(b"dreamfold" in (read_file(path) or b"") for path in configurations):
        return []
    message = "Antigravity is not connected: it shares Gemini CLI's folder, but does not run its hooks"
    return [Finding("warning", "antigravity", message, "add `dreamfold mcp --no-fleet` to its MCP servers")]


def _was_used(runtime: Runtime) -> bool:
    return runtime.folder.is_dir() and not (runtime.name == "gemini" and _has_antigravity())


def _has_antigravity() -> bool:
    return bool(shutil.which("agy")) or any(settings_folder("gemini").glob("antigravity*"))


def bundled_skills() -> dict[str, bytes]:
    """The files of every skill, by their path under a skills folder."""
    found: dict[str, bytes] = {}
    for skill in sorted(files("dreamfold.skills").iterdir(), key=str):
        if (skill / "SKILL.md").is_file():
            folder = Path(str(skill))
            paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
            found |= {str(path.relative_to(folder.parent)): path.read_bytes() for path in paths}
    return found


def our_command() -> list[str]:
    """How to start this very installation, whatever the PATH and the working directory."""
    scripts = [Path(sys.argv[0]).absolute(), Path(sys.executable).with_name("dreamfold")]
    script = next((path for path in scripts if path.name == "dreamfold" and path.is_file()), None)
    if script is None:
        return [sys.executable, "-P", "-m", "dreamfold.frontends.cli"]
    # A link on the PATH, as pipx and Homebrew make, outlives an upgrade that moves the script.
    on_path = shutil.which("dreamfold")
    return [os.path.abspath(on_path) if on_path and script.samefile(on_path) else str(script)]


def server_command(home: Home, *, fleet_tools: bool) -> list[str]:
    return [*our_command(), "mcp", "--home", str(home.root), *([] if fleet_tools else ["--no-fleet"])]


def path_step() -> str | None:
    """What the user must do so that agents can run the bare `dreamfold`, if anything."""
    # An activated virtual environment is on this shell's PATH, and not on that of the next.
    passing = os.path.join(os.environ.get("VIRTUAL_ENV") or os.devnull, "bin")
    lasting = os.pathsep.join(folder for folder in os.get_exec_path() if folder != passing)
    if shutil.which("dreamfold", path=lasting):
        return None
    link = f"ln -s {shlex.quote(str(Path(sys.executable).with_name('dreamfold')))} ~/.local/bin/"
    return f"put `dreamfold` on the PATH of your login shell, for agents to run; one way is `{link}`"


def short_path(path: Path) -> str:
    return f"~/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else str(path)
