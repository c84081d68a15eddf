"""The dream with a language model as its last tier. How the model is called is tested with the judge."""

import json

import pytest
from dreamfold.memory.matching.llm import judge as language_model

NAMES = ["mailer", "indexer", "gateway", "scheduler", "importer", "renderer"]


@pytest.fixture
def doubtful(machine, monkeypatch):
    """A home with a question about each of six entries, and a judge that gives the verdict in `says`."""
    machine.says, machine.sent = "unsure", []

    def consult(pairs, settings):
        machine.sent += pairs
        return [machine.says] * len(pairs), []

    monkeypatch.setattr(language_model, "consult", consult)
    for size, at in ((4, "2026-03-01"), (8, "2026-03-09")):
        items = [{"text": f"The {name} pool size is {size}.", "at": at} for name in NAMES]
        machine.json("wrap-up", "--project", "shop", "--items", json.dumps(items))
    # To this dream the later values lie in the future, so it asks.
    assert machine.dream("--now", "2026-03-02")["questions"] == 6
    machine.json("config", "judge", "claude")
    return machine


def test_verdicts_settle_questions_up_to_the_daily_cap(doubtful):
    doubtful.says = "update"
    doubtful.json("config", "judge_cap", "4")
    before = doubtful.curated()
    assert doubtful.dream("--now", "2026-03-10")["replaced"] == 4
    assert doubtful.dream("--now", "2026-03-10T12:00")["run"] is None
    assert (len(doubtful.sent), len(doubtful.json("review"))) == (4, 2)
    doubtful.json("undo")
    assert doubtful.curated() == before


def test_an_unsure_model_leaves_the_questions_and_is_not_asked_again_next_day(doubtful):
    for day in (10, 11):
        assert doubtful.dream("--now", f"2026-03-{day}")["run"] is None
    assert len(doubtful.sent) == len(doubtful.json("review")) == 6


def test_questions_whose_call_failed_are_asked_again_by_the_next_dream(doubtful):
    doubtful.says = None
    assert doubtful.dream("--now", "2026-03-10")["run"] is None
    doubtful.says = "update"
    assert doubtful.dream("--now", "2026-03-10T12:00")["replaced"] == 6


def test_a_dry_run_calls_no_model(doubtful):
    doubtful.dream("--dry-run")
    assert doubtful.sent == []
