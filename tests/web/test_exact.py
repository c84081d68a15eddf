"""The Briefing pages and "As it was on" agree with what the hooks give."""

import html
import io
import json
import re
import sys
from pathlib import Path
from tempfile import mkdtemp
from urllib.parse import urlencode, urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest
from dreamfold.frontends.hooks.call import RUNTIMES
from dreamfold.frontends.hooks.trial import SESSION
from dreamfold.frontends.runtimes import load_adapter
from dreamfold.memory import clock
from dreamfold.memory.local_layout import CACHES
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect
from support import Machine, git
from web.browsing import FACTS, PORT, click, notices, statements
from worksheet.reader import CACHE, answer, learn

REAL_SESSION = "5f0c1d52-8a47-4e0b-9c55-0d6f3b7a21e9"
OLD_PORT = "The dev server listens on port 7100."
RELEASE = "Never bump versions by hand."
SUBJECTS = ("refund worker", "invoice mailer", "coupon cache", "search indexer", "<b> & “quoted” parser")
FILE, ERROR = "billing/tax.py", "psycopg.OperationalError: too many clients already"


def checkout(machine, folder):
    """A repository that the home knows as the project's."""
    (folder / FILE).parent.mkdir(parents=True)
    (folder / FILE).write_text("RATE = 19\n")
    git(folder, "init", "--quiet", "--initial-branch=main")
    machine.json("project", "pin", "shop", folder)
    return folder


def hook(machine, runtime, event, folder, **payload):
    """The text that a real hook adds to the agent's context."""
    payload |= {"session_id": REAL_SESSION, "cwd": str(folder)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdin", io.StringIO(json.dumps(payload)))
        patch.setattr(type(load_adapter(runtime)), "is_headless", lambda self: False)
        answer = json.loads(machine.run("hook", event, "--runtime", runtime).out or "{}")
    answer = answer.get("hookSpecificOutput", answer)
    return answer.get("additionalContext") or answer.get("additional_context", "")


def exact_texts(server, path, **query):
    opener = build_opener(ProxyHandler({}), HTTPCookieProcessor())
    address = urljoin(server.link, f"{path}?{server.link.partition('?')[2]}&{urlencode(query)}")
    with opener.open(address) as response:
        texts = re.findall(r'<pre class="card">(.*?)</pre>', response.read().decode(), re.DOTALL)
    return [html.unescape(text).replace(SESSION, REAL_SESSION) for text in texts]


def files_of(machine):
    """The home's files, without the caches that any reader may rebuild."""
    caches = tuple(machine.home.local / name for name in CACHES)
    files = (path for path in machine.root.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if not any(map(path.is_relative_to, caches))}


NOTES = st.fixed_dictionaries(
    {
        "subject": st.sampled_from(SUBJECTS),
        "number": st.integers(1, 3),
        "kind": st.sampled_from(["fact", "rule", "decision", "thread", "debt"]),
        "project": st.sampled_from(["shop", "shop", None, "billing"]),
        "flags": st.sampled_from(
            [(), (), ("--pin",), ("--path", "billing/**"), ("--why", f"It fails with `{ERROR}`.")]
        ),
        "is_filed": st.booleans(),
    }
)
PROMPTS = st.sampled_from(
    [
        *(f"Why does the {subject} retry so often?" for subject in SUBJECTS),
        "From now on, never deploy the refund worker on a Friday.",
        f"Tidy up {FILE}, and shelf 7",
        "yes",
    ]
)


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    notes=st.lists(NOTES, min_size=3, max_size=10),
    shelves=st.sampled_from([0, 30, 200]),
    budget=st.sampled_from([150, 450, 700, 2000]),
    runtime=st.sampled_from(RUNTIMES),
    has_mail=st.booleans(),
    has_candidate=st.booleans(),
    prompt=PROMPTS,
)
@example(notes=[], shelves=0, budget=2000, runtime="claude", has_mail=True, has_candidate=True, prompt="yes")
def test_briefing_equals_the_hooks_output_and_changes_nothing(
    tmp_path, serve, overhear, notes, shelves, budget, runtime, has_mail, has_candidate, prompt
):
    top = Path(mkdtemp(dir=tmp_path))
    machine = Machine(top / "home").init()
    folder = checkout(machine, top / "shop")
    machine.home.configure(brief_budget=budget)
    machine.write(FACTS, "".join(f"- Shelf {number} holds part P{number}.\n" for number in range(shelves)))
    for is_filed in (True, False):
        for note in (one for one in notes if one["is_filed"] == is_filed):
            text = f"The {note['subject']} retries {note['number']} times."
            machine.remember(text, *note["flags"], kind=note["kind"], project=note["project"], agent="codex")
        if is_filed:
            machine.dream()
    if has_mail:
        message = ("--from", "lead", "--to", runtime, "--subject", "Is CI green?", "--body", "Well?")
        machine.json("fleet", "send", *message, "--project", "shop")
    if has_candidate:
        overhear(machine, "Always squash before merging.")

    server, before = serve(machine), files_of(machine)
    choice = {"project": "shop", "agent": runtime}
    shown = [
        exact_texts(server, "/brief", **choice),
        exact_texts(server, "/brief", task=prompt, **choice),
        exact_texts(server, "/brief/try", prompt=prompt, file=FILE, error=ERROR, **choice),
    ]
    server.stop()
    assert files_of(machine) == before

    shell = load_adapter(runtime).shell_tool
    start = hook(machine, runtime, "session-start", folder, source="startup")
    asked = hook(machine, runtime, "prompt", folder, prompt=prompt)
    opened = hook(machine, runtime, "tool", folder, tool_name="Read", tool_input={"file_path": FILE})
    failed = hook(machine, runtime, "tool", folder, tool_name=shell, error=ERROR)
    assert "# Memory: shop" in start
    real = [[start], [start, asked], [asked, opened, failed]]
    assert shown == [list(filter(None, texts)) for texts in real]


def test_task_adds_only_what_the_prompt_hook_gives(machine, visit, tmp_path):
    folder = checkout(machine, tmp_path / "shop")
    machine.write(FACTS, "".join(f"- Shelf {number} holds part P{number}.\n" for number in range(200)))
    machine.remember(RELEASE, kind="rule")
    machine.remember(PORT)
    machine.dream()
    task = "Which port does the dev server listen on?"
    page = visit(machine, "/brief")
    page.get_by_label("The agent’s task").fill(task)
    expect(page.locator("#with-task .statement")).to_have_text([PORT])
    expect(page.locator("#results .statement")).to_have_text([PORT, RELEASE])
    told = [
        machine.process("hook", event, "--runtime", "claude", stdin=json.dumps(payload))
        for event in ("session-start", "prompt")
        for payload in [{"session_id": REAL_SESSION, "cwd": str(folder), "prompt": task}]
    ]
    assert [
        text.replace(SESSION, REAL_SESSION) for text in page.locator(".exact pre").all_text_contents()
    ] == [json.loads(answer)["hookSpecificOutput"]["additionalContext"] for answer in told]


def test_briefing_shows_the_overview_that_the_start_gives(machine, visit):
    [key] = learn(machine, CACHE)
    expect(visit(machine, "/brief").locator("#overview")).to_have_count(0)
    answer(machine, overview=[{"text": CACHE, "entries": [key]}])
    expect(visit(machine, "/brief").locator("#overview p")).to_have_text(CACHE.replace("`", ""))


def test_trial_prompt_does_not_repeat_what_the_start_gave(machine, visit):
    machine.remember(RELEASE, kind="rule", cue="put out a release")
    machine.dream()
    page = visit(machine, "/brief/try")
    page.get_by_label("A prompt").fill("Please put out a release of the shop")
    expect(page.locator("#briefed .statement")).to_have_text([RELEASE])
    expect(page.get_by_text("The agent would be told no further entry")).to_be_visible()
    expect(page.locator(".exact")).to_have_count(0)


def test_file_can_be_tried_for_a_project_without_a_folder_here(machine, visit):
    machine.remember("Round taxes half to even.", kind="rule", path="billing/**")
    page = visit(machine, "/brief/try")
    page.get_by_label("A file").fill(FILE)
    expect(page.locator("#added .statement")).to_have_text(["Round taxes half to even."])


def test_prompt_adds_nothing_if_its_hook_is_not_installed(machine, visit):
    machine.remember("Round taxes half to even.", kind="rule", path="billing/**")
    page = visit(machine, f"/brief/try?agent=claude&prompt=Change+how+{FILE}+rounds+taxes")
    expect(page.locator("#added .statement")).to_have_count(1)
    (Path.home() / ".claude").mkdir()
    (Path.home() / ".claude/settings.json").write_text(
        '{"command": "dreamfold hook session-start --runtime"}'
    )
    page.reload()
    expect(page.locator("#briefed .statement")).to_have_count(1)
    expect(page.locator("#added")).to_have_count(0)


def test_project_that_is_off_shows_no_briefing(machine, visit):
    machine.remember(PORT)
    machine.json("project", "off", "shop")
    page = visit(machine, "/brief")
    expect(notices(page)).to_contain_text("switched off")
    expect(page.locator(".statement, .exact")).to_have_count(0)


@pytest.fixture
def on(monkeypatch):
    """Sets the clock to noon on a day of March 2025."""
    return lambda day: monkeypatch.setattr(clock, "now", lambda: f"2025-03-{day:02}T12:00:00.000000Z")


def told(machine):
    return sorted(entry["text"] for entry in machine.json("brief", "--project", "shop")["entries"])


def test_past_day_lists_what_agents_were_told_also_after_a_rename(machine, visit, on):
    on(1)
    machine.remember(OLD_PORT)
    machine.remember("Merges are frozen.", until="2025-03-03")
    machine.remember("Images come from a CDN.")
    machine.dream()
    on(5)
    machine.remember(PORT)
    for session in "ab":
        machine.remember("Images come from a CDN.", session=session)
        machine.remember("Carts live in Redis.", session=session)
    then = told(machine)
    assert then == ["Carts live in Redis.", "Images come from a CDN.", PORT]
    on(8)
    machine.dream()
    machine.json("project", "rename", "shop", "store")
    page = visit(machine, "/memory?project=store&date=2025-03-05")
    assert sorted(statements(page).all_text_contents()) == then
    assert machine.texts("--project", "store", "--as-of", "2025-03-05") == then
    page.get_by_label("Include old entries").check()
    expect(page.locator(".retired .statement", has_text=OLD_PORT)).to_be_visible()
    expect(page.locator(".retired", has_text="Merges are frozen.")).to_contain_text("Finished")
    page.goto("/memory?project=store&date=2025-03-02")
    click(page, "Merges are frozen.")
    expect(notices(page)).to_contain_text("On 2 Mar 2025 it read")


def test_address_with_a_projects_old_name_shows_the_project(shop, visit):
    page = visit(shop, "/memory?project=shop&date=2026-03-05")
    before = statements(page).all_text_contents()
    assert OLD_PORT in before
    shop.json("project", "rename", "shop", "store")
    page.reload()
    expect(statements(page)).to_have_text(before)
    expect(page.get_by_label("Project")).to_have_value("store")
    page.goto("/brief?project=shop")
    expect(page.get_by_label("Project")).to_have_value("store")
    expect(page.locator(".exact")).to_contain_text("# Memory: store")


def test_every_past_day_agrees_with_that_days_brief_on_both_machines(laptop, mini, on):
    days = {
        1: lambda: [laptop.remember(OLD_PORT, session=session) for session in "ab"],
        2: lambda: laptop.remember("Merges are frozen.", until="2025-03-04"),
        3: laptop.dream,
        4: lambda: laptop.remember(PORT),
        5: lambda: laptop.remember("Finish the refund form.", kind="thread"),
        6: lambda: laptop.remember("The dev server listens on port 7300."),
        7: laptop.dream,
    }
    briefs = {}
    for day, work in days.items():
        on(day)
        work()
        briefs[day] = told(laptop)
        assert laptop.texts("--as-of", clock.now()) == briefs[day]
    laptop.sync()
    mini.sync()
    for machine in (laptop, mini):
        assert {day: machine.texts("--as-of", f"2025-03-{day:02}T13:00Z") for day in days} == briefs


def test_list_links_to_the_documents(shop, visit):
    page = visit(shop, "/memory")
    link = page.get_by_role("link", name="Read as a document")
    expect(link).to_have_attribute("href", "/documents")
    for project in ("billing", ".shared"):
        page.get_by_label("Project").select_option(project)
        expect(link).to_have_attribute("href", f"/project/{project}")
