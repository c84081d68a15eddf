"""The file that keeps a forecast, with the marks that tell from file times alone whether it still holds.

Its first line is all that a reader needs. The rest is the plan, from which the next forecast goes on.
"""

import json
import os
import time
from contextlib import suppress
from typing import NamedTuple

from ..files import disk_tick, write_file
from ..home import Home
from .view import View

_VERSION = 1

Marks = dict[str, list[int]]
"""By path, the time and size of each file and folder that a forecast read."""


class Forecast(NamedTuple):
    """How what is believed right now differs from the index, in every layer."""

    hidden: frozenset[str]
    """The ids of the indexed entries that have changed or gone."""
    views: list[View]
    """The changed and the new entries. One that only waits as an event is `pending`, with the event's id."""
    terms: dict[str, str]
    """By id, the terms by which each of these views is found, with spaces between them."""
    events: list[str]
    """The ids of all events that wait."""


def read_forecast(home: Home, indexed: str) -> Forecast | None:
    """The kept forecast, if it was made over the index with this stamp and nothing has changed since."""
    with suppress(OSError, ValueError, KeyError, TypeError), open(home.local / "forecast", "rb") as file:
        head = json.loads(file.readline())
        marks = head["marks"]
        if (
            (head["version"], head["indexed"]) == (_VERSION, indexed)
            and marks
            and marks == marks_of(home, marks)
        ):
            views = list(map(View.restore, head["views"]))
            return Forecast(frozenset(head["hidden"]), views, head["terms"], head["events"])
    return None


def read_plan(home: Home) -> bytes:
    with suppress(OSError, ValueError, KeyError, TypeError), open(home.local / "forecast", "rb") as file:
        if json.loads(file.readline())["version"] == _VERSION:
            return file.read()
    return b""


def write_forecast(home: Home, forecast: Forecast, indexed: str, marks: Marks, plan: bytes) -> None:
    head = {
        "version": _VERSION,
        "indexed": indexed,
        "marks": marks,
        "hidden": sorted(forecast.hidden),
        "views": forecast.views,
        "terms": forecast.terms,
        "events": forecast.events,
    }
    # Reading works on a read-only home, where each reader then makes its own forecast.
    with suppress(OSError):
        if home.local.is_dir():
            line = json.dumps(head, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
            write_file(home.local / "forecast", line + b"\n" + plan, durable=False)


def marks_of(home: Home, paths: "Marks | list[str]") -> Marks:
    root, marks = str(home.root), {}
    for path in paths:
        try:
            found = os.stat(f"{root}/{path}")
            marks[path] = [found.st_mtime_ns, found.st_ctime_ns, found.st_size]
        except OSError:
            marks[path] = [0, 0, 0]
    return marks


def are_settled(marks: Marks) -> bool:
    """False while a second change could still leave one of these times as it is."""
    now = time.time_ns()
    return all(now - changed > disk_tick(changed) for _, changed, _ in marks.values())
