"""`check` on a home: what it records, what readers see, and checkouts that give `unknown`."""

import shutil

import pytest
from dreamfold.jobs.check import check_known
from dreamfold.memory import clock
from dreamfold.memory.anchors.anchor import files_of
from dreamfold.memory.ledger.fold import State
from dreamfold.memory.ledger.run_files import read_ledger

TAX = "def add_tax(price):\n    return price * 2\n"
SAID = "Totals go through `add_tax` before they are shown"


def only(machine, *arguments):
    (result,) = machine.json("check", *arguments)
    return result


def ledger(machine):
    return sorted(machine.root.glob("ledger/*/*"))


@pytest.fixture
def entry(machine, shop):
    """The id of an entry whose anchors are intact."""
    shop.commit({"src/tax.py": TAX}, days_ago=30)
    machine.remember(SAID)
    machine.dream()
    return machine.entries()[0]["id"]


def test_a_stale_entry_is_marked_and_holds_again_when_its_anchor_returns(machine, shop, entry):
    assert only(machine) == {"id": entry, "state": "holds", "reason": "", "text": SAID}
    commit = shop.commit({"src/tax.py": ""})
    result = only(machine)
    assert (result["state"], commit[:7] in result["reason"]) == ("stale", True)
    assert machine.entries()[0]["stale"] == result["reason"]
    assert machine.run("check").code == 0
    assert machine.run("check", "--strict").code == 1
    shop.commit({"src/other.py": TAX})
    assert only(machine)["state"] == "holds"
    assert "stale" not in machine.entries()[0]


def test_anchors_tie_an_entry_to_the_file_that_defines_its_name(machine, shop, entry):
    shop.commit({"src/cart.py": "add_tax(1)\n"})
    only(machine)
    assert files_of(State(read_ledger(machine.home)).entries[entry].anchors) == ["src/tax.py"]


def test_only_news_enters_the_ledger(machine, shop, entry):
    shop.commit({"src/tax.py": ""})
    first, written = only(machine), ledger(machine)
    shop.commit({"src/tax.py": "x = 1\n"})
    assert only(machine) == first
    shutil.rmtree(machine.home.local / "checked")
    assert only(machine) == first
    assert ledger(machine) == written


def test_a_waiting_event_is_answered_for_and_marked_at_once(machine, shop):
    shop.commit({"src/tax.py": TAX})
    event = machine.remember(SAID)
    assert (only(machine)["id"], only(machine)["state"]) == (event, "holds")
    assert machine.entries()[0]["status"] == "pending"
    shop.commit({"src/tax.py": None})
    assert only(machine)["state"] == "stale"
    assert "add_tax" in machine.entries()[0]["stale"]
    machine.dream()
    assert only(machine)["state"] == "stale"


def test_what_was_recorded_before_its_commit_is_anchored(machine, shop):
    machine.remember(SAID)
    shop.commit({"src/tax.py": TAX})
    shop.commit({"src/tax.py": None})
    assert only(machine)["state"] == "stale"


def test_a_name_that_comes_much_later_is_anchored_from_then_on(machine, shop):
    machine.remember(SAID)
    machine.dream()
    assert only(machine)["state"] == "unknown"
    shop.commit({"src/tax.py": TAX})
    assert only(machine)["state"] == "holds"
    shop.commit({"src/tax.py": None})
    assert only(machine)["state"] == "stale"


@pytest.mark.parametrize(("days_ago", "state"), [(20, "stale"), (5, "unknown"), (400, "unknown")])
def test_a_back_dated_statement_is_anchored_at_the_commit_of_its_date(machine, shop, days_ago, state):
    shop.commit({"src/tax.py": TAX}, days_ago=30)
    shop.commit({"src/tax.py": None}, days_ago=10)
    machine.remember(SAID, at=clock.shift(clock.now(), days=-days_ago))
    assert only(machine)["state"] == state


def test_a_hand_written_entry_is_checked(machine, shop, entry):
    (file,) = [file for file, data in machine.curated().items() if b"add_tax" in data and "shop" in file]
    machine.write(file, machine.read(file) + "- Rates are kept in src/tax.py\n")
    assert [result["state"] for result in machine.json("check")] == ["holds", "holds"]
    shop.commit({"src/tax.py": None})
    assert [result["state"] for result in machine.json("check")] == ["stale", "stale"]


def test_what_happened_is_never_stale(machine, shop):
    shop.commit({"src/tax.py": TAX})
    machine.remember("Checkout fails in src/tax.py today", kind="event")
    shop.commit({"src/tax.py": None})
    assert only(machine)["state"] == "unknown"


def test_a_confirmed_entry_is_flagged_for_a_further_change_only(machine, shop):
    shop.commit({"src/tax.py": TAX, "Makefile": "rates:\n"})
    machine.remember("Run `make rates` before `add_tax`")
    shop.commit({"src/tax.py": None})
    key = only(machine)["id"]
    assert "stale" not in machine.json("check", "--confirm", key)[0]
    shop.commit({"a.py": "x = 1"})
    shutil.rmtree(machine.home.local / "checked")
    assert only(machine)["state"] == "holds"
    refused = machine.run("check", "--confirm", key)
    assert (refused.code, "is not stale" in refused.err) == (2, True)
    shop.commit({"Makefile": ""})
    assert only(machine)["reason"].startswith("`make rates` was removed")
    assert "add_tax" not in only(machine)["reason"]


@pytest.mark.parametrize("how", ["edit", "supersede"])
def test_a_corrected_entry_is_checked_in_its_new_words(machine, shop, entry, how):
    shop.commit({"src/tax.py": TAX.replace("add_tax", "with_tax")})
    assert only(machine)["state"] == "stale"
    text = SAID.replace("add_tax", "with_tax")
    machine.json("edit", entry, text) if how == "edit" else machine.remember(text, supersedes=entry)
    assert (only(machine)["text"], only(machine)["state"]) == (text, "holds")


def test_work_on_a_branch_and_uncommitted_work_make_nothing_stale(machine, shop, entry):
    shop.git("switch", "--quiet", "--create", "rates")
    shop.commit({"src/tax.py": None})
    assert only(machine)["state"] == "holds"


def test_what_was_learned_on_a_branch_waits_for_its_merge(machine, shop):
    shop.git("switch", "--quiet", "--create", "rates")
    shop.commit({"src/tax.py": TAX})
    machine.remember(SAID)
    shop.git("switch", "--quiet", "main")
    shop.commit({"a.py": "x = 1"})
    assert "branch rates" in only(machine)["reason"]
    shop.git("merge", "--squash", "rates")
    shop.commit({})
    shop.commit({"src/tax.py": None})
    assert only(machine)["state"] == "stale"


@pytest.mark.parametrize("was_checked", [False, True])
def test_a_checkout_that_is_behind_proves_nothing(machine, shop, entry, was_checked):
    if was_checked:
        only(machine)
    written = ledger(machine)
    shop.git("reset", "--quiet", "--hard", "HEAD~")
    assert (only(machine)["state"], "behind" in only(machine)["reason"]) == ("unknown", True)
    assert ledger(machine) == written


def test_another_machine_learns_of_it_and_its_older_clone_does_not_undo_that(
    laptop, mini, shop, tmp_path, monkeypatch
):
    shop.commit({"src/tax.py": TAX}, days_ago=30)
    older = shop.clone(tmp_path / "mini-work" / "shop")
    older.git("remote", "set-url", "origin", "https://example.com/acme/shop.git")
    laptop.remember(SAID)
    shop.commit({"src/tax.py": None})
    reason = only(laptop)["reason"]
    laptop.sync()
    mini.sync()
    monkeypatch.chdir(older.folder)
    assert "behind" in only(mini)["reason"]
    assert mini.entries()[0]["stale"] == reason


@pytest.mark.parametrize(("option", "reason"), [("--depth=1", "shallow"), ("--filter=blob:none", "partial")])
def test_an_incomplete_clone_gives_unknown_and_fetches_nothing(
    machine, shop, entry, tmp_path, monkeypatch, option, reason
):
    shop.commit({"src/tax.py": None})
    shop.git("config", "uploadpack.allowFilter", "true")
    clone = shop.clone(tmp_path / "copy" / "shop", option)
    objects = sorted(clone.folder.glob(".git/objects/**/*"))
    monkeypatch.chdir(clone.folder)
    result = only(machine, "--project", "shop")
    assert (result["state"], reason in result["reason"]) == ("unknown", True)
    assert sorted(clone.folder.glob(".git/objects/**/*")) == objects


def test_a_missing_or_huge_checkout_gives_unknown(machine, shop, entry, tmp_path, monkeypatch):
    monkeypatch.setattr("dreamfold.memory.anchors.tree.MOST_FILES", 1)
    assert "too large" in only(machine)["reason"]
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(shop.folder)
    assert "no checkout" in only(machine, "--project", "shop")["reason"]


def test_the_daily_job_checks_every_known_checkout_from_anywhere(machine, shop, tmp_path, monkeypatch):
    shop.commit({"src/tax.py": TAX})
    machine.json("remember", SAID)
    shop.commit({"src/tax.py": None})
    monkeypatch.chdir(tmp_path)
    assert [result.state for result in check_known(machine.home)["shop"]] == ["stale"]


def test_checking_runs_no_program_that_the_repository_names(machine, shop, entry, tmp_path):
    shop.commit({"CLAUDE.md": "- See src/tax.py\n", ".gitattributes": "* filter=own diff=own\n"})
    shop.commit({"src/tax.py": None, "src/vat.py": TAX[:-2], ".gitignore": "x"})
    (shop.folder / "CLAUDE.md").write_text("- See src/tax.py\n- New line\n")
    mark = tmp_path / "ran"
    for key in (
        "core.fsmonitor",
        "core.pager",
        "diff.external",
        "diff.own.textconv",
        "filter.own.clean",
        "gpg.program",
    ):
        shop.git("config", key, f"touch {mark}")
    shop.git("config", "blame.ignoreRevsFile", "missing")
    before = {path: path.stat().st_mtime_ns for path in shop.folder.rglob("*")}
    assert only(machine)["state"] == "holds"
    assert machine.json("check", "--file", "CLAUDE.md")[0]["state"] == "stale"
    assert not mark.exists()
    assert {path: path.stat().st_mtime_ns for path in shop.folder.rglob("*")} == before


def test_the_reason_gives_the_present_value(machine, shop):
    shop.commit({"conf.py": "PORT = 8080\n"})
    machine.remember("The shop listens on port 8080")
    for port in (9090, 7070):
        shop.commit({"conf.py": f"PORT = {port}\n"})
        assert f"is {port}, and was 8080" in only(machine)["reason"]


def test_a_stale_entry_is_marked_wherever_it_is_shown(machine, shop, entry):
    assert SAID in machine.run("brief").out
    commit = shop.commit({"src/tax.py": ""})[:7]
    only(machine)
    for command in (
        ("brief",),
        ("recall", "how does add_tax change totals"),
        ("search", "totals"),
        ("list",),
        ("why", entry),
    ):
        shown = machine.run(*command).out
        assert SAID in shown, command
        assert "stale" in shown.lower(), command
    run = read_ledger(machine.home)[-1]
    assert commit in machine.run("report", run.id).out
