"""A purge shows every copy, erases them all, and says where words remain."""

import os
import pty
import subprocess

import numpy as np
import pytest
from dreamfold.jobs.change import changing
from dreamfold.jobs.correct.purge import copies_of, purge, version_of
from dreamfold.memory import local_layout
from dreamfold.memory.errors import ConflictError
from dreamfold.memory.index.tables import read_table, write_table
from dreamfold.memory.index.vectors import ENTRIES, vectors_file
from dreamfold.memory.matching.models.vector_cache import VectorCache, digest
from dreamfold.memory.policy.verdicts import ask, merging
from support import DREAMFOLD, git
from sync.remotes import Clone, delete_line, files_holding, history, learn, settle
from trust.steps import FACTS, NEW, OLD, OTHERS, doubt, id_of, overheard

BUYER, EARLIER = (f"Zanzibar Holdings offers {millions} million for the company." for millions in (40, 35))
SECRET = "- The database is postgres://app:s3cr3tPassw0rd@db/app\n"


def waiting_repeat(machine, entry):
    machine.remember(BUYER.lower(), session="later")


def repeat_in_another_project(machine, entry):
    learn(machine, BUYER, project="blog")


def reference(machine, entry):
    learn(machine, BUYER, ref="zanzibar-term-sheet", session="later")


def undone_promotion(machine, entry):
    machine.json("promote", entry)
    machine.json("undo")


def revival(machine, entry):
    machine.json("forget", entry)
    learn(machine, BUYER, session="later")
    assert machine.json("review")[0]["type"] == "revive"


def forgotten_repeat(machine, entry):
    machine.json("forget", machine.remember(BUYER, session="later"))


def transcript(machine, entry):
    overheard(machine, BUYER)


def edited_since(machine, entry):
    machine.json("edit", entry, "The company has a buyer.")
    machine.remember(BUYER, session="later")


@pytest.mark.parametrize(
    "copy",
    [
        waiting_repeat,
        repeat_in_another_project,
        reference,
        undone_promotion,
        revival,
        forgotten_repeat,
        transcript,
        edited_since,
    ],
)
def test_no_copy_outlives_a_purge(laptop, mini, remote, copy):
    entry = learn(laptop, BUYER, supersedes=learn(laptop, *OTHERS, EARLIER))
    assert EARLIER not in laptop.texts()
    copy(laptop, entry)
    laptop.json("brief", "--project", "shop", "--session", "reader")
    settle(laptop, mini)
    assert laptop.json("forget", entry, "--purge")["remains"] == []
    assert files_holding(laptop.root, "zanzibar") == list(laptop.root.rglob("*zanzibar*")) == []
    laptop.dream()
    laptop.sync("--restart-history")
    mini.sync()
    assert "zanzibar" not in history(remote).lower()
    assert files_holding(laptop.root, "zanzibar") == files_holding(mini.root, "zanzibar") == []
    assert mini.texts() == sorted(OTHERS)


def vector_cache(machine):
    return VectorCache(machine.home.local / local_layout.VECTORS / "model", width=4)


def save_vector(cache, text):
    cache.put(digest(text), np.ones(4, np.float32))
    cache.save()


def test_a_purge_leaves_no_vector_on_any_machine(laptop, mini):
    entry = learn(laptop, *OTHERS, BUYER)
    settle(laptop, mini)
    for machine in (laptop, mini):
        save_vector(vector_cache(machine), BUYER)
        write_table(vectors_file(machine.home, ENTRIES), [(entry, b"1234")])
        assert digest(BUYER) in vector_cache(machine)
        assert read_table(vectors_file(machine.home, ENTRIES), [entry])
    laptop.json("forget", entry, "--purge")
    settle(laptop, mini)
    for machine in (laptop, mini):
        assert digest(BUYER) not in vector_cache(machine)
        assert not read_table(vectors_file(machine.home, ENTRIES), [entry])


def test_a_running_server_does_not_write_a_purged_vector_back(machine):
    event, servers = machine.remember(BUYER), vector_cache(machine)
    save_vector(servers, BUYER)
    machine.json("forget", event, "--purge")
    for number in range(30):  # Enough saves for the cache to merge its files.
        save_vector(servers, f"note {number}")
    saved = vector_cache(machine)
    assert digest(BUYER) not in saved
    assert all(digest(f"note {number}") in saved for number in range(30))


def test_the_copies_are_shown_first(machine):
    entry = learn(machine, BUYER, supersedes=learn(machine, *OTHERS, EARLIER))
    repeat = machine.remember(BUYER, session="later")
    copies = machine.json("forget", entry, "--purge", "--dry-run")["copies"]
    assert {one["id"]: one["role"] for one in copies} == {
        entry: "the one that you named",
        id_of(machine, EARLIER): "an earlier value",
        repeat: "a repeat that waits",
    }
    out = machine.run("forget", entry, "--purge").out
    assert max(out.index(EARLIER), out.index(repeat)) < out.index("Erased 3 copies")
    assert "already erased" in machine.run("forget", entry, "--purge").out


def test_a_purge_erases_no_more_than_was_shown(machine):
    entry = learn(machine, BUYER)
    shown = version_of(copies_of(machine.home, entry))
    machine.remember(BUYER, project="blog")
    with pytest.raises(ConflictError):
        purge(machine.home, entry, expected=shown)
    assert machine.texts() == [BUYER, BUYER]


@pytest.mark.parametrize(
    ("options", "typed", "left"),
    [("-m", "n\n", 2), ("-m", "y\n", 0), ("+m", "", 0)],
    ids=["no", "yes", "script"],
)
def test_only_a_person_who_typed_the_command_is_asked(machine, options, typed, left):
    entry = learn(machine, BUYER)
    machine.remember(BUYER, session="later")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed.encode())
    # With job control, the shell runs each command as it runs one that was typed.
    script = f'exec <{os.ttyname(terminal)}; set {options}; "$@"; true'
    command = ["bash", "-c", script, "bash", DREAMFOLD, "--home", machine.root, "forget", entry, "--purge"]
    subprocess.run(command, stdout=terminal, stderr=terminal, start_new_session=True, timeout=120)
    os.close(keyboard), os.close(terminal)
    assert len(machine.entries()) == left


def test_an_entry_in_use_that_equals_an_earlier_value_stays_and_is_named(machine):
    other = learn(machine, EARLIER, project="blog")
    purged = machine.json("forget", learn(machine, BUYER, supersedes=learn(machine, EARLIER)), "--purge")
    assert machine.texts() == [EARLIER]
    assert [one["place"] for one in purged["remains"]] == [other]


def test_an_entry_that_was_in_doubt_with_the_erased_one_stays_and_is_named(machine):
    doubt(machine)
    purged = machine.json("forget", id_of(machine, NEW), "--purge")
    assert machine.texts() == [OLD]
    assert [one["place"] for one in purged["remains"]] == [id_of(machine, OLD)]


def test_a_held_file_is_named_and_loses_the_line_later(machine):
    entry = learn(machine, *OTHERS, BUYER)
    machine.write(FACTS, machine.read(FACTS) + SECRET)
    out = machine.run("forget", entry, "--purge").out
    assert f"remain:\n  {FACTS}" in out.replace("\n  .dreamfold/seen/", "\n  ")
    assert "held back" in out and "no more" not in out
    machine.write(FACTS, machine.read(FACTS).replace(SECRET, "- Use make.\n"))
    machine.dream()
    assert files_holding(machine.root, "zanzibar") == []


@pytest.mark.parametrize(
    ("place", "content"),
    [
        ("projects/shop/memory/project_facts 2.md", f"- {BUYER}\n"),
        (".dreamfold/unheard-of.json", '{"note": "see:\\nzanzibar holdings offers 40 million"}'),
        ("projects/shop/agents/codex/inbox/a.yaml", f"body: {BUYER}".encode("utf-16")),
        ("notes/zanzibar-holdings-offers-40.md", ""),
    ],
)
def test_words_in_any_other_file_are_found(machine, place, content):
    entry = learn(machine, *OTHERS, BUYER)
    machine.write(place, content)
    assert [one["place"] for one in machine.json("forget", entry, "--purge")["remains"]] == [place]


def test_a_repository_of_the_homes_own_is_named(machine):
    entry = learn(machine, BUYER)
    git(machine.root, "init", "--quiet")
    assert [one["place"] for one in machine.json("forget", entry, "--purge")["remains"]] == [".git"]


def test_a_waiting_event_is_erased_with_its_repeats(machine):
    learn(machine, *OTHERS)
    first, _ = machine.remember(BUYER), machine.remember(BUYER, session="later")
    machine.json("brief", "--project", "shop")
    machine.json("forget", first)
    assert machine.json("forget", first, "--purge")["remains"] == []
    assert files_holding(machine.root, "zanzibar") == []
    assert machine.texts("--all") == ["", *sorted(OTHERS)]


@pytest.mark.parametrize("repeat", ["waits", "was forgotten", "is filed", "is pushed"])
def test_a_purge_reaches_a_repeat_on_a_machine_that_never_had_the_entry(laptop, mini, remote, repeat):
    entry = learn(laptop, *OTHERS, BUYER)
    event = mini.remember(BUYER)
    if repeat == "was forgotten":
        mini.json("forget", event)
    if repeat != "waits":
        mini.dream()
    if repeat == "is pushed":
        mini.sync()
    laptop.json("forget", entry, "--purge")
    settle(laptop, mini)
    mini.dream()
    settle(mini, laptop)
    laptop.sync("--restart-history")
    mini.sync()
    assert "Zanzibar" not in history(remote)
    assert files_holding(mini.root, "zanzibar") == []
    assert mini.texts() == sorted(OTHERS)


def test_a_purge_reaches_a_line_that_was_moved_on_the_git_host(laptop, remote):
    entry = learn(laptop, *OTHERS, BUYER)
    laptop.sync()
    clone = Clone(remote)
    line = next(line for line in clone.read(FACTS).splitlines() if BUYER in line)
    delete_line(clone, FACTS, "Zanzibar")
    clone.write("projects/shop/memory/deals.md", f"# Deals\n\n{line}\n")
    clone.push()
    laptop.json("forget", entry, "--purge")
    laptop.sync("--restart-history")
    assert "Zanzibar" not in history(remote) and files_holding(laptop.root, "zanzibar") == []


def test_what_is_recorded_after_a_purge_stays(laptop, mini):
    laptop.json("forget", learn(laptop, BUYER), "--purge")
    settle(laptop, mini)
    mini.remember(BUYER, session="later")
    laptop.json("forget", learn(laptop, *OTHERS), "--purge")
    settle(laptop, mini)
    mini.dream()
    settle(mini, laptop)
    assert BUYER in laptop.texts()


def test_a_purged_line_that_an_editor_saves_again_is_kept_nowhere(laptop):
    entry = learn(laptop, *OTHERS, BUYER)
    opened = laptop.read(FACTS)
    laptop.json("forget", entry, "--purge")
    laptop.write(FACTS, opened + "- Orders ship on Mondays.\n")
    learn(laptop, NEW)
    assert "Orders ship on Mondays." in laptop.texts()
    assert files_holding(laptop.root, "zanzibar") == []


def test_a_question_that_is_carried_over_to_another_entry_does_not_quote_the_first(laptop):
    entry, other = learn(laptop, BUYER), learn(laptop, OTHERS[0])
    winner = learn(laptop, "A foreign group has made a large cash offer for the whole firm this year.")
    with changing(laptop.home) as change:
        draft, entries = change.draft("dream"), change.state.entries
        ask(draft, entries[entry], entries[other], "Zanzibar may replace it")
        draft.add_all(merging(change.state, entries[winner], entries[entry], "person", "the same"))
        change.commit(draft)
        change.finish()
        assert entries[entry].status == "merged"
    laptop.json("bring-back", entry)
    laptop.json("forget", entry, "--purge")
    assert files_holding(laptop.root, "zanzibar") == []
