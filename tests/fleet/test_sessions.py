"""`claude:one` and `claude:two` are two sessions of one agent."""

import pytest
from dreamfold.fleet import inbox, locks
from dreamfold.fleet.fleet import Fleet
from dreamfold.fleet.names import tag_of
from dreamfold.fleet.waiting import new_mail
from dreamfold.memory.errors import ConflictError


def later(crew, agent, session):
    return Fleet(crew.home, "shop", agent, session=tag_of(session), ahead=3600)


def test_session_holds_its_own_locks_and_tasks(crew):
    crew.do("lead", "task submit", "Migrate")
    lease = crew.do("claude:one", "task claim")["lease_id"]
    assert crew.do("claude:one", "lock acquire", "plan")["holder"] == "claude"
    for command in (
        ("lock release", "plan"),
        ("lock renew", "plan"),
        ("segment write", "plan", "--text", "t", "--version", 0),
        ("task complete", 1, "--report", "Done"),
    ):
        assert "another session" in crew.refusal("claude:two", *command)
    crew.do("claude:one", "lock renew", "plan")
    crew.do("claude:restarted", "task complete", 1, "--report", "Done", "--lease-id", lease)
    assert crew.do("claude", "lock release", "plan")["holder"] == ""


def test_lease_that_one_session_lost_does_not_stop_another(crew):
    crew.do("claude:one", "lock acquire", "plan")
    locks.acquire(later(crew, "claude", "two"), "plan")
    assert locks.write_segment(later(crew, "claude", "two"), "plan", "fresh", 0).version == 1
    with pytest.raises(ConflictError, match="expired"):
        locks.write_segment(later(crew, "claude", "one"), "plan", "stale", 1)
    assert locks.release(later(crew, "claude", "one"), "plan").session == tag_of("two")


def test_session_is_detected_from_the_runtime(files, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "one")
    files.json("fleet", "lock", "acquire", "deploy", "--project", "shop")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "two")
    assert "another session" in files.run("fleet", "lock", "release", "deploy", "--project", "shop").err


def test_claude_asks_claude_for_a_review(crew):
    crew.do("claude:one", "review request", "--to", "claude", "--summary", "Add refunds")
    assert (crew.subjects("claude:one"), crew.subjects("claude:two")) == ([], ["Add refunds"])
    assert "other side" in crew.refusal("claude:one", "review lgtm")
    crew.do("claude:two", "review feedback", "--finding", "Close every cursor")
    assert (crew.subjects("claude:one"), crew.subjects("claude:two")) == (["1 finding: Add refunds"], [])
    assert "other side" in crew.refusal("claude:two", "review addressed", "--summary", "Closed")
    crew.do("claude:one", "review addressed", "--summary", "Closed")
    assert crew.subjects("claude:one") == crew.subjects("claude:three") == []
    assert crew.do("claude:two", "review lgtm")["state"] == "lgtm"
    assert crew.subjects("claude:one") == ["LGTM: Add refunds"]


def test_one_session_can_be_asked_by_its_address(crew):
    crew.do("claude:two", "register")
    [address] = crew.do("codex", "agents")[0]["sessions"]
    assert address in crew.refusal("codex", "review request", "--to", "claude@gone", "--summary", "s", code=2)
    crew.do("claude:one", "review request", "--to", address, "--summary", "Add refunds")
    assert crew.subjects("claude:three") == []
    assert f"was requested from {address}" in crew.refusal("claude:three", "review lgtm")
    assert crew.do("claude:two", "review lgtm")["state"] == "lgtm"


def test_answer_goes_to_the_session_that_asked_and_later_to_any(crew):
    asked = crew.send("codex:one", "claude")
    crew.do("claude", "reply", asked["id"], "--body", "Yes.")
    other = crew.attempt("codex:two", "inbox")
    assert "No messages" in other.out and "--all-sessions" in other.err
    assert new_mail(crew.home, "shop", "codex", "two") == []
    assert crew.subjects("codex:one") == crew.subjects("codex") == ["Re: Hello"]
    assert len(crew.do("codex:two", "inbox", "--all-sessions")) == 1
    assert len(inbox.check(later(crew, "codex", "two"))) == 1


def test_only_one_session_takes_a_handoff(crew):
    id = crew.do("claude", "handoff", "Finish refunds", "--to", "codex")["id"]
    assert crew.subjects("codex:one") == crew.subjects("codex:two") == ["Finish refunds"]
    assert crew.do("codex:one", "ack", id) == crew.do("codex:one", "ack", id)
    assert "has taken this handoff" in crew.refusal("codex:two", "ack", id)
