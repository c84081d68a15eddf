"""What a context has, through rewinds and forks that only an interactive session can make, and its own notes.

The transcripts have the lines that the real runtimes write at `/rewind`, `/branch` and `/fork`.
"""

import json
from pathlib import Path

import pytest
from dreamfold.frontends.runtimes import load_adapter
from runtimes.transcripts import Read, Shell, prompt_payload, tool_payload
from runtimes.user import fill

PINNED = "Amounts are whole cents everywhere."
VOUCHERS = 'The voucher service rounds "discounts" down if total < 5.'
SHIPPING = "Parcel labels are printed by the carrier gateway."
FOR_FILE = "Keep this module free of network calls."
ASK_VOUCHERS, ASK_SHIPPING = "Why is the voucher discount a cent off?", "Fix the parcel label printing."
RULE, PUSH = "Others have pulled the release branch.", "git push --force"


@pytest.fixture(autouse=True)
def notes(agent, machine):
    (agent.folder / "totals.py").write_text("TOTAL = 0\n")
    fill(machine)
    machine.remember(PINNED, "--pin")
    machine.remember(VOUCHERS, "--cue", "voucher discount")
    machine.remember(SHIPPING, "--cue", "parcel label")
    machine.remember(FOR_FILE, "--path", "totals.py")
    machine.remember(RULE, "--guard", PUSH)
    machine.dream()


def given(text):
    return [note for note in (PINNED, VOUCHERS, SHIPPING, FOR_FILE) if note in text]


class Session:
    """Runs the hooks, and logs their answers as the runtime does."""

    runtime = ""

    def __init__(self, agent, name="s1"):
        self.agent, self.name, self.lines = agent, name, []
        self.path = agent.transcript.with_name(f"{name}.jsonl")

    def log(self, line):
        self.lines.append(line)
        with self.path.open("a") as file:
            file.write(json.dumps(line) + "\n")

    def told(self, event, **payload):
        return self.agent.told(
            event, self.runtime, session=self.name, transcript_path=str(self.path), **payload
        )

    def start(self, source="startup"):
        self.add(text := self.told("session-start", hook_event_name="SessionStart", source=source))
        return text

    def ask(self, prompt):
        text = self.told("prompt", **prompt_payload(self.runtime, prompt))
        self.begin_turn(prompt)
        self.add(text)
        return given(text)

    def use(self, step):
        self.add(text := self.told("tool", **tool_payload(self.runtime, step, self.agent.folder)))
        return given(text)

    def is_refused(self):
        call = tool_payload(self.runtime, Shell(PUSH), self.agent.folder) | {
            "transcript_path": str(self.path)
        }
        answer = self.agent.hook("before-tool", self.runtime, session=self.name, **call)
        self.add(
            answer and (answer.get("reason") or answer["hookSpecificOutput"]["permissionDecisionReason"])
        )
        return bool(answer)


class Claude(Session):
    runtime, last = "claude", None

    def chain(self, **line):
        self.log({"parentUuid": self.last, "uuid": f"u{len(self.lines)}"} | line)
        self.last = self.lines[-1]["uuid"]

    def add(self, text):
        self.chain(type="attachment", attachment={"type": "hook_additional_context", "content": [text]})

    def begin_turn(self, prompt):
        self.chain(type="user", message={"content": prompt})

    def checkpoint(self):
        return self.last

    def rewind(self, checkpoint):
        self.last = checkpoint

    def fork(self):
        fork = Claude(self.agent, "s2")
        for line in self.lines:
            fork.log(line | {"forkedFrom": {"sessionId": self.name}})
        fork.last = self.last
        return fork


class Codex(Session):
    runtime = "codex"

    def __init__(self, agent, name="s1", thread="", **header):
        super().__init__(agent, name)
        self.thread = thread or name
        self.path = Path.home() / f".codex/sessions/2026/01/01/rollout-{name}_{self.thread}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.log({"type": "session_meta", "payload": {"id": name, "source": "cli"} | header})

    def add(self, text):
        self.log({"type": "response_item", "payload": {"type": "message", "content": [{"text": text}]}})

    def begin_turn(self, prompt):
        self.log({"type": "event_msg", "payload": {"type": "task_started"}})
        self.add(prompt)

    def checkpoint(self):
        return {"thread_id": self.thread, "end_byte_offset": self.path.stat().st_size}

    def rewind(self, checkpoint):
        self.__init__(self.agent, self.name, f"{self.thread}x", history_base=checkpoint)
        assert self.start("resume") == ""

    def fork(self):
        return Codex(self.agent, "s2", forked_from_id=self.name, history_base=self.checkpoint())


class OlderCodex(Codex):
    def checkpoint(self):
        return sum(line["payload"].get("type") == "task_started" for line in self.lines)

    def rewind(self, checkpoint):
        event = {"type": "thread_rolled_back", "num_turns": self.checkpoint() - checkpoint}
        self.log({"type": "event_msg", "payload": event})


class Gemini(Session):
    runtime = "gemini"

    def add(self, text):
        escaped = str(text).replace("<", "&lt;").replace(">", "&gt;")
        self.log({"id": f"m{len(self.lines)}", "type": "user", "content": [{"text": escaped}]})

    begin_turn = add

    def checkpoint(self):
        return f"m{len(self.lines)}"

    def rewind(self, checkpoint):
        self.log({"$rewindTo": checkpoint})


@pytest.mark.parametrize("kind", [Claude, Codex, OlderCodex, Gemini])
def test_a_rewind_brings_back_only_the_entries_of_the_discarded_turns(agent, kind):
    session = kind(agent)
    session.start()
    assert session.ask(ASK_VOUCHERS) == [VOUCHERS]
    checkpoint = session.checkpoint()
    assert (session.ask(ASK_SHIPPING), session.use(Read("totals.py"))) == ([SHIPPING], [FOR_FILE])
    session.rewind(checkpoint)
    assert session.ask(ASK_SHIPPING) + session.use(Shell("ls")) == [SHIPPING]
    assert session.use(Read("totals.py")) == [FOR_FILE]
    assert session.ask(ASK_VOUCHERS) + session.ask(ASK_SHIPPING) + session.use(Read("totals.py")) == []


@pytest.mark.parametrize("kind", [Claude, Codex, Gemini])
@pytest.mark.parametrize("is_discarded", [True, False])
def test_a_guard_refuses_again_only_if_its_refusal_was_discarded(agent, kind, is_discarded):
    session = kind(agent)
    session.start()
    session.ask(ASK_VOUCHERS)
    before = session.checkpoint()
    session.ask("Publish it.")
    assert session.is_refused()
    after = session.checkpoint()
    session.ask(ASK_SHIPPING)
    session.rewind(before if is_discarded else after)
    session.ask("Publish it now.")
    assert [session.is_refused(), session.is_refused()] == [is_discarded, False]


def test_gemini_gets_the_brief_again_when_its_rewind_removes_it(agent):
    session = Gemini(agent)
    session.start()
    session.ask(ASK_VOUCHERS)
    session.log({"$patch": {"removeIds": ["m0"]}})
    assert [session.ask(ASK_VOUCHERS), session.ask(ASK_VOUCHERS)] == [[PINNED], []]


def test_claudes_parallel_tool_results_stay_in_the_context(agent):
    session = Claude(agent)
    session.start()
    session.ask(ASK_VOUCHERS)
    calls, result = session.checkpoint(), {"content": [{"type": "tool_result"}]}
    for step in (Read("totals.py"), Shell("ls")):
        session.last = calls
        session.chain(type="user", message=result)
        session.use(step)
    checkpoint = session.checkpoint()
    session.ask(ASK_SHIPPING)
    session.rewind(checkpoint)
    assert session.ask(ASK_SHIPPING) + session.use(Read("totals.py")) == [SHIPPING]


def test_a_rewind_to_before_a_compaction_restores_the_earlier_context(agent):
    session = Claude(agent)
    session.start()
    session.ask(ASK_VOUCHERS)
    checkpoint, session.last = session.checkpoint(), None
    session.chain(type="system", subtype="compact_boundary")
    assert (given(session.start("compact")), session.ask(ASK_SHIPPING)) == ([PINNED], [SHIPPING])
    session.rewind(checkpoint)
    session.ask("Let us try something else.")
    assert session.ask(ASK_VOUCHERS) + session.ask(ASK_SHIPPING) == [SHIPPING]


@pytest.mark.parametrize("kind", [Claude, Codex])
def test_a_fork_has_what_its_parent_had_and_gets_what_has_changed(agent, machine, kind):
    parent = kind(agent)
    parent.start()
    assert parent.ask(ASK_VOUCHERS) == [VOUCHERS] and parent.is_refused()
    fork = parent.fork()
    assert fork.start("fork") == "" and fork.ask(ASK_VOUCHERS) == [] and not fork.is_refused()
    assert fork.ask(ASK_SHIPPING) == parent.ask(ASK_SHIPPING) == [SHIPPING]
    machine.remember("Refunds need a second approver.", "--pin")
    resumed = fork.start("resume")
    assert "second approver" in resumed and given(resumed) == []


def test_a_fork_gets_an_entry_that_was_reworded_since_its_parent_got_it(agent, machine):
    parent = Claude(agent)
    parent.start()
    parent.ask(ASK_VOUCHERS)
    [entry] = [entry for entry in machine.entries() if entry["text"] == VOUCHERS]
    machine.json("edit", entry["id"], "The voucher service rounds discounts up.")
    fork = parent.fork()
    fork.start("fork")
    assert "discounts up" in fork.told("prompt", **prompt_payload("claude", ASK_VOUCHERS))


def test_a_fork_whose_history_cannot_be_read_copies_its_parents_context(agent):
    parent = Codex(agent)
    parent.start()
    parent.ask(ASK_VOUCHERS)
    fork = parent.fork()
    parent.path.unlink()
    assert (fork.start("fork"), fork.ask(ASK_VOUCHERS), fork.ask(ASK_SHIPPING)) == ("", [], [SHIPPING])


def test_a_fork_of_an_unknown_session_gets_no_second_brief(agent):
    fork = Claude(agent)
    assert fork.told("session-start", hook_event_name="SessionStart", source="fork") == ""
    assert fork.ask(ASK_VOUCHERS) == [VOUCHERS]


@pytest.mark.parametrize("runtime", ["claude", "codex"])
def test_a_subagents_compaction_resets_only_its_own_context(agent, runtime):
    def reads(**who):
        return given(agent.take(runtime, Read("totals.py"), **who))

    agent.brief(runtime)
    agent.told("subagent-start", runtime, hook_event_name="SubagentStart", agent_id="a1")
    assert reads() == reads(agent_id="a1") == [FOR_FILE]
    agent.hook("pre-compact", runtime, agent_id="a1")
    started = given(agent.brief(runtime, source="compact", agent_id="a1")) if runtime == "claude" else []
    assert reads() == []
    assert started + given(agent.take(runtime, Shell("ls"), agent_id="a1")) == [PINNED]
    assert [reads(agent_id="a1"), reads(agent_id="a1")] == [[FOR_FILE], []]


@pytest.mark.parametrize("state", ["pending", "dreamed", "merged"])
def test_a_session_is_not_told_its_own_note_until_it_is_compacted(agent, machine, state):
    note, question = "Gift cards expire after three years.", "When does a gift card expire?"
    if state == "merged":
        machine.remember(note, "--cue", "gift card")
    agent.brief()
    machine.remember(note, "--cue", "gift card", "--pin", "--session", "s1")
    if state != "pending":
        machine.dream()
    assert note not in agent.take("claude", question) + agent.brief(source="resume")
    assert note in agent.take("claude", question, session="other")
    assert note in agent.told("subagent-start", "claude", hook_event_name="SubagentStart", agent_id="a1")
    assert note in agent.brief(source="compact")


def test_the_search_for_a_rewind_reads_only_what_is_new(tmp_path):
    path, rewind = tmp_path / "session.jsonl", json.dumps({"$rewindTo": "m1"}) + "\n"
    adapter = load_adapter("gemini", "prompt", {"transcript_path": str(path)})
    path.write_text(rewind + "{}\n" * 1_000_000 + rewind[:9])
    found, position = adapter.find_rewind("")
    assert not found
    with path.open("a") as file:
        file.write(rewind[9:])
    found, position = adapter.find_rewind(position)
    assert found and adapter.find_rewind(position) == (False, position)


@pytest.mark.parametrize("runtime", ["claude", "codex", "gemini"])
def test_a_transcript_of_an_unknown_shape_does_not_cost_a_resumed_session_its_brief(agent, runtime):
    odd = [
        {"uuid": "a", "parentUuid": "a", "type": "user", "message": 3},
        {"uuid": "b", "parentUuid": "a", "type": "user", "message": {"content": [None]}},
        {"id": [], "$patch": 3, "payload": {"type": "thread_rolled_back", "history_base": {}}},
    ]
    agent.transcript.write_text("".join(json.dumps(line) + "\n" for line in odd))
    assert given(agent.brief(runtime, source="resume", transcript_path=str(agent.transcript))) == [PINNED]


def test_cursor_is_given_the_rules_that_it_does_not_load_by_itself(agent, machine):
    headers = {
        "always": "alwaysApply: true",
        "attached": "globs: totals.py\nalwaysApply: false",
        "requested": "description: Rounding\nglobs:\nalwaysApply: false",
    }
    rules = agent.folder / ".cursor/rules"
    rules.mkdir(parents=True)
    for name, header in headers.items():
        (rules / f"{name}.mdc").write_text(f"---\n{header}\n---\n- Use `{name}_sum` in totals.py.\n")
    machine.json("import", agent.folder, "--project", "shop")

    def told(step, session):
        text = agent.take("cursor", step, session=session)
        return [name for name in headers if f"{name}_sum" in text]

    assert told(Read("totals.py"), "reads") == ["requested"]
    assert told(Shell("cat totals.py"), "prints") == ["attached", "requested"]
