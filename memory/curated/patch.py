"""Patch: makes a curated file agree with the entries, and leaves every other byte as it is.

A replacement takes the old line's place, and a new entry ends its section. A line moves only with its topic.
"""

from ... import templates
from .. import layout, lines
from ..ledger.entries import Entry
from ..ledger.fold import State
from .blocks import Block
from .governing import governs, listed_after
from .headings import Headings
from .locate import Places, Reading
from .markdown import Document
from .markup import same_words
from .placement import Insertion, place
from .showing import as_item, governing_of, markdown_of, shape_of, shows

_Changes = dict[int, tuple[int, list[str]]]
"""By the first line of a block: the line after it, and the lines that take its place."""


def new_file(file: str) -> bytes:
    """What a curated file holds before its first entry."""
    name = file.rpartition("/")[2].removesuffix(".md")
    layer, status = layout.layer_of(file), layout.status_of(file)
    return templates.render(
        "curated.md.j2", name=name, kind=layout.kind_of(file), layer=layer, status=status
    ).encode()


def patch(state: State, places: Places, file: str, data: bytes | None) -> bytes | None:
    """The file's bytes once it shows exactly its entries. None is a file that does not exist."""
    standing = places.standing(file)
    if data is None and not standing:
        return None
    before = new_file(file) if standing and not (data or b"").strip() else data or b""
    reading, as_items = places.read(file, before), set[Entry]()
    topics = Headings(file, reading.document, places.made_headings(file))
    while True:
        after = topics.without_empty(_patch(state, reading, file, standing, as_items, topics))
        if after == before or not any(entry.raw for entry in standing):
            return after
        # Hand-written markdown can run into a new neighbour, or come under words that were not meant for it.
        # A list item with an id cannot.
        governed = {entry: block.governing for block, entry in reading.found}
        intact = {
            entry
            for block, entry in places.read(file, after).found
            if entry
            and shows(block, entry)
            and (governing_of(entry) or block.governing in ("", governed.get(entry)))
        }
        fused = set(standing) - intact - as_items
        if not fused:
            return after
        as_items |= {entry for entry in fused if entry.raw} or fused


def _patch(
    state: State, reading: Reading, file: str, standing: list[Entry], as_items: set[Entry], topics: Headings
) -> bytes:
    document = reading.document
    missing = dict.fromkeys(standing)
    wrong: list[tuple[Block, Entry | None]] = []
    for block, entry in reading.found:
        is_shown = entry in missing and shows(block, entry) and entry not in as_items
        if entry and is_shown and not topics.excludes(block.section, entry):
            del missing[entry]
        elif entry or block.digest in reading.known:
            wrong.append((block, entry))

    changes: _Changes = {}
    # An entry's own line comes before that of an entry which it replaced.
    for block, entry in sorted(wrong, key=lambda found: found[1] not in missing):
        heir = state.successor(entry) if entry else None
        text = ""
        if heir in missing and _fits(block, heir, as_items) and not topics.excludes(block.section, heir):
            del missing[heir]
            text = _markdown(heir, block, as_items)
        changes[block.start] = (block.end, document.new_lines(text) if text else [])

    # Two people's wordings of one line stand together until somebody chooses.
    partners = {
        one: (entry, *entry.rival_edits)
        for entry in standing
        if entry.rival_edits
        for one in (entry, *entry.rival_edits)
    }
    for block, entry in reading.found:
        for partner in partners.get(entry, ()) if entry else ():
            if (
                partner in missing
                and _fits(block, partner, as_items)
                and not topics.excludes(block.section, partner)
            ):
                del missing[partner]
                own = changes.get(block.start, (0, document.lines[block.start : block.end]))[1]
                gap = "\n" if own and block.shape in ("paragraph", "section") else ""
                added = document.new_lines(gap + _markdown(partner, block, as_items))
                changes[block.start] = (block.end, own + added)

    additions: dict[int, list[Insertion]] = {}
    governing = {entry: "" if entry in as_items else governing_of(entry) for entry in missing}
    for insertion in place(document, file, governing, topics):
        additions.setdefault(insertion.line, []).append(insertion)
        changes.update({block.start: (block.end, []) for block in insertion.placeholders})
    changes.update({block.start: (block.end, []) for block in _idle_lead_ins(document, changes, additions)})
    return document.encode(_assemble(document, changes, additions, as_items))


def _idle_lead_ins(
    document: Document, changes: _Changes, additions: dict[int, list[Insertion]]
) -> list[Block]:
    """The lead-ins that lose the last line which they govern."""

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
    """Whether the entry can stand where the block does. A list item cannot be a row or a section."""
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
    document: Document,
    changes: _Changes,
    additions: dict[int, list[Insertion]],
    as_items: set[Entry],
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


def _insert(result: list[str], document: Document, insertion: Insertion, as_items: set[Entry]) -> None:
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
            follows_its_like = bool(result) and result[-1].lstrip().startswith("|")
        else:
            follows_its_like = shape_of(text) == shape_of(above) == "item" and "\n\n" not in above
        if not follows_its_like:
            _blank_line(result, document)
        result += document.new_lines(text)
        above = text


def _close_gap(result: list[str], document: Document, position: int) -> int:
    """After a removal, leave neither two blank lines nor two blocks that would read as one."""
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
