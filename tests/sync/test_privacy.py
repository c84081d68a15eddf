"""Secrets, purged entries and private projects stay off the remote; renames reach every machine."""

import json

import pytest
from support import git
from sync.remotes import (
    DECISIONS,
    FACTS,
    Clone,
    delete_line,
    files_holding,
    history,
    learn,
    paths,
    replace,
    settle,
)

REDIS, PDF = "Billing reads from Redis.", "Invoices are stored as PDF files."
BUYER = "The buyer of the company is Zanzibar Holdings."
SECRET = "- The database is postgres://app:s3cr3tPassw0rd@db/app\n"
STORE = "projects/store/memory/project_facts.md"


def every_object(repository):
    return git(repository, "cat-file", "--batch-all-objects", "--batch-check").split()


def test_a_file_with_a_secret_is_held_until_it_is_clean(laptop, mini, remote):
    learn(laptop, REDIS)
    settle(laptop, mini)
    laptop.write(FACTS, laptop.read(FACTS) + "- Use make.\n" + SECRET)
    learn(laptop, "Search runs on its own host.", project="blog")
    mini.write(FACTS, mini.read(FACTS) + "\n## Mail\n\n- The mail host is cy.\n")
    mini.sync()
    for _ in range(2):
        result = laptop.run("sync", "--json")
        assert (result.code, json.loads(result.out)["held"]) == (1, [FACTS])
    assert "contains a secret" in result.err
    assert "Search runs" in history(remote)
    assert "s3cr3t" not in history(remote) + result.err + result.out
    assert files_holding(laptop.root, "s3cr3t") == [str(laptop.root / FACTS)]
    replace(laptop, FACTS, SECRET, "")
    settle(laptop, mini)
    assert mini.read(FACTS).endswith("-->\n- Use make.\n\n## Mail\n\n- The mail host is cy.\n")


def test_a_secret_typed_on_the_git_host_is_masked_on_its_way_in(laptop, remote):
    learn(laptop, REDIS)
    laptop.sync()
    clone = Clone(remote)
    clone.write(FACTS, clone.read(FACTS) + SECRET)
    clone.push()
    assert "it remains in git history" in laptop.run("sync").err
    assert files_holding(laptop.root, "s3cr3t") == []
    assert "s3cr3t" not in git(remote, "show", f"HEAD:{FACTS}")


def test_a_purge_erases_on_every_machine_and_a_restart_clears_history(laptop, mini, remote):
    entry = learn(laptop, REDIS, BUYER, session="one")
    settle(laptop, mini)
    learn(mini, BUYER, session="two")
    learn(mini, PDF)
    learn(mini, "The buyer of the company is Acme.", at="2090-01-01")
    mini.json("forget", mini.json("review")[0]["entries"][-1]["id"])
    blob = git(remote, "rev-parse", f"HEAD:{FACTS}").strip()
    assert "--restart-history" in laptop.run("forget", entry, "--purge").out
    settle(laptop, mini)
    assert files_holding(laptop.root, "Zanzibar") == files_holding(mini.root, "Zanzibar") == []
    assert "Zanzibar" in history(remote)

    laptop.sync("--restart-history")
    assert git(remote, "rev-list", "--all", "--count") == "1\n"
    learn(mini, "Search runs on its own host.")
    settle(mini, laptop)
    assert "Zanzibar" not in history(remote)
    assert all(blob not in every_object(one.home.local / "git") for one in (laptop, mini))
    assert laptop.texts() == [REDIS, PDF, "Search runs on its own host."]


@pytest.mark.parametrize("purge_folds_first", [False, True])
@pytest.mark.parametrize("meanwhile", ["reworded", "moved", "merged"])
def test_a_purge_covers_what_another_machine_did_meanwhile(laptop, mini, meanwhile, purge_folds_first):
    laptop.write(FACTS, f"# Facts\n\n- {REDIS}\n- {BUYER}\n")
    settle(laptop, mini)
    (entry,) = (one["id"] for one in laptop.entries() if one["text"] == BUYER)
    for text in (PDF, "Search runs on its own host."):
        learn(mini if purge_folds_first else laptop, text, project="blog")
    laptop.json("forget", entry, "--purge")
    if meanwhile == "reworded":
        replace(mini, FACTS, "Holdings", "Holdings Ltd")
    elif meanwhile == "moved":
        delete_line(mini, FACTS, "Zanzibar")
        mini.write("projects/shop/memory/deals.md", f"# Deals\n\n- {BUYER}\n")
    else:
        event = mini.remember("We are being sold to a group from Zanzibar.")
        mini.dream()
        mini.json("relate", event, "same", entry)
        mini.dream()
    settle(laptop, mini)
    assert files_holding(laptop.root, "Zanzibar") == files_holding(mini.root, "Zanzibar") == []
    assert laptop.texts("--project", "shop") == [REDIS]


def test_a_purge_restores_what_another_machines_copy_replaced_meanwhile(laptop, mini):
    purged, kept = (f"The API server listens on port {port}." for port in (7100, 7200))
    entry = learn(laptop, purged)
    settle(laptop, mini)
    learn(mini, kept)
    learn(mini, purged)
    assert mini.texts("--project", "shop") == [purged]
    laptop.json("forget", entry, "--purge")
    settle(laptop, mini)
    assert laptop.texts("--project", "shop") == [kept]


@pytest.mark.parametrize("purge_folds_first", [False, True])
@pytest.mark.parametrize("synced_after", ["nothing", "the edit", "the move"])
@pytest.mark.parametrize("file", [FACTS, "projects/shop/memory/deals.md"])
def test_a_purge_finds_an_edited_line_that_lost_its_id(laptop, mini, file, synced_after, purge_folds_first):
    entry = learn(laptop, REDIS, BUYER)
    settle(laptop, mini)
    for text in (PDF, "Search runs on its own host.", "Posts are drafted in Notion."):
        learn(mini if purge_folds_first else laptop, text, project="blog")
    laptop.json("forget", entry, "--purge")
    mini.json("edit", entry, "We are being sold to a group from Zanzibar.", "--cue", "sale")
    if synced_after == "the edit":
        mini.sync()
        laptop.sync()
    [line] = (one.partition(" <!--")[0] for one in mini.read(FACTS).splitlines() if entry in one)
    delete_line(mini, FACTS, "Zanzibar")
    mini.write(file, f"{mini.read(FACTS) if file == FACTS else ''}{line}\n")
    if synced_after == "the move":
        mini.sync()
    laptop.sync()
    mini.sync()
    assert files_holding(laptop.root, "Zanzibar") == files_holding(mini.root, "Zanzibar") == []
    assert mini.texts("--project", "shop") == [REDIS]


def test_a_purge_covers_both_wordings_of_a_contested_line(laptop, mini, remote):
    entry = learn(laptop, REDIS, BUYER, kind="decision", at="2026-01-01")
    settle(laptop, mini)
    clone = Clone(remote)
    replace(clone, DECISIONS, "Holdings", "Holdings Ltd")
    clone.push()
    replace(mini, DECISIONS, "Holdings", "Holdings Inc")
    mini.sync()
    learn(laptop, PDF)
    learn(laptop, "Search runs on its own host.")
    laptop.json("forget", entry, "--purge")
    settle(laptop, mini)
    assert files_holding(laptop.root, "Zanzibar") == files_holding(mini.root, "Zanzibar") == []


def test_a_purge_covers_what_another_machine_did_meanwhile_to_a_rival_edit(laptop, mini, remote):
    entry = learn(laptop, BUYER)
    settle(laptop, mini)
    laptop.json("edit", entry, BUYER.replace("Holdings", "Holdings Ltd"))
    mini.json("edit", entry, BUYER.replace("Holdings", "Holdings Inc"))
    settle(laptop, mini)
    (rival,) = {one["id"] for one in mini.entries()} - {entry}
    mini.json("edit", rival, "--why", "Zanzibar said so.")
    laptop.json("forget", entry, "--purge")
    settle(laptop, mini)
    assert files_holding(laptop.root, "Zanzibar") == files_holding(mini.root, "Zanzibar") == []


def test_a_purge_covers_a_rival_edit_that_its_machine_never_saw(laptop, mini, remote):
    entry = learn(laptop, BUYER)
    settle(laptop, mini)
    mini.json("edit", entry, "--why", "The board said so.")
    learn(laptop, PDF)
    laptop.json("edit", entry, "--why", "The bank said so.")
    laptop.sync()
    mini.sync()
    (rival,) = {one["id"] for one in mini.entries() if one["text"] == BUYER} - {entry}
    mini.json("edit", rival, "--cue", "sale")
    laptop.json("forget", entry, "--purge")
    settle(laptop, mini)
    assert files_holding(laptop.root, "Zanzibar") == files_holding(mini.root, "Zanzibar") == []
    assert mini.texts() == [PDF]


@pytest.mark.parametrize("edit", ["beside it", "to it"])
def test_an_edit_on_the_git_host_does_not_bring_a_purged_line_back(laptop, mini, remote, edit):
    laptop.write(FACTS, f"# Facts\n\n- {REDIS}\n- {BUYER}\n")
    settle(laptop, mini)
    clone = Clone(remote)
    replace(clone, FACTS, *(("Redis", "Valkey") if edit == "beside it" else ("Holdings", "Holdings Ltd")))
    clone.push()
    if edit == "to it":
        mini.sync()
    laptop.json("forget", next(one["id"] for one in laptop.entries() if one["text"] == BUYER), "--purge")
    settle(laptop, mini)
    assert files_holding(laptop.root, "Zanzibar") == files_holding(mini.root, "Zanzibar") == []
    assert len(mini.texts()) == 1


@pytest.mark.parametrize("marked", ["before", "after"])
def test_a_private_project_never_leaves(laptop, mini, remote, marked):
    if marked == "before":
        laptop.json("project", "private", "diary")
    laptop.remember(BUYER, project="diary")
    laptop.write("projects/diary/memory/notes.md", "# Zanzibar\n\n- Visit Zanzibar.\n")
    learn(laptop, REDIS)
    laptop.json("project", "private", "diary")
    learn(mini, PDF)
    settle_apart(laptop, mini)
    assert "Zanzibar" not in history(remote)
    assert "diary" not in history(remote)
    assert laptop.texts("--project", "diary") == [BUYER, "Visit Zanzibar."]
    assert mini.texts() == [REDIS, PDF]
    laptop.json("project", "share", "diary")
    settle(laptop, mini)
    assert mini.texts("--project", "diary") == [BUYER, "Visit Zanzibar."]


def settle_apart(one, other):
    for machine in (one, other, one, other):
        machine.sync()
    assert one.sync()["pushed"] == other.sync()["pushed"] == 0


def test_a_private_wording_does_not_enrich_an_org_entry(laptop, remote):
    laptop.json("project", "private", "diary")
    org = learn(laptop, "Use make for builds.", project=None)
    event = laptop.remember("Use make for builds of the Zanzibar takeover.", project="diary")
    laptop.dream()
    laptop.json("relate", event, "same", org)
    laptop.dream()
    laptop.sync()
    assert "Zanzibar" not in history(remote)


def test_a_private_project_stays_private_when_another_machine_renames_its_namesake(laptop, mini, remote):
    laptop.json("project", "private", "shop")
    learn(laptop, BUYER)
    laptop.remember("Visit Zanzibar.")
    learn(mini, REDIS)
    mini.json("project", "rename", "shop", "store")
    mini.sync()
    assert '"store" contains private entries' in laptop.run("sync").err
    laptop.dream()
    settle_apart(laptop, mini)
    assert "Zanzibar" not in history(remote)
    assert laptop.texts("--project", "store") == [REDIS, BUYER, "Visit Zanzibar."]
    laptop.json("project", "share", "store")
    settle(laptop, mini)
    assert mini.texts() == [REDIS, BUYER, "Visit Zanzibar."]


def test_a_purge_in_a_project_that_became_private_still_reaches_the_others(laptop, mini, remote):
    entry = learn(laptop, REDIS, BUYER)
    settle(laptop, mini)
    laptop.json("project", "private", "shop")
    laptop.json("forget", entry, "--purge")
    settle_apart(laptop, mini)
    assert files_holding(mini.root, "Zanzibar") == []
    assert mini.texts() == [REDIS]
    mini.sync("--restart-history")
    assert "Zanzibar" not in history(remote)


def test_a_rename_takes_along_what_another_machine_added_meanwhile(laptop, mini, remote):
    learn(laptop, REDIS)
    settle(laptop, mini)
    laptop.json("project", "rename", "shop", "store")
    learn(mini, PDF)
    mini.write(FACTS, mini.read(FACTS) + "\n## Build\n\n<!-- ask first -->\n\n- Use make.\n")
    settle(laptop, mini)
    assert mini.texts("--project", "store") == [REDIS, PDF, "Use make."]
    assert mini.read(STORE).endswith("-->\n\n## Build\n\n<!-- ask first -->\n\n- Use make.\n")
    assert not [path for path in paths(remote) if path.startswith("projects/shop/")]


def test_projects_merged_in_opposite_directions_become_one(laptop, mini):
    learn(laptop, REDIS)
    learn(laptop, PDF, project="store")
    settle(laptop, mini)
    laptop.json("project", "merge", "shop", "store")
    mini.json("project", "merge", "store", "shop")
    settle(laptop, mini)
    assert len({entry["project"] for entry in mini.entries()}) == 1
    assert mini.texts("--project", "shop") == mini.texts("--project", "store") == [REDIS, PDF]
    assert sum(data.count(b"<!-- id:") for data in mini.curated().values()) == 2
