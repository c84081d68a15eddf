"""Which entries a prompt, a file or an error recalls, and when recall gives nothing."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from dreamfold.memory.globs import in_scope, may_match
from dreamfold.memory.index import gate
from dreamfold.memory.matching.models.embedder import load_embedder
from dreamfold.memory.recall.reader import reader_in
from dreamfold.memory.recall.recall import recall
from dreamfold.memory.recall.receipts import times_given
from dreamfold.memory.sessions import forget_context
from dreamfold.memory.wording import count_tokens
from hypothesis import given
from hypothesis import strategies as st
from support import git

VERSIONS = "Never bump versions by hand."
WEBHOOKS = "Failed webhooks are delivered again for three days."
DEPLOYS = "A deploy needs the VPN."
TIMERS = "Use fake timers."
TAX = "`billing/tax.py` is generated from the rate table."
ROUNDING = "`round_half_even` must never be given a float."
RESET = "ECONNRESET from the proxy goes away after a second try."
LOCKED = "`database is locked` means that two workers share one file."


@pytest.fixture
def stocked(shop, settle):
    shop.crowd()
    cued = {"text": VERSIONS, "kind": "rule", "cues": ["cut a release", "publish"]}
    shop.record(
        cued, WEBHOOKS, DEPLOYS, {"text": TIMERS, "paths": ["*.test.ts"]}, TAX, ROUNDING, RESET, LOCKED
    )
    settle()
    return shop


def test_a_prompt_brings_what_concerns_it_and_nothing_else(stocked):
    expected = {
        "Time to cut the next release, 2.4.0": [VERSIONS],
        "what happens when a webhook fails?": [WEBHOOKS],
        "ok, deploy it": [DEPLOYS],
        "Why does round_half_even raise in the nightly export?": [ROUNDING],
        "have a look at web/cart.test.ts": [TIMERS],
        "cut the intro from the landing page and make the hero image wider": [],
        "<system-reminder>A linter ran.</system-reminder>\nHow do I deploy?": [DEPLOYS],
    }
    assert {prompt: stocked.recalled(prompt) for prompt in expected} == expected


def test_small_talk_and_machines_get_nothing(stocked):
    prompts = [
        "thanks, go on",
        "what did you just change?",
        "ok, that will do for now",
        "/compact",
        "<task-notification><summary>deploy failed: webhooks</summary></task-notification>\nRead its log.",
        "<hook_context>A deploy needs the VPN.</hook_context>\n\nyes please",
        "This session is being continued from a previous conversation about failed webhooks.",
    ]
    assert [prompt for prompt in prompts if stocked.recalled(prompt)] == []


def test_a_file_brings_what_is_scoped_to_it_names_it_or_names_what_it_defines(stocked):
    stocked.write("src/money.py", "import decimal\n\n\ndef round_half_even(amount):\n    pass\n")
    stocked.write("src/cart.py", "from money import round_half_even\n\ntotal = round_half_even(3)\n")
    expected = {
        "web/cart.test.ts": [TIMERS],
        str(stocked.folder / "src/billing/tax.py"): [TAX],
        "src/money.py": [ROUNDING],
        "src/cart.py": [],
        "docs/tax.py": [],
        "../elsewhere/cart.test.ts": [],
    }
    assert {file: stocked.recalled("--file", file) for file in expected} == expected


def test_a_file_in_another_worktree_has_the_same_scope(shop, tmp_path, monkeypatch):
    shop.record({"text": TIMERS, "paths": ["web/*.ts"]})
    git(shop.folder, "worktree", "add", "-q", ".trees/spike")
    assert shop.recalled("--file", ".trees/spike/web/cart.ts") == [TIMERS]
    monkeypatch.chdir(tmp_path)
    assert shop.recalled("--project", "shop", "--file", shop.folder / "web/cart.ts") == [TIMERS]
    assert shop.recalled("--project", "shop", "--file", "web/cart.ts") == [TIMERS]


def test_an_error_brings_only_the_entry_that_holds_it(stocked):
    noise = "the mailer ran in oslo, with a webhook and a deploy\n" * 3000
    expected = {
        "Error: read ECONNRESET\n    at TCP.onStreamRead": [RESET],
        f"{noise}sqlite3.OperationalError: database is locked\n{noise}": [LOCKED],
        f"{noise}AssertionError: 3 != 4": [],
    }
    assert [stocked.recalled("--error", error) for error in expected] == list(expected.values())


def test_a_file_brings_more_while_a_task_is_under_way_but_an_unknown_file_does_not(shop, settle):
    related = "Voucher codes are compared in upper case."
    shop.crowd()
    shop.record(related, "Checkout totals are kept in cents.")
    settle()
    assert shop.recalled("--file", "voucher/apply.py") == []
    assert related not in shop.recalled("Checkout totals are a cent off, find out why", "--session", "s")
    assert shop.recalled("--file", "theme/palette.css", "--session", "s") == []
    assert shop.recalled("--file", "voucher/apply.py", "--session", "s") == [related]


def test_nothing_is_given_twice_in_one_context(shop):
    shop.crowd()
    (event,) = shop.record(WEBHOOKS)

    def given(context="", **options):
        reader = reader_in(shop.home, shop.folder, session="s", context=context)
        return [view.text for view in recall(shop.home, reader, prompt="failed webhooks", **options).entries]

    assert given(preview=True) == given() == [WEBHOOKS]
    shop.machine.dream()
    assert given() == []
    assert given("subagent") == [WEBHOOKS]
    forget_context(str(shop.home.root), "s")
    assert given() == [WEBHOOKS]
    shop.machine.json("edit", event, WEBHOOKS.replace("three", "five"))
    assert given() == [WEBHOOKS.replace("three", "five")]


def test_hooks_that_run_at_once_give_an_entry_once(stocked):
    reader = reader_in(stocked.home, stocked.folder, session="s")
    with ThreadPoolExecutor(8) as pool:
        told = pool.map(lambda n: recall(stocked.home, reader, files=[f"{n}.test.ts"]).entries, range(8))
    assert [view.text for entries in told for view in entries] == [TIMERS]


def test_a_crowd_of_scoped_rules_leaves_room_for_later_prompts_and_the_budget_holds(shop):
    shop.record(
        *({"text": f"Give widget{n} the token gap{n}.", "paths": ["*.css"]} for n in range(200)), WEBHOOKS
    )
    shop.home.configure(recall_budget=800)
    told = "".join(shop.say("recall", "--file", f"{n}.css", "--session", "s") for n in range(5))
    assert "widget" in told and shop.recalled("failed webhooks", "--session", "s") == [WEBHOOKS]
    told += "".join(shop.say("recall", f"restyle widget{n}", "--session", "s") for n in range(40))
    assert 600 < count_tokens(told) <= 800
    assert "recall_budget" in shop.machine.run("recall", "restyle widget77", "--session", "s").err


def test_recall_can_be_turned_off(stocked):
    stocked.say("config", "recall", "off")
    result = stocked.machine.run("recall", "failed webhooks")
    assert result.out == "" and "config recall on" in result.err


def test_meaning_reaches_the_hooks_after_a_dream_without_a_model_in_the_process(shop, monkeypatch):
    refund = "Shoppers get their money back within a week of returning goods."
    shop.record(refund, WEBHOOKS, DEPLOYS, TIMERS, LOCKED)
    prompt = "customer refund payment"
    assert shop.recalled(prompt) == []
    monkeypatch.delenv("DREAMFOLD_MODELS")
    load_embedder(shop.home, download=True)
    shop.machine.dream()
    script = (
        "import sys; from dreamfold.frontends.cli.main import main; main(); print('numpy' in sys.modules)"
    )
    command = [sys.executable, "-c", script, "recall", prompt, "--home", shop.home.root]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert refund in printed and printed.count("\n- ") == 1 and printed.endswith("False\n")
    (shop.home.local / "nearness/entries.sqlite").write_bytes(b"damaged" * 999)
    assert shop.recalled("failed webhooks") == [WEBHOOKS]


def test_receipts_say_what_was_given_and_why_and_hold_no_words(stocked):
    stocked.say("recall", "failed webhooks for zanzibar", "--session", "abc-1")
    stocked.say("recall", "--file", "a.test.ts", "--session", "abc-1")
    stocked.say("recall", "deploy it", "--session", "abc-1", "--preview")
    stocked.machine.dream()
    told = [
        (one["moment"], *(e["text"] for e in one["entries"])) for one in stocked.machine.json("told", "abc")
    ]
    assert told == [("prompt", WEBHOOKS), ("file", TIMERS)]
    assert "because its scope includes a.test.ts" in stocked.say("told")
    assert [one["entries"] for one in stocked.machine.json("told", "--list")] == [2]
    entry = next(one["id"] for one in stocked.machine.entries() if one["text"] == WEBHOOKS)
    assert [(one.session, one.moment) for one in times_given(stocked.home, [entry])] == [("abc-1", "prompt")]
    kept = b"".join(path.read_bytes() for path in (stocked.home.local / "sessions").iterdir())
    assert b"zanzibar" not in kept and b"webhook" not in kept
    assert "told --list" in stocked.machine.run("told", "other").err


def test_a_preview_writes_nothing(stocked):
    before = {path: os.stat(path).st_mtime_ns for path in stocked.home.root.rglob("*")}
    assert stocked.recalled("failed webhooks", "--session", "s", "--preview") == [WEBHOOKS]
    assert {path: os.stat(path).st_mtime_ns for path in stocked.home.root.rglob("*")} == before


def test_the_gate_stops_only_files_that_bring_nothing(stocked):
    root = str(stocked.home.root)
    time.sleep(0.05)  # A forecast made within a clock tick of a change is not used.
    stocked.recalled("Failed webhooks pile up, find out why", "--session", "s")
    files = {
        stocked.write("web/cart.test.ts"): True,
        stocked.write("billing/tax.py"): True,
        stocked.write("money.go", "func (m Money) round_half_even() {}\n"): True,
        stocked.write("webhooks/send.py"): True,
        stocked.write("theme/palette.css"): False,
    }
    assert {file: gate.Gate(root, "s").may_concern([file]) for file in files} == files
    stocked.recalled("--file", "billing/tax.py", "--session", "s")
    assert not gate.Gate(root, "s").may_concern([str(stocked.folder / "billing/tax.py")])
    stocked.machine.write("projects/shop/memory/rules.md", "- Keep `palette.css` sorted.\n")
    assert gate.Gate(root, "s").may_concern([str(stocked.folder / "theme/palette.css")])


@pytest.mark.parametrize(
    ("glob", "inside", "outside"),
    [
        ("*.css", "a/b/c.css", "a.css.map"),
        ("src/*.py", "src/a.py", "src/deep/a.py"),
        ("src/**/*.py", "src/a.py", "lib/src/a.py"),
        ("./api", "api/x/y.go", "apis/y.go"),
        ("tests/", "pkg/tests/a.py", "contests/a.py"),
        ("/Makefile", "Makefile", "sub/Makefile"),
        ("**/*.{ts,tsx}", "a/b.tsx", "a/b.js"),
        ("app/[id]/**", "app/[id]/page.tsx", "app/x/page.tsx"),
        ("v[0-9].sql", "db/v7.sql", "db/vx.sql"),
    ],
)
def test_globs_are_read_as_git_reads_them(glob, inside, outside):
    assert in_scope([glob], inside) and may_match(glob, f"/top/{inside}")
    assert not in_scope([glob], outside)


@given(st.text("ab/*?[]{},!^-\\.(", max_size=10), st.text("ab/.", max_size=6))
def test_any_text_is_a_glob(glob, path):
    assert not in_scope([glob], path) or may_match(glob, f"/top/{path}")
