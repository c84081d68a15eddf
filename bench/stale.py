"""`python -m bench.stale`: how many stale statements `check` flags, and how many of its flags are right.

Each line of the file has `repo` (owner/name), `commit_then`, `commit_now`, `text` and `label` (stale or
holds). The statements are recorded in a clone at the first commit, and checked with it at the second.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from .speed.timing import run

Row = dict[str, Any]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.stale", description=__doc__)
    parser.add_argument("statements", type=Path, help="a file of labelled statements, as JSON lines")
    parser.add_argument("clones", help="where the repositories are, such as 'clones/{owner}/{name}'")
    parser.add_argument("--show", action="store_true", help="print each miss and each wrong flag")
    arguments = parser.parse_args()
    spans: dict[tuple[str, str, str], list[Row]] = defaultdict(list)
    for row in map(json.loads, arguments.statements.read_text().splitlines()):
        spans[row["repo"], row["commit_then"], row["commit_now"]].append(row)
    outcomes: Counter[tuple[bool, bool]] = Counter()
    for (repository, then, now), rows in spans.items():
        owner, name = repository.split("/")
        clone = Path(arguments.clones.format(owner=owner, name=name)).absolute()
        for row, reason in zip(rows, _reasons(clone, then, now, rows), strict=True):
            is_stale = row["label"] == "stale"
            outcomes[is_stale, bool(reason)] += 1
            if arguments.show and is_stale != bool(reason):
                print(f"{f'wrong flag ({reason})' if reason else 'missed'}: {row['text']}")
    found = outcomes[True, True]
    stale, flagged = found + outcomes[True, False], found + outcomes[False, True]
    print(f"stale statements flagged: {found} of {stale} ({found / max(stale, 1):.0%})")
    print(f"flags that are right:     {found} of {flagged} ({found / max(flagged, 1):.0%})")


def _reasons(clone: Path, then: str, now: str, rows: list[Row]) -> list[str]:
    """Why each statement is stale, or "" if it is not flagged."""
    with tempfile.TemporaryDirectory(prefix="dreamfold-bench-") as folder:
        checkout = Path(folder, "project")
        checkout.mkdir()
        env = {
            "PATH": os.environ["PATH"],
            "HOME": folder,
            "DREAMFOLD_MODELS": "off",
            "DREAMFOLD_SCHEDULER": "off",
        }

        def git(*arguments: str | Path) -> str:
            return run("git", *arguments, env=env, cwd=checkout).output.strip()

        def dreamfold(*arguments: str, stdin: str = "") -> Any:
            command = [sys.executable, "-m", "dreamfold.frontends.cli", *arguments, "--json"]
            done = subprocess.run(
                command, env=env, cwd=checkout, input=stdin, capture_output=True, text=True, check=True
            )
            return json.loads(done.stdout)

        # `check` reads only commits, so share the clone's objects and skip checking out files.
        git("init", "--quiet", "--initial-branch=main")
        objects = git("-C", clone, "rev-parse", "--path-format=absolute", "--git-path", "objects")
        (checkout / ".git/objects/info/alternates").write_text(objects + "\n")
        git("update-ref", "refs/heads/main", then)
        dreamfold("init")
        dreamfold("wrap-up", stdin=json.dumps([{"text": row["text"], "kind": "fact"} for row in rows]))
        dreamfold("dream")
        git("update-ref", "refs/heads/main", now)
        reasons = {
            result["text"]: result["reason"] for result in dreamfold("check") if result["state"] == "stale"
        }
        return [reasons.get(" ".join(row["text"].split()), "") for row in rows]


if __name__ == "__main__":
    main()
