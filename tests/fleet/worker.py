"""Drains a queue, and prints each task that it completed: `worker.py HOME NAME DIES_AT_CLAIM`."""

import os
import signal
import sys
import time
from contextlib import suppress

from dreamfold.fleet import tasks
from dreamfold.fleet.fleet import Fleet
from dreamfold.memory.errors import ConflictError
from dreamfold.memory.home import Home

fleet, claims = Fleet(Home(sys.argv[1]), "shop", sys.argv[2]), 0
while fleet.store.depth("main"):
    task = tasks.claim(fleet, lease=4)
    if task is None:
        time.sleep(0.1)
        continue
    claims += 1
    if claims == int(sys.argv[3]):
        os.kill(os.getpid(), signal.SIGKILL)
    with suppress(ConflictError):
        tasks.finish(fleet, task.name, f"Done by {fleet.agent}", token=task.token)
        print(task.name, flush=True)
