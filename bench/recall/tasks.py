"""Whether the hooks give the lines that real tasks needed.

A repository's memory files are imported as they were at one commit, and then taken out of the checkout,
since a runtime would else load them by itself. A task is a later commit: a session starts, gets the
task's prompt, and reads each file that the commit touched.
"""

import re
import subprocess
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from dreamfold.memory.wording import count_tokens

from .session import Row, Workplace, ids_in

_LEAST_SHARE_OF_A_LINE = 0.5


class Outcome(NamedTuple):
    task: Row
    found: list[int]
    """How many needed lines had been given after the start, the prompt and the files."""
    tokens: list[int]
    """What had been given by then."""


def prepare(place: Workplace, clone: Path, task: Row) -> None:
    """The checkout borrows the clone's objects. None of its code is run."""
    place.set_up()
    objects = subprocess.run(
        ["git", "-C", clone, "rev-parse", "--path-format=absolute", "--git-path", "objects"],
        check=True,
        capture_output=True,
    )
    (place.folder / ".git/objects/info/alternates").write_bytes(objects.stdout)
    place.git("update-ref", "refs/heads/main", task["memory_commit"])
    for path in task["memory_paths"]:
        _write(place, task["memory_commit"], path)
        place.run("import", path)
    place.run("dream")
    for path in task["memory_paths"]:
        (place.folder / path).unlink()


def outcomes(place: Workplace, tasks: list[Row]) -> Iterator[Outcome]:
    entries = place.entries()
    for number, task in enumerate(tasks):
        session = f"task-{number}"
        holders = [holders_of(needed_text(place, task, need), entries) for need in task["needs"]]
        for file in set(task["files"]) - set(task["memory_paths"]):
            _write(place, f"{task['commit']}^", file)
        told = [place.start(session)]
        told.append(told[-1] + place.prompt(session, task["prompt"]))
        told.append(told[-1] + "".join(place.read(session, file) for file in task["files"]))
        found = [sum(bool(ids & ids_in(text)) for ids in holders) for text in told]
        yield Outcome(task, found, list(map(count_tokens, told)))


def needed_text(place: Workplace, task: Row, need: Row) -> str:
    lines = place.git("show", f"{task['memory_commit']}:{need['path']}").decode().split("\n")
    return str(need.get("text") or " ".join(lines[need["line"] - 1 : need["end"]]))


def holders_of(line: str, entries: list[Row]) -> set[str]:
    """The entries that hold most of a line's pairs of words. A line that import left out has none."""
    wanted = _pairs(line)
    texts = {
        entry["id"]: f"{entry['text']} {entry['why'] or ''} {entry.get('steps', '')}" for entry in entries
    }
    shared = {key: len(wanted & _pairs(text)) for key, text in texts.items()}
    least = max(_LEAST_SHARE_OF_A_LINE * len(wanted), *shared.values(), 1)
    return {key for key in shared if shared[key] >= least}


def _pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(re.findall(r"[^\W_]+", text.lower())))


def _write(place: Workplace, commit: str, file: str) -> None:
    try:
        data = place.git("show", f"{commit}:{file}")
        (place.folder / file).parent.mkdir(parents=True, exist_ok=True)
        (place.folder / file).write_bytes(data)
    except (subprocess.CalledProcessError, OSError):
        return  # The task makes this file.
