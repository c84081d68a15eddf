"""Runs the hooks for a simulated session, to show what a real one would be told.

The session's files go to a temporary folder. It leaves no receipt, and marks no mail or question as seen.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ...memory.home import Home
from ...memory.projects.off import is_folder_off
from ...memory.recall.receipts import receipts_of
from ...memory.sessions import Trial
from ..runtimes import JsonObject, join_texts, load_adapter
from . import answer_call
from .call import HookCall
from .installed import lacks_hook

SESSION = "00000000-0000-0000-0000-000000000000"
"""As long as a real session's id, which counts towards the brief's budget."""


class Told(NamedTuple):
    """What one hook adds to the agent's context."""

    text: str
    reasons: dict[str, str]
    """Why each entry was given, by its id."""


class TrialSession:
    def __init__(self, home: Home, runtime: str, folder: Path, session: Trial) -> None:
        self._home, self._runtime, self._folder, self._session = home, runtime, folder, session

    def start(self) -> Told:
        return self._run("session-start", {"source": "startup"})

    def prompt(self, text: str) -> Told:
        return self._run("prompt", {"prompt": text})

    def open_file(self, file: str) -> Told:
        return self._run("tool", {"tool_name": "Read", "tool_input": {"file_path": file}})

    def fail(self, error: str) -> Told:
        """A shell command fails with this output."""
        return self._run("tool", {"tool_name": load_adapter(self._runtime).shell_tool, "error": error})

    def _run(self, event: str, payload: JsonObject) -> Told:
        call = _TrialCall([event, "--runtime", self._runtime, "--home", str(self._home.root)])
        payload |= {"session_id": self._session, "cwd": str(self._folder)}
        call.adapter = load_adapter(self._runtime, event, payload)
        earlier = len(receipts_of(self._home, self._session))
        if not lacks_hook(self._runtime, event):
            answer_call(call)
        receipts = receipts_of(self._home, self._session)[earlier:]
        return Told(call.text, {key: reason for one in receipts for key, reason in one.reasons.items()})


@contextmanager
def trial_session(home: Home, runtime: str, folder: Path) -> Iterator[TrialSession]:
    with TemporaryDirectory(prefix="dreamfold-") as files:
        yield TrialSession(home, runtime, folder, Trial(SESSION, files))


class _TrialCall(HookCall):
    """Keeps its answer instead of printing it, and does not take this process for the agent's."""

    text = ""

    @property
    def agent(self) -> str:
        return self.runtime

    def is_headless(self) -> bool:
        return False

    def is_session_off(self) -> bool:
        return False

    def is_off(self) -> bool:
        return is_folder_off(Home(self.root), Path(self.folder))

    def add_context(self, *texts: str) -> None:
        self.text = join_texts(*texts)
