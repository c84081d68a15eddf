"""Golden tests: whole output, compared with the text files in `expected/`.

`UPDATE_GOLDEN=1 pytest tests/golden` rewrites those files. Read the diff before you commit it.
The tests use only the command line and MCP, so that the source can be rearranged under them.
"""

import os
import shutil
import socket
from pathlib import Path

import pytest
import time_machine
from golden.example import make_example
from golden.terminal import START, Terminal
from support import DREAMFOLD


@pytest.fixture
def terminal(isolated, tmp_path, monkeypatch):
    """A machine with a fixed clock and name, on which no agent is installed or running."""
    programs = tmp_path / "bin"
    programs.mkdir()
    for program in (DREAMFOLD, *map(shutil.which, ("git", "env", "cat"))):
        (programs / Path(program).name).symlink_to(program)
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha1")
    monkeypatch.setattr(socket, "gethostname", lambda: "laptop")
    # Hooks look for an agent among the processes above them, and an agent may be running these tests.
    monkeypatch.setattr(os, "getppid", lambda: 1)
    # Given a time in UTC, this sets the time zone too.
    with time_machine.travel(START, tick=False) as clock:
        yield Terminal(tmp_path, clock, monkeypatch)


@pytest.fixture
def example(terminal):
    """The terminal in the repository `shop`, with the example memory."""
    make_example(terminal)
    return terminal
