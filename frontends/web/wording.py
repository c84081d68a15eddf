"""The page's labels for our terms, and its date formats. Its readers need not know git or markdown."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time

from ...jobs.report import Report
from ...memory import clock
from ...memory.clock import Time
from ...memory.errors import InputError
from ...memory.index.view import View
from ...memory.layout import Layer
from ...memory.runtimes import HUMAN, RUNTIMES
from ...memory.wording import count

SHARED = ".shared"
"""The value for the org in a form or a link. No project's name starts with a dot."""

KINDS = {
    "rule": ("Rule", "Rules"),
    "decision": ("Decision", "Decisions"),
    "fact": ("Fact", "Facts"),
    "thread": ("Open work", "Open work"),
    "debt": ("Known issue", "Known issues"),
    "event": ("Event", "Events"),
}
STATUSES = {
    "pending": ("New", "Agents are already told this. The next dream files it."),
    "candidate": ("Proposed", "Agents are not told this until you or more sessions confirm it."),
    "overtaken": (
        "Not in use",
        "Agents are not told this: it repeats another entry, says too little, or a newer note outdates it. "
        "The next dream files that.",
    ),
    "replaced": ("Replaced", "Agents are no longer told this: something newer took its place."),
    "merged": ("Merged", "This lives on in another entry."),
    "closed": ("Finished", "Agents are no longer told this: it is done, or has run out."),
    "forgotten": ("Forgotten", "Agents are no longer told this."),
}
RUNS = {
    "dream": "Dream",
    "worksheet": "Read by a model",
    "sync": "Sync",
    "edit": "Edit",
    "hand edit": "Edit in a file",
    "host edit": "Edit at the sync location",
    "import": "Import",
    "check": "Check against the code",
    "confirm": "Confirmed an entry",
    "bring back": "Brought back an entry",
    "private": "Kept a project here",
    "filing": "Filed a note for an answer",
    "answer": "Answer",
    "promote": "Shared an entry",
    "forget": "Forgot an entry",
    "undo": "Undo",
    "rename": "Renamed a project",
    "merge": "Merged two projects",
}
# For each action in a report: its heading, and the singular and plural for a count.
CHANGES = {
    "promoted": ("Shared with all projects", "shared with all projects", ""),
    "replaced": ("Updated", "updated", ""),
    "shadowed": ("Outdated on a branch", "outdated on a branch", ""),
    "added": ("New", "new", ""),
    "combined": ("Combined by a model", "entry combined", "entries combined"),
    "merged": ("Repeats merged", "repeat merged", "repeats merged"),
    "questions": ("Questions for you", "question for you", "questions for you"),
    "written": ("Written by hand", "written by hand", ""),
    "reworded": ("Reworded", "reworded", ""),
    "described": ("Given a topic or cues", "given a topic or cues", ""),
    "overview": ("Overview, written by a model", "overview sentence", "overview sentences"),
    "moved": ("Moved or brought back", "moved or brought back", ""),
    "closed": ("Finished", "finished", ""),
    "forgotten": ("Forgotten", "forgotten", ""),
    "answered": ("Answered", "question answered", "questions answered"),
    "stale": ("Possibly out of date", "possibly out of date", ""),
    "confirmed": ("Confirmed as still true", "confirmed", ""),
    "reopened": ("Waiting again", "waiting again", ""),
    "logged": ("Logged as already over", "logged", ""),
    "skipped": ("Left out", "left out", ""),
}
FIELDS = {"paths": "Files", "machine": "Computer", "until": "Applies until", "exception_to": "Exception to"}
"""The labels of fields whose names would not be clear."""
STEPS = {
    "added": "Added",
    "combined": "Combined by a model",
    "written": "Written by hand",
    "promoted": "Shared with all projects",
    "reworded": "Reworded",
    "described": "Put under a topic",
    "moved": "Moved or brought back",
    "archived": "Finished",
    "replaced": "Replaced",
    "merged": "Merged",
    "forgotten": "Forgotten",
    "unlinked": "Split from a note",
    "erased": "Erased",
    "skipped": "Left out",
}
DECIDERS = {"person": "you", "agent": "an agent", "judge": "a dream"}
MOMENTS = {
    "start": "At the start",
    "brief": "When it asked for a briefing",
    "prompt": "At a prompt",
    "file": "At a file",
    "error": "After a command failed",
}
TASKS = {
    "submitted": "Waiting",
    "waiting": "After other tasks",
    "working": "In progress",
    "input-required": "Needs an answer",
    "completed": "Done",
    "failed": "Failed",
    "canceled": "Cancelled",
}
REVIEWS = {"in_review": "In review", "changes_requested": "Changes requested", "addressed": "Fixes made"}
PRIORITIES = {"P0": "Urgent", "P1": "High", "P2": "Normal", "P3": "Low"}
_AGENTS = {name: runtime.label for name, runtime in RUNTIMES.items()}
_AGENTS |= {HUMAN: "You", "import": "Imported"}
_REASONS = {
    r"^event \w+ supersedes it": "its agent said that it replaces the older one",
    r"^closed by event \w+": "an agent marked it as done",
    r"^then merged into \w+": "then merged into another entry",
    r"^\w{8} was undone$": "what replaced it was undone",
    r"^this was first asked about \w+": "this was first asked about an entry that was merged into it",
    r"^first outdated by \w+": "first outdated by an earlier entry",
    r"\bcommit \w{7} \((\S+)\)": r"a change on \1",
    r"^as candidate": "only proposed so far",
    r"^as closed": "already finished",
    r"^(?:edited|forgotten by hand|promoted by hand)$": "",
    r"^same(?=$|, by )": "they say the same",
    r"^update(?=$|, by )": "the newer one is right",
    r"^distinct(?=$|, by )": "both are true",
    r"\bthe dream will skip\b": "the next dream will leave out",
}
QUOTED = r'"[^"]*"|“[^”]*”'
CODE = r"`[^`]*`"
"""In a message, quotes and code contain users' text and names, which are never reworded."""
_TERMS = {
    "the remote": "the sync location",
    "the push": "the changes",
    "the ledger file": "the history file",
    "the ledger": "the history",
    "the home": "the memory's folder",
}
_TO_REWORD = re.compile(
    rf"{QUOTED}|{CODE}|(?P<term>\b(?:{'|'.join(_TERMS)})\b)"
    r"|(?<!\S)(?P<day>\d{4}-\d\d-\d\d)(?P<time>T[\d:.]+Z)?(?=[:;,.]?(?:\s|$))"
)


def place(layer: Layer) -> str:
    return layer or "All projects"


def agent(name: str) -> str:
    return _AGENTS.get(name, name)


def by(name: str) -> str:
    """An agent's label in the middle of a sentence."""
    return "you" if name == HUMAN else agent(name)


def terms(message: str) -> str:
    """Put the page's terms and dates in place of the command line's."""

    def reworded(found: re.Match[str]) -> str:
        if found["day"]:
            with suppress(ValueError):
                return moment(found[0]) if found["time"] else last_day(f"{found[0]}T00:00:00Z")
        return _TERMS.get(found["term"], found[0])

    return _TO_REWORD.sub(reworded, message)


def summary(report: Report, most: int = len(CHANGES)) -> str:
    """Summarize a run's changes in one sentence, which counts at most `most` kinds of change."""
    tally = Counter(line.action for line in report.lines)
    parts = [
        count(tally[action], one, several or one)
        for action, (_, one, several) in CHANGES.items()
        if tally[action]
    ]
    if len(parts) > most:
        parts[most:] = ["more"]
    changes = listing(parts) or "nothing changed"
    events = report.counts["events"]
    return sentence(f"read {count(events, 'note')}: {changes}" if events else changes)


def reason(text: str) -> str:
    """Reword a reason from the ledger for the page, and remove its ids."""
    for pattern, plain in _REASONS.items():
        text = re.sub(pattern, plain, text)
    return text


def listing(parts: Sequence[str]) -> str:
    """Join `parts` as "a, b and c"."""
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def status_text(view: View) -> str:
    """A sentence on whether agents are shown the entry; empty for an active one."""
    if view.proposed_in is not None and view.status in ("pending", "candidate"):
        where = listing([project or "folders without a project" for project in view.proposed_in])
        told = f"Agents are told it only in {where}" if where else "Agents are not told it"
        return f"Proposed for all projects. {told} until you share it."
    return "" if view.status == "active" else STATUSES[view.status][1]


def sentence(text: str) -> str:
    stop = "" if text.rstrip('"').endswith((".", "?", "!")) else "."
    return text and text[0].upper() + text[1:] + stop


def day(when: Time) -> str:
    local = _local(when)
    return f"{local.day} {local:%b %Y}"


def last_day(until: Time) -> str:
    """Format an end date. It is a day in UTC, so it is not converted to local time."""
    end = clock.to_datetime(until)
    return f"{end.day} {end:%b %Y}"


def moment(when: Time) -> str:
    return f"{day(when)}, {_local(when):%H:%M}"


def ago(when: Time) -> str:
    """`just now`, `3 hours ago`, `yesterday`, or `on 2 Nov 2026` for what is old or still to come."""
    local = _local(when)
    minutes, days = (datetime.now(UTC) - local).total_seconds() / 60, (date.today() - local.date()).days
    if minutes < -1 or days > 13:
        return f"on {day(when)}"
    if minutes < 60:
        return f"{count(int(minutes), 'minute')} ago" if minutes >= 1 else "just now"
    if days == 0 or minutes < 12 * 60:
        return f"{count(int(minutes / 60), 'hour')} ago"
    return "yesterday" if days == 1 else f"{days} days ago"


def end_of(chosen: str) -> Time:
    """The last moment of the day that a date field names."""
    try:
        return clock.from_datetime(datetime.combine(date.fromisoformat(chosen), time.max).astimezone())
    except (ValueError, OverflowError, OSError):
        raise InputError(f'"{chosen}" is not a date', "write it as `2026-11-02`") from None


def time_of_day(chosen: str) -> str:
    try:
        return f"{time.fromisoformat(chosen):%H:%M}"
    except ValueError:
        raise InputError(f'"{chosen}" is not a time of day', "write it as 03:00") from None


def _local(when: Time) -> datetime:
    moment = clock.to_datetime(when)
    return moment.astimezone() if 1 < moment.year < 9999 else moment
