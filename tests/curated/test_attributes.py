"""Scope, cues, pins and steps are written in the file, where a person can read, type and change them."""

import inspect

import pytest
from dreamfold import api
from dreamfold.memory import lines
from dreamfold.memory.attributes import ATTRIBUTES, NAME_OF_KEY, Attributes
from dreamfold.memory.curated.document import Document
from dreamfold.memory.curated.entry_blocks import read_block
from dreamfold.memory.events.item import Item
from dreamfold.memory.ledger.records import Add
from dreamfold.memory.statement import as_lines, one_line
from durability.documents import FILE, NOW, Memory
from hypothesis import given, settings
from hypothesis import strategies as st

FACTS = "projects/shop/memory/project_facts.md"
STEPS = """1. Tag it.

   ```sh
   # on main
   git tag v1
   ```
2. Set this:

   ```yaml
   a:
     b: 1
   ```"""
FLAGS = ("--path", "src/**/*.{ts,tsx}", "--path", "app/(auth)/*", "--cue", "ship it", "--cue", "v1, final")


def attributes_of(machine):
    (entry,) = machine.entries()
    keys = ("paths", "cues", "machine", "branch", "steps", "pinned", "until")
    return {key: entry[key] for key in keys if key in entry}


def test_every_attribute_is_in_the_table_the_item_and_the_api():
    assert tuple(ATTRIBUTES) == Attributes._fields
    assert NAME_OF_KEY.keys() <= set(Item._fields) & inspect.signature(api.Memory.remember).parameters.keys()
    assert ATTRIBUTES.keys() <= api.Entry.__annotations__.keys()


def test_a_line_without_the_new_attributes_has_the_bytes_of_format_1():
    attributes = Attributes(until="2027-01-04T23:59:59.999999Z", exception_to="aaaaaaaa")
    body = lines.body_for("decision", "Use `__init__`", "It is <!-- short.", NOW, attributes)
    assert body == (
        "Use `__init__`. Why: It is &lt;!-- short. "
        "(2026-11-02; until 2027-01-04; exception to org entry aaaaaaaa)"
    )


def test_every_attribute_reaches_the_other_machine_and_its_file(laptop, mini):
    laptop.remember("To release:", *FLAGS, "--pin", "--this-machine", steps=STEPS, until="2099-01-04")
    laptop.dream()
    laptop.sync()
    mini.sync()
    assert (
        "- To release: (until 2099-01-04; paths: `src/**/*.{ts,tsx}`, `app/(auth)/*`; machine: laptop; "
        "cues: ship it, `v1, final`; pinned: yes) <!-- id:"
    ) in mini.read(FACTS)
    assert "\n     # on main\n" in mini.read(FACTS)
    before = attributes_of(laptop)
    assert before["steps"] == STEPS

    mini.write(FACTS, mini.read(FACTS).replace("To release:", "To cut a release:"))
    mini.sync()
    laptop.sync()
    assert (laptop.texts(), attributes_of(laptop)) == (["To cut a release:"], before)


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        (", `app/(auth)/*`", ", docs/*.md", {"paths": ["src/**/*.{ts,tsx}", "docs/*.md"]}),
        ("; pinned: yes", "", {"pinned": None}),
        ("ship it,", "ship it, deploy,", {"cues": ["ship it", "deploy", "v1, final"]}),
        ("git tag v1", "git tag -s v1", {"steps": STEPS.replace("git tag", "git tag -s")}),
        ("       b: 1", "     b: 1", {"steps": STEPS.replace("     b: 1", "   b: 1")}),
        (" -->\n", " --> (until 2099-01-04)\n", {"until": "2099-01-04T23:59:59Z"}),
    ],
)
def test_an_attribute_is_edited_in_the_file(machine, old, new, changed):
    machine.remember("To release:", *FLAGS, "--pin", steps=STEPS)
    machine.dream()
    before, (head, mark, line) = attributes_of(machine), machine.read(FACTS).partition("- To release")
    machine.write(FACTS, content := head + mark + line.replace(old, new, 1))
    machine.dream()
    assert attributes_of(machine) == {key: value for key, value in (before | changed).items() if value}
    assert (machine.texts(), machine.read(FACTS)) == (["To release:"], content)


@pytest.mark.parametrize(
    ("typed", "text", "attributes"),
    [
        ("- No deploys (until 2099-01-04).", "No deploys.", {"until": "2099-01-04T23:59:59.999999Z"}),
        (
            "- No deploys (Until 4 Jan 2099). Why: audit",
            "No deploys.",
            {"until": "2099-01-04T23:59:59.999999Z"},
        ),
        ("- Use tabs. (paths: ./a/*.{c,h}, Makefile)", "Use tabs.", {"paths": ("a/*.{c,h}", "Makefile")}),
        ("Use brew. (machine: mini) (pin: yes)", "Use brew.", {"machine": "mini", "pinned": True}),
        ("| api | v2 (branch: `feat/a_b`) |", "api | v2", {"branch": "feat/a_b"}),
        ("- Use uv. (2026-01-02; cues: pip)", "Use uv. (2026-01-02)", {"cues": ("pip",)}),
        ("- Release:\n  1. Tag.\n  2. Push.", "Release:", {"steps": "1. Tag.\n2. Push."}),
        ("To release:\n\n1. Tag.\n2. Push.", "To release:", {"steps": "1. Tag.\n2. Push."}),
        (
            "Reset it with:\n\n```sh\n# slow\nmake\n```",
            "Reset it with:",
            {"steps": "```sh\n# slow\nmake\n```"},
        ),
        ("- Reset it with:\n```sh\nmake\n```", "Reset it with:", {"steps": "```sh\nmake\n```"}),
        ("- We use numpy 1.26 (pinned)", "We use numpy 1.26 (pinned)", {}),
        ("- No deploys (until the audit ends)", "No deploys (until the audit ends)", {}),
        ("- No deploys (until 03/04/2099)", "No deploys (until 03/04/2099)", {}),
        ("- It is slow (machine: mini; ask Ada)", "It is slow (machine: mini; ask Ada)", {}),
    ],
)
def test_notes_and_steps_are_typed_by_hand(typed, text, attributes):
    (block,) = Document(typed.encode()).entries
    written = read_block(block)
    assert (written.text, written.attributes.given()) == (text, attributes)


def test_words_typed_after_the_notes_leave_the_attributes(machine):
    machine.remember("Use tabs.", *FLAGS, kind="decision")
    machine.dream()
    file, before = "projects/shop/memory/decision_log.md", attributes_of(machine)
    for old, new in ((") <!--", ") Go does. <!--"), ("Go does", "C does")):
        machine.write(file, machine.read(file).replace(old, new))
        machine.dream()
    assert (machine.texts(), attributes_of(machine)) == (["Use tabs. C does."], before)


def test_a_typed_until_expires(machine):
    machine.write(FACTS, "- Deploys are frozen. (until 2020-01-04)\n- The office is in Lyon.\n")
    for _ in range(2):
        brief = machine.run("brief", "--project", "shop").out
        assert "Lyon" in brief and "frozen" not in brief
        machine.dream()


def test_recorded_words_that_look_like_a_note_stay_words(machine):
    machine.remember("The build is slow (machine: mini)")
    machine.dream()
    machine.write(FACTS, machine.read(FACTS).replace("slow", "very slow"))
    machine.dream()
    assert (machine.texts(), attributes_of(machine)) == (["The build is very slow (machine: mini)"], {})


PIECES = st.sampled_from([*"`,;()*_\\{}:\"'- a", "<!--", "-->", "until ", "paths: ", " Why: ", "é"])
VALUES = st.lists(PIECES, min_size=1, max_size=6).map("".join).map(one_line).filter(bool)
LINES = (
    "- a <!-- id:aaaaaaaa -->",
    "```",
    "```js",
    "~~~",
    "\tx",
    "  y",
    "",
    "# z",
    "<!-- dreamfold:recent -->",
)


@settings(max_examples=300)
@given(
    st.lists(VALUES, max_size=2, unique=True),
    st.lists(VALUES, max_size=2, unique=True),
    VALUES,
    st.lists(st.sampled_from(LINES), max_size=6).map("\n".join).map(as_lines),
)
def test_any_attributes_are_read_as_they_were_written(paths, cues, branch, steps):
    attributes = Attributes(paths=tuple(paths), cues=tuple(cues), branch=branch, steps=steps)
    memory = Memory()
    memory.commit([Add("bbbbbbbb", FILE, "decision", "Use make.", NOW, "It is there.", attributes)])
    (block,) = Document(memory.patch()).entries
    assert read_block(block) == ("Use make.", "It is there.", attributes)
    assert block.digest == memory.standing()[0].digest
