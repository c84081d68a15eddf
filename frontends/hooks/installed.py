"""Where each runtime keeps what `setup` installed, and whether the hooks after the start hook will run."""

import os
from contextlib import suppress
from pathlib import Path

from ...memory.files import read_file, write_file

REDIRECTION = b"allowRedirection = true\n"
"""Version 0.1.0 ended its Gemini policy with this line, which lets `dreamfold status > FILE` run unasked."""


def settings_folder(runtime: str) -> Path:
    if runtime == "gemini":
        return folder_from("GEMINI_CLI_HOME", Path.home()) / ".gemini"
    variable = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME"}.get(runtime, "")
    return folder_from(variable, Path.home() / f".{runtime}")


def hooks_file(runtime: str) -> Path:
    return settings_folder(runtime) / ("hooks.json" if runtime in ("codex", "cursor") else "settings.json")


def gemini_policy_file() -> Path:
    return settings_folder("gemini") / "policies" / "dreamfold.toml"


def withdraw_redirection() -> None:
    """Remove `REDIRECTION` from the installed policy, even if the user has edited the rest of it."""
    path = Path(os.path.realpath(gemini_policy_file()))
    lines = _read(path).splitlines(keepends=True)
    kept = [line for line in lines if line.split() != REDIRECTION.split()]
    if kept != lines:
        # If the file is read-only, `doctor` and `setup` report it as out of date.
        with suppress(OSError):
            write_file(path, b"".join(kept))


def folder_from(variable: str, default: Path) -> Path:
    return Path(os.path.abspath(os.path.expanduser(os.environ.get(variable) or default)))


def has_later_hooks(runtime: str) -> bool:
    """False where the start hook is installed, or trusted, and the prompt hook is not."""
    hooks = _read(hooks_file(runtime))
    if b" hook session-start " in hooks and b" hook prompt " not in hooks:
        return False
    trusted = _read(settings_folder(runtime) / "config.toml") if runtime == "codex" else b""
    return b":session_start:" not in trusted or b":user_prompt_submit:" in trusted


def _read(path: Path) -> bytes:
    try:
        return read_file(path) or b""
    except OSError:
        return b""
