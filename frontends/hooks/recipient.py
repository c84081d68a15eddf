"""The agent or subagent that a hook answers, and the brief, recalled entries and mail for it.

An error in recall or mail is logged, and the rest of the answer is still given.
"""

import json
import os
from collections.abc import Sequence

from ...memory import sessions
from ...memory.files import list_folder
from ...memory.home import Home
from ...memory.index.gate import STARTED, folder_marks, place_mark
from ...memory.recall.reader import Reader, reader_in, readers_for
from ..runtimes import join_texts
from .call import PROBE, TEXT_BYTES, HookCall, log_failure

_FLEET_FOLDERS = ("agents", "fleet")
_LEAST_BRIEF_BYTES = 3000


class Recipient:
    def __init__(self, call: HookCall, subagent: str = "") -> None:
        self._call, self.home = call, Home(call.root)
        self.is_probe = bool(os.environ.get(PROBE))
        self.reader = reader_in(
            self.home, call.folder, agent=call.agent, session=call.session, context=subagent
        )
        # A runtime loads instruction files only for the folder in which the session started.
        start = sessions.first_folder(call.root, call.session) or call.folder
        has_moved = start != call.folder and reader_in(self.home, start).project != self.reader.project
        if call.adapter.loads_instructions() and not has_moved:
            self.reader = self.reader._replace(runtime=call.runtime, start=start)

    def brief(self, *, later_hooks: bool, extra: Sequence[str] = ()) -> str:
        from ...memory.recall.brief import start_brief

        text = start_brief(
            self.home,
            self.reader,
            later_hooks=later_hooks,
            extra=extra,
            max_bytes=TEXT_BYTES,
            preview=self.is_probe,
            is_headless=self._call.is_headless,
        ).text
        if not self.is_probe:
            self._note_start(self._context())
        return text

    def expect_brief(self) -> None:
        """Have the next `recall` give whatever the context lacks of its brief."""
        _note(self._context(), [STARTED, place_mark("started in", self.reader.project)])

    def recall(
        self,
        *,
        prompt: str = "",
        files: Sequence[str] = (),
        is_survey: bool = False,
        opened: Sequence[str] = (),
        folders: Sequence[str] = (),
        error: str = "",
        output: str = "",
        command: str = "",
        beside: Sequence[str] = (),
    ) -> str:
        """Return a brief on each project that is new to the context, and then the relevant entries.

        They are sized to fit with `beside`, the other texts of the hook's answer. If the runtime ignores this
        answer, the entries for an error are left to the next hook.
        """
        call, texts = self._call, list(beside)
        is_heard = call.adapter.takes_context()
        path = sessions.session_file(call.root, call.session, sessions.DEFERRED, self.reader.context)
        if deferred := sessions.read_text(path).split():
            sessions.delete_file(path)
        try:
            context = self._context()
            context.note_opened(opened)
            if STARTED not in context.given:
                self._note_start(context)
            own = self.reader._replace(opened=tuple(context.opened))
            readers = readers_for(self.home, own, files, folders)
            for reader in readers:
                if not (is_heard and call.session) or _room(texts) < _LEAST_BRIEF_BYTES:
                    break
                texts.append(self._brief_if_new(context, reader, _room(texts)))
            else:
                _note(context, folder_marks(call.root, call.folder, list(files), list(folders)))
            for reader, its_files in readers.items():
                if not (prompt or its_files or error or output or deferred):
                    continue
                from ...memory.recall.recall import recall

                found = recall(
                    self.home,
                    reader,
                    prompt=prompt,
                    files=its_files if is_heard else (),
                    is_survey=is_survey,
                    error=error,
                    output=output,
                    command=command,
                    deferred=deferred,
                    max_bytes=_room(texts),
                    preview=not is_heard,
                )
                if is_heard:
                    texts.append(found.text)
                elif found.entries and call.session:
                    sessions.append_text(path, "".join(f"{view.id}\n" for view in found.entries))
        except Exception as failure:
            log_failure(call, failure)
        return join_texts(*texts[len(beside) :])

    def _note_start(self, context: sessions.Context) -> None:
        marks = [place_mark(how, self.reader.project) for how in ("started in", "in", "visited")]
        _note(context, [STARTED, *marks, *folder_marks(self._call.root, self._call.folder, [], [])])

    def _brief_if_new(self, context: sessions.Context, reader: Reader, max_bytes: int) -> str:
        """A visit brings a project's pins and rules, and a move brings the rest of its brief."""
        ways = ("visited",) if reader.is_visiting else ("visited", "in")
        marks = [place_mark(how, reader.project) for how in ways]
        is_start = place_mark("started in", reader.project) in context.given
        if marks[-1] not in _note(context, marks) or not (is_start or reader.project in self.home.projects()):
            return ""
        if reader.is_visiting and not self.home.settings.recall:
            return ""
        from ...memory.recall.brief import start_brief

        is_headless = self._call.is_headless
        made = start_brief(self.home, reader, later_hooks=True, max_bytes=max_bytes, is_headless=is_headless)
        return made.text if made.entries or not reader.is_visiting else ""

    def _context(self) -> sessions.Context:
        return sessions.Context(self._call.root, self.reader.session, self.reader.context)

    def mail(self, *, only_new: bool) -> list[str]:
        call, project = self._call, self.reader.project
        if not project or not self._may_have_fleet():
            return []
        try:
            from ...fleet.waiting import new_mail, waiting_lines

            return (new_mail if only_new else waiting_lines)(self.home, project, call.agent, call.session)
        except Exception as failure:
            log_failure(call, failure)
            return []

    def _may_have_fleet(self) -> bool:
        """Return False if this home never used the fleet, so that the hook can skip importing its code."""
        if os.environ.get("DREAMFOLD_AGENT") or os.environ.get("DREAMFOLD_FLEET_URL"):
            return True
        # Check every project, because a renamed one keeps its fleet under the old name.
        projects = self.home.root / "projects"
        places = (
            f"{projects}/{project}/{name}" for project in list_folder(projects) for name in _FLEET_FOLDERS
        )
        return any(map(os.path.isdir, places)) or bool(self.home.settings.fleet_url)


def _note(context: sessions.Context, marks: list[str]) -> set[str]:
    """Add marks to the context. Return those that are new, and that no concurrent hook added first."""
    new = set(marks) - context.given
    return new - context.claim(sorted(new), 0) if new else new


def _room(texts: list[str]) -> int:
    return TEXT_BYTES - len(json.dumps(texts, ensure_ascii=False).encode(errors="replace"))
