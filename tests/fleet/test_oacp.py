"""One home, shared with the real `oacp` command."""

import json
import subprocess

import pytest
from dreamfold.fleet.message_format import TYPES
from support import program

PACKET = """\
findings:
  - {id: F-001, severity: P1, blocking: true, status: open, recommendation: Close every cursor}
"""


@pytest.fixture
def oacp(files, monkeypatch):
    monkeypatch.setenv("OACP_HOME", str(files.root))

    def run(*arguments):
        done = subprocess.run([program("oacp"), *map(str, arguments)], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout) if "--json" in arguments else done.stdout

    run("init", "shop", "--agents", "claude,codex,gemini")
    return run


def send(oacp, sender, to, type, body, *options):
    message = ["--from", sender, "--to", to, "--type", type, "--subject", "Refunds", "--body", body]
    return oacp("send", "shop", *message, *options, "--json")["message_id"]


def validate_all(files, oacp):
    messages = {path.name: path for path in files.root.glob("projects/*/agents/*/*box/**/*.yaml")}
    assert all(oacp("validate", path).startswith("OK") for path in messages.values())
    return len(messages)


def test_everything_we_send_passes_its_validator(files, oacp):
    for type in TYPES:
        files.send("codex", "claude", "no: #1 'é' 0123", type=type, body="key: value\n\n  - 日本語\n---\nend")
    broadcast = files.send(
        "codex", "claude,gemini", "yes", "--expires", "1h", "--pr", "#7", "--channel", "ops"
    )
    files.do("gemini", "reply", broadcast["id"], "--body", "  indented\n\ttab")
    files.do("claude", "handoff", "Finish", "--to", "gemini,codex", "--expires", "1h")
    files.do("claude", "task submit", "Migrate", "--to", "codex", "--budget", 10)
    files.sweep(3)
    assert validate_all(files, oacp) > len(TYPES) + 4
    listed = oacp("inbox", "shop", "--agent", "claude", "--json")["agents"][0]["messages"]
    assert {message["type"] for message in listed} >= set(TYPES)


def test_we_read_what_it_sends_and_ack_keeps_the_bytes(files, oacp):
    id = send(
        oacp, "codex", "claude,gemini", "question", "two\nlines: é", "--expires", "30m", "--related-pr", 7
    )
    [message] = files.do("claude", "inbox")
    assert (message["id"], message["body"], message["related_pr"]) == (id, "two\nlines: é", "7")
    [path] = files.root.glob("projects/shop/agents/claude/inbox/*.yaml")
    before = path.read_bytes(), path.stat().st_mtime_ns
    files.do("claude", "ack", id)
    moved = path.parent / "archive" / path.name
    assert (moved.read_bytes(), moved.stat().st_mtime_ns) == before


def test_it_asks_and_we_review(files, oacp):
    send(oacp, "codex", "claude", "review_request", "pr: 7\nbranch: refunds\ndiff_summary: Adds refunds")
    files.do("claude", "review feedback", "--finding", "Close every cursor")
    parent = ["--in-reply-to", files.do("codex", "inbox")[0]["id"]]
    send(
        oacp, "codex", "claude", "review_addressed", "commit_sha: abc\nchanges_summary: ok\nround: 1", *parent
    )
    send(oacp, "codex", "claude", "review_request", "pr: 7\nbranch: refunds\ndiff_summary: Closed")
    review = files.do("claude", "review lgtm")
    assert (review["state"], review["round"]) == ("lgtm", 2)
    listed = oacp("inbox", "shop", "--agent", "codex", "--json")["agents"][0]["messages"]
    assert "review_lgtm" in [message["type"] for message in listed]
    assert validate_all(files, oacp) == 5
    assert ["Close every cursor" in event for event in files.events()] == [True]


def test_we_ask_and_it_reviews(files, oacp):
    review = files.do("codex", "review request", "--to", "claude", "--summary", "Add refunds")
    files.write("projects/shop/packets/findings/20261102_refunds_claude_r1.yaml", PACKET)
    body = "findings_packet: packets/findings/20261102_refunds_claude_r1.yaml\nround: 1\nblocking_count: 1"
    send(oacp, "claude", "codex", "review_feedback", body, "--in-reply-to", review["id"])
    assert files.do("codex", "wait", "--thread", review["id"])[0]["type"] == "review_feedback"
    files.do("codex", "review addressed", "--summary", "Closed", "--commit", "abc")
    send(oacp, "claude", "codex", "review_lgtm", "quality_gate_result: pass\nmerge_ready: true")
    assert files.do("codex", "review show")["state"] == "lgtm"
    assert validate_all(files, oacp) == 5
    assert ["Close every cursor" in event for event in files.events()] == [True]


def test_review_that_it_ran_and_archived_alone_is_found(files, oacp):
    files.sweep(0)
    request = send(oacp, "codex", "claude", "review_request", "pr: 7\ndiff_summary: Adds refunds")
    send(oacp, "claude", "codex", "review_lgtm", "quality_gate_result: pass", "--in-reply-to", request)
    for path in list(files.root.glob("projects/shop/agents/*/inbox/*.yaml")):
        (path.parent / "archive").mkdir(exist_ok=True)
        path.rename(path.parent / "archive" / path.name)
    assert [review["state"] for review in files.do("codex", "review list", "--all")] == ["lgtm"]


def test_messages_between_sessions_pass_its_validator(files, oacp):
    files.do("claude:one", "review request", "--to", "claude", "--summary", "Add refunds")
    files.do("claude:two", "review lgtm")
    assert validate_all(files, oacp) == 2


def test_its_doctor_finds_no_error_in_a_project_that_we_made(files):
    files.send("codex", "claude")
    command = [program("oacp"), "doctor", "--project", "shop", "--oacp-dir", files.root, "--json"]
    report = json.loads(subprocess.run(command, capture_output=True, text=True).stdout)
    [workspace] = [category for category in report["categories"] if category["name"] == "Workspace"]
    assert {result["severity"] for result in workspace["results"]} == {"ok"}
