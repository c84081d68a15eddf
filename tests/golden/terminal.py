"""Runs commands under a fixed clock, keeps transcripts of them, and compares those with `expected/`."""

import difflib
import io
import json
import os
import re
import shlex
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support import Machine, git

EXPECTED = Path(__file__).with_name("expected")
START = datetime(2024, 3, 4, 9, tzinfo=UTC)
"""In the past, so that a file with a later time than the fixed clock's is one that was just written."""

needs_argparse_3_11 = pytest.mark.skipif(
    sys.version_info[:2] != (3, 11), reason="argparse words and wraps its output differently in each Python"
)

# What stays of an id, and its random part.
_RANDOM = {
    "run": r"((?<![\w-])\d{1,6}-)([0-9a-f]{8})\b",
    "worksheet": r'(\{"(?:id|worksheet)": ")([0-9a-z]{12})(?=", "(?:project|combine)")',
    "message": r"(\bmsg-\d+-[a-z]+-)([0-9a-f]{4})\b",
    "conversation": r"(\bconv-\d{8}-[a-z]+-)(\d+)\b",
}


class Terminal:
    def __init__(self, folder, clock, monkeypatch):
        self.folder, self._clock, self._monkeypatch = folder, clock, monkeypatch
        self.machine = Machine(Path.home() / "dreamfold")
        self.now = START
        self.placeholders = {str(folder): "<tmp>"}
        self._transcripts, self._current = {}, None

    def wait(self, **span):
        """Give the present time to the files that were just written, then move the clock."""
        now = self.now.timestamp()
        for folder, folders, files in os.walk(self.folder):
            folders[:] = [name for name in folders if not name.endswith(".git")]
            for path in (os.path.join(folder, name) for name in folders + files):
                if not os.path.islink(path) and os.stat(path).st_mtime > now:
                    os.utime(path, (now, now))
        self.now += timedelta(**span)
        self._clock.move_to(self.now)
        for who in ("AUTHOR", "COMMITTER"):
            self._monkeypatch.setenv(f"GIT_{who}_DATE", self.now.isoformat())

    def cd(self, folder):
        self._monkeypatch.chdir(folder)

    def write(self, path, text):
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        self.wait(minutes=1)

    def commit(self, message):
        git(".", "add", "--all")
        git(".", "commit", "--quiet", "--message", message)

    def run(self, line, *more, code=0, stdin=""):
        """Run `dreamfold LINE MORE...`, add it to the transcript, and return what it printed."""
        result = self.quietly(line, *more, code=code, stdin=stdin)
        command = " ".join(filter(None, ["$ dreamfold", line, shlex.join(more), stdin and f"<<< {stdin}"]))
        errors = "".join(f"[stderr] {line}" for line in result.err.splitlines(keepends=True))
        self.add(command, result.out, errors, f"[exit {result.code}]\n" if result.code else "")
        return result.out

    def quietly(self, line, *more, code=0, stdin=""):
        """Each command takes a minute. The exit code is checked, so that no accident becomes expected."""
        with self._monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()), encoding="utf-8"))
            result = self.machine.run(*shlex.split(line), *more)
        assert result.code == code, (line, result)
        self.wait(minutes=1)
        return result

    def json(self, line, *more):
        return json.loads(self.quietly(line, *more, "--json").out)

    def ids(self, *phrases):
        """For each phrase, the id of the one active entry that has it."""
        entries = self.json("list")
        found = [[entry["id"] for entry in entries if phrase in entry["text"]] for phrase in phrases]
        assert all(len(ids) == 1 for ids in found), (phrases, found)
        return [ids[0] for ids in found]

    def doubt(self):
        """The id of the one open question on a pair of entries."""
        [found] = [one["id"] for one in self.json("review") if "distinct" in one["answers"]]
        return found

    def start(self, name):
        """Send what follows to `expected/NAME.txt`."""
        self._current = self._transcripts.setdefault(name, [])

    def add(self, heading, *texts):
        if self._current is not None:
            ended = (text if text.endswith("\n") else f"{text}\n[no newline]\n" for text in texts if text)
            self._current.append(f"{heading}\n{''.join(ended)}")

    def show(self, folder, *patterns):
        for path in sorted({path for pattern in patterns for path in folder.glob(pattern)}):
            self.add(f"==> {path.relative_to(folder)} <==", path.read_bytes().decode())

    def compare(self):
        """Fail with the diff of every transcript that is not as expected."""
        diff = []
        for name, parts in self._transcripts.items():
            path, actual = EXPECTED / f"{name}.txt", self._with_placeholders("\n".join(parts))
            if os.environ.get("UPDATE_GOLDEN") == "1":
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(actual.encode())
            expected = path.read_bytes().decode() if path.exists() else ""
            lines = (text.splitlines(keepends=True) for text in (expected, actual))
            diff += difflib.unified_diff(*lines, f"expected/{name}.txt", "actual")
        if diff:
            pytest.fail(f"{''.join(diff)}\nIf this is intended, run with UPDATE_GOLDEN=1.", pytrace=False)

    def _with_placeholders(self, text):
        for value, placeholder in self.placeholders.items():
            text = text.replace(value, placeholder)
        return _number_random_ids(text)


def _number_random_ids(text):
    """Each random part of an id becomes a placeholder, numbered so that different ids stay different."""
    for kind, pattern in _RANDOM.items():
        seen = {}

        def placeholder(match, kind=kind, seen=seen):
            return f"{match[1]}<{kind}{seen.setdefault(match[2], len(seen) + 1)}>"

        text = re.sub(pattern, placeholder, text)
    return text
