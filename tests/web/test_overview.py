"""The overview: the last day's dreams, what waits for the person, and warnings that are still true."""

import re

from dreamfold.jobs.schedule import due
from dreamfold.memory import clock
from dreamfold.memory.remedies import SYNC
from playwright.sync_api import expect
from web.browsing import PORT, click, notices


def health(page):
    return page.locator("[aria-labelledby=computers] .state").first


def test_the_last_days_dreams_are_summed_up(shop, visit):
    texts = ["Images come from a CDN.", "Tests need Docker.", "Mail goes through Postfix."]
    for text, hours in zip(texts, (-25, -5, -1), strict=True):
        shop.remember(text, at=clock.shift(clock.now(), days=-2))
        shop.dream("--now", clock.shift(clock.now(), hours=hours))
    page = visit(shop)
    expect(page.locator(".night")).to_contain_text("2 dreams in the last 24 hours")
    expect(page.locator(".night")).to_contain_text("Read 2 notes: 2 new.")
    click(page, "See what changed")
    expect(page.locator(".change a")).to_have_text(texts[1:])


def test_last_dream_is_still_the_last_after_it_is_undone(machine, visit):
    machine.remember(PORT.replace("7200", "7100"), at="2026-03-01")
    machine.remember(PORT)
    machine.json("undo", machine.dream()["run"])
    expect(visit(machine).locator(".night h2")).to_have_text(re.compile("^Last dream.* · undone$"))


def test_everything_that_waits_for_the_person_is_listed(shop, visit, ask, overhear):
    page = visit(shop)
    waiting = page.get_by_role("region", name="Waiting for you")
    expect(waiting).to_contain_text("Nothing needs you")
    ask(shop)
    overhear(shop, "Never deploy on Fridays.")
    message = "--from claude --to human --type question --subject Ship? --body Now? --project billing"
    shop.json("fleet", "send", *message.split())
    page.reload()
    expect(waiting.locator(".name")).to_have_text(
        ["1 message from your agents", "1 question", "1 proposed note"]
    )
    documents = page.get_by_role("region", name="Read the memory")
    expect(documents.locator(".muted")).to_have_text(
        ["2 entries", "2 entries", "1 entry", "5 entries in all"]
    )
    links = page.locator(".links a").evaluate_all("links => links.map(link => link.pathname)")
    assert links[:3] == ["/fleet", "/review", "/review/candidates"]
    assert sorted(links[3:]) == ["/project/billing", "/project/search", "/project/shop"]
    documents.get_by_role("link", name="billing").click()
    expect(page.locator("main")).to_contain_text("Invoices are numbered per country")


def test_failure_of_the_daily_job_is_no_warning_once_its_remedy_has_worked(laptop, visit, cron):
    laptop.json("schedule", "install")
    due.note_run(laptop.home, due.LastRun(clock.now(), ["sync"], "the disk was full", f"run {SYNC} again"))
    page = visit(laptop)
    expect(health(page)).to_have_text("Needs a look")
    page.locator(".notice.warning").get_by_role("button", name="Sync now").click()
    expect(health(page)).to_have_text("Healthy")
    expect(page.locator(".notice.warning")).to_have_count(0)
    expect(page.locator(".row", has_text="Daily dream").locator(".state")).to_have_text("Failed")


def test_warning_goes_as_soon_as_a_file_outside_the_memory_is_corrected(shop, visit, tmp_path):
    file = tmp_path / "AGENTS.md"
    shop.json("publish", file, "--project", "shop")
    shop.remember("Never deploy on Fridays.", kind="rule")
    shop.dream()
    page = visit(shop)
    expect(health(page)).to_have_text("Needs a look")
    shop.json("publish", file, "--project", "shop")
    page.reload()
    expect(health(page)).to_have_text("Healthy")


def test_warning_goes_as_soon_as_a_broken_note_is_corrected_in_place(machine, visit):
    machine.remember(PORT)
    machine.remember("Tests need Docker.")
    note = next(machine.root.glob("projects/shop/**/events/*.md"))
    intact = note.read_bytes()
    note.write_text("---\n: [\n")
    page = visit(machine)
    expect(health(page)).to_have_text("Needs a look")
    note.write_bytes(intact)
    page.reload()
    expect(health(page)).to_have_text("Healthy")


def test_overwritten_ledger_file_is_noticed_by_a_running_page(laptop, visit):
    laptop.remember(PORT)
    laptop.dream()
    laptop.sync()
    page = visit(laptop)
    expect(health(page)).to_have_text("Healthy")
    next(laptop.root.glob("ledger/*/*.jsonl")).write_text("not a run")
    page.reload()
    expect(page.locator("main")).to_contain_text("damaged")
    click(page, "Sync now")
    expect(notices(page).first).to_contain_text("restored")
    expect(health(page)).to_have_text("Healthy")
