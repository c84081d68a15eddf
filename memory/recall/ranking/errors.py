"""The entries that hold an error: its code, a quoted piece of it, or several of its words in a row.

A failed command prints hundreds of words that any entry may share, so shared words alone prove nothing.
"""

import re
from collections.abc import Iterator

from .. import postings
from ..beliefs import Recall
from ..keys.of_entries import searchable, text_terms
from ..small_talk import is_chatter
from ..view import View

_HEAD, _TAIL = 2_000, 4_000
_LONGEST_LINE = 400
_MOST_ALARMING_LINES = 20
_CANDIDATES = 40
_FEW_HOLDERS = 5
_ALARMS = ("error", "fail", "fatal", "exception", "panic", "denied", "refused", "cannot", "not found")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_WORD = re.compile(r"\w+(?:[-./]\w+)*")
_QUOTED = re.compile(r'`([^`]{6,200})`|"([^"]{6,200})"')
# Such as ECONNRESET, TS2345, ORA-00942, ERR_REQUIRE_ESM and StaleDataError.
_CODE = re.compile(
    r"E[A-Z]{4,}|SIG[A-Z]{3,}|[A-Z]{1,6}-?\d{3,}|[A-Z0-9]+(?:_[A-Z0-9]+)+|[A-Z]\w*[A-Z]\w*(?:Error|Exception|Warning)"
)
_NOT_CODES = ("ERROR", "ERRORS", "EXCEPTION", "EXPECTED")


def holding_error(recall: Recall, output: str) -> list[View]:
    """Best first."""
    text = _telling_part(output)
    size, terms = recall.count(), set(text_terms(text))
    holders = recall.holders(terms)
    scores = postings.summed((postings.rarity(len(found), size), found) for found in holders.values())
    best = sorted(scores, key=scores.__getitem__, reverse=True)[:_CANDIDATES]
    words = _WORD.findall(text)
    codes = {word.lower() for word in _parts(words) if _is_code(word)}
    codes = {
        code
        for code in codes
        if all(len(holders.get(term, ())) <= _FEW_HOLDERS for term in text_terms(code)[:1])
    }
    best += (number for code in codes for term in text_terms(code)[:1] for number in holders.get(term, ()))
    ids, folded = recall.ids_at(best), [word.lower() for word in words]
    runs, line = set(_runs(folded)), f" {' '.join(folded)} "
    views = (recall.view(ids[number]) for number in dict.fromkeys(best) if number in ids)
    return [view for view in views if view and _holds(view, codes, runs, line)]


def _holds(view: View, codes: set[str], runs: set[tuple[str, ...]], line: str) -> bool:
    text = searchable(view)
    words = _WORD.findall(text.lower())
    if codes.intersection(_parts(words)) or not runs.isdisjoint(_runs(words)):
        return True
    # A quoted name or path alone is as likely to stand in any other output.
    quoted = [_WORD.findall("".join(found).lower()) for found in _QUOTED.findall(text)]
    cues = [_WORD.findall(cue.lower()) for cue in view.cues]
    phrases = [one for one in (*quoted, *cues) if len(one) > 1] + [
        cue for cue in cues if len(cue) == 1 and cue[0] not in _ALARMS and len(cue[0]) > 7
    ]
    return any(f" {' '.join(phrase)} " in line for phrase in phrases)


def _telling_part(output: str) -> str:
    """The start and the end of the output, and the lines between that sound like a failure."""
    middle = output[_HEAD:-_TAIL][-500_000:].splitlines()
    alarming = [line[:_LONGEST_LINE] for line in middle if any(map(line.lower().__contains__, _ALARMS))]
    parts = [output[:_HEAD], *list(dict.fromkeys(alarming))[:_MOST_ALARMING_LINES], output[-_TAIL:]]
    return _COLOUR.sub("", "\n".join(parts) if len(output) > _HEAD + _TAIL else output)


def _is_code(word: str) -> bool:
    return len(word) < 60 and word not in _NOT_CODES and bool(_CODE.fullmatch(word))


def _parts(words: list[str]) -> list[str]:
    """An exception is printed with its module, as in `orm.exc.StaleDataError`."""
    return [word.rpartition(".")[2] for word in words]


def _runs(words: list[str]) -> Iterator[tuple[str, ...]]:
    """Three words in a row that all name something, or four of which two do."""
    named = [not is_chatter(word) for word in words]
    for start in range(len(words) - 2):
        if all(named[start : start + 3]):
            yield tuple(words[start : start + 3])
        elif sum(named[start : start + 4]) >= 2 and start + 4 <= len(words):
            yield tuple(words[start : start + 4])
