"""Caches are ignored once their inputs or their layout have changed."""

import subprocess
import sys
import time
from contextlib import closing

import pytest
from dreamfold.memory.index.store import Index

BACKUPS, ASSETS = "Backups run nightly.", "Assets live in S3."

READ_WITH_A_NEW_FIELD = """
import sys
from pathlib import Path
from dreamfold.memory.home import Home
from dreamfold.memory.index import view

if sys.argv[2]:
    getattr(view, sys.argv[2])._fields += ("added",)
from dreamfold.memory.index.forecast import read_forecast
from dreamfold.memory.index.store import Index

home = Home(Path(sys.argv[1]))
print(bool(Index.open(home)), bool(read_forecast(home, sys.argv[3])))
"""


@pytest.mark.parametrize("changed", ["", "View", "Doubt", "Attributes"])
def test_a_new_field_invalidates_the_index_and_the_forecast(machine, changed):
    machine.remember(BACKUPS)
    machine.dream()
    time.sleep(0.05)  # A forecast made within a clock tick of a change is not used.
    machine.json("brief", "--project", "shop", "--session", "s")
    with closing(Index.open(machine.home)) as index:
        stamp = index.note("ledger")
    command = [sys.executable, "-c", READ_WITH_A_NEW_FIELD, machine.root, changed, stamp]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed == ("False False\n" if changed else "True True\n")
