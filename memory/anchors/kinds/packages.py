"""Anchors on what manifests and lock files declare: scripts, dependencies and the package manager."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from ..anchor import Anchor
from ..claims import STOPS, Claims
from ..git import FileDiff
from ..manifests import DEPENDENCIES, Declared, package_key
from ..source import CODE, role_of
from ..tree import Code, Tree
from . import Breakage, Claim, Context, Kind

# Each program that runs scripts, and the family of manifests that it reads.
_RUNNERS = {name: name for name in ("make", "just", "task", "mise", "composer")}
_RUNNERS |= dict.fromkeys(("npm", "pnpm", "yarn", "bun"), "npm")
_SCRIPT = re.compile(
    rf"(?<![\w/.-])({'|'.join(_RUNNERS)})"
    r"(?: +(?:(?:-C|--filter|-F|--prefix|--dir) \S+|-[\w=-]+|run|run-script))*"
    r" +(\w[\w:./-]*\w)"
)
_MISE_FOLDERS = ("tasks", "mise-tasks", ".mise-tasks")

_PINNED = re.compile(r"(@?[A-Za-z][\w./-]*?) *(?:@|[=><~]=) *[\^~v]?(\d+(?:\.\d+)*)")
_VERSION = re.compile(r"`?v?(\d+(?:\.\d+)*)(?:\.x)?`?")
_USING = ("use", "uses", "using", "with", "via", "on", "is", "requires", "needs")
_IMPORT = re.compile(rb"^(?:import|from|use|extern crate)\b|\brequire\b")

# For each language, its lock files and the manager that writes each.
_LOCK_FILES = (
    {
        "package-lock.json": "npm",
        "pnpm-lock.yaml": "pnpm",
        "yarn.lock": "yarn",
        "bun.lock": "bun",
        "bun.lockb": "bun",
    },
    {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile.lock": "pipenv"},
)
_MANAGERS = "|".join(sorted({manager for locks in _LOCK_FILES for manager in locks.values()}))
# Matches "use pnpm" or `pnpm install`. Skips global installs and `npm publish`, which any project may run.
_MANAGER_USED = re.compile(
    rf"(?<![\w/.-])({_MANAGERS}) (?:run|test|start|ci|sync|install|add)\b(?![^`\n]* (?:-g|--global)\b)"
    rf"|\b[Uu]s(?:es?|ing) `?((?i:{_MANAGERS}))\b"
)


class Package(NamedTuple):
    """A word that would name a dependency, if the project had one of that name."""

    name: str
    version: str = ""


class _InManifest(Kind[Claim]):
    """The common part of scripts and dependencies, which may move from one manifest to another."""

    def family(self, anchor: Anchor) -> str:
        """The family of manifests that can declare the anchor."""
        raise NotImplementedError

    def is_declared(self, anchor: Anchor, declared: Declared) -> bool:
        raise NotImplementedError

    def may_still_exist(self, anchor: Anchor, tree: Tree, searched: Tree) -> bool:
        """Whether the anchor could be true although no manifest declares it."""
        raise NotImplementedError

    def locate(self, anchor: Anchor, tree: Tree, searched: Tree) -> str | None:
        manifests = tree.declared(self.family(anchor))
        for path in sorted(manifests, key=lambda path: path != anchor.file):
            if self.is_declared(anchor, manifests[path] or {}):
                return path
        # Leave the anchor intact if its manifest cannot be parsed.
        if manifests.get(anchor.file, {}) is None:
            return anchor.file
        return None if self.may_still_exist(anchor, tree, searched) else ""

    def is_broken_by(self, anchor: Anchor, code: Code, edit: FileDiff) -> bool:
        declared = code.declared(edit.path, edit.old_blob, self.family(anchor)) if edit.old_blob else None
        return self.is_declared(anchor, declared or {})


class Script(_InManifest[tuple[str, str]]):
    """A make target or package script. `name` is a command such as `make seed`, and `detail` its family."""

    name = "script"

    def read(self, statement: Claims) -> list[tuple[str, str]]:
        return _SCRIPT.findall(statement.text)

    def subjects(self, claims: list[tuple[str, str]]) -> list[str]:
        return [script for _, script in claims]

    def find(self, claims: list[tuple[str, str]], context: Context) -> Iterator[Anchor]:
        for runner, script in claims:
            manifests = context.tree.declared(_RUNNERS[runner]).items()
            if path := next((path for path, declared in manifests if script in (declared or ())), None):
                yield Anchor(self.name, f"{runner} {script}", path, _RUNNERS[runner])

    def family(self, anchor: Anchor) -> str:
        return anchor.detail

    def is_declared(self, anchor: Anchor, declared: Declared) -> bool:
        return anchor.name.partition(" ")[2] in declared

    def may_still_exist(self, anchor: Anchor, tree: Tree, searched: Tree) -> bool:
        """Whether the script may be a mise task file, or a make target from a pattern or a variable."""
        script = anchor.name.partition(" ")[2]
        if anchor.detail == "mise":
            return any(tree.matching(f"{folder}/{script.replace(':', '/')}") for folder in _MISE_FOLDERS)
        if anchor.detail != "make":
            return False
        targets = (name for names in tree.declared("make").values() for name in names or () if name != "%")
        if any(fnmatchcase(script, target.replace("%", "*")) for target in targets):
            return True
        makefile = tree.source(anchor.file)
        is_in_variable = any(re.search(rb"^\w+ *[:+?]?=", line) for line in makefile.lines_with(script))
        return is_in_variable and bool(re.search(rb"^\$[({]\w+[)}] *:", makefile.data, re.MULTILINE))

    def new_name(self, breakage: Breakage) -> str:
        runner, _, script = breakage.anchor.name.partition(" ")
        new = breakage.replacement(script, is_identifier=False)
        return f"{runner} {new}" if new else ""


class Dependency(_InManifest[Package]):
    """A package or toolchain. `detail` is the version, if the statement gives one."""

    name = "dependency"
    reports_value = True

    def read(self, statement: Claims) -> list[Package]:
        packages = _packages(statement.text, statement.tokens)
        return list({(package_key(package.name), package.version): package for package in packages}.values())

    def subjects(self, claims: list[Package]) -> list[str]:
        return [package.name for package in claims]

    def find(self, claims: list[Package], context: Context) -> Iterator[Anchor]:
        manifests = [
            (path, declared)
            for path, declared in context.tree.declared(DEPENDENCIES).items()
            if declared and role_of(path) == CODE
        ]
        for name, version in claims:
            if path := next(
                (path for path, declared in manifests if _declares(declared, name, version)), None
            ):
                yield Anchor(self.name, name, path, version)

    def terms_to_locate(self, anchor: Anchor) -> list[str]:
        return [_module(anchor.name)]

    def family(self, anchor: Anchor) -> str:
        return DEPENDENCIES

    def is_declared(self, anchor: Anchor, declared: Declared) -> bool:
        return _declares(declared, anchor.name, anchor.detail)

    def may_still_exist(self, anchor: Anchor, tree: Tree, searched: Tree) -> bool:
        """True if it is declared with no version, is the project's own package, or is still imported."""
        manifests, key = tree.declared(DEPENDENCIES), package_key(anchor.name)
        if versions := [declared[key] for declared in manifests.values() if declared and key in declared]:
            return not any(versions)
        own_name = rb'(?im)^\s*"?name"? *[:=] *"%s"' % re.escape(anchor.name.encode())
        if any(re.search(own_name, tree.source(path).data) for path in manifests):
            return True
        module = _module(anchor.name)
        sources = (searched.source(path) for path in searched.files_with(module) if role_of(path) == CODE)
        return any(_IMPORT.search(line) for source in sources for line in source.lines_with(module))

    def explain(self, breakage: Breakage) -> str:
        name, old = breakage.anchor.name, breakage.anchor.detail
        declared = breakage.code.now.declared(DEPENDENCIES).get(breakage.anchor.file) or {}
        if old and (new := declared.get(package_key(name))):
            return f"`{name}` in {breakage.file} is at version {new}, and was at {old} until"
        return f"the dependency `{name}` was removed from {breakage.file} in"


class Manager(Kind[str]):
    """A package manager. `file` is its lock file."""

    name = "manager"
    reads_file = False

    def read(self, statement: Claims) -> list[str]:
        return list(
            dict.fromkeys((run or used).lower() for run, used in _MANAGER_USED.findall(statement.text))
        )

    def find(self, claims: list[str], context: Context) -> Iterator[Anchor]:
        for manager in claims:
            own = [file for file, writer in _lock_files(manager).items() if writer == manager]
            paths = (folder + file for folder in (context.folder, "") for file in own)
            if path := next(filter(context.tree.has, paths), None):
                yield Anchor(self.name, manager, path)

    def locate(self, anchor: Anchor, tree: Tree, searched: Tree) -> str | None:
        # Break only if another manager's lock file is there: a project may just stop committing its own.
        locks = _locks_beside(anchor, tree)
        return locks.get(anchor.name, "") if locks else None

    def is_broken_by(self, anchor: Anchor, code: Code, edit: FileDiff) -> bool:
        return not edit.new_blob

    def explain(self, breakage: Breakage) -> str:
        other, *_ = _locks_beside(breakage.anchor, breakage.code.now)
        return f"`{other}` took the place of `{breakage.anchor.name}`: {breakage.file} was removed in"


def _packages(text: str, tokens: list[str]) -> Iterator[Package]:
    if "=" in text or "@" in text:
        yield from (Package(*pinned) for pinned in _PINNED.findall(text))
    padded = ["", *tokens, "", "", ""]
    for position, token in enumerate(tokens):
        before, _, *after = padded[position : position + 4]
        name = token.strip("`")
        if not name.lstrip("@")[:1].isalpha():
            continue
        if version := _VERSION.fullmatch(after[1] if after[0] == "version" else after[0]):
            yield Package(name, version[1])
        elif after[0].isupper() and (version := _VERSION.fullmatch(after[1])):
            yield Package(f"{name} {after[0]}", version[1])
        if _is_used_as_name(token, before, after[0]):
            yield Package(name)


def _is_used_as_name(token: str, before: str, after: str) -> bool:
    """Whether a token reads as a name. Many packages are called by ordinary words, such as "requests"."""
    if not token.isalpha() or (before.lower() in _USING and len(token) > 2):
        return True
    if before in ("", *STOPS) and token.istitle():
        return after in ("", *STOPS, "is", "for", "handles", "runs", "provides")
    return not token.islower() and len(token) > 2


def _declares(declared: Declared, package: str, version: str) -> bool:
    """Whether a manifest has the package, at the version if one is given. "5" and "5.8" match 5.8.2."""
    actual = declared.get(package_key(package))
    if actual is None:
        return False
    return not version or all(a == b for a, b in zip(version.split("."), actual.split("."), strict=False))


def _module(package: str) -> str:
    return package.lower().removesuffix(".js")


def _lock_files(manager: str) -> dict[str, str]:
    """The lock files of a manager and of its alternatives, each with the manager that writes it."""
    return next((locks for locks in _LOCK_FILES if manager in locks.values()), {})


def _locks_beside(anchor: Anchor, tree: Tree) -> dict[str, str]:
    """Each manager that has a lock file in the anchor's folder, with the path of that file."""
    folder = anchor.file.removesuffix(anchor.file.rpartition("/")[2])
    locks = _lock_files(anchor.name).items()
    return {manager: folder + file for file, manager in locks if tree.has(folder + file)}
