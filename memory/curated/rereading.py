"""Completes the hand-written entries that an earlier release read only in part.

The first release ignored the notes on a new line, such as an end date. Later ones kept only the nearest
heading.
"""

import re
from collections.abc import Iterator

from ..files import decode
from ..ledger.entries import LIVE, Entry, wording_of
from ..ledger.fields import reword_record
from ..ledger.fold import State
from ..ledger.records import Add, Record, Reword, Topic
from ..ranks import PERSON
from .entry_blocks import block_of, read_block
from .headings import heading_key, topic_in
from .locate import EntryLocator
from .revisions import Versions

_MAY_NEST_HEADINGS = re.compile(r"\n *(?:###|# |=)")


def reread(state: State, files: Versions) -> list[Record]:
    """The records that add what is missing. There are none once they have been applied."""
    written = [entry for entry in state.entries.values() if entry.raw and entry.status in LIVE]
    records: list[Record] = [record for entry in written if (record := _with_its_notes(entry))]
    names = {entry.file for entry in written if entry.topic_by != PERSON}
    nested = {
        name: data for name in names if _MAY_NEST_HEADINGS.search(decode(data := files.get(name) or b""))
    }
    if nested:
        locator = EntryLocator(state)
        records += [topic for name in sorted(nested) for topic in _heading_paths(locator, name, nested[name])]
    return records


def _with_its_notes(entry: Entry) -> Reword | None:
    wordings = [run for run, record in entry.history if isinstance(record, Add | Reword)]
    if wordings[-1].format > 1:
        return None
    text, why, typed = read_block(block_of(entry))
    attributes = typed._replace(**entry.attributes.given())
    # Steps alone are no reason to change it: that release kept them in the statement.
    if attributes._replace(steps="") == entry.attributes:
        return None
    wanted = wording_of(entry)._replace(text=text, why=why, attributes=attributes)
    return reword_record(entry, wanted, PERSON, "its notes had not been read")


def _heading_paths(locator: EntryLocator, file: str, data: bytes) -> Iterator[Topic]:
    for block, entry in locator.read(file, data).found:
        if not entry or block.id or entry.topic_by == PERSON:
            continue
        if heading_key(block.path) not in map(heading_key, (block.section, entry.section)):
            yield Topic(entry.id, topic_in(block.path), PERSON, has_heading=True)
