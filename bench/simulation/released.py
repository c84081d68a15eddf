"""The released version, taken from this repository's history and run in a process of its own."""

import io
import json
import os
import subprocess
import sys
import tarfile
from collections.abc import Sequence
from pathlib import Path

COMMIT = "afa59f0"
_PACKAGES = ("memory", "jobs", "fleet", "frontends", "templates", "skills")
# It runs one command for each line of its input, at the time that the line gives.
_SERVER = """
import contextlib, io, json, os, random, sys, types
sys.modules["dreamfold"] = types.ModuleType("dreamfold")
sys.modules["dreamfold"].__path__ = [sys.argv[1]]
sys.meta_path[:] = [finder for finder in sys.meta_path if "editable" not in finder.__module__]
from dreamfold.frontends.cli.main import main
from dreamfold.memory import clock
assert clock.__file__.startswith(sys.argv[1])
os.fsync = lambda descriptor: None
for line in sys.stdin:
    now, arguments = json.loads(line)
    clock.now = lambda: now
    os.urandom = random.Random(now + " ".join(arguments[2:])).randbytes
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()):
        main(arguments)
    print(json.dumps(json.loads(out.getvalue().splitlines()[0])), flush=True)
"""


class Released:
    def __init__(self, folder: Path) -> None:
        """Raises `CalledProcessError` in a checkout that lacks the commit."""
        command = ["git", "-c", "safe.directory=*", "archive", COMMIT, *_PACKAGES]
        archive = subprocess.run(command, cwd=Path(__file__).parents[2], check=True, capture_output=True)
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            for member in files:
                if content := files.extractfile(member):
                    (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / member.name).write_bytes(content.read())
        self._process = subprocess.Popen(
            [sys.executable, "-c", _SERVER, str(folder)],
            cwd=folder.parent,
            env=os.environ,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.refusals = 0
        """How often it met the newer format, and stopped."""

    def run(self, home: Path, now: str, arguments: Sequence[str]) -> dict[str, object]:
        """The command's JSON. The one failure that it may have is to ask for an upgrade."""
        assert self._process.stdin and self._process.stdout
        print(
            json.dumps([now, ["--home", str(home), *arguments, "--json"]]),
            file=self._process.stdin,
            flush=True,
        )
        result: dict[str, object] = json.loads(self._process.stdout.readline())
        if "error" in result:
            assert "upgrade" in str(result["hint"]), f"the released version failed: {result['error']}"
            self.refusals += 1
        return result

    def close(self) -> None:
        self._process.communicate()
