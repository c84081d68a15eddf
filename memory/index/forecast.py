"""Reads and writes the cached forecast.

The cache has four parts: a line with its inputs' `file_times`, a line of search terms for `gate.py`, a line
of JSON with the `Forecast`, and the planned records from which the next forecast can resume.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from .. import local_layout
from ..files import read_cache, write_cache
from ..freshness import are_unchanged, is_intact
from ..home import Home
from .questions import Waiting
from .store import CACHE_VERSION, Index
from .view import View


class Forecast(NamedTuple):
    """How the current entries differ from the index, in all layers."""

    hidden: frozenset[str]
    """The ids of the indexed entries that have changed or gone."""
    views: list[View]
    """The changed and new entries. One made from a waiting event is `pending` and has the event's id."""
    terms: dict[str, str]
    """By id, each view's search terms, separated by spaces."""
    events: list[str]
    """The ids of all waiting events."""
    candidates: list[Waiting]
    questions: list[Waiting] | None = None
    """The ledger's open questions, if hand edits or newer runs may have changed those in the index."""


def read_forecast(home: Home, index: Index | None) -> Forecast | None:
    """The stored forecast, if it was made for this index and none of its inputs has changed since."""
    if not is_intact(_path(home)):
        return None
    with suppress(OSError, ValueError, KeyError, TypeError), open(_path(home), "rb") as file:
        if are_unchanged(str(home.root), os.fsdecode(file.readline()).rstrip("\n")):
            file.readline()
            head = json.loads(file.readline())
            if (head["version"], head["indexed"]) == (CACHE_VERSION, indexed_stamp(index)):
                views = list(map(View.restore, head["views"]))
                asked = map(restored, (head["candidates"], head["questions"]))
                return Forecast(frozenset(head["hidden"]), views, head["terms"], head["events"], *asked)
    return None


def restored(rows: Any) -> Any:
    """A list of `Waiting` from the lists that JSON gives back. None stays None."""
    return rows and list(map(Waiting._make, rows))


def read_plan(home: Home) -> bytes:
    """The encoded `forecast_builder._Plan` of the stored forecast, even an outdated one. Empty if none."""
    with suppress(ValueError):
        _, _, head, plan = read_cache(_path(home)).split(b"\n", 3)
        return plan if head.startswith(b'{"version":%d,' % CACHE_VERSION) else b""
    return b""


def write_forecast(home: Home, forecast: Forecast, index: Index | None, times: str, plan: bytes) -> None:
    head = {"version": CACHE_VERSION, "indexed": indexed_stamp(index), **forecast._asdict()}
    head["hidden"] = sorted(forecast.hidden)
    keys = {term for terms in forecast.terms.values() for term in terms.split()}
    lines = [" ".join(sorted(keys)), json.dumps(head, ensure_ascii=False, separators=(",", ":"))]
    data = b"\n".join([os.fsencode(times), *(line.encode(errors="replace") for line in lines), plan])
    if home.local.is_dir():
        write_cache(_path(home), data)


def indexed_stamp(index: Index | None) -> str:
    """The ledger's `stamp_of` digest when `index` was written; empty without an index."""
    return index.note("ledger") if index else ""


def _path(home: Home) -> Path:
    return home.local / local_layout.FORECAST
