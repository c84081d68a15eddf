"""The ledger's files. Each is written once, by rename, and homes merge by taking the union."""

import json
import os
import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any, get_args

from .. import layout
from ..errors import DreamfoldError
from ..files import write_file
from ..home import Home
from .records import Record, Run
from .stamp import ledger_paths

FORMAT = 1

_TYPES: dict[str, Any] = {kind.__name__.lower(): kind for kind in get_args(Record)}
_FIELD_TYPES = {
    op: {name: kind if kind in (str, bool) else list for name, kind in record.__annotations__.items()}
    for op, record in _TYPES.items()
}
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z")
_ID = re.compile(r"[0-9a-z]{8,12}")
_RUN_ID = re.compile(r"[0-9]{1,12}-[0-9a-z]{1,32}")


class NewerFormatError(DreamfoldError):
    """A later version of Dreamfold has written to this memory."""


class DamagedLedgerError(DreamfoldError):
    """A ledger file is not as any Dreamfold wrote it."""


def read_ledger(home: Home) -> list[Run]:
    """Every run, in the order of the fold."""
    return in_order(decode_run(path, (home.root / path).read_bytes()) for path in ledger_paths(home))


def in_order(runs: Iterable[Run]) -> list[Run]:
    return sorted(runs, key=lambda run: run.order)


def next_run_id(runs: list[Run]) -> str:
    return f"{max((run.order[0] for run in runs), default=0) + 1}-{os.urandom(4).hex()}"


def run_path(run: Run, private_project: str | None = None) -> str:
    """Where a run is stored. Records about a private project stand outside the synced ledger."""
    number, _, suffix = run.id.partition("-")
    if private_project is None:
        return f"ledger/{run.at[:7]}/{number:0>6}-{suffix}.jsonl"
    return f"projects/{private_project}/ledger/{number:0>6}-{suffix}.jsonl"


def write_run(home: Home, run: Run) -> None:
    write_file(home.root / run.path, encode_run(run))


def encode_run(run: Run) -> bytes:
    header = {"format": FORMAT, "run": run.id, "command": run.command, "at": run.at}
    header |= {key: value for key in ("machine", "home", "undoes") if (value := getattr(run, key))}
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    return "".join(f"{encode(line)}\n" for line in [header, *map(_fields, run.records)]).encode()


def decode_run(path: str, data: bytes) -> Run:
    """Read a ledger file, checking it as strictly as anything else that a remote can send."""
    try:
        first, _, rest = (text := data.decode("utf-8-sig")).strip().partition("\n")
        header = json.loads(first)
        if header["format"] > FORMAT:
            raise NewerFormatError(
                f"{path} has format {header['format']}, and this Dreamfold reads format {FORMAT}",
                "upgrade Dreamfold on this machine; nothing was changed",
            )
        labels = [header["run"], header["command"], header["at"]]
        labels += [header.get(key, "") for key in ("machine", "home", "undoes")]
        if not (all(type(label) is str for label in labels) and _RUN_ID.fullmatch(labels[0])):
            raise ValueError("its first line is not a run's")
        records = [_record(fields) for fields in json.loads("[" + rest.replace("\n", ",") + "]")]
        run = Run(*labels[:2], _time(labels[2]), labels[3], records, *labels[4:], path)  # type: ignore[call-arg]
        if "\\u" in text:
            encode_run(run)  # An escape can spell half a character, which no file could hold.
        return run
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise DamagedLedgerError(
            f"the ledger file {path} is damaged ({type(error).__name__}: {error})",
            "`dreamfold sync` restores it if it was ever synced; else restore it from a backup",
        ) from None


def _fields(record: Record) -> dict[str, object]:
    defaults = record._field_defaults
    given = {
        name: value for name, value in zip(record._fields, record, strict=True) if defaults.get(name) != value
    }
    return {"op": type(record).__name__.lower(), **given}


def _record(fields: dict[str, Any]) -> Record:
    op = fields.pop("op")
    types = _FIELD_TYPES[op]
    for name, value in fields.items():
        if type(value) is not types[name] or (name in _CHECKS and not _CHECKS[name](value)):
            raise ValueError(f"a record's {name} cannot be {value!r}")
        if type(value) is list:
            fields[name] = tuple(value)
    record: Record = _TYPES[op](**fields)
    return record


def _time(value: str) -> str:
    if not _TIME.fullmatch(value):
        raise ValueError(f"{value!r} is not a time")
    datetime.fromisoformat(value)
    return value


def _is_project(name: str) -> bool:
    return layout.is_curated(layout.candidates_file(name))


_CHECKS: dict[str, Any] = {
    "id": _ID.fullmatch,
    "file": layout.is_curated,
    "kind": layout.KINDS.__contains__,
    "at": _time,
    "until": _time,
    "project": _is_project,
    "to": _is_project,
    "entries": lambda values: all(map(_ID.fullmatch, values)),
    "traces": lambda values: all(layout.is_curated(value.partition(" ")[2]) for value in values),
}
