"""When each line of a file was written.

A fresh clone's files were all saved today, which would let them outdate whatever was learned before.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path

from ...memory import clock
from ...memory.anchors.git import Commit, Repository, Unreadable
from ...memory.clock import Time
from ...memory.projects.checkout import find_checkout


class History:
    def __init__(self, file: Path, data: bytes) -> None:
        file = Path(os.path.realpath(file))
        self._saved = clock.from_epoch(file.stat().st_mtime)
        self._head = ""
        self._commits: dict[int, Commit] = {}
        if checkout := find_checkout(file.parent):
            with suppress(Unreadable), Repository(checkout.top) as repository:
                self._head = repository.head().id
                self._commits = _blame(
                    repository, self._head, file.relative_to(checkout.top).as_posix(), data
                )

    def written(self, lines: Iterable[int]) -> tuple[Time, str]:
        """The time and commit of the newest of these lines. An uncommitted one is as old as the last save."""
        found = [self._commits.get(number) for number in lines or self._commits]
        commits = [commit for commit in found if commit]
        if not commits or len(commits) < len(found):
            return self._saved, self._head
        newest = max(commits, key=lambda commit: commit.time)
        return clock.from_epoch(newest.time), newest.id


def _blame(repository: Repository, head: str, path: str, data: bytes) -> dict[int, Commit]:
    """The commit of each line that is the same on disk as in `head`."""
    blamed = repository.blame(head, path)
    commits = repository.commits(blamed)
    committed = os.fsencode(repository.run("cat-file", "blob", f"{head}:{path}"))
    old, new = ([line.strip() for line in text.split(b"\n")] for text in (committed, data))
    same = [(0, 0, len(new))] if old == new else SequenceMatcher(None, old, new, False).get_matching_blocks()
    return {
        start_new + offset: commits[commit]
        for start_old, start_new, size in same
        for offset, commit in enumerate(blamed[start_old : start_old + size])
        if commit in commits
    }
