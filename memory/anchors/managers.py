"""Which package manager a project uses, as its lock files tell."""

import re

_FAMILIES = (
    {
        "package-lock.json": "npm",
        "pnpm-lock.yaml": "pnpm",
        "yarn.lock": "yarn",
        "bun.lock": "bun",
        "bun.lockb": "bun",
    },
    {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile.lock": "pipenv"},
)
_NAMES = "|".join(sorted({manager for family in _FAMILIES for manager in family.values()}))
# Installing a tool for the whole machine, or publishing to npm, says nothing about the project's own choice.
_RELIED_ON = re.compile(
    rf"(?<![\w/.-])({_NAMES}) (?:run|test|start|ci|sync|install|add)\b(?![^`\n]* (?:-g|--global)\b)"
    rf"|\b[Uu]s(?:es?|ing) `?((?i:{_NAMES}))\b"
)


def managers_in(text: str) -> list[str]:
    """The package managers that a statement says to use in the project."""
    return list(dict.fromkeys((run or used).lower() for run, used in _RELIED_ON.findall(text)))


def lock_files(manager: str) -> dict[str, str]:
    """The lock files of a manager and of its rivals, each with the manager that writes it."""
    return next((family for family in _FAMILIES if manager in family.values()), {})
