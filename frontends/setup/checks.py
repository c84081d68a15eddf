"""Proves each runtime's connection, for `doctor`: its files are in place, and what they name answers."""

import json
import os
import select
import shlex
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ...memory import clock
from ...memory.errors import DreamfoldError
from ...memory.files import decode, read_file
from ...memory.home import Home
from ...memory.home.health import Finding
from ...memory.wording import count
from ..hooks.call import LOG, PROBE
from ..hooks.installed import hooks_file
from .catalog import (
    TRUST_CODEX,
    Runtime,
    find_runtimes,
    path_step,
    server_command,
    short_path,
    unconnected_agents,
)
from .json_file import JsonFile
from .plan import plan_connecting
from .receipt import read_receipt
from .settings import is_our_hook, our_hooks, value_at

_RUN_SETUP = "run `dreamfold setup`"
_HOOK_SWITCHES = {"claude": (("disableAllHooks",), True), "gemini": (("hooksConfig", "enabled"), False)}
"""The setting with which a user turns all hooks off, and its value then."""

_SECONDS = 30
_CLIENT = {"name": "dreamfold-doctor", "version": "1"}


def connections(home: Home) -> dict[Runtime, bool]:
    """Each runtime that is found here, and whether its hooks serve this home. Nothing is run."""
    lines = {runtime: _start_line(_hook_file(runtime)[1]) for runtime in find_runtimes()}
    return {runtime: line is not None and _serves(line, home) for runtime, line in lines.items()}


def check_connections(home: Home) -> list[Finding]:
    runtimes = find_runtimes()
    if not runtimes:
        none = Finding("ok", "agents", "no Claude Code, Codex, Gemini CLI or Cursor on this machine")
        return unconnected_agents() or [none]
    findings, connected = unconnected_agents(), []
    for runtime in runtimes:
        path, settings = _hook_file(runtime)
        line = _start_line(settings)
        if line is None and settings is not None:
            findings.append(
                Finding("warning", runtime.name, f"{runtime.label} is not connected", _RUN_SETUP, "setup")
            )
        elif line and not _serves(line, home):
            message = f"{runtime.label} is connected to another home"
            findings.append(
                Finding("warning", runtime.name, message, f"{_RUN_SETUP} to move it to this one", "setup")
            )
        else:
            connected += [runtime] if line else []
            findings += _check_runtime(home, runtime, line, path, settings)
    if connected:
        findings += [_check_server(home), *_check_command(home)]
    return findings + _check_log(home)


def _hook_file(runtime: Runtime) -> tuple[Path, JsonFile | None]:
    """The file that holds the runtime's hooks, and its content unless that cannot be read."""
    path = hooks_file(runtime.name)
    with suppress(OSError, ValueError):
        return path, JsonFile(decode(read_file(path) or b"").strip() or JsonFile.EMPTY)
    return path, None


def _start_line(settings: JsonFile | None) -> str | None:
    if settings is None:
        return None
    hooks = our_hooks(settings, ("hooks", "SessionStart")) + our_hooks(settings, ("hooks", "sessionStart"))
    return hooks[0][1] if hooks else None


def _serves(line: str, home: Home) -> bool:
    with suppress(ValueError, IndexError):
        words = shlex.split(line)
        return os.path.realpath(words[words.index("--home") + 1]) == os.path.realpath(home.root)
    return True


def _check_runtime(
    home: Home, runtime: Runtime, line: str | None, path: Path, settings: JsonFile | None
) -> list[Finding]:
    plan = plan_connecting(home, [runtime])
    findings = [obstacle.finding() for obstacle in plan.obstacles]
    if not line or not settings:
        return findings
    if outdated := sorted({what for change in plan.changes for what in change.what.split(", ")}):
        message = f"missing or out of date: {', '.join(outdated)}"
        if " hook prompt " not in settings.text:
            message = f"{runtime.label} is given nothing at a prompt, a file or a failure; {message}"
        findings.append(Finding("warning", runtime.name, message, f"{_RUN_SETUP} again", "setup"))
    if not _start_hook_answers(line):
        remedy = f"{_RUN_SETUP}; if that does not help, see {short_path(home.local / LOG)}"
        findings.append(Finding("fault", runtime.name, "the start hook gives no brief", remedy, "setup"))
    keys, off = _HOOK_SWITCHES.get(runtime.name, ((), True))
    if value_at(settings.data, keys) is off:
        remedy = f"remove {'.'.join(keys)} from {short_path(path)}"
        findings.append(Finding("warning", runtime.name, "all its hooks are turned off", remedy))
    if runtime.name == "codex" and runtime.program:
        findings += _check_trust(runtime.program)
    return findings or [
        Finding("ok", runtime.name, f"{runtime.label} is connected; its start hook gives the brief")
    ]


def _check_trust(program: str) -> list[Finding]:
    try:
        statuses = _codex_trust(program)
    except DreamfoldError as error:
        message = f"could not ask Codex whether it trusts the hooks: {error.message}"
        return [Finding("warning", "codex", message, TRUST_CODEX)]
    if set(statuses) != {"trusted"}:
        untrusted = len(statuses) - statuses.count("trusted")
        which = f"{untrusted} of the hooks" if "trusted" in statuses else "the hooks"
        return [Finding("warning", "codex", f"Codex does not trust {which} yet", TRUST_CODEX)]
    return []


def _check_server(home: Home) -> Finding:
    try:
        tools = _server_tools(server_command(home, fleet_tools=read_receipt().fleet_tools))
    except DreamfoldError as error:
        return Finding(
            "fault", "mcp", f"the MCP server does not work: {error.message}", "run `dreamfold mcp` to see why"
        )
    return Finding("ok", "mcp", f"the MCP server answers with {count(len(tools), 'tool')}")


def _check_command(home: Home) -> list[Finding]:
    """Whether a bare `dreamfold wrap-up` would run, and would record where the hooks read."""
    if step := path_step():
        return [Finding("warning", "agents", "agents cannot run `dreamfold`", step)]
    if os.environ.get("DREAMFOLD_HOME") and (other := Home().root).resolve() != home.root.resolve():
        message = f"agents are briefed from this home, but DREAMFOLD_HOME makes them record in {other}"
        return [Finding("warning", "agents", message, "unset DREAMFOLD_HOME")]
    return []


def _check_log(home: Home) -> list[Finding]:
    since = clock.to_second(clock.shift(clock.now(), days=-1))
    lines = [line for line in decode(read_file(home.local / LOG) or b"").splitlines() if line >= since]
    if not lines:
        return []
    message = (
        f"{count(len(lines), 'hook')} failed in the last day; the last was {lines[-1].partition(' ')[2]}"
    )
    return [Finding("warning", "hooks", message, f"see {short_path(home.local / LOG)}")]


# Trial calls that prove a connection by using it. Each gives up in bounded time and changes nothing.


def _start_hook_answers(line: str) -> bool:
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


def _server_tools(command: list[str]) -> list[str]:
    """The names of the tools that an MCP server offers."""
    with _conversation(command) as server:
        server.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=_CLIENT)
        server.tell("notifications/initialized")
        return [str(tool.get("name")) for tool in value_at(server.ask("tools/list"), ("tools",)) or []]


def _codex_trust(program: str) -> list[str]:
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
