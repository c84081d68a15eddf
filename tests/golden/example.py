"""The example memory: two weeks of work on the projects `shop` and `billing`."""

import json
from pathlib import Path

from support import git

FACTS = "projects/shop/memory/project_facts.md"

CODE = {
    "README.md": "A web shop.\n",
    "Makefile": "test:\n\tpytest\n\nseed:\n\tpython scripts/seed.py\n\nwarm:\n\tpython scripts/warm.py\n",
    "src/totals.py": "def order_total(lines):\n    return sum(lines)\n",
    "src/pages.py": "page_cache = {}\n",
    "src/legacy_export.py": "def export_orders():\n    return []\n",
    "CLAUDE.md": (
        "# Shop\n\n"
        "## Commands\n\n"
        "- Run the tests with `make test`.\n"
        "- The nightly export starts in `src/legacy_export.py`.\n\n"
        "## Conventions\n\n"
        "Never:\n\n"
        "- log card numbers\n"
        "- edit a migration that has shipped\n"
    ),
}
UTC_RULE = {"text": "Store every timestamp in UTC.", "kind": "rule"}
SHOP = [
    {"text": "Amounts are whole cents everywhere.", "kind": "rule", "pin": True},
    {
        "text": "Carts live in Redis.",
        "kind": "decision",
        "why": "They must survive a deploy.",
        "ref": "3f2a9c1",
        "topic": "Checkout",
    },
    {"text": "The voucher service rounds discounts down.", "cues": ["voucher discount", "coupon"]},
    {"text": "Keep the totals module free of network calls.", "kind": "rule", "paths": ["src/totals.py"]},
    {"text": "`OperationalError: no such table: parcels_v2` means that the seed step was skipped."},
    {"text": "A release is cut from a tag.", "steps": "1. Run `make test`.\n2. Tag the commit.\n3. Push it."},
    {"text": "The dev server listens on port 8000."},
    {"text": "Orders are exported by `src/legacy_export.py`."},
    {"text": "Product pages are cached in `page_cache` for 15 minutes."},
    {"text": "A deploy empties the cache of product pages, and `make warm` refills it."},
    {"text": "Background jobs run on Celery.", "kind": "decision"},
    {"text": "The staging database is read-only during the audit.", "until": "2024-04-30"},
    {"text": "Docker needs sudo here.", "this_machine": True},
    {"text": "Finish the refund form.", "kind": "thread"},
    {"text": "Translate the order confirmation mail.", "kind": "thread"},
    {"text": "The tax rates are hard-coded.", "kind": "debt", "why": "The rates service was not ready."},
    {"text": "Checkout was down for an hour after a certificate expired.", "kind": "event"},
    UTC_RULE,
]
BILLING = [
    {"text": "Invoices are numbered per calendar year.", "kind": "decision", "why": "Tax law requires it."},
    {"text": "Invoice files are kept for ten years."},
    UTC_RULE,
]
ORG = [
    {"text": "We host everything in Frankfurt.", "kind": "decision", "why": "Customer data stays in the EU."},
    {"text": "Squash every merge.", "kind": "rule"},
]


def make_example(terminal):
    """Its transcript is kept if the test has started one."""
    terminal.run("init")
    # Otherwise the start hook would leave a daily job running, with the real clock.
    terminal.run("config background false")
    _make_repository(terminal)
    terminal.wait(days=1)
    _wrap_up(terminal, SHOP, "--agent claude --session monday")
    _wrap_up(terminal, BILLING, "--project billing --agent codex --session invoices")
    _wrap_up(terminal, [item | {"org": True} for item in ORG], "--agent human")
    terminal.run("dream")
    terminal.wait(days=3)
    _change_things(terminal)
    terminal.wait(days=3)
    _answer_worksheet(terminal)
    terminal.wait(days=3)
    Path("src/legacy_export.py").unlink()
    terminal.commit("Remove the old export")
    terminal.wait(hours=1)
    terminal.run("check")
    _edit_by_hand(terminal)
    terminal.run("dream")
    terminal.wait(days=1)
    terminal.run("remember 'Parcel labels are printed as PDF.' --agent gemini --session labels")


def _make_repository(terminal):
    folder = Path.home() / "shop"
    for name, text in CODE.items():
        terminal.write(folder / name, text)
    terminal.cd(folder)
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "remote", "add", "origin", "https://example.com/acme/shop.git")
    terminal.commit("Start the shop")


def _wrap_up(terminal, items, options):
    terminal.run(f"wrap-up {options}", stdin="\n".join(map(json.dumps, items)))


def _change_things(terminal):
    [thread] = terminal.ids("refund form")
    by = "--agent codex --session thursday"
    terminal.run(f"remember 'The dev server listens on port 8080.' {by}")
    terminal.run(f"remember 'The refund form shipped.' --kind event --closes {thread} {by}")
    terminal.run(f"remember 'Slow work goes through an RQ queue.' --kind decision {by}")
    terminal.run(f"remember 'Store every timestamp in UTC.' --kind rule {by}")
    git(".", "checkout", "--quiet", "-b", "gift-cards")
    terminal.write("src/gift_cards.py", "CODE_LENGTH = 16\n")
    terminal.commit("Add gift cards")
    terminal.run(f"remember 'Gift card codes are made in `src/gift_cards.py`.' {by}")
    git(".", "checkout", "--quiet", "main")
    terminal.run("dream --dry-run")
    terminal.run("dream")


def _answer_worksheet(terminal):
    cache, warm, celery, rq, carts, cents, voucher = terminal.ids(
        "15 minutes", "make warm", "Celery", "RQ", "Carts", "whole cents", "voucher"
    )
    terminal.run("worksheet --project shop")
    answer = {
        "worksheet": terminal.json("worksheet --project shop")["id"],
        "combine": [
            {
                "entries": [cache, warm],
                "text": "Product pages are cached in `page_cache` for 15 minutes; "
                "a deploy empties the cache, and `make warm` refills it.",
            }
        ],
        "unsure": [[celery, rq]],
        "describe": {voucher: {"topic": "Checkout"}, celery: {"topic": "Jobs", "cues": ["worker"]}},
        "overview": [
            {"text": "Carts live in Redis, and amounts are whole cents.", "entries": [carts, cents]}
        ],
    }
    terminal.run("worksheet --answer", json.dumps(answer))


def _edit_by_hand(terminal):
    text = terminal.machine.read(FACTS).replace(
        "Docker needs sudo here.", "Docker needs sudo on this laptop."
    )
    terminal.write(terminal.machine.root / FACTS, f"{text}- Prices include VAT.\n")
    terminal.add(f"# By hand, one line of {FACTS} is reworded and one is added.")
