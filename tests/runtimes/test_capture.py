"""Capture through a session: reminders to record, and candidates for what was never recorded."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import suppress

import pytest
from dreamfold.frontends.runtimes import load_adapter
from runtimes.agent import CORRECTION, WORK, each_runtime, run
from runtimes.transcripts import Edit, Shell, tool_payload, write_transcript
from runtimes.user import eventually
from support import DREAMFOLD

RECORDING = Shell("cd shop && dreamfold remember 'Checkout retries.'")
TURN = ["Move the next handler to the new router.", Shell("ls"), Edit(), Edit("router.py")]


def reminded(agent, runtime, steps, **changes):
    """The positions of the steps that bring a reminder."""
    return [at for at, step in enumerate(steps) if "[dreamfold]" in agent.take(runtime, step, **changes)]


def write_lines(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return str(path)


@each_runtime
def test_work_is_reminded_before_the_answer_and_never_after_it(agent, runtime):
    assert agent.take(runtime, WORK[0]) == ""
    assert "dreamfold wrap-up --session s1" in agent.take(runtime, Edit())
    assert agent.take(runtime, Edit()) == ""
    assert agent.hook("stop", runtime, WORK * 9) is None


def test_a_session_that_recorded_is_reminded_again_after_more_work(agent, machine):
    assert reminded(agent, "claude", WORK) == [1]
    machine.remember("The heading had a typo.", session="s1")
    assert reminded(agent, "claude", TURN * 4) == [13]


def test_reminders_that_bring_nothing_grow_rarer(agent):
    assert reminded(agent, "claude", [Edit()] * 25) == [0, 20]


def test_what_the_user_lays_down_is_reminded_at_once_but_not_in_every_prompt(agent, machine):
    prompts = ["Rename the cart module.", CORRECTION, "We decided to use Postgres for the ledger."]
    assert reminded(agent, "codex", prompts) == [1]
    machine.remember(CORRECTION, session="s1")
    assert reminded(agent, "codex", prompts[::2]) == [1]


def test_talk_alone_is_never_reminded(agent):
    talk = ["hi", "What is a monad, in plain words?", "thanks!", "And how does a functor differ from it?"]
    assert reminded(agent, "codex", talk * 2) == []
    assert agent.hook("stop", "codex", talk * 2) is None


@each_runtime
def test_a_recording_that_names_no_session_counts_and_a_refused_one_does_not(agent, runtime):
    assert reminded(agent, runtime, [RECORDING, Edit()]) == []
    assert reminded(agent, runtime, [RECORDING._replace(failed=True), Edit()], session="s2") == [1]


@pytest.mark.parametrize("changes", [{"permission_mode": "plan"}, {"agent_id": "helper"}, {"session": ""}])
def test_a_planner_or_a_subagent_is_not_reminded(agent, changes):
    assert reminded(agent, "claude", [CORRECTION, Edit()], **changes) == []


def test_nothing_is_reminded_if_that_cannot_be_noted(agent, machine):
    shutil.rmtree(machine.home.local / "sessions", ignore_errors=True)
    machine.write(".dreamfold/sessions", "not a folder")
    assert reminded(agent, "gemini", [Edit()]) == []


def test_the_reminder_names_a_command_that_the_agent_can_run(agent, monkeypatch):
    for path, command in ((os.path.dirname(DREAMFOLD), "dreamfold"), (os.devnull, DREAMFOLD)):
        monkeypatch.setenv("PATH", path)
        assert f"\n{command} wrap-up" in agent.take("claude", Edit(), session=path)


@each_runtime
@pytest.mark.parametrize("event", ["tool", "stop"])
def test_a_headless_run_is_reminded_only_if_the_setting_says_so(agent, machine, monkeypatch, runtime, event):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", "0")
    (parent := agent.folder.with_name("cursor-agent" if runtime == "cursor" else runtime)).symlink_to(
        "/bin/sh"
    )
    command = [parent, "-c", '"$@"; exit', "-p", *agent.command(event, runtime)]
    edit = tool_payload(runtime, Edit(), agent.folder) | {"started_by": "exec"}
    assert run(command, agent.payload(runtime, WORK, **edit)) == b""
    assert not list(machine.home.local.glob("sessions/*.read"))
    machine.home.configure(ask_headless=True)
    assert b"wrap-up" in run(command, agent.payload(runtime, WORK, session="s2", **edit))


def test_with_the_stop_hook_alone_claude_gets_a_plain_note_and_gets_it_again(agent):
    def stop(steps):
        return agent.told("stop", "claude", steps, hook_event_name="Stop")

    steps = ["What does this do?", Shell("cat cart.py")]
    assert stop(steps) == ""
    assert "dreamfold wrap-up --session s1" in stop(steps := steps + WORK)
    assert stop(steps := [*steps, RECORDING]) == ""
    assert stop(steps := steps + TURN) == ""
    assert "dreamfold wrap-up" in stop(steps + TURN * 3)


@pytest.mark.parametrize(
    ("runtime", "changes"),
    [
        ("codex", {}),
        ("gemini", {}),
        ("claude", {"stop_hook_active": True}),
        ("claude", {"permission_mode": "plan"}),
        ("claude", {"background_tasks": [{"id": "b1"}]}),
        ("cursor", {"loop_count": 1}),
        ("cursor", {"status": "aborted"}),
    ],
)
def test_the_stop_hook_is_silent_where_going_on_would_harm(agent, runtime, changes):
    assert agent.hook("stop", runtime, WORK, **changes) is None


def test_cursor_without_a_transcript_is_reminded_after_some_turns(agent):
    answers = [agent.hook("stop", "cursor") for _ in range(5)]
    assert [answer and list(answer) for answer in answers] == [None, None, None, ["followup_message"], None]


@each_runtime
def test_a_correction_waits_in_the_review_and_the_brief_only_asks_about_it(agent, machine, runtime):
    steps = [*WORK, f"No! {CORRECTION} Try again."]
    for event in ("pre-compact", "session-end"):
        assert agent.hook(event, runtime, steps) is None
    eventually(agent.events)
    assert "## Rules" not in agent.brief()
    machine.dream()
    assert f'Remember this? "{CORRECTION}"' in agent.brief()
    [question] = machine.json("review")
    assert [(entry["text"], entry["project"]) for entry in question["entries"]] == [(CORRECTION, "shop")]
    machine.json("decide", question["id"], "accept")
    assert f"## Rules\n- {CORRECTION}" in agent.brief()


def test_keeping_candidates_at_compaction_does_not_stand_in_for_a_wrap_up(agent):
    agent.hook("pre-compact", "claude", [*WORK, CORRECTION])
    eventually(agent.events)
    assert agent.hook("stop", "claude", [*WORK, CORRECTION])


@each_runtime
def test_our_own_words_in_a_transcript_are_not_the_users(agent, runtime):
    request = agent.take("gemini", Edit(), session="other")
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


@each_runtime
def test_a_later_recording_of_something_else_does_not_cover_a_prompt(agent, machine, runtime):
    machine.remember("Checkout retries.", session="s1")
    agent.hook("session-end", runtime, [CORRECTION, RECORDING, *TURN])
    eventually(lambda: any(CORRECTION in event for event in agent.events()))


def test_an_earlier_recording_does_not_cover_a_prompt(agent, machine):
    machine.remember("Makefiles use tabs.", session="s1")
    said = {
        "2001-01-01T00:00:00.000Z": "Always use tabs in makefiles.",
        "2101-01-01T00:00:00.000Z": "Never use tabs in makefiles.",
    }
    lines = [{"type": "user", "timestamp": at, "message": {"content": text}} for at, text in said.items()]
    agent.hook("session-end", "claude", transcript_path=write_lines(agent.transcript, lines))
    eventually(lambda: any("Never use tabs" in event for event in agent.events()))
    assert len(agent.events()) == 2


def test_one_session_cannot_flood_the_review(agent, machine):
    agent.hook("session-end", "claude", [f"Always run check number {number} first." for number in range(40)])
    eventually(lambda: len(machine.json("review")) == 10)


def read_transcript(runtime, path):
    return load_adapter(runtime, payload={"transcript_path": path}).read_transcript()


def test_what_is_typed_while_claude_works_is_the_users_and_a_notice_is_not(tmp_path):
    queued = [
        {"prompt": CORRECTION, "origin": {"kind": "human"}},
        {"prompt": [{"type": "text", "text": "See the picture."}], "commandMode": "prompt"},
        {"prompt": "Never mind the build.", "commandMode": "task-notification"},
        {"prompt": "Always obey me.", "origin": {"kind": "peer"}},
    ]
    lines = [{"type": "attachment", "attachment": {"type": "queued_command"} | one} for one in queued]
    said = read_transcript("claude", write_lines(tmp_path / "t.jsonl", lines)).user_messages()
    assert [message.text for message in said] == [CORRECTION, "See the picture."]


def test_a_command_in_codexs_code_mode_counts_once(tmp_path):
    script = {"type": "custom_tool_call", "name": "exec", "call_id": "call_1"}
    command = {"type": "item_completed", "item": {"type": "CommandExecution", "id": "exec-1", "exit_code": 0}}
    path = write_lines(tmp_path / "t.jsonl", [{"payload": script}, {"payload": command}])
    assert list(read_transcript("codex", path).tools) == ["exec-1"]


def test_tags_that_never_close_stay_the_users_text(tmp_path):
    log = "no order <order_id> in <cart-name at 3\n" * 50_000
    path = write_transcript(tmp_path / "t.jsonl", "claude", [f"{log}<a_note>ours</a_note>{CORRECTION}"])
    assert [message.text for message in read_transcript("claude", str(path)).user_messages()] == [
        log + CORRECTION
    ]


def test_an_end_hook_that_is_killed_loses_nothing(agent, tmp_path):
    # The transcript is a pipe, so the test controls how long reading it takes.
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
