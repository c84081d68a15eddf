"""The real server on a free loopback port, and a real Chromium."""

import os
import sys
import threading
from pathlib import Path
from urllib.parse import urljoin

import pytest
from dreamfold.frontends.web.server import PageServer
from dreamfold.memory.events.caller import Caller
from dreamfold.memory.events.event import TRANSCRIPT
from dreamfold.memory.events.item import Item
from dreamfold.memory.events.writing import record_event
from playwright.sync_api import expect, sync_playwright
from support import program

WAIT = int(os.environ.get("TEST_PAGE_WAIT", "20")) * 1000
expect.set_options(timeout=WAIT)


# Playwright keeps an event loop running in this thread, which must be gone before other areas' tests.
@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu", "--disable-quic"]
        )
        yield browser
        browser.close()


@pytest.fixture
def serve():
    running = []

    def start(machine):
        server = PageServer(machine.home)
        running.append((server, threading.Thread(target=server.serve)))
        running[-1][1].start()
        return server

    yield start
    for server, thread in running:
        server.stop()
        thread.join()


@pytest.fixture
def visit(browser, serve):
    """Opens a machine's page. A script error, or a request to anywhere else, fails the test."""
    contexts, faults = [], []

    def open_page(machine, path="/", **options):
        server = serve(machine)
        base = urljoin(server.link, "/")
        contexts.append(browser.new_context(base_url=base, **options))
        contexts[-1].set_default_timeout(WAIT)
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on(
            "request", lambda sent: sent.url.startswith((base, "file:", "data:")) or faults.append(sent.url)
        )
        page.goto(path + "?&"["?" in path] + server.link.partition("?")[2])
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def cron(tmp_path, monkeypatch):
    """A stand-in for `crontab`, so that no test reaches a real scheduler. Returns the file of its table."""
    tool, table = tmp_path / "tools/crontab", tmp_path / "tools/table"
    tool.parent.mkdir()
    table.touch()
    tool.write_text(f"#!/bin/sh\nif [ $1 = -l ]; then cat '{table}'; else cat > '{table}'; fi\n")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tool.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("DREAMFOLD_SCHEDULER", "cron")
    return table


@pytest.fixture
def shop(machine):
    """A home after two dreams: one fact replaced, one repeated and one rule."""
    machine.remember("The dev server listens on port 7100.", agent="codex", at="2026-03-01")
    machine.remember("Store every timestamp in UTC.", kind="rule", why="Reports broke.", at="2026-03-01")
    machine.remember("Invoices are numbered per country.", project="billing", at="2026-03-01")
    machine.dream("--now", "2026-03-02T12:00")
    machine.remember("The dev server listens on port 7200.", agent="claude", at="2026-03-09")
    machine.remember("Invoices are numbered per country", project="billing", agent="gemini", at="2026-03-09")
    machine.dream("--now", "2026-03-10T12:00")
    return machine


@pytest.fixture
def ask():
    """Leaves a question in the review: a dream never replaces a hand-written line alone."""

    def leave(machine, project="search", old="The cache holds 100 items.", new="The cache holds 500 items."):
        machine.write(f"projects/{project}/memory/project_facts.md", f"- {old}\n")
        machine.dream()
        machine.remember(new, project=project)
        assert machine.dream()["questions"] == 1

    return leave


@pytest.fixture
def overhear():
    """Leaves a note as a hook takes it from a transcript, which is only proposed."""

    def leave(machine, text):
        record_event(machine.home, Item(text), Caller("shop", "claude"), origin=TRANSCRIPT)

    return leave


@pytest.fixture
def put_to_work():
    """Gives the shop's fleet a message, an open review and two tasks."""

    def fill(machine, subject="Which queue do refunds use?"):
        for line in (
            (
                "send",
                "--from",
                "claude",
                "--to",
                "codex",
                "--type",
                "question",
                "--subject",
                subject,
                "--body",
                subject,
            ),
            ("review", "request", "--agent", "codex", "--to", "claude", "--summary", "Add partial refunds"),
            ("task", "submit", "Migrate the orders table", "--agent", "claude"),
            ("task", "submit", subject, "--agent", "claude"),
            ("task", "claim", "--agent", "codex"),
        ):
            machine.json("fleet", *line, "--project", "shop")

    return fill


@pytest.fixture
def axe():
    script = Path(sys.prefix) / "axe/node_modules/axe-core/axe.min.js"
    if not script.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs axe-core; .ci/run installs it")
    return script.read_text()
