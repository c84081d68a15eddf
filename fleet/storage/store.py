"""What a back end keeps for one project: records, mail, queues and logs, all changed through `atomically`.

Every claim in the fleet (a task, a lock, a message, a version) is a read and a write inside one change.
Writes take effect together when the change returns, so reads within it do not see them.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol, TypeVar

from ...memory.clock import Time
from ...memory.errors import DreamfoldError

INBOX, ARCHIVE, OUTBOX, DEAD = "inbox", "inbox/archive", "outbox", "dead_letter"
PRIORITIES = ("P0", "P1", "P2", "P3")
COUNTERS = "fleet/counters"
PRESENCE = "fleet/seen", "fleet/sessions", "fleet/swept"
"""Who was here when. Losing the last of these changes does no harm, so they are not flushed to disk."""

Result = TypeVar("Result")


class BusyError(DreamfoldError):
    """Others kept a change from being made in time."""


class Letter(NamedTuple):
    """A message as it is stored. Its bytes are never rewritten: they may be signed."""

    agent: str
    folder: str
    name: str
    data: bytes
    arrived: Time
    position: str = ""


class Line(NamedTuple):
    position: str
    text: str


class Store(Protocol):
    is_server: bool
    """Other machines share it, and no other tool puts messages in it."""

    def now(self) -> Time:
        """The one clock that every agent of the fleet shares."""

    def atomically(self, change: Callable[[], Result], patience: float) -> Result:
        """Make all of a change's writes or none, within `patience` seconds. It may be run more than once.

        No other change comes between its reading and its writing of one record, letter or cursor.
        """

    def draw(self, counter: str, first: int) -> int:
        """A number from `first` up that no other change gets. A change that fails may leave a gap."""

    def lowest_number(self) -> int:
        """A number above every id and lease that was issued and that the store may have forgotten."""

    def read(self, folder: str, name: str) -> str | None: ...

    def read_all(self, folder: str) -> dict[str, str]:
        """A folder's records, in the order of their names."""

    def names(self, folder: str) -> list[str]: ...

    def write(self, folder: str, name: str, text: str) -> None: ...

    def remove(self, folder: str, name: str) -> None: ...

    def mailboxes(self) -> list[str]: ...

    def make_mailbox(self, agent: str) -> None: ...

    def letters(self, agent: str, folder: str, wanted: Callable[[str], bool] = bool) -> list[Letter]:
        """The letters in a folder whose names are `wanted`."""

    def deliver(self, agent: str, folder: str, name: str, text: str) -> None: ...

    def move(self, letter: Letter, folder: str) -> None: ...

    def discard(self, letter: Letter) -> None: ...

    def pause(self, agent: str, seconds: float) -> None:
        """Wait until it is worth looking at the inbox again, and no longer than `seconds`."""

    def enqueue(self, queue: str, priority: str, number: int, limit: int) -> None:
        """The change is made only while the queue holds fewer than `limit`, as the caller has seen it do."""

    def dequeue(self, queue: str, priority: str, number: int) -> None: ...

    def refill(self, queue: str, priority: str, numbers: Sequence[int]) -> None:
        """Put back a queue's entries of one priority. `numbers` are all of them, lowest first."""

    def queued(self, queue: str) -> Iterator[int]:
        """The numbers in a queue: by priority, then oldest first."""

    def depth(self, queue: str) -> int: ...

    def append(self, log: str, text: str) -> None: ...

    def last(self, log: str, count: int) -> list[str]: ...

    def unread(self, log: str, reader: str) -> Iterator[Line]:
        """The lines after a reader's cursor."""

    def mark_read(self, log: str, reader: str, lines: list[Line]) -> None:
        """Move a reader's cursor past these, the first of its unread lines."""
