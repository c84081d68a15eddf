import subprocess
import sys
import threading

import pytest
from dreamfold.fleet import inbox
from dreamfold.fleet.message_format import Message, read_message, write_message
from dreamfold.fleet.text import READ_LIMIT, plain
from dreamfold.fleet.waiting import new_mail, waiting_lines
from dreamfold.memory.wording import count_tokens
from hypothesis import given
from hypothesis import strategies as st
from support import DREAMFOLD

INBOX = "projects/shop/agents/claude/inbox"


@pytest.mark.parametrize(
    ("sender", "to"), [("codex", "claude"), ("claude-code", "coder"), ("reviewer", "reviewee"), ("a", "b")]
)
def test_first_message_needs_no_registration(machine, sender, to):
    options = ["--from", sender, "--to", to, "--type", "question", "--subject", "Port?", "--body", "no"]
    sent = machine.json("fleet", "send", "--project", "shop", *options)
    [got] = machine.json("fleet", "inbox", "--project", "shop", "--agent", to)
    assert got == sent
    assert (got["from"], got["type"], got["subject"], got["body"]) == (sender, "question", "Port?", "no")


def test_inbox_is_ordered_by_priority_then_requests_then_age(crew):
    crew.send("codex", "claude", "news", type="notification")
    for subject in ("first", "second", "third"):
        crew.send("codex", "claude", subject)
    crew.send("codex", "claude", "urgent", "--priority", "p0")
    assert crew.subjects("claude") == ["urgent", "first", "second", "third", "news"]


def test_reply_keeps_the_thread_and_acks(crew):
    asked = crew.send("codex", "claude,gemini")
    answer = crew.do("claude", "reply", asked["id"][-4:], "--body", "Yes.")
    assert (answer["parent_message_id"], answer["conversation_id"]) == (asked["id"], asked["conversation_id"])
    assert (crew.subjects("claude"), crew.subjects("gemini")) == ([], ["Hello"])
    assert crew.do("codex", "show", asked["id"], "--thread") == [asked, answer]
    assert crew.do("codex", "inbox", "--sent") == [asked]


def test_ack_is_all_or_nothing_and_repeatable(crew):
    id = crew.send("codex", "claude")["id"]
    assert "no message" in crew.refusal("claude", "ack", id, "nothing", code=2)
    assert crew.subjects("claude") == ["Hello"]
    assert crew.do("claude", "ack", id) == crew.do("claude", "ack", id)
    assert crew.subjects("claude") == []


def test_wait_returns_the_answer_and_passes_over_other_mail(crew):
    asked = crew.send("codex", "claude")
    crew.send("gemini", "codex", "unrelated")
    assert crew.attempt("codex", "wait", "--thread", asked["id"], "--timeout", "0").code == 1
    answering = threading.Timer(0.3, inbox.reply, (crew.fleet("claude"), asked["id"], "Yes."))
    answering.start()
    assert [message["body"] for message in crew.do("codex", "wait", "--thread", asked["id"])] == ["Yes."]
    answering.join()


def test_expired_message_is_a_dead_letter_and_its_sender_is_told(crew):
    crew.send("codex", "claude", "Lunch?", "--expires", "30m")
    assert crew.sweep(0.4) == []
    assert crew.sweep(1) == ['shop: "Lunch?" expired in claude\'s inbox']
    assert crew.sweep(1) == []
    assert (crew.subjects("claude"), crew.subjects("codex")) == ([], ["EXPIRED: Lunch?"])
    assert crew.do("claude", "inbox", "--dead")[0]["reason"].startswith("expired at")


def test_ignored_message_climbs_the_supervisors_once(crew):
    crew.do("claude", "register", "--supervisor", "lead")
    crew.do("lead", "register", "--supervisor", "human")
    crew.send("codex", "claude", "Down!", "--priority", "P0")
    crew.send("codex", "claude", "Whenever", "--priority", "P3")
    for hours in (0.5, 0.6):
        crew.sweep(hours)
    [notice] = crew.do("lead", "inbox")
    assert "Down!" in notice["body"] and "Whenever" not in notice["body"]
    assert crew.subjects("human") == []
    crew.sweep(1)
    assert crew.subjects("human") == ["IGNORED: lead has left 1 message waiting"]


def test_looking_for_mail_escalates_without_the_daily_job(crew):
    crew.do("claude", "register", "--supervisor", "lead")
    crew.send("codex", "claude", "Down!", "--priority", "P0")
    assert [notice.channel for notice in inbox.check(crew.fleet("lead", hours_later=1))] == ["escalation"]


def test_registry_keeps_what_is_not_named_and_refuses_a_circle(crew):
    crew.do("nova", "register", "--runtime", "claude", "--capability", "python,sql", "--supervisor", "lead")
    crew.do("nova", "register", "--runtime", "codex")
    lead, nova = crew.do("nova", "agents")
    assert (nova["runtime"], nova["capabilities"], nova["supervisor"]) == ("codex", ["python", "sql"], "lead")
    assert nova["last_seen"] and not lead["last_seen"]
    assert "cycle" in crew.refusal("lead", "register", "--supervisor", "nova", code=2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"id: [unclosed\n", "it is not YAML at line"),
        (b"", "it is empty"),
        (b"- a list\n", "not a YAML mapping"),
        (b"id: x\nfrom: codex\n", "it has no to, type"),
        (b"\xff\x00\xfe\x01", "not YAML"),
        (b"[" * 100_000, "nest"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_malformed_message_is_named_and_blocks_nothing(files, content, cause):
    files.send("codex", "claude")
    files.write(f"{INBOX}/bad.yaml", content)
    result = files.attempt("claude", "inbox")
    assert result.code == 0 and "Hello" in result.out
    assert f"{INBOX}/bad.yaml is malformed" in result.err and cause in result.err
    files.sweep(1)
    [dead] = files.do("claude", "inbox", "--dead")
    assert cause in dead["reason"] and (files.root / dead["path"]).read_bytes() == content


@pytest.mark.parametrize(
    ("typed", "meant"), [("cluade", "claude"), ("reviwer", "reviewer"), ("worker1", "worker-1")]
)
def test_mistyped_recipient_is_refused_with_the_likely_name(crew, typed, meant):
    crew.send("codex", "reviewer,worker-1")
    error = crew.refusal("codex", "send", "--to", typed, "--subject", "s", "--body", "b", code=2)
    assert f'did you mean "{meant}"?' in error
    assert [agent["name"] for agent in crew.do("codex", "agents")] == ["codex", "reviewer", "worker-1"]
    assert crew.send("codex", "worker-2")["to"] == "worker-2"


@pytest.mark.parametrize(
    "name", ["../../../../out", "a/../../b", "..", ".hidden", "a\\b", "a\nb", "x" * 300, "/"]
)
def test_no_name_reaches_outside_the_home(files, tmp_path, name):
    before = set(tmp_path.rglob("*"))
    for agent, *command in (
        (name, "inbox"),
        ("codex", "send", "--to", name, "--subject", "s", "--body", "b"),
        ("codex", "register", "--supervisor", name),
        ("codex", "topic publish", name, "text"),
        ("codex", "topic subscribe", name),
        ("codex", "lock acquire", name),
        ("codex", "segment write", name, "--text", "t", "--version", "0"),
        ("codex", "task submit", "title", "--queue", name),
        ("codex", "task show", name),
    ):
        assert "cannot name" in files.refusal(agent, *command, code=2)
    assert files.run("fleet", "register", "--project", name).code == 2
    assert set(tmp_path.rglob("*")) - before <= {
        files.home.local / "fleet",
        files.home.local / "fleet/shop.lock",
    }


def test_secret_is_masked_before_it_is_stored(crew):
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    crew.send("codex", "claude", body=f"Use {secret} to push.")
    assert secret not in crew.do("claude", "inbox")[0]["body"]


def test_long_inbox_comes_in_pages(files):
    for number in range(30):
        files.send("codex", "claude", f"Subject {number}.", body="word " * 3000)
    pages = [files.attempt("claude", "inbox", "--page", number).out for number in (1, 2, 3)]
    assert all(count_tokens(page) < READ_LIMIT for page in pages)
    assert "--page 2" in pages[0]
    assert all(f"Subject {number}." in "".join(pages) for number in range(30))


def test_body_can_come_from_stdin(files):
    command = files.command("codex", "send", "--to", "claude", "--subject", "s", "--body", "-")
    subprocess.run([DREAMFOLD, *command, "--home", files.root], input="a: é\r\nb\r\n".encode(), check=True)
    assert files.do("claude", "inbox")[0]["body"] == "a: é\nb"


def test_brief_lists_what_waits(files):
    assert waiting_lines(files.home, "shop", "claude") == []
    files.send("codex", "claude", "Which port?")
    files.do("codex", "task submit", "Migrate")
    assert waiting_lines(files.home, "shop", "claude") == [
        "1 message in your inbox: `dreamfold fleet inbox --project shop --agent claude`",
        'P2 question from codex: "Which port?"',
        "1 open task: `dreamfold fleet task list --project shop --agent claude`",
    ]


def test_brief_of_a_fleet_on_a_server_loads_no_client(streams):
    script = (
        "import sys; from dreamfold.memory.home import Home;"
        "from dreamfold.fleet.waiting import waiting_lines;"
        "assert waiting_lines(Home(sys.argv[1]), 'shop', 'claude');"
        "print(*{'redis', 'socket', 'yaml'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, streams.root]).strip() == b""


def test_renamed_project_keeps_its_mail(machine, files):
    machine.remember("Orders live in Postgres.")
    machine.dream()
    files.send("codex", "claude")
    machine.json("project", "rename", "shop", "store")
    assert len(machine.json("fleet", "inbox", "--project", "store", "--agent", "claude")) == 1
    assert files.subjects("claude") == ["Hello"]
    assert waiting_lines(files.home, "store", "claude")


def test_status_covers_every_project(crew):
    crew.send("codex", "claude")
    crew.json("fleet", "task", "submit", "Restock", "--project", "warehouse")
    shop, warehouse = crew.json("fleet", "status")
    assert (shop["waiting"], warehouse["tasks"]["submitted"]) == ({"claude": 1}, 1)
    assert [line["action"] for line in crew.do("codex", "audit")] == ["send"]


@given(st.text(max_size=200).map(lambda text: plain(text).rstrip()).filter(bool))
def test_any_body_is_read_as_it_was_written(body):
    message = Message("msg-1", "codex", ("no", "1"), "question", "P2", "2026-11-02T09:30:00Z", "0123", body)
    assert read_message(write_message(message).encode()) == message


def test_open_session_hears_of_each_message_once(files):
    files.send("codex", "claude", "In the brief")
    assert waiting_lines(files.home, "shop", "claude", "one")
    assert new_mail(files.home, "shop", "claude", "one") == []
    files.send("codex", "claude", "Later")
    assert new_mail(files.home, "shop", "claude", "one") == [
        "1 new message in your inbox: `dreamfold fleet inbox --project shop --agent claude`",
        'P2 question from codex: "Later"',
    ]
    assert new_mail(files.home, "shop", "claude", "one") == []
    assert new_mail(files.home, "shop", "claude", "two")[0].startswith("2 new messages")


def test_prompt_without_news_loads_no_parser_and_no_store(files):
    files.send("codex", "claude")
    new_mail(files.home, "shop", "claude", "one")
    script = (
        "import sys; from dreamfold.memory.home import Home;"
        "from dreamfold.fleet.waiting import new_mail;"
        "assert not new_mail(Home(sys.argv[1]), 'shop', 'claude', 'one');"
        "print(*{'yaml', 'dataclasses', 'shlex', 'dreamfold.fleet.storage.store'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, files.root]).strip() == b""
