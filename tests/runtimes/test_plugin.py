"""The plugin: its hooks run as a runtime runs them, and real runtimes install it from the checkout."""

import json
import os
import re
import runpy
import subprocess
from pathlib import Path

import pytest
from dreamfold.frontends.runtimes.codex import _trust_hash
from dreamfold.frontends.setup.checks import check_connections
from dreamfold.frontends.setup.json_rpc import CLIENT, start_server
from runtimes import mock_model
from runtimes.test_real_agents import ARGUMENTS, PROMPT, Desk
from runtimes.user import fill, snapshot, write
from support import DREAMFOLD, Machine, program

CHECKOUT = Path(__file__).parents[2]
PLUGIN = CHECKOUT / "plugin"
BRIEF = "</dreamfold-brief>"
SYSTEM_PATH = "/usr/bin:/bin"
PATH = f"{os.path.dirname(DREAMFOLD)}:{SYSTEM_PATH}"
ENABLED = {
    "claude": (".claude/settings.json", '{"enabledPlugins": {"dreamfold@dreamfold": true}}\n'),
    "codex": (".codex/config.toml", '[plugins."dreamfold@dreamfold"]\nenabled = true\n'),
}
each_runtime = pytest.mark.parametrize("name", ENABLED)


def hook_lines(name):
    file = PLUGIN / "hooks" / ("hooks.json" if name == "claude" else "codex.json")
    events = json.loads(file.read_text())["hooks"]
    return {event: groups[0]["hooks"][0]["command"] for event, groups in events.items()}


def run_hook(name, event="SessionStart", payload=None, **variables):
    """What the plugin's hook prints."""
    given = json.dumps({"session_id": "s1", "hook_event_name": event, "source": "startup"} | (payload or {}))
    environment = os.environ | {"CLAUDE_PLUGIN_ROOT": str(PLUGIN), "PATH": PATH} | variables
    line = hook_lines(name)[event]
    run = subprocess.run(line, shell=True, input=given, env=environment, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    return run.stdout


def set_up(machine, name):
    machine.home.configure(background=False)
    machine.json("setup", "--runtime", name)


def test_the_generated_files_are_current():
    files = runpy.run_path(str(CHECKOUT / "docs/make_plugin.py"))["plugin_files"]()
    assert {path: path.read_text() for path in files} == files, "run `python docs/make_plugin.py`"


@each_runtime
@pytest.mark.parametrize("advice", ["is not installed", "is too old"])
def test_without_a_usable_command_the_user_is_told_once_and_no_hook_fails(name, advice):
    if advice == "is too old":
        write("bin/dreamfold", "#!/bin/sh\necho usage; echo no such command >&2; exit 2\n").chmod(0o755)
    path = f"{Path.home()}/bin:{SYSTEM_PATH}"
    printed = {event: run_hook(name, event, PATH=path) for event in hook_lines(name)}
    message = json.loads(printed.pop("SessionStart"))["systemMessage"]
    assert advice in message and "uv tool install" in message
    assert set(printed.values()) == {""}
    assert run_hook(name, payload={"source": "compact"}, PATH=path) == ""


def test_the_plugin_is_silent_beside_setup_until_that_installation_is_gone(machine):
    machine.remember("Backups are kept for a year.", project=None)
    set_up(machine, "claude")
    assert run_hook("claude") == run_hook("claude", PATH=SYSTEM_PATH) == ""

    settings = Path.home() / ".claude/settings.json"
    settings.write_text(settings.read_text().replace(DREAMFOLD, "/deleted/dreamfold"))
    assert "is not installed" in run_hook("claude", PATH=SYSTEM_PATH)
    assert "Backups are kept" in run_hook("claude", DREAMFOLD_HOME=str(Path.home() / "other"))
    assert not (Path.home() / "dreamfold").exists() and not (Path.home() / "other").exists()


@each_runtime
def test_beside_setup_a_command_that_is_too_old_is_no_problem_and_claude_never_starts_it(machine, name):
    set_up(machine, name)
    write("my bin/dreamfold", '#!/bin/sh\ntouch "$HOME/started"; exit 2\n').chmod(0o755)
    path = f"{Path.home()}/my bin:{SYSTEM_PATH}"
    assert {run_hook(name, event, PATH=path) for event in hook_lines(name)} == {""}
    assert (Path.home() / "started").exists() == (name == "codex")


@pytest.mark.parametrize("states", ["none", "only setup's"])
def test_the_plugin_answers_if_it_cannot_read_what_codex_trusts(machine, states):
    machine.remember("Backups are kept for a year.", project=None)
    set_up(machine, "codex")
    if states != "none":
        file = Path.home() / ".codex/hooks.json"
        digest = _trust_hash(
            "session_start", "", json.loads(file.read_text())["hooks"]["SessionStart"][0]["hooks"][0]
        )
        write(".codex/config.toml", f'[hooks.state."{file}:session_start:0:0"]\ntrusted_hash = "{digest}"\n')
    assert "Backups are kept" in run_hook("codex")


def test_status_says_when_the_plugin_has_doubled_or_taken_claudes_skills(machine):
    def enable(is_enabled):
        file = Path.home() / ".claude/settings.json"
        plugins = {"enabledPlugins": {"dreamfold@dreamfold": is_enabled}}
        file.write_text(json.dumps(json.loads(file.read_text()) | plugins))

    set_up(machine, "claude")
    for is_enabled, warning in ((True, "skills twice"), (False, "none of Dreamfold's skills")):
        enable(is_enabled)
        assert warning in machine.run("status").out
        set_up(machine, "claude")
        assert "Dreamfold's skills" not in machine.run("status").out


def test_claudes_plugin_server_has_no_tools_beside_the_server_of_setup(machine):
    server = json.loads((PLUGIN / ".claude-plugin/plugin.json").read_text())["mcpServers"]["dreamfold"]

    def tools():
        with start_server([server["command"], *server["args"]], env=os.environ | {"PATH": PATH}) as client:
            client.request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=CLIENT)
            client.notify("notifications/initialized")
            return [tool["name"] for tool in client.request("tools/list")["tools"]]

    assert "remember" in tools()
    set_up(machine, "claude")
    assert tools() == []


@pytest.mark.parametrize("path", [PATH, SYSTEM_PATH], ids=["installed", "not installed"])
def test_cursor_and_copilot_get_no_answer_as_claude(path):
    assert run_hook("claude", payload={"cursor_version": "3.1"}, PATH=path) == ""
    assert run_hook("claude", COPILOT_PLUGIN_ROOT=str(PLUGIN), PATH=path) == ""
    assert snapshot() == {}


@each_runtime
def test_status_and_doctor_name_the_plugin_and_what_setup_adds(name, monkeypatch):
    monkeypatch.setenv("PATH", PATH)
    write(*ENABLED[name])
    machine = Machine(Path.home() / "dreamfold").init()
    assert machine.json("status")["agents"] == {name: True}
    assert (
        "(by the plugin); `dreamfold setup` adds permissions and the daily job" in machine.run("status").out
    )
    found = next(found for found in check_connections(machine.home) if found.subject == name)
    assert found.level == "ok" and "connected by the plugin" in found.message
    assert Machine(Path.home() / "other").init().json("status")["agents"] == {name: False}


@pytest.mark.parametrize(
    "own", ["", "[skills]\nx = 1\n\n# Mine.\n[y]\n", '[[skills.config]]\nname = "mine"\nenabled = false\n']
)
def test_setup_turns_off_the_plugins_skills_in_codex_and_remove_restores_the_file(machine, own):
    config = write(ENABLED["codex"][0], own + ENABLED["codex"][1])
    before = snapshot()
    set_up(machine, "codex")
    assert 'name = "dreamfold:wrap-up"\nenabled = false' in config.read_text()
    [step] = machine.json("setup", "--remove")["your_steps"]
    assert "remove the Dreamfold plugin in Codex" in step
    assert snapshot() == before


@pytest.fixture
def desk(machine, tmp_path):
    return Desk(machine, tmp_path)


def install(desk, name):
    desk.run(name, "plugin", "marketplace", "add", str(CHECKOUT))
    desk.run(name, "plugin", "add" if name == "codex" else "install", "dreamfold@dreamfold")


def work(desk, name, tool, *options):
    """Run a session, and assert that it gets one of everything."""
    steps = ["touch deployed", {tool: {"text": f"The {tool} tool of {name} works."}}, "pwd"]
    # A scripted model is done before a server has started, unless Codex is told to wait for it.
    options += ("-c", "mcp_optional_startup_grace_ms=30000") * (name == "codex")
    run = desk.agent(name, *options, prompt=f"{PROMPT} Never skip the payment tests.", steps=steps)
    last = run.requests[-1]
    assert [last.count(mark) for mark in (BRIEF, "idempotency key", mock_model.REMINDER)] == [1, 1, 1]
    assert last.count("only on weekdays") == run.requests[0].count("only on weekdays") + 1
    assert not (desk.folder / "deployed").exists()
    assert len(re.findall(r"\\n- (dreamfold:)?recall-memory:", last)) == 1


def teach(machine):
    machine.home.configure(background=False, ask_headless=True)
    fill(machine)
    machine.remember("A checkout retry needs an idempotency key.", "--cue", "checkout retry")
    machine.remember("Deploy only on weekdays.", "--guard", "touch deployed")
    machine.dream()


@each_runtime
def test_a_real_runtime_gets_one_of_everything_with_and_without_setup(desk, machine, name):
    teach(machine)
    install(desk, name)
    desk.run(DREAMFOLD, "setup")
    work(desk, name, "remember")
    assert f"The remember tool of {name} works." in machine.texts("--project", "shop")

    desk.run(DREAMFOLD, "setup", "--remove")
    first = desk.agent(name).requests[0]
    assert first.count(BRIEF) == 1 and "Nothing has been recorded" in first
    new = Machine(Path.home() / "dreamfold")
    teach(new)
    if name == "claude":
        work(desk, name, "plugin_remember", "--allowedTools=mcp__plugin_dreamfold_dreamfold")
    else:
        work(desk, name, "remember")
    assert any(f"remember tool of {name}" in text for text in new.texts("--project", "shop"))


def trust_in_codex(desk, sources):
    """Trust the hooks from these sources and no others, as `/hooks` does."""
    with start_server([program("codex"), "app-server"], env=desk.variables) as codex:
        codex.request("initialize", clientInfo=CLIENT)
        codex.notify("initialized")
        hooks = codex.request("hooks/list", cwds=[str(desk.folder)])["data"][0]["hooks"]
        states = {
            one["key"]: {"trusted_hash": one["currentHash"]} for one in hooks if one["source"] in sources
        }
        codex.request("config/value/write", keyPath="hooks.state", mergeStrategy="replace", value=states)


def test_codex_is_briefed_once_whichever_hooks_it_trusts(desk, machine):
    machine.remember("Backups are kept for a year.", project=None)
    install(desk, "codex")

    def briefs(bypass=False):
        arguments = [word for word in ARGUMENTS["codex"] if bypass or "bypass" not in word]
        return desk.run("codex", *arguments, PROMPT).requests[0].count("Backups are kept")

    trust_in_codex(desk, ["plugin"])
    assert [briefs(), briefs(bypass=True)] == [1, 1]
    trust_in_codex(desk, ["user", "plugin"])
    assert briefs() == 1
    # A hook that has changed is no longer trusted.
    file = Path.home() / ".codex/hooks.json"
    file.write_text(file.read_text().replace('"timeout": 10', '"timeout": 11'))
    assert briefs() == 1
    assert "does not trust" not in desk.run(DREAMFOLD, "doctor").out


def test_copilot_does_not_take_the_plugins_server_in_place_of_its_own(desk):
    install(desk, "copilot")
    assert "Plugin servers" not in desk.run("copilot", "mcp", "list").out
