"""Who may answer what, and that an answer or an edit does what it says."""

import pytest
from dreamfold.jobs.change import changing, looking
from dreamfold.jobs.correct import edit, version_of
from dreamfold.jobs.explain import why
from dreamfold.memory.errors import ConflictError
from dreamfold.memory.events.caller import in_person
from dreamfold.memory.events.item import Item
from dreamfold.memory.events.writing import record_event
from dreamfold.memory.ledger.records import Ask
from sync.remotes import history, learn, replace
from trust.steps import FACTS, NEW, OLD, OTHERS, brief, doubt, id_of, overheard, question

RULE = "Never deploy on a Friday."


def test_an_agents_answer_is_stored_as_an_agents(machine, as_agent):
    asked = doubt(machine)
    assert f"dreamfold answer {asked}" in as_agent(machine, "list").out
    assert "update, by an agent" in as_agent(machine, "answer", asked, "update").out
    assert looking(machine.home).state.answers[asked].by == "agent"
    last = machine.json("why", id_of(machine, OLD))["history"][-1]
    assert (last["action"], last["by"], last["agent"]) == ("replaced", "agent", "claude")


@pytest.mark.parametrize("verdict", ["same", "update"])
def test_an_agent_does_not_set_one_entry_of_a_person_against_another(machine, as_agent, verdict):
    person = in_person(machine.home, "shop")
    first, last = (record_event(machine.home, Item(text), person).id for text in OTHERS[:2])
    machine.dream()
    as_agent(machine, "relate", last, verdict, first)
    machine.dream()
    assert machine.texts() == sorted(OTHERS[:2])


def lost_file(machine):
    learn(machine, OLD)
    machine.write(FACTS, "")
    machine.dream()
    return "accept"


def transcript(machine):
    overheard(machine, OLD)
    return "accept"


def contested_line(machine):
    machine.write(FACTS, f"# Facts\n\n- {OLD}\n")
    learn(machine, NEW)
    return "update"


def closed_line(machine):
    machine.write("projects/shop/memory/open_threads.md", "# Threads\n\n- Finish the refund form.\n")
    machine.dream()
    learn(machine, "The refund form shipped.", closes=id_of(machine, "Finish the refund form."))
    return "accept"


def rule_for_all(machine):
    machine.json("remember", RULE, "--org", "--kind", "rule", "--project", "shop", "--agent", "codex")
    machine.dream()
    return "accept"


@pytest.mark.parametrize("arrange", [lost_file, transcript, contested_line, closed_line, rule_for_all])
def test_an_agent_can_only_pass_on_the_answer_where_a_person_is_needed(machine, as_agent, arrange):
    choice = arrange(machine)
    [asked], before = machine.json("review"), machine.entries()
    assert asked["needs_a_person"] and f"dreamfold decide {asked['id']}" in as_agent(machine, "review").out
    for attempt in asked["answers"]:
        refused = as_agent(machine, "answer", asked["id"], attempt)
        assert refused.code == 2 and f"dreamfold decide {asked['id']}" in refused.err
    assert (machine.entries(), machine.json("review")) == (before, [asked])
    assert "through claude" in as_agent(machine, "decide", asked["id"], choice).out
    assert machine.entries() != before and machine.json("review") == []
    machine.json("undo")
    assert (machine.entries(), machine.json("review")) == (before, [asked])


@pytest.mark.parametrize("choice", ["accept", "reject"])
@pytest.mark.parametrize("is_private", [False, True])
def test_a_rule_for_all_projects_holds_where_a_person_says(laptop, remote, is_private, choice):
    learn(laptop, OLD, project="blog")
    if is_private:
        laptop.json("project", "private", "shop")
    rule_for_all(laptop)
    laptop.json("answer", question(laptop, "everywhere")["id"], choice)
    laptop.dream()
    laptop.sync()
    assert RULE in brief(laptop) and laptop.json("review") == []
    assert (RULE in brief(laptop, "blog")) == (choice == "accept")
    assert (RULE in history(remote)) == (choice == "accept" or not is_private)


def test_a_forgotten_rule_for_all_projects_is_remembered_again(machine):
    rule_for_all(machine)
    machine.json("forget", id_of(machine, RULE))
    rule_for_all(machine)
    machine.json("answer", question(machine, "revive")["id"], "accept")
    assert [(one["project"], one["status"]) for one in machine.entries()] == [(None, "active")]


@pytest.mark.parametrize(("choice", "left"), [("accept", OTHERS[2:]), ("reject", OTHERS)])
def test_lines_that_left_an_imported_file_go_only_by_consent(machine, choice, left):
    learn(machine, *OTHERS)
    with changing(machine.home) as change:
        draft, entries = change.draft("import"), tuple(change.state.entries)[:2]
        draft.add(Ask("dropped1", "dropped", entries, "CLAUDE.md no longer says this"))
        change.commit(draft)
    assert question(machine, "dropped")["question"].startswith("CLAUDE.md no longer")
    machine.json("answer", "dropped1", choice)
    assert machine.texts() == sorted(left)


def test_a_pair_that_lapsed_can_still_be_answered(machine):
    asked = doubt(machine)
    machine.run("review")
    machine.dream("--now", "2090-01-01")
    assert machine.json("review") == []
    machine.json("answer", asked, "update")
    assert machine.texts() == [NEW]


def test_an_answer_to_what_has_changed_since_it_was_shown_is_refused(machine):
    doubt(machine)
    shown = question(machine, "pair")
    replace(machine, FACTS, "for 5 minutes", "of guests for 5 minutes")
    refused = machine.run("answer", shown["id"], "update", "--if-version", shown["version"])
    assert refused.code == 1 and "changed since it was shown" in refused.err
    assert len(machine.entries()) == 2


def test_an_agents_edit_names_the_agent_and_is_not_hand_written(machine, as_agent):
    entry = learn(machine, OLD)
    as_agent(machine, "edit", entry, NEW)
    explained = machine.json("why", entry)
    assert (explained["text"], explained["by_hand"], explained["history"][-1]["agent"]) == (
        NEW,
        False,
        "claude",
    )


def test_an_edit_sets_and_clears_attributes(machine):
    entry = learn(machine, OLD, until="2099-01-01")
    options = ("--path", "web/**", "--cue", "stale page", "--steps", "1. Flush it.", "--pin", "--until", "")
    edited = machine.json("edit", entry, *options)["entry"]
    assert (edited["paths"], edited["cues"], edited["pinned"]) == (["web/**"], ["stale page"], True)
    assert "until" not in edited and "web/**" in machine.read(FACTS)
    assert machine.json("edit", entry, *options)["run"] is None
    assert "pinned; for web/**; with steps" in machine.run("list").out
    assert "1. Flush it." in machine.run("why", entry).out
    cleared = machine.json("edit", entry, "--path", "", "--unpin")["entry"]
    assert cleared.keys().isdisjoint({"paths", "pinned"}) and cleared["cues"] == ["stale page"]
    assert "soon" in machine.run("edit", entry, "--until", "soon").err


@pytest.mark.parametrize(
    "written",
    [
        "- To release the shop:\n  - tag it\n  - push it\n\n  ```sh\n  make release\n  ```\n",
        "| host | use |\n|---|---|\n| cy | mail for the shop |\n",
    ],
)
def test_an_edit_keeps_hand_written_markdown(machine, written):
    machine.write(FACTS, f"# Facts\n\n{written}")
    [entry] = machine.entries()
    machine.json("edit", entry["id"], entry["text"].replace("shop", "store"))
    assert machine.read(FACTS) == f"# Facts\n\n{written}".replace("shop", "store")


def test_saving_a_proposed_note_unchanged_accepts_nothing(machine):
    note = overheard(machine, OLD)
    assert (
        edit(machine.home, note, OLD, expected=version_of(why(machine.home, note).entry)).report.run is None
    )
    assert question(machine, "transcript")["id"] == note


def test_editing_a_new_rule_for_all_projects_keeps_it_in_the_brief(machine):
    recorded = machine.json(
        "remember", RULE, "--org", "--kind", "rule", "--project", "shop", "--agent", "codex"
    )
    machine.json("edit", recorded["events"][0]["id"], "Never deploy after Thursday.")
    assert "after Thursday" in brief(machine)


@pytest.mark.parametrize("is_filed", [False, True])
def test_an_edit_of_what_was_erased_meanwhile_is_a_conflict(machine, is_filed):
    event = machine.remember(OLD)
    if is_filed:
        machine.dream()
    shown = version_of(why(machine.home, event).entry)
    machine.json("forget", event, "--purge")
    with pytest.raises(ConflictError, match="erased"):
        edit(machine.home, event, NEW, expected=shown)


def test_why_tells_which_sessions_were_told_an_entry(machine):
    event = machine.remember(OLD)
    machine.json("brief", "--project", "shop", "--session", "early")
    machine.dream()
    machine.json("recall", "how long does the cache keep pages?", "--project", "shop", "--session", "late")
    assert [one["session"] for one in machine.json("why", event)["given"]] == ["late", "early"]
    assert "session early" in machine.run("why", event).out
