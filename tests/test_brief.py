"""What a starting agent is told."""

import itertools
import json
import os

import pytest
from dreamfold.memory.recall.brief import brief
from dreamfold.memory.wording import count_tokens

PARTS = [
    "mailer",
    "indexer",
    "gateway",
    "scheduler",
    "importer",
    "renderer",
    "archiver",
    "notifier",
    "router",
    "ledger",
]
SETTINGS = ["timeout", "pool size", "batch size", "retry limit", "queue depth"]
PLACES = ["staging", "production", "ci", "development"]


def many(number):
    statements = itertools.product(PLACES, SETTINGS, PARTS, ["eu", "us", "asia", "africa", "oceania"])
    return [
        f"The {r} {p} {s} in {e} is {n}."
        for n, (e, s, p, r) in enumerate(itertools.islice(statements, number), 1)
    ]


def told(machine, *arguments):
    result = machine.run("brief", "--project", "shop", *arguments)
    assert result.code == 0, result.err
    return result.out


@pytest.mark.parametrize("dreams", [False, True])
def test_a_small_budget_holds_whole_current_entries_and_says_what_is_missing(machine, dreams):
    texts = ["The admin console listens on port 6100.", *many(398), "The admin console listens on port 6200."]
    machine.json("wrap-up", "--project", "shop", "--items", json.dumps(texts[:-1]))
    machine.remember(texts[-1])
    if dreams:
        machine.dream()
    text = told(machine, "--budget", 500, "--task", "admin console")
    lines = [line[2:].rpartition(" (")[0] for line in text.splitlines() if line.startswith("- ")]
    assert count_tokens(text) <= 500
    assert set(lines) < set(texts[1:]) and texts[-1] in lines
    assert f"{399 - len(lines)} more entries" in text and "dreamfold search" in text


def test_a_thousand_decisions_crowd_out_neither_thread_nor_rule(machine):
    machine.write("projects/shop/memory/decision_log.md", "".join(f"- {text}\n" for text in many(1000)))
    machine.write("org-memory/rules.md", "- Never force-push.\n")
    machine.remember("Finish the refund form.", kind="thread", at="2020-01-01")
    machine.dream()
    text = told(machine, "--budget", 300)
    assert (
        text.index("Never force-push.") < text.index("Finish the refund form.") < text.index("## Decisions")
    )
    assert len(brief(machine.home, "shop", budget=50_000, max_bytes=4000).text.encode()) <= 4000


def test_what_was_recorded_since_the_dream_shows_once_and_hides_what_it_replaces(machine):
    old = [
        machine.remember(text)
        for text in ("The pool size is 4.", "Mail uses Sendgrid.", "Backups run nightly.")
    ]
    thread = machine.remember("Look into the bounces.", kind="thread")
    machine.dream()
    machine.remember("The pool size is 8.")
    machine.remember("We run Postfix.", supersedes=old[1], closes=thread)
    machine.remember("backups run nightly")
    machine.remember("Another project's fact.", project="billing")
    machine.remember("The sale is on.", until="2020-01-01")
    texts = sorted(entry["text"] for entry in machine.json("brief", "--project", "shop")["entries"])
    assert texts == ["Backups run nightly.", "The pool size is 8.", "We run Postfix."]


@pytest.mark.parametrize("index", ["kept", "deleted", "damaged"])
def test_hand_edits_show_at_once_with_or_without_the_index(machine, index):
    for text in ("The pool size is 4.", "The pool size is 8.", "Backups run nightly."):
        machine.remember(text)
    machine.dream()
    file = "projects/shop/memory/project_facts.md"
    machine.write(file, machine.read(file).replace("nightly", "hourly") + "- Assets live in S3.\n")
    if index != "kept":
        path = machine.home.local / "index.sqlite"
        path.unlink() if index == "deleted" else path.write_bytes(b"not a database" * 500)
    texts = sorted(view.text for view in brief(machine.home, "shop").entries)
    assert texts == ["Assets live in S3.", "Backups run hourly.", "The pool size is 8."]


def test_reading_writes_nothing(machine):
    event = machine.remember("Backups run nightly.")
    machine.dream()
    machine.write("org-memory/facts.md", "- Assets live in S3.\n")

    def everything():
        return {path: os.stat(path).st_mtime_ns for path in machine.root.rglob("*")}

    before = everything()
    for command in (("brief", "--project", "shop"), ("list",), ("why", event), ("review",), ("report",)):
        machine.json(*command)
    assert everything() == before


def test_write_keeps_one_block_and_the_rest_of_the_file(machine, tmp_path):
    file = tmp_path / "AGENTS.md"
    file.write_bytes(b"# Mine\r\n")
    for text in ("The pool size is 4.", "The pool size is 8."):
        machine.remember(text)
        told(machine, "--write", file)
        file.write_bytes(file.read_bytes() + b"More of mine.\r\n")
    data = file.read_bytes()
    assert data.startswith(b"# Mine\r\n") and data.endswith(b"More of mine.\r\n" * 2)
    assert b"size is 8" in data and b"size is 4" not in data
    assert data.count(b"\n") == data.count(b"\r\n")
    assert machine.run("brief", "--project", "shop", "--write", tmp_path / ".profile").code == 2
