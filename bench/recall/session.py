"""A home with a user of its own, and sessions that call its hooks as Claude Code does."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

DATA = Path(__file__).with_name("data")
_DREAMFOLD = str(Path(sys.executable).with_name("dreamfold"))
_ID = re.compile(r"\[([0-9a-z]{8})[0-9a-z]*\]$", re.MULTILINE)

Row = dict[str, Any]


def read_rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text().splitlines() if line.strip()]


def ids_in(text: str) -> set[str]:
    return set(_ID.findall(text))


class Workplace:
    def __init__(self, user: Path, project: str) -> None:
        self.folder = user / project
        """Where the agent works."""
        self.home = user / "dreamfold"
        models = os.environ.get("HF_HOME") or os.path.expanduser("~/.cache/huggingface")
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("CLAUDE", "CODEX"))}
        self._environment = kept | {"HOME": str(user), "HF_HOME": models, "DREAMFOLD_HOME": str(self.home)}

    def set_up(self) -> None:
        self.folder.mkdir(parents=True)
        self.git("init", "--quiet", "--initial-branch=main")
        self.run("init")
        self.run("config", "background", "off")

    def git(self, *arguments: str) -> bytes:
        return subprocess.run(["git", *arguments], cwd=self.folder, check=True, capture_output=True).stdout

    def run(self, *arguments: str, given: str = "") -> str:
        done = subprocess.run(
            [_DREAMFOLD, *arguments],
            cwd=self.folder,
            env=self._environment,
            input=given,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise SystemExit(f"dreamfold {arguments[0]} failed: {done.stderr}")
        return done.stdout

    def entries(self) -> list[Row]:
        return [entry for entry in json.loads(self.run("list", "--json")) if entry["status"] == "active"]

    def start(self, session: str) -> str:
        return self._hook("session-start", session, hook_event_name="SessionStart", source="startup")

    def prompt(self, session: str, text: str) -> str:
        return self._hook("prompt", session, hook_event_name="UserPromptSubmit", prompt=text)

    def read(self, session: str, file: str) -> str:
        given = {"file_path": str(self.folder / file)}
        return self._hook("tool", session, hook_event_name="PostToolUse", tool_name="Read", tool_input=given)

    def _hook(self, event: str, session: str, **fields: object) -> str:
        """The text that reaches the model."""
        payload = json.dumps({"session_id": session, "cwd": str(self.folder)} | fields)
        answer = json.loads(self.run("hook", event, "--runtime", "claude", given=payload) or "{}")
        return str(answer.get("hookSpecificOutput", {}).get("additionalContext", ""))
