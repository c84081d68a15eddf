"""Which names in a curated folder are one file, and which are the conflict copies of a cloud drive."""

import re

from . import layout

STANDARD_NAMES = frozenset(
    path.rpartition("/")[2]
    for path in (
        layout.RECENT,
        layout.CANDIDATES,
        *(layout.file_for(layer, kind) for layer in (None, "project") for kind in layout.KINDS),
    )
)

# These are compiled at their first use: a folder with only our own files needs none.
# Syncthing, ownCloud, and Dropbox, Nextcloud, Box and others, some of which translate the word.
_SAYS_CONFLICT = (
    r"(?i)(.+?)(?:\.sync-conflict-.*|[_-]conflict-\d.*"
    r"| ?[(\[][^()\[\]]*(?:conflicted|(?:[ck]onfli[ck]?t|競合|冲突|衝突|충돌|конфликт)[^()\[\]]*\d"
    r"|case conflict|sfconflict).*[)\]](?: \(\d+\))?)"
)
# iCloud Drive, Google Drive and file managers. A person might choose such a name too.
_SAYS_COPY = r"(?i)(.+?)(?: \d{1,3}| ?\(\d{1,3}\)|(?: -)? copy(?: \d+| \(\d+\))?)"


def is_same_file(one: str, other: str) -> bool:
    """A Mac's disk ignores case, so every machine must."""
    return one == other or one.lower() == other.lower()


def chosen_spelling(spellings: list[str]) -> str:
    """Of paths that differ only in case, the one that every machine uses."""
    folder, _, name = min(spellings).rpartition("/")
    return f"{folder}/{name.lower() if name.lower() in STANDARD_NAMES else name}"


def copied_from(file: str) -> str:
    """The original's path, if this one's name alone shows that it is a conflict copy."""
    folder, _, name = file.rpartition("/")
    if name in STANDARD_NAMES:
        return ""
    if stem := without_conflict_mark(name.removesuffix(".md")):
        return f"{folder}/{stem}.md"
    copy = re.fullmatch(_SAYS_COPY, name.removesuffix(".md"))
    original = f"{copy[1].lower()}.md" if copy else ""
    return f"{folder}/{original}" if original in STANDARD_NAMES else ""


def without_conflict_mark(name: str) -> str:
    """What a name was before a cloud drive marked it as in conflict; nothing if it has no such mark."""
    marked = (
        None
        if name.replace("-", "").isalnum() and "conflict" not in name
        else re.fullmatch(_SAYS_CONFLICT, name)
    )
    return marked[1] if marked else ""


def may_be_copy_of(name: str, other: str) -> bool:
    """Whether a name is another with a number or a machine's name added, as OneDrive does."""
    stem = other.removesuffix(".md").lower()
    return name != other and name.lower().startswith((f"{stem} ", f"{stem}-", f"{stem}("))


def reads_like_a_copy(data: bytes, original: bytes) -> bool:
    """Whether a file opens like the other, and shares over half of the lines of the shorter one."""
    one, other = ([line for line in map(bytes.strip, text.splitlines()) if line] for text in (data, original))
    if not (one and other) or one[0] != other[0]:
        return False
    shared = set(one) & set(other)
    return 2 * len(shared) > min(len(set(one)), len(set(other)))
