"""What the page shows is what the commands report, and what agents are really told."""

import json
import re

from dreamfold.frontends.hooks.trial import SESSION
from dreamfold.jobs.schedule import due
from dreamfold.memory import clock
from dreamfold.memory.matching.models.embedder import load_embedder
from playwright.sync_api import expect
from support import git
from web.browsing import FACTS, PORT, brief, click, notices, statements


def checkout(folder, monkeypatch, **files):
    folder.mkdir()
    git(folder, "init", "--quiet", "--initial-branch=main")
    for name, content in files.items():
        (folder / f"{name}.py").write_text(content)
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", "Start")
    monkeypatch.chdir(folder)
    return folder


def start_session(machine, folder, **payload):
    payload = json.dumps({"cwd": str(folder), "source": "startup"} | payload)
    answer = machine.process("hook", "session-start", "--runtime", "claude", stdin=payload)
    return json.loads(answer)["hookSpecificOutput"]["additionalContext"]


def test_daily_job_that_failed_or_stopped_is_not_shown_as_on(machine, visit, cron):
    machine.remember(PORT)
    machine.json("schedule", "install")
    page = visit(machine)
    state = page.locator(".row", has_text="Daily dream").locator(".state")
    expect(state).to_have_text("On")
    due.note_run(machine.home, due.LastRun(clock.now(), ["dream"], "the disk is full"))
    page.reload()
    expect(state).to_have_text("Failed")
    due.note_run(machine.home, due.LastRun(clock.shift(clock.now(), days=-10), []))
    page.reload()
    expect(state).to_have_text("Overdue")
    click(page, "Run a check")
    expect(page.get_by_role("alert")).to_contain_text("The daily job has not run since")
    assert "dreamfold schedule" not in page.locator("main").inner_text()
    click(page, "Run the daily job")
    expect(notices(page)).to_contain_text(["The daily job has run."])
    expect(state).to_have_text("On")


def test_damaged_home_offers_the_sync_that_mends_it(laptop, visit):
    laptop.remember(PORT)
    laptop.dream()
    laptop.sync()
    next(laptop.root.glob("ledger/*/*.jsonl")).write_text("not a run")
    page = visit(laptop, "/setup")
    expect(page.get_by_label("Sync address")).to_be_visible()
    page.goto("/memory")
    expect(page.locator("main")).to_contain_text("is damaged")
    click(page, "Sync now")
    expect(statements(page)).to_have_text([PORT])


def test_sync_tells_of_notes_that_it_did_not_send(laptop, mini, visit):
    laptop.sync()
    laptop.remember(PORT)
    page = visit(laptop, "/dreams")
    click(page, "Sync now")
    expect(notices(page)).to_contain_text("Not sent yet: 1 new note.")
    expect(notices(page)).not_to_contain_text("Already in sync")
    click(page, "Dream and sync")
    expect(notices(page).last).to_contain_text("news of 1 entry went out")
    mini.sync()
    assert mini.texts() == [PORT]


def test_briefing_is_what_the_start_hook_gives(machine, visit, put_to_work, tmp_path, monkeypatch):
    folder = checkout(tmp_path / "shop", monkeypatch)
    machine.write(FACTS, "".join(f"- Shelf {number} holds part P{number}.\n" for number in range(200)))
    machine.json("remember", "Freeze all merges.", "--kind", "rule", "--until", "2099-01-31")
    machine.json("remember", "Sign every commit.", "--kind", "rule", "--org", "--agent", "claude")
    machine.dream()
    put_to_work(machine)
    page = visit(machine, "/brief?project=shop")
    told = start_session(machine, folder, session_id=SESSION)
    assert "Which queue do refunds use?" in told or "fleet inbox" in told
    assert page.locator("pre").text_content().strip() == told.strip()
    expect(page.locator(".told .statement")).to_have_count(len(re.findall(r"\[\w+\]$", told, re.MULTILINE)))
    expect(page.locator(".told li", has_text="Freeze")).to_contain_text("Applies until 31 Jan 2099")
    expect(page.locator(".told li", has_text="Sign every")).to_contain_text("Proposed")


def test_prompt_can_be_tried_and_sessions_show_what_they_were_told(machine, visit, tmp_path, monkeypatch):
    folder = checkout(tmp_path / "shop", monkeypatch)
    rule = "Never bump versions by hand."
    machine.json("remember", rule, "--kind", "rule", "--cue", "put out a release")
    machine.dream()
    page = visit(machine, "/brief/try")
    page.get_by_label("A prompt").fill("Please put out a release of the shop")
    expect(page.locator("#results .statement")).to_have_text([rule])
    click(page, "Past sessions")
    expect(page.get_by_text("No session yet")).to_be_visible()
    start_session(machine, folder, session_id="first")
    page.reload()
    expect(page.locator(".session")).to_contain_text("Claude Code in shop")
    click(page, rule)
    expect(page.locator("section", has_text="When agents were told it")).to_contain_text(
        "At the start, because"
    )


def test_stale_entry_shows_what_changed_and_can_be_confirmed(machine, visit, tmp_path, monkeypatch):
    folder = checkout(tmp_path / "shop", monkeypatch, refunds="def refund():\n    return 1\n")
    machine.json("remember", "Refunds are worked out in `refunds.py`.")
    machine.dream()
    git(folder, "mv", "refunds.py", "paybacks.py")
    git(folder, "commit", "--quiet", "--message", "Rename")
    page = visit(machine, "/review/stale")
    click(page, "Check against the code")
    expect(page.locator(".stale")).to_contain_text("renamed to paybacks.py")
    click(page, "Still true")
    expect(page.get_by_text("Nothing is marked as out of date")).to_be_visible()
    assert "stale" not in brief(machine)


def test_list_holds_what_the_brief_does_before_any_dream(machine, visit):
    machine.remember("The dev server listens on port 7100.", at="2026-03-01")
    machine.dream()
    for session in ("a", "b"):
        machine.remember(PORT, session=session)
    machine.remember("Merges are frozen.", at="2026-03-01", until="2026-03-02")
    page = visit(machine, "/memory")
    expect(statements(page)).to_have_text([PORT])
    assert [entry["text"] for entry in machine.json("brief", "--project", "shop")["entries"]] == [PORT]


def test_past_day_has_the_notes_and_wordings_of_that_day(machine, visit):
    first = machine.remember("Coupons expire after a year.", at="2026-03-01")
    second = machine.remember("Images come from a CDN.", at="2026-03-02")
    machine.dream("--now", "2026-03-10T12:00")
    machine.json("edit", first, "Coupons expire after a month.")
    machine.json("forget", second)
    page = visit(machine, "/memory?date=2026-03-05")
    expect(statements(page)).to_have_text(["Images come from a CDN.", "Coupons expire after a year."])
    click(page, "Coupons expire after a year.")
    expect(notices(page)).to_contain_text("On 5 Mar 2026 it read: “Coupons expire after a year.”")
    expect(page.locator("h1")).to_have_text("Coupons expire after a month.")


def test_past_day_has_the_notes_that_waited_for_a_dream(machine, visit):
    machine.remember(PORT, at="2026-03-01")
    machine.dream("--now", "2026-03-02T12:00")
    machine.remember("Images come from a CDN.")
    machine.dream("--now", clock.shift(clock.now(), days=3))
    page = visit(machine, f"/memory?date={clock.to_day(clock.shift(clock.now(), days=1))}")
    expect(statements(page)).to_have_text(["Images come from a CDN.", PORT])


def test_search_counts_every_match_and_searches_old_entries_alike(machine, visit):
    machine.write(FACTS, "".join(f"- Shelf {number} holds part P{number}.\n" for number in range(70)))
    machine.json("forget", machine.remember("Deployments are announced in the chat."))
    page = visit(machine, "/memory?q=shelf")
    expect(page.locator("#tally")).to_have_text("70 matches, best first")
    page.goto("/memory?q=who+announces+a+deployment&retired=on")
    expect(statements(page)).to_have_text(["Deployments are announced in the chat."])


def test_old_entries_are_found_by_meaning(machine, visit, monkeypatch):
    old = "Customers get their money back within 30 days."
    machine.remember(PORT)
    machine.json("forget", machine.remember(old))
    monkeypatch.delenv("DREAMFOLD_MODELS")
    load_embedder(machine.home, download=True)
    page = visit(machine, "/memory?q=what+is+our+refund+policy&retired=on")
    expect(statements(page).first).to_have_text(old)


def test_notice_after_a_dream_counts_as_the_dreams_page_does(machine, visit):
    machine.remember("The dev server listens on port 7100.", at="2026-03-01")
    machine.dream()
    machine.remember(PORT)
    machine.write("org-memory/facts.md", "- The office is in Lund.\n")
    page = visit(machine, "/dreams")
    click(page, "Dream now")
    expect(notices(page)).to_contain_text("The dream is done. Read 1 note: 1 updated.")
    click(page, "See what changed")
    expect(page.locator(".heading")).to_contain_text("Read 1 note: 1 updated.")


def test_line_deleted_from_a_file_is_brought_back_from_the_overview(machine, visit):
    machine.write(FACTS, f"- {PORT}\n- Images come from a CDN.\n")
    machine.dream()
    machine.write(FACTS, "- Images come from a CDN.\n")
    page = visit(machine)
    expect(page.locator("section", has_text="Deleted from the files")).to_contain_text(PORT)
    click(page, "Bring back")
    expect(notices(page)).to_contain_text("Brought back.")
    assert PORT in machine.read(FACTS)
