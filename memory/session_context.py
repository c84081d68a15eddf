"""What one context of a session has been given so far, so that nothing is given twice.

It is a file of lines that hooks only append to, since a runtime runs several at once and none may take a
lock. It holds ids and numbers, and no word of a prompt. The tool hook's gate reads it, so this module
imports nothing slow.
"""

import os

from . import ids, local_layout

_GIVEN, _TASK, _FILE = "given", "task", "file"


class Context:
    def __init__(self, root: str, session: str, name: str = "") -> None:
        """A subagent's context has a name. Without a session, nothing is remembered."""
        self._path = _path(root, session, name) if session else ""
        self.given: set[str] = set()
        """The marks of the entries given."""
        self.spent = 0
        """The tokens that recall has added, which leaves out the start brief."""
        self._top = ""
        self._task: list[str] = []
        self._files: set[str] = set()
        for kind, *fields in self._lines():
            if kind == _GIVEN and len(fields) > 1 and fields[1].isdecimal():
                self.spent += int(fields[1])
                self.given.update(fields[2:])
            elif kind == _TASK and fields:
                self._top, self._task, self._files = fields[0], fields[1:], set()
            elif kind == _FILE:
                self._files.update(fields)

    @property
    def has_task(self) -> bool:
        return bool(self._task)

    def task(self) -> dict[str, float]:
        """By entry, how much it concerned the last prompt that asked for work."""
        pairs = (field.partition(":") for field in self._task)
        return {entry: int(score) / 100 for entry, _, score in pairs if score.isdecimal()}

    def is_top(self, folder: str) -> bool:
        """Whether the task's repository has its top there."""
        return ids.derive(folder) == self._top

    def note_task(self, top: str, scores: dict[str, float]) -> None:
        self._append(
            _TASK, ids.derive(top), *(f"{entry}:{round(100 * score)}" for entry, score in scores.items())
        )

    def has_seen(self, file: str, version: str) -> bool:
        """Whether this file was looked up in this version of the memory, since the last prompt."""
        return ids.derive(file, version) in self._files

    def note_seen(self, files: list[str], version: str) -> None:
        self._append(_FILE, *(ids.derive(file, version) for file in files))

    def claim(self, marks: list[str], tokens: int) -> set[str]:
        """Note entries as given. Returns those that another hook claimed in the meantime."""
        token = os.urandom(4).hex()
        self._append(_GIVEN, token, str(tokens), *marks)
        taken: set[str] = set()
        for kind, *fields in self._lines():
            if kind == _GIVEN and fields[:1] == [token]:
                break
            taken.update(fields[2:] if kind == _GIVEN else ())
        lost = taken.intersection(marks) - self.given
        self.given.update(marks)
        return lost

    def _lines(self) -> list[list[str]]:
        try:
            with open(self._path, encoding="ascii", errors="replace") as file:
                return [fields for line in file if (fields := line.split())]
        except OSError:
            return []

    def _append(self, *fields: str) -> None:
        if self._path:
            append_line(self._path, " ".join(fields))


def mark_of(entry_id: str, text: str) -> str:
    """Stands for one wording of an entry, and stays when the dream makes an entry of its event."""
    return entry_id[: ids.ENTRY_LENGTH] + ids.derive(text, length=4)


def forget_context(root: str, session: str, context: str = "") -> None:
    """After compaction a context has lost what it was told, so all of it may be given again."""
    try:  # noqa: SIM105 (`contextlib` is slow to import)
        os.unlink(_path(root, session, context))
    except OSError:
        pass


def append_line(path: str, line: str) -> None:
    """In one write, so that lines never mix. Reading works on a read-only home, so a failure is none."""
    try:
        if not os.path.isdir(folder := os.path.dirname(path)):
            os.makedirs(folder, exist_ok=True)
        with open(path, "ab", buffering=0) as file:
            file.write(f"{line}\n".encode(errors="replace"))
    except OSError:
        pass


def _path(root: str, session: str, name: str) -> str:
    suffix = f"{ids.derive(name)}.context" if name else "context"
    return f"{root}/{local_layout.FOLDER}/{local_layout.SESSIONS}/{ids.derive('session', session)}.{suffix}"
