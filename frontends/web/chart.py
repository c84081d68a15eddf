"""Lays out the overview's chart in a box of 100 by 100, which the page stretches to fit."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import count
from typing import NamedTuple

from ...jobs.activity import Growth

_MOST_DAYS, _LEAST_DAYS, _MOST_STEPS, _LINES = 1800, 6, 120, 4


class Chart(NamedTuple):
    events: str
    entries: str
    """The points of an SVG polyline."""
    levels: list[int]
    """The labels of the vertical axis, from the top."""
    days: list[str]
    first: Growth
    last: Growth


def chart(growth: Sequence[Growth], today: date) -> Chart | None:
    if not growth:
        return None
    span = min(max((today - date.fromisoformat(growth[0].day)).days + 1, _LEAST_DAYS), _MOST_DAYS)
    # An even number of steps, so that one day stands in the middle.
    across = min(span + span % 2, _MOST_STEPS)
    days = [
        today - timedelta(days=round(max(span, across) * back / across)) for back in range(across, -1, -1)
    ]
    known = [Growth("", 0, 0), *growth]
    totals = [known[bisect_right(known, day.isoformat(), key=lambda one: one.day) - 1] for day in days]
    highest = max(max(total.events, total.entries) for total in totals)
    steps = (digit * 10**power for power in count() for digit in (1, 2, 3, 4, 5, 6, 8))
    step: int = next(step for step in steps if step * _LINES >= highest)

    def points(values: Sequence[int]) -> str:
        return " ".join(
            f"{100 * position / across:.2f},{100 - 100 * value / (step * _LINES):.2f}"
            for position, value in enumerate(values)
        )

    return Chart(
        points([total.events for total in totals]),
        points([total.entries for total in totals]),
        [step * line for line in range(_LINES, -1, -1)],
        [
            f"{day.day} {day:%b}" + f" {day.year}" * (days[0].year != today.year)
            for day in days[:: across // 2]
        ],
        totals[0],
        totals[-1],
    )
