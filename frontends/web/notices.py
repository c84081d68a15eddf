"""The page's notices, with buttons in place of the commands that a terminal would show."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from urllib.parse import quote

from ...memory.errors import DreamfoldError, as_failure, details, split_details
from ...memory.home.health import Finding, Trouble
from ...memory.remedies import remedies_in
from . import wording


class Button(NamedTuple):
    label: str
    address: str
    posts: bool = False
    """True if it changes something; False if it only links to a page."""
    confirm: str = ""


class Notice(NamedTuple):
    text: str
    tone: str = "good"
    """`good`, `warning` or `bad`."""
    details: Sequence[str] = ()
    buttons: Sequence[Button] = ()

    def split(self) -> tuple[str, list[str], list[str]]:
        """The text, the plain lines under it, and the technical details that the page folds away."""
        text, *lines = parts = [split_details(line) for line in (self.text, *self.details)]
        technical = [detail for _, found in parts for detail in found]
        return text[0], [line for line, _ in lines if line], list(dict.fromkeys(technical))


DREAM = Button("Dream now", "/dream", posts=True)
SYNC = Button("Sync now", "/sync", posts=True)
DREAM_AND_SYNC = Button("Dream and sync", "/dream?sync=on", posts=True)
CHECK = Button("Run a check", "/check", posts=True)
SET_UP = Button("Set up", "/setup")
REVIEW = Button("Review", "/review")
CHANGE_ADDRESS = Button("Change the address", "/setup#sync")
INSTALL_JOB = Button("Install the daily job", "/setup/daily", posts=True)
RUN_JOB = Button("Run the daily job", "/setup/daily/run", posts=True)
RESTART_HISTORY = Button(
    "Clear the sync history",
    "/sync?restart=on",
    posts=True,
    confirm="Replace the sync location's history with the memory as it is now? That cannot be undone.",
)

# Maps the `action` of a remedy or a finding to its button. `{}` stands for an entry's id or a project.
_BUTTONS = {
    "dream": DREAM,
    "sync": SYNC,
    "doctor": CHECK,
    "check": Button("Check against the code", "/check-code", posts=True),
    "review": REVIEW,
    "setup": SET_UP,
    "remote": CHANGE_ADDRESS,
    "schedule": INSTALL_JOB,
    "run-job": RUN_JOB,
    "job-status": Button("See the daily job", "/setup#daily"),
    "judge": Button("Change the judge", "/setup/judge"),
    "projects": Button("Projects", "/projects"),
    "list": Button("Memory", "/memory?retired=on"),
    "runs": Button("Every change", "/dreams?all=on"),
    "why": Button("See the entry", "/entry/{}"),
    "bring-back": Button("See the entry", "/entry/{}"),
    "publish": Button("See what to publish", "/project/{}/publish"),
    "purge": Button("Erase that too", "/entry/{}/erase"),
}

# A clause ends at a semicolon or a full stop, unless that is inside quotes or code.
_CLAUSE = re.compile(rf"(?:{wording.QUOTED}|{wording.CODE}|(?![;.] ).)+[;.]? ?", re.DOTALL)
_FOR_A_TERMINAL = re.compile(r"\bdreamfold [a-z.]|(?<![\w-])--[a-z]")


def _button(action: str, target: str) -> Button:
    return _BUTTONS[action]._replace(address=_BUTTONS[action].address.format(quote(target)))


def advised(text: str, tone: str, advice: Iterable[str] = (), buttons: Sequence[Button] = ()) -> Notice:
    """Make a notice from `advice`. A command that it suggests becomes a button, or else a folded detail."""
    offered, lines = list(buttons), []
    for hint in filter(None, advice):
        line = wording.reason(hint)
        for remedy in (one for one in remedies_in(hint) if one.action in _BUTTONS):
            offered.append(button := _button(remedy.action, remedy.target))
            label = f"“{button.label}”"
            line = line.replace(f"run {remedy}", f"press {label}").replace(str(remedy), label)
        lines.append(_in_plain_terms(line))
    return Notice(text, tone, lines, list(dict.fromkeys(offered)))


def _in_plain_terms(message: str) -> str:
    """Use the page's terms, and turn the clauses that name a command or a flag into details."""
    plain, technical = split_details(message)
    kept = []
    for clause in _CLAUSE.findall(plain):
        if _FOR_A_TERMINAL.search(re.sub(wording.QUOTED, "", clause)):
            technical.append(f"In a terminal: {clause.strip('; ')}")
        else:
            kept.append(clause)
    return wording.sentence(wording.terms("".join(kept).strip("; "))) + "".join(map(details, technical))


def about(found: Finding | Trouble) -> Notice:
    """Turn a problem from `status` or `doctor` into a notice, with a button for its remedy."""
    tone = "bad" if isinstance(found, Finding) and found.level == "fault" else "warning"
    buttons = [_button(found.action, found.target)] if found.action else []
    return advised(_in_plain_terms(found.message), tone, [found.remedy], buttons)


def failure(error: Exception) -> Notice:
    if os.environ.get("DREAMFOLD_DEBUG") and not isinstance(error, DreamfoldError | OSError):
        import traceback

        traceback.print_exception(error)
    described = as_failure(error)
    return advised(_in_plain_terms(described.message), "bad", [described.hint])


def undo_button(run: str) -> Button:
    return Button("Undo", f"/dreams/{run}/undo", posts=True)


def changes_button(run: str) -> Button:
    return Button("See what changed", f"/dreams/{run}")
