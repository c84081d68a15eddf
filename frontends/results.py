"""Search results as the text that people and agents read."""

from collections.abc import Iterable

from ..memory.layout import Layer
from ..memory.view import View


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
