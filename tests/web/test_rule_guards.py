"""A guard that is made on the page stops what its trial said it would."""

import pytest
from dreamfold.memory import local_layout
from guards.caller import PUSH, RULE, Caller
from playwright.sync_api import expect
from support import in_person
from web.browsing import click, id_of, notices


@pytest.fixture
def agent(machine, tmp_path):
    return Caller(machine, tmp_path)


def type_guard(page, target, *, on="Running a command", stop="Once per session"):
    page.get_by_label(on).check()
    page.get_by_label("The command or the files").fill(target)
    page.get_by_label(stop).check()


def add_guard(page, target, **choices):
    type_guard(page, target, **choices)
    click(page, "Save the guard")
    expect(page.locator(".guards")).to_contain_text(target)


def is_stopped(page, command="", file=""):
    page.get_by_label("A command to try").fill(command)
    page.get_by_label("Or a file to try").fill(file)
    with page.expect_navigation():
        click(page, "Try")
    expect(page.locator(".trial code").first).to_have_text(command or file)
    return page.locator(".trial .state").inner_text() == "Stopped"


def guards_of(machine):
    return [guard for entry in machine.entries() for guard in entry.get("guards", ())]


@pytest.mark.parametrize("has_scripts", [True, False])
def test_guards_are_added_changed_and_removed_each_with_an_undo(machine, visit, agent, has_scripts):
    page = visit(machine, f"/entry/{machine.remember(RULE, kind='rule')}", java_script_enabled=has_scripts)
    click(page, "Add a guard")
    add_guard(page, PUSH)
    add_guard(page, "db/migrations/", on="Editing files", stop="Every time")
    assert guards_of(machine) == [PUSH, "block: edit: db/migrations/"]
    assert RULE in agent.runs(PUSH, session="one") and not agent.runs(PUSH, session="one")
    assert RULE in agent.edits(agent.folder / "db/migrations/1.sql", session="one")

    click(page, "Change")
    expect(page.get_by_label("The command or the files")).to_have_value(PUSH)
    add_guard(page, "git push -f", stop="Every time")
    assert guards_of(machine) == ["block: git push -f", "block: edit: db/migrations/"]
    page.locator(".guards .row", has_text="db/migrations/").get_by_role("button", name="Remove").click()
    expect(notices(page)).to_contain_text("The guard is removed.")
    assert guards_of(machine) == ["block: git push -f"]
    click(page, "Undo")
    expect(page.locator(".guards")).to_contain_text("db/migrations/")


@pytest.mark.parametrize("has_checkout", [True, False])
@pytest.mark.parametrize("scope", [(), ("--path=api/**",)])
def test_trial_of_an_unsaved_guard_agrees_with_the_hook(
    machine, visit, agent, monkeypatch, has_checkout, scope
):
    (agent.folder / "api").mkdir()
    if has_checkout:
        monkeypatch.chdir(agent.folder)
        machine.json("remember", "The shop sells books.")
    note = machine.remember(RULE, *scope, "--guard-edit=/api/*.lock", kind="rule")
    page = visit(machine, f"/entry/{note}/guards")
    type_guard(page, PUSH)
    commands = [
        f"cd api && {PUSH}",
        "git push origin --force",
        f"{PUSH}-with-lease",
        f'git commit -m "{PUSH}"',
    ]
    files = ["api/poetry.lock", "web/api/poetry.lock"]
    tried = [*(is_stopped(page, one) for one in commands), *(is_stopped(page, file=one) for one in files)]
    assert tried == [True, not scope, False, False, True, False]
    assert guards_of(machine) == ["edit: /api/*.lock"]
    assert not (machine.home.local / local_layout.REFUSALS).exists()

    click(page, "Save the guard")
    expect(notices(page)).to_contain_text("The guard is saved.")
    refusals = [*map(agent.runs, commands), *(agent.edits(agent.folder / file) for file in files)]
    assert list(map(bool, refusals)) == tried


def test_list_says_when_each_guard_last_stopped_an_agent_and_tries_them_all(machine, visit, agent):
    machine.remember(RULE, "--guard-edit=*.lock", kind="rule", guard=PUSH)
    machine.remember("Use pnpm.", kind="rule", project="billing", guard="npm install")
    agent.runs(PUSH)
    machine.dream()
    in_person(machine, "edit", id_of(machine, RULE), "--block")
    told = agent.runs(PUSH)
    page = visit(machine, "/guards?project=shop")
    expect(page.locator(".uses li", has_text=PUSH)).to_contain_text("Stopped an agent 2 times, last just now")
    expect(page.locator(".uses li", has_text="*.lock")).to_contain_text("Has not stopped an agent")
    assert is_stopped(page, PUSH) and page.locator(".trial pre").text_content() == told
    assert not is_stopped(page, "npm install")
    page.get_by_label("In the project").select_option("billing")
    assert is_stopped(page, "npm install")
    machine.json("project", "rename", "billing", "invoices")
    assert is_stopped(page, "npm install")


def test_trial_does_not_take_a_file_in_the_users_folder_for_one_in_the_project(machine, visit):
    page = visit(machine, f"/entry/{machine.remember(RULE, kind='rule')}/guards")
    type_guard(page, "~/.zshrc", on="Editing files")
    assert not is_stopped(page, file="~/.zshrc")
    expect(page.locator("#form .standing")).to_contain_text("can never match")


def test_guards_of_a_rule_that_a_pending_note_replaces_say_so(machine, visit):
    rule = machine.remember(RULE, kind="rule", guard=PUSH)
    machine.dream()
    machine.remember("Force pushes are fine now.", kind="rule", supersedes=rule)
    page = visit(machine, f"/entry/{rule}/guards")
    expect(page.locator(".standing")).to_contain_text("Agents are not told this")
    assert not is_stopped(page, PUSH)


def test_stale_tab_keeps_its_typed_guard_and_overwrites_no_other(machine, visit):
    note = machine.remember(RULE, kind="rule")
    page = visit(machine, f"/entry/{note}/guards")
    type_guard(page, PUSH)
    in_person(machine, "edit", note, "--guard", "git push -f")
    assert is_stopped(page, PUSH)
    click(page, "Save the guard")
    expect(page.get_by_role("alert")).to_contain_text("changed meanwhile")
    assert guards_of(machine) == ["git push -f"]
    click(page, "Save the guard")
    expect(notices(page)).to_contain_text("The guard is saved.")
    assert guards_of(machine) == ["git push -f", PUSH]


@pytest.mark.parametrize(
    "target", ["", "block: rm", "x" * 501, "|", "# later", f"curl -H ghp_{'aB3dE6gH9' * 4}"]
)
def test_unusable_guard_is_refused_and_stays_in_the_form(machine, visit, target):
    page = visit(machine, f"/entry/{machine.remember(RULE, kind='rule')}/guards")
    type_guard(page, target)
    click(page, "Save the guard")
    expect(page.get_by_role("alert")).to_be_visible()
    assert "--" not in page.get_by_role("alert").inner_text()
    expect(page.get_by_label("The command or the files")).to_have_value(target)
    assert guards_of(machine) == []


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_guard_pages_have_no_axe_finding(machine, visit, axe, scheme, width):
    note = machine.remember(RULE, kind="rule", guard=f"{PUSH} <b>{'long' * 30}")
    page = visit(machine, color_scheme=scheme, viewport={"width": width, "height": 800})
    page.add_init_script(axe)
    trial = f"?command={PUSH} <b>{'long' * 30}&file=a.txt"
    for address in (f"/entry/{note}", f"/entry/{note}/guards{trial}", f"/guards{trial}"):
        page.goto(address)
        violations = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
        assert [(one["id"], one["nodes"][0]["html"]) for one in violations] == [], address
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        expect(page.locator("main b")).to_have_count(0)
