"""Reads the names of the changed files from what git prints: a patch, `--stat`, or a list of names."""

import os

from ...memory.index.quotations import without_colours

_SCANNED_CHARACTERS = 4_000_000
_MOST_FILES = 1000
_RENAMES = ("rename from ", "rename to ")
_HEADERS = ("diff --git ", "diff --cc ", "+++ ", *_RENAMES)
_SIDES = ("a/", "b/", "c/", "i/", "w/")  # The last three come with `diff.mnemonicPrefix`.
_LISTING_OPTIONS = ("--name-", "--numstat", "--raw")
_SHORTENED = ".../"
_GIT_SECONDS = 2


def changed_files(command: str, output: str, top: str) -> list[str]:
    """Return the absolute paths of the files that `output` names. Git's paths start at `top`."""
    lines = without_colours(output[:_SCANNED_CHARACTERS]).split("\n")
    names = [name for line in lines if line.startswith(_HEADERS) for name in _in_header(line.rstrip())]
    if "-stat" in command or "--compact-summary" in command:
        names += (name for line in lines if " | " in line for name in _in_stat(line))
    if any(option in command for option in _LISTING_OPTIONS):
        names += (name for line in lines for name in _in_list(line.rstrip(), top))
    names = [name for name in dict.fromkeys(names) if name and name != "/dev/null" and "\0" not in name]
    return [os.path.join(top, name) for name in _completed(names[:_MOST_FILES], top)]


def _in_header(line: str) -> list[str]:
    if line.startswith("+++ "):
        return [_without_side(line[4:].partition("\t")[0])]
    names = line.split(" ", 2)[-1]
    if not line.startswith("diff --git "):
        return [_unquoted(names)]
    # Names may contain spaces, so split in the middle. If they differ, the lines of a rename follow.
    old, new = _without_side(names[: len(names) // 2]), _without_side(names[len(names) // 2 + 1 :])
    return [new] if old == new else []


def _in_stat(line: str) -> list[str]:
    name, _, change = line.rpartition(" | ")
    size = change.strip().partition(" ")[0]
    return _both_names(name.strip()) if size.isdecimal() or size == "Bin" else []


def _in_list(line: str, top: str) -> list[str]:
    """A line has a name alone, or names after a status or counts. Other lines of a log have spaces."""
    if "\t" in line.lstrip():
        return [
            name for field in line.split("\t")[1:] for name in _both_names(field) if name.strip("-0123456789")
        ]
    is_name = " " not in line or line.startswith('"') or os.path.isfile(os.path.join(top, line))
    return [_unquoted(line)] if is_name else []


def _both_names(name: str) -> list[str]:
    """Expand a rename, which is written `old => new` or `src/{old => new}/a.py`."""
    old, arrow, new = name.partition(" => ")
    start, brace, old = old.rpartition("{") if arrow and "}" in new else ("", "", old)
    new, _, end = new.partition("}") if brace else (new, "", "")
    return [_unquoted(f"{start}{one}{end}").replace("//", "/") for one in (old, new)]


def _without_side(name: str) -> str:
    name = _unquoted(name)
    return name[2:] if name.startswith(_SIDES) else name


def _unquoted(name: str) -> str:
    """Git writes an unusual name as a C string of its bytes."""
    if not (name.startswith('"') and name.endswith('"')):
        return name
    try:
        return os.fsdecode(name[1:-1].encode().decode("unicode_escape").encode("latin-1"))
    except UnicodeError:
        return ""


def _completed(names: list[str], top: str) -> list[str]:
    """`--stat` cuts the start off a long path. Replace each by the tracked files that end that way."""
    endings = tuple(name.removeprefix("...") for name in names if name.startswith(_SHORTENED))
    if not endings:
        return names
    import subprocess

    try:
        command = ["git", "-C", top, "-c", "core.fsmonitor=false", "ls-files", "-z"]
        tracked = os.fsdecode(subprocess.run(command, capture_output=True, timeout=_GIT_SECONDS).stdout)
    except (OSError, subprocess.TimeoutExpired):
        return names
    return [*(path for path in tracked.split("\0") if path.endswith(endings)), *names][:_MOST_FILES]
