"""Cleans, splits and validates the text of a statement, so that it is safe to store and display."""

import re

from . import limits
from .errors import InputError
from .files import printable

# Characters that could control a terminal, or show a model text that a person cannot see. Joiners and
# direction marks are kept after a non-ASCII character, because some scripts and emoji need them.
_UNSAFE = re.compile(
    "\x1b\\[[0-9;]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u034f\u180e\u200b\u202a-\u202e"
    "\u2060-\u206f\u3164\ufeff\uffa0\ufff9-\ufffb\ufffe\uffff\U000e0000-\U000e01ef]"
    "|(?<![^\x00-\x7f])[\u200c-\u200f\ufe00-\ufe0e]+"
)
_PARAGRAPH_BREAK = re.compile(r"\n[ \t]*\n")
_TITLE = re.compile(r"^#{1,6} +(.{1,500}?)[ \t]*\n\s*(?=\S)")
_BARE_TITLE = re.compile(r"#{1,6} [^.!?。:：]{1,80}")
_MARKER = r"(?:[-*+•]|\d{1,9}[.)]|\$) |```|~~~"
_STEP = re.compile(rf"[ \t]|{_MARKER}")
_LEAD_IN = re.compile(r"(.{1,2000}?[:：])[ \t]*\n(?:[ \t]*\n)*", re.DOTALL)
_ACKNOWLEDGEMENT = re.compile(
    r"(?:\b(?:ok|okay|done|all|yes|no|yep|nope|thanks|thank you|fixed|finished|lgtm|sure|great|good|noted"
    r"|got it|n/a|none|nothing|todo|tbd|wip|complete|completed|recorded)\b|[\W_])*",
    re.IGNORECASE,
)
_TRACE_FRAME = re.compile(
    r'File "[^"]+", line \d+|\bat [\w$.<>]+ ?\([^()]*:\d+\)|\bat /\S+:\d+|\.go:\d+ \+0x'
)
ONLY_PASTED = "the text is a brief or a recall, which is already in memory"
# A block that a hook printed. Unlike a sentence about the tags, it has a line break after the first one,
# or an entry's id between the two.
_OWN_BLOCK = (
    r"(?s)<(dreamfold-(?:brief|recall|mail))>"
    r"(?:[ \t\r]*(?:\n|\\n).*?(?:</\1>|\Z)|(?=[^<]*\[\w{8,12}\]).*?</\1>)"
)
_CONDITION = r"Only (?:on request|where relevant)(?: \([^()]*\))?: "


def condition_prefix(when: str, subject: str) -> str:
    """The prefix of an imported rule that its tool gives only "on request" or "where relevant"."""
    return f"Only {when} ({subject.replace('(', '[').replace(')', ']')}): " if subject else f"Only {when}: "


def condition_of(text: str) -> str:
    """The prefix that `condition_prefix` gave the text, or ""."""
    return found[0] if (found := re.match(_CONDITION, text)) else ""


def without_condition(text: str) -> str:
    return text.removeprefix(condition_of(text))


def one_line(text: str) -> str:
    """The text on one line, without control characters or invisible characters."""
    return " ".join(_UNSAFE.sub("", printable(text)).split())


def as_lines(text: str) -> str:
    """The text cleaned as by `one_line`, but dedented and with its line breaks kept."""
    lines = [line.rstrip() for line in _UNSAFE.sub("", printable(text)).splitlines()]
    margin = min((len(line) - len(line.lstrip()) for line in lines if line), default=0)
    return "\n".join(line[margin:] for line in lines).strip("\n")


def split_steps(text: str) -> tuple[str, str]:
    """Split the text into the statement and its steps, which follow a first paragraph ending in a colon."""
    found = _LEAD_IN.match(text := text.replace("\r\n", "\n").strip())
    if not found or _PARAGRAPH_BREAK.search(found[1]):
        return text, ""
    lines, is_fenced, end = text[found.end() :].split("\n"), False, 0
    for position, line in enumerate(lines):
        is_fence = line.lstrip().startswith(("```", "~~~"))
        follows_a_gap = position > 0 and not lines[position - 1].strip()
        if follows_a_gap and line.strip() and not (is_fenced or _STEP.match(line) or line.endswith(":")):
            break
        is_fenced, end = is_fenced != is_fence, position + 1
    return "\n\n".join([found[1], "\n".join(lines[end:])]), "\n".join(lines[:end])


def split_list(text: str) -> tuple[str, str]:
    """Like `split_steps`, but a list or a code block needs no colon before it. Either part may be empty."""
    statement, steps = split_steps(text)
    found = re.search(start := rf"(?m)^[ \t]*(?:{_MARKER})", text)
    # A list that starts before the colon includes it. A single line is never a list.
    if found and "\n" in text and (not steps or re.search(start, statement)):
        return text[: found.start()].strip(), text[found.start() :]
    return statement, steps


def join_title(text: str) -> str:
    """Join an opening heading to the paragraph under it, as "Heading: paragraph"."""
    return _TITLE.sub(r"\1: ", text.strip().replace("\r\n", "\n"), count=1)


def split_statement(text: str) -> tuple[str, str]:
    """Split the text into its first paragraph, on one line, and the remaining detail."""
    text = printable(text).replace("\r\n", "\n").replace("\r", "\n").strip()
    first, *rest = _PARAGRAPH_BREAK.split(text, maxsplit=1)
    return one_line(first), "".join(rest).strip("\n")


def within_limit(text: str, what: str = "the statement", limit: int = limits.STATEMENT_CHARACTERS) -> str:
    """Return the text, or raise `InputError` if it is longer than the limit."""
    if len(text) > limit:
        raise InputError(f"{what} has {len(text):,} characters, and the limit is {limit:,}")
    return text


def require_statement(text: str) -> str:
    if not text:
        raise InputError("the statement is empty")
    return within_limit(text)


def without_own_blocks(text: str) -> str:
    """The text without any brief or recall that was pasted into it."""
    return re.sub(_OWN_BLOCK, "", text) if "<dreamfold-" in text else text


def is_only_pasted(text: str) -> bool:
    own = without_own_blocks(text)
    return own != text and not any(map(str.isalnum, own))


def require_own_words(text: str) -> str:
    """Like `without_own_blocks`, but raises `InputError` if nothing else is left."""
    if is_only_pasted(text):
        raise InputError(ONLY_PASTED, "record only what is new")
    return without_own_blocks(text)


def noise_reason(text: str) -> str:
    """The reason why the text is not worth remembering, or "" if it may be."""
    if len(text) < 40 and _ACKNOWLEDGEMENT.fullmatch(text):
        return "it says nothing that a later session could use"
    if _BARE_TITLE.fullmatch(text):
        return "it is a heading with no text under it"
    if text.startswith("Traceback (most recent call last)") or len(_TRACE_FRAME.findall(text)) > 1:
        return "it is a pasted stack trace"
    return ""
