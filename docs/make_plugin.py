"""Writes the plugin's manifests and hooks from `setup`'s settings: `python docs/make_plugin.py`.

The plugin's `hook.sh` and skills are not generated. The package installs the same skills.
"""

import json
import re
import tomllib
from pathlib import Path

from dreamfold.frontends.setup.connection import connection
from dreamfold.frontends.setup.settings import Setting, hook_command
from dreamfold.memory.home import Home
from dreamfold.memory.runtimes import CLAUDE, CODEX, Runtime

CHECKOUT = Path(__file__).parents[1]

_SERVER = {"command": "dreamfold", "args": ["mcp", "--no-fleet"]}
_HOME_VARIABLES = ["DREAMFOLD_HOME", "XDG_CONFIG_HOME"]
"""The plugin's server has no `--home`, so Codex must pass on the variables that locate the home."""


def plugin_files() -> dict[Path, str]:
    """Return the text of each generated file."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    about = {key: project[key] for key in ("name", "version", "description", "license")}
    about["author"] = {"name": "Dreamfold"}
    claude_server = _SERVER | {"args": [*_SERVER["args"], "--plugin"]}
    files = {
        ".claude-plugin/marketplace.json": {
            "name": about["name"],
            "description": about["description"],
            "owner": about["author"],
            "plugins": [{"name": about["name"], "description": about["description"], "source": "./plugin"}],
        },
        "plugin/.claude-plugin/plugin.json": about | {"mcpServers": {"dreamfold": claude_server}},
        "plugin/hooks/hooks.json": _hooks(CLAUDE),
        "plugin/.codex-plugin/plugin.json": about
        | {"hooks": "./hooks/codex.json", "mcpServers": {"dreamfold": _codex_server()}},
        "plugin/hooks/codex.json": _hooks(CODEX),
        # Without this manifest Copilot CLI would read Claude Code's, whose server would replace `setup`'s.
        "plugin/.github/plugin/plugin.json": about | {"mcpServers": {}},
    }
    return {CHECKOUT / name: json.dumps(value, indent=2) + "\n" for name, value in files.items()}


def _settings(runtime: Runtime) -> list[Setting]:
    return [setting for file in connection(runtime, Home()).settings().values() for setting in file]


def _hooks(runtime: Runtime) -> dict[str, object]:
    setup_file = f"${{{runtime.folder_variable}:-$HOME/{runtime.folder_name}}}/{runtime.hooks_file}"
    hooks: dict[str, list[object]] = {}
    for setting in _settings(runtime):
        if setting.role != "hook":
            continue
        group, event = setting.value, re.findall(r" hook (\S+) --runtime ", hook_command(setting))[0]
        line = f'sh "${{CLAUDE_PLUGIN_ROOT}}/hook.sh" {event} {runtime.name} "{setup_file}"'
        # An upgrade can delete the script under a running session, and then the shell exits with 2.
        group["hooks"][0]["command"] = f"{line} 2>/dev/null || true"
        if runtime is CLAUDE and "matcher" in group:
            group["matcher"] = group["matcher"].replace("mcp__", "mcp__plugin_dreamfold_")
        hooks.setdefault(setting.keys[-1], []).append(group)
    return {"hooks": hooks}


def _codex_server() -> dict[str, object]:
    """Codex ignores this server if its settings have one of the same name, as they do after `setup`."""
    settings = _settings(CODEX)
    server = next(setting.value for setting in settings if setting.role == "server")
    variables = [setting.value for setting in settings if setting.keys[-1] == "env_vars"]
    return {**server, **_SERVER, "env_vars": variables + _HOME_VARIABLES}


if __name__ == "__main__":
    for path, text in plugin_files().items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
