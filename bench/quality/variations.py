"""Data augmentation: random new pairs, derived from labelled pairs that share an old statement."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random

from dreamfold.memory.matching.words.differences import contrast
from dreamfold.memory.matching.words.lookalikes import is_label, swapped_roles
from dreamfold.memory.matching.words.parsing import parse

from .labelled import Labelled

_ONE_WAY_TRAPS = ("explicit", "fixed-now")


def vary(pairs: Sequence[Labelled], random: Random) -> list[Labelled]:
    families = defaultdict(list)
    for pair in pairs:
        families[pair.old].append(pair)
    varied = [pair for family in families.values() for pair in _vary_family(family, random)]
    return [_turned(pair) if random.random() < 0.35 else pair for pair in varied]


def _vary_family(family: list[Labelled], random: Random) -> Iterator[Labelled]:
    old = family[0].old
    wordings = [pair.new for pair in family if pair.label == "same" and pair.trap != "one-adds-detail"]
    updates = [pair.new for pair in family if pair.label == "update"]
    for pair in family:
        others = [text for text in wordings if text != pair.new]
        if pair.label == "distinct" and pair.trap != "role-swap":
            others += updates[:1]
        yield pair._replace(old=random.choice(others)) if others and random.random() < 0.45 else pair
    if (
        wordings
        and random.random() < 0.3
        and (swapped := _swap_words(random.choice([old, *wordings]), random))
    ):
        yield Labelled(old, swapped, "distinct", "role-swap")
    if (
        wordings
        and random.random() < 0.4
        and (changed := _change_number(old, random.choice(wordings), random))
    ):
        yield Labelled(old, changed, "update", "value")


def _turned(pair: Labelled) -> Labelled:
    return pair if pair.trap in _ONE_WAY_TRAPS else pair._replace(old=pair.new, new=pair.old)


def _change_number(old: str, wording: str, random: Random) -> str | None:
    """Another wording of the old statement, with a new value for the first number that both give."""
    parsed = parse(wording)
    for word in parsed.words:
        digits = re.match(r"\d+\b", word.text)
        if digits and word.key in parse(old).keys and not is_label(parsed, word):
            value = int(digits[0]) * random.choice((1, 2, 3)) + random.choice((1, 5, 10))
            return wording.replace(digits[0], str(value)) if wording.count(digits[0]) == 1 else None
    return None


def _swap_words(text: str, random: Random) -> str | None:
    """The text with two words of one kind in each other's places."""
    words = [word for word in parse(text).words if word.kind != "number" and text.count(word.text) == 1]
    for _ in range(20 if len(words) > 3 else 0):
        first, second = random.sample(words, 2)
        alike = (
            first.kind == second.kind == "name"
            or first.text[-1] == second.text[-1]
            or first.marker == second.marker != ""
        )
        pieces = re.split(f"({re.escape(first.text)}|{re.escape(second.text)})", text)
        if alike and len(pieces) == 5 and pieces[0] and len(pieces[2]) > 1:
            pieces[1], pieces[3] = pieces[3], pieces[1]
            if swapped_roles(contrast(text, "".join(pieces))):
                return "".join(pieces)
    return None
