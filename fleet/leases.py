"""The right to a task or a lock for a limited time. Whoever has lost it is refused, and told why."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from ..memory import clock
from ..memory.clock import Time
from ..memory.errors import ConflictError, InputError
from .project import Fleet, Record
from .sessions import address, may_be_same
from .storage.store import Result

_RETRY_SECONDS = 0.5


@dataclass(kw_only=True)
class Leased(Record):
    holder: str = ""
    session: str = ""
    """The holder's session, if it has one."""
    until: Time = ""
    span: float = 0
    """The seconds that a renewal adds."""
    token: int = 0
    """Rises with every new lease. Whoever gives it is the holder, in any session of the holder's agent."""

    @property
    def party(self) -> str:
        return address(self.holder, self.session)

    def vacate(self) -> None:
        self.holder = self.session = self.until = ""

    def is_held(self, now: Time) -> bool:
        return bool(self.holder) and now < self.until

    def has_lapsed(self, now: Time) -> bool:
        return bool(self.holder) and now >= self.until

    def grant(self, fleet: Fleet, span: float, token: int) -> None:
        self.holder, self.session, self.token = fleet.agent, fleet.session, token
        self.extend(fleet, span)

    def extend(self, fleet: Fleet, span: float | None = None) -> None:
        if span is not None and span <= 0:
            raise InputError("a lease must last longer than 0 seconds")
        self.span = span or self.span
        self.until = clock.shift(fleet.now(), seconds=self.span)

    def require(self, fleet: Fleet, token: int | None) -> None:
        """Refuse anyone but the holder of a live lease."""
        if self.holder != fleet.agent:
            reason = f"{self.holder or 'nobody'} holds {self.name}, not {fleet.agent}"
        elif token is None and not may_be_same(self.party, fleet.party):
            raise ConflictError(
                f"another session, {self.party}, holds {self.name}",
                "nothing was written; if you took it yourself before a restart, give its --lease-id",
            )
        elif token is not None and token != self.token:
            reason = f"lease {token} on {self.name} is over; the current one is {self.token}"
        elif self.has_lapsed(fleet.now()):
            reason = f"{fleet.agent}'s lease on {self.name} expired at {clock.to_second(self.until)}"
        else:
            return
        raise ConflictError(reason, "nothing was written; take a new lease, and check what changed meanwhile")


def patiently(seconds: float, take: Callable[[], Result]) -> Result:
    """Try for a lease until one is granted. The last try's refusal, or its `None`, is the caller's."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(ConflictError):
            if taken := take():
                return taken
        time.sleep(min(_RETRY_SECONDS, seconds))
    return take()
