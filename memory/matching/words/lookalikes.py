"""Tests for statements that look alike but differ in scope, subject, roles or strength."""

import re
from collections.abc import Sequence
from enum import IntEnum
from itertools import combinations, pairwise, product

from rapidfuzz.fuzz import ratio

from .. import vocabulary as known
from ..text import is_unspaced, stem
from .differences import Contrast, DifferingSpan
from .parsing import ParsedStatement, Word

_LABELS = frozenset(map(stem, known.LABELS))
_MANY_VALUED = frozenset(map(stem, known.MANY_VALUED))
_SINGLE_VALUED = frozenset(map(stem, known.SINGLE_VALUED))
_COUNTING_VERBS = frozenset(map(stem, known.COUNTING_VERBS))
_COUNTERPARTS = frozenset(frozenset(map(stem, pair)) for pair in known.COUNTERPARTS)
_MOST_MOVED = 24
_NEAR_SPELLING = 75
_LIST_JOIN = re.compile(" (?:, and|, or|,|and|or) ")
_SHORT_WORD = 4
_QUOTED_CHARACTERS = 30

_Neighbours = dict[str, tuple[str, str]]


class Swap(IntEnum):
    """How clearly two words have exchanged roles."""

    NONE = 0
    POSSIBLE = 1
    CLEAR = 2


def quote(words: Sequence[Word]) -> str:
    return clip(" ".join(word.text for word in words))


def clip(text: str) -> str:
    return text if len(text) <= _QUOTED_CHARACTERS else f"{text[: _QUOTED_CHARACTERS - 1]}…"


def content(tokens: Sequence[str]) -> list[str]:
    return [token for token in tokens if token not in known.FUNCTION_WORDS]


def is_english(parsed: ParsedStatement) -> bool:
    """Whether a statement has a function word unique to English. A terse English line may have none."""
    return not known.ONLY_ENGLISH.isdisjoint(parsed.tokens)


def scope_clash(difference: Contrast) -> tuple[str, str] | None:
    """The two scopes, if the statements name different members of one family, such as staging and CI."""
    old, new = difference.old.scopes, difference.new.scopes
    for family, was in sorted(old - new):
        for other_family, now in sorted(new - old):
            if family == other_family:
                return was, now
    return None


def one_template(difference: Contrast) -> bool:
    """Whether both statements fill one sentence pattern, with too many different words to be synonyms."""
    old, new = difference.old, difference.new
    grammar = old.grammar
    if grammar != new.grammar or (len(grammar) < 3 and len(old.tokens) != len(new.tokens)):
        return False
    changed = [sum(word.kind != "number" for word in side) for side in difference.significant()]
    if min(changed) > 1 and len(difference.replacements) > 1:
        return True
    if not min(changed) or len(old.words) != len(new.words):
        return False
    # Compare by position, since the new subject may be a word that the old statement has elsewhere.
    places = [was for was, now in zip(old.words, new.words, strict=True) if was.key != now.key]
    plain = [word for word in places if word.kind == "plain" and not is_unspaced(word.text)]
    is_last_value = places[-1].position - places[0].position < len(places) and places[-1] == old.words[-1]
    has_frame = len(grammar) > 2 or 3 * len(places) <= 2 * len(old.words)
    return len(plain) > 1 and has_frame and not is_last_value


def counterparts(difference: Contrast) -> DifferingSpan | None:
    """Find a replacement such as "reads" by "writes", if a name or a number differs as well."""
    if difference.clash("name") or difference.clash("number"):
        for span in difference.replacements:
            for was, now in product(span.old[:2], span.new[:2]):
                if {was.key, now.key} in _COUNTERPARTS:
                    return DifferingSpan((was,), (now,))
    return None


def has_near_spelling(difference: Contrast) -> bool:
    """Whether a short word was replaced by a similarly spelled one, which a model would take for a typo."""
    swaps = [(span.old[0].key, span.new[0].key) for span in difference.replacements]
    short = [swap for swap in swaps if min(map(len, swap)) <= _SHORT_WORD]
    return difference.same_frame and any(ratio(*swap) >= _NEAR_SPELLING for swap in short)


def qualifiers(own: Sequence[Word], parsed: ParsedStatement, shared: frozenset[str]) -> list[Word]:
    """The words in `own` that directly precede a shared word, as "integration" precedes "tests"."""
    return [word for word in own if any(after.key in shared for after in parsed.joined_to(word))]


def narrowed(difference: Contrast) -> bool:
    """Whether only one statement starts with a place, time or condition: "on Fridays", "when offline"."""
    own = (*difference.gone, *difference.added)
    return any(word.position == 0 and word.marker in known.SETTINGS for word in own)


def hedged(difference: Contrast) -> bool:
    """Whether strength or tense differs: "only" or "maybe" in one, "must" and "may", "was" and "is"."""
    changed = difference.old.cues ^ difference.new.cues
    return (
        bool(changed & {"only", "doubt", "bound"})
        or {"must", "may"} <= changed
        or {"past", "present"} <= changed
    )


def claim_flipped(difference: Contrast) -> bool:
    """Whether one statement negates the first clause of the other."""
    if not difference.flipped:
        return False
    first = next((word.key for word in difference.old.words if word.key in difference.shared), "")
    old, new = (
        {w.clause for w in side.words if w.key in side.denied} for side in (difference.old, difference.new)
    )
    # Two extra negations may cancel out, as in "no entry without a key".
    cancelling = abs(len(old) - len(new)) > 1 and not difference.old.reasons
    return (first in difference.flipped or not difference.flipped <= difference.shared) and not cancelling


def other_subject(difference: Contrast, span: DifferingSpan) -> bool:
    return names_its_subject(difference.old, span.old[0]) and names_its_subject(difference.new, span.new[0])


def names_its_subject(parsed: ParsedStatement, word: Word) -> bool:
    """Whether a word says what a statement is about, as in "shard 7 is full", rather than giving a value."""
    if word.kind == "number":
        return is_label(parsed, word)
    if word.position < parsed.subject_end:
        return True
    early = word.position < min(3, len(parsed.words) / 2 - 1) or word.position == 0
    return early and not parsed.subject_end and word.marker != "use"


def is_label(parsed: ParsedStatement, number: Word) -> bool:
    """Whether a number is an identifier, as in "shard 7", and not a value."""
    if number.marker or number.measure or not number.text[0].isdigit():
        return False
    if number.position == 0:
        return parsed.tokens[0] == number.text.casefold()
    before = parsed.words[number.position - 1]
    if before.clause != number.clause:  # As in "Port: 7100".
        return False
    is_product = before.kind == "name" and not before.text.isupper()
    if number.position == 1 and not parsed.subject_end and not is_unspaced(before.text):
        return before.marker != "use" and before.key not in _COUNTING_VERBS
    return number.position == parsed.subject_end - 1 or (before.key in _LABELS and not is_product)


def may_be_label(parsed: ParsedStatement, number: Word) -> bool:
    """Whether a bare number follows a noun that is not known to take a value, as in "the lid of crate 7"."""
    if number.marker or number.measure or not number.text.isdigit() or not number.position:
        return False
    before = parsed.words[number.position - 1]
    return before.kind == "plain" and before.marker in known.PREPOSITIONS and before.key not in _SINGLE_VALUED


def many_valued(difference: Contrast, span: DifferingSpan) -> bool:
    """Whether the old and the new value can both be true, as after "supports", "can" or "never on"."""
    old, value = difference.old, span.old[0]
    if value.marker in known.COPULAS or "only" in old.cues or old.keys & {"maximum", "minimum"}:
        return False
    if value.kind == "number":
        is_amount = value.measure not in ("", "calendar") or _is_count(old, value)
        if value.key in old.denied:
            return not is_amount
        if is_amount or value.measure or value.marker:
            return False
    before = old.words[max(0, value.position - 2) : value.position]
    is_one_option = "may" in old.cues or not known.NEEDS.isdisjoint(old.tokens)
    return any(word.key in _MANY_VALUED for word in before) or (value.kind != "number" and is_one_option)


def one_rule_of_many(difference: Contrast, span: DifferingSpan) -> bool:
    """Whether the replaced name is in a rule such as "never log X", where both versions can apply."""
    value = span.old[0]
    return value.kind != "number" and (value.key in difference.old.denied or "every" in difference.old.cues)


def single_valued(difference: Contrast, span: DifferingSpan) -> bool:
    """Whether the replaced name has only one value at a time: after "is hosted on", or in "use X for"."""
    old, value = difference.old, span.old[0]
    if value.marker in known.COPULAS or "only" in old.cues:
        return True
    if value.marker == "use":
        return any(word.marker in ("for", "to", "as") for word in old.words[value.position :])
    return value.position > 1 and bool(value.marker) and old.words[value.position - 1].key in _SINGLE_VALUED


def swapped_roles(difference: Contrast) -> Swap:
    """Whether two words have taken each other's places, or one has been given the opposite role."""
    old, new = ({word.key: word for word in side.words} for side in (difference.old, difference.new))
    markers = [{old[key].marker, new[key].marker} for key in difference.shared]
    if any(pair in known.OPPOSED_MARKERS for pair in markers) or len(difference.moved) > _MOST_MOVED:
        return Swap.CLEAR
    if not difference.moved:
        turned_passive = {"", "by"} in markers and not difference.gone and not difference.added
        return Swap.CLEAR if turned_passive else Swap.NONE
    before, after = (
        _neighbours(difference.old, difference.shared),
        _neighbours(difference.new, difference.shared),
    )
    displaced = [word for word in old.values() if before.get(word.key) != after.get(word.key)]
    found = Swap.NONE
    for first, second in combinations(displaced[:_MOST_MOVED], 2):
        sides = _exchanged(first.key, second.key, before, after)
        regrouped = _regrouped((first, second), (new[second.key], new[first.key]))
        if sides and not regrouped and not _listed(difference.old, first, second):
            is_clear = sides == 2 or first.kind == second.kind != "plain"
            found = max(found, Swap.CLEAR if is_clear else Swap.POSSIBLE)
    return found


def pieces(difference: Contrast) -> int:
    """How reordered the shared words are: the number of runs that keep their order. 1 means no change."""
    old, new = (
        dict.fromkeys(word.key for word in side.words if word.key in difference.shared)
        for side in (difference.old, difference.new)
    )
    return 1 + len(set(pairwise(old)) - set(pairwise(new)))


def relisted(difference: Contrast) -> bool:
    """Whether the only change is the order of the items in one list."""
    old, new = difference.old.tokens, difference.new.tokens
    if len(old) != len(new):
        return False
    changed = [place for place, (was, now) in enumerate(zip(old, new, strict=True)) if was != now]
    start, end = min(changed, default=0), max(changed, default=0) + 1
    before, after = (sorted(_LIST_JOIN.split(" ".join(side[start:end]))) for side in (old, new))
    return len(before) > 1 and before == after


def _is_count(parsed: ParsedStatement, number: Word) -> bool:
    return any(word.kind == "plain" and word.text.endswith("s") for word in parsed.joined_to(number))


def _neighbours(parsed: ParsedStatement, shared: frozenset[str]) -> _Neighbours:
    """For each shared word, the shared words to its left and right, with their `Word.marker`."""
    words = [word for word in parsed.words if word.key in shared]
    places: _Neighbours = {}
    for index, word in enumerate(words):
        left = words[index - 1].key if index else "^"
        right = f"{words[index + 1].marker} {words[index + 1].key}" if index + 1 < len(words) else "$"
        places.setdefault(word.key, (f"{left} {word.marker}", right))
    return places


def _exchanged(first: str, second: str, before: _Neighbours, after: _Neighbours) -> int:
    """On how many sides (0 to 2) two words have taken over each other's neighbours."""

    def renamed(place: str) -> str:
        return " ".join({first: second, second: first}.get(part, part) for part in place.split(" "))

    return sum(
        renamed(before[first][side]) == after[second][side]
        and renamed(before[second][side]) == after[first][side]
        for side in (0, 1)
    )


def _regrouped(old: tuple[Word, Word], new: tuple[Word, Word]) -> bool:
    """Whether two neighbours only changed order, as in "the tile cache" and "the cache of tiles"."""
    adjacent = any(abs(first.position - second.position) == 1 for first, second in (old, new))
    return adjacent and not (old[1].marker and old[1].marker == new[1].marker)


def _listed(parsed: ParsedStatement, first: Word, second: Word) -> bool:
    """Whether two words are items of one list, where order does not matter."""
    start, end = sorted((first.position, second.position))
    run = pairwise(parsed.words[start : end + 1])
    return all(word.marker in ("and", "or") or word.clause != last.clause for last, word in run)
