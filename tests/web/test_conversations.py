"""Old conversations are read only after a preview, and only for the projects that were ticked."""

import json
import threading

import pytest
from dreamfold.frontends.web.pages import conversations
from importing.test_history import claude, repository
from matching import endpoint
from playwright.sync_api import expect
from prompts.prompting import NO_TRAILERS, TRAILERS, files_with, waiting
from web.browsing import click, notices
from web.test_reviewing import assert_accessible
from worksheet.scripted import answer_to, sheet_in

RULE, DIARY = "Never edit the generated client by hand.", "Always date each page of the diary."


@pytest.fixture
def history():
    claude(repository("work/shop"), "first", RULE, TRAILERS)
    claude(repository("work/diary"), "second", DIARY)


def preview(machine, visit, **options):
    page = visit(machine, "/conversations", **options)
    click(page, "See what is there")
    expect(page.locator(".choice").first).to_contain_text("shop2 prompts")
    return page


def finds_the_trailers(request):
    sheet = sheet_in(request)
    lasting = [NO_TRAILERS | {"prompt": one["id"]} for one in sheet["prompts"] if one["text"] == TRAILERS]
    return json.dumps(answer_to(sheet, lasting=lasting))


@pytest.mark.parametrize("has_javascript", [True, False])
def test_only_the_ticked_projects_are_read_and_only_after_the_preview(
    machine, visit, history, has_javascript
):
    page = preview(machine, visit, java_script_enabled=has_javascript)
    expect(page.get_by_text("Nothing is sent now.")).to_be_visible()
    assert files_with(machine, RULE) == []
    page.get_by_label("diary").uncheck()
    click(page, "Read these conversations")
    expect(notices(page)).to_contain_text("Read 2 prompts.")
    click(page, "Review them")
    expect(page.locator(".candidate", has_text=RULE)).to_contain_text("Your words to Claude Code")
    assert files_with(machine, DIARY) == []


def test_the_judge_is_named_first_and_is_sent_no_private_project(machine, visit, history):
    machine.remember("The diary is in German.", project="diary")
    machine.json("project", "private", "diary")
    with endpoint.serving(finds_the_trailers) as judge:
        machine.home.configure(judge=judge.url)
        page = preview(machine, visit)
        expect(page.get_by_text("sent to your judge, 127.0.0.1")).to_be_visible()
        assert judge.requests == []
        click(page, "Read these conversations")
        expect(notices(page)).to_contain_text("Read 3 prompts. Proposed for you to review: 2.")
        assert DIARY not in json.dumps([body for *_, body in judge.requests])
    assert sorted(waiting(machine)) == [(DIARY, "diary", 1), (NO_TRAILERS["text"], "shop", 1)]


def test_nothing_is_read_if_a_judge_was_set_after_the_preview_or_nothing_is_ticked(machine, visit, history):
    page = preview(machine, visit)
    for project in ("shop", "diary"):
        page.get_by_label(project).uncheck()
    click(page, "Read these conversations")
    expect(notices(page)).to_contain_text("No project is ticked")
    with endpoint.serving(finds_the_trailers) as judge:
        machine.home.configure(judge=judge.url)
        click(page, "Read these conversations")
        expect(notices(page)).to_contain_text("The judge has changed")
    assert files_with(machine, RULE) == []


def test_nothing_is_read_if_an_unticked_project_has_joined_a_ticked_one(machine, visit, history):
    for project in ("shop", "diary"):
        machine.remember(f"The {project} is in German.", project=project)
    page = preview(machine, visit)
    page.get_by_label("diary").uncheck()
    machine.json("project", "merge", "diary", "shop")
    click(page, "Read these conversations")
    expect(notices(page)).to_contain_text("out of date, so nothing was read")
    assert files_with(machine, DIARY) == []
    click(page, "See what is there")
    expect(page.locator(".choice")).to_have_text(["shop3 prompts"])


def test_progress_is_shown_while_the_files_are_read(machine, visit, history, monkeypatch):
    page, was_seen, import_history = preview(machine, visit), threading.Event(), conversations.import_history

    def held(*arguments, **options):
        imported = import_history(*arguments, **options)
        was_seen.wait()
        return imported

    monkeypatch.setattr(conversations, "import_history", held)
    try:
        click(page, "Read these conversations")
        expect(page.locator("#progress")).to_have_text("100% of 2 files")
    finally:
        was_seen.set()
    expect(notices(page)).to_contain_text("Read 3 prompts.")


def test_a_computer_without_conversations_says_so(machine, visit):
    expect(visit(machine, "/conversations").get_by_text("No old conversations were found")).to_be_visible()


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_the_preview_has_no_axe_finding(machine, visit, history, axe, scheme, width):
    assert_accessible(
        preview(machine, visit, color_scheme=scheme, viewport={"width": width, "height": 800}), axe
    )


def test_proposed_notes_are_not_counted_as_a_projects_entries(machine, visit, history):
    machine.remember("Orders ship in two days.", project="shop")
    page = preview(machine, visit)
    click(page, "Read these conversations")
    expect(notices(page)).to_contain_text("Read 3 prompts.")
    page.goto("/memory?project=shop")
    expect(page.locator("option:checked")).to_have_text("shop (1)")
    expect(page.locator("#tally")).to_contain_text("2 entries (1 only proposed)")
