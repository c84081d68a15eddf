"""Finds the entries about a file or an error, by scope, by name, or by the error's text."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..index import postings
from ..index.current import CurrentEntries
from ..index.path_keys import FILE, GLOB, NAME, definition_keys, may_match, path_keys, word_starts
from ..index.small_talk import is_chatter
from ..index.terms import searchable, text_terms
from ..index.view import View

_MOST_OF_ONE_KEY = 200
_FEW = 12
_FEW_ON_A_FOLDER = 3

_PIECES = r"\*\*+/|\*\*+|\[[^\]/]+\]|."
_PATTERNS = {"*": "[^/]*", "?": "[^/]"}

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


class Tie(NamedTuple):
    """What ties an entry to a file."""

    reason: str
    is_close: bool
    """Few entries have this tie, so it singles them out. A glob with a hundred rules does not."""


def tied_to(recall: CurrentEntries, path: str, source: str = "") -> dict[str, Tie]:
    """By entry id. `path` is from the top of the repository, and `source` is where to read the file."""
    globs = [key for key in recall.terms_from(GLOB) if in_scope([key.removeprefix(GLOB)], path)]
    ties: dict[str, Tie] = {}
    for key, holders in recall.holders([*sorted(globs), *path_keys(path), *definition_keys(source)]).items():
        is_folder = key.startswith(FILE) and key.endswith("/")
        tie = Tie(_reason(key, path, is_folder), len(holders) <= (_FEW_ON_A_FOLDER if is_folder else _FEW))
        for entry_id in recall.ids_at(list(holders)[-_MOST_OF_ONE_KEY:]).values() if holders else ():
            if entry_id not in ties or (tie.is_close and not ties[entry_id].is_close):
                ties[entry_id] = tie
    return ties


def is_familiar(recall: CurrentEntries, path: str) -> bool:
    """Whether any entry has a word of the file's name or its folder's."""
    return any(map(recall.terms_from, word_starts(path)))


def _reason(key: str, path: str, is_folder: bool) -> str:
    if key.startswith(GLOB):
        return f"its scope takes in {path}"
    if key.startswith(NAME):
        return f"it names something that {path} defines"
    return f"it is about {'the folder of ' if is_folder else ''}{path}"


# Whether a path is in an entry's scope. Globs are read as `.gitignore` reads them, with `{a,b}` added.


def in_scope(globs: Iterable[str], path: str) -> bool:
    """`path` is from the top of the repository. A glob that matches a folder takes in all below it."""
    return any(may_match(glob, path) and re.fullmatch(_pattern(glob), path) for glob in globs)


def _pattern(glob: str) -> str:
    is_anchored = "/" in glob.rstrip("/")
    glob = glob.removeprefix("./").strip("/")
    has_choices = 0 < glob.count("{") == glob.count("}")
    parts, depth = [], 0
    for piece in re.findall(_PIECES, glob):
        if piece.startswith("**"):
            parts.append("(?:.*/)?" if piece.endswith("/") else ".*")
        elif len(piece) > 1:
            parts.append(_one_of(piece))
        elif has_choices and (piece == "{" or (depth and piece in ",}")):
            depth += {"{": 1, "}": -1}.get(piece, 0)
            parts.append({"{": "(?:", ",": "|", "}": ")"}[piece])
        else:
            parts.append(_PATTERNS.get(piece) or re.escape(piece))
    return ("" if is_anchored else "(?:.*/)?") + "".join(parts) + ")" * depth + "(?:/.*)?"


def _one_of(bracketed: str) -> str:
    """A class of characters, or the brackets themselves, which some frameworks put in folder names."""
    inside = bracketed[1:-1]
    negation = "^" if inside[0] in "!^" and inside[1:] else ""
    members = re.findall(r"(.)(?:-(.))?", inside[len(negation) :])
    ranges = "".join(f"{re.escape(low)}-{re.escape(max(low, high))}" for low, high in members)
    return f"(?:{re.escape(bracketed)}|[{negation}{ranges}])"


# The entries that hold an error: its code, a quoted piece of it, or several of its words in a row.
# A failed command prints hundreds of words that any entry may share, so shared words alone prove nothing.


def entries_for_error(recall: CurrentEntries, output: str) -> list[View]:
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
