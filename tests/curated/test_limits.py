"""A line that is typed into a file has the limits of a recorded one. Exceeding one loses nothing."""

import os

import pytest
from dreamfold.memory import limits
from support import git

FACTS = "projects/shop/memory/project_facts.md"


def listed(size):
    return ", ".join(f"d{number}" for number in range(size))


@pytest.mark.parametrize(
    ("notes", "cause"),
    [
        (f"paths: {listed(200)}", "200 paths at line"),
        (f"cues: {listed(51)}", "51 cues at line"),
        (f"paths: {'d/' * 300}x", "a value of 601 characters"),
        (f"branch: {'b' * 501}", "a value of 501 characters"),
    ],
    ids=["paths", "cues", "long path", "long branch"],
)
@pytest.mark.parametrize("is_new", [True, False])
def test_a_line_over_a_limit_holds_its_file_back_until_it_is_shortened(machine, notes, cause, is_new):
    machine.remember("Invoices are PDF files.")
    machine.dream()
    before, content = machine.entries(), machine.read(FACTS)
    typed = f"{content}- Use make. ({notes})\n" if is_new else content.replace("files.", f"files. ({notes})")
    machine.write(FACTS, typed)
    assert cause in machine.run("dream").err
    assert (machine.entries(), machine.read(FACTS)) == (before, typed)

    machine.write(FACTS, typed.replace(notes, f"paths: {listed(50)}"))
    machine.dream()
    assert max(len(entry.get("paths", ())) for entry in machine.entries()) == 50


def test_an_edit_on_the_git_host_has_the_same_limits(laptop, remote, tmp_path):
    laptop.remember("Invoices are PDF files.")
    laptop.dream()
    laptop.sync()
    before = laptop.entries()
    git(tmp_path, "clone", remote, "clone")
    path = tmp_path / "clone" / FACTS
    path.write_text(path.read_text().replace("files.", f"files. (paths: {listed(200)})"))
    git(path.parent, "commit", "-am", "Set the scope")
    git(path.parent, "push")
    assert "200 paths" in laptop.run("sync").err
    assert laptop.entries() == before


def test_a_file_larger_than_memory_is_held_back_and_keeps_its_entries(machine):
    machine.remember("Invoices are PDF files.")
    machine.dream()
    path, size = machine.root / FACTS, len(machine.read(FACTS))
    os.truncate(path, 2**40)
    machine.remember("Mail goes out at six.")
    assert f"larger than the limit of {limits.CURATED_BYTES:,} bytes" in machine.run("dream").err
    assert len(machine.texts()) == 2 and path.stat().st_size == 2**40

    os.truncate(path, size)
    machine.dream()
    assert "Invoices" in machine.read(FACTS) and "Mail" in machine.read(FACTS)
