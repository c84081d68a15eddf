"""Machines that record and edit independently end up with the same memory."""

import re

import pytest
from support import Machine, git
from sync.remotes import DECISIONS, FACTS, Clone, delete_line, head, history, learn, paths, replace, settle

NOTES = "projects/shop/memory/notes.md"
PORT = "The dev server listens on port {}."


def without_ids(text):
    return re.sub(r" <!-- id:\w+ -->", "", text)


def test_decisions_made_offline_reach_both_machines(laptop, mini):
    learn(laptop, "Picked ruff over flake8 for speed.", kind="decision", at="2026-01-05")
    learn(mini, "Invoices are stored as PDF files.", kind="decision", at="2026-01-06")
    settle(laptop, mini)
    assert without_ids(mini.read(DECISIONS)) == (
        "# Decisions: shop\n\n<!-- Edit freely: what you add, reword or delete here counts. -->\n\n"
        "- Picked ruff over flake8 for speed. (2026-01-05)\n"
        "- Invoices are stored as PDF files. (2026-01-06)\n"
    )
    assert laptop.json("review") == []


def test_second_sync_commits_nothing(laptop, mini, remote):
    learn(laptop, "Billing reads from Redis.")
    settle(laptop, mini)
    before = head(remote)
    for machine in (laptop, mini):
        assert machine.dream()["run"] is None
        synced = machine.sync()
        assert (synced["pulled"], synced["pushed"], synced["held"]) == (0, 0, [])
    assert head(remote) == before


def test_no_commit_holds_an_event_or_its_detail(laptop, remote):
    learn(laptop, "Billing reads from Redis.\n\nSeen in the Zanzibar incident.", session="night-shift")
    laptop.remember("This one about Timbuktu is not dreamed yet.")
    for file in (
        "projects/shop/agents/a/inbox/m.md",
        "projects/shop/memory/x.txt",
        "org-memory/.y.md",
        "z.md",
    ):
        laptop.write(file, "Timbuktu\n")
    laptop.sync()
    assert "Billing reads from Redis." in history(remote)
    assert not re.search("Zanzibar|Timbuktu|night-shift", history(remote))
    allowed = r"ledger/[\d-]+/[\w-]+\.jsonl|(org-memory|projects/shop/memory)/\w+\.md"
    assert all(re.fullmatch(allowed, path) for path in paths(remote))


def test_one_fact_in_different_words_is_one_entry(laptop, mini):
    learn(laptop, "Run the database migrations before deploying.", session="one")
    learn(mini, "Before deploying, run the database migrations", session="two")
    settle(laptop, mini)
    assert [entry["seen"] for entry in laptop.entries()] == [2]
    assert laptop.read(FACTS).count("migrations") == 1


@pytest.mark.parametrize("later_syncs_first", [False, True])
def test_the_later_of_two_values_stands(laptop, mini, later_syncs_first):
    learn(laptop, PORT.format(7100), "Billing reads from Redis.", at="2026-01-01")
    settle(laptop, mini)
    learn(laptop, PORT.format(7200), at="2026-01-02")
    learn(mini, PORT.format(7300), at="2026-01-03")
    settle(*((mini, laptop) if later_syncs_first else (laptop, mini)))
    assert without_ids(mini.read(FACTS)).endswith(f"\n\n- {PORT.format(7300)}\n- Billing reads from Redis.\n")
    assert mini.json("review") == []


def test_a_clock_in_the_future_does_not_win_by_itself(laptop, mini):
    laptop.remember(PORT.format(7200), at="2090-01-01")
    laptop.dream("--now", "2090-01-01T03:00:00")
    learn(mini, PORT.format(7300))
    settle(laptop, mini)
    assert mini.texts() == [PORT.format(7200), PORT.format(7300)]
    assert len(mini.json("review")) == 1


def test_three_machines_together_promote_a_rule(laptop, mini, remote, tmp_path):
    machines = [laptop, mini, Machine(tmp_path / "server").init("--remote", remote, "--machine", "mini")]
    for machine, project in zip(machines, ("shop", "blog", "wiki"), strict=True):
        learn(machine, "Never deploy on a Friday.", kind="rule", project=project, session=project)
    settle(*machines)
    assert [(entry["project"], entry["seen"]) for entry in laptop.entries()] == [(None, 3)]


def test_edits_on_both_sides_read_as_one_persons_notes(laptop, mini):
    laptop.write(
        NOTES,
        "# Notes\n\n## Build\n\n* Use make.\n* Cache the wheels.\n* Pin the compiler.\n\n"
        "## Hosts\n\n| Name | Role |\n|---|---|\n| ada | web |\n",
    )
    settle(laptop, mini)
    replace(laptop, NOTES, "* Use make.\n", "* Use make, never ninja.\n* Lint first.\n")
    laptop.write(NOTES, laptop.read(NOTES) + "| bob | queue |\n\n## Releases\n\nWe tag on Mondays.\n")
    replace(mini, NOTES, "## Build", "## Building")
    replace(
        mini, NOTES, "* Cache the wheels.\n* Pin the compiler.\n", "* Pin the compiler.\n* Strip symbols.\n"
    )
    mini.write(NOTES, mini.read(NOTES) + "| cy | mail |\n\n## People\n\n- Finance approves refunds.\n")
    settle(laptop, mini)
    assert mini.read(NOTES) == (
        "# Notes\n\n## Building\n\n* Use make, never ninja.\n* Lint first.\n* Pin the compiler.\n"
        "* Strip symbols.\n\n## Hosts\n\n| Name | Role |\n|---|---|\n| ada | web |\n| bob | queue |\n"
        "| cy | mail |\n\n## Releases\n\nWe tag on Mondays.\n\n## People\n\n- Finance approves refunds.\n"
    )
    assert mini.json("review") == []


def test_two_edits_of_one_line_are_both_kept_and_asked_about(laptop, mini):
    learn(laptop, PORT.format(7100), "Billing reads from Redis.")
    settle(laptop, mini)
    replace(laptop, FACTS, "7100", "7200")
    replace(mini, FACTS, "7100", "7300")
    settle(laptop, mini)
    assert sorted(re.findall(r"port (\d+)", laptop.read(FACTS))) == ["7200", "7300"]
    assert laptop.read(FACTS).splitlines()[-1].startswith("- Billing")
    (question,) = laptop.json("review")
    laptop.json("answer", question["id"], "update")
    settle(laptop, mini)
    assert mini.texts() == ["Billing reads from Redis.", question["entries"][-1]["text"]]
    assert mini.json("review") == []


@pytest.mark.parametrize("deleter_syncs_first", [False, True])
def test_an_edit_beats_a_deletion(laptop, mini, deleter_syncs_first):
    learn(laptop, PORT.format(7100), "Billing reads from Redis.")
    settle(laptop, mini)
    delete_line(laptop, FACTS, "7100")
    replace(mini, FACTS, "7100", "7300")
    settle(*((laptop, mini) if deleter_syncs_first else (mini, laptop)))
    assert laptop.texts() == ["Billing reads from Redis.", PORT.format(7300)]


@pytest.mark.parametrize("is_explicit", [False, True])
@pytest.mark.parametrize("edit_folds_first", [False, True])
def test_an_edit_and_a_replacement_are_both_kept_and_asked_about(laptop, mini, edit_folds_first, is_explicit):
    entry = learn(laptop, PORT.format(7100))
    settle(laptop, mini)
    learn(mini if edit_folds_first else laptop, "Search runs on its own host.", project="blog")
    replace(laptop, FACTS, "7100", "7200")
    learn(mini, PORT.format(7300), **({"supersedes": entry} if is_explicit else {}))
    settle(laptop, mini)
    (question,) = mini.json("review")
    assert sorted(entry["text"] for entry in question["entries"]) == [PORT.format(7200), PORT.format(7300)]


@pytest.mark.parametrize("answers", [("update", "distinct"), ("same", "update")])
def test_a_question_answered_in_two_ways_is_asked_again(laptop, mini, answers):
    laptop.write(FACTS, f"# Facts\n\n- {PORT.format(7100)}\n")
    learn(laptop, PORT.format(7200))
    settle(laptop, mini)
    (question,) = laptop.json("review")
    for machine, answer in zip((laptop, mini), answers, strict=True):
        machine.json("answer", question["id"], answer)
    settle(laptop, mini)
    assert [one["id"] for one in laptop.json("review")] == [question["id"]]
    assert laptop.texts() == [PORT.format(7100), PORT.format(7200)]
    laptop.json("answer", question["id"], "update")
    settle(laptop, mini)
    assert (mini.texts(), mini.json("review")) == ([PORT.format(7200)], [])


@pytest.mark.parametrize("then", ["deletes", "rewords"])
def test_whoever_edited_a_contested_line_can_go_on_with_it(laptop, mini, then):
    learn(laptop, PORT.format(7100), "Billing reads from Redis.", kind="decision", at="2026-01-01")
    settle(laptop, mini)
    replace(laptop, DECISIONS, "7100", "7200")
    learn(mini, "Search runs on its own host.", project="blog")
    replace(mini, DECISIONS, "7100", "7300")
    mini.dream()
    delete_line(mini, DECISIONS, "7300") if then == "deletes" else replace(mini, DECISIONS, "7300", "7400")
    settle(laptop, mini)
    ports = ["7200"] if then == "deletes" else ["7200", "7400"]
    assert re.findall(r"port (\d+)", laptop.read(DECISIONS)) == ports
    assert len(laptop.json("review")) == len(ports) - 1


def test_a_line_moved_here_and_reworded_there_stands_once(laptop, mini):
    laptop.write(NOTES, "# Notes\n\n- Use make for every build.\n- Pin the compiler.\n")
    settle(laptop, mini)
    delete_line(laptop, NOTES, "make")
    laptop.write(FACTS, "# Facts\n\n- Use make for every build.\n")
    learn(mini, "Search runs on its own host.", project="blog")
    replace(mini, NOTES, "every build", "every release build")
    settle(laptop, mini)
    assert mini.read(FACTS) == "# Facts\n\n- Use make for every release build.\n"
    assert mini.read(NOTES) == "# Notes\n\n- Pin the compiler.\n"


def test_a_forgotten_entry_stays_forgotten(laptop, mini):
    entry = learn(laptop, "Billing reads from Redis.", session="one")
    settle(laptop, mini)
    laptop.json("forget", entry)
    (laptop.home.local / "index.sqlite").unlink()
    learn(mini, "Billing reads from Redis.", session="two")
    settle(laptop, mini)
    assert laptop.texts() == mini.texts() == []


def test_an_undo_reaches_the_other_machine(laptop, mini):
    learn(laptop, PORT.format(7100), at="2026-01-01")
    learn(laptop, PORT.format(7200), at="2026-01-02")
    settle(laptop, mini)
    laptop.json("undo")
    settle(laptop, mini)
    assert mini.dream()["run"] is None
    assert mini.texts() == [PORT.format(7100), PORT.format(7200)]


def test_a_file_keeps_its_line_ends_through_a_merge(laptop, mini):
    laptop.write(FACTS, b"\xef\xbb\xbf# Facts\r\n\r\n- Use make.\r\n")
    settle(laptop, mini)
    learn(laptop, "Billing reads from Redis.")
    learn(mini, "Invoices are stored as PDF files.")
    settle(laptop, mini)
    assert without_ids(mini.curated()[FACTS].decode()) == (
        "\ufeff# Facts\r\n\r\n- Use make.\r\n- Billing reads from Redis.\r\n"
        "- Invoices are stored as PDF files.\r\n"
    )


@pytest.mark.parametrize("accident", ["emptied", "deleted"])
def test_a_lost_file_is_held_and_not_spread(laptop, mini, accident):
    learn(laptop, "Billing reads from Redis.", "Invoices are stored as PDF files.")
    settle(laptop, mini)
    before = laptop.read(FACTS)
    laptop.write(FACTS, "") if accident == "emptied" else (laptop.root / FACTS).unlink()
    assert f"{FACTS} was {accident}" in laptop.run("sync").err
    mini.sync()
    assert laptop.read(FACTS) == mini.read(FACTS) == before
    assert [question["type"] for question in mini.json("review")] == ["loss"]


def test_a_renamed_file_is_renamed_everywhere(laptop, mini):
    laptop.write(NOTES, "# Notes\n\n<!-- mine -->\n\n- Use make.\n")
    settle(laptop, mini)
    (laptop.root / NOTES).rename(laptop.root / "projects/shop/memory/build.md")
    settle(laptop, mini)
    assert not (mini.root / NOTES).exists()
    assert mini.read("projects/shop/memory/build.md") == "# Notes\n\n<!-- mine -->\n\n- Use make.\n"


def test_edits_on_the_git_host_count(laptop, mini, remote):
    entry = learn(laptop, "Billing reads from Redis.", "Search runs on its own host.", PORT.format(7100))
    settle(laptop, mini)
    clone = Clone(remote)
    replace(clone, FACTS, "7100", "7200")
    delete_line(clone, FACTS, "Redis")
    clone.write(FACTS, clone.read(FACTS) + "- Refunds need approval.\n")
    clone.write("README.md", "Our memory.\n")
    clone.push()
    learn(laptop, "Invoices are stored as PDF files.")
    settle(laptop, mini)
    assert without_ids(mini.read(FACTS)).endswith(
        f"\n\n- Search runs on its own host.\n- {PORT.format(7200)}\n- Refunds need approval.\n"
        "- Invoices are stored as PDF files.\n"
    )
    assert {one["id"]: one["text"] for one in mini.entries()}[entry] == PORT.format(7200)
    assert "README.md" in paths(remote)


def test_a_file_emptied_on_the_git_host_is_put_back(laptop, remote):
    learn(laptop, "Billing reads from Redis.")
    laptop.sync()
    before, clone = laptop.read(FACTS), Clone(remote)
    clone.write(FACTS, "")
    clone.push()
    assert laptop.sync()["questions"] == 1
    assert laptop.read(FACTS) == git(remote, "show", f"HEAD:{FACTS}") == before


@pytest.mark.parametrize("by_hand", [False, True])
def test_an_undone_merger_leaves_no_copy_of_what_another_machine_added(laptop, mini, by_hand):
    merge_shop_into_store(laptop, mini)
    laptop.sync()
    laptop.json("undo")
    # These runs sort the next one after the undo.
    for text in ("Coupons expire after a month.", "The search index is rebuilt nightly."):
        learn(mini, text)
    if by_hand:
        mini.write(NOTES, "- Refunds need a receipt.\n")
    else:
        learn(mini, "Refunds need a receipt.")
    mini.sync()
    settle(laptop, mini)
    assert projects_showing(mini, "Refunds") == ["shop"]


def test_a_line_typed_in_two_projects_stays_in_both_after_their_merger_was_undone(laptop):
    merge_shop_into_store(laptop)
    laptop.json("undo")
    for file in (NOTES, NOTES.replace("shop", "store")):
        laptop.write(file, "- Refunds need a receipt.\n")
        laptop.dream()
    assert projects_showing(laptop, "Refunds") == ["shop", "store"]


def merge_shop_into_store(machine, *others):
    learn(machine, "Invoices are stored as PDF files.")
    learn(machine, "Fonts are self-hosted.", project="store")
    settle(machine, *others)
    machine.json("project", "merge", "shop", "store")


def projects_showing(machine, word):
    files = (file.split("/") for file, data in machine.curated().items() if word.encode() in data)
    return sorted(parts[1] for parts in files if parts[0] == "projects")


def test_an_agents_repeat_on_another_machine_does_not_overrule_a_persons_answer(laptop, mini):
    old = "Invoices are stored as PDF files."
    laptop.write(FACTS, f"- {old}\n")
    learn(laptop, "Bills are kept as plain text.", supersedes=id_after_dream(laptop))
    settle(laptop, mini)
    [question] = laptop.json("review")
    laptop.json("answer", question["id"], "update")
    learn(mini, old)
    settle(laptop, mini)
    assert "Bills are kept as plain text." in mini.texts()
    assert [question["type"] for question in mini.json("review")] == ["pair"]


def id_after_dream(machine):
    machine.dream()
    [entry] = machine.entries()
    return entry["id"]
