"""The real Claude Code, Codex and Gemini CLI, connected by `setup`, against a scripted model on loopback.

Where Linux allows it they run in a network namespace that has nothing but loopback. Elsewhere their proxy
is the scripted model, which forwards nothing.
"""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest
from dreamfold.frontends.hooks.call import LOG
from runtimes import mock_model
from runtimes.user import eventually, write
from support import DREAMFOLD, git, program

AGENTS = ("claude", "codex", "gemini")
PROMPT = "Make checkout retry."
VARIABLES = {
    "ANTHROPIC_BASE_URL": "{url}",
    "ANTHROPIC_API_KEY": "none",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "GOOGLE_GEMINI_BASE_URL": "{url}",
    "GEMINI_API_KEY": "none",
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
    "HTTPS_PROXY": "{url}",
    "NO_PROXY": "127.0.0.1",
    "DREAMFOLD_MODELS": "off",
    "DREAMFOLD_SCHEDULER": "off",
}
# Codex's sandbox may write anywhere in /tmp, where the test's home is, unless it is told not to.
CODEX_CONFIG = """\
model = "mock"
model_provider = "mock"

[model_providers.mock]
name = "mock"
wire_api = "responses"

[sandbox_workspace_write]
exclude_slash_tmp = true
exclude_tmpdir_env_var = true
"""
GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "tools": {"allowed": ["run_shell_command(ls)", "run_shell_command(pwd)"]},
}
ARGUMENTS = {
    "claude": ["-p"],
    "codex": ["exec", "--dangerously-bypass-hook-trust", "-c", 'model_providers.mock.base_url="{url}/v1"'],
    "gemini": ["-m", "gemini-2.5-flash", "-p"],
}


class Run(NamedTuple):
    code: int
    out: str
    err: str
    requests: list[str]


@cache
def without_network():
    wrapper = [
        "unshare",
        "-rn",
        "sh",
        "-c",
        'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"',
        "sh",
    ]
    works = (
        shutil.which("unshare") and subprocess.run([*wrapper, "true"], capture_output=True).returncode == 0
    )
    return wrapper if works else []


class Desk:
    """A user with the three agents, a repository, and a home that is not in the default place."""

    def __init__(self, machine, tmp_path):
        programs = [DREAMFOLD, *(program(name) for name in (*AGENTS, "node", "git"))]
        path = os.pathsep.join([*dict.fromkeys(map(os.path.dirname, programs)), "/usr/bin", "/bin"])
        self.variables = VARIABLES | {"HOME": str(Path.home()), "PATH": path}
        self.machine, self.folder = machine, tmp_path / "shop"
        self.folder.mkdir()
        git(self.folder, "init", "--quiet")
        write(".profile", f"export PATH='{path}'\n")
        write(".codex/config.toml", CODEX_CONFIG)
        write(".gemini/settings.json", json.dumps(GEMINI_SETTINGS))
        machine.home.configure(background=False)
        self.run(DREAMFOLD, "setup", "--home", str(machine.root))

    def run(self, *command, wrap_up=()):
        script = [*without_network(), sys.executable, mock_model.__file__, json.dumps(wrap_up), *command]
        run = Run(**json.loads(subprocess.check_output(script, cwd=self.folder, env=self.variables)))
        assert run.code == 0, run.out + run.err
        return run

    def agent(self, name, *options, prompt=PROMPT, wrap_up=()):
        run = self.run(name, *ARGUMENTS[name], *options, prompt, wrap_up=wrap_up)
        assert not (self.machine.home.local / LOG).exists(), self.machine.read(f".dreamfold/{LOG}")
        return run


@pytest.fixture
def desk(machine, tmp_path):
    return Desk(machine, tmp_path)


def wrap_up(text):
    return f"dreamfold wrap-up --items '{json.dumps([{'text': text, 'kind': 'decision'}])}'"


def test_what_one_agent_records_reaches_the_next_agents_model(desk, machine):
    machine.home.configure(ask_headless=True)
    decisions = {
        "claude": "Checkout retries three times with jitter.",
        "codex": "Invoices are numbered per calendar year.",
        "gemini": "Thumbnails are served as AVIF.",
    }
    known, precious = [], machine.remember("Backups are kept for a year.", project=None)
    machine.dream()
    for name, decision in decisions.items():
        run = desk.agent(name, wrap_up=[f"dreamfold forget {precious} --purge", wrap_up(decision)])
        assert "dreamfold-brief" in run.requests[0]
        assert [text for text in decisions.values() if text in run.requests[0]] == known
        # It works, says that it is done, is asked to wrap up, does so, and is then left alone.
        assert [mock_model.REQUEST in request for request in run.requests] == [False, False, True, True]
        known.append(decision)
    recorded = {(entry["agents"][0], entry["text"]) for entry in machine.entries("--project", "shop")}
    assert recorded == set(decisions.items())
    # Recording is allowed without asking, and erasing is not.
    assert machine.texts("--org") == ["Backups are kept for a year."]

    machine.dream()
    first_request = desk.agent("claude").requests[0]
    assert all(decision in first_request for decision in known)


@pytest.mark.parametrize("name", AGENTS)
def test_a_headless_run_keeps_its_answer_and_its_users_correction(desk, machine, name):
    correction = "Never call the payment API without an idempotency key."
    run = desk.agent(name, prompt=f"{PROMPT} {correction}", wrap_up=[wrap_up("Never asked for.")])
    assert run.out.strip() == mock_model.ANSWER
    assert len(run.requests) == 2
    assert "recall-memory" in run.requests[0]
    eventually(lambda: list(machine.root.glob("projects/shop/events/*.md")))
    machine.dream()
    assert [question["entries"][0]["text"] for question in machine.json("review")] == [correction]


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_may_record_with_a_here_document_and_through_mcp(desk, machine, name):
    machine.home.configure(ask_headless=True)
    # A scripted model is done before a server has started, unless Codex is told to wait for it.
    options = (
        ["-s", "workspace-write", "-c", "mcp_servers.dreamfold.required=true"] if name == "codex" else []
    )
    here_document = "dreamfold wrap-up <<'EOF'\n- text: The cart's total is cached.\nEOF"
    desk.agent(name, *options, wrap_up=[here_document, {"text": "Prices are stored in cents."}])
    assert sorted((entry["text"], entry["project"], entry["agents"]) for entry in machine.entries()) == [
        ("Prices are stored in cents.", "shop", [name]),
        ("The cart's total is cached.", "shop", [name]),
    ]


def test_claude_as_the_judge_is_neither_briefed_nor_recorded(desk, machine):
    machine.home.configure(judge="claude", background=True, ask_headless=True)
    script = (
        "from dreamfold.memory.home import Home\n"
        "from dreamfold.memory.matching.llm.judge import Pair, consult\n"
        "consult([Pair('Never deploy on Fridays.', 'Never deploy at the weekend.')], Home().settings)"
    )
    before = sorted(machine.root.rglob("*"))
    # A dream that a hook sets off has the variables of the agent's session.
    requests = desk.run("env", "CLAUDECODE=1", sys.executable, "-c", script).requests
    assert "Never deploy on Fridays." in requests[0]
    assert not any("dreamfold-brief" in request or mock_model.REQUEST in request for request in requests)
    assert sorted(machine.root.rglob("*")) == before


def test_doctor_says_that_codex_waits_for_the_users_trust(desk):
    assert "Codex does not trust the hooks yet" in desk.run(DREAMFOLD, "doctor").out
