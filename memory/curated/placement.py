"""Where a new entry goes in a curated file: at the end of its section."""

import re
from collections import defaultdict

from .. import clock, layout, lines
from ..ledger.entries import Entry
from .markdown import Block, Document, heading_level, heading_text, says_none_yet

# For each kind, the heading that we add to a file that has sections, then others that will do.
_HEADINGS = {
    "fact": ("Facts", "Notes"),
    "decision": ("Decisions",),
    "rule": ("Rules", "Standing Rules", "Conventions"),
    "thread": ("Open", "Open Threads", "Active", "Active Threads"),
    "debt": ("Debt", "Open", "Open Debt"),
    "event": ("Events",),
}
_DAY_HEADING = re.compile(r"## (\d{4}-\d\d-\d\d)")


class Insertion:
    """Entries that go in at one line of a file, under a heading that may have to be added."""

    def __init__(self, line: int, heading: str = "", after: Block | None = None) -> None:
        self.line, self.heading, self.after = line, heading, after
        self.entries: list[Entry] = []
        self.placeholders: list[Block] = []


def place(document: Document, file: str, entries: list[Entry]) -> list[Insertion]:
    if not entries:
        return []
    sections: dict[str, list[Block]] = defaultdict(list)
    for block in document.blocks:
        if block.shape == "heading" and heading_level(block.raw) > 1:
            sections[block.raw.strip()].append(block)
        elif block.shape == "section":
            sections["\n"].append(block)
        else:
            sections[block.section].append(block)
    headings = [heading for heading in sections if heading.strip()]
    days = [day[1] for heading in headings if (day := _DAY_HEADING.fullmatch(heading))]
    is_flat = not headings and "\n" not in sections

    insertions: dict[str, Insertion] = {}
    for entry in entries:
        if entry.raw.lstrip().startswith("#") and "\n" in entry.raw:
            heading = "\n"
        elif entry.section or entry.raw:
            heading = entry.section
        elif is_flat or (layout.status_of(file) == "closed" and not headings):
            heading = ""
        elif days and entry.kind in lines.DATED_KINDS:
            heading = f"## {clock.to_day(entry.at)}"
        else:
            heading = _heading_for(entry.kind, headings)
        if heading not in insertions:
            insertions[heading] = _insertion(document, heading, sections, days)
        insertions[heading].entries.append(entry)
    # At one line, what ends the section above comes before any new heading, and new days keep their order.
    found = sorted(
        insertions.items(), key=lambda item: item[0] if days else "", reverse=_is_newest_first(days)
    )
    return [insertion for heading, insertion in sorted(found, key=lambda item: _rank(*item))]


def _rank(heading: str, insertion: Insertion) -> tuple[int, bool, bool]:
    return insertion.line, heading == "\n", bool(insertion.heading)


def _heading_for(kind: str, headings: list[str]) -> str:
    present = {heading_text(heading).lower(): heading for heading in reversed(headings)}
    return next(
        (present[name.lower()] for name in _HEADINGS[kind] if name.lower() in present),
        f"## {_HEADINGS[kind][0]}",
    )


def _is_newest_first(days: list[str]) -> bool:
    return len(days) > 1 and days[0] > days[-1]


def _insertion(
    document: Document, heading: str, sections: dict[str, list[Block]], days: list[str]
) -> Insertion:
    end_of_file = document.blocks[-1].end if document.blocks else 0
    if heading == "\n":
        return Insertion(end_of_file)
    blocks = sections.get(heading)
    if not blocks:
        day = _DAY_HEADING.fullmatch(heading)
        older = [other for other in days if day and other < day[1]] if _is_newest_first(days) else []
        line = sections[f"## {older[0]}"][0].start if older else end_of_file if heading else 0
        insertion = Insertion(line, heading)
        insertion.placeholders = list(filter(says_none_yet, sections.get("", ())))
        return insertion
    content = [block for block in blocks if block.shape not in ("layout", "recent", "heading")]
    last = (content or [block for block in blocks if block.shape != "recent"] or blocks)[-1]
    insertion = Insertion(last.end, after=last)
    insertion.placeholders = list(filter(says_none_yet, blocks))
    return insertion
