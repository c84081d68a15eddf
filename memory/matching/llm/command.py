"""Runs an agent's command in a temporary folder, with one time limit for all of its steps."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from ...errors import DreamfoldError
from .prompt import gist

# Codex's model catalog alone is a megabyte.
_MOST_OUTPUT_BYTES = 1 << 25


class Output(NamedTuple):
    code: int
    out: str
    err: str

    def failure(self, cause: object = None) -> DreamfoldError:
        said = " ".join(str(cause).split()) if cause else self.err or self.out
        return DreamfoldError(f"failed: {gist(said) or f'exit code {self.code}'}")


class Call(NamedTuple):
    folder: Path
    """Deleted after the call. It is also the agent's TMPDIR, where error reports quote the prompt."""
    model: str
    deadline: float

    def write(self, name: str, text: str) -> str:
        """Writes a file in the folder, and returns its path."""
        path = self.folder / name
        path.write_text(text, "utf-8", "replace")
        return str(path)

    def model_option(self) -> list[str]:
        return ["--model", self.model] if self.model else []

    def run(self, command: list[str], text: str = "", **variables: str) -> Output:
        """`text` goes to the standard input: arguments have a size limit, and other users can see them."""
        program = shutil.which(command[0])
        if program is None:
            raise DreamfoldError(f"needs `{command[0]}`, which is not on the PATH")
        (self.folder / "work").mkdir(exist_ok=True)
        # Files, not pipes: a child that the agent leaves behind would keep a pipe open.
        with TemporaryFile() as given, TemporaryFile() as out, TemporaryFile() as err:
            given.write(text.encode("utf-8", "replace"))
            given.seek(0)
            process = subprocess.Popen(
                [os.path.abspath(program), *command[1:]],
                cwd=self.folder / "work",
                env={**os.environ, **variables, "TMPDIR": str(self.folder), "DREAMFOLD_JUDGING": "1"},
                stdin=given,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
            try:
                code = process.wait(self.deadline - time.monotonic())
            finally:
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            out.seek(0)
            err.seek(0)
            output, errors = (file.read(_MOST_OUTPUT_BYTES).decode("utf-8", "replace") for file in (out, err))
        return Output(code, output, errors)
