"""Random hand-written markdown, and a memory of one file that needs no disk."""

import codecs
import itertools

from dreamfold.memory import ids
from dreamfold.memory.attributes import Attributes
from dreamfold.memory.curated.capture import Edit, capture
from dreamfold.memory.curated.entry_blocks import shows
from dreamfold.memory.curated.locate import EntryLocator
from dreamfold.memory.curated.patch import patch
from dreamfold.memory.ledger.entries import IN_A_FILE
from dreamfold.memory.ledger.fold import State
from dreamfold.memory.ledger.records import Add, Forget, Replace, Reword, Run
from dreamfold.memory.ranks import PERSON

FILE = "projects/shop/memory/decision_log.md"
NOW = "2026-11-02T09:30:00.000000Z"

TIDY = (
    "- {}\n",
    "- {}\n",
    "- {}\n- {}\n",
    "* {}\n  {}\n",
    "- {}\n  - {}\n",
    "1. {}\n2. {}\n",
    "- [ ] {}\n",
    "\n{}\n\n",
    "\n{}\n{}\n\n",
    "\n## Build\n\n",
    "\n## Decisions\n\n",
    "\n## 2026-10-01\n\n",
    "\n### {}\n\n{}\n\n",
    "\n## {}\n\n- **Status:** {}\n- **Why:** {}\n\n",
    "\n| Name | Value |\n|---|---|\n| a | {} |\n| b | {} |\n\n",
    "\n{}:\n\n```sh\n# {}\n- x\n```\n\n",
    "\n<!-- {} -->\n\n",
    "\n> {}\n\n",
    "\nNone yet.\n\n",
    "\n---\n\n",
    "\nNever do these:\n\n- {}\n- {}\n\n",
    "\n## Avoid\n\n",
    "\n{}\n```js\na({})\n```\nand {}\n\n",
    "\nTo release:\n\n1. {}\n2. {}\n\n",
    "- {} (paths: `a/**`; until 2099-01-01)\n\n  ```yaml\n  a:\n    b: {}\n  ```\n",
)
ODD = (
    "{}",
    "{}\n",
    "{}:\n",
    "\n",
    "  \n",
    "# {}\n",
    "## {}\n",
    "===\n",
    "---\n",
    "title: x\n",
    "```\n",
    "<!--\n",
    "-->\n",
    "| {} |\n",
    "|---|\n",
    "    {}\n",
    "\t- {}\n",
    "  - {}\n",
    "• {}\n",
    "-\n",
    "- the same line\n",
    "- {} <!-- id:aaaaaaaa -->\n",
    "- 部署前必须运行迁移 {}\n",
    "- cafe\u0301\u2028{}\x0c\n",
    "**Why:** {}\n",
    "<!-- dreamfold:recent -->\n",
    "<!-- /dreamfold:recent -->\n",
)
STEPS = ("", "1. One\n2. Two", "```js\n# a\n\n\tb\n```", "```\nopen", "## A\n\n- b <!-- id:aaaaaaaa -->")
_runs = itertools.count(1)


def sentence(random):
    words = ("".join(random.choices("abcdefghiklmnoprstuvw", k=5)) for _ in range(random.randint(2, 6)))
    return " ".join(words).capitalize() + "."


def piece(random, shapes):
    shape = random.choice(shapes)
    return shape.format(*(sentence(random) for _ in range(shape.count("{}"))))


def document(random, shapes):
    return "# Log\n\n" * random.randint(0, 1) + "".join(
        piece(random, shapes) for _ in range(random.randint(1, 8))
    )


def saved(random, text):
    """The text as one editor or another saves it."""
    text = text.replace("\n", random.choice(("\n", "\n", "\r\n", "\r")))
    mark, encoding = random.choice(
        [(b"", "utf-8")] * 3 + [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")]
    )
    return mark + text.encode(encoding)


def edited(random, text, shapes):
    """The text after a person adds, deletes, rewords or moves something."""
    lines = text.splitlines(keepends=True) or [""]
    at, way = random.randrange(len(lines)), random.choice(("add", "add", "delete", "reword", "move"))
    if way == "add":
        lines.insert(at + 1, piece(random, shapes))
    elif way == "reword":
        lines[at] = lines[at].replace(".", f" {sentence(random)[:3]}.", 1)
    else:
        line = lines.pop(at)
        lines.insert(random.randint(0, len(lines)), line * (way == "move"))
    return "".join(lines)


class Memory:
    def __init__(self, runs=(), data=None):
        self.runs, self.data = list(runs), data
        self.state = State(self.runs)

    def commit(self, records):
        self.runs.append(Run(f"{next(_runs)}-a", "test", NOW, "", list(records)))
        self.state = State(self.runs)

    def capture(self, before, after):
        return capture(self.state, {FILE: Edit(before, after, NOW)})

    def save(self, data):
        """Save by hand, and return what was captured."""
        captured = self.capture(self.data, data)
        self.commit(captured.records)
        self.data = captured.put_back.get(FILE, data)
        return captured

    def patch(self):
        self.data = patch(self.state, EntryLocator(self.state), FILE, self.data)
        return self.data

    def standing(self):
        return [entry for entry in self.state.entries.values() if entry.status in IN_A_FILE]

    def change_entries(self, random):
        """Add, forget, reword or replace one entry, as a command would."""
        text, entry = sentence(random), random.choice([*self.standing(), None])
        attributes = (
            Attributes(paths=("src/*.py",), steps=random.choice(STEPS)) if text < "H" else Attributes()
        )
        new = Add(ids.derive(text), FILE, "decision", text, NOW, attributes=attributes)
        ways = [[new]]
        if entry:
            ways += [
                [Forget(entry.id, entry.digest)],
                [Reword(entry.id, text, entry.digest, by_hand=True, by=PERSON)],
                [new, Replace(entry.id, new.id, PERSON)],
            ]
        self.commit(random.choice(ways))

    def disagreements(self):
        """The lines that match no entry, and the entries that have no line."""
        found = EntryLocator(self.state).read(FILE, self.data or b"").found
        shown = {
            (entry and entry.id, (entry if shows(block, entry) else block).body) for block, entry in found
        }
        return shown ^ {(entry.id, entry.body) for entry in self.standing()}
