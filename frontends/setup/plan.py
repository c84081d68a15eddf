"""Plans the file changes that connect or disconnect runtimes, and applies them.

Planning writes nothing. Applying never overwrites a file that has changed since it was planned.
"""

import os
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from ...memory.errors import details
from ...memory.files import read_file, write_file
from ...memory.home import Home
from ...memory.home.health import Finding
from ...memory.remedies import SETUP, Hint
from ...memory.runtimes import Runtime
from ..hooks.installed import REDIRECTION
from ..permissions import config_folder, receipt_path
from .catalog import bundled_skills, our_command, short_path
from .connection import connection
from .json_file import JsonFile
from .launcher import launcher_files
from .receipt import FileRecord, SetupReceipt, read_receipt, write_receipt
from .settings import (
    Setting,
    SettingsFile,
    empty_containers,
    has,
    has_any_version,
    put_setting,
    remove_setting,
)
from .toml_file import TomlFile

_ROLE_NAMES = {"hook": "hooks", "server": "MCP server", "permission": "permissions", "grant": "permissions"}
LAUNCHER = "web page launcher"
_PAGE = "page"
"""The receipt lists this as the launcher's runtime, so that disconnecting a real runtime keeps it."""


class FileChange(NamedTuple):
    path: Path
    what: str
    runtimes: tuple[str, ...]
    before: bytes | None
    after: bytes | None
    """`before` is None for a new file, and `after` is None for a deleted one."""
    mode: int | None = None
    """The permissions of a new file, if they are not the usual ones."""

    @property
    def action(self) -> str:
        return "create" if self.before is None else "delete" if self.after is None else "edit"


class Obstacle(NamedTuple):
    """A file that cannot or must not be changed, and why."""

    path: Path
    runtimes: tuple[str, ...]
    message: str
    remedy: str
    is_fault: bool
    """True if the connection is incomplete as a result. False if the user's own version is kept."""

    def finding(self) -> Finding:
        subject, message = ", ".join(self.runtimes) or "setup", f"{short_path(self.path)} {self.message}"
        return Finding("fault" if self.is_fault else "warning", subject, message, self.remedy)


class Plan(NamedTuple):
    changes: list[FileChange]
    obstacles: list[Obstacle]
    receipt: SetupReceipt
    """The receipt once the changes are made."""


class _OwnFile(NamedTuple):
    what: str
    content: bytes
    runtimes: list[str]
    mode: int | None = None


def plan_connecting(
    home: Home, wanted: list[Runtime], *, fleet_tools: bool | None = None, launcher: bool = False
) -> Plan:
    """Plan to connect the runtimes. If `fleet_tools` is None, the previous choice is kept."""
    plan = Plan([], [], read_receipt())
    if fleet_tools is not None:
        plan.receipt.fleet_tools = fleet_tools
    runtimes = [runtime for runtime in wanted if _plan_runtime(plan, home, runtime)]
    if wanted and not runtimes:
        return plan
    own_files = _own_files(home, runtimes) | (_launcher(home) if launcher else {})
    for path, own in own_files.items():
        _plan_write(plan, path, own)
    # Delete what an earlier setup wrote and is now obsolete: a removed skill, or a pointer to another home.
    skills_folders = [folder for one in runtimes if (folder := connection(one, home).skills_folder())]
    skills_folders += [one.folder / "skills" for one in runtimes]  # The plugin's skills may replace these.
    for path, record in list(plan.receipt.files.items()):
        if path not in own_files and (
            path == _home_pointer() or any(map(path.is_relative_to, skills_folders))
        ):
            _plan_delete(plan, path, _OwnFile(_describe(path), b"", record.runtimes))
    return plan


def plan_launcher(home: Home) -> Plan:
    """Plan to install only the page's launcher. Agents keep the home that they have."""
    plan = Plan([], [], read_receipt())
    for path, own in _launcher(home).items():
        _plan_write(plan, path, own)
    return plan


def plan_disconnecting(home: Home, runtimes: list[Runtime], *, launcher: bool = False) -> Plan:
    plan, leaving = Plan([], [], read_receipt()), {runtime.name for runtime in runtimes}
    if launcher:
        leaving.add(_PAGE)
    settings = {
        path: (runtime.name, entries)
        for runtime in runtimes
        for path, entries in connection(runtime, home).settings().items()
    }
    own_files = _own_files(home, runtimes) | (_launcher(home) if launcher else {})
    for path, record in plan.receipt.files.items():
        if not leaving.issuperset(record.runtimes):
            # Runtimes share the skills and the home pointer, so keep them until the last one is disconnected.
            record.runtimes = [name for name in record.runtimes if name not in leaving]
            own_files.pop(path, None)
        elif record.digest:
            own_files.setdefault(path, _OwnFile(_describe(path), b"", record.runtimes))
        else:
            settings.setdefault(path, (record.runtimes[0], []))
    for path, (name, entries) in settings.items():
        _plan_settings(plan, path, name, entries, connect=False)
    for path, own in own_files.items():
        _plan_delete(plan, path, own)
    return plan


def apply_plan(plan: Plan) -> Plan:
    """Apply a plan and return what was done. A change that failed becomes an obstacle."""
    earlier, receipt = read_receipt(), plan.receipt
    written = [change.path for change in plan.changes if change.after is not None]
    if receipt.files:
        new = {
            folder for path in (*written, receipt_path()) for folder in path.parents if not folder.exists()
        }
        receipt.folders = sorted({*receipt.folders, *new})
        # Write the receipt first: after a crash it then lists too much, which is harmless.
        expected = SetupReceipt(earlier.files | receipt.files, receipt.folders, receipt.fleet_tools)
        if expected != earlier:
            write_receipt(expected)
    done = Plan([], list(plan.obstacles), receipt)
    for change in plan.changes:
        if obstacle := _apply_change(change):
            done.obstacles.append(obstacle)
            if change.path in earlier.files:
                receipt.files[change.path] = earlier.files[change.path]
        else:
            done.changes.append(change)
    _save_receipt(receipt)
    return done


def _plan_runtime(plan: Plan, home: Home, runtime: Runtime) -> bool:
    """Plan a runtime's settings. If its hooks cannot be installed, plan nothing and return False."""
    files = connection(runtime, home, fleet_tools=plan.receipt.fleet_tools).settings()
    (hooks_path, hooks), *others = files.items()
    obstacles = len(plan.obstacles)
    _plan_settings(plan, hooks_path, runtime.name, hooks, connect=True)
    if len(plan.obstacles) > obstacles:
        return False
    for path, settings in others:
        _plan_settings(plan, path, runtime.name, settings, connect=True)
    return True


def _home_pointer() -> Path:
    return config_folder() / "home"


def _describe(path: Path) -> str:
    if path == _home_pointer():
        return "path of the home"
    return "skill" if "skills" in path.parts else "permissions"


def _own_files(home: Home, runtimes: list[Runtime]) -> dict[Path, _OwnFile]:
    found: dict[Path, _OwnFile] = {}
    skills = bundled_skills()
    for runtime in runtimes:
        link = connection(runtime, home)
        contents = link.own_files()
        if folder := link.skills_folder():
            contents |= {folder / name: data for name, data in skills.items()}
        for path, content in contents.items():
            found.setdefault(path, _OwnFile(_describe(path), content, [])).runtimes.append(runtime.name)
    if home.root != Path.home() / "dreamfold":
        # Store the home's path in a file: a command prefixed with `DREAMFOLD_HOME=` matches no allow-list.
        names = [runtime.name for runtime in runtimes]
        found[_home_pointer()] = _OwnFile(_describe(_home_pointer()), bytes(home.root) + b"\n", names)
    return found


def _launcher(home: Home) -> dict[Path, _OwnFile]:
    return {
        path: _OwnFile(LAUNCHER, file.content, [_PAGE], 0o755 if file.is_program else None)
        for path, file in launcher_files(home, our_command()).items()
    }


def _is_ours(plan: Plan, path: Path, on_disk: bytes, own: _OwnFile) -> bool:
    record = plan.receipt.files.get(path, FileRecord())
    # Also try with `REDIRECTION` put back: `withdraw_redirection` removes it but keeps the old digest.
    digests = (sha256(data).hexdigest() for data in (on_disk, on_disk + REDIRECTION))
    return path == _home_pointer() or on_disk == own.content or record.digest in digests


def _plan_write(plan: Plan, path: Path, own: _OwnFile) -> None:
    try:
        on_disk = read_file(path)
    except OSError as error:
        plan.obstacles.append(_unreadable(path, tuple(own.runtimes), error))
        return
    if on_disk is not None and not _is_ours(plan, path, on_disk, own):
        remedy = Hint("to install Dreamfold's version, move yours away and run ", SETUP, " again")
        plan.obstacles.append(Obstacle(path, tuple(own.runtimes), "is your own, and was kept", remedy, False))
        return
    runtimes = sorted({*own.runtimes, *plan.receipt.files.get(path, FileRecord()).runtimes})
    plan.receipt.files[path] = FileRecord(runtimes, sha256(own.content).hexdigest())
    if on_disk != own.content:
        plan.changes.append(FileChange(path, own.what, tuple(own.runtimes), on_disk, own.content, own.mode))


def _plan_delete(plan: Plan, path: Path, own: _OwnFile) -> None:
    try:
        on_disk = read_file(path)
    except OSError as error:
        plan.obstacles.append(_unreadable(path, tuple(own.runtimes), error))
        return
    if on_disk is not None and _is_ours(plan, path, on_disk, own):
        plan.changes.append(FileChange(path, own.what, tuple(own.runtimes), on_disk, None))
    elif on_disk is not None and path in plan.receipt.files:
        message, remedy = "contains your edits, and was kept", "delete it if you no longer want it"
        plan.obstacles.append(Obstacle(path, tuple(own.runtimes), message, remedy, False))
    plan.receipt.files.pop(path, None)


def _plan_settings(plan: Plan, path: Path, runtime: str, settings: list[Setting], *, connect: bool) -> None:
    try:
        before = read_file(path)
        if before is None and not connect:
            plan.receipt.files.pop(path, None)
            return
        text = (before or b"").decode("utf-8", "surrogateescape")
        kind = TomlFile if path.suffix == ".toml" else JsonFile
        file = kind(text if text.strip() else kind.EMPTY)
        record = plan.receipt.files.get(path) if text.strip() else None
        record = replace(record) if record else _first_record(file, runtime, settings, before)
        settings = [setting for setting in settings if setting.role != "withdrawn"]
        touched = _connect(file, settings, record) if connect else _disconnect(file, settings, record)
    except (OSError, ValueError, RecursionError) as error:
        plan.obstacles.append(_unreadable(path, (runtime,), error))
        return
    if touched and before is not None and not os.access(path, os.W_OK):
        plan.obstacles.append(_read_only(path, (runtime,)))
        return
    after: bytes | None = file.text.encode("utf-8", "surrogateescape")
    if connect:
        plan.receipt.files[path] = record
    else:
        plan.receipt.files.pop(path, None)
        if "".join(file.text.split()) == kind.EMPTY.strip():
            after = None if record.created else after if record.blank is None else record.blank.encode()
    if touched:
        what = ", ".join(dict.fromkeys(name for role, name in _ROLE_NAMES.items() if role in touched))
        # Create the file as private, because runtimes later store tokens in it.
        plan.changes.append(FileChange(path, what or "format version", (runtime,), before, after, 0o600))


def _first_record(
    file: SettingsFile, runtime: str, settings: list[Setting], before: bytes | None
) -> FileRecord:
    """Start the receipt's record of `file`. If it is already connected, record our settings as added."""
    permitted = [has(file, setting) for setting in settings if setting.role == "permission"]
    is_connected = any(has_any_version(file, one) for one in settings) or (any(permitted) and all(permitted))
    settings = [one._replace(role="permission") if one.role == "withdrawn" else one for one in settings]
    added = [one for one in settings if is_connected and one.role != "format" and has(file, one)]
    blank = before.decode() if before is not None and not before.strip() else None
    return FileRecord([runtime], added=added, created=before is None, blank=blank)


def _connect(file: SettingsFile, settings: list[Setting], record: FileRecord) -> set[str]:
    """Add missing settings and remove outdated ones. Return the roles of those that changed."""
    outdated = [
        setting
        for setting in record.added
        if setting.role in ("permission", "grant") and setting not in settings
    ]
    touched = _remove_settings(file, outdated, record)
    missing = [setting for setting in settings if not has(file, setting)]
    record.spared = sorted(
        {*record.spared, *(keys for setting in missing for keys in empty_containers(file, setting))}
    )
    for setting in missing:
        put_setting(file, setting)
    record.added = [setting for setting in settings if setting in missing or setting in record.added]
    return touched | {setting.role for setting in missing}


def _disconnect(file: SettingsFile, settings: list[Setting], record: FileRecord) -> set[str]:
    # Our hooks and server are recognised by name. Remove a permission only if `record` says we added it.
    named = [setting for setting in settings if setting.role in ("hook", "server")]
    formats = [setting for setting in record.added if setting.role == "format"]
    touched = _remove_settings(file, [one for one in (*named, *record.added) if one not in formats], record)
    # Keep the format version if we created the file and the user has since added to it.
    is_needed = record.created and len(file.data) > len(formats)
    return touched if is_needed else touched | _remove_settings(file, formats, record)


def _remove_settings(file: SettingsFile, settings: list[Setting], record: FileRecord) -> set[str]:
    touched: set[str] = set()
    for setting in reversed(settings):
        before = file.text
        remove_setting(file, setting, record.spared)
        if file.text != before:
            touched.add(setting.role)
    return touched


def _read_only(path: Path, runtimes: tuple[str, ...]) -> Obstacle:
    return Obstacle(path, runtimes, "is read-only", "make it writable, and try again", True)


def _unreadable(path: Path, runtimes: tuple[str, ...], error: Exception) -> Obstacle:
    cause = error.strerror if isinstance(error, OSError) else str(error)
    return Obstacle(path, runtimes, f"cannot be edited{details(cause)}", "correct it, and try again", True)


def _apply_change(change: FileChange) -> Obstacle | None:
    # Write to a link's target, because settings are often links into a repository of dotfiles.
    target = Path(os.path.realpath(change.path))
    try:
        if read_file(target) != change.before:
            return Obstacle(
                change.path, change.runtimes, "changed while setup was running", "try again", True
            )
        if change.before is not None and not os.access(target, os.W_OK):
            return _read_only(change.path, change.runtimes)
        if change.after is None:
            target.unlink()
        else:
            write_file(target, change.after)
        if change.before is None and change.mode:
            target.chmod(change.mode)
    except OSError as error:
        remedy = "check its permissions, and try again"
        return Obstacle(change.path, change.runtimes, f"cannot be written: {error.strerror}", remedy, True)
    return None


def _save_receipt(receipt: SetupReceipt) -> None:
    """Store the receipt, and remove the folders that we created if they are empty."""
    if not receipt.files:
        receipt_path().unlink(missing_ok=True)
    for folder in sorted(receipt.folders, reverse=True):
        with suppress(OSError):
            folder.rmdir()
    receipt.folders = [folder for folder in receipt.folders if folder.exists()]
    if receipt.files and receipt != read_receipt():
        write_receipt(receipt)
