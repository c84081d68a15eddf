"""Trial calls that prove a connection by using it. Each gives up in bounded time and changes nothing."""

import json
import os
import select
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ...memory.errors import DreamfoldError
from ..hooks.call import PROBE
from .settings import is_our_hook, value_at

_SECONDS = 30
_CLIENT = {"name": "dreamfold-doctor", "version": "1"}


def start_hook_answers(line: str) -> bool:
    """Whether the installed line, run as a runtime runs it, gives a brief."""
    payload = json.dumps({"cwd": os.sep}).encode()
    try:
        run = subprocess.run(
            line,
            shell=True,
            input=payload,
            capture_output=True,
            timeout=_SECONDS,
            env=os.environ | {PROBE: "1"},
        )
        return "<dreamfold-brief>" in str(json.loads(run.stdout))
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return False


def server_tools(command: list[str]) -> list[str]:
    """The names of the tools that an MCP server offers."""
    with _conversation(command) as server:
        server.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=_CLIENT)
        server.tell("notifications/initialized")
        return [str(tool.get("name")) for tool in value_at(server.ask("tools/list"), ("tools",)) or []]


def codex_trust(program: str) -> list[str]:
    """`trusted`, `untrusted` or `modified`, for each hook of ours that Codex sees."""
    with _conversation([program, "app-server"]) as codex:
        codex.ask("initialize", clientInfo=_CLIENT)
        codex.tell("initialized")
        hooks = value_at(codex.ask("hooks/list", cwds=[str(Path.home())]), ("data", 0, "hooks")) or []
    ours = [hook for hook in hooks if is_our_hook(str(hook.get("command")))]
    return [str(hook.get("trustStatus")) if hook.get("enabled", True) else "disabled" for hook in ours]


class _Peer:
    """JSON-RPC with a child process, one message a line."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stdout
        self._input, self._output = process.stdin, process.stdout
        self._deadline, self._unread = time.monotonic() + _SECONDS, b""

    def tell(self, method: str, **fields: object) -> None:
        self._input.write(json.dumps({"jsonrpc": "2.0", "method": method, **fields}).encode() + b"\n")

    def ask(self, method: str, **parameters: object) -> Any:
        self.tell(method, id=method, params=parameters)
        while value_at(reply := json.loads(self._line()), ("id",)) != method:
            continue
        if "result" not in reply:
            raise DreamfoldError(f"it refused {method}: {value_at(reply, ('error', 'message'))}")
        return reply["result"]

    def _line(self) -> bytes:
        while b"\n" not in self._unread:
            if not select.select([self._output], [], [], max(self._deadline - time.monotonic(), 0))[0]:
                raise DreamfoldError(f"it gave no answer in {_SECONDS} seconds")
            if not (more := self._output.read(65536)):
                raise DreamfoldError("it exited without an answer")
            self._unread += more
        line, _, self._unread = self._unread.partition(b"\n")
        return line


@contextmanager
def _conversation(command: list[str]) -> Iterator[_Peer]:
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    try:
        with subprocess.Popen(
            command, bufsize=0, stdin=pipe, stdout=pipe, stderr=nowhere, start_new_session=True
        ) as child:
            try:
                yield _Peer(child)
            finally:
                # The whole group, because Codex's command is a wrapper around the program.
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(child.pid, signal.SIGKILL)
    except (OSError, ValueError) as error:
        raise DreamfoldError(str(error)) from None
