"""`python -m bench.stale_notes`: replays agents' notes with their commits, and prints each flag for judging.

Each line of the file has `repo` (owner/name), `commit`, `kind`, `text` and `why`, in commit order. A note is
recorded as an agent would: its commit's changes are in the working tree, and are committed afterwards. A
dream and a check follow every twenty notes, and the clone's last commit.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from .stale import Checkout, Row, checkout_of, clone_of

_NOTES_PER_CHECK = 20


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.stale_notes", description=__doc__)
    parser.add_argument("notes", type=Path, help="a file of notes, as JSON lines")
    parser.add_argument("clones", help="where the repositories are, such as 'clones/{owner}/{name}'")
    arguments = parser.parse_args()
    notes: dict[str, list[Row]] = defaultdict(list)
    for row in map(json.loads, arguments.notes.read_text().splitlines()):
        notes[row["repo"]].append(row)
    flagged = set()
    for repository, rows in notes.items():
        for commit, result in _replay(clone_of(repository, arguments.clones), rows):
            if (repository, result["text"]) not in flagged:
                flagged.add((repository, result["text"]))
                print(f"{repository} at {commit[:7]}: {result['text']}\n  {result['reason']}", flush=True)
    print(f"{len(flagged)} of {sum(map(len, notes.values()))} notes were flagged")


def _replay(clone: Path, rows: list[Row]) -> Iterator[tuple[str, Row]]:
    """Each stale result, with the commit that was checked."""
    with checkout_of(clone) as checkout:
        merged = checkout.git("-C", clone, "rev-list", "HEAD").split()
        checkout.dreamfold("init")
        unchecked = 0
        for commit, group in groupby(rows, key=lambda row: row["commit"]):
            items: list[Row] = [
                {key: row[key] for key in ("text", "why", "kind") if key in row} for row in group
            ]
            _record(checkout, commit, items)
            unchecked += len(items)
            if unchecked >= _NOTES_PER_CHECK and commit in merged:
                unchecked = 0
                yield from _flags(checkout, commit)
        yield from _flags(checkout, merged[0])


def _record(checkout: Checkout, commit: str, items: list[Row]) -> None:
    _, *parents = checkout.git("rev-list", "--parents", "--max-count=1", commit).split()
    checkout.git("reset", "--quiet", "--hard", commit)
    checkout.git("reset", "--quiet", "--mixed", *parents[:1])
    checkout.dreamfold("wrap-up", stdin=json.dumps(items))
    checkout.git("reset", "--quiet", "--mixed", commit)


def _flags(checkout: Checkout, commit: str) -> list[tuple[str, Row]]:
    checkout.git("reset", "--quiet", "--hard", commit)
    checkout.dreamfold("dream")
    return [(commit, result) for result in checkout.dreamfold("check") if result["state"] == "stale"]


if __name__ == "__main__":
    main()
