"""The lines of a project's code that bear on a suspicion. They are masked, bounded, and never stored."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

from ...memory.anchors.anchor import KINDS, Anchor, decode
from ...memory.anchors.git import Commit, Repository, Unreadable
from ...memory.anchors.kinds import Breakage
from ...memory.anchors.reasons import breakages
from ...memory.anchors.source import UNREAD, likeliest_first, role_of
from ...memory.anchors.tree import Code
from ...memory.ledger.records import Check
from ...memory.secrets import MASK, mask, masked_value
from ...memory.wording import shorten

_MOST_ANCHORS = 3
_MOST_FILES = 2
_MOST_NAMES = 4
_BEFORE, _AFTER = 2, 5
"""The lines shown around a changed line. More follow it, because a diff puts the new lines last."""
_MASKED_AROUND = 80
"""The lines around an excerpt that are searched for secrets too, since a private key has many lines."""
_LONGEST_READ, _LONGEST_SHOWN = 2_000, 160
_TOKEN = re.compile(r"[\w+/=-]{16,}")
_DIFF = ("-c", "core.bigFileThreshold=1m", "diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv")


def excerpts(checkouts: Sequence[Path], checks: Sequence[Check]) -> dict[str, list[str]]:
    """By entry id, the lines for each check whose commit is in one of the checkouts."""
    found: dict[str, list[str]] = {}
    for folder in checkouts:
        with Repository(folder) as repository, suppress(Unreadable):
            waiting = [check for check in checks if check.id not in found]
            for name, commit in repository.commits(check.commit for check in waiting).items():
                found |= _at_commit(repository, commit.id, [one for one in waiting if one.commit == name])
    return found


def _at_commit(repository: Repository, tip: str, checks: Sequence[Check]) -> dict[str, list[str]]:
    code = Code(repository, tip)
    broken = {
        one.id: [anchor for anchor in map(decode, one.anchors) if anchor.broken and anchor.kind in KINDS]
        for one in checks
    }
    breaks = breakages(code, repository.main_line(tip), {one for some in broken.values() for one in some})

    def lines_for(anchor: Anchor) -> Iterator[str]:
        if anchor in breaks:
            yield from _in_commit(repository, _search_term(anchor), *breaks[anchor])
        elif anchor.never_held and anchor.kind in ("path", "script"):
            yield from (f"Nearest real name: {name}" for name in _nearest(code, anchor))
        yield from _mentions(code, _search_term(anchor))

    return {
        key: [
            mask(line)
            for group in dict.fromkeys(tuple(lines_for(anchor)) for anchor in anchors[:_MOST_ANCHORS])
            for line in group
        ]
        for key, anchors in broken.items()
    }


def _search_term(anchor: Anchor) -> str:
    """The part of a name that the code would contain: the end of a path, a script, or a method."""
    if anchor.kind == "path":
        return "/".join(anchor.file.rstrip("/").split("/")[-2 if anchor.file.endswith("/") else -1 :])
    name = anchor.name.rpartition(" ")[2]
    return name if "/" in name else re.split(r"\.|::", name)[-1] or name


def _in_commit(repository: Repository, term: str, commit: Commit, breakage: Breakage) -> Iterator[str]:
    """The commit's subject, what became of the anchor's file, and where it removed `term`."""
    subject = repository.run("log", "-1", "--no-show-signature", "--format=%s", commit.id, "--").strip()
    yield f"Commit {commit.id[:7]}: {_shown(_masked([subject], 0, 1)[0], term)}"
    step, edit = (f"{commit.id}^", commit.id), breakage.edit
    renamed_to = {one.path: one.renamed_to for one in breakage.edits if one.renamed_to}
    if new := renamed_to.get(edit.path):
        yield f"It renamed {edit.path} to {new}"
    elif not edit.new_blob:
        yield f"It deleted {edit.path}"
    pattern = re.sub(r"[.^$*+?()\[{|\\]", r"\\\g<0>", term)
    paths = repository.run(*_DIFF, "-z", "--name-only", "-i", f"-G{pattern}", *step).split("\0")[:-1]
    for path in likeliest_first(paths, [new or edit.path])[:_MOST_FILES]:
        both = [path, *(old for old, to in renamed_to.items() if to == path)]
        patch = repository.run(*_DIFF, f"-U{_MASKED_AROUND}", *step, "--", *both)
        lines = patch.partition("\n@@")[2].split("\n")[1:-1]
        for number in [one for one in _lines_with(term, lines) if lines[one].startswith("-")][:1]:
            start, end = max(number - _BEFORE, 0), number + _AFTER + 1
            masked = _masked([line[1:] for line in lines], start, end)
            yield f"Its diff of {path}:"
            yield from (
                line[:1] + _shown(text, term) for line, text in zip(lines[start:end], masked, strict=True)
            )


def _mentions(code: Code, term: str) -> Iterator[str]:
    """A line from each of the first few files, other than documents, that still contain `term`."""
    tip, files = code.now.commit, code.now.files
    options = ("--no-color", "--full-name", "-lzIFw", "-e", term, tip, "--")
    found = (
        name.removeprefix(f"{tip}:")
        for name in code.repository.run("grep", *options, accept=(0, 1)).split("\0")
    )
    for path in likeliest_first(one for one in found if one in files and role_of(one) != UNREAD)[
        :_MOST_FILES
    ]:
        lines = (code.repository.read(files[path]) or b"").decode(errors="replace").split("\n")
        for number in _lines_with(term, lines)[:1]:
            yield f"Still in {path}: {_shown(_masked(lines, number, number + 1)[0].strip(), term)}"


def _nearest(code: Code, anchor: Anchor) -> list[str]:
    """The scripts, or else the files and folders, whose names are most like the anchor's."""
    if anchor.kind == "script":
        scripts = {name for declared in code.now.declared(anchor.detail).values() for name in declared or ()}
        return get_close_matches(anchor.name.partition(" ")[2], scripts, _MOST_NAMES, cutoff=0)
    folder, name = posixpath.split(anchor.file.rstrip("/"))
    paths = (
        {posixpath.dirname(path) for path in code.now.files} if anchor.file.endswith("/") else code.now.files
    )
    # Comparing names is slow, so compare only those with the same folder or a similar start.
    near = [
        one for one in paths if posixpath.dirname(one) == folder or posixpath.basename(one)[:3] == name[:3]
    ]
    return get_close_matches(anchor.file, near, _MOST_NAMES, cutoff=0)


def _lines_with(term: str, lines: Sequence[str]) -> list[int]:
    word = re.compile(rf"(?<!\w){re.escape(term)}(?!\w)", re.IGNORECASE)
    return [number for number, line in enumerate(lines) if word.search(line)]


def _shown(line: str, term: str) -> str:
    """The line, or the part of a long one that contains `term`. Pass a masked line."""
    start = line.find(term) - _LONGEST_SHOWN // 2
    return shorten(f"…{line[start:]}" if start > 0 and len(line) > _LONGEST_SHOWN else line, _LONGEST_SHOWN)


def _masked(lines: Sequence[str], start: int, end: int) -> list[str]:
    """The lines from `start` to `end`, without secrets or values that look random."""
    around = lines[max(start - _MASKED_AROUND, 0) : end + _MASKED_AROUND]
    whole = mask("\n".join(line[:_LONGEST_READ] for line in around))
    masked = (mask(line[:_LONGEST_READ]) for line in lines[start:end])
    # A line that is a secret only together with its neighbours is missing from the masked whole.
    safe = (line if line in whole else MASK for line in masked)
    return [_TOKEN.sub(lambda token: masked_value(token[0], ()), line).rstrip() for line in safe]
