"""What differs in Copilot CLI's hooks. The payloads and transcript lines are shaped like the real ones."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from dreamfold.frontends.runtimes import load_adapter
from runtimes.agent import CORRECTION, WORK, run
from runtimes.test_quotes import RULE, Session, ranks
from runtimes.transcripts import Edit, Read, Shell, tool_payload
from runtimes.user import eventually, fill, write

PINNED = "Amounts are whole cents everywhere."
FOR_FILE = "Keep this module free of network calls."
SUBAGENT = {"sessionId": "a1", "agentId": "a1", "parentAgentId": "s1", "agentType": "explore"}
REWIND = {"type": "session.info", "data": {"infoType": "rewind"}}
RESUME = {"type": "session.resume", "data": {}}
COMPACTING = {"type": "session.compaction_start", "data": {}}


def compacted(success):
    return {"type": "session.compaction_complete", "data": {"success": success}}


def transcript(*lines):
    text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    write(".copilot/session-state/s1/events.jsonl", text)


def given(text):
    return [note for note in (PINNED, FOR_FILE) if note in text]


def reads(agent, **changes):
    return agent.told("tool", "copilot", **tool_payload("copilot", Read("totals.py"), agent.folder) | changes)


@pytest.fixture
def notes(agent, machine):
    (agent.folder / "totals.py").write_text("TOTAL = 0\n")
    fill(machine)
    machine.remember(PINNED, "--pin")
    machine.remember(FOR_FILE, "--path", "totals.py")
    machine.dream()


@pytest.mark.parametrize(
    ("lines", "again"),
    [
        (["read", REWIND], [PINNED]),
        ([REWIND], [PINNED, FOR_FILE]),
        (["read", RESUME], [PINNED]),
        (["read", COMPACTING, compacted(True)], [PINNED, FOR_FILE]),
        ([COMPACTING, "read", compacted(True)], [PINNED]),
        (["read", COMPACTING, compacted(False)], []),
        (["read", COMPACTING | {"agentId": "a1"}, compacted(True) | {"agentId": "a1"}], []),
    ],
)
def test_only_what_the_model_has_lost_is_given_again(agent, notes, lines, again):
    assert given(agent.brief("copilot", source="new")) == [PINNED]
    result = {"type": "tool.execution_complete", "data": {"result": {"content": reads(agent)}}}
    transcript(*(result if line == "read" else line for line in lines))
    assert [given(reads(agent)), given(reads(agent))] == [again, []]


@pytest.mark.parametrize("at_once", [1, 2], ids=["prompt first", "together"])
def test_the_start_hook_and_the_first_prompts_hook_give_an_entry_once(agent, machine, at_once):
    rule = "Never round a voucher discount up."
    machine.remember(rule, "--kind", "rule", "--cue", "voucher discount")
    machine.dream()
    with ThreadPoolExecutor(at_once) as hooks:
        recalled = hooks.submit(agent.take, "copilot", "Why is the voucher discount a cent off?")
        brief = hooks.submit(agent.brief, "copilot", source="new")
    both = recalled.result() + brief.result()
    assert (both.count(rule), both.count("# Memory: shop")) == (1, 1)


def test_only_the_prompt_hook_briefs_a_resumed_session(agent, notes):
    agent.brief("copilot", source="new")
    transcript(RESUME)
    assert agent.brief("copilot", source="resume") == ""
    assert given(agent.take("copilot", "Go on.")) == [PINNED]


def test_a_subagent_has_a_context_of_its_own_and_its_stop_is_not_reminded(agent, notes):
    agent.brief("copilot")
    assert agent.hook("stop", "copilot", WORK, **SUBAGENT) is None
    assert agent.hook("stop", "copilot", WORK)["decision"] == "block"
    assert agent.hook("stop", "copilot", WORK, stop_hook_active=True) is None
    assert given(agent.told("subagent-start", "copilot", **SUBAGENT | {"sessionId": "s1"})) == [PINNED]
    assert [given(reads(agent, **who)) for who in (SUBAGENT, SUBAGENT, {})] == [[FOR_FILE], [], [FOR_FILE]]


def test_a_guard_reads_arguments_that_are_a_json_string(agent, machine):
    machine.remember("Folders are made by the build.", guard="mkdir")
    call = {"toolName": "bash", "toolArgs": json.dumps({"command": "mkdir out"})}
    assert agent.hook("before-tool", "copilot", **call)["permissionDecision"] == "deny"


def test_plan_mode_adds_nothing_to_the_prompt_and_gets_no_reminder(agent):
    prompt = f"[[PLAN]] I want to create an implementation plan.\n\nMy request: {CORRECTION}"
    assert load_adapter("copilot", "prompt", {"prompt": prompt}).prompt() == CORRECTION
    modes = [{"type": "session.mode_changed", "data": {"newMode": mode}} for mode in ("plan", "interactive")]
    edit = tool_payload("copilot", Edit(), agent.folder)
    transcript(modes[0])
    assert agent.told("tool", "copilot", **edit) == ""
    transcript(*modes)
    assert "the `dreamfold-wrap_up` tool" in agent.told("tool", "copilot", **edit)


def test_prompts_are_kept_from_the_transcript_in_a_moved_folder(agent, machine, monkeypatch):
    line = {"type": "user.message", "data": {"content": CORRECTION}}
    path = write("moved/session-state/s1/events.jsonl", json.dumps(line) + "\n")
    monkeypatch.setenv("COPILOT_HOME", str(path.parents[2]))
    agent.hook("session-end", "copilot")
    eventually(lambda: any(CORRECTION in event for event in agent.events()))


@pytest.mark.parametrize(("typed", "rank"), [(RULE, "person"), ("/review", "agent")])
def test_what_a_command_expands_to_is_not_the_users_word(agent, machine, monkeypatch, typed, rank):
    session = Session(agent, monkeypatch, "copilot").type(RULE)
    transcript({"type": "user.message", "data": {"content": typed, "transformedContent": RULE}})
    session.record(RULE, quote=RULE)
    assert ranks(machine) == {RULE: rank}


def test_a_notice_is_a_line_of_its_own_before_the_answer(agent, notes, monkeypatch):
    agent.brief("copilot")
    Session(agent, monkeypatch, "copilot").say(RULE)
    call = agent.payload("copilot", **tool_payload("copilot", Shell("cat totals.py"), agent.folder))
    notice, answer = map(json.loads, run(agent.command("tool", "copilot"), call).splitlines())
    assert notice["type"] == "progress" and RULE in notice["message"]
    assert given(answer["additionalContext"]) == [FOR_FILE]


def test_claude_codes_hook_answers_only_claude_code_inside_copilot(agent, notes, monkeypatch):
    monkeypatch.setenv("COPILOT_CLI", "1")
    assert agent.brief("claude", timestamp="2026-01-01T00:00:00Z") == ""
    assert given(agent.brief("claude")) == [PINNED]
