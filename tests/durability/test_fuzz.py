"""The readers never crash and keep every byte. Any hand-written file survives capture, patch and merge."""

import json
from contextlib import suppress
from random import Random

import pytest
from dreamfold.memory.curated.document import Document
from dreamfold.memory.curated.layout_merge import merge_layout
from dreamfold.memory.curated.locate import EntryLocator
from dreamfold.memory.errors import DreamfoldError, InputError
from dreamfold.memory.events.caller import Caller
from dreamfold.memory.events.event import file_name, read_event, render_event
from dreamfold.memory.events.item import Item
from dreamfold.memory.events.writing import new_event
from dreamfold.memory.files import decode
from dreamfold.memory.ledger.fold import State
from dreamfold.memory.ledger.run_files import decode_run, encode_run
from durability.documents import FILE, ODD, TIDY, Memory, document, edited, saved
from hypothesis import given, settings
from hypothesis import strategies as st

ROUNDS = 300
styles = pytest.mark.parametrize("shapes", [TIDY, TIDY + ODD], ids=["tidy", "odd"])

MARKS = (b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")
HEADER_PARTS = (
    *(
        "---\n",
        "---",
        "\n",
        "\r\n",
        ": ",
        "  ",
        "- ",
        '"',
        "'",
        "[",
        "]",
        "{",
        "}",
        "&a ",
        "*a",
        "|",
        ">",
        "#",
        "? ",
    ),
    *(
        "type: ",
        "date: ",
        "at: ",
        "until: ",
        "created_at_utc: ",
        "related:",
        "title: ",
        "why: ",
        "id: ",
        "!!binary ",
    ),
    *(
        "fact",
        "no",
        "2026-11-02",
        "T25:61",
        "0001-01-01T00:00+14:00",
        "\\ud800",
        "\\",
        "\0",
        "\t",
        "%",
        "<<: ",
        "é",
    ),
)


def mangled(random, data):
    data = bytearray(data)
    for _ in range(random.randint(1, 4)):
        at = random.randint(0, len(data))
        data[at : at + random.randint(0, 3)] = random.randbytes(random.randint(0, 2))
    return bytes(data)


@settings(max_examples=200)
@given(st.sampled_from(MARKS), st.binary())
def test_any_bytes_are_written_as_they_were_read(mark, data):
    parsed = Document(mark + data)
    assert parsed.encode(parsed.lines) == mark + data


@styles
def test_capture_then_patch_keeps_every_byte(shapes):
    for seed in range(ROUNDS):
        random, memory = Random(seed), Memory()
        data = saved(random, document(random, shapes))
        data = mangled(random, data) if seed % 2 else data
        memory.save(data)
        assert memory.patch() == data, seed
        assert not memory.disagreements(), seed


@styles
def test_an_edit_to_a_patched_file_keeps_every_byte(shapes):
    for seed in range(ROUNDS):
        random, memory = Random(seed), Memory()
        memory.save(document(random, shapes).encode())
        memory.change_entries(random)
        data = edited(random, memory.patch().decode(), shapes).encode()
        is_held = memory.save(data).warnings
        assert memory.patch() == data or is_held, seed
        assert not memory.disagreements(), seed


@styles
def test_a_patch_is_complete_repeatable_and_never_taken_for_an_edit(shapes):
    for seed in range(ROUNDS):
        random, memory = Random(seed), Memory()
        before = saved(random, document(random, shapes))
        memory.save(before)
        for _ in range(random.randint(1, 3)):
            memory.change_entries(random)
        after = memory.patch()
        assert not memory.disagreements(), seed
        assert memory.patch() == after, seed
        assert memory.capture(before, after).records == memory.capture(None, after).records == [], seed


@styles
def test_a_merge_shows_each_entry_once(shapes):
    for seed in range(ROUNDS):
        random, base = Random(seed), Memory()
        base.save(document(random, shapes).encode())
        base.change_entries(random)
        ours, theirs = sides = [Memory(base.runs, base.patch()) for _ in range(2)]
        for side in sides * 2:
            if random.random() < 0.6:
                side.save(edited(random, decode(side.data), shapes).encode())
            else:
                side.change_entries(random)
            side.patch()
        random.shuffle(sides)
        united = Memory(sides[0].runs + sides[1].runs[len(base.runs) :])
        united.data = merge_layout(EntryLocator(united.state), FILE, base.data, ours.data, theirs.data)
        merged = united.patch()
        assert not united.disagreements(), seed
        assert united.patch() == merged, seed


def test_any_frontmatter_is_read_or_refused_with_a_cause(tmp_path):
    path, read = tmp_path / "20261102-093000-note.md", 0
    for seed in range(ROUNDS * 10):
        random = Random(seed)
        header = "".join(random.choices(HEADER_PARTS, k=random.randint(0, 8)))
        data = saved(random, f"---\nagent: a\n{header}\n---\n\nUse make.\n")
        path.write_bytes(mangled(random, data) if seed % 4 == 0 else data)
        try:
            event = read_event(path, "shop")
        except InputError as error:
            assert error.message, seed
        else:
            read += bool(render_event(event))
    assert read > ROUNDS


@settings(max_examples=150)
@given(st.lists(st.text() | st.lists(st.sampled_from(HEADER_PARTS)).map("".join), min_size=4, max_size=4))
def test_an_event_is_written_as_it_was_read(tmp_path_factory, texts):
    text, why, ref, session = texts
    with suppress(InputError):
        event = new_event(Item(f"Use {text}", why=why, ref=ref), Caller("shop", "a", session))
        path = tmp_path_factory.getbasetemp() / file_name(event)
        path.write_bytes(render_event(event))
        try:
            again = read_event(path, "shop")
        except InputError as error:
            pytest.fail(error.message)
        assert render_event(again) == path.read_bytes()


def test_a_ledger_file_with_any_value_is_folded_or_refused():
    values = (
        None,
        0,
        True,
        "",
        "x",
        "aaaaaaaa",
        [],
        ["aaaaaaaa"],
        [1],
        {},
        "\ud800",
        "9999-99-99T99:99:99.000000Z",
    )
    for seed in range(ROUNDS * 3):
        random, memory = Random(seed), Memory()
        for _ in range(4):
            memory.change_entries(random)
        run = memory.runs[0]._replace(records=[record for run in memory.runs for record in run.records])
        assert decode_run("", encode_run(run)) == run
        lines = [json.loads(line) for line in encode_run(run).splitlines()]
        line = random.choice(lines)
        line[random.choice(list(line))] = random.choice(values)
        with suppress(DreamfoldError):
            run = decode_run("", "\n".join(map(json.dumps, lines)).encode())
            assert isinstance(State([run]), State)
            assert encode_run(run)
            Memory([run]).patch()
