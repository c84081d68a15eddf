"""Edits JSON text in place. It may have comments and trailing commas.

Adding a member only inserts characters, and deleting it removes exactly those, so the user's formatting
and comments are restored byte for byte. No JSON library guarantees that.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

Keys = tuple[str | int, ...]
"""The path to a value: object keys and array positions."""

_GAP = re.compile(r"(?:[\s\ufeff]+|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
_DECODER = json.JSONDecoder()


@dataclass
class _Node:
    start: int
    """Where the member starts: at its key, if it has one."""
    value_start: int
    end: int = 0
    comma: int | None = None
    """The position of the comma after it, if any."""
    value: Any = None
    children: dict[str | int, "_Node"] = field(default_factory=dict)
    members: list["_Node"] = field(default_factory=list)
    """All children in order, including those with a duplicate key."""


class JsonFile:
    """Raises `ValueError` for text that is not a JSON object."""

    EMPTY = "{}\n"

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        first_indent = re.search(r'^([ \t]+)"', text, re.MULTILINE)
        self._step = first_indent[1] if first_indent else "  "
        self._load(text)

    @property
    def data(self) -> dict[str, Any]:
        return dict(self._root.value)

    def add(self, keys: Keys, key: str | None, value: object) -> None:
        """Append a member to the object at `keys`, or an item to the array there if `key` is None."""
        text, parent = self.text, self._find(keys)
        label = "" if key is None else f"{json.dumps(key)}: "
        outer, inside = self._indent_at(parent.start), text[parent.value_start + 1 : parent.end - 1]
        place = parent.value_start + 1 + len(inside.rstrip())
        if not parent.members:
            member = self._newline + outer + self._step + label + self._dump(value, outer + self._step)
            closing = "" if inside.strip() else self._newline + outer
            self._load(text[:place] + member + closing + text[place:])
            return
        last = parent.members[-1]
        if "\n" in inside:
            indent = self._indent_at(last.start)
            member = self._newline + indent + label + self._dump(value, indent)
        else:
            member = " " + label + json.dumps(value, ensure_ascii=False)
        if last.comma is None:
            self._load(text[: last.end] + "," + text[last.end : place] + member + text[place:])
        else:
            self._load(text[:place] + member + "," + text[place:])

    def replace(self, keys: Keys, value: object) -> None:
        node = self._find(keys)
        dumped = self._dump(value, self._indent_at(node.start))
        self._load(self.text[: node.value_start] + dumped + self.text[node.end :])

    def delete(self, keys: Keys) -> None:
        text, parent, node = self.text, self._find(keys[:-1]), self._find(keys)
        before = text[: node.start].rstrip()
        after = (
            text[node.end :] if node.comma is None else text[node.end : node.comma] + text[node.comma + 1 :]
        )
        if "//" in before.rpartition("\n")[2] and not after.lstrip(" \t").startswith(("\r", "\n")):
            # Keep the newline after a `//` comment, or the following text would become part of it.
            before = text[: node.start] if self._ends_in_comment(parent, node) else before
        if len(before) == parent.value_start + 1 and after.lstrip()[0] in "]}":
            after = after.removeprefix(self._newline + self._indent_at(parent.start))
        elif node.comma is None and len(parent.members) > 1:
            comma = parent.members[-2].comma or 0
            before = before[:comma] + before[comma + 1 :]
        self._load(before + after)

    def _ends_in_comment(self, parent: _Node, node: _Node) -> bool:
        gap_start = max(
            [parent.value_start, *(other.end for other in parent.members if other.end <= node.start)]
        )
        return "//" in self.text[gap_start : node.start]

    def _find(self, keys: Keys) -> _Node:
        node = self._root
        for key in keys:
            node = node.children[key]
        return node

    def _indent_at(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _dump(self, value: object, indent: str) -> str:
        return json.dumps(value, ensure_ascii=False, indent=self._step).replace("\n", self._newline + indent)

    def _load(self, text: str) -> None:
        self.text = text
        start = self._skip(0)
        self._expect(start, "{")
        self._root = self._read(start, start)
        if (rest := self._skip(self._root.end)) < len(text):
            raise json.JSONDecodeError("Extra data", text, rest)

    def _skip(self, position: int) -> int:
        gap = _GAP.match(self.text, position)
        return gap.end() if gap else position

    def _expect(self, position: int, mark: str) -> None:
        if not self.text.startswith(mark, position):
            raise json.JSONDecodeError(f"Expecting '{mark}'", self.text, position)

    def _read(self, start: int, position: int) -> _Node:
        node = _Node(start, position)
        closer = {"{": "}", "[": "]"}.get(self.text[position : position + 1])
        if closer is None:
            node.value, node.end = _DECODER.raw_decode(self.text, position)
            return node
        position = self._skip(position + 1)
        while not self.text.startswith(closer, position):
            key, value_start = self._read_key(position) if closer == "}" else (len(node.members), position)
            child = node.children[key] = self._read(position, value_start)
            node.members.append(child)
            position = self._skip(child.end)
            if not self.text.startswith(closer, position):
                self._expect(position, ",")
                child.comma, position = position, self._skip(position + 1)
        values = {key: child.value for key, child in node.children.items()}
        node.value, node.end = values if closer == "}" else list(values.values()), position + 1
        return node

    def _read_key(self, position: int) -> tuple[str, int]:
        self._expect(position, '"')
        key, end = _DECODER.raw_decode(self.text, position)
        colon = self._skip(end)
        self._expect(colon, ":")
        return key, self._skip(colon + 1)
