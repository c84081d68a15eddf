"""The actions that record."""

from collections.abc import Sequence
from typing import Annotated, Literal

from ...jobs import record
from ...memory.events.item import Item
from . import Call, Shown, recorded_lines


def remember(call: Call, item: Item) -> Shown:
    """Record one thing that a later session would have to find out again, such as the user's correction.
    A thread is unfinished work; debt is a known shortcut. Never record secrets."""
    return _shown(record.remember(call.home, call.caller, item))


def wrap_up(call: Call, items: Sequence[object]) -> Shown:
    """Record what this session learned: decisions with their reasons, hard-won facts, the user's rules,
    unfinished threads. One claim an item, as in remember. Leave out what you were told or the code shows."""
    return _shown(record.wrap_up(call.home, call.caller, items))


def relate(
    call: Call,
    event: Annotated[str, "the id of the statement that you recorded"],
    verdict: Annotated[Literal["same", "update", "distinct"], "update: your statement replaces the entry"],
    id: Annotated[str, "the id of the similar entry"],
) -> Shown:
    """After recording, say how your statement stands to a similar entry."""
    relation = record.relate(call.home, call.caller, event, verdict, id)
    return Shown(relation._asdict(), f"Noted: {verdict}. The next dream applies it.")


def _shown(recorded: record.Recorded) -> Shown:
    """Its `result` is the ids of each event and similar entry that the text shows."""
    lines, related = recorded_lines(recorded)
    return Shown(recorded.as_json(), "\n".join(lines), recorded.warnings, related)
