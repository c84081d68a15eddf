"""Plays random histories of three homes and a real git remote. Each must keep every promise.

python -m bench.simulation --histories 200 --jobs 4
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
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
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
    parser.add_argument("--jobs", type=int, default=1, help="how many processes share the histories")
    given = parser.parse_args()
    started, seeds = time.monotonic(), range(given.first, given.first + given.histories)
    shares = [seeds[job :: given.jobs] for job in range(given.jobs)]
    with ProcessPoolExecutor(given.jobs) as pool:
        counts = sum(pool.map(partial(_play_all, steps=given.steps, keep=given.keep), shares), Counter[str]())
    print(
        f"{counts['passed']} of {given.histories} histories of {given.steps} steps kept every promise "
        f"({counts['statements']:,} statements, {counts['refusals']} calls to upgrade, "
        f"{time.monotonic() - started:.0f} s)"
    )
    return int(counts["passed"] < given.histories)


def _play_all(seeds: range, steps: int, keep: Path | None) -> Counter[str]:
    gc.set_threshold(100_000, 50, 50)
    counts: Counter[str] = Counter()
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
        for seed in seeds:
            with tempfile.TemporaryDirectory() as temporary:
                world = World(seed, (keep or Path(temporary)).resolve() / str(seed), released)
                counts["passed"] += _passes(world, seed, steps)
                counts["statements"] += len(world.account.written)
    counts["refusals"] = released.refusals if released else 0
    return counts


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
