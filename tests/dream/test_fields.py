"""Every field of an entry has a rank and a history: no agent changes or drops what a person set."""

import json

import pytest
from support import in_person
from sync.remotes import FACTS, learn, no_waiting_for_the_disk, replace  # noqa: F401

PORT = "The API server listens on port {}."
RULE = "Never deploy on Fridays."
STEPS = "1. Build it.\n2. Tag it."


def only(machine):
    [entry] = machine.entries()
    return entry


def briefed(machine, *options):
    return [entry["text"] for entry in machine.json("brief", "--project", "shop", *options)["entries"]]


@pytest.mark.parametrize(("until", "questions"), [("2026-01-05", ["close"]), ("2099-01-05", [])])
def test_an_agents_end_date_does_not_end_a_persons_rule(machine, until, questions):
    in_person(machine, "remember", RULE, "--project", "shop", "--kind", "rule")
    machine.dream()
    machine.remember(RULE, kind="rule", until=until)
    assert briefed(machine) == [RULE]
    warnings = machine.dream()["warnings"]
    assert briefed(machine) == [RULE] and "until" not in only(machine)
    assert [question["type"] for question in machine.json("review")] == questions
    assert questions or "ignored" in warnings[0]


def test_an_agent_cannot_extend_a_persons_end_date(machine):
    entry = learn(machine, RULE)
    machine.json("edit", entry, "--until", "2098-01-01")
    learn(machine, RULE, until="2099-01-01")
    assert only(machine)["until"].startswith("2098")


@pytest.mark.parametrize("is_edited_and_undone", [False, True])
def test_an_entrys_first_end_date_applies_after_a_persons_edit(machine, is_edited_and_undone):
    entry = learn(machine, RULE, until="2098-01-01")
    if is_edited_and_undone:
        machine.json("edit", entry, "--until", "2200-01-01")
        machine.json("undo")
    machine.json("edit", entry, "--cue", "weekend")
    machine.dream("--now", "2098-02-01")
    assert machine.json("review") == [] and machine.texts() == []


def test_a_persons_repeat_removes_an_agents_end_date(machine):
    learn(machine, RULE, until="2099-01-01")
    in_person(machine, "remember", RULE, "--project", "shop")
    machine.dream()
    assert "until" not in only(machine)


def test_a_persons_pin_and_cues_pass_to_each_later_value(machine):
    entry = learn(machine, PORT.format(7100), at="2026-01-05")
    machine.json("edit", entry, "--pin", "--cue", "backend address")
    for day, port in (("06", 7200), ("07", 7300)):
        machine.remember(PORT.format(port), at=f"2026-01-{day}")
        assert machine.json("brief", "--project", "shop")["entries"][0]["pinned"]
        machine.dream()
        now = only(machine)
        assert (now["text"], now["pinned"], now["cues"]) == (PORT.format(port), True, ["backend address"])
    machine.json("undo")
    assert [one["text"] for one in machine.entries() if one.get("pinned")] == [PORT.format(7200)]


def test_a_persons_scope_passes_to_the_entry_that_supersedes_it(machine):
    entry = learn(machine, "Use fake timers in tests.", kind="rule")
    machine.json("edit", entry, "--path", "web/**")
    learn(machine, "Use the real clock in tests.", kind="rule", supersedes=entry)
    assert (only(machine)["text"], only(machine)["paths"]) == ("Use the real clock in tests.", ["web/**"])


@pytest.mark.parametrize(
    "edit", [("--steps", STEPS), ("--why", "The proxy expects it."), ("--until", "2099-01-01")]
)
def test_an_update_that_would_drop_a_persons_field_is_a_question_for_them(machine, monkeypatch, edit):
    monkeypatch.setenv("CLAUDECODE", "1")
    entry = learn(machine, PORT.format(7100), at="2026-01-05")
    machine.json("edit", entry, *edit)
    learn(machine, PORT.format(7200), supersedes=entry)
    [question] = machine.json("review")
    assert len(machine.entries()) == 2 and question["needs_a_person"]
    assert machine.run("answer", question["id"], "update").code == 2
    machine.json("decide", question["id"], "update")
    assert only(machine)["text"] == PORT.format(7200)


def test_a_repeat_neither_widens_a_persons_scope_nor_restores_what_they_removed(machine):
    entry = machine.remember(RULE, "--pin", kind="rule", cue="ship it")
    machine.dream()
    machine.json("edit", entry, "--path", "web/**", "--unpin", "--cue", "")
    machine.remember(RULE, "--pin", kind="rule", cue="ship it", why="Nobody is on call.", session="later")
    machine.dream()
    now = only(machine)
    assert (now["paths"], now["why"], now["seen"]) == (["web/**"], "Nobody is on call.", 2)
    assert "pinned" not in now and "cues" not in now


def test_a_repeat_for_other_paths_than_a_persons_is_kept_beside_it(machine):
    entry = learn(machine, RULE, kind="rule")
    machine.json("edit", entry, "--path", "web/**")
    learn(machine, RULE, kind="rule", path="**/*.py")
    assert sorted(one["paths"] for one in machine.entries()) == [["**/*.py"], ["web/**"]]


def test_pinning_an_agents_pin_makes_it_the_persons_until_that_is_undone(machine):
    entry = machine.remember(PORT.format(7100), "--pin", at="2026-01-05")
    machine.dream()
    machine.json("edit", entry, "--pin")
    learn(machine, PORT.format(7200), at="2026-01-06")
    assert only(machine)["pinned"]
    other = machine.remember("The pool size is 4.", "--pin", project="blog", at="2026-01-05")
    machine.dream()
    machine.json("edit", other, "--pin")
    machine.json("undo")
    learn(machine, "The pool size is 6.", project="blog")
    assert [one.get("pinned") for one in machine.entries("--project", "blog")] == [None]


def test_closing_a_thread_that_a_person_pinned_is_a_question(machine):
    thread = learn(machine, "Finish the admin form.", kind="thread")
    machine.json("edit", thread, "--pin")
    learn(machine, "Done.", closes=thread)
    assert only(machine)["pinned"] and [one["type"] for one in machine.json("review")] == ["close"]


def test_a_person_can_pin_a_hand_written_line_by_recording_it(machine):
    machine.write(FACTS, f"# Facts\n\n* {RULE}\n")
    in_person(machine, "remember", RULE, "--project", "shop", "--pin")
    machine.dream()
    assert only(machine)["pinned"] and f"* {RULE} (pinned: yes)" in machine.read(FACTS)


def test_agents_pins_do_not_push_a_persons_rule_or_pin_out_of_the_brief(machine):
    in_person(machine, "remember", RULE, "--project", "shop", "--kind", "rule")
    machine.json("edit", learn(machine, PORT.format(7100), at="2020-01-05"), "--pin")
    for batch in range(3):
        items = [
            {"text": f"Service{batch}x{one} owns table t{batch}x{one}.", "pin": True} for one in range(45)
        ]
        machine.json("wrap-up", "--items", json.dumps(items), "--project", "shop")
    for _ in ("before the dream", "after it"):
        assert {RULE, PORT.format(7100)} < set(briefed(machine, "--budget", "800"))
        machine.dream()


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_waiting_repeat_does_not_bring_back_what_a_person_corrected(machine, by_hand):
    entry = learn(machine, PORT.format(7100), at="2026-01-05")
    machine.remember(PORT.format(7100), at="2026-01-06", session="later")
    if by_hand:
        replace(machine, FACTS, "7100", "7200")
    else:
        machine.json("edit", entry, PORT.format(7200))
    for _ in ("before the dream", "after it"):
        assert briefed(machine) == [PORT.format(7200)]
        machine.dream()
    assert machine.json("review") == []


def test_a_correction_is_later_than_what_was_waiting(machine):
    entry = learn(machine, PORT.format(7100), at="2026-01-05")
    machine.remember(PORT.format(7300), at="2026-01-06")
    machine.json("edit", entry, PORT.format(7200))
    machine.dream()
    [question] = machine.json("review")
    assert [one["text"] for one in question["entries"]] == [PORT.format(7300), PORT.format(7200)]
    assert question["entries"][0]["last_seen"] < question["entries"][1]["last_seen"]


def test_why_shows_every_earlier_value(machine):
    entry = learn(machine, "To release:", why="It is quick.", steps=STEPS, path="web/**", topic="Builds")
    machine.json("edit", entry, "--why", "It is safe.", "--steps", "1. Ask Ops.", "--path", "", "--pin")
    machine.json("edit", entry, "--unpin", "--topic", "Releases")
    text = machine.run("why", entry).out
    history = text[text.index("History") :]
    for earlier in ("why: It is quick.", "2. Tag it.", "paths: web/**", "pinned: yes", "topic: Builds"):
        assert earlier in history
    changes = [change for step in machine.json("why", entry)["history"] for change in step["changes"]]
    assert {"field": "paths", "before": "web/**", "after": ""} in changes


def test_undo_restores_only_the_fields_that_have_not_changed_since(machine):
    entry = learn(machine, "To release:", why="It is quick.", steps=STEPS)
    run = machine.json("edit", entry, "--why", "It is safe.", "--steps", "1. Ask Ops.")["run"]
    machine.json("edit", entry, "--steps", "1. Ask Dev.", "--pin")
    assert "not undone" in machine.run("undo", run).err
    now = only(machine)
    assert (now["why"], now["steps"], now["pinned"]) == ("It is quick.", "1. Ask Dev.", True)


def test_a_persons_repeat_sets_their_reason_and_scope(machine):
    learn(machine, RULE, why="It seemed wise.")
    for why in ("Nobody is on call.", "Rollbacks are slow."):
        in_person(machine, "remember", RULE, "--project", "shop", "--why", why, "--path", "ops/**")
        machine.dream()
    assert (only(machine)["why"], only(machine)["paths"]) == (
        "Nobody is on call. Rollbacks are slow.",
        ["ops/**"],
    )


def test_an_update_does_not_restore_what_a_person_cleared(machine):
    entry = machine.remember(PORT.format(7100), "--pin", path="api/**", at="2026-01-05")
    machine.dream()
    machine.json("edit", entry, "--unpin", "--path", "")
    later = machine.remember(PORT.format(7200), "--pin", supersedes=entry)
    machine.dream()
    assert only(machine)["text"] == PORT.format(7200) and "pinned" not in only(machine)
    learn(machine, PORT.format(7300), path="api/**", supersedes=later)
    assert [one["needs_a_person"] for one in machine.json("review")] == [True]


def test_an_expiry_is_not_shown_as_a_persons_decision(machine):
    entry = learn(machine, RULE, until="2098-01-01")
    machine.json("edit", entry, "Never deploy on Friday evenings.")
    machine.dream("--now", "2098-02-01")
    assert [(step["action"], step["by"]) for step in machine.json("why", entry)["history"]][-1] == (
        "archived",
        "judge",
    )
