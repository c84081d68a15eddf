"""An imported statement opens with the headings that it stood under. Sharing those makes no two alike."""

import re

from ..verdict import Pair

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
