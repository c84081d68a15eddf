"""The list item that we write for an entry, and how to read a statement back out of one."""

import re

from . import clock, ids
from .attributes import Attributes
from .clock import Time

ID_MARK = re.compile(rf"<!--\s*id:\s*([0-9a-z]{{{ids.ENTRY_LENGTH}}})\s*-->")
BULLET = re.compile(r"([ \t]*)([-*+•◦‣▪–]|\d{1,9}[.)])(?:[ \t\xa0]+|$)")
DATED_KINDS = ("decision", "thread", "debt", "event")

_NOTE = r"(?:\d{4}-\d\d-\d\d|until \d{4}-\d\d-\d\d|exception to org entry \w+)"
_NOTES = re.compile(rf" \({_NOTE}(?:; {_NOTE})*\)$")
_UNTIL = re.compile(r"[(;] ?until (\d{4}-\d\d-\d\d)[^()]*\)$")
_WHY = re.compile(r" (?:Why:|\*\*Why:\*\*|\*\*Why\*\*:) ")
# At the start of a list item, these would open a heading, a quote, a fence, a rule or another list.
_OPENS_BLOCK = re.compile(r"#{1,6}(?: |$)|>|```|~~~|[-*+](?: |$)|[-*_]{2}[-*_ ]*$")


def compose(text: str, why: str, notes: list[str]) -> str:
    """A statement with its reason and notes, as files and briefs show it."""
    if why:
        text += f"{'.' if text[-1:].isalnum() or text.endswith('`') else ''} Why: {why}"
    if notes:
        text += f" ({'; '.join(notes)})"
    return ("\\" if _OPENS_BLOCK.match(text) else "") + text.replace("<!--", "&lt;!--")


def body_for(kind: str, text: str, why: str, at: Time, attributes: Attributes) -> str:
    """What a curated file says for an entry that nobody wrote by hand."""
    return compose(text, why, notes_for(kind, at, attributes))


def notes_for(kind: str, at: Time, attributes: Attributes) -> list[str]:
    notes = [clock.to_day(at)] if kind in DATED_KINDS and at else []
    if attributes.until:
        notes.append(f"until {clock.to_day(attributes.until)}")
    if attributes.exception_to:
        notes.append(f"exception to org entry {attributes.exception_to}")
    return notes


def decompose(body: str, *, ours: bool) -> tuple[str, str]:
    """The statement and its reason. Only a line that we once wrote has notes and escapes to take off."""
    if ours:
        body = _NOTES.sub("", body).replace("&lt;!--", "<!--")
        body = body[1:] if body[:1] == "\\" and _OPENS_BLOCK.match(body, 1) else body
    text, *why = _WHY.split(body, maxsplit=1)
    return text, "".join(why)


def until_day(body: str) -> str:
    found = _UNTIL.search(body)
    return found[1] if found else ""


def body_of(raw: str) -> str:
    """What a block says, whatever its bullet, id mark, wrapping and line ends."""
    bullet = BULLET.match(raw)
    return " ".join(ID_MARK.sub("", raw[bullet.end() :] if bullet else raw).split())


def digest_of(body: str) -> str:
    return ids.derive(body, length=ids.EVENT_LENGTH)


def item(body: str, entry_id: str, lead: str = "- ") -> str:
    return f"{lead}{body} <!-- id:{entry_id} -->"
