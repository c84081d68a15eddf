"""Undo reverts the last reported run, but keeps the statements that were recorded."""

import pytest
from dreamfold.jobs.change import changing
from dreamfold.memory import ids
from dreamfold.memory.ledger.records import Ask, Check
from support import git
from sync.remotes import delete_line, learn, replace, settle
from trust.steps import FACTS, NEW, OLD, OTHERS, brief, doubt, id_of, overheard, question

LATER = ["Fonts are self-hosted.", "Mail goes out through Postmark.", "backups run nightly", NEW]


@pytest.fixture
def filled(machine):
    learn(machine, OLD, *OTHERS)
    return machine


def test_undoing_a_dream_keeps_what_had_waited_for_it(filled):
    for text in LATER:
        filled.remember(text, session="later")
    before = filled.texts()
    assert filled.dream()["replaced"] == 1
    assert "--drop-events" in filled.run("undo").out
    assert filled.texts() == before
    filled.remember("The pool size is 4.")
    filled.dream()
    assert filled.texts() == sorted([*before, "The pool size is 4."])
    assert [question["reason"] for question in filled.json("review")] == ["a replacement was undone"]


def test_undoing_the_first_dream_loses_nothing(filled):
    assert "There was nothing to undo" in filled.run("undo").out
    assert filled.texts() == sorted([OLD, *OTHERS])


def test_a_wording_that_a_repeat_extended_goes_back_and_the_repeat_stays(filled):
    longer = "Backups run nightly at 02:00 UTC."
    event = filled.remember(longer)
    filled.json("relate", event, "same", id_of(filled, OTHERS[0]))
    filled.dream()
    assert OTHERS[0] not in filled.texts()
    filled.json("undo")
    assert filled.texts() == sorted([OLD, longer, *OTHERS])


def test_another_machine_undoes_a_dream_without_losing_words_that_it_cannot_see(laptop, mini):
    entry = learn(laptop, OLD, OTHERS[0])
    laptop.json("relate", laptop.remember("Backups run nightly at 02:00 UTC."), "same", entry)
    laptop.remember(NEW)
    run = laptop.dream()["run"]
    settle(laptop, mini)
    assert "left merged: 1 statement" in mini.run("undo", run).err
    settle(mini, laptop)
    assert laptop.texts() == sorted([OLD, NEW, "Backups run nightly at 02:00 UTC."])


@pytest.mark.parametrize("after_a_plain_undo", [False, True])
def test_dropping_a_runs_events_says_what_it_drops_and_can_be_undone(filled, after_a_plain_undo):
    learn(filled, *LATER)
    if after_a_plain_undo:
        filled.json("undo")
    before = filled.curated()
    planned = filled.json("undo", "--drop-events", "--dry-run")
    assert (planned["run"], filled.curated()) == (None, before)
    out = filled.run("undo", "--drop-events").out
    assert {one["text"] for one in planned["dropped"]} >= {NEW, *LATER[:2]}
    assert all(one["text"] in out for one in planned["dropped"])
    assert filled.texts() == sorted([OLD, *OTHERS])
    assert filled.run("undo", "--drop-events").code == 2
    filled.json("undo", filled.json("report", "--all")[-1]["run"])
    assert {NEW, *LATER[:2]} <= set(filled.texts())


def test_a_bad_import_is_dropped_and_nothing_before_it(filled, tmp_path):
    (tmp_path / "CLAUDE.md").write_text("- Never edit generated files.\n- Always run the linter.\n")
    filled.json("import", tmp_path / "CLAUDE.md", "--project", "shop")
    assert "dreamfold dream" in filled.run("undo", "--drop-events").err
    filled.dream()
    assert len(filled.json("undo", "--drop-events")["dropped"]) == 2
    assert filled.texts() == sorted([OLD, *OTHERS])


def test_dropping_spares_what_was_said_again_since(filled):
    learn(filled, *LATER[:2])
    run = filled.json("report")["run"]
    learn(filled, LATER[0], session="another")
    assert [one["text"] for one in filled.json("undo", run, "--drop-events")["dropped"]] == [LATER[1]]


def test_undo_after_a_dream_that_only_found_a_new_line_changes_nothing(filled):
    learn(filled, NEW)
    filled.write(FACTS, filled.read(FACTS) + "- Use make.\n")
    assert "undo" not in filled.run("dream").out
    before = filled.curated()
    assert "There was nothing to undo" in filled.run("undo").out
    assert filled.curated() == before


def test_a_dream_tells_of_hand_edits_apart_with_their_own_undo(filled):
    delete_line(filled, FACTS, "linter")
    filled.remember(NEW)
    out = filled.run("dream").out
    edits, dream = (one["run"] for one in filled.json("report", "--all")[-2:])
    assert (
        out.index(f"`dreamfold undo {edits}`") < out.index(f"# Dream {dream}") < out.index("`dreamfold undo`")
    )
    filled.json("undo")
    assert filled.texts() == sorted([OLD, NEW, *OTHERS[:3]])
    filled.json("undo")
    assert filled.texts() == sorted([OLD, NEW, *OTHERS])


def test_an_edit_that_no_report_has_shown_is_not_what_undo_takes_back(filled):
    learn(filled, NEW)
    replace(filled, FACTS, "ruff", "pylint")
    filled.json("undo")
    assert filled.texts() == sorted([OLD, NEW, *OTHERS[:3], "The linter is pylint."])


@pytest.mark.parametrize("command", [("edit", NEW), ("promote",), ("forget",)])
def test_undoing_a_correction_of_a_waiting_event_keeps_the_statement(machine, command):
    event = machine.remember(OLD)
    machine.json(command[0], event, *command[1:])
    machine.json("undo")
    for _ in range(2):
        assert [(one["text"], one["project"]) for one in machine.entries()] == [(OLD, "shop")]
        assert OLD in brief(machine)
        machine.dream()


def test_a_forgotten_event_can_be_listed_and_brought_back(machine):
    event = machine.remember(OLD)
    machine.json("forget", event)
    machine.dream()
    assert [(one["id"], one["status"]) for one in machine.entries("--all")] == [(event, "forgotten")]
    assert OLD not in brief(machine)
    machine.json("bring-back", event)
    assert machine.json("bring-back", event)["run"] is None
    assert OLD in brief(machine)
    assert machine.dream()["added"] == 1


@pytest.mark.parametrize("command", ["bring-back", "undo"])
@pytest.mark.parametrize("since", [("edit", "The cache keeps pages for an hour."), ("forget",)])
def test_a_replaced_entry_comes_back_whatever_became_of_its_replacement(filled, since, command):
    filled.json(since[0], learn(filled, NEW), *since[1:])
    filled.json(command, id_of(filled, OLD))
    filled.dream()
    assert filled.texts() == sorted([OLD, *since[1:], *OTHERS])


def test_bringing_back_twice_does_nothing_and_can_be_undone(filled):
    entry = id_of(filled, OLD)
    filled.json("forget", entry)
    assert filled.json("forget", entry)["run"] is None
    assert filled.json("bring-back", entry)["run"]
    assert "already in use" in filled.run("bring-back", entry).out
    assert OLD in brief(filled)
    filled.json("undo")
    assert OLD not in brief(filled)


@pytest.mark.parametrize("is_archived", [False, True])
def test_an_expired_entry_that_is_brought_back_is_briefed(machine, is_archived):
    machine.remember(OLD, at="2020-01-01", until="2020-02-01")
    machine.dream(*([] if is_archived else ["--now", "2020-01-02"]))
    assert "end date" in machine.run("bring-back", id_of(machine, OLD)).out
    machine.dream()
    assert OLD in brief(machine)


@pytest.mark.parametrize("first", ["accept", "reject"])
@pytest.mark.parametrize("second", ["accept", "reject"])
def test_an_undone_answer_on_a_transcript_candidate_is_asked_again(machine, first, second):
    asked = overheard(machine, OLD)
    machine.json("answer", asked, first)
    machine.dream()
    machine.json("undo")
    machine.dream()
    assert question(machine, "transcript")["id"] == asked
    assert OLD not in brief(machine)
    machine.json("answer", asked, second)
    assert (OLD in brief(machine)) == (second == "accept")
    assert machine.json("review") == []


def test_after_an_undone_promotion_the_same_answer_promotes_again(machine):
    rules = {"shop": "Pin every dependency.", "blog": "Lock all packages to exact versions."}
    pair = [
        learn(machine, rules[project], kind="rule", project=project, session=session)
        for project, session in (("shop", "a"), ("blog", "b"), ("shop", "c"))
    ][:2]
    with changing(machine.home) as change:
        draft = change.draft("dream")
        draft.add(Ask(ids.pair_id(*pair), "promotion", tuple(pair)))
        change.commit(draft)
    for _ in range(3):
        machine.json("answer", question(machine, "promotion")["id"], "same")
        assert [one["project"] for one in machine.entries()] == [None]
        machine.json("undo")
        machine.dream()
        assert [one["project"] for one in machine.entries()] == ["blog", "shop"]


def test_undoing_a_promotion_keeps_what_joined_the_org_rule_since(machine):
    rule = "Pin every dependency."
    run = machine.json("promote", learn(machine, rule, kind="rule"))["run"]
    learn(machine, rule, kind="rule", project="blog")
    machine.json("undo", run)
    assert [one["project"] for one in machine.entries()] == ["blog", "shop"]


def test_an_agents_answer_can_be_undone(machine, as_agent):
    asked = doubt(machine)
    assert as_agent(machine, "answer", asked, "update").code == 0
    machine.json("undo")
    assert (machine.texts(), question(machine, "pair")["id"]) == (sorted([OLD, NEW]), asked)


def test_a_rename_can_be_undone(laptop, mini):
    learn(laptop, OLD)
    run = laptop.json("project", "rename", "shop", "store")["run"]
    learn(laptop, OTHERS[0], project="store")
    settle(laptop, mini)
    laptop.json("undo", run)
    settle(laptop, mini)
    assert [(one["project"], one["text"]) for one in mini.entries()] == [("shop", OLD), ("shop", OTHERS[0])]


def test_undoing_a_rename_to_another_projects_former_name_keeps_the_two_apart(machine):
    learn(machine, OLD, project="store")
    learn(machine, NEW, project="blog")
    machine.json("project", "rename", "store", "shop")
    before = machine.entries()
    machine.json("project", "rename", "blog", "store")
    machine.json("undo")
    assert (machine.entries(), machine.texts("--project", "store")) == (before, [OLD])


def test_a_merge_of_projects_can_be_undone(filled, tmp_path, monkeypatch):
    git(tmp_path, "init", "--quiet", "webshop")
    git(tmp_path / "webshop", "remote", "add", "origin", "git@example.com:me/webshop.git")
    monkeypatch.chdir(tmp_path / "webshop")
    for text in (OTHERS[0], NEW, "Fonts are self-hosted."):
        filled.json("remember", text)
    filled.dream()
    before = filled.entries()
    filled.json("project", "merge", "webshop", "shop")
    filled.json("undo")
    assert filled.entries() == before
    filled.json("remember", "The pool size is 4.")
    assert "The pool size is 4." in filled.texts("--project", "webshop")
    assert "The pool size is 4." not in filled.texts("--project", "shop")


def test_a_bare_undo_passes_over_checks_and_takes_back_a_confirmation(filled):
    entry = id_of(filled, OLD)
    filled.json("forget", id_of(filled, OTHERS[0]))
    with changing(filled.home) as change:
        draft = change.draft("check")
        draft.add(Check(entry, ("path\tcache.py\tcache.py\t\tbroken",), "1a2b3c4d", "`cache.py` is gone"))
        change.commit(draft)
        change.finish()
    assert "stale: `cache.py` is gone" in filled.run("list").out
    assert "rests on `cache.py`, changed since" in filled.run("why", entry).out
    assert "## Stale" in filled.run("report", draft.run.id).out
    filled.json("check", "--confirm", entry)
    filled.json("undo")
    assert filled.json("why", entry)["stale"] == "`cache.py` is gone"
    filled.json("undo")
    assert OTHERS[0] in filled.texts()


def test_a_run_is_undone_once(filled):
    run = filled.json("forget", id_of(filled, OLD))["run"]
    filled.json("undo", run)
    assert "already undone" in filled.run("undo", run).err
    assert OLD in filled.texts()


@pytest.mark.parametrize("is_filed", [False, True])
def test_a_purge_is_not_undone(machine, is_filed):
    event = machine.remember(OLD)
    if is_filed:
        machine.dream()
    machine.json("forget", event, "--purge")
    assert "cannot be undone" in machine.run("undo").err
    assert machine.run("bring-back", event).code == 2


def test_bringing_back_an_entry_whose_replacement_was_forgotten_can_be_undone(machine):
    ports = [learn(machine, f"The API listens on port 7{day}00.", at=f"2026-01-0{day}") for day in (1, 2)]
    machine.json("forget", ports[1])
    machine.json("bring-back", ports[0])
    assert "not undone" not in machine.run("undo").err
    assert machine.texts() == []


def test_bringing_back_an_entry_that_was_replaced_twice_can_be_undone(machine):
    ports = [learn(machine, f"The API listens on port 7{day}00.", at=f"2026-01-0{day}") for day in (1, 2, 3)]
    machine.json("bring-back", ports[0])
    machine.json("undo")
    assert machine.texts() == ["The API listens on port 7300."]
