"""What the judge has been sent today on this machine, and how its last call went."""

import json
from contextlib import suppress
from typing import NamedTuple

from ...memory import clock, local_files
from ...memory.clock import Time
from ...memory.files import read_file, write_file
from ...memory.home import Home


class Usage(NamedTuple):
    day: str
    tokens: int = 0
    pairs: int = 0
    called: Time = ""
    failure: str = ""
    failed_on: str = ""
    """A digest of the layer whose worksheet failed."""


def read_usage(home: Home, now: Time) -> Usage:
    today = clock.to_day(now)
    with suppress(ValueError, TypeError):
        usage = Usage(**json.loads(read_file(home.local / local_files.JUDGE_USAGE) or b""))
        return usage if usage.day == today else usage._replace(day=today, tokens=0, pairs=0)
    return Usage(today)


def write_usage(home: Home, usage: Usage) -> None:
    write_file(home.local / local_files.JUDGE_USAGE, json.dumps(usage._asdict()).encode(), durable=False)
