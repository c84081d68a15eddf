"""Whether an anchor still holds. Where the code leaves it in doubt, it is not called broken."""

import re
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from .anchor import (
    COUNT,
    DEPENDENCY,
    EXACT,
    MANAGER,
    PARAMETER,
    PATH,
    PLACED,
    SCRIPT,
    SETTING,
    SYMBOL,
    Anchor,
)
from .finding import as_path, is_example, is_outside_path, likeliest_first
from .manifests import DEPENDENCIES, is_version, lock_files, package_key
from .names import is_shaped
from .signatures import takes
from .source import CODE, TEST, Presence, SourceFile, ending_of, is_program, role_of
from .tree import Tree

_DATA = ("json", "jsonl", "yaml", "yml", "toml", "ini", "env", "db", "sqlite", "csv", "log", "txt")
_MISE_FOLDERS = ("tasks", "mise-tasks", ".mise-tasks")
_ADDRESS = re.compile(r"[\w.]+:(\d+)")
_PORT = re.compile(rb"(?<![a-z])port|Port|PORT|(?i:addr|host|listen|expose)|\d:\d{4}")
_IMPORT = re.compile(rb"^(?:import|from|use|extern crate)\b|\brequire\b")


def sought_for(anchor: Anchor) -> list[str]:
    """Every name that `compared` may look for."""
    if anchor.kind == PARAMETER:
        return [anchor.detail]
    return [_module(anchor.name)] if anchor.kind == DEPENDENCY else spellings(anchor.name)


def compared(anchor: Anchor, tree: Tree, changed: Tree | None = None) -> Anchor | None:
    """The anchor where it now is, or broken; None if it is in doubt, or of a kind that is not known here.

    `changed` holds the only files that can have mended an anchor that was broken already.
    """
    searched = changed if changed and anchor.broken else tree
    if anchor.kind == PATH:
        file: str | None = _path_now(anchor, tree)
    elif anchor.kind == MANAGER:
        file = _lock_file_now(anchor, tree)
    elif tree.source(anchor.file).is_unread:
        return anchor
    elif anchor.kind in (SCRIPT, DEPENDENCY):
        file = _manifest_now(anchor, tree, searched)
    elif anchor.kind == SYMBOL:
        file = _symbol_now(anchor, tree, searched)
    elif anchor.kind == PLACED:
        file = _place_now(anchor, tree)
    elif anchor.kind == PARAMETER:
        file = _parameter_now(anchor, tree, searched)
    elif anchor.kind == COUNT:
        is_right = int(anchor.detail) in tree.counts(anchor.file)
        file = anchor.file if is_right else "" if tree.has(anchor.file) else None
    elif anchor.kind == SETTING:
        file = _setting_now(anchor, tree, searched)
    else:
        file = None
    return None if file is None else anchor._replace(file=file or anchor.file, broken=not file)


def stands_in(anchor: Anchor, source: SourceFile) -> bool:
    """Whether a file bears out an anchor on a name or a value."""
    if anchor.kind == SETTING:
        return anchor.detail in source.values(anchor.name)
    if anchor.kind == PARAMETER:
        return bool(takes(source, anchor.detail, anchor.name))
    if anchor.kind == PLACED:
        return source.standing(anchor.name) >= Presence.TESTED
    # A route is often put together from parts, and then only a test spells it out.
    is_route = anchor.name.startswith("/")
    if not is_route and _is_an_afterthought(source, anchor):
        return False
    if address := _ADDRESS.fullmatch(anchor.name):
        return any(map(_PORT.search, source.lines_with(address[1], code_only=True)))
    if is_outside_path(anchor.name):
        # The code may have come to join the path from its parts.
        *_, folder, file = anchor.name.split("/")
        is_joined = source.has_string(file) and folder.lstrip(".").lower().encode() in source.data.lower()
        return is_joined or source.standing(anchor.name) >= Presence.USED
    was = Presence.__members__.get(anchor.detail.upper(), Presence.TESTED)
    if was == Presence.DEFINED and anchor.name.isalpha() and not is_shaped(anchor.name):
        # An ordinary word is in use everywhere, so only a definition or a string of its own keeps it.
        return source.defines(anchor.name) or source.has_string(anchor.name)
    least = Presence.TESTED if is_route else min(was, Presence.USED)
    return any(source.standing(name) >= least for name in spellings(anchor.name))


def _is_an_afterthought(source: SourceFile, anchor: Anchor) -> bool:
    """Whether a file could only be repeating a name that the program itself has dropped."""
    if role_of(source.path) == TEST:
        return role_of(anchor.file) != TEST
    if is_example(source.path):
        return not is_example(anchor.file)
    is_data = is_program(anchor.file) and not is_program(source.path)
    return is_data and anchor.name.isidentifier() and not source.has_string(anchor.name)


def is_declared(anchor: Anchor, declared: dict[str, str]) -> bool:
    if anchor.kind == SCRIPT:
        return anchor.name.partition(" ")[2] in declared
    version = declared.get(package_key(anchor.name))
    return version is not None and (not anchor.detail or is_version(anchor.detail, version))


def family_of(anchor: Anchor) -> str:
    return anchor.detail if anchor.kind == SCRIPT else DEPENDENCIES


def _path_now(anchor: Anchor, tree: Tree) -> str | None:
    path = as_path(anchor.name)
    if "*" not in path and tree.has(anchor.file):
        return anchor.file
    # Its folder has become a submodule or a link, where git does not look.
    if any(
        str(folder) in tree.files
        for folder in (PurePosixPath(anchor.file), *PurePosixPath(anchor.file).parents)
    ):
        return None
    if anchor.detail == EXACT:
        return ""
    matches = tree.matching(path) or ("/" not in path and tree.matching(path.replace(".", "/")))
    if matches:
        return matches[0]
    # If the code still has the name, data is made when it runs, and a bare word is also a command or a key.
    if not anchor.broken and "/" not in path and (ending_of(path) in _DATA or "." not in path):
        sources = (tree.source(file) for file in tree.holding(anchor.name))
        return None if any(source.standing(path) == Presence.USED for source in sources) else ""
    return ""


def locks_beside(anchor: Anchor, tree: Tree) -> dict[str, str]:
    """The lock file of each manager that has one where the anchor's was."""
    folder = anchor.file.removesuffix(anchor.file.rpartition("/")[2])
    locks = lock_files(anchor.name).items()
    return {manager: folder + file for file, manager in locks if tree.has(folder + file)}


def _lock_file_now(anchor: Anchor, tree: Tree) -> str | None:
    """A project may just stop committing its lock file, so only a rival's shows a change of manager."""
    locks = locks_beside(anchor, tree)
    return locks.get(anchor.name, "") if locks else None


def _place_now(anchor: Anchor, tree: Tree) -> str | None:
    """If the file itself has gone or moved, the anchor on its path says all that there is to say."""
    if tree.has(anchor.file):
        return anchor.file if stands_in(anchor, tree.source(anchor.file)) else ""
    moved = tree.matching(anchor.file.rpartition("/")[2])
    return next((path for path in moved if stands_in(anchor, tree.source(path))), None)


def _parameter_now(anchor: Anchor, tree: Tree, searched: Tree) -> str | None:
    """If the function itself has gone, the anchor on its name says so."""
    is_taken = takes(tree.source(anchor.file), anchor.detail, anchor.name)
    if is_taken is not None:
        return anchor.file if is_taken else ""
    paths = likeliest_first(searched.holding(anchor.detail), [])
    return next((path for path in paths if stands_in(anchor, tree.source(path))), None)


def _manifest_now(anchor: Anchor, tree: Tree, searched: Tree) -> str | None:
    manifests = tree.declared(family_of(anchor))
    for path in sorted(manifests, key=lambda path: path != anchor.file):
        if is_declared(anchor, manifests[path] or {}):
            return path
    if manifests.get(anchor.file, {}) is None:
        return anchor.file
    if anchor.kind == SCRIPT:
        return None if _may_be_made_otherwise(anchor, tree) else ""
    key = package_key(anchor.name)
    if any(key in (declared or ()) for declared in manifests.values()):
        return "" if any(declared and declared.get(key) for declared in manifests.values()) else None
    own_name = re.compile(rb'^\s*"?name"? *[:=] *"%s"' % re.escape(anchor.name.encode()), re.I | re.MULTILINE)
    if any(own_name.search(tree.source(path).data) for path in manifests):
        return None
    # A package that is still imported comes with another one now.
    module = _module(anchor.name)
    sources = (searched.source(path) for path in searched.holding(module) if role_of(path) == CODE)
    return (
        None if any(_IMPORT.search(line) for source in sources for line in source.lines_with(module)) else ""
    )


def _may_be_made_otherwise(anchor: Anchor, tree: Tree) -> bool:
    """A task of mise may be a file, and a target of make may come from a pattern or a variable."""
    script = anchor.name.partition(" ")[2]
    if anchor.detail == "mise":
        return any(tree.matching(f"{folder}/{script.replace(':', '/')}") for folder in _MISE_FOLDERS)
    if anchor.detail != "make":
        return False
    makefiles = tree.declared("make")
    patterns = (name.replace("%", "*") for names in makefiles.values() for name in names or () if name != "%")
    is_listed = any(
        re.search(rb"^\w+ *[:+?]?=", line) for line in tree.source(anchor.file).lines_with(script)
    )
    has_computed = re.search(rb"^\$[({]\w+[)}] *:", tree.source(anchor.file).data, re.MULTILINE)
    return any(fnmatchcase(script, pattern) for pattern in patterns) or bool(is_listed and has_computed)


def _symbol_now(anchor: Anchor, tree: Tree, searched: Tree) -> str:
    if stands_in(anchor, tree.source(anchor.file)):
        return anchor.file
    holders = {path for name in spellings(anchor.name) for path in searched.holding(name)}
    paths = likeliest_first(list(holders), [])
    found = (path for path in paths if stands_in(anchor, tree.source(path)))
    if (first := next(found, None)) is None:
        return ""
    defining = (path for path in paths[:20] if tree.source(path).defines(anchor.name))
    return next(defining, first)


def _setting_now(anchor: Anchor, tree: Tree, searched: Tree) -> str | None:
    values = tree.source(anchor.file).values(anchor.name)
    if anchor.detail in values:
        return anchor.file
    # The file that set the value has the last word, unless the setting has left it.
    if values:
        return "" if any(_is_like(value, anchor.detail) for value in values) else None
    paths = [path for path in searched.holding(anchor.name) if role_of(path) == CODE and not is_example(path)]
    others = (path for path in likeliest_first(paths, []) if stands_in(anchor, tree.source(path)))
    return next(others, "" if anchor.broken else None)


def _is_like(first: str, second: str) -> bool:
    return first[:1].isdigit() == second[:1].isdigit()


def spellings(name: str) -> list[str]:
    """The ways in which code may write a name: an address by its port, a flag as the identifier behind it."""
    if address := _ADDRESS.fullmatch(name):
        return [name, address[1]]
    if is_outside_path(name):
        return [name, name.rpartition("/")[2]]
    words = name.removeprefix("--").split("-")
    if not (name.startswith("--") and all(word.isalnum() for word in words)):
        return [name]
    camel = words[0] + "".join(word.title() for word in words[1:])
    return list(dict.fromkeys([name, "-".join(words), "_".join(words), camel]))


def _module(package: str) -> str:
    return package.lower().removesuffix(".js")
