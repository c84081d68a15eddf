"""Inspects and repairs what `setup` installed, without importing `setup`, which is too slow for a hook."""

import os
from contextlib import suppress
from pathlib import Path

from ...memory.files import read_file, write_file
from ...memory.runtimes import GEMINI
from ..runtimes import load_adapter

REDIRECTION = b"allowRedirection = true\n"
"""A line that 0.1.0 put in Gemini CLI's policy. It is unsafe: `dreamfold status > FILE` runs unasked."""


def has_later_hooks(runtime: str) -> bool:
    return not lacks_hook(runtime, "prompt")


def lacks_hook(runtime: str, event: str) -> bool:
    """Return whether the runtime runs our start hook, but the hook for `event` is missing or untrusted."""
    adapter = load_adapter(runtime)
    hooks = _read(adapter.runtime.folder / adapter.runtime.hooks_file)
    is_missing = b" hook session-start " in hooks and f" hook {event} ".encode() not in hooks
    return is_missing or adapter.distrusts_hook(event)


def gemini_policy_file() -> Path:
    return GEMINI.folder / "policies" / "dreamfold.toml"


def withdraw_redirection() -> None:
    """Remove `REDIRECTION` from the installed policy, even if the user has edited the rest of it."""
    path = Path(os.path.realpath(gemini_policy_file()))
    lines = _read(path).splitlines(keepends=True)
    kept = [line for line in lines if line.split() != REDIRECTION.split()]
    if kept != lines:
        # If the write fails, `doctor` and `setup` report the policy as out of date.
        with suppress(OSError):
            write_file(path, b"".join(kept))


def _read(path: Path) -> bytes:
    try:
        return read_file(path) or b""
    except OSError:
        return b""
