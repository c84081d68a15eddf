"""One history: random moves on random homes, one last daily job on each, and then the promises."""

import os
import random
from collections.abc import Callable
from unittest.mock import patch

from dreamfold.jobs.init import init
from dreamfold.jobs.project import make_private
from dreamfold.memory import clock

from . import agents, fields, importing, mishaps, people, worksheets
from .promises import check_all
from .world import PRIVATE, World, git

Move = Callable[[World], None]

# Each move, and how often it is made. A home on the released version makes only those of the first group.
_OF_EITHER_VERSION: dict[Move, float] = {
    agents.record: 13,
    agents.record_value: 11,
    agents.record_rule: 4,
    people.edit_by_hand: 14,
    people.edit_on_the_host: 2,
    mishaps.dream: 10,
    mishaps.sync: 18,
    mishaps.upgrade: 1,
}
_MOVES = _OF_EITHER_VERSION | {
    agents.record_privately: 3,
    agents.record_before_it_is_private: 1.5,
    agents.close: 2,
    agents.overrule_a_person: 4,
    agents.answer_as_an_agent: 3,
    people.record_in_person: 3,
    people.answer_in_person: 4,
    people.reword: 3,
    people.retire: 3,
    people.raise_to_the_org: 1.5,
    people.revive: 1.5,
    people.rename_a_project: 1.5,
    people.erase: 2,
    people.undo_the_last_run: 2,
    people.undo_a_dream: 3,
    fields.record_with_fields: 7,
    fields.edit_fields: 8,
    fields.edit_a_field_by_hand: 5,
    fields.speak_against_fields: 4,
    importing.import_the_file: 5,
    worksheets.answer_a_worksheet: 7,
    mishaps.race: 2,
    mishaps.crash: 4,
    mishaps.paste_a_secret: 1,
    mishaps.save_from_a_stale_editor: 3,
    mishaps.leave_a_conflict_copy: 2,
    mishaps.run_a_formatter: 2,
    mishaps.rename_the_private_folder: 1,
}


def play(world: World, steps: int) -> None:
    git(world.folder, "init", "--quiet", "--bare", "--template=", world.remote.name)
    names = random.Random(world.random.random())
    # No power cut is simulated, so nothing need wait for the disk.
    with (
        patch.object(clock, "now", world.now),
        patch.multiple(os, urandom=names.randbytes, fsync=lambda descriptor: None),
    ):
        _begin(world)
        for _ in range(steps):
            world.home = world.random.choice(world.homes)
            world.hours += world.random.uniform(0.1, 20)
            moves = _OF_EITHER_VERSION if world.released else _MOVES
            [move] = world.random.choices(list(moves), list(moves.values()))
            world.log.append(
                f"{world.home.root.name}{' (released)' if world.released else ''}: {move.__name__}"
            )
            move(world)
        _end(world)
        check_all(world)


def _begin(world: World) -> None:
    world.log.append("begin")
    for home in world.each_home():
        if world.released:
            world.run_released("init", "--remote", str(world.remote), "--machine", home.root.name)
            # The memory that the others join is then one of the released format.
            for move in (
                agents.record,
                agents.record_value,
                people.edit_by_hand,
                mishaps.dream,
                mishaps.sync,
            ):
                move(world)
        else:
            init(home, str(world.remote), home.root.name)
    make_private(world.homes[0], PRIVATE)


def _end(world: World) -> None:
    """One last daily job on each home, then two quiet rounds."""
    world.upgrade()
    for copy in world.conflict_copies:
        copy.unlink(missing_ok=True)
    for _ in world.each_home():
        world.remove_secret()
        world.sync()
        world.dream()
    for _ in world.each_home(rounds=2):
        world.sync()
