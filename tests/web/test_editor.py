"""The editor keeps what was typed, and every action on an entry can be undone where it was done."""

import pytest
from playwright.sync_api import expect
from support import git, in_person
from web.browsing import FACTS, PORT, brief, click, id_of, notices, statements, words
from web.test_showing import checkout

OLD = "The dev server listens on port 7100."
TYPED = "Vouchers last a week."
STEPS = "1. Run `make changelog`.\n2. Push a tag."


def save(page):
    click(page, "Save")
    expect(notices(page)).to_contain_text("Saved.")


def undo(page):
    click(page, "Undo")
    expect(notices(page)).to_contain_text("Undone.")


@pytest.mark.parametrize("is_filed", [True, False])
def test_waiting_note_that_replaces_another_is_edited_and_still_replaces_it(machine, visit, is_filed):
    old = machine.remember("Mail is sent by Postfix.")
    if is_filed:
        machine.dream()
    note = machine.remember("We use a hosted relay.", supersedes=old, topic="Mail")
    page = visit(machine, f"/entry/{note}/edit")
    words(page).fill("We use a hosted relay for mail.")
    save(page)
    assert [(one["text"], one["topic"]) for one in machine.entries()] == [
        ("We use a hosted relay for mail.", "Mail")
    ]
    undo(page)
    machine.dream()
    assert machine.texts() == ["We use a hosted relay."]


def test_editing_a_note_that_only_closes_a_thread_leaves_the_threads_words(machine, visit):
    thread = machine.remember("Move the orders table.", kind="thread")
    machine.dream()
    page = visit(machine, f"/entry/{machine.remember('Done.', kind='event', closes=thread)}/edit")
    words(page).fill("The orders table is in the new cluster.")
    save(page)
    statuses = {entry["text"]: entry["status"] for entry in machine.entries("--all")}
    assert statuses == {
        "Move the orders table.": "closed",
        "The orders table is in the new cluster.": "active",
    }


@pytest.mark.parametrize("address", ["/memory/new?project=shop", "/entry/{}/edit"])
def test_form_survives_a_failure_and_its_buttons(shop, visit, address):
    page = visit(shop, address.format(id_of(shop, PORT)))
    words(page).fill(TYPED)
    settings = shop.read(".dreamfold/config.toml")
    shop.write(".dreamfold/config.toml", "not = = settings")
    page.locator(".button.primary").click()
    expect(page.get_by_role("alert")).to_be_visible()
    expect(words(page)).to_have_value(TYPED)
    shop.write(".dreamfold/config.toml", settings)
    page.locator(".button.primary").click()
    expect(page.locator(".notice.good")).to_be_visible()
    assert TYPED in shop.texts("--project", "shop")


def test_button_of_a_notice_does_not_discard_the_typed_text(shop, visit):
    page = visit(shop, "/memory")
    forgotten, origin = id_of(shop, "Store"), page.url.removesuffix("/memory")
    page.request.post(f"/entry/{forgotten}/forget", headers={"Origin": origin}, max_redirects=0)
    page.goto(f"/entry/{id_of(shop, PORT)}/edit")
    words(page).fill(TYPED)
    with page.expect_popup() as opened:
        click(page, "Undo")
    expect(notices(opened.value).first).to_contain_text("Undone.")
    save(page)
    assert sorted(shop.texts("--project", "shop")) == ["Store every timestamp in UTC.", TYPED]


@pytest.mark.parametrize("sentence", ["To cut a release:", "Releases take two steps."])
@pytest.mark.parametrize("address", ["/memory/new?project=shop", "/entry/{}/edit"])
def test_list_in_the_sentence_becomes_the_first_steps(shop, visit, address, sentence):
    page = visit(shop, address.format(id_of(shop, PORT)))
    words(page).fill(STEPS)
    page.get_by_text("Steps, and when agents are told it").click()
    page.locator("[name=steps]").fill("3. Tell the team.")
    page.locator(".button.primary").click()
    expect(page.get_by_role("alert")).to_contain_text("no sentence above it")
    words(page).fill(f"{sentence}\n{words(page).input_value()}")
    page.locator(".button.primary").click()
    expect(page.locator(".notice.good")).to_be_visible()
    assert {one["text"]: one.get("steps") for one in shop.entries()}[
        sentence
    ] == f"{STEPS}\n3. Tell the team."


def test_topic_is_set_and_another_tabs_topic_is_not_overwritten_unasked(shop, visit):
    entry = id_of(shop, PORT)
    page = visit(shop, f"/entry/{entry}/edit")
    page.get_by_label("Topic").fill("Local setup")
    save(page)
    assert "## Local setup" in shop.read(FACTS)
    click(page, "Edit")
    page.get_by_label("Topic").fill("Ports")
    shop.json("edit", entry, "--topic", "Servers")
    click(page, "Save")
    expect(page.locator(".sides .facts")).to_have_text(["Topic: Servers", "Topic: Ports"])
    page.get_by_text("Use my version").click()
    expect(page.locator(".lead")).to_contain_text("Ports")
    undo(page)
    expect(page.locator(".lead")).to_contain_text("Servers")


@pytest.fixture
def stale(machine, tmp_path, monkeypatch):
    """An entry whose text and scope both name a file that was renamed."""
    folder = checkout(tmp_path / "shop", monkeypatch, refunds="def refund():\n    return 1\n")
    machine.json("remember", "Refunds are worked out in `refunds.py`.", "--path=/refunds.py")
    machine.dream()
    git(folder, "mv", "refunds.py", "paybacks.py")
    git(folder, "commit", "--quiet", "--message", "Rename")
    machine.run("check")
    return id_of(machine, "Refunds")


def test_editor_of_a_stale_entry_shows_the_new_name(machine, visit, stale):
    page = visit(machine, f"/entry/{stale}/edit")
    expect(page.locator(".standing")).to_contain_text(["renamed to paybacks.py", "files moved to"])
    expect(page.locator("main")).not_to_contain_text("--path")


def test_still_true_is_undone_on_the_page_and_by_the_command(machine, visit, stale):
    [before] = machine.entries()
    page = visit(machine, f"/entry/{stale}")
    for take_back in (lambda: undo(page), lambda: machine.json("undo"), lambda: undo(page)):
        click(page, "Still true")
        expect(notices(page)).to_contain_text("Confirmed")
        assert "stale" not in brief(machine)
        take_back()
        machine.run("check")
        assert machine.entries() == [before]
        page.reload()


@pytest.mark.parametrize("has_dreamed", [False, True])
@pytest.mark.parametrize(
    ("text", "query"),
    [(TYPED, "project=shop"), (TYPED, "kind=rule"), (PORT, "project=shop"), (OLD, "project=shop")],
    ids=["new", "shared rule", "replacement", "repeat"],
)
def test_undo_of_adding_leaves_the_memory_as_it_was(machine, visit, text, query, has_dreamed):
    machine.remember(OLD, at="2026-03-01")
    machine.dream()
    page = visit(machine, f"/memory/new?{query}")
    words(page).fill(text)
    click(page, "Add")
    expect(statements(page)).to_have_text([text] if query == "kind=rule" or text != TYPED else [TYPED, OLD])
    if has_dreamed:
        machine.dream()
    undo(page)
    machine.dream()
    assert [(entry["text"], entry["rank"]) for entry in machine.entries()] == [(OLD, "agent")]


@pytest.mark.parametrize("is_filed", [True, False])
@pytest.mark.parametrize("button", ["Share with all projects", "Forget", "Bring back"])
def test_each_button_of_an_entry_has_an_undo(machine, visit, button, is_filed):
    note = machine.remember(PORT)
    if is_filed:
        machine.dream()
    if button == "Bring back":
        machine.json("forget", note)
    before = [(entry["text"], entry["project"]) for entry in machine.entries()]
    page = visit(machine, f"/entry/{note}")
    click(page, button)
    undo(page)
    assert [(entry["text"], entry["project"]) for entry in machine.entries()] == before


def test_history_words_dates_guards_steps_and_exceptions(machine, visit):
    machine.write("org-memory/rules.md", "- Deploy on Mondays.\n")
    machine.dream()
    shared = id_of(machine, "Deploy on Mondays")
    note = machine.remember("Deploy daily.", kind="rule", supersedes=shared)
    machine.dream()
    in_person(machine, "edit", note, "--until", "2099-01-31", "--guard-edit", "ops/**", "--block")
    in_person(machine, "edit", note, "--until", "", "--guard-edit", "", "--no-block")
    in_person(machine, "edit", note, "--steps", "1. Deploy:\n```sh\nmake deploy\n```")
    page = visit(machine, f"/entry/{note}")
    expect(page.locator(".procedure pre")).to_have_text(["make deploy"] * 2)
    history = page.locator(".timeline").last
    for shown in ("31 Jan 2099", "Editing ops/** Every time", "Guards: removed", "all projects share"):
        expect(history).to_contain_text(shown)
    for raw in ("2099-01", "block:", "```", shared):
        expect(history).not_to_contain_text(raw)


def test_question_about_an_entry_is_answered_on_its_page(machine, visit, ask):
    ask(machine)
    page = visit(machine, f"/entry/{id_of(machine, 'The cache holds 100')}")
    page.get_by_role("button", name="The newer is right").click()
    expect(page.locator(".lead")).to_contain_text("something newer took its place")
    assert machine.texts() == ["The cache holds 500 items."]


@pytest.mark.parametrize(("linked", "project"), [("shop", "store"), ("attic", "attic")])
def test_entry_for_a_renamed_or_new_project_is_not_shared_with_all(shop, visit, linked, project):
    shop.json("project", "rename", "shop", "store")
    page = visit(shop, f"/memory/new?project={linked}")
    words(page).fill(TYPED)
    click(page, "Add")
    expect(notices(page)).to_contain_text("Added.")
    assert {entry["text"]: entry["project"] for entry in shop.entries()}[TYPED] == project
