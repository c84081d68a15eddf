"""Runs a backlog from start to end: `python -m bench.fleet_backlog [--url redis://...] [--tasks 120]`.

A coordinator loads shuffled tasks with dependencies into five projects. Six processes work on them through
the command line, and fail a few. The coordinator edits those dependencies away, and loads the rows again at
the end. The run is on files, and then on the server if one is given. It exits 1 if a task does not end
exactly once, if one starts early, or if a brief mentions the backlog a month later.
"""

import argparse
import io
import json
import os
import random
import re
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

from dreamfold.fleet.fleet import Fleet
from dreamfold.frontends.cli.main import main as dreamfold
from dreamfold.memory import clock
from dreamfold.memory.home import Home

_LEAD = "coordinator"
_RULE = "Run the linter before every commit."
_TRACE = re.compile(r"widget|task-\d|\d (?:\w+ )?(?:task|message)|worker-|coordinator", re.IGNORECASE)
_PATIENCE_SECONDS = 900


class Project(NamedTuple):
    home: Path
    name: str

    def fleet(self, agent: str, *arguments: str) -> Any:
        return json.loads(self.run("fleet", *arguments, "--project", self.name, "--agent", agent, "--json"))

    def run(self, *arguments: str) -> str:
        out, err = io.StringIO(), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err):
            dreamfold(["--home", str(self.home), *arguments])
        if "error:" in err.getvalue():
            raise RuntimeError(f"{arguments}: {err.getvalue()}")
        return out.getvalue()


def _rows(size: int, chance: random.Random) -> list[dict[str, Any]]:
    """Each task waits for up to three of the eight before it. Every eleventh will fail."""
    rows = []
    for number in range(size):
        earlier = [f"widget-{other}" for other in range(max(0, number - 8), number)]
        rows.append(
            {
                "key": f"widget-{number}",
                "title": f"Build widget {number}",
                "body": "fail" if number % 11 == 1 else "complete",
                "priority": chance.choice(["P1", "P2", "P3"]),
                "after": chance.sample(earlier, min(len(earlier), chance.randint(1, 3))),
            }
        )
    return chance.sample(rows, size)


def _work(projects: list[Project], agent: str, stop: Path) -> list[tuple[str, str]]:
    """Work until `stop` exists. Return the project and id of each task that this worker claimed."""
    claimed = []
    while not stop.exists():
        for project in random.sample(projects, len(projects)):
            if task := project.fleet(agent, "task", "claim"):
                claimed.append((project.name, task["id"]))
                # Leave time in which another worker could start a dependent task too early.
                time.sleep(random.uniform(0, 0.2))
                project.fleet(agent, "task", task["body"], task["id"], "--report", f"{task['title']}: over")
        time.sleep(0.05)
    return claimed


def _coordinate(project: Project) -> bool:
    """Remove the dependencies on failed tasks. Return whether any task is open."""
    tasks = project.fleet(_LEAD, "task", "list")
    for task in tasks:
        if "failed" in task["waits_for"].values():
            rest = [f"--after={name}" for name in task["after"] if task["waits_for"].get(name) != "failed"]
            project.fleet(_LEAD, "task", "edit", task["id"], *(rest or ["--clear=after"]))
    return bool(tasks)


def _order_faults(project: Project, rows: list[dict[str, Any]], ids: dict[str, str]) -> list[str]:
    """Compare the audit trail with the rows that were loaded."""
    starts: dict[str, list[int]] = {id: [] for id in ids.values()}
    ends: dict[str, list[int]] = {id: [] for id in ids.values()}
    for position, line in enumerate(Fleet(Home(project.home), project.name).trail(10**9)):
        if line["action"] in ("working", "completed", "failed", "canceled"):
            (starts if line["action"] == "working" else ends)[line["subject"]].append(position)
    if faults := [f"{id} ended {len(found)} times" for id, found in ends.items() if len(found) != 1]:
        return faults
    return [
        f"{ids[row['key']]} started before {ids[key]} ended"
        for row in rows
        for key in row["after"]
        if starts[ids[row["key"]]][0] < ends[ids[key]][0]
    ]


def _traces(projects: list[Project], agents: list[str]) -> list[str]:
    """What the agents' briefs say about the backlog a month later. Nobody has read any mail."""
    projects[0].run("dream")
    later, faults = clock.shift(clock.now(), days=30), []
    with patch.object(clock, "now", lambda: later):
        projects[0].run("fleet", "sweep", "--now", later)
        projects[0].run("dream")
        for project in projects:
            for agent in agents:
                with patch.dict(os.environ, DREAMFOLD_AGENT=agent):
                    brief = project.run("brief", "--project", project.name)
                # Commands in the brief name its reader.
                lines = brief.replace(f"--agent {agent}", "").splitlines()
                faults += [f"{agent}'s brief has: {line}" for line in lines if _TRACE.search(line)]
                faults += [] if _RULE in brief else [f"{agent}'s brief lacks the project's rule"]
    return faults


def _run(folder: Path, size: int, workers: list[str]) -> list[str]:
    chance, stop = random.Random(0), folder / "stop"
    projects = [Project(folder / "home", f"bench-{os.urandom(4).hex()}") for _ in range(5)]
    projects[0].run("init")
    projects[0].run("config", "models", "off")
    rows, ids = {project: _rows(size // len(projects), chance) for project in projects}, {}
    for project in projects:
        project.run("remember", _RULE, "--kind", "rule", "--project", project.name)
        (folder / project.name).write_text("\n".join(map(json.dumps, rows[project])))
        loaded = project.fleet(_LEAD, "task", "load", str(folder / project.name))
        ids[project] = {task["key"]: task["id"] for task in loaded}
    deadline = time.monotonic() + _PATIENCE_SECONDS
    with ProcessPoolExecutor(len(workers), get_context("spawn")) as pool:
        jobs = [pool.submit(_work, projects, worker, stop) for worker in workers]
        try:
            while sum(map(_coordinate, projects)) and time.monotonic() < deadline:
                if any(job.done() for job in jobs):
                    break
                time.sleep(0.2)
        finally:
            stop.touch()
        claims = Counter(claim for job in jobs for claim in job.result())
    print(f"  claims by worker: {', '.join(str(len(job.result())) for job in jobs)}")
    faults = [f"{id} was claimed {times} times" for (_, id), times in claims.items() if times > 1]
    for project in projects:
        faults += _order_faults(project, rows[project], ids[project])
        again = project.fleet(_LEAD, "task", "load", str(folder / project.name))
        faults += [f"loading again left {t['id']} {t['result']}" for t in again if t["result"] != "ended"]
    return faults + _traces(projects, [_LEAD, *workers])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", default="", help="a scratch Redis server")
    parser.add_argument("--tasks", type=int, default=120)
    parser.add_argument("--workers", type=int, default=6)
    arguments, failed = parser.parse_args(), False
    for url in dict.fromkeys(["", arguments.url]):
        os.environ["DREAMFOLD_FLEET_URL"] = url
        print("Redis" if url else "Files")
        with tempfile.TemporaryDirectory() as folder:
            workers = [f"worker-{number}" for number in range(arguments.workers)]
            faults = _run(Path(folder), arguments.tasks, workers)
        passed = "every task ended once, none started early, and no brief mentions them a month later"
        print(*(f"  {line}" for line in faults or [passed]), sep="\n", flush=True)
        failed |= bool(faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
