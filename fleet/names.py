"""Names and small values that agents type. A name that passes is safe as a part of a path or a key."""

import re
from collections.abc import Iterable

from ..memory.errors import InputError

RUNTIMES = ("claude", "codex", "cursor", "gemini", "human")
SYSTEM = "dreamfold"
"""The sender of the fleet's own notices."""
REMOTE = "a2a"
"""The submitter of tasks that arrive through the A2A endpoint."""

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_SIBLING_MARK = re.compile(r"\d+|[._-].{1,2}$|(?<=[a-z])[A-Z]$")
_PADDING = re.compile(r"[._-](?:code|cli)$|[._-]")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_TEN_YEARS = 3650 * 86400


def is_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def checked_name(name: str, what: str) -> str:
    if not is_name(name):
        raise InputError(
            f"{name!r} cannot name {what}",
            "a name is 1 to 64 letters, digits, dots, underscores or hyphens, the first a letter or digit",
        )
    return name


def likely(name: str, known: Iterable[str]) -> str | None:
    """The known name that this one is probably a slip for. `worker-1` and `worker-2` are siblings."""
    from rapidfuzz.distance import OSA

    typed, slips = name.lower(), []
    for other in known:
        meant = other.lower()
        if _PADDING.sub("", typed) == _PADDING.sub("", meant):
            slips.append((0, other))
        elif _SIBLING_MARK.sub("", name).lower() != _SIBLING_MARK.sub("", other).lower():
            distance = OSA.distance(typed, meant)
            if distance <= (0 if len(meant) < 3 else 1 if len(meant) < 6 else 2):
                slips.append((distance, other))
    return min(slips)[1] if slips else None


def misspelled_runtime(name: str) -> str | None:
    """The runtime that a name is, but for a letter dropped, added or swapped. `coder` is not `codex`."""
    from rapidfuzz.distance import OSA

    typed = name.lower()
    for runtime in RUNTIMES:
        is_other_word = len(typed) == len(runtime) and sorted(typed) != sorted(runtime)
        if OSA.distance(typed, runtime) == 1 and not is_other_word and typed[-1].isalpha():
            return runtime
    return None


def one_of(value: str, choices: Iterable[str], what: str) -> str:
    """The choice that a value spells, in either case."""
    spellings = {choice.lower(): choice for choice in choices}
    if value.lower() in spellings:
        return spellings[value.lower()]
    guess = likely(value, spellings.values())
    hint = f"did you mean {guess}?" if guess else f"use one of {', '.join(spellings.values())}"
    raise InputError(f"{value!r} is not {what}", hint)


def seconds(duration: str) -> float:
    """`90s`, `30m`, `2h` or `1d`; a bare number is seconds."""
    parts = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([smhd]?)", duration.strip().lower())
    if not parts or (span := float(parts[1]) * _SECONDS[parts[2] or "s"]) > _TEN_YEARS:
        raise InputError(f"{duration!r} is not a duration", "write it as 90s, 30m, 2h or 1d")
    return span


def pull_request(text: str) -> str:
    number = text.strip().removeprefix("#")
    if number and not re.fullmatch(r"[0-9]{1,12}", number):
        raise InputError(f"{text!r} is not a pull request's number")
    return number
