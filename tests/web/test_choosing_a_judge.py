"""Turning the judge on and off, and testing it. Each judge is a script, or a server on loopback."""

import json
import os
import sys
from pathlib import Path

import pytest
from matching import endpoint
from playwright.sync_api import expect
from web.browsing import PORT, click, notices, second_tab
from worksheet.scripted import sensible, sheet_in


@pytest.fixture(autouse=True)
def no_agents(monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)


@pytest.fixture
def server():
    with endpoint.serving(sensible) as server:
        yield server


def choose(page, address):
    page.get_by_label("A model server").check()
    page.get_by_label("The server’s address").fill(address)


def test_judge_is_tested_without_the_users_data_and_then_sent_what_the_page_said(shop, visit, server):
    shop.json("project", "private", "billing")
    page = visit(shop, "/setup/judge")
    expect(page.locator(".terms dd").nth(0)).to_contain_text("shop")
    expect(page.locator(".terms dd").nth(1)).to_contain_text("billing")
    choose(page, server.url)
    page.get_by_label("The server’s model").fill("qwen3:8b")
    page.get_by_label("Whole entries New").check()
    examples = set(page.locator(".examples span").all_inner_texts())
    click(page, "Send the test")
    expect(notices(page)).to_contain_text("passed")
    [(_, _, request)] = server.requests
    assert {row["text"] for row in sheet_in(request)["entries"]} == examples
    assert "shop" not in json.dumps(request) and not shop.home.settings.judge

    click(page, "Turn the judge on")
    expect(page.locator("#judge")).to_contain_text(f"{server.url}, with qwen3:8b")
    assert (shop.home.settings.judge_reads, len(server.requests)) == ("entries", 1)
    shop.dream()
    sent = json.dumps([body for *_, body in server.requests])
    assert (PORT in sent, "Invoices" in sent) == (True, False)


def test_failed_test_says_why_in_plain_words(machine, visit, server):
    server.reply = lambda request: json.dumps({"worksheet": sheet_in(request)["id"]})
    page = visit(machine, "/setup/judge")
    choose(page, server.url)
    click(page, "Send the test")
    expect(page.get_by_role("alert")).to_contain_text("misjudged a pair")
    server.shutdown()
    server.server_close()
    click(page, "Send the test")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.get_by_role("alert")).not_to_contain_text("Errno")


@pytest.mark.parametrize(
    ("reply", "cause", "technical"),
    [(404, "does not know that address or model", "HTTP Error"), (None, "failed", "RemoteDisconnected")],
)
def test_servers_own_words_are_folded_away(shop, visit, server, reply, cause, technical):
    server.reply = reply
    shop.home.configure(judge=server.url, judge_reads="entries")
    shop.dream()
    page = visit(shop, "/setup/judge")
    click(page, "Send the test")
    for place in (page.get_by_role("alert"), page.locator("#judge")):
        expect(place).to_contain_text(cause)
        expect(place.get_by_text(technical)).to_be_hidden()
        place.get_by_text("Technical details").click()
        expect(place.get_by_text(technical)).to_be_visible()


def test_installed_agent_becomes_the_judge_without_javascript(machine, visit, cron, tmp_path):
    machine.json("schedule", "install")
    (program := cron.with_name("claude")).write_text(
        f"#!{sys.executable}\nimport json, sys\nsys.path.insert(0, {str(Path(__file__).parents[1])!r})\n"
        "from worksheet.scripted import sensible\nprint(json.dumps({'result': sensible(sys.stdin.read())}))\n"
    )
    program.chmod(0o755)
    page = visit(machine, "/setup/judge", java_script_enabled=False)
    expect(page.get_by_label("Codex")).to_be_disabled()
    page.get_by_label("Claude Code Sends to Anthropic").check()
    click(page, "Send the test")
    expect(notices(page)).to_contain_text("The test of Claude Code passed")
    click(page, "Turn the judge on")
    expect(notices(page)).to_contain_text("The judge is on")
    assert (machine.home.settings.judge, f"{program.parent}:" in cron.read_text()) == ("claude", True)
    click(page, "Undo")
    expect(page.locator("#judge .state")).to_have_text("Off")
    assert machine.home.settings.judge_reads == ""


def test_key_goes_only_to_the_address_that_it_was_set_for(machine, visit, server, monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", "made-up")
    machine.home.configure(judge=server.url, judge_key_variable="JUDGE_KEY")
    before = machine.home.settings
    page = visit(machine, "/setup/judge")
    click(page, "Turn it off")
    expect(page.locator("#judge .state")).to_have_text("Off")
    click(page, "Undo")
    expect(page.locator("#judge")).to_contain_text("Only pairs in doubt")
    assert machine.home.settings == before
    for address in (server.url, f"{server.url}/other"):
        choose(page, address)
        click(page, "Send the test")
        expect(notices(page)).to_contain_text(f"{address} passed")
    assert [headers["Authorization"] for _, headers, _ in server.requests] == ["Bearer made-up", None]
    click(page, "Save")
    expect(notices(page)).to_contain_text("The judge is on")
    assert machine.home.settings.judge_key_variable == ""


def test_old_tab_does_not_turn_the_judge_back_on(machine, visit, server):
    machine.home.configure(judge=server.url)
    page = visit(machine, "/setup/judge")
    old = second_tab(page)
    click(page, "Turn it off")
    expect(notices(page)).to_contain_text("The judge is off")
    click(old, "Save")
    expect(old.get_by_role("alert")).to_contain_text("changed elsewhere")
    assert machine.home.settings.judge == ""


def test_wrong_address_or_model_is_refused_and_stays_in_the_form(machine, visit, server, axe):
    page = visit(machine, "/setup/judge", viewport={"width": 360, "height": 800}, color_scheme="dark")
    for address, model, said in (
        ("ollama", "", "not a server’s address"),
        ("http://[oops", "", "not a server’s address"),
        (server.url.replace("//", "//me:word@"), "", "must not contain a password"),
        (server.url, "m" * 5000, "at most 500 characters"),
        (server.url, "--fast", "not the name of a model"),
    ):
        choose(page, address)
        page.get_by_label("The server’s model").fill(model)
        with page.expect_navigation():
            click(page, "Turn the judge on")
        expect(page.get_by_role("alert")).to_contain_text(said)
        expect(page.get_by_label("The server’s address")).to_have_value(address)
    assert machine.home.settings.judge == ""
    page.evaluate(axe)
    assert page.evaluate("axe.run()")["violations"] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
