"""The list item that we write for an entry, and how to read a statement back out of one.

    - The statement. Why: The reason. (2026-11-02; paths: `src/**`; pinned: yes) <!-- id:7f3k2q9x -->

      The steps, if it has any.

The ledger holds digests of these lines, so the bytes for a given entry must never change.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from . import clock, guards, ids
from .attributes import (
    ATTRIBUTES,
    ENTRY_ID,
    FLAG,
    GLOBS,
    GUARDS,
    LABEL,
    LABELS,
    NO_ATTRIBUTES,
    TIME,
    Attributes,
)
from .clock import Time
from .errors import InputError

ID_MARK = re.compile(rf"<!--\s*id:\s*([0-9a-z]{{{ids.ENTRY_LENGTH}}})\s*-->")
BULLET = re.compile(r"([ \t]*)([-*+•◦‣▪–]|\d{1,9}[.)])(?:[ \t\xa0]+|$)")
DATED_KINDS = ("decision", "thread", "debt", "event")
KEEP_FORMAT = "<!-- prettier-ignore -->"

# At the start of a list item, these would open a heading, a quote, a fence, a rule or another list.
_OPENS_BLOCK = re.compile(r"#{1,6}(?: |$)|>|```|~~~|[-*+](?: |$)|[-*_]{2}[-*_ ]*$")

# The other patterns are compiled at their first use, which most hooks never reach.
FENCE = r"[ \t]*(`{3,}(?=[^`]*$)|~{3,})"
CODE_SPAN = r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)"
_WHY = r" (?:Why:|\*\*Why:\*\*|\*\*Why\*\*:|__Why:__) "
_DAY = r"\d{4}-\d\d-\d\d"
_NOTE_PREFIXES = {name: one.note_prefix for name, one in ATTRIBUTES.items() if one.note}
_NOTES_START = rf"(?i)(?:^| )\((?={_DAY}|{'|'.join(_NOTE_PREFIXES.values())})"
_NEEDS_NO_QUOTES = r"[^\W_]+(?:[ ./-][^\W_]+)*"
_OUR_MARKS = r"(?=\s*(?:id:|/?dreamfold:))"
_SWITCH = {"yes": True, "true": True, "no": False, "false": False}
_UNTOUCHED_BY_FORMATTERS = ("", "sh", "bash", "zsh", "shell", "console", "text", "python", "sql", "toml")


def compose(text: str, why: str, notes: list[str]) -> str:
    """Join a statement, its reason and its notes into one line, escaped for markdown."""
    if why:
        text += f"{'.' if text[-1:].isalnum() or text.endswith('`') else ''} Why: {why}"
    if notes:
        text += f" ({'; '.join(notes)})"
    return ("\\" if _OPENS_BLOCK.match(text) else "") + text.replace("<!--", "&lt;!--")


def notes_for(kind: str, at: Time, attributes: Attributes) -> list[str]:
    """The notes that a brief shows in parentheses after a statement: its date, end date and scope."""
    date = [clock.to_day(at)] if kind in DATED_KINDS and at else []
    return date + _notes(attributes, in_brief=True)


def file_notes(kind: str, at: Time, attributes: Attributes) -> list[str]:
    """The notes that a curated file shows: those of a brief, then the others, such as cues."""
    return notes_for(kind, at, attributes) + _notes(attributes, in_brief=False)


def _notes(attributes: Attributes, *, in_brief: bool) -> list[str]:
    if not any(attributes):
        return []
    given = ((ATTRIBUTES[name], value) for name, value in attributes.given().items())
    return [
        attribute.note.format(_WRITERS[attribute.type](value))
        for attribute, value in given
        if attribute.note and attribute.is_in_brief == in_brief
    ]


def body_for(kind: str, text: str, why: str, at: Time, attributes: Attributes) -> str:
    """The text that we would write for these values, normalised as by `body_of`."""
    line = compose(text, why, file_notes(kind, at, attributes))
    return " ".join([line, *written_steps(attributes.steps).split()]) if attributes.steps else line


def item(line: str, entry_id: str, lead: str = "- ", steps: str = "") -> str:
    """A list item. `steps` is markdown, which is indented under the line."""
    first = f"{lead}{line} <!-- id:{entry_id} -->"
    return f"{first}\n\n{indented(steps, len(lead.expandtabs(4)))}" if steps else first


def indented(text: str, margin: int) -> str:
    return "\n".join(line and " " * margin + line for line in text.split("\n"))


def written_steps(steps: str) -> str:
    """Steps as written to a file: our HTML comments are escaped, and formatters are told to skip code."""
    written = []
    for line, part in code_parts(re.sub(f"<!--{_OUR_MARKS}", "&lt;!--", re.sub(r"\r\n?", "\n", steps))):
        if part == "opening" and line.strip("`~ \t").lower() not in _UNTOUCHED_BY_FORMATTERS:
            written.append(line.removesuffix(line.lstrip()) + KEEP_FORMAT)
        written.append(line)
    return "\n".join(written)


def read_steps(markdown: str) -> str:
    """The inverse of `written_steps`."""
    steps = re.sub(rf"(?m)^[ \t]*{KEEP_FORMAT}\n+(?=[ \t]*(?:```|~~~))", "", markdown)
    return re.sub(f"&lt;!--{_OUR_MARKS}", "<!--", steps)


def code_parts(markdown: str) -> Iterator[tuple[str, str]]:
    """Each line with its role: prose, or the opening, code or closing of a fenced block."""
    fence = ""
    for line in markdown.split("\n"):
        if fence:
            closes = line.lstrip().startswith(fence) and not line.strip().strip(fence[0])
            yield line, "closing" if closes else "code"
            fence = "" if closes else fence
        elif opening := re.match(FENCE, line):
            fence = opening[1]
            yield line, "opening"
        else:
            yield line, "prose"


def decompose(body: str, *, ours: bool) -> tuple[str, str]:
    """The statement and its reason, without the notes."""
    return read_line(body, ours=ours)[:2]


def read_line(body: str, *, ours: bool, recorded: str = "") -> tuple[str, str, Attributes]:
    """Parse a line into its statement, its reason, and the attributes in its parenthesised notes.

    `ours` means that Dreamfold wrote the line, so its escapes and its date are removed. `recorded` is the
    original statement: parentheses that occur in it are not notes. If it is given, notes are also found in
    the middle of the line, in case a person added text after them.
    """
    if ours:
        body = body.replace("&lt;!--", "<!--")
        body = body[1:] if body[:1] == "\\" and _OPENS_BLOCK.match(body, 1) else body
    values: dict[str, Any] = {}
    rest = _without_notes(body, values, recorded, keep_date=not ours)
    if recorded and rest == body:
        rest = _without_inner_notes(body, values, recorded)
    text, *why = re.split(_WHY, rest, maxsplit=1)
    if why and not ours:
        text = _without_notes(text, values, "", keep_date=True)
    return text, "".join(why), Attributes(**values) if values else NO_ATTRIBUTES


def read_notes(text: str) -> tuple[str, Attributes]:
    """Split hand-written `text` into the statement and the attributes in its final parentheses."""
    values: dict[str, Any] = {}
    return _without_notes(text, values, "", keep_date=True), Attributes(**values)


def _without_inner_notes(line: str, values: dict[str, Any], recorded: str) -> str:
    """Remove notes from the middle of `line`, where a person added text after them, into `values`."""
    for end in list(re.finditer(r"\)(?=[ ,;.])", line))[:50]:
        found = _last_notes(line[: end.end()])
        if found and found[0] and line[found[0] : end.end()] not in recorded:
            found[1].pop("day", "")
            values.update(found[1] | values)
            return line[: found[0]] + line[end.end() :]
    return line


def _without_notes(text: str, values: dict[str, Any], recorded: str, *, keep_date: bool) -> str:
    """Move the notes at the end of the text into `values`. A full stop or a colon may follow them."""
    stop = text[-1] if text.endswith((").", "):")) else ""
    rest, dates = text.removesuffix(stop), ""
    while rest.endswith(")") and (found := _last_notes(rest)):
        start, notes = found
        if not start or rest[start:] in recorded:
            break
        rest, day = rest[:start], notes.pop("day", "")
        values.update(notes | values)
        if day and not keep_date:
            # The date starts our own notes, so everything before it is the statement.
            break
        dates = f" ({day}){dates}" if day else dates
    rest += dates
    return rest if rest.endswith((".", ":", "!", "?")) else rest + stop


def _last_notes(text: str) -> tuple[int, dict[str, Any]] | None:
    """The position and values of the parenthesised notes that end `text`; None if they are not notes."""
    for start in list(re.finditer(_NOTES_START, text))[-8:]:
        with suppress(ValueError, KeyError, InputError):
            return start.start(), dict(map(_read_note, _split(text[start.end() : -1], ";")))
    return None


def _read_note(note: str) -> tuple[str, object]:
    if re.fullmatch(_DAY, note):
        return "day", note
    for name, prefix in _NOTE_PREFIXES.items():
        attribute = ATTRIBUTES[name]
        if "{}" not in attribute.note:
            if note == attribute.note:
                return name, True
        elif found := re.fullmatch(f"(?i){prefix}(.+)", note):
            return name, _READERS[attribute.type](found[1])
    raise ValueError(note)


def _read_id(value: str) -> str:
    if not re.fullmatch(r"\w+", value):
        raise ValueError(value)
    return value


def _read_list(value: str, without_prefix: str = "") -> tuple[str, ...]:
    return tuple(dict.fromkeys(_unquoted(part).removeprefix(without_prefix) for part in _split(value, ",")))


def _read_guard(written: str) -> str:
    blocks, on_edit, target = re.split(r"(?i)^(block:? )?(edit:? )?", written, maxsplit=1)[1:]
    target = _unquoted(target).replace("&lt;!--", "<!--").removeprefix("./" if on_edit else "")
    return guards.new_guard(target, on_edit=bool(on_edit), blocks=bool(blocks))


def _written_guard(guard: str) -> str:
    words = "block " * guards.is_block(guard) + "edit " * guards.is_on_edit(guard)
    return words + _in_backticks(guards.target_of(guard))


def _split(text: str, separator: str) -> list[str]:
    """Split outside code spans and brackets."""
    masked = re.sub(CODE_SPAN, lambda span: "x" * len(span[0]), text)
    parts, start, depth = [], 0, 0
    for position, character in enumerate(masked + separator):
        depth += (character in "({") - (character in ")}")
        if depth < 0:
            break
        if character == separator and not depth:
            parts.append(text[start:position].strip())
            start = position + 1
    if depth:
        raise ValueError(text)
    return list(filter(None, parts))


def _quoted(value: str) -> str:
    return value if re.fullmatch(_NEEDS_NO_QUOTES, value) else _in_backticks(value)


def _in_backticks(value: str) -> str:
    ticks = "`" * (1 + max(map(len, re.findall("`+", value)), default=0))
    return f"{ticks} {value} {ticks}" if "`" in value else f"`{value}`"


def _unquoted(value: str) -> str:
    if span := re.fullmatch(CODE_SPAN, value):
        return span[2].strip()
    if re.search(r"\\[^\W_]", value):
        return value.strip("\"'")  # A Windows path.
    # A formatter puts a backslash before the stars of a glob that was typed without backticks.
    return re.sub(r"\\(?=[*_\[\]])", "", value).strip("\"'")


# How a note writes and reads each type of value.
_WRITERS: dict[str, Callable[[Any], str]] = {
    TIME: clock.to_day,
    ENTRY_ID: str,
    LABEL: _quoted,
    LABELS: lambda values: ", ".join(map(_quoted, values)),
    GLOBS: lambda values: ", ".join(map(_in_backticks, values)),
    GUARDS: lambda values: ", ".join(map(_written_guard, values)),
    FLAG: lambda _: "yes",
}
_READERS: dict[str, Callable[[str], object]] = {
    TIME: lambda value: clock.parse(value, end_of_day=True),
    ENTRY_ID: _read_id,
    LABEL: _unquoted,
    LABELS: _read_list,
    GLOBS: lambda value: _read_list(value, "./"),
    GUARDS: lambda value: guards.union(tuple(map(_read_guard, _split(value, ","))), ()),
    FLAG: lambda value: _SWITCH[value.lower()],
}


def body_of(raw: str) -> str:
    """A block's text without its bullet and id mark, and with whitespace collapsed."""
    bullet = BULLET.match(raw)
    return " ".join(ID_MARK.sub("", raw[bullet.end() :] if bullet else raw).split())


def digest_of(body: str) -> str:
    return ids.derive(body, length=ids.EVENT_LENGTH)
