import json

import pytest
from support import git

FILLER = [
    f"The {part} {setting} in {place} is {number}."
    for number, (part, setting, place) in enumerate(
        (
            (part, setting, place)
            for part in ("mailer", "indexer", "scheduler", "importer", "renderer", "archiver")
            for setting in ("timeout", "pool size", "batch size", "retry limit", "queue depth")
            for place in ("oslo", "lima", "perth", "cairo")
        ),
        100,
    )
]


class Shop:
    """A repository that the commands run in, and its memory."""

    def __init__(self, machine, folder):
        self.machine, self.home, self.folder = machine, machine.home, folder

    def record(self, *items):
        return [event["id"] for event in self.machine.json("wrap-up", "--items", json.dumps(items))["events"]]

    def crowd(self):
        """Make the memory too large to be given whole."""
        self.machine.write("projects/shop/memory/settings.md", "".join(f"- {text}\n" for text in FILLER))

    def write(self, path, text=""):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text)
        return str(self.folder / path)

    def recalled(self, *arguments):
        return [entry["text"] for entry in self.machine.json("recall", *arguments)]

    def say(self, *arguments):
        result = self.machine.run(*arguments)
        assert result.code == 0, result.err
        return result.out


@pytest.fixture
def shop(machine, tmp_path, monkeypatch):
    folder = tmp_path / "code" / "shop"
    folder.mkdir(parents=True)
    git(folder, "init", "-q", "-b", "main")
    git(folder, "commit", "-q", "--allow-empty", "-m", "start")
    monkeypatch.chdir(folder)
    return Shop(machine, folder)


@pytest.fixture(params=["waiting", "dreamed"])
def settle(request, machine):
    """Runs a test twice: with the events still waiting, and after a dream."""
    return machine.dream if request.param == "dreamed" else lambda: None
