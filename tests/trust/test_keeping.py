"""Private records stay private, a missing ledger file is noticed, and the past is shown as it was."""

import shutil

import pytest
from dreamfold.jobs.change import looking
from dreamfold.memory import clock
from dreamfold.memory.ledger.run_files import missing_runs
from sync.remotes import history, learn, replace, settle
from trust.steps import FACTS, NEW, OLD, OTHERS, id_of, overheard

BUYER = "The buyer of the company is Zanzibar Holdings."
RULE = "Never mail contracts unencrypted."


@pytest.mark.parametrize("fate", ["renamed", "moved away"])
@pytest.mark.parametrize("was_shared_once", [False, True])
def test_a_private_project_stays_private_whatever_happens_to_its_folder(
    laptop, remote, was_shared_once, fate
):
    if was_shared_once:
        learn(laptop, *OTHERS, project="merger")
        laptop.sync()
    laptop.json("project", "private", "merger")
    learn(laptop, BUYER, project="merger")
    target = laptop.root / "projects" if fate == "renamed" else laptop.root.parent
    shutil.move(laptop.root / "projects/merger", target / "merger-2026")
    laptop.json("remember", "Zanzibar wants every invoice.", "--org", "--project", "merger")
    learn(laptop, "Zanzibar signs in May.", project="merger")
    laptop.sync()
    assert "Zanzibar" not in history(remote)


def test_a_folder_that_was_put_back_is_private_when_it_is_renamed_too(laptop, remote):
    laptop.json("project", "private", "merger")
    for year in (2026, 2027):
        learn(laptop, f"Zanzibar signs in {year}.", project="merger")
        laptop.remember(BUYER, project="merger")
        shutil.move(laptop.root / "projects/merger", laptop.root / f"projects/merger-{year}")
    laptop.dream()
    laptop.sync()
    assert "Zanzibar" not in history(remote)


def test_the_records_alone_keep_a_renamed_folder_private(laptop, remote):
    laptop.json("project", "private", "merger")
    learn(laptop, BUYER, project="merger")
    shutil.rmtree(laptop.home.local / "private", ignore_errors=True)
    shutil.move(laptop.root / "projects/merger", laptop.root / "projects/merger-2026")
    laptop.dream()
    laptop.sync()
    assert "Zanzibar" not in history(remote)
    assert missing_runs(laptop.home, looking(laptop.home).runs) is None


@pytest.mark.parametrize("was_pushed", [False, True])
def test_an_org_rule_loses_the_reason_of_a_project_that_becomes_private(laptop, mini, remote, was_pushed):
    learn(laptop, RULE, kind="rule", project="merger", session="a", why="Zanzibar's lawyers insist.")
    for session in "bc":
        learn(laptop, RULE, kind="rule", project="shop", session=session)
    assert "Zanzibar" in laptop.entries("--org")[0]["why"]
    if was_pushed:
        laptop.sync()
    laptop.json("project", "private", "merger")
    laptop.sync()
    mini.sync()
    assert [(one["text"], one["why"]) for one in mini.entries()] == [(RULE, None)]
    assert ("Zanzibar" in history(remote)) == was_pushed
    assert laptop.read("org-memory/rules.md") == mini.read("org-memory/rules.md")
    assert missing_runs(laptop.home, looking(laptop.home).runs) is None


def test_a_missing_ledger_file_is_reported_until_a_sync_restores_it(laptop, mini):
    learn(laptop, OLD)
    learn(laptop, *OTHERS)
    settle(laptop, mini)
    lost = min(mini.root.glob("ledger/*/*"))
    lost.unlink()
    for _ in range(2):
        assert lost.name in mini.run("dream").err
    assert "ledger lacks" not in mini.run("sync").err
    assert missing_runs(mini.home, looking(mini.home).runs) is None
    assert mini.texts() == sorted([OLD, *OTHERS])


def test_waiting_notes_count_as_unsent(laptop):
    laptop.json("project", "private", "diary")
    laptop.remember(OLD), laptop.remember(BUYER, project="diary"), overheard(laptop, RULE)
    assert laptop.sync()["unsent"] == 1


def test_the_past_includes_the_notes_that_waited(laptop, mini, monkeypatch):
    def on(day):
        monkeypatch.setattr(clock, "now", lambda: f"2025-03-{day:02}T12:00:00.000000Z")

    on(1)
    laptop.remember(OLD), laptop.remember(OTHERS[0])
    on(3)
    laptop.dream()
    on(4)
    laptop.remember(OTHERS[1]), laptop.remember(OTHERS[2])
    on(6)
    laptop.json("forget", id_of(laptop, OTHERS[2]))
    laptop.dream()
    laptop.json("edit", id_of(laptop, OLD), NEW)
    laptop.json("forget", id_of(laptop, OTHERS[0]))
    settle(laptop, mini)
    assert laptop.texts("--as-of", "2025-03-02") == sorted([OLD, OTHERS[0]])
    assert laptop.texts("--as-of", "2025-03-05") == sorted([OLD, *OTHERS[:3]])
    assert mini.texts("--as-of", "2025-03-05") == sorted([OLD, *OTHERS[:2]])
    assert laptop.texts("--as-of", "2025-03-07") == sorted([NEW, OTHERS[1]])


@pytest.mark.parametrize("name", ["default.rules", "requirements.txt", ".profile"])
def test_the_brief_is_not_written_to_a_file_that_a_program_reads(machine, tmp_path, name):
    learn(machine, OLD)
    (tmp_path / name).write_text("requests\n")
    assert machine.run("brief", "--project", "shop", "--write", tmp_path / name).code == 2
    assert (tmp_path / name).read_text() == "requests\n"


def test_a_report_names_the_wording_that_went_when_two_machines_edited_one_line(laptop, mini):
    learn(laptop, OLD)
    settle(laptop, mini)
    replace(laptop, FACTS, "5 minutes", "10 minutes")
    laptop.dream()
    learn(mini, OTHERS[0], project="blog")
    for old, new in (("5 minutes", "20 minutes"), ("20 minutes", "30 minutes")):
        replace(mini, FACTS, old, new)
        run = mini.dream()["run"]
    settle(laptop, mini)
    [change] = laptop.json("report", run)["changes"]
    assert (change["other"], change["text"]) == (OLD.replace("5", "20"), OLD.replace("5", "30"))
