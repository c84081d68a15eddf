"""Scopes, procedures, branches and times decide which statements can outdate each other."""

import json

import pytest
from dreamfold.memory.attributes import Attributes
from support import git

OLD, NEW = "The API server listens on port 7100.", "The API server listens on port 7300."
STEPS = "1. Bump the version.\n2. Tag it:\n\n   ```sh\n   git tag v1  # signed\n\n   git push --tags\n   ```"


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    git(tmp_path, "init", "--quiet", "--initial-branch=main", "shop")
    git(tmp_path / "shop", "commit", "--quiet", "--allow-empty", "-m", "Start")
    monkeypatch.chdir(tmp_path / "shop")
    return tmp_path / "shop"


def briefed(machine):
    return sorted(entry["text"] for entry in machine.json("brief")["entries"])


@pytest.mark.parametrize(
    ("one", "other", "may_overlap"),
    [
        ("web/**", "api/**", False),
        ("*.css", "*.py", False),
        ("api", "api-v2/main.py", False),
        ("api/**", "api/auth/*.py", True),
        ("*.py", "api/**", True),
        ("api", "**/*.py", True),
        ("src/*.{ts,tsx}", "src/*.ts", True),
    ],
)
def test_globs_exclude_each_other_only_where_no_path_can_match_both(one, other, may_overlap):
    assert Attributes(paths=(one,)).may_apply_with(Attributes(paths=(other,))) is may_overlap
    assert Attributes(paths=(other,)).may_apply_with(Attributes(paths=(one,))) is may_overlap


@pytest.mark.parametrize(
    ("path", "texts", "questions"),
    [("web/**", [OLD, NEW], 0), ("api/**", [NEW], 0), ("api/v2/**", [OLD, NEW], 1)],
)
def test_only_a_statement_of_the_same_scope_replaces(machine, path, texts, questions):
    machine.remember(OLD, path="api/**")
    machine.remember(NEW, path=path)
    machine.dream()
    assert (machine.texts(), len(machine.json("review"))) == (texts, questions)


def test_each_machine_keeps_its_own_fact(laptop, mini):
    for machine, text in ((laptop, OLD), (mini, NEW)):
        machine.remember(text, "--this-machine")
        machine.dream()
        machine.sync()
    laptop.sync()
    assert {entry["machine"]: entry["text"] for entry in laptop.entries()} == {"laptop": OLD, "mini": NEW}
    assert laptop.json("review") == []


def test_statements_of_one_wrap_up_all_hold(machine):
    machine.json("wrap-up", "--items", json.dumps([OLD, NEW]), "--project", "shop")
    machine.dream()
    assert machine.texts() == [OLD, NEW] and machine.json("review") == []


@pytest.mark.parametrize("gap", ["\n", "\n\n", "\r\n\r\n"])
def test_a_list_after_a_colon_is_kept_as_steps(laptop, mini, gap):
    laptop.remember(f"To cut a release:{gap}{STEPS}\n\nI found this out the hard way.")
    laptop.dream()
    laptop.sync()
    mini.sync()
    assert [(entry["text"], entry["steps"]) for entry in mini.entries()] == [("To cut a release:", STEPS)]


def test_a_repeat_adds_its_cues_pin_and_steps_and_other_steps_are_asked_about(machine):
    machine.remember("To cut a release:", cue="ship it")
    machine.remember("To cut a release:", "--pin", cue="put out", steps=STEPS)
    machine.dream()
    [entry] = machine.entries()
    assert (entry["cues"], entry["pinned"], entry["steps"]) == (["ship it", "put out"], True, STEPS)
    machine.remember("To cut a release:", steps="1. Press the button.")
    assert machine.dream()["questions"] == 1 and len(machine.entries()) == 2


def test_a_branch_outdates_the_default_branch_only_there_until_it_is_squashed(machine, checkout):
    machine.json("remember", OLD)
    git(checkout, "checkout", "--quiet", "-b", "spike")
    (checkout / "server.toml").write_text("port = 7300\n")
    git(checkout, "add", ".")
    git(checkout, "commit", "--quiet", "-m", "Move the port")
    machine.json("remember", NEW)
    machine.json("remember", "Never log a token.", "--kind", "rule")
    machine.dream()
    assert {entry["text"]: entry.get("branch") for entry in machine.entries()} == {
        OLD: None,
        NEW: "spike",
        "Never log a token.": None,
    }
    assert OLD not in briefed(machine)
    git(checkout, "checkout", "--quiet", "main")
    assert OLD in briefed(machine)

    git(checkout, "merge", "--quiet", "--squash", "spike")
    git(checkout, "commit", "--quiet", "-m", "Squashed")
    git(checkout, "branch", "--quiet", "-D", "spike")
    machine.dream()
    assert machine.texts() == ["Never log a token.", NEW]
    assert not any("branch" in entry for entry in machine.entries())


@pytest.mark.parametrize("dreams_between", [False, True])
def test_a_repeat_dated_far_ahead_does_not_hide_the_true_update(machine, dreams_between):
    for text, day in ((OLD, "2026-01-05"), (OLD, "2062-01-06"), (NEW, "2026-01-07")):
        machine.remember(text, at=day)
        if dreams_between:
            machine.dream()
    machine.dream()
    assert machine.texts() == [NEW] and machine.json("review") == []


def test_a_dream_whose_clock_was_ahead_ends_nothing_for_good(machine):
    machine.remember("Deploys are frozen.", at="2026-01-01", until="2026-06-01")
    machine.dream("--now", "2027-01-02")
    assert machine.texts() == []
    machine.dream("--now", "2026-01-03")
    assert machine.texts() == ["Deploys are frozen."]


def test_a_doubt_that_nobody_settles_lapses_and_both_stay(machine):
    machine.remember(OLD, path="api/**", at="2026-01-01")
    machine.remember(NEW, at="2026-01-02")
    machine.dream("--now", "2026-01-03")
    machine.dream("--now", "2090-01-01")
    assert len(machine.json("review")) == 1
    assert "may conflict" in machine.run("brief", "--project", "shop", "--session", "s1").out
    machine.dream("--now", "2090-02-01")
    assert machine.texts() == [OLD, NEW] and machine.json("review") == []
