"""Using the code to confirm that a name was replaced."""

import pytest
from dreamfold.memory import clock
from dreamfold.memory.anchors.checking import confirmed_pairs

CODE = "def add_tax(): pass\ndef add_fee(): pass\ndef round_up(): pass\nPORT = 8080\n"


@pytest.fixture
def home(machine, shop):
    shop.commit({"a.py": CODE})
    machine.json("remember", "The shop sells tea and coffee")
    return machine.home


@pytest.mark.parametrize(
    ("old", "new", "is_confirmed"),
    [
        ("Totals use `add_tax`", "For totals call `with_tax`", True),
        ("The port is 8080", "The shop listens on port 9090", True),
        ("For totals call `with_tax`", "Totals use `add_tax`", False),
        ("Totals use `add_fee`", "For totals call `with_tax`", False),
        ("Totals use `never_there`", "For totals call `with_tax`", False),
        ("Totals use `add_tax`", "For totals call `not_yet`", False),
        ("Totals use `add_tax`, then `round_up`", "For totals call `with_tax`", False),
    ],
)
def test_the_code_confirms_only_what_it_dropped_and_gained(home, shop, old, new, is_confirmed):
    shop.commit({"a.py": CODE.replace("add_tax", "with_tax").replace("8080", "9090")})
    assert bool(confirmed_pairs(home, "shop", [(old, new)]).get((old, new))) == is_confirmed
    assert confirmed_pairs(home, "elsewhere", [(old, new)]) == {}


def test_many_pairs_are_answered_together(home, shop):
    shop.commit({"a.py": CODE.replace("add_tax", "with_tax")})
    pairs = [(f"Totals use `{name}`", "Totals use `with_tax`") for name in ("add_fee", "add_tax", "round_up")]
    assert list(confirmed_pairs(home, "shop", pairs)) == [pairs[1]]


@pytest.mark.parametrize("is_renamed", [True, False])
def test_the_dream_replaces_a_statement_only_if_the_code_bears_it_out(machine, shop, is_renamed):
    old, new = (f"Totals go through `{name}` before they are shown" for name in ("add_tax", "with_tax"))
    shop.commit({"a.py": "def add_tax(): pass\n"}, days_ago=30)
    machine.json("remember", old, "--at", clock.shift(clock.now(), days=-20))
    machine.dream()
    shop.commit({"a.py": "def with_tax(): pass\n" + ("" if is_renamed else "def add_tax(): pass\n")})
    machine.remember(new)
    machine.dream()
    believed = {entry["text"] for entry in machine.entries() if entry["status"] == "active"}
    assert believed == ({new} if is_renamed else {old, new})
