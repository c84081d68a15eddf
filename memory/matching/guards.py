"""The ways in which two statements look alike and are not: another scope, subject, role or strength."""

from itertools import combinations, pairwise

from . import vocabulary as known
from .contrast import Contrast, Span
from .reading import Reading, Word
from .text import stem

_LABELS = frozenset(map(stem, known.LABELS))
_MANY_VALUED = frozenset(map(stem, known.MANY_VALUED))
_SINGLE_VALUED = frozenset(map(stem, known.SINGLE_VALUED))
_MOST_MOVED = 40

_Places = dict[str, tuple[str, str]]


def scope_clash(difference: Contrast) -> tuple[str, str] | None:
    """Two environments, platforms or the like, if each statement is set in one that the other is not."""
    old, new = difference.old.scopes, difference.new.scopes
    for family, was in sorted(old - new):
        for other_family, now in sorted(new - old):
            if family == other_family:
                return was, now
    return None


def hedged(difference: Contrast) -> bool:
    """Whether one statement is stronger than the other: "only" in one, or "must" against "may"."""
    changed = difference.old.cues ^ difference.new.cues
    return "only" in changed or {"must", "may"} <= changed or {"past", "change"} <= changed


def names_its_subject(reading: Reading, word: Word) -> bool:
    """Whether a word says what the statement is about, as in "shard 7 is full", rather than giving a value."""
    position = reading.words.index(word)
    if position < reading.subject_end or (position == 0 and len(reading.words) > 1):
        return True
    if word.kind != "number":
        return position < 3 and not reading.subject_end and position < len(reading.words) / 2 - 1
    if word.marker or word.measure:
        return False
    return (position == 1 and not reading.subject_end) or reading.words[position - 1].key in _LABELS


def many_valued(difference: Contrast, span: Span) -> bool:
    """Whether the old value and the new can both hold, as after "supports" or in a ban."""
    old = difference.old
    if span.old[0].measure:
        return False
    if span.old[0].kind != "number" and (span.old[0].key in old.denied or old.cues & {"may", "every"}):
        return "only" not in old.cues
    before = old.words[max(0, span.start - 2) : span.start]
    return (
        "only" not in old.cues
        and span.old[0].marker not in known.COPULAS
        and any(word.key in _MANY_VALUED for word in before)
    )


def single_valued(difference: Contrast, span: Span) -> bool:
    """Whether the place that a name fills can hold only one, as after "is" or "is hosted on"."""
    old = difference.old
    before = old.words[max(0, span.start - 1) : span.start]
    if span.old[0].marker in known.COPULAS or "only" in old.cues:
        return True
    return span.start > 1 and any(word.key in _SINGLE_VALUED for word in before) and bool(span.old[0].marker)


def swapped_roles(difference: Contrast) -> bool:
    """Whether two words have taken each other's places, or one has been given the opposite role."""
    old, new = ({word.key: word for word in side.words} for side in (difference.old, difference.new))
    for key in difference.shared:
        if old[key].marker != new[key].marker and {old[key].marker, new[key].marker} in known.OPPOSED_MARKERS:
            return True
    if not difference.moved:
        return False
    if len(difference.moved) > _MOST_MOVED:
        return True
    before, after = _places(difference.old, difference.shared), _places(difference.new, difference.shared)
    return any(
        _exchanged(first, second, before, after) and not _listed(difference.old, old[first], old[second])
        for first, second in combinations([key for key in before if before[key] != after[key]], 2)
    )


def reordered(difference: Contrast) -> bool:
    """Whether the shared words are shuffled by more than moving one phrase to the front or the end."""
    if not difference.moved:
        return False
    old, new = (
        [word for word in side.words if word.key in difference.shared]
        for side in (difference.old, difference.new)
    )
    old_keys, new_keys = [word.key for word in old], [word.key for word in new]
    cuts = [cut for cut in range(1, len(old)) if old_keys[cut:] + old_keys[:cut] == new_keys]
    # Without a preposition or a comma at the seam, the part that moved may have been the subject.
    return not any(_opens_phrase(old, cut) or _opens_phrase(new, len(new) - cut) for cut in cuts)


def _opens_phrase(words: list[Word], cut: int) -> bool:
    return words[cut].clause != words[cut - 1].clause or words[cut].marker in known.PREPOSITIONS


def _places(reading: Reading, shared: frozenset[str]) -> _Places:
    """What stands on each side of each shared word: a marker, a shared word, or the edge of the statement."""
    words = [word for word in reading.words if word.key in shared]
    places: _Places = {}
    for index, word in enumerate(words):
        left = words[index - 1].key if index else "^"
        right = f"{words[index + 1].marker} {words[index + 1].key}" if index + 1 < len(words) else "$"
        places.setdefault(word.key, (f"{left} {word.marker}", right))
    return places


def _exchanged(first: str, second: str, before: _Places, after: _Places) -> bool:
    def renamed(place: str) -> str:
        return " ".join({first: second, second: first}.get(part, part) for part in place.split(" "))

    return any(
        renamed(before[first][side]) == after[second][side]
        and renamed(before[second][side]) == after[first][side]
        for side in (0, 1)
    )


def _listed(reading: Reading, first: Word, second: Word) -> bool:
    """Whether two words are items of one list, whose order says nothing."""
    start, end = sorted((reading.words.index(first), reading.words.index(second)))
    run = pairwise(reading.words[start : end + 1])
    return all(word.marker in ("and", "or") or word.clause != last.clause for last, word in run)
