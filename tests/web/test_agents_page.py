"""The Agents page shows what waits for the person in any project, in plain words."""

import re

import pytest
from dreamfold.memory import clock
from playwright.sync_api import expect
from web.browsing import click, notices, second_tab

QUESTION = "May I drop the orders table?"


@pytest.fixture
def do(machine):
    def run(agent, *line, project="shop"):
        return machine.json("fleet", *line, "--agent", agent, "--project", project)

    return run


@pytest.fixture
def asked(do):
    """An urgent question for the person in `shop`. `api` sorts first, and has nothing."""
    message = ("--to", "human", "--type", "question", "--priority", "P0", "--subject", QUESTION)
    do("codex", "send", *message, "--body", "It has 2 million rows.")
    do("claude", "register", project="api")


@pytest.fixture
def disputed(do):
    do("codex", "review", "request", "--to", "claude", "--summary", "Add coupons", "--rounds", "1")
    do("claude", "review", "feedback", "--finding", "P0 db.py:12 Never drop a table // It loses orders")


@pytest.fixture
def planned(do):
    """Returns the task for which another one waits."""
    first = do("claude", "task", "submit", "Migrate the orders table")["id"]
    do("claude", "task", "submit", "Ship partial refunds", "--after", first)
    return first


def current_tab(page):
    return page.get_by_role("navigation", name="Projects").locator("[aria-current]")


def test_urgent_question_in_any_project_waits_for_the_person(machine, visit, asked):
    page = visit(machine, "/fleet")
    expect(current_tab(page)).to_have_text("shop")
    click(page, "api")
    for shown in (QUESTION, "It has 2 million rows.", "Urgent", "shop", "From Codex"):
        expect(page.locator("#yours")).to_contain_text(shown)


def test_page_opens_on_the_project_that_changed_last(machine, visit, do, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(clock, "now", lambda: "2025-03-01T12:00:00.000000Z")
        do("claude", "register", project="api")
    do("claude", "task", "submit", "Migrate the orders table")
    expect(current_tab(visit(machine, "/fleet"))).to_have_text("shop")


def test_renamed_project_has_its_new_name(machine, visit, asked):
    machine.remember("Carts live in Redis.")
    machine.json("project", "rename", "shop", "store")
    page = visit(machine, "/fleet?project=api")
    expect(page.locator("#yours .place")).to_have_text("store")
    click(page, "store")
    expect(current_tab(page)).to_have_text("store")
    expect(page.locator("section.card", has_text="On this project")).to_contain_text("Codex")
    page.goto("/fleet?project=shop")
    expect(current_tab(page)).to_have_text("store")


def test_message_is_dismissed_brought_back_and_answered_without_javascript(machine, visit, do, asked):
    page = visit(machine, "/fleet", java_script_enabled=False)
    click(page, "Dismiss")
    expect(page.locator("#yours")).to_have_count(0)
    click(page, "Undo")
    expect(page.locator("#yours")).to_contain_text("it cannot be taken back.")
    page.get_by_label("Your answer").fill("No, archive it.")
    click(page, "Send")
    expect(notices(page)).to_contain_text("Answered")
    expect(page.locator("#yours")).to_have_count(0)
    assert [(one["from"], one["body"]) for one in do("codex", "inbox")] == [("human", "No, archive it.")]


def test_answer_to_a_tasks_question_resumes_the_task(machine, visit, do):
    task = do("human", "task", "submit", "Migrate the orders table")["id"]
    do("codex", "task", "claim")
    do("codex", "task", "ask", task, QUESTION)
    page = visit(machine, "/fleet")
    expect(page.locator("#yours .letter")).to_have_text(QUESTION)
    page.get_by_label("Your answer").fill("Yes.")
    click(page, "Send")
    expect(page.locator(".column", has_text="In progress")).to_contain_text("Migrate the orders table")
    expect(page.locator("#yours")).to_have_count(0)


def test_answer_to_a_question_that_has_changed_is_not_sent(machine, visit, do):
    task = do("human", "task", "submit", "Migrate the orders table")["id"]
    do("codex", "task", "claim")
    do("codex", "task", "ask", task, "May I add an index?")
    page = visit(machine, "/fleet", java_script_enabled=False)
    do("human", "task", "answer", task, "No.")
    do("codex", "task", "ask", task, QUESTION)
    page.get_by_label("Your answer").fill("Yes, go on.")
    click(page, "Send")
    expect(notices(page)).to_contain_text("your answer was not sent: “Yes, go on.”")
    expect(page.locator("#yours .letter")).to_have_text(QUESTION)


def test_task_that_spent_its_budget_is_given_a_larger_one(machine, visit, do):
    task = do("human", "task", "submit", "Migrate the orders table", "--budget", "1000")["id"]
    do("codex", "task", "claim")
    do("codex", "task", "progress", task, "--tokens", "1500")
    page = visit(machine, "/fleet")
    page.get_by_label("Your answer").fill("Go on.")
    page.get_by_label("New budget in tokens").fill("5000")
    click(page, "Send")
    expect(page.locator(".column", has_text="In progress")).to_contain_text("Migrate the orders table")
    assert do("human", "task", "show", task)["budget"] == 5000


def test_closing_a_review_says_first_that_it_is_final(machine, visit, disputed):
    page = visit(machine, "/fleet")
    expect(page.locator("#yours dd")).to_contain_text("Never drop a table Urgent db.py:12 It loses orders")
    expect(page.locator("form", has_text="Close the review")).to_contain_text("cannot be reopened")
    assert "msg-" not in page.locator("main").inner_text()


def test_task_shows_what_it_waits_for(machine, visit, do, planned):
    page = visit(machine, "/fleet")
    expect(page.locator(".waits")).to_have_text("Waits for Migrate the orders table")
    do("claude", "task", "cancel", planned)
    page.reload()
    expect(page.locator(".waits")).to_have_text(
        "Cannot start. It waits for Migrate the orders table (cancelled)"
    )


def test_handoff_to_the_person_is_in_plain_words(machine, visit, do):
    do("claude", "handoff", "Finish refunds", "--to", "human", "--file", "refund.py // half done")
    page = visit(machine, "/fleet")
    expect(page.locator("#yours dt")).to_have_text(["The aim", "Files"])
    expect(page.locator("#yours dd")).to_have_text(["Finish refunds", "refund.py Why: half done"])


def test_command_in_a_notice_is_a_technical_detail(machine, visit, do):
    task = do("claude", "task", "submit", "Migrate the orders table")["id"]
    do("codex", "task", "claim")
    do("codex", "task", "ask", task, QUESTION)
    page = visit(machine, "/fleet")
    page.get_by_text("needs input").click()
    expect(page.locator(".letter")).to_have_text(f"codex: {QUESTION}")
    expect(page.locator(".technical")).to_contain_text("dreamfold fleet task answer")


def test_messages_show_no_yaml_and_no_raw_time(machine, visit, do, disputed):
    do("gemini", "review", "request", "--to", "claude", "--summary", "Add refunds", "--branch", "refunds")
    do("claude", "send", "--to", "gemini", "--subject", "Is CI green?", "--body", "Well?", "--expires", "1h")
    machine.json("fleet", "sweep", "--now", clock.shift(clock.now(), hours=2))
    page = visit(machine, "/fleet")
    text = page.locator("main").text_content()
    assert "Is CI green?" in text
    assert not re.search(r"diff_summary|findings_packet|max_rounds|\d\dT\d\d:", text)
    request = page.locator("details", has_text="Rounds allowed").last
    expect(request.locator("dd")).to_have_text(["refunds", "Add refunds", "2"])


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_pages_have_no_axe_finding(machine, visit, axe, asked, disputed, planned, scheme, width):
    machine.remember("Never bump versions by hand.", kind="rule", cue="put out a release")
    machine.remember("Round taxes half to even.", kind="rule", path="billing/**")
    page = visit(machine, color_scheme=scheme, viewport={"width": width, "height": 800})
    page.add_init_script(axe)
    task = "Put+out+a+release+with+billing/tax.py"
    for address in ("/fleet", f"/brief?task={task}", f"/brief/try?prompt={task}", "/memory?date=2099-01-01"):
        page.goto(address)
        violations = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
        assert [(one["id"], one["nodes"][0]["html"]) for one in violations] == [], address
        assert page.evaluate("document.documentElement.scrollWidth") <= width, address


def test_agents_words_are_shown_whole_and_unchanged(machine, visit, do):
    command = "DELETE FROM orders WHERE at < '2026-01-01T00:00:00Z';"
    body = f"May I run this?\n```sql\n{command}\n```\n{'It is safe. ' * 400}There is no backup."
    do("codex", "send", "--to", "human", "--type", "question", "--subject", QUESTION, "--body", body)
    page = visit(machine, "/fleet")
    expect(page.locator("#yours pre")).to_have_text(command)
    expect(page.locator("#yours")).to_contain_text("There is no backup.")
    expect(page.locator("#yours")).not_to_contain_text("`")


def test_review_that_was_closed_meanwhile_keeps_the_typed_decision(machine, visit, do, disputed):
    page = visit(machine, "/fleet", java_script_enabled=False)
    for tab, told in ((second_tab(page), "Closed"), (page, "your answer was not sent: “Keep the table.”")):
        tab.get_by_label("Your decision").fill("Keep the table.")
        click(tab, "Close the review")
        expect(notices(tab)).to_contain_text(told)


def test_review_asked_of_the_person_says_how_to_answer(machine, visit, do):
    do("codex", "review", "request", "--to", "human", "--summary", "Add coupons")
    page = visit(machine, "/fleet")
    expect(page.locator("#yours")).to_contain_text("That needs a terminal.")
    expect(page.locator("section", has_text="Open code reviews")).to_contain_text("you are next")
    command = page.locator("#yours .technical code").first.text_content().split()
    assert [one["subject"] for one in machine.json(*command[1:])] == ["Add coupons"]
