from itertools import product
from random import Random

import pytest
from dreamfold.memory.matching.shortlist import Shortlist

SERVICES = [
    "pallet",
    "harbour",
    "crane",
    "ferry",
    "depot",
    "kiosk",
    "tram",
    "gate",
    "dock",
    "silo",
    "barge",
    "mill",
]
PARTS = ["cache", "queue", "worker", "proxy", "store"]
SETTINGS = ["entry limit", "batch size", "timeout", "pool size", "port", "retry limit"]
SUBJECTS = list(product(SERVICES, PARTS, SETTINGS, ["ci", "staging", "production"]))


def keys(shortlist, text, limit=3):
    return [key for key, _ in shortlist.near(text, limit)]


@pytest.mark.parametrize(
    "form",
    [
        "The {0} {1} {2} in {3} is {value}",
        "In {3} we raised the {2} of the {0} {1} to {value}.",
        "{value} is now the {2} for the {3} {0} {1}",
    ],
)
def test_a_changed_value_is_found_among_a_thousand_look_alikes(form):
    random, shortlist = Random(0), Shortlist()
    for subject in random.sample(SUBJECTS, len(SUBJECTS)):
        shortlist.add(str(subject), "The {} {} {} in {} is {}".format(*subject, random.randrange(20)))
    for subject in random.sample(SUBJECTS, 100):
        assert str(subject) in keys(shortlist, form.format(*subject, value=random.randrange(20)))


def test_a_numbered_subject_is_found_before_an_equal_value():
    shortlist = Shortlist()
    for number in range(500):
        shortlist.add(str(number), f"Crate {number} weighs {number % 7} kg")
    assert keys(shortlist, "Crate 123 weighs 2 kg")[0] == "123"


def test_equal_texts_take_one_place_and_the_latest_comes_first():
    shortlist = Shortlist()
    for key, text in enumerate(["Tabs, not spaces.", "tabs, not spaces", "Tabs are wide."]):
        shortlist.add(str(key), text)
    assert shortlist.near("Tabs, not spaces", 1) == [("1", 1.0), ("0", 1.0)]


def test_nothing_is_near_an_unrelated_or_wordless_statement():
    shortlist = Shortlist()
    assert keys(shortlist, "The wiki is slow.") == []
    shortlist.add("a", "The wiki is slow.")
    shortlist.add("b", "...")
    assert keys(shortlist, "Invoices are due monthly.") == keys(shortlist, "of the") == []
