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
        if done.returncode or "judged by words alone" in done.stderr:
            raise DreamfoldError(f"`dreamfold {arguments[0]}` failed: {done.stderr.strip()}")
        return json.loads(done.stdout)


@contextmanager
def new_home(*, models: bool) -> Iterator[BenchHome]:
    with tempfile.TemporaryDirectory() as folder:
        home = BenchHome(folder, models)
        home.run("init")
        yield home
