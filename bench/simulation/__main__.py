"""Plays random histories of three homes and a real git remote. Each must keep every promise.

python -m bench.simulation --histories 200
python -m bench.simulation --first 17 --histories 1 --keep /tmp/history
"""

import argparse
import gc
import os
import subprocess
import sys
import tempfile
import time
import traceback
from contextlib import ExitStack, closing
from pathlib import Path

from .history import play
from .released import COMMIT, Released
from .world import World


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--histories", type=int, default=200)
    parser.add_argument("--steps", type=int, default=60, help="in each history")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the homes and the steps")
    given = parser.parse_args()
    gc.set_threshold(100_000, 50, 50)
    started, failed, statements = time.monotonic(), 0, 0
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        os.environ.update(
            HOME=str(scratch),
            DREAMFOLD_MODELS="off",
            GIT_CONFIG_GLOBAL=os.devnull,
            GIT_CONFIG_NOSYSTEM="1",
            GIT_TEST_FSYNC="0",
        )
        try:
            released = stack.enter_context(closing(Released(scratch / "released")))
        except subprocess.CalledProcessError:
            released = None
            print(f"this checkout lacks commit {COMMIT}, so no home runs that release", file=sys.stderr)
        for seed in range(given.first, given.first + given.histories):
            with tempfile.TemporaryDirectory() as temporary:
                world = World(seed, (given.keep or Path(temporary)).resolve() / str(seed), released)
                failed += not _passes(world, seed, given.steps)
                statements += len(world.account.written)
    passed, refusals = given.histories - failed, released.refusals if released else 0
    print(f"{passed} of {given.histories} histories of {given.steps} steps kept every promise", end=" ")
    print(f"({statements:,} statements, {refusals} calls to upgrade, {time.monotonic() - started:.0f} s)")
    return bool(failed)


def _passes(world: World, seed: int, steps: int) -> bool:
    world.folder.mkdir(parents=True)
    try:
        play(world, steps)
    except Exception as error:
        print(
            f"seed {seed}: {error if isinstance(error, AssertionError) else traceback.format_exc()}",
            flush=True,
        )
        return False
    finally:
        (world.folder / "steps.txt").write_text("\n".join(world.log) + "\n")
    return True


if __name__ == "__main__":
    sys.exit(main())
