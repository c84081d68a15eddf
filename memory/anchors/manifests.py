"""Parses a project's manifests for its scripts, and for its dependencies with their versions.

A family is a group of manifests that declare the same things: one runner's scripts, or DEPENDENCIES.
"""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

Declared = dict[str, str]
"""Each declared name, with its required version or ""."""

DEPENDENCIES = "dependencies"

_TARGET = re.compile(r"^([\w./%-][\w./% -]*?) *:(?!:?=)", re.MULTILINE)
_RECIPE = re.compile(r"^(?:alias +([\w-]+) *:=|@?([\w-]+)[^:\n]*:(?!=))", re.MULTILINE)
_TASK = re.compile(r"^  ['\"]?([\w:-]+?)['\"]?:(?:\s|$)", re.MULTILINE)
_REQUIREMENT = re.compile(r"\s*([A-Za-z][\w.-]*)(?:\[[^\]]*\])?([^;#]*)")
_GO_MODULE = re.compile(r"^(?:require|\t)\s*(\S+?)(?:/v\d+)? v(\S+)|^(go) (\S+)", re.MULTILINE)
_GEM = re.compile(
    r"^\s*(?:gem|\w+\.add_\w*dependency)[ (]['\"]([\w-]+)['\"](?:, *['\"]([^'\"]+))?", re.MULTILINE
)
_HAS_IMAGES = re.compile(r"(?:^|/)(?:Dockerfile[\w.-]*|(?:[\w.-]*compose[\w.-]*|workflows/[^/]+)\.ya?ml)$")
_IMAGE_OR_TOOLCHAIN = re.compile(
    r"(?:^FROM +(?:--\S+ +)?|\bimage: *['\"]?)(?:\S+/)?([\w-]+):v?(\d[\d.]*)"
    r"|\b(\w+)-version: *\[?['\"]?(\d[\d.]*)",
    re.MULTILINE,
)
_USUAL_NAMES = {"golang": "go", "nodejs": "node", "postgresql": "postgres"}
_VERSION = re.compile(r"\d{1,9}(?:\.\d{1,9})*")


@cache
def package_key(name: str) -> str:
    """Normalise a package name, so that `Next.js` equals `next` and `ruamel.yaml` equals `ruamel-yaml`."""
    key = re.sub(r"[-_. ]", "", name.lower().removesuffix(".js"))
    return _USUAL_NAMES.get(key, key)


def is_pin(path: str) -> bool:
    """Whether a manifest, such as a Dockerfile or `.nvmrc`, picks one version and does not say which work."""
    return bool(_HAS_IMAGES.search(path)) or path.rpartition("/")[2].startswith(".")


def families_of(path: str) -> dict[str, Callable[[str], Declared]]:
    """The families that a file belongs to, each with its parser."""
    folder, _, name = path.rpartition("/")
    if name.endswith(".mk"):
        name = "Makefile"
    elif name.endswith(".gemspec"):
        name = "Gemfile"
    elif name.endswith(".txt") and "requirements" in (name[:12], folder.rpartition("/")[2]):
        name = "requirements.txt"
    elif _HAS_IMAGES.search(path):
        name = "Dockerfile"
    return _READERS.get(name.lower().lstrip("."), {})


def declared_in(path: str, data: bytes, family: str) -> Declared | None:
    """What a manifest declares for one family, or None if it cannot be parsed."""
    try:
        declared = families_of(path)[family](data.decode("utf-8-sig", errors="replace"))
    except (ValueError, TypeError, AttributeError, RecursionError):
        return None
    if family != DEPENDENCIES:
        return declared
    return {package_key(name): _version_in(version) for name, version in declared.items()}


def _version_in(requirement: str) -> str:
    found = _VERSION.search(requirement)
    return found[0] if found else ""


def _names(pattern: re.Pattern[str]) -> Callable[[str], Declared]:
    def read(text: str) -> Declared:
        found = (group for match in pattern.finditer(text) for group in match.groups() if group)
        return {name: "" for names in found for name in names.split()}

    return read


def _json_scripts(text: str) -> Declared:
    return dict.fromkeys(json.loads(text).get("scripts", {}), "")


def _json_packages(text: str) -> Declared:
    manifest = json.loads(text)
    sections = ("engines", "peerDependencies", "optionalDependencies", "devDependencies", "dependencies")
    declared = {
        name: str(version)
        for section in (*sections, "require-dev", "require")
        for name, version in manifest.get(section, {}).items()
    }
    manager, _, version = manifest.get("packageManager", "").partition("@")
    return ({manager: version} if manager else {}) | declared


def _requirements(text: str) -> Declared:
    return {found[1]: found[2] for found in map(_REQUIREMENT.match, text.splitlines()) if found}


def _toml_packages(text: str) -> Declared:
    return dict(_toml_table(tomllib.loads(text), False))


def _toml_table(table: dict[str, Any], lists_packages: bool) -> Iterator[tuple[str, str]]:
    """The packages in a TOML table. Python tools and Cargo list them under keys with "dependenc"."""
    toolchains = {"requires-python": "python", "rust-version": "rust", "channel": "rust"}
    for key, value in table.items():
        is_list = "dependenc" in key or key in ("packages", "dev-packages", "tools")
        if key in toolchains and isinstance(value, str):
            yield toolchains[key], value
        elif isinstance(value, list) and (lists_packages or "dependenc" in key):
            yield from _requirements("\n".join(item for item in value if isinstance(item, str))).items()
        elif lists_packages:
            yield key, str(value.get("version", "") if isinstance(value, dict) else value)
        elif isinstance(value, dict):
            yield from _toml_table(value, is_list)


def _go_modules(text: str) -> Declared:
    found = [(match[1] or match[3], match[2] or match[4]) for match in _GO_MODULE.finditer(text)]
    return {name: version for module, version in found for name in (module, module.rpartition("/")[2])}


def _images(text: str) -> Declared:
    return {found[1] or found[3]: found[2] or found[4] for found in _IMAGE_OR_TOOLCHAIN.finditer(text)}


def _tool_versions(text: str) -> Declared:
    rows = (line.split() for line in text.splitlines())
    return {row[0]: row[1] for row in rows if len(row) > 1}


_READERS: dict[str, dict[str, Callable[[str], Declared]]] = {
    "makefile": {"make": _names(_TARGET)},
    "gnumakefile": {"make": _names(_TARGET)},
    "justfile": {"just": _names(_RECIPE)},
    "taskfile.yml": {"task": _names(_TASK)},
    "taskfile.yaml": {"task": _names(_TASK)},
    "mise.toml": {
        "mise": lambda text: dict.fromkeys(tomllib.loads(text).get("tasks", {}), ""),
        DEPENDENCIES: _toml_packages,
    },
    "package.json": {"npm": _json_scripts, DEPENDENCIES: _json_packages},
    "composer.json": {"composer": _json_scripts, DEPENDENCIES: _json_packages},
    "pyproject.toml": {DEPENDENCIES: _toml_packages},
    "pipfile": {DEPENDENCIES: _toml_packages},
    "cargo.toml": {DEPENDENCIES: _toml_packages},
    "rust-toolchain.toml": {DEPENDENCIES: _toml_packages},
    "requirements.txt": {DEPENDENCIES: _requirements},
    "go.mod": {DEPENDENCIES: _go_modules},
    "gemfile": {DEPENDENCIES: lambda text: dict(_GEM.findall(text))},
    "dockerfile": {DEPENDENCIES: _images},
    "tool-versions": {DEPENDENCIES: _tool_versions},
    "nvmrc": {DEPENDENCIES: lambda text: {"node": text}},
    "node-version": {DEPENDENCIES: lambda text: {"node": text}},
    "python-version": {DEPENDENCIES: lambda text: {"python": text}},
}
