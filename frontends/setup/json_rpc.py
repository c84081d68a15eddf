"""A minimal JSON-RPC client for a child process, with a time limit. `doctor` uses it to test servers."""

import json
import os
import select
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ...memory.errors import DreamfoldError, details
from .settings import value_at

TIMEOUT_SECONDS = 30
CLIENT = {"name": "dreamfold-doctor", "version": "1"}


class Server:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stdout
        self._input, self._output = process.stdin, process.stdout
        self._deadline, self._unread = time.monotonic() + TIMEOUT_SECONDS, b""

    def notify(self, method: str, **fields: object) -> None:
        self._input.write(json.dumps({"jsonrpc": "2.0", "method": method, **fields}).encode() + b"\n")

    def request(self, method: str, **parameters: object) -> Any:
        self.notify(method, id=method, params=parameters)
        while value_at(reply := json.loads(self._line()), ("id",)) != method:
            continue
        if "result" not in reply:
            raise DreamfoldError(f"it refused {method}: {value_at(reply, ('error', 'message'))}")
        return reply["result"]

    def _line(self) -> bytes:
        while b"\n" not in self._unread:
            if not select.select([self._output], [], [], max(self._deadline - time.monotonic(), 0))[0]:
                raise DreamfoldError(f"it gave no answer in {TIMEOUT_SECONDS} seconds")
            if not (more := self._output.read(65536)):
                raise DreamfoldError("it exited without an answer")
            self._unread += more
        line, _, self._unread = self._unread.partition(b"\n")
        return line


@contextmanager
def start_server(command: list[str], **options: Any) -> Iterator[Server]:
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    try:
        with subprocess.Popen(
            command, bufsize=0, stdin=pipe, stdout=pipe, stderr=nowhere, start_new_session=True, **options
        ) as child:
            try:
                yield Server(child)
            finally:
                # Kill the whole process group: Codex's command is a wrapper that starts the real program.
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(child.pid, signal.SIGKILL)
    except (OSError, ValueError) as error:
        raise DreamfoldError(
            f"it could not be run, or its answer could not be read{details(error)}"
        ) from None
