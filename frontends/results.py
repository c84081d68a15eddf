"""The results of a search or a recording as lines of text, for the command line and MCP alike."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ..memory.layout import Layer
from ..memory.recall.view import View
from ..memory.wording import count, shorten

if TYPE_CHECKING:
    from ..jobs.record import Recorded

_MOST_LISTED = 40


def result_lines(views: Iterable[View], project: Layer) -> str:
    """One line each. The layer is named unless it is `project`, where the reader is."""
    lines = []
    for view in views:
        layer = "" if project and view.project == project else view.project or "org"
        notes = (
            view.kind,
            layer,
            view.section and f"under {view.section}",
            "pending" * (view.status == "pending"),
        )
        lines.append(f"- {view.line(*notes)} [{view.id}]")
    return "\n".join(lines)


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
