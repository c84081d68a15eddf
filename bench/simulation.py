"""Random histories of three homes and a real git remote. Each must end alike everywhere, with nothing lost.

    python -m bench.simulation --histories 200
    python -m bench.simulation --first 17 --histories 1 --keep /tmp/history

Every statement holds a made-up word of its own. The checks follow those words through the files, so they
do not rely on the ledger's account of itself.
"""

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

from dreamfold.jobs.answer import answer
from dreamfold.jobs.change import looking
from dreamfold.jobs.correct import edit, forget
from dreamfold.jobs.dream import dream
from dreamfold.jobs.init import init
from dreamfold.jobs.project import rename
from dreamfold.jobs.review import review
from dreamfold.jobs.sync import sync
from dreamfold.jobs.sync.repository import Repository
from dreamfold.jobs.undo import undo
from dreamfold.memory import clock, layout
from dreamfold.memory.curated.locate import Places
from dreamfold.memory.curated.recent import without_block
from dreamfold.memory.errors import InputError
from dreamfold.memory.events.caller import Caller
from dreamfold.memory.events.item import Item
from dreamfold.memory.events.writing import new_event, write_events
from dreamfold.memory.home import Home
from dreamfold.memory.ledger.entries import LOSS

WORD = re.compile(r"Zu[a-z]{8}")
SKEWS_IN_HOURS = (0, 0, 0.1, -3, 9, -24 * 40, 24 * 40)
LAYERS = ("shop", "shop", "blog", None)
SENTENCES = (
    "{} keeps its uploads for a week.",
    "Run the {} checks before a release.",
    "Invoices are drawn up by {}.",
    "The staging cluster depends on {}.",
    "Ask the owners of {} about schema changes.",
)
RULES = ("Never deploy on a Friday.", "Always squash commits before merging.")
SECRET = "- The database is postgres://app:s3cr3tPassw0rd@db/app\n"
STEPS = {
    "record": 16,
    "record_value": 12,
    "record_rule": 4,
    "close": 2,
    "dream": 16,
    "sync": 18,
    "race": 2,
    "crash": 4,
    "hand_edit": 18,
    "host_edit": 2,
    "paste_secret": 1,
    "answer": 4,
    "edit": 3,
    "forget": 3,
    "purge": 1.5,
    "undo": 3,
    "rename": 1.5,
}


class Crash(BaseException):
    """Stands for the death of the process."""


def git(folder: Path, *arguments: str) -> str:
    command = ["git", "-c", "user.name=Host", "-c", "user.email=host@example.com", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def curated(home: Home) -> dict[str, bytes]:
    return {file: home.path(file).read_bytes() for file in home.curated_files()}


def words_in(home: Home) -> set[str]:
    return {word for data in curated(home).values() for word in WORD.findall(without_block(data).decode())}


class History:
    def __init__(self, seed: int, folder: Path) -> None:
        self.random, self.folder = random.Random(seed), folder
        self.homes = [Home(folder / name) for name in ("a", "b", "c")]
        self.skews = {home: self.random.choice(SKEWS_IN_HOURS) for home in self.homes}
        self.home, self.hours = self.homes[0], 0.0
        self.log: list[str] = []
        self.events: set[str] = set()
        self.written: set[str] = set()
        self.subjects = [self.word() for _ in range(3)]
        self.written.clear()
        self.released: set[str] = set()
        """The words that a person took out."""
        self.disputed = set(self.subjects)
        """The words that may rightly come back after that."""
        self.earlier: dict[str, str] = {}
        """For the word of a rewording, the word that it took the place of."""
        self.purged: set[str] = set()
        self.has_purged = False

    def now(self) -> str:
        return clock.shift("2024-03-01T00:00:00.000000Z", hours=self.hours + self.skews[self.home])

    def word(self) -> str:
        word = "Zu" + "".join(self.random.choices("bdfgklmnprstvaeiou", k=8))
        self.written.add(word)
        return word

    def sentence(self) -> str:
        return self.random.choice(SENTENCES).format(self.word())

    def play(self, steps: int) -> None:
        git(self.folder, "init", "--quiet", "--bare", "remote.git")
        names = random.Random(self.random.random())
        # No power cut is simulated, so nothing need wait for the disk.
        with (
            patch.object(clock, "now", self.now),
            patch.multiple(os, urandom=names.randbytes, fsync=lambda descriptor: None),
        ):
            for _ in self.on_each_home():
                init(self.home, str(self.folder / "remote.git"), self.home.root.name)
            for step in self.random.choices(list(STEPS), list(STEPS.values()), k=steps):
                self.home = self.random.choice(self.homes)
                self.hours += self.random.uniform(0.1, 20)
                self.log.append(f"{self.home.root.name}: {step}")
                getattr(self, step)()
            self.settle()
            self.check()

    def on_each_home(self, rounds: int = 1) -> Iterator[None]:
        for home in self.homes * rounds:
            self.home = home
            yield

    def note(self, detail: object) -> None:
        self.log[-1] += f" {detail!r}"

    # What agents do.

    def _record(self, text: str, **fields: Any) -> None:
        self.note((text, fields))
        event = new_event(Item(text, **fields), Caller(fields.get("project"), "agent", str(len(self.log))))
        self.events.add(write_events(self.home, [event])[0].id)
        if self.random.random() < 0.5:
            self.dream()

    def record(self) -> None:
        until = clock.shift(self.now(), days=2) if self.random.random() < 0.15 else ""
        kind = self.random.choice(("fact", "fact", "decision", "thread"))
        self._record(self.sentence(), kind=kind, project=self.random.choice(LAYERS), until=until)

    def record_value(self) -> None:
        subject, port = self.random.choice(self.subjects), self.random.choice((7100, 7200, 7300))
        self.written.add(subject)
        self._record(f"The {subject} server listens on port {port}.", project="shop")

    def record_rule(self) -> None:
        self._record(self.random.choice(RULES), kind="rule", project=self.random.choice(LAYERS))

    def close(self) -> None:
        if entry := self._some_entry("thread"):
            self.disputed.update(WORD.findall(entry.text))
            self._record(self.sentence(), kind="thread", project=entry.project, closes=[entry.id])

    # What runs by itself.

    def dream(self) -> None:
        dream(self.home)

    def sync(self) -> None:
        sync(self.home, restart_history=self.random.random() < 0.05)

    def race(self) -> None:
        """Another home pushes between this one's fetch and its push."""
        rivals, push = (
            [self.random.choice([home for home in self.homes if home is not self.home])],
            Repository.push,
        )

        def push_second(*arguments: Any, **options: Any) -> None:
            if rivals:
                sync(rivals.pop())
            push(*arguments, **options)

        with patch.object(Repository, "push", push_second):
            sync(self.home)

    def crash(self) -> None:
        writes, replace = [self.random.randrange(10)], os.replace

        def replace_or_die(source: Path, target: Path) -> None:
            writes[0] -= 1
            if writes[0] < 0:
                self.note(str(target.relative_to(self.home.root)))
                if "seen" in target.parts:
                    # The file is newer than its last-seen copy, so a new line deleted now is put back.
                    self.disputed |= self.written
                raise Crash
            replace(source, target)

        with patch.object(os, "replace", replace_or_die), suppress(Crash):
            self.random.choice((self.dream, self.sync))()

    # What people do.

    @contextmanager
    def deliberately(self, home: Home) -> Iterator[None]:
        before = words_in(home)
        with suppress(InputError):
            yield
        self.released.update(before - words_in(home))

    def _some_entry(self, kind: str = "") -> Any:
        entries = looking(self.home).state.entries.values()
        active = [entry for entry in entries if entry.status == "active" and kind in ("", entry.kind)]
        return self.random.choice(active) if active else None

    def _command(self, job: Callable[..., object], *arguments: str, **options: bool) -> None:
        self.note(arguments)
        self._release_secret()
        dream(self.home)
        with self.deliberately(self.home):
            job(self.home, *arguments, **options)

    def _rewording(self, old: str, new: str) -> None:
        self.earlier |= dict(zip(WORD.findall(new), WORD.findall(old), strict=False))

    def _is_disputed(self, word: str) -> bool:
        """Whether it may rightly have come back, through what another home did to any of its wordings."""
        if word in self.earlier.values():
            return True
        while word not in self.disputed and word in self.earlier:
            word = self.earlier[word]
        return word in self.disputed

    def answer(self) -> None:
        if questions := review(self.home):
            asked = self.random.choice(questions)
            self.disputed.update(word for entry in asked.entries for word in WORD.findall(entry.text))
            self._command(answer, asked.id, self.random.choice(asked.answers))

    def edit(self) -> None:
        if entry := self._some_entry():
            text = self.sentence()
            self._rewording(entry.text, text)
            self._command(edit, entry.id, text)
            self.written -= set(WORD.findall(text)) - words_in(self.home)

    def forget(self) -> None:
        if entry := self._some_entry():
            self._command(forget, entry.id)

    def purge(self) -> None:
        if entry := self._some_entry():
            self._command(forget, entry.id, purge=True)
            self.purged.update(WORD.findall(entry.text))
            self.has_purged = True

    def undo(self) -> None:
        def lines() -> set[tuple[str, bytes]]:
            return {(file, line) for file, data in curated(self.home).items() for line in data.splitlines()}

        self.dream()
        before = lines()
        self._command(undo)
        self.disputed.update(word for _, line in before ^ lines() for word in WORD.findall(line.decode()))

    def rename(self) -> None:
        self._command(rename, *self.random.sample(("shop", "store", "blog"), 2))

    def paste_secret(self) -> None:
        path = self.home.path(layout.file_for("shop", "fact"))
        if path.exists():
            path.write_text(path.read_text() + SECRET)

    def _release_secret(self) -> None:
        for file, data in curated(self.home).items():
            if SECRET.encode() in data:
                self._save(self.home.path(file), data.decode().replace(SECRET, ""))

    def host_edit(self) -> None:
        clone = self.folder / f"clone-{len(self.log)}"
        git(self.folder, "clone", "--quiet", "remote.git", str(clone))
        self._change_a_file(Home(clone))
        git(clone, "add", "--all")
        git(clone, "commit", "--quiet", "--allow-empty", "--message", "Edit on the host")
        git(clone, "push", "--quiet", "origin", "HEAD")

    def hand_edit(self) -> None:
        self._change_a_file(self.home)

    def _change_a_file(self, home: Home) -> None:
        files = {file: data.decode() for file, data in curated(home).items() if file != layout.RECENT}
        filled = [file for file, text in files.items() if WORD.search(text)]
        file = self.random.choice([*filled, *filled, "projects/shop/memory/notes.md", "org-memory/facts.md"])
        lines = files.get(file, "# Notes\n").splitlines(keepends=True)
        items = [n for n, line in enumerate(lines) if line.startswith("- ") and WORD.search(line)]
        ways = ("add", "add", "heading", "paragraph", "comment")
        way = self.random.choice(
            ways + ("reword", "reword", "delete", "delete", "move", "strip") * bool(items)
        )
        at = self.random.choice(items) if items else len(lines)
        self.note((file, way, "".join(lines[at : at + 1])))
        with self.deliberately(home):
            if way == "add":
                lines.insert(at + 1, f"- {self.sentence()}\n")
            elif way == "heading":
                lines.append(f"\n## {self.random.choice(('Build', 'Deploys'))}\n\n- {self.sentence()}\n")
            elif way == "paragraph":
                lines.append(f"\n{self.sentence()}\n")
            elif way == "comment":
                lines.append(f"\n<!-- checked at step {len(self.log)} -->\n")
            elif way == "reword":
                old, lines[at] = lines[at], WORD.sub(self.word(), lines[at])
                self._rewording(old, lines[at])
            elif way == "delete":
                del lines[at]
            elif way == "strip":
                lines = [re.sub(r" <!-- id:\w+ -->", "", line) for line in lines]
            else:
                self.disputed.update(WORD.findall(lines[at]))
                line, target = lines.pop(at), f"{file.rpartition('/')[0]}/topics.md"
                if target == file:
                    lines.insert(items[0], line)
                else:
                    self._save(home.path(target), files.get(target, "# Topics\n\n") + line)
            self._save(home.path(file), "".join(lines))

    def _save(self, path: Path, text: str) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        os.utime(path, (clock.to_datetime(self.now()).timestamp(),) * 2)

    # The end.

    def settle(self) -> None:
        """One last daily job on each home, then two quiet rounds."""
        for _ in self.on_each_home():
            self._release_secret()
            sync(self.home)
            dream(self.home)
        for _ in self.on_each_home(rounds=2):
            sync(self.home)

    def check(self) -> None:
        first, remote = self.homes[0], self.folder / "remote.git"
        files, head = curated(first), git(remote, "for-each-ref")
        for _ in self.on_each_home():
            synced = sync(self.home)
            assert (synced.pulled, synced.pushed) == (0, 0), f"a quiet sync still changes things: {synced}"
            differing = {file for file, _ in curated(self.home).items() ^ files.items()}
            assert not differing, f"{differing} differ on {self.home.root.name}"
        assert git(remote, "for-each-ref") == head, "a quiet sync made a commit"
        assert "s3cr3t" not in git(remote, "log", "--all", "--patch"), "a secret was pushed"

        state, shown = looking(first).state, words_in(first)
        assert self.events <= state.consumed.keys(), "an event was never folded"
        # A purge also takes the wordings that other machines gave that entry meanwhile.
        erased = self.purged | {word for word in self.written - shown if self._is_erased(word)}
        lost = self.written - shown - self.released - erased
        assert not lost, f"{lost} vanished, although nobody took them out"
        asked = [entry for one in state.questions.values() if one.type == LOSS for entry in one.entries]
        held = {word for entry in asked for word in WORD.findall(entry.text)}
        back = {word for word in (shown & self.released) - held if not self._is_disputed(word)}
        assert not back, f"{back} came back after a person took them out"
        for word in self.purged - set(self.subjects):
            assert self._is_erased(word), f"{word} was purged, and is still on a disk"

        places = Places(state)
        for file in {*files, *places.files()}:
            found = places.read(file, files.get(file, b"")).found
            lines = sorted((entry.id if entry else block.raw, block.digest) for block, entry in found)
            wanted = sorted((entry.id, entry.digest) for entry in places.standing(file))
            assert lines == wanted, f"{file} and the ledger disagree on {set(lines) ^ set(wanted)}"

    def _is_erased(self, word: str) -> bool:
        """Whether a purge has left the word in no home, git history aside."""
        paths = (path for home in self.homes for path in home.root.rglob("*") if "git" not in path.parts)
        held = (path.read_bytes().lower() for path in paths if path.is_file())
        return self.has_purged and not any(word.lower().encode() in data for data in held)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--histories", type=int, default=200)
    parser.add_argument("--steps", type=int, default=60, help="in each history")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the homes and the steps")
    given = parser.parse_args()
    os.environ.update(
        DREAMFOLD_MODELS="off", GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1", GIT_TEST_FSYNC="0"
    )
    started, failed, statements = time.monotonic(), 0, 0
    for seed in range(given.first, given.first + given.histories):
        with tempfile.TemporaryDirectory() as scratch:
            folder = (given.keep or Path(scratch)).resolve() / str(seed)
            folder.mkdir(parents=True)
            history = History(seed, folder)
            try:
                history.play(given.steps)
            except Exception as error:
                failed += 1
                cause = error if isinstance(error, AssertionError) else traceback.format_exc()
                print(f"seed {seed}: {cause}", flush=True)
            (folder / "steps.txt").write_text("\n".join(history.log) + "\n")
            statements += len(history.written)
    print(
        f"{given.histories - failed} of {given.histories} histories of {given.steps} steps converged with "
        f"nothing lost ({statements:,} statements, {time.monotonic() - started:.0f} s)"
    )
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
