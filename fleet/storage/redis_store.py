"""The fleet on a Redis or Valkey server: mail, queues and logs are streams, read through consumer groups.

A change reads freely, and its writes are made by one script, only if nothing was written meanwhile;
otherwise it runs again. No client holds a lock, so a dead one blocks nobody.
"""

import json
import random
import time
from collections.abc import Callable, Iterator
from functools import cache
from itertools import count
from typing import Any
from urllib.parse import quote, unquote

from ...memory import clock
from ...memory.clock import Time
from ...memory.errors import ConflictError, DreamfoldError, InputError
from ...memory.home import Home
from .store import INBOX, PRIORITIES, Letter, Line, Result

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
_PATIENCE_SECONDS = 60
_COMMIT = """
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
for _, command in ipairs(cjson.decode(ARGV[2])) do redis.call(unpack(command)) end
return redis.call('INCR', KEYS[1])
"""


class RedisStore:
    def __init__(self, home: Home, url: str, project: str) -> None:
        self._url = url
        self._project = quote(project, safe="")
        self._commands: list[list[str]] = []

    def now(self) -> Time:
        seconds, microseconds = self._call("TIME")
        return clock.from_epoch(int(seconds) + int(microseconds) / 1e6)

    def atomically(self, change: Callable[[], Result]) -> Result:
        version_key, deadline = self._key("version"), time.monotonic() + _PATIENCE_SECONDS
        for attempt in count():
            started = time.monotonic()
            if started > deadline:
                break
            version, self._commands = self._call("GET", version_key), []
            try:
                result = change()
            except DreamfoldError:
                # A refusal stands only if it was not drawn from two different states.
                if self._call("GET", version_key) == version:
                    raise
                continue
            if not self._commands:
                return result
            commands = json.dumps([*self._commands, ["SADD", _PROJECTS, self._project]], ensure_ascii=False)
            if self._call("EVAL", _COMMIT, 1, version_key, version or "", commands):
                return result
            time.sleep(random.uniform(0, min(1, (time.monotonic() - started) * 2 ** min(attempt + 1, 6))))
        raise ConflictError("the fleet server is too busy to take this change", "nothing changed; try again")

    def read(self, folder: str, name: str) -> str | None:
        text: str | None = self._call("HGET", self._key(f"records/{folder}"), name)
        return text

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

    def letters(self, agent: str, folder: str, named: str = "") -> list[Letter]:
        entries = _entries(self._call("XRANGE", self._key(f"agents/{agent}/{folder}"), "-", "+"))
        return [
            Letter(agent, folder, fields["name"], fields["text"].encode(), fields["arrived"], position)
            for position, fields in entries
            if named in fields["name"]
        ]

    def deliver(self, agent: str, folder: str, name: str, text: str) -> None:
        self._add_letter(Letter(agent, folder, name, text.encode(), self.now()))

    def move(self, letter: Letter, folder: str) -> None:
        self._add_letter(letter._replace(folder=folder))
        self._settle(self._key(f"agents/{letter.agent}/{letter.folder}"), "owner", letter.position)

    def pause(self, agent: str, seconds: float) -> None:
        milliseconds = max(1, int(min(seconds, 2) * 1000))
        self._read_group(self._key(f"agents/{agent}/{INBOX}"), "owner", ">", 1000, "BLOCK", milliseconds)

    def enqueue(self, queue: str, priority: str, number: int) -> None:
        self._commands.append(["XADD", self._queue(queue, priority), f"{number}-0", "task", str(number)])

    def dequeue(self, queue: str, priority: str, number: int) -> None:
        self._settle(self._queue(queue, priority), "workers", f"{number}-0")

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
        self._commands += [["XACK", self._key(f"logs/{log}"), reader, line.position] for line in lines]

    def _unsettled(self, stream: str, group: str, batch: int) -> Iterator[tuple[str, dict[str, str]]]:
        """What a group has drawn but not acknowledged, then new entries, which it draws as they are needed.

        An entry drawn by a process that died stays pending, so it is the first that the next one sees.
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

    def _settle(self, stream: str, group: str, position: str) -> None:
        self._commands += [["XACK", stream, group, position], ["XDEL", stream, position]]

    def _queue(self, queue: str, priority: str) -> str:
        return self._key(f"queues/{queue}/{priority}")

    def _key(self, name: str) -> str:
        return f"dreamfold:{self._project}:{name}"

    def _call(self, *command: str | int, expected: str = "") -> Any:
        return _call(self._url, *command, expected=expected)


def projects_at(url: str) -> list[str]:
    return sorted(map(unquote, _call(url, "SMEMBERS", _PROJECTS)))


def _entries(reply: list[Any]) -> list[tuple[str, dict[str, str]]]:
    return [(at, dict(zip(fields[::2], fields[1::2], strict=True))) for at, fields in reply if fields]


def _call(url: str, *command: str | int, expected: str = "") -> Any:
    """The server's plain reply, or the `expected` error's code."""
    try:
        return _client(url).execute_command(*command)
    except redis.RedisError as error:
        if expected and str(error).startswith(expected):
            return expected
        # The URL is left out: it may hold a password.
        raise DreamfoldError(
            f"the fleet server failed: {error}", "check that it is running, and that fleet_url names it"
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
            # A commit that is sent again after a lost reply would look like a conflict, and be made twice.
            retry=Retry(NoBackoff(), 0),
        )
    except ValueError as error:
        raise InputError(f"fleet_url cannot be used: {error}", "write it as redis://host:6379/0") from None
    # The client's parsed replies differ between its versions; the server's own do not.
    client.response_callbacks.clear()
    return client
