"""Splits what a person typed into sentences, each of which keeps its meaning when it is quoted alone.

In doubt, two sentences stay together. The prompt hook uses this module, so it does not import the parser.
"""

import re
from collections.abc import Iterator

from . import vocabulary as known
from .text import plain

LIST_MARKER = r"(?:[-*•]|\d{1,2}[.)]) "
_EVERY_PROJECT = r"(?:in|for|across) (?:all|any|every)(?: of| my| our| the)* (?:project|repo)s?"
_THIS_PROJECT = r"(?:in|for) this (?:project|repo)"
_LASTING = r"from now on|in (?:the )?future"

# A mark that opens or closes a part of a sentence, or the end of one. "e.g." and "..." end none.
_MARK = r'[`"()「」]|(?<!\.\w)(?<!\.)(?<!\betc)(?<!\bvs)\.(?= |$)|[!?]+(?![!-~])|[。।؟]'
_OPENING = {"`": "`", '"': '"', "(": "(", ")": "(", "「": "「", "」": "「"}
_FENCE = r'`{3,}|^~{3,}|"""'
_LIMITS = (
    known.NEGATIONS
    | known.REJECTIONS
    | known.SETTINGS
    | known.WEEKDAYS
    | {word for word, cue in known.CUES.items() if cue in ("doubt", "only")}
    | {word for words in known.SCOPES.values() for word in words}
    | {"before", "after", "until", "once", "but"}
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


def without_reach(text: str, *, is_for_org: bool = False) -> str:
    """The text without what every entry of its layer implies: which projects it is for, and that it lasts."""
    implied = [_EVERY_PROJECT, _LASTING] + [_THIS_PROJECT] * (not is_for_org)
    return re.sub(rf"(?i)\b(?:{'|'.join(implied)})\b", "", text)


def may_limit(clause: str) -> bool:
    """Whether a clause may negate the rest of its sentence, or say when or where that applies."""
    words = re.findall(r"\w+(?:'t)?", clause.casefold())
    is_limit = any(word in _LIMITS or word.endswith("n't") for word in words)
    return words != ["no"] and (is_limit or not "".join(words).isascii())


def _passages(text: str) -> list[tuple[str, list[str]]]:
    """Each line, joined with those that continue it, and the items of the list that it limits."""
    passages: list[tuple[list[str], list[str]]] = []
    is_after_gap = True
    for line in _own_lines(text):
        if line:
            lines, items = passages[-1] if passages else ([""], [])
            marker, last = re.match(LIST_MARKER, line), lines[-1]
            lead_in = re.split(r"[.!?] ", last)[-1] if last.endswith(":") and not items else ""
            is_limited = lead_in and may_limit(without_reach(lead_in))
            if is_limited or (items and (marker or not is_after_gap)):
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
        elif found := re.search(_FENCE, line):
            fence = found[0] if line.count(found[0]) % 2 else ""
            yield from (line[: found.start()].strip(), "")
        else:
            yield "" if line.startswith(">") else line
