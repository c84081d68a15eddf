"""A statement as the forms hold it, so that what was typed can be shown again whatever goes wrong."""

from typing import NamedTuple

from ...memory import clock
from ...memory.events.item import Item
from ...memory.recall.view import View
from .visit import Visit


class Draft(NamedTuple):
    """The fields have the names of the form's, and of an item's keys."""

    text: str
    why: str = ""
    paths: str = ""
    """One on each line, as are the cues."""
    cues: str = ""
    steps: str = ""
    until: str = ""
    this_machine: bool = False
    pin: bool = False

    def attributes(self) -> dict[str, object]:
        given: dict[str, object] = {name: getattr(self, name) for name in _ATTRIBUTES}
        return given | {"paths": _lines(self.paths), "cues": _lines(self.cues)}

    def changed_from(self, other: "Draft") -> dict[str, object]:
        """Only these are sent, since a field cannot hold the hour of an end date or another machine."""
        before = other.attributes()
        return {name: value for name, value in self.attributes().items() if value != before[name]}

    def item(self, kind: str, *, org: bool) -> Item:
        return Item(self.text, kind, self.why, org)._replace(**self.attributes())  # type: ignore[arg-type]


_ATTRIBUTES = Draft._fields[2:]


def draft_of(view: View) -> Draft:
    has = view.attributes
    paths, cues, until = "\n".join(has.paths), "\n".join(view.cues), clock.to_day(has.until)
    return Draft(view.text, view.why, paths, cues, has.steps, until, bool(has.machine), has.pinned)


def typed(visit: Visit, start: View | None = None) -> Draft:
    """What was sent. A form with only the text and its reason leaves the rest of `start` as it is."""
    if not visit.has("steps"):
        return (draft_of(start) if start else Draft(""))._replace(text=visit["text"], why=visit["why"])
    return Draft(
        text=visit.as_typed("text").strip(),
        why=visit["why"],
        paths=visit.as_typed("paths").strip(),
        cues=visit.as_typed("cues").strip(),
        steps=visit.as_typed("steps").strip("\n"),
        until=visit["until"],
        this_machine=bool(visit["this_machine"]),
        pin=bool(visit["pin"]),
    )


def _lines(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.splitlines())))
