"""A person outranks an agent, and an agent a judge."""

import json

import pytest
from support import in_person

RULES = "org-memory/rules.md"
RULE = "Never deploy on a Friday."


@pytest.fixture
def as_agent(monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")


def briefed(machine, project):
    return [entry["text"] for entry in machine.json("brief", "--project", project)["entries"]]


def active(machine):
    return [entry["text"] for entry in machine.entries() if entry["status"] == "active"]


@pytest.mark.parametrize("way", ["supersedes", "closes", "relate", "relate late"])
def test_an_agent_cannot_retire_a_hand_written_rule(machine, as_agent, way):
    machine.write(RULES, f"# Rules\n\n- {RULE}\n")
    machine.dream()
    [rule] = machine.entries()
    if way == "supersedes":
        machine.remember("Ship whenever you like.", project=None, kind="rule", supersedes=rule["id"])
    elif way == "closes":
        machine.remember("Done.", closes=rule["id"])
    else:
        event = machine.remember("Ship whenever you like.", project=None)
        if way == "relate late":
            machine.dream()
        machine.json("relate", event, "update", rule["id"])
    assert RULE in briefed(machine, "shop")
    machine.dream()
    assert RULE in briefed(machine, "shop") and RULE in machine.read(RULES)
    [question] = machine.json("review")
    assert rule["id"] in [entry["id"] for entry in question["entries"]]


def test_closes_ends_only_threads_and_debt_of_its_own_layer(machine):
    fact = machine.remember("Backups run nightly.")
    thread = machine.remember("Move the wiki.", project="intranet", kind="thread")
    machine.dream()
    machine.remember("Done.", "--closes", fact, "--closes", thread)
    assert sum("cannot close" in warning for warning in machine.dream()["warnings"]) == 2
    assert machine.texts() == ["Backups run nightly.", "Move the wiki."]


def test_a_thread_that_closes_another_stays_open(machine):
    first = machine.remember("Build the refund API.", kind="thread")
    machine.remember("The API is done; the admin form is next.", kind="thread", closes=first)
    machine.dream()
    assert machine.texts() == ["The API is done; the admin form is next."]


def test_what_a_person_recorded_gives_way_to_their_later_word_and_not_to_an_agents(machine, as_agent):
    in_person(machine, "remember", "The pool size is 4.", "--project", "shop")
    in_person(machine, "remember", "The pool size is 6.", "--project", "shop")
    machine.dream()
    assert machine.texts() == ["The pool size is 6."]
    machine.remember("The pool size is 8.")
    machine.dream()
    assert machine.texts() == ["The pool size is 6.", "The pool size is 8."]
    assert [question["type"] for question in machine.json("review")] == ["pair"]


def test_what_a_person_forgot_and_says_again_is_believed(machine):
    machine.remember("Backups run nightly.")
    machine.dream()
    machine.json("forget", machine.entries()[0]["id"])
    in_person(machine, "remember", "Backups run nightly.", "--project", "shop")
    machine.dream()
    assert active(machine) == ["Backups run nightly."] and machine.json("review") == []


def test_a_persons_rule_for_every_project_holds_at_once_and_once(machine):
    for _ in range(2):
        in_person(machine, "remember", RULE, "--org", "--kind", "rule")
    machine.dream()
    assert active(machine) == [RULE]


def test_an_agents_rule_for_every_project_holds_in_its_own_until_a_person_agrees(machine):
    flags = ("--org", "--kind", "rule", "--agent", "codex")
    assert "the review asks" in machine.run("remember", RULE, "--project", "shop", *flags).err
    for _ in ("before the dream", "after it"):
        assert (briefed(machine, "shop"), briefed(machine, "billing")) == ([RULE], [])
        machine.dream()
    [question] = machine.json("review")
    machine.json("answer", question["id"], "accept")
    assert briefed(machine, "billing") == [RULE]


@pytest.mark.parametrize("by_an_agent", [False, True])
def test_one_batch_is_one_voice(machine, monkeypatch, by_an_agent):
    items = [{"text": RULE, "kind": "rule", "org": True, "session": name} for name in "abc"]
    if by_an_agent:
        monkeypatch.setenv("CLAUDECODE", "1")
        items = [item | {"at": f"2026-03-0{day}", "agent": f"a{day}"} for day, item in enumerate(items, 1)]
    machine.json("wrap-up", "--items", json.dumps(items), "--project", "shop")
    assert machine.dream()["promoted"] == 0


def test_an_agents_replacement_on_another_machine_does_not_retire_a_hand_edit(laptop, mini):
    old = laptop.remember("Mail goes out through Sendgrid.")
    laptop.dream()
    laptop.sync()
    mini.sync()
    file = "projects/shop/memory/project_facts.md"
    mini.write(file, mini.read(file).replace("Sendgrid", "Sendgrid only"))
    mini.sync()
    laptop.remember("We send with our own Postfix.", supersedes=old)
    laptop.dream()
    laptop.sync()
    mini.sync()
    assert "Mail goes out through Sendgrid only." in mini.texts()
