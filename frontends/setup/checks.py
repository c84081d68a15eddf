"""Checks each runtime's connection for `doctor`: the files are up to date, and the hook and server work."""

import json
import os
import shlex
import subprocess
from contextlib import suppress

from ...memory import clock
from ...memory.errors import DreamfoldError
from ...memory.files import decode, read_file
from ...memory.home import Home
from ...memory.home.health import Finding
from ...memory.index.current import CurrentEntries
from ...memory.remedies import SETUP, Hint
from ...memory.runtimes import CLAUDE, Runtime
from ...memory.wording import count
from ..hooks.call import LOG, PROBE
from ..hooks.installed import lacks_hook
from .catalog import known_labels, path_step, server_command, short_path
from .connection import SERVER_KEYS, Connection, connection, find_runtimes, read_setting, unconnected_agents
from .json_file import JsonFile
from .json_rpc import CLIENT, TIMEOUT_SECONDS, start_server
from .plan import plan_connecting
from .receipt import read_receipt
from .settings import our_hooks, value_at

SETUP_ADDS = Hint(SETUP, " adds permissions and the daily job")
_RUN_SETUP = Hint("run ", SETUP)


def connections(home: Home) -> dict[Runtime, bool]:
    """Return each runtime on this machine, and whether `setup` or the plugin connects it to this home."""
    return _connections_by_setup(home) | dict.fromkeys(plugin_connections(home), True)


def outdated_connections(home: Home) -> list[Runtime]:
    """Return the runtimes that `setup` connected, and for which it would now change something."""
    connected = (runtime for runtime, is_connected in _connections_by_setup(home).items() if is_connected)
    return [runtime for runtime in connected if plan_connecting(home, [runtime]).changes]


def plugin_connections(home: Home) -> list[Runtime]:
    """Return the runtimes that only the plugin connects to this home. It uses the default home."""
    if home.root.resolve() != Home().root.resolve():
        return []
    links = [connection(one, home) for one in find_runtimes()]
    return [link.runtime for link in links if link.has_plugin() and not _installed(link)[1]]


def check_connections(home: Home) -> list[Finding]:
    runtimes = find_runtimes()
    if not runtimes:
        none = Finding("ok", "agents", f"no {known_labels()} on this machine")
        return unconnected_agents() or [none]
    by_plugin = plugin_connections(home)
    findings, is_any_connected = unconnected_agents(), bool(by_plugin)
    for runtime in runtimes:
        link = connection(runtime, home)
        settings, line = _installed(link)
        if runtime in by_plugin:
            message = f"{runtime.label} is connected by the plugin"
            findings += [Finding("ok", runtime.name, message, SETUP_ADDS), *link.check()]
        elif line is None and settings is not None:
            findings.append(
                Finding("warning", runtime.name, f"{runtime.label} is not connected", _RUN_SETUP, "setup")
            )
        elif line and not _serves(line, home):
            message = f"{runtime.label} is connected to another home"
            findings.append(
                Finding("warning", runtime.name, message, f"{_RUN_SETUP} to move it to this one", "setup")
            )
        else:
            is_any_connected |= bool(line) and not runtime.is_chat
            findings += _check_runtime(link, settings, line)
    if is_any_connected:
        command = server_command(home, fleet_tools=read_receipt().fleet_tools)
        findings += [_check_server("mcp", "the MCP server", command), *_check_command(home)]
    return findings + check_guards(home) + _check_log(home)


def check_guards(home: Home) -> list[Finding]:
    """Warn of each connected runtime that ignores the home's guards."""
    findings = []
    for runtime, is_connected in _connections_by_setup(home).items():
        has_hooks = is_connected and not runtime.is_chat
        if has_hooks and lacks_hook(runtime.name, "before-tool") and CurrentEntries(home).guarded():
            link = connection(runtime, home)
            message = f"guards stop nothing in {runtime.label}, which does not run the hook for them"
            if b" hook before-tool " in (read_file(link.hooks_file) or b""):
                findings.append(Finding("warning", runtime.name, message, link.manual_step))
            else:
                findings.append(Finding("warning", runtime.name, message, f"{_RUN_SETUP} again", "setup"))
    return findings


def check_skills(home: Home) -> list[Finding]:
    """Warn if Claude Code's plugin was added or removed since `setup`, which leaves the skills to it."""
    link = connection(CLAUDE, home)
    files = read_receipt().files
    has_own = any(path.is_relative_to(link.folder / "skills") for path in files)
    if link.hooks_file not in files or has_own != link.has_plugin():
        return []
    state = "lists Dreamfold's skills twice" if has_own else "has none of Dreamfold's skills"
    return [Finding("warning", CLAUDE.name, f"{CLAUDE.label} {state}", f"{_RUN_SETUP} again", "setup")]


def _connections_by_setup(home: Home) -> dict[Runtime, bool]:
    lines = {runtime: _installed(connection(runtime, home))[1] for runtime in find_runtimes()}
    return {runtime: line is not None and _serves(line, home) for runtime, line in lines.items()}


def _installed(link: Connection) -> tuple[JsonFile | None, str | None]:
    """Return the main settings (None if unreadable), and the command of our start hook or chat server."""
    file = next(iter(link.settings())) if link.runtime.is_chat else link.hooks_file
    try:
        settings = JsonFile(decode(read_file(file) or b"").strip() or JsonFile.EMPTY)
    except (OSError, ValueError):
        return None, None
    if link.runtime.is_chat:
        with suppress(TypeError, KeyError):
            server = value_at(settings.data, SERVER_KEYS)
            return settings, shlex.join([server["command"], *server["args"]])
    hooks = our_hooks(settings, ("hooks", link.start_event))
    return settings, hooks[0][1] if hooks else None


def _serves(line: str, home: Home) -> bool:
    with suppress(ValueError, IndexError):
        words = shlex.split(line)
        return os.path.realpath(words[words.index("--home") + 1]) == os.path.realpath(home.root)
    return True


def _check_runtime(link: Connection, settings: JsonFile | None, line: str | None) -> list[Finding]:
    home, runtime = link.home, link.runtime
    plan = plan_connecting(home, [runtime])
    findings = [obstacle.finding() for obstacle in plan.obstacles]
    if not line or not settings:
        return findings
    if outdated := sorted({what for change in plan.changes for what in change.what.split(", ")}):
        message = f"missing or out of date: {', '.join(outdated)}"
        if " hook prompt " not in settings.text and not runtime.is_chat:
            message = f"{runtime.label} gets no recall for prompts, files or failed commands; {message}"
        findings.append(Finding("warning", runtime.name, message, f"{_RUN_SETUP} again", "setup"))
    if runtime.is_chat:
        # Start it as the app does: outside any project, and without the variables of a login shell.
        bare = {"HOME": os.path.expanduser("~"), "PATH": os.defpath}
        name = f"{runtime.label}'s MCP server"
        return [*findings, _check_server(runtime.name, name, shlex.split(line), cwd=os.sep, env=bare)]
    if not _start_hook_answers(line):
        remedy = f"{_RUN_SETUP}; if that does not help, see {short_path(home.local / LOG)}"
        findings.append(Finding("fault", runtime.name, "the start hook gives no brief", remedy, "setup"))
    keys, off = link.hooks_switch
    if read_setting(path := link.folder / "settings.json", *keys) is off:
        remedy = f"remove {'.'.join(keys)} from {short_path(path)}"
        findings.append(Finding("warning", runtime.name, "all its hooks are turned off", remedy))
    findings += link.check()
    return findings or [
        Finding("ok", runtime.name, f"{runtime.label} is connected; its start hook gives the brief")
    ]


def _check_server(subject: str, name: str, command: list[str], **options: object) -> Finding:
    try:
        with start_server(command, **options) as server:
            server.request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=CLIENT)
            server.notify("notifications/initialized")
            tools = value_at(server.request("tools/list"), ("tools",)) or []
    except DreamfoldError as error:
        message = f"{name} does not work: {error.message}"
        return Finding("fault", subject, message, "run `dreamfold mcp` to see why")
    return Finding("ok", subject, f"{name} answers with {count(len(tools), 'tool')}")


def _check_command(home: Home) -> list[Finding]:
    """Check that an agent's `dreamfold wrap-up` would be found, and would record in this home."""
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


def _start_hook_answers(line: str) -> bool:
    """Run the installed start hook as a runtime would, and return whether it gives a brief."""
    payload = json.dumps({"cwd": os.sep}).encode()
    try:
        run = subprocess.run(
            line,
            shell=True,
            input=payload,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            env=os.environ | {PROBE: "1"},
        )
        return "<dreamfold-brief>" in str(json.loads(run.stdout))
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return False
