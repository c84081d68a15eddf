"""Where things stand in a home, as relative paths, and which of them may leave the machine."""

import re
import unicodedata

from .errors import InputError

Layer = str | None
"""A project's name, or None for the org."""

KINDS = ("fact", "decision", "rule", "thread", "debt", "event")
RECENT = "org-memory/recent.md"
CANDIDATES = "candidates.md"

_PROJECT_FILES = {
    "fact": "project_facts.md",
    "decision": "decision_log.md",
    "rule": "rules.md",
    "thread": "open_threads.md",
    "debt": "known_debt.md",
    "event": "timeline.md",
}
_ORG_FILES = _PROJECT_FILES | {"fact": "facts.md", "decision": "decisions.md"}
_KIND_OF_FILE = {name: kind for files in (_PROJECT_FILES, _ORG_FILES) for kind, name in files.items()}
_KIND_OF_FILE[CANDIDATES] = "rule"

_NAME = r"[^./\\\x00-\x1f][^/\\\x00-\x1f]{0,199}"
_CURATED = re.compile(rf"(?:org-memory|projects/{_NAME}/memory)/(?:archive/)?{_NAME}\.md")
_LEDGER = re.compile(r"ledger/[0-9]{4}-[0-9]{2}/[0-9]{1,12}-[0-9a-z]{1,32}\.jsonl")


def group_of(kind: str) -> str:
    """Only statements of one group are compared. Agents file one belief as fact, decision or rule alike."""
    return "belief" if kind in ("fact", "decision", "rule") else kind


def fold_name(name: str) -> str:
    """A name as macOS compares it, so that `Café` and `café` are one project everywhere."""
    return unicodedata.normalize("NFC", name.strip().lower())


def project_name(name: str) -> str:
    """The folded name, if it can be a project's folder."""
    folded = fold_name(name)
    if not (re.fullmatch(_NAME, folded) and _is_text(folded)) or len(folded.encode()) > 200:
        raise InputError(
            f"{name!r} cannot be a project's name",
            "a name is 1 to 200 bytes, without slashes or a leading dot",
        )
    return folded


def curated_folder(layer: Layer) -> str:
    return "org-memory" if layer is None else f"projects/{layer}/memory"


def events_folder(layer: Layer) -> str:
    return "org-memory/events" if layer is None else f"projects/{layer}/events"


def file_for(layer: Layer, kind: str) -> str:
    return f"{curated_folder(layer)}/{(_ORG_FILES if layer is None else _PROJECT_FILES)[kind]}"


def candidates_file(layer: Layer) -> str:
    return f"{curated_folder(layer)}/{CANDIDATES}"


def overview_file(project: str) -> str:
    return f"{curated_folder(project)}/overview.md"


def archive_file(file: str) -> str:
    folder, _, name = file.rpartition("/")
    return file if folder.endswith("/archive") else f"{folder}/archive/{name}"


def in_layer(file: str, layer: Layer) -> str:
    """The same file in another project."""
    return curated_folder(layer) + file.removeprefix(curated_folder(layer_of(file)))


def layer_of(path: str) -> Layer:
    return path.split("/", 2)[1] if path.startswith("projects/") else None


def kind_of(file: str) -> str | None:
    """The kind that a file is for; None for a topical file."""
    return _KIND_OF_FILE.get(file.rpartition("/")[2])


def status_of(file: str) -> str:
    """The status of the entries that stand in a file."""
    folder, _, name = file.rpartition("/")
    if folder.endswith("/archive"):
        return "closed"
    return "candidate" if name == CANDIDATES else "active"


def is_curated(path: str) -> bool:
    """With `is_ledger`, the allowlist: no other path is pushed, or accepted from a remote."""
    return _CURATED.fullmatch(path) is not None and _is_text(path)


def is_ledger(path: str) -> bool:
    return _LEDGER.fullmatch(path) is not None


def _is_text(name: str) -> bool:
    """False for a name whose bytes on disk are not UTF-8."""
    return name.isascii() or name.encode(errors="replace").decode() == name
