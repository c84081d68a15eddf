"""What a block that a person wrote or changed means as an entry."""

import re
from typing import NamedTuple

from .. import clock, ids, layout, lines
from ..attributes import Attributes
from ..clock import Time
from ..errors import InputError
from ..statement import as_lines, one_line
from . import lead_in
from .blocks import HEADING, Block, heading_text, is_numbered, starts_a_list
from .markup import unescaped

_DATE = re.compile(r"(?<!until )(?<!until: )\b\d{4}-\d\d-\d\d\b", re.IGNORECASE)
_KIND_CUES = {
    "rule": re.compile(r"\b(rules?|conventions?|guidelines?|polic(y|ies))\b", re.IGNORECASE),
    "decision": re.compile(r"\b(decisions?|adrs?)\b|决策", re.IGNORECASE),
    "thread": re.compile(r"\b(open questions|next steps|todos?|in progress)\b", re.IGNORECASE),
    "debt": re.compile(r"\b(debt|known issues)\b", re.IGNORECASE),
}


class Written(NamedTuple):
    text: str
    why: str
    attributes: Attributes


def read_block(block: Block, *, ours: bool = False, recorded: str = "") -> Written:
    """What a block states. `ours` says that it began as a line that we wrote; see `lines.read_line`."""
    ours = ours or bool(block.id)
    head, steps = split_steps(block, ours=ours)
    line = one_line(as_one_line(block.shape, head))
    line = line if ours else unescaped(line)
    if block.shape == "item":
        text, why, attributes = lines.read_line(line, ours=ours, recorded=recorded)
    else:
        (text, attributes), why = lines.read_notes(line), ""
    if steps:
        attributes = attributes._replace(steps=as_lines(lines.read_steps(lines.ID_MARK.sub("", steps))))
    return Written(f"{block.governing} {text}".strip(), why, attributes)


def split_steps(block: Block, *, ours: bool = False) -> tuple[str, str]:
    """The markdown of the statement, and that of the procedure under it, if it has one."""
    if "\n" not in block.raw:
        return block.raw, ""
    parts = list(lines.code_parts(block.raw))
    code = next(
        (n for n, (line, part) in enumerate(parts) if part != "prose" or lines.KEEP_FORMAT in line), None
    )
    below = next((n for n, (line, _) in enumerate(parts) if n and _ends_a_paragraph(line)), len(parts))
    start = code if block.shape == "section" else min(below, len(parts) if code is None else code)
    raw = [line for line, _ in parts]
    head, rest = "\n".join(raw[:start]).rstrip(), "\n".join(raw[start:]).strip("\n")
    if not (start and rest.strip() and lines.body_of(head)):
        return block.raw, ""
    is_list = bool(lines.BULLET.match(rest))
    is_procedure = is_list and (
        lead_in.names_a_procedure(lines.body_of(head)) or (is_numbered(rest) and not lead_in.forbids(head))
    )
    return (head, rest) if ours or code is not None or is_procedure else (block.raw, "")


def _ends_a_paragraph(line: str) -> bool:
    return not line.strip() or starts_a_list(line)


def as_one_line(shape: str, markdown: str) -> str:
    """What the markdown says, without the marks of its shape."""
    if shape == "row":
        return lines.body_of(markdown).strip("| ")
    if shape != "section":
        return lines.body_of(markdown)
    title, *rest = markdown.split("\n")
    below = " ".join(f"{heading_text(line)}:" if HEADING.match(line) else line for line in rest)
    return f"{heading_text(title)} — {below}" if below.strip() else heading_text(title)


def hand_id(file: str, block: Block) -> str:
    return ids.derive(layout.layer_of(file), block.body)


def hand_kind(file: str, block: Block) -> str:
    """The file's kind. In a topical file, what its heading or its name suggests."""
    if kind := layout.kind_of(file):
        return kind
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", file.rpartition("/")[2])
    heading = block.raw.partition("\n")[0] if block.shape == "section" else block.section
    labels = (heading, name)
    return next((kind for label in labels for kind, cue in _KIND_CUES.items() if cue.search(label)), "fact")


def hand_time(block: Block, saved: Time) -> Time:
    """The past date that its heading or first line gives, else when its file was saved."""
    date = _DATE.search(block.section) or _DATE.search(block.raw.partition("\n")[0])
    if not date or date[0] >= clock.to_day(saved):
        return saved
    try:
        return clock.parse(date[0])
    except InputError:
        return saved
