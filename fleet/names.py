"""Validates the names and values that agents type, and names each session of an agent.

A valid name is safe in a path or key. A session's tag is a short hash of its id. An address (`party`) is
`AGENT@TAG` for one session, or `AGENT` for all of that agent's sessions.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ..memory import clock, ids, local_layout, runtimes, sessions
from ..memory.errors import InputError
from ..memory.files import read_file, write_file
from ..memory.home import Home

RUNTIMES = (*sorted(name for name, one in runtimes.RUNTIMES.items() if not one.is_chat), runtimes.HUMAN)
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


def likely_intended(name: str, known: Iterable[str]) -> str | None:
    """Return the known name that this is probably a typo of. `worker-2` is no typo of `worker-1`."""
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
    """Return the runtime that differs by one dropped, added or swapped letter. `coder` is not `codex`."""
    from rapidfuzz.distance import OSA

    typed = name.lower()
    for runtime in RUNTIMES:
        is_other_word = len(typed) == len(runtime) and sorted(typed) != sorted(runtime)
        if OSA.distance(typed, runtime) == 1 and not is_other_word and typed[-1].isalpha():
            return runtime
    return None


def one_of(value: str, choices: Iterable[str], what: str) -> str:
    """Return the choice that equals `value`, ignoring case, or raise an error with a suggestion."""
    spellings = {choice.lower(): choice for choice in choices}
    if value.lower() in spellings:
        return spellings[value.lower()]
    guess = likely_intended(value, spellings.values())
    hint = f"did you mean {guess}?" if guess else f"use one of {', '.join(spellings.values())}"
    raise InputError(f"{value!r} is not {what}", hint)


def seconds(duration: str) -> float:
    """Parse `90s`, `30m`, `2h` or `1d` as seconds. A bare number is seconds."""
    parts = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([smhd]?)", duration.strip().lower())
    if not parts or (span := float(parts[1]) * _SECONDS[parts[2] or "s"]) > _TEN_YEARS:
        raise InputError(f"{duration!r} is not a duration", "write it as 90s, 30m, 2h or 1d")
    return span


def pull_request(text: str) -> str:
    number = text.strip().removeprefix("#")
    if number and not re.fullmatch(r"[0-9]{1,12}", number):
        raise InputError(f"{text!r} is not a pull request's number")
    return number


def tag_of(session: str | None) -> str:
    tag = ids.derive("session", session, length=6) if session else ""
    return sessions.Trial(tag, session.folder) if isinstance(session, sessions.Trial) else tag


def address(agent: str, tag: str) -> str:
    return f"{agent}@{tag}" if agent and tag else agent


def agent_of(party: str) -> str:
    return party.partition("@")[0]


def session_of(party: str) -> str:
    return party.partition("@")[2]


def may_be_same(party: str, other: str) -> bool:
    """Return whether two addresses can refer to the same session."""
    return party == other or party == agent_of(other) or other == agent_of(party)


def choose_name(home: Home, tag: str, name: str) -> None:
    """Set a session's agent name on this machine, overriding its environment."""
    write_file(fleet_session_file(home, tag, "chosen-name"), name.encode())


def agent_name(home: Home, tag: str, detected: str, *, sees_variables: bool = True) -> str:
    """Return a session's agent name, which must be the same in its shell, hooks and MCP server.

    A name from `choose_name` wins, because a Codex window can inherit another's `DREAMFOLD_AGENT`. Codex's
    MCP server cannot see that variable (`sees_variables=False`), so it uses the value last saved here.
    """
    if not tag:
        return detected
    if chosen := _read(fleet_session_file(home, tag, "chosen-name")):
        return chosen
    variable = os.environ.get("DREAMFOLD_AGENT", "").strip()
    noted = fleet_session_file(home, tag, "given-name")
    if variable and variable != _read(noted):
        with suppress(OSError):
            write_file(noted, variable.encode(errors="replace"), durable=False)
    return detected if variable or sees_variables else _read(noted) or detected


def has_session(home: Home, name: str, since: clock.Time) -> bool:
    """Return whether a session of that agent has been active on this machine since then, in any project."""
    cutoff = clock.to_epoch(since)

    def recent(paths: Iterable[str]) -> Iterator[str]:
        return (sessions.read_text(path) for path in paths if sessions.changed_at(path) > cutoff)

    # A hook notes each session's runtime as a JSON string.
    sources = recent(sessions.session_files(home.root, sessions.SOURCE))
    own_names = recent(map(str, fleet_sessions_folder(home).glob("*-name")))
    return any(f'"{name}"' in source for source in sources) or name in own_names


def fleet_session_file(home: Home, tag: str, kind: str) -> Path:
    """Return the path of a local fleet file about a session. The daily sweep removes old ones."""
    folder = Path(tag.folder) if isinstance(tag, sessions.Trial) else fleet_sessions_folder(home)
    return folder / f"{tag}.{kind}"


def fleet_sessions_folder(home: Home) -> Path:
    return home.local / local_layout.FLEET / "sessions"


def _read(path: Path) -> str:
    return (read_file(path) or b"").decode(errors="replace").strip()
