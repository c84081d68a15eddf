"""Drives a home through the command line, as a user would."""

import io
import json
import os
import pty
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import pytest
from dreamfold.frontends.cli.main import main
from dreamfold.memory.home import Home

DREAMFOLD = str(Path(sys.executable).with_name("dreamfold"))


class Result(NamedTuple):
    code: int
    out: str
    err: str


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    command = ["git", *identity, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def program(*names):
    """The path of an outside program. Without it the test is skipped, except in CI, where it fails."""
    for name in names:
        if path := shutil.which(name):
            return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {names[0]}")


class Machine:
    def __init__(self, root):
        self.root = Path(root)
        self.home = Home(root)

    def run(self, *arguments):
        """Run a command in this process."""
        out, err = io.StringIO(), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err):
            code = main(["--home", str(self.root), *map(str, arguments)])
        return Result(code, out.getvalue(), err.getvalue())

    def process(self, *arguments, stdin=""):
        """Run a command as a process of its own, and return what it printed."""
        command = [DREAMFOLD, "--home", str(self.root), *map(str, arguments)]
        return subprocess.run(command, input=stdin, check=True, capture_output=True, text=True).stdout

    def json(self, *arguments):
        result = self.run(*arguments, "--json")
        assert result.code == 0, result.err
        return json.loads(result.out)

    def init(self, *arguments):
        self.json("init", *arguments)
        return self

    def remember(self, text, *flags, project="shop", **options):
        """Record a statement, in the org if `project` is None, and return its event's id."""
        layer = ["--project", project] if project else ["--org"]
        named = [part for name, value in options.items() for part in (f"--{name}", value)]
        return self.json("remember", text, *layer, *flags, *named)["events"][0]["id"]

    def dream(self, *arguments):
        return self.json("dream", *arguments)

    def sync(self, *arguments):
        return self.json("sync", *arguments)

    def entries(self, *arguments):
        return self.json("list", *arguments)

    def texts(self, *arguments):
        return sorted(entry["text"] for entry in self.entries(*arguments))

    def read(self, file):
        return (self.root / file).read_text()

    def write(self, file, content):
        path = self.root / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def curated(self):
        """The bytes of every curated file."""
        return {file: self.home.path(file).read_bytes() for file in self.home.curated_files()}


def in_person(machine, *arguments):
    """Run a command at a terminal."""
    reader, terminal = pty.openpty()
    variables = {name: value for name, value in os.environ.items() if name != "CLAUDECODE"}
    command = [DREAMFOLD, "--home", machine.root, *arguments, "--json"]
    try:
        return json.loads(subprocess.check_output(command, stdin=terminal, env=variables))
    finally:
        os.close(reader)
        os.close(terminal)
