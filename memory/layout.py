"""The relative paths in a home, the allowlist of those that sync, and the detection of conflict copies."""

import re
import unicodedata

from .errors import InputError

Layer = str | None
"""A project's name, or None for the org."""
UNKNOWN_PROJECT = "?"
"""The `recorded_in` of an imported event that may be about any project."""

KINDS = ("fact", "decision", "rule", "thread", "debt", "event")
RECENT = "org-memory/recent.md"
_CANDIDATES = "candidates.md"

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
_KIND_OF_FILE[_CANDIDATES] = "rule"

_NAME = r"[^./\\\x00-\x1f][^/\\\x00-\x1f]{0,199}"
_CURATED = rf"(?:org-memory|projects/{_NAME}/memory)/(?:archive/)?{_NAME}\.md"
_LEDGER = r"ledger/[0-9]{4}-[0-9]{2}/[0-9]{1,12}-[0-9a-z]{1,32}\.jsonl"

# Conflict copies from Syncthing, ownCloud, Dropbox, Nextcloud, Box and others; some translate the word.
# Compiled at first use, since most folders have only standard names.
_SAYS_CONFLICT = (
    r"(?i)(.+?)(?:\.sync-conflict-.*|[_-]conflict-\d.*"
    r"| ?[(\[][^()\[\]]*(?:conflicted|(?:[ck]onfli[ck]?t|競合|冲突|衝突|충돌|конфликт)[^()\[\]]*\d"
    r"|case conflict|sfconflict).*[)\]](?: \(\d+\))?)"
)
# Copies from iCloud Drive, Google Drive and file managers. A person might choose such a name too, so only
# copies of `STANDARD_NAMES` count.
_SAYS_COPY = r"(?i)(.+?)(?: \d{1,3}| ?\(\d{1,3}\)|(?: -)? copy(?: \d+| \(\d+\))?)"


def group_of(kind: str) -> str:
    """The group of kinds that are compared. Facts, decisions and rules share one: agents mix them up."""
    return "belief" if kind in ("fact", "decision", "rule") else kind


def normalised_name(name: str) -> str:
    """Normalise a name as macOS does, so that `Café` and `café` are one project everywhere."""
    return unicodedata.normalize("NFC", name.strip().lower())


def project_name(name: str) -> str:
    """The normalised name. Raises `InputError` if it cannot be a folder's name."""
    folded = normalised_name(name)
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
    return f"{curated_folder(layer)}/{_CANDIDATES}"


def overview_file(project: str) -> str:
    return f"{curated_folder(project)}/overview.md"


def live_file(file: str) -> str:
    """The inverse of `archive_file`. Any other file is returned unchanged."""
    folder, _, name = file.rpartition("/")
    return f"{curated_folder(layer_of(file))}/{name}" if folder.endswith("/archive") else file


def archive_file(file: str) -> str:
    folder, _, name = file.rpartition("/")
    return file if folder.endswith("/archive") else f"{folder}/archive/{name}"


def in_layer(file: str, layer: Layer) -> str:
    """The path of the same file in another layer."""
    return curated_folder(layer) + file.removeprefix(curated_folder(layer_of(file)))


def layer_of(path: str) -> Layer:
    return path.split("/", 2)[1] if path.startswith("projects/") else None


def kind_of(file: str) -> str | None:
    """The kind of entry that a standard file contains; None for a file that a person named."""
    return _KIND_OF_FILE.get(file.rpartition("/")[2])


def status_of(file: str) -> str:
    """The status of the entries in a file."""
    folder, _, name = file.rpartition("/")
    if folder.endswith("/archive"):
        return "closed"
    return "candidate" if name == _CANDIDATES else "active"


def is_curated(path: str) -> bool:
    """Whether `path` is a curated file. Sync sends and accepts only these and ledger files."""
    return re.fullmatch(_CURATED, path) is not None and _is_text(path)


def is_ledger(path: str) -> bool:
    return re.fullmatch(_LEDGER, path) is not None


def _is_text(name: str) -> bool:
    """False for a name whose bytes on disk are not UTF-8."""
    return name.isascii() or name.encode(errors="replace").decode() == name


STANDARD_NAMES = frozenset(
    path.rpartition("/")[2]
    for path in (
        RECENT,
        _CANDIDATES,
        *(file_for(layer, kind) for layer in (None, "project") for kind in KINDS),
    )
)


def is_same_file(one: str, other: str) -> bool:
    """Compare paths ignoring case on every machine, since a Mac's disk does."""
    return one == other or one.lower() == other.lower()


def chosen_spelling(spellings: list[str]) -> str:
    """Of paths that differ only in case, the one that every machine uses."""
    folder, _, name = min(spellings).rpartition("/")
    return f"{folder}/{name.lower() if name.lower() in STANDARD_NAMES else name}"


def copied_from(file: str) -> str:
    """If the name of `file` marks it as a conflict copy, the original's path; otherwise ""."""
    folder, _, name = file.rpartition("/")
    if name in STANDARD_NAMES:
        return ""
    if stem := without_conflict_mark(name.removesuffix(".md")):
        return f"{folder}/{stem}.md"
    copy = re.fullmatch(_SAYS_COPY, name.removesuffix(".md"))
    original = f"{copy[1].lower()}.md" if copy else ""
    return f"{folder}/{original}" if original in STANDARD_NAMES else ""


def without_conflict_mark(name: str) -> str:
    """The name without a cloud drive's conflict suffix; empty if it has none."""
    marked = (
        None
        if name.replace("-", "").isalnum() and "conflict" not in name
        else re.fullmatch(_SAYS_CONFLICT, name)
    )
    return marked[1] if marked else ""


def may_be_copy_of(name: str, other: str) -> bool:
    """Whether `name` is `other` plus a suffix, such as the number or machine name that OneDrive adds."""
    stem = other.removesuffix(".md").lower()
    return name != other and name.lower().startswith((f"{stem} ", f"{stem}-", f"{stem}("))


def reads_like_a_copy(data: bytes, original: bytes) -> bool:
    """Whether both files have the same first line, and share over half of the shorter one's lines."""
    one, other = ([line for line in map(bytes.strip, text.splitlines()) if line] for text in (data, original))
    if not (one and other) or one[0] != other[0]:
        return False
    shared = set(one) & set(other)
    return 2 * len(shared) > min(len(set(one)), len(set(other)))
