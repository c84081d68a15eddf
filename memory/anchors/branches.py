"""Whether a branch's work has reached the default branch: by a merge, a squash or a rebase."""

from collections import defaultdict
from itertools import pairwise

from ..home import Home
from ..layout import Layer
from .git import Unreadable
from .history import History, histories_of

_SHARE_ARRIVED = 0.9
"""Of a branch's changed lines. A few are lost where conflicts are settled, or in review."""
_MOST_COMMITS = 2_000


def is_merged(home: Home, project: Layer, branch: str, commit: str) -> bool | None:
    """`commit` was checked out when the statement was made. None if no checkout here can tell."""
    answers = set()
    for history in histories_of(home, project):
        try:
            answers.add(has_merged(history, branch, commit))
        except Unreadable:
            continue
    return True if True in answers else False if False in answers else None


def has_merged(history: History, branch: str, commit: str) -> bool | None:
    repository = history.repository
    found = repository.commits([commit]).get(commit)
    tips = [tip.id for tip in repository.tips_of(branch)]
    if found and not history.is_on_line(found.id):
        if has_arrived(history, found.id):
            return True
        # The work may have been amended or rebased since, so the branch as it now stands is asked too.
        return any(not history.is_on_line(tip) and has_arrived(history, tip) for tip in tips)
    # A commit of the default branch itself is where the branch began, and says nothing of its work.
    if not tips:
        return True if found else None
    if own := [tip for tip in tips if not history.is_on_line(tip)]:
        return all(has_arrived(history, tip) for tip in own)
    return repository.was_committed_to(branch) if found else None


def has_arrived(history: History, commit: str) -> bool:
    """Whether the default branch has made a commit's changes, be it in commits of its own."""
    repository = history.repository
    if history.has(commit):
        return True
    if not (base := repository.merge_base(history.tip.id, commit)):
        return False
    edits = repository.edits([(base, commit)])[commit]
    paths = [edit.path for edit in edits]
    later = history.after(base)[-_MOST_COMMITS:]
    steps = [(parent.id, child.id) for child, parent in pairwise(later)]
    if not (edits and steps):
        return False
    made = {
        (edit.path, edit.new_blob) for step in repository.edits(steps, paths=paths).values() for edit in step
    }
    if all((edit.path, edit.new_blob) in made for edit in edits):
        return True
    wanted = _changed_lines(repository.patches([(base, commit)], paths))
    done = _changed_lines(repository.patches(steps, paths))
    arrived = sum(len(lines & done[file]) for file, lines in wanted.items())
    return arrived > 0 and arrived >= _SHARE_ARRIVED * sum(map(len, wanted.values()))


def _changed_lines(patches: str) -> defaultdict[str, set[str]]:
    """Each file's added and removed lines, with their signs."""
    lines: defaultdict[str, set[str]] = defaultdict(set)
    file, is_in_hunk = "", False
    for line in patches.split("\n"):
        if line.startswith("diff --git "):
            file, is_in_hunk = line, False
        elif line.startswith("@@"):
            is_in_hunk = True
        elif is_in_hunk and line.startswith(("+", "-")) and line[1:].strip():
            lines[file].add(line[0] + line[1:].strip())
    return lines
