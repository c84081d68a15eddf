"""Helpers for text that people read: counts, shortened text and progress messages."""

import time
from collections.abc import Callable

Progress = Callable[[str], None]

_SECONDS_BETWEEN = 2.0
_CUT = "\n[…]\n"


def count(number: int, noun: str, plural: str = "") -> str:
    """`1 entry`, `2 entries`."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {plural or (noun[:-1] + 'ies' if noun.endswith('try') else noun + 's')}"


def shorten(text: str, width: int = 100) -> str:
    return text if len(text) <= width else text[: width - 1].rstrip() + "…"


def without_middle(text: str, width: int) -> str:
    """The text's start and end, in at most `width` characters."""
    half = (width - len(_CUT)) // 2
    return text if len(text) <= width else f"{text[:half]}{_CUT}{text[-half:]}"


def with_reason(why: str, other: str) -> str:
    """Join two reasons. Replaying the ledger calls this, so its result must never change."""
    if other in why or why in other:
        return max(why, other, key=len)
    return f"{why}{'' if why.endswith(('.', '!', '?')) else '.'} {other}"


def count_tokens(text: str) -> int:
    """Estimate tokens on the high side: one per 3.5 ASCII characters, and one per other character."""
    plain = len(text.encode("ascii", "ignore"))
    return -(-plain * 2 // 7) + len(text) - plain


def quiet(message: str) -> None:
    """A progress callback that discards its messages."""


class ProgressCounter:
    """Counts processed events, and reports progress at most every two seconds."""

    def __init__(self, progress: Progress, total: int) -> None:
        self._progress, self._total = progress, total
        self._done, self._spoke = 0, time.monotonic()

    def step(self) -> None:
        self._done += 1
        if time.monotonic() - self._spoke > _SECONDS_BETWEEN:
            self._progress(f"Settled {self._done:,} of {self._total:,} events...")
            self._spoke = time.monotonic()
