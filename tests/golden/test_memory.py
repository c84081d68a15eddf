"""The commands that record, read and change the example memory."""

from pathlib import Path

from golden.example import FACTS, make_example
from support import Machine, git

CURATED = ("org-memory/*.md", "projects/*/memory/**/*.md")


def test_recording_and_reading(terminal):
    terminal.start("memory/recording")
    make_example(terminal)
    run, root = terminal.run, terminal.machine.root

    terminal.start("memory/files")
    terminal.show(root, *CURATED, "projects/shop/events/*-carts-*.md", "projects/shop/events/*-gift-*.md")

    terminal.start("memory/telling")
    run("brief")
    run("brief --project billing")
    run("brief --budget 400 --task 'Fix the voucher discount' --session friday")
    run("recall 'How do I cut a release?' --session friday")
    run("recall --file src/totals.py --session friday")
    run("recall --error 'sqlite3.OperationalError: no such table: parcels_v2' --session friday")
    run("recall 'Why is the coupon a cent off?' --preview --json")
    run("told")
    run("told --list")
    run("told friday --json")
    run("search 'dev server port'")
    run("search 'parcel labels'")
    run("search invoices --all-projects")
    run("search celery --json")
    run("search kubernetes")

    terminal.start("memory/listing")
    run("list")
    run("list --all --project shop")
    run("list --kind decision --as-of 2024-03-06")
    run("list --json")

    terminal.start("memory/explaining")
    ids = terminal.ids("port 8080", "15 minutes", "UTC", "legacy_export", "sudo", "Celery", "Gift", "release")
    for entry in ids:
        run(f"why {entry}")
    run(f"why {ids[0]} --json")
    for line in ("review", "review --json", "report", "report --json", "report --all"):
        run(line)

    terminal.start("memory/state")
    for line in ("status", "status --json", "doctor", "config", "project list", "project which"):
        run(line)

    terminal.start("memory/check")
    run("check")
    run("check --strict --json", code=1)
    run("check --file CLAUDE.md")
    run("check --file CLAUDE.md --json")
    run(f"check --confirm {ids[3]}")

    terminal.start("memory/telling")
    git(".", "checkout", "--quiet", "gift-cards")
    terminal.add("# On the branch gift-cards.")
    run("recall 'Where are gift card codes made?'")
    terminal.compare()


def test_changing(example):
    run, root = example.run, example.machine.root
    carts, tax, cents, kept = example.ids(
        "Carts live in Redis.", "tax rates", "whole cents everywhere", "ten years"
    )

    example.start("memory/corrections")
    run(
        f"edit {carts} 'Carts live in Valkey.' --why 'The licence changed.' --cue basket --path 'src/*' --pin"
    )
    example.show(root, "projects/shop/memory/decision_log.md")
    run("undo --dry-run")
    run("undo")
    run(f"forget {tax}")
    run(f"bring-back {tax}")
    run(f"promote {cents}")
    run(f"answer {example.doubt()} update")
    run(f"forget {kept} --purge --dry-run")
    run(f"forget {kept} --purge --yes")
    run("project rename billing invoicing")
    run("report --all")

    example.start("memory/import")
    run("import")
    run("import CLAUDE.md --dry-run")
    run("import CLAUDE.md")
    run("dream")
    run("import CLAUDE.md")

    example.start("memory/sync")
    git(Path.home(), "init", "--quiet", "--bare", "memory.git")
    laptop, remote = example.machine, str(Path.home() / "memory.git")
    run("init --remote", remote)
    run("sync")
    example.add("# On a second machine.")
    example.machine = Machine(Path.home() / "mini")
    run("init --machine mini --remote", remote)
    run("remember 'Backups run nightly.' --agent codex --session backups")
    run("dream")
    run("sync")
    example.add("# On the first machine.")
    example.machine = laptop
    run("sync")
    run("sync --json")
    run("status")
    example.show(root, FACTS)
    example.compare()


def test_errors(terminal):
    run = terminal.run
    terminal.start("errors/commands")
    run("list", code=1)
    terminal.quietly("init")
    terminal.quietly("remember 'Carts live in Redis.' --project shop")
    terminal.quietly("dream")
    [carts] = terminal.ids("Carts")
    for code, line in (
        (0, "remember 'Backups run nightly.'"),
        (2, "remember '' --project shop"),
        (2, "remember 'Backups run nightly.' --project shop --kind rumour"),
        (2, "remember 'Backups run nightly.' --project shop --until 03/04/2025"),
        (2, "remember 'Backups run nightly.' --project ../shop"),
        (2, "remember 'Backups run nightly.' --project shop --supersedes zzzzzzzz"),
        (2, """wrap-up --project shop --items '[{"txet": "Backups run nightly."}]'"""),
        (2, "why zzzzzzzz"),
        (2, "why zzzzzzzz --json"),
        (0, f"bring-back {carts}"),
        (2, "answer zzzzzzzz same"),
        (2, "undo zzzzzzzz"),
        (2, """worksheet --answer '{"worksheet": "zzzzzzzz"}'"""),
        (2, "project rename store market"),
        (2, "config brief_budgte 100"),
        (2, "config brief_budget lots"),
        (2, "import missing.md"),
        (2, "check --file missing.md"),
        (0, "sync"),
    ):
        run(line, code=code)
    terminal.write(terminal.machine.root / ".dreamfold/config.toml", "brief_budget = \n")
    terminal.add("# With a damaged config.toml.")
    run("dream", code=2)
    run("doctor", code=1)
    terminal.compare()
