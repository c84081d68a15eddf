"""Limits the size of a request on standard input. The MCP library would read a line of any length."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...memory.errors import InputError
from ...memory.limits import REQUEST_BYTES


class _Lines(io.FileIO):
    """A file that ends early, at a line that is too long."""

    line_bytes = 0

    def readinto(self, buffer: Any) -> int:
        if self.line_bytes > REQUEST_BYTES:
            return 0
        size = super().readinto(buffer) or 0
        _, newline, rest = bytes(buffer[:size]).rpartition(b"\n")
        self.line_bytes = len(rest) if newline else self.line_bytes + size
        return size


@contextmanager
def bounded_stdin() -> Iterator[None]:
    lines = _Lines(os.dup(0))
    # Child processes must not read the client's requests.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.stdin = io.TextIOWrapper(io.BufferedReader(lines))
    yield
    if lines.line_bytes > REQUEST_BYTES:
        raise InputError(f"a request is larger than the limit of {REQUEST_BYTES:,} bytes")
