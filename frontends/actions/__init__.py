"""What can be done with the memory, described once for the command line, MCP and the Python API.

An action is a function of a `Call`. Its signature and docstring are its options, schema and help.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ...memory.events.caller import Caller
from ...memory.home import Home
from ...memory.index.view import Doubt, View
from ...memory.layout import Layer
from ...memory.recall.formatting import advice_on, entry_lines, other_side, with_doubts
from ...memory.wording import count, shorten

if TYPE_CHECKING:
    from ...jobs.record import Recorded
    from ...memory.recall.search import Searcher

_MOST_LISTED = 40


class Call(NamedTuple):
    home: Home
    caller: Caller
    searcher: "Searcher | None" = None
    """One that a server keeps between searches, with its model loaded."""


class Shown(NamedTuple):
    value: Any
    """What `--json` prints and the API returns."""
    text: str
    warnings: Sequence[str] = ()
    result: Any = None
    """The job's own result, for a command that tells a person more than `text` does."""


# The results of a search or a recording as lines of text, for the command line and MCP alike.


def result_lines(views: Iterable[View], project: Layer) -> str:
    """The layer is named unless it is `project`, where the reader is. Entries in doubt stand together."""
    found = {view.id: view for view in views}
    lines: list[str] = []
    shown: set[str] = set()

    def lines_of(view: View) -> str:
        layer = "org" if view.project is None and project is None else ""
        return entry_lines(view, project, view.kind, layer, "pending" * (view.status == "pending"))

    def find(view: View, doubt: Doubt) -> View:
        return found.get(doubt.id) or other_side(view, doubt)

    for view in found.values():
        if view.id not in shown:
            text, together = with_doubts(view, lines_of, find, shown)
            lines.append(text)
            shown.update(one.id for one in together)
    return "\n".join([*lines, *advice_on(found.values())])


def recorded_lines(recorded: "Recorded") -> tuple[list[str], list[tuple[str, str]]]:
    """The lines, and the ids of each event and similar entry that they show."""
    lines, related = [f"Recorded {count(len(recorded.events), 'statement')}."], []
    for event in recorded.events[:_MOST_LISTED]:
        lines.append(f"{event.id}  {event.project or 'org'} {event.kind}: {shorten(event.text)}")
        for view in recorded.similar.get(event.id, ()):
            if view.id not in (*event.supersedes, *event.closes):
                layer = " (org)" if event.project and not view.project else ""
                lines.append(f"  similar {view.id}{layer}: {shorten(view.text, 300)}")
                related.append((event.id, view.id))
    return lines, related
