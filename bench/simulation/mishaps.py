"""What machines and other programs do: the daily job, races, crashes, editors, cloud drives, formatters."""

import os
import re
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

from dreamfold.jobs.change import looking
from dreamfold.jobs.sync.repository import SyncRepository
from dreamfold.memory import clock, layout
from dreamfold.memory.curated.generated_blocks import has_block

from .agents import say
from .people import written_by_hand
from .promises import check_privacy
from .world import PRIVATE, SECRET, WORD, World, curated, shared

_COPY_NAMES = (
    "{} 2.md",
    "{} (mini's conflicted copy 2024-03-02).md",
    "{}.sync-conflict-20240302-101500-ABCDEFG.md",
)


class Crash(BaseException):
    """Stands for the death of the process."""


def dream(world: World) -> None:
    world.dream()
    if files := _filled_files(world):
        world.earlier_files.append(world.random.choice(files))


def sync(world: World) -> None:
    is_restart = world.random.random() < 0.05
    if is_restart:
        check_privacy(world)
    world.sync(restart_history=is_restart)


def race(world: World) -> None:
    """Another home pushes between this one's fetch and its push."""
    here, push = world.home, SyncRepository.push
    rivals = [world.random.choice([home for home in world.homes if home is not here])]

    def push_second(*arguments: Any, **options: Any) -> None:
        if rivals:
            world.home = rivals.pop()
            world.sync()
            world.home = here
        push(*arguments, **options)

    with patch.object(SyncRepository, "push", push_second):
        world.sync()


def crash(world: World) -> None:
    writes_left, replace = world.random.randrange(12), os.replace

    def replace_or_die(source: Path, target: Path) -> None:
        nonlocal writes_left
        writes_left -= 1
        if writes_left < 0:
            world.note(os.path.relpath(target, world.home.root))
            if not {"seen", "revisions"}.isdisjoint(Path(target).parts):
                # The file is newer than its last-seen copy, so a new line deleted now is put back.
                world.account.disputed |= world.account.written
            raise Crash
        replace(source, target)

    with patch.object(os, "replace", replace_or_die), suppress(Crash):
        world.random.choice((world.dream, world.sync))()


def upgrade(world: World) -> None:
    world.upgrade()


def paste_a_secret(world: World) -> None:
    path = world.home.path(layout.file_for("shop", "fact"))
    if path.exists():
        world.save(path, path.read_text() + SECRET)


def save_from_a_stale_editor(world: World) -> None:
    """The editor keeps a file open while a dream and a sync bring lines, then saves one of its own."""
    world.remove_secret()
    world.dream()
    if not (files := _filled_files(world)):
        return
    file, opened = world.random.choice(files)
    world.note(file)
    say(world, newest := world.sentence(), layout.layer_of(file), kind=layout.kind_of(file) or "fact")
    world.dream()
    if newest in curated(world.home).get(file, b"").decode():
        world.stale_versions[opened.decode().strip()] = newest
        deadline = clock.shift(world.now(), days=14)
        world.stale_saves[world.home.path(file)] = (WORD.findall(newest)[0], deadline)
    if world.random.random() < 0.5:
        world.sync()
    # A line that went meanwhile is in the save, and nothing shows that nobody meant to put it back.
    world.account.disputed.update(WORD.findall(opened.decode()))
    world.save(world.home.path(file), f"{opened.decode()}\n- {written_by_hand(world, file)}\n")


def leave_a_conflict_copy(world: World) -> None:
    if world.earlier_files:
        file, data = world.random.choice(world.earlier_files)
        original = world.home.path(file)
        if original.exists():
            # A person might call a topical file of their own "notes 2.md".
            names = _COPY_NAMES if layout.kind_of(file) else _COPY_NAMES[1:]
            copy = original.with_name(world.random.choice(names).format(original.stem))
            world.note(copy.name)
            world.save(copy, data.decode())
            world.conflict_copies.append(copy)


def run_a_formatter(world: World) -> None:
    """As prettier and markdownlint do: other bullets, wrapped lines, bold for `__`, `<>` round URLs."""

    def beliefs() -> set[tuple[object, ...]]:
        entries = looking(world.home).state.entries.values()
        return {(one.id, one.text, one.why, one.attributes, one.status, one.rank) for one in entries}

    def formatted(item: re.Match[str]) -> str:
        text = re.sub(r"(?<!<)(https://[^\s>]+)", r"<\1>", re.sub(r"__(\w+?)__", r"**\1**", item[1]))
        # A line that began with a number and a full stop would open a list.
        words, _, mark = re.sub(r" (?=\d+\.)", "\0", text).partition(" <!--")
        wrapped = textwrap.fill(
            words, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
        return f"{bullet} {wrapped}{' <!--' if mark else ''}{mark}".replace("\0", " ")

    world.remove_secret()
    world.dream()
    bullet, width, before = world.random.choice("-*"), world.random.choice((40, 1000)), beliefs()
    for file, data in _filled_files(world):
        world.save(world.home.path(file), re.sub(r"(?m)^[-*] (.*)$", formatted, data.decode()))
    changed = beliefs() ^ before
    assert not changed, f"a formatter changed {changed}"


def rename_the_private_folder(world: World) -> None:
    world.home = world.homes[0]
    folder = world.home.root / "projects" / PRIVATE
    if world.home.private_mark(PRIVATE).exists():
        folder.rename(folder.with_name(f"{PRIVATE}-{len(world.log)}"))


def _filled_files(world: World) -> list[tuple[str, bytes]]:
    files = shared(world.home).items()
    return [
        (file, data)
        for file, data in files
        if not has_block(file) and WORD.search(data.decode()) and SECRET.encode() not in data
    ]
