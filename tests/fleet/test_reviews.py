import time
from datetime import timedelta

import pytest

UTC = "P1 refund.py:40 Store every timestamp in UTC // this one is local"


def request(crew, *options, pr=31):
    return crew.do(
        "codex", "review request", "--to", "claude", "--summary", "Add refunds", "--pr", pr, *options
    )


def test_loop_reaches_lgtm_and_only_fixed_findings_become_events(crew):
    request(crew)
    result = crew.attempt("claude", "review feedback", "--finding", UTC, "--finding", "P2 Prefer enums")
    assert (result.code, result.err, crew.events()) == (0, "", [])
    second = crew.do("codex", "review addressed", "--summary", "UTC now", "--wont-fix", "F-002")
    assert (second["state"], second["round"], second["turn"]) == ("in_review", 2, "claude")
    assert crew.do("claude", "review lgtm", "#31")["state"] == "lgtm"
    findings = crew.do("codex", "review show")["findings"]
    assert [(f["status"], f["line"]) for f in findings] == [("fixed", "40"), ("wont_fix", "")]
    assert (crew.subjects("claude"), crew.subjects("codex")) == ([], ["LGTM: Add refunds"])
    crew.sweep(1)
    [event] = crew.events()
    assert "Store every timestamp in UTC" in event


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (("codex", "review lgtm"), "only claude can send lgtm"),
        (("codex", "review addressed", "--summary", "s"), "waits for feedback or lgtm from claude"),
        (("codex", "review request", "--to", "claude", "--summary", "s", "--pr", 31), "out of turn"),
        (
            (
                "codex",
                "send",
                "--to",
                "claude",
                "--type",
                "review_lgtm",
                "--pr",
                31,
                "--subject",
                "s",
                "--body",
                "b",
            ),
            "only claude can send lgtm",
        ),
    ],
)
def test_step_out_of_turn_is_refused_with_the_reason(crew, command, reason):
    request(crew)
    assert reason in crew.refusal(*command)
    assert crew.subjects("claude") == ["Add refunds"]


def test_round_limit_escalates_to_the_supervisor(crew):
    crew.do("codex", "register", "--supervisor", "lead")
    request(crew)
    crew.do("claude", "review feedback", "--finding", UTC)
    crew.do("codex", "review addressed", "--summary", "Tried")
    assert crew.do("claude", "review feedback", "--finding", "P0 Never drop a table")["state"] == "escalated"
    assert "is over" in crew.refusal("codex", "review addressed", "--summary", "Again")
    crew.sweep(1)
    assert crew.subjects("lead") == ["ESCALATED: Add refunds"]


def test_two_open_reviews_are_told_apart(crew):
    request(crew, pr=31)
    request(crew, pr=32)
    assert "several reviews match" in crew.refusal("claude", "review lgtm", code=2)
    crew.do("claude", "review lgtm", 31)
    assert [review["pr"] for review in crew.do("codex", "review list")] == ["32"]


def test_one_machine_asks_another_through_the_server(streams, new_crew, server, monkeypatch):
    monkeypatch.setenv("DREAMFOLD_FLEET_URL", server)
    mini = new_crew("mini")
    request(streams)
    mini.do("claude", "review feedback", "--finding", UTC)
    assert streams.do("codex", "review show")["findings"][0]["evidence"] == "this one is local"
    streams.do("codex", "review addressed", "--summary", "UTC now")
    assert mini.do("claude", "review lgtm")["state"] == "lgtm"
    assert len(streams.events() + mini.events()) == 1


def fix_a_finding(crew, pr=31):
    request(crew, pr=pr)
    crew.do("claude", "review feedback", "--finding", UTC)
    crew.do("codex", "review addressed", "--summary", "UTC now")
    crew.do("claude", "review lgtm")


def test_finding_is_proposed_once_and_becomes_a_rule_only_when_a_person_accepts_it(crew):
    for pr in (1, 2, 3):
        fix_a_finding(crew, pr)
        crew.dream()
    brief = crew.run("brief", "--project", "shop").out
    assert "UTC" not in brief and "Waiting: 1 question" in brief
    [question] = crew.json("review")
    assert "code review (shop PR #1)" in question["question"] and "quote" not in question
    assert question["needs_a_person"]
    crew.json("decide", question["id"], "accept")
    [rule] = crew.entries("--kind", "rule")
    assert (rule["text"], rule["project"], rule["status"]) == (
        "Store every timestamp in UTC",
        "shop",
        "active",
    )
    assert "by_model" not in rule


def test_unconfirmed_finding_leaves_the_brief_and_then_the_review(files, time_machine):
    fix_a_finding(files)
    time_machine.move_to(time.time() + 15 * 86400)
    files.dream()
    assert "Waiting" not in files.run("brief", "--project", "shop").out
    [candidate] = files.entries("--kind", "rule")
    time_machine.shift(timedelta(days=31))
    files.dream()
    assert files.json("review") == []
    files.json("bring-back", candidate["id"])
    assert len(files.json("review")) == 1


def test_escalated_review_stays_in_sight_until_it_is_closed(crew):
    request(crew, "--rounds", 1)
    crew.do("claude", "review feedback", "--finding", UTC)
    advice = crew.attempt("codex", "inbox").out
    assert "review close" in advice and "review addressed" not in advice
    assert [review["state"] for review in crew.do("codex", "review list")] == ["escalated"]
    assert '"Add refunds" is escalated' in crew.run("fleet", "status").out
    assert "only by its author, its reviewer" in crew.refusal("gemini", "review close")
    crew.do("human", "review close", 31, "--summary", "Merge it as it is")
    assert crew.do("codex", "review list") == crew.json("fleet", "status")[0]["reviews"] == []
    assert crew.subjects("codex") == crew.subjects("claude") == ["CLOSED: Add refunds"]


def test_asking_again_ends_the_escalated_review_of_that_change(crew):
    request(crew, "--rounds", 1)
    crew.do("claude", "review feedback", "--finding", UTC)
    again = request(crew)
    assert [review["id"] for review in crew.do("codex", "review list")] == [again["id"]]


def test_review_that_nobody_answers_expires(crew):
    request(crew, "--expires", "1h")
    crew.sweep(2)
    assert [review["state"] for review in crew.do("codex", "review list", "--all")] == ["expired"]


def test_private_projects_findings_stay_in_it(files):
    files.write("projects/shop/.private", "")
    request(files)
    files.do("claude", "review feedback", "--finding", UTC)
    files.do("codex", "review addressed", "--summary", "UTC now")
    assert len(files.events()) == 1 and not (files.root / "org-memory").exists()
