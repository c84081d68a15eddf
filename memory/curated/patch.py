"""Patches a curated file so that it agrees with the entries, and leaves every other byte unchanged.

A replacement takes the old line's place, and a line moves only when its topic changes. A new entry goes at
the end of its section, but never under an unrelated lead-in or into an unclosed fence or comment.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from ... import templates
from .. import clock, layout, lines
from ..ledger.entries import Entry
from ..ledger.fold import State
from .blocks import Block, heading_text, is_subheading, says_none_yet
from .document import Document
from .entry_blocks import as_item, governing_of, markdown_of, shape_of, shows
from .headings import DAY_HEADING, KIND_HEADINGS, Headings, heading_key, path_of
from .inline_text import same_words
from .lead_ins import as_prefix, forbids, governing_words, governs, listed_after
from .locate import EntryLocator, LocatedFile

_OWN_SECTION = "\n"
"""A dummy heading for the entries that are whole sections, and so bring their own heading."""

_Changes = dict[int, tuple[int, list[str]]]
"""Maps a block's first line to the line after the block, and to the lines that replace the block."""


@dataclass
class _Insertion:
    """Entries to insert at one line of a file, with the heading and lead-in to add above them, if any."""

    line: int
    heading: str = ""
    after: Block | None = None
    lead_in: str = ""
    joins_a_list: bool = False
    """Whether the entries go under a lead-in that is already in the file."""
    placeholders: list[Block] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)


def patch(state: State, locator: EntryLocator, file: str, data: bytes | None) -> bytes | None:
    """The file's bytes, changed to show exactly its entries. None means that the file does not exist."""
    expected = locator.standing(file)
    if data is None and not expected:
        return None
    before = new_file(file) if expected and not (data or b"").strip() else data or b""
    located, as_items = locator.read(file, before), set[Entry]()
    topics = Headings(file, located.document, locator.made_headings(file))
    while True:
        after = topics.without_empty(_patch(state, located, file, expected, as_items, topics))
        if after == before or not any(entry.raw for entry in expected):
            return after
        # Hand-written markdown can join a new neighbour or end up under the wrong lead-in. Retry with such
        # entries as list items with an id, which parse the same anywhere.
        governed = {entry: block.governing for block, entry in located.found}
        intact = {
            entry
            for block, entry in locator.read(file, after).found
            if entry
            and shows(block, entry)
            and (governing_of(entry) or block.governing in ("", governed.get(entry)))
        }
        broken = set(expected) - intact - as_items
        if not broken:
            return after
        as_items |= {entry for entry in broken if entry.raw} or broken


def new_file(file: str) -> bytes:
    """The content of a curated file before its first entry."""
    name = file.rpartition("/")[2].removesuffix(".md")
    layer, status = layout.layer_of(file), layout.status_of(file)
    return templates.render(
        "curated.md.j2", name=name, kind=layout.kind_of(file), layer=layer, status=status
    ).encode()


def _patch(
    state: State,
    located: LocatedFile,
    file: str,
    expected: list[Entry],
    as_items: set[Entry],
    topics: Headings,
) -> bytes:
    """Patch the file once. The entries in `as_items` are written as list items with an id."""
    document = located.document
    missing = dict.fromkeys(expected)
    outdated: list[tuple[Block, Entry | None]] = []
    for block, entry in located.found:
        is_shown = entry in missing and shows(block, entry) and entry not in as_items
        if entry and is_shown and not topics.excludes(block.section, entry):
            del missing[entry]
        elif entry or block.digest in located.known:
            outdated.append((block, entry))

    def can_replace(block: Block, entry: Entry) -> bool:
        return (
            entry in missing and _fits(block, entry, as_items) and not topics.excludes(block.section, entry)
        )

    changes: _Changes = {}
    # Prefer to rewrite an entry's own line rather than the line of an entry that it replaced.
    for block, entry in sorted(outdated, key=lambda found: found[1] not in missing):
        successor = state.successor(entry) if entry else None
        text = ""
        if successor and can_replace(block, successor):
            del missing[successor]
            text = _markdown(successor, block, as_items)
        changes[block.start] = (block.end, document.new_lines(text) if text else [])

    # Write rival edits (two machines' edits of one line) next to each other until someone picks one.
    partners: dict[Entry | None, tuple[Entry, ...]] = {
        one: (entry, *entry.rival_edits)
        for entry in expected
        if entry.rival_edits
        for one in (entry, *entry.rival_edits)
    }
    for block, entry in located.found:
        for partner in partners.get(entry, ()):
            if can_replace(block, partner):
                del missing[partner]
                own = changes.get(block.start, (0, document.lines[block.start : block.end]))[1]
                gap = "\n" if own and block.shape in ("paragraph", "section") else ""
                added = document.new_lines(gap + _markdown(partner, block, as_items))
                changes[block.start] = (block.end, own + added)

    additions: dict[int, list[_Insertion]] = {}
    governing = {entry: "" if entry in as_items else governing_of(entry) for entry in missing}
    for insertion in _plan_insertions(document, file, governing, topics):
        additions.setdefault(insertion.line, []).append(insertion)
        changes.update({block.start: (block.end, []) for block in insertion.placeholders})
    changes.update({block.start: (block.end, []) for block in _unused_lead_ins(document, changes, additions)})
    return document.encode(_assemble(document, changes, additions, as_items))


def _plan_insertions(
    document: Document, file: str, entries: dict[Entry, str], topics: Headings
) -> list[_Insertion]:
    """Decide where to insert each entry. `entries` maps an entry to the lead-in that it needs, or ""."""
    if not entries:
        return []
    sections: dict[str, list[Block]] = defaultdict(list)
    for block in document.blocks:
        if is_subheading(block):
            sections[block.raw.strip()].append(block)
        elif block.shape == "section":
            sections[_OWN_SECTION].append(block)
        else:
            sections[block.section].append(block)
    headings = [heading for heading in sections if heading.strip() and not topics.is_made(heading)]
    days = [day[1] for heading in headings if (day := DAY_HEADING.fullmatch(heading))]
    literal = list(document.literal_ranges())
    is_flat = not headings and _OWN_SECTION not in sections
    for block in document.blocks:
        if block.path not in ("", block.section, block.raw.strip()) and block.shape != "section":
            sections[block.path].append(block)
    spellings = {heading_key(heading): heading for heading in sections if heading.strip()}

    insertions: dict[tuple[str, str], _Insertion] = {}
    for entry, governing in entries.items():
        if entry.raw.lstrip().startswith("#") and "\n" in entry.raw:
            heading = _OWN_SECTION
        elif wanted := topics.wanted_by(entry):
            heading = wanted
        elif (entry.section or entry.raw) and not topics.excludes(entry.section, entry):
            path = path_of(entry)
            heading = path if path in sections else spellings.get(heading_key(path), path)
        elif is_flat or (layout.status_of(file) == "closed" and not headings):
            heading = ""
        elif days and entry.kind in lines.DATED_KINDS:
            heading = f"## {clock.to_day(entry.at)}"
        else:
            heading = _heading_for(entry.kind, headings)
        if (heading, governing) not in insertions:
            insertion = _end_of_governed_list(sections.get(heading, []), governing)
            if insertion is None:
                insertion = _insertion_under(document, heading, sections, days)
                nearest = sections[heading][0].section if sections.get(heading) else heading
                insertion.lead_in = governing.removeprefix(_ban_of(nearest)).strip()
            insertions[heading, governing] = _outside_open_block(document, literal, insertion)
        insertions[heading, governing].entries.append(entry)
    return _in_order(insertions, days)


def _in_order(insertions: dict[tuple[str, str], _Insertion], days: list[str]) -> list[_Insertion]:
    """Sort the insertions by line. At one line, additions to the section above come before new headings."""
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
        if insertion.heading in added:
            insertion.heading = ""
        added.add(insertion.heading)
    return ordered


def _ban_of(heading: str) -> str:
    words = heading_text(heading)
    return as_prefix(words) if forbids(words) else ""


def _end_of_governed_list(blocks: list[Block], governing: str) -> _Insertion | None:
    """An insertion at the end of the list whose items have the prefix `governing`, if `blocks` has one."""
    if not governing:
        return None
    for block in reversed(blocks):
        own = governing_words(block) if block.shape in ("lead-in", "paragraph") else block.governing
        if same_words(own, governing):
            return _Insertion(block.end, after=block, joins_a_list=True)
    return None


def _outside_open_block(document: Document, literal: list[range], insertion: _Insertion) -> _Insertion:
    """Move the insertion above the fence or comment that it would be inside, if there is one."""
    around = next((one for one in literal if one.start < insertion.line < one.stop), None)
    if around is None:
        return insertion
    # Leave out the new heading, or the rest of the existing section would end up under it.
    moved = _insertion_after([block for block in document.blocks if block.end <= around.start])
    moved.lead_in = insertion.lead_in or (
        insertion.after.lead_in if insertion.joins_a_list and insertion.after else ""
    )
    return moved


def _insertion_after(blocks: list[Block]) -> _Insertion:
    """An insertion after the last block. If `blocks` ends in a list with a lead-in, above that lead-in."""
    end = len(blocks)
    for position in reversed(range(end)):
        block = blocks[position]
        if block.shape == "lead-in" or (block.shape == "paragraph" and governs(blocks, position)):
            end = position
        elif not block.lead_in and block.shape not in ("layout", "placeholder"):
            break
    return _Insertion(blocks[end - 1].end, after=blocks[end - 1]) if end else _Insertion(0)


def _heading_for(kind: str, headings: list[str]) -> str:
    present = {heading_text(heading).lower(): heading for heading in reversed(headings)}
    return next(
        (present[name.lower()] for name in KIND_HEADINGS[kind] if name.lower() in present),
        f"## {KIND_HEADINGS[kind][0]}",
    )


def _is_newest_first(days: list[str]) -> bool:
    return len(days) > 1 and days[0] > days[-1]


def _insertion_under(
    document: Document, heading: str, sections: dict[str, list[Block]], days: list[str]
) -> _Insertion:
    end_of_file = document.blocks[-1].end if document.blocks else 0
    if heading == _OWN_SECTION:
        return _Insertion(end_of_file)
    blocks = sections.get(heading)
    if not blocks:
        day = DAY_HEADING.fullmatch(heading)
        older = [other for other in days if day and other < day[1]] if _is_newest_first(days) else []
        line = sections[f"## {older[0]}"][0].start if older else end_of_file if heading else 0
        return _Insertion(line, heading, placeholders=_empty_notices(sections.get("", [])))
    content = [block for block in blocks if block.shape not in ("layout", "drawn", "heading")]
    last = (content or [block for block in blocks if block.shape != "drawn"] or blocks)[-1]
    insertion = _insertion_after([block for block in document.blocks if block.start <= last.start])
    insertion.placeholders = _empty_notices(blocks)
    return insertion


def _empty_notices(blocks: list[Block]) -> list[Block]:
    return [block for block in blocks if block.shape == "placeholder" and says_none_yet(block.body)]


def _unused_lead_ins(
    document: Document, changes: _Changes, additions: dict[int, list[_Insertion]]
) -> list[Block]:
    """The lead-ins that apply to no item once `changes` and `additions` are made."""

    def stays_governed(block: Block) -> bool:
        if any(insertion.joins_a_list for insertion in additions.get(block.end, ())):
            return True
        if block.start not in changes:
            return not block.id
        replacement = "".join(changes[block.start][1])
        return bool(replacement) and not lines.ID_MARK.search(replacement)

    blocks = document.blocks
    return [
        block
        for position, block in enumerate(blocks)
        if block.shape == "lead-in"
        and governs(blocks, position)
        and not any(stays_governed(blocks[one]) for one in listed_after(blocks, position))
    ]


def _fits(block: Block, entry: Entry, as_items: set[Entry]) -> bool:
    """Whether the entry can take the block's place: it needs the same lead-in and a compatible shape."""
    is_as_written = bool(entry.raw) and entry not in as_items
    if not same_words(governing_of(entry) if is_as_written else "", block.governing):
        return False
    shape = shape_of(entry.raw) if is_as_written else "item"
    return shape == block.shape or {shape, block.shape} == {"item", "paragraph"}


def _markdown(entry: Entry, beside: Block | None, as_items: set[Entry]) -> str:
    bullet = lines.BULLET.match(beside.raw) if beside and beside.shape == "item" else None
    lead = f"{bullet[1]}{bullet[2]} " if bullet and bullet[2] in "-*+" else "- "
    return as_item(entry, lead) if entry in as_items else markdown_of(entry, lead)


def _assemble(
    document: Document, changes: _Changes, additions: dict[int, list[_Insertion]], as_items: set[Entry]
) -> list[str]:
    result: list[str] = []
    position, size = 0, len(document.lines)
    while position <= size:
        for insertion in additions.get(position, ()):
            _insert(result, document, insertion, as_items)
        if position in additions and position < size and position not in changes:
            _keep_apart(result, document, position, always=True)
        if position in changes:
            position, replacement = changes[position]
            result += replacement
            if not replacement and position not in additions and position not in changes:
                position = _close_gap(result, document, position)
        else:
            result += document.lines[position : position + 1]
            position += 1
    return result


def _insert(result: list[str], document: Document, insertion: _Insertion, as_items: set[Entry]) -> None:
    above = (
        insertion.after.raw if insertion.after and insertion.after.shape in ("item", "placeholder") else ""
    )
    for opening in filter(None, (insertion.heading, insertion.lead_in)):
        _blank_line(result, document)
        result += document.new_lines(opening)
        above = ""
    for entry in insertion.entries:
        text = _markdown(entry, insertion.after, as_items)
        if shape_of(text) == "row":
            continues_above = bool(result) and result[-1].lstrip().startswith("|")
        else:
            continues_above = shape_of(text) == shape_of(above) == "item" and "\n\n" not in above
        if not continues_above:
            _blank_line(result, document)
        result += document.new_lines(text)
        above = text


def _close_gap(result: list[str], document: Document, position: int) -> int:
    """After a removal, drop a doubled blank line, or add one between blocks that would otherwise join."""
    if position < len(document.lines) and not document.plain[position].strip():
        if result and not result[-1].strip():
            result.pop()
    elif position < len(document.lines):
        _keep_apart(result, document, position, always=False)
    return position


def _keep_apart(result: list[str], document: Document, position: int, *, always: bool) -> None:
    line = document.plain[position]
    if line.strip() and (always or shape_of(line) == "paragraph"):
        _blank_line(result, document)


def _blank_line(result: list[str], document: Document) -> None:
    if result and result[-1].strip():
        result.append(document.newline)
