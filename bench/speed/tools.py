"""Dreamfold and its peers, each installed as a user would, in an environment of its own."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from .statements import Item, stream
from .timing import Cost, run

PEERS = {"agent-memory": "agent-memory-cli==0.1.4", "opendream": "opendream==0.3.25"}
PEER_SIZE = 1000

_CHECKOUT = Path(__file__).parents[2]
_UNBUILT = shutil.ignore_patterns(
    ".*", "build", "dist", "*.egg-info", "__pycache__", "tests", "bench", "docs"
)


class Tools:
    def __init__(self, work: Path) -> None:
        """Environments are kept in `work` between runs. Homes are made anew."""
        self._work, self.scratch = work, work / "scratch"
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.folder = self.scratch / "api"
        self.folder.mkdir(parents=True)
        cache_folder = os.environ.get("HF_HOME") or str(Path.home() / ".cache" / "huggingface")
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.scratch), "HF_HOME": cache_folder}
        self.env |= {
            f"GIT_{who}_{what}": "bench@example.com"
            for who in ("AUTHOR", "COMMITTER")
            for what in ("NAME", "EMAIL")
        }
        self._git("init", "--quiet", ".")
        self._git("commit", "--quiet", "--allow-empty", "--message", "Start")
        with tempfile.TemporaryDirectory() as copy:
            source = shutil.copytree(_CHECKOUT, Path(copy) / "source", ignore=_UNBUILT)
            self._programs = {"dreamfold": self._install("dreamfold", str(source))}
        self._programs |= {name: self._install(name, requirement) for name, requirement in PEERS.items()}
        self.home, self.agent_memory_home = cache(self._home), cache(self._agent_memory_home)
        self.opendream_workspace = cache(self.new_opendream_workspace)

    def command(self, home: Path, *arguments: str | Path) -> list[str | Path]:
        return [self._programs["dreamfold"], "--home", home, *arguments]

    def dreamfold(self, home: Path, *arguments: str | Path, stdin: str = "", models: bool = True) -> Cost:
        env = self.env if models else self.env | {"DREAMFOLD_MODELS": "off"}
        return run(*self.command(home, *arguments), env=env, cwd=self.folder, stdin=stdin)

    def python(self) -> Cost:
        return run(
            self._programs["dreamfold"].with_name("python"), "-c", "pass", env=self.env, cwd=self.folder
        )

    def agent_memory(self, *arguments: str | Path, home: Path | None = None) -> Cost:
        env = self.env | {"OACP_HOME": str(home or self.agent_memory_home())}
        return run(self._programs["agent-memory"], *arguments, env=env, cwd=self.folder)

    def opendream(self, command: str, workspace: Path, *arguments: str | Path) -> Cost:
        program = self._programs["opendream"]
        return run(program, command, "--workspace", workspace, *arguments, env=self.env, cwd=self.folder)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def new_remote(self) -> Path:
        remote = self.new_folder()
        self._git("init", "--quiet", "--bare", remote)
        return remote

    def new_home(self, items: list[Item]) -> Path:
        """A home in which these events wait."""
        home = self.new_folder()
        self.dreamfold(home, "init")
        self.dreamfold(home, "config", "background", "false")
        self.record(home, items)
        return home

    def record(self, home: Path, items: list[Item]) -> Cost:
        return self.dreamfold(home, "wrap-up", stdin=json.dumps(items), models=False)

    def copy(self, home: Path) -> Path:
        return Path(shutil.copytree(home, self.new_folder() / "home"))

    def new_opendream_workspace(self, *, dreamed: bool = True) -> Path:
        workspace = self.new_folder()
        agent = {"agent_id": "codex", "agent_label": "Codex", "model_id": "none", "model_version": "0"}
        events = (
            {
                "event_id": f"e{number}",
                "content": item["text"],
                "kind": "project_decision",
                "scope": "project",
                "session_id": item["session"],
                "turn_id": f"t{number}",
                "timestamp": item["at"][:19] + "Z",
                "source": {"channel": "cli", "message_ref": f"r{number}"},
                "reporting_agent": agent,
            }
            for number, item in enumerate(stream(PEER_SIZE))
        )
        (workspace / "events.jsonl").write_text("".join(f"{json.dumps(event)}\n" for event in events))
        self.opendream("init", workspace, "--no-activate-configured")
        self.opendream("append-event", workspace, "--events", workspace / "events.jsonl")
        if dreamed:
            self.opendream("maintain", workspace)
        return workspace

    def _home(self, entries: int) -> Path:
        """A home with at least so many entries, as a last dream with the models leaves it."""
        home = self.new_home(stream(entries * 5 // 4))
        self.dreamfold(home, "dream", models=False)
        self.record(home, stream(5, seed=2, days=1))
        self.dreamfold(home, "dream")
        held = self.dreamfold(home, "project", "--json").output
        if sum(project["entries"] for project in json.loads(held)) < entries:
            raise RuntimeError(f"the home has fewer than {entries} entries: {held}")
        return home

    def _agent_memory_home(self) -> Path:
        home = self.new_folder()
        self.agent_memory("init", "--project", "api", home=home)
        with open(home / "projects/api/memory/decision_log.md", "a") as log:
            log.writelines(f"- {item['text']}\n" for item in stream(PEER_SIZE))
        return home

    def _install(self, name: str, requirement: str) -> Path:
        programs = self._work / "environments" / name / "bin"
        if not (programs / name).exists() or name not in PEERS:
            print(f"Installing {name}...", file=sys.stderr)
            subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
            subprocess.run([programs / "pip", "install", "--quiet", requirement], check=True)
        return programs / name

    def _git(self, *arguments: str | Path) -> None:
        run("git", *arguments, env=self.env, cwd=self.folder)
