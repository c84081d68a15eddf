"""Stores a fleet on a Redis or Valkey server. Mail, queues and logs are streams with consumer groups.

Transactions are optimistic. One Lua script commits a change's writes if the records that it replaces are
unchanged and the letters that it moves still exist; otherwise the change is retried. Changes to different
things never conflict, and no client holds a lock, so a dead client blocks nobody.
"""

import json
import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import count
from typing import Any
from urllib.parse import quote, unquote

from ...memory import clock, ids, local_layout
from ...memory.clock import Time
from ...memory.errors import DreamfoldError, InputError, details
from ...memory.files import read_file, write_file
from ...memory.home import Home
from . import WAITING
from .store import COUNTERS, INBOX, PRIORITIES, BusyError, Letter, Line, Result

try:
    import redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry
except ImportError:
    raise DreamfoldError(
        "fleet_url is set, but the Redis client is not installed",
        "install Dreamfold again with its `redis` extra",
    ) from None

_PROJECTS = "dreamfold:projects"
_REFUSALS_RECHECKED = 3
_START_OF_2026 = 1_767_225_600
_COMMIT = """
local function remove(stream, position)
    redis.call('XACK', stream, 'workers', position)
    redis.call('XDEL', stream, position)
end
local function is_before(one, other) return tonumber(one) < tonumber(other) end
-- Streams are append-only, so entries that belong behind a new one are removed and added again.
local function enqueue(stream, positions, numbers)
    table.sort(numbers, is_before)
    while true do
        local last = redis.call('XREVRANGE', stream, '+', '-', 'COUNT', 1)[1]
        if not last or is_before(last[2][2], numbers[1]) then break end
        table.insert(numbers, last[2][2])
        remove(stream, last[1])
    end
    table.sort(numbers, is_before)
    for index, number in ipairs(numbers) do
        if number ~= numbers[index - 1] then
            redis.call('HSET', positions, number, redis.call('XADD', stream, '*', 'task', number))
        end
    end
end
local records, finds, rooms, commands = unpack(cjson.decode(ARGV[1]))
for _, record in ipairs(records) do
    if redis.call('HGET', record[1], record[2]) ~= record[3] then return 0 end
end
for _, find in ipairs(finds) do
    if #redis.call(unpack(find)) == 0 then return 0 end
end
for _, room in ipairs(rooms) do
    local depth = 0
    for _, stream in ipairs(room.streams) do depth = depth + redis.call('XLEN', stream) end
    if depth > room.most then return 0 end
end
local arrivals = {}
for _, command in ipairs(commands) do
    local verb, stream, positions, number = unpack(command)
    if verb == 'enqueue' then
        arrivals[stream] = arrivals[stream] or {positions = positions, numbers = {}}
        table.insert(arrivals[stream].numbers, number)
    elseif verb == 'dequeue' then
        -- Older versions used a task's number as its position.
        remove(stream, redis.call('HGET', positions, number) or number .. '-0')
        redis.call('HDEL', positions, number)
    else
        redis.call(unpack(command))
    end
end
for stream, arrival in pairs(arrivals) do enqueue(stream, arrival.positions, arrival.numbers) end
return 1
"""
_DRAW = """
local number = math.max((tonumber(redis.call('HGET', KEYS[1], ARGV[1])) or -1) + 1, tonumber(ARGV[2]))
redis.call('HSET', KEYS[1], ARGV[1], string.format('%d', number))
return number
"""
_LOWEST_NUMBER = """
local counters, run, born_before, now = KEYS[1], ARGV[1], ARGV[2], ARGV[3]
redis.call('HSETNX', counters, 'born', now)
local last_run, born = unpack(redis.call('HMGET', counters, 'run', 'born'))
if (last_run and last_run ~= run) or (born_before ~= '' and born_before ~= born) then
    redis.call('HSET', counters, 'lowest', now)
end
if last_run ~= run then redis.call('HSET', counters, 'run', run) end
return {born, redis.call('HGET', counters, 'lowest') or '1'}
"""


class RedisStore:
    is_server = True

    def __init__(self, home: Home, url: str, project: str) -> None:
        self._url = url
        self._project = quote(project, safe="")
        self._birth_note = home.local / local_layout.FLEET / f"{ids.derive(url, project)}.born"
        self._commands: list[list[str]] = []
        self._must_find: list[list[str]] = []
        self._rooms: list[dict[str, object]] = []
        self._records_read: dict[tuple[str, str], str | None] = {}

    def now(self) -> Time:
        seconds, microseconds = self._call("TIME")
        return clock.from_epoch(int(seconds) + int(microseconds) / 1e6)

    def atomically(self, change: Callable[[], Result], patience: float) -> Result:
        deadline = time.monotonic() + patience
        for attempt in count():
            started = time.monotonic()
            if started > deadline:
                break
            self._commands, self._must_find, self._rooms, self._records_read = [], [], [], {}
            try:
                result = change()
            except DreamfoldError:
                # The error may come from inconsistent reads. Retry if anything that was read has changed.
                if attempt >= _REFUSALS_RECHECKED or self._commit(self._records_read, []):
                    raise
                continue
            if not self._commands:
                return result
            written = {(key, rest[0]) for verb, key, *rest in self._commands if verb in ("HSET", "HDEL")}
            # Increment `version`: older Dreamfold clients detect conflicts only through that key.
            always = [["INCR", self._key("version")], ["SADD", _PROJECTS, self._project]]
            if self._commit(written & self._records_read.keys(), self._commands + always):
                return result
            time.sleep(random.uniform(0, min(1, (time.monotonic() - started) * 2 ** min(attempt + 1, 6))))
        raise BusyError("the fleet server is too busy to take this change", "nothing changed; try again")

    def draw(self, counter: str, first: int) -> int:
        return int(self._call("EVAL", _DRAW, 1, self._key(f"records/{COUNTERS}"), counter, first))

    def lowest_number(self) -> int:
        """Return 1, or after a possible data loss the time when it was noticed, in milliseconds since 2026.

        A loss is assumed if the server has restarted, or if its counters were recreated since this machine
        last saw them.
        """
        run = server_info(self._url, "server").get("run_id", "")
        now = int((clock.to_epoch(self.now()) - _START_OF_2026) * 1000)
        noted = (read_file(self._birth_note) or b"").decode(errors="replace")
        born, lowest = self._call(
            "EVAL", _LOWEST_NUMBER, 1, self._key(f"records/{COUNTERS}"), run, noted, now
        )
        if born != noted:
            with suppress(OSError):
                write_file(self._birth_note, born.encode())
        return int(lowest)

    def read(self, folder: str, name: str) -> str | None:
        text: str | None = self._call("HGET", key := self._key(f"records/{folder}"), name)
        self._records_read.setdefault((key, name), text)
        return text

    def read_all(self, folder: str) -> dict[str, str]:
        reply = self._call("HGETALL", key := self._key(f"records/{folder}"))
        records = dict(sorted(zip(reply[::2], reply[1::2], strict=True)))
        for name, text in records.items():
            self._records_read.setdefault((key, name), text)
        return records

    def names(self, folder: str) -> list[str]:
        return sorted(self._call("HKEYS", self._key(f"records/{folder}")))

    def write(self, folder: str, name: str, text: str) -> None:
        self._commands.append(["HSET", self._key(f"records/{folder}"), name, text])

    def remove(self, folder: str, name: str) -> None:
        self._commands.append(["HDEL", self._key(f"records/{folder}"), name])

    def mailboxes(self) -> list[str]:
        return sorted(self._call("SMEMBERS", self._key("mailboxes")))

    def make_mailbox(self, agent: str) -> None:
        self._commands.append(["SADD", self._key("mailboxes"), agent])

    def letters(self, agent: str, folder: str, wanted: Callable[[str], bool] = bool) -> list[Letter]:
        entries = _entries(self._call("XRANGE", self._key(f"agents/{agent}/{folder}"), "-", "+"))
        return [
            Letter(agent, folder, fields["name"], fields["text"].encode(), fields["arrived"], position)
            for position, fields in entries
            if wanted(fields["name"])
        ]

    def deliver(self, agent: str, folder: str, name: str, text: str) -> None:
        self._add_letter(Letter(agent, folder, name, text.encode(), self.now()))

    def move(self, letter: Letter, folder: str) -> None:
        self._add_letter(letter._replace(folder=folder))
        self.discard(letter)

    def discard(self, letter: Letter) -> None:
        stream = self._key(f"agents/{letter.agent}/{letter.folder}")
        self._must_find.append(["XRANGE", stream, letter.position, letter.position])
        self._commands += [["XACK", stream, "owner", letter.position], ["XDEL", stream, letter.position]]

    def pause(self, agent: str, seconds: float) -> None:
        milliseconds = max(1, int(min(seconds, 2) * 1000))
        self._read_group(self._key(f"agents/{agent}/{INBOX}"), "owner", ">", 1000, "BLOCK", milliseconds)

    def enqueue(self, queue: str, priority: str, number: int) -> None:
        self._in_queue("enqueue", queue, priority, number)

    def dequeue(self, queue: str, priority: str, number: int) -> None:
        self._in_queue("dequeue", queue, priority, number)

    def require_depth(self, queues: Sequence[str], most: int) -> None:
        streams = [self._queue(queue, priority) for queue in queues for priority in PRIORITIES]
        self._rooms.append({"streams": streams, "most": most})

    def queued(self, queue: str) -> Iterator[int]:
        for priority in PRIORITIES:
            for _, fields in self._unsettled(self._queue(queue, priority), "workers", 1):
                yield int(fields["task"])

    def depth(self, queue: str) -> int:
        return sum(self._call("XLEN", self._queue(queue, priority)) for priority in PRIORITIES)

    def append(self, log: str, text: str) -> None:
        self._commands.append(["XADD", self._key(f"logs/{log}"), "*", "text", text])

    def last(self, log: str, count: int) -> list[str]:
        newest = _entries(self._call("XREVRANGE", self._key(f"logs/{log}"), "+", "-", "COUNT", count))
        return [fields["text"] for _, fields in reversed(newest)]

    def unread(self, log: str, reader: str) -> Iterator[Line]:
        for position, fields in self._unsettled(self._key(f"logs/{log}"), reader, 100):
            yield Line(position, fields["text"])

    def mark_read(self, log: str, reader: str, lines: list[Line]) -> None:
        first = lines[0].position
        self._must_find.append(["XPENDING", self._key(f"logs/{log}"), reader, first, first, "1"])
        self._commands += [["XACK", self._key(f"logs/{log}"), reader, line.position] for line in lines]

    def _commit(self, records: Iterable[tuple[str, str]], commands: list[list[str]]) -> bool:
        """Run `commands` atomically. Return False instead on a conflict, such as a change to `records`."""
        expected = [
            (*place, False if (text := self._records_read[place]) is None else text) for place in records
        ]
        change = json.dumps([expected, self._must_find, self._rooms, commands], ensure_ascii=False)
        return bool(self._call("EVAL", _COMMIT, 0, change))

    def _unsettled(self, stream: str, group: str, batch: int) -> Iterator[tuple[str, dict[str, str]]]:
        """Yield a consumer group's pending entries, then new ones, fetched `batch` at a time.

        An entry fetched by a process that died stays pending, so the next reader sees it first.
        """
        if not self._call("XLEN", stream):
            return
        position = "0"
        while True:
            entries = self._read_group(stream, group, position, 100)
            if not entries:
                self._read_group(stream, group, ">", batch)
                entries = self._read_group(stream, group, position, 100)
            if not entries:
                return
            yield from entries
            position = entries[-1][0]

    def _read_group(
        self, stream: str, group: str, after: str, limit: int, *options: str | int
    ) -> list[tuple[str, dict[str, str]]]:
        command = ("XREADGROUP", "GROUP", group, group, "COUNT", limit, *options, "STREAMS", stream, after)
        reply = self._call(*command, expected="NOGROUP")
        if reply == "NOGROUP":
            self._call("XGROUP", "CREATE", stream, group, "0", "MKSTREAM", expected="BUSYGROUP")
            reply = self._call(*command)
        return _entries(reply[0][1]) if reply else []

    def _add_letter(self, letter: Letter) -> None:
        fields = ["name", letter.name, "text", letter.data.decode(), "arrived", letter.arrived]
        self._commands.append(["XADD", self._key(f"agents/{letter.agent}/{letter.folder}"), "*", *fields])

    def _in_queue(self, verb: str, queue: str, priority: str, number: int) -> None:
        positions = self._key("waiting-positions" if queue.startswith(WAITING) else "positions")
        self._commands.append([verb, self._queue(queue, priority), positions, str(number)])

    def _queue(self, queue: str, priority: str) -> str:
        return self._key(f"queues/{queue}/{priority}")

    def _key(self, name: str) -> str:
        return f"dreamfold:{self._project}:{name}"

    def _call(self, *command: str | int, expected: str = "") -> Any:
        return _call(self._url, *command, expected=expected)


def projects_at(url: str) -> list[str]:
    return sorted(map(unquote, _call(url, "SMEMBERS", _PROJECTS)))


def server_info(url: str, *sections: str) -> dict[str, str]:
    """The fields of the server's INFO reply; empty if the server is reachable but refuses INFO."""
    _call(url, "PING")
    try:
        lines = _call(url, "INFO", *sections).splitlines()
    except DreamfoldError:
        return {}
    return dict(line.split(":", 1) for line in lines if ":" in line)


def _entries(reply: list[Any]) -> list[tuple[str, dict[str, str]]]:
    return [(at, dict(zip(fields[::2], fields[1::2], strict=True))) for at, fields in reply if fields]


def _call(url: str, *command: str | int, expected: str = "") -> Any:
    """Run a command and return the raw reply. If it fails with the `expected` error code, return the code."""
    try:
        return _client(url).execute_command(*command)
    except redis.RedisError as error:
        if expected and str(error).startswith(expected):
            return expected
        # Omit the URL from the message: it may contain a password.
        raise DreamfoldError(
            f"the fleet server failed{details(error)}",
            "check that it is running, and that fleet_url names it",
        ) from None


@cache
def _client(url: str) -> Any:
    try:
        client = redis.Redis.from_url(
            url,
            protocol=2,
            decode_responses=True,
            encoding_errors="replace",
            socket_connect_timeout=5,
            socket_timeout=20,
            # Never resend: after a lost reply, a repeated commit would look like a conflict and the change
            # would be applied twice.
            retry=Retry(NoBackoff(), 0),
        )
    except ValueError as error:
        raise InputError(f"fleet_url cannot be used: {error}", "write it as redis://host:6379/0") from None
    # Use raw replies: the client's parsed ones differ between its versions.
    client.response_callbacks.clear()
    return client
