"""The files that this machine keeps about each session, in `.dreamfold/sessions/`.

None contains the text of a prompt or an entry. A runtime runs several hooks at once and they take no lock,
so shared files are append-only. Every hook imports this module, so it imports nothing slow.
"""

import os

from . import ids, limits, local_layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterable

Root = str | os.PathLike[str]
"""The folder of a home."""

# The kinds of file. Each name is the file's suffix.
CONTEXT = "context"  # the entries in the session's context now; a subagent has its own file
GUARDED = "guarded"  # the entries whose guards have refused a call in that context
DEFERRED = "deferred"  # the ids of the entries that a hook found, but could not give to that context
REWOUND = "rewound"  # exists from a rewind or a fork until the context is rebuilt from the transcript
FOLLOWED = "followed"  # named after a transcript: how far it has been searched for a rewind
RECEIPTS = "told"  # when and why each entry was given
BRIEFED = "briefed"  # the id of every entry that the session was ever given
RECORDED = "recorded"  # appended to at each recording, so its mtime is when the session last recorded
WORK = "work"  # one letter for each prompt, tool call and reminder
TRANSCRIPT_OFFSET = "read"  # how much of the transcript the stop hook has read
PARENT = "parent"  # named after a subagent: the id of its session
CURRENT = "present"  # named after a runtime's process: the id of the session that it switched to
FOLDER = "folder"  # the session's working directory, which an MCP server cannot see
SOURCE = "source"  # the session's runtime and transcript, and whether a script runs it
TYPED = "typed"  # a digest of each sentence that the person typed
UNANNOUNCED = "unannounced"  # the ids of quoted events that no hook has told the user about
ARRIVALS = "arrivals"  # how much of the home's log of arrivals the session has been told
PUBLISHED = "published"  # the entries in the published block that the session loaded
SWITCH = "switch"  # the session's own value of `OFF_VARIABLE`, if its processes may have another
WAS_OFF = "off"  # exists if the session ever ran with `OFF_VARIABLE`

OFF_VARIABLE = "DREAMFOLD_OFF"

_GIVEN, _TASK, _FILE, _OWN, _OPENED = "given", "task", "file", "own", "opened"


class Trial(str):
    """The id of a simulated session. Its files go to `folder`, and the home keeps no record of it."""

    folder: str

    def __new__(cls, session: str, folder: str) -> "Trial":
        trial = super().__new__(cls, session)
        trial.folder = folder
        return trial


def session_hash(session: str) -> str:
    """Return the hash that replaces a session's id in file names and in the ledger."""
    return ids.derive("session", session)


def session_file(root: Root, session: str, kind: str, subagent: str = "") -> str:
    """Return the path of one of a session's files."""
    suffix = f"{ids.derive(subagent)}.{kind}" if subagent else kind
    folder = session.folder if isinstance(session, Trial) else _folder(root)
    return f"{folder}/{session_hash(session)}.{suffix}"


def session_files(root: Root, kind: str = "") -> list[str]:
    """Return the paths of all sessions' files, or only those of one kind."""
    from pathlib import Path

    from .files import list_folder

    folder = _folder(root)
    return [f"{folder}/{name}" for name in list_folder(Path(folder)) if not kind or name.endswith(f".{kind}")]


def read_text(path: str) -> str:
    """Return the text of a session's file, or "" if it cannot be read."""
    try:
        with open(path, "rb") as file:
            return file.read(limits.REQUEST_BYTES).decode(errors="replace")
    except OSError:
        return ""


def append_text(path: str, text: str) -> bool:
    """Append in one write, so that parallel hooks do not interleave. Return False in a read-only home."""
    try:
        if not os.path.isdir(folder := os.path.dirname(path)):
            os.makedirs(folder, exist_ok=True)
        with open(path, "ab", buffering=0) as file:
            file.write(text.encode(errors="replace"))
    except OSError:
        return False
    return True


def changed_at(path: str | os.PathLike[str]) -> float:
    """Return a file's modification time, or 0 if there is no such file."""
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0


def means_off(value: str) -> bool:
    """Return whether this value of `OFF_VARIABLE` switches the memory off."""
    return value.strip().lower() not in ("", "0", "false", "no")


def is_switched_off(root: Root, session: str | None) -> bool:
    """Return whether the session was started with `OFF_VARIABLE`. Its file overrides the environment."""
    noted = read_text(session_file(root, session, SWITCH)) if session else ""
    return means_off(noted[-1:] or os.environ.get(OFF_VARIABLE, ""))


def ever_switched_off(root: Root) -> set[str]:
    """Return the `session_hash` of each session that ran with the memory off at some time."""
    return {os.path.basename(path).partition(".")[0] for path in session_files(root, WAS_OFF)}


def note_switched_off(root: Root, session: str, *, is_off: bool) -> None:
    """Save the session's switch. A resumed session may have a new one, so the last digit counts."""
    path = session_file(root, session, SWITCH)
    if is_off or os.environ.get(OFF_VARIABLE) or os.path.exists(path):
        append_text(path, str(int(is_off)))


def note_folder(root: Root, session: str, folder: str) -> None:
    append_text(session_file(root, session, FOLDER), f"\0{folder}")


def noted_folder(root: Root, session: str) -> str:
    return read_text(session_file(root, session, FOLDER)).rpartition("\0")[2]


def first_folder(root: Root, session: str) -> str:
    return read_text(session_file(root, session, FOLDER))[1:].partition("\0")[0]


def note_recorded(root: Root, session: str) -> None:
    append_text(session_file(root, session, RECORDED), "\n")


def has_recorded(root: Root, session: str) -> bool:
    return os.path.exists(session_file(root, session, RECORDED))


def note_briefed(root: Root, session: str, entry_ids: list[str]) -> None:
    append_text(session_file(root, session, BRIEFED), "".join(f"{entry_id}\n" for entry_id in entry_ids))


def briefed_with(root: Root, session: str) -> set[str]:
    """Return the ids of all entries that a session was given."""
    return set(read_text(session_file(root, session, BRIEFED)).split())


def note_published(root: Root, session: str, keys: "Iterable[str]") -> None:
    """Note the entries that the published block has at the start of the session or of one of its contexts."""
    append_text(session_file(root, session, PUBLISHED), " ".join(keys) + "\n")


def noted_published(root: Root, session: str) -> set[str] | None:
    """Return the keys that every start noted, since a runtime may not reload the file. None without any."""
    lines = read_text(session_file(root, session, PUBLISHED)).splitlines() if session else []
    return set(lines[0].split()).intersection(*map(str.split, lines)) if lines else None


def log_arrivals(root: Root, successors: dict[str, str]) -> None:
    """Log the entries that a sync added or changed, each with the id of its replacement or its own."""
    if successors:
        append_text(_arrivals(root)[0], "".join(f"{key} {later}\n" for key, later in successors.items()))


def skip_arrivals(root: Root, session: str) -> None:
    """Call this before a session's first brief, which covers all earlier arrivals."""
    if not os.path.exists(path := session_file(root, session, ARRIVALS)):
        append_text(path, f" {_arrivals(root)[1]}")


def take_arrivals(root: Root, session: str) -> dict[str, str]:
    """Return what `log_arrivals` has logged since the session's last call."""
    log, size = _arrivals(root)
    path = session_file(root, session, ARRIVALS)
    seen = int(read_text(path).rpartition(" ")[2] or 0) if size else 0
    if seen == size or not append_text(path, f" {size}"):
        return {}
    with open(log, "rb") as file:
        start = file.seek(seen if seen < size else 0)
        lines = file.read(size - start).decode(errors="replace").splitlines()
    return dict(line.partition(" ")[::2] for line in lines)


def _arrivals(root: Root) -> tuple[str, int]:
    """Return the path and the size of the log of arrivals."""
    path = f"{root}/{local_layout.FOLDER}/{local_layout.ARRIVALS}"
    return path, os.path.getsize(path) if os.path.isfile(path) else 0


def delete_old_files(root: Root, before: str) -> None:
    """Delete the session files that were last changed before an ISO time.

    Those of the off switch are kept: `import --history` must skip such a session however old it is.
    """
    from contextlib import suppress

    from . import clock

    for path in session_files(root):
        with suppress(OSError):
            if clock.from_epoch(os.stat(path).st_mtime) < before and not path.endswith((SWITCH, WAS_OFF)):
                os.unlink(path)


def forget_context(root: Root, session: str, subagent: str = "") -> None:
    """Reset a context, as after compaction, so that its entries are given and its guards refuse again."""
    for kind in (CONTEXT, GUARDED, REWOUND):
        delete_file(session_file(root, session, kind, subagent))


def copy_context(root: Root, parent: str, fork: str) -> None:
    for kind in (CONTEXT, GUARDED):
        append_text(session_file(root, fork, kind), read_text(session_file(root, parent, kind)))


def note_own(root: Root, session: str, texts: dict[str, str]) -> None:
    """Note the texts that a session has just recorded, by event id, so that it is not given them."""
    context = Context(root, session)
    for event_id, text in texts.items():
        context.note_own(event_id, ids.derive(text))


def pass_notes(root: Root, session: str, subagent: str, tool_result: str) -> None:
    """Move the notes named in a subagent's tool result to its context. A command knows only its session."""
    parent, recorder = Context(root, session), Context(root, session, subagent)
    for event_id, digest in parent.own_notes.items():
        if digest and event_id in tool_result and f"similar {event_id}" not in tool_result:
            parent.note_own(event_id, "")
            recorder.note_own(event_id, digest)


def delete_file(path: str) -> None:
    try:  # noqa: SIM105 (`contextlib` is slow to import)
        os.unlink(path)
    except OSError:
        pass


def wording_key(entry_id: str, text: str) -> str:
    """Return the entry's id plus a hash of `text`. A pending event gets the key of its future entry."""
    return entry_id[: ids.ENTRY_LENGTH] + ids.derive(text, length=4)


def is_given(given: "Container[str]", entry_id: str, text: str) -> bool:
    """Return whether `Context.given` has the entry, or a note of its own with the same text."""
    return wording_key(entry_id, text) in given or ids.derive(text) in given


class Context:
    """What a session or one of its subagents has been given, so that nothing is given twice."""

    def __init__(self, root: Root, session: str, subagent: str = "") -> None:
        """Load the context. Without a session it is empty, and nothing is saved."""
        self._path = session_file(root, session, CONTEXT, subagent) if session else ""
        self.given: set[str] = set()
        """The `wording_key` of each entry that was given, a digest of each own note, and `@` marks."""
        self.opened: set[str] = set()
        """The files that the runtime's own tools have opened, which may have made it load instructions."""
        self.own_notes: dict[str, str] = {}
        """By event id, a digest of the text of each note that the context has recorded."""
        self.spent = 0
        """The tokens that recall has added, not counting the start brief."""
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
            elif kind == _OPENED:
                self.opened.add(" ".join(fields))
            elif kind == _OWN and fields:
                self.own_notes[fields[0]] = "".join(fields[1:])
        self.given.update(self.own_notes.values())

    @property
    def has_task(self) -> bool:
        return bool(self._task)

    def task(self) -> dict[str, float]:
        """Return each entry's relevance to the current task, which is the last prompt that asked for work."""
        pairs = (field.partition(":") for field in self._task)
        return {entry: int(score) / 100 for entry, _, score in pairs if score.isdecimal()}

    def is_top(self, folder: str) -> bool:
        """Return whether `folder` is the top of the current task's repository."""
        return ids.derive(folder) == self._top

    def note_task(self, top: str, scores: dict[str, float]) -> None:
        percentages = (f"{entry}:{round(100 * score)}" for entry, score in scores.items())
        self._append(_TASK, ids.derive(top), *percentages)

    def has_seen(self, file: str, version: str) -> bool:
        """Return whether recall has run for `file` since the last task, at this `version` of the memory."""
        return ids.derive(file, version) in self._files

    def note_seen(self, files: list[str], version: str) -> None:
        self._append(_FILE, *(ids.derive(file, version) for file in files))

    def has_brief(self, project: str | None) -> bool:
        return f"@brief{ids.derive(project)}" in self.given

    def note_brief(self, project: str | None) -> None:
        self._append(_GIVEN, "-", "0", f"@brief{ids.derive(project)}")

    def note_opened(self, files: "Iterable[str]") -> None:
        for file in set(files) - self.opened:
            self.opened.add(file)
            self._append(_OPENED, *file.split())

    def note_own(self, event_id: str, digest: str) -> None:
        self._append(_OWN, event_id, digest)

    def claim(self, keys: list[str], tokens: int) -> set[str]:
        """Mark the entries with these `wording_key`s as given. Return those that another hook gave first."""
        nonce = os.urandom(4).hex()
        self._append(_GIVEN, nonce, str(tokens), *keys)
        claimed: set[str] = set()
        for kind, *fields in self._lines():
            if kind == _GIVEN:
                if fields[:1] == [nonce]:
                    break
                claimed.update(fields[2:])
        lost = claimed.intersection(keys) - self.given
        self.given.update(keys)
        return lost

    def _lines(self) -> list[list[str]]:
        return [fields for line in read_text(self._path).split("\n") if (fields := line.split())]

    def _append(self, *fields: str) -> None:
        if self._path:
            append_text(self._path, " ".join(fields) + "\n")


def _folder(root: Root) -> str:
    return f"{root}/{local_layout.FOLDER}/{local_layout.SESSIONS}"
