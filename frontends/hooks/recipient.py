"""The agent or subagent that a hook answers, and the brief, recalled entries and mail for it.

An error in recall or mail is logged, and the rest of the answer is still given.
"""

import json
import os
from collections.abc import Sequence

from ...memory.files import list_folder
from ...memory.home import Home
from ...memory.recall.reader import reader_in
from .call import PROBE, TEXT_BYTES, HookCall, log_failure

_FLEET_FOLDERS = ("agents", "fleet")


class Recipient:
    def __init__(self, call: HookCall, subagent: str = "") -> None:
        self._call, self.home = call, Home(call.root)
        self.is_probe = bool(os.environ.get(PROBE))
        self.reader = reader_in(
            self.home,
            call.folder,
            agent=call.agent,
            session=call.session,
            context=subagent,
            runtime=call.runtime,
        )

    def brief(self, *, later_hooks: bool, extra: Sequence[str] = ()) -> str:
        from ...memory.recall.brief import start_brief

        return start_brief(
            self.home,
            self.reader,
            later_hooks=later_hooks,
            extra=extra,
            max_bytes=TEXT_BYTES,
            preview=self.is_probe,
            is_headless=self._call.adapter.is_headless,
        ).text

    def recall(
        self, *, prompt: str = "", files: Sequence[str] = (), error: str = "", beside: Sequence[str] = ()
    ) -> str:
        """Return the relevant entries, sized to fit with `beside`, the other texts of the hook's answer."""
        from ...memory.recall.recall import recall

        bytes_left = TEXT_BYTES - len(json.dumps(list(beside), ensure_ascii=False).encode(errors="replace"))
        try:
            return recall(
                self.home, self.reader, prompt=prompt, files=files, error=error, max_bytes=bytes_left
            ).text
        except Exception as failure:
            log_failure(self._call, failure)
            return ""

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
