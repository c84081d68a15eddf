"""Finds the entries about a file or an error: by scope, by name, or by the error's text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..globs import in_scope
from ..index import postings
from ..index.current import CurrentEntries
from ..index.path_keys import FILE, GLOB, NAME, definition_keys, path_keys, word_starts
from ..index.small_talk import is_chatter
from ..index.terms import searchable, text_terms
from ..index.view import View

_MOST_OF_ONE_KEY = 200
_MOST_CLOSE = 12
_MOST_CLOSE_ON_A_FOLDER = 3

_HEAD, _TAIL = 2_000, 4_000
_LONGEST_LINE = 400
_MOST_FAILURE_LINES = 20
_CANDIDATES = 40
_MOST_ENTRIES_WITH_A_CODE = 5  # a code that more entries mention identifies none of them
_MOST_SCANNED_CHARACTERS = 500_000
_LONGEST_CODE = 59
_SHORTEST_ONE_WORD_CUE = 8
_FAILURE_WORDS = ("error", "fail", "fatal", "exception", "panic", "denied", "refused", "cannot", "not found")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_WORD = re.compile(r"\w+(?:[-./]\w+)*")
_QUOTED = re.compile(r'`([^`]{6,200})`|"([^"]{6,200})"')
# Such as ECONNRESET, TS2345, ORA-00942, ERR_REQUIRE_ESM and StaleDataError.
_CODE = re.compile(
    r"E[A-Z]{4,}|SIG[A-Z]{3,}|[A-Z]{1,6}-?\d{3,}|[A-Z0-9]+(?:_[A-Z0-9]+)+|[A-Z]\w*[A-Z]\w*(?:Error|Exception|Warning)"
)
_NOT_CODES = ("ERROR", "ERRORS", "EXCEPTION", "EXPECTED")


class FileMatch(NamedTuple):
    """Why an entry matches a file."""

    reason: str
    is_close: bool
    """True if the match is specific: few entries share the glob, path or name that matched."""


def entries_for_file(entries: CurrentEntries, path: str, source: str = "") -> dict[str, FileMatch]:
    """The matches by entry id. `path` is from the repository's top, and `source` is the file on disk."""
    globs = [key for key in entries.terms_from(GLOB) if in_scope([key.removeprefix(GLOB)], path)]
    matches: dict[str, FileMatch] = {}
    keys = [*sorted(globs), *path_keys(path), *definition_keys(source)]
    for key, posting in entries.lookup(keys).items():
        is_folder = key.startswith(FILE) and key.endswith("/")
        match = FileMatch(
            _reason(key, path, is_folder),
            len(posting) <= (_MOST_CLOSE_ON_A_FOLDER if is_folder else _MOST_CLOSE),
        )
        if not posting:
            continue
        for entry_id in entries.ids_at(list(posting)[-_MOST_OF_ONE_KEY:]).values():
            if entry_id not in matches or (match.is_close and not matches[entry_id].is_close):
                matches[entry_id] = match
    return matches


def mentions_path(entries: CurrentEntries, path: str) -> bool:
    """Whether any entry contains a word from the name of the file or of its folder."""
    return any(map(entries.terms_from, word_starts(path)))


def entries_for_error(entries: CurrentEntries, output: str) -> list[View]:
    """The entries that mention an error, best first.

    An entry must contain the error's code or several consecutive words of it, or have a quotation or cue that
    the output contains. Single shared words are not enough, since a failed command prints hundreds of them.
    """
    text = _relevant_part(output)
    by_term = entries.lookup(set(text_terms(text)))
    best = postings.best_matches(by_term.values(), entries.size, _CANDIDATES)
    words = _WORD.findall(text)
    codes = set()
    for code in {word.lower() for word in _last_parts(words) if _is_code(word)}:
        terms = text_terms(code)
        numbers = by_term.get(terms[0], {}) if terms else {}
        if len(numbers) <= _MOST_ENTRIES_WITH_A_CODE:
            codes.add(code)
            best += numbers
    ids, lowered = entries.ids_at(best), [word.lower() for word in words]
    phrases_in_output, line = set(_phrases(lowered)), f" {' '.join(lowered)} "
    views = (entries.view(ids[number]) for number in dict.fromkeys(best) if number in ids)
    return [view for view in views if view and _mentions_error(view, codes, phrases_in_output, line)]


def _reason(key: str, path: str, is_folder: bool) -> str:
    if key.startswith(GLOB):
        return f"its scope includes {path}"
    if key.startswith(NAME):
        return f"it names something that {path} defines"
    return f"it is about {'the folder of ' if is_folder else ''}{path}"


def _mentions_error(view: View, codes: set[str], phrases_in_output: set[tuple[str, ...]], line: str) -> bool:
    text = searchable(view)
    words = _WORD.findall(text.lower())
    if codes.intersection(_last_parts(words)) or not phrases_in_output.isdisjoint(_phrases(words)):
        return True
    # Ignore one-word quotations in the entry: a single name or path also occurs in unrelated output.
    quoted = [_WORD.findall("".join(found).lower()) for found in _QUOTED.findall(text)]
    cues = [_WORD.findall(cue.lower()) for cue in view.cues]
    phrases = [words for words in (*quoted, *cues) if len(words) > 1]
    one_word_cues = (cue for cue in cues if len(cue) == 1 and cue[0] not in _FAILURE_WORDS)
    phrases += (cue for cue in one_word_cues if len(cue[0]) >= _SHORTEST_ONE_WORD_CUE)
    return any(f" {' '.join(phrase)} " in line for phrase in phrases)


def _relevant_part(output: str) -> str:
    """The start and end of the output, and the lines between them that mention a failure."""
    middle = output[_HEAD:-_TAIL][-_MOST_SCANNED_CHARACTERS:].splitlines()
    failures = [
        line[:_LONGEST_LINE] for line in middle if any(map(line.lower().__contains__, _FAILURE_WORDS))
    ]
    parts = [output[:_HEAD], *list(dict.fromkeys(failures))[:_MOST_FAILURE_LINES], output[-_TAIL:]]
    return _COLOUR.sub("", "\n".join(parts) if len(output) > _HEAD + _TAIL else output)


def _is_code(word: str) -> bool:
    return len(word) <= _LONGEST_CODE and word not in _NOT_CODES and bool(_CODE.fullmatch(word))


def _last_parts(words: list[str]) -> list[str]:
    """Each word without its module: `orm.exc.StaleDataError` becomes `StaleDataError`."""
    return [word.rpartition(".")[2] for word in words]


def _phrases(words: list[str]) -> Iterator[tuple[str, ...]]:
    """The phrases in `words`: three in a row with no small talk, or else four with at most two such."""
    named = [not is_chatter(word) for word in words]
    for start in range(len(words) - 2):
        if all(named[start : start + 3]):
            yield tuple(words[start : start + 3])
        elif sum(named[start : start + 4]) >= 2 and start + 4 <= len(words):
            yield tuple(words[start : start + 4])
