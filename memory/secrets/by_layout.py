"""Finds credentials that are apart from their label: in a list or section, a table's cell, or another field.

The label is further away than in `by_context`, so the value must look more like a secret.
"""

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum

from .by_context import CREDENTIAL, is_generated, may_name_one
from .values import TICKET, Span, is_literal, is_mostly_words, is_password, is_token, looks_random

_LABEL_LENGTH = 300
_NAMED = rf"(?i)(?:{CREDENTIAL})s?(?![a-z0-9])"
_LABEL_END = r"(?i)(?: (?:for|of|on|in|to)(?: [\w.@/-]{1,40}+){1,4}?)?['\"`*_ ]{0,9}+([:：=]|is:?)?[*_ .]*+$"
_MARKERS = r"[ \t>]*+(?:(?:[-*+]|[0-9]{1,9}[.)]) ++)?"
_WORD = r"""[^\s'"`]++"""
# A name with an extension and perhaps a line number, or a path that starts with a folder in lower case.
_PATH = r"[\w./\\@*-]+\.[a-z][a-z0-9]{0,9}(?:[:#][\w:-]+)?|[a-z0-9._@-]{2,}+/[\w./@*-]*+"
_DEEPEST_HEADING = 6
_TABLE_RULE = r"(?=.*\|)(?=.*-)[-|: \t\r]++"


class Label(IntEnum):
    """How clearly a text announces a credential."""

    NONE = 0
    MENTIONS = 1  # Passwords are rotated monthly
    ENDS_WITH = 2  # The Grafana password
    INTRODUCES = 3  # The Grafana password:


def label_of(text: str) -> Label:
    text = re.sub(r"<!--.*?-->", "", text.rstrip()[-_LABEL_LENGTH:]).rstrip()
    found = Label.NONE
    for name in re.finditer(_NAMED, text) if may_name_one(text) else ():
        end = re.compile(_LABEL_END).match(text, name.end())
        found = max(found, (Label.INTRODUCES if end[1] else Label.ENDS_WITH) if end else Label.MENTIONS)
    return found


def find_in_field(text: str, label: Label) -> Iterator[Span]:
    """The credentials in a field that belongs with a text of that `label`."""
    for line in re.finditer(r"[^\n]+", text) if label else ():
        yield from _values(line[0], line.start(), label)


def find(text: str) -> Iterator[Span]:
    if may_name_one(text):
        lines = list(re.finditer(r"[^\n]+", text))
        yield from _in_outline(lines)
        yield from _in_tables(lines)
        yield from _in_statements(lines)


def _in_outline(lines: Iterable[re.Match[str]]) -> Iterator[Span]:
    """A line labels what is nested below it: a heading its section, and a paragraph its list or code."""
    above: list[tuple[int, Label]] = []
    is_code = False
    for line in (line for line in lines if line[0].strip()):
        content = line[0].lstrip(" \t>")
        depth = len(line[0]) - len(content)
        is_fence = content.startswith(("```", "~~~"))
        if is_code or is_fence or re.match(r"(?:[-*+]|[0-9]+[.)]) |\S*[^\s:]\s*$", content):
            depth += 1
        elif content.startswith("#"):
            depth = len(content) - len(content.lstrip("#")) - _DEEPEST_HEADING - 1
        is_code ^= is_fence
        while above and above[-1][0] >= depth:
            above.pop()
        yield from _values(line[0], line.start(), max((label for _, label in above), default=Label.NONE))
        if label := label_of(content):
            above.append((depth, label))


def _in_tables(lines: Iterable[re.Match[str]]) -> Iterator[Span]:
    """A cell is labelled by its column's header, and by the cell on its left."""
    header: dict[int, Label] | None = None
    previous: list[re.Match[str]] = []
    for line in lines:
        cells = list(re.finditer(r"(?<=\|)[^|]*|^(?!\s*\|)[^|]+", line[0]))
        if re.fullmatch(_TABLE_RULE, line[0]):
            header = {column: label_of(f"{cell[0].strip()}:") for column, cell in enumerate(previous)}
        elif "|" not in line[0]:
            header = None
        elif header is not None:
            left = Label.NONE
            for column, cell in enumerate(cells):
                label = max(left, header.get(column, Label.NONE))
                yield from _values(cell[0], line.start() + cell.start(), label)
                left = label_of(f"{cell[0]}:" if len(cell[0].split()) == 1 else cell[0])
        previous = cells


def _in_statements(lines: Iterable[re.Match[str]]) -> Iterator[Span]:
    """A statement and its reason label each other. Headings label the rest of "Passwords / CI: value"."""
    for line in lines:
        statement, mark, why = line[0].partition(" Why: ")
        if mark:
            yield from _values(statement, line.start(), label_of(why))
            yield from _values(why, line.end() - len(why), label_of(statement))
        headings, _, rest = statement.rpartition(": ")
        label = max(map(label_of, re.split(" / |: ", headings)))
        yield from _values(rest, line.start() + len(statement) - len(rest), label)


def _values(line: str, offset: int, label: Label) -> Iterator[Span]:
    markers = re.match(_MARKERS, line) if label else None
    words = list(re.compile(_WORD).finditer(line, markers.end())) if markers else []
    is_alone = len(words) == 1
    for word in words if is_alone or label >= Label.ENDS_WITH else ():
        value = word[0].strip(".,;:*()")
        if _is_secret(value[:_LABEL_LENGTH], label if is_alone else Label.MENTIONS):
            start = offset + word.start() + word[0].index(value)
            yield Span(start, start + len(value), "password or key")


def _is_secret(value: str, label: Label) -> bool:
    if not is_literal(value) or re.fullmatch(TICKET, value) or _is_path(value):
        return False
    if label == Label.INTRODUCES and is_password(value):
        return True
    if label >= Label.ENDS_WITH and is_token(value) and not is_mostly_words(value):
        return True
    # Hashes and most ids have one case, and an assignment or a link is judged by `by_context`.
    has_both_cases = value.lower() != value != value.upper()
    return has_both_cases and is_random(value) and not re.search(r"=.|://", value)


def _is_path(value: str) -> bool:
    """Whether the value has the form of a path, and no part of it is random by itself."""
    return re.fullmatch(_PATH, value) is not None and not any(map(is_random, re.split(r"[\W_]", value)))


def is_random(value: str) -> bool:
    """Whether the value looks like a generated password, and not like a name with digits in it."""
    is_name = is_mostly_words(value) or re.fullmatch(r"[A-Za-z]+[0-9]{1,3}", value)
    return is_generated(value) and looks_random(value) and not is_name
