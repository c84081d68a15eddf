"""A home of each released format opens whole. Each folder is as that release wrote it: never edit one."""

import json
import shutil
from pathlib import Path

import pytest
from support import Machine, git

STORED = Path(__file__).parent
SYNCED = STORED / "format-1-synced"
# Written by 51e696f, with `question_days` set so high that its questions never lapse. Its expected.json holds
# that release's own output, and shop.bundle is the repository that it checked.
SECOND = STORED / "format-2"
# Messages in an expected.json that have been reworded since, and their current text.
REWORDED = {
    "Should this hold in every project?": "Should this apply to every project?",
    "Reject to leave it where it holds now.": "Reject to keep its current scope.",
    "it tells of the past": "it describes a past event",
}


def opened(folder, tmp_path):
    machine = Machine(shutil.copytree(folder / "home", tmp_path / "home"))
    expected = (folder / "expected.json").read_text().replace("/tmp/example/home", str(machine.root))
    for old, new in REWORDED.items():
        expected = expected.replace(old, new)
    return machine, json.loads(expected)


@pytest.fixture(params=sorted(STORED.glob("format-*")), ids=lambda folder: folder.name)
def stored(request, tmp_path):
    return opened(request.param, tmp_path)


@pytest.fixture(params=[SYNCED, SECOND], ids=lambda folder: folder.name)
def synced(request):
    return request.param


@pytest.fixture
def stored_remote(synced, tmp_path):
    git(tmp_path, "clone", "--quiet", "--bare", "--branch=main", synced / "remote.bundle", "stored.git")
    return tmp_path / "stored.git"


@pytest.fixture(params=["as stored", "without caches"])
def second(request, tmp_path):
    machine, expected = opened(SECOND, tmp_path)
    if request.param == "without caches":
        for name in ("index.sqlite", "forecast", "names.json", "quiet.json", "idle", "checked/shop.json"):
            (machine.root / ".dreamfold" / name).unlink()
    return machine, expected


@pytest.fixture
def shop(tmp_path, monkeypatch):
    git(tmp_path, "clone", "--quiet", "--branch=main", SECOND / "shop.bundle", "shop")
    git(tmp_path / "shop", "remote", "set-url", "origin", "https://example.com/acme/shop.git")
    monkeypatch.chdir(tmp_path / "shop")
    return tmp_path / "shop"


def known_part(found, expected):
    """`found` without the keys that were added after `expected` was written."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {key: known_part(found[key], expected[key]) for key in expected if key in found}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(known_part, found, expected))
    return found


def stale_marks(entries):
    return {entry["id"]: entry["stale"] for entry in entries if "stale" in entry}


def test_every_entry_and_question_is_there(stored):
    machine, expected = stored
    entries = {entry["id"]: entry for entry in machine.entries("--all")}
    assert len(entries) == len(expected["entries"])
    for entry in expected["entries"]:
        assert entries[entry["id"]].items() >= entry.items()
    # Of format 1, only the questions' ids were kept.
    questions = [{"id": one} if isinstance(one, str) else one for one in expected["review"]]
    assert known_part(machine.json("review"), questions) == questions


def test_it_dreams_and_syncs_on_with_its_files_unchanged(stored, mini, remote):
    machine, expected = stored
    before = machine.curated()
    machine.init("--remote", remote)
    assert machine.curated() == before
    assert machine.dream()["added"] == sum(entry["status"] == "pending" for entry in expected["entries"])
    machine.sync()
    mini.sync()
    assert mini.entries() == [entry for entry in machine.entries() if entry["project"] != "diary"]


def test_a_hook_line_of_that_release_briefs_from_its_index(tmp_path):
    machine, _ = opened(SYNCED, tmp_path)
    (tmp_path / "shop").mkdir()
    payload = json.dumps({"session_id": "s9", "cwd": str(tmp_path / "shop")})
    told = machine.process("hook", "session-start", "--runtime", "claude", stdin=payload)
    for text in ("Never deploy on a Friday.", "port 7200", "Backups run nightly.", "Celery with Redis"):
        assert text in told
    assert "7100" not in told and "Jobs run on Celery" not in told


def test_a_new_machine_joins_the_stored_remote(tmp_path, synced, stored_remote):
    expected = json.loads((synced / "expected.json").read_text())
    joined = Machine(tmp_path / "new").init("--remote", stored_remote)
    shared = [one for one in expected["entries"] if one["project"] != "diary" and one["status"] != "pending"]
    assert {(one["id"], one["text"], one["status"]) for one in joined.entries("--all")} == {
        (one["id"], one["text"], one["status"]) for one in shared
    }
    assert stale_marks(joined.entries()) == stale_marks(shared)
    assert joined.sync()["pushed"] == 0


def test_the_stored_home_has_nothing_to_tell_its_remote(tmp_path, synced, stored_remote):
    machine, _ = opened(synced, tmp_path)
    before = git(stored_remote, "rev-parse", "main")
    machine.init("--remote", stored_remote).sync()
    assert git(stored_remote, "rev-parse", "main") == before


def test_every_field_and_history_is_as_that_release_gave_it(second):
    machine, expected = second
    assert known_part(machine.entries("--all"), expected["entries"]) == expected["entries"]
    assert (
        known_part({id: machine.json("why", id) for id in expected["why"]}, expected["why"])
        == expected["why"]
    )


def test_the_brief_has_each_kind_of_entry_and_nothing_withdrawn(second, shop):
    machine, _ = second
    brief = machine.run("brief").out
    for text in (
        "Amounts are whole cents everywhere.",
        "for src/cart.py",
        "2. Push the tag.",
        "until 2098-01-04",
        "from the branch gift-cards",
        "only on the machine laptop",
        "in doubt",
        "The linter is ruff.",
        "Never: push to the main branch",
        "Backups run nightly.",
        "possibly stale: `add_tax`",
    ):
        assert text in brief
    for text in ("7100", "flake8", "spring sale", "no tests", "marzipan", "Lua"):
        assert text not in brief


def test_a_session_of_that_release_goes_on_and_is_told_nothing_twice(second, shop):
    machine, expected = second
    assert known_part(machine.json("told", "stored-session"), expected["told"]) == expected["told"]

    def at_prompt(session):
        payload = {
            "session_id": session,
            "cwd": str(shop),
            "prompt": "Why is the voucher discount a cent off?",
        }
        return machine.process("hook", "prompt", "--runtime", "claude", stdin=json.dumps(payload))

    assert "rounds discounts down" in at_prompt("new-session")
    assert "rounds discounts down" not in at_prompt("stored-session")


def test_status_and_doctor_tell_of_the_failed_sync_until_one_works(second, tmp_path):
    machine, expected = second
    status, stored = machine.json("status"), expected["status"]
    same = {key: stored[key] for key in stored.keys() - {"agents", "schedule", "trouble"}}
    assert known_part(status, same) == same
    assert status["schedule"]["last_run"] == stored["schedule"]["last_run"]
    assert stored["trouble"][0]["message"] in [trouble["message"] for trouble in status["trouble"]]

    def faults():
        findings = json.loads(machine.run("doctor", "--json").out)["findings"]
        return {finding["subject"] for finding in findings if finding["level"] == "fault"}

    # As the stored home ages, its dream becomes overdue too.
    assert faults() - {"dream"} == {"sync"}
    git(tmp_path, "clone", "--quiet", "--bare", "--branch=main", SECOND / "remote.bundle", "stored.git")
    machine.init("--remote", tmp_path / "stored.git").json("schedule", "run", "--once")
    assert (faults(), machine.json("status")["trouble"]) == (set(), [])
    assert stale_marks(machine.entries()) == stale_marks(expected["entries"])


def test_check_keeps_its_marks_and_the_stored_anchors_still_work(second, shop):
    machine, expected = second
    # Counts are no longer checked, so that one mark clears.
    [count] = [result for result in expected["check"] if "4 migrations" in result["text"]]
    results = [one | {"state": "holds", "reason": ""} if one == count else one for one in expected["check"]]
    marks, ledger = stale_marks(expected["entries"]), sorted(machine.root.glob("ledger/*/*"))
    assert known_part(machine.json("check"), results) == results
    assert stale_marks(machine.entries()) == {
        key: mark for key, mark in marks.items() if mark != count["reason"]
    }
    assert len(sorted(machine.root.glob("ledger/*/*"))) == len(ledger) + 1

    git(shop, "revert", "--no-edit", "HEAD")
    git(shop, "rm", "Makefile", "src/cart.py")
    git(shop, "commit", "--message", "Remove the cart")
    machine.json("check")
    assert sorted(entry["text"] for entry in machine.entries() if "stale" in entry) == [
        "Call `cart_total(items, region)` once per request.",
        "Keep this module free of network calls.",
        "Run `make seed` to fill the database.",
        "`cart_total` in `src/cart.py` sums a basket.",
    ]
