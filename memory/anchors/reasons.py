"""Finds the commit that broke each anchor, and has the anchor's kind describe the change."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise

from .anchor import Anchor
from .git import Commit, FileDiff, Unreadable
from .kinds import Breakage, kind_of
from .tree import Code

_FIRST_PAGE = 200
"""How many commits are read first. Each further page is four times as long."""
_MOST_MOVES = 4


def reasons_for(code: Code, line: Sequence[Commit], broken: set[Anchor]) -> dict[Anchor, str]:
    """The reason for each anchor that a commit in `line`, the branch's first-parent history, broke."""
    reasons = {
        anchor: kind_of(anchor).explain_never_held(anchor, code) for anchor in broken if anchor.never_held
    }
    for anchor, (commit, breakage) in breakages(code, line, broken).items():
        reasons[anchor] = f"{kind_of(anchor).explain(breakage)} {_describe(commit)}"
    return reasons


def breakages(
    code: Code, line: Sequence[Commit], broken: set[Anchor]
) -> dict[Anchor, tuple[Commit, Breakage]]:
    """The commit that finally broke each anchor, after any moves to other files, and how it did."""
    parents = {commit: parent.id for commit, parent in pairwise(line)}
    found: dict[Anchor, tuple[Commit, Breakage]] = {}
    followed = {anchor: anchor for anchor in broken if not anchor.never_held}
    for _ in range(_MOST_MOVES):
        breaks = _breaking_commits(code, line, set(followed.values()))
        steps = list({(parents[commit], commit.id) for commit, _ in breaks.values()})
        edits, moved = _edits_with_renames(code, steps), {}
        for original, anchor in followed.items():
            if anchor not in breaks:
                continue
            commit, edit = breaks[anchor]
            breakage = Breakage(code, original, anchor, edit, edits[commit.id])
            found[original] = commit, breakage
            if file := kind_of(anchor).moved_to(breakage):
                moved[original] = anchor._replace(file=file)
        followed = moved
    return found


def _describe(commit: Commit) -> str:
    return f"commit {commit.id[:7]} ({datetime.fromtimestamp(commit.time, UTC).date()})"


def _edits_with_renames(code: Code, steps: list[tuple[str, str]]) -> dict[str, list[FileDiff]]:
    try:
        return code.repository.edits(steps, renames=True)
    except Unreadable:
        # Detecting renames needs the files' contents, which a partial clone may lack.
        return code.repository.edits(steps)


def _breaking_commits(
    code: Code, line: Sequence[Commit], broken: set[Anchor]
) -> dict[Anchor, tuple[Commit, FileDiff]]:
    """The latest commit that broke each anchor in its file. Stops reading history once all are found."""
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
                        if anchor not in found and kind_of(anchor).is_broken_by(anchor, code, edit):
                            found[anchor] = commit, edit
        start, size = start + size, size * 4
    return found
