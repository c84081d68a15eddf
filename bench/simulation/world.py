"""The homes of one history, and the account that it keeps of every statement.

Every statement has a made-up word of its own, and every value of another field a made-up mark. The promises
follow those through the files, so they do not rely on the ledger's account of itself.
"""

import os
import random
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dreamfold.jobs.change import looking
from dreamfold.jobs.dream import dream
from dreamfold.jobs.sync import sync
from dreamfold.jobs.worksheet.sheet import Worksheet
from dreamfold.memory import clock, layout
from dreamfold.memory.curated.generated_blocks import has_block, without_block
from dreamfold.memory.errors import InputError
from dreamfold.memory.home import Home
from dreamfold.memory.ledger.entries import LIVE, Entry

from .released import Released

WORD = re.compile(r"Zu[a-z]{8}")
MARK = re.compile(r"Qe[a-z]{8}|2[2-9]\d\d-01-15")
LIST_ITEM = re.compile(r"^[-*] .*\n(?:\n? +\S.*\n)*|^.*\n", re.MULTILINE)
SECRET = "- The database is postgres://app:s3cr3tPassw0rd@db/app\n"
PRIVATE = "diary"
"""The project that the first home keeps private. A renamed folder's name starts with it."""

# It lies ahead, so that a person's save is later than any file that is stamped with the real time.
_START = "2100-03-01T00:00:00.000000Z"
FLAGS = {"pinned": re.compile(r"pinned:\s+yes"), "machine": re.compile(r"machine:\s")}
_BLOCK = re.compile(r"block\s+(?:edit\s+)?`(Qe[a-z]{8})")
_SKEWS_IN_HOURS = (0, 0, 0.1, -3, 9, -24 * 40, 24 * 40)
_SENTENCES = (
    "{} keeps its uploads for a week.",
    "Run the {} checks before a release.",
    "Invoices are drawn up by {}.",
    "The staging cluster depends on {}.",
    "Ask the owners of {} about schema changes.",
    "{} is set up in shop/__init__.py, as https://example.com/setup explains.",
)


class Mark(NamedTuple):
    field: str
    words: list[str]
    """The `names_of` its statement."""
    is_persons: bool


@dataclass
class Account:
    """Each set holds made-up words."""

    written: set[str] = field(default_factory=set)
    personal: set[str] = field(default_factory=set)
    """Those that a person wrote."""
    private: set[str] = field(default_factory=set)
    believed_once: set[str] = field(default_factory=set)
    removed: set[str] = field(default_factory=set)
    """Those that a person took out of the files."""
    removed_once: set[str] = field(default_factory=set)
    """Those that had two lines, of which a person took out one."""
    retired: set[str] = field(default_factory=set)
    """Those that a person took out of the active memory, if only into the archive."""
    purged: set[str] = field(default_factory=set)
    purged_texts: set[str] = field(default_factory=set)
    disputed: set[str] = field(default_factory=set)
    """Those that may rightly come back after a person took them out."""
    earlier: dict[str, str] = field(default_factory=dict)
    """For the word of a rewording, the word that it took the place of."""
    events: set[str] = field(default_factory=set)
    """The ids of the recorded events."""
    imported: set[str] = field(default_factory=set)
    dropped: set[str] = field(default_factory=set)
    """Those that were forgotten only because their line had left its file. They may be imported again."""
    reported_by_a_purge: set[str] = field(default_factory=set)
    """Those that a purge found in an entry that it must keep, and reported."""
    purged_on: dict[Home, set[str]] = field(default_factory=dict)
    combined: list[set[str]] = field(default_factory=list)
    """The words of each combination that a model proposed, and of each pair that was called the same."""
    outdated: list[tuple[str, str]] = field(default_factory=list)
    """The old and the new text of each replacement that a model or an agent proposed."""
    repeated: set[str] = field(default_factory=set)
    """The texts of entries that an agent recorded again."""
    early_repeats: dict[str, str] = field(default_factory=dict)
    """The text of each repeat, by entry id, recorded on a home that may not have the original yet."""
    marks: dict[str, Mark] = field(default_factory=dict)
    cleared: set[str] = field(default_factory=set)
    """The marks that a person took out."""

    def note_rewording(self, old: str, new: str) -> None:
        self.earlier |= dict(zip(WORD.findall(new), names_of(old), strict=False))

    def lineage(self, word: str) -> list[str]:
        """The word, and those of its entry's earlier wordings."""
        words = [word]
        while words[-1] in self.earlier:
            words.append(self.earlier[words[-1]])
        return words

    def is_disputed(self, word: str) -> bool:
        """Whether it may rightly have come back, through what another home did to any of its wordings."""
        return word in self.earlier.values() or not self.disputed.isdisjoint(self.lineage(word))


class World:
    def __init__(self, seed: int, folder: Path, released: Released | None) -> None:
        """With `released`, the last home starts out on that version in some histories."""
        self.random, self.folder, self.remote = random.Random(seed), folder, folder / "remote.git"
        self.homes = [Home(folder / name) for name in ("a", "b", "c")]
        self.home, self.hours = self.homes[0], 0.0
        self._skews = {home: self.random.choice(_SKEWS_IN_HOURS) for home in self.homes}
        self._released = released if self.random.random() < 0.3 else None
        self.log: list[str] = []
        self.account = Account()
        self.subjects = [self.word() for _ in range(3)]
        """The words of the statements that are made again and again, with changing values."""
        self.account = Account(disputed=set(self.subjects))
        self.earlier_files: list[tuple[str, bytes]] = []
        """Versions that a cloud drive might still deliver."""
        self.conflict_copies: list[Path] = []
        self.stale_versions: dict[str, str] = {}
        """For each version of a file that an editor kept open, the statement that it lacks."""
        self.stale_saves: dict[Path, tuple[str, str]] = {}
        """For each file, the statement that its last stale save lacks, and when that is no longer noticed."""
        self.imported: list[str] = []
        """The lines of the instruction file."""
        self.unanswered: dict[Home, Worksheet] = {}

    @property
    def released(self) -> Released | None:
        """The version that the current home runs, unless that is this one."""
        return self._released if self.home is self.homes[-1] else None

    def upgrade(self) -> None:
        self._released = None

    def now(self) -> str:
        return clock.shift(_START, hours=self.hours + self._skews[self.home])

    def note(self, detail: object) -> None:
        self.log[-1] += f" {detail!r}"

    def word(self) -> str:
        word = "Zu" + "".join(self.random.choices("bdfgklmnprstvaeiou", k=8))
        self.account.written.add(word)
        return word

    def mark(self, text: str, name: str, *, is_persons: bool) -> str:
        """A new value for a field of the statement `text`. For a flag, it is a cue to set with it."""
        marks, words = self.account.marks, names_of(text)
        mark = "Qe" + "".join(self.random.choices("bdfgklmnprstvaeiou", k=8))
        mark = f"{2200 + len(marks)}-01-15" if name == "until" else mark
        marks[mark] = Mark("cues" if name in FLAGS else name, words, is_persons)
        if name in FLAGS:
            marks[f"{name} {mark}"] = Mark(name, words, is_persons)
        return mark

    def sentence(self) -> str:
        return self.random.choice(_SENTENCES).format(self.word())

    def each_home(self, rounds: int = 1) -> Iterator[Home]:
        for home in self.homes * rounds:
            self.home = home
            yield home

    def run_released(self, *arguments: str) -> dict[str, object]:
        assert self.released
        return self.released.run(self.home.root, self.now(), arguments)

    def dream(self) -> None:
        if self.released:
            self.run_released("dream")
        else:
            dream(self.home)
        self.account.believed_once |= words_in(self.home, active=True, seen=True)

    def sync(self, *, restart_history: bool = False) -> None:
        if self.released:
            self.run_released("sync")
        else:
            sync(self.home, restart_history=restart_history)

    def some_entry(self, *, status: str = "active", kind: str = "", rank: str = "") -> Entry | None:
        entries = [
            entry
            for entry in looking(self.home).state.entries.values()
            if entry.status == status and kind in ("", entry.kind) and rank in ("", entry.rank)
            if entry.text and not is_private(entry.file)
        ]
        return self.random.choice(entries) if entries else None

    def active_entry(self, entry_id: str) -> Entry | None:
        entry = looking(self.home).state.entries.get(entry_id)
        return entry if entry and entry.status == "active" else None

    def entry_with(self, mark: str) -> Entry | None:
        entries = looking(self.home).state.entries.values()
        return next((one for one in entries if one.status == "active" and mark in marks_of(one)), None)

    @contextmanager
    def deliberately(self, home: Home) -> Iterator[None]:
        """Whatever leaves the files meanwhile, a person took out."""
        shown, active, marks = _word_counts(home), words_in(home, active=True), marks_in(home)
        with suppress(InputError):
            yield
        left = _word_counts(home)
        # A word that was imported twice or repeated has two lines, and each home may lose a different one.
        fewer = set(shown - left) & set(left)
        second = fewer & self.account.removed_once
        one_of_two = second | (fewer & self.account.imported)
        self.account.removed_once |= fewer
        self.account.disputed |= one_of_two
        self.account.removed |= (shown.keys() - left.keys()) | one_of_two
        self.account.retired |= (active - words_in(home, active=True)) | second
        self.account.cleared |= marks - marks_in(home)

    def save(self, path: Path, text: str) -> None:
        word, deadline = self.stale_saves.get(path, ("", ""))
        if word and word not in text and self.now() > deadline:
            # The home remembers a file's versions for 14 days, so this later save is a deletion.
            self.account.removed.add(word)
            self.account.disputed.add(word)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        os.utime(path, (clock.to_epoch(self.now()),) * 2)

    def remove_secret(self) -> None:
        for file, data in curated(self.home).items():
            if SECRET.encode() in data:
                self.save(self.home.path(file), data.decode().replace(SECRET, ""))


def git(folder: Path, *arguments: str) -> str:
    command = ["git", "-c", "user.name=Host", "-c", "user.email=host@example.com", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def names_of(text: str) -> list[str]:
    """A statement's made-up words. A rule that several projects share has none, so its text stands in."""
    return WORD.findall(text) or [text]


def is_private(file: str) -> bool:
    return (layout.layer_of(file) or "").startswith(PRIVATE)


def curated(home: Home) -> dict[str, bytes]:
    """Listed here rather than by the home, so that no file can hide from the promises."""
    root, files = str(home.root), {}
    projects = os.listdir(f"{root}/projects") if os.path.isdir(f"{root}/projects") else []
    for top in ("org-memory", *(f"projects/{name}/memory" for name in sorted(projects))):
        for folder in (top, f"{top}/archive"):
            for name in sorted(os.listdir(f"{root}/{folder}")) if os.path.isdir(f"{root}/{folder}") else ():
                if re.fullmatch(r"\w+\.md", name):
                    with open(f"{root}/{folder}/{name}", "rb") as file:
                        files[f"{folder}/{name}"] = file.read()
    return files


def shared(home: Home) -> dict[str, bytes]:
    return {file: data for file, data in curated(home).items() if not is_private(file)}


def words_in(home: Home, *, active: bool = False, seen: bool = False) -> set[str]:
    """The words in the curated files; with `seen`, only in those that no fault holds back."""
    return set(_word_counts(home, active=active, seen=seen))


def _word_counts(home: Home, *, active: bool = False, seen: bool = False) -> Counter[str]:
    return Counter(
        word
        for file, data in curated(home).items()
        if not (active and layout.status_of(file) != "active") and not (seen and SECRET.encode() in data)
        for word in WORD.findall((without_block(data) if has_block(file) else data).decode())
    )


def marks_in(home: Home, statuses: tuple[str, ...] = LIVE) -> set[str]:
    texts = (data.decode() for file, data in curated(home).items() if layout.status_of(file) in statuses)
    return {mark for text in texts for item in LIST_ITEM.findall(text) for mark in _marks(item)}


def marks_of(entry: Entry) -> set[str]:
    return _marks(entry.body)


def _marks(item: str) -> set[str]:
    """The marks in one list item. Each counts again after the key of each flag, or "block" if it is one."""
    marks = MARK.findall(item)
    flagged = (f"{key} {mark}" for key, flag in FLAGS.items() if flag.search(item) for mark in marks)
    return {*marks, *flagged, *(f"block {mark}" for mark in _BLOCK.findall(item))}
