"""The prompts that a person typed, kept on this machine until a language model has read them.

The store is one SQLite file that is never synced. A prompt is masked before it is stored, and its text is
overwritten once it has been read. Its id remains, so that it is not stored or read again.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import NamedTuple

from . import clock, ids, local_layout
from .clock import Time
from .errors import DreamfoldError
from .files import printable
from .home import Home
from .layout import Layer
from .secrets import mask
from .wording import without_middle

MOST_CHARACTERS = 12_000
"""A longer prompt keeps its start and its end. What lies between is nearly always pasted."""
_MOST_MASKED = 20 * MOST_CHARACTERS
_BATCH = 500
_BUSY_SECONDS = 30

_SCHEMA = """
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS prompts (
    id TEXT PRIMARY KEY, project TEXT, digest TEXT, runtime TEXT, session TEXT, at TEXT, stored TEXT,
    is_imported INTEGER, is_scanned INTEGER, size INTEGER, text TEXT
);
CREATE INDEX IF NOT EXISTS identical ON prompts (digest, project);
CREATE INDEX IF NOT EXISTS unread ON prompts (project, is_imported, at) WHERE text IS NOT NULL;
"""


class Prompt(NamedTuple):
    project: Layer
    runtime: str
    session: str
    """The runtime's own id of the conversation, as its hooks give it."""
    at: Time
    """When it was typed; empty if that is unknown."""
    text: str

    @property
    def id(self) -> str:
        return ids.derive(self.runtime, self.session, self.text, length=ids.EVENT_LENGTH)


def add_prompts(home: Home, prompts: Iterable[Prompt], *, is_imported: bool = False) -> int:
    """Store the prompts in batches, and return how many were new. It is idempotent, and takes no lock.

    Importing is the person's consent that a model reads them. A prompt that a hook had stored then counts as
    new.
    """
    added, waiting = 0, (prompt for prompt in prompts if prompt.text.strip())
    while batch := list(islice(waiting, _BATCH)):
        with _connected(home) as db:
            known = "SELECT 1 FROM prompts WHERE id = ?"
            rows = [_row(one) for one in batch if not db.execute(known, [one.id]).fetchone()]
            added += db.executemany(_INSERT, [row | {"is_imported": is_imported} for row in rows]).rowcount
            if is_imported:
                consent = "UPDATE prompts SET is_imported = 1 WHERE id = ? AND NOT is_imported"
                added += db.executemany(
                    f"{consent} AND text IS NOT NULL", [[one.id] for one in batch]
                ).rowcount
    return added


# A prompt that is identical to one already read in its project is stored without its text.
_INSERT = """
INSERT OR IGNORE INTO prompts VALUES (
    :id, :project, :digest, :runtime, :session, :at, :stored, :is_imported, 0, length(:text),
    CASE WHEN (SELECT text IS NULL FROM prompts WHERE digest = :digest AND project = :project LIMIT 1)
    THEN NULL ELSE :text END
)
"""


def _row(prompt: Prompt) -> dict[str, object]:
    # Mask much more than is kept, so that the cut cannot separate a secret from what identifies it.
    text = without_middle(mask(printable(without_middle(prompt.text.strip(), _MOST_MASKED))), MOST_CHARACTERS)
    now = clock.now()
    return prompt._asdict() | {
        "id": prompt.id,
        "project": prompt.project or "",
        "digest": ids.derive(*text.casefold().split(), length=ids.EVENT_LENGTH),
        "at": prompt.at or now,
        "stored": now,
        "text": text.replace("\0", ""),
    }


@contextmanager
def _connected(home: Home) -> Iterator[sqlite3.Connection]:
    """Open the store for one transaction."""
    path = home.local / local_layout.PROMPTS
    home.local.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        path.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(path, timeout=_BUSY_SECONDS)) as db, db:
            db.executescript(_SCHEMA)
            yield db
    except sqlite3.Error as error:
        raise DreamfoldError(
            f"the stored prompts cannot be used: {error}",
            f"if {path} is damaged, delete it; `dreamfold import --history` finds the prompts again",
        ) from None
