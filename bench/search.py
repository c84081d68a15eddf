"""How often search puts the right entry first: `python -m bench.search [STREAM QUESTIONS] [--speed N]`.

The stream is recorded into one project and dreamed. A result is right if an event behind it has the
question's `truth`, or the very words of one that has. The bundled set is model-written and model-labelled.
"""

import argparse
import asyncio
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dreamfold.frontends.api import Memory

_DATA = Path(__file__).with_name("search_data")
_IDENTIFIER = re.compile(r"`([^`]{3,})`")
_RUNS = 15

Row = dict[str, Any]


def read_rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text().splitlines() if line.strip()]


def quality(home: Path, stream: list[Row], questions: list[Row], *, show_misses: bool) -> None:
    memory = Memory(home, project="bench").init()
    kept = ("text", "why", "kind", "ref", "at", "agent", "session")
    memory.wrap_up([{key: event[key] for key in kept if key in event} for event in stream])
    memory.dream()
    ranks = []
    for question in questions:
        texts = {event["text"] for event in stream if event["truth"] == question["truth"]}
        refs = {event["ref"] for event in stream if event["text"] in texts}
        found = memory.search(question["question"])
        ranks.append(next((rank for rank, entry in enumerate(found, 1) if refs & set(entry["refs"])), 99))
        if show_misses and ranks[-1] > 1:
            print(f"{ranks[-1]:>3}  {question['question']}  ->  {found[0]['text'] if found else ''}")
    entries = [entry for entry in memory.entries() if entry["status"] == "active"]
    first, top = (sum(rank <= most for rank in ranks) / len(ranks) for most in (1, 3))
    print(
        f"{len(questions)} questions, {len(entries)} entries: first {first:.0%}, in the top three {top:.0%}"
    )

    said = {entry["id"]: f"{entry['text']} {entry['why']}" for entry in entries}
    names = {name: key for key, text in said.items() for name in _IDENTIFIER.findall(text)}
    unique = [name for name in names if sum(name in text for text in said.values()) == 1]
    hits = sum(memory.search(name)[0]["id"] == names[name] for name in unique)
    print(f"{len(unique)} identifiers that stand in one entry: {hits} found first")


def speed(home: Path, stream: list[Row], questions: list[Row], size: int) -> None:
    """Over statements spliced from halves of the stream's, so that common words stay common."""
    chance, halves = random.Random(0), [event["text"].rstrip(".").split() for event in stream]
    lines: set[str] = set()
    while len(lines) < size:
        one, two, three = chance.sample(halves, 3)
        lines.add(" ".join([*one[: len(one) // 2], *two[len(two) // 2 :], *three[-2:]]))
    memory = Memory(home, project="bench").init()
    facts = home / "projects/bench/memory/project_facts.md"
    facts.parent.mkdir(parents=True)
    facts.write_text("".join(f"- {line}.\n" for line in sorted(lines)))
    memory.dream()
    asked = [question["question"] for question in questions]
    search = [
        str(Path(sys.executable).with_name("dreamfold")),
        "search",
        "--home",
        str(home),
        "--project=bench",
    ]
    print(f"{size:,} entries, median CPU ms")
    for name, command in {
        "python -c pass": lambda: [sys.executable, "-c", "pass"],
        "search, one word": lambda: [*search, "timestamps"],
        "search, a question": lambda: [*search, chance.choice(asked)],
    }.items():
        print(f"{name:<28}{statistics.median(_command_ms(command) for _ in range(_RUNS)):>7.0f}")
    print(f"{'MCP, with its client':<28}{asyncio.run(_served_ms(home, asked)):>7.0f}")


def _command_ms(command: Callable[[], list[str]]) -> float:
    process = subprocess.Popen(command(), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{process.args!r} failed")
    return 1000 * (usage.ru_utime + usage.ru_stime)


async def _served_ms(home: Path, questions: list[str]) -> float:
    from dreamfold.frontends.mcp.server import make_server
    from dreamfold.memory.home import Home
    from mcp import Client

    spent = []
    async with Client(make_server(Home(home))) as client:
        for question in questions:
            start = time.process_time()
            result = await client.call_tool("search", {"query": question, "project": "bench"})
            spent.append(1000 * (time.process_time() - start))
            if result.is_error:
                raise SystemExit(str(result.content))
    return statistics.median(spent)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stream", nargs="?", type=Path, default=_DATA / "stream.jsonl")
    parser.add_argument("questions", nargs="?", type=Path, default=_DATA / "questions.jsonl")
    parser.add_argument(
        "--misses", action="store_true", help="list the questions that were not answered first"
    )
    parser.add_argument("--speed", metavar="N", type=int, help="time searches over N entries instead")
    arguments = parser.parse_args()
    stream, questions = read_rows(arguments.stream), read_rows(arguments.questions)
    with tempfile.TemporaryDirectory() as folder:
        if arguments.speed:
            speed(Path(folder), stream, questions, arguments.speed)
        else:
            quality(Path(folder), stream, questions, show_misses=arguments.misses)


if __name__ == "__main__":
    main()
