"""Holds statements against a branch: finds their anchors where they were made, and compares them with now."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from .anchor import COUNT, DEPENDENCY, HOLDS, NO_ANCHORS, PATH, PLACED, SETTING, STALE, UNKNOWN, Anchor
from .claims import Claims, claims_in
from .comparing import compared, sought_for, spellings
from .finding import anchors_at, searched_for
from .history import History
from .reasons import reasons_for
from .tree import Code, Tree

_MOST_REASONS = 3


class Statement(NamedTuple):
    text: str
    made_at: tuple[str, ...] = ()
    """Commits at which it is taken to have been true."""
    anchors: tuple[Anchor, ...] = ()
    """Those that an earlier check found."""
    stale: str = ""
    """The reason that an earlier check gave."""
    is_current: bool = False
    """The earlier check was at the commit that `examine` is given as `since`."""
    folder: str = ""
    """The folder of the file that it stands in, with its slash."""


class Finding(NamedTuple):
    anchors: tuple[Anchor, ...]
    stale: str = ""

    @property
    def state(self) -> str:
        return STALE if self.stale else HOLDS if self.anchors else UNKNOWN

    @property
    def reason(self) -> str:
        return self.stale or ("" if self.anchors else NO_ANCHORS)


def examine(history: History, statements: Sequence[Statement], since: str = "") -> list[Finding]:
    """For a statement that is current, only the files that changed after `since` are read."""
    if not statements:
        return []
    code = Code(history.repository, history.tip.id)
    claims = [claims_in(statement.text) for statement in statements]
    new = [place for place, statement in enumerate(statements) if not statement.is_current]
    code.expect(name for place in new for name in _looked_for(claims[place]))
    known = [list(statement.anchors) for statement in statements]

    by_commit = defaultdict(list)
    for place in new:
        for commit in statements[place].made_at:
            by_commit[commit].append(place)
    for tree in code.trees(history.oldest_first(by_commit)) if by_commit else ():
        for place in by_commit[tree.commit]:
            known[place] = anchors_at(tree, claims[place], known[place], statements[place].folder)

    edits = history.repository.edits([(since, history.tip.id)] if since else [])
    paths = {edit.path for edit in edits.get(history.tip.id, ())}
    changed = code.now.only(paths)
    code.expect(name for claim in claims for name in _looked_for(claim))
    code.expect(name for anchors in known for anchor in anchors for name in sought_for(anchor))
    for place, statement in enumerate(statements):
        # Much is recorded before it is committed, so a name that has come since is an anchor from here on.
        tree = changed if statement.is_current else code.now
        found = anchors_at(tree, claims[place], known[place], statement.folder)
        now = (_brought_up_to_date(anchor, code.now, tree, paths) for anchor in found)
        known[place] = [anchor for anchor in now if anchor]
    # The reason for a changed value gives the present one, so it lasts only while the file stays as it is.
    statements = [
        statement._replace(stale="")
        if any(_may_have_new_value(anchor, paths) for anchor in anchors)
        else statement
        for statement, anchors in zip(statements, known, strict=True)
    ]
    return _findings(code, history, statements, known)


def _may_have_new_value(anchor: Anchor, changed: set[str]) -> bool:
    is_value = anchor.broken and anchor.kind in (SETTING, DEPENDENCY, COUNT)
    return is_value and any(path.startswith(anchor.file) for path in changed)


def _looked_for(claims: Claims) -> list[str]:
    return [spelling for name in searched_for(claims) for spelling in spellings(name)]


def _brought_up_to_date(anchor: Anchor, now: Tree, searched: Tree, changed: set[str]) -> Anchor | None:
    is_untouched = anchor.file not in changed and not anchor.file.endswith("/")
    if searched is not now and is_untouched and not anchor.broken:
        return anchor
    return compared(anchor, now, searched)


def _findings(
    code: Code, history: History, statements: Sequence[Statement], known: list[list[Anchor]]
) -> list[Finding]:
    # A file that git now ignores has left the repository, but not the user's disk.
    missing = {anchor.file for anchors in known for anchor in _broken(anchors) if anchor.kind == PATH}
    ignored = code.now.ignored(sorted(missing))
    known = [[anchor for anchor in anchors if anchor.file not in ignored] for anchors in known]
    unexplained = [
        [] if statement.stale and _broken(statement.anchors) == _broken(anchors) else _to_tell(anchors)
        for statement, anchors in zip(statements, known, strict=True)
    ]
    wanted = {anchor for anchors in unexplained for anchor in anchors}
    reasons = reasons_for(code, history.line, wanted) if wanted else {}
    findings = []
    for statement, anchors, told in zip(statements, known, unexplained, strict=True):
        # With no commit that took it away, it may be work that has not reached this branch.
        is_proven = not told or any(anchor in reasons for anchor in told)
        kept = tuple(anchor for anchor in anchors if is_proven or not anchor.broken)
        parts = list(dict.fromkeys(reasons[anchor] for anchor in told if anchor in reasons))
        if len(parts) > _MOST_REASONS:
            parts[_MOST_REASONS:] = [f"and {len(parts) - _MOST_REASONS} more"]
        findings.append(Finding(kept, ("; ".join(parts) or statement.stale) if _broken(kept) else ""))
    return findings


def _broken(anchors: Sequence[Anchor]) -> list[Anchor]:
    return [anchor for anchor in anchors if anchor.broken]


def _to_tell(anchors: list[Anchor]) -> list[Anchor]:
    """The broken anchors, but for those that follow from another."""
    broken = _broken(anchors)
    causes = {
        anchor.file if anchor.kind == PATH else anchor.name for anchor in broken if anchor.kind != PLACED
    }
    return [
        anchor for anchor in broken if anchor.kind != PLACED or causes.isdisjoint((anchor.name, anchor.file))
    ]
