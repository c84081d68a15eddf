"""The code as a witness that one statement has taken another's place."""

from ..home import Home
from ..layout import Layer
from .anchor import Anchor
from .checkouts import histories_of
from .claims import claims_in
from .examine import Statement, examine
from .git import Unreadable
from .history import History

_COMMITS_BACK = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512)


def code_confirms(home: Home, project: Layer, old_text: str, new_text: str) -> str:
    """Why the code says that the new statement replaces the old, or "".

    It says so when all that it has dropped of the old one is missing from the new one too, and the new one
    has something of the same kind in its place that holds. That the two speak of one thing is for the caller
    to know. This reads the whole project, so ask it about doubtful pairs only.
    """
    old, new = _specifics(old_text), _specifics(new_text)
    if not (old - new and new - old):
        return ""
    for history in histories_of(home, project):
        try:
            return _witness(history, old_text, new_text)
        except Unreadable:
            continue
    return ""


def _specifics(text: str) -> set[str]:
    claims = claims_in(text)
    return {
        *(name.text for name in claims.names),
        *(script for _, script in claims.scripts),
        *(value.text for value in claims.values),
        *(package.name for package in claims.packages),
    }


def _witness(history: History, old_text: str, new_text: str) -> str:
    line = history.line
    earlier = tuple(dict.fromkeys(line[min(back, len(line) - 1)].id for back in _COMMITS_BACK))
    old, new = examine(history, [Statement(old_text, earlier), Statement(new_text, earlier)])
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
