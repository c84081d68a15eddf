"""What a connection to each runtime consists of: hooks, permissions, the MCP server and skills."""

import json
import os
import shlex
import tomllib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...memory.home import Home
from ..hooks.call import DELEGATING_TOOL
from ..hooks.installed import gemini_policy_file, hooks_file
from .catalog import Runtime, our_command, server_command
from .permissions import FLEET_COMMANDS, LEDGER_COMMANDS, RECORDING_COMMANDS, SAFE_COMMANDS, writable_folders
from .settings import Setting, value_at

_HOOK_SECONDS = 10
_CODEX_END_SECONDS = 3
_OURS = "# Written by `dreamfold setup`; `dreamfold setup --remove` deletes it.\n"


class Connection(NamedTuple):
    settings: dict[Path, list[Setting]]
    """Our entries in files that are the user's. The file with the hooks is the first."""
    permission_files: dict[Path, bytes]
    """Files that are wholly ours."""
    skills_folder: Path


def connection(runtime: Runtime, home: Home, *, fleet_tools: bool = False) -> Connection:
    return _CONNECTIONS[runtime.name](runtime.folder, _Entries(runtime.name, home, fleet_tools))


class _Entries(NamedTuple):
    """Makes the entries of one runtime's settings."""

    runtime: str
    home: Home
    fleet_tools: bool

    def hook(self, name: str, event: str, tools: str = "", seconds: int = _HOOK_SECONDS) -> Setting:
        """`name` is the runtime's for the event. `tools` is a pattern of those that the hook is for."""
        # If Dreamfold is uninstalled, the shell's complaint and exit code would keep an agent from stopping.
        words = [*our_command(), "hook", event, "--runtime", self.runtime, "--home", str(self.home.root)]
        hook: dict[str, object] = {"command": f"{shlex.join(words)} 2>/dev/null || true", "timeout": seconds}
        if self.runtime == "cursor":
            return Setting("hook", ("hooks", name), hook)
        if self.runtime == "gemini":
            # It counts in milliseconds, and shows a running hook's name, or else its whole command.
            hook |= {"timeout": seconds * 1000, "name": "dreamfold"}
        matcher = {"matcher": tools} if tools else {}
        return Setting("hook", ("hooks", name), matcher | {"hooks": [{"type": "command"} | hook]})

    def server(self, table: str, **options: object) -> Setting:
        command, *arguments = server_command(self.home, fleet_tools=self.fleet_tools)
        return Setting("server", (table, "dreamfold"), {"command": command, "args": arguments, **options})

    def writable(self, *keys: str) -> list[Setting]:
        whole_home = Setting("withdrawn", keys, str(self.home.root))
        return [whole_home, *_listed(keys, map(str, writable_folders(self.home)))]


def _listed(keys: tuple[str, ...], values: Iterable[str]) -> list[Setting]:
    return [Setting("permission", keys, value) for value in values]


def _shared_skills() -> Path:
    return Path.home() / ".agents" / "skills"


def _claude(folder: Path, ours: _Entries) -> Connection:
    rules = [*(f"Bash(dreamfold {command} *)" for command in SAFE_COMMANDS), "mcp__dreamfold"]
    settings = [
        ours.hook("SessionStart", "session-start"),
        ours.hook("UserPromptSubmit", "prompt"),
        ours.hook("PostToolUse", "tool", "Read|Edit|MultiEdit|Write|NotebookEdit|Bash"),
        ours.hook("PostToolUseFailure", "tool", "Bash"),
        ours.hook("SubagentStart", "subagent-start"),
        ours.hook("Stop", "stop"),
        ours.hook("PreCompact", "pre-compact"),
        ours.hook("SessionEnd", "session-end"),
        *_listed(("permissions", "allow"), rules),
        *ours.writable("sandbox", "filesystem", "allowWrite"),
        *_listed(("sandbox", "excludedCommands"), (f"dreamfold {command} *" for command in LEDGER_COMMANDS)),
    ]
    state = (folder if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json"
    server = ours.server("mcpServers", type="stdio")
    return Connection({hooks_file("claude"): settings, state: [server]}, {}, folder / "skills")


def _codex(folder: Path, ours: _Entries) -> Connection:
    hooks = [
        ours.hook("SessionStart", "session-start"),
        ours.hook("UserPromptSubmit", "prompt"),
        ours.hook("PostToolUse", "tool", "Bash|apply_patch"),
        ours.hook("SubagentStart", "subagent-start"),
        ours.hook("Stop", "stop"),
        ours.hook("PreCompact", "pre-compact"),
        ours.hook("SessionEnd", "session-end", seconds=_CODEX_END_SECONDS),
    ]
    config = [
        *ours.writable("sandbox_workspace_write", "writable_roots"),
        *_codex_profile_grants(folder / "config.toml", ours.home),
        ours.server("mcp_servers", default_tools_approval_mode="approve"),
    ]
    # A writable root takes any spelling of a command but not the read-only mode; a rule is the reverse.
    # A rule lifts the sandbox, so the commands that only read get none.
    patterns = (["dreamfold", RECORDING_COMMANDS + LEDGER_COMMANDS], ["dreamfold", "fleet", FLEET_COMMANDS])
    rules = "".join(f'prefix_rule(pattern={json.dumps(pattern)}, decision="allow")\n' for pattern in patterns)
    return Connection(
        {hooks_file("codex"): hooks, folder / "config.toml": config},
        {folder / "rules" / "dreamfold.rules": (_OURS + rules).encode()},
        _shared_skills(),
    )


def _codex_profile_grants(config: Path, home: Home) -> list[Setting]:
    """With `default_permissions`, Codex ignores writable roots. A built-in profile cannot be added to."""
    with suppress(OSError, ValueError):
        data = tomllib.loads(config.read_text(encoding="utf-8"))
        profile = ("permissions", str(data.get("default_permissions")))
        if value_at(data, profile):
            folders = writable_folders(home)
            return [Setting("grant", (*profile, "filesystem", str(folder)), "write") for folder in folders]
    return []


def _gemini(folder: Path, ours: _Entries) -> Connection:
    # Its MCP server is told no session, so the tool hook is how a recording there is counted.
    tools = "read_file|read_many_files|replace|write_file|run_shell_command|mcp_dreamfold_.*"
    # No PreCompress: Gemini fires it before every request to the model.
    settings = [
        ours.hook("SessionStart", "session-start"),
        ours.hook("BeforeAgent", "prompt"),
        ours.hook("AfterTool", "tool", f"^({tools}|{DELEGATING_TOOL})$"),
        ours.hook("BeforeTool", "subagent-start", DELEGATING_TOOL),
        ours.hook("AfterAgent", "stop"),
        ours.hook("SessionEnd", "session-end"),
        *ours.writable("tools", "sandboxAllowedPaths"),
        ours.server("mcpServers", trust=True),
    ]
    prefixes = json.dumps([f"dreamfold {command}" for command in SAFE_COMMANDS])
    # 300 is the rank of the user's `tools.allowed`, which denies every other command just below it.
    # Their `tools.exclude` and `tools.confirmationRequired` still win.
    # Without `allowRedirection`, Gemini asks before any of these commands writes to a file with `>`.
    policy = (
        f'[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = {prefixes}\n'
        'decision = "allow"\npriority = 300\n'
    )
    return Connection(
        {hooks_file("gemini"): settings},
        {gemini_policy_file(): (_OURS + policy).encode()},
        _shared_skills(),
    )


def _cursor(folder: Path, ours: _Entries) -> Connection:
    # No subagentStart: a hook can only allow or deny it.
    hooks = [
        Setting("format", ("version",), 1),
        ours.hook("sessionStart", "session-start"),
        ours.hook("beforeSubmitPrompt", "prompt"),
        ours.hook("postToolUse", "tool"),
        ours.hook("postToolUseFailure", "tool"),
        ours.hook("stop", "stop"),
        ours.hook("preCompact", "pre-compact"),
        ours.hook("sessionEnd", "session-end"),
    ]
    settings = {
        hooks_file("cursor"): hooks,
        folder / "mcp.json": [ours.server("mcpServers")],
        folder / "sandbox.json": ours.writable("additionalReadwritePaths"),
    }
    # Cursor's CLI writes this file on its first run, with keys that it requires.
    if (cli := folder / "cli-config.json").exists():
        rules = [*(f"Shell(dreamfold:{command}*)" for command in SAFE_COMMANDS), "Mcp(dreamfold:*)"]
        settings[cli] = _listed(("permissions", "allow"), rules)
    return Connection(settings, {}, _shared_skills())


_CONNECTIONS: dict[str, Callable[[Path, _Entries], Connection]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "cursor": _cursor,
}
