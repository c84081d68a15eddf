"""Saving an outdated copy of a file deletes no entry. Any other deletion by hand takes effect."""

import os
import shutil

import pytest
from dreamfold.jobs.change import begin, looking
from dreamfold.memory.curated.capture import deleted_by_hand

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


def test_a_stale_save_does_not_take_back_a_rewording(machine):
    learn(machine, *OLD)
    opened = machine.read(FACTS)
    (entry,) = [entry for entry in machine.entries() if "Redis" in entry["text"]]
    machine.json("edit", entry["id"], "Billing reads from Valkey.")
    machine.write(FACTS, opened.replace("ofice", "office"))
    assert "later changes to 1 entry were kept" in machine.run("dream").err
    assert "Valkey" in machine.read(FACTS) and "office" in machine.read(FACTS)


@pytest.mark.parametrize(
    ("deleted", "typo"),
    [(NEW, "ofice"), (NEW[:1], "office"), (OLD[:1], "office")],
    ids=["newest", "one", "old"],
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
