"""Splits what a person typed into sentences, each of which keeps its meaning when it is quoted alone.

In doubt, two sentences stay together. The prompt hook uses this module, so it does not import the parser.
"""

import re
from collections.abc import Iterator

from . import vocabulary as known
from .text import is_negation, plain

_LIST_MARKER = r"(?:[-*•]|\d{1,2}[.)]) "

# A mark that opens or closes a part of a sentence, or the end of one. Dotted initials and "..." end none.
_MARK = r'[`"()「」]|(?<!\b[^\W\d]\.[^\W\d])(?<!\.)\.(?= |$)|[!?]+(?![!-~])|[。।؟]'
_OPENING = {"`": "`", '"': '"', "(": "(", ")": "(", "「": "「", "」": "「"}
_FENCE = r'`{3,}|^~{3,}|"""'
# A mark that starts a word, as in `.env`, belongs to its sentence.
_BEFORE_SENTENCE = rf'^(?:[ 。।"]|[.!]+(?![^ "])|{_LIST_MARKER})*'
_AFTER_SENTENCE = ' .!。।"'
_LIMITS = known.REJECTIONS.union(
    known.CONJUNCTIONS - known.CAUSES,
    *known.SCOPES.values(),
    (word for word, cue in known.CUES.items() if cue in ("doubt", "only")),
)


def sentences(text: str) -> Iterator[str]:
    """The sentences in `plain` form, without those in fenced or quoted blocks.

    A list is part of its lead-in's sentence if the lead-in `may_limit` it.
    """
    for passage, items in _passages(text):
        start, opened = 0, set[str]()
        for found in re.finditer(_MARK, passage):
            if mark := _OPENING.get(found[0]):
                opened = opened ^ {mark} if mark == found[0] else opened - {mark}
            elif not opened:
                yield passage[start : found.end()].strip()
                start = found.end()
        if rest := " ".join([passage[start:], *items]).strip():
            yield rest


def sentence_cores(text: str) -> Iterator[str]:
    """The sentences without the marks around them, which a quote may leave out."""
    return filter(None, (without_opening_marks(one).rstrip(_AFTER_SENTENCE) for one in sentences(text)))


def without_opening_marks(text: str) -> str:
    return re.sub(_BEFORE_SENTENCE, "", text)


def may_limit(phrase: str) -> bool:
    """Whether a phrase may negate the rest of its sentence, or say when or where that applies."""
    words = re.findall(r"\w+(?:'\w+)?", phrase.casefold())
    if not "".join(words).isascii() or any(word in _LIMITS or is_negation(word) for word in words):
        return True
    # A setting is taken to be general if it has grammar words and then one content word, as in "in my repos".
    setting = next((words[index + 1 :] for index, word in enumerate(words) if word in known.SETTINGS), [])
    content = [word for word in setting if word not in known.FUNCTION_WORDS and word not in known.FILLER]
    return bool(content) and (len(content) > 1 or content[0] == setting[0])


def _passages(text: str) -> list[tuple[str, list[str]]]:
    """Each line, joined with those that continue it, and the items of the list that it limits."""
    passages: list[tuple[list[str], list[str]]] = []
    is_after_gap = True
    for line in _own_lines(text):
        if line:
            lines, items = passages[-1] if passages else ([""], [])
            marker, last = re.match(_LIST_MARKER, line), lines[-1]
            lead_in = re.split(r"[.!?] ", last)[-1] if last.endswith(":") and not items else ""
            if may_limit(lead_in) or (items and (marker or not is_after_gap)):
                items.append(line)
            elif not (marker or is_after_gap) and (line[0].islower() or last.endswith((",", ";", "、"))):
                lines.append(line)
            else:
                passages.append(([line[marker.end() if marker else 0 :]], []))
        is_after_gap = not line
    return [(" ".join(lines), items) for lines, items in passages]


def _own_lines(text: str) -> Iterator[str]:
    """Each line in `plain` form, or "" if it is in a fenced or quoted block."""
    fence = ""
    for line in map(plain, text.splitlines()):
        if fence:
            fence = "" if line.endswith(fence) else fence
            yield ""
        elif (found := re.search(_FENCE, line)) and (line.count(found[0]) % 2 or not found.start()):
            fence = found[0] if line.count(found[0]) % 2 else ""
            yield from (line[: found.start()].strip(), "")
        else:
            yield "" if line.startswith(">") else line
