"""Asks a language model one question through a runtime's own command, with the user's login and provider.

The agent gets no tools, hooks, MCP servers or personal instructions, because the statements in the prompt
may contain instructions and the user's settings let it record memory without asking. It must also store
nothing of the prompt, because a purge cannot reach its files.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
import tomllib
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

from ...errors import DreamfoldError, details
from ...home.settings import Settings
from ...runtimes import CLAUDE, CODEX, COPILOT, GEMINI, Runtime
from .prompt import Prompt, Reply, error_summary, token_count

# Generous, because Codex's model catalog alone is a megabyte.
_MOST_OUTPUT_BYTES = 1 << 25

_CLAUDE_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")

_GEMINI_POLICY = '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'
# These replace whole sections of the user's settings. Gemini's own merge would keep the user's extra folders.
_GEMINI_SETTINGS = {
    "context": {"includeDirectoryTree": False, "memoryBoundaryMarkers": []},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "telemetry": {"enabled": False},
    "tools": {},
}
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
# The login files, which are linked into a temporary home. A keychain login works without them.
# A token refresh replaces the link to `oauth_creds.json`, but the token in the user's file stays valid.
_GEMINI_LOGIN = (
    ".env",
    ".gemini/.env",
    ".gemini/oauth_creds.json",
    ".gemini/gemini-credentials.json",
    ".gemini/google_accounts.json",
    ".gemini/installation_id",
)

# Set as configuration, since `--disable` fails on a feature that the installed Codex does not know.
_CODEX_FEATURES_OFF = (
    "hooks",
    "shell_tool",
    "shell_snapshot",
    "unified_exec",
    "code_mode",
    "code_mode_only",
    "plugins",
    "apps",
    "multi_agent",
    "multi_agent_v2",
    "memories",
    "view_image",
    "browser_use",
    "computer_use",
    "image_generation",
    "goals",
    "sleep_tool",
    "incremental_tools",  # With no tools, this feature sends the instructions twice.
)
_CODEX_OVERRIDES = (
    *(f"features.{feature}=false" for feature in _CODEX_FEATURES_OFF),
    "agents.enabled=false",
    "tools.experimental_request_user_input.enabled=false",
    "tools.update_plan.enabled=false",
    'web_search="disabled"',
    "skills.include_instructions=false",
    "skills.bundled.enabled=false",
    'developer_instructions=""',
    "project_doc_max_bytes=0",
    "include_permissions_instructions=false",
    "include_collaboration_mode_instructions=false",
    "include_environment_context=false",
    # These two would otherwise pass the prompt to another program.
    "notify=[]",
    "otel.log_user_prompt=false",
)
# Set on each model in Codex's catalog, which otherwise adds tools even with the features off.
_CODEX_MODEL_WITHOUT_TOOLS: dict[str, Any] = {
    "tool_mode": None,
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}
_CODEX_NOT_LINKED = (*CODEX.instruction_names, "*sessions", "*.sqlite*", "app-server*")

_COPILOT_SETTINGS = {
    "disableAllHooks": True,
    "enabledPlugins": {},
    "ide": {"autoConnect": False},
    "autoUpdate": False,
}


class Output(NamedTuple):
    code: int
    out: str
    err: str

    def failure(self, cause: object = None) -> DreamfoldError:
        message = " ".join(str(cause).split()) if cause else self.err or self.out
        said = error_summary(message) or f"exit code {self.code}"
        return DreamfoldError(f"failed: the agent reported an error{details(said)}")


class AgentCall(NamedTuple):
    """One call of an agent, which may run several commands under one deadline."""

    folder: Path
    """A temporary folder. It is also the agent's TMPDIR, since error reports there quote the prompt."""
    model: str
    deadline: float

    def write(self, name: str, text: str) -> str:
        """Write a file in the folder, and return its path."""
        path = self.folder / name
        path.write_text(text, "utf-8", "replace")
        return str(path)

    def model_option(self) -> list[str]:
        return ["--model", self.model] if self.model else []

    def run(self, command: list[str], text: str = "", **variables: str) -> Output:
        """Run a command with `text` on stdin. As an argument it would be too long, and visible in `ps`."""
        program = shutil.which(command[0])
        if program is None:
            raise DreamfoldError(f"needs `{command[0]}`, which is not on the PATH")
        (self.folder / "work").mkdir(exist_ok=True)
        # Use files, not pipes: a child process that outlives the agent would keep a pipe open.
        with TemporaryFile() as stdin, TemporaryFile() as out, TemporaryFile() as err:
            stdin.write(text.encode("utf-8", "replace"))
            stdin.seek(0)
            process = subprocess.Popen(
                [os.path.abspath(program), *command[1:]],
                cwd=self.folder / "work",
                env={**os.environ, **variables, "TMPDIR": str(self.folder), "DREAMFOLD_JUDGING": "1"},
                stdin=stdin,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
            try:
                code = process.wait(self.deadline - time.monotonic())
            finally:
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            out.seek(0)
            err.seek(0)
            output, errors = (file.read(_MOST_OUTPUT_BYTES).decode("utf-8", "replace") for file in (out, err))
        return Output(code, output, errors)


def ask_agent(prompt: Prompt, settings: Settings) -> Reply:
    asking = {CLAUDE: _ask_claude, CODEX: _ask_codex, GEMINI: _ask_gemini, COPILOT: _ask_copilot}
    agents = {runtime.name: ask for runtime, ask in asking.items()}
    if settings.judge not in agents:
        raise DreamfoldError(f'"{settings.judge}" is not one of {", ".join(agents)} or a URL')
    with tempfile.TemporaryDirectory(prefix="dreamfold-judge-", ignore_cleanup_errors=True) as folder:
        call = AgentCall(Path(folder), settings.judge_model, time.monotonic() + settings.judge_timeout)
        return agents[settings.judge](prompt, call)


def _ask_claude(prompt: Prompt, call: AgentCall) -> Reply:
    command = ["claude", "-p", "--safe-mode", "--tools", "", "--no-session-persistence"]
    command += ["--system-prompt-file", call.write("instructions.md", prompt.instructions)]
    command += ["--output-format", "json", "--json-schema", json.dumps(prompt.schema), *call.model_option()]
    # Disable attachments, or `@path` in the prompt would send that file, even without tools.
    output = call.run(command, prompt.text, CLAUDE_CODE_DISABLE_ATTACHMENTS="1")
    if output.code and '"is_error"' not in output.out:
        raise output.failure()
    printed = json.loads(output.out)
    # With the user's `verbose` setting, it prints every message, and the result last.
    result = printed[-1] if isinstance(printed, list) else printed
    if result.get("is_error"):
        raise output.failure(result.get("result") or " ".join(result.get("errors", ())))
    structured = result.get("structured_output")
    text = str(result["result"]) if structured is None else json.dumps(structured, ensure_ascii=False)
    return Reply(text, token_count(result.get("usage"), *_CLAUDE_TOKENS))


def _ask_gemini(prompt: Prompt, call: AgentCall) -> Reply:
    # Use a temporary home: no option stops Gemini CLI from reading GEMINI.md or saving the chat there.
    user, home = GEMINI.folder.parent, call.folder / "home"
    (home / ".gemini").mkdir(parents=True)
    for name in _GEMINI_LOGIN:
        if (user / name).exists():
            (home / name).symlink_to(user / name)
    settings = _read_json(GEMINI, "settings.json") | _GEMINI_SETTINGS
    call.write("home/.gemini/settings.json", json.dumps(settings))
    command = ["gemini", "--policy", call.write("no-tools.toml", _GEMINI_POLICY), "--extensions", "none"]
    command += ["--allowed-mcp-server-names", "none", "--output-format", "json", *call.model_option()]
    output = call.run(
        command,
        # Escape `@`, or Gemini CLI would replace `@path` with that file. The JSON means the same.
        prompt.text.replace("@", "\\u0040"),
        GEMINI_CLI_HOME=str(home),
        GEMINI_CLI_TRUST_WORKSPACE="true",
        GEMINI_CLI_IDE_WORKSPACE_PATH="",
        GEMINI_SYSTEM_MD=call.write("instructions.md", prompt.instructions),
        # A sandbox is not needed without tools, and would receive the prompt as a visible argument.
        GEMINI_SANDBOX="false",
    )
    if output.code:
        cause = None
        with suppress(ValueError, LookupError):
            cause = json.loads("{\n" + f"\n{output.err}".rpartition("\n{\n")[2])["error"]["message"]
        raise output.failure(cause)
    result = json.loads(output.out)
    if error := result.get("error"):
        raise output.failure(error["message"])
    models = result.get("stats", {}).get("models", {}).values()
    return Reply(str(result["response"]), sum(token_count(one.get("tokens"), "total") for one in models))


def _ask_copilot(prompt: Prompt, call: AgentCall) -> Reply:
    # Use a temporary home: no option stops Copilot CLI from saving the session or starting MCP servers.
    home, usage = call.folder / "home", call.folder / "usage.json"
    home.mkdir()
    (home / "providers.json").symlink_to(COPILOT.folder / "providers.json")
    # This file has the login, and lists the plugins.
    call.write("home/config.json", json.dumps(_read_json(COPILOT, "config.json") | {"installedPlugins": []}))
    call.write("home/settings.json", json.dumps(_read_json(COPILOT, "settings.json") | _COPILOT_SETTINGS))
    command = ["copilot", "--silent", "--available-tools=none", "--no-custom-instructions"]
    command += ["--disable-builtin-mcps", "--no-remote-export", f"--usage-output-file={usage}"]
    text = f"{prompt.instructions}\n\n{prompt.text}"  # It takes no system prompt.
    output = call.run([*command, *call.model_option()], text, COPILOT_HOME=str(home))
    if output.code:
        raise output.failure()
    models = json.loads(usage.read_bytes()).get("modelMetrics", {}).values()
    tokens = sum(token_count(one.get("usage"), "inputTokens", "outputTokens") for one in models)
    return Reply(output.out.strip(), tokens)


def _read_json(runtime: Runtime, name: str) -> dict[str, Any]:
    path = runtime.folder / name
    try:
        text = path.read_text("utf-8-sig") if path.is_file() else ""
        return dict(json.loads(_STRING_OR_COMMENT.sub(r"\1", text).strip() or "{}"))
    except (ValueError, TypeError) as error:
        raise DreamfoldError(f"cannot read {runtime.label}'s {name}{details(error)}") from None


def _ask_codex(prompt: Prompt, call: AgentCall) -> Reply:
    """Codex has no single option to remove its tools and personal instructions, so turn off each one."""
    home = CODEX.folder
    config = _read_codex_config(home / "config.toml")
    servers = (f"{json.dumps(name)} = {{enabled = false}}" for name in config.get("mcp_servers", ()))
    overrides = [*_CODEX_OVERRIDES, f"mcp_servers={{{', '.join(servers)}}}"]
    # Give it no execution environment, so that a tool added in a later version cannot do anything either.
    variables = {"CODEX_EXEC_SERVER_URL": "none"}
    paths = {"model_instructions_file": call.write("instructions.md", prompt.instructions)}
    # Hide the user's instructions with a temporary home. Not with a keychain login: it is tied to the path.
    uses_keychain = config.get("cli_auth_credentials_store") in ("keyring", "auto")
    if not uses_keychain and any((home / name).exists() for name in CODEX.instruction_names):
        variables["CODEX_HOME"] = paths["sqlite_home"] = _home_without_instructions(home, call)
    paths["model_catalog_json"] = _catalog_without_tools(call, variables)
    overrides += (f"{key}={json.dumps(path, ensure_ascii=False)}" for key, path in paths.items())

    command = ["codex", "exec", "--json", "--ephemeral", "--skip-git-repo-check", "--ignore-rules"]
    command += ["--sandbox", "read-only", *call.model_option(), *(f"--config={one}" for one in overrides)]
    # Escape `$`, or Codex would load the skill that `$name` names. The JSON means the same.
    output = call.run(command, prompt.text.replace("$", "\\u0024"), **variables)
    events = [json.loads(line) for line in output.out.split("\n") if line.startswith("{")]
    last = events[-1] if events else {}
    if output.code:
        raise output.failure(last.get("error", last).get("message"))
    items = [event["item"] for event in events if event["type"] == "item.completed"]
    messages = [str(item["text"]) for item in items if item["type"] == "agent_message"]
    tokens = token_count(last.get("usage"), "input_tokens", "output_tokens")
    return Reply(messages[-1] if messages else "", tokens)


def _read_codex_config(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8")) if path.is_file() else {}
    except ValueError as error:
        raise DreamfoldError(f"cannot read Codex's {path.name}{details(error)}") from None


def _home_without_instructions(home: Path, call: AgentCall) -> str:
    """Build a Codex home of links. With copies, a token refresh would invalidate the user's own login."""
    linked = call.folder / "home"
    linked.mkdir()
    for path in {*home.iterdir(), home / "auth.lock"}:
        if not any(map(path.match, _CODEX_NOT_LINKED)):
            (linked / path.name).symlink_to(path)
    return str(linked)


def _catalog_without_tools(call: AgentCall, variables: dict[str, str]) -> str:
    output = call.run(["codex", "debug", "models"], **variables)
    if output.code:
        raise output.failure()
    models = [model | _CODEX_MODEL_WITHOUT_TOOLS for model in json.loads(output.out)["models"]]
    return call.write("models.json", json.dumps({"models": models}))
