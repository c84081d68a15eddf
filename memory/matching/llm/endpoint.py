"""Asks a language model one question at an OpenAI-compatible endpoint."""

import json
import os
import time
from contextlib import suppress
from http.client import HTTPException
from importlib.metadata import version
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

from ...errors import DreamfoldError, details
from ...home.settings import Settings
from ..deadline import within
from .prompt import Prompt, Reply, error_summary, token_count

_MOST_REPLY_BYTES = 1 << 20
_BAD_REQUEST = (400, 422)
_BUSY = (408, 429, 502, 503, 504, 529)
_CAUSES = {
    **dict.fromkeys((401, 403), "the server needs a valid key"),
    404: "the server does not know that address or model",
    **dict.fromkeys(_BUSY, "the server is busy"),
}
_SECONDS_BEFORE_RETRIES = (2.0, 8.0)


def ask_endpoint(prompt: Prompt, settings: Settings) -> Reply:
    messages = [{"role": "system", "content": prompt.instructions}, {"role": "user", "content": prompt.text}]
    plain: dict[str, Any] = {"messages": messages, "stream": False}
    if settings.judge_model:
        plain["model"] = settings.judge_model
    # Strict mode is off because it forbids optional properties and maps, which our schemas use.
    schema = {"name": "answer", "strict": False, "schema": prompt.schema}
    full = {**plain, "temperature": 0, "response_format": {"type": "json_schema", "json_schema": schema}}
    deadline = time.monotonic() + settings.judge_timeout

    def exchange() -> bytes:
        try:
            return _post_with_retries(full, settings, deadline)
        except HTTPError as error:
            if error.code not in _BAD_REQUEST:
                raise
        # Retry without the options: some servers reject a schema, and some models reject a temperature.
        return _post_with_retries(plain, settings, deadline)

    try:
        reply = json.loads(within(settings.judge_timeout, exchange))
    except HTTPError as error:
        cause = _CAUSES.get(error.code, "the server reported an error")
        said = f"HTTP Error {error.code}: {_explanation(error, settings)}"
        raise DreamfoldError(f"failed: {cause}{details(said)}") from None
    choice = reply["choices"][0]
    if choice.get("finish_reason") == "length":
        raise DreamfoldError("gave a reply that was cut off at the model's token limit")
    tokens = token_count(reply.get("usage"), "prompt_tokens", "completion_tokens")
    return Reply(str(choice["message"]["content"] or ""), tokens)


def _post_with_retries(body: dict[str, Any], settings: Settings, deadline: float) -> bytes:
    """Post the request, and retry while the server is busy and time remains. Honours `Retry-After`."""
    for usual_pause in _SECONDS_BEFORE_RETRIES:
        try:
            return _post(body, settings)
        except HTTPError as error:
            retry_after = error.headers.get("Retry-After", "")
            pause = int(retry_after) if retry_after.isdecimal() else usual_pause
            if error.code not in _BUSY or time.monotonic() + pause >= deadline:
                raise
            error.close()
        time.sleep(pause)
    return _post(body, settings)


def _post(body: dict[str, Any], settings: Settings) -> bytes:
    url = urlsplit(settings.judge)
    path = (url.path.rstrip("/") or "/v1").removesuffix("/chat/completions") + "/chat/completions"
    headers = {"Content-Type": "application/json", "User-Agent": f"dreamfold/{version('dreamfold')}"}
    request = Request(url._replace(path=path).geturl(), json.dumps(body).encode(), headers)
    if key := _key(settings):
        request.add_unredirected_header("Authorization", f"Bearer {key}")
    is_local = url.hostname in ("localhost", "127.0.0.1", "::1")
    opener = build_opener(ProxyHandler({} if is_local else None))
    try:
        with opener.open(request, timeout=settings.judge_timeout) as reply:
            return bytes(reply.read(_MOST_REPLY_BYTES))
    except HTTPException as error:
        raise OSError(f"the connection was interrupted ({type(error).__name__})") from error


def _key(settings: Settings) -> str:
    variable = settings.judge_key_variable
    key = os.environ.get(variable, "").strip() if variable else ""
    if variable and not key:
        raise DreamfoldError(f"needs its key in {variable}, which is not set for this run")
    return key


def _explanation(error: HTTPError, settings: Settings) -> str:
    """Return the server's error message, such as "model not found", with the API key removed."""
    text = ""
    with suppress(OSError, HTTPException, ValueError, LookupError, TypeError), error:
        text = error.read(4096).decode("utf-8", "replace")
        text = str(detail := json.loads(text)["error"])
        text = str(detail["message"])
    if key := _key(settings):
        text = text.replace(key, "…")
    return error_summary(" ".join(text.split())) or error.reason
