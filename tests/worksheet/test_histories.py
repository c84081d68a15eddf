"""Random histories of answers, hand edits and syncs on two machines."""

import os
import re
from random import Random

import pytest
from sync.remotes import settle
from worksheet.reader import FACTS, answer, learn, sections, sheet

TOPICS = ("Alpha", "Beta", "Gamma")
NAME = re.compile(r"part\d+")


class History:
    def __init__(self, seed):
        self.random, self.said, self.may_be_gone, self.day = Random(seed), set(), set(), 0

    def statement(self):
        """Each has a name of its own, and shares no word with another."""
        self.said.add(name := f"part{len(self.said)}")
        return " ".join([name, *("".join(self.random.choices("bcdfgklmnprst", k=6)) for _ in range(3))]) + "."

    def record(self, machine):
        self.day += 1
        topic = self.random.choice(("", "", *TOPICS))
        learn(machine, self.statement(), {"text": self.statement(), "topic": topic}, day=min(self.day, 28))

    def read(self, machine):
        given = sheet(machine) or sheet(machine, "--again")
        if not given or len(given["entries"]) < 4:
            return
        first, second, old, new = self.random.sample(given["entries"], 4)
        described = self.random.sample(given["entries"], 3)
        parts = {
            "combine": [
                {"entries": [first["id"], second["id"]], "text": f"{first['text']} {second['text']}"}
            ],
            "outdated": [{"old": old["id"], "new": new["id"]}],
            "describe": {row["id"]: {"topic": self.random.choice(TOPICS)} for row in described},
            "overview": [{"text": row["text"], "entries": [row["id"]]} for row in described],
        }
        chosen = {name: part for name, part in parts.items() if self.random.random() < 0.7}
        self.may_be_gone.update(NAME.findall(old["text"]) if "outdated" in chosen else ())
        answer(machine, given, **chosen)

    def edit(self, machine):
        lines = machine.read(FACTS).splitlines()
        items = [number for number, line in enumerate(lines) if line.startswith("- ")]
        if not items:
            return
        line, how = lines.pop(position := self.random.choice(items)), self.random.randrange(4)
        if how == 0:
            self.may_be_gone.update(NAME.findall(line))
        elif how == 1:
            lines.insert(position, f"- {self.statement()} {line[2:]}")
        elif how == 2:
            lines.insert(self.random.choice(items), line)
        else:
            lines += ["", *(["## Mine", ""] if "## Mine" not in lines else []), line]
        machine.write(FACTS, "\n".join(lines) + "\n")

    def undo(self, machine):
        runs = [one["run"] for one in machine.json("report", "--all") if one["command"] == "worksheet"]
        if runs:
            assert machine.run("undo", self.random.choice(runs)).code in (0, 2)

    def sync(self, machine):
        machine.sync()


@pytest.mark.parametrize("seed", range(int(os.environ.get("TEST_HISTORIES", "4"))))
def test_two_machines_converge_lose_no_words_and_show_each_line_under_its_topic(laptop, mini, seed):
    history = History(seed)
    for _ in range(4):
        history.record(laptop)
    settle(laptop, mini)
    steps = (history.record, history.read, history.read, history.edit, history.undo, history.sync)
    for _ in range(20):
        history.random.choice(steps)(history.random.choice((laptop, mini)))
    for _ in range(2):
        laptop.sync()
        mini.sync()
    settle(laptop, mini)
    entries = laptop.entries()
    assert entries == mini.entries() and laptop.dream()["run"] is None
    assert history.said - history.may_be_gone <= set(NAME.findall(laptop.read(FACTS)))
    shown = [(word, heading) for heading, words in sections(laptop).items() for word in words]
    listed = [
        (entry["text"].split()[0], entry.get("topic", "")) for entry in entries if entry["status"] == "active"
    ]
    assert len(shown) == len(listed) and {pair for pair in listed if pair[1]} <= set(shown)
