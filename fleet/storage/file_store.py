"""Stores a fleet as plain files in the project's folder, with mail in OACP's layout.

A change holds the project's file lock, which the OS releases if the process dies. Its steps are written to a
journal first, and the next change replays any unfinished journal. The journal is flushed before the steps
run, and the steps are flushed before it is cleared, so a power cut is safe too. Reads take no lock.
"""

import fcntl
import json
import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

from ...memory import clock, local_layout
from ...memory.clock import Time
from ...memory.files import decode, list_folder, read_file, write_file
from ...memory.home import Home
from ...memory.limits import TEXT_BYTES
from ..names import is_name
from .store import ARCHIVE, COUNTERS, DEAD, INBOX, OUTBOX, PRESENCE, BusyError, Letter, Line, Result

_LARGEST_LETTER = 512 * 1024
_LONGEST_LINE = 4096
_LINES_AT_ONCE = 64
_POLL_SECONDS = 0.2
_LONGEST_PAUSE = 5
_FLUSH_EACH = 200
"""Above this many files, one `os.sync` is faster than an `fsync` for each."""
_WORKSPACE, _OACP_VERSION = "workspace.json", "0.5.3"


class FileStore:
    is_server = False

    def __init__(self, home: Home, project: str) -> None:
        self.root = home.path(f"projects/{project}")
        self._lock = home.local / local_layout.FLEET / f"{project}.lock"
        self._journal = home.local / local_layout.FLEET / f"{project}.journal"
        self._steps: list[list[Any]] = []
        self._appended: dict[str, str] = {}
        self._drawn: dict[str, int] = {}
        self._listed: list[str] | None = None

    def now(self) -> Time:
        return clock.now()

    def atomically(self, change: Callable[[], Result], patience: float) -> Result:
        self._lock.parent.mkdir(parents=True, exist_ok=True)
        with open(self._lock, "a") as lock:
            _acquire(lock, patience)
            self._finish_journal()
            self._steps, self._appended, self._drawn = [], {}, {}
            result = change()
            for file, text in self._appended.items():
                self._steps.append(["append", file, _size(self.root / file), text])
            if all(file.startswith(PRESENCE) for _, file, *_ in self._steps):
                for step in self._steps:
                    self._make(*step)
            else:
                # The commit point: once the journal is written, the change survives a crash.
                write_file(self._journal, json.dumps(self._steps).encode())
                self._finish_journal()
            return result

    def draw(self, counter: str, first: int) -> int:
        last = str(self._drawn.get(counter, self.read(COUNTERS, counter)))
        self._drawn[counter] = number = max(int(last) + 1 if last.isdecimal() else first, first)
        self.write(COUNTERS, counter, str(number))
        return number

    def lowest_number(self) -> int:
        return 1

    def read(self, folder: str, name: str) -> str | None:
        data = read_file(self.root / folder / name)
        return None if data is None else decode(data)

    def read_all(self, folder: str) -> dict[str, str]:
        files = (name for name in self.names(folder) if not (self.root / folder / name).is_dir())
        return {name: text for name in files if (text := self.read(folder, name)) is not None}

    def names(self, folder: str) -> list[str]:
        return list_folder(self.root / folder)

    def write(self, folder: str, name: str, text: str) -> None:
        self._steps.append(["write", f"{folder}/{name}", text])

    def remove(self, folder: str, name: str) -> None:
        self._steps.append(["remove", f"{folder}/{name}"])

    def mailboxes(self) -> list[str]:
        names = filter(is_name, self.names("agents"))
        return [name for name in names if os.path.isdir(f"{self.root}/agents/{name}")]

    def make_mailbox(self, agent: str) -> None:
        if not (self.root / "agents" / agent / ARCHIVE).is_dir():
            self._steps += [["folder", f"agents/{agent}/{folder}"] for folder in (OUTBOX, DEAD, ARCHIVE)]
        if not os.path.lexists(self.root / _WORKSPACE):
            # `oacp doctor` requires this file. An empty `repo_path` links no folder to the project.
            now = clock.to_second(self.now())
            names = {"project_name": self.root.name, "repo_path": None, "spec_version": _OACP_VERSION}
            text = json.dumps(names | {"created_at": now, "updated_at": now}, indent=2)
            self._steps.append(["write", _WORKSPACE, f"{text}\n"])

    def letters(self, agent: str, folder: str, wanted: Callable[[str], bool] = bool) -> list[Letter]:
        place, found = self.root / "agents" / agent / folder, []
        for name in list_folder(place):
            if name.endswith((".yaml", ".yml")) and wanted(name) and (place / name).is_file():
                # The recipient may archive the file concurrently.
                with suppress(FileNotFoundError):
                    arrived = clock.from_epoch((place / name).stat().st_mtime)
                    found.append(Letter(agent, folder, name, letter_bytes(place / name), arrived))
        return found

    def deliver(self, agent: str, folder: str, name: str, text: str) -> None:
        self._steps.append(["deliver", self._free_name(agent, folder, name), text, time.time_ns()])

    def move(self, letter: Letter, folder: str) -> None:
        source = f"agents/{letter.agent}/{letter.folder}/{letter.name}"
        self._steps.append(["move", source, self._free_name(letter.agent, folder, letter.name)])

    def discard(self, letter: Letter) -> None:
        self.remove(f"agents/{letter.agent}/{letter.folder}", letter.name)

    def pause(self, agent: str, seconds: float) -> None:
        deadline, before = time.monotonic() + min(seconds, _LONGEST_PAUSE), self._listed
        while True:
            self._listed = self.names(f"agents/{agent}/{INBOX}")
            if self._listed != before or (left := deadline - time.monotonic()) <= 0:
                return
            time.sleep(min(left, _POLL_SECONDS))

    def enqueue(self, queue: str, priority: str, number: int) -> None:
        self.write(f"fleet/queues/{queue}", f"{priority}-{number:09}", "")

    def dequeue(self, queue: str, priority: str, number: int) -> None:
        self.remove(f"fleet/queues/{queue}", f"{priority}-{number:09}")

    def require_depth(self, queues: Sequence[str], most: int) -> None:
        """The lock already excludes concurrent changes."""

    def queued(self, queue: str) -> Iterator[int]:
        return (int(name[3:]) for name in self.names(f"fleet/queues/{queue}") if name[3:].isdecimal())

    def depth(self, queue: str) -> int:
        return sum(1 for _ in self.queued(queue))

    def append(self, log: str, text: str) -> None:
        file = f"fleet/logs/{log}.jsonl"
        self._appended[file] = f"{self._appended.get(file, '')}{text}\n"

    def last(self, log: str, count: int) -> list[str]:
        start = max(0, _size(self.root / f"fleet/logs/{log}.jsonl") - (count + 1) * _LONGEST_LINE)
        return [line.text for line in deque(self._lines(log, start), count)]

    def unread(self, log: str, reader: str) -> Iterator[Line]:
        cursor = self.read(f"fleet/cursors/{reader}", log) or ""
        # Restart from the beginning if the cursor is past the end: the log was truncated.
        is_sound = cursor.isdecimal() and int(cursor) <= _size(self.root / f"fleet/logs/{log}.jsonl")
        return self._lines(log, int(cursor) if is_sound else 0)

    def mark_read(self, log: str, reader: str, lines: list[Line]) -> None:
        self.write(f"fleet/cursors/{reader}", log, lines[-1].position)

    def _lines(self, log: str, offset: int) -> Iterator[Line]:
        path = self.root / f"fleet/logs/{log}.jsonl"
        while offset < _size(path):
            # Close the file between batches: a reader may follow more logs than the limit on open files.
            with open(path, "rb") as file:
                file.seek(offset)
                batch = list(islice(iter(partial(file.readline, TEXT_BYTES), b""), _LINES_AT_ONCE))
            for data in batch:
                offset += len(data)
                if data.endswith(b"\n"):
                    yield Line(str(offset), data[:-1].decode(errors="replace"))

    def _free_name(self, agent: str, folder: str, name: str) -> str:
        while os.path.lexists(self.root / (file := f"agents/{agent}/{folder}/{name}")):
            name = f"{Path(name).stem[:200]}-{os.urandom(2).hex()}.yaml"
        return file

    def _finish_journal(self) -> None:
        if not (data := read_file(self._journal)):
            return
        try:
            steps = json.loads(data)
        except ValueError:
            # A damaged journal cannot be recovered, so discard it.
            steps = []
        for step in steps:
            self._make(*step)
        self._flush([step[2] if step[0] == "move" else step[1] for step in steps])
        # On macOS this durable write also flushes the drive's cache, including the files above.
        write_file(self._journal, b"")

    def _flush(self, files: list[str]) -> None:
        """Flush these files to disk, along with their parent folders, which may be new."""
        if len(files) > _FLUSH_EACH:
            os.sync()
            return
        for place in {place for file in files for place in (Path(file), *Path(file).parents)}:
            with suppress(FileNotFoundError, PermissionError):
                descriptor = os.open(self.root / place, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)

    def _make(self, step: str, file: str, *values: Any) -> None:
        """Run one journal step. Idempotent."""
        path = self.root / file
        match step, values:
            case "write", (text,):
                write_file(path, text.encode(), durable=False)
            case "deliver", (text, nanoseconds):
                write_file(path, text.encode(), durable=False)
                # Set the exact mtime, which orders messages within a second. The OS's own is too coarse.
                with suppress(FileNotFoundError):
                    os.utime(path, ns=(nanoseconds, nanoseconds))
            case "remove", ():
                path.unlink(missing_ok=True)
            case "folder", ():
                path.mkdir(parents=True, exist_ok=True)
            case "move", (target,):
                (self.root / target).parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileNotFoundError):
                    path.rename(self.root / target)
            case "append", (offset, text):
                path.parent.mkdir(parents=True, exist_ok=True)
                with open(path, "ab") as log:
                    log.truncate(min(offset, log.tell()))
                    log.write(text.encode())


def _acquire(lock: IO[str], patience: float) -> None:
    deadline = time.monotonic() + patience
    while True:
        with suppress(BlockingIOError):
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if time.monotonic() > deadline:
            raise BusyError(
                f"another command has held {lock.name} for {patience:g} s",
                "nothing changed; try again, or end that command if it is stopped",
            )
        time.sleep(0.005)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def letter_bytes(path: Path) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(_LARGEST_LETTER)
    except PermissionError:
        return b""
