"""The page's words for our terms. Its readers may know nothing of git, markdown or the ledger."""

import re
from collections import Counter
from typing import NamedTuple

from ...jobs.report import Report
from ...jobs.review import Asked
from ...memory.events.event import TRANSCRIPT
from ...memory.layout import Layer
from ...memory.ledger.entries import LOSS, PAIR, PROMOTION, RETIRE, REVIVE
from ...memory.wording import count

SHARED = ".shared"
"""Names the org in a form or a link. No project's name starts with a dot."""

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
    "replaced": ("Replaced", "Agents are no longer told this: something newer took its place."),
    "merged": ("Merged", "This lives on in another entry."),
    "closed": ("Finished", "Agents are no longer told this: it is done, or has run out."),
    "forgotten": ("Forgotten", "Agents are no longer told this."),
}
RUNS = {
    "dream": "Dream",
    "sync": "Sync",
    "edit": "Edit",
    "hand edit": "Edit in a file",
    "answer": "Answer",
    "promote": "Shared an entry",
    "forget": "Forgot an entry",
    "undo": "Undo",
    "rename": "Renamed a project",
    "merge": "Merged two projects",
}
# A report's action: (its heading, how a sentence counts one, and several).
CHANGES = {
    "promoted": ("Shared with all projects", "shared with all projects", ""),
    "replaced": ("Updated", "updated", ""),
    "added": ("New", "new", ""),
    "merged": ("Repeats merged", "repeat merged", "repeats merged"),
    "questions": ("Questions for you", "question for you", "questions for you"),
    "written": ("Written by hand", "written by hand", ""),
    "reworded": ("Reworded", "reworded", ""),
    "moved": ("Moved or brought back", "moved or brought back", ""),
    "closed": ("Finished", "finished", ""),
    "forgotten": ("Forgotten", "forgotten", ""),
    "answered": ("Answered", "question answered", "questions answered"),
    "skipped": ("Left out", "left out", ""),
}
STEPS = {
    "added": "Added",
    "written": "Written by hand",
    "promoted": "Shared with all projects",
    "reworded": "Reworded",
    "moved": "Moved or brought back",
    "archived": "Finished",
    "replaced": "Replaced",
    "merged": "Merged",
    "forgotten": "Forgotten",
    "unlinked": "Split from a note",
    "erased": "Erased",
    "skipped": "Left out",
}
TASKS = {
    "submitted": "Waiting",
    "working": "In progress",
    "input-required": "Needs an answer",
    "completed": "Done",
    "failed": "Failed",
    "canceled": "Cancelled",
}
REVIEWS = {"in_review": "In review", "changes_requested": "Changes requested", "addressed": "Fixes made"}
PRIORITIES = {"P0": "Urgent", "P1": "High", "P2": "Normal", "P3": "Low"}
_AGENTS = {
    "claude": "Claude Code",
    "codex": "Codex",
    "gemini": "Gemini CLI",
    "cursor": "Cursor",
    "human": "A person",
    "import": "Imported",
}
_REASONS = {
    r"^event \w+ supersedes it": "its agent said that it replaces the older one",
    r"^closed by event \w+": "an agent marked it as done",
    r"^then merged into \w+": "then merged into another entry",
    r"^as candidate": "only proposed so far",
    r"^as closed": "already finished",
    r"^(?:edited|forgotten by hand|promoted by hand)$": "",
    r"^same$": "they say the same",
    r"^update$": "the newer one is right",
    r"^distinct$": "both are true",
    r"\bthe dream will skip\b": "the next dream will leave out",
}


class Prompt(NamedTuple):
    title: str
    help: str
    sides: tuple[str, str]
    answers: dict[str, tuple[str, str]]
    """For each answer, its button and what it does."""


_PROMPTS = {
    PAIR: Prompt(
        "How do these two fit together?",
        "The dream was not sure, so it kept both.",
        ("Older", "Newer"),
        {
            "same": ("They say the same", "Merge them into one entry"),
            "update": ("The newer is right", "It replaces the older one"),
            "distinct": ("Both are true", "Keep them side by side"),
        },
    ),
    PROMOTION: Prompt(
        "Are these the same rule?",
        "A rule that several projects follow is shared with all of them.",
        ("One rule", "The other"),
        {
            "same": ("Yes, one rule", "Count them together"),
            "distinct": ("No, they differ", "Each stays where it is"),
        },
    ),
    REVIVE: Prompt(
        "Should this be remembered again?",
        "It was forgotten, and an agent has now said it again.",
        ("Forgotten", "Said again"),
        {
            "accept": ("Remember it again", "Agents will be told it"),
            "reject": ("Keep it forgotten", "You will not be asked again"),
        },
    ),
    TRANSCRIPT: Prompt(
        "Should your agents remember this?",
        "It was picked up from a conversation, and stays on this computer unless you keep it.",
        ("From a conversation", ""),
        {"accept": ("Remember it", "Agents will be told it"), "reject": ("Drop it", "It is not kept")},
    ),
    LOSS: Prompt(
        "Did you mean to delete these?",
        "They vanished from a file all at once, which looked like an accident, so they were put back.",
        ("Put back", ""),
        {
            "accept": ("Yes, delete them", "They are forgotten"),
            "reject": ("No, keep them", "Nothing changes"),
        },
    ),
    RETIRE: Prompt(
        "Replace all of these at once?",
        "One dream would have replaced a large part of the memory, so it waits for you.",
        ("Older", "Newer"),
        {
            "accept": ("Replace them", "The newer ones take over"),
            "reject": ("Keep old and new", "Nothing is replaced"),
        },
    ),
}


def prompt(asked: Asked) -> Prompt:
    usual = _PROMPTS[asked.type]
    if asked.type == PAIR and asked.entries[0].project != asked.entries[-1].project:
        exception = ("The project is an exception", "Keep both, and note that it departs")
        return usual._replace(answers=usual.answers | {"update": exception})
    return usual


def place(layer: Layer) -> str:
    return layer or "All projects"


def agent(name: str) -> str:
    return _AGENTS.get(name, name)


def summary(report: Report) -> str:
    """A run in one sentence."""
    tally = Counter(line.action for line in report.lines)
    parts = [
        count(tally[action], one, several or one)
        for action, (_, one, several) in CHANGES.items()
        if tally[action]
    ]
    changes = " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:]))) or "nothing changed"
    events = report.counts["events"]
    return sentence(f"read {count(events, 'note')}: {changes}" if events else changes)


def reason(text: str) -> str:
    """A recorded reason, without its ids."""
    for pattern, plain in _REASONS.items():
        text = re.sub(pattern, plain, text)
    return text


def advice(hint: str) -> str:
    """A hint, less the parts that name a command: the page has buttons for those."""
    parts = (part for part in hint.split("; ") if not re.search(r"`dreamfold |\s--\w", part))
    return sentence("; ".join(parts))


def sentence(text: str) -> str:
    return text and text[0].upper() + text[1:] + "." * (not text.rstrip('"').endswith((".", "?", "!")))
