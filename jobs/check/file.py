"""Checks a memory file such as AGENTS.md in place, without a home. `git blame` dates each line."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

from ...memory.anchors.anchor import UNKNOWN
from ...memory.anchors.checking import CheckedStatement, examine
from ...memory.anchors.git import Repository, Unreadable
from ...memory.anchors.history import History
from ...memory.anchors.tree import Code, Tree
from ...memory.errors import InputError
from ...memory.files import Decoded, decode_text
from ...memory.limits import CURATED_BYTES
from ...memory.projects.checkout import checkout_at
from ...memory.word_lists import CHECK_PLAIN_FENCES

_MARKDOWN = MarkdownIt("commonmark").enable("table").disable("inline")
_SHARE_EXISTING = 2 / 3
"""How much of a tree or list of files must exist for it to describe the project."""
_LISTED_FILE = re.compile(
    r"[|*` ]*(?P<name>(?:\w[\w.-]*/)+(?:[\w.-]+\.[a-z]+)?|\w[\w.-]*\.[a-z]+)(?:[*`]+|(?=[ :]))"
)
_TREE_ROW = re.compile(r"(?P<branches>[\s│├└─|`+-]*)(?P<name>[^\s│├└─|`+#-]\S*)(?P<rest>.*)")


class Passage(NamedTuple):
    """A paragraph, a list item, a table's row or a line of commands."""

    line: int
    last_line: int
    text: str
    as_checked: str = ""
    """For a line of a code block: the line in its fence, or a directory tree's entry with its whole path."""


class CheckedLine(NamedTuple):
    file: str
    line: int
    last_line: int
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
                    CheckedLine(str(path), one.line, one.last_line, UNKNOWN, str(error), one.text)
                    for one in _passages(text)
                ]
                checked[path] = CheckedFile(lines, str(error))
    return {path: checked[path]._replace(warnings=file.warnings(str(path))) for path, file in files.items()}


def _check_in(top: Path | None, texts: dict[Path, str]) -> dict[Path, CheckedFile]:
    if top is None:
        raise Unreadable("the file is not in a git checkout")
    places, statements = [], []
    with Repository(top) as repository:
        history = History(repository, repository.head())
        tree = Code(repository, history.tip.id).now
        for path, text in texts.items():
            relative = _real(path).relative_to(top).as_posix()
            folder = relative.removesuffix(_real(path).name)
            written = _written_at(history, relative, text, path.stat().st_mtime)
            for passage in _with_own_files(_passages(text, tree), tree):
                commits = tuple(set(chain(*written[passage.line - 1 : passage.last_line])))
                places.append((path, passage))
                statements.append(
                    CheckedStatement(passage.as_checked or passage.text, commits, folder=folder, is_new=True)
                )
        findings = examine(history, statements)
    checked = {path: CheckedFile([]) for path in texts}
    for (path, passage), found in zip(places, findings, strict=True):
        checked[path].lines.append(
            CheckedLine(str(path), passage.line, passage.last_line, found.state, found.reason, passage.text)
        )
    return checked


def _real(path: Path) -> Path:
    """Resolve links: CLAUDE.md often links to AGENTS.md, which has the history."""
    return Path(os.path.realpath(path))


def _passages(text: str, tree: Tree | None = None) -> Iterator[Passage]:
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
            block = token.content.split("\n")
            listed = _listed_in(block, tree) if tree else {}
            for index, line in enumerate(block):
                if line.strip():
                    number = first + 2 + index
                    yield Passage(number, number, line.strip(), listed.get(index, f"```\n{line}\n```"))
        else:
            continue
        covered = end


def _with_own_files(passages: Iterable[Passage], tree: Tree) -> Iterator[Passage]:
    """In a list of files that mostly exist, write each missing one as a path in the project: `./name`."""
    for is_list, group in groupby(passages, lambda one: bool(_LISTED_FILE.match(one.text))):
        items = list(group)
        files = {one: found for one in items if is_list and (found := _LISTED_FILE.match(one.text))}
        missing = {one: found for one, found in files.items() if not tree.matching(found["name"])}
        is_own = len(files) - len(missing) >= _SHARE_EXISTING * len(files)
        for one in items:
            if one in missing and is_own and not one.as_checked.startswith("`./"):
                one = one._replace(as_checked=f"`./{missing[one]['name']}`{one.text[missing[one].end() :]}")
            yield one


def _listed_in(block: list[str], tree: Tree) -> dict[int, str]:
    """The lines of a block's directory trees, with whole paths. A tree that mostly does not exist is an
    example, or describes another project.
    """

    def existing(paths: dict[int, str]) -> int:
        return sum(bool(tree.matching(path)) for path in paths.values())

    rows = {index: row for index, line in enumerate(block) if (row := _TREE_ROW.fullmatch(line))}
    listed: dict[int, str] = {}
    for top, below in _directory_trees(rows):
        # The top line is either a folder of the project, or stands for the project itself.
        paths = max({index: top + path for index, path in below.items()}, below, key=existing)
        if existing(paths) >= _SHARE_EXISTING * len(paths):
            listed |= {index: f"`./{path}`{rows[index]['rest']}" for index, path in paths.items()}
    return listed


def _directory_trees(rows: dict[int, re.Match[str]]) -> list[tuple[str, dict[int, str]]]:
    """The top folder of each tree, and the path of each row below it."""
    trees: list[tuple[str, dict[int, str]]] = [("", {})]
    folders: list[tuple[int, str]] = []
    for index, row in rows.items():
        column, name, is_drawn = len(row["branches"]), row["name"], bool(row["branches"].strip())
        folders = [folder for folder in folders if folder[0] < column]
        if folders or is_drawn:
            path = trees[-1][1][index] = (folders[-1][1] if folders else "") + name
            if name.endswith("/") or (is_drawn and "." not in name):
                folders.append((column, path.rstrip("/") + "/"))
        elif name.endswith("/"):
            trees.append((name.removeprefix("./").lstrip("/"), {}))
            folders.append((column, ""))
    return trees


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
