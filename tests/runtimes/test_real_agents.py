"""The real agent CLIs, connected by `setup`, against a scripted model on loopback.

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
from dreamfold.frontends.setup.catalog import bundled_skills
from runtimes import mock_model
from runtimes.agent import run as run_hook
from runtimes.user import eventually, fill, write
from support import DREAMFOLD, Machine, git, program

AGENTS = ("claude", "codex", "gemini")
ALL_AGENTS = (*AGENTS, "copilot")
"""Copilot CLI is slow to start, so it is only in the tests of what it does differently."""
PROMPT = "Make checkout retry."
WORK = ["ls", "pwd", "ls -a", "ls -l"]
HERE_DOCUMENT = "dreamfold wrap-up <<'EOF'\n- text: The cart's total is cached.\nEOF"
ONE_ARGUMENT = r"""dreamfold wrap-up --items '[{"text": "The cart\u0027s total is cached. 2 > 1."}]'"""
VARIABLES = {
    "ANTHROPIC_BASE_URL": "{url}",
    "ANTHROPIC_API_KEY": "none",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "GOOGLE_GEMINI_BASE_URL": "{url}",
    "GEMINI_API_KEY": "none",
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
    "COPILOT_OFFLINE": "true",
    "COPILOT_PROVIDER_TYPE": "anthropic",
    "COPILOT_PROVIDER_BASE_URL": "{url}/copilot",
    "COPILOT_MODEL": "claude-sonnet-5",
    # It unpacks 235 MB at its first start, so the tests share that folder.
    "COPILOT_PKG_CACHE_HOME": str(Path(sys.prefix, "runtimes", "copilot")),
    "HTTPS_PROXY": "{url}",
    "NO_PROXY": "127.0.0.1",
    "DREAMFOLD_MODELS": "off",
    "DREAMFOLD_SCHEDULER": "off",
}
# With a listed model Codex works in code mode, as it does for nearly all users.
# Its sandbox may write anywhere in /tmp, where the test's home is, unless it is told not to.
CODEX_CONFIG = """\
model = "gpt-6.3-astra"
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
    "claude": ["--permission-mode", "acceptEdits", "-p"],
    "codex": ["exec", "--dangerously-bypass-hook-trust", "-c", 'model_providers.mock.base_url="{url}/v1"'],
    "gemini": ["-m", "gemini-2.5-flash", "--approval-mode", "auto_edit", "-p"],
    "copilot": ["--silent", "--allow-all-tools", "-p"],
}


class Run(NamedTuple):
    code: int
    out: str
    err: str
    requests: list[str]
    subagent_requests: list[str]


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
    """A user with all the agents, a repository, and a home that is not in the default place."""

    def __init__(self, machine, tmp_path, codex_config=CODEX_CONFIG):
        programs = [DREAMFOLD, *(program(name) for name in (*ALL_AGENTS, "node", "git"))]
        path = os.pathsep.join([*dict.fromkeys(map(os.path.dirname, programs)), "/usr/bin", "/bin"])
        self.variables = VARIABLES | {"HOME": str(Path.home()), "PATH": path}
        self.machine, self.folder = machine, tmp_path / "shop"
        self.folder.mkdir()
        git(self.folder, "init", "--quiet")
        write(".profile", f"export PATH='{path}'\n")
        write(".codex/config.toml", codex_config)
        write(".gemini/settings.json", json.dumps(GEMINI_SETTINGS))
        machine.home.configure(background=False)
        self.run(DREAMFOLD, "setup", "--home", str(machine.root))

    def run(self, *command, **script):
        model = [*without_network(), sys.executable, mock_model.__file__, json.dumps(script), *command]
        run = Run(**json.loads(subprocess.check_output(model, cwd=self.folder, env=self.variables)))
        assert run.code == 0, run.out + run.err
        return run

    def agent(self, name, *options, prompt=PROMPT, **script):
        run = self.run(name, *ARGUMENTS[name], *options, prompt, **script)
        assert not (self.machine.home.local / LOG).exists(), self.machine.read(f".dreamfold/{LOG}")
        return run


@pytest.fixture
def desk(machine, tmp_path):
    return Desk(machine, tmp_path)


def wrap_up(text):
    return f"dreamfold wrap-up --items '{json.dumps([{'text': text, 'kind': 'decision'}])}'"


@pytest.mark.parametrize("name", ALL_AGENTS)
def test_a_prompt_a_file_a_failure_and_a_subagent_each_get_their_entry_once(desk, machine, name):
    notes = {
        "start": ("Amounts are whole cents everywhere.", "--pin"),
        "prompt": ("The voucher service rounds discounts down.", "--cue", "voucher discount"),
        "file": ("Keep this module free of network calls.", "--path", "ledgerbook.py"),
        "failure": ("`cannot access 'fixtures.db'` means that `make seed` has not been run.",),
    }
    fill(machine)
    for text, *options in notes.values():
        machine.json("remember", text, "--project", "shop", *options)
    machine.dream()
    (desk.folder / "ledgerbook.py").write_text("TOTAL = 0\n")
    read, failure = {"read": "ledgerbook.py"}, "ls fixtures.db"
    delegation = [{"delegate": "Look around."}, *([{"wait": ""}] if name == "codex" else [])]
    steps = [read, failure, read, failure, *delegation]

    run = desk.agent(name, prompt="Why is the voucher discount a cent off?", steps=steps, subagent=[read])

    def times(request):
        marks = ("whole cents", "rounds discounts", "free of network", "make seed")
        return [request.count(mark) for mark in marks]

    assert list(map(times, run.requests[:3])) == [[1, 1, 0, 0], [1, 1, 1, 0], [1, 1, 1, 1]]
    assert times(run.requests[4]) == [1, 1, 1, 1]
    assert list(map(times, run.subagent_requests)) == [[1, 0, 0, 0], [1, 0, 1, 0]]
    # Copilot CLI prints its subagent's answer too.
    assert run.out.strip() == mock_model.ANSWER * (1 + (name == "copilot"))


@pytest.mark.parametrize("name", AGENTS)
def test_an_error_behind_a_pipe_and_a_second_repository_bring_their_entries(desk, machine, name):
    api = desk.folder.with_name("api")
    git(api.parent, "init", "--quiet", api.name)
    (api / "tax.py").write_text("RATE = 19\n")
    (desk.folder / "check.sh").write_text("echo 'seed: no fixtures were found' >&2; exit 1\n")
    machine.remember("`no fixtures were found` means that `make seed` has not been run.")
    machine.remember("Open a pull request for every change.", "--pin", project="api")
    machine.remember("Never round money with floats.", path="tax.py", project="api")
    fill(machine)
    machine.dream()
    settings = json.loads((Path.home() / ".gemini/settings.json").read_text())
    settings |= {"tools": {"allowed": ["run_shell_command"]}, "context": {"includeDirectories": [str(api)]}}
    write(".gemini/settings.json", json.dumps(settings))
    options = ["--add-dir", str(api), "--allowedTools=Bash"] * (name == "claude")
    steps = ["cat check.sh", "sh check.sh 2>&1 | tail -5", *[{"read": str(api / "tax.py")}] * 2]

    run = desk.agent(name, *options, steps=steps)

    marks = ("make seed", "pull request for every", "with floats")
    times = [[request.count(mark) for mark in marks] for request in run.requests]
    assert times == [[0, 0, 0], [0, 0, 0], [1, 0, 0], [1, 1, 1], [1, 1, 1]]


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
        run = desk.agent(
            name, steps=WORK, wrap_up=[f"dreamfold forget {precious} --purge", wrap_up(decision)]
        )
        assert "dreamfold-brief" in run.requests[0]
        assert [text for text in decisions.values() if text in run.requests[0]] == known
        # It works, is reminded once, records, and only then answers.
        assert [request.count(mock_model.REMINDER) for request in run.requests] == [0, 0, 0, 0, 1, 1, 1]
        assert run.out.strip() == mock_model.ANSWER
        known.append(decision)
    recorded = {(entry["agents"][0], entry["text"]) for entry in machine.entries("--project", "shop")}
    assert recorded == set(decisions.items())
    # Recording is allowed without asking, and erasing is not.
    assert machine.texts("--org") == ["Backups are kept for a year."]

    machine.dream()
    first_request = desk.agent("claude").requests[0]
    assert all(decision in first_request for decision in known)


def test_what_copilot_records_in_its_shell_and_through_mcp_reaches_codex(desk, machine):
    machine.home.configure(ask_headless=True)
    # Copilot CLI also runs the hooks in a repository's settings for Claude Code.
    (desk.folder / ".claude").mkdir()
    shutil.copy(Path.home() / ".claude/settings.json", desk.folder / ".claude")
    texts = ["Invoices are numbered per calendar year.", "Prices are stored in cents."]
    recording = [wrap_up(texts[0]), {"remember": {"text": texts[1]}}]

    run = desk.run("copilot", "--trust-folder", *ARGUMENTS["copilot"], PROMPT, steps=WORK, wrap_up=recording)

    assert run.requests[-1].count("</dreamfold-brief>") == 1
    assert [request.count(mock_model.REMINDER) for request in run.requests] == [0, 0, 0, 0, 1, 1, 1]
    assert run.out.strip() == mock_model.ANSWER
    [session] = [path.parent.name for path in Path.home().glob(".copilot/session-state/*/events.jsonl")]
    events = [path.read_text() for path in machine.root.glob("projects/shop/events/*.md")]
    assert len(events) == 2 and all('agent: "copilot"' in one and session in one for one in events)
    first_request = desk.agent("codex").requests[0]
    assert all(text in first_request for text in texts)


@pytest.mark.parametrize("name", ALL_AGENTS)
def test_a_headless_run_is_not_reminded_and_keeps_its_users_correction(desk, machine, name):
    correction = "Never call the payment API without an idempotency key."
    run = desk.agent(name, prompt=f"{PROMPT} {correction}", steps=WORK)
    assert run.out.strip() == mock_model.ANSWER
    assert not any(mock_model.REMINDER in request for request in run.requests)
    assert "recall-memory" in run.requests[0]
    eventually(lambda: list(machine.root.glob("projects/shop/events/*.md")))
    machine.dream()
    assert [question["entries"][0]["text"] for question in machine.json("review")] == [correction]


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_may_record_as_the_skill_shows_with_a_here_document_and_through_mcp(desk, machine, name):
    skill = bundled_skills()["wrap-up/SKILL.md"].decode()
    [with_quotes] = [line for line in skill.split("\n") if line.startswith("dreamfold") and "u0027" in line]
    # A scripted model is done before a server has started, unless Codex is told to wait for it.
    options = ["-s", "workspace-write", "-c", "mcp_servers.dreamfold.required=true"] * (name == "codex")
    # Gemini counts a here document as a redirection, which is not allowed unasked.
    first = ONE_ARGUMENT if name == "gemini" else HERE_DOCUMENT
    steps = [first, {"remember": {"text": "Prices are stored in cents."}}]
    desk.agent(name, *options, steps=steps)
    # Here Codex is read-only, so that only its rule lets the command through.
    desk.agent(name, steps=[with_quotes])
    entries = sorted(machine.entries(), key=lambda entry: entry["text"])
    assert [(entry["text"][:16], entry["project"], entry["agents"]) for entry in entries] == [
        (text, "shop", [name]) for text in ("Prices are store", "The cart's total", "To cut a release")
    ]
    assert "-m \"Release\"`.\n2. Run `make notes FILTER='feat|fix'`." in entries[2]["steps"]


@pytest.mark.parametrize("lacking", ["nothing", "env_vars", "hooks"])
def test_the_off_variable_reaches_the_hooks_the_shell_and_the_server_of_codex(desk, machine, lacking):
    machine.remember("Amounts are whole cents everywhere.", "--pin")
    config = Path.home() / ".codex/config.toml"
    if lacking == "env_vars":  # As an earlier release's `setup` left it.
        config.write_text(config.read_text().replace('"DREAMFOLD_OFF"', ""))
    elif lacking == "hooks":
        config.with_name("hooks.json").unlink()
    desk.variables["DREAMFOLD_OFF"] = "1"
    steps = [ONE_ARGUMENT, {"remember": {"text": "Prices are stored in cents."}}]
    run = desk.agent("codex", "-c", "mcp_servers.dreamfold.required=true", steps=steps)
    assert run.requests[-1].count("the memory is switched off here") == 2
    assert "whole cents" not in run.requests[-1]
    assert machine.texts() == ["Amounts are whole cents everywhere."]


@pytest.mark.parametrize("mode", ["default", "auto_edit", "plan"])
def test_gemini_cannot_overwrite_a_file_through_an_allowed_command(desk, mode):
    precious = write("notes.txt", "mine\n")
    steps = [f"dreamfold status > {precious}", f"dreamfold list 2>> {precious}", "dreamfold status"]
    run = desk.run("gemini", "-m", "gemini-2.5-flash", "--approval-mode", mode, "-p", PROMPT, steps=steps)
    assert precious.read_text() == "mine\n"
    assert "no questions" in run.requests[-1]


@pytest.mark.parametrize("profile", ["", 'default_permissions = "mine"\n'], ids=["roots", "profile"])
def test_codex_records_from_its_sandbox_and_cannot_touch_what_the_daily_job_obeys(machine, tmp_path, profile):
    mine = '\n[permissions.mine.filesystem]\n":root" = "read"\n' if profile else ""
    desk = Desk(machine, tmp_path, profile + CODEX_CONFIG + mine)
    (machine.home.local / "git").mkdir(exist_ok=True)
    settings, other = machine.read(".dreamfold/config.toml"), Machine(tmp_path / "other").init()
    steps = [
        HERE_DOCUMENT,
        f"echo 'background = true' >> {machine.home.local}/config.toml; touch {machine.home.local}/git/new",
        f"dreamfold remember 'Prices are stored in cents.' --home {other.root}",
    ]
    desk.agent("codex", *([] if profile else ["-s", "workspace-write"]), steps=steps)
    assert machine.texts() == ["The cart's total is cached."]
    assert machine.read(".dreamfold/config.toml") == settings
    assert not (machine.home.local / "git" / "new").exists()
    assert other.texts() == []


@pytest.mark.parametrize("name", AGENTS)
def test_a_headless_runs_prompt_is_not_the_users_word(desk, machine, name):
    rule = "Never push to main."
    run = desk.agent(name, prompt=rule, steps=[f"dreamfold remember '{rule}' --quote '{rule}'"])
    assert "its quote is not verified" in run.requests[-1]
    assert [entry["rank"] for entry in machine.entries()] == ["agent"]


def test_a_quote_is_verified_from_the_sandbox_of_codex(desk, machine):
    rule = "Never push to main."
    # This run is headless, so its shell takes the id of an interactive session.
    given = json.dumps({"session_id": "s1", "cwd": str(desk.folder), "prompt": rule}).encode()
    run_hook([DREAMFOLD, "hook", "prompt", "--runtime", "codex", "--home", str(machine.root)], given)
    step = f"CODEX_SESSION_ID=s1 dreamfold remember '{rule}' --quote '{rule}'"
    desk.agent("codex", "-s", "workspace-write", steps=[step])
    assert [entry["rank"] for entry in machine.entries()] == ["person"]


def test_codex_with_a_built_in_profile_records_by_its_rule(machine, tmp_path):
    desk = Desk(machine, tmp_path, 'default_permissions = ":read-only"\n' + CODEX_CONFIG)
    desk.agent("codex", steps=[wrap_up("Prices are stored in cents.")])
    assert machine.texts() == ["Prices are stored in cents."]


def test_doctor_says_that_codex_waits_for_the_users_trust(desk):
    assert "Codex does not trust the hooks yet" in desk.run(DREAMFOLD, "doctor").out


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_published_entry_reaches_the_model_once(desk, machine, name):
    machine.remember("Amounts are whole cents everywhere.", kind="rule")
    machine.remember("Keep this module free of network calls.", kind="rule", path="ledgerbook.py")
    machine.dream()
    (desk.folder / "ledgerbook.py").write_text("TOTAL = 0\n")
    machine.json("publish", desk.folder / "AGENTS.md", "--project", "shop")
    read = {"read": "ledgerbook.py"}
    steps = [read, {"delegate": "Look around."}, *([{"wait": ""}] if name == "codex" else [])]

    run = desk.agent(name, prompt="Are amounts whole cents?", steps=steps, subagent=[read])

    for request in (run.requests[-1], run.subagent_requests[-1]):
        assert "dreamfold-brief" in request
        assert [request.count(mark) for mark in ("cents everywhere", "free of network")] == [1, 1]
