"""Checks statements against a branch: finds their anchors at the commits where they were made, and locates
those anchors at the tip. The same check can show that a new statement replaces an old one.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from ..home import Home
from ..layout import Layer
from .anchor import HOLDS, NO_ANCHORS, STALE, UNKNOWN, Anchor
from .claims import claims_in
from .git import Unreadable
from .history import History, histories_of
from .kinds import ParsedStatement, key_of, kind_of
from .reasons import reasons_for
from .tree import Code, Tree

_MOST_REASONS = 3
_COMMITS_BACK = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512)
"""A statement with no commit of its own is checked at each of these distances behind the tip."""

Pair = tuple[str, str]
"""The texts of an older statement and of a newer one that might replace it."""


class CheckedStatement(NamedTuple):
    text: str
    made_at: tuple[str, ...] = ()
    """The commits at which the statement is assumed to have been true."""
    anchors: tuple[Anchor, ...] = ()
    """The anchors that an earlier check found."""
    stale: str = ""
    """The reason that an earlier check gave."""
    is_current: bool = False
    """Whether the earlier check ran at the commit that `examine` gets as `since`."""
    folder: str = ""
    """The folder of the statement's memory file, with a trailing slash."""


class AnchorResult(NamedTuple):
    anchors: tuple[Anchor, ...]
    stale: str = ""

    @property
    def state(self) -> str:
        return STALE if self.stale else HOLDS if self.anchors else UNKNOWN

    @property
    def reason(self) -> str:
        return self.stale or ("" if self.anchors else NO_ANCHORS)


def examine(history: History, statements: Sequence[CheckedStatement], since: str = "") -> list[AnchorResult]:
    """Check each statement. For one with `is_current`, only the files changed after `since` are searched."""
    if not statements:
        return []
    code = Code(history.repository, history.tip.id)
    parsed = [ParsedStatement(claims_in(statement.text)) for statement in statements]
    new = [index for index, statement in enumerate(statements) if not statement.is_current]
    code.expect(term for index in new for term in parsed[index].search_terms())
    known = [list(statement.anchors) for statement in statements]

    by_commit = defaultdict(list)
    for index in new:
        for commit in statements[index].made_at:
            by_commit[commit].append(index)
    if by_commit:
        for tree in code.trees(history.oldest_first(by_commit)):
            for index in by_commit[tree.commit]:
                known[index] = parsed[index].anchors_at(tree, known[index], statements[index].folder)

    edits = history.repository.edits([(since, history.tip.id)] if since else [])
    changed = {edit.path for edit in edits.get(history.tip.id, ())}
    changed_tree = code.now.only(changed)
    code.expect(term for statement in parsed for term in statement.search_terms())
    code.expect(term for anchors in known for one in anchors for term in kind_of(one).terms_to_locate(one))
    for index, statement in enumerate(statements):
        # Search the tip too: statements are often recorded before their code is committed.
        tree = changed_tree if statement.is_current else code.now
        found = parsed[index].anchors_at(tree, known[index], statement.folder)
        known[index] = [now for anchor in found if (now := _updated(anchor, code.now, tree, changed))]
    statements = [
        statement._replace(stale="") if _reason_may_be_outdated(anchors, changed) else statement
        for statement, anchors in zip(statements, known, strict=True)
    ]
    return _results(code, history, statements, known)


def confirmed_pairs(home: Home, project: Layer, pairs: Iterable[Pair]) -> dict[Pair, str]:
    """The pairs in which the code shows that the new statement replaces the old, each with the reason.

    The caller must know that the two statements are about the same thing. Each call reads the whole project,
    so pass all pairs at once.
    """
    subjects = cache(_subjects)
    differing = [
        (old, new) for old, new in pairs if subjects(old) - subjects(new) and subjects(new) - subjects(old)
    ]
    if not differing:
        return {}
    texts = list(dict.fromkeys(text for pair in differing for text in pair))
    for history in histories_of(home, project):
        try:
            line = history.line
            earlier = tuple(dict.fromkeys(line[min(back, len(line) - 1)].id for back in _COMMITS_BACK))
            results = examine(history, [CheckedStatement(text, earlier) for text in texts])
        except Unreadable:
            continue
        found = dict(zip(texts, results, strict=True))
        return {
            (old, new): found[old].stale for old, new in differing if _is_replaced(found[old], found[new])
        }
    return {}


def _updated(anchor: Anchor, now: Tree, searched: Tree, changed: set[str]) -> Anchor | None:
    """The anchor with its current file, or marked broken. None if it is ambiguous and must be dropped."""
    is_untouched = anchor.file not in changed and not anchor.file.endswith("/")
    if searched is not now and is_untouched and not anchor.broken:
        return anchor
    kind = kind_of(anchor)
    if kind.reads_file and now.source(anchor.file).is_unread:
        return anchor
    # Only a changed file can have repaired an anchor that was already broken.
    file = kind.locate(anchor, now, searched if anchor.broken else now)
    return None if file is None else anchor._replace(file=file or anchor.file, broken=not file)


def _reason_may_be_outdated(anchors: list[Anchor], changed: set[str]) -> bool:
    files = tuple(anchor.file for anchor in _broken(anchors) if kind_of(anchor).reports_value)
    return bool(files) and any(path.startswith(files) for path in changed)


def _results(
    code: Code, history: History, statements: Sequence[CheckedStatement], known: list[list[Anchor]]
) -> list[AnchorResult]:
    """Each statement's result. Its earlier reason is reused if the same anchors are still broken."""
    # Drop the anchors of files that git now ignores: those may still be on the user's disk.
    missing = {one.file for anchors in known for one in _broken(anchors) if kind_of(one).can_be_untracked}
    ignored = set(filter(code.now.is_ignored, missing))
    known = [[anchor for anchor in anchors if anchor.file not in ignored] for anchors in known]
    unexplained = [
        [] if statement.stale and _broken(statement.anchors) == _broken(anchors) else _to_explain(anchors)
        for statement, anchors in zip(statements, known, strict=True)
    ]
    wanted = {anchor for anchors in unexplained for anchor in anchors}
    reasons = reasons_for(code, history.line, wanted) if wanted else {}
    results = []
    for statement, anchors, to_explain in zip(statements, known, unexplained, strict=True):
        # Drop broken anchors if no commit broke any of them: they may come from unmerged work.
        is_proven = not to_explain or any(anchor in reasons for anchor in to_explain)
        kept = tuple(anchor for anchor in anchors if is_proven or not anchor.broken)
        parts = list(dict.fromkeys(reasons[anchor] for anchor in to_explain if anchor in reasons))
        if len(parts) > _MOST_REASONS:
            parts[_MOST_REASONS:] = [f"and {len(parts) - _MOST_REASONS} more"]
        results.append(AnchorResult(kept, ("; ".join(parts) or statement.stale) if _broken(kept) else ""))
    return results


def _broken(anchors: Sequence[Anchor]) -> list[Anchor]:
    return [anchor for anchor in anchors if anchor.broken]


def _to_explain(anchors: list[Anchor]) -> list[Anchor]:
    broken = _broken(anchors)
    return [anchor for anchor in broken if not kind_of(anchor).is_explained_by(anchor, broken)]


def _subjects(text: str) -> set[str]:
    return ParsedStatement(claims_in(text)).subjects()


def _is_replaced(old: AnchorResult, new: AnchorResult) -> bool:
    """Whether the new statement keeps the old one's intact anchors, and adds one of each kind that broke."""
    if not old.stale or new.stale:
        return False
    old_keys = set(map(key_of, old.anchors))
    lost = {anchor.kind for anchor in _broken(old.anchors)}
    gained = {anchor.kind for anchor in new.anchors if key_of(anchor) not in old_keys}
    intact = {anchor.name.lower() for anchor in old.anchors if not anchor.broken}
    return lost <= gained and intact <= {anchor.name.lower() for anchor in new.anchors}
