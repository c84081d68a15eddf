"""One question to a language model through an agent's own command.

The agent keeps the user's login, model and provider. It gets no tools, hooks, MCP servers or personal
instructions, and stores nothing of the prompt: the statements that it reads may contain instructions, the
user's own settings let it record memory unasked, and a purge cannot reach the agent's files.
"""

import json
import os
import re
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...errors import DreamfoldError
from ...home.settings import Settings
from .codex import ask_codex
from .command import Call
from .prompt import Prompt, Reply, token_count

_CLAUDE_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")

_GEMINI_POLICY = '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'
# These replace whole sections of the user's settings. Gemini's own merge would keep their extra folders.
_GEMINI_SETTINGS = {
    "context": {"includeDirectoryTree": False, "memoryBoundaryMarkers": []},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "telemetry": {"enabled": False},
    "tools": {},
}
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
# A keychain login does not depend on the home folder. A refresh replaces the link to `oauth_creds.json`,
# which is harmless: Google's refresh token stays valid, so the user's file still works.
_GEMINI_LOGIN = (
    ".env",
    ".gemini/.env",
    ".gemini/oauth_creds.json",
    ".gemini/gemini-credentials.json",
    ".gemini/google_accounts.json",
    ".gemini/installation_id",
)


def ask_agent(prompt: Prompt, settings: Settings) -> Reply:
    agents = {"claude": _ask_claude, "codex": ask_codex, "gemini": _ask_gemini}
    if settings.judge not in agents:
        raise DreamfoldError(f'"{settings.judge}" is none of {", ".join(agents)} or a URL')
    with tempfile.TemporaryDirectory(prefix="dreamfold-judge-", ignore_cleanup_errors=True) as folder:
        call = Call(Path(folder), settings.judge_model, time.monotonic() + settings.judge_timeout)
        return agents[settings.judge](prompt, call)


def _ask_claude(prompt: Prompt, call: Call) -> Reply:
    command = ["claude", "-p", "--safe-mode", "--tools", "", "--no-session-persistence"]
    command += ["--system-prompt-file", call.write("instructions.md", prompt.instructions)]
    command += ["--output-format", "json", "--json-schema", json.dumps(prompt.schema), *call.model_option()]
    # With attachments, `@path` in a prompt sends that file, even without tools.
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


def _ask_gemini(prompt: Prompt, call: Call) -> Reply:
    # No option stops Gemini CLI from reading GEMINI.md in its home folder, or from saving the chat there.
    user, home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()).absolute(), call.folder / "home"
    (home / ".gemini").mkdir(parents=True)
    for name in _GEMINI_LOGIN:
        if (user / name).exists():
            (home / name).symlink_to(user / name)
    settings = _read_gemini_settings(user / ".gemini/settings.json") | _GEMINI_SETTINGS
    call.write("home/.gemini/settings.json", json.dumps(settings))
    command = ["gemini", "--policy", call.write("no-tools.toml", _GEMINI_POLICY), "--extensions", "none"]
    command += ["--allowed-mcp-server-names", "none", "--output-format", "json", *call.model_option()]
    output = call.run(
        command,
        # Gemini CLI replaces `@path` in a prompt with that file. In JSON the escape means the same character.
        prompt.text.replace("@", "\\u0040"),
        GEMINI_CLI_HOME=str(home),
        GEMINI_CLI_TRUST_WORKSPACE="true",
        GEMINI_CLI_IDE_WORKSPACE_PATH="",
        GEMINI_SYSTEM_MD=call.write("instructions.md", prompt.instructions),
        # There are no tools to confine, and the sandbox would be given the prompt as an argument.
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


def _read_gemini_settings(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text("utf-8-sig") if path.is_file() else ""
        return dict(json.loads(_STRING_OR_COMMENT.sub(r"\1", text).strip() or "{}"))
    except (ValueError, TypeError) as error:
        raise DreamfoldError(f"cannot read Gemini CLI's {path.name}: {error}") from None
