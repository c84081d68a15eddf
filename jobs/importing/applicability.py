"""Works out when a file's statements apply: always, for some files, or only under a condition."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from ...memory import limits
from ...memory.home import Home
from ...memory.projects.detect import detect_project
from ...memory.projects.scopes import checked_globs, split_globs
from ...memory.statement import condition_prefix, one_line
from ...memory.wording import shorten
from .parsing.preprocessing import text_of

# The frontmatter of Cursor, Windsurf, Kiro, Augment, Copilot and Claude Code.
_GLOB_KEYS = ("globs", "glob", "paths", "applyto", "filematchpattern")
_MODE_KEYS = ("alwaysapply", "trigger", "inclusion")
_ALWAYS = {"true", "always_on", "always"}
_IF_RELEVANT = {"false", "model_decision", "auto", "agent_requested"}
_OFF_BY_DEFAULT = (".mdc", ".instructions.md")

_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_LONGEST_SUBJECT = 160


class Applicability(NamedTuple):
    paths: tuple[str, ...] = ()
    """The globs that scope the statements. One that starts with `!` is an exclusion."""
    condition: str = ""
    """A prefix for each statement, made by `condition_prefix`."""


def applicability_of(
    home: Home, file: Path, header: dict[str, Any], folder: str, warnings: list[str]
) -> Applicability:
    """Read it from the file's frontmatter. `folder` is the subfolder that a nested file applies to."""
    modes = {text_of(header.get(key)).lower() for key in _MODE_KEYS}
    if modes & _ALWAYS:
        return Applicability(_within(folder, ()))
    modes.add(text_of(header.get("type")))
    typed = next(filter(None, (_typed_globs(header.get(key)) for key in _GLOB_KEYS)), [])
    globs = _globs(home, file, typed, warnings)
    is_optional = bool(modes & _IF_RELEVANT or (header and file.name.endswith(_OFF_BY_DEFAULT)))
    subject = shorten(one_line(text_of(header.get("description"))).rstrip(".。"), _LONGEST_SUBJECT)
    condition = ""
    if "manual" in modes or (is_optional and not typed):
        when = "where relevant" if subject and "manual" not in modes else "on request"
        condition = condition_prefix(when, subject)
    return Applicability(_within(folder, globs), condition)


def _typed_globs(value: Any) -> list[str]:
    typed = text_of(value)
    # In frontmatter that is not valid YAML, a list still has its brackets.
    if isinstance(value, str) and re.fullmatch(r"\[(?:\s*[\"'].*|[^\[\]]*)\]", typed):
        typed = typed[1:-1]
    return [glob for glob in split_globs(typed) if glob not in ("null", "~")]


def _globs(home: Home, file: Path, typed: list[str], warnings: list[str]) -> tuple[str, ...]:
    """The globs that were meant, with `{a,b}` expanded. Empty if they cover every file."""
    project = detect_project(home, file.parent) if typed else None
    globs: list[str] = []
    for one in typed:
        checked = checked_globs(
            home,
            project,
            [one.removeprefix("!")],
            lambda fault: warnings.append(f"{file}: {fault}"),
            str(file.parent),
        )
        globs += ("!" * one.startswith("!") + glob for glob in checked)
    expanded = _expanded(globs)
    return () if any(not glob.strip("*/.") for glob in expanded) else tuple(expanded)


def _expanded(typed: list[str]) -> list[str]:
    """The globs with their braces expanded, unless that makes too many."""
    globs = list(typed)
    while first := next(filter(_BRACES.search, globs), None):
        before, choices, after = _BRACES.split(first, maxsplit=1)
        place = globs.index(first)
        globs[place : place + 1] = [before + choice.strip() + after for choice in choices.split(",")]
        if len(globs := list(dict.fromkeys(globs))) > limits.LISTED_VALUES:
            return typed
    return list(dict.fromkeys(globs))


def _within(folder: str, globs: tuple[str, ...]) -> tuple[str, ...]:
    """Make a nested file's globs, which are relative to its folder, relative to the repository's top."""
    if not folder:
        return globs
    # Replace glob characters in the folder's name, so that `app/[id]` is not read as a character class.
    start = "".join("?" if character in "[]{}*" else character for character in folder)
    within = (
        glob if glob.startswith(f"{folder}/") else f"{start}/{'' if '/' in glob else '**/'}{glob.lstrip('/')}"
        for glob in globs
    )
    return tuple(within) or (f"{start}/**",)
