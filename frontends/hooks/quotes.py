"""Verifies that a quote is whole sentences of what the person typed in the caller's interactive session.

The prompt hook saves a digest of each sentence, and none of its words. What that hook did not see is looked
up in the transcript. This prevents accidents and is no security boundary: an agent can write both files.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ...memory import ids, sessions
from ...memory.runtimes import RUNTIMES, Runtime, detect_runtime, runtime_session
from ..runtimes import load_adapter
from ..runtimes.typed import typed_text
from .call import HookCall

if TYPE_CHECKING:
    from ...memory.events.caller import Caller
    from ...memory.home import Home
    from ..runtimes.transcript import Line

_LONGEST_PROMPT = 100_000
"""The hook skips a longer prompt, to stay fast."""
_NOT_TYPED = "it is not whole sentences that the user typed in this session"


class _Source(NamedTuple):
    """What a hook knew about a session."""

    runtime: str
    transcript: str = ""
    process: str = ""
    """The runtime's pid, for runtimes that are recognised by their process."""
    is_headless: bool = False


def note_session(call: HookCall) -> _Source:
    adapter = call.adapter
    source = _Source(call.runtime, adapter.transcript_path, _process(adapter.runtime), adapter.is_headless())
    sessions.append_text(call.session_file(sessions.SOURCE), f"\n{json.dumps(source)}")
    return source


def note_prompt(call: HookCall) -> None:
    adapter, source = call.adapter, _noted_source(call.root, call.session)
    if source is None or source.transcript != adapter.transcript_path:
        source = note_session(call)
    # Looking at processes is slow, so for such runtimes rely on what the start hook saw.
    typed = typed_text(adapter.prompt()) if adapter.runtime.processes else adapter.typed_prompt()
    if not source.is_headless and len(typed) <= _LONGEST_PROMPT:
        sessions.append_text(call.session_file(sessions.TYPED), "".join(f"{key}\n" for key in _keys([typed])))


def load_notice(call: HookCall) -> None:
    """Have the hook's answer tell the user about each quoted event that they have not been told about."""
    if call.adapter.subagent or not call.adapter.shows_messages:
        return
    from ...memory.events.waiting import find_events
    from ...memory.home import Home

    note = call.session_file(sessions.UNANNOUNCED)
    wanted = set(sessions.read_text(note).split())
    Path(note).unlink(missing_ok=True)
    call.notice = "\n".join(event.notice for event in find_events(Home(call.root), wanted))


class TypedSentences:
    """What the person typed in one session. It is read when the first quote is verified."""

    def __init__(self, home: "Home", caller: "Caller", own_session: str = "") -> None:
        """`own_session` is the one that an MCP client reported. A session that the agent names comes last."""
        self._home, self._caller = home, caller
        self._own_session = own_session or runtime_session()
        self._runtime = detect_runtime() or RUNTIMES.get(caller.agent)
        self._sessions: dict[str, tuple[set[str], str]] = {}

    def verify(self, quote: str, named_session: str) -> tuple[list[str], str]:
        """Return the quote's sentences, without questions. If there are none, also return the reason."""
        session = self._own_session or named_session
        if session not in self._sessions:
            self._sessions[session] = self._read(session)
        keys, problem = self._sessions[session]
        found = _split(quote, keys)
        statements = [one for one in found if not one.rstrip("!").endswith(("?", "؟"))]
        return statements, "" if statements else "it is a question" if found else problem

    def _read(self, session: str) -> tuple[set[str], str]:
        """The keys of the session's sentences, and what to say of a quote that is not among them."""
        from ..runtimes.transcript import Transcript, read_transcript

        root, runtime = self._home.root, self._runtime
        source = _noted_source(root, session) or (runtime and _Source(runtime.name))
        if not (session and source):
            return set(), "the session is unknown; name it as your brief does"
        if not self._own_session and not self._may_be_callers(session, source):
            return set(), "the session that you named is not this one"
        path = source.transcript or _find_transcript(RUNTIMES[source.runtime], session)
        adapter = load_adapter(source.runtime, payload={"transcript_path": path})
        automatic: list[str] = []

        def read_line(transcript: Transcript, line: "Line") -> None:
            adapter.read_line(transcript, line)
            automatic.append(adapter.automatic_prompt(line))

        transcript = read_transcript(path, read_line, 0) or Transcript()
        if source.is_headless or transcript.is_headless or adapter.is_headless():
            return set(), "a script or another agent runs this session"
        noted = set(sessions.read_text(sessions.session_file(root, session, sessions.TYPED)).split())
        typed = _keys(message.text for message in transcript.user_messages())
        return noted.difference(_keys(filter(None, automatic))).union(typed), _NOT_TYPED

    def _may_be_callers(self, session: str, source: _Source) -> bool:
        """Whether a session that the caller named ran in the same runtime, process and project."""
        from ...memory.projects.detect import detect_project

        folders = (sessions.noted_folder(self._home.root, session), self._caller.folder)
        return (
            self._runtime in (None, RUNTIMES[source.runtime])
            and _process(RUNTIMES[source.runtime]) in ("", source.process)  # A sandbox may hide it.
            and all(folders)
            and len({detect_project(self._home, Path(folder)) for folder in folders}) == 1
        )


def _noted_source(root: sessions.Root, session: str) -> _Source | None:
    line = sessions.read_text(sessions.session_file(root, session, sessions.SOURCE)).rpartition("\n")[2]
    try:
        source = _Source(*json.loads(line))
    except (ValueError, TypeError):
        return None
    return source if source.runtime in RUNTIMES else None


def _process(runtime: Runtime) -> str:
    if not runtime.processes:
        return ""
    from ...memory.processes import ancestors

    return next((process.id for process in ancestors() if process.program in runtime.processes), "")


def _find_transcript(runtime: Runtime, session: str) -> str:
    """Look in the runtime's own folder, for a session in which no hook ran."""
    is_plain = runtime.transcripts and session.replace("-", "").isalnum()
    return str(next(runtime.folder.glob(runtime.transcripts.format(session)), "")) if is_plain else ""


def _keys(prompts: Iterable[str]) -> list[str]:
    from ...memory.matching.sentences import sentence_cores

    return [_key(core) for prompt in prompts for core in sentence_cores(prompt)]


def _key(sentence: str) -> str:
    """A digest with the sentence's length, by which it is found in a quote that lost its line breaks."""
    return f"{len(sentence)}:{ids.derive(sentence.casefold(), length=ids.EVENT_LENGTH)}"


def _split(quote: str, keys: set[str]) -> list[str]:
    """Split a quote into sentences that have these keys. Return none if any of it is left over."""
    from ...memory.matching.sentences import without_opening_marks
    from ...memory.matching.text import plain

    lengths = sorted({int(size) for key in keys if (size := key.partition(":")[0]).isdecimal()}, reverse=True)
    rest, found = plain(quote), []
    while rest := without_opening_marks(rest):
        sentence = next((rest[:length] for length in lengths if _key(rest[:length]) in keys), "")
        if not sentence:
            return []
        found.append(sentence)
        rest = rest[len(sentence) :]
    return found
