"""Saving an outdated copy of a file deletes no entry. Any other deletion by hand takes effect."""

import os
import shutil

import pytest
from dreamfold.jobs.change import begin, looking
from dreamfold.memory import clock
from dreamfold.memory.curated.capture import deleted_by_hand
from dreamfold.memory.curated.revisions import note_revision

FACTS = "projects/shop/memory/project_facts.md"
OLD = [
    "Billing reads from Redis.",
    "The ofice is in Lyon.",
    "Invoices are PDF files.",
    "Mail goes out at six.",
]
NEW = ["Carts expire after a week.", "Search runs on Meilisearch."]


def learn(machine, *texts):
    for text in texts:
        machine.remember(text)
    machine.dream()


def without(content, *texts):
    return "".join(line for line in content.splitlines(True) if not any(text in line for text in texts))


def questions(machine):
    return [question["type"] for question in machine.json("review")]


def entry_with(machine, word):
    (entry,) = [entry for entry in machine.entries() if word in entry["text"]]
    return entry


def contents(machine):
    fields = ("text", "why", "steps", "paths", "pinned", "until")
    return sorted([entry.get(name) for name in fields] for entry in machine.entries())


def test_a_save_over_synced_lines_keeps_its_edit_puts_them_back_and_asks(laptop, mini):
    learn(laptop, *OLD)
    laptop.sync()
    opened = laptop.read(FACTS)
    mini.sync()
    learn(mini, *NEW)
    mini.sync()
    laptop.sync()

    laptop.write(FACTS, opened.replace("ofice", "office"))
    expected = sorted(text.replace("ofice", "office") for text in OLD + NEW)
    assert laptop.texts() == expected
    assert "saved from an earlier version; 2 entries restored" in laptop.run("sync").err
    mini.sync()
    assert (mini.texts(), questions(mini)) == (expected, ["loss"])
    assert all(text in laptop.read(FACTS) for text in expected)


@pytest.mark.parametrize(
    ("edit", "kept"),
    [
        (lambda content: content + "- Use make.\n", [*OLD, "Use make."]),
        (lambda content: content + "- Search runs on Typesense.\n", [*OLD, "Search runs on Typesense."]),
        (lambda content: content.replace("# Facts", "# What we know"), OLD),
        (lambda content: without(content, OLD[0]), OLD[1:]),
    ],
    ids=["added", "alike", "heading", "deleted"],
)
def test_any_edit_of_a_version_several_dreams_old_is_kept(machine, edit, kept):
    learn(machine, *OLD)
    opened = machine.read(FACTS)
    for text in NEW:
        learn(machine, text)
    for typed_later in ("", "\n<!-- Tidied. -->\n"):
        machine.write(FACTS, edit(opened) + typed_later)
        machine.dream()
        assert (machine.texts(), questions(machine).count("loss")) == (sorted(kept + NEW), 1)


@pytest.mark.parametrize("dreams", [[NEW], [NEW[:1], NEW[1:]]], ids=["one dream", "two dreams"])
def test_an_unchanged_earlier_version_deletes_nothing_however_often_it_is_saved(machine, dreams):
    learn(machine, *OLD)
    opened = machine.read(FACTS)
    for texts in dreams:
        learn(machine, *texts)
    for _ in range(2):
        machine.write(FACTS, opened)
        assert "2 entries restored" in machine.run("dream").err
        assert (machine.texts(), questions(machine)) == (sorted(OLD + NEW), ["loss"])
    machine.json("answer", machine.json("review")[0]["id"], "accept")
    assert machine.texts() == sorted(OLD)


def test_deleting_only_the_newest_line_counts_and_says_how_to_restore_it(machine):
    learn(machine, *OLD)
    opened = machine.read(FACTS)
    learn(machine, NEW[0])
    newest = entry_with(machine, "Carts")["id"]
    machine.write(FACTS, opened)
    assert f"`dreamfold bring-back {newest}`" in machine.run("dream").err
    assert (machine.texts(), questions(machine)) == (sorted(OLD), [])


@pytest.mark.parametrize("source", ["synced", "typed elsewhere", "pinned"])
def test_a_persons_or_synced_newest_line_is_deleted_only_by_a_second_save(laptop, mini, source):
    learn(laptop, *OLD)
    laptop.sync()
    mini.sync()
    opened = laptop.read(FACTS)
    if source == "typed elsewhere":
        mini.write(FACTS, f"{opened}- {NEW[0]}\n")
    else:
        learn(mini if source == "synced" else laptop, NEW[0])
    if source == "pinned":
        laptop.json("edit", entry_with(laptop, "Carts")["id"], "--pin")
    mini.sync()
    laptop.sync()
    for texts, asked in (([*OLD, NEW[0]], ["loss"]), (OLD, [])):
        laptop.write(FACTS, opened)
        laptop.sync()
        mini.sync()
        assert laptop.texts() == mini.texts() == sorted(texts)
        assert questions(laptop) == asked


def test_saving_a_stale_buffer_again_does_not_delete_the_restored_line(machine):
    learn(machine, *OLD)
    opened = machine.read(FACTS)
    learn(machine, NEW[0])
    for _ in range(3):
        machine.write(FACTS, opened.replace("ofice", "office"))
        machine.dream()
        assert NEW[0] in machine.texts()


def test_a_stale_save_does_not_bring_back_a_forgotten_line(machine):
    learn(machine, *OLD)
    opened = machine.read(FACTS)
    machine.json("forget", entry_with(machine, "Redis")["id"])
    machine.write(FACTS, opened.replace("ofice", "office"))
    machine.dream()
    assert machine.texts() == sorted(text.replace("ofice", "office") for text in OLD[1:])


LATER = {
    "step changed": ("--steps", "1. Tag it.\n2. Push the tag."),
    "step added": ("--steps", "1. Tag it.\n2. Push it.\n3. Announce it."),
    "step removed": ("--steps", "1. Tag it."),
    "reason": ("--why", "The registry needs a tag."),
    "scope": ("--path", "deploy/**"),
    "pin": ("--pin",),
    "end date": ("--until", "2090-01-01"),
}
TYPED = {"nothing": ("", ""), "another line": ("ofice", "office"), "the same line": ("relase", "release")}


@pytest.mark.parametrize("later", LATER.values(), ids=LATER)
@pytest.mark.parametrize("typed", TYPED.values(), ids=TYPED)
def test_a_stale_save_reverts_no_field(machine, later, typed):
    machine.remember("To relase the shop:", steps="1. Tag it.\n2. Push it.", why="CI builds tags.")
    learn(machine, OLD[1])
    opened = machine.read(FACTS)
    machine.json("edit", entry_with(machine, "shop")["id"], *later)
    expected, content = contents(machine), machine.read(FACTS)
    machine.write(FACTS, opened.replace(*typed))
    assert "later changes to 1 entry were kept" in machine.run("dream").err
    assert contents(machine) == [[text.replace(*typed), *fields] for text, *fields in expected]
    assert (machine.read(FACTS), questions(machine)) == (content.replace(*typed), [])


def test_a_stale_edit_of_a_line_without_an_id_reverts_no_field(machine):
    machine.write(FACTS, "- The ofice is in Lyon, near the station.\n")
    machine.dream()
    machine.json("edit", entry_with(machine, "Lyon")["id"], "--until", "2090-01-01")
    machine.write(FACTS, "- The office is in Lyon, near the station.\n")
    machine.dream()
    (entry,) = machine.entries()
    assert "office" in entry["text"] and entry["until"].startswith("2090")


def test_a_stale_edit_of_a_field_that_was_changed_since_keeps_both_values(machine):
    learn(machine, *OLD)
    opened = machine.read(FACTS)
    learn(machine, *NEW)
    machine.json("edit", entry_with(machine, "Redis")["id"], "Billing reads from Valkey.")
    machine.write(FACTS, opened.replace("Redis", "Memcached"))
    machine.dream()
    assert {*NEW, "Billing reads from Valkey.", "Billing reads from Memcached."} < set(machine.texts())
    assert sorted(questions(machine)) == ["loss", "pair"]


@pytest.mark.parametrize(
    ("later", "old", "new"), [("end date", "2090", "2091"), ("step added", "Announce it.", "Tell everyone.")]
)
def test_an_edit_of_what_was_just_changed_is_not_stale(machine, later, old, new):
    machine.remember("To release the shop:", steps="1. Tag it.\n2. Push it.")
    machine.dream()
    machine.json("edit", entry_with(machine, "shop")["id"], *LATER[later])
    machine.write(FACTS, machine.read(FACTS).replace(old, new))
    assert machine.run("dream").err == ""
    assert new in str(machine.entries()) and len(machine.entries()) == 1


def test_reverting_a_change_by_hand_counts_the_second_time(machine):
    learn(machine, *OLD)
    opened = machine.read(FACTS)
    machine.json("edit", entry_with(machine, "Redis")["id"], "--pin")
    for is_pinned in (True, False):
        machine.write(FACTS, opened)
        machine.dream()
        assert ("pinned" in entry_with(machine, "Redis")) == is_pinned


def test_a_stale_save_does_not_take_back_a_rewording(machine):
    learn(machine, *OLD)
    opened = machine.read(FACTS)
    machine.json("edit", entry_with(machine, "Redis")["id"], "Billing reads from Valkey.")
    machine.write(FACTS, opened.replace("ofice", "office"))
    assert "later changes to 1 entry were kept" in machine.run("dream").err
    assert "Valkey" in machine.read(FACTS) and "office" in machine.read(FACTS)


@pytest.mark.parametrize(
    ("deleted", "typo"),
    [(NEW[1:], "ofice"), (NEW[:1], "office"), (OLD[:2], "office")],
    ids=["new", "new and an edit", "old"],
)
def test_any_other_deletion_counts_and_is_listed(machine, deleted, typo):
    learn(machine, *OLD)
    learn(machine, *NEW)
    machine.write(FACTS, without(machine.read(FACTS), *deleted).replace("ofice", typo))
    machine.dream()
    assert (len(machine.texts()), questions(machine)) == (6 - len(deleted), [])
    state = looking(machine.home).state
    assert sorted(entry.text for _, entry in deleted_by_hand(state, "2020")) == deleted
    assert deleted_by_hand(state, "2999") == []


def test_a_backup_copied_over_the_home_deletes_nothing(machine, tmp_path):
    learn(machine, *OLD)
    shutil.copytree(machine.root, tmp_path / "backup", ignore=shutil.ignore_patterns(".dreamfold"))
    learn(machine, *NEW)
    shutil.copytree(tmp_path / "backup", machine.root, dirs_exist_ok=True)
    machine.dream()
    assert (machine.texts(), questions(machine)) == (sorted(OLD + NEW), ["loss"])


def test_a_cloud_drive_that_delivers_the_files_last_deletes_nothing(machine, tmp_path):
    learn(machine, *OLD)
    other = type(machine)(shutil.copytree(machine.root, tmp_path / "other"))
    learn(machine, *NEW)
    for folder in (".dreamfold", "ledger"):
        shutil.copytree(machine.root / folder, other.root / folder, dirs_exist_ok=True)
    other.dream()
    assert other.texts() == sorted(OLD + NEW)
    assert other.read(FACTS) == machine.read(FACTS)


def test_a_stale_save_deletes_nothing_after_a_run_that_died_before_its_patch(machine):
    learn(machine, *OLD)
    opened = machine.read(FACTS)
    learn(machine, *NEW)
    seen = machine.home.local / "seen" / FACTS
    last_seen, times = seen.read_bytes(), seen.stat()
    machine.write(FACTS, opened.replace("ofice", "office"))
    # Simulate a crash after the question is committed and before the file is patched.
    begin(machine.home)
    seen.write_bytes(last_seen)
    os.utime(seen, ns=(times.st_atime_ns, times.st_mtime_ns))
    machine.dream()
    assert set(NEW) < set(machine.texts()) and questions(machine) == ["loss"]


def test_a_stale_save_is_noticed_although_the_other_machine_reformatted_the_file(laptop, mini):
    learn(laptop, *OLD)
    laptop.sync()
    mini.sync()
    opened = laptop.read(FACTS)
    learn(laptop, NEW[0])
    mini.write(FACTS, opened.replace("\n- ", "\n* "))
    mini.sync()
    laptop.sync()
    laptop.write(FACTS, opened + "- Carts expire after a month for members.\n")
    laptop.dream()
    assert NEW[0] in laptop.texts() and "loss" in questions(laptop)


def test_a_stale_save_does_not_reword_an_edited_entry_that_its_editor_never_had(laptop, mini):
    learn(laptop, *OLD)
    opened = laptop.read(FACTS)
    learn(mini, NEW[0])
    mini.json("edit", entry_with(mini, "Carts")["id"], "--pin")
    mini.sync()
    laptop.sync()
    laptop.write(FACTS, opened + "- Carts expire after a month for members.\n")
    laptop.dream()
    assert NEW[0] in laptop.texts() and "loss" in questions(laptop)


def test_a_stale_save_deletes_nothing_when_it_is_first_read_weeks_later(machine, monkeypatch):
    learn(machine, *OLD)
    opened = machine.read(FACTS)
    learn(machine, *NEW)
    machine.write(FACTS, opened.replace("ofice", "office"))
    later = clock.shift(clock.now(), days=21)
    monkeypatch.setattr(clock, "now", lambda: later)
    active = [one.text for one in looking(machine.home).state.entries.values() if one.status == "active"]
    assert set(NEW) < set(active) and "The office is in Lyon." in active


def test_a_stale_save_is_not_taken_as_repeated_after_a_run_that_died_while_reading_it(machine):
    learn(machine, *OLD)
    opened = machine.read(FACTS)
    machine.json("edit", entry_with(machine, "Redis")["id"], "--pin")
    learn(machine, NEW[0])
    machine.write(FACTS, f"{opened}- {NEW[1]}\n")
    copy = machine.home.seen / FACTS
    # The run noted the revision, and died before it replaced the last-seen copy.
    note_revision(machine.home, FACTS, copy.read_bytes(), machine.read(FACTS).encode(), by_hand=True)
    machine.dream()
    assert entry_with(machine, "Redis")["pinned"] and machine.texts() == sorted(OLD + NEW)


def test_a_stale_save_is_noticed_after_its_edit_became_a_rival_edit(laptop, mini):
    key = laptop.remember("Releases are cut by hand.", "--steps", "1. Tag it.\n2. Push it.")
    learn(laptop, *OLD)
    laptop.sync()
    mini.sync()
    mini.json("edit", key, "--path", "release/**")
    mini.sync()
    for number in range(3):
        laptop.remember(f"Shelf {number} is full.", project="attic")
        laptop.dream()
    laptop.json("edit", key, "--path", "ship/**", "--steps", "1. Build it.\n2. Upload it.")
    opened = laptop.read(FACTS)
    learn(laptop, NEW[0])
    laptop.sync()
    before = laptop.texts()
    laptop.write(FACTS, f"{opened}\n- {NEW[1]}\n")
    laptop.dream()
    assert laptop.texts() == sorted([*before, NEW[1]])
