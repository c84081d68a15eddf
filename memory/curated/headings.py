"""Topics as headings: which headings of a file we created, and which heading each entry belongs under.

A heading counts as ours only if the ledger records that we created it. Only lines with an id are moved.
"""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import pairwise

from .. import layout, lines
from ..ledger.entries import Entry
from ..ranks import PERSON
from .blocks import HEADING, HEADING_PUNCTUATION, Block, heading_level, is_subheading
from .document import Document
from .inline_text import markup_free_key

_LEVEL = 2
DAY_HEADING = re.compile(r"## (\d{4}-\d\d-\d\d)")
# Where an entry goes in a file with a person's headings: under any of these, or else we add the first.
KIND_HEADINGS = {
    "fact": ("Facts", "Notes"),
    "decision": ("Decisions",),
    "rule": ("Rules", "Standing Rules", "Conventions"),
    "thread": ("Open", "Open Threads", "Active", "Active Threads"),
    "debt": ("Debt", "Open", "Open Debt"),
    "event": ("Events",),
}


def heading_for(topic: str) -> str:
    return "## " + topic.replace("<", "&lt;") if topic else ""


def topic_in(heading: str) -> str:
    return HEADING.sub("", heading.partition("\n")[0], count=1).strip()


@lru_cache(maxsize=1024)
def heading_key(heading: str) -> str:
    """A key for comparing headings that ignores their level, case, markup and final punctuation."""
    return re.sub(r" #+$", "", markup_free_key(heading)).casefold().rstrip(HEADING_PUNCTUATION)


def topic_key(topic: str) -> str:
    return heading_key(heading_for(topic))


def path_of(entry: Entry) -> str:
    """The `Block.path` of a line without an id. Once its headings have changed, its topic has the path."""
    has_no_id = bool(entry.raw) and not lines.ID_MARK.search(entry.raw)
    return heading_for(entry.topic) if has_no_id and entry.topic_by == PERSON else entry.section


def takes_topics(file: str) -> bool:
    """Whether `file` gets topic headings. The timeline, archives and files that a person named do not."""
    return layout.status_of(file) == "active" and layout.kind_of(file) not in (None, "event")


class Headings:
    def __init__(self, file: str, document: Document, made: Iterable[str]) -> None:
        """`made` has the topics for which we created a heading in this file."""
        self._file, self._document = file, document
        self._made = set(map(topic_key, made))
        self._present = [block.raw.strip() for block in document.blocks if is_subheading(block)]
        self._is_sorted = takes_topics(file) and not any(map(DAY_HEADING.fullmatch, self._present))

    def is_made(self, heading: str) -> bool:
        return heading_key(heading) in self._made and heading_level(heading) == _LEVEL

    def is_a_persons(self, heading: str) -> bool:
        """Whether the file has this heading, and we did not add it."""
        key = heading_key(heading)
        is_there = any(
            (heading_key(one), heading_level(one)) == (key, heading_level(heading)) for one in self._present
        )
        return is_there and not self.is_made(heading) and key != self._kind_heading

    def wanted_by(self, entry: Entry) -> str:
        """The heading for the entry's topic, as this file spells it; "" if no topic decides its place."""
        if not (entry.topic and self._can_move(entry)):
            return ""
        key = topic_key(entry.topic)
        if entry.topic_by == PERSON and key not in self._by_key:
            # A person chose this topic, so accept a heading of any level. Other topics use only `##`.
            return next((one for one in self._present if heading_key(one) == key), heading_for(entry.topic))
        return self._by_key.setdefault(key, heading_for(entry.topic))

    def excludes(self, heading: str, entry: Entry) -> bool:
        """Whether `heading` is wrong for the entry: it is not its topic's, or is ours and it has no topic."""
        if not (entry.topic or self._made) or not self._can_move(entry):
            return False
        return topic_key(entry.topic) != heading_key(heading) if entry.topic else self.is_made(heading)

    def without_empty(self, data: bytes) -> bytes:
        """Remove the headings that we added from `data`, if nothing is left under them."""
        if not self._made:
            return data
        document = Document(data, {block.digest for block in self._document.blocks})
        removable = self._made | {self._kind_heading}
        kept = list(document.lines)
        for block, following in reversed(list(pairwise([*document.blocks, None]))):
            if block and _is_empty_section(block, following) and heading_key(block.raw) in removable:
                del kept[document.start_with_gap(block) : block.end]
        return document.encode(kept)

    def _can_move(self, entry: Entry) -> bool:
        return self._is_sorted and (not entry.raw or bool(lines.ID_MARK.search(entry.raw)))

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {
            heading_key(heading): heading
            for heading in reversed(self._present)
            if heading_level(heading) == _LEVEL
        }

    @cached_property
    def _kind_heading(self) -> str | None:
        """The `heading_key` of the default heading, such as "Facts". None if a line under it has no id."""
        heading = heading_for(KIND_HEADINGS[layout.kind_of(self._file) or "fact"][0])
        under = [one for one in self._document.blocks if one.section == heading and one.shape != "heading"]
        return heading_key(heading) if under and all(block.id for block in under) else None


def _is_empty_section(block: Block, following: Block | None) -> bool:
    if block.shape != "heading" or heading_level(block.raw) != _LEVEL:
        return False
    if following is None:
        return True
    return following.shape in ("heading", "section") and heading_level(following.raw) <= _LEVEL
