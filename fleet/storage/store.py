"""The interface of a storage back end: one project's records, mail, queues and logs.

All changes go through `atomically`. Claiming a task, a lock or a message is a read and a write in one change.
Writes take effect together when the change returns, so reads within the change do not see them.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol, TypeVar

from ...memory.clock import Time
from ...memory.errors import DreamfoldError

INBOX, ARCHIVE, OUTBOX, DEAD = "inbox", "inbox/archive", "outbox", "dead_letter"
PRIORITIES = ("P0", "P1", "P2", "P3")
COUNTERS = "fleet/counters"
PRESENCE = "fleet/seen", "fleet/sessions", "fleet/swept", "fleet/checked"
"""Marks of the last visit or check. Losing the latest is harmless, so they are not flushed to disk."""

Result = TypeVar("Result")


class BusyError(DreamfoldError):
    """A change timed out waiting for concurrent changes."""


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
    """True if other machines share the store. Other tools, such as `oacp`, cannot write to a server."""

    def now(self) -> Time:
        """The current time by the clock that all agents of the fleet share."""

    def atomically(self, change: Callable[[], Result], patience: float) -> Result:
        """Commit all of a change's writes or none, within `patience` seconds. `change` may be retried.

        No other change can modify a record, letter or cursor between this change's read and write of it.
        """

    def draw(self, counter: str, first: int) -> int:
        """Allocate the next number of `counter`, at least `first`. A failed change may skip a number."""

    def lowest_number(self) -> int:
        """The minimum for new ids and leases. After a data loss it rises, so that none is issued twice."""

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
        """Block until the inbox may have changed, for at most `seconds`."""

    def enqueue(self, queue: str, priority: str, number: int) -> None:
        """Add a task in the order of its number. Idempotent."""

    def dequeue(self, queue: str, priority: str, number: int) -> None: ...

    def require_depth(self, queues: Sequence[str], most: int) -> None:
        """Retry this change if a concurrent one leaves more than `most` tasks in these queues together."""

    def queued(self, queue: str) -> Iterator[int]:
        """The numbers in a queue: by priority, then oldest first."""

    def depth(self, queue: str) -> int: ...

    def append(self, log: str, text: str) -> None: ...

    def last(self, log: str, count: int) -> list[str]: ...

    def unread(self, log: str, reader: str) -> Iterator[Line]:
        """The lines after a reader's cursor."""

    def mark_read(self, log: str, reader: str, lines: list[Line]) -> None:
        """Advance a reader's cursor past `lines`, which must be its first unread lines."""
