"""What no language model has read yet, and how much the judge has been sent today."""

import json
from collections.abc import Container
from contextlib import suppress
from typing import NamedTuple

from ...memory import clock, local_layout
from ...memory.clock import Time
from ...memory.errors import DreamfoldError
from ...memory.files import read_file, write_file
from ...memory.home import Home
from ...memory.layout import Layer
from ...memory.ledger.entries import Entry, Question
from ...memory.ledger.privacy import shared_from_private
from ...memory.policy.verdicts import is_future
from ...memory.projects.off import projects_off
from ...memory.prompts import open_store
from ..change import Change
from ..review import by_usefulness


class Backlog(NamedTuple):
    layer: Layer
    entries: list[Entry]
    """The latest first."""
    questions: list[Question]
    """The most useful first."""
    suspects: list[Entry]
    """The entries with a stale mark on their text that nobody has read."""
    prompts: int = 0
    """The number of unread prompts that a model may read."""

    @property
    def size(self) -> int:
        return len(self.entries) + self.prompts


def backlog(change: Change, with_code: Container[Layer]) -> dict[Layer, Backlog]:
    """The unread work of each layer that has any. Suspicions count only in the layers `with_code`."""
    found: dict[Layer, Backlog] = {}

    def of(layer: Layer) -> Backlog:
        return found.setdefault(layer, Backlog(layer, [], [], []))

    withheld = shared_from_private(change.home, change.state, change.private)
    unread = (entry for entry in change.state.entries.values() if entry.is_unread and entry not in withheld)
    for entry in sorted(unread, key=lambda entry: (entry.stated(), entry.id), reverse=True):
        of(entry.project).entries.append(entry)
    for entry in change.state.entries.values():
        is_open = entry.stale and entry.status == "active" and not entry.ruling_on(entry.suspicion)
        if is_open and entry.project and entry.project in with_code:
            of(entry.project).suspects.append(entry)
    closed = excluded_projects(change)
    for question in by_usefulness(change.state.open_questions()):
        layers = {entry.project for entry in question.entries}
        if question.is_read or question.needs_a_person or (len(layers) > 1 and layers & closed):
            continue
        if not any(entry in withheld or is_future(entry.stated(), change.now) for entry in question.entries):
            of(question.entries[-1].project).questions.append(question)
    # A damaged store must not hold up the entries. The dream and `status` report it.
    with suppress(DreamfoldError), open_store(change.home) as store:
        unread_prompts = store.count_unread()
        for layer in unread_prompts.keys() - projects_off(change.home):
            found[layer] = of(layer)._replace(prompts=unread_prompts[layer])
    return found


def excluded_projects(change: Change) -> frozenset[str]:
    """The projects that are never sent to a judge: those that are private or switched off."""
    return change.private | projects_off(change.home)


def judges_backlog(change: Change) -> list[Backlog]:
    """The part of the backlog that may be sent to the model in the `judge` setting."""
    if not change.settings.judge:
        return []
    closed, reads = excluded_projects(change), change.settings.judge_reads
    with_code = {entry.project for entry in change.state.entries.values()} if reads == "code" else ()
    work = [one for one in backlog(change, with_code).values() if one.layer not in closed]
    if change.settings.judge_reads_entries:
        return work
    return [one._replace(entries=[]) for one in work if one.questions or one.prompts]


class Usage(NamedTuple):
    """What this machine has sent to the judge today, and the result of the last call."""

    day: str
    tokens: int = 0
    pairs: int = 0
    called: Time = ""
    failure: str = ""
    failed_on: str = ""
    """A digest of the name of the layer whose worksheet failed. That layer is sent last next time."""


def read_usage(home: Home, now: Time) -> Usage:
    today = clock.to_day(now)
    with suppress(ValueError, TypeError):
        usage = Usage(**json.loads(read_file(home.local / local_layout.JUDGE_USAGE) or b""))
        return usage if usage.day == today else usage._replace(day=today, tokens=0, pairs=0)
    return Usage(today)


def write_usage(home: Home, usage: Usage) -> None:
    write_file(home.local / local_layout.JUDGE_USAGE, json.dumps(usage._asdict()).encode(), durable=False)
