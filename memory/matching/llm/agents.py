"""One question to a language model through an agent's own command.

The agent runs in an empty folder with no hooks, tools or MCP servers: the statements that it reads may
hold instructions, and the user's own settings let it record memory unasked.
"""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import tomllib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ...errors import DreamfoldError
from ...home.settings import Settings
from .prompt import MOST_REPLY_BYTES, Prompt, Reply, gist

# Set as configuration, since `--disable` fails on a feature that the installed Codex does not know.
_CODEX_FEATURES_OFF = (
    "hooks",
    "shell_tool",
    "unified_exec",
    "plugins",
    "apps",
    "multi_agent",
    "memories",
    "view_image",
    "browser_use",
    "computer_use",
    "image_generation",
    "goals",
)
_GEMINI_POLICY = '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'


def ask_agent(prompt: Prompt, settings: Settings) -> Reply:
    if settings.judge not in _AGENTS:
        raise DreamfoldError(f'"{settings.judge}" is none of {", ".join(_AGENTS)} or a URL')
    with tempfile.TemporaryDirectory(prefix="dreamfold-judge-", ignore_cleanup_errors=True) as folder:
        return Reply(_AGENTS[settings.judge](prompt, settings, Path(folder)), 0)


def _ask_claude(prompt: Prompt, settings: Settings, folder: Path) -> str:
    command = ["claude", "-p", "--safe-mode", "--tools", "", "--no-session-persistence"]
    command += ["--system-prompt", prompt.instructions, "--output-format", "json"]
    command += ["--json-schema", json.dumps(prompt.schema), *_model("--model", settings), prompt.text]
    reply = json.loads(_run(command, folder, settings))
    if reply.get("is_error"):
        raise DreamfoldError(f"failed: {gist(str(reply.get('result')))}")
    return json.dumps(reply["structured_output"]) if reply.get("structured_output") else str(reply["result"])


def _ask_codex(prompt: Prompt, settings: Settings, folder: Path) -> str:
    schema, reply = folder / "schema.json", folder / "reply.json"
    schema.write_text(json.dumps(prompt.schema))
    command = ["codex", "exec", "--ephemeral", "--skip-git-repo-check", "--ignore-rules", "-s", "read-only"]
    servers = ", ".join(f"{json.dumps(name)} = {{enabled = false}}" for name in _codex_servers())
    overrides = [f"features.{feature}=false" for feature in _CODEX_FEATURES_OFF]
    for override in (*overrides, f"mcp_servers={{{servers}}}", 'web_search="disabled"'):
        command += ["-c", override]
    command += ["--output-schema", str(schema), "-o", str(reply), *_model("-m", settings)]
    _run([*command, f"{prompt.instructions}\n\n{prompt.text}"], folder, settings)
    return reply.read_text(encoding="utf-8") if reply.exists() else ""


def _codex_servers() -> list[str]:
    """The user's MCP servers. The rest of their settings must stay in force, as they name the model."""
    config = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml"
    return list(tomllib.loads(config.read_text("utf-8")).get("mcp_servers", ())) if config.is_file() else []


def _ask_gemini(prompt: Prompt, settings: Settings, folder: Path) -> str:
    # The folder's settings turn hooks off, but are read only if the folder is trusted.
    (folder / ".gemini").mkdir()
    (folder / ".gemini" / "settings.json").write_text('{"hooksConfig": {"enabled": false}}')
    # Gemini CLI replaces `@path` in a prompt with that file. In JSON the escape means the same character.
    text = prompt.text.replace("@", "\\u0040")
    policy = folder / "no-tools.toml"
    policy.write_text(_GEMINI_POLICY)
    command = [
        "gemini",
        "--policy",
        str(policy),
        "--allowed-mcp-server-names",
        "none",
        "--extensions",
        "none",
    ]
    command += [*_model("-m", settings), "-o", "json", "-p", f"{prompt.instructions}\n\n{text}"]
    return str(json.loads(_run(command, folder, settings, GEMINI_CLI_TRUST_WORKSPACE="true"))["response"])


_AGENTS: dict[str, Callable[[Prompt, Settings, Path], str]] = {
    "claude": _ask_claude,
    "codex": _ask_codex,
    "gemini": _ask_gemini,
}


def _model(option: str, settings: Settings) -> list[str]:
    return [option, settings.judge_model] if settings.judge_model else []


def _run(command: list[str], folder: Path, settings: Settings, **variables: str) -> str:
    program = shutil.which(command[0])
    if program is None:
        raise DreamfoldError(f"needs `{command[0]}`, which is not on the PATH")
    # Files, not pipes: a child that the agent leaves behind would hold a pipe open.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        process = subprocess.Popen(
            [os.path.abspath(program), *(part.encode("utf-8", "replace") for part in command[1:])],
            cwd=folder,
            env={**os.environ, **variables, "DREAMFOLD_JUDGING": "1"},
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
        try:
            code = process.wait(settings.judge_timeout)
        finally:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        out.seek(0)
        err.seek(0)
        output, errors = (file.read(MOST_REPLY_BYTES).decode("utf-8", "replace") for file in (out, err))
    if code and '"is_error"' not in output:
        raise DreamfoldError(f"failed: {gist(errors or output) or f'exit code {code}'}")
    return output
