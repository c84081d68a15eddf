"""A throwaway home, driven through the installed command."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dreamfold.memory.errors import DreamfoldError

_DEGRADED = ("judged by words alone", "the language-model judge")


class BenchHome:
    def __init__(self, folder: str, models: bool) -> None:
        self._folder = folder
        self._variables = {**os.environ, "DREAMFOLD_MODELS": "on" if models else "off"}

    def run(self, *arguments: str, stdin: str = "") -> Any:
        program = Path(sys.executable).with_name("dreamfold")
        command = [str(program), "--home", f"{self._folder}/home", *arguments, "--json"]
        done = subprocess.run(
            command, input=stdin, capture_output=True, text=True, cwd=self._folder, env=self._variables
        )
        if done.returncode or any(sign in done.stderr for sign in _DEGRADED):
            raise DreamfoldError(f"`dreamfold {arguments[0]}` failed: {done.stderr.strip()}")
        return json.loads(done.stdout)


@contextmanager
def new_home(*, models: bool, judge: str = "", keep_in: Path | None = None) -> Iterator[BenchHome]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = keep_in or Path(temporary)
        folder.mkdir(parents=True, exist_ok=keep_in is None)
        home = BenchHome(str(folder.absolute()), models)
        home.run("init")
        if judge:
            home.run("config", "judge", judge)
            home.run("config", "judge_tokens", "100000000")
            home.run("config", "judge_timeout", "3600")
        yield home
