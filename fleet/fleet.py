"""One agent's access to a project's fleet: typed records, atomic changes and the audit trail.

A change that produces a memory event stores it as a `Lesson` and writes the event after the commit. A crash
in between only delays the event until the next sweep.

Releases share a fleet. Fields that this one does not know are kept. A release that makes any other change to
the records must store a higher number in `fleet/format`, and this one then refuses the project's fleet.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, fields
from functools import wraps
from typing import TYPE_CHECKING, Any, ClassVar, Concatenate, ParamSpec, TypeVar
from urllib.parse import quote, unquote

from ..memory import clock, ids
from ..memory.clock import Time
from ..memory.errors import DreamfoldError, InputError, details
from ..memory.home import Home
from ..memory.projects.names import read_names
from .names import REMOTE, SYSTEM, address
from .storage import open_store
from .storage.store import COUNTERS, BusyError, Letter, Result

if TYPE_CHECKING:
    from ..memory.events.event import Event

Options = ParamSpec("Options")
SESSIONS, MACHINES = "fleet/sessions", "fleet/machines"
_FORMAT = 1
_TIMEOUT_SECONDS = 30
_READER_TIMEOUT_SECONDS = 0.5


class DamagedError(DreamfoldError):
    """A record cannot be read."""


@dataclass(kw_only=True)
class Record:
    """A value that is stored as a JSON file named after `name`, in its class's `folder`."""

    folder: ClassVar[str]
    name: str


AnyRecord = TypeVar("AnyRecord", bound=Record)


@dataclass(kw_only=True)
class Lesson(Record):
    """A pending memory event. It is deleted once the event has been written."""

    folder = "fleet/lessons"
    text: str
    event: dict[str, Any]
    is_candidate: bool = False
    machine: str = ""
    """The only machine on which it applies; empty for all."""

    def as_event(self) -> "Event":
        from ..memory.events.caller import Caller
        from ..memory.events.event import TRANSCRIPT
        from ..memory.events.item import Item
        from ..memory.events.writing import new_event

        values = dict(self.event)
        caller = Caller(values.pop("project", None), values.pop("agent"), machine=self.machine)
        key, origin = values.pop("key", ""), TRANSCRIPT if self.is_candidate else ""
        item = Item(self.text, this_machine=bool(self.machine), **values)
        return new_event(item, caller, origin=origin, key=key)


class Fleet:
    def __init__(
        self, home: Home, project: str, agent: str = SYSTEM, *, session: str = "", ahead: float = 0
    ) -> None:
        """Does not validate the names; `agents.join` does. `now()` adds `ahead` seconds to the clock."""
        self.home, self.project, self.agent, self.ahead = home, project, agent, ahead
        self.session = session
        """The short hash of the acting session's id (`names.tag_of`); empty if unknown."""
        self.timeout: float = _TIMEOUT_SECONDS
        """How many seconds a transaction waits for concurrent ones."""
        self.store = open_store(home, project)
        self.warnings: list[str] = []
        self.moved: set[Letter] = set()
        """The messages that this transaction has moved. Until it commits, reads find them unmoved."""
        self._now: Time | None = None
        self._written: dict[tuple[str, str], str | None] = {}
        self._lessons: list[Lesson] = []
        self._unknown_fields: dict[tuple[str, str], dict[str, object]] = {}
        self._require_known_format()

    @property
    def party(self) -> str:
        """The acting agent's address, including its session if that is known."""
        return address(self.agent, self.session)

    def now(self) -> Time:
        """The store's time. It stays fixed during a transaction."""
        return self._now or clock.shift(self.store.now(), seconds=self.ahead)

    def is_here(self, machine: str) -> bool:
        """Whether `machine` names this machine. An empty name stands for any."""
        return machine.lower() in ("", self.home.settings.machine.lower())

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def atomically(self, change: Callable[[], Result]) -> Result:
        """Run `change` as a transaction. A nested call joins the outer transaction."""
        if self._now:
            return change()

        def attempt() -> Result:
            self._now, self._written, self._lessons, self.moved = None, {}, [], set()
            self._require_known_format()
            self._now = self.now()
            result = change()
            for (folder, name), text in self._written.items():
                if text is None:
                    self.store.remove(folder, name)
                else:
                    self.store.write(folder, name, text)
            return result

        try:
            result = self.store.atomically(attempt, self.timeout)
        finally:
            self._now, self._written = None, {}
        if self._lessons:
            self.record_lessons(self._lessons)
        return result

    @contextmanager
    def best_effort(self) -> Iterator[None]:
        """Abandon the `with` block if the store is busy or read-only, so that the caller can still read."""
        timeout, self.timeout = self.timeout, _READER_TIMEOUT_SECONDS
        try:
            yield
        except BusyError as error:
            self.warn(f"{error.message}, so nothing was expired or escalated")
        except OSError:
            pass
        finally:
            self.timeout = timeout

    def load(self, kind: type[AnyRecord], name: str) -> AnyRecord | None:
        location = (kind.folder, _file(name))
        return self._parsed(kind, location, self._read(location))

    def names(self, kind: type[Record]) -> list[str]:
        return [unquote(file[:-5]) for file in self.store.names(kind.folder) if file.endswith(".json")]

    def load_or_warn(self, kind: type[AnyRecord], name: str) -> AnyRecord | None:
        """Like `load`, but warn and return None if the record is damaged."""
        try:
            return self.load(kind, name)
        except DamagedError as error:
            self.warn(error.message)
            return None

    def load_all(self, kind: type[AnyRecord]) -> list[AnyRecord]:
        records = []
        for file, text in self.store.read_all(kind.folder).items():
            try:
                location = (kind.folder, file)
                if file.endswith(".json"):
                    records.append(self._parsed(kind, location, self._written.get(location, text)))
            except DamagedError as error:
                self.warn(error.message)
        return list(filter(None, records))

    def save(self, record: Record) -> None:
        location = (record.folder, _file(record.name))
        values = asdict(record) | self._unknown_fields.get(location, {})
        self._written[location] = json.dumps(values, ensure_ascii=False, indent=1) + "\n"

    def delete(self, kind: type[Record], name: str) -> None:
        self._written[kind.folder, _file(name)] = None

    def depend_on(self, kind: type[Record], name: str) -> None:
        """Rewrite a record unchanged, so that this transaction is retried if another one modifies it."""
        location = (kind.folder, _file(name))
        self._written[location] = self._read(location)

    def next_number(self, counter: str, above: int = 0) -> int:
        """Increment a counter. Numbers never repeat, even after a server loses recent writes."""
        last = self._read(location := (COUNTERS, counter)) or ""
        number = max(int(last) + 1 if last.isdecimal() else 1, above + 1, self.store.lowest_number())
        self._written[location] = str(number)
        return number

    def is_done(self, *key: str) -> bool:
        """Whether `is_first` has already been called with this key."""
        return _done_marker(key) in self._written or self.store.read(*_done_marker(key)) is not None

    def is_first(self, *key: str) -> bool:
        """Idempotency check: mark the key as done, and return true only the first time."""
        if self.is_done(*key):
            return False
        self._written[_done_marker(key)] = ""
        return True

    def mark_present(self) -> None:
        """Update the last-seen time of the acting agent and session, and create the agent's mailbox."""
        if self.agent not in (SYSTEM, REMOTE) and ("fleet/seen", self.agent) not in self._written:
            self.store.make_mailbox(self.agent)
            self._written["fleet/seen", self.agent] = now = clock.to_second(self.now())
            if self.session:
                self._written[SESSIONS, self.party] = now
            if self.store.is_server:
                self._written[MACHINES, self.home.settings.machine] = now

    def audit(self, action: str, subject: str, detail: str = "") -> None:
        self.mark_present()
        at = clock.to_second(self.now())
        line = {"at": at, "agent": self.agent, "action": action, "subject": subject, "detail": detail}
        self.store.append("audit", json.dumps(line, ensure_ascii=False))

    def trail(self, limit: int) -> list[dict[str, str]]:
        """The last lines of the audit trail, oldest first."""
        lines = []
        for text in self.store.last("audit", min(max(limit, 1), 10**9)):
            with suppress(ValueError):
                lines.append(json.loads(text))
        return lines

    def layer(self) -> str:
        """The project's current name in memory, which differs from `project` after a rename."""
        return read_names(self.home).current(self.project)

    def defer_activity(self, text: str, *, session: str, **event: Any) -> None:
        """Record what happened as an event that has already ended: it is in the history, but in no brief."""
        self.defer_event(
            text, session=session, kind="event", until=clock.shift(clock.now(), seconds=-1), **event
        )

    def defer_event(
        self, text: str, *, session: str, is_candidate: bool = False, machine: str = "", **event: object
    ) -> Lesson | None:
        """Write a memory event after the commit. If `session` already wrote this `text`, just return None."""
        session = f"{self.project}/{session}"
        if not self.is_first("teach", session, text):
            return None
        name = ids.derive(session, text, length=ids.EVENT_LENGTH)
        known = {"project": self.layer(), "agent": self.agent, "session": session, "key": name}
        lesson = Lesson(name=name, text=text, event=known | event, is_candidate=is_candidate, machine=machine)
        self._lessons.append(lesson)
        self.save(lesson)
        return lesson

    def record_lessons(self, lessons: list[Lesson]) -> None:
        """Write pending events to memory and delete their records. An invalid event causes a warning."""
        from ..memory.events.writing import write_events

        for lesson in lessons:
            try:
                write_events(self.home, [lesson.as_event()])
            except InputError as error:
                self.warn(f"not recorded as an event: {error.message}")

        def forget() -> None:
            for lesson in lessons:
                self.delete(Lesson, lesson.name)

        self.atomically(forget)

    def _parsed(self, kind: type[AnyRecord], location: tuple[str, str], text: str | None) -> AnyRecord | None:
        if text is None:
            return None
        try:
            values = json.loads(text)
            known = known_fields(kind, values)
            self._unknown_fields[location] = {key: values[key] for key in values if key not in known}
            return kind(**known)
        except (ValueError, TypeError, AttributeError) as error:
            path = f"projects/{self.project}/{'/'.join(location)}"
            raise DamagedError(f"{path} is damaged{details(error)}", "correct it, or delete it") from None

    def _require_known_format(self) -> None:
        stored = (self.store.read("fleet", "format") or "").strip()
        if stored.isdecimal() and int(stored) > _FORMAT:
            raise DreamfoldError(
                f'a newer Dreamfold has written the fleet of "{self.project}" in format {stored}',
                "upgrade Dreamfold on this machine; nothing was changed",
            )

    def _read(self, location: tuple[str, str]) -> str | None:
        return self._written[location] if location in self._written else self.store.read(*location)


def atomic(
    function: Callable[Concatenate[Fleet, Options], Result],
) -> Callable[Concatenate[Fleet, Options], Result]:
    """Decorator: run a function whose first argument is a `Fleet` as one transaction."""

    @wraps(function)
    def changed(fleet: Fleet, /, *arguments: Options.args, **options: Options.kwargs) -> Result:
        return fleet.atomically(lambda: function(fleet, *arguments, **options))

    return changed


def known_fields(kind: type[Any], values: dict[str, Any]) -> dict[str, Any]:
    """The values that a dataclass or named tuple has fields for. A newer release may have stored more."""
    names = getattr(kind, "_fields", None) or [field.name for field in fields(kind)]
    return {key: value for key, value in values.items() if key in names}


def _done_marker(parts: tuple[str, ...]) -> tuple[str, str]:
    return "fleet/done", ids.derive(*parts, length=16)


def _file(name: str) -> str:
    return f"{quote(name, safe='')}.json"
