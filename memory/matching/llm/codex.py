"""One question through Codex, which has no single option that removes its tools and personal instructions."""

import json
import os
import tomllib
from pathlib import Path
from typing import Any

from ...errors import DreamfoldError
from .command import Call
from .prompt import Prompt, Reply, token_count

# Set as configuration, since `--disable` fails on a feature that the installed Codex does not know.
_FEATURES_OFF = (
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
    "incremental_tools",  # Without tools, it sends the instructions twice.
)
_OVERRIDES = (
    *(f"features.{feature}=false" for feature in _FEATURES_OFF),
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
    # Both would pass the prompt on to another program.
    "notify=[]",
    "otel.log_user_prompt=false",
)
# The model catalog adds `exec`, `apply_patch` and other tools, whatever the features are.
_MODEL_WITHOUT_TOOLS: dict[str, Any] = {
    "tool_mode": None,
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}
_INSTRUCTION_FILES = ("AGENTS.md", "AGENTS.override.md")
_NOT_LINKED = (*_INSTRUCTION_FILES, "*sessions", "*.sqlite*", "app-server*")


def ask_codex(prompt: Prompt, call: Call) -> Reply:
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()
    config = _read_config(home / "config.toml")
    servers = (f"{json.dumps(name)} = {{enabled = false}}" for name in config.get("mcp_servers", ()))
    overrides = [*_OVERRIDES, f"mcp_servers={{{', '.join(servers)}}}"]
    # With no environment to act on, a tool of a later version cannot reach files or commands either.
    variables = {"CODEX_EXEC_SERVER_URL": "none"}
    paths = {"model_instructions_file": call.write("instructions.md", prompt.instructions)}
    # A keychain login is stored under the path of the home folder, so it works only there.
    uses_keychain = config.get("cli_auth_credentials_store") in ("keyring", "auto")
    if not uses_keychain and any((home / name).exists() for name in _INSTRUCTION_FILES):
        variables["CODEX_HOME"] = paths["sqlite_home"] = _home_without_instructions(home, call)
    paths["model_catalog_json"] = _catalog_without_tools(call, variables)
    overrides += (f"{key}={json.dumps(path, ensure_ascii=False)}" for key, path in paths.items())

    command = ["codex", "exec", "--json", "--ephemeral", "--skip-git-repo-check", "--ignore-rules"]
    command += ["--sandbox", "read-only", *call.model_option(), *(f"--config={one}" for one in overrides)]
    # Codex adds the skill that `$name` in a prompt names. In JSON the escape means the same character.
    output = call.run(command, prompt.text.replace("$", "\\u0024"), **variables)
    events = [json.loads(line) for line in output.out.split("\n") if line.startswith("{")]
    last = events[-1] if events else {}
    if output.code:
        raise output.failure(last.get("error", last).get("message"))
    items = [event["item"] for event in events if event["type"] == "item.completed"]
    messages = [str(item["text"]) for item in items if item["type"] == "agent_message"]
    tokens = token_count(last.get("usage"), "input_tokens", "output_tokens")
    return Reply(messages[-1] if messages else "", tokens)


def _read_config(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8")) if path.is_file() else {}
    except ValueError as error:
        raise DreamfoldError(f"cannot read Codex's {path.name}: {error}") from None


def _home_without_instructions(home: Path, call: Call) -> str:
    """Links, not copies: a refresh invalidates the old login token, so the user must get the new one."""
    linked = call.folder / "home"
    linked.mkdir()
    for path in {*home.iterdir(), home / "auth.lock"}:
        if not any(map(path.match, _NOT_LINKED)):
            (linked / path.name).symlink_to(path)
    return str(linked)


def _catalog_without_tools(call: Call, variables: dict[str, str]) -> str:
    output = call.run(["codex", "debug", "models"], **variables)
    if output.code:
        raise output.failure()
    models = [model | _MODEL_WITHOUT_TOOLS for model in json.loads(output.out)["models"]]
    return call.write("models.json", json.dumps({"models": models}))
