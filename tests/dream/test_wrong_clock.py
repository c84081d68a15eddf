"""A dream whose clock is ahead closes no question for good."""

import pytest
from trust.steps import doubt, overheard


def dream_ahead(machine):
    machine.run("review")
    machine.dream("--now", "2090-01-01")


@pytest.mark.parametrize("ask", [doubt, lambda machine: overheard(machine, "Always use pnpm.")])
def test_the_next_dream_reopens_what_expired_too_soon(machine, ask):
    asked = ask(machine)
    for _ in range(2):
        dream_ahead(machine)
        assert machine.json("review") == []
        machine.dream()
        assert [question["id"] for question in machine.json("review")] == [asked]
    assert machine.dream()["run"] is None


def test_a_reopened_candidate_that_is_rejected_stays_rejected(machine):
    asked = overheard(machine, "Always use pnpm.")
    dream_ahead(machine)
    machine.dream()
    machine.json("answer", asked, "reject")
    machine.dream()
    assert machine.json("review") == []


def test_a_question_that_is_too_old_by_the_right_clock_stays_closed(machine):
    doubt(machine)
    dream_ahead(machine)
    assert machine.dream("--now", "2080-01-01")["run"] is None


def test_reopening_does_not_undo_an_answer_from_another_machine(laptop, mini):
    asked = doubt(laptop)
    dream_ahead(laptop)
    laptop.sync()
    mini.sync()
    mini.json("answer", asked, "distinct")
    mini.sync()
    # A run of its own makes the laptop's next one come after the answer in the ledger.
    laptop.write("org-memory/facts.md", "- Use make.\n")
    laptop.dream()
    laptop.sync()
    assert laptop.json("review") == []
