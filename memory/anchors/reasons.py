"""Says what broke an anchor: the change, its commit, and the new name where git or the diff shows one."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise

from ..wording import shorten
from .anchor import DEPENDENCY, PATH, PLACED, SCRIPT, SETTING, Anchor
from .comparing import family_of, is_declared, stands_in
from .git import Commit, Edit
from .manifests import package_key
from .source import Source
from .tree import Code

_FIRST_PAGE = 200


def reasons_for(code: Code, line: Sequence[Commit], broken: set[Anchor]) -> dict[Anchor, str]:
    """`line` is the branch's states, newest first."""
    breaks = _breaks(code, line, broken)
    parents = {commit: parent.id for commit, parent in pairwise(line)}
    removals = {commit for anchor, (commit, _) in breaks.items() if anchor.kind == PATH}
    renames = code.repository.edits([(parents[commit], commit.id) for commit in removals], renames=True)
    reasons = {}
    for anchor in broken:
        if anchor not in breaks:
            reasons[anchor] = f"`{anchor.name}` is not in the code at {_described(line[0])}"
            continue
        commit, edit = breaks[anchor]
        change = (
            _path_change(code, anchor, renames[commit.id])
            if anchor.kind == PATH
            else _change(code, anchor, edit)
        )
        reasons[anchor] = f"{change} in {_described(commit)}"
    return reasons


def _described(commit: Commit) -> str:
    return f"commit {commit.id[:7]} ({datetime.fromtimestamp(commit.time, UTC):%Y-%m-%d})"


def _breaks(code: Code, line: Sequence[Commit], broken: set[Anchor]) -> dict[Anchor, tuple[Commit, Edit]]:
    """The last commit that took each anchor out of its file. History is read only as far as it must be."""
    found: dict[Anchor, tuple[Commit, Edit]] = {}
    start, size = 0, _FIRST_PAGE
    while start < len(line) - 1 and (left := broken - found.keys()):
        by_file = defaultdict(list)
        for anchor in left:
            by_file[anchor.file].append(anchor)
        page = line[start : start + size + 1]
        steps = [(parent.id, commit.id) for commit, parent in pairwise(page)]
        edits = code.repository.edits(steps, paths=sorted(by_file))
        folders = [file for file in by_file if file.endswith("/")]
        for commit in page[:-1]:
            for edit in edits[commit.id]:
                for file in (edit.path, *(folder for folder in folders if edit.path.startswith(folder))):
                    for anchor in by_file.get(file, ()):
                        if anchor not in found and _broke(code, anchor, edit):
                            found[anchor] = commit, edit
        start, size = start + size, size * 4
    return found


def _broke(code: Code, anchor: Anchor, edit: Edit) -> bool:
    if anchor.kind == PATH or not edit.old_blob:
        return not edit.new_blob
    if anchor.kind in (SCRIPT, DEPENDENCY):
        return is_declared(anchor, code.declared(edit.path, edit.old_blob, family_of(anchor)) or {})
    return stands_in(anchor, code.source(edit.path, edit.old_blob))


def _path_change(code: Code, anchor: Anchor, edits: list[Edit]) -> str:
    is_folder = anchor.file.endswith("/")
    gone = [
        edit
        for edit in edits
        if edit.path == anchor.file or (is_folder and edit.path.startswith(anchor.file))
    ]
    if is_folder:
        tails = [(edit.renamed_to, edit.path[len(anchor.file) - 1 :]) for edit in gone]
        places = [new.removesuffix(tail) + "/" for new, tail in tails if new.endswith(tail)]
    else:
        places = [edit.renamed_to for edit in gone if edit.renamed_to]
    new = max(places, key=places.count, default="")
    if new and places.count(new) * 2 > len(gone):
        return f"`{_printable(anchor.file)}` was renamed to `{_printable(new)}`"
    return f"`{anchor.name if code.now.has(anchor.file) else _printable(anchor.file)}` was removed"


def _change(code: Code, anchor: Anchor, edit: Edit) -> str:
    name, file = anchor.name, _printable(anchor.file)
    if anchor.kind == SETTING and (values := code.now.source(anchor.file).values(name)):
        before = code.source(edit.path, edit.old_blob).values(name)
        value = next((value for value in values if value not in before), values[0])
        return f"`{name}` in {file} changed from {anchor.detail} to {_harmless(name, value)}"
    if anchor.kind == DEPENDENCY:
        manifests = code.now.declared(family_of(anchor))
        version = (manifests.get(anchor.file) or {}).get(package_key(name))
        if anchor.detail and version:
            return f"`{name}` in {file} went from version {anchor.detail} to {version}"
        return f"the dependency `{name}` was removed from {file}"
    runner, _, word = name.rpartition(" ")
    if new := _new_name(word, code.source(edit.path, edit.old_blob), code.source(edit.path, edit.new_blob)):
        return f"`{name}` in {file} was renamed to `{f'{runner} {new}'.strip()}`"
    return f"`{name}` was {'moved out of' if anchor.kind == PLACED else 'removed from'} {file}"


def _new_name(name: str, before: Source, after: Source) -> str:
    """A name that is new to the file, and has taken the old one's place in an otherwise equal line."""
    candidates = []
    for line in before.lines_with(name)[:5]:
        start, _, end = line.partition(name.encode())
        if start or end:
            pattern = rb"^[ \t]*" + re.escape(start) + rb"([\w:./-]+)" + re.escape(end) + rb"[ \t\r]*$"
            found = {word.decode() for word in re.findall(pattern, after.data, re.MULTILINE)}
            candidates.append([word for word in found if not before.lines_with(word)])
    names = {words[0] for words in candidates if len(words) == 1}
    return _harmless(name, names.pop()) if len(names) == 1 else ""


def _harmless(name: str, value: str) -> str:
    """Text from the code, which is about to enter the ledger and be synced."""
    if not re.fullmatch(r"[\d.]{1,8}|[A-Za-z_]{1,12}", value) or re.search(
        "pass|secret|token|key", name, re.I
    ):
        from ..secrets import mask

        value = mask(f'{name} = "{value}"').partition(" = ")[2].strip('"')
    return _printable(value)


def _printable(text: str) -> str:
    text = os.fsencode(text).decode(errors="replace")
    return shorten("".join(letter if letter.isprintable() and letter != "`" else "?" for letter in text), 120)
