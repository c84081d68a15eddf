"""Edit, promote, forget, undo, and edits made straight in the markdown."""

import re

import pytest
from dreamfold.jobs.correct import edit
from dreamfold.memory.errors import ConflictError

FACTS = "projects/shop/memory/project_facts.md"
OLD, NEW = (f"The cache keeps pages for {minutes} minutes." for minutes in (5, 15))
OTHERS = [
    "Backups run nightly.",
    "Assets live in S3.",
    "Sessions expire after a week.",
    "The linter is ruff.",
    "Invoices are numbered per country.",
]


@pytest.fixture
def filled(machine):
    for text in [OTHERS[0], OLD, *OTHERS[1:]]:
        machine.remember(text)
    machine.dream()
    return machine


def id_of(machine, text):
    return next(entry["id"] for entry in machine.entries("--all") if entry["text"] == text)


def test_undo_with_its_events_restores_the_bytes_and_no_dream_redoes_it(filled):
    before = filled.curated()
    for text in (NEW, "backups run nightly", "Something else entirely."):
        filled.remember(text, session="later")
    filled.remember("Fonts are self-hosted.", project="site", kind="decision")
    filled.dream()
    filled.json("undo", "--drop-events")
    assert filled.curated() == before
    assert {entry["seen"] for entry in filled.entries()} == {1}
    assert filled.dream()["run"] is None


def test_an_undo_can_be_undone(filled):
    filled.remember(NEW)
    filled.dream()
    after = filled.curated()
    filled.json("undo", filled.json("undo")["run"])
    assert filled.curated() == after


def test_repeated_undo_walks_back(filled):
    filled.json("edit", id_of(filled, OLD), NEW)
    filled.json("forget", id_of(filled, OTHERS[0]))
    filled.json("undo")
    assert filled.texts() == sorted([NEW, *OTHERS])
    filled.json("undo")
    assert filled.texts() == sorted([OLD, *OTHERS])
    filled.json("undo")
    assert filled.texts() == sorted([OLD, *OTHERS])
    assert filled.run("undo").code == 2


@pytest.mark.parametrize("dreams_between", [False, True])
def test_undo_of_a_replaced_entry_keeps_both(machine, dreams_between):
    old = machine.remember(OLD)
    if dreams_between:
        machine.dream()
    machine.remember(NEW)
    machine.dream()
    machine.json("undo", old)
    machine.dream()
    assert machine.texts() == sorted([OLD, NEW])


def test_undo_of_a_replacing_entry_brings_the_old_one_back(filled):
    event = filled.remember(NEW)
    filled.dream()
    filled.json("undo", event)
    assert filled.texts() == sorted([OLD, NEW, *OTHERS])


def test_undo_of_a_merged_event_splits_it_off(filled):
    event = filled.remember("backups run nightly")
    filled.dream()
    filled.json("undo", event)
    assert filled.texts() == sorted([OLD, "backups run nightly", *OTHERS])


def test_an_undone_promotion_is_not_made_again(machine):
    rule = "Pin every dependency."
    for project, session in (("shop", "a"), ("billing", "b"), ("shop", "c")):
        machine.remember(rule, kind="rule", project=project, session=session)
    machine.dream()
    machine.json("undo", machine.entries("--org")[0]["id"])
    machine.remember(rule, kind="rule", project="billing", session="d")
    machine.dream()
    assert [entry["project"] for entry in machine.entries()] == ["billing", "shop"]


def test_an_undone_answer_opens_its_question_again(machine):
    machine.remember(OLD)
    machine.remember(NEW, at="2099-01-01")
    machine.dream()
    [question] = machine.json("review")
    machine.json("answer", question["id"], "update")
    assert machine.run("answer", question["id"], "same").code == 2
    machine.json("undo")
    assert machine.json("review") == [question]


def test_an_edit_keeps_its_place_and_history(filled):
    entry = id_of(filled, OLD)
    before = filled.read(FACTS)
    filled.json("edit", entry, NEW)
    assert filled.read(FACTS) == before.replace(OLD, NEW)
    assert [step["text"] for step in filled.json("why", entry)["history"]] == [OLD, NEW]


def test_an_edit_of_a_changed_entry_overwrites_nothing(filled):
    seen = edit(filled.home, id_of(filled, OLD), NEW).entry
    filled.write(FACTS, filled.read(FACTS).replace("15 minutes", "20 minutes"))
    with pytest.raises(ConflictError, match="20 minutes"):
        edit(filled.home, seen.id, "The cache is off.", expected=seen.digest)


def test_a_person_promotes_at_once(filled):
    filled.json("promote", id_of(filled, OTHERS[3]))
    assert filled.texts("--org") == [OTHERS[3]]
    assert OTHERS[3] not in filled.read(FACTS)


def test_a_pending_event_can_be_corrected(machine):
    edited, forgotten = machine.remember(OLD), machine.remember("The vault is behind the painting.")
    machine.json("edit", edited, NEW)
    machine.json("forget", forgotten)
    machine.dream()
    assert machine.texts() == [NEW]
    assert not any(b"painting" in path.read_bytes() for path in machine.root.glob("ledger/*/*"))


def test_purge_leaves_no_copy_in_the_home(filled):
    events = [filled.remember(f"The customer Quillfeather pays in {days} days.") for days in (30, 30)]
    filled.dream()
    filled.json("edit", events[0], "Quillfeather pays late.")
    assert "cannot be undone" in filled.run("forget", events[1], "--purge").out
    assert [
        path for path in filled.root.rglob("*") if path.is_file() and b"uillfeather" in path.read_bytes()
    ] == []
    assert filled.texts() == sorted([OLD, *OTHERS])
    assert filled.dream()["run"] is None


@pytest.mark.parametrize("command", [("why",), ("forget",), ("promote",), ("undo",), ("report",)])
def test_an_unknown_id_is_refused(filled, command):
    result = filled.run(*command, "nosuchid")
    assert result.code == 2 and "nosuchid" in result.err


def test_a_line_deleted_by_hand_stays_deleted_until_undone(filled):
    filled.write(FACTS, re.sub(f"- {OLD}.*\n", "", filled.read(FACTS)))
    assert OLD not in filled.run("brief", "--project", "shop").out
    filled.dream()
    assert filled.texts() == sorted(OTHERS)
    filled.json("undo")
    assert OLD in filled.read(FACTS)


def test_a_rewrite_that_drops_the_ids_keeps_the_history(filled):
    ids = {entry["id"] for entry in filled.entries()}
    rewritten = "Shop\n====\n\n" + "".join(f"* {text}\n" for text in [*reversed(OTHERS), NEW])
    filled.write(FACTS, rewritten)
    filled.dream()
    assert {entry["id"] for entry in filled.entries()} == ids
    assert filled.read(FACTS) == rewritten


@pytest.mark.parametrize("content", ["", "# Facts\n\n- A new line.\n"])
def test_a_file_emptied_by_accident_is_put_back_and_reported(filled, content):
    filled.write(FACTS, content)
    assert OLD in filled.run("brief", "--project", "shop").out
    assert "restored, see" in filled.run("dream").err
    assert all(text in filled.read(FACTS) for text in [OLD, *OTHERS, *content.splitlines()])
    [question] = filled.json("review")
    filled.json("answer", question["id"], "accept")
    assert filled.texts() == (["A new line."] if content else [])


def test_a_renamed_project_keeps_its_entries_and_its_old_name(filled):
    filled.write(FACTS, filled.read(FACTS) + "\n<!-- my own remark -->\n")
    filled.json("project", "rename", "shop", "store")
    filled.remember(NEW, project="shop")
    filled.dream()
    assert filled.texts("--project", "store") == sorted([NEW, *OTHERS])
    assert "my own remark" in filled.read("projects/store/memory/project_facts.md")
    assert [project["name"] for project in filled.json("project")] == ["store"]
    assert not (filled.root / FACTS).exists()


def test_a_rule_sent_back_to_the_candidates_stays_there(machine):
    for session in "abc":
        machine.remember("Pin every dependency.", kind="rule", project=None, session=session)
        machine.dream()
    machine.json("undo")
    for session in "de":
        machine.remember("Pin every dependency.", kind="rule", project=None, session=session)
    machine.dream()
    assert [entry["status"] for entry in machine.entries()] == ["candidate"]


def test_merged_projects_hold_what_both_knew_once(filled):
    for text in (OTHERS[0], NEW, "Fonts are self-hosted."):
        filled.remember(text, project="webshop")
    filled.dream()
    filled.json("project", "merge", "webshop", "shop")
    assert (
        filled.texts()
        == filled.texts("--project", "shop")
        == sorted([NEW, "Fonts are self-hosted.", *OTHERS])
    )
