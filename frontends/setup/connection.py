"""What `setup` installs for each runtime: hooks, permissions, the MCP server and skills.

Each runtime has one subclass of `Connection`, which also has the checks that only that runtime needs.
"""

import json
import os
import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...memory.errors import DreamfoldError
from ...memory.files import decode, read_file
from ...memory.home import Home
from ...memory.home.health import Finding
from ...memory.runtimes import CLAUDE, CLAUDE_DESKTOP, CODEX, COPILOT, CURSOR, GEMINI, Runtime
from ...memory.sessions import OFF_VARIABLE
from ..hooks.installed import gemini_policy_file
from ..permissions import FLEET_COMMANDS, LEDGER_COMMANDS, RECORDING_COMMANDS, SAFE_COMMANDS, writable_folders
from ..runtimes.gemini import DELEGATING_TOOL
from .catalog import bundled_skills, known_runtimes, our_command, server_command
from .json_file import JsonFile
from .json_rpc import CLIENT, start_server
from .settings import Setting, is_our_hook, value_at
from .toml_file import TomlFile

SERVER_KEYS = ("mcpServers", "dreamfold")
_PLUGIN = "dreamfold@dreamfold"
_HOOK_SECONDS = 10
_CODEX_END_SECONDS = 3
_HEADER = "# Written by `dreamfold setup`; `dreamfold setup --remove` deletes it.\n"


def connection(runtime: Runtime, home: Home, *, fleet_tools: bool = False) -> "Connection":
    return _CONNECTIONS[runtime](home, fleet_tools)


def find_runtimes() -> list[Runtime]:
    """Return the runtimes that are installed on this machine, or have been used on it."""
    return [runtime for runtime in known_runtimes() if runtime.program or _CONNECTIONS[runtime].was_used()]


def unconnected_agents() -> list[Finding]:
    """Warn if Antigravity is installed without our MCP server. `setup` cannot connect it."""
    configurations = GEMINI.folder.glob("*/mcp_config.json")
    if not _has_antigravity() or any(b"dreamfold" in (read_file(path) or b"") for path in configurations):
        return []
    message = "Antigravity is not connected: it shares Gemini CLI's folder, but does not run its hooks"
    return [Finding("warning", "antigravity", message, "add `dreamfold mcp --no-fleet` to its MCP servers")]


def claude_has_server() -> bool:
    """Return whether Claude Code's own settings start our MCP server, with a command that still exists."""
    return bool(shutil.which(str(read_setting(_claude_state_file(), *SERVER_KEYS, "command") or "")))


class Connection:
    """What connects one runtime to one home."""

    runtime: Runtime
    start_event = "SessionStart"
    manual_step = ""
    """What the user must do before new hooks, or a chat app's new server, will run."""
    hooks_switch: tuple[tuple[str, ...], bool] = ((), True)
    """The keys in `settings.json` that turn all hooks off, and the value that does so."""

    def __init__(self, home: Home, fleet_tools: bool) -> None:
        self.home, self.fleet_tools, self.folder = home, fleet_tools, self.runtime.folder
        self.hooks_file = self.folder / self.runtime.hooks_file

    @classmethod
    def was_used(cls) -> bool:
        return cls.runtime.folder.is_dir()

    def settings(self) -> dict[Path, list[Setting]]:
        """Return our entries in the user's settings files. The file with the hooks comes first."""
        raise NotImplementedError

    def own_files(self) -> dict[Path, bytes]:
        """Return the permission files that contain only our text."""
        return {}

    def skills_folder(self) -> Path | None:
        return Path.home() / ".agents" / "skills"

    def has_plugin(self) -> bool:
        """Return whether the user's settings enable our plugin."""
        return False

    def check(self) -> list[Finding]:
        """Return the problems that `doctor` should report in addition to its common checks."""
        return []

    def _hook(self, name: str, event: str, tools: str = "", seconds: int = _HOOK_SECONDS) -> Setting:
        """`name` is the runtime's name for our `event`. `tools` is a pattern for the tools to match."""
        matcher = {"matcher": tools} if tools else {}
        hook = {"type": "command"} | self._hook_fields(event, seconds)
        return Setting("hook", ("hooks", name), matcher | {"hooks": [hook]})

    def _hook_fields(self, event: str, seconds: int) -> dict[str, object]:
        words = [*our_command(), "hook", event, "--runtime", self.runtime.name, "--home", str(self.home.root)]
        # Discard errors. After an uninstall, "command not found" would prevent the agent from stopping.
        return {"command": f"{shlex.join(words)} 2>/dev/null || true", "timeout": seconds}

    def _server(self, table: str, **options: object) -> Setting:
        command, *arguments = server_command(self.home, fleet_tools=self.fleet_tools)
        return Setting("server", (table, "dreamfold"), {"command": command, "args": arguments, **options})

    def _writable(self, *keys: str) -> list[Setting]:
        whole_home = Setting("withdrawn", keys, str(self.home.root))
        return [whole_home, *_permissions(keys, map(str, writable_folders(self.home)))]


class _Claude(Connection):
    runtime = CLAUDE
    hooks_switch = (("disableAllHooks",), True)

    def settings(self) -> dict[Path, list[Setting]]:
        rules = [*(f"Bash(dreamfold {command} *)" for command in SAFE_COMMANDS), "mcp__dreamfold"]
        unsandboxed = (f"dreamfold {command} *" for command in LEDGER_COMMANDS)
        settings = [
            self._hook("SessionStart", "session-start"),
            self._hook("UserPromptSubmit", "prompt"),
            self._hook("PreToolUse", "before-tool", "Bash|Edit|MultiEdit|Write|NotebookEdit"),
            self._hook(
                "PostToolUse",
                "tool",
                "Read|Edit|MultiEdit|Write|NotebookEdit|Bash|BashOutput|TaskOutput|EnterWorktree|ExitWorktree"
                "|mcp__dreamfold__remember|mcp__dreamfold__wrap_up",
            ),
            self._hook("PostToolUseFailure", "tool", "Bash"),
            self._hook("SubagentStart", "subagent-start"),
            self._hook("Stop", "stop"),
            self._hook("PreCompact", "pre-compact"),
            self._hook("SessionEnd", "session-end"),
            *_permissions(("permissions", "allow"), rules),
            *self._writable("sandbox", "filesystem", "allowWrite"),
            *_permissions(("sandbox", "excludedCommands"), unsandboxed),
        ]
        return {self.hooks_file: settings, _claude_state_file(): [self._server("mcpServers", type="stdio")]}

    def skills_folder(self) -> Path | None:
        # Claude Code has no setting that hides a plugin's skills, so it would list ours twice.
        return None if self.has_plugin() else self.folder / "skills"

    def has_plugin(self) -> bool:
        return read_setting(self.hooks_file, "enabledPlugins", _PLUGIN) is True


class _Codex(Connection):
    runtime = CODEX
    manual_step = "open Codex, type /hooks and trust the Dreamfold hooks; until then it skips them silently"

    def settings(self) -> dict[Path, list[Setting]]:
        hooks = [
            self._hook("SessionStart", "session-start"),
            self._hook("UserPromptSubmit", "prompt"),
            self._hook("PreToolUse", "before-tool", "Bash|apply_patch"),
            self._hook("PostToolUse", "tool", "Bash|apply_patch"),
            self._hook("SubagentStart", "subagent-start"),
            self._hook("Stop", "stop"),
            self._hook("PreCompact", "pre-compact"),
            self._hook("SessionEnd", "session-end", seconds=_CODEX_END_SECONDS),
        ]
        config = [
            *self._writable("sandbox_workspace_write", "writable_roots"),
            *self._profile_grants(),
            self._server("mcp_servers", default_tools_approval_mode="approve"),
            # Codex gives an MCP server only the variables that are named here.
            *_permissions(("mcp_servers", "dreamfold", "env_vars"), [OFF_VARIABLE]),
        ]
        if self.has_plugin():
            # Hide the plugin's skills rather than delete ours, which other runtimes share.
            names = (
                name.removesuffix("/SKILL.md") for name in bundled_skills() if name.endswith("/SKILL.md")
            )
            hidden = ({"name": f"dreamfold:{name}", "enabled": False} for name in names)
            config += _permissions(("skills", "config"), hidden)
        return {self.hooks_file: hooks, self.folder / "config.toml": config}

    def has_plugin(self) -> bool:
        return read_setting(self.folder / "config.toml", "plugins", _PLUGIN, "enabled") is True

    def own_files(self) -> dict[Path, bytes]:
        # Codex needs these rules as well as writable roots, which have no effect in read-only mode. A rule
        # runs its command outside the sandbox, so commands that only read get none.
        allowed = ["dreamfold", RECORDING_COMMANDS + LEDGER_COMMANDS], ["dreamfold", "fleet", FLEET_COMMANDS]
        rules = "".join(f'prefix_rule(pattern={json.dumps(one)}, decision="allow")\n' for one in allowed)
        return {self.folder / "rules" / "dreamfold.rules": (_HEADER + rules).encode()}

    def check(self) -> list[Finding]:
        if not (program := CODEX.program):
            return []
        try:
            with start_server([program, "app-server"]) as codex:
                codex.request("initialize", clientInfo=CLIENT)
                codex.notify("initialized")
                reply = codex.request("hooks/list", cwds=[str(Path.home())])
        except DreamfoldError as error:
            message = f"could not ask Codex whether it trusts the hooks: {error.message}"
            return [Finding("warning", CODEX.name, message, self.manual_step)]
        hooks = value_at(reply, ("data", 0, "hooks")) or []
        hooks = [
            one for one in hooks if is_our_hook(str(one.get("command"))) or one.get("pluginId") == _PLUGIN
        ]
        # For each event, either `setup`'s hook or the plugin's is enough.
        ours = {hook.get("eventName") for hook in hooks}
        enabled = (hook for hook in hooks if hook.get("enabled", True))
        trusted = {hook.get("eventName") for hook in enabled if hook.get("trustStatus") == "trusted"}
        if ours and trusted == ours:
            return []
        which = f"{len(ours) - len(trusted)} of the hooks" if trusted else "the hooks"
        return [Finding("warning", CODEX.name, f"Codex does not trust {which} yet", self.manual_step)]

    def _profile_grants(self) -> list[Setting]:
        """Extend a custom `default_permissions` profile, which Codex uses in place of writable roots."""
        config = self.folder / "config.toml"
        profile = ("permissions", str(read_setting(config, "default_permissions")))
        # A built-in profile is not in the file, and cannot be extended.
        if not read_setting(config, *profile):
            return []
        folders = map(str, writable_folders(self.home))
        return [Setting("grant", (*profile, "filesystem", folder), "write") for folder in folders]


class _Gemini(Connection):
    runtime = GEMINI
    manual_step = "trust a project's folder when Gemini CLI asks; it runs no hooks elsewhere"
    hooks_switch = (("hooksConfig", "enabled"), False)

    @classmethod
    def was_used(cls) -> bool:
        return super().was_used() and not _has_antigravity()

    def settings(self) -> dict[Path, list[Setting]]:
        # Our MCP server gets no session id from Gemini CLI, so the tool hook must count its recordings.
        tools = "read_file|read_many_files|replace|write_file|run_shell_command|mcp_dreamfold_.*"
        tools += "|read_background_output"
        # There is no PreCompress hook, because that event fires before every request to the model.
        settings = [
            self._hook("SessionStart", "session-start"),
            self._hook("BeforeAgent", "prompt"),
            self._hook("AfterTool", "tool", f"^({tools}|{DELEGATING_TOOL})$"),
            self._hook("BeforeTool", "subagent-start", DELEGATING_TOOL),
            self._hook("BeforeTool", "before-tool", "^(replace|write_file|run_shell_command)$"),
            self._hook("AfterAgent", "stop"),
            self._hook("SessionEnd", "session-end"),
            *self._writable("tools", "sandboxAllowedPaths"),
            self._server("mcpServers", trust=True),
        ]
        return {self.hooks_file: settings}

    def own_files(self) -> dict[Path, bytes]:
        prefixes = json.dumps([f"dreamfold {command}" for command in SAFE_COMMANDS])
        # If the user sets `tools.allowed`, Gemini CLI denies all else just below priority 300, so use 300.
        # The user's `tools.exclude` and `tools.confirmationRequired` still override this rule. Leave out
        # `allowRedirection`, so that Gemini CLI asks before a command writes a file with `>`.
        policy = (
            f'[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = {prefixes}\n'
            'decision = "allow"\npriority = 300\n'
        )
        return {gemini_policy_file(): (_HEADER + policy).encode()}

    def _hook_fields(self, event: str, seconds: int) -> dict[str, object]:
        # Gemini CLI takes milliseconds. The name stops it from displaying the hook's whole command.
        return super()._hook_fields(event, seconds) | {"timeout": seconds * 1000, "name": "dreamfold"}


class _Cursor(Connection):
    runtime = CURSOR
    start_event = "sessionStart"

    def settings(self) -> dict[Path, list[Setting]]:
        # There is no subagentStart hook, because it can only allow or deny the subagent.
        hooks = [
            Setting("format", ("version",), 1),
            self._hook("sessionStart", "session-start"),
            self._hook("beforeSubmitPrompt", "prompt"),
            self._hook("preToolUse", "before-tool"),
            self._hook("postToolUse", "tool"),
            self._hook("postToolUseFailure", "tool"),
            self._hook("stop", "stop"),
            self._hook("preCompact", "pre-compact"),
            self._hook("sessionEnd", "session-end"),
        ]
        settings = {
            self.hooks_file: hooks,
            self.folder / "mcp.json": [self._server("mcpServers")],
            self.folder / "sandbox.json": self._writable("additionalReadwritePaths"),
        }
        # Never create cli-config.json: Cursor's CLI creates it on its first run, with keys that it needs.
        if (cli := self.folder / "cli-config.json").exists():
            rules = [*(f"Shell(dreamfold:{command}*)" for command in SAFE_COMMANDS), "Mcp(dreamfold:*)"]
            settings[cli] = _permissions(("permissions", "allow"), rules)
        return settings

    def _hook(self, name: str, event: str, tools: str = "", seconds: int = _HOOK_SECONDS) -> Setting:
        return Setting("hook", ("hooks", name), self._hook_fields(event, seconds))


class _Copilot(Connection):
    runtime = COPILOT
    start_event = "sessionStart"
    manual_step = (
        "approve Dreamfold's MCP tools when Copilot CLI asks, once in each repository; "
        "do not approve the `dreamfold` command for good, since it can also erase entries"
    )
    hooks_switch = (("disableAllHooks",), True)

    def settings(self) -> dict[Path, list[Setting]]:
        changing = "bash|create|edit|apply_patch"
        # There is no postToolUseFailure hook, because a command that fails is a successful tool call.
        hooks = [
            Setting("format", ("version",), 1),
            self._hook("sessionStart", "session-start"),
            self._hook("userPromptSubmitted", "prompt"),
            self._hook("preToolUse", "before-tool", changing),
            self._hook("postToolUse", "tool", f"{changing}|view|read_bash|dreamfold-(remember|wrap_up)"),
            self._hook("subagentStart", "subagent-start"),
            self._hook("agentStop", "stop"),
            self._hook("preCompact", "pre-compact"),
            self._hook("sessionEnd", "session-end"),
        ]
        return {
            self.hooks_file: hooks,
            self.folder / "mcp-config.json": [self._server("mcpServers", type="stdio", tools=["*"])],
            self.folder / "settings.json": self._writable(
                "sandbox", "userPolicy", "filesystem", "readwritePaths"
            ),
        }

    def _hook(self, name: str, event: str, tools: str = "", seconds: int = _HOOK_SECONDS) -> Setting:
        matcher = {"matcher": tools} if tools else {}
        return Setting(
            "hook", ("hooks", name), {"type": "command"} | matcher | self._hook_fields(event, seconds)
        )


class _ClaudeDesktop(Connection):
    runtime = CLAUDE_DESKTOP
    manual_step = "quit and restart Claude Desktop, then ask it for the brief of one of your projects"

    def settings(self) -> dict[Path, list[Setting]]:
        command, *arguments = server_command(self.home, fleet_tools=False)
        server = {"command": command, "args": [*arguments, "--runtime", self.runtime.name]}
        return {self.folder / "claude_desktop_config.json": [Setting("server", SERVER_KEYS, server)]}

    def skills_folder(self) -> None:
        return None


_CONNECTIONS = {subclass.runtime: subclass for subclass in Connection.__subclasses__()}


def _claude_state_file() -> Path:
    return (CLAUDE.folder if os.environ.get(CLAUDE.folder_variable) else Path.home()) / ".claude.json"


def read_setting(path: Path, *keys: str) -> Any:
    """Return a value from a settings file, or None if the value is missing or the file is unreadable."""
    try:
        kind = TomlFile if path.suffix == ".toml" else JsonFile
        return value_at(kind(decode(read_file(path) or b"")).data, keys)
    except (OSError, ValueError, RecursionError):
        return None


def _permissions(keys: tuple[str, ...], values: Iterable[object]) -> list[Setting]:
    return [Setting("permission", keys, value) for value in values]


def _has_antigravity() -> bool:
    return bool(shutil.which("agy")) or any(GEMINI.folder.glob("antigravity*"))
