"""Checks statements against a branch: finds their anchors at the commits where they were made, and locates
those anchors at the tip. The same check can show that a new statement replaces an old one.
"""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from ..home import Home
from ..layout import Layer
from .anchor import HOLDS, KINDS, NO_ANCHORS, NOT_FOUND, STALE, UNFOUND, UNKNOWN, Anchor, decode
from .claims import claims_in
from .git import Unreadable
from .history import History, histories_of
from .kinds import ParsedStatement, key_of, kind_of
from .names import Name
from .reasons import reasons_for
from .tree import Code, Tree
from .working_tree import WorkingTree, was_added, was_removed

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
    is_new: bool = False
    """Whether this is its first check. Only then are names looked for that the code never had."""
    may_be_ahead: bool = False
    """Whether it may name things that are still to be made or fetched."""
    uncommitted: str = ""
    """The `WorkingTree.differences` of when it was recorded."""


class AnchorResult(NamedTuple):
    anchors: tuple[Anchor, ...]
    stale: str = ""

    @property
    def unfound(self) -> list[str]:
        return [anchor.name for anchor in self.anchors if anchor.kind == UNFOUND]

    @property
    def state(self) -> str:
        return STALE if self.stale else HOLDS if self.anchors and not self.unfound else UNKNOWN

    @property
    def reason(self) -> str:
        if self.unfound and not self.stale:
            return NOT_FOUND + ", ".join(_first_few([f"`{name}`" for name in self.unfound]))
        return self.stale or ("" if self.anchors else NO_ANCHORS)


def examine(history: History, statements: Sequence[CheckedStatement], since: str = "") -> list[AnchorResult]:
    """Check each statement. For one with `is_current`, only the files changed after `since` are searched."""
    if not statements:
        return []
    code = Code(history.repository, history.tip.id)
    parsed = [ParsedStatement(claims_in(statement.text)) for statement in statements]
    new = [index for index, statement in enumerate(statements) if not statement.is_current]
    code.expect(term for index in new for term in parsed[index].search_terms())
    known = [[one for one in statement.anchors if one.kind in KINDS] for statement in statements]

    by_commit = defaultdict(list)
    for index in new:
        for commit in statements[index].made_at:
            by_commit[commit].append(index)
    if by_commit:
        for tree in code.trees(history.oldest_first(by_commit)):
            for index in by_commit[tree.commit]:
                known[index] = _as_seen(parsed[index], statements[index], tree, known[index])

    edits = history.repository.edits([(since, history.tip.id)] if since else [])
    changed = {edit.path for edit in edits.get(history.tip.id, ())}
    changed_tree, working_tree = code.now.only(changed), WorkingTree(history.repository)
    code.expect(term for statement in parsed for term in statement.search_terms())
    code.expect(term for anchors in known for one in anchors for term in kind_of(one).terms_to_locate(one))
    for index, statement in enumerate(statements):
        # Search the tip too: statements are often recorded before their code is committed.
        tree = changed_tree if statement.is_current else code.now
        found = _as_seen(parsed[index], statement, tree, known[index])
        known[index] = [now for anchor in found if (now := _updated(anchor, code.now, tree, changed))]
        if statement.is_new and not (statement.is_current or statement.may_be_ahead):
            known[index] += [
                anchor
                for anchor in parsed[index].false_anchors(code.now, known[index], statement.folder)
                if not _is_uncommitted(anchor, statement, working_tree)
            ]
    statements = [
        statement._replace(stale="") if _reason_may_be_outdated(anchors, changed) else statement
        for statement, anchors in zip(statements, known, strict=True)
    ]
    results = _results(code, history, statements, known)
    return [
        _with_unfound(result, statement, one.claims.names, changed_tree if statement.is_current else code.now)
        for result, statement, one in zip(results, statements, parsed, strict=True)
    ]


def confirmed_pairs(home: Home, project: Layer, pairs: Iterable[Pair]) -> dict[Pair, str]:
    """The pairs in which the code shows that the new statement replaces the old, each with the reason.

    The caller must know that the two statements are about the same thing. Each call reads the whole project,
    so pass all pairs at once.
    """
    subjects = cache(lambda text: ParsedStatement(claims_in(text)).subjects())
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


def still_broken(anchors: Iterable[str], old_text: str, new_text: str) -> tuple[str, ...]:
    """The stored, broken anchors whose names and values are all still in the reworded text."""
    old, new = claims_in(old_text).terms(), claims_in(new_text).terms()
    broken = _broken(list(map(decode, anchors)))
    terms = ({*one.name.split(), one.detail, one.file, posixpath.basename(one.file)} & old for one in broken)
    return tuple(one.encode() for one, stated in zip(broken, terms, strict=True) if stated and stated <= new)


def _as_seen(
    parsed: ParsedStatement, statement: CheckedStatement, tree: Tree, known: list[Anchor]
) -> list[Anchor]:
    """The statement's anchors at a commit, without those that its author had already removed."""
    found = parsed.anchors_at(tree, known, statement.folder)
    return [one for one in found if one in known or not was_removed(one, statement.uncommitted)]


def _is_uncommitted(anchor: Anchor, statement: CheckedStatement, working_tree: WorkingTree) -> bool:
    """Whether uncommitted work had a missing name when the statement was made, or has it now."""
    name = anchor.name.rpartition(" ")[2]
    if was_added(anchor, statement.uncommitted) or was_removed(anchor, statement.uncommitted):
        return True
    return not kind_of(anchor).reports_value and working_tree.adds(name)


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
    if file is None:
        return None
    return Anchor(anchor.kind, anchor.name, file, anchor.detail) if file else anchor._replace(broken=True)


def _reason_may_be_outdated(anchors: list[Anchor], changed: set[str]) -> bool:
    files = tuple(anchor.file for anchor in _broken(anchors) if kind_of(anchor).reports_value)
    return bool(files) and any(path.startswith(files) for path in changed)


def _results(
    code: Code, history: History, statements: Sequence[CheckedStatement], known: list[list[Anchor]]
) -> list[AnchorResult]:
    """Each statement's result. Its earlier reason is reused if the same anchors are still broken."""
    # Drop the anchors of files that git now ignores: those may still be on the user's disk.
    missing = {one.file for anchors in known for one in _broken(anchors) if kind_of(one).can_be_untracked}
    ignored = set(filter(code.repository.is_ignored, missing))
    known = [[anchor for anchor in anchors if anchor.file not in ignored] for anchors in known]
    unexplained = [
        [] if statement.stale and _broken(statement.anchors) == _broken(anchors) else _broken(anchors)
        for statement, anchors in zip(statements, known, strict=True)
    ]
    wanted = {anchor for anchors in unexplained for anchor in anchors}
    reasons = reasons_for(code, history.line, wanted) if wanted else {}
    results = []
    for statement, anchors, to_explain in zip(statements, known, unexplained, strict=True):
        # Drop broken anchors if no commit broke any of them: they may come from unmerged work.
        is_proven = not to_explain or any(anchor in reasons for anchor in to_explain)
        kept = tuple(anchor for anchor in anchors if is_proven or not anchor.broken)
        parts = _first_few([reasons[anchor] for anchor in to_explain if anchor in reasons])
        results.append(AnchorResult(kept, ("; ".join(parts) or statement.stale) if _broken(kept) else ""))
    return results


def _with_unfound(
    result: AnchorResult, statement: CheckedStatement, names: list[Name], tree: Tree
) -> AnchorResult:
    """Add the names that have no anchor, and that `tree` lacks. A later check only removes such names."""
    stored = {anchor.name for anchor in statement.anchors if anchor.kind == UNFOUND}
    anchored = {anchor.name.rpartition(" ")[2] for anchor in result.anchors}
    unfound = dict.fromkeys(
        Anchor(UNFOUND, name.text, "")
        for name in names
        if name.is_code and name.text not in anchored
        if name.text in stored or (statement.is_new and not statement.is_current)
        if not (tree.matching(name.text.removeprefix("./")) or _has_words(tree, name))
    )
    return result._replace(anchors=(*result.anchors, *unfound))


def _has_words(tree: Tree, name: Name) -> bool:
    """Whether a file has a path as it is written, or all the parts of a name such as `Cart.add_item`."""
    return tree.mentions(name.text) if "/" in name.text else bool(tree.files_with(name.text))


def _first_few(parts: list[str]) -> list[str]:
    parts = list(dict.fromkeys(parts))
    more = len(parts) - _MOST_REASONS
    return [*parts[:_MOST_REASONS], f"and {more} more"] if more > 0 else parts


def _broken(anchors: Sequence[Anchor]) -> list[Anchor]:
    return [anchor for anchor in anchors if anchor.broken]


def _is_replaced(old: AnchorResult, new: AnchorResult) -> bool:
    """Whether the new statement keeps the old one's intact anchors, and adds one of each kind that broke."""
    if not old.stale or new.stale:
        return False
    old_keys = set(map(key_of, old.anchors))
    lost = {anchor.kind for anchor in _broken(old.anchors)}
    gained = {anchor.kind for anchor in new.anchors if key_of(anchor) not in old_keys}
    intact = {anchor.name.lower() for anchor in old.anchors if not anchor.broken}
    return lost <= gained and intact <= {anchor.name.lower() for anchor in new.anchors}
