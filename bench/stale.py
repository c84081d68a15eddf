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
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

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
        clone = clone_of(repository, arguments.clones)
        for row, reason in zip(rows, _reasons(clone, then, now, rows), strict=True):
            is_stale = row["label"] == "stale"
            outcomes[is_stale, bool(reason)] += 1
            if arguments.show and is_stale != bool(reason):
                print(f"{f'wrong flag ({reason})' if reason else 'missed'}: {row['text']}")
    found = outcomes[True, True]
    stale, flagged = found + outcomes[True, False], found + outcomes[False, True]
    print(f"stale statements flagged: {found} of {stale} ({found / max(stale, 1):.0%})")
    print(f"flags that are right:     {found} of {flagged} ({found / max(flagged, 1):.0%})")


def clone_of(repository: str, pattern: str) -> Path:
    owner, name = repository.split("/")
    return Path(pattern.format(owner=owner, name=name)).absolute()


class Checkout:
    """A repository with no branch or files yet, which shares a clone's objects. It has a home of its own."""

    def __init__(self, clone: Path, home: Path) -> None:
        self.folder = home / "project"
        self.folder.mkdir()
        self._env = {"PATH": os.environ["PATH"], "HOME": str(home)}
        self._env |= {"DREAMFOLD_MODELS": "off", "DREAMFOLD_SCHEDULER": "off"}
        self.git("init", "--quiet", "--initial-branch=main")
        objects = self.git("-C", clone, "rev-parse", "--path-format=absolute", "--git-path", "objects")
        (self.folder / ".git/objects/info/alternates").write_text(objects + "\n")
        for row in self.git("-C", clone, "for-each-ref", "refs/replace").splitlines():
            replacement, _, ref = row.split()
            self.git("update-ref", ref, replacement)

    def git(self, *arguments: str | Path) -> str:
        return self._run("git", *arguments).strip()

    def dreamfold(self, *arguments: str, stdin: str = "") -> Any:
        program = (sys.executable, "-P", "-m", "dreamfold.frontends.cli")
        return json.loads(self._run(*program, *arguments, "--json", stdin=stdin))

    def _run(self, *command: str | Path, stdin: str = "") -> str:
        done = subprocess.run(
            command, env=self._env, cwd=self.folder, input=stdin, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
        return done.stdout


@contextmanager
def checkout_of(clone: Path) -> Iterator[Checkout]:
    with tempfile.TemporaryDirectory(prefix="dreamfold-bench-") as folder:
        yield Checkout(clone, Path(folder))


def _reasons(clone: Path, then: str, now: str, rows: list[Row]) -> list[str]:
    """Why each statement is stale, or "" if it is not flagged."""
    with checkout_of(clone) as checkout:
        checkout.git("update-ref", "refs/heads/main", then)
        checkout.dreamfold("init")
        items = [{"text": row["text"], "kind": "fact"} for row in rows]
        checkout.dreamfold("wrap-up", stdin=json.dumps(items))
        checkout.dreamfold("dream")
        checkout.git("update-ref", "refs/heads/main", now)
        results = checkout.dreamfold("check")
    reasons = {result["text"]: result["reason"] for result in results if result["state"] == "stale"}
    return [reasons.get(" ".join(row["text"].split()), "") for row in rows]


if __name__ == "__main__":
    main()
