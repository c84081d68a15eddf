"""Named locks, and the shared segments that they guard.

A segment is written only over the version that its writer read. While the lock of the same name is held,
only its holder writes; a holder whose lease ran out is refused until it takes or releases the lock again.
"""

import re
from dataclasses import dataclass, field

from ..memory import clock
from ..memory.errors import ConflictError, InputError
from .leases import Leased
from .pages import checked_text
from .project import Fleet, Record, atomic

DEFAULT_TTL = 10 * 60
_NAME = re.compile(r"\w[\w.-]*(?:/(?!\.+(?:/|$))[\w.-]+)*", re.ASCII)


@dataclass(kw_only=True)
class Lock(Leased):
    folder = "fleet/locks"
    lapsed: list[str] = field(default_factory=list)
    """The agents that lost the lock to the clock, and may not know it."""


@dataclass(kw_only=True)
class Segment(Record):
    folder = "fleet/segments"
    version: int = 0
    writer: str = ""
    updated: str = ""
    text: str = ""


@atomic
def acquire(fleet: Fleet, name: str, ttl: float = DEFAULT_TTL) -> Lock:
    lock = _lock(fleet, name)
    if lock.is_held(fleet.now()):
        raise ConflictError(
            f"{lock.holder} holds {lock.name} until {clock.to_second(lock.until)}",
            "if this session holds it, renew it" if lock.holder == fleet.agent else "try again later",
        )
    _lapse(fleet, lock)
    lock.lapsed = [agent for agent in lock.lapsed if agent != fleet.agent]
    lock.grant(fleet, ttl)
    return _keep(fleet, lock, "lock")


@atomic
def renew(fleet: Fleet, name: str, ttl: float | None = None, *, token: int | None = None) -> Lock:
    lock = _lock(fleet, name)
    lock.require(fleet, token)
    lock.extend(fleet, ttl)
    return _keep(fleet, lock, "renew")


@atomic
def release(fleet: Fleet, name: str, *, token: int | None = None) -> Lock:
    lock = _lock(fleet, name)
    _lapse(fleet, lock)
    if fleet.agent in lock.lapsed:
        lock.lapsed.remove(fleet.agent)
        fleet.warn(f"the lease on {lock.name} had already expired")
    else:
        lock.require(fleet, token)
        lock.holder = lock.until = ""
    return _keep(fleet, lock, "unlock")


@atomic
def recover(fleet: Fleet, name: str) -> str:
    """Free a lock whose lease has lapsed, and say so."""
    lock = _lock(fleet, name)
    if holder := _lapse(fleet, lock):
        fleet.save(lock)
        return f"the lock {lock.name} is free: {holder}'s lease lapsed"
    return ""


def held(fleet: Fleet) -> list[Lock]:
    now = fleet.now()
    return [lock for lock in fleet.load_all(Lock) if lock.is_held(now)]


def read(fleet: Fleet, name: str) -> Segment:
    """A segment; one that was never written is empty, at version 0."""
    return fleet.load(Segment, _checked(name)) or Segment(name=_checked(name))


@atomic
def write(fleet: Fleet, name: str, text: str, version: int, *, token: int | None = None) -> Segment:
    lock, segment = _lock(fleet, name), read(fleet, name)
    if fleet.agent in lock.lapsed:
        raise ConflictError(
            f"{fleet.agent}'s lease on {lock.name} expired",
            "nothing was written; take the lock and read again",
        )
    if token is not None or lock.holder == fleet.agent or lock.is_held(fleet.now()):
        lock.require(fleet, token)
    if version != segment.version:
        raise ConflictError(
            f"{segment.name} is at version {segment.version}, not {version}",
            "nothing was written; read it again, and write over the version that you read",
        )
    segment.text = checked_text(text, "the segment", 3500, required=False)
    segment.version, segment.writer, segment.updated = version + 1, fleet.agent, clock.to_second(fleet.now())
    fleet.save(segment)
    fleet.audit("write", segment.name, f"version {segment.version}")
    return segment


def _lock(fleet: Fleet, name: str) -> Lock:
    return fleet.load(Lock, _checked(name)) or Lock(name=_checked(name))


def _lapse(fleet: Fleet, lock: Lock) -> str:
    if not lock.has_lapsed(fleet.now()):
        return ""
    holder, lock.holder, lock.until = lock.holder, "", ""
    lock.lapsed.append(holder)
    fleet.audit("lapse", lock.name, holder)
    return holder


def _keep(fleet: Fleet, lock: Lock, action: str) -> Lock:
    fleet.save(lock)
    fleet.audit(action, lock.name, f"lease {lock.token}")
    return lock


def _checked(name: str) -> str:
    if len(name) > 120 or not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot name a lock or a segment",
            "use a word or a relative path of up to 120 characters, such as deploy or src/app.py",
        )
    return name.lower()
