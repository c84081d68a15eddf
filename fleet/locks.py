"""Leases, named locks, and the shared text segments that locks protect.

A write to a segment must name the segment's current version. While the lock with the same name is held, only
its holder can write. A holder whose lease expired cannot write until it acquires or releases the lock again.
"""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from ..memory import clock, ids
from ..memory.clock import Time
from ..memory.errors import ConflictError, InputError
from .fleet import Fleet, Record, atomic
from .names import address, may_be_same
from .storage.store import COUNTERS, Result
from .text import checked_text

DEFAULT_TTL = 10 * 60
_RETRY_SECONDS = 0.5
_MOST_LAPSED_HOLDERS, _UNUSED_DAYS = 50, 7
_SEGMENT_TOKENS = 3500
_NAME = re.compile(r"\w[\w.-]*(?:/(?!\.+(?:/|$))[\w.-]+)*", re.ASCII)


@dataclass(kw_only=True)
class Leased(Record):
    """A task or a lock: a record that one agent holds for a limited time."""

    holder: str = ""
    session: str = ""
    """The holder's session, if it has one."""
    until: Time = ""
    span: float = 0
    """The length of the lease in seconds, counted from each renewal."""
    token: int = 0
    """The lease id; it increases with each grant. Any session of the holder can use the lease with it."""

    @property
    def party(self) -> str:
        return address(self.holder, self.session)

    def clear_lease(self) -> None:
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

    def check_holder(self, fleet: Fleet, token: int | None) -> None:
        """Raise `ConflictError` unless the acting session holds an unexpired lease."""
        if self.holder != fleet.agent:
            reason = f"{self.holder or 'nobody'} holds {self.name}, not {fleet.agent}"
        elif token is None and not may_be_same(self.party, fleet.party):
            raise ConflictError(
                f"another session, {self.party}, holds {self.name}",
                "nothing was written; if you took it yourself before a restart, give its --lease-id",
            )
        elif token is not None and token != self.token:
            reason = f"lease {token} on {self.name} has ended; the current one is {self.token}"
        elif self.has_lapsed(fleet.now()):
            reason = f"{fleet.agent}'s lease on {self.name} expired at {clock.to_second(self.until)}"
        else:
            return
        raise ConflictError(reason, "nothing was written; take a new lease, and check what changed meanwhile")


@dataclass(kw_only=True)
class Lock(Leased):
    folder = "fleet/locks"
    lapsed: list[str] = field(default_factory=list)
    """The sessions whose lease expired. Each is refused writes until it acquires or releases the lock."""
    freed: str = ""
    """When the last lease in `lapsed` expired."""

    def was_lost_by(self, party: str) -> bool:
        """Whether the lease of the session `party` expired, and it does not hold the lock now."""
        return not may_be_same(self.party, party) and any(may_be_same(party, loser) for loser in self.lapsed)

    def clear_lapsed(self, party: str) -> None:
        self.lapsed = [loser for loser in self.lapsed if not may_be_same(party, loser)]


@dataclass(kw_only=True)
class Segment(Record):
    folder = "fleet/segments"
    version: int = 0
    writer: str = ""
    updated: str = ""
    text: str = ""


def retry_lease(seconds: float, take: Callable[[], Result]) -> Result:
    """Retry `take` for up to `seconds` until it gets a lease. The last attempt may raise or return None."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(ConflictError):
            if taken := take():
                return taken
        time.sleep(min(_RETRY_SECONDS, seconds))
    return take()


@atomic
def acquire(fleet: Fleet, name: str, ttl: float = DEFAULT_TTL) -> Lock:
    lock = _load_lock(fleet, name)
    if lock.is_held(fleet.now()):
        is_own = may_be_same(lock.party, fleet.party)
        hint = "if this session holds it, renew it" if is_own else "try again later"
        raise ConflictError(f"{lock.party} holds {lock.name} until {clock.to_second(lock.until)}", hint)
    _expire_lease(fleet, lock)
    lock.clear_lapsed(fleet.party)
    lock.grant(fleet, ttl, fleet.next_number(_counter(lock), above=lock.token))
    return _save_lock(fleet, lock, "lock")


@atomic
def renew(fleet: Fleet, name: str, ttl: float | None = None, *, token: int | None = None) -> Lock:
    lock = _load_lock(fleet, name)
    lock.check_holder(fleet, token)
    lock.extend(fleet, ttl)
    return _save_lock(fleet, lock, "renew")


@atomic
def release(fleet: Fleet, name: str, *, token: int | None = None) -> Lock:
    lock = _load_lock(fleet, name)
    _expire_lease(fleet, lock)
    if lock.was_lost_by(fleet.party):
        lock.clear_lapsed(fleet.party)
        fleet.warn(f"the lease on {lock.name} had already expired")
    else:
        lock.check_holder(fleet, token)
        lock.clear_lease()
    return _save_lock(fleet, lock, "unlock")


@atomic
def recover(fleet: Fleet, name: str) -> str:
    """Free a lock if its lease has expired. Return a line for the report."""
    lock = _load_lock(fleet, name)
    if holder := _expire_lease(fleet, lock):
        fleet.save(lock)
        return f"the lock {lock.name} is free: {holder}'s lease expired"
    return ""


@atomic
def drop_unused(fleet: Fleet) -> None:
    """Delete the records of locks that have been free for `_UNUSED_DAYS`."""
    for lock in fleet.load_all(Lock):
        if not lock.holder and lock.freed < clock.shift(fleet.now(), days=-_UNUSED_DAYS):
            _delete_lock(fleet, lock)


def active_locks(fleet: Fleet) -> list[Lock]:
    now = fleet.now()
    return [lock for lock in fleet.load_all(Lock) if lock.is_held(now)]


def read_segment(fleet: Fleet, name: str) -> Segment:
    """Load a segment. One that was never written is empty, at version 0."""
    return fleet.load(Segment, _checked_name(name)) or Segment(name=_checked_name(name))


@atomic
def write_segment(fleet: Fleet, name: str, text: str, version: int, *, token: int | None = None) -> Segment:
    """Replace a segment's text, if `version` is current and the segment's lock allows it."""
    lock, segment = _load_lock(fleet, name), read_segment(fleet, name)
    fleet.depend_on(Lock, lock.name)
    if lock.was_lost_by(fleet.party):
        raise ConflictError(
            f"{fleet.agent}'s lease on {lock.name} expired",
            "nothing was written; take the lock and read again",
        )
    if token is not None or lock.holder == fleet.agent or lock.is_held(fleet.now()):
        lock.check_holder(fleet, token)
    if version != segment.version:
        raise ConflictError(
            f"{segment.name} is at version {segment.version}, not {version}",
            "nothing was written; read it again, and write with the new version number",
        )
    segment.text = checked_text(text, "the segment", _SEGMENT_TOKENS, required=False)
    segment.version, segment.writer, segment.updated = version + 1, fleet.agent, clock.to_second(fleet.now())
    fleet.save(segment)
    fleet.audit("write", segment.name, f"version {segment.version}")
    return segment


def _load_lock(fleet: Fleet, name: str) -> Lock:
    return fleet.load(Lock, _checked_name(name)) or Lock(name=_checked_name(name))


def _delete_lock(fleet: Fleet, lock: Lock) -> None:
    """Delete a lock's record but keep its counter, so that lease ids are never reused."""
    fleet.store.write(COUNTERS, _counter(lock), str(lock.token))
    fleet.delete(Lock, lock.name)


def _counter(lock: Lock) -> str:
    return f"lock-{ids.derive(lock.name, length=16)}"


def _expire_lease(fleet: Fleet, lock: Lock) -> str:
    """If the lease has expired, clear it and return its former holder."""
    if not lock.has_lapsed(fleet.now()):
        return ""
    holder, lock.freed = lock.party, lock.until
    lock.lapsed = [*lock.lapsed[-_MOST_LAPSED_HOLDERS:], holder]
    lock.clear_lease()
    fleet.audit("lapse", lock.name, holder)
    return holder


def _save_lock(fleet: Fleet, lock: Lock, action: str) -> Lock:
    if lock.holder or lock.lapsed:
        fleet.save(lock)
    else:
        _delete_lock(fleet, lock)
    fleet.audit(action, lock.name, f"lease {lock.token}")
    return lock


def _checked_name(name: str) -> str:
    if len(name) > 120 or not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot name a lock or a segment",
            "use a word or a relative path of up to 120 characters, such as deploy or src/app.py",
        )
    return name.lower()
