"""Anchors on what manifests declare: scripts and dependencies."""

import re
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from ..anchor import Anchor
from ..claims import Claims
from ..git import FileDiff
from ..manifests import DEPENDENCIES, Declared, is_pin, package_key
from ..source import CODE, role_of
from ..tree import Code, Tree
from . import Breakage, Claim, Context, Kind, printable

# Each program that runs scripts, and the family of manifests that it reads.
_RUNNERS = {name: name for name in ("make", "just", "task", "mise", "composer")}
_RUNNERS |= dict.fromkeys(("npm", "pnpm", "yarn", "bun"), "npm")
_BUILT_IN = r"(?:bun (?:test|build)|(?:p?npm|yarn|bun) (?:install|link|pack|publish|version|audit))(?![\w:-])"
"""Commands that a runner has itself, whether or not a script has the same name."""
_SCRIPT = re.compile(
    rf"(?<![\w/.-])(?!{_BUILT_IN})({'|'.join(_RUNNERS)})"
    r"(?: +(?:(?:-C|--filter|-F|--prefix|--dir) \S+|-[\w=-]+|run|run-script))*"
    r" +(\w[\w:./-]*\w)"
)
# A command that can only mean a script: `pnpm add` is built in, and "make sure" is English.
_SURELY_SCRIPT = re.compile(
    r"(?<![\w/.-])(npm|pnpm|yarn|bun) (?:run +(?=\w)|(?=\w[\w-]*:\w)|(?<!bun )(?=(?:test|lint|build|dev)`))"
    r"(\w[\w:-]*\w)(?![\w:./*<{\[-])"
    r"|(?:`(?:\$ )?|&& )(make|just) (\w[\w-]*\w)(?= *(?:[`&]|\w+=))"
)
_INCLUDED = re.compile(r"^(?:-?include|import\??|mod\??) +['\"]?(?:\./)?(?!\.env)([^\s'\"]+)", re.MULTILINE)
_VARIABLE_TARGET = re.compile(r"^\$[({]\w+[)}] *:", re.MULTILINE)
_MISE_FOLDERS = ("tasks", "mise-tasks", ".mise-tasks")

# "React 18", `zod@4.1` or "**Node**: >= 22", but not the count in "Prettier, 2 spaces".
_VERSIONED = re.compile(
    r"(?<![\w./-])(@?[A-Za-z][\w./-]*?(?: CSS)?)[`*]*(?:@| *[=><~]= *|:?\** (?:version |\((?=v))?)`?[\^~v]?"
    r"(\d{1,9}(?:\.\d{1,9})*)(?![\w%-]|\.\d| (?!is|as)[a-z]+s\b)"
)
_USING = ("use", "uses", "using", "with", "via", "on", "is", "requires", "needs")
_TOOLCHAINS = ("python", "node", "go", "rust", "php")
_SERVING = ("is", "for", "handles", "runs", "provides")
_IMPORT = re.compile(rb"^(?:import|from|use|extern crate)\b|\brequire\b")


class Package(NamedTuple):
    """A word that would name a dependency, if the project had one of that name."""

    name: str
    version: str = ""
    is_minimum: bool = False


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

    def find_false(self, claims: list[tuple[str, str]], context: Context) -> Iterator[Anchor]:
        tree, code = context.tree, context.tree.code
        for found in _SURELY_SCRIPT.findall(context.statement.text):
            runner, script = filter(None, found)
            family = _RUNNERS[runner]
            manifests = tree.declared(family)
            if not manifests or any(one is None or script in one for one in manifests.values()):
                continue
            anchor = Anchor(self.name, f"{runner} {script}", next(iter(manifests)), family, broken=True)
            if not self.may_still_exist(anchor, tree, tree):
                former = (path for path, declared in code.ever_declared(family) if script in declared)
                if not (path := next(former, "")):
                    yield anchor._replace(never_held=True)
                elif context.statement.opens_with(runner):
                    yield anchor._replace(file=path)

    def family(self, anchor: Anchor) -> str:
        return anchor.detail

    def is_declared(self, anchor: Anchor, declared: Declared) -> bool:
        return anchor.name.partition(" ")[2] in declared

    def may_still_exist(self, anchor: Anchor, tree: Tree, searched: Tree) -> bool:
        """Whether the runner can get the script from elsewhere than a declaration."""
        runner, _, script = anchor.name.partition(" ")
        if runner == "mise":
            return any(tree.matching(f"{folder}/{script.replace(':', '/')}") for folder in _MISE_FOLDERS)
        if runner in ("pnpm", "yarn", "bun"):
            # These also run the programs of dependencies.
            return any(package_key(script) in (one or ()) for one in tree.declared(DEPENDENCIES).values())
        manifests = tree.declared(anchor.detail)
        targets = (name for names in manifests.values() for name in names or () if "%" in name)
        if any(fnmatchcase(script, target.replace("%", "*")) for target in targets if target != "%"):
            return True
        text = "\n".join(tree.source(path).data.decode(errors="replace") for path in manifests)
        is_in_variable = re.search(rf"(?m)^\w+ *[:+?]?=.*\b{re.escape(script)}\b", text)
        unread = [file for file in _INCLUDED.findall(text) if not tree.matching(file)]
        return bool(unread or (is_in_variable and _VARIABLE_TARGET.search(text)))

    def explain_never_held(self, anchor: Anchor, code: Code) -> str:
        script = anchor.name.partition(" ")[2]
        return f"the {anchor.detail} script `{script}` never existed in this repository"

    def new_name(self, breakage: Breakage) -> str:
        runner, _, script = breakage.anchor.name.partition(" ")
        new = breakage.replacement(script, is_identifier=False)
        return f"{runner} {new}" if new else ""


class Dependency(_InManifest[Package]):
    """A package or toolchain. `detail` is the version, if the statement gives one."""

    name = "dependency"
    reports_value = True

    def read(self, statement: Claims) -> list[Package]:
        packages = [*_versioned(statement.text), *_used(statement.tokens)]
        return list({(package_key(package.name), package.version): package for package in packages}.values())

    def subjects(self, claims: list[Package]) -> list[str]:
        return [package.name for package in claims]

    def find(self, claims: list[Package], context: Context) -> Iterator[Anchor]:
        for claim in claims:
            manifests = _versions(context.tree, claim).items()
            if path := next((path for path, actual in manifests if _is_at(claim.version, actual)), None):
                yield Anchor(self.name, claim.name, path, claim.version)

    def find_false(self, claims: list[Package], context: Context) -> Iterator[Anchor]:
        """An anchor for a version lower than all that the project has, unless the statement compares two."""
        counts = Counter(package_key(claim.name) for claim in claims if claim.version)
        for claim in (one for one in claims if one.version and counts[package_key(one.name)] == 1):
            actual = {path: one for path, one in _versions(context.tree, claim).items() if one}
            if actual and all(_is_lower(claim.version.removesuffix(".0"), one) for one in actual.values()):
                path = next(iter(actual))
                yield Anchor(self.name, claim.name, path, claim.version, broken=True, never_held=True)

    def terms_to_locate(self, anchor: Anchor) -> list[str]:
        return [anchor.name, _module(anchor.name)]

    def family(self, anchor: Anchor) -> str:
        return DEPENDENCIES

    def is_declared(self, anchor: Anchor, declared: Declared) -> bool:
        key = package_key(anchor.name)
        return key in declared and _is_at(anchor.detail, declared[key])

    def may_still_exist(self, anchor: Anchor, tree: Tree, searched: Tree) -> bool:
        """True if a manifest still has it with no version or in another role, or the code has it."""
        manifests, key, module = tree.declared(DEPENDENCIES), package_key(anchor.name), _module(anchor.name)
        if versions := [declared[key] for declared in manifests.values() if declared and key in declared]:
            return not any(versions)
        if any(tree.source(path).lines_with(module) for path in manifests):
            return True
        paths = {*searched.files_with(module), *searched.files_with(anchor.name)}
        sources = (searched.source(path) for path in paths if role_of(path) == CODE)
        return any(
            one.defines(anchor.name) or any(map(_IMPORT.search, one.lines_with(module))) for one in sources
        )

    def explain(self, breakage: Breakage) -> str:
        name, old = breakage.anchor.name, breakage.anchor.detail
        declared = breakage.code.now.declared(DEPENDENCIES).get(breakage.anchor.file) or {}
        if old and (new := declared.get(package_key(name))):
            return f"`{name}` in {breakage.file} is at version {new}, and was at {old} until"
        return f"the dependency `{name}` was removed from {breakage.file} in"

    def explain_never_held(self, anchor: Anchor, code: Code) -> str:
        key, manifests = package_key(anchor.name), code.now.declared(DEPENDENCIES).items()
        path, actual = next(((path, one[key]) for path, one in manifests if one and one.get(key)), ("", ""))
        if not actual:
            return f"no manifest has `{anchor.name}` {anchor.detail}"
        return f"`{anchor.name}` in {printable(path)} is at version {actual}, not {anchor.detail}"


def _used(tokens: list[str]) -> Iterator[Package]:
    """The packages that a statement relies on. A mere mention stays true when the package is removed."""
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        is_subject = not before and (token.startswith("`") or after in _SERVING)
        if len(name := token.strip("`")) > 2 and (is_subject or before.lower() in _USING):
            yield Package(name)


def _versioned(text: str) -> Iterator[Package]:
    """The packages that come with a version. A minimum, as in "18+", is kept only for a toolchain."""
    for name, version in _VERSIONED.findall(text):
        is_minimum = bool(re.search(rf"{re.escape(version)}`?\+|[>≥]=? *`?v?{re.escape(version)}", text))
        is_compared = not is_minimum or package_key(name) in _TOOLCHAINS
        yield Package(name, version if is_compared else "", is_minimum)


def _versions(tree: Tree, package: Package) -> dict[str, str]:
    """Each manifest that has a package, with its version. A pin counts only for an exact version."""
    key = package_key(package.name)
    return {
        path: declared[key]
        for path, declared in tree.declared(DEPENDENCIES).items()
        if declared and key in declared and role_of(path) == CODE
        if (package.version and not package.is_minimum) or not is_pin(path)
    }


def _is_at(version: str, actual: str) -> bool:
    """Whether a stated version, if any, fits the actual one. "5" and "5.8" fit 5.8.2."""
    return not version or all(a == b for a, b in zip(version.split("."), actual.split("."), strict=False))


def _is_lower(version: str, other: str) -> bool:
    pairs = zip(version.split("."), other.split("."), strict=False)
    return next((int(a) < int(b) for a, b in pairs if int(a) != int(b)), False)


def _module(package: str) -> str:
    return package.lower().removesuffix(".js")
