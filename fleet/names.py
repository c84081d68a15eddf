"""Names and small values that agents type. A name that passes is safe as a part of a path or a key."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..memory import ids, local_layout, runtimes
from ..memory.errors import InputError
from ..memory.files import read_file, write_file
from ..memory.home import Home

RUNTIMES = (*sorted(name for name, one in runtimes.RUNTIMES.items() if one.has_setup), runtimes.HUMAN)
"""The agents that can be addressed without having registered."""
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


# Sessions of one agent. Each has a short tag, and is addressed as `claude@TAG`.
# A caller without a session, such as a person with `--agent`, stands for every session of its agent.


def tag_of(session: str | None) -> str:
    return ids.derive("session", session, length=6) if session else ""


def address(agent: str, tag: str) -> str:
    return f"{agent}@{tag}" if agent and tag else agent


def agent_of(party: str) -> str:
    return party.partition("@")[0]


def session_of(party: str) -> str:
    return party.partition("@")[2]


def may_be_same(party: str, other: str) -> bool:
    """Whether two addresses can mean one session."""
    return party == other or party == agent_of(other) or other == agent_of(party)


def choose_name(home: Home, tag: str, name: str) -> None:
    """Name a session on this machine, whatever its environment says."""
    write_file(mark(home, tag, "chosen-name"), name.encode())


def agent_name(home: Home, tag: str, detected: str, *, sees_variables: bool = True) -> str:
    """The one name of a session in its shell, its hooks and its MCP server.

    A Codex window can inherit another's `DREAMFOLD_AGENT`, so a chosen name comes first. Its MCP server
    is given no variables, so it goes by the name that the shell or a hook last saw.
    """
    if not tag:
        return detected
    if chosen := _read(mark(home, tag, "chosen-name")):
        return chosen
    variable, noted = os.environ.get("DREAMFOLD_AGENT", "").strip(), mark(home, tag, "given-name")
    if variable and variable != _read(noted):
        with suppress(OSError):
            write_file(noted, variable.encode(errors="replace"), durable=False)
    return detected if variable or sees_variables else _read(noted) or detected


def mark(home: Home, tag: str, kind: str) -> Path:
    """A small local file about a session. The daily sweep removes old ones."""
    return marks_folder(home) / f"{tag}.{kind}"


def marks_folder(home: Home) -> Path:
    return home.local / local_layout.FLEET / "sessions"


def _read(path: Path) -> str:
    return (read_file(path) or b"").decode(errors="replace").strip()
