"""The review offers a guard for a rule that a person has had to repeat. A quote lifts no guard."""

import pytest
from guards.caller import PUSH, RULES, as_agent
from prompts.prompting import propose, store
from runtimes.test_quotes import Session
from support import in_person

RULE = f"Never run `{PUSH}`."


@pytest.fixture
def says(agent, monkeypatch):
    def say(session, text=RULE, *flags):
        agent.brief(session=session)
        event = Session(agent, monkeypatch, name=session).say(text, *flags)
        agent.machine.dream()
        return event

    return say


def offers(machine):
    return [asked for asked in machine.json("review") if asked["type"] == "guard"]


def test_a_rule_that_is_said_again_in_a_briefed_session_can_be_guarded_from_the_review(agent, machine, says):
    entry = says("s1")
    says("s1")
    with as_agent():
        machine.remember(RULE, kind="rule")
    machine.dream()
    assert not offers(machine)
    says("s2")
    assert machine.json("why", entry)["evidence"][-1]["echo"]
    [offer] = offers(machine)
    with as_agent():
        assert machine.run("answer", offer["id"], "accept").code
    machine.json("answer", offer["id"], "accept")
    assert agent.runs(PUSH) and not offers(machine)
    machine.json("undo")
    assert not agent.runs(PUSH) and offers(machine)


def test_it_is_offered_once(machine, says):
    says("s1"), says("s2")
    machine.json("answer", offers(machine)[0]["id"], "reject")
    says("s3")
    assert not offers(machine) and "guards" not in machine.entries()[0]


def test_a_hand_written_rule_that_is_said_again_can_guard_a_file(agent, machine):
    rule = "Never edit `uv.lock` by hand."
    machine.write(RULES, f"- {rule}\n")
    machine.dream()
    assert not offers(machine)
    in_person(machine, "remember", rule, "--kind", "rule", "--project", "shop")
    machine.dream()
    machine.json("answer", offers(machine)[0]["id"], "accept")
    assert agent.edits("uv.lock") and f"- {rule} (guards: edit `uv.lock`)\n" in machine.read(RULES)


@pytest.mark.parametrize("rule", ["Never force a push.", "Use `uv`, not `pip`."])
def test_without_one_code_span_the_offer_names_the_command_that_completes_it(machine, says, rule):
    entry = says("s1", rule)[:8]
    says("s2", rule)
    [offer] = offers(machine)
    assert offer["answers"] == ["reject"] and f"dreamfold edit {entry} --guard" in offer["question"]
    for command in ("pip", ""):
        machine.json("edit", entry, "--guard", command)
        machine.dream()
        assert not offers(machine)


def test_a_candidate_from_several_conversations_gets_an_offer_when_it_is_accepted(machine):
    store(machine, RULE, "Keep the summaries short.")
    propose(machine, RULE, "Keep the summaries short.", "Never run `make wipe`.", kind="rule")
    machine.json("decide", "all", "accept")
    assert [offer["entries"][0]["text"] for offer in offers(machine)] == [RULE]


def test_a_quote_sets_no_block_and_removes_no_guard_of_a_person(agent, machine, says):
    entry = says("s1", RULE, "--guard", PUSH, "--block")
    assert [machine.json("why", entry)[key] for key in ("rank", "guards")] == ["person", [PUSH]]
    machine.json("edit", entry, "--block")
    says("s2", RULE, "--guard", "git pull")
    says("s3", f"Always run `{PUSH}`.")
    says("s4", "Push whenever you like.", "--supersedes", entry)
    assert machine.json("why", entry)["guards"] == [f"block: {PUSH}"]
    assert all(agent.runs(PUSH, session="s") for _ in range(2))
