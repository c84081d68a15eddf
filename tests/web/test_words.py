"""Messages are for someone who knows neither git nor the command line."""

import errno

from dreamfold.frontends.web.notices import advised, failure
from dreamfold.frontends.web.rendering import steps
from dreamfold.frontends.web.wording import CHANGES, summary
from dreamfold.jobs.report import Report, ReportLine
from playwright.sync_api import expect
from web.browsing import click, id_of
from worksheet.reader import answer, learn


def test_a_failed_sync_names_the_cause_and_folds_gits_words_away(machine, visit, tmp_path):
    machine.remember("Tests need Docker.")
    machine.home.configure(remote=str(tmp_path / "missing.git"))
    page = visit(machine, "/dreams")
    click(page, "Sync now")
    alert = page.get_by_role("alert")
    expect(alert).to_contain_text("there is nothing to sync with at that address")
    expect(alert.get_by_role("link", name="Change the address")).to_be_visible()
    gits_words = alert.get_by_text("does not appear to be a git repository")
    expect(gits_words).to_be_hidden()
    alert.get_by_text("Technical details").click()
    expect(gits_words).to_be_visible()


def test_a_damaged_history_file_names_no_exception(shop, visit):
    next(shop.root.glob("ledger/**/*.jsonl")).write_text("{broken")
    page = visit(shop, "/memory")
    expect(page.get_by_text("is damaged")).to_be_visible()
    expect(page.get_by_text("JSONDecodeError")).to_be_hidden()


def test_a_system_error_has_no_number():
    text, _, technical = failure(OSError(errno.EPIPE, "Broken pipe")).split()
    assert (text, technical) == ("Broken pipe.", [])


def test_advice_for_a_terminal_is_folded_away():
    hint = "the remote has failed since 2026-03-09; choose another with --scheduler; nothing was lost"
    _, lines, technical = advised("Failed.", "bad", [hint]).split()
    assert lines == ["The sync location has failed since 9 Mar 2026; nothing was lost."]
    assert technical == ["In a terminal: choose another with --scheduler"]


def test_a_users_words_in_a_message_are_not_reworded():
    hint = '"Push to the remote with --force; since 2026-03-09." is already known.'
    assert advised("", "warning", [hint]).split()[1:] == ([hint], [])


def test_steps_keep_their_lines_and_show_no_fence():
    html = steps("1. Build <it>:\n   ```sh\n   make *.o\n   ```\n2. Run `./app`")
    assert "<p>1. Build &lt;it&gt;:</p><pre>make *.o</pre><p>2. Run <code>./app</code></p>" in html


def test_ones_own_entry_says_you(machine, visit):
    page = visit(machine, "/memory/new")
    page.get_by_label("What should agents know?").fill("Releases go out on Tuesdays.")
    page.keyboard.press("ControlOrMeta+Enter")
    expect(page.locator(".notice.good")).to_be_visible()
    page.goto("/memory")
    expect(page.locator(f"li:has(#e-{id_of(machine, 'Releases')}) .facts")).to_contain_text("You")


def test_a_decisions_tag_is_laid_out_like_the_others(machine, visit):
    machine.remember("We chose Postgres for orders.", kind="decision")
    machine.remember("Tests need Docker.")
    page = visit(machine, "/memory")
    layouts = page.locator(".tag.decision, .tag.fact").evaluate_all(
        "tags => tags.map(tag => getComputedStyle(tag).display + getComputedStyle(tag).margin)"
    )
    assert len(layouts) == 2 and len(set(layouts)) == 1


def test_a_summary_can_count_only_the_first_kinds_of_change():
    lines = [ReportLine(action, "id", "shop", "Text.") for action in CHANGES]
    report = Report("run", "dream", "2026-01-01T00:00:00Z", "laptop", {"events": 2}, lines, [])
    assert summary(report, most=5).endswith("1 new, 1 entry combined and more.")


def test_texts_that_share_few_words_are_compared_without_marks(machine, visit):
    pair = learn(machine, "Orders ship in two days, by post.", "The warehouse is closed on Sundays.")
    answer(machine, unsure=[pair])
    page = visit(machine, "/review")
    expect(page.locator(".quote")).to_have_count(2)
    expect(page.locator("del, ins")).to_have_count(0)
