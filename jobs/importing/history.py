"""Imports the prompts of past sessions into the prompt store, each once and under its project.

Hashes of the files and prompts that were read are saved in the store's file, after the prompts themselves. So
an interrupted import continues where it stopped, and a repeated one reads only the files that changed.
"""

import json
import os
import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from ...memory import ids, sessions
from ...memory.clock import Time
from ...memory.files import printable
from ...memory.home import Home
from ...memory.ledger.erase import PurgedText, purged_entries
from ...memory.projects.detect import FOLDER, detect_project, locate
from ...memory.projects.known_folders import Folders
from ...memory.projects.names import read_names, usable_name
from ...memory.projects.off import is_folder_off, projects_off
from ...memory.projects.outside_git import is_collection
from ...memory.prompts import Prompt, add_prompts, connect
from ..change import looking

OFF, NO_PROJECT, NOT_CHOSEN = "off", "no_project", "not_chosen"
"""Why a folder's prompts are skipped."""

_SAVE_SECONDS = 1
_SAVE_CHARACTERS = 2_000_000
_SCHEMA = """
CREATE TABLE IF NOT EXISTS history_keys (key TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS history_files (path TEXT PRIMARY KEY, version TEXT, since TEXT, skipped TEXT);
"""


class PastPrompt(NamedTuple):
    text: str
    session: str
    folder: str
    """Empty if it is unknown."""
    at: Time
    keys: Sequence[str]
    """Hashes by which its copies can be recognised."""
    original_keys: Sequence[str]
    """It is a copy if an earlier prompt had one of these keys."""
    offset: int
    """How much of its file has been read."""


class HistoryFile(NamedTuple):
    runtime: str
    path: Path
    size: int
    version: str
    """Changes whenever `read` would give other prompts."""
    read: Callable[[], Iterable[PastPrompt]]


class ImportedHistory(NamedTuple):
    added: Counter[str]
    """The number of new prompts in each project."""
    skipped: dict[str, str]
    """The folders whose prompts were skipped, each with the reason."""
    warnings: list[str]


def import_history(
    home: Home,
    files: Sequence[HistoryFile],
    *,
    projects: Collection[str] = (),
    since: Time = "",
    dry_run: bool = False,
    advance: Callable[[int], object] = lambda size: None,
) -> ImportedHistory:
    """Import the files' prompts: all, or those of `projects`. `advance` is told of the bytes read."""
    placer = _Placer(home.require(), projects, dry_run=dry_run)
    with connect(home, create=not dry_run) as stored, closing(sqlite3.connect("")) as copy:
        if dry_run:
            stored.backup(copy)
        run = _Run(home, copy if dry_run else stored, placer, since, dry_run=dry_run)
        for file in files:
            run.read(file, advance)
        # A deleted folder can belong to a project that only a later file made known.
        if placer.retry():
            run.save()
            for file in files:
                run.read(file, lambda size: None)
        run.save()
    return ImportedHistory(+run.added, placer.skipped, list(dict.fromkeys(run.warnings)))


class _Placer:
    """Finds the project of each folder once."""

    def __init__(self, home: Home, chosen: Collection[str], *, dry_run: bool) -> None:
        self._home, self._chosen, self._dry_run = home, chosen, dry_run
        self._names, self._off = read_names(home), projects_off(home)
        noted = (self._names.current(note.project) for note in Folders(home).all())
        self._known = {*home.projects(), *home.private_projects(), *noted, *self._off, *chosen}
        self._projects: dict[str, str] = {}
        self.skipped: dict[str, str] = {}

    def project_of(self, folder: str) -> str | None:
        """Return the project to file the folder's prompts under, or None to skip them."""
        if folder not in self._projects and folder not in self.skipped:
            project = self._detect(folder)
            if project is None:
                self.skipped[folder] = NO_PROJECT
            elif project in self._off or is_folder_off(self._home, Path(folder)):
                self.skipped[folder] = OFF
            elif self._chosen and project not in self._chosen:
                self.skipped[folder] = NOT_CHOSEN
            else:
                # Claim the name, so that an unrelated folder of the same name gets another project.
                detect_project(self._home, Path(folder), claim=not self._dry_run and os.path.isdir(folder))
                self._projects[folder] = project
                self._known.add(project)
        return self._projects.get(folder)

    def retry(self) -> bool:
        """Look again at the folders without a project. Return whether one has a project now."""
        folders = [folder for folder, reason in self.skipped.items() if reason == NO_PROJECT]
        for folder in folders:
            del self.skipped[folder]
        return any(list(map(self.project_of, folders)))

    def _detect(self, folder: str) -> str | None:
        """Return the folder's project. One that is deleted, or only holds others, starts no new project."""
        try:
            here = locate(self._home, Path(folder)) if os.path.isabs(folder) else None
            if here is None or here.project is None:
                return None
            if here.source != FOLDER or here.project in self._known:
                return here.project
            if here.top.is_dir():
                return None if is_collection(here.top) else here.project
        except (OSError, ValueError):
            return None
        # Worktrees are often named after their repository, as in `~/.codex/worktrees/1a2b/shop`.
        named = self._names.current(usable_name(here.top.name))
        return named if named in self._known else None


class _Run:
    def __init__(
        self, home: Home, db: sqlite3.Connection, placer: _Placer, since: Time, *, dry_run: bool
    ) -> None:
        self._home, self._db, self._placer, self._since, self._dry_run = home, db, placer, since, dry_run
        db.executescript(_SCHEMA)
        self.added: Counter[str] = Counter()
        self.warnings: list[str] = []
        self._was_off = sessions.ever_switched_off(home.root)
        self._erased = PurgedText(purged_entries(looking(home).state).values())
        # What `save` has yet to write.
        self._prompts: dict[str, list[Prompt]] = defaultdict(list)
        self._keys: set[str] = set()
        self._files: list[tuple[str, str, str, str]] = []
        self._characters, self._saved_at = 0, time.monotonic()

    def read(self, file: HistoryFile, advance: Callable[[int], object]) -> None:
        name, offset = ids.derive(str(file.path), length=ids.EVENT_LENGTH), 0
        if not self._is_done(name, file.version):
            skipped: set[str] = set()
            since = ""
            try:
                for prompt in file.read():
                    folder = prompt.folder or sessions.noted_folder(self._home.root, prompt.session)
                    if prompt.at < self._since:
                        since = self._since
                    elif project := self._placer.project_of(folder):
                        self._add(file.runtime, project, prompt)
                    else:
                        skipped.add(folder)
                    advance(prompt.offset - offset)
                    offset = prompt.offset
                    self._save_if_due()
                self._files.append((name, file.version, since, json.dumps(sorted(skipped))))
            except (OSError, ValueError) as error:
                self.warnings.append(f"{file.path} was skipped: {getattr(error, 'strerror', error)}")
            self._save_if_due()
        advance(file.size - offset)

    def save(self) -> None:
        for project, prompts in self._prompts.items():
            added = len(prompts) if self._dry_run else add_prompts(self._home, prompts, is_imported=True)
            self.added[project] += added
        with self._db as db:
            db.executemany("INSERT OR IGNORE INTO history_keys VALUES (?)", zip(sorted(self._keys)))
            db.executemany("INSERT OR REPLACE INTO history_files VALUES (?, ?, ?, ?)", self._files)
        for saved in (self._prompts, self._keys, self._files):
            saved.clear()
        self._characters, self._saved_at = 0, time.monotonic()

    def _save_if_due(self) -> None:
        if self._characters > _SAVE_CHARACTERS or time.monotonic() > self._saved_at + _SAVE_SECONDS:
            self.save()

    def _is_done(self, name: str, version: str) -> bool:
        """Return whether this version of the file was read, and what was skipped then is still skipped."""
        query = "SELECT skipped FROM history_files WHERE path = ? AND version = ? AND since <= ?"
        rows = self._db.execute(query, (name, version, self._since)).fetchall()
        return bool(rows) and not any(map(self._placer.project_of, json.loads(rows[0][0])))

    def _add(self, runtime: str, project: str, prompt: PastPrompt) -> None:
        is_copy = self._has_any(prompt.original_keys)
        # Save the keys of a session that was off too, so that no copy of its prompts is imported.
        self._keys.update(prompt.keys)
        was_off = sessions.session_hash(prompt.session) in self._was_off
        if not (is_copy or was_off or self._erased.is_a_sentence_of(prompt.text)):
            session = printable(prompt.session)
            self._prompts[project].append(Prompt(project, runtime, session, prompt.at, prompt.text))
            self._characters += len(prompt.text)

    def _has_any(self, keys: Sequence[str]) -> bool:
        query = f"SELECT 1 FROM history_keys WHERE key IN ({', '.join('?' * len(keys))})"
        return not self._keys.isdisjoint(keys) or bool(self._db.execute(query, keys).fetchall())
