"""One question to a language model: through an agent's own command, or an OpenAI-compatible endpoint.

Each failure is a `DreamfoldError` whose message continues "the language-model judge ...".
"""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import DreamfoldError
from ...home.settings import Settings
from ...secrets import mask
from ..deadline import within

_MOST_REPLY_BYTES = 1 << 20


class Prompt(NamedTuple):
    instructions: str
    text: str
    schema: dict[str, Any]


def ask(prompt: Prompt, settings: Settings) -> str:
    """The model's reply, as text."""
    try:
        if settings.judge.startswith(("http://", "https://")):
            return _ask_endpoint(prompt, settings)
        if settings.judge not in _AGENTS:
            raise DreamfoldError(f'"{settings.judge}" is none of {", ".join(_AGENTS)} or a URL')
        with tempfile.TemporaryDirectory(prefix="dreamfold-judge-", ignore_cleanup_errors=True) as folder:
            return _AGENTS[settings.judge](prompt, settings, Path(folder))
    except (TimeoutError, subprocess.TimeoutExpired):
        raise DreamfoldError(f"did not answer in {settings.judge_timeout} s") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise DreamfoldError("gave a reply that cannot be read") from None
    except OSError as error:
        raise DreamfoldError(f"failed: {_gist(str(error))}") from None


def _ask_claude(prompt: Prompt, settings: Settings, folder: Path) -> str:
    command = ["claude", "-p", "--safe-mode", "--tools", "", "--no-session-persistence"]
    command += ["--system-prompt", prompt.instructions, "--output-format", "json"]
    command += ["--json-schema", json.dumps(prompt.schema), *_model("--model", settings), prompt.text]
    reply = json.loads(_run(command, folder, settings))
    if reply.get("is_error"):
        raise DreamfoldError(f"failed: {_gist(str(reply.get('result')))}")
    return json.dumps(reply["structured_output"]) if reply.get("structured_output") else str(reply["result"])


def _ask_codex(prompt: Prompt, settings: Settings, folder: Path) -> str:
    schema, reply = folder / "schema.json", folder / "reply.json"
    schema.write_text(json.dumps(prompt.schema))
    command = [
        "codex",
        "exec",
        "--disable",
        "hooks",
        "--ephemeral",
        "--skip-git-repo-check",
        "-s",
        "read-only",
    ]
    command += ["--output-schema", str(schema), "-o", str(reply), *_model("-m", settings)]
    _run([*command, f"{prompt.instructions}\n\n{prompt.text}"], folder, settings)
    return reply.read_text(encoding="utf-8") if reply.exists() else ""


def _ask_gemini(prompt: Prompt, settings: Settings, folder: Path) -> str:
    # The folder's settings turn hooks off, but are read only if the folder is trusted.
    (folder / ".gemini").mkdir()
    (folder / ".gemini" / "settings.json").write_text('{"hooksConfig": {"enabled": false}}')
    # Gemini CLI replaces `@path` in a prompt with that file. In JSON the escape means the same character.
    text = prompt.text.replace("@", "\\u0040")
    command = ["gemini", *_model("-m", settings), "-o", "json", "-p", f"{prompt.instructions}\n\n{text}"]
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
        output, errors = (file.read(_MOST_REPLY_BYTES).decode("utf-8", "replace") for file in (out, err))
    if code and '"is_error"' not in output:
        raise DreamfoldError(f"failed: {_gist(errors or output) or f'exit code {code}'}")
    return output


def _ask_endpoint(prompt: Prompt, settings: Settings) -> str:
    from urllib.error import HTTPError

    messages = [{"role": "system", "content": prompt.instructions}, {"role": "user", "content": prompt.text}]
    body: dict[str, Any] = {"messages": messages, "temperature": 0, "stream": False}
    if settings.judge_model:
        body["model"] = settings.judge_model
    schema = {"name": "verdicts", "strict": True, "schema": prompt.schema}

    def exchange() -> bytes:
        try:
            return _post(
                {**body, "response_format": {"type": "json_schema", "json_schema": schema}}, settings
            )
        except HTTPError as error:
            if error.code not in (400, 422):
                raise
        # Some servers know no schemas, and some models take no temperature.
        return _post({key: value for key, value in body.items() if key != "temperature"}, settings)

    reply = json.loads(within(settings.judge_timeout, exchange))
    return str(reply["choices"][0]["message"]["content"] or "")


def _post(body: dict[str, Any], settings: Settings) -> bytes:
    from http.client import HTTPException
    from urllib.parse import urlsplit
    from urllib.request import ProxyHandler, Request, build_opener

    url = urlsplit(settings.judge)
    path = (url.path.rstrip("/") or "/v1").removesuffix("/chat/completions") + "/chat/completions"
    request = Request(
        url._replace(path=path).geturl(), json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    if settings.judge_key_variable:
        if not (key := os.environ.get(settings.judge_key_variable, "").strip()):
            raise DreamfoldError(f"needs its key in {settings.judge_key_variable}, which is not set")
        request.add_unredirected_header("Authorization", f"Bearer {key}")
    local = url.hostname in ("localhost", "127.0.0.1", "::1")
    try:
        with build_opener(ProxyHandler({} if local else None)).open(
            request, timeout=settings.judge_timeout
        ) as reply:
            return bytes(reply.read(_MOST_REPLY_BYTES))
    except HTTPException as error:
        raise OSError(f"the exchange broke off ({type(error).__name__})") from error


def _gist(message: str) -> str:
    """The last line of an error, short and without secrets, since it goes into a report."""
    return mask(message.strip().rpartition("\n")[2])[:160]
