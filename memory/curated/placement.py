"""Where a new entry goes in a curated file: at the end of its section, or of its topic's.

It never goes under words that do not govern it, nor into a fence or a comment that was left open.
"""

from collections import defaultdict

from .. import clock, layout, lines
from ..ledger.entries import Entry
from . import lead_in
from .blocks import Block, heading_level, heading_text
from .governing import governing_words, governs
from .headings import DAY_HEADING, KIND_HEADINGS, Headings
from .markdown import Document
from .markup import same_words
from .placeholders import says_none_yet

_OWN_SECTION = "\n"
"""Stands for a heading where the entry is a whole section."""


class Insertion:
    """Entries that go in at one line of a file, under a heading and a lead-in that may have to be added."""

    def __init__(self, line: int, heading: str = "", after: Block | None = None) -> None:
        self.line, self.heading, self.after = line, heading, after
        self.lead_in = ""
        self.joins_a_list = False
        """The entries go under a lead-in that is there already."""
        self.entries: list[Entry] = []
        self.placeholders: list[Block] = []


def place(document: Document, file: str, entries: dict[Entry, str], topics: Headings) -> list[Insertion]:
    """The insertions for some entries, each given with the words that govern it."""
    if not entries:
        return []
    sections: dict[str, list[Block]] = defaultdict(list)
    for block in document.blocks:
        if block.shape == "heading" and heading_level(block.raw) > 1:
            sections[block.raw.strip()].append(block)
        elif block.shape == "section":
            sections[_OWN_SECTION].append(block)
        else:
            sections[block.section].append(block)
    headings = [heading for heading in sections if heading.strip() and not topics.is_made(heading)]
    days = [day[1] for heading in headings if (day := DAY_HEADING.fullmatch(heading))]
    literal = list(document.literal_ranges())
    is_flat = not headings and _OWN_SECTION not in sections

    insertions: dict[tuple[str, str], Insertion] = {}
    for entry, governing in entries.items():
        if entry.raw.lstrip().startswith("#") and "\n" in entry.raw:
            heading = _OWN_SECTION
        elif wanted := topics.wanted_by(entry):
            heading = wanted
        elif (entry.section or entry.raw) and not topics.excludes(entry.section, entry):
            heading = entry.section
        elif is_flat or (layout.status_of(file) == "closed" and not headings):
            heading = ""
        elif days and entry.kind in lines.DATED_KINDS:
            heading = f"## {clock.to_day(entry.at)}"
        else:
            heading = _heading_for(entry.kind, headings)
        if (heading, governing) not in insertions:
            insertion = _joining(sections.get(heading, []), governing)
            if insertion is None:
                insertion = _insertion(document, heading, sections, days)
                insertion.lead_in = governing.removeprefix(_ban_of(heading)).strip()
            insertions[heading, governing] = _outside_open_block(document, literal, insertion)
        insertions[heading, governing].entries.append(entry)
    return _in_order(insertions, days)


def _in_order(insertions: dict[tuple[str, str], Insertion], days: list[str]) -> list[Insertion]:
    """At one line, what ends the section above comes before any new heading. New days keep their order."""
    headings = list(dict.fromkeys(heading for heading, _ in insertions))
    if days:
        headings.sort(reverse=_is_newest_first(days))

    def rank(key: tuple[str, str]) -> tuple[int, bool, bool, bool, int, bool]:
        heading, one = key[0], insertions[key]
        is_last = heading == _OWN_SECTION
        return (
            one.line,
            not one.joins_a_list,
            is_last,
            bool(one.heading),
            headings.index(heading),
            bool(one.lead_in),
        )

    ordered = [insertions[key] for key in sorted(insertions, key=rank)]
    added: set[str] = set()
    for insertion in ordered:
        heading, insertion.heading = (
            insertion.heading,
            "" if insertion.heading in added else insertion.heading,
        )
        added.add(heading)
    return ordered


def _ban_of(heading: str) -> str:
    words = heading_text(heading)
    return lead_in.as_prefix(words) if lead_in.forbids(words) else ""


def _joining(blocks: list[Block], governing: str) -> Insertion | None:
    """The end of the list that these words govern, if the section has one."""
    for block in reversed(blocks) if governing else ():
        own = governing_words(block) if block.shape in ("lead-in", "paragraph") else block.governing
        if same_words(own, governing):
            insertion = Insertion(block.end, after=block)
            insertion.joins_a_list = True
            return insertion
    return None


def _outside_open_block(document: Document, literal: list[range], insertion: Insertion) -> Insertion:
    around = next((one for one in literal if one.start < insertion.line < one.stop), None)
    if around is None:
        return insertion
    # It goes above, and without its heading, which would take the rest of that section under it.
    moved = _after([block for block in document.blocks if block.end <= around.start])
    moved.lead_in = insertion.lead_in or (
        insertion.after.lead_in if insertion.joins_a_list and insertion.after else ""
    )
    return moved


def _after(blocks: list[Block]) -> Insertion:
    """After the last of these blocks, or above it if it is part of a list that a paragraph governs."""
    end = len(blocks)
    for position in reversed(range(end)):
        block = blocks[position]
        if block.shape == "lead-in" or (block.shape == "paragraph" and governs(blocks, position)):
            end = position
        elif not block.lead_in and block.shape not in ("layout", "placeholder"):
            break
    return Insertion(blocks[end - 1].end, after=blocks[end - 1]) if end else Insertion(0)


def _heading_for(kind: str, headings: list[str]) -> str:
    present = {heading_text(heading).lower(): heading for heading in reversed(headings)}
    return next(
        (present[name.lower()] for name in KIND_HEADINGS[kind] if name.lower() in present),
        f"## {KIND_HEADINGS[kind][0]}",
    )


def _is_newest_first(days: list[str]) -> bool:
    return len(days) > 1 and days[0] > days[-1]


def _insertion(
    document: Document, heading: str, sections: dict[str, list[Block]], days: list[str]
) -> Insertion:
    end_of_file = document.blocks[-1].end if document.blocks else 0
    if heading == _OWN_SECTION:
        return Insertion(end_of_file)
    blocks = sections.get(heading)
    if not blocks:
        day = DAY_HEADING.fullmatch(heading)
        older = [other for other in days if day and other < day[1]] if _is_newest_first(days) else []
        line = sections[f"## {older[0]}"][0].start if older else end_of_file if heading else 0
        insertion = Insertion(line, heading)
        insertion.placeholders = _empty_notices(sections.get("", []))
        return insertion
    content = [block for block in blocks if block.shape not in ("layout", "drawn", "heading")]
    last = (content or [block for block in blocks if block.shape != "drawn"] or blocks)[-1]
    insertion = _after([block for block in document.blocks if block.start <= last.start])
    insertion.placeholders = _empty_notices(blocks)
    return insertion


def _empty_notices(blocks: list[Block]) -> list[Block]:
    return [block for block in blocks if block.shape == "placeholder" and says_none_yet(block.body)]
