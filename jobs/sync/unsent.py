"""What a sync leaves behind: notes travel only once a dream has filed them."""

from ...memory.home import Home
from ..change import looking


def unsent(home: Home) -> int:
    """How many waiting notes the other machines will get after the next dream and sync."""
    change = looking(home)
    waiting = (event for event in change.scan().events if not event.is_from_transcript)
    return sum(event.project not in change.private for event in waiting)
