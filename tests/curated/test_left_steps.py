"""Steps stay with their own entry when a person deletes or moves only the line above them."""

import re
from textwrap import dedent, indent

import pytest

FACTS = "projects/shop/memory/project_facts.md"
RULES = "projects/shop/memory/rules.md"
WIPE = "1. Drop the database.\n2. Run:\n\n   ```sh\n   make seed\n   ```"
ABOVE = {
    "other steps": "1. Run `make restart`.",
    "the same steps": WIPE,
    "no steps": "",
}


def steps(machine):
    return {entry["text"]: entry.get("steps", "") for entry in machine.entries()}


def cut(machine, word):
    """Remove the line with that word from the file, and return it."""
    content = machine.read(FACTS)
    (line,) = [line for line in content.splitlines(True) if word in line]
    machine.write(FACTS, content.replace(line, ""))
    return line


@pytest.fixture(params=ABOVE.values(), ids=ABOVE)
def shop(machine, request):
    machine.remember("To restart the worker:", steps=request.param)
    machine.remember("To wipe staging:", steps=WIPE)
    machine.remember("Invoices are PDF files.")
    machine.dream()
    return machine


@pytest.mark.parametrize("words", [["wipe"], ["worker"], ["wipe", "worker"]], ids=" and ".join)
def test_deleting_a_line_deletes_its_steps_and_both_can_be_restored(shop, words):
    before = steps(shop)
    deleted = [entry["id"] for entry in shop.entries() if any(word in entry["text"] for word in words)]
    for word in words:
        cut(shop, word)
    expected = {text: before[text] for text in before if not any(word in text for word in words)}
    assert steps(shop) == expected
    shop.dream()
    assert steps(shop) == expected
    assert shop.read(FACTS).count("Drop the") == list(expected.values()).count(WIPE)
    for entry in deleted:
        shop.json("bring-back", entry)
    assert steps(shop) == before


@pytest.mark.parametrize("target", [FACTS, RULES])
def test_a_moved_line_takes_its_steps_along(shop, target):
    before, line = steps(shop), cut(shop, "wipe")
    shop.write(target, (shop.read(FACTS) if target == FACTS else "# Rules\n\n") + line)
    assert "were moved with it" in shop.run("dream").err
    assert steps(shop) == before and "make seed" in shop.read(target).partition(line)[2]


def test_a_line_typed_above_steps_does_not_take_them(shop):
    before = steps(shop)
    line = next(line for line in shop.read(FACTS).splitlines(True) if "wipe" in line)
    shop.write(FACTS, shop.read(FACTS).replace(line, f"{line}- Use make.\n"))
    shop.dream()
    assert steps(shop) == before | {"Use make.": ""}


def test_a_line_that_is_typed_over_keeps_the_steps(shop):
    line = next(line for line in shop.read(FACTS).splitlines(True) if "wipe" in line)
    shop.write(FACTS, shop.read(FACTS).replace(line, "- How we reset the test system:\n"))
    shop.dream()
    assert steps(shop)["How we reset the test system:"] == WIPE


def test_deleting_a_whole_procedure_leaves_the_steps_of_an_edited_neighbour(shop):
    before, content = steps(shop), shop.read(FACTS)
    start, end = content.index("- To wipe"), content.index("- Invoices")
    shop.write(FACTS, (content[:start] + content[end:]).replace("worker", "queue"))
    shop.dream()
    assert steps(shop)["To restart the queue:"] == before["To restart the worker:"]


@pytest.mark.parametrize(
    "second",
    [
        "- To wipe staging:\n  1. Drop the database.\n",
        "- Never wipe or touch these:\n  - Drop the database.\n",
        "- Before you wipe staging, always\n  Drop the database.\n",
        "\nTo wipe staging:\n\n```sh\nDrop the database\n```\n",
    ],
    ids=["steps", "nested list", "wrapped", "code"],
)
def test_the_rest_of_a_hand_written_entry_does_not_join_the_one_above(machine, second):
    machine.write(FACTS, f"# Facts\n\n- To restart the worker:\n  1. Run make.\n{second}")
    machine.dream()
    cut(machine, "wipe")
    machine.dream()
    assert steps(machine)["To restart the worker:"] == "1. Run make."


def test_rewording_the_first_line_of_an_indented_item_keeps_its_steps(machine):
    machine.write(FACTS, "# Facts\n\n  - To wipe staging:\n    1. Drop the database.\n")
    machine.dream()
    machine.write(FACTS, machine.read(FACTS).replace("wipe", "reset"))
    machine.dream()
    assert steps(machine) == {"To reset staging:": "1. Drop the database."}


STEP_EDITS = {
    "first deleted": ("  1. Stop the app.\n", ""),
    "last deleted": ("  3. Reseed.\n", ""),
    "edited": ("Reseed.", "Reseed again."),
    "first rewritten": ("Stop the app.", "Warn everybody."),
    "added": ("  3. Reseed.\n", "  3. Reseed.\n  4. Go home.\n"),
    "all edited": (".\n", " now.\n"),
    "swapped": ("1. Stop the app.\n  2. Drop all tables.", "1. Drop all tables.\n  2. Stop the app."),
}


@pytest.mark.parametrize("edit", STEP_EDITS.values(), ids=STEP_EDITS)
@pytest.mark.parametrize("is_moved", [False, True], ids=["deleted", "moved"])
def test_steps_that_are_edited_in_the_same_save_do_not_join_the_entry_above(machine, edit, is_moved):
    machine.remember("To roll back:", steps="1. Pause.\n2. Revert.")
    machine.remember("To wipe the database:", steps="1. Stop the app.\n2. Drop all tables.\n3. Reseed.")
    machine.dream()
    above, line, below = re.split(r"(- To wipe.*\n)", machine.read(FACTS))
    machine.write(FACTS, above + below.replace(*edit))
    expected = {"To roll back:": "1. Pause.\n2. Revert."}
    if is_moved:
        machine.write(RULES, line)
        expected["To wipe the database:"] = dedent(below.replace(*edit)).strip()
    assert "with it" in machine.run("dream").err
    assert steps(machine) == expected


@pytest.mark.parametrize("added", ["2. Check the log.", "2. Run it twice:\n\n   ```sh\n   uptime\n   ```"])
def test_a_step_can_be_added_above_a_procedure_that_is_deleted(machine, added):
    machine.remember("To restart the worker:", steps="1. Stop it.")
    machine.remember("To wipe staging:", steps="1. Drop the database.\n2. Seed:\n\n   ```sh\n   make\n   ```")
    machine.dream()
    machine.write(FACTS, machine.read(FACTS).partition("\n- To wipe")[0] + indent(added, "  ") + "\n")
    machine.dream()
    assert steps(machine) == {"To restart the worker:": f"1. Stop it.\n{added}"}


def test_a_step_can_be_taken_from_a_deleted_procedure_further_down(machine):
    machine.remember("To restart the worker:", steps="1. Stop it.")
    machine.remember("Invoices are PDF files.")
    machine.remember("To wipe staging:", steps="1. Drop the database.\n2. Run the tests.")
    machine.dream()
    kept = machine.read(FACTS).partition("- To wipe")[0]
    machine.write(FACTS, kept.replace("Stop it.\n", "Stop it.\n  2. Run the tests.\n"))
    machine.dream()
    assert steps(machine)["To restart the worker:"] == "1. Stop it.\n2. Run the tests."
