"""The start hook, and what every hook promises: it exits 0, stays light, and can be switched off."""

import json
import shutil
import sys

import pytest
from dreamfold.frontends.hooks.call import EVENTS, LOG
from dreamfold.memory.home import locked
from runtimes.agent import CORRECTION, WORK, each_runtime, run
from runtimes.transcripts import Edit, Read, Shell, prompt_payload, tool_payload
from runtimes.user import eventually, fill, write
from support import DREAMFOLD, git


@each_runtime
def test_a_session_starts_with_the_brief_in_its_runtimes_dialect(agent, machine, runtime):
    machine.remember("Prices are stored in cents.")
    machine.remember("The blog is built with Hugo.", project="blog")
    text = agent.brief(runtime, session="abc-123")
    assert "Prices are stored in cents." in text
    assert "abc-123" in text
    assert "Hugo" not in text


def test_the_brief_is_small_only_where_the_later_hooks_run(agent, machine):
    fill(machine)
    small = agent.brief("codex", session="unknown").count("Warehouse")
    start, prompt = (f"dreamfold hook {event} --runtime codex" for event in ("session-start", "prompt"))
    write(".codex/hooks.json", json.dumps([start]))
    assert agent.brief("codex", session="old hooks").count("Warehouse") > small + 20
    write(".codex/hooks.json", json.dumps([start, prompt]))
    write(".codex/config.toml", trust := '[hooks.state."/hooks.json:session_start:0:0"]\n')
    assert agent.brief("codex", session="not trusted").count("Warehouse") > small + 20
    write(".codex/config.toml", trust + trust.replace("session_start", "user_prompt_submit"))
    assert agent.brief("codex", session="trusted").count("Warehouse") == small


@pytest.mark.parametrize(
    "words", ['is "quoted" in C:\\a\\b\\c and "x" "y" "z" \\ \\ \\', "部署之前必须运行数据库迁移"]
)
def test_a_large_memory_stays_under_the_runtimes_limit(agent, machine, words):
    lines = (f"- Table t{number} {words}.\n" for number in range(900))
    machine.write("projects/shop/memory/project_facts.md", "".join(lines))
    machine.home.configure(brief_budget=100_000)
    write(".codex/hooks.json", "dreamfold hook session-start --runtime codex")
    machine.dream()
    assert 5000 < len(run(agent.command("session-start", "codex"), agent.payload("codex"))) < 10_000
    assert agent.brief().rstrip().endswith("</dreamfold-brief>")


def test_a_repository_of_the_same_name_is_not_told_this_ones_memory(agent, machine, tmp_path):
    machine.remember("Prices are stored in cents.")
    (namesake := tmp_path / "play" / "shop").mkdir(parents=True)
    git(namesake, "init", "--quiet")
    assert "cents" in agent.brief()
    assert "cents" not in agent.brief(cwd=str(namesake))


def test_cursor_is_answered_once_although_it_also_runs_claudes_hooks(agent, machine):
    machine.remember("Prices are stored in cents.")
    with_mark = b"\xef\xbb\xbf" + agent.payload("cursor", WORK)
    for event in ("session-start", "stop"):
        assert run(agent.command(event, "claude"), with_mark) == b""
    assert b"cents" in run(agent.command("session-start", "cursor"), with_mark)


@pytest.mark.parametrize(
    ("event", "runtime", "step"),
    [
        ("stop", "codex", Read("a.py")),
        ("tool", "claude", Read("a.py")),
        ("tool", "codex", Shell("make")),
        ("tool", "copilot", Shell("make")),
    ],
)
def test_a_hook_with_nothing_to_say_imports_next_to_nothing(agent, machine, event, runtime, step):
    machine.remember("Keep this module pure.", "--path", "cart.py")
    machine.dream()
    agent.brief(runtime)
    agent.take(runtime, "Tidy the imports of the project.")
    script = (
        "import sys, re; before = set(sys.modules); from dreamfold.frontends.cli.main import main;"
        "main(sys.argv[1:]); print(*set(sys.modules) - before)"
    )
    command = [sys.executable, "-c", script, *agent.command(event, runtime)[1:]]
    given = agent.payload(runtime, [step], **tool_payload(runtime, step, agent.folder))
    loaded = set(run(command, given).decode().split())
    assert f"dreamfold.frontends.hooks.{event}" in loaded
    assert not loaded & {"typing", "pathlib", "argparse", "subprocess", "dreamfold.memory.home"}


def every_hook(agent):
    everything = prompt_payload("claude", CORRECTION) | tool_payload("claude", Edit(), agent.folder)
    return [agent.hook(event, "claude", [*WORK, CORRECTION], **everything) for event in EVENTS]


@pytest.mark.parametrize("switch", ["DREAMFOLD_JUDGING", "DREAMFOLD_OFF", "project off"])
def test_where_the_memory_is_off_nothing_is_given_or_kept(agent, machine, monkeypatch, switch):
    machine.remember("The payment API needs an idempotency key.", "--path", "cart.py")
    machine.home.configure(background=True)
    monkeypatch.chdir(agent.folder)
    if switch == "project off":
        machine.json("project", "off")
    else:
        monkeypatch.setenv(switch, "1")
    before = set(machine.root.rglob("*"))
    assert not any(every_hook(agent))
    added = [
        (path.suffix, path.read_text()) for path in set(machine.root.rglob("*")) - before if path.is_file()
    ]
    # An empty file marks the session, so that `import --history` skips it.
    assert added == [(".off", "")] * (switch == "DREAMFOLD_OFF")


def test_a_project_that_is_switched_off_in_the_middle_of_a_session_falls_silent(agent, machine, monkeypatch):
    machine.remember("Keep this module pure.", "--path", "cart.py")
    monkeypatch.chdir(agent.folder)
    agent.take("claude", "Hello.")
    machine.json("project", "off")
    assert agent.take("claude", Edit("cart.py")) == ""
    machine.json("project", "on")
    assert "pure" in agent.take("claude", Edit("cart.py"))


@pytest.mark.parametrize("event", ["session-start", "session-end"])
def test_start_and_end_set_off_the_daily_job(agent, machine, event):
    machine.home.configure(background=True)
    machine.remember("Prices are stored in cents.")
    agent.hook(event, "claude")
    eventually(lambda: [entry["status"] for entry in machine.entries()] == ["active"])


def test_hooks_answer_while_a_dream_holds_the_lock_and_no_model_is_on_disk(
    agent, machine, monkeypatch, tmp_path
):
    machine.remember("Prices are stored in cents.")
    monkeypatch.delenv("DREAMFOLD_MODELS")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "no-models"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with locked(machine.home):
        assert "cents" in agent.brief()
        assert agent.hook("stop", "claude", WORK)
        agent.hook("session-end", "claude", [CORRECTION])
        eventually(lambda: len(agent.events()) == 2)


def test_a_broken_home_breaks_no_agent(agent, machine):
    machine.remember("Prices are stored in cents.")
    machine.dream()
    for path in machine.root.rglob("*"):
        if path.is_file():
            path.write_bytes(b"\xff\x00 [[[")
    every_hook(agent)


def test_without_a_home_hooks_say_nothing_and_make_none(agent, machine):
    shutil.rmtree(machine.root)
    assert not any(every_hook(agent))
    assert not machine.root.exists()


@pytest.mark.parametrize(
    "arguments", [[], ["stop"], ["nap", "--runtime", "claude"], ["stop", "--runtime"], ["--x"]]
)
def test_bad_usage_is_logged_and_exits_zero(machine, arguments):
    assert run([DREAMFOLD, "--home", machine.root, "hook", *arguments]) == b""
    assert "usage: dreamfold hook" in machine.read(f".dreamfold/{LOG}")


@pytest.mark.parametrize(
    "given", [b"", b"\xff{", b"[1]", b'{"cwd": 7, "session_id": {}, "transcript_path": "/"}']
)
def test_a_bad_payload_still_gets_the_brief_of_the_working_directory(agent, machine, monkeypatch, given):
    machine.remember("Prices are stored in cents.")
    monkeypatch.chdir(agent.folder)
    assert b"cents" in run(agent.command("session-start", "claude"), given)
    for event in ("prompt", "tool", "stop"):
        assert run(agent.command(event, "claude"), given) == b""
