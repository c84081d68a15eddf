"""How strong an entry's claim to a place in the start brief is. The lower the number, the stronger."""

from ..ranks import PERSON
from .view import View

PINNED, PERSONS_RULE, RECORDED_RULE, ORDINARY, SCOPED, STALE = range(6)
IMPORTER = "import"
"""The agent that imported statements are recorded under. Their `ref` is the file that they came from."""


def standing_of(view: View) -> int:
    if view.attributes.pinned:
        return PINNED
    if view.stale:
        return STALE
    if view.attributes.paths:
        return SCOPED
    if view.kind != "rule":
        return ORDINARY
    if view.rank == PERSON:
        return PERSONS_RULE
    # An import brings rules by the hundred, whereas a recorded one was worth saying in some session.
    return ORDINARY if view.agents == (IMPORTER,) else RECORDED_RULE
