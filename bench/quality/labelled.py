"""Labelled pairs: the project's own, or those in a file."""

import csv
import json
from collections.abc import Iterator
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

from dreamfold.memory.errors import InputError

OWN_FOLDER = Path(__file__).with_name("pairs")
LABELS = ("same", "update", "distinct")

_ONE_UNSEEN_IN = 5


class Labelled(NamedTuple):
    old: str
    new: str
    label: str
    trap: str


def own_pairs(*, unseen: bool) -> dict[str, list[Labelled]]:
    """Our labelled pairs by set: the held-out ones if `unseen`, and otherwise the training pairs."""
    sets = {path.stem: read_pairs(path) for path in sorted(OWN_FOLDER.glob("*.jsonl"))}
    return {name: [pair for pair in pairs if _is_unseen(pair) == unseen] for name, pairs in sets.items()}


def read_pairs(path: Path) -> list[Labelled]:
    """JSON lines of `old`, `new`, `label` and `trap`, or a table in the layout of PAWS."""
    if path.suffix == ".tsv":
        return _read_paws(path)
    pairs = []
    for place, row in read_rows(path, "old", "new", "label"):
        if row["label"] not in LABELS:
            raise InputError(f'{place}: the label "{row["label"]}" is none of {", ".join(LABELS)}')
        pairs.append(Labelled(row["old"], row["new"], row["label"], row.get("trap") or "any"))
    return pairs


def read_rows(path: Path, *needed: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each object of a JSON lines file, with its location for error messages."""
    for number, line in enumerate(_lines(path), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except ValueError as error:
            raise InputError(f"{path}:{number}: this is not JSON: {error}") from None
        if not isinstance(row, dict) or not all(isinstance(row.get(key), str) for key in needed):
            raise InputError(f"{path}:{number}: each line needs {', '.join(needed)}")
        yield f"{path}:{number}", row


def _read_paws(path: Path) -> list[Labelled]:
    rows = csv.DictReader(_lines(path), delimiter="\t", quoting=csv.QUOTE_NONE, restval="")
    if not {"sentence1", "sentence2", "label"} <= set(rows.fieldnames or ()):
        raise InputError(f"{path}: the columns must include sentence1, sentence2 and label")
    return [
        Labelled(row["sentence1"], row["sentence2"], "same" if row["label"] == "1" else "distinct", "any")
        for row in rows
    ]


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot read {path}: {error}") from None


def _is_unseen(pair: Labelled) -> bool:
    # Split by the old statement, so that no statement is in both the training and the held-out set.
    return blake2b(pair.old.encode()).digest()[0] % _ONE_UNSEEN_IN == 0
