"""Says what broke an anchor: the change, its commit, and the new name where git or the diff shows one."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise

from ..wording import shorten
from .anchor import COUNT, DEPENDENCY, MANAGER, PARAMETER, PATH, PLACED, SCRIPT, SETTING, SYMBOL, Anchor
from .comparing import family_of, is_declared, locks_beside, stands_in
from .finding import as_path
from .git import Commit, FileDiff, Unreadable
from .manifests import package_key
from .source import SourceFile
from .tree import Code

_FIRST_PAGE = 200
_MOST_MOVES = 4


def reasons_for(code: Code, line: Sequence[Commit], broken: set[Anchor]) -> dict[Anchor, str]:
    """`line` is the branch's states, newest first. An anchor that no commit of it broke gets no reason."""
    parents = {commit: parent.id for commit, parent in pairwise(line)}
    reasons: dict[Anchor, str] = {}
    # What moved to another file before it went is followed there, so that the last commit is the one named.
    followed = {anchor: anchor for anchor in broken}
    for _ in range(_MOST_MOVES):
        breaks = _breaks(code, line, set(followed.values()))
        steps = list({(parents[commit], commit.id) for commit, _ in breaks.values()})
        edits, moved = _edits_with_renames(code, steps), {}
        for first, anchor in followed.items():
            if anchor not in breaks:
                continue
            commit, edit = breaks[anchor]
            if anchor.kind == PATH:
                place = _renamed_to(anchor, edits[commit.id])
                change = _path_change(first, place)
            else:
                place = _moved_to(code, anchor, edits[commit.id])
                change = _change(code, anchor, edit)
            reasons[first] = f"{change} {_described(commit)}"
            if place and not (anchor.kind == PATH and code.now.has(place)):
                moved[first] = anchor._replace(file=place)
        followed = moved
    return reasons


def _edits_with_renames(code: Code, steps: list[tuple[str, str]]) -> dict[str, list[FileDiff]]:
    try:
        return code.repository.edits(steps, renames=True)
    except Unreadable:
        # Renames are told by the files' contents, some of which a clone may lack.
        return code.repository.edits(steps)


def _moved_to(code: Code, anchor: Anchor, edits: list[FileDiff]) -> str:
    if anchor.kind != SYMBOL:
        return ""
    files = {(edit.renamed_to or edit.path, edit.new_blob) for edit in edits if edit.new_blob}
    search = code.search_for(anchor.name)
    search.cover(files)
    holders = sorted(files & search.holders(anchor.name))
    return next((path for path, blob in holders if stands_in(anchor, code.source(path, blob))), "")


def _described(commit: Commit) -> str:
    return f"commit {commit.id[:7]} ({datetime.fromtimestamp(commit.time, UTC):%Y-%m-%d})"


def _breaks(code: Code, line: Sequence[Commit], broken: set[Anchor]) -> dict[Anchor, tuple[Commit, FileDiff]]:
    """The last commit that took each anchor out of its file. History is read only as far as it must be."""
    found: dict[Anchor, tuple[Commit, FileDiff]] = {}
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


def _broke(code: Code, anchor: Anchor, edit: FileDiff) -> bool:
    if anchor.kind == COUNT:
        return not (edit.old_blob and edit.new_blob)
    if anchor.kind in (PATH, MANAGER) or not edit.old_blob:
        return not edit.new_blob
    if anchor.kind in (SCRIPT, DEPENDENCY):
        return is_declared(anchor, code.declared(edit.path, edit.old_blob, family_of(anchor)) or {})
    return stands_in(anchor, code.source(edit.path, edit.old_blob))


def _renamed_to(anchor: Anchor, edits: list[FileDiff]) -> str:
    """A folder's new name is where most of its files went."""
    if not anchor.file.endswith("/"):
        return next((edit.renamed_to for edit in edits if edit.path == anchor.file), "")
    inside = [
        (edit.renamed_to, edit.path[len(anchor.file) - 1 :])
        for edit in edits
        if edit.path.startswith(anchor.file)
    ]
    places = Counter(new.removesuffix(tail) + "/" for new, tail in inside if new.endswith(tail))
    return next((place for place, files in places.items() if files * 2 > len(inside)), "")


def _path_change(anchor: Anchor, place: str) -> str:
    old = anchor.name if "*" in as_path(anchor.name) else _printable(anchor.file)
    return f"`{old}` was renamed to `{_printable(place)}` in" if place else f"`{old}` was removed in"


def _change(code: Code, anchor: Anchor, edit: FileDiff) -> str:
    """A sentence that the commit ends."""
    name, file = anchor.name, _printable(anchor.file)
    before, after = code.source(edit.path, edit.old_blob), code.source(edit.path, edit.new_blob)
    if anchor.kind == COUNT:
        return f"{file} has {code.now.counts(anchor.file)[0]} {name}, not {anchor.detail}, since"
    if anchor.kind == MANAGER:
        rival, *_ = locks_beside(anchor, code.now)
        return f"`{rival}` took the place of `{name}`: {file} was removed in"
    if anchor.kind == PARAMETER:
        return f"`{anchor.detail}` in {file} lost its parameter `{name}` in"
    if anchor.kind == SETTING and (values := code.now.source(anchor.file).values(name)):
        # A file may set one name in several places, of which the statement means one.
        value = values[min(before.values(name).index(anchor.detail), len(values) - 1)]
        return f"`{name}` in {file} is {_harmless(name, value)}, and was {anchor.detail} until"
    if anchor.kind == DEPENDENCY:
        version = (code.now.declared(family_of(anchor)).get(anchor.file) or {}).get(package_key(name))
        if anchor.detail and version:
            return f"`{name}` in {file} is at version {version}, and was at {anchor.detail} until"
        return f"the dependency `{name}` was removed from {file} in"
    runner, _, word = name.rpartition(" ")
    if new := _new_name(word, before, after, is_script=anchor.kind == SCRIPT):
        return f"`{name}` in {file} was renamed to `{f'{runner} {new}'.strip()}` in"
    return f"`{name}` was {'moved out of' if anchor.kind == PLACED else 'removed from'} {file} in"


def _new_name(name: str, before: SourceFile, after: SourceFile, *, is_script: bool) -> str:
    """A name that is new to the file, and has taken the old one's place in an otherwise equal line."""
    candidates = []
    for line in before.lines_with(name)[:5]:
        start, _, end = line.partition(name.encode())
        if start or end:
            pattern = (
                rb"^[ \t]*"
                + re.escape(start)
                + (rb"(\w+)" if name.isidentifier() and not is_script else rb"([\w:./-]+)")
                + re.escape(end)
                + rb"[ \t\r]*$"
            )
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
