"""Edits TOML text in place, so that deleting what was added restores the original bytes.

tomlkit sets and deletes keys. Tables and array items are edited as text, because tomlkit deletes the next
table's comments along with a table, and leaves a comma after deleting an item.
"""

import re
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import tomlkit

from .json_file import Keys

_HEADER = re.compile(r"\s*\[\[?([\w\s.\"'-]+|[\w.]+\.\".*\")\]\]?\s*(?:#.*)?")


class TomlFile:
    """Raises `ValueError` if the text is not valid TOML, or if an edit would make it invalid."""

    EMPTY = ""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._load(text)

    def add(self, keys: Keys, key: str | None, value: object) -> None:
        """Set `key` to `value` in the table at the path `keys`.

        If `key` is None, append to the array there.
        """
        if key is not None and isinstance(value, dict):
            self._add_table((*keys, key), value)
        elif isinstance(value, dict):
            self._add_table(keys, [value])
        elif key is not None and isinstance(value, list) and value and isinstance(value[0], dict):
            self._add_table((*keys, key), value)
        elif key is None:
            self._add_item(keys, value)
        else:
            self.replace((*keys, key), value)

    def replace(self, keys: Keys, value: object) -> None:
        document = tomlkit.parse(self._with_last_newline())
        _find(document, keys[:-1])[keys[-1]] = value
        self._store(document)

    def delete(self, keys: Keys) -> None:
        value, text = _find(self.data, keys), self._with_last_newline()
        if isinstance(value, dict) and isinstance(keys[-1], int):
            if (added := self._table_text(keys[:-1], [value])) in text:
                self._load_keeping_end(text.replace(added, "", 1))
                return
        elif isinstance(value, dict) and self._delete_table(keys):
            return
        if keys[-1] == 0 and self._delete_first_item(keys[:-1]):
            return
        document = tomlkit.parse(self._with_last_newline())
        del _find(document, keys[:-1])[keys[-1]]
        self._store(document)

    def _add_item(self, keys: Keys, value: object) -> None:
        """Insert an item at the front of an array, where the user's commas and newlines need no change."""
        items = _find(self.data, keys)
        dumped = tomlkit.item(value).as_string() + (", " if items else "")
        edits = (self.text[:place] + dumped + self.text[place:] for place in self._array_starts(keys))
        if not self._load_first(edits, keys, [value, *items]):
            raise ValueError(f"{keys[-1]} is written in a form that setup cannot edit")

    def _delete_first_item(self, keys: Keys) -> bool:
        """Undo `_add_item`. Return False if the item has been reformatted since."""
        first, *rest = _find(self.data, keys)
        dumped = tomlkit.item(first).as_string() + (", " if rest else "")
        edits = (
            self.text[:place] + self.text[place:].removeprefix(dumped) for place in self._array_starts(keys)
        )
        return self._load_first(edits, keys, rest)

    def _array_starts(self, keys: Keys) -> list[int]:
        """Return the position after each `[` that may open this array. Some may be false matches."""
        return [
            match.end() for match in re.finditer(rf"{re.escape(str(keys[-1]))}[\"']?\s*=\s*\[", self.text)
        ]

    def _load_first(self, edits: Iterable[str], keys: Keys, items: list[object]) -> bool:
        """Load the first text in `edits` whose array at `keys` equals `items`. Return False if none does."""
        for text in edits:
            with suppress(tomllib.TOMLDecodeError):
                if _find(tomllib.loads(text), keys) == items:
                    self._load(text)
                    return True
        return False

    def _add_table(self, keys: Keys, table: object) -> None:
        """Append a table, or a list of tables as items of an array."""
        self._load_keeping_end(self._with_last_newline() + self._table_text(keys, table))

    def _table_text(self, keys: Keys, table: Any) -> str:
        for key in reversed(keys):
            table = {str(key): table}
        return (("\n" if self.text else "") + tomlkit.dumps(table)).replace("\n", self._newline)

    def _delete_table(self, keys: Keys) -> bool:
        """Remove a table and the blank line above it, keeping comments. Return False if it has no header."""
        kept: list[str] = []
        is_inside = was_found = False
        for line in re.findall(r".*\n", self._with_last_newline()):
            if header := _HEADER.fullmatch(line.rstrip()):
                named = tuple(part.strip().strip("\"'") for part in header[1].split("."))
                is_inside = named[: len(keys)] == keys
                was_found |= is_inside
                if is_inside and kept and not kept[-1].strip():
                    kept.pop()
            if not is_inside or line.strip()[:1] in ("", "#"):
                kept.append(line)
        self._load_keeping_end("".join(kept))
        return was_found

    def _with_last_newline(self) -> str:
        return self.text + self._newline if self._lacks_last_newline() else self.text

    def _lacks_last_newline(self) -> bool:
        return bool(self.text) and not self.text.endswith("\n")

    def _store(self, document: tomlkit.TOMLDocument) -> None:
        self._load_keeping_end(tomlkit.dumps(document))

    def _load_keeping_end(self, text: str) -> None:
        """Load the new text, without a final newline if the old text had none."""
        self._load(re.sub(r"\r?\n\Z", "", text) if self._lacks_last_newline() else text)

    def _load(self, text: str) -> None:
        self.data: dict[str, Any] = tomllib.loads(text)
        self.text = text


def _find(value: Any, keys: Keys) -> Any:
    for key in keys:
        value = value[key]
    return value
