"""The off switch in interactive Codex, whose windows share one server with the first window's environment.

A shell named `codex` takes the place of each window, and of the server.
"""

import json
import os
import pty
import shlex
import shutil
import subprocess
from contextlib import ExitStack

import pytest
from runtimes.agent import Agent
from support import DREAMFOLD

RULE = "Amounts are whole cents everywhere."
OFF = {"DREAMFOLD_OFF": "1"}


class Codex:
    def __init__(self, machine, tmp_path, windows):
        self.agent, self.program, self.windows = Agent(machine, tmp_path), tmp_path / "codex", windows
        self.program.symlink_to(shutil.which("bash"))
        self.server_variables = {}
        machine.remember(RULE, "--pin")

    def open_window(self, variables, *arguments, folder=None):
        ours, theirs = pty.openpty()
        window = subprocess.Popen(
            [self.program, "-c", "echo; read", *arguments],
            cwd=folder or self.agent.folder,
            env=os.environ | variables,
            preexec_fn=lambda: os.login_tty(theirs),
        )
        os.read(ours, 1)
        os.close(theirs)
        self.windows.callback(os.close, ours)
        self.windows.callback(window.wait)
        self.windows.callback(window.kill)

    def in_server(self, command, given=b"", **variables):
        line = [self.program, "-c", f"{shlex.join(command)} 2>&1; true", "app-server"]
        variables = os.environ | self.server_variables | variables
        return subprocess.check_output(line, input=given, cwd=self.agent.folder, env=variables).decode()

    def start(self, session="s1", source="startup"):
        payload = self.agent.payload("codex", session=session, source=source)
        return json.loads(self.in_server(self.agent.command("session-start", "codex"), payload) or "{}")

    def remember(self, session="s1"):
        command = [DREAMFOLD, "--home", str(self.agent.machine.root), "remember", "The CDN is Fastly."]
        return self.in_server(command, CODEX_THREAD_ID=session, CODEX_SESSION_ID=session)


@pytest.fixture
def codex(machine, tmp_path):
    with ExitStack() as windows:
        yield Codex(machine, tmp_path, windows)


@pytest.mark.parametrize("names_folder", [False, True])
def test_a_later_window_can_be_off_and_says_so(codex, tmp_path, names_folder):
    codex.open_window({})
    assert RULE in str(codex.start("earlier"))
    codex.open_window(OFF, *["-C", "shop"] * names_folder, folder=tmp_path if names_folder else None)

    [(key, message)] = codex.start().items()
    assert key == "systemMessage"
    assert "`DREAMFOLD_OFF=1 codex --no-daemon`" in message
    assert codex.agent.take("codex", "Are amounts whole cents?") == ""
    assert "switched off" in codex.remember()
    assert RULE in str(codex.start("earlier", source="compact"))
    assert "Recorded" in codex.remember("earlier")


def test_a_first_window_that_is_off_leaves_the_others_on(codex, tmp_path):
    codex.server_variables = OFF
    codex.open_window(OFF, folder=tmp_path)
    codex.open_window(OFF, "--no-daemon")
    codex.open_window({})
    assert RULE in str(codex.start())
    assert "Recorded" in codex.remember()


def test_a_session_stays_off_without_its_window_until_it_is_resumed(codex):
    codex.open_window(OFF)
    codex.start()
    codex.windows.close()
    codex.open_window({})
    assert codex.start(source="compact") == {}
    assert RULE in str(codex.start(source="resume"))


def test_a_server_that_is_off_and_has_no_window_says_how_to_switch_it_on(codex):
    codex.server_variables = OFF
    assert "`codex app-server daemon restart`" in codex.start()["systemMessage"]
