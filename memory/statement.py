"""A statement: one line of recorded text, which can forge nothing where it is shown."""

import re

from . import limits
from .errors import InputError
from .files import printable

# Control characters and direction overrides would let text rewrite a terminal or disguise itself.
_UNSAFE = re.compile(
    "\x1b\\[[0-9;]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufeff\ufffe\uffff]"
)
_PARAGRAPH_BREAK = re.compile(r"\n[ \t]*\n")
_ACKNOWLEDGEMENT = re.compile(
    r"(?:\b(?:ok|okay|done|all|yes|no|yep|nope|thanks|thank you|fixed|finished|lgtm|sure|great|good|noted"
    r"|got it|n/a|none|nothing|todo|tbd|wip|complete|completed|recorded)\b|[\W_])*",
    re.IGNORECASE,
)
_TRACE_FRAME = re.compile(
    r'File "[^"]+", line \d+|\bat [\w$.<>]+ ?\([^()]*:\d+\)|\bat /\S+:\d+|\.go:\d+ \+0x'
)


def one_line(text: str) -> str:
    return " ".join(_UNSAFE.sub("", printable(text)).split())


def split_statement(text: str) -> tuple[str, str]:
    """The first paragraph as one line, and the rest, which is detail."""
    text = printable(text).replace("\r\n", "\n").replace("\r", "\n").strip()
    first, *rest = _PARAGRAPH_BREAK.split(text, maxsplit=1)
    return one_line(first), "".join(rest).strip("\n")


def checked(text: str, what: str = "the statement", limit: int = limits.STATEMENT_CHARACTERS) -> str:
    if len(text) > limit:
        raise InputError(f"{what} has {len(text):,} characters, and the limit is {limit:,}")
    return text


def require_statement(text: str) -> str:
    if not text:
        raise InputError("the statement is empty")
    return checked(text)


def noise(text: str) -> str:
    """Why the text is no belief at all, or nothing if it may be one."""
    if len(text) < 40 and _ACKNOWLEDGEMENT.fullmatch(text):
        return "it says nothing that a later session could use"
    if text.startswith("Traceback (most recent call last)") or len(_TRACE_FRAME.findall(text)) > 1:
        return "it is a pasted stack trace"
    return ""
