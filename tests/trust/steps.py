"""Steps that the tests of trust share."""

from dreamfold.memory.events.caller import Caller
from dreamfold.memory.events.event import TRANSCRIPT
from dreamfold.memory.events.item import Item
from dreamfold.memory.events.writing import record_event

FACTS = "projects/shop/memory/project_facts.md"
OLD, NEW = (f"The cache keeps pages for {minutes} minutes." for minutes in (5, 15))
OTHERS = [
    "Backups run nightly.",
    "Assets live in S3.",
    "Sessions expire after a week.",
    "The linter is ruff.",
]


def id_of(machine, text):
    return next(entry["id"] for entry in machine.entries("--all") if entry["text"] == text)


def brief(machine, project="shop"):
    return machine.json("brief", "--project", project)["text"]


def overheard(machine, text):
    """A candidate from a transcript, and its question's id."""
    return record_event(machine.home, Item(text), Caller("shop", "claude", "one"), origin=TRANSCRIPT).id


def question(machine, question_type):
    [asked] = (one for one in machine.json("review") if one["type"] == question_type)
    return asked


def doubt(machine, old=OLD, new=NEW):
    """Two entries in doubt, and their question's id."""
    machine.remember(old, agent="codex")
    machine.dream()
    machine.remember(new, agent="codex", at="2099-01-01")
    machine.dream()
    return question(machine, "pair")["id"]
