"""An imported statement opens with the headings that it stood under. Sharing those makes no two alike."""

import re

from ..text import normalise
from ..verdict import Pair, Verdict
from ..vocabulary import NEGATIONS
from .parsing import parse

# Up to a colon or a slash between headings, outside backticks and brackets.
_HEADING = re.compile(r"(?:[^`(]|`[^`]*`|\([^()]*\))+?(?::\**| /) (?=\S)")
_OWN_LABEL = re.compile(r"(?:[^`.]|\.\S|`[^`]*`){1,90}?:\** \S")
_MARKED = re.compile(r"(?:`[^`]+`|\*\*.+|\S*[/_.]\S*):\** ")
_FEWEST_WORDS = 4


def below_shared_headings(old: str, new: str) -> Pair:
    """Both statements without the headings that they share.

    The last one stays if it says what both are about: if it is a marked label, or if little follows it.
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


def by_headings(one: str, other: str) -> Verdict | None:
    """For two statements that differ only in headings and punctuation, and so cannot conflict.

    They are the same if one only has more headings, and those name no environment and forbid nothing.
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
    """The text cut at its start and after each heading."""
    cuts = [0]
    while heading := _HEADING.match(text, cuts[-1]):
        cuts.append(heading.end())
    return [(text[:cut], text[cut:]) for cut in cuts]


def _words(text: str) -> list[str]:
    words = (word.rstrip(".,;:!*)").lstrip("*(") for word in normalise(text).split())
    return [word for word in words if word.strip("-/")]
