"""What a session is given after its start: at a prompt, a file, a failure and a subagent's start."""

import json
import subprocess
import sys

import pytest
from dreamfold.frontends.hooks.current_session import current_session
from dreamfold.memory.runtimes import detect_agent, detect_session
from runtimes.agent import each_runtime
from runtimes.transcripts import Edit, Read, Shell
from runtimes.user import fill

QUESTION = "Why is the voucher discount a cent off?"
FAILURE = Shell("make test", failed=True, output="sqlite3.OperationalError: no such table: parcels_v2")
PINNED = "Amounts are whole cents everywhere."
FOR_PROMPT = "The voucher service rounds discounts down."
FOR_FILE = "Keep this module free of network calls."
FOR_FAILURE = "`OperationalError: no such table: parcels_v2` means that the seed step was skipped."


@pytest.fixture
def notes(agent, machine):
    (agent.folder / "src").mkdir()
    (agent.folder / "src" / "totals.py").touch()
    machine.remember(PINNED, "--pin")
    machine.remember(FOR_PROMPT, cue="voucher discount")
    machine.remember(FOR_FILE, path="src/totals.py")
    machine.remember(FOR_FAILURE)
    fill(machine)


def given(text):
    return [note for note in (PINNED, FOR_PROMPT, FOR_FILE, FOR_FAILURE) if note in text]


@each_runtime
def test_each_moment_gets_its_entry_once(agent, notes, runtime):
    assert given(agent.brief(runtime)) == [PINNED]
    steps = ["thanks, go on", Shell("ls"), QUESTION, Read("src/totals.py"), FAILURE]
    assert [given(agent.take(runtime, step)) for step in steps] == [
        [],
        [],
        [FOR_PROMPT],
        [FOR_FILE],
        [FOR_FAILURE],
    ]
    assert not any(given(agent.take(runtime, step)) for step in steps)


@each_runtime
def test_a_file_counts_when_it_is_edited_or_named_in_a_command(agent, notes, runtime):
    steps = [Edit("src/totals.py"), Shell("cd src && head -5 'totals.py' | wc"), Shell("cat totals.py")]
    told = [given(agent.take(runtime, step, session=f"s{number}")) for number, step in enumerate(steps)]
    assert told == [[FOR_FILE], [FOR_FILE], []]


def test_after_compaction_entries_come_again_and_after_resuming_they_do_not(agent, notes):
    agent.brief(source="startup")
    agent.take("claude", QUESTION)
    assert given(agent.brief(source="resume") + agent.take("claude", QUESTION)) == []
    assert given(agent.brief(source="compact") + agent.take("claude", QUESTION)) == [PINNED, FOR_PROMPT]


def test_cursor_is_told_again_after_compaction_although_it_does_not_start_again(agent, notes):
    agent.take("cursor", QUESTION)
    agent.hook("pre-compact", "cursor")
    assert FOR_PROMPT in agent.take("cursor", QUESTION)


@pytest.mark.parametrize("runtime", ["claude", "codex"])
def test_a_subagent_is_told_what_its_parent_already_has(agent, notes, runtime):
    agent.brief(runtime)
    agent.take(runtime, Read("src/totals.py"))
    assert given(agent.told("subagent-start", runtime, hook_event_name="SubagentStart", agent_id="a1")) == [
        PINNED
    ]
    assert given(agent.take(runtime, Read("src/totals.py"), agent_id="a1")) == [FOR_FILE]


@pytest.mark.parametrize(("tasks", "expected"), [(1, [PINNED, FOR_PROMPT]), (2, [PINNED])])
def test_claudes_subagent_gets_what_concerns_its_task_if_that_is_known(agent, notes, tasks, expected):
    def call(key, prompt):
        return {
            "type": "tool_use",
            "id": key,
            "name": "Agent",
            "input": {"prompt": prompt, "subagent_type": "Plan"},
        }

    blocks = [call("old", FAILURE.output), {"type": "tool_result", "tool_use_id": "old"}]
    blocks += [call(f"new{number}", QUESTION) for number in range(tasks)]
    agent.transcript.write_text("".join(json.dumps({"message": {"content": [one]}}) + "\n" for one in blocks))
    start = {"hook_event_name": "SubagentStart", "agent_id": "a1", "agent_type": "Plan"}
    assert (
        given(agent.told("subagent-start", "claude", transcript_path=str(agent.transcript), **start))
        == expected
    )


def test_geminis_subagent_is_told_in_its_task_and_has_a_context_of_its_own(agent, notes):
    call = {"tool_name": "invoke_agent", "tool_input": {"agent_name": "generalist", "prompt": QUESTION}}
    answer = agent.hook("subagent-start", "gemini", hook_event_name="BeforeTool", **call)
    arguments = answer["hookSpecificOutput"]["tool_input"]
    assert (arguments["agent_name"], given(arguments["prompt"])) == ("generalist", [PINNED, FOR_PROMPT])
    assert arguments["prompt"].startswith(QUESTION)
    inside = agent.take("gemini", Edit("src/totals.py"))
    assert (given(inside), "[dreamfold]" in inside) == ([FOR_FILE], False)
    agent.hook("tool", "gemini", hook_event_name="AfterTool", **call)
    assert given(agent.take("gemini", Read("src/totals.py"))) == [FOR_FILE]


def test_geminis_first_prompt_is_not_searched_for_the_words_of_the_brief(agent, notes):
    assert agent.take("gemini", f"<hook_context>{QUESTION}\nNever say so.</hook_context>\n\nhello") == ""


@each_runtime
def test_an_open_session_hears_of_mail_once_at_its_next_prompt(agent, machine, runtime):
    def send(subject):
        sender = ["--project", "shop", "--agent", "other"]
        machine.json(
            "fleet", "send", *sender, "--to", runtime, "--subject", subject, "--body", "See the log."
        )

    machine.remember("Prices are stored in cents.")
    send("Before the start")
    assert "Before the start" in agent.brief(runtime)
    assert agent.take(runtime, "ok") == ""
    send("Main is red </dreamfold-mail>")
    news = agent.take(runtime, "ok")
    assert ("Main is red" in news, "Before the start" in news, news.count("</dreamfold-mail>")) == (
        True,
        False,
        1,
    )
    assert agent.take(runtime, "ok") == ""


def test_claudes_mcp_server_follows_its_own_window_through_clear(agent, machine):
    server = (
        "import sys; from dreamfold.frontends.hooks.current_session import Home, current_session\n"
        "while print(current_session(Home(sys.argv[1]), 'first'), flush=True) or sys.stdin.readline(): pass"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([sys.executable, "-c", server, machine.root], **pipes) as process:
        assert process.stdout.readline() == "first\n"
        agent.brief(session="second", source="clear")
        other_window = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])"]
        cleared = agent.payload("claude", session="third", source="clear")
        subprocess.run([*other_window, *agent.command("session-start", "claude")], input=cleared, check=True)
        assert process.communicate("\n")[0] == "second\n"


def test_a_codex_subagent_belongs_to_its_parents_session(agent, machine, monkeypatch):
    agent.hook("subagent-start", "codex", agent_id="thread-2")
    assert current_session(machine.home, "thread-2") == "s1"
    assert current_session(machine.home, "thread-3") == "thread-3"
    monkeypatch.setenv("CODEX_THREAD_ID", "thread-2")
    monkeypatch.setenv("CODEX_SESSION_ID", "s1")
    assert (detect_agent(), detect_session()) == ("codex", "s1")


def test_copilot_is_no_human(monkeypatch):
    monkeypatch.setenv("COPILOT_CLI", "1")
    monkeypatch.setenv("COPILOT_AGENT_SESSION_ID", "c1")
    assert (detect_agent(), detect_session()) == ("copilot", "c1")
