"""Runs the whole loop on a bundled example: two homes, a git remote, and a model's recorded answer."""

import json
import re
import shlex
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ...memory import clock, layout
from ...memory.errors import InputError
from ...memory.events.caller import Caller
from ...memory.home import Home
from ...memory.recall.brief import brief
from ..dream import dream
from ..init import init
from ..record import wrap_up
from ..sync import sync
from ..sync.git import Git
from ..worksheet.answer import Answer
from ..worksheet.applying import apply_answer
from ..worksheet.sheet import next_worksheet


class Demo(NamedTuple):
    folder: str
    homes: list[str]
    dream: dict[str, int]
    identical: bool
    brief: str


def demo(folder: Path | None, say: Callable[[str], None]) -> Demo:
    folder = (folder or Path(tempfile.mkdtemp(prefix="dreamfold-demo-"))).expanduser().absolute()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder", "name a new one, or none for a temporary one")
    folder.mkdir(parents=True, exist_ok=True)
    Git(folder / "remote.git")
    laptop, mini = Home(folder / "laptop"), Home(folder / "mini")

    say("1. Agents on two machines record what they learned.\n")
    for home in (laptop, mini):
        init(home, str(folder / "remote.git"), home.root.name)
        home.configure(models=False)
        for event in wrap_up(home, Caller(None, "demo"), _story(home.root.name)).events:
            say(f"   {home.root.name:<7}{event.agent:<7}{event.project:<8}{event.kind:<9}{event.text}")

    say("\n2. The laptop dreams: duplicates merge, a changed fact is replaced, a rule is promoted.\n")
    report = dream(laptop).report
    say(_indented(report.markdown()))

    say("3. The mini dreams too, and both sync through git. Events stay where they were recorded.\n")
    dream(mini)
    for home in (laptop, mini, laptop):
        sync(home)

    say("4. A language model reads the notes, and code checks its answer.")
    say("   No model runs now: this answer was recorded from one, and goes through the real checks.\n")
    say(_indented(apply_answer(laptop, _recorded_answer(laptop)).report.markdown()))
    for home in (laptop, mini):
        sync(home)
    files = [{file: home.path(file).read_bytes() for file in home.curated_files()} for home in (laptop, mini)]
    say(f"5. After a sync, the curated files are {'identical' if files[0] == files[1] else 'different'}.\n")
    for file in (layout.file_for("shop", "fact"), layout.overview_file("shop")):
        say(_indented(f"{file}:\n\n{files[1][file].decode()}"))

    say("6. The next agent on the mini starts out knowing it.\n")
    brief_text = brief(mini, "shop").text
    say(_indented(brief_text))
    say(f"Look around: dreamfold --home {shlex.quote(str(mini.root))} list\nStart for real: dreamfold setup")
    return Demo(
        str(folder), [str(laptop.root), str(mini.root)], report.counts, files[0] == files[1], brief_text
    )


def _story(machine: str) -> list[object]:
    items: list[object] = []
    for line in Path(__file__).with_name("story.jsonl").read_text().splitlines():
        item = json.loads(line)
        if item.pop("machine") == machine:
            item["at"] = clock.shift(clock.now(), days=-item.pop("days_ago"))
            items.append(item)
    return items


def _recorded_answer(home: Home) -> Answer:
    """Load the recorded answer. Ids vary, so the file names an entry by @ and its first words."""
    sheet = next_worksheet(home, Caller("shop", "demo", names_project=True))
    assert sheet, "the story's notes are unread"

    def with_id(quoted: re.Match[str]) -> str:
        named = (row["id"] for row in sheet.entries if row["text"].startswith(quoted[1]))
        return f'"{next(named)}"'

    text = re.sub(r'"@([^"]+)"', with_id, Path(__file__).with_name("answer.json").read_text())
    return Answer(worksheet=sheet.id, **json.loads(text))


def _indented(text: str) -> str:
    return "".join(f"   {line}" if line.strip() else line for line in text.splitlines(keepends=True))
