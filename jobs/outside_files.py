"""Finds the files outside the home that were imported or given a brief, so that a purge can search them."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..memory import ids, local_layout
from ..memory.anchors.git import Repository, Unreadable
from ..memory.files import list_folder, write_file
from ..memory.home import Home
from ..memory.projects.known_folders import Folders
from ..memory.runtimes import RUNTIMES

INSTRUCTION_NAMES = {name for runtime in RUNTIMES.values() for name in runtime.instruction_names}


def note_outside_files(home: Home, files: Iterable[Path]) -> None:
    for path in map(os.path.abspath, files):
        # Ignore write errors: the note may exist, or the home may be read-only.
        with suppress(OSError):
            note = home.local / local_layout.OUTSIDE / ids.derive(path)
            write_file(note, os.fsencode(path), replace=False, durable=False)


def outside_files(home: Home, refs: Iterable[str]) -> list[Path]:
    """The noted files, and agents' and projects' files that hold instructions or are named as in `refs`."""
    notes = home.local / local_layout.OUTSIDE
    found = [Path(os.fsdecode((notes / name).read_bytes())) for name in list_folder(notes)]
    names = INSTRUCTION_NAMES | {ref.rpartition("/")[2] for ref in refs}
    folders = [Path.cwd(), *(Path(note.path) for note in Folders(home).all())]
    for runtime in RUNTIMES.values():
        if runtime.user_files:
            folders += (runtime.folder, *(runtime.folder / name for name in runtime.user_files))
            folders += runtime.folder.glob("*/*/memory")
    for folder in folders:
        found += (folder / name for name in names)
        if (folder / ".git").exists():
            with suppress(Unreadable):
                listed = Repository(folder).run(
                    "ls-files", "-z", "--cached", "--others", "--exclude-standard"
                )
                found += (folder / path for path in listed.split("\0") if path.rpartition("/")[2] in names)
    files = {Path(os.path.realpath(path)) for path in found if os.path.isfile(path)}
    return sorted(file for file in files if not file.is_relative_to(home.root.resolve()))
