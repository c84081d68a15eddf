"""What the page tells the user, and the buttons that stand where a terminal would show a command."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...memory.errors import DreamfoldError
from ...memory.home.health import Finding, Trouble
from . import wording


class Button(NamedTuple):
    label: str
    address: str
    posts: bool = False
    """Whether it changes something, rather than leading to a page."""
    confirm: str = ""


class Notice(NamedTuple):
    text: str
    tone: str = "good"
    """`good`, `warning` or `bad`."""
    details: Sequence[str] = ()
    buttons: Sequence[Button] = ()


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

# What carries out the action that a finding names.
_ACTIONS = {
    "sync": SYNC,
    "dream": DREAM,
    "setup": SET_UP,
    "schedule": INSTALL_JOB,
    "run-job": RUN_JOB,
    "remote": CHANGE_ADDRESS,
    "doctor": CHECK,
}
# An error has only the words of its hint. What does the same as each command.
# A group of the pattern goes into the address.
_BUTTONS = {
    r"dream": DREAM,
    r"sync": SYNC,
    r"sync --restart-history": RESTART_HISTORY,
    r"doctor": CHECK,
    r"check": Button("Check against the code", "/check-code", posts=True),
    r"review": REVIEW,
    r"init|setup": SET_UP,
    r"init --remote .*|config remote.*": CHANGE_ADDRESS,
    r"schedule (?:install|on)": INSTALL_JOB,
    r"schedule run --once": RUN_JOB,
    r"schedule status": Button("See the daily job", "/setup#daily"),
    r"project (?:list|on|private|share).*": Button("Projects", "/projects"),
    r"list --all|search": Button("Memory", "/memory?retired=on"),
    r"report --all": Button("Every change", "/dreams?all=on"),
    r"(?:why|bring-back) ([a-z0-9]+)": Button("See the entry", r"/entry/\1"),
    r"forget ([a-z0-9]+) --purge": Button("Erase that too", r"/entry/\1/erase"),
}
_COMMAND = re.compile(r"(?P<verb>\b[Rr]un )?`dreamfold (?P<command>[^`]+)`")


def _button_for(command: str) -> Button | None:
    """`command` is without the program's name."""
    for pattern, button in _BUTTONS.items():
        if found := re.fullmatch(pattern, command):
            return button._replace(address=found.expand(button.address))
    return None


def advised(text: str, tone: str, advice: Iterable[str] = (), buttons: Sequence[Button] = ()) -> Notice:
    """A notice whose advice names buttons. A command that has no button stays as it is written."""
    offered = list(buttons)

    def named(found: re.Match[str]) -> str:
        if not (button := _button_for(found["command"])):
            return found[0]
        offered.append(button)
        return f"{'press ' if found['verb'] else ''}“{button.label}”"

    details = [wording.sentence(_COMMAND.sub(named, wording.reason(line))) for line in advice if line]
    return Notice(text, tone, details, list(dict.fromkeys(offered)))


def about(found: Finding | Trouble) -> Notice:
    """What `status` or `doctor` reports, with the button for its remedy."""
    tone = "bad" if isinstance(found, Finding) and found.level == "fault" else "warning"
    buttons = [_ACTIONS[found.action]] if found.action in _ACTIONS else []
    return advised(wording.sentence(found.message), tone, [found.remedy], buttons)


def failure(error: Exception) -> Notice:
    if isinstance(error, DreamfoldError):
        message, hint = error.message, error.hint
    elif isinstance(error, OSError):
        message, hint = str(error), "Check the disk's space and permissions."
    else:
        message, hint = f"unexpected {type(error).__name__}: {error}", "This is a bug in Dreamfold."
        if os.environ.get("DREAMFOLD_DEBUG"):
            import traceback

            traceback.print_exception(error)
    return advised(wording.sentence(message), "bad", [hint])


def undo_button(run: str) -> Button:
    return Button("Undo", f"/dreams/{run}/undo", posts=True)


def changes_button(run: str) -> Button:
    return Button("See what changed", f"/dreams/{run}")
