"""The page with the other parts: a second machine, a remote over HTTP, and a fleet on files and on Redis."""

import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from dreamfold.memory import clock
from machines.http_remote import served
from playwright.sync_api import expect
from support import Machine, git, program
from web.browsing import PORT, click, notices, statements

SECRET = "The buyer is Zanzibar Holdings."


@pytest.fixture(params=["files", "redis"])
def crew(request, machine):
    if request.param == "files":
        yield machine
        return
    # pytest's own folders are too long for a socket's name.
    with tempfile.TemporaryDirectory() as folder:
        options = ["--port", "0", "--unixsocket", f"{folder}/s", "--save", "", "--dir", folder]
        command = [program("valkey-server", "redis-server"), *options]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
            try:
                while not Path(folder, "s").exists():
                    assert server.poll() is None
                    time.sleep(0.02)
                machine.home.configure(fleet_url=f"unix://{folder}/s")
                yield machine
            finally:
                server.kill()


def test_what_is_erased_here_is_gone_from_the_other_machine_and_the_remote(laptop, mini, remote, visit):
    note = laptop.remember(SECRET)
    laptop.remember(PORT)
    laptop.dream()
    laptop.sync()
    mini.sync()
    here, there = visit(laptop, f"/entry/{note}/erase"), visit(mini, "/memory")
    expect(statements(there)).to_have_count(2)
    here.on("dialog", lambda dialog: dialog.accept())
    here.get_by_label("I understand").check()
    click(here, "Erase")
    expect(notices(here)).to_contain_text("Erased on this computer.")
    click(here, "Clear the sync history")
    expect(notices(here)).to_contain_text("the earlier history is cleared")
    there.goto("/dreams")
    click(there, "Sync now")
    expect(notices(there)).to_contain_text("came in")
    run = mini.json("report", "--all")[0]["run"]
    for path in ("/memory?retired=on", f"/entry/{note}", f"/dreams/{run}", "/brief"):
        assert there.goto(path).ok
        assert "Zanzibar" not in there.content()
    assert mini.texts() == [PORT]
    assert "Zanzibar" not in git(remote, "log", "--all", "--patch")
    files = (path for machine in (laptop, mini) for path in machine.root.rglob("*") if path.is_file())
    assert [path for path in files if b"Zanzibar" in path.read_bytes()] == []


def test_two_machines_share_a_memory_through_a_remote_over_http(
    machine, remote, tmp_path, visit, monkeypatch
):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    machine.remember(PORT)
    machine.dream()
    with served(remote) as url:
        page = visit(machine, "/setup")
        page.get_by_label("Sync address").fill(url)
        click(page, "Apply")
        expect(notices(page).first).to_contain_text("news of 1 entry went out")
        assert Machine(tmp_path / "other").init("--remote", url).texts() == [PORT]
    click(page, "Sync now")
    expect(page.get_by_role("alert")).to_contain_text("Could not reach the sync location")


def test_agents_page_names_each_thing_and_lets_a_person_end_a_review(crew, visit):
    def do(agent, *line):
        return crew.json("fleet", *line, "--agent", agent, "--project", "shop")

    task = do("claude", "task", "submit", "Migrate the orders table")["id"]
    do("codex", "task", "claim")
    do("codex", "task", "ask", task, "May I drop the old column?")
    do("claude", "send", "--to", "gemini", "--subject", "Is CI green?", "--body", "Well?", "--expires", "1h")
    crew.json("fleet", "sweep", "--now", clock.shift(clock.now(), hours=2))
    do("claude", "handoff", "Finish refunds", "--to", "codex", "--file", "refund.py // half done")
    review = do("codex", "review", "request", "--to", "claude", "--summary", "Add coupons", "--rounds", "1")
    do("claude", "review", "feedback", "--finding", "P0 Never drop a table")

    page = visit(crew, "/fleet")
    for shown in (task, "May I drop the old column?"):
        expect(page.locator(".column", has_text="Needs an answer")).to_contain_text(shown)
    expect(page.locator("section", has_text="1 message could not be delivered")).to_contain_text(
        "Is CI green?"
    )
    expect(page.locator(".handoff dd")).to_contain_text(["Finish refunds", "refund.py Why: half done"])
    expect(page.locator("section", has_text="Waiting for you")).to_contain_text(review["id"])
    page.get_by_label("Your decision").fill("Merge it as it is.")
    click(page, "Close the review")
    expect(notices(page)).to_contain_text("Both agents are told.")
    assert do("codex", "review", "list") == []
