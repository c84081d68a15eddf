"""Collects real statements from the memory files of git repositories: `python -m bench.quality.harvest`.

No labels are needed: lines in one version of a file are distinct, and a line before and after an edit is
about the same thing. Only git is run, never a repository's code.
"""

import argparse
import json
import re
import subprocess
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from functools import cache, partial
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt
from rapidfuzz import fuzz

Row = dict[str, str]

_MEMORY_FILE = re.compile(
    r"(^|/)((CLAUDE|AGENTS|GEMINI|MEMORY)\.md|(\.serena/memories|\.claude/rules|memory-bank)/.*\.md)$"
)
_LEAST_WORDS, _MOST_CHARACTERS = 4, 700
_MOST_COMMITS = 150
_LEAST_LIKENESS = 55
_LARGEST_EDIT = 12
"""Where more lines than this changed in one place, the file was rewritten rather than edited."""
_BLOCKS = MarkdownIt().disable("inline")
_TRAILER = re.compile(r"[\w-]+-by:|🤖|https?://\S+$", re.IGNORECASE)


def statements(markdown: str, *, prose: bool = False) -> list[str]:
    """The text of each list item, and with `prose` of each paragraph too."""
    tokens = _BLOCKS.parse(markdown)
    found = [
        " ".join(token.content.split())
        for before, token in zip(tokens, tokens[2:], strict=False)
        if token.type == "inline" and (before.type == "list_item_open" or (prose and token.level == 1))
    ]
    whole = (text for text in found if not text.endswith((":", ":**")) and not text.startswith("|"))
    return [text for text in whole if len(text.split()) >= _LEAST_WORDS and len(text) <= _MOST_CHARACTERS]


def side_by_side(repository: Path) -> Iterator[Row]:
    """The statements of each memory file, in the version that has most."""
    for path, versions in _histories(repository).items():
        fullest = max(versions, key=len)
        for text in dict.fromkeys(fullest):
            yield {"path": path, "text": text}


def edits(repository: Path) -> Iterator[Row]:
    """Each line that a commit edited, before and after."""
    for path, versions in _histories(repository).items():
        for after, before in pairwise(versions):
            for old, new in _edited(before, after):
                yield {"path": path, "old": old, "new": new}


def notes(repository: Path, most: int) -> Iterator[Row]:
    """The paragraphs of the latest commit messages, oldest first."""
    log = _git(repository, "log", "--no-merges", "-1500", "--format=%cI%n%b%x00")
    found: dict[str, str] = {}
    for message in log.split("\0"):
        at, _, body = message.strip().partition("\n")
        for text in statements(body, prose=True)[:3]:
            if 8 <= len(text.split()) <= 60 and not _TRAILER.match(text) and len(found) < most:
                found.setdefault(text, at)
    for text, at in reversed(found.items()):
        yield {"path": "commit messages", "at": at, "text": text}


def _edited(before: list[str], after: list[str]) -> Iterator[tuple[str, str]]:
    for change, start, end, new_start, new_end in SequenceMatcher(None, before, after, False).get_opcodes():
        gone = [text for text in before[start:end] if text not in after]
        added = [text for text in after[new_start:new_end] if text not in before]
        if change != "replace" or not gone or not added or max(len(gone), len(added)) > _LARGEST_EDIT:
            continue
        for old in gone:
            new = max(added, key=lambda text: _likeness(old, text))
            if _likeness(old, new) >= _LEAST_LIKENESS and old == max(gone, key=lambda t: _likeness(t, new)):
                yield old, new


def _likeness(old: str, new: str) -> float:
    opening = _LEAST_LIKENESS if old.split()[:2] == new.split()[:2] else 0
    return max(fuzz.ratio(old, new), fuzz.token_set_ratio(old, new) - 10, opening)


@cache
def _histories(repository: Path) -> dict[str, list[list[str]]]:
    """For each memory file, the statements of each version, latest first."""
    histories = {}
    for path in _git(repository, "ls-tree", "-r", "--name-only", "HEAD").splitlines():
        if _MEMORY_FILE.search(path):
            log = _git(repository, "log", "--first-parent", f"-{_MOST_COMMITS}", "--format=%H", "--", path)
            histories[path] = [statements(_git(repository, "show", f"{one}:{path}")) for one in log.split()]
    return histories


def _git(repository: Path, *arguments: str) -> str:
    """The command's output, which is empty for a file that a commit does not have."""
    done = subprocess.run(["git", "-C", repository, *arguments], capture_output=True)
    return done.stdout.decode("utf-8", "replace")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.quality.harvest", description=__doc__)
    parser.add_argument("out", type=Path, help="the folder for side-by-side, edits and notes, as JSON lines")
    parser.add_argument("repositories", nargs="+", type=Path, help="clones, each named by its folder")
    parser.add_argument("--notes", type=int, default=200, help="how many commit paragraphs from each")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    sets: dict[str, Callable[[Path], Iterator[Row]]] = {
        "side-by-side": side_by_side,
        "edits": edits,
        "notes": partial(notes, most=arguments.notes),
    }
    for name, collect in sets.items():
        with open(arguments.out / f"{name}.jsonl", "w", encoding="utf-8") as file:
            for repository in arguments.repositories:
                for row in collect(repository):
                    print(json.dumps({"repo": repository.name, **row}), file=file)


if __name__ == "__main__":
    main()
