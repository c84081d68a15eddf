"""The marked blocks that are generated from the ledger: the latest entries, and each project's overview.

A file has at most one such block. The text around it is never changed.
"""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from heapq import nlargest

from ... import templates
from .. import clock, layout, lines
from ..attributes import BY_MODEL
from ..layout import Layer
from ..ledger.entries import Entry
from ..ledger.fold import State
from ..ledger.overview import OverviewSentence
from ..wording import shorten
from .document import DRAWN_END, DRAWN_START, Document

MOST_LINES = 149
_MOST_ENTRIES = 20
_MOST_LISTED = 8


def has_block(file: str) -> bool:
    """Whether this file is one that gets a generated block."""
    project = layout.layer_of(file)
    return file.lower() == (layout.overview_file(project) if project else layout.RECENT)


def without_block(data: bytes) -> bytes:
    return with_block(data, "")


def with_block(data: bytes, block: str) -> bytes:
    document = Document(data)
    above, below = _around_block(document)
    return document.encode(above + (document.new_lines("\n" + block) if block else []) + below)


def recent_block(state: State, data: bytes, private: frozenset[str]) -> str:
    """The block of the latest entries, newest first, limited so that the file stays within `MOST_LINES`."""
    above, below = _around_block(Document(data))
    free_lines = MOST_LINES - len(above) - len(below) - len(_render("recent.md.j2", rows=[]).split("\n")) - 1
    shown = (
        entry
        for entry in state.entries.values()
        if entry.status == "active" and not entry.by_hand and entry.project not in private
    )
    rows = [
        (clock.to_day(entry.at), entry.project or "org", entry.kind, _short(entry))
        for entry in nlargest(min(free_lines, _MOST_ENTRIES), shown, key=_recency)
    ]
    return _render("recent.md.j2", rows=rows) if rows else ""


def overview_blocks(state: State, written: Mapping[str, Sequence[OverviewSentence]]) -> dict[str, str]:
    """Each project's overview: a model's sentences from `written`, or else its topics, pins and threads."""
    projects: dict[str, list[Entry]] = {}
    for entry in state.entries.values():
        if entry.status == "active" and (entry.topic or _is_quoted(entry)) and (project := entry.project):
            projects.setdefault(project, []).append(entry)
    blocks = {project: _outline(entries) for project, entries in projects.items() if project not in written}
    for project, sentences in written.items():
        rows = [(_escaped(one.text), [entry.id for entry in one.entries]) for one in sentences]
        blocks[project] = _render("overview.md.j2", sentences=rows)
    return blocks


def quotes_entries(state: State, layers: Container[Layer]) -> bool:
    """Whether an overview in `layers` may quote an entry. Older versions would not purge the quote."""
    return any(
        _is_quoted(entry) and entry.status == "active" and entry.project and entry.project in layers
        for entry in state.entries.values()
    )


def _is_quoted(entry: Entry) -> bool:
    return entry.attributes.pinned or entry.kind == "thread"


def _outline(entries: Sequence[Entry]) -> str:
    def latest(chosen: list[Entry]) -> list[tuple[str, str]]:
        return [(_short(entry), entry.id) for entry in nlargest(_MOST_LISTED, chosen, key=_recency)]

    topics = Counter(sorted(entry.topic for entry in entries if entry.topic))
    return _render(
        "overview.md.j2",
        sentences=[],
        topics=_escaped(", ".join(topic for topic, _ in topics.most_common())),
        lists={
            "Pinned": latest([entry for entry in entries if entry.attributes.pinned]),
            "Open threads": latest([entry for entry in entries if entry.kind == "thread"]),
        },
    )


def _recency(entry: Entry) -> tuple[str, str]:
    return entry.at, entry.id


def _short(entry: Entry) -> str:
    return lines.compose(shorten(entry.text, 200), "", [BY_MODEL] if entry.is_by_model else [])


def _escaped(text: str) -> str:
    return lines.compose(text, "", [])


def _render(template: str, **values: object) -> str:
    return templates.render(template, start=DRAWN_START, end=DRAWN_END, **values).rstrip("\n")


def _around_block(document: Document) -> tuple[list[str], list[str]]:
    """The file's lines above and below its generated block."""
    block = next((block for block in document.blocks if block.shape == "drawn"), None)
    if block is None:
        return document.lines, []
    return document.lines[: document.start_with_gap(block)], document.lines[block.end :]
