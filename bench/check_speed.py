"""`python -m bench.check_speed`: the cost of `check` on 1,000 entries in a repository of 5,000 files.

The files are the modules of Python's own library, cut to size, each with a function and a setting of its own.
The entries are recorded over 20 commits, and a tenth of them then go stale.
"""

import argparse
import json
import os
import random
import shutil
import sys
import sysconfig
import tempfile
from pathlib import Path

from .speed.timing import Cost, Job, run, side_by_side

FILES, ENTRIES, COMMITS = 5_000, 1_000, 20
_FILE_BYTES = 8_000
_STATEMENTS = (
    "Refunds for region {n} go through `settle_{n}()`, which rounds down",
    "The export for tenant {n} is built in `{path}`",
    "`BATCH_{n}` is {size}, and the importer relies on that",
    "Call settle_{n} in {path} before a ledger is closed",
)


class Project:
    def __init__(self, folder: Path) -> None:
        self.checkout, self.home, self._saved = folder / "shop", folder / "home", folder / "saved"
        self.checkout.mkdir()
        self._env = {"PATH": os.environ["PATH"], "HOME": str(folder), "DREAMFOLD_HOME": str(self.home)}
        self._env |= {"DREAMFOLD_MODELS": "off", "DREAMFOLD_SCHEDULER": "off"}
        self._random = random.Random(1)
        library = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
        code = b"".join(path.read_bytes() for path in library).decode(errors="replace")
        self._pieces = [code[start : start + _FILE_BYTES] for start in range(0, len(code), _FILE_BYTES)]

    def build(self) -> None:
        self.git("init", "--quiet", "--initial-branch=main")
        self.commit({number: self._module(number) for number in range(FILES)})
        self.dreamfold("init")
        numbers = self._random.sample(range(FILES), ENTRIES)
        for commit in range(COMMITS):
            items = [{"text": _statement(number), "kind": "fact"} for number in numbers[commit::COMMITS]]
            self.dreamfold("wrap-up", stdin=json.dumps(items))
            self.touch(25)
        self.dreamfold("dream")
        for commit in range(10):
            self.commit(dict.fromkeys(numbers[commit : ENTRIES // 20 : 10]))
            changed = numbers[ENTRIES // 20 + commit : ENTRIES // 8 : 10]
            self.commit(
                {n: self._module(n).replace("settle_", "close_").replace(" = 1", " = 2", 1) for n in changed}
            )
        self.git("gc", "--quiet")

    def touch(self, files: int) -> None:
        """Commit a change that breaks no anchor."""
        present = (n for n in self._random.sample(range(FILES), files) if (self.checkout / _path(n)).exists())
        self.commit({n: (self.checkout / _path(n)).read_text() + "# Reviewed.\n" for n in present})

    def commit(self, modules: dict[int, str | None]) -> None:
        for number, text in modules.items():
            path = self.checkout / _path(number)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)
        self.git("add", "--all")
        self.git("-c", "user.name=Bench", "-c", "user.email=bench@example.com", "commit", "-qm", "Change")

    def check_from_here(self) -> Job:
        """A job that restores the home to its current state and then runs `check`."""
        shutil.rmtree(self._saved, ignore_errors=True)
        shutil.copytree(self.home, self._saved)

        def check() -> Cost:
            shutil.rmtree(self.home)
            shutil.copytree(self._saved, self.home)
            return self.dreamfold("check")

        return check

    def git(self, *arguments: str) -> Cost:
        return run("git", "-c", "gc.auto=0", *arguments, env=self._env, cwd=self.checkout)

    def dreamfold(self, *arguments: str, stdin: str = "") -> Cost:
        program = Path(sys.executable).with_name("dreamfold")
        return run(program, *arguments, env=self._env, cwd=self.checkout, stdin=stdin)

    def _module(self, number: int) -> str:
        own = f"BATCH_{number} = {_size(number)}\n\n\ndef settle_{number}(amount):\n    return amount\n\n\n"
        return own + self._pieces[number % len(self._pieces)]


def _path(number: int) -> str:
    return f"src/part_{number % 50}/module_{number}.py"


def _size(number: int) -> int:
    return 10_000 + number


def _statement(number: int) -> str:
    return _STATEMENTS[number % len(_STATEMENTS)].format(n=number, path=_path(number), size=_size(number))


def measure(project: Project, rounds: int) -> None:
    def row(job: str, ours: Job, yardstick: str, theirs: Job) -> None:
        first, second = (cost.milliseconds for cost in side_by_side(ours, theirs, rounds))
        print(f"| {job} | {first:,.0f} | {yardstick} | {second:,.0f} | {first / second:.1f} |", flush=True)

    def grep(*where: str) -> Job:
        return lambda: project.git("grep", "--count", "settle_42", *where)

    print("| check | CPU ms | against | its CPU ms | ratio |\n|---|--:|---|--:|--:|")
    first_check = project.check_from_here()
    row("the first", first_check, "`git grep` of the commit", grep("HEAD"))
    row("the first", first_check, "`git grep` of the working tree", grep())
    for command in ("dream", "dream", "check"):
        project.dreamfold(command)
    row(
        "no new commit",
        lambda: project.dreamfold("check"),
        "an idle dream",
        lambda: project.dreamfold("dream"),
    )
    for files in (5, 500):
        project.touch(files)
        row(f"{files} files changed", project.check_from_here(), "`git grep` of the commit", grep("HEAD"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.check_speed", description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="runs of each job, of which the median counts")
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory(prefix="dreamfold-bench-") as folder:
        project = Project(Path(folder))
        project.build()
        measure(project, rounds)


if __name__ == "__main__":
    main()
