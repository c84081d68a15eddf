"""How a file's markdown is cut into statements."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st


def texts(events):
    return [event.text for event in events]


def test_statement_keeps_the_headings_that_give_it_meaning(read):
    assert texts(
        read("""
        # Shop
        ## Staging
        ### Database
        - Port: 5433
        ## Production
        - Port: 5432
        - Production deploys need a second approval.
        ## Important notes
        - The search index is rebuilt nightly.
        """)
    ) == [
        "Staging / Database: Port: 5433",
        "Production: Port: 5432",
        "Production deploys need a second approval.",
        "The search index is rebuilt nightly.",
    ]


def test_fragments_and_steps_stay_with_what_introduces_them(read):
    assert texts(
        read("""
        Supported currencies:
        - EUR
        - {{ shop.currency | upper }}

        etc.

        ## Browsers
        - Firefox
        - Safari 17

        ## Release process
        1. Tag the commit
        2. Wait for the pipeline to turn green

        ## Before a merge
        - Check the migrations:
          - each has a down step
          - none locks a table
        """)
    ) == [
        "Supported currencies: EUR; {{ shop.currency | upper }}, etc.",
        "Browsers: Firefox; Safari 17",
        "Release process:",
        "Before a merge: Check the migrations: each has a down step; none locks a table",
    ]


def test_each_item_of_a_long_list_keeps_the_lead_in(read):
    items = [
        f"edit the generated client of service {name}, since the next build silently overwrites it"
        for name in "AB"
    ]
    events = read("Never:\n" + "".join(f"- {item}\n" for item in items))
    assert [(event.kind, event.text) for event in events] == [("rule", f"Never: {item}") for item in items]


def test_commands_and_table_rows_are_statements(read):
    assert texts(
        read("""
        ## Commands
        ```bash
        make test   # unit tests
        # Start the stack
        docker compose up
        ```
        ## Services
        | Name | Port |
        |---|---|
        | cart | 7100 |
        """)
    ) == [
        "Commands: `make test` (unit tests)",
        "Commands: Start the stack: `docker compose up`",
        "Services: Name: cart; Port: 7100",
    ]


def test_claude_note_keeps_its_reason_and_its_kind(read):
    (event,) = read(
        """
        ---
        name: feedback_migrations
        description: How migrations are reviewed
        metadata:
          type: feedback
        ---
        One schema change per pull request.
        **Why:** a mixed one could not be rolled back.

        **How to apply:** split the branch first.
        """,
        "feedback_migrations.md",
    )
    assert (
        event.text == "Migrations: One schema change per pull request. How to apply: split the branch first."
    )
    assert (event.kind, event.why) == ("rule", "a mixed one could not be rolled back.")


@pytest.mark.parametrize(
    "value",
    [
        "|\n  Ports: 7100 isn't free,\n  so use 7200",
        ">-\n  Ports: 7100 isn't free,\n  so use 7200",
        "|\n  Ports: 7100 isn't free, so use 7200",
        '"Ports: 7100 isn\'t free,\n  so use 7200"',
    ],
)
def test_a_description_over_several_lines_is_read_as_typed(read, value):
    (event,) = read(f"---\ndescription: {value}\ntype: project\n---\n", "notes.md")
    assert event.text == "Ports: 7100 isn't free, so use 7200"


def test_a_list_in_a_description_gets_no_quotes(read):
    (event,) = read("---\ndescription: |\n  Use when:\n  - a build fails\n---\nClear the cache.\n")
    assert event.attributes.cues == ("Use when: - a build fails",)


ADR = """
    # 4. Queue orders in Postgres

    Date: 2025-03-02

    ## Status
    {status}
    ## Context
    Orders were lost when the broker restarted.
    ## Decision
    We poll a table with `SKIP LOCKED`.
    ## Consequences
    - One system less to run.
    - Up to a second of delay.
"""


def test_adr_is_one_decision_with_its_own_date(read):
    (event,) = read(ADR.format(status="Accepted"), "adr/0004-queue.md")
    assert event.text == (
        "Queue orders in Postgres: We poll a table with `SKIP LOCKED`. "
        "Consequences: One system less to run. Up to a second of delay."
    )
    assert (event.kind, event.at[:10]) == ("decision", "2025-03-02")
    assert event.why == "Orders were lost when the broker restarted."


def test_adr_that_is_not_in_force_is_no_decision(read):
    assert read(ADR.format(status="Superseded by [9](0009-kafka.md)"), "adr/0004-queue.md") == []
    (event,) = read(ADR.format(status="Proposed"), "adr/0004-queue.md")
    assert event.kind == "thread"
    assert event.text.startswith("Proposed: Queue orders in Postgres")


def test_madr_with_options_is_one_decision(read):
    (event,) = read(
        """
        ---
        status: accepted
        date: 2025-06-01
        ---
        # Store images in S3
        ## Context and Problem Statement
        Disks fill up.
        ## Considered Options
        * S3
        * NFS
        ## Decision Outcome
        Chosen option: "S3", because it needs no upkeep.
        ### Consequences
        * Good, because it scales.
        ## Pros and Cons of the Options
        ### NFS
        * Bad, because it is one more server.
        """,
        "0002-images.md",
    )
    assert event.text.startswith('Store images in S3: "S3", because it needs no upkeep.')
    assert (event.why, event.at[:10]) == ("Disks fill up.", "2025-06-01")


def test_log_of_repeating_sibling_headings_is_one_decision_a_round(read):
    events = read(
        """
        # Decision Log
        This file records the choices that were made.
        ## Decision
        *
        ## Rationale
        *
        ## Decision
        [2025-01-05 10:00:00] - Prices are stored in cents.
        ## Rationale
        Floats drifted.
        ## Decision
        [2025-01-06 10:00:00] - Carts expire after a week.
        ## Rationale
        Stock stayed reserved.
        """,
        "decisionLog.md",
    )
    assert [(event.text, event.why, event.at[:10]) for event in events] == [
        ("Prices are stored in cents.", "Floats drifted.", "2025-01-05"),
        ("Carts expire after a week.", "Stock stayed reserved.", "2025-01-06"),
    ]


def test_chinese_log_loses_its_template_and_keeps_its_decision(read):
    (event,) = read(
        """
        # 决策日志
        本文件记录重要的选择。
        ## YYYY-MM-DD
        ### 决策：[标题]
        * **背景：** [起因]
        * **理由：** [依据]
        ## 2025-02-03
        ### 决策：订单号改用雪花算法。
        * **背景：** 自增主键泄露销量。
        * **理由：** 无需协调即可生成。
        """,
        "decisionLog.md",
    )
    assert event.text == "决策：订单号改用雪花算法。 背景: 自增主键泄露销量。"
    assert (event.why, event.at[:10]) == ("无需协调即可生成。", "2025-02-03")


def test_list_under_a_decisions_heading_is_several_decisions(read):
    events = read(
        "## Key decisions\n- Prices are stored in cents.\n  - Why: floats drifted\n- Carts live in Redis.\n"
    )
    assert [(event.kind, event.text, event.why) for event in events] == [
        ("decision", "Prices are stored in cents.", "floats drifted"),
        ("decision", "Carts live in Redis.", ""),
    ]


def test_file_that_holds_a_decision_is_not_one_itself(read):
    events = read("""
        # Shop
        ## Stack
        - Status: beta
        ## Next steps
        1. Add refunds
        2. Translate the checkout
        ## Flaky CI
        **Problem**: Redis is not ready.
        **Solution**: Wait for its health check.
        ## Decisions
        ### Use Celery
        **Context:** jobs need retries.
        **Decision:** Celery on Redis.
        """)
    assert [(event.kind, event.text) for event in events] == [
        ("fact", "Stack: Status: beta"),
        ("thread", "Next steps: Add refunds"),
        ("thread", "Next steps: Translate the checkout"),
        ("fact", "Flaky CI: Problem: Redis is not ready. Solution: Wait for its health check."),
        ("decision", "Use Celery: Celery on Redis."),
    ]


def test_filler_and_our_own_brief_are_left_out(read):
    assert texts(
        read("""
        # CLAUDE.md
        This file provides guidance to agents that work in this repository.

        Last updated: 2025-04-01

        This document describes the shop. It is kept short. Orders ship from Lyon.
        ## Table of contents
        - [Stack](#stack)
        ## Stack
        - [Describe the stack]
        - Cache: TBD
        - None yet.
        - ~~We deploy with Capistrano~~
        <!-- - A line that was commented out. -->
        <!-- dreamfold:brief -->
        - Carts live in Redis.
        <!-- /dreamfold:brief -->
        - The API is written in Go; `<!-- raw -->` marks safe HTML.
        """)
    ) == ["Orders ship from Lyon.", "Stack: The API is written in Go; `<!-- raw -->` marks safe HTML."]


def test_headings_and_checkboxes_give_the_kind(read):
    events = read(
        "## Known issues\n- Exports time out on big shops.\n## Work\n- [ ] Add refunds\n- [x] Add coupons\n"
    )
    assert [(event.kind, event.text) for event in events] == [
        ("debt", "Known issues: Exports time out on big shops."),
        ("thread", "Work: Add refunds"),
        ("event", "Work: Done: Add coupons"),
    ]


def test_cursor_rule_says_which_files_it_is_for(read):
    events = read(
        "---\nglobs: *.tsx,*.jsx\nalwaysApply: false\n---\n- Never use default exports.\n", "react.mdc"
    )
    assert texts(events) == ["React: Never use default exports."]
    assert events[0].attributes.paths == ("*.tsx", "*.jsx")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_file_saved_on_windows_reads_the_same(read, encoding):
    text = "---\ntype: feedback\n---\n## Café\n- Menus are cached for a day.\n"
    assert read(text.replace("\n", "\r\n").encode(encoding))[0].id == read(text)[0].id


def test_secret_is_masked(read):
    (event,) = read("- The database is at postgres://app:s3cr3tPassw0rd@db/app\n")
    assert "s3cr3tPassw0rd" not in str(event)


def test_paragraph_over_the_limit_is_split_and_nothing_is_lost(read):
    paragraph = " ".join(f"Shelf {number} holds spare parts." for number in range(900))
    events = read(paragraph)
    assert len(events) > 1
    assert " ".join(texts(events)) == paragraph


_LINES = [
    *("# Decision", "## Decision", "## Rationale", "### Status", "# ", "# Task Group: x", "---", "```", ""),
    *("- ", "  - Why: x", "1. step one:", "- [ ] ", "- []()", "- [](a.md)", "[a](a.md)", "@a.md", "    deep"),
    *("a | b", "-|-", "> quote", "**bold**", "<!--", "<b>", "Never do that:", "Why:", "Date: 2025-01-01"),
    *("[2025-99-99] - x", "[2025-01-01]", "<never>", "</never>", "2. more", "```sh", "# note", "- [slot]"),
]


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(_LINES), max_size=14))
def test_any_markdown_gives_statements_of_one_line(read, lines):
    assert all(text and "\n" not in text for text in texts(read("\n".join(lines).encode())))
