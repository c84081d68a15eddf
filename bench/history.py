"""`python -m bench.history`: the time and memory of `import --history`, on generated transcripts.

Most of the bytes are sessions of the four runtimes in 20 repositories, which are nearly all tool output. A
tenth are very long lines, and a twentieth are short prompts in one transcript and in the prompt log.
"""

import argparse
import json
import os
import random
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from uuid import UUID

from .speed.timing import Cost, run

_PROJECTS = 20
_LONG_SHARE, _SHORT_SHARE = 0.1, 0.05
_RULE_SHARE = 0.03
"""The share of prompts that end with a rule, which the import then compares with the other rules."""
_TIME = "2026-03-01T10:00:00.000Z"
_MILLISECONDS = 1_772_359_200_000
_PLACEHOLDER = "LONG TEXT"

Line = dict[str, Any]


class History:
    """Writes a user's past sessions, and counts the prompts that an import must find."""

    def __init__(self, user: Path) -> None:
        self._user, self._random = user, random.Random(1)
        library = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))[:60]
        self._code = "".join(path.read_text(errors="replace") for path in library)
        self._words = [word for word in self._code.split() if word.isalpha()]
        self._session = self._folder = ""
        self.prompts = self.size = 0

    def write(self, size: int, folders: list[Path]) -> None:
        self._begin(folders[0])
        self._short_prompts(size * _SHORT_SHARE)
        while self.size < size * (_SHORT_SHARE + _LONG_SHARE):
            self._begin(folders[0])
            self._long_lines()
        runtimes: list[Callable[[], None]] = [
            self._claude,
            self._claude,
            self._codex,
            self._gemini,
            self._copilot,
        ]
        while self.size < size:
            self._begin(self._random.choice(folders))
            self._random.choice(runtimes)()

    def _short_prompts(self, size: float) -> None:
        while self.size < size:
            prompts = [self._prompt(5) for _ in range(1000)]
            self._append(self._claude_file(), *map(self._claude_line, prompts))
            logged = {"sessionId": self._session, "project": self._folder, "timestamp": _MILLISECONDS}
            self._append(".claude/history.jsonl", *(logged | {"display": prompt} for prompt in prompts))

    def _long_lines(self) -> None:
        """Write a prompt just under the limit on a line, and a tool's output far over it."""
        result = [{"type": "tool_result", "tool_use_id": "t", "content": _PLACEHOLDER}]
        # One emoji makes Python store the whole line with four bytes for each character.
        for content, megabytes in ((f"{self._prompt(5)} 🙂 {_PLACEHOLDER}", 9), (result, 40)):
            start, end = json.dumps(self._claude_line(content), ensure_ascii=False).split(_PLACEHOLDER)
            filler = json.dumps(self._code[:950_000])[1:-1]
            for text in (start, *[filler] * megabytes, f"{end}\n"):
                self._append_text(self._claude_file(), text)

    def _claude(self) -> None:
        for prompt, outputs in self._turns():
            lines = [self._claude_line(prompt)]
            for output in outputs:
                call = {"type": "tool_use", "id": self._id(), "name": "Bash", "input": {"command": "make"}}
                result = {"type": "tool_result", "tool_use_id": call["id"], "content": output}
                lines.append(self._claude_line([call]) | {"type": "assistant"})
                lines.append(self._claude_line([result]) | {"toolUseResult": {"stdout": output}})
            self._append(self._claude_file(), *lines)

    def _codex(self) -> None:
        file = f".codex/sessions/2026/03/01/rollout-{self._session}.jsonl"
        self._append(file, {"type": "session_meta", "payload": {"id": self._session, "cwd": self._folder}})
        for prompt, outputs in self._turns():
            items: list[Line] = [{"type": "UserMessage", "content": [{"type": "text", "text": prompt}]}]
            items += (
                {"type": "CommandExecution", "id": self._id(), "aggregated_output": one} for one in outputs
            )
            self._append(file, *({"payload": {"type": "item_completed", "item": item}} for item in items))

    def _gemini(self) -> None:
        store = f".gemini/tmp/{Path(self._folder).name}"
        file = f"{store}/chats/session-{self._session}.jsonl"
        self._append(file, {"sessionId": self._session, "projectHash": "0", "kind": "main"})
        (self._user / store / ".project_root").write_text(self._folder)
        for prompt, outputs in self._turns():
            self._append(file, {"id": self._id(), "type": "user", "content": [{"text": prompt}]})
            calls = ([{"name": "read_file", "result": output}] for output in outputs)
            self._append(file, *({"id": self._id(), "type": "gemini", "toolCalls": one} for one in calls))

    def _copilot(self) -> None:
        file = f".copilot/session-state/{self._session}/events.jsonl"
        start = {"sessionId": self._session, "context": {"cwd": self._folder}}
        self._append(file, {"type": "session.start", "data": start})
        for prompt, outputs in self._turns():
            self._append(file, {"type": "user.message", "id": self._id(), "data": {"content": prompt}})
            self._append(
                file, *({"type": "tool.execution_complete", "data": {"result": one}} for one in outputs)
            )

    def _turns(self) -> Iterator[tuple[str, list[str]]]:
        for _ in range(self._random.randint(1, 25)):
            starts = [self._random.randrange(len(self._code)) for _ in range(self._random.randint(0, 20))]
            outputs = [
                self._code[start : start + int(self._random.lognormvariate(7.5, 1.2))] for start in starts
            ]
            yield self._prompt(self._random.randint(3, 80)), outputs

    def _prompt(self, words: int) -> str:
        self.prompts += 1
        text = f"Task {self.prompts}: {' '.join(self._random.choices(self._words, k=words))}."
        if self._random.random() < _RULE_SHARE:
            text += f" Never use {' with '.join(self._random.choices(self._words, k=3))}."
        return text

    def _begin(self, folder: Path) -> None:
        self._session, self._folder = self._id(), str(folder)

    def _id(self) -> str:
        return str(UUID(int=self._random.getrandbits(128)))

    def _claude_file(self) -> str:
        return f".claude/projects/{Path(self._folder).name}/{self._session}.jsonl"

    def _claude_line(self, content: object) -> Line:
        place = {"sessionId": self._session, "cwd": self._folder, "entrypoint": "cli", "uuid": self._id()}
        return {"type": "user", "message": {"role": "user", "content": content}, "timestamp": _TIME, **place}

    def _append(self, name: str, *lines: Line) -> None:
        self._append_text(name, "".join(json.dumps({"timestamp": _TIME} | line) + "\n" for line in lines))

    def _append_text(self, name: str, text: str) -> None:
        (self._user / name).parent.mkdir(parents=True, exist_ok=True)
        with open(self._user / name, "ab") as file:
            self.size += file.write(text.encode())


def measure(user: Path, size: int) -> tuple[History, Cost, Cost]:
    """Return the generated history, and the costs of importing it and of importing it again."""
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(user),
        "DREAMFOLD_MODELS": "off",
        "DREAMFOLD_SCHEDULER": "off",
    }
    folders = [user / "work" / f"project-{number}" for number in range(_PROJECTS)]
    for folder in folders:
        run("git", "init", "--quiet", folder, env=env, cwd=user)
    history, dreamfold = History(user), Path(sys.executable).with_name("dreamfold")
    history.write(size, folders)
    run(dreamfold, "init", env=env, cwd=user)
    first, again = (run(dreamfold, "import", "--history", "--json", env=env, cwd=user) for _ in range(2))
    added = [json.loads(cost.output)["added"] for cost in (first, again)]
    if added != [history.prompts, 0]:
        raise RuntimeError(f"of {history.prompts} prompts, the two imports added {added}")
    return history, first, again


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.history", description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[500, 1000, 2000], metavar="MEGABYTES")
    sizes = parser.parse_args().sizes
    print("| transcripts, MB | prompts | ms | ms per MB | peak memory, MB | again, ms |")
    print("|--:|--:|--:|--:|--:|--:|")
    for megabytes in sizes:
        with tempfile.TemporaryDirectory(prefix="dreamfold-bench-") as folder:
            history, first, again = measure(Path(folder).resolve(), megabytes * 10**6)
        size, time = history.size / 1e6, first.milliseconds
        row = (size, history.prompts, time, time / size, first.megabytes, again.milliseconds)
        print(f"| {' | '.join(f'{figure:,.0f}' for figure in row)} |", flush=True)


if __name__ == "__main__":
    main()
