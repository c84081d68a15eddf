"""Simulated agents under leads: `python -m bench.fleet [--url redis://...] [--agents 50 500]`.

Each round, a lead delegates a task to each of its workers. A worker reads its inbox and its team's topic,
claims the task, publishes its progress and reports. The lead reads all of that and publishes a summary for
the coordinator. Every read is the text that the command line or MCP would give, followed to its last page.
"""

import argparse
import os
import random
import re
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from itertools import count
from typing import Any

from dreamfold.fleet.fleet import Fleet
from dreamfold.frontends.fleet import ACTIONS
from dreamfold.memory.home import Home
from dreamfold.memory.wording import count_tokens

_ACTIONS = {action.name: action for action in ACTIONS}
_WORDS = (
    "schema",
    "retry",
    "the",
    "fails",
    "on",
    "cache",
    "src/orders/api.py",
    "migration",
    "a",
    "p95=412ms",
)


class Simulation:
    def __init__(self, home: Home) -> None:
        self.home, self.project = home, f"bench-{os.urandom(4).hex()}"
        self.reads: list[int] = []
        self.actions = 0
        self._random = random.Random(0)

    def do(self, agent: str, name: str, **values: Any) -> Any:
        action = _ACTIONS[name]
        shown = action.run(Fleet(self.home, self.project, agent), **values)
        self.actions += 1
        for number in count(1):
            text = action.page(shown.text, number, "add --page {}")
            self.reads.append(count_tokens(text))
            if not re.search(r"\[page \d+ of \d+; .*\]$", text):
                break
        return shown.value

    def words(self, most: int) -> str:
        return " ".join(self._random.choices(_WORDS, k=self._random.randint(5, most)))

    def catch_up(self, agent: str, reading: str) -> None:
        if waiting := self.do(agent, "inbox"):
            self.do(agent, "ack", ids=[message["id"] for message in waiting])
        while self.do(agent, reading)["more"]:
            pass

    def work(self, lead: str, workers: list[str]) -> None:
        self.do(lead, "topic publish", topic=f"plan.{lead}", text=self.words(50), type="decision")
        for worker in workers:
            self.do(lead, "task submit", title=self.words(10), body=self.words(400), to=worker, queue=lead)
        for worker in workers:
            self.catch_up(worker, "topic read")
            task = self.do(worker, "task claim", queue=lead)
            for type in ("status", "status", "finding"):
                self.do(worker, "topic publish", topic=f"work.{lead}", text=self.words(50), type=type)
            self.do(worker, "task complete", id=task["id"], report=self.words(100))
        self.catch_up(lead, "topic digest")
        self.do(lead, "topic publish", topic="teams", text=self.words(50), type="result")

    def run(self, agents: int, team: int, rounds: int) -> Counter[str]:
        """Simulate, and count the audited actions. `agents` includes leads but not the coordinator."""
        teams = dict(_teams(agents, team))
        for lead, workers in teams.items():
            self.do(lead, "register", supervisor="human")
            for worker in workers:
                self.do(worker, "register", supervisor=lead)
                self.do(worker, "topic subscribe", patterns=[f"plan.{lead}"])
        for _ in range(rounds):
            for lead, workers in teams.items():
                self.work(lead, workers)
            self.catch_up("human", "topic digest")
        self.do("human", "agents")
        self.do("human", "task list", all=True)
        return Counter(line["action"] for line in Fleet(self.home, self.project).trail(10**9))


def _teams(agents: int, size: int) -> Iterator[tuple[str, list[str]]]:
    for first in range(0, agents, size):
        yield f"lead-{first}", [f"worker-{number}" for number in range(first + 1, min(first + size, agents))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, nargs="+", default=[50, 100, 250, 500])
    parser.add_argument("--team", type=int, default=25, help="a lead and its workers")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--url", default="", help="a scratch Redis server; the default is files")
    arguments = parser.parse_args()
    os.environ["DREAMFOLD_FLEET_URL"] = arguments.url
    print(
        "| Agents | Messages and deltas | Per agent | Tokens read per agent | Largest read | ms per action |"
    )
    print("|---|---|---|---|---|---|")
    for agents in arguments.agents:
        with tempfile.TemporaryDirectory() as folder:
            simulation, started = Simulation(Home(folder)), time.monotonic()
            done = simulation.run(agents, arguments.team, arguments.rounds)
            milliseconds = (time.monotonic() - started) * 1000 / simulation.actions
        sent, reads = done["send"] + done["publish"], simulation.reads
        print(
            f"| {agents} | {sent:,} | {sent / agents:.2f} | {sum(reads) // agents:,} "
            f"| {max(reads):,} | {milliseconds:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
