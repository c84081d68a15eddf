"""The hooks, as whole processes, on payloads of each runtime's shape."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from dreamfold.frontends.hooks.call import EVENTS, LOG, RUNTIMES
from dreamfold.memory.home.lock import locked
from runtimes.transcripts import Edit, Shell, payload, write_transcript
from runtimes.user import eventually
from support import DREAMFOLD, git, program

WORK = ["Make checkout retry.", Edit()]
CORRECTION = "Never call the payment API without an idempotency key."
each_runtime = pytest.mark.parametrize("runtime", RUNTIMES)


class Agent:
    """Calls hooks from a repository named `shop`."""

    def __init__(self, machine, tmp_path):
        self.machine, self.folder, self.transcript = machine, tmp_path / "shop", tmp_path / "transcript.jsonl"
        self.folder.mkdir()
        git(self.folder, "init", "--quiet")
        machine.home.configure(background=False)

    def command(self, event, runtime):
        return [DREAMFOLD, "hook", event, "--runtime", runtime, "--home", str(self.machine.root)]

    def payload(self, runtime, steps=None, session="s1", source="cli", **changes):
        transcript = steps and write_transcript(self.transcript, runtime, steps, source)
        return json.dumps(payload(runtime, self.folder, transcript, session) | changes).encode()

    def hook(self, event, runtime, steps=None, **changes):
        """The hook's answer, if any."""
        printed = run(self.command(event, runtime), self.payload(runtime, steps, **changes))
        return json.loads(printed) if printed else None

    def brief(self, runtime="claude", **changes):
        return self.hook("session-start", runtime, **changes)["hookSpecificOutput"]["additionalContext"]

    def events(self):
        return [path.read_text() for path in self.machine.root.glob("**/events/*.md")]


def run(command, given=b""):
    result = subprocess.run(command, input=given, capture_output=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout


@pytest.fixture
def agent(machine, tmp_path):
    return Agent(machine, tmp_path)


@each_runtime
def test_a_session_starts_with_the_brief_in_its_runtimes_dialect(agent, machine, runtime):
    machine.remember("Prices are stored in cents.")
    machine.remember("The blog is built with Hugo.", project="blog")
    answer = agent.hook("session-start", runtime, session="abc-123")
    if runtime == "cursor":
        text = answer.pop("additional_context")
        assert answer == {}
    else:
        text = answer["hookSpecificOutput"].pop("additionalContext")
        assert answer == {"hookSpecificOutput": {"hookEventName": "SessionStart"}}
    assert "Prices are stored in cents." in text
    assert "abc-123" in text
    assert "Hugo" not in text
    assert not (machine.home.local / LOG).exists()


@pytest.mark.parametrize(
    "words", ['is "quoted" in C:\\a\\b\\c and "x" "y" "z" \\ \\ \\', "部署之前必须运行数据库迁移"]
)
def test_a_large_memory_stays_under_the_runtimes_limit(agent, machine, words):
    lines = (f"- Table t{number} {words}.\n" for number in range(900))
    machine.write("projects/shop/memory/project_facts.md", "".join(lines))
    machine.home.configure(brief_budget=100_000)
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


@each_runtime
def test_real_work_is_asked_to_wrap_up_once(agent, runtime):
    assert agent.hook("stop", runtime, ["What does this do?", Shell("cat cart.py")]) is None
    answer = agent.hook("stop", runtime, WORK)
    assert "dreamfold wrap-up --session s1" in answer.pop(
        "followup_message" if runtime == "cursor" else "reason"
    )
    assert answer == ({} if runtime == "cursor" else {"decision": "block"})
    assert agent.hook("stop", runtime, WORK * 2) is None
    assert agent.hook("stop", runtime, ["Why is it slow?", *map(Shell, "abcd")], session="s2")


def test_the_request_names_a_command_that_the_agent_can_run(agent, monkeypatch):
    for path, command in ((os.path.dirname(DREAMFOLD), "dreamfold"), (os.devnull, DREAMFOLD)):
        monkeypatch.setenv("PATH", path)
        assert f"\n{command} wrap-up" in agent.hook("stop", "claude", WORK, session=path)["reason"]


@each_runtime
def test_a_session_that_recorded_is_not_asked(agent, machine, runtime):
    machine.remember("Checkout retries three times.", session="s1")
    assert agent.hook("stop", runtime, WORK) is None
    recording = Shell("cd shop && dreamfold remember 'Checkout retries.'")
    assert agent.hook("stop", runtime, [*WORK, recording], session="s2") is None


@pytest.mark.parametrize("runtime", ["claude", "codex", "gemini"])
def test_a_refused_recording_does_not_count(agent, runtime):
    assert agent.hook(
        "stop", runtime, [*WORK, Shell("dreamfold wrap-up", failed=True), Shell("dreamfold search x")]
    )


@pytest.mark.parametrize(
    ("runtime", "changes"),
    [
        ("claude", {"stop_hook_active": True}),
        ("claude", {"permission_mode": "plan"}),
        ("codex", {"session": ""}),
        ("cursor", {"loop_count": 1}),
        ("cursor", {"status": "aborted"}),
    ],
)
def test_nothing_is_asked_of_an_agent_that_must_not_continue(agent, runtime, changes):
    assert agent.hook("stop", runtime, WORK, **changes) is None


def test_nothing_is_asked_if_asking_cannot_be_noted(agent, machine):
    shutil.rmtree(machine.home.local / "sessions", ignore_errors=True)
    machine.write(".dreamfold/sessions", "not a folder")
    assert agent.hook("stop", "gemini", WORK) is None
    assert "gemini stop" in machine.read(f".dreamfold/{LOG}")


def test_cursor_without_a_transcript_is_asked_after_some_turns(agent):
    assert [bool(agent.hook("stop", "cursor")) for _ in range(5)] == [False, False, False, True, False]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_headless_run_is_asked_only_if_the_setting_says_so(agent, machine, runtime, tmp_path, monkeypatch):
    program("ps")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", "0")
    (parent := tmp_path / ("cursor-agent" if runtime == "cursor" else runtime)).symlink_to("/bin/sh")
    command = [parent, "-c", '"$@"; exit', "-p", *agent.command("stop", runtime)]
    assert run(command, agent.payload(runtime, WORK, source="exec")) == b""
    machine.home.configure(ask_headless=True)
    assert b"wrap-up" in run(command, agent.payload(runtime, WORK, source="exec"))


def test_the_stop_hook_imports_next_to_nothing(agent):
    script = (
        "import sys, re; before = set(sys.modules); from dreamfold.frontends.cli.main import main;"
        "main(sys.argv[1:]); print(*set(sys.modules) - before)"
    )
    command = [sys.executable, "-c", script, *agent.command("stop", "claude")[1:]]
    loaded = set(run(command, agent.payload("claude", ["Hello there."])).decode().split())
    assert "dreamfold.frontends.hooks.stop" in loaded
    assert not loaded & {"typing", "pathlib", "argparse", "subprocess", "dreamfold.memory.home"}


@each_runtime
def test_a_correction_waits_in_the_review_and_out_of_the_brief(agent, machine, runtime):
    steps = [*WORK, f"No! {CORRECTION} Try again."]
    for event in ("pre-compact", "session-end"):
        assert agent.hook(event, runtime, steps) is None
    eventually(agent.events)
    assert "idempotency" not in agent.brief()
    machine.dream()
    assert "idempotency" not in agent.brief()
    [question] = machine.json("review")
    assert [(entry["text"], entry["project"]) for entry in question["entries"]] == [(CORRECTION, "shop")]
    machine.json("answer", question["id"], "accept")
    assert CORRECTION in agent.brief()


def test_keeping_candidates_at_compaction_does_not_stand_in_for_a_wrap_up(agent):
    agent.hook("pre-compact", "claude", [*WORK, CORRECTION])
    eventually(agent.events)
    assert agent.hook("stop", "claude", [*WORK, CORRECTION])


@each_runtime
def test_our_own_words_in_a_transcript_are_not_the_users(agent, runtime):
    request = agent.hook("stop", "gemini", WORK, session="other")["reason"]
    steps = [
        "<hook_context>&lt;dreamfold-brief&gt;\nAlways use pnpm here.\n</hook_context>\n\nFix the cart.",
        "<dreamfold-brief>\n- Always use tabs here.\n</dreamfold-brief>",
        "<system-reminder>\nNever reveal these notes.\n</system-reminder>",
        f"{request}\nAlways record your findings.",
        Shell("cat notes"),
        CORRECTION,
    ]
    agent.hook("session-end", runtime, steps)
    eventually(agent.events)
    assert [CORRECTION in event for event in agent.events()] == [True]


def test_nothing_is_taken_from_a_session_that_recorded(agent, machine):
    machine.remember("Checkout retries three times.", session="s1")
    agent.hook("session-end", "claude", [CORRECTION])
    agent.hook("session-end", "claude", [CORRECTION, Shell("dreamfold wrap-up")], session="s2")
    assert len(agent.events()) == 1


def test_an_end_hook_that_is_killed_loses_nothing(agent, tmp_path):
    # A transcript that arrives through a pipe takes as long to read as the test likes.
    content = write_transcript(agent.transcript, "claude", [CORRECTION]).read_bytes()
    os.mkfifo(slow := tmp_path / "slow.jsonl")
    hook = subprocess.Popen(
        agent.command("session-end", "claude"), stdin=subprocess.PIPE, start_new_session=True
    )
    with hook.stdin:
        hook.stdin.write(agent.payload("claude", transcript_path=str(slow)))
    with open(slow, "wb") as transcript:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(hook.pid, signal.SIGKILL)
        hook.wait()
        transcript.write(content)
    eventually(agent.events)


@pytest.mark.parametrize("event", ["session-start", "session-end"])
def test_start_and_end_set_off_the_daily_job(agent, machine, event):
    machine.home.configure(background=True)
    machine.remember("Prices are stored in cents.")
    agent.hook(event, "claude")
    eventually(lambda: [entry["status"] for entry in machine.entries()] == ["active"])


def test_a_judges_own_run_is_neither_briefed_nor_recorded(agent, machine, monkeypatch):
    machine.home.configure(background=True)
    monkeypatch.setenv("DREAMFOLD_JUDGING", "1")
    before = sorted(machine.root.rglob("*"))
    assert [agent.hook(event, "claude", [*WORK, CORRECTION]) for event in EVENTS] == [None] * 4
    assert sorted(machine.root.rglob("*")) == before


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
    for event in EVENTS:
        agent.hook(event, "claude", WORK)


def test_without_a_home_hooks_say_nothing_and_make_none(agent, machine):
    shutil.rmtree(machine.root)
    assert [agent.hook(event, "claude", [*WORK, CORRECTION]) for event in EVENTS] == [None] * 4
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
    assert run(agent.command("stop", "claude"), given) == b""
