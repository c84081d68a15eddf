"""The code as a witness that one statement has taken another's place."""

from collections.abc import Iterable
from functools import cache

from ..home import Home
from ..layout import Layer
from .anchor import Anchor
from .checkouts import histories_of
from .claims import claims_in
from .examine import Finding, Statement, examine
from .git import Unreadable
from .history import History

_COMMITS_BACK = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512)

Pair = tuple[str, str]
"""An old statement and a new one."""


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
            found = _findings(history, list(dict.fromkeys(text for pair in differing for text in pair)))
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


def _findings(history: History, texts: list[str]) -> dict[str, Finding]:
    line = history.line
    earlier = tuple(dict.fromkeys(line[min(back, len(line) - 1)].id for back in _COMMITS_BACK))
    return dict(zip(texts, examine(history, [Statement(text, earlier) for text in texts]), strict=True))


def _replaced(old: Finding, new: Finding) -> str:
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
