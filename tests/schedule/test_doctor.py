"""`status` and `doctor`: a healthy home passes, and each kind of damage is named with its remedy."""

import json
import os
import shutil
import sqlite3
from functools import partial
from pathlib import Path

import pytest
from dreamfold.memory import local_layout
from dreamfold.memory.errors import DreamfoldError
from dreamfold.memory.home import health, locked
from support import Machine, git
from sync.remotes import delete_line, learn

FACTS = "projects/shop/memory/project_facts.md"
PASSWORD_URL = "postgres://app:s3cr3tPassw0rd@db/app"
FOREIGN_EVENT = f"---\ntype: decision\ndate: 2026-11-02\n---\nUse {PASSWORD_URL}\n"

pytestmark = pytest.mark.usefixtures("tools")


@pytest.fixture
def used(machine):
    machine.remember("Prices are stored in cents.")
    machine.dream()
    return machine


def doctor(machine):
    """The exit code and the problems found. The schedule is ignored, since most tests install none."""
    result = machine.run("doctor", "--json")
    findings = json.loads(result.out)["findings"]
    assert all(found["remedy"] for found in findings if found["level"] != "ok")
    return result.code, [
        (found["level"], found["subject"], found["message"])
        for found in findings
        if found["level"] != "ok" and found["subject"] != "schedule"
    ]


def append(machine, file, text):
    machine.write(file, machine.read(file) + text)


def first_run(machine):
    return min((machine.root / "ledger").rglob("*.jsonl"))


def test_a_new_home_and_a_used_one_are_healthy(machine, tools):
    assert doctor(machine) == (0, [])
    machine.remember("Prices are stored in cents.")
    machine.dream()
    tools.add("crontab")
    machine.json("schedule", "install")
    assert machine.run("doctor").out.endswith("All is well.\n")


class WithoutFts5(sqlite3.Connection):
    def execute(self, statement, *values):
        if "fts5" in statement:
            raise sqlite3.OperationalError("no such module: fts5")
        return super().execute(statement, *values)


def test_sqlite_without_fts5_is_a_fault_that_init_and_the_dream_name(used, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=WithoutFts5))
    cause = "this Python's SQLite has no FTS5, which the index needs"
    assert doctor(used) == (1, [("fault", "sqlite", cause)])
    used.remember("Backups run nightly.")
    for result in (used.run("dream"), Machine(tmp_path / "new").run("init")):
        assert result.code == 1 and cause in result.err and "reinstall" in result.err


def test_doctor_discards_the_caches_that_are_quick_to_rebuild(used):
    for name in local_layout.CACHES:
        (used.home.local / name).write_text("damaged")
    assert doctor(used) == (0, [])
    left = {name for name in local_layout.CACHES if (used.home.local / name).exists()}
    assert left == {local_layout.INDEX, *local_layout.SLOW_CACHES}


@pytest.mark.parametrize("command", ["status", "doctor"])
def test_a_missing_home_is_named_and_not_made(tmp_path, command):
    result = Machine(tmp_path / "nowhere").run(command)
    assert (result.code, "dreamfold init" in result.err) == (1, True)
    assert not (tmp_path / "nowhere").exists()


def test_doctor_changes_no_memory(used):
    used.remember("Invoices are numbered per year.")

    def memory():
        files = (path for path in used.root.rglob("*") if path.is_file() and ".dreamfold" not in path.parts)
        return {path: path.read_bytes() for path in files}

    before = memory()
    assert doctor(used) == (0, [])
    assert memory() == before


def test_doctor_rebuilds_a_damaged_index(used):
    [index] = [path for path in used.home.local.glob("index*") if path.suffix in (".db", ".sqlite")]
    index.write_bytes(b"not a database")
    assert doctor(used) == (0, [])
    assert index.read_bytes().startswith(b"SQLite format")
    assert "cents" in used.run("brief", "--project", "shop").out


def make_link(machine):
    (machine.root / "org-memory/notes.md").symlink_to(machine.root / FACTS)


def raise_format(machine):
    run = first_run(machine)
    run.write_text(run.read_text().replace('"format":2', '"format":99', 1))


def lose_a_run(machine):
    machine.json("edit", machine.entries()[0]["id"], "Prices are stored in whole cents.")
    first_run(machine).unlink()


DAMAGE = [
    ("fault", "settings", "config.toml", lambda m: append(m, ".dreamfold/config.toml", "dream_at = [\n")),
    ("warning", "settings", '"remot"', lambda m: append(m, ".dreamfold/config.toml", 'remot = "x"\n')),
    ("warning", "settings", "secret", lambda m: m.home.configure(remote=PASSWORD_URL)),
    ("fault", "ledger", "damaged", lambda m: first_run(m).write_bytes(first_run(m).read_bytes()[:-9])),
    ("fault", "ledger", "format 99", raise_format),
    ("warning", "ledger", "copy.jsonl", lambda m: m.write("ledger/2026-01/copy.jsonl", "{}")),
    ("warning", "ledger", "missing", lose_a_run),
    ("fault", "files", f"{FACTS} contains a secret", lambda m: append(m, FACTS, f"- Use {PASSWORD_URL}\n")),
    ("fault", "files", "notes.md is a link", make_link),
    (
        "warning",
        "files",
        "markers",
        lambda m: append(m, FACTS, "<<<<<<< HEAD\n- A\n=======\n- B\n>>>>>>> x\n"),
    ),
    (
        "warning",
        "files",
        "conflict copy",
        lambda m: m.write("org-memory/rules (conflicted copy).md", "- A\n"),
    ),
    ("fault", "events", "open.md", lambda m: m.write("org-memory/events/open.md", "---\ntype: rule\n")),
    ("warning", "events", "secret", lambda m: m.write("org-memory/events/db.md", FOREIGN_EVENT)),
    ("warning", "home", ".git", lambda m: git(m.root, "init", "--quiet")),
    ("warning", "judge", "claude", lambda m: m.home.configure(judge="claude")),
    ("fault", "dream", "no room", lambda m: health.note_failure(m.home, "dream", DreamfoldError("no room"))),
]


@pytest.mark.parametrize(("level", "subject", "words", "damage"), DAMAGE, ids=[row[2] for row in DAMAGE])
def test_damage_is_named_once_with_its_remedy(used, level, subject, words, damage):
    damage(used)
    code, [(found_level, found_subject, message)] = doctor(used)
    assert (code, found_level, found_subject) == (int(level == "fault"), level, subject)
    assert words in message
    assert all("s3cr3t" not in "".join(used.run(command)[1:]) for command in ("doctor", "status"))


@pytest.mark.parametrize(
    ("place", "service"),
    [
        ("Dropbox/memory", "Dropbox"),
        ("Library/CloudStorage/Dropbox/memory", "Dropbox"),
        ("Library/Mobile Documents/com~apple~CloudDocs/memory", "iCloud"),
        ("Documents/memory", "iCloud"),
        ("Library/CloudStorage/OneDrive-Personal/memory", "OneDrive"),
        ("code/dropbox-client/memory", None),
    ],
)
def test_a_home_in_a_cloud_folder_is_warned_of_even_through_a_link(place, service):
    (Path.home() / "Library/Mobile Documents/com~apple~CloudDocs/Documents").mkdir(parents=True)
    (Path.home() / place).mkdir(parents=True)
    (link := Path.home() / "dreamfold").symlink_to(Path.home() / place)
    code, found = doctor(Machine(link).init())
    assert code == 0
    assert [f"inside {service}," in message for _, _, message in found] == ([True] if service else [])


def test_missing_git_is_a_fault_only_with_a_remote(machine, tools):
    (tools.folder / "git").unlink()
    assert doctor(machine)[0] == 0
    machine.home.configure(remote="git@example.com:me/memory.git")
    assert [found[:2] for found in doctor(machine)[1]] == [("fault", "git")]


def test_missing_models_are_a_warning(machine, monkeypatch, tmp_path):
    monkeypatch.delenv("DREAMFOLD_MODELS")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "empty"))
    code, found = doctor(machine)
    assert (code, [one[:2] for one in found]) == (0, [("warning", "models")])
    assert machine.json("status")["models"] == "missing"


def test_status_counts_what_the_home_holds(used):
    used.remember("Invoices are numbered per year.")
    used.remember("The blog is built with Hugo.", project="blog")
    status = used.json("status")
    assert (status["entries"], status["pending"], status["questions"], status["trouble"]) == (1, 2, 0, [])
    assert [tuple(layer.values()) for layer in status["layers"]] == [
        (None, 0, 0, False),
        ("blog", 0, 1, False),
        ("shop", 1, 1, False),
    ]
    assert status["last_dream"] and not status["last_sync"]
    assert "2 events for the next dream" in used.run("status").out


def test_status_names_a_held_file_once_before_and_after_sync_fails_on_it(laptop):
    append(laptop, "org-memory/facts.md", f"- Use {PASSWORD_URL}\n")
    assert laptop.run("status").out.count("facts.md contains a secret") == 1
    assert laptop.run("sync").code == 1
    assert laptop.run("status").out.count("facts.md contains a secret") == 1


def test_status_and_doctor_answer_while_a_dream_holds_the_lock(used):
    with locked(used.home):
        assert used.json("status")["entries"] == 1
        assert doctor(used) == (0, [])


def test_a_failing_sync_shows_everywhere_until_it_works(laptop, remote):
    def told():
        commands = (["status"], ["doctor"], ["brief", "--project", "shop"])
        return ["sync has been failing" in laptop.run(*command).out for command in commands]

    laptop.remember("Prices are stored in cents.")
    shutil.move(remote, away := remote.with_name("away"))
    assert laptop.run("sync").code == 1
    assert told() == [True] * 3
    assert doctor(laptop)[0] == 1
    os.rename(away, remote)
    laptop.sync()
    assert told() == [False] * 3


def actions(machine, subject):
    findings = json.loads(machine.run("doctor", "--json").out)["findings"]
    return [(found["action"], found["target"]) for found in findings if found["subject"] == subject]


def test_a_line_deleted_by_hand_is_told_with_its_way_back(used):
    used.remember("Invoices are numbered per year.")
    used.dream()
    [entry] = [one["id"] for one in used.entries() if "cents" in one["text"]]
    delete_line(used, FACTS, "cents")
    assert "stored in cents" in used.run("status").out
    assert (doctor(used), actions(used, "deleted")) == ((0, []), [("bring-back", entry)])
    used.json("bring-back", entry)
    assert used.json("status")["deleted"] == []


@pytest.mark.parametrize("damage", [Path.unlink, lambda run: run.write_text("{")])
def test_sync_is_offered_for_a_ledger_file_that_it_can_restore(laptop, damage):
    learn(laptop, "Prices are stored in cents.")
    laptop.sync()
    damage(first_run(laptop))
    assert actions(laptop, "ledger") == [("sync", "")]
    assert "ledger" in "".join(laptop.run("status")[1:])
    laptop.sync()
    assert doctor(laptop) == (0, [])


def test_status_names_a_conflict_copy(used):
    used.write(FACTS.replace(".md", " (conflicted copy).md"), used.read(FACTS))
    [trouble] = used.json("status")["trouble"]
    assert f"conflict copy of {FACTS}" in trouble["message"]


def test_a_fleet_server_that_is_away_is_a_fault(machine, tmp_path):
    machine.home.configure(fleet_url=f"unix://{tmp_path}/no-server.sock")
    code, found = doctor(machine)
    assert (code, [one[:2] for one in found]) == (1, [("fault", "fleet")])
    assert [trouble["message"] for trouble in machine.json("status")["trouble"]] == [found[0][2]]


def test_a_model_that_does_not_load_is_named(machine, monkeypatch, tmp_path):
    monkeypatch.delenv("DREAMFOLD_MODELS")
    (folder := tmp_path / "my-model").mkdir()
    for name in ("config.json", "tokenizer.json", "model.onnx"):
        (folder / name).write_text("cut off")
    machine.home.configure(embedding_model=str(folder))
    [(level, subject, message)] = doctor(machine)[1]
    assert (level, subject, "my-model" in message) == ("warning", "models", True)
