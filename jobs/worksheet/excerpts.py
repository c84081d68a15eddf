"""The lines of a project's code that bear on a suspicion. They are masked, bounded, and never stored."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

from ...memory.anchors.anchor import Anchor, decode
from ...memory.anchors.git import Commit, FileDiff, Repository, Unreadable
from ...memory.anchors.reasons import _breaks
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
    broken = {one.id: [anchor for anchor in map(decode, one.anchors) if anchor.broken] for one in checks}
    breaks = _breaks(code, repository.main_line(tip), {one for some in broken.values() for one in some})

    def lines_for(anchor: Anchor) -> Iterator[str]:
        if anchor in breaks:
            yield from _in_commit(repository, _search_term(anchor), *breaks[anchor])
        else:
            yield f"`{anchor.name}` never existed."
            yield from (f"Nearest real name: {name}" for name in _nearest(code, anchor))
        yield from _mentions(code, _search_term(anchor))

    return {
        key: [
            shorten(mask(line), _LONGEST_SHOWN)
            for group in dict.fromkeys(tuple(lines_for(anchor)) for anchor in anchors[:_MOST_ANCHORS])
            for line in group
        ]
        for key, anchors in broken.items()
    }


def _search_term(anchor: Anchor) -> str:
    """The part of a name that the code would contain: a file's own name, or the last part of any other."""
    if anchor.kind == "path":
        return posixpath.basename(anchor.file.rstrip("/"))
    return [anchor.name, *re.findall(r"[\w-]+", anchor.name)][-1]


def _in_commit(repository: Repository, term: str, commit: Commit, edit: FileDiff) -> Iterator[str]:
    """The commit's subject, what became of the anchor's file, and the changes around `term`."""
    subject = repository.run("log", "-1", "--no-show-signature", "--format=%s", commit.id, "--").strip()
    yield f"Commit {commit.id[:7]}: {subject[:_LONGEST_READ]}"
    step = (f"{commit.id}^", commit.id)
    renames = repository.run(*_DIFF, "-z", "--name-status", "--diff-filter=R", *step).split("\0")
    renamed_to = dict(zip(renames[1::3], renames[2::3], strict=False))
    if new := renamed_to.get(edit.path):
        yield f"It renamed {edit.path} to {new}"
    elif not (edit.old_blob and edit.new_blob):
        yield f"It {'deleted' if edit.old_blob else 'added'} {edit.path}"
    pattern = re.sub(r"[.^$*+?()\[{|\\]", r"\\\g<0>", term)
    paths = repository.run(*_DIFF, "-z", "--name-only", "-i", f"-G{pattern}", *step).split("\0")[:-1]
    for path in sorted(paths, key=lambda path: path not in (edit.path, new))[:_MOST_FILES]:
        both = [path, *(old for old, to in renamed_to.items() if to == path)]
        patch = repository.run(*_DIFF, f"-U{_MASKED_AROUND}", *step, "--", *both)
        lines = patch.partition("\n@@")[2].split("\n")[1:-1]
        for number, line in enumerate(lines):
            if line.startswith(("-", "+")) and term.lower() in line.lower():
                start, end = max(number - _BEFORE, 0), number + _AFTER + 1
                masked = _masked([one[1:] for one in lines], start, end)
                yield f"Its diff of {path}:"
                yield from (one[:1] + text for one, text in zip(lines[start:end], masked, strict=True))
                break


def _mentions(code: Code, term: str) -> Iterator[str]:
    """A line from each of the first few files that still contain `term`."""
    tip = code.now.commit
    found = code.repository.run(
        "grep", "--no-color", "--full-name", "-lzIFw", "-e", term, tip, "--", accept=(0, 1)
    )
    paths = (name.removeprefix(f"{tip}:") for name in found.split("\0"))
    for path in islice(filter(code.now.files.__contains__, paths), _MOST_FILES):
        lines = (code.repository.read(code.now.files[path]) or b"").decode(errors="replace").split("\n")
        for number in islice((number for number, line in enumerate(lines) if term in line), 1):
            yield f"Still in {path}: {_masked(lines, number, number + 1)[0].strip()}"


def _nearest(code: Code, anchor: Anchor) -> list[str]:
    return get_close_matches(anchor.name, code.now.files, _MOST_NAMES)


def _masked(lines: Sequence[str], start: int, end: int) -> list[str]:
    """The lines from `start` to `end`, without secrets or values that look random."""
    around = lines[max(start - _MASKED_AROUND, 0) : end + _MASKED_AROUND]
    whole = mask("\n".join(line[:_LONGEST_READ] for line in around))
    masked = (mask(line[:_LONGEST_READ]) for line in lines[start:end])
    # A line that is a secret only together with its neighbours is missing from the masked whole.
    safe = (line if line in whole else MASK for line in masked)
    return [_TOKEN.sub(lambda token: masked_value(token[0], ()), line).rstrip() for line in safe]
