"""An entry or a waiting event as readers see it: in lists, briefs, searches and JSON."""

from math import log2
from typing import TYPE_CHECKING, NamedTuple

from .. import clock, lines
from ..clock import Time
from ..events.event import TRANSCRIPT, Event
from ..layout import Layer

if TYPE_CHECKING:
    from ..ledger.entries import Entry

_DAY = 86_400


class View(NamedTuple):
    id: str
    text: str
    why: str
    kind: str
    project: Layer
    status: str
    seen: int
    first_seen: Time
    last_seen: Time
    refs: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()
    by_hand: bool = False
    until: Time = ""
    exception_to: str = ""
    section: str = ""
    """The text of the heading that a hand-written entry stands under."""
    file: str = ""
    digest: str = ""
    """Names this wording, so that an edit can tell whether the entry changed meanwhile."""

    def as_json(self) -> dict[str, object]:
        values: dict[str, object] = dict(zip(self._fields[:12], self, strict=False))
        values |= {
            "why": self.why or None,
            "first_seen": clock.to_second(self.first_seen),
            "last_seen": clock.to_second(self.last_seen),
            "refs": list(self.refs),
            "agents": list(self.agents),
        }
        extras = {"until": self.until and clock.to_second(self.until), "exception_to": self.exception_to}
        return values | {key: value for key, value in extras.items() if value}

    @property
    def rank(self) -> float:
        """Higher for what is recent. Twice the sessions are worth two weeks, a person's hand a month."""
        days = 14 * log2(max(self.seen, 1)) + 30 * self.by_hand
        return clock.to_datetime(self.last_seen).timestamp() + days * _DAY

    def line(self, *notes: str) -> str:
        """The statement with its reason and its notes, as a curated file has it."""
        at = "" if self.by_hand else self.first_seen
        usual = lines.notes_for(self.kind, at, self.until, self.exception_to)
        return lines.compose(self.text, self.why, [*usual, *filter(None, notes)])


def view_of(entry: "Entry") -> View:
    backing = entry.backing()
    times = [item.at for item in backing] or [entry.at]
    return View(
        entry.id,
        entry.text,
        entry.why,
        entry.kind,
        entry.project,
        entry.status,
        len({item.session for item in backing}) or 1,
        min(entry.at, *times),
        max(times),
        tuple(sorted({item.ref for item in backing if item.ref})),
        tuple(sorted({item.agent for item in backing})),
        entry.by_hand,
        entry.until,
        entry.exception_to,
        section_title(entry.section),
        entry.file,
        entry.digest,
    )


def view_of_event(event: Event) -> View:
    status = "candidate" if event.origin == TRANSCRIPT else "pending"
    refs = (event.ref,) if event.ref else ()
    statement = (event.id, event.text, event.why, event.kind, event.project, status)
    return View(*statement, 1, event.at, event.at, refs, (event.agent,), until=event.until)


def section_title(heading: str) -> str:
    return heading.partition("\n")[0].strip("# \t")
