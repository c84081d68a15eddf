"""Sessions of one agent. Each has a short tag, and is addressed as `claude@TAG`.

A caller without a session, such as a person with `--agent`, stands for every session of its agent.
"""

import os
from contextlib import suppress
from pathlib import Path

from ..memory import ids, local_files
from ..memory.files import read_file, write_file
from ..memory.home import Home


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
    return home.local / local_files.FLEET / "sessions"


def _read(path: Path) -> str:
    return (read_file(path) or b"").decode(errors="replace").strip()
