"""Keeps the headings that start an imported statement ("Setup: Tests: ...") from counting as similarity."""

import re

from ..text import normalise
from ..verdict import Pair, Verdict
from ..vocabulary import NEGATIONS
from .parsing import parse

# Matches one heading: text up to a colon or a slash that is outside backticks and brackets.
_HEADING = re.compile(r"(?:[^`(]|`[^`]*`|\([^()]*\))+?(?::\**| /) (?=\S)")
_OWN_LABEL = re.compile(r"(?:[^`.]|\.\S|`[^`]*`){1,90}?:\** \S")
_MARKED = re.compile(r"(?:`[^`]+`|\*\*.+|\S*[/_.]\S*):\** ")
_FEWEST_WORDS = 4


def without_shared_headings(old: str, new: str) -> Pair:
    """Remove the leading headings that both statements share.

    The last one stays if it seems to be the subject: it is bold, code or a path, or few words follow it.
    """
    start = last = 0
    while (heading := _HEADING.match(old, start)) and new.startswith(heading[0], start):
        last, start = start, heading.end()
    if not start:
        return Pair(old, new)
    rests = old[start:], new[start:]
    is_subject = (
        _MARKED.fullmatch(old[last:start]) or min(len(rest.split()) for rest in rests) < _FEWEST_WORDS
    )
    if is_subject and not all(map(_OWN_LABEL.match, rests)):
        start = last
    return Pair(old[start:], new[start:])


def without_extra_headings(old: str, new: str) -> Pair | None:
    """Remove the leading headings of the statement that has more of them. None if they have equally many."""
    forms = _without_each_heading(old), _without_each_heading(new)
    kept = min(map(len, forms))
    return Pair(*(form[-kept][1] for form in forms)) if len(forms[0]) != len(forms[1]) else None


def by_headings(one: str, other: str) -> Verdict | None:
    """Judge two statements that differ only in headings and punctuation. Return None for any other pair.

    They are the same if one merely has extra headings that name no environment, and are otherwise distinct.
    If only one has a negation in its headings they may conflict, so the result is None.
    """
    forms = sorted((_without_each_heading(one), _without_each_heading(other)), key=len)
    shorter, longer = ([_words(rest) for _, rest in form] for form in forms)
    if shorter[-1] != longer[-1] or len(shorter[-1]) < _FEWEST_WORDS:
        return None
    headings = [parse(form[-1][0]) for form in forms]
    if len({bool(one.denied or NEGATIONS.intersection(one.tokens)) for one in headings}) > 1:
        return None
    is_same = shorter[0] in longer and headings[0].scopes == headings[1].scopes
    return "same" if is_same else "distinct"


def _without_each_heading(text: str) -> list[tuple[str, str]]:
    """Split the text into (headings, rest) at its start and after each heading."""
    cuts = [0]
    while heading := _HEADING.match(text, cuts[-1]):
        cuts.append(heading.end())
    return [(text[:cut], text[cut:]) for cut in cuts]


def _words(text: str) -> list[str]:
    words = (word.rstrip(".,;:!*)").lstrip("*(") for word in normalise(text).split())
    return [word for word in words if word.strip("-/")]
