"""Measures how many lasting statements in labelled prompts become candidates: `python -m bench.prompts ROWS`.

The prompts are written as Claude Code's transcripts in a throwaway HOME, and go through `import --history`,
the worksheets and `review`. With neither --work nor --judge, it measures the phrase list.

Each line of ROWS has a `repo` and a `label` (lasting or passing), and either `text` and `conversation`, or a
pointer into the repository: `commit`, `path` (one conversation), `line` (from 1) and a JSON `pointer`.
"""

import argparse
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import uuid
from collections import defaultdict
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from dreamfold.memory import clock, local_layout
from dreamfold.memory.wording import shorten

_START = "2026-01-01T00:00:00.000000Z"


class Labelled(NamedTuple):
    repo: str
    conversation: str
    text: str
    label: str


def read_prompts(path: Path, clones: str) -> dict[str, Labelled]:
    """The prompts by the times that they are given, which identify them in the store."""
    rows = [json.loads(line) for line in path.read_text().split("\n") if line.strip()]
    return {
        clock.shift(_START, minutes=number): Labelled(
            row["repo"],
            str(row.get("conversation", row.get("path"))),
            row["text"] if "text" in row else _pointed_at(row, clones),
            row["label"],
        )
        for number, row in enumerate(rows)
    }


def _pointed_at(row: dict[str, Any], clones: str) -> str:
    name = row["repo"].replace("/", "+")
    clone = clones.replace("{}", name) if "{}" in clones else f"{clones}/{name}"
    value = json.loads(_lines(clone, f"{row['commit']}:{row['path']}")[row["line"] - 1])
    for key in row["pointer"].split("/")[1:]:
        value = value[int(key) if isinstance(value, list) else key]
    return str(value)


@cache
def _lines(clone: str, blob: str) -> list[bytes]:
    return subprocess.check_output(["git", "-C", clone, "cat-file", "blob", blob]).split(b"\n")


class User:
    """A throwaway HOME, driven through the installed command. It contains no labels."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self._variables = {"HOME": str(self.folder), "PATH": os.environ["PATH"], "DREAMFOLD_MODELS": "off"}

    def run(self, *arguments: str, stdin: str = "", variables: dict[str, str] | None = None) -> str:
        program = Path(sys.executable).with_name("dreamfold")
        command = [str(program), "--home", f"{self.folder}/dreamfold", *arguments]
        environment = variables or self._variables
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, cwd="/", env=environment)
        if done.returncode:
            raise SystemExit(f"`dreamfold {arguments[0]}` failed: {done.stderr.strip()}")
        return done.stdout

    def import_history(self, prompts: dict[str, Labelled]) -> None:
        for at, prompt in prompts.items():
            checkout = self.folder / "code" / prompt.repo.replace("/", "-")
            if not checkout.exists():
                subprocess.run(["git", "init", "--quiet", checkout], check=True, env=self._variables)
            session = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{prompt.repo}/{prompt.conversation}"))
            line = {"type": "user", "uuid": at, "sessionId": session, "cwd": str(checkout), "timestamp": at}
            transcript = self.folder / ".claude" / "projects" / checkout.name / f"{session}.jsonl"
            transcript.parent.mkdir(parents=True, exist_ok=True)
            with transcript.open("a") as file:
                print(json.dumps(line | {"message": {"role": "user", "content": prompt.text}}), file=file)
        self.run("init")
        self.run("import", "--history")

    def query(self, sql: str) -> list[Any]:
        path = self.folder / "dreamfold" / local_layout.FOLDER / local_layout.PROMPTS
        with closing(sqlite3.connect(path)) as db:
            return db.execute(sql).fetchall()


def step(user: User, folder: Path) -> list[Path]:
    """Apply the answers in `folder`, then write each project's next worksheet there and return them."""
    folder.mkdir(exist_ok=True)
    for answer in sorted(folder.glob("*.json")):
        refused = json.loads(user.run("worksheet", "--answer", "-", "--json", stdin=answer.read_text()))[
            "refused"
        ]
        for refusal in refused:
            print(f"{answer.name}: refused, as {refusal['reason']}")
        answer.rename(answer.with_suffix(".applied"))
    waiting = []
    for (project,) in user.query("SELECT DISTINCT project FROM prompts WHERE text NOTNULL ORDER BY 1"):
        number = len(list(folder.glob(f"{project}.*.applied"))) + 1
        waiting.append(sheet := folder / f"{project}.{number}.md")
        sheet.write_text(user.run("worksheet", "--project", project))
    return waiting


def report(user: User, prompts: dict[str, Labelled], *, mistakes: bool) -> None:
    candidates = {one["id"]: one for one in json.loads(user.run("review", "--json")) if "quote" in one}
    sources = defaultdict(set)
    for key, at in user.query("SELECT candidate, at FROM findings JOIN prompts USING (digest, project)"):
        sources[key].add(prompts[at])
    found = {prompt for key in candidates for prompt in sources[key]}
    stored = {prompts[at] for (at,) in user.query("SELECT at FROM prompts")}
    lasting = [prompt for prompt in prompts.values() if prompt.label == "lasting"]
    missed = [prompt for prompt in lasting if prompt not in found]
    wrong = [
        one for key, one in candidates.items() if {prompt.label for prompt in sources[key]} == {"passing"}
    ]
    left_out = sum(prompt not in stored for prompt in prompts.values())
    print(f"{len(prompts)} prompts, of which the import left out {left_out}")
    print(f"lasting prompts that became candidates: {_share(len(lasting) - len(missed), len(lasting))}")
    print(f"candidates that came only from passing prompts: {_share(len(wrong), len(candidates))}")
    for prompt in missed if mistakes else ():
        cause = "missed" if prompt in stored else "not imported"
        print(f"{cause} in {prompt.repo}: {shorten(' '.join(prompt.text.split()), 400)}")
    for candidate in wrong if mistakes else ():
        print(f"from a passing prompt: {candidate['entries'][0]['text']}\n  quote: {candidate['quote']}")


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / max(whole, 1):.0%})"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", type=Path)
    parser.add_argument(
        "--clones", default=".", help="a folder of clones named owner+name, or a path with {}"
    )
    reader = parser.add_mutually_exclusive_group()
    reader.add_argument(
        "--work",
        type=Path,
        help="work in steps: each run applies the answers NAME.json in WORK/worksheets, and writes the next "
        "worksheets NAME.md there, until none is left",
    )
    reader.add_argument("--judge", help="let this judge answer, with your own login")
    parser.add_argument("--mistakes", action="store_true", help="list the misses and the wrong candidates")
    arguments = parser.parse_args()
    prompts = read_prompts(arguments.rows, arguments.clones)
    with tempfile.TemporaryDirectory() as temporary:
        user = User((arguments.work or Path(temporary)) / "user")
        if not user.folder.exists():
            user.import_history(prompts)
        if arguments.judge:
            user.run("config", "judge", arguments.judge)
            user.run("config", "judge_tokens", "100000000")
            user.run("dream", variables=dict(os.environ))
            if user.query("SELECT 1 FROM prompts WHERE text NOTNULL"):
                raise SystemExit(f"the judge left prompts unread:\n{user.run('status')}")
        if arguments.work and (waiting := step(user, arguments.work / "worksheets")):
            print(
                "Answer each in a file of the same name with .json, and run this again:", *waiting, sep="\n"
            )
        else:
            report(user, prompts, mistakes=arguments.mistakes)


if __name__ == "__main__":
    main()
