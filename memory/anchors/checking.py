"""Holds statements against a branch: finds their anchors where they were made, and compares them with now."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from ..home import Home
from ..layout import Layer
from .anchor import COUNT, DEPENDENCY, HOLDS, NO_ANCHORS, PATH, PLACED, SETTING, STALE, UNKNOWN, Anchor
from .claims import Claims, claims_in
from .comparing import compared, sought_for, spellings
from .finding import anchors_at, searched_for
from .git import Unreadable
from .history import History, histories_of
from .reasons import reasons_for
from .tree import Code, Tree

_MOST_REASONS = 3

_COMMITS_BACK = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512)

Pair = tuple[str, str]
"""An old statement and a new one."""


class CheckedStatement(NamedTuple):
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
    code: Code, history: History, statements: Sequence[CheckedStatement], known: list[list[Anchor]]
) -> list[AnchorResult]:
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
        findings.append(AnchorResult(kept, ("; ".join(parts) or statement.stale) if _broken(kept) else ""))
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


# The code as a witness that one statement has taken another's place.


def code_confirms(home: Home, project: Layer, old_text: str, new_text: str) -> str:
    """Why the code says that the new statement replaces the old, or ""."""
    return confirmed_pairs(home, project, [(old_text, new_text)]).get((old_text, new_text), "")


def confirmed_pairs(home: Home, project: Layer, pairs: Iterable[Pair]) -> dict[Pair, str]:
    """The pairs in which the code says that the new statement replaces the old, each with the reason.

    It says so when all that it has dropped of the old one is missing from the new one too, and the new one
    has something of the same kind in its place that holds. That the two speak of one thing is for the caller
    to know. Each call reads the whole project, so ask about all doubtful pairs together.
    """
    specifics = cache(_specifics)
    differing = [
        (old, new)
        for old, new in pairs
        if specifics(old) - specifics(new) and specifics(new) - specifics(old)
    ]
    for history in histories_of(home, project) if differing else ():
        try:
            found = _findings_for_texts(
                history, list(dict.fromkeys(text for pair in differing for text in pair))
            )
        except Unreadable:
            continue
        return {(old, new): reason for old, new in differing if (reason := _replaced(found[old], found[new]))}
    return {}


def _specifics(text: str) -> set[str]:
    claims = claims_in(text)
    return {
        *(name.text for name in claims.names),
        *(script for _, script in claims.scripts),
        *(value.text for value in claims.values),
        *(package.name for package in claims.packages),
    }


def _findings_for_texts(history: History, texts: list[str]) -> dict[str, AnchorResult]:
    line = history.line
    earlier = tuple(dict.fromkeys(line[min(back, len(line) - 1)].id for back in _COMMITS_BACK))
    return dict(
        zip(texts, examine(history, [CheckedStatement(text, earlier) for text in texts]), strict=True)
    )


def _replaced(old: AnchorResult, new: AnchorResult) -> str:
    if not old.stale or new.stale:
        return ""
    dropped = [anchor for anchor in old.anchors if anchor.broken]
    gained = [anchor for anchor in new.anchors if anchor.key not in {one.key for one in old.anchors}]
    # An old statement with a part that still holds, and that the new one leaves out, is not replaced whole.
    kept = {_subject(anchor) for anchor in old.anchors if not anchor.broken}
    is_whole = kept <= {_subject(anchor) for anchor in new.anchors}
    return old.stale if is_whole and {one.kind for one in dropped} <= {one.kind for one in gained} else ""


def _subject(anchor: Anchor) -> str:
    return anchor.name.lower()
