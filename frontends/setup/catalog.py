"""What `setup` has to work with: the runtimes that it can connect, our skills and our command."""

import os
import shlex
import shutil
import sys
from importlib.resources import files
from pathlib import Path

from ...memory.home import Home
from ...memory.runtimes import RUNTIMES
from ...memory.runtimes import Runtime as Runtime


def known_runtimes() -> list[Runtime]:
    """Return the runtimes that `setup` can connect."""
    return [runtime for runtime in RUNTIMES.values() if runtime.has_setup]


def known_labels() -> str:
    """Return the labels of the known runtimes as "A, B or C"."""
    *others, last = (runtime.label for runtime in known_runtimes())
    return f"{', '.join(others)} or {last}"


def bundled_skills() -> dict[str, bytes]:
    """Return the files of every skill, by their path relative to a skills folder."""
    found: dict[str, bytes] = {}
    for skill in sorted(files("dreamfold.skills").iterdir(), key=str):
        if (skill / "SKILL.md").is_file():
            folder = Path(str(skill))
            paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
            found |= {str(path.relative_to(folder.parent)): path.read_bytes() for path in paths}
    return found


def our_command() -> list[str]:
    """Return the command that starts this installation, whatever the PATH and the working directory."""
    scripts = [Path(sys.argv[0]).absolute(), Path(sys.executable).with_name("dreamfold")]
    script = next((path for path in scripts if path.name == "dreamfold" and path.is_file()), None)
    if script is None:
        return [sys.executable, "-P", "-m", "dreamfold.frontends.cli"]
    # Prefer a link on the PATH, as pipx and Homebrew make: it survives an upgrade that moves the script.
    on_path = shutil.which("dreamfold")
    return [os.path.abspath(on_path) if on_path and script.samefile(on_path) else str(script)]


def server_command(home: Home, *, fleet_tools: bool) -> list[str]:
    return [*our_command(), "mcp", "--home", str(home.root), *([] if fleet_tools else ["--no-fleet"])]


def path_step() -> str | None:
    """Return an instruction for the user if agents would not find `dreamfold` on their PATH."""
    # Ignore an activated virtual environment, since other shells will not have it on their PATH.
    virtual_bin = os.path.join(os.environ.get("VIRTUAL_ENV") or os.devnull, "bin")
    login_path = os.pathsep.join(folder for folder in os.get_exec_path() if folder != virtual_bin)
    if shutil.which("dreamfold", path=login_path):
        return None
    link = f"ln -s {shlex.quote(str(Path(sys.executable).with_name('dreamfold')))} ~/.local/bin/"
    return f"put `dreamfold` on the PATH of your login shell, for agents to run; one way is `{link}`"


def short_path(path: Path) -> str:
    return str("~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path)
