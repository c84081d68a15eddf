"""Scores what the dream does to whole, real memories.

All the statements were true at the same time, so an ideal dream changes almost nothing. Each is recorded in
its own session, so that only the judge prevents a wrong merge or replacement.
"""

import json
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from dreamfold.memory.matching.text import terms

from .home import BenchHome, new_home
from .labelled import read_rows
from .scores import Share

_STILL_SAID = 0.7
"""A statement survives if its entry has at least this share of its content words."""
_START = datetime(2026, 1, 5, tzinfo=UTC)
_APART = timedelta(minutes=20)


class Action(NamedTuple):
    what: str
    """One of "merged", "replaced" and "skipped"."""
    statement: str
    holder: str
    """The text of the entry that took its place; empty if there is none."""

    @property
    def is_loss(self) -> bool:
        words = set(terms(self.statement))
        return len(words & set(terms(self.holder))) < _STILL_SAID * len(words)


class Aftermath(NamedTuple):
    statements: int
    actions: list[Action]
    questions: list[tuple[str, ...]]

    @property
    def lost(self) -> Share:
        return Share(sum(action.is_loss for action in self.actions), self.statements)

    @property
    def asked(self) -> Share:
        return Share(len(self.questions), self.statements)


def read_memories(path: Path) -> dict[str, list[str]]:
    """Each repository's unique statements, in file order."""
    memories: dict[str, dict[str, None]] = defaultdict(dict)
    for _, row in read_rows(path, "text"):
        memories[row.get("repo", path.stem)][row["text"]] = None
    return {repository: list(texts) for repository, texts in memories.items()}


def dream_memory(statements: list[str], *, models: bool, judge: str = "") -> Aftermath:
    items = [
        {"text": text, "ref": str(place), "session": str(place), "at": (_START + place * _APART).isoformat()}
        for place, text in enumerate(statements)
    ]
    with new_home(models=models, judge=judge) as home:
        home.run("wrap-up", "--project", "bench", stdin=json.dumps(items))
        home.run("dream", "--now", (_START + len(items) * _APART).isoformat())
        # A merged entry and the entry that absorbed it both refer to the statement. The one sorted last wins.
        entries = sorted(home.run("list", "--all"), key=lambda entry: entry["status"] != "merged")
        by_ref = {ref: entry for entry in entries for ref in entry["refs"]}
        actions = [_action(text, by_ref.get(str(place)), home) for place, text in enumerate(statements)]
        questions = [tuple(entry["text"] for entry in question["entries"]) for question in home.run("review")]
    return Aftermath(len(statements), [action for action in actions if action], questions)


def _action(statement: str, entry: dict[str, Any] | None, home: BenchHome) -> Action | None:
    if entry is None:
        return Action("skipped", statement, "")
    what = "replaced" if entry["status"] == "replaced" else "merged"
    if entry["status"] in ("replaced", "merged"):
        entry = home.run("why", entry["id"])["replaced_by"][-1]
    said = " ".join(filter(None, (entry["text"], entry["why"])))
    return None if what == "merged" and terms(said) == terms(statement) else Action(what, statement, said)
