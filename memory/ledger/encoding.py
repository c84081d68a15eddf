"""Encodes and decodes a run. Decoding validates strictly, since the bytes may come from a remote.

Unknown fields and records from later releases are preserved. A run that cannot be read correctly without some
feature lists it under `needs`, and a reader that lacks the feature stops with an error.
"""

import json
import re
from collections.abc import Callable
from datetime import datetime
from typing import Any, get_args

from .. import layout
from ..attributes import Attributes
from ..errors import DreamfoldError, details
from ..remedies import SYNC, Hint
from .records import (
    FORMAT,
    Add,
    Evidence,
    KnownRecord,
    Merge,
    Record,
    Replace,
    Reword,
    Run,
    Sentence,
    Unknown,
)

FIELDS, WORKSHEETS, GUARDS, QUOTES = "fields", "worksheets", "guards", "quotes"
FEATURES = frozenset([FIELDS, WORKSHEETS, GUARDS, QUOTES])
"""The features beyond plain format 2 that this version understands."""

_TYPES: dict[str, Any] = {kind.__name__.lower(): kind for kind in get_args(KnownRecord)}
_LABELS = ("machine", "home", "undoes", "agent", "trigger")
_HEADER = {"format", "run", "command", "at", "needs", *_LABELS}
_ATTRIBUTES = frozenset(Attributes._fields)
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z")
_ID = re.compile(r"[0-9a-z]{8,12}")
_RUN_ID = re.compile(r"[0-9]{1,12}-[0-9a-z]{1,32}")
_UPGRADE = "upgrade Dreamfold on this machine; nothing was changed"
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class NewerFormatError(DreamfoldError):
    """A later version of Dreamfold has written to this memory."""


class DamagedLedgerError(DreamfoldError):
    """A ledger file is invalid."""


def encode_run(run: Run) -> bytes:
    header: dict[str, Any] = {"format": run.format, "run": run.id, "command": run.command, "at": run.at}
    header |= {key: value for key in _LABELS if (value := getattr(run, key))}
    needs = set(run.needs)
    if any(map(_needs_worksheets, run.records)):
        needs.add(WORKSHEETS)
    if any(isinstance(record, Reword) and record.sets for record in run.records):
        needs.add(FIELDS)
    if any(isinstance(record, Add | Reword) and record.attributes.guards for record in run.records):
        needs.add(GUARDS)
    if any(isinstance(record, Evidence) and record.quoted for record in run.records):
        needs.add(QUOTES)
    if needs:
        header["needs"] = sorted(needs)
    lines = [header, *map(_fields, run.records)]
    if run.unknown_fields:
        for line, key in zip(lines, (None, *run.records), strict=True):
            line.update(run.unknown_fields.get(key, {}))
    return "".join(f"{_encode(line)}\n" for line in lines).encode()


def _needs_worksheets(record: Record) -> bool:
    """Whether releases from before worksheets must refuse `record`. They would fold or erase it wrongly."""
    if isinstance(record, Replace | Merge):
        return bool(record.was)
    return isinstance(record, Sentence) or (isinstance(record, Add | Reword) and record.attributes.by_model)


def decode_run(path: str, data: bytes) -> Run:
    try:
        text = data.decode("utf-8-sig")
        first, _, rest = text.strip().partition("\n")
        run = _decode(path, json.loads(first), rest)
        if "\\u" in text:
            encode_run(run)  # Raises if a JSON escape gave a lone surrogate, which cannot be saved.
        return run
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise DamagedLedgerError(
            f"the ledger file {path} is damaged{details(error)}",
            Hint(SYNC, " restores it if it was ever synced; otherwise restore it from a backup"),
        ) from None


def _decode(path: str, header: dict[str, Any], body: str) -> Run:
    if header["format"] > FORMAT:
        message = f"{path} has format {header['format']}, and this Dreamfold reads format {FORMAT}"
        raise NewerFormatError(message, _UPGRADE)
    if lacking := sorted(set(header.get("needs", ())) - FEATURES):
        raise NewerFormatError(f"{path} needs a feature that this Dreamfold lacks: {lacking[0]}", _UPGRADE)
    labels = {key: header.get(key, "") for key in _LABELS}
    texts = (header["command"], *labels.values())
    if not (all(type(text) is str for text in texts) and _RUN_ID.fullmatch(header["run"])):
        raise ValueError("its first line is not a run header")
    records: list[Record] = []
    unknown: dict[Record | None, dict[str, Any]] = {}
    if extra := {key: value for key, value in header.items() if key not in _HEADER}:
        unknown[None] = extra
    for fields in json.loads("[" + body.replace("\n", ",") + "]"):
        record, extra = _record(fields)
        records.append(record)
        if extra:
            unknown[record] = extra
    return Run(
        id=header["run"],
        command=header["command"],
        at=_time(header["at"]),
        records=records,
        path=path,
        format=header["format"],
        needs=tuple(header.get("needs", ())),
        unknown_fields=unknown,
        **labels,
    )


def _fields(record: Record) -> dict[str, Any]:
    """A record as JSON fields. Attributes are flattened into them, and default values are left out."""
    if isinstance(record, Unknown):
        return dict(json.loads(record.line))
    fields: dict[str, Any] = {"op": type(record).__name__.lower()}
    defaults = record._field_defaults
    for name, value in zip(record._fields, record, strict=True):
        if defaults.get(name) != value:
            fields |= value.given() if isinstance(value, Attributes) else {name: value}
    return fields


def _record(fields: dict[str, Any]) -> tuple[Record, dict[str, Any]]:
    """The record, and those of its fields that this version does not know."""
    if fields["op"] not in _TYPES:
        return Unknown(str(fields.get("id", "")), _encode(fields)), {}
    op = fields.pop("op")
    types = _FIELD_TYPES[op]
    extra = {name: fields.pop(name) for name in [name for name in fields if name not in types]}
    for name, value in fields.items():
        if type(value) is not types[name] or (name in _CHECKS and not _CHECKS[name](value)):
            raise ValueError(f"a record's {name} cannot be {value!r}")
        if type(value) is list:
            if not all(type(part) is str for part in value):
                raise ValueError(f"a record's {name} must be a list of strings")
            fields[name] = tuple(value)
    if not _ATTRIBUTES.isdisjoint(fields):
        fields["attributes"] = Attributes(**{name: fields.pop(name) for name in _ATTRIBUTES & fields.keys()})
    return _TYPES[op](**fields), extra


def _json_types(record_type: Any) -> dict[str, type]:
    types: dict[str, type] = {}
    for name, kind in record_type.__annotations__.items():
        types |= _json_types(kind) if kind is Attributes else {name: kind if kind in (str, bool) else list}
    return types


def _time(value: str) -> str:
    if not _TIME.fullmatch(value):
        raise ValueError(f"{value!r} is not a time")
    datetime.fromisoformat(value)
    return value


def _is_project(name: str) -> bool:
    return layout.is_curated(layout.candidates_file(name))


_FIELD_TYPES = {op: _json_types(record_type) for op, record_type in _TYPES.items()}
_CHECKS: dict[str, Callable[[Any], object]] = {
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
