"""Turns paths as people and agents type them into globs from the repository's top."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from .. import limits
from ..errors import InputError
from ..home import Home
from ..layout import Layer
from ..secrets import mask
from ..wording import shorten
from .detect import HOME, locate
from .known_folders import known_checkouts

_PIECE = re.compile(r"\\[\[\]{},]|\[\]\]|\[[^\]/\n]{1,100}\]|.", re.DOTALL)
_ESCAPE = re.compile(r"\\([\[\]{},])|\\(?=[()! #])")
_FROM_HOME = re.compile(r"^(?:~|\$HOME|\$\{HOME\})(?=/|$)")
_ELSEWHERE = re.compile(r"[A-Za-z]:/|\w+://|~\w+/|/(?:Users|home)/[^/*?{\[]+/")
_HINT = "a glob starts at the repository's top, as in src/api/** or *.sql"


def split_globs(text: str) -> list[str]:
    """Split a list of globs at the commas and line breaks that are outside braces and brackets."""
    globs, depth = [""], 0
    for piece in _PIECE.findall(text):
        depth = max(depth + (piece == "{") - (piece == "}"), 0)
        if piece == "\n" or (piece == "," and not depth):
            globs.append("")
        else:
            globs[-1] += piece
    return list(filter(None, (glob.strip(" \t\r\"'`") for glob in globs)))


def checked_globs(
    home: Home, project: Layer, typed: Iterable[str], warn: Callable[[str], None], folder: str = ""
) -> tuple[str, ...]:
    """The globs that were meant, for a statement of `project` that was typed in `folder`.

    One that can never match stays as typed, with a warning. Refusing it would lose the statement, and
    leaving it out could widen a rule or a guard to every file.
    """
    globs = []
    for text in typed:
        if len(text) > limits.LABEL_CHARACTERS * limits.LISTED_VALUES:
            globs.append(text)  # The limit on an attribute's length deals with it.
            continue
        for glob in split_globs(text):
            try:
                globs.append(_checked(home, project, glob, folder))
            except InputError as error:
                warn(f'the path "{shorten(mask(glob))}" can never match: {error.message}; {_HINT}')
                globs.append(glob)
    return tuple(dict.fromkeys(globs))


def _checked(home: Home, project: Layer, typed: str, folder: str) -> str:
    # A backslash separates folders, as on Windows, unless it escapes a bracket or the like.
    has_escapes = "/" in typed or "\\]" in typed
    glob = _ESCAPE.sub(lambda found: f"[{found[1]}]" if found[1] else "", typed) if has_escapes else typed
    glob, from_home = _FROM_HOME.subn(
        lambda _: str(Path.home()), glob.replace("\\", "/").removeprefix("file://")
    )
    if glob.startswith("!"):
        raise InputError("a scope names the files to include, and cannot exclude any")
    if (pieces := _PIECE.findall(glob)).count("{") != pieces.count("}"):
        raise InputError("its braces do not pair up")
    if (from_folder := glob.partition("/")[0] == "..") and folder:
        glob = os.path.join(folder, glob)
    if from_home or from_folder or _ELSEWHERE.match(glob) or _is_absolute(home, project, glob, folder):
        if glob.startswith("/") and (inside := _inside_project(home, project, glob)):
            return inside
        raise InputError(f'it is outside the project "{project}"' if project else "it is in no repository")
    plain = re.sub("^//", "/", os.path.normpath(glob))
    if plain.partition("/")[0] == "..":
        raise InputError("it leaves the repository")
    return "**" if plain in (".", "/") else plain + "/" * glob.endswith("/")


def _inside_project(home: Home, project: Layer, glob: str) -> str:
    """An absolute path as a glob from the top of the project's folder, or "" if it is not in one."""
    path = Path(os.path.normpath(glob))
    start = next(above for above in (path, *path.parents) if os.path.isdir(above))
    here = locate(home, start)
    top = here.checkout.top if here.checkout else here.top
    is_own = here.project == project if project else here.checkout is not None
    if not is_own or here.source == HOME or start == start.parent:
        return ""
    inside = (Path(os.path.realpath(start)) / path.relative_to(start)).relative_to(top).as_posix()
    # Without a slash, a name would match in every folder.
    return "**" if inside == "." else inside if "/" in inside else f"/{inside}"


def _is_absolute(home: Home, project: Layer, glob: str, folder: str) -> bool:
    """Whether a leading slash means the file system's root, and not the repository's top as in `/docs/**`."""
    first = glob.lstrip("/").partition("/")[0]
    if not (glob.startswith("/") and first and os.path.exists(f"/{first}")):
        return False
    tops = known_checkouts(home).get(project or "", [])
    if folder and (here := locate(home, Path(folder))).project and project in (None, here.project):
        tops = [*tops, here.checkout.top if here.checkout else here.top]
    # The repository may have a folder of the same name, such as `tmp`. Then the next name decides.
    start = "/".join(glob.lstrip("/").split("/")[:2])
    is_on_disk = "/" in start.rstrip("/") and os.path.exists(f"/{start}")
    in_project = start if is_on_disk else first
    return not any(os.path.exists(top / in_project) for top in tops) and bool(tops or is_on_disk)
