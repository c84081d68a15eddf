"""A forgotten or purged statement stays out of later imports, whatever has changed around it."""

import json

import pytest
from stored.releases import RELEASES, run_release, unpack
from support import Machine, git
from sync.remotes import files_holding, history, settle

LINE = "Zanzibar Holdings has offered to buy the company."
OTHER = "Invoices are stored as PDF files."
NOTES = f"## Business\n\n- {LINE}\n- {OTHER}\n"
PROCEDURE = "To cut a release:\n\n1. Run `make dist`.\n2. Upload it to the Zanzibar mirror.\n"

either_way = pytest.mark.parametrize("flags", [(), ("--purge",)], ids=["forget", "purge"])


def load(machine, file, text, *flags):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return machine.json("import", file, *flags)


def forget(machine, word, *flags):
    entry = next(one for one in machine.entries() if word in json.dumps(one))
    return machine.json("forget", entry["id"], *flags)


@either_way
@pytest.mark.parametrize("is_filed", [True, False], ids=["filed", "pending"])
def test_it_stays_out_under_another_name_heading_markup_or_project(machine, shop, flags, is_filed):
    events = load(machine, shop / "CLAUDE.md", NOTES)["events"]
    if is_filed:
        machine.dream()
    machine.json("forget", next(one["id"] for one in events if LINE in one["text"]), *flags)
    for name, text, layer in (
        ("AGENTS.md", NOTES, ()),
        ("CLAUDE.md", NOTES.replace("Business", "Company\n\n### News"), ()),
        ("api/CLAUDE.md", NOTES.replace("- Zanzibar Holdings has", "* **Zanzibar Holdings**\n  has"), ()),
        ("notes.md", f"{OTHER} {LINE}\n", ()),
        ("CLAUDE.md", NOTES, ("--project", "blog")),
        ("CLAUDE.md", NOTES, ("--org",)),
    ):
        result = load(machine, shop / name, text, *layer)
        assert len(result["forgotten"]) == 1 and "Zanzibar" not in str(result)
        assert any(OTHER in event["text"] for event in result["events"])


@either_way
def test_another_machine_keeps_it_out(laptop, mini, shop, flags):
    load(laptop, shop / "CLAUDE.md", NOTES)
    laptop.dream()
    forget(laptop, "Zanzibar", *flags)
    settle(laptop, mini)
    result = load(mini, shop / "AGENTS.md", NOTES.replace("Business", "News"))
    assert [event["text"] for event in result["events"]] == [f"News: {OTHER}"]


@pytest.mark.parametrize("is_filed", [True, False], ids=["filed", "pending"])
def test_a_purge_reaches_what_another_machine_imported_meanwhile(laptop, mini, remote, shop, is_filed):
    load(laptop, shop / "CLAUDE.md", NOTES)
    laptop.dream()
    forget(laptop, "Zanzibar", "--purge")
    laptop.sync()
    load(mini, shop / "AGENTS.md", NOTES.replace("Business", "News"))
    if is_filed:
        mini.dream()
    settle(mini, laptop)
    assert files_holding(mini.root, "zanzibar") == [] and "zanzibar" not in history(remote).lower()


@either_way
def test_a_procedure_stays_out_when_its_list_changes_form(machine, shop, flags):
    load(machine, shop / "CLAUDE.md", PROCEDURE)
    machine.dream()
    forget(machine, "Zanzibar", *flags)
    changed = "## Shipping\n\n" + PROCEDURE.replace("1.", "-").replace("2.", "-")
    assert load(machine, shop / "AGENTS.md", changed)["events"] == []


def test_the_same_words_about_another_subject_are_imported(machine, shop):
    load(machine, shop / "CLAUDE.md", "## Staging\n\n- The database is reset every night.\n")
    machine.dream()
    forget(machine, "reset")
    assert load(machine, shop / "CLAUDE.md", "## Production\n\n- The database is reset every night.\n")[
        "added"
    ]


def test_a_line_that_left_its_file_can_return_in_another(machine, shop):
    load(machine, shop / "CLAUDE.md", NOTES)
    machine.dream()
    (dropped,) = load(machine, shop / "CLAUDE.md", NOTES.replace(f"- {LINE}\n", ""))["dropped"]
    machine.json("answer", dropped["question"], "accept")
    assert load(machine, shop / "AGENTS.md", f"- {LINE}\n", "--project", "blog")["added"] == 1


@pytest.mark.parametrize("commit", RELEASES)
@either_way
def test_what_a_release_forgot_stays_out(shop, tmp_path, commit, flags):
    release, machine = unpack(commit, tmp_path / "release"), Machine(tmp_path / "old")

    def old(*arguments):
        return json.loads(run_release(release, "--home", machine.root, *arguments, "--json").stdout)

    (shop / "web").mkdir()
    (shop / "web/CLAUDE.md").write_text(NOTES)
    (shop / "CLAUDE.md").write_text(PROCEDURE)
    for command in (["init"], ["import", shop], ["dream"]):
        old(*command)
    for entry in old("list"):
        if "Zanzibar" in json.dumps(entry):
            old("forget", entry["id"], *flags)
    assert "Zanzibar" not in str(machine.json("import", shop))
    (shop / "CLAUDE.md").rename(shop / "AGENTS.md")
    (shop / "web/CLAUDE.md").write_text(NOTES.replace("Business", "News"))
    result = machine.json("import", shop, "--project", "blog")
    assert [event["text"] for event in result["events"]] == [f"News: {OTHER}"]


def test_an_item_that_the_first_release_purged_is_cut_from_a_list_that_now_stays_whole(shop, tmp_path):
    release, machine = unpack(RELEASES[0], tmp_path / "release"), Machine(tmp_path / "old")
    (shop / "CLAUDE.md").write_text(
        "## Offers\n\n1. Zanzibar Holdings bid first\n2. Another bid came later\n"
    )
    for command in (["init"], ["import", shop], ["dream"]):
        run_release(release, "--home", machine.root, *command)
    listed = json.loads(run_release(release, "--home", machine.root, "list", "--json").stdout)
    entry = next(one for one in listed if one["text"] == "Offers: Zanzibar Holdings bid first")
    run_release(release, "--home", machine.root, "forget", entry["id"], "--purge")
    (event,) = machine.json("import", shop)["events"]
    assert event["text"] == "Offers: [omitted] (2) Another bid came later"


def test_a_purge_names_the_source_file_and_a_written_brief(machine, shop, tmp_path):
    source, brief = shop / "CLAUDE.md", tmp_path / "elsewhere.md"
    load(machine, source, NOTES)
    machine.dream()
    machine.json("brief", "--project", "web-shop", "--write", brief)
    remains = {one["place"]: one["note"] for one in forget(machine, "Zanzibar", "--purge")["remains"]}
    assert remains.keys() == {str(source), str(brief)} and "brief --write" in remains[str(brief)]
    assert files_holding(machine.root, "zanzibar") == []


def test_a_purge_does_not_name_a_source_that_lost_the_line(machine, shop):
    load(machine, shop / "CLAUDE.md", NOTES)
    machine.dream()
    (shop / "CLAUDE.md").write_text(NOTES.replace(f"- {LINE}\n", ""))
    assert forget(machine, "Zanzibar", "--purge")["remains"] == []


def test_a_value_can_change_back_and_forth_but_an_old_checkout_changes_nothing(machine, shop, monkeypatch):
    file = shop / "CLAUDE.md"
    for month, days in enumerate((30, 60, 30, 60, 30, 90), 1):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"2025-{month:02}-01T12:00:00Z")
        file.write_text(f"- Logs are kept for {days} days.\n")
        git(shop, "add", ".")
        git(shop, "commit", "-m", "Change it")
        machine.json("import", shop)
        machine.dream()
        assert machine.texts() == [f"Logs are kept for {days} days."]
        assert machine.json("import", shop)["added"] == 0 and machine.json("review") == []
    git(shop, "checkout", "--quiet", "HEAD~2")
    machine.json("import", shop)
    machine.dream()
    assert machine.texts() == ["Logs are kept for 90 days."]


@pytest.mark.parametrize("layer", ["web-shop", "blog"])
def test_purged_words_stay_out_of_a_longer_sentence_and_of_every_field(machine, shop, layer):
    load(machine, shop / "CLAUDE.md", NOTES)
    machine.dream()
    forget(machine, "Zanzibar", "--purge")
    words = LINE.rstrip(".")
    for number, text in enumerate(
        (
            f"- {words} (ask legal).",
            f"- FYI - {words}, so wait.",
            "- " + LINE.replace("Holdings", "[Holdings](https://example.com/z)"),
            f"## News that {words}\n- {OTHER}",
            f"To reply:\n\n1. Say that {words} today.\n2. Close the ticket.",
            f"---\ndescription: {LINE}\n---\n- Refunds take five days.",
            f"---\ndescription: {LINE}\n---\n## Business\n- {OTHER}",
        )
    ):
        load(machine, shop / f"notes{number}.md", text + "\n", "--project", layer)
    assert files_holding(machine.root, "zanzibar") == []
    machine.dream()
    assert "Refunds take five days." in machine.texts()


@pytest.mark.parametrize("is_filed", [True, False], ids=["filed", "pending"])
def test_a_purge_reaches_a_longer_paragraph_that_was_imported_meanwhile(laptop, mini, remote, shop, is_filed):
    load(laptop, shop / "CLAUDE.md", NOTES)
    laptop.dream()
    forget(laptop, "Zanzibar", "--purge")
    laptop.sync()
    load(mini, shop / "AGENTS.md", f"{LINE} Send all questions to Carl.\n")
    if is_filed:
        mini.dream()
    settle(mini, laptop)
    assert files_holding(mini.root, "zanzibar") == [] and "zanzibar" not in history(remote).lower()


STEPS = "1. Run the linter first.\n2. Phone the Zanzibar office.\n3. Merge into the trunk.\n"
UNRELATED = "To ship the site:\n\n" + STEPS.replace("Phone the Zanzibar office", "Build all the pages")


@either_way
def test_another_project_keeps_the_steps_that_it_shares_with_a_procedure(machine, shop, flags):
    load(machine, shop / "CLAUDE.md", f"To close the deal:\n\n{STEPS}")
    machine.dream()
    forget(machine, "Zanzibar", *flags)
    text = f"{UNRELATED}\n## Rules\n\n- Run the linter first.\n"
    result = load(machine, shop / "AGENTS.md", text, "--project", "blog")
    assert (result["added"], result["forgotten"]) == (2, []) and "omitted" not in str(result)


def test_a_procedure_that_loses_purged_steps_is_reported(machine, shop):
    load(machine, shop / "CLAUDE.md", f"To close the deal:\n\n{STEPS}")
    machine.dream()
    forget(machine, "Zanzibar", "--purge")
    changed = "To close the deal:\n\n" + STEPS.replace("Merge into the trunk", "Sign all the papers")
    for text, layer in ((UNRELATED, "web-shop"), (changed, "blog")):
        result = load(machine, shop / "AGENTS.md", text, "--project", layer)
        assert "Zanzibar" not in str(result) and "procedure is incomplete" in str(result["warnings"])


def test_a_purge_erases_the_copy_that_another_machine_imported_under_another_heading(laptop, mini, shop):
    load(laptop, shop / "CLAUDE.md", NOTES)
    load(mini, shop / "AGENTS.md", NOTES.replace("Business", "How we work"))
    for machine in (laptop, mini):
        machine.dream()
    settle(laptop, mini)
    assert sum(LINE in text for text in laptop.texts()) == 2
    laptop.json("forget", next(one["id"] for one in laptop.entries() if LINE in one["text"]), "--purge")
    assert files_holding(laptop.root / "projects", "Zanzibar") == [] and OTHER in str(laptop.texts())


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_purge_erases_an_unsynced_import_that_was_repeated_or_edited(laptop, mini, shop, is_edited):
    load(laptop, shop / "CLAUDE.md", NOTES)
    load(mini, shop / "AGENTS.md", NOTES.replace("Business", "How we work"))
    mini.dream()
    copy = next(one for one in mini.entries() if LINE in one["text"])
    if is_edited:
        mini.json("edit", copy["id"], "--why", "The board wants it so.")
    else:
        mini.remember(copy["text"], project=copy["project"])
    for machine in (laptop, mini):
        machine.dream()
    laptop.json("forget", next(one["id"] for one in laptop.entries() if LINE in one["text"]), "--purge")
    settle(laptop, mini)
    assert files_holding(mini.root, "Zanzibar") == [] and OTHER in str(mini.texts())
