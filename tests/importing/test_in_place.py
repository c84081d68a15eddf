"""Other tools' memory files, used as curated files without an import."""

import pytest

FILE = "projects/shop/memory/notes.md"
NOTE = (
    "---\ntype: feedback\n---\nKeep migrations small.\n\n"
    "**Why:** one failed.\n\n**How to apply:** split them.\n"
)
NAMES = (
    "The shop accepts these currencies:\n- EUR\n- CHF\n\netc.\n\n"
    "Rules for all of us:\n- Never push to main.\n"
)
LOG = (
    "# Log\r\n\r\nThis file records what was decided.\r\n\r\n## Decision\r\n\r\n-\r\n\r\n"
    "## Decision\r\n\r\nPrices are in cents.\r\n\r\n## Rationale\r\n\r\nFloats drifted.\r\n\r\n"
    "## Decision\r\n\r\nCarts expire.\r\n\r\n## Implementation Details\r\n\r\n- A nightly job"
)


@pytest.mark.parametrize(
    ("content", "entries"),
    [
        (NOTE, ["Keep migrations small. **Why:** one failed. **How to apply:** split them."]),
        (
            NAMES,
            [
                "Rules for all of us: Never push to main.",
                "The shop accepts these currencies: - EUR - CHF etc.",
            ],
        ),
        (
            LOG,
            [
                "Decision — Carts expire. Implementation Details: - A nightly job",
                "Decision — Prices are in cents. Rationale: Floats drifted.",
            ],
        ),
    ],
    ids=["note", "names", "log"],
)
def test_what_belongs_together_is_one_entry_and_no_byte_changes(machine, content, entries):
    machine.write(FILE, content)
    machine.dream()
    assert machine.texts() == entries
    machine.remember("The office is in Lyon.")
    machine.dream()
    assert machine.curated()[FILE] == content.encode()
    assert machine.dream()["run"] is None


def test_entry_keeps_its_id_when_its_list_grows(machine):
    machine.write(FILE, "The shop accepts these currencies:\n- EUR\n- CHF\n")
    machine.dream()
    (before,) = machine.entries()
    machine.write(FILE, machine.read(FILE).replace("- EUR\n", "- EUR\n- NOK\n"))
    machine.dream()
    (after,) = machine.entries()
    assert (after["id"], "NOK" in after["text"]) == (before["id"], True)
