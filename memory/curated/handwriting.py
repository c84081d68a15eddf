"""What a block that a person wrote means as an entry."""

import re

from .. import clock, ids, layout, lines
from ..clock import Time
from ..errors import InputError
from ..statement import one_line
from .markdown import Block, plain_text

_DATE = re.compile(r"\b\d{4}-\d\d-\d\d\b")
_KIND_CUES = {
    "rule": re.compile(r"\b(rules?|conventions?|guidelines?|polic(y|ies))\b", re.IGNORECASE),
    "decision": re.compile(r"\b(decisions?|adrs?)\b|决策", re.IGNORECASE),
    "thread": re.compile(r"\b(open questions|next steps|todos?|in progress)\b", re.IGNORECASE),
    "debt": re.compile(r"\b(debt|known issues)\b", re.IGNORECASE),
}


def hand_id(file: str, block: Block) -> str:
    return ids.derive(layout.layer_of(file), block.body)


def hand_statement(block: Block, *, ours: bool = False) -> tuple[str, str]:
    """The text and the reason. `ours` says that the block began as a line that we wrote."""
    if block.shape != "item":
        return one_line(plain_text(block)), ""
    return lines.decompose(one_line(block.body), ours=ours or bool(block.id))


def hand_kind(file: str, block: Block) -> str:
    """The file's kind. In a topical file, what its heading or its name suggests."""
    if kind := layout.kind_of(file):
        return kind
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", file.rpartition("/")[2])
    labels = (block.section or block.raw.partition("\n")[0] * (block.shape == "section"), name)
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
