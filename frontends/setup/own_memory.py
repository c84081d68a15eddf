"""Tells `doctor` where a runtime keeps a memory of its own. This is advice, so every finding is "ok"."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...jobs.importing import import_path
from ...jobs.importing.sources import CLAUDE_SETTINGS, RuntimeFolders, project_top
from ...memory.errors import DreamfoldError
from ...memory.home import Home
from ...memory.home.health import Finding
from ...memory.remedies import command
from ...memory.runtimes import CLAUDE, CODEX, COPILOT, GEMINI, Runtime
from ...memory.wording import count
from .catalog import short_path
from .connection import find_runtimes, read_setting

_MOST_FOLDERS = 5


class _Switch(NamedTuple):
    """The setting that turns a runtime's own memory on and off."""

    key: str
    default: bool = True
    file: str = "settings.json"
    project_files: tuple[str, ...] = ()  # They override `file`, and the first wins.
    off_variable: str = ""  # It overrides every file: 1 is off and 0 is on.


_MEMORIES = {
    CLAUDE: _Switch(
        "autoMemoryEnabled", project_files=CLAUDE_SETTINGS, off_variable="CLAUDE_CODE_DISABLE_AUTO_MEMORY"
    ),
    CODEX: _Switch("features.memories", default=False, file="config.toml"),
    COPILOT: _Switch("memory"),
    GEMINI: None,
}


def check_own_memories(home: Home) -> Iterator[Finding]:
    for runtime in filter(_MEMORIES.__contains__, find_runtimes()):
        with suppress(OSError):  # A folder that cannot be read is no fault of the home.
            yield from (Finding("ok", runtime.name, *advice) for advice in _advice(home, runtime))


def _advice(home: Home, runtime: Runtime) -> Iterator[tuple[str, str]]:
    switch = _MEMORIES[runtime]
    if how := _how_to_turn_off(runtime, switch) if switch else "it has no setting to turn it off":
        remedy = f"{how}. If you keep both, forgetting a note here leaves its copy there"
        yield f"{runtime.label}'s own memory is on, and overlaps with Dreamfold's", remedy
        folders = sorted(RuntimeFolders().own_memory(runtime), key=os.path.getmtime, reverse=True)
        yield from (_import_state(home, folder) for folder in folders[:_MOST_FOLDERS])
        if rest := len(folders[_MOST_FOLDERS:]):
            yield f"{runtime.label} also has notes in {count(rest, 'folder')}", "see `dreamfold import`"


def _how_to_turn_off(runtime: Runtime, switch: _Switch) -> str:
    """Return "" if the memory is off for a session in the working directory."""
    files = [*(project_top(Path.cwd()) / name for name in switch.project_files), runtime.folder / switch.file]
    if name := switch.off_variable:
        value = str(_setting(files, f"env.{name}")[0] or os.environ.get(name)).lower()
        if value in ("1", "true", "yes", "on"):
            return ""
        if value in ("0", "false", "no", "off"):
            return f"to turn it off, change {name} to 1"
    is_on, file = _setting(files, switch.key)
    if not (switch.default if is_on is None else is_on):
        return ""
    return f"to turn it off, set `{switch.key}` to `false` in {short_path(file)}"


def _setting(files: list[Path], key: str) -> tuple[object, Path]:
    """Return the value in the first file that sets `key`, and that file. Otherwise None and the last file."""
    for file in files:
        if (value := read_setting(file, *key.split("."))) is not None:
            return value, file
    return None, files[-1]


def _import_state(home: Home, folder: Path) -> tuple[str, str]:
    try:
        found = import_path(home, folder, dry_run=True)
    except DreamfoldError as error:
        return f"{short_path(folder)} has notes that cannot be imported: {error.message}", error.hint
    new = len(found.added) + len(found.unplaced)
    notes = f"{short_path(folder)} has {count(new + found.known + len(found.forgotten), 'note')}"
    if not new:
        return f"{notes}; nothing is left to import", ""
    return f"{notes}, {new:,} not imported yet", f"run {command('import {}', folder)}"
