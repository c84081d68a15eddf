"""Which worksheet a caller gets next."""

from collections.abc import Sequence

from ...memory.errors import InputError
from ...memory.events.caller import Caller
from ...memory.home import Home
from ...memory.layout import Layer
from ...memory.ledger.records import WORKSHEET, Unread
from ..change import Change, changing, looking
from ..correct.outcome import Corrected, begin, conclude
from .sheet import DEFAULT_BUDGET, LEAST_BUDGET, Worksheet, make_worksheet
from .unread import Backlog, backlog, closed_projects


def next_worksheet(
    home: Home, caller: Caller, *, all_projects: bool = False, budget: int | None = None
) -> Worksheet | None:
    """The next one for the caller, or None if nothing is unread. It changes nothing in the memory."""
    budget = DEFAULT_BUDGET if budget is None else budget
    if budget < LEAST_BUDGET:
        raise InputError(f"a budget of {budget} tokens is too small", f"give it {LEAST_BUDGET:,} or more")
    change = looking(home)
    work = backlog(change)
    waiting: list[Backlog] = [work[one] for one in _layers(change, caller, all_projects) if one in work]
    if not waiting:
        return None
    sheet = make_worksheet(change, waiting[0], budget)
    return sheet._replace(remaining=sheet.remaining + sum(len(one.entries) for one in waiting[1:]))


def read_again(home: Home, caller: Caller, *, all_projects: bool = False) -> Corrected:
    """Put every entry of the caller's layers into a worksheet again."""
    with changing(home) as change:
        draft, layers = begin(change, WORKSHEET, caller), _layers(change, caller, all_projects)
        own = (
            one for one in change.state.entries.values() if one.project in layers and one.status == "active"
        )
        draft.add_all([Unread(entry.id) for entry in own])
        return conclude(change, draft)


def _layers(change: Change, caller: Caller, all_projects: bool) -> Sequence[Layer]:
    """A private project is read only by a caller that is in it or names it, as with the brief."""
    own = change.state.names.layer(caller.project)
    if own and not all_projects:
        return [own] if caller.names_project else [own, None]
    others = {entry.project for entry in change.state.entries.values()} - closed_projects(change)
    return list(dict.fromkeys([own, None, *sorted(filter(None, others))]))
