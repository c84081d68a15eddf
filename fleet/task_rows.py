"""Reads a backlog: the JSON of `gh issue list`, or JSON lines with a key and the fields of a task."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ..memory.errors import DreamfoldError, InputError
from ..memory.limits import BATCH_ITEMS, TEXT_BYTES
from ..memory.wording import count_tokens, shorten
from .text import checked_text, one_line

TITLE_TOKENS, BODY_TOKENS = 200, 2500
FIELDS = ("title", "body", "queue", "priority", "to", "needs", "budget", "parent", "after")
_KEYS = ("key", "url", "number", "id", "title")
"""The first of these that a row has identifies it."""
_TYPES: dict[str, tuple[Any, str]] = {
    **dict.fromkeys((*FIELDS, "url"), (str, "text")),
    **dict.fromkeys(("key", "id"), (str | int, "text or a number")),
    **dict.fromkeys(("budget", "number"), (int, "a whole number")),
    **dict.fromkeys(("after", "labels"), (list, "a list")),
}
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_PRIORITY = re.compile(r"\bP[0-3]\b")


class Row(NamedTuple):
    label: str
    key: str
    fields: dict[str, Any]
    defaults: dict[str, Any]
    """Applied only to a new task."""
    issue: str
    """An issue's number, such as `#12`, which is its key if it has no URL."""
    is_closed: bool


def read_rows(text: str) -> list[Row]:
    rows: dict[str, Row] = {}
    for place, value in _values(text):
        with naming(place):
            key = _key(value)
        with naming(label := f"{place} ({key})"):
            if key in rows:
                raise InputError(f"it has the same key as {rows[key].label}")
            if len(rows) == BATCH_ITEMS:
                raise InputError(f"a file has at most {BATCH_ITEMS:,} rows")
            issue = f"#{value['number']}" if value.get("number") and "key" not in value else ""
            is_closed = str(value.get("state")).lower() == "closed"
            rows[key] = Row(label, key, *_fields(value, issue), issue, is_closed)
    return list(rows.values())


@contextmanager
def naming(row: str) -> Iterator[None]:
    """Add the row to any error."""
    try:
        yield
    except DreamfoldError as error:
        hint = "; ".join(filter(None, ("nothing was loaded", error.hint)))
        raise type(error)(f"{row}: {error.message}", hint) from None


def _values(text: str) -> Iterator[tuple[str, Any]]:
    """Each JSON value with its line, and each item of a list with its position among all items."""
    end = start = items = 0
    line = 1
    while found := _NOT_SPACE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        with naming(f"line {line}"):
            try:
                value, end = json.JSONDecoder().raw_decode(text, start)
            except (ValueError, RecursionError) as error:
                raise InputError(f"it is not valid JSON: {error}") from None
        if isinstance(value, list):
            yield from ((f"row {number}", item) for number, item in enumerate(value, items + 1))
            items += len(value)
        else:
            yield f"line {line}", value


def _key(row: object) -> str:
    if not isinstance(row, dict):
        raise InputError("it is not a JSON object", "give gh the option --json number,title,body,labels,url")
    if len(str(row)) > TEXT_BYTES:
        raise InputError(f"it is longer than {TEXT_BYTES:,} characters")
    name = next((name for name in _KEYS if row.get(name) not in (None, "")), "title")
    return _reference(f"#{row[name]}" if name == "number" else row.get(name), f"the {name}")


def _reference(value: object, what: str) -> str:
    return one_line(checked_text("" if value is None else str(value), what, TITLE_TOKENS))


def _fields(row: dict[str, Any], issue: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """A row's fields and defaults. A null counts as not given."""
    row = {name: value for name, value in row.items() if value is not None}
    if isinstance(row.get("after"), str | int):
        row["after"] = [row["after"]]
    for name, value in row.items():
        # An issue may have any of gh's fields. Elsewhere an unknown one is probably a typing error.
        if name not in _TYPES and "number" not in row:
            raise InputError(f"{name!r:.50} is not a field", f"use key, url, labels, {', '.join(FIELDS)}")
        if name in _TYPES and (isinstance(value, bool) or not isinstance(value, _TYPES[name][0])):
            raise InputError(f"the {name} must be {_TYPES[name][1]}")
    fields, url = {name: row[name] for name in FIELDS if name in row}, row.get("url", "")
    labels = [str(label.get("name") if isinstance(label, dict) else label) for label in row.get("labels", [])]
    if priorities := _PRIORITY.findall(" ".join(labels).upper()):
        fields.setdefault("priority", min(priorities))
    if "after" in fields:
        # In an issue, a number is another issue of its repository.
        prefix = "" if not issue else f"{url.rpartition('/')[0]}/" if url else "#"
        after = [f"{prefix}{other}" if isinstance(other, int) else other for other in fields["after"]]
        fields["after"] = [_reference(other, "a dependency") for other in after]
    head = "\n".join(filter(None, (url or issue, f"Labels: {', '.join(labels)}" if labels else "")))
    if "body" in fields:
        fields["body"] = f"{head}\n\n{fields['body']}"
    for name, limit in (("title", TITLE_TOKENS), ("body", BODY_TOKENS)):
        if (url or issue) and name in fields:
            fields[name] = _cut(fields[name], limit)
    return fields, {"title": "", "body": head}


def _cut(text: str, tokens: int) -> str:
    # Masking is slow. Leave it for later if the text will fit even when masks make it longer.
    if count_tokens(text) < tokens // 2:
        return text
    # Mask first: a secret that is cut in two may not be recognised.
    text = checked_text(text, "the text", TEXT_BYTES, required=False)
    while count_tokens(text) > tokens:
        text = shorten(text, len(text) * tokens // count_tokens(text))
    return text
