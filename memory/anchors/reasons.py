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
    parents = {commit: parent.id for commit, parent in pairwise(line)}
    reasons = {
        anchor: f"{kind_of(anchor).explain_never_held(anchor, code)} {_describe(line[0])}"
        for anchor in broken
        if anchor.never_held
    }
    # Follow an anchor that moved to another file, so that the reason names the commit that finally broke it.
    followed = {anchor: anchor for anchor in broken - reasons.keys()}
    for _ in range(_MOST_MOVES):
        breaks = breaking_commits(code, line, set(followed.values()))
        steps = list({(parents[commit], commit.id) for commit, _ in breaks.values()})
        edits, moved = _edits_with_renames(code, steps), {}
        for original, anchor in followed.items():
            if anchor not in breaks:
                continue
            commit, edit = breaks[anchor]
            kind, breakage = kind_of(anchor), Breakage(code, original, anchor, edit, edits[commit.id])
            reasons[original] = f"{kind.explain(breakage)} {_describe(commit)}"
            if file := kind.moved_to(breakage):
                moved[original] = anchor._replace(file=file)
        followed = moved
    return reasons


def _describe(commit: Commit) -> str:
    return f"commit {commit.id[:7]} ({datetime.fromtimestamp(commit.time, UTC).date()})"


def _edits_with_renames(code: Code, steps: list[tuple[str, str]]) -> dict[str, list[FileDiff]]:
    try:
        return code.repository.edits(steps, renames=True)
    except Unreadable:
        # Detecting renames needs the files' contents, which a partial clone may lack.
        return code.repository.edits(steps)


def breaking_commits(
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
