"""Checks a memory file such as AGENTS.md in place, without a home. `git blame` dates each line."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

from ...memory.anchors.anchor import UNKNOWN
from ...memory.anchors.checking import CheckedStatement, examine
from ...memory.anchors.git import Repository, Unreadable
from ...memory.anchors.history import History
from ...memory.errors import InputError
from ...memory.files import Decoded, decode_text
from ...memory.limits import CURATED_BYTES
from ...memory.projects.checkout import checkout_at
from ...memory.word_lists import CHECK_PLAIN_FENCES

_MARKDOWN = MarkdownIt("commonmark").enable("table").disable("inline")


class Passage(NamedTuple):
    """A paragraph, a list item, a table's row or a line of commands."""

    line: int
    last_line: int
    text: str


class CheckedLine(NamedTuple):
    file: str
    line: int
    state: str
    reason: str
    text: str

    def as_json(self) -> dict[str, object]:
        return {"id": f"{self.file}:{self.line}", **self._asdict()}


class CheckedFile(NamedTuple):
    lines: list[CheckedLine]
    obstacle: str = ""
    """Why the file could not be checked, or ""."""
    warnings: Sequence[str] = ()


def check_files(paths: Sequence[Path]) -> dict[Path, CheckedFile]:
    """Check `paths` against HEAD, not the default branch, so that CI fails on the change that broke them."""
    files = {path: _read(path) for path in paths}
    by_checkout: dict[Path | None, dict[Path, str]] = defaultdict(dict)
    for path, file in files.items():
        by_checkout[next(filter(checkout_at, _real(path).parents), None)][path] = file.text
    checked: dict[Path, CheckedFile] = {}
    for top, texts in by_checkout.items():
        try:
            checked |= _check_in(top, texts)
        except Unreadable as error:
            for path, text in texts.items():
                lines = [
                    CheckedLine(str(path), one.line, UNKNOWN, str(error), one.text) for one in _passages(text)
                ]
                checked[path] = CheckedFile(lines, str(error))
    return {path: checked[path]._replace(warnings=file.warnings(str(path))) for path, file in files.items()}


def _check_in(top: Path | None, texts: dict[Path, str]) -> dict[Path, CheckedFile]:
    if top is None:
        raise Unreadable("the file is not in a git checkout")
    places, statements = [], []
    with Repository(top) as repository:
        history = History(repository, repository.head())
        for path, text in texts.items():
            relative = _real(path).relative_to(top).as_posix()
            folder = relative.removesuffix(_real(path).name)
            written = _written_at(history, relative, text, path.stat().st_mtime)
            for passage in _passages(text):
                commits = tuple(set(chain(*written[passage.line - 1 : passage.last_line])))
                places.append((path, passage))
                statements.append(CheckedStatement(passage.text, commits, folder=folder))
        findings = examine(history, statements)
    checked = {path: CheckedFile([]) for path in texts}
    for (path, passage), found in zip(places, findings, strict=True):
        checked[path].lines.append(
            CheckedLine(str(path), passage.line, found.state, found.reason, passage.text)
        )
    return checked


def _real(path: Path) -> Path:
    """Resolve links: CLAUDE.md often links to AGENTS.md, which has the history."""
    return Path(os.path.realpath(path))


def _passages(text: str) -> Iterator[Passage]:
    """Split markdown into passages. Source code blocks are skipped: their names are mostly made up."""
    lines, covered = text.split("\n"), 0
    for token in _MARKDOWN.parse(text):
        if not token.map or token.map[0] < covered:
            continue
        first, end = token.map
        if token.type == "tr_open":
            yield Passage(first + 1, end, lines[first].strip())
        elif token.type == "inline":
            yield Passage(first + 1, end, " ".join(token.content.split()))
        elif token.type == "fence" and token.info.strip().lower() in CHECK_PLAIN_FENCES:
            numbered = enumerate(token.content.split("\n"), first + 2)
            yield from (Passage(number, number, line.strip()) for number, line in numbered if line.strip())
        else:
            continue
        covered = end


def _read(path: Path) -> Decoded:
    if not path.is_file():
        raise InputError(f"{path} is not a file" if path.exists() else f"there is no file {path}")
    if path.stat().st_size > CURATED_BYTES or "\0" in (file := decode_text(path.read_bytes())).text:
        raise InputError(f"{path} is not a memory file: it is binary or very large")
    return file


def _written_at(history: History, path: str, text: str, saved: float) -> list[tuple[str, ...]]:
    """The commits at which each line of `text` was written. Uncommitted lines are dated by `saved`.

    Blame runs on the committed version: on the working copy, git would run the project's filters.
    """
    repository, lines = history.repository, text.split("\n")
    commits = [history.from_time(saved)] * len(lines)
    if blob := repository.files(history.tip.id).get(path):
        committed = decode_text(repository.read(blob) or b"").text.split("\n")
        blamed = [(commit,) for commit in repository.blame(history.tip.id, path)]
        for old, new, size in SequenceMatcher(None, committed, lines).get_matching_blocks():
            same = blamed[old : old + size]
            commits[new : new + len(same)] = same
    return commits
