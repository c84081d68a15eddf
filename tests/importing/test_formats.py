"""The files of other tools: when their rules apply, how their notes are divided, and what they include."""

from pathlib import Path

import pytest
from dreamfold.memory.globs import in_scope
from support import git

PARAGRAPH = (
    "A hook is registered with `register(name, func)`, and only a security hook may fail closed. A crashed "
    "hook reports `None`, which both consumers read as approval, so a guard that raises lets the call run. "
    "With `fail_closed` its exception becomes a block instead."
)
TABLE = "| Hook | When |\n|---|---|\n| `startup` | App boot |\n| `shutdown` | Graceful exit |\n"
RECORD = """
## [LRN-20260302-00{0}] correction

**Logged**: 2026-03-0{0}T10:00:00+08:00
**Priority**: high
**Status**: {1}

### Summary
{2}

### Metadata
- Source: user_feedback
- Notes: The owner said so twice in one review.
- Related Files: src/refunds.py, src/ledger.py
"""


def texts(events):
    return [event["text"] if isinstance(event, dict) else event.text for event in events]


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


def test_a_long_paragraph_above_a_table_is_stated_once(read):
    assert texts(read(f"## Hooks\n\n{PARAGRAPH}\n\n{TABLE}")) == [
        f"Hooks: {PARAGRAPH}",
        "Hooks: Hook: `startup`; When: App boot",
        "Hooks: Hook: `shutdown`; When: Graceful exit",
    ]


@pytest.mark.parametrize(
    "paragraph", [f"Never call these from a thread. {PARAGRAPH}", f"{PARAGRAPH} Never call from a thread:"]
)
def test_the_sentence_of_a_long_paragraph_that_governs_the_rows_stays_with_each(read, paragraph):
    rows = "".join(f"| `hook_{number}` | After step {number} |\n" for number in range(20))
    stated, *rows = texts(read(f"{paragraph}\n\n{TABLE}{rows}"))
    assert PARAGRAPH in stated and not stated.endswith(":")
    assert len(rows) == 22 and all(row.startswith("Never call") and len(row) < 80 for row in rows)


def test_a_section_sign_divides_notes_but_not_a_sentence_or_code(read):
    notes = (
        "Refunds follow § 4 of the terms.\n§\nPrint the divider with:\n```\na\n§\nb\n```\n § \nUse the VPN."
    )
    events = read(notes, "MEMORY.md")
    assert texts(events) == ["Refunds follow § 4 of the terms.", "Print the divider with:", "Use the VPN."]
    assert "a\n§\nb" in events[1].attributes.steps


def test_indented_code_is_the_steps_of_its_title(read):
    title, after = read(
        "Reply Process:\n\n    # 1. Write it.\n    post reply.md\n\n    rm reply.md\n\nUse UTF-8."
    )
    assert (title.text, after.text) == ("Reply Process:", "Use UTF-8.")
    assert "# 1. Write it.\npost reply.md\n\nrm reply.md" in title.attributes.steps


@pytest.mark.parametrize(
    "layout",
    [
        "**Release Process:**\n{steps}",
        "## Release Process:\n\n{steps}",
        "- Release Process:\n\n{steps}",
        "- Use tabs.\n- **Release Process:**\n{steps}",
        "Release Process:\n\n---\n\n{steps}",
        "Release Process:\n\n**Before lunch:**\n\n{steps}",
    ],
)
def test_no_title_is_parted_from_its_steps(read, layout):
    events = read(layout.format(steps="1. Build the wheel.\n2. Tag the commit.\n"))
    whole = [f"{event.text} {event.attributes.steps}" for event in events if "Process" in event.text]
    assert len(whole) == 1 and "Build the wheel" in whole[0] and "Tag the commit" in whole[0]


def test_a_logs_fields_date_its_lessons_and_are_no_entries(dry_run):
    log = RECORD.format(1, "pending", "Refunds use the ledger.") + RECORD.format(
        2, "rejected", "Cache carts."
    )
    imported = dry_run(log, "LEARNINGS.md")
    assert [(event.text.rpartition(": ")[2], event.at[:10]) for event in imported.added] == [
        ("Refunds use the ledger.", "2026-03-01"),
        ("The owner said so twice in one review.", "2026-03-01"),
        ("rejected", "2026-03-02"),
        ("Cache carts.", "2026-03-02"),
        ("The owner said so twice in one review.", "2026-03-02"),
    ]
    assert "**Priority**: high" in [line.text for line in imported.skipped]
    assert "Priority: high" in str(texts(dry_run(log, "LEARNINGS.md", everything=True).added))


def test_a_dated_log_loses_its_routine_fields_and_keeps_its_values(read):
    record = "## 2026-03-0{0} - Move\n**Severity:** low\n**Port:** 543{0}\n\nThe database {0} was moved.\n"
    assert texts(read(record.format(1) + record.format(2))) == [
        "Move: Port: 5431",
        "Move: The database 1 was moved.",
        "Move: Port: 5432",
        "Move: The database 2 was moved.",
    ]
    server = "## {0}\n**Engine:** Postgres\n\nIt is restarted weekly.\n"
    assert "Staging: Engine: Postgres" in texts(read(server.format("Staging") + server.format("Live")))


@pytest.mark.parametrize(
    ("name", "header", "prefix"),
    [
        ("rules.md", "inclusion: manual", "Only on request: "),
        ("rules.md", "trigger: manual\nglobs: '*.sql'", "Only on request: "),
        ("rules.mdc", "description:\nglobs:\nalwaysApply: false", "Only on request: "),
        (
            "rules.mdc",
            "description: Writing migrations (SQL).",
            "Only where relevant (Writing migrations [SQL]): ",
        ),
        (
            "rules.md",
            "trigger: model_decision\ndescription: Migrations",
            "Only where relevant (Migrations): ",
        ),
        ("rules.instructions.md", "description: Migrations", "Only where relevant (Migrations): "),
        ("rules.mdc", "description: Migrations\nalwaysApply: true", ""),
        ("rules.mdc", "description: Migrations\nglobs: *.sql\nalwaysApply: false", ""),
        ("rules.md", "description: Migrations", ""),
    ],
)
def test_a_rule_that_its_tool_does_not_always_load_says_when_it_applies(read, name, header, prefix):
    assert texts(read(f"---\n{header}\n---\n- Never drop a column.\n", name)) == [
        f"{prefix}Never drop a column."
    ]


@pytest.mark.parametrize("imports_first", [True, False])
def test_a_conditional_rule_does_not_absorb_the_same_rule_without_a_condition(machine, shop, imports_first):
    rule = "Never drop a column in the orders table."
    write(shop, {".cursor/rules/rules.mdc": f"---\nalwaysApply: false\n---\n- {rule}\n"})
    if imports_first:
        machine.json("import", shop)
    write(shop, {"CLAUDE.md": f"- {rule}\n"})
    machine.json("import", shop)
    machine.dream()
    assert machine.texts("--project", "web-shop") == [rule, f"Only on request: {rule}"][: 1 + imports_first]


@pytest.mark.parametrize(
    ("typed", "path"),
    [
        ('"server/**/*.{js,{ts,tsx}}, docs/**"', "server/cart/add.tsx"),
        ('"routes/[[]slug[]]/**"', "routes/[slug]/page.ts"),
        (r"routes/\[slug\]/**", "routes/[slug]/page.ts"),
        ('"[lang]/**/[id]"', "[lang]/shop/[id]"),
        (r"src\api\*.py", "src/api/cart.py"),
        ("[*.ts, *.tsx]", "web/cart.tsx"),
        ('"{a,b,c,d}/{a,b,c,d}/{a,b,c,d}/*.py"', "d/d/d/cart.py"),
        ("~/elsewhere/**, src/**", "src/cart.py"),
    ],
)
def test_an_imported_glob_matches_what_its_author_meant(read, typed, path):
    (event,) = read(f"---\npaths: {typed}\n---\n- Validate the input.\n")
    assert in_scope(event.attributes.paths, path) and not in_scope(event.attributes.paths, "other/file.c")


def test_an_absolute_glob_is_made_relative_or_warned_of(machine, shop):
    write(shop, {"web/CLAUDE.md": f"---\npaths: {shop}/web/src/**\n---\n- Validate the input.\n"})
    machine.json("import", shop)
    assert [entry["paths"] for entry in machine.entries("--project", "web-shop")] == [["web/src/**"]]
    write(shop, {"rules.md": "---\npaths: C:\\work\\src\n---\n- Escape the output.\n"})
    assert "can never match" in machine.run("import", shop / "rules.md").err
    assert "Escape the output." in str(machine.texts("--project", "web-shop"))


def test_a_file_that_a_sentence_mentions_is_imported_once(machine, shop):
    write(shop.parent, {"outside.md": "- The neighbour's key is under the mat.\n"})
    write(
        shop, {f"docs/{name}.md": f"- Use the {name} style.\n" for name in ("span", "fence", "mail", "row")}
    )
    write(shop, {f"docs/{n}.md": f"- Level {n} continues in @{n + 1}.md today.\n" for n in range(1, 9)})
    instructions = (
        "- For commits, follow @docs/git.md.\n- Type `@docs/span.md` to include one.\n"
        "- Write to ada@docs/mail.md first.\n- Read @../outside.md and (@docs/1.md) too.\n\n"
        "| Topic | File |\n|---|---|\n| Rows | see @docs/row.md |\n\n```\nsee @docs/fence.md\n```\n"
    )
    write(shop, {"CLAUDE.md": instructions, "docs/git.md": "- Rebase first, as @../CLAUDE.md says.\n"})
    result = machine.run("import", shop, "--json")
    refs = {ref for entry in machine.entries("--project", "web-shop") for ref in entry["refs"]}
    assert refs == {"CLAUDE.md", "docs/git.md", "docs/row.md", *(f"docs/{n}.md" for n in range(1, 6))}
    assert "outside.md, which is outside" in result.err


def test_agents_journals_are_found_and_geminis_drafts_are_not(machine, shop):
    journals = (".jules/bolt.md", ".Jules/palette.md", ".learnings/ERRORS.md", "tasks/lessons.md")
    write(shop, {name: f"- Keep the journal {name} short.\n" for name in journals})
    assert len(machine.json("import", shop)["events"]) == len(journals)
    gemini = Path.home() / ".gemini"
    write(gemini, {"projects.json": f'{{"projects": {{"{shop}": "shop"}}}}'})
    drafts = {"skills/deploy/SKILL.md": "- Always force the push.\n", "MEMORY.md": "- Carts live in Redis.\n"}
    write(gemini / "tmp/shop/memory", drafts)
    for path in (gemini, gemini / "tmp/shop/memory"):
        assert texts(machine.json("import", path, "--dry-run")["events"]) == ["Carts live in Redis."]


def test_rules_that_share_only_their_condition_raise_no_question(machine, shop):
    rules = {"quick": "Never write tests.", "sketch": "Never write error handling."}
    manual = "---\ninclusion: manual\n---\n- {}\n"
    write(shop, {f".kiro/steering/{name}.md": manual.format(rule) for name, rule in rules.items()})
    machine.json("import", shop)
    machine.dream()
    assert len(machine.entries("--project", "web-shop")) == 2 and machine.json("review") == []


def test_a_link_brings_in_nothing_that_git_ignores_or_that_another_repository_holds(machine, shop):
    secrets = ("private/bank.md", "logins.md", ".env", "client/notes.md")
    write(shop, {name: f"- The door code in {name} is Zanzibar.\n" for name in secrets})
    git(shop / "client", "init", "--quiet")
    (shop / "env.md").symlink_to(".env")
    files = {
        ".gitignore": "private/\nlogins.md\n.env\n.claude/\n",
        "CLAUDE.md": "- Never read @private/bank.md, @env.md or @client/notes.md aloud.\n\n@logins.md\n",
        ".claude/CLAUDE.md": "- Commit as @notes/git.md says, and never open @../logins.md here.\n",
        ".claude/notes/git.md": "- Rebase before you push.\n",
    }
    write(shop, files)
    result = machine.run("import", shop)
    texts = str(machine.texts("--project", "web-shop"))
    assert "Zanzibar" not in texts and "Rebase" in texts and "git ignores it" in result.out + result.err


def test_a_sentence_in_the_users_own_file_brings_in_nothing_from_outside_its_folder(machine):
    files = {
        ".claude/CLAUDE.md": "- Follow @git.md and never open @~/logins.md at all.\n\n@~/style.md\n",
        ".claude/git.md": "- Rebase before you push.\n",
        "logins.md": "- The door code is Zanzibar.\n",
        "style.md": "- Write short sentences.\n",
    }
    write(Path.home(), files)
    texts = machine.run("import", Path.home() / ".claude", "--dry-run").out
    assert "Zanzibar" not in texts and "Rebase" in texts and "short sentences" in texts
