"""The forecast is exact: a brief has the same entries before and after a dream that uses no model."""

import itertools
import re

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import Machine

FACTS = "projects/shop/memory/project_facts.md"
SUBJECTS = (
    "The dev server listens on port {}.",
    "The worker pool has {} threads.",
    "Carts expire after {} hours.",
)
_homes = itertools.count()

statements = st.builds(str.format, st.sampled_from(SUBJECTS), st.sampled_from((12, 40, 7100)))
days = st.sampled_from(("", "", "2026-01-05", "2026-02-05", "2062-01-05"))
moves = st.one_of(
    st.tuples(st.just("remember"), statements, days),
    st.tuples(st.just("wrap-up"), statements, statements),
    st.tuples(st.sampled_from(("supersedes", "same", "distinct", "type")), statements, st.integers(0, 9)),
    st.tuples(st.sampled_from(("dream", "forget", "delete", "stale save")), st.none(), st.integers(0, 9)),
)


def believed(machine):
    return sorted(entry["text"] for entry in machine.json("brief", "--project", "shop")["entries"])


def play(machine, move, first, second, versions):
    entries = machine.entries("--project", "shop")
    some = entries[second % len(entries)]["id"] if entries and isinstance(second, int) else None
    text = machine.read(FACTS) if (machine.root / FACTS).exists() else "# Facts\n\n"
    versions.append(text)
    if move == "remember":
        machine.remember(first, *(("--at", second) if second else ()))
    elif move == "wrap-up":
        machine.json("wrap-up", "--project", "shop", "--items", f'["{first}", "{second}"]')
    elif move == "dream":
        machine.dream()
    elif move == "type":
        machine.write(FACTS, f"{text}- {first}\n")
    elif move == "delete":
        machine.write(FACTS, re.sub(r"(?m)^- .*\n", "", text, count=1))
    elif move == "stale save":
        machine.write(FACTS, versions[second % len(versions)])
    elif some and move == "forget":
        machine.run("forget", some)
    elif some and move == "supersedes":
        machine.remember(first, supersedes=some)
    elif some:
        machine.json("relate", machine.remember(first), move, some)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(moves, min_size=3, max_size=10))
def test_the_brief_before_a_dream_believes_what_the_brief_after_it_does(tmp_path, history):
    machine, versions = Machine(tmp_path / str(next(_homes))).init(), []
    for move in history:
        play(machine, *move, versions)
    before = believed(machine)
    (machine.root / ".dreamfold" / "forecast").unlink(missing_ok=True)
    assert believed(machine) == before
    machine.dream()
    assert believed(machine) == before


def agrees(machine):
    before = believed(machine)
    machine.dream()
    assert believed(machine) == before
    return before


def test_a_forgotten_entry_that_is_said_again_is_not_briefed(machine):
    entry = machine.remember("Backups run nightly.")
    machine.dream()
    machine.json("forget", entry)
    machine.remember("Backups run nightly.")
    assert agrees(machine) == []


def test_an_update_dated_in_the_future_hides_nothing(machine):
    machine.remember("The pool size is 4.")
    machine.dream()
    machine.remember("The pool size is 8.", at="2099-01-01")
    assert agrees(machine) == ["The pool size is 4.", "The pool size is 8."]


def test_sibling_lines_of_an_import_are_both_briefed(machine, tmp_path):
    (tmp_path / "CLAUDE.md").write_text("- The pool size is 4.\n- The pool size is 8.\n")
    machine.json("import", tmp_path / "CLAUDE.md", "--project", "shop")
    assert len(agrees(machine)) == 2


def test_what_the_loss_guard_will_hold_back_is_still_briefed(machine):
    topics = ("Mail", "Search", "Billing", "Storage", "Login", "Export")
    old = [machine.remember(f"{topic} belongs to the {topic.lower()} team.") for topic in topics]
    machine.dream()
    for number, entry in enumerate(old):
        machine.remember(f"Nothing of part {'abcdef'[number] * 4} is left.", supersedes=entry)
    assert {f"{topic} belongs to the {topic.lower()} team." for topic in topics} <= set(agrees(machine))


def test_a_doubt_can_be_answered_before_the_dream_asks_it(machine):
    machine.remember("The pool size is 4.")
    machine.dream()
    machine.remember("The pool size is 8.", at="2099-01-01")
    [doubt] = machine.json("brief", "--project", "shop")["entries"][0]["doubts"]
    machine.json("answer", doubt["question"], "update")
    assert agrees(machine) == ["The pool size is 8."]
