"""Reformatting a file with the real prettier or markdownlint changes no entry."""

import subprocess
from textwrap import indent

import pytest
from dreamfold.memory.curated.inline_text import same_words
from support import program

FACTS = "projects/shop/memory/project_facts.md"
NOTES = "projects/shop/memory/notes.md"
RECORDED = (
    "The version is set in shop/__init__.py alone.",
    "The status page is at https://status.example.com/v1 and mail goes to ops@example.com.",
    "Lint covers src/*.py and lib/*.js, but *never* the _vendor folder.",
    "A page holds 2 * 40 cells, [sic] for #1 & <T> too.",
    r"Builds land in C:\out\*.exe and \\nas\drop, named ^v\d+\.\d+$.",
    "The first match is split(line)[0], and ` x ` is padded.",
)
STEPS = (
    '* Set it:\n```json\n{"a":[1,\n2]}\n```\n'
    "1) Build:\n1) Run:\n~~~\n$ make all\n~~~\n```make\nall:\n\tcc a.c\n```"
)
BY_HAND = """Notes
=====
## Tooling:
* Tests live in shop/__tests__/ and __must__ pass.
* See http://wiki.example.com for *.env files
    + and for snake_case_names

|service|port|
|-|-|
|api|7100|

Start it with:
```js
start('shop', [1,2,].map(n => n))
```

Stop it with:
```sh
stop shop
```
and wait for the log.

*Never* do these:
1. Restart the primary at noon
1. Deploy on Fridays
"""
COMMANDS = {
    "prettier": ["prettier", "--write"],
    "wrapped": ["prettier", "--write", "--prose-wrap=always", "--print-width=40"],
    "markdownlint": ["markdownlint", "--fix"],
}


@pytest.fixture(params=COMMANDS.values(), ids=COMMANDS)
def reformat(request):
    name, *options = request.param

    def run(machine):
        before = machine.curated()
        subprocess.run([program(name), *options, *before], cwd=machine.root, capture_output=True, check=False)
        assert machine.curated() != before

    return run


def test_a_formatter_changes_no_entry_and_is_not_undone(laptop, mini, reformat):
    for text in RECORDED:
        laptop.remember(text, "--path", "**/__tests__/*.py", "--cue", "_private")
    laptop.remember("To release:", steps=STEPS, kind="decision")
    laptop.write(NOTES, BY_HAND)
    laptop.dream()
    before, runs = laptop.entries(), sorted(laptop.root.glob("ledger/*/*"))
    reformat(laptop)
    formatted = laptop.curated()
    laptop.dream()
    assert laptop.entries() == before
    assert sorted(laptop.root.glob("ledger/*/*")) == runs
    laptop.sync()
    mini.sync()
    assert mini.entries() == before
    assert (mini.read(FACTS), mini.read(NOTES)) == (formatted[FACTS].decode(), formatted[NOTES].decode())


def test_a_reformatted_line_can_be_edited_replaced_deleted_and_purged(machine, reformat):
    machine.remember(RECORDED[0])
    outdated = machine.remember("The status page is at https://status.example.com/v1", agent="codex")
    machine.write(NOTES, BY_HAND)
    machine.dream()
    reformat(machine)
    machine.dream()

    machine.write(FACTS, machine.read(FACTS).replace("alone", "only"))
    machine.write(NOTES, "".join(line for line in machine.read(NOTES).splitlines(True) if "7100" not in line))
    machine.remember(
        "The status page is at https://status.example.com/v2", agent="codex", supersedes=outdated
    )
    machine.dream()
    machine.json("forget", next(one["id"] for one in machine.entries() if "wiki" in one["text"]), "--purge")
    texts = machine.texts()
    assert "The version is set in shop/__init__.py only." in texts
    assert [text for text in texts if any(gone in text for gone in ("/v1", "7100", "wiki"))] == []
    assert "wiki" not in machine.read(NOTES)


FRAGILE = (
    "A page holds rows * columns * 2 cells.",
    "Backups run at 0 5 * * * and mail is polled at */5 * * * * by cron.",
    "Rows are keyed by user_id and _version in the cache.",
    "1986. was the year of the first release.",
)
FRAGILE_STEPS = (
    "./start.sh *\ntar czf logs.tgz *.log *.txt\nTouch shop/__init__.py today",
    "1. ```yaml\n   ports:   {web: 80}\n   ```\n2. Apply it today",
    '> ```json\n> {"a":1.50,"b":[1,\n> 2]}\n> ```',
    "# Stop it first:\nstop shop\n\nSee [ the runbook ](runbook.md)",
)
FRAGILE_BY_HAND = """# Notes

- Reports run at 0 5 * * 1 weekly.
- To configure:
  ```yaml
  web:   {image: 'shop',ports: [80,443]}
  needs:
  - db   # first
  ```

Style it with:

```css
a{color:#FFF;margin:0.50px}
```

Query it with:

```graphql
query {name,price}
```
"""


def test_commands_that_a_formatter_changes_are_restored(laptop, mini, reformat):
    for text in FRAGILE:
        laptop.remember(text)
    for task, steps in zip(("start", "deploy", "seed", "stop"), FRAGILE_STEPS, strict=True):
        laptop.remember(f"To {task} the shop:", f"--steps={steps}")
    laptop.write(NOTES, FRAGILE_BY_HAND)
    laptop.dream()
    before, runs = laptop.entries(), sorted(laptop.root.glob("ledger/*/*"))
    for _ in range(2):
        reformat(laptop)
        assert laptop.entries() == before
        assert "a formatter had changed was restored" in laptop.run("sync").err
        assert sorted(laptop.root.glob("ledger/*/*")) == runs
    mini.sync()
    assert mini.entries() == before and mini.curated() == laptop.curated()
    assert laptop.run("dream").err == ""


@pytest.mark.parametrize("is_read_between", [False, True], ids=["on save", "earlier"])
def test_an_edit_of_a_reformatted_line_records_only_the_edit(machine, reformat, is_read_between):
    machine.remember("To start the shop:", steps=FRAGILE_STEPS[0])
    machine.write(NOTES, "- Reports run at 0 5 * * 1 today.\n")
    machine.dream()
    reformat(machine)
    if is_read_between:
        machine.dream()
    for file in (FACTS, NOTES):
        machine.write(file, machine.read(file).replace("today", "weekly"))
    machine.dream()
    assert machine.texts() == ["Reports run at 0 5 * * 1 weekly.", "To start the shop:"]
    steps = "".join(entry.get("steps", "") for entry in machine.entries())
    assert steps.split() == FRAGILE_STEPS[0].replace("today", "weekly").split()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("rm -r build/ *", "rm -r build/*"),
        ("rm -r build/ * dist/ *", "rm -r build/* dist/*"),
        ("tar czf a.tgz *.log*.txt", "tar czf a.tgz *.log *.txt"),
        ("```sh\nfind . -name *.log\n```", "```sh\nfind . -name \\*.log\n```"),
        ("Run `find . -name *.log` now", "Run `find . -name \\*.log` now"),
        ("make > log", "make >> log"),
        ("grep -E 'warn | error' log", "grep -E 'warn|error' log"),
        ('```json\n{"clean": "rm -r build/ tmp"}\n```', '```json\n{"clean": "rm -r build/tmp"}\n```'),
        ("```js\nrun(`cut -d, -f1`)\n```", "```js\nrun(`cut -d,-f1`)\n```"),
        ("```js\nline.split(/, /)\n```", "```js\nline.split(/,/)\n```"),
        ("```yaml\nport: '80'\n```", "```yaml\nport: 80\n```"),
        ("```yaml\na:\n  b: 1\n```", "```yaml\na:\nb: 1\n```"),
        ("```js\nx = a + b * c\n```", "```js\nx = (a + b) * c\n```"),
        ('```json\n{"node": "1.10"}\n```', '```json\n{"node": "1.1"}\n```'),
    ],
)
def test_a_persons_change_of_punctuation_is_an_edit(machine, old, new):
    machine.remember("To clean up:", steps=old)
    machine.dream()
    machine.write(FACTS, machine.read(FACTS).replace(indent(old, "  "), indent(new, "  ")))
    assert machine.run("dream").err == ""
    assert machine.entries()[0]["steps"] == new


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Delete *.log and cache/ * daily", "Delete *.log and cache/* daily"),
        ("```css\n.menu .open { top: 0 }\n```", "```css\n.menu.open { top: 0 }\n```"),
    ],
)
def test_a_change_of_spaces_that_may_be_a_formatters_is_restored_with_a_warning(machine, old, new):
    machine.remember("To clean up:", steps=old)
    machine.dream()
    content = machine.read(FACTS)
    machine.write(FACTS, content.replace(indent(old, "  "), indent(new, "  ")))
    assert "use `dreamfold edit`" in machine.run("dream").err
    assert (machine.read(FACTS), machine.entries()[0]["steps"]) == (content, old)


def test_padding_a_table_without_outer_bars_changes_no_entry(machine, reformat):
    machine.write(NOTES, "# Notes\n* Use make.\n\nservice|port\n-|-\napi|7100\n")
    machine.dream()
    before = machine.entries()
    reformat(machine)
    machine.dream()
    assert machine.entries() == before


@pytest.mark.parametrize("mark", "。：！")
def test_removing_full_width_punctuation_from_a_heading_changes_no_entry(machine, reformat, mark):
    section = f"## 手順{mark}\n\n本番の前に確認する。\n\n```sh\nmake\n```\n"
    machine.write(NOTES, f"# Notes\n\n## 環境{mark}\n* ポートは7100です。\n\n{section}")
    machine.remember("To stop the shop:", f"--steps=# 停止{mark}\n\nstop shop")
    machine.dream()
    runs = sorted(machine.root.glob("ledger/*/*"))
    reformat(machine)
    machine.dream()
    assert sorted(machine.root.glob("ledger/*/*")) == runs


def test_a_person_can_change_a_leading_number_to_one(machine):
    machine.write(NOTES, "- 3. März ist der Stichtag für Rechnungen.\n")
    machine.dream()
    machine.write(NOTES, "- 1. April ist der Stichtag für Rechnungen.\n")
    machine.dream()
    assert machine.texts() == ["1. April ist der Stichtag für Rechnungen."]


def test_a_line_that_is_wrapped_before_a_number_is_unchanged(machine):
    machine.remember("The server listens on port 7100.")
    machine.dream()
    before = machine.entries()
    machine.write(FACTS, machine.read(FACTS).replace(" 7100", "\n  7100"))
    machine.dream()
    assert machine.entries() == before


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Edit shop/__init__.py", "Edit shop/init.py"),
        ("Lint src/*", "Lint src/**"),
        ("Call get_user", "Call getuser"),
        ("Match `a\\*`", "Match `a*`"),
        ("- 3. März ist Stichtag", "- 4. März ist Stichtag"),
        ("```js\nstart\n```", "```js\nstart()\n```"),
        ("```yaml\na:\n  b: 1\n```", "```yaml\na:\nb: 1\n```"),
        ("Use make.", "~~Use make.~~"),
        ("- [ ] Ship it", "- [x] Ship it"),
        ("Run rm -rf /tmp", "Run rm -rf / tmp"),
        ("```\na:\n  b\n```", "```\na:\nb\n```"),
    ],
)
def test_a_change_of_meaning_is_not_taken_for_markup(one, other):
    assert not same_words(one, other)


def test_a_reformatted_line_without_its_id_is_found_after_another_machine_edits_it(laptop, mini, reformat):
    laptop.remember(RECORDED[0] + " See https://example.com/setup too.")
    laptop.dream()
    laptop.sync()
    mini.sync()
    (entry,) = laptop.entries()
    laptop.write(FACTS, laptop.read(FACTS).replace(f" <!-- id:{entry['id']} -->", ""))
    reformat(laptop)
    laptop.sync()
    mini.json("edit", entry["id"], "--pin")
    mini.sync()
    laptop.sync()
    assert laptop.read(FACTS).count("The version") == 1


def test_a_reformatted_line_without_its_id_is_found_after_two_edits_are_merged(laptop, mini, reformat):
    laptop.remember(RECORDED[0] + " See https://example.com/setup too.")
    laptop.dream()
    laptop.sync()
    mini.sync()
    (entry,) = laptop.entries()
    mini.json("edit", entry["id"], "--pin")
    laptop.remember("Posts are drafted in Notion.", project="blog")
    laptop.dream()
    laptop.json("edit", entry["id"], "--cue", "release")
    laptop.write(FACTS, laptop.read(FACTS).replace(f" <!-- id:{entry['id']} -->", ""))
    reformat(laptop)
    mini.sync()
    laptop.sync()
    assert laptop.read(FACTS).count("The version") == 1
