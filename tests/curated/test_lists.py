"""List items keep their lead-in, and new lines are never inserted under an unrelated one."""

import pytest
from dreamfold.memory.curated.entry_blocks import markdown_after_edit
from dreamfold.memory.ledger.records import Add, Forget, Move, Replace, Reword
from dreamfold.memory.ranks import PERSON
from durability.documents import FILE, NOW, Memory

BANS = "# Log\n\nNever do these:\n\n- Restart the database at noon\n- Deploy on Fridays\n"
OURS = Add("aaaaaaaa", FILE, "fact", "Run the tests.", NOW)
OUR_LINE = "- Run the tests. <!-- id:aaaaaaaa -->\n"


def holding(content):
    memory = Memory()
    memory.save(content.encode())
    return memory


def texts(memory):
    return [entry.text for entry in memory.standing()]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Never do these:\n- Deploy on Fridays", "Never do these: Deploy on Fridays"),
        ("**Never**\n\n1. Deploy on Fridays", "Never: Deploy on Fridays"),
        ("Steps never to take:\n\n1. Deploy on Fridays", "Steps never to take: Deploy on Fridays"),
        (
            "Avoid all of the following.\n\n* Deploys on Fridays",
            "Avoid all of the following. Deploys on Fridays",
        ),
        ("Sakın yapma:\n\n<!-- Ada -->\n- Cuma günü yayına alma", "Sakın yapma: Cuma günü yayına alma"),
        ("## Don't\n\n### Releases\n\n- Deploy on Fridays", "Don't: Deploy on Fridays"),
        ("| Forbidden | Since |\n|---|---|\n| eval | May |", "Forbidden | Since: eval | May"),
        ("- Never do these:\n  1. Deploy on Fridays", "Never do these: 1. Deploy on Fridays"),
        ("We run on Postgres 16.\n\n- Redis is the cache.", "Redis is the cache."),
        ("## Never\n\n- Panic\n\n## Always\n\n- Deploy on Mondays", "Deploy on Mondays"),
        ("# Facts: not-a-shop\n\n- Redis is the cache.", "Redis is the cache."),
    ],
)
def test_an_item_keeps_the_words_that_govern_it(content, expected):
    memory = holding(content)
    assert texts(memory)[-1] == expected
    assert memory.patch() == content.encode()


def test_a_ban_is_briefed_and_found_with_its_never(machine):
    machine.write("projects/shop/memory/rules.md", BANS)
    machine.dream()
    for command in (["brief"], ["search", "Fridays"]):
        assert "Never do these: Deploy on Fridays" in machine.run(*command, "--project", "shop").out


def test_editing_the_lead_in_rewords_its_items():
    memory = holding(BANS)
    before = [entry.id for entry in memory.standing()]
    memory.save(BANS.replace("Never do these", "Ask before you").encode())
    assert texts(memory) == [
        "Ask before you: Restart the database at noon",
        "Ask before you: Deploy on Fridays",
    ]
    assert [entry.id for entry in memory.standing()] == before


def test_a_new_entry_or_a_replacement_never_joins_a_governed_list():
    memory = holding(BANS)
    memory.commit([OURS, Replace(memory.standing()[0].id, OURS.id, PERSON)])
    assert memory.patch().decode() == f"# Log\n\n{OUR_LINE}\nNever do these:\n\n- Deploy on Fridays\n"


def test_the_lead_in_goes_with_its_last_item_and_returns_with_it():
    memory = holding(BANS)
    entries = memory.standing()
    memory.commit(Forget(entry.id, entry.digest) for entry in entries)
    assert b"Never" not in memory.patch()
    for entry in entries:
        memory.commit([Move(entry.id, FILE, entry.kind, by=PERSON)])
        memory.patch()
    assert memory.data.decode().strip() == BANS.strip()


def test_a_list_that_format_1_read_item_by_item_is_not_taken_as_edited():
    memory, raws = Memory(data=BANS.encode()), BANS.replace("\n\n", "\n").splitlines()[1:]
    memory.commit(
        Add(str(number) * 8, FILE, "rule", raw.removeprefix("- "), NOW, raw=raw, by_hand=True)
        for number, raw in enumerate(raws)
    )
    assert memory.patch() == BANS.encode()
    assert memory.capture(None, memory.data).records == []
    assert [type(record) for record in memory.save(f"{BANS}- Force a push\n".encode()).records] == [Add]


@pytest.mark.parametrize("opening", ["```sh\nmake", "~~~\nmake\n\n## Facts\n\n- x y", "<!-- a note"])
def test_a_new_entry_never_lands_in_a_fence_or_comment_left_open(opening):
    memory = holding(f"# Log\n\n- Use make.\n\n{opening}\n")
    memory.commit([OURS])
    assert memory.patch().decode() == f"# Log\n\n- Use make.\n{OUR_LINE}\n{opening}\n"


@pytest.mark.parametrize(
    "line", ["No rate limiting on uploads yet.", "No tests yet", "Nothing deployed yet."]
)
def test_a_statement_is_no_placeholder(line):
    memory = holding(f"- {line}\n- No open threads yet.\n")
    memory.commit([OURS])
    assert (texts(memory)[0], memory.patch().decode()) == (line, f"- {line}\n{OUR_LINE}")


def test_a_statement_over_the_limit_holds_its_file_back_and_is_kept(machine):
    file, content = "projects/shop/memory/notes.md", f"- Use make.\n- {'word ' * 3000}\n"
    machine.write(file, content)
    assert "14,999 characters at line 2, and the limit is 10,000" in machine.run("dream").err
    assert (machine.texts(), machine.read(file)) == ([], content)


NESTED = """* Deploys go
  through staging:
    - first eu
    - then us

  ```sh
  # slow
  make deploy
  ```
"""
TABLE = "| service | port |\n|---|---|\n|api|7100|\n| web | 80 |\n"
SECTION = "## Prices are kept in cents\n\nFloats drifted\nin the ledger.\n"


@pytest.mark.parametrize(
    ("content", "old", "new"),
    [
        (NESTED, "staging", "the canary"),
        (NESTED, "make deploy", "make ship"),
        ("- Regions\n  - first eu\n  - then us\n", "first eu", "first uk and eu"),
        ("- Regions\n  - first eu\n  - then us\n", "then ", ""),
        ("1. Use make. **Why:** It is there.\n", "make", "just"),
        (TABLE, "7100", "7200"),
        (SECTION, "cents", "pence"),
        (SECTION, "ledger", "books"),
        (BANS, "noon", "night"),
    ],
)
def test_an_edit_by_command_changes_only_its_words(content, old, new):
    memory = holding(content)
    entry = memory.standing()[0]
    steps = entry.attributes.steps
    wording = (
        entry.text.replace(old, new),
        entry.why,
        entry.attributes._replace(steps=steps.replace(old, new)),
    )
    raw = markdown_after_edit(entry, *wording)
    memory.commit([Reword(entry.id, wording[0], entry.digest, *wording[1:], raw, True, PERSON)])
    assert memory.patch().decode() == content.replace(old, new)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (TABLE, TABLE.replace("7100", "7100 (paths: `api/*`)")),
        ("- Regions\n  - first eu (pinned: yes)\n", "- Regions\n  - first eu (paths: `api/*`)\n"),
        (NESTED, NESTED.replace("staging:", "staging: (paths: `api/*`)")),
    ],
)
def test_an_edit_of_attributes_adds_a_note(content, expected):
    memory = holding(content)
    entry = memory.standing()[0]
    attributes = entry.attributes._replace(paths=("api/*",), pinned=False)
    raw = markdown_after_edit(entry, entry.text, entry.why, attributes)
    memory.commit([Reword(entry.id, entry.text, entry.digest, entry.why, attributes, raw, True, PERSON)])
    assert memory.patch().decode() == expected
    assert holding(expected).standing()[0].attributes == attributes


def test_a_new_entry_never_lands_in_code_that_looks_like_markdown():
    code = "```yaml\n---\ntitle: a\n---\n```\n"
    memory = holding(f"# Log\n\n{code}")
    memory.commit([OURS])
    assert code in memory.patch().decode()


def test_a_procedure_keeps_its_id_when_all_its_steps_change():
    memory = holding("Reset it with:\n\n```sh\nmake\n```\n")
    (entry,) = memory.standing()
    memory.save(b"Reset it with:\n\n```sh\ndocker compose down --volumes\ndocker compose up\n```\n")
    assert [(one.id, "compose" in one.attributes.steps) for one in memory.standing()] == [(entry.id, True)]
