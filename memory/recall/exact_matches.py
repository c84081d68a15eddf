"""Finds the entries about a file or an error: by scope, by name, or by the error's text."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from ..globs import in_scope, may_match
from ..index import frequencies, postings
from ..index.current import CurrentEntries
from ..index.gate import MOST_READ_FILES
from ..index.path_keys import FILE, GLOB, NAME, QUOTE, definition_keys, path_keys, word_starts
from ..index.terms import searchable, text_terms
from ..index.view import View

_MOST_OF_ONE_KEY = 200
_MOST_CLOSE = 12
_MOST_CLOSE_ON_A_FOLDER = 3

_HEAD, _TAIL = 2_000, 4_000
_CANDIDATES = 40
_MOST_ENTRIES_WITH_A_QUOTATION = 5  # what more entries quote identifies none of them
_MOST_SCANNED_CHARACTERS = 500_000
_SHORTEST_ONE_WORD_CUE = 8


class FileMatch(NamedTuple):
    """Why an entry matches a file."""

    reason: str
    is_close: bool
    """True if the match is specific: few entries share the glob, path or name that matched."""


def entries_for_files(entries: CurrentEntries, files: Mapping[str, str]) -> dict[str, FileMatch]:
    """The matches by entry id. `files` maps each path from the repository's top to its file on disk."""
    paths: dict[str, str] = {}  # by key, the first path that has it
    every_path = "\n".join(files)
    for key in sorted(entries.terms_from(GLOB) if files else ()):
        if may_match(glob := key.removeprefix(GLOB), every_path):
            paths.update((key, path) for path in islice((one for one in files if in_scope([glob], one)), 1))
    for number, (path, source) in enumerate(files.items()):
        for key in (*path_keys(path), *definition_keys(source if number < MOST_READ_FILES else "")):
            paths.setdefault(key, path)
    matches: dict[str, FileMatch] = {}
    for key, posting in entries.lookup(paths).items():
        is_folder = key.startswith(FILE) and key.endswith("/")
        match = FileMatch(
            _reason(key, paths[key], is_folder),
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


def entries_quoting(
    entries: CurrentEntries, output: str, command: str = "", *, is_prompt: bool = False
) -> list[View]:
    """The entries with a code, quotation or cue that the output contains. Most matching text comes first.

    A prompt has ordinary sentences too, so there a quotation of only two words does not count.
    """
    from ..index.quotations import Output

    printed, lengths = Output(output, command, _MOST_SCANNED_CHARACTERS), dict[str, int]()
    keys = (key for key in entries.terms_from(QUOTE) if not (is_prompt and key.count("&") == 1))
    for key, posting in entries.lookup(filter(printed.has, keys)).items():
        found = entries.ids_at(posting).values()
        for entry_id in found if len(found) <= _MOST_ENTRIES_WITH_A_QUOTATION else ():
            lengths[entry_id] = lengths.get(entry_id, 0) + len(key)
    return list(filter(None, map(entries.view, sorted(lengths, key=lambda key: (-lengths[key], key)))))


def entries_for_error(entries: CurrentEntries, output: str) -> list[View]:
    """The entries that quote a failure, then those that share several consecutive words or a cue with it.

    Single shared words are not enough, since a failed command prints hundreds of them.
    """
    from ..index.quotations import distinct_lines, words_of

    text = distinct_lines(output)
    text = text if len(text) <= _HEAD + _TAIL else f"{text[:_HEAD]}\n{text[-_TAIL:]}"
    best = postings.best_matches(entries.lookup(set(text_terms(text))).values(), entries.size, _CANDIDATES)
    ids, words = entries.ids_at(best), words_of(text.lower())
    terms = {word: term for word in set(words) for term in text_terms(word)[:1]}
    surprise = entries.surprise(terms.values())
    uncommon = {word for word, term in terms.items() if surprise[term] >= frequencies.UNCOMMON}
    phrases, line = set(_phrases(words, uncommon)), f" {' '.join(words)} "

    def is_about_it(view: View) -> bool:
        cues = (" ".join(words_of(cue.lower())) for cue in view.cues)
        has_cue = any(f" {cue} " in line for cue in cues if " " in cue or len(cue) >= _SHORTEST_ONE_WORD_CUE)
        return has_cue or not phrases.isdisjoint(_phrases(words_of(searchable(view).lower()), uncommon))

    views = (entries.view(ids[number]) for number in best if number in ids)
    return [*entries_quoting(entries, output), *(view for view in views if view and is_about_it(view))]


def _reason(key: str, path: str, is_folder: bool) -> str:
    if key.startswith(GLOB):
        return f"its scope includes {path}"
    if key.startswith(NAME):
        return f"it names something that {path} defines"
    return f"it is about {'the folder of ' if is_folder else ''}{path}"


def _phrases(words: list[str], uncommon: set[str]) -> Iterator[tuple[str, ...]]:
    """The phrases in `words`: three uncommon ones in a row, or else four of which two are uncommon."""
    named = [word in uncommon for word in words]
    for start in range(len(words) - 2):
        if all(named[start : start + 3]):
            yield tuple(words[start : start + 3])
        elif sum(named[start : start + 4]) >= 2 and start + 4 <= len(words):
            yield tuple(words[start : start + 4])
