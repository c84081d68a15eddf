"""An imported statement keeps the heading or lead-in that forbids, limits or rejects it."""

import pytest

LONG = "since the next build overwrites whatever was changed there, and nobody is told about it at all"


@pytest.mark.parametrize(
    ("content", "word"),
    [
        ("Stay away from all of this.\n\n- Edit the client\n- Restart the database", "Stay away"),
        ("Bunları asla yapma.\n\n- Edit the client\n- Restart the database", "asla"),
        ("次のことは禁止です。\n- Edit the client\n- Restart the database", "禁止"),
        ("**Never**\n\n1. Edit the client\n2. Restart the database", "Never"),
        (f"Never do these. They have hurt us.\n\n- Edit the client, {LONG}\n- Restart it, {LONG}", "Never"),
        (f"Never do the following. It hurts, {LONG}, {LONG}.\n\n- Edit the client\n- Restart it", "Never"),
        ("Never:\n\n- Edit the client\n\n* Restart the database", "Never"),
        ("Never:\n\nEdit the client.\n\nRestart the database.", "Never"),
        ("Never do this:\nEdit the client\nRestart the database", "Never"),
        ("- Never do these:\n- Edit the client\n- Restart the database", "Never"),
        ("- Edit the client\n- Restart the database\n\nNone of the above is allowed.", "None"),
        ("## ❌ Patterns\n- Edit the client\n- Restart the database", "❌"),
        ("<forbidden>\n- Edit the client\n- Restart the database\n</forbidden>", "Forbidden"),
        ("<details>\n<summary>Banned</summary>\n\n- Edit the client\n- Restart it\n</details>", "Banned"),
        ("# Never\n## A\n### B\n#### C\n##### D\n- Edit the client\n- Restart the database", "Never"),
        ("## Limits\nNever do the following.\n### Code\n- Edit it\n### Data\n- Restart it", "Never"),
        ("Never run these.\n\n| Action | Where |\n|-|-|\n| Edit | client |\n| Restart | database |", "Never"),
        ("## Tools\n```sh\n# Never run these\nEdit --all  # one\n\nRestart  # two\n```", "Never"),
        ("---\nstatus: withdrawn\n---\n- Edit the client\n- Restart the database", "withdrawn"),
    ],
)
def test_each_item_keeps_what_governs_it(read, content, word):
    said = [f"{event.text} {event.attributes.steps}" for event in read(content)]
    for item in ("Edit", "Restart"):
        holding = [text for text in said if item in text]
        assert holding
        assert all(word in text for text in holding)


def test_a_ban_does_not_reach_past_its_list_or_its_tag(read):
    events = read(
        "Never:\n- Edit the client\n\nTests run with nox.\n<banned>\n- Force pushes\n</banned>\nUse uv."
    )
    assert [event.text for event in events] == [
        "Never: Edit the client",
        "Tests run with nox.",
        "Banned: Force pushes",
        "Use uv.",
    ]


@pytest.mark.parametrize(
    ("headings", "status"),
    [
        (("Status", "Context", "Decision"), "Rejected"),
        (("Status", "Context", "Decision"), "On hold until the audit"),
        (("Status", "Kontext", "Entscheidung"), "Abgelehnt"),
        (("状态", "背景", "决策"), "已拒绝"),
        (("Durum", "Bağlam", "Karar"), "Reddedildi"),
    ],
)
def test_a_decision_that_is_not_plainly_accepted_says_so_first(read, headings, status):
    bodies = (status, "Orders need a place to be kept in.", "Orders are kept in MongoDB from now on.")
    sections = "".join(f"## {title}\n{body}\n" for title, body in zip(headings, bodies, strict=True))
    (event,) = read(f"# 3. MongoDB\n{sections}", "adr/0003-mongodb.md")
    assert event.text.index(status) < event.text.index("MongoDB")


def test_a_decision_keeps_the_heading_that_rejects_it(read):
    (event,) = read("# Log\n## Turned down\n### ADR-4: Use MongoDB\n**Decision:** Orders go there.\n")
    assert event.text.startswith("Turned down: ADR-4")


@pytest.mark.parametrize(
    ("header", "paths"),
    [
        ("paths:\n  - **/*.test.ts\n  - 'e2e/**'  # slow", ("**/*.test.ts", "e2e/**")),
        ('globs: ["src/**/*.{ts,tsx}", "*.css"]', ("src/**/*.ts", "src/**/*.tsx", "*.css")),
        ("description: Style: the basics\nglobs: *.py, docs/**", ("*.py", "docs/**")),
        ('applyTo: "**/*.go"', ("**/*.go",)),
        ("globs: [\n  'a/**',\n  'b/**'\n]", ("a/**", "b/**")),
        ("permalink: a\n---\n\n---\npaths: api/**", ("api/**",)),
        ("globs: *.py\nalwaysApply: true", ()),
        ("globs:\ndescription:", ()),
        ('applyTo: "**"', ()),
    ],
)
def test_scope_comes_from_the_frontmatter_as_people_type_it(read, header, paths):
    (event,) = read(f"---\n{header}\n---\n- Always use fake timers.\n", "rules.md")
    assert (event.text, event.attributes.paths) == ("Always use fake timers.", paths)
