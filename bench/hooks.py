"""The hooks' CPU time, as multiples of `python -c pass`: `python -m bench.hooks [--entries 10000 100000]`.

It times the installation that runs it. Each round is a new session, whose hooks run as whole processes in
the order of a real one, each beside a bare Python. All entries are in the session's project.
"""

import argparse
import json
import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple
from uuid import uuid4

from dreamfold.jobs.change import changing
from dreamfold.memory import clock, ids, layout
from dreamfold.memory.home import Home
from dreamfold.memory.ledger.records import Add, Evidence

from .speed.statements import guarded_rules, stream
from .speed.timing import Cost, run

_WAITING = 200
_CUED = "The image resizer keeps the colour profile of each upload."
_SCOPED = "Keep this module free of network calls."
_FAILURE = "sqlite3.OperationalError: no such table: vouchers_v2"
_PASSED = {"stdout": "".join(f"tests/test_cart.py::test_case_{number} PASSED\n" for number in range(100))}


class Step(NamedTuple):
    label: str
    event: str
    payload: dict[str, object]
    expected: str
    """What the answer must hold; empty if there must be none."""


class Desk:
    """A repository and its home."""

    def __init__(self, place: Path, models: bool) -> None:
        self.folder, self._home = place / "api", place / "home"
        self._env = {"PATH": os.environ["PATH"], "HOME": str(place)}
        cache = os.environ.get("HF_HOME") or str(Path.home() / ".cache" / "huggingface")
        self._env |= {"HF_HOME": cache} if models else {"DREAMFOLD_MODELS": "off"}

    def fill(self, entries: int) -> None:
        self.folder.mkdir(parents=True)
        run("git", "init", "--quiet", env=self._env, cwd=self.folder)
        author = ("-c", "user.name=Bench", "-c", "user.email=bench@example.com")
        run("git", *author, "commit", "--allow-empty", "--message", "Start", env=self._env, cwd=self.folder)
        for name in ("totals", "palette"):
            (self.folder / f"{name}.py").write_text(f"def mix_{name}(values):\n    return sum(values)\n" * 50)
        self.dreamfold("init")
        self.dreamfold("config", "background", "false")
        self.dreamfold("remember", _CUED, "--cue", "thumbnails look washed out")
        self.dreamfold("remember", _SCOPED, "--path", "totals.py")
        self.dreamfold("remember", f"`{_FAILURE}` means that the seed step was skipped.")
        self.dreamfold("wrap-up", stdin=json.dumps(guarded_rules()))
        self._add_entries(entries)
        self.dreamfold("dream")
        self.dreamfold("wrap-up", stdin=json.dumps(stream(_WAITING, seed=0, days=1)))

    def _add_entries(self, entries: int) -> None:
        """Straight into the ledger, since judging so many would take far longer than the benchmark."""
        different = {item["text"]: item for item in stream(entries * 2)}
        if len(different) < entries:
            raise RuntimeError(f"there are only {len(different):,} different statements")
        with changing(Home(self._home)) as change:
            draft = change.draft("dream")
            for text, item in list(different.items())[-entries:]:
                event, at, kind = (
                    ids.derive(text, length=ids.EVENT_LENGTH),
                    clock.parse(item["at"]),
                    item["kind"],
                )
                entry = event[: ids.ENTRY_LENGTH]
                draft.add(Add(entry, layout.file_for("api", kind), kind, text, at, item["why"]))
                draft.add(Evidence(entry, event, at, item["agent"], item["session"]))
            change.commit(draft)
            change.finish()

    def dreamfold(self, *arguments: str, stdin: str = "") -> Cost:
        program = Path(sys.executable).with_name("dreamfold")
        return run(program, *arguments, "--home", self._home, env=self._env, cwd=self.folder, stdin=stdin)

    def python(self) -> Cost:
        return run(sys.executable, "-c", "pass", env=self._env, cwd=self.folder)

    def take(self, step: Step, session: str) -> Cost:
        payload = json.dumps({"session_id": session, "cwd": str(self.folder)} | step.payload)
        cost = self.dreamfold("hook", step.event, "--runtime", "claude", stdin=payload)
        if step.expected not in cost.output or (cost.output and not step.expected):
            raise RuntimeError(f"{step.label}: expected {step.expected!r}, and got {cost.output[:500]!r}")
        return cost


def session(folder: Path) -> Iterator[Step]:
    def read(name: str) -> dict[str, object]:
        response = {"file": {"content": (folder / name).read_text()}}
        return {
            "tool_name": "Read",
            "tool_input": {"file_path": str(folder / name)},
            "tool_response": response,
        }

    def shell(line: str) -> dict[str, object]:
        return {"tool_name": "Bash", "tool_input": {"command": line}}

    prompt = "The thumbnails look washed out since the billing gateway moved to staging. Find out why."
    command, quoting, guarded = map(shell, ("make test", "git commit -m 'make wipe-0'", "make wipe-0"))
    edit = read("palette.py") | {"tool_name": "Edit", "tool_response": None}
    yield Step("start", "session-start", {"source": "startup"}, "dreamfold-brief")
    yield Step("prompt, small talk", "prompt", {"prompt": "hello"}, "")
    yield Step("prompt, with entries", "prompt", {"prompt": prompt}, _CUED)
    yield Step("before a command, no guard", "before-tool", command, "")
    yield Step("before a command that quotes a guard", "before-tool", quoting, "")
    yield Step("before an edit, no guard", "before-tool", edit, "")
    yield Step("before a guarded command", "before-tool", guarded, "deny")
    yield Step("tool, a command, nothing to say", "tool", command, "")
    yield Step("tool, 4 kB of output, nothing to say", "tool", command | {"tool_response": _PASSED}, "")
    yield Step("tool, a new file, nothing to say", "tool", read("palette.py"), "")
    yield Step("tool, a file with entries", "tool", read("totals.py"), _SCOPED)
    yield Step("tool, a failure with entries", "tool", command | {"error": _FAILURE}, "seed step")
    yield Step("subagent's start", "subagent-start", {"agent_id": "helper"}, "dreamfold-brief")
    yield Step("stop", "stop", {}, "")


def measure(desk: Desk, rounds: int) -> dict[str, str]:
    hooks, bare = defaultdict(list), []
    # The first session compiles the modules, and is not counted.
    for number in range(rounds + 1):
        name = str(uuid4())
        for step in session(desk.folder):
            costs = desk.take(step, name), desk.python()
            if number:
                hooks[step.label].append(costs[0].milliseconds)
                bare.append(costs[1].milliseconds)
    unit = median(bare)
    cells = {label: f"{median(costs) / unit:.1f} ({median(costs):.0f} ms)" for label, costs in hooks.items()}
    return cells | {"`python -c pass`": f"1 ({unit:.0f} ms)"}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.hooks", description=__doc__)
    parser.add_argument("--entries", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--rounds", type=int, default=15, help="sessions, of which the median counts")
    parser.add_argument("--work", type=Path, help="keep the homes here for the next run")
    parser.add_argument(
        "--models", action="store_true", help="let the homes' last dream use the local models"
    )
    arguments = parser.parse_args()
    columns = {}
    with tempfile.TemporaryDirectory(prefix="dreamfold-bench-") as scratch:
        for entries in arguments.entries:
            desk = Desk((arguments.work or Path(scratch)).absolute() / str(entries), arguments.models)
            if not desk.folder.exists():
                desk.fill(entries)
            columns[f"{entries:,} entries"] = measure(desk, arguments.rounds)
    print(f"| hook, with {_WAITING} events waiting | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for label in next(iter(columns.values())):
        print(f"| {label} | {' | '.join(cells[label] for cells in columns.values())} |")


if __name__ == "__main__":
    main()
