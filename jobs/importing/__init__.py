"""Imports other tools' memory files as events, without changing those files.

Every line is either imported or listed as skipped. A repeated import adds only new statements, and asks about
the entries whose lines were removed.
"""

import os
import shlex
from collections import deque
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from ...memory import ids, limits
from ...memory.errors import InputError
from ...memory.events.caller import Caller, identify
from ...memory.events.event import Event
from ...memory.events.writing import write_events
from ...memory.files import printable
from ...memory.home import Home
from ...memory.layout import Layer
from ...memory.projects.checkout import find_checkout
from ...memory.projects.names import checked_name, read_names
from ...memory.remedies import DREAM, Hint
from ...memory.secrets import mask
from ...memory.statement import noise_reason, one_line
from ...memory.wording import count
from ..change import Change, changing, looking
from ..outside_files import note_outside_files
from .applicability import Applicability, applicability_of
from .dropped import Dropped, ImportedLines, ask_about_dropped, lowercase_words, ungroup_if_reworded
from .events import FileFacts, LineDates, events_of
from .parsing.filler import remove_filler
from .parsing.log_fields import without_log_fields
from .parsing.outline import mentions_in, nest_steps_under_titles, read_outline
from .parsing.preprocessing import check_encoding, read_text, split_frontmatter, text_of, with_plain_blocks
from .parsing.reader import StatementReader
from .parsing.statement import Skipped, SkippedLines, Statement
from .placement import Place, Placer, parts_by_folder, saved_by_gemini
from .selection import ORG, Candidate, Selection
from .sources import (
    NOTE_SUFFIXES,
    MemorySource,
    discover,
    find_memory,
    ignored_paths,
    is_data,
    is_inside,
    origin_of,
)

__all__ = ["ORG", "Imported", "MemorySource", "discover", "import_path"]

_FILE_BYTES = 5_000_000
_NOT_PROSE = "it holds data, not notes. For the prompts in transcripts, run `dreamfold import --history`"
_DEEPEST_MENTION = 5
"""As in Claude Code and Gemini CLI, `@file.md` in a sentence is followed through this many files."""
_MOST_WITH_ONE_CUE = 5
"""A file's `description` becomes a cue on its statements only if it has at most this many statements."""


class Imported(NamedTuple):
    added: list[Event]
    known: int
    """How many of the statements were imported before."""
    files: list[Path]
    warnings: list[str]
    lines: int = 0
    """How many lines of the files contain a letter or a digit."""
    skipped: Sequence[Skipped] = ()
    passed_over: Sequence[tuple[Path, str]] = ()
    """Files and folders that look like memory and were not read, each with the reason."""
    dropped: Sequence[Dropped] = ()
    forgotten: Sequence[Candidate] = ()
    """The statements that were left out, in whole or in part, because they were forgotten or purged."""
    unplaced: Sequence[Candidate] = ()
    """The statements that were held for the review, because they may be about a private project."""


class _Request(NamedTuple):
    top: Path
    encoding: str
    everything: bool


class _Queued(NamedTuple):
    file: Path
    place: Place
    applies: Applicability = Applicability()
    """That of the file that linked to `file`. It counts if `file` has none of its own."""
    depth: int = 0
    """How many links led to `file`."""


class _Reading(NamedTuple):
    candidates: list[Candidate]
    layers: set[Layer]
    skipped: list[Skipped]
    lines: int


class _Run:
    """Reads the named files and those that they link to. It writes no event."""

    def __init__(self, home: Home, request: _Request, placer: Placer, selection: Selection) -> None:
        self._home, self._request, self._placer, self._selection = home, request, placer, selection
        self._runtime_folders = placer.runtime_folders
        self._queue: deque[_Queued] = deque()
        self._ignored = cache(ignored_paths)
        self.candidates: dict[str, Candidate] = {}
        self.files: list[Path] = []
        self.warnings: list[str] = []
        self.lines = 0
        self.skipped: list[Skipped] = []
        self.passed_over: dict[Path, str] = {}
        self.words: dict[tuple[Layer, str], frozenset[str]] = {}
        self.folders: dict[Layer, tuple[Path, Path]] = {}

    def read_all(self) -> None:
        for file in self._first_files():
            try:
                self._queue.append(_Queued(file, self._placer.of_file(file)))
            except InputError as error:
                self._fail(file, error.message)
        seen: set[tuple[str, Layer]] = set()
        while self._queue:
            queued = self._queue.popleft()
            if (key := (os.path.realpath(queued.file), queued.place.layer)) not in seen:
                seen.add(key)
                try:
                    self._read(queued)
                except InputError as error:
                    self._fail(queued.file, error.message)
                except RecursionError:
                    self._fail(queued.file, "its lists or labels are nested too deeply")
                except OSError as error:
                    self._fail(queued.file, str(error.strerror))

    def _fail(self, file: Path, cause: str) -> None:
        if file == self._request.top:
            raise InputError(f"{file} cannot be imported: {cause}") from None
        self.warnings.append(f"{file} was skipped: {cause}")

    def _first_files(self) -> list[Path]:
        top = self._request.top
        if top.is_file():
            return [top]
        files: list[Path] = []
        for place in self._runtime_folders.inside(top) or [top]:
            found, passed_over = find_memory(place) if place.is_dir() else ([place], {})
            files += (file for file in found if file.is_file() and not _is_memory_of(self._home, file))
            self.passed_over |= passed_over
        if not files:
            raise InputError(f"found no memory files in {top}", "to import any other file, give its path")
        return files

    def _read(self, queued: _Queued) -> None:
        file, file_place = queued.file, self._placer.of_target(queued.file, queued.place)
        layer, request = file_place.layer, self._request
        if is_data(file):
            raise InputError(_NOT_PROSE)
        if file.stat().st_size > _FILE_BYTES:
            raise InputError(f"it is larger than the limit of {_FILE_BYTES:,} bytes")
        data = file.read_bytes()
        text, guessed = read_text(data, request.encoding)
        header, header_lines, fault = split_frontmatter(text)
        self.warnings += [f"{file} {guessed}"] if guessed else []
        self.warnings += [f"{file}: {fault}"] if fault else []
        origin = origin_of(self._home, self._runtime_folders, file, layer, request.top)
        origin = origin._replace(ref=mask(one_line(origin.ref))[-limits.LABEL_CHARACTERS :])
        paths, condition = applicability_of(self._home, file, header, origin.folder, self.warnings)
        applies = Applicability(paths or queued.applies.paths, condition or queued.applies.condition)
        facts = FileFacts(printable(file.name), origin, layer, LineDates(file, data), applies, ())
        missing: list[str] = []
        follow = partial(self._follow, queued._replace(applies=applies, depth=queued.depth + 1), missing)
        split = partial(self._split, queued._replace(place=file_place), facts, (header, header_lines), follow)
        reading = split(text, as_earlier=False)
        if self._selection.may_know_otherwise(reading.candidates):
            # If an earlier release imported the file, keep to its statements. Other wordings would double
            # the entries, and bring back those that were purged.
            earlier = split(text, as_earlier=True)
            if self._selection.knows_as(earlier.candidates, instead_of=reading.candidates):
                reading = earlier

        # Store the results only now, so that a file that fails halfway adds nothing.
        for candidate in reading.candidates:
            self.candidates.setdefault(candidate.event.id, candidate)
        words = lowercase_words(f"{text} {origin.ref}")
        self.words |= {(project, origin.ref): words for project in (layer, *reading.layers)}
        self.files.append(file)
        self.lines += reading.lines
        self.skipped += reading.skipped
        if origin.top and request.top.is_dir():
            self.folders[layer] = (origin.top, Path(os.path.realpath(request.top)))
        if missing:
            self.warnings.append(
                f"{file} links to files that are not there: {', '.join(dict.fromkeys(missing))}"
            )

    def _split(
        self,
        queued: _Queued,
        facts: FileFacts,
        frontmatter: tuple[dict[str, Any], int],
        follow: Callable[..., bool | None],
        text: str,
        *,
        as_earlier: bool,
    ) -> _Reading:
        file, lines, (header, header_lines) = queued.file, text.split("\n"), frontmatter
        skips = SkippedLines(file, text)
        skips.skip(range(header_lines), "frontmatter")
        body = "\n" * header_lines + "\n".join(lines[header_lines:])
        root = read_outline(body if as_earlier else with_plain_blocks(body), skips)
        if not as_earlier:
            nest_steps_under_titles(root)
        for mention in mentions_in(root) if queued.depth < _DEEPEST_MENTION else ():
            follow(mention, is_mention=True)
        if not self._request.everything:
            remove_filler(root, skips)
        summary = one_line(text_of(header.get("description")))[: limits.LABEL_CHARACTERS]
        together, saved = ids.derive("together", facts.origin.ref), saved_by_gemini(root)
        everything: list[Statement] = []
        candidates: list[Candidate] = []
        layers: set[Layer] = set()
        for folders, part in parts_by_folder(root, file, skips):
            place = queued.place if folders is None else self._placer.of_group(queued.place, folders)
            reader = StatementReader(file, place.layer, skips, follow, shortens_leads=not as_earlier)
            # Drop noise here rather than in the dream, so that its lines are listed as skipped.
            statements = [
                one for one in reader.statements(header, part) if one.steps or not noise_reason(one.text)
            ]
            if not self._request.everything:
                statements = without_log_fields(part, statements, skips)
            cues = (summary,) if summary and len(statements) <= _MOST_WITH_ONE_CUE else ()
            own = facts._replace(project=place.layer, cues=cues)
            for statement in statements:
                first, last = min(statement.lines, default=0), max(statement.lines, default=0)
                source = "\n".join(lines[first : last + 1])
                for event in events_of(statement, own):
                    event = event._replace(
                        together=together, recorded_in=place.recorded_in, proposed_in=place.proposed_in
                    )
                    is_placed = self._placer.is_certain(place, event, is_saved_by_gemini=first in saved)
                    candidates.append(Candidate(event, file, first + 1, source, facts.dates.head, is_placed))
            everything += statements
            layers.add(place.layer)
        return _Reading(candidates, layers, skips.close(everything), skips.size)

    def _follow(
        self, queued: _Queued, missing: list[str], link: str, *, is_mention: bool = False
    ) -> bool | None:
        """Queue the target of `link`. Returns False if it is missing or not allowed, None if not markdown."""
        file, top = queued.file, self._request.top
        relative = os.path.expanduser(unquote(link).replace("\0", ""))
        if "://" in link or Path(relative).suffix.lower() not in NOTE_SUFFIXES:
            return None
        checkout = find_checkout(file.parent)
        bounds = [checkout.top if checkout else top if top.is_dir() else top.parent]
        target = Path(os.path.abspath(file.parent / relative))
        # Cursor's links are relative to the repository's root.
        if not os.path.isfile(target) and os.path.isfile(from_top := bounds[0] / relative.lstrip("/")):
            target = Path(os.path.abspath(from_top))
        if self._runtime_folders.is_personal(file):
            bounds.append(Path.home())
        bounds += (folder for folder in self._runtime_folders.moved if folder in file.parents)
        if not any(is_inside(target, bound) for bound in bounds):
            self.warnings.append(f"{file} links to {link}, which is outside {bounds[0]}; import it by name")
            return False
        if not os.path.isfile(target):
            missing.append(link)
            return False
        if _is_memory_of(self._home, target):
            return False
        if reason := self._reason_to_keep_out(file, target, is_mention=is_mention):
            self.passed_over[target] = f"{file.name} links to it, but {reason}"
            return False
        self._queue.append(queued._replace(file=target))
        return True

    def _reason_to_keep_out(self, file: Path, target: Path, *, is_mention: bool) -> str:
        """Why a link is not enough to bring `target` into memory, which is synced, or "" if it is."""
        if self._runtime_folders.is_personal(file):
            is_included = not is_mention or self._runtime_folders.usual_name(target)
            return "" if is_included else "it is outside the runtime's folder"
        file, target = file.resolve(), target.resolve()
        if not (checkout := find_checkout(target.parent)):
            return ""
        if not (file.is_relative_to(checkout.top) or checkout.superproject()):
            return "it is in another repository"
        # An index may link to the notes beside it in an ignored folder.
        ignored = (self._ignored(checkout.top) or set()) - set(file.parents)
        return "" if ignored.isdisjoint((target, *target.parents)) else "git ignores it"


def import_path(
    home: Home,
    path: str | os.PathLike[str],
    project: str | None = None,
    *,
    org: bool = False,
    dry_run: bool = False,
    encoding: str = "",
    everything: bool = False,
    assign: str = "",
    caller: Caller | None = None,
) -> Imported:
    """Import a file or a folder. Without `project` or `org`, each file's layer is detected.

    `encoding` applies to files that are not Unicode. With `everything`, template text is imported too.
    `assign` is the project, or "org", for the statements whose project is unknown.
    """
    home.require()
    top = Path(os.path.abspath(os.path.expanduser(path)))
    if not (top.is_file() or top.is_dir()):
        raise InputError(f"there is no file or folder at {top}")
    if _is_memory_of(home, top) or top == home.root:
        raise InputError(f"{top} is part of the home", Hint("its files need no import; run ", DREAM))
    if encoding:
        check_encoding(encoding)
    if project is not None:
        project = read_names(home).current(checked_name(home, project))
    preview = looking(home)
    if assign not in ("", ORG, *home.projects(), *preview.private):
        # A mistyped name would create a project that syncs.
        raise InputError(f'there is no project "{assign}"', "give an existing project, or org")
    chosen = Place(project, is_certain=True) if project or org else None
    placer = Placer(preview, top, chosen, (caller or identify(home)).rank, dry_run=dry_run)
    selection = Selection(preview, assign)
    run = _Run(home, _Request(top, encoding, everything), placer, selection)
    run.read_all()
    run.warnings += sorted(placer.warnings)
    imported = ImportedLines(run.words, run.folders, frozenset(run.candidates), frozenset())
    selection.select(run.candidates.values(), imported)
    events = (*selection.added, *preview.scan().events)
    replaced = frozenset(link[: ids.ENTRY_LENGTH] for event in events for link in event.supersedes)
    dropped = _ask(
        preview, imported._replace(events=frozenset(selection.ids), replaced=replaced), dry_run=dry_run
    )
    added = [ungroup_if_reworded(event, dropped) for event in selection.added]
    run.warnings += (
        f"{one.file}:{one.line}: this procedure is incomplete, because purged text was cut from its steps"
        for one in selection.incomplete
    )
    if selection.unplaced:
        run.warnings.append(
            f"{count(len(selection.unplaced), 'statement')} in {top} may be about a private project, and "
            "will stay on this machine until you accept each in the review, or run "
            f"`dreamfold import {shlex.quote(str(top))} --assign PROJECT` (or `--assign org`)"
        )
    if not dry_run:
        note_outside_files(home, run.files)
        write_events(home, selection.held)
        added = write_events(home, added)
        for event in selection.answered():
            Path(event.path).unlink(missing_ok=True)
    return Imported(
        added,
        selection.known,
        run.files,
        list(dict.fromkeys(run.warnings)),
        run.lines,
        run.skipped,
        [(file, reason) for file, reason in run.passed_over.items() if file not in run.files],
        dropped,
        selection.forgotten,
        selection.unplaced,
    )


def _ask(preview: Change, imported: ImportedLines, *, dry_run: bool) -> list[Dropped]:
    """Add review questions about removed lines. Takes the lock only if there is something to write."""
    draft = preview.draft("import")
    dropped = ask_about_dropped(preview, draft, imported)
    if dry_run or not draft.run.records:
        return dropped
    with changing(preview.home) as change:
        draft = change.draft("import")
        dropped = ask_about_dropped(change, draft, imported)
        change.commit(draft)
        change.finish()
    return dropped


def _is_memory_of(home: Home, path: Path) -> bool:
    return any(is_inside(path, home.root / part) for part in ("org-memory", "projects"))
