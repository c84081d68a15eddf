"""Finds the runtimes' past sessions on this machine, and reads the prompts that a person typed in them.

A runtime has transcripts, and most also have a *log* of prompts that outlives them. Transcripts are listed
first, because a prompt that a hook has stored came from its transcript.
"""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from ...jobs.importing.history import HistoryFile, PastPrompt
from ...jobs.importing.sources import RuntimeFolders
from ...memory import clock, ids
from ...memory.files import read_file
from ...memory.runtimes import CLAUDE, CODEX, COPILOT, GEMINI, Runtime
from . import load_adapter
from .transcript import Transcript, UserMessage, json_lines
from .typed import split_at_pastes, typed_text

_MOST_BYTES = 10_000_000
"""The limit on a line, or on a file that is one JSON value. Parsing it can take ten times as much memory."""
_PASTE_SECONDS = 5
_JUDGE_FOLDER = "dreamfold-judge-"

_Reader = Callable[[Path], Iterable[PastPrompt]]


class _Logged(NamedTuple):
    """A line of a prompt log."""

    text: str
    session: str
    folder: str
    seconds: float
    offset: int = 0


def find_history() -> list[HistoryFile]:
    copilot = partial(_read_transcript, COPILOT)
    return [
        *_claude_files(),
        *_codex_files(),
        *_gemini_files(),
        *_files(COPILOT, COPILOT.folder, copilot, "session-state/*/events.jsonl", "session-state/*.jsonl"),
    ]


def _files(runtime: Runtime, folder: Path, read: _Reader, *globs: str, about: str = "") -> list[HistoryFile]:
    """List the matching files, oldest first. They are read again if `about` changes."""
    found = []
    for path in (path for glob in globs for path in folder.glob(glob)):
        with suppress(OSError):
            if path.is_file():
                found.append((path.stat().st_mtime_ns, path, path.stat().st_size))
    return [
        HistoryFile(runtime.name, path, size, ids.derive(f"{changed} {size}", about), partial(read, path))
        for changed, path, size in sorted(found)
    ]


# Claude Code


def _claude_files() -> list[HistoryFile]:
    log = CLAUDE.folder / "history.jsonl"

    def read_log(path: Path) -> Iterator[_Logged]:
        return _log_lines(path, "display", "sessionId", "timestamp", per_second=1000)

    @cache
    def pastes() -> dict[str, list[_Logged]]:
        found = defaultdict(list)
        for line in read_log(log) if os.access(log, os.R_OK) else ():
            if len(split_at_pastes(line.text)) > 1:
                found[line.session or line.folder].append(line)
        return found

    def without_pastes(message: UserMessage) -> str:
        """Older versions mark a paste only in the log, so use the log's copy of such a prompt."""
        for line in pastes().get(message.session) or pastes().get(message.folder) or ():
            first, *_, last = split_at_pastes(line.text)
            is_near = abs(line.seconds - _seconds(message.time)) < _PASTE_SECONDS
            if message.text.startswith(first) and message.text.endswith(last) and (first or last or is_near):
                return typed_text(line.text)
        return message.text

    transcripts = partial(_read_transcript, CLAUDE, text_of=without_pastes)
    return [
        *_files(CLAUDE, CLAUDE.folder, transcripts, "projects/*/*.jsonl"),
        *_files(CLAUDE, CLAUDE.folder, lambda path: _from_log(CLAUDE, read_log(path)), log.name),
    ]


# Codex


def _codex_files() -> list[HistoryFile]:
    globs = ("sessions/**/*.jsonl", "archived_sessions/**/*.jsonl")
    transcripts = _files(CODEX, CODEX.folder, partial(_read_transcript, CODEX), *globs)
    # A name starts with the session's time, so a parent comes before its forks.
    transcripts.sort(key=lambda file: file.path.name)

    def read_log(path: Path) -> Iterator[PastPrompt]:
        # The log names no folder, so take it from the first line of the session's transcript.
        folders, headless = {}, set()
        for file in transcripts:
            header = Transcript()
            with suppress(OSError):
                next(header.read(_lines(file.path), load_adapter(CODEX.name).read_line), None)
            folders[header.session] = header.folder
            if header.is_headless:
                headless.add(header.session)
        lines = (
            line for line in _log_lines(path, "text", "session_id", "ts") if line.session not in headless
        )
        return _from_log(CODEX, (line._replace(folder=folders.get(line.session, "")) for line in lines))

    return [*transcripts, *_files(CODEX, CODEX.folder, read_log, "history.jsonl")]


# Gemini CLI


def _gemini_files() -> Iterator[HistoryFile]:
    places = RuntimeFolders()
    # Older versions named a project's folder after the hash of its path.
    folders = {
        hashlib.sha256(os.fsencode(folder)).hexdigest(): folder
        for folder in (Path.cwd(), *places.working_directories())
    } | places.gemini_folders
    for store in sorted(GEMINI.folder.glob("tmp/*/")):
        if not store.name.startswith(_JUDGE_FOLDER):
            noted = os.fsdecode(read_file(store / ".project_root") or b"").strip()
            project = _GeminiProject(store, noted or str(folders.get(store.name, "")))
            chats = ("chats/*.json", "chats/*.jsonl")
            yield from _files(GEMINI, store, project.read_chat, *chats, about=project.folder)
            yield from _files(GEMINI, store, project.read_log, "logs.json", about=project.folder)


class _GeminiProject:
    def __init__(self, store: Path, folder: str) -> None:
        self.store, self.folder = store, folder

    def read_chat(self, path: Path) -> Iterator[PastPrompt]:
        """Nothing in a chat says that a script ran it, but only what a person typed is in the log too."""
        for prompt in _read_transcript(GEMINI, path, self.folder):
            # The older form does not mark a command's expansion either, so each prompt must be in the log.
            is_interactive = path.suffix == ".jsonl" and prompt.session in self._logged
            if not self._logged or is_interactive or _words(prompt.text) in self._logged:
                yield prompt

    @cached_property
    def _logged(self) -> set[str]:
        """The log's sessions, and the `_words` of its prompts."""
        try:
            lines = self._log_lines(self.store / "logs.json")
        except (OSError, ValueError):
            return set()
        return {key for line in lines for key in (line.session, _words(typed_text(line.text)))}

    def read_log(self, path: Path) -> Iterator[PastPrompt]:
        commands = os.fsdecode(read_file(self.store / "shell_history") or b"").splitlines()
        return _from_log(GEMINI, (line for line in self._log_lines(path) if line.text not in commands))

    def _log_lines(self, path: Path) -> list[_Logged]:
        return [
            _Logged(line["message"], str(line.get("sessionId")), self.folder, _seconds(line.get("timestamp")))
            for line in _document(path, list)
            if isinstance(line, dict) and line.get("type") == "user" and isinstance(line.get("message"), str)
        ]


# All runtimes


def _read_transcript(
    runtime: Runtime,
    path: Path,
    folder: str = "",
    text_of: Callable[[UserMessage], str] = lambda message: message.text,
) -> Iterator[PastPrompt]:
    transcript, read_line = Transcript(), load_adapter(runtime.name).read_line
    transcript.folder, changed = folder, path.stat().st_mtime
    for _ in transcript.read(_lines(path), read_line):
        if transcript.is_headless:
            return
        for message in transcript.take_messages():
            if not (text := text_of(message)):
                continue
            session, seconds = message.session or path.stem, _seconds(message.time) or changed
            key, at = _key_maker(runtime, text), clock.from_epoch(seconds)
            # The copy in a resumed or forked session keeps its id and time, or the session names its parent.
            own = [key(session), key(message.id or session, message.time, message.folder)]
            keys = [*own, key(message.folder, str(seconds // 60))]
            originals = [*own, key(transcript.parent or session)]
            yield PastPrompt(text, session, message.folder, at, keys, originals, transcript.end)


def _lines(path: Path) -> Iterable[tuple[Any, int]]:
    if path.suffix != ".json":
        return json_lines(path, most_bytes=_MOST_BYTES)
    # This is an older chat of Gemini CLI: its header, with the messages inside.
    chat = _document(path, dict)
    messages = chat.get("messages")
    return ((line, 0) for line in [chat, *(messages if isinstance(messages, list) else ())])


def _from_log(runtime: Runtime, lines: Iterable[_Logged]) -> Iterator[PastPrompt]:
    for line in lines:
        if line.text.startswith("!") or not (text := typed_text(line.text)):
            continue  # `!` starts a shell command.
        key, at = _key_maker(runtime, text), clock.from_epoch(line.seconds)
        # Old lines name no session, so a day in a folder counts as one.
        session = line.session or ids.derive(line.folder, clock.to_day(at))
        # Find a transcript's copy by its time if need be. Gemini CLI logs the wrong session after `/clear`.
        is_certain = line.session and runtime is not GEMINI
        minutes = () if is_certain else (line.seconds // 60 + step for step in (-1, 0, 1))
        originals = [key(session), *(key(line.folder, str(minute)) for minute in minutes)]
        yield PastPrompt(text, session, line.folder, at, [key(session)], originals, line.offset)


def _log_lines(path: Path, text: str, session: str, time: str, per_second: int = 1) -> Iterator[_Logged]:
    """Read a log of JSON lines, given the names of its fields."""
    for line, offset in _lines(path):
        with suppress(LookupError, TypeError, ValueError, AttributeError, OverflowError, OSError):
            seconds = clock.to_epoch(clock.from_epoch(line[time] / per_second))
            where = str(line.get(session) or ""), str(line.get("project") or "")
            yield _Logged(line[text].strip(), *where, seconds, offset)


def _document(path: Path, kind: type) -> Any:
    if path.stat().st_size > _MOST_BYTES:
        raise ValueError(f"it is larger than the limit of {_MOST_BYTES:,} bytes")
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(path.read_bytes()), kind):
            return value
    raise ValueError("it is damaged, or has an unknown format")


def _key_maker(runtime: Runtime, text: str) -> Callable[..., str]:
    return partial(ids.derive, runtime.name, _words(text), length=16)


def _words(text: str) -> str:
    """Return a hash of a prompt. It ignores a slash command's name, for which a log may have an alias."""
    return ids.derive(text.partition(" ")[2] or text if text.startswith("/") else text, length=16)


def _seconds(time: object) -> float:
    """Return an ISO time in seconds since the epoch, or 0 if it is not one."""
    try:
        return clock.to_epoch(clock.from_datetime(datetime.fromisoformat(str(time))))
    except (ValueError, OverflowError):
        return 0
