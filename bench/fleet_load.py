"""Times an old or busy fleet: `python -m bench.fleet_load [--url redis://...] [--only age wait ...]`.

age      CPU time and wall time of whole commands, in a new fleet and in one with a long history
wait     CPU time of a minute's `wait`, in the fleet with the long history
claim    CPU time of `claim` among 100 and 1,000 open tasks, as a command and as a call
writers  processes that each write once a second
pages    every page of large listings, counted by a real tokenizer
"""

import argparse
import json
import multiprocessing
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any

from dreamfold.fleet import agents, backlog, inbox, locks, reviews, tasks, topics
from dreamfold.fleet.fleet import Fleet
from dreamfold.fleet.storage.redis_store import server_info
from dreamfold.fleet.task_rows import read_rows
from dreamfold.fleet.text import json_page
from dreamfold.frontends.fleet import ACTIONS
from dreamfold.memory.errors import DreamfoldError, InputError
from dreamfold.memory.home import Home

_DREAMFOLD = str(Path(sys.executable).with_name("dreamfold"))
_REVIEWS, _MESSAGES, _RUNS = 1000, 5000, 9


def _new_project(home: Home) -> Callable[[str], Fleet]:
    project = f"bench-{os.urandom(4).hex()}"
    for agent in ("claude", "codex"):
        agents.register(Fleet(home, project, agent))
    return lambda agent: Fleet(home, project, agent)


def _with_a_past(home: Home) -> Callable[[str], Fleet]:
    fleet = _new_project(home)
    claude, codex = fleet("claude"), fleet("codex")
    for number in range(_REVIEWS):
        review = reviews.request(codex, "claude", f"Change {number}", pr=str(number + 1))
        inbox.ack(codex, [reviews.lgtm(claude, review.id).steps[-1].id])
    for _ in range(_MESSAGES // 20):
        sent = [
            inbox.send(codex, ["claude"], "notification", "Built", "The build passed.") for _ in range(20)
        ]
        inbox.ack(claude, [message.id for message in sent])
    return fleet


def _timed(fleet: Fleet, *command: str) -> tuple[float, float]:
    """The CPU seconds and the wall seconds of a command, start-up included."""

    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    who = ["--project", fleet.project, *([] if command == ("status",) else ["--agent", fleet.agent])]
    before, started = used(), time.monotonic()
    done = subprocess.run(
        [_DREAMFOLD, "--home", fleet.home.root, "fleet", *command, *who], capture_output=True
    )
    if done.stderr:
        raise RuntimeError(done.stderr.decode())
    return used() - before, time.monotonic() - started


def _age(young: Fleet, old: Fleet) -> None:
    print("| Command | CPU ms, no past | With a past | Ratio | Wall ratio |\n|---|---|---|---|---|")
    for command in (
        ["inbox"],
        ["status"],
        ["review", "request", "--to", "codex", "--summary", "New", "--pr"],
    ):
        runs: dict[Fleet, list[tuple[float, float]]] = {young: [], old: []}
        for run in range(_RUNS):
            for fleet, times in runs.items():
                # Reset the sweep time so that every `inbox` sweeps, which is the slow case.
                fleet.atomically(lambda fleet=fleet: fleet.store.remove("fleet", "swept"))  # type: ignore[misc]
                times.append(_timed(fleet, *command, *([str(10**6 + run)] if "--pr" in command else [])))
        (cpu, wall), (old_cpu, old_wall) = (map(median, zip(*times, strict=True)) for times in runs.values())
        print(
            f"| {' '.join(command[:2])} | {cpu * 1000:.0f} | {old_cpu * 1000:.0f} "
            f"| {old_cpu / cpu:.2f} | {old_wall / wall:.2f} |"
        )


def _with_tasks(home: Home, size: int, ready: int) -> Fleet:
    """All but the last `ready` tasks each wait for the next one. With none ready, the last is claimed."""
    fleet = _new_project(home)("claude")
    after = [[number + 1] if number < size - max(ready, 1) else [] for number in range(size)]
    rows = [{"key": number, "title": f"Job {number}", "after": after[number]} for number in range(size)]
    backlog.load(fleet, read_rows(json.dumps(rows)))
    if not ready:
        tasks.claim(fleet)
    return fleet


def _claim(home: Home, url: str) -> None:
    def used() -> float:
        server = server_info(url, "cpu") if url else {}
        return time.process_time() + sum(float(server.get(f"used_cpu_{part}", 0)) for part in ("sys", "user"))

    def as_call(fleet: Fleet) -> float:
        before = used()
        tasks.claim(fleet)
        return used() - before

    print("| Ready tasks | Claim | CPU ms, 100 open | 1,000 open | Ratio |\n|---|---|---|---|---|")
    for case, ready in (("all", 1000), ("10", 10), ("none", 0)):
        fleets = [_with_tasks(home, size, ready) for size in (100, 1000)]
        ways: dict[str, Callable[[Fleet], float]] = {
            "command": lambda fleet: _timed(fleet, "task", "claim")[0],
            "call": as_call,
        }
        for way, measure in ways.items():
            runs: dict[Fleet, list[float]] = {fleet: [] for fleet in fleets}
            for _ in range(_RUNS if way == "command" else 10 * _RUNS):
                for fleet, times in runs.items():
                    times.append(measure(fleet))
                    if ready:
                        tasks.release(fleet, f"task-{next(fleet.store.queued('main'))}")
            small, large = map(median, runs.values())
            print(f"| {case} | {way} | {small * 1000:.1f} | {large * 1000:.1f} | {large / small:.2f} |")


def _write_each_second(
    root: Path, project: str, number: int, start: float, seconds: int
) -> list[float | str]:
    """How long each write took, or why it failed."""
    fleet, neighbour = Fleet(Home(root), project, f"worker-{number}"), f"worker-{number ^ 1}"
    chance = random.Random(number)
    writes: dict[str, Callable[[], object]] = {
        "publish": lambda: topics.publish(fleet, "work", "status", "Half done"),
        "send": lambda: inbox.send(fleet, ["claude"], "notification", "Built", "The build passed."),
        "review": lambda: reviews.request(fleet, neighbour, "A change", pr=str(chance.randrange(10**9))),
        "submit": lambda: backlog.submit(fleet, "Migrate"),
        "claim": lambda: (task := tasks.claim(fleet)) and tasks.finish(fleet, task.name, "Migrated"),
        "lock": lambda: locks.release(fleet, locks.acquire(fleet, f"src/{number}.py").name),
    }
    results: list[float | str] = []
    start += chance.random()
    for second in range(seconds):
        time.sleep(max(0, start + second - time.time()))
        began, kind = time.monotonic(), chance.choice(list(writes))
        try:
            writes[kind]()
            results.append(time.monotonic() - began)
        except DreamfoldError as error:
            results.append(f"{kind}: {error.message}")
    return results


def _writers(home: Home, number: int, seconds: int) -> None:
    fleet = _new_project(home)
    for worker in range(number):
        agents.register(fleet(f"worker-{worker}"))
    with multiprocessing.get_context("fork").Pool(number) as pool:
        start = time.time() + 2
        work = [(home.root, fleet("claude").project, worker, start, seconds) for worker in range(number)]
        results = [result for one in pool.starmap(_write_each_second, work, chunksize=1) for result in one]
    times = sorted(result for result in results if isinstance(result, float))
    failures = [result for result in results if isinstance(result, str)]
    print(
        f"{number} writers, {len(results):,} writes in {time.time() - start:.0f} s: {len(failures)} failed; "
        f"median {median(times) * 1000:.0f} ms, slowest {times[-1] * 1000:.0f} ms",
        *set(failures),
    )


def _pages(home: Home, tokenizer_file: str, dump: Path | None) -> None:
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(
        tokenizer_file or hf_hub_download("openai-community/gpt2", "tokenizer.json")
    ).compile()
    fleet, chance = _new_project(home), random.Random(0)
    texts = {
        "prose": Path(__file__).parents[1].joinpath("docs/architecture.md").read_text(),
        "code": Path(__file__).read_text(),
        "hashes": " ".join(chance.randbytes(8).hex() for _ in range(400)),
        "Chinese": "".join(chr(chance.randrange(0x4E00, 0x9FFF)) for _ in range(3000)),
        "emoji": "".join(chr(chance.randrange(0x1F600, 0x1F640)) for _ in range(3000)),
    }
    for number in range(522):
        agents.register(fleet(f"worker-{number}"), supervisor="claude", capabilities=["python", "sql"])
    for name, text in texts.items():
        topics.subscribe(fleet(name), [name])
        for number in range(60):
            part = text[chance.randrange(2000) :]
            inbox.send(fleet("codex"), [name], "question", part[:100], part[: 5000 if number == 0 else 700])
            topics.publish(fleet("codex"), name, "finding", part[:190])
            backlog.submit(fleet("codex"), part[:150])
    actions = {action.name: action for action in ACTIONS}
    listings: list[tuple[str, str, dict[str, Any]]] = [
        ("agents", "claude", {}),
        ("audit", "claude", {"limit": 1000}),
        ("task list", "claude", {}),
        *((action, name, {}) for action in ("inbox", "topic read") for name in texts),
    ]
    print("| Listing | Pages | Largest, text | Largest, JSON |\n|---|---|---|---|")
    everything = []
    for action, agent, values in listings:
        shown, pages, json_pages = actions[action].run(fleet(agent), **values), [], []
        for number in count(1):
            try:
                pages.append(actions[action].page(shown.text, number, "add --page {}"))
            except InputError:
                break
        for number in range(1, json_page(shown.value, 1)["pages"] + 1):
            json_pages.append(json.dumps(json_page(shown.value, number), ensure_ascii=False))
        largest = [max(len(tokenizer.encode(page).ids) for page in kind) for kind in (pages, json_pages)]
        title = action if agent == "claude" else f"{action}, {agent}"
        print(f"| {title} | {len(pages)} | {largest[0]:,} | {largest[1]:,} |")
        everything += pages + json_pages
    if dump:
        dump.write_text(json.dumps(everything))


def main() -> None:
    parts = ["age", "wait", "claim", "writers", "pages"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--url", default="", help="a scratch Redis server; the default is files")
    parser.add_argument("--writers", type=int, default=50)
    parser.add_argument("--seconds", type=int, default=60, help="how long the writers write")
    parser.add_argument("--tokenizer", default="", help="a tokenizer.json; the default is GPT-2's")
    parser.add_argument("--dump", type=Path, help="save the pages as JSON, to count them with another tool")
    arguments = parser.parse_args()
    os.environ["DREAMFOLD_FLEET_URL"] = arguments.url
    with tempfile.TemporaryDirectory() as folder:
        home = Home(folder)
        home.local.mkdir()
        if {"age", "wait"} & set(arguments.only):
            young, old = _new_project(home)("claude"), _with_a_past(home)("claude")
            if "age" in arguments.only:
                _age(young, old)
            if "wait" in arguments.only:
                print(f"A minute of wait: {_timed(old, 'wait', '--timeout', '60s')[0]:.2f} CPU seconds")
        if "claim" in arguments.only:
            _claim(home, arguments.url)
        if "writers" in arguments.only:
            _writers(home, arguments.writers, arguments.seconds)
        if "pages" in arguments.only:
            _pages(home, arguments.tokenizer, arguments.dump)


if __name__ == "__main__":
    main()
