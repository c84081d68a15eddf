"""The runtimes that we know: where each keeps its settings, and what a connection to it consists of."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from ...memory.home import Home
from .settings import Setting

RECORDING_COMMANDS = ("remember", "wrap-up", "relate", "answer")
FLEET_COMMANDS = (
    *("send", "inbox", "show", "ack", "reply", "wait", "handoff", "review", "task"),
    *("lock", "segment", "topic", "register", "agents", "audit", "status"),
)
SAFE_COMMANDS = (
    *RECORDING_COMMANDS,
    *("search", "brief", "list", "why", "review", "report", "status"),
    *(f"fleet {command}" for command in FLEET_COMMANDS),
)
"""What an agent may run without asking. `forget --purge`, `setup`, servers and the rest stay the user's."""
TRUST_CODEX = "open Codex, type /hooks and trust the Dreamfold hooks; until then it skips them without a word"

_HOOK_SECONDS = 10
_CODEX_END_SECONDS = 3
_OURS = "# Written by `dreamfold setup`; `dreamfold setup --remove` deletes it.\n"


class Runtime(NamedTuple):
    name: str
    label: str
    folder: Path
    """Where its settings are."""
    program: str | None
    """Its command, if that is on the PATH."""


class Connection(NamedTuple):
    settings: dict[Path, list[Setting]]
    """Our entries in files that are the user's."""
    permission_files: dict[Path, bytes]
    """Files that are wholly ours."""
    skills_folder: Path


def known_runtimes() -> list[Runtime]:
    user = Path.home()
    places = {
        "claude": ("Claude Code", _folder("CLAUDE_CONFIG_DIR", user / ".claude")),
        "codex": ("Codex", _folder("CODEX_HOME", user / ".codex")),
        "gemini": ("Gemini CLI", _folder("GEMINI_CLI_HOME", user) / ".gemini"),
        "cursor": ("Cursor", user / ".cursor"),
    }
    return [Runtime(name, label, folder, shutil.which(name)) for name, (label, folder) in places.items()]


def find_runtimes() -> list[Runtime]:
    """The runtimes that are installed here, or have been used here."""
    return [runtime for runtime in known_runtimes() if runtime.program or runtime.folder.is_dir()]


def connection(runtime: Runtime, home: Home) -> Connection:
    return _CONNECTIONS[runtime.name](runtime.folder, home)


def bundled_skills() -> dict[str, bytes]:
    """The files of every skill, by their path under a skills folder."""
    found: dict[str, bytes] = {}
    for skill in sorted(files("dreamfold.skills").iterdir(), key=str):
        if (skill / "SKILL.md").is_file():
            folder = Path(str(skill))
            paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
            found |= {str(path.relative_to(folder.parent)): path.read_bytes() for path in paths}
    return found


def our_command() -> list[str]:
    """How to start this very installation, whatever the PATH and the working directory."""
    scripts = [Path(sys.argv[0]).absolute(), Path(sys.executable).with_name("dreamfold")]
    script = next((path for path in scripts if path.name == "dreamfold" and path.is_file()), None)
    if script is None:
        return [sys.executable, "-P", "-m", "dreamfold.frontends.cli"]
    # A link on the PATH, as pipx and Homebrew make, outlives an upgrade that moves the script.
    on_path = shutil.which("dreamfold")
    return [os.path.abspath(on_path) if on_path and script.samefile(on_path) else str(script)]


def server_command(home: Home) -> list[str]:
    return [*our_command(), "mcp", "--home", str(home.root)]


def path_step() -> str | None:
    """What the user must do so that agents can run the bare `dreamfold`, if anything."""
    # An activated virtual environment is on this shell's PATH, and not on that of the next.
    passing = os.path.join(os.environ.get("VIRTUAL_ENV") or os.devnull, "bin")
    lasting = os.pathsep.join(folder for folder in os.get_exec_path() if folder != passing)
    if shutil.which("dreamfold", path=lasting):
        return None
    link = f"ln -s {shlex.quote(str(Path(sys.executable).with_name('dreamfold')))} ~/.local/bin/"
    return f"put `dreamfold` on the PATH of your login shell, for agents to run; one way is `{link}`"


def config_folder() -> Path:
    """Where we keep what belongs to this user rather than to a home."""
    return _folder("XDG_CONFIG_HOME", Path.home() / ".config") / "dreamfold"


def short_path(path: Path) -> str:
    return f"~/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else str(path)


def _folder(variable: str, default: Path) -> Path:
    return Path(os.path.abspath(os.path.expanduser(os.environ.get(variable) or default)))


def _hook_line(event: str, runtime: str, home: Home) -> str:
    # If Dreamfold is uninstalled, the shell's own complaint and exit code would keep an agent from stopping.
    words = [*our_command(), "hook", event, "--runtime", runtime, "--home", str(home.root)]
    return f"{shlex.join(words)} 2>/dev/null || true"


def _hook(name: str, event: str, runtime: str, home: Home, timeout: int = _HOOK_SECONDS) -> Setting:
    hook = {"type": "command", "command": _hook_line(event, runtime, home), "timeout": timeout}
    return Setting("hook", ("hooks", name), {"hooks": [hook]})


def _server(table: str, home: Home, **options: object) -> Setting:
    command, *arguments = server_command(home)
    return Setting("server", (table, "dreamfold"), {"command": command, "args": arguments, **options})


def _allow(*rules: str) -> list[Setting]:
    return [Setting("permission", ("permissions", "allow"), rule) for rule in rules]


def _shared_skills() -> Path:
    return Path.home() / ".agents" / "skills"


def _claude(folder: Path, home: Home) -> Connection:
    settings = [
        _hook("SessionStart", "session-start", "claude", home),
        _hook("Stop", "stop", "claude", home),
        _hook("PreCompact", "pre-compact", "claude", home),
        _hook("SessionEnd", "session-end", "claude", home),
        *_allow(*(f"Bash(dreamfold {command} *)" for command in SAFE_COMMANDS), "mcp__dreamfold"),
        Setting("permission", ("sandbox", "filesystem", "allowWrite"), str(home.root)),
    ]
    state = (folder if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json"
    server = _server("mcpServers", home, type="stdio")
    return Connection({folder / "settings.json": settings, state: [server]}, {}, folder / "skills")


def _codex(folder: Path, home: Home) -> Connection:
    hooks = [
        _hook("SessionStart", "session-start", "codex", home),
        _hook("Stop", "stop", "codex", home),
        _hook("PreCompact", "pre-compact", "codex", home),
        _hook("SessionEnd", "session-end", "codex", home, _CODEX_END_SECONDS),
    ]
    config = [
        Setting("permission", ("sandbox_workspace_write", "writable_roots"), str(home.root)),
        _server("mcp_servers", home, default_tools_approval_mode="approve"),
    ]
    # A writable root takes any spelling of a command but not the read-only mode; a rule is the reverse.
    # A rule lifts the sandbox, so the commands that only read get none.
    patterns = (["dreamfold", RECORDING_COMMANDS], ["dreamfold", "fleet", FLEET_COMMANDS])
    rules = "".join(f'prefix_rule(pattern={json.dumps(pattern)}, decision="allow")\n' for pattern in patterns)
    return Connection(
        {folder / "hooks.json": hooks, folder / "config.toml": config},
        {folder / "rules" / "dreamfold.rules": (_OURS + rules).encode()},
        _shared_skills(),
    )


def _gemini(folder: Path, home: Home) -> Connection:
    milliseconds = _HOOK_SECONDS * 1000
    # No PreCompress: Gemini fires it before every request to the model.
    settings = [
        _hook("SessionStart", "session-start", "gemini", home, milliseconds),
        _hook("AfterAgent", "stop", "gemini", home, milliseconds),
        _hook("SessionEnd", "session-end", "gemini", home, milliseconds),
        _server("mcpServers", home, trust=True),
    ]
    prefixes = json.dumps([f"dreamfold {command}" for command in SAFE_COMMANDS])
    # 300 is the rank of the user's `tools.allowed`, which denies every other command just below it.
    # Their `tools.exclude` and `tools.confirmationRequired` still win.
    policy = (
        f'[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = {prefixes}\n'
        'decision = "allow"\npriority = 300\nallowRedirection = true\n'
    )
    return Connection(
        {folder / "settings.json": settings},
        {folder / "policies" / "dreamfold.toml": (_OURS + policy).encode()},
        _shared_skills(),
    )


def _cursor(folder: Path, home: Home) -> Connection:
    events = {
        "sessionStart": "session-start",
        "stop": "stop",
        "preCompact": "pre-compact",
        "sessionEnd": "session-end",
    }
    hooks = [
        Setting(
            "hook", ("hooks", name), {"command": _hook_line(event, "cursor", home), "timeout": _HOOK_SECONDS}
        )
        for name, event in events.items()
    ]
    settings = {
        folder / "hooks.json": [Setting("format", ("version",), 1), *hooks],
        folder / "mcp.json": [_server("mcpServers", home)],
        folder / "sandbox.json": [Setting("permission", ("additionalReadwritePaths",), str(home.root))],
    }
    # Cursor's CLI writes this file on its first run, with keys that it requires.
    if (cli := folder / "cli-config.json").exists():
        settings[cli] = _allow(
            *(f"Shell(dreamfold:{command}*)" for command in SAFE_COMMANDS), "Mcp(dreamfold:*)"
        )
    return Connection(settings, {}, _shared_skills())


_CONNECTIONS: dict[str, Callable[[Path, Home], Connection]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "cursor": _cursor,
}
