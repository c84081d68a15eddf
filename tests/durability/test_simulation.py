"""A short run of the simulation. `python -m bench.simulation` is the long one."""

import subprocess
import sys
from pathlib import Path


def test_random_histories_converge_with_nothing_lost(scratch):
    command = [sys.executable, "-m", "bench.simulation", "--histories", "3", "--keep", scratch]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.startswith("3 of 3 histories")
