"""The prompts that a person typed, kept on this machine until a language model has read them.

The store is one SQLite file that is never synced. A prompt is masked before it is stored, and its text is
overwritten once it has been read. Its id and digest remain, so that it is not stored or read again, and so
that a candidate can count the conversations in which it was said.
"""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import islice
from typing import NamedTuple

from . import clock, ids, local_layout
from .clock import Time
from .errors import DreamfoldError, details
from .files import printable
from .home import Home
from .layout import Layer
from .projects.names import read_names
from .projects.off import closed_projects
from .wording import without_middle

MOST_CHARACTERS = 12_000
"""A longer prompt keeps its start and its end. What lies between is nearly always pasted."""
_MOST_MASKED = 4 * MOST_CHARACTERS
_BATCH = 500
_BUSY_SECONDS = 30

# The project is "" outside any project. Prompts with one digest are identical but for case and spacing.
_SCHEMA = """
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS prompts (
    id TEXT PRIMARY KEY, project TEXT, digest TEXT, runtime TEXT, session TEXT, at TEXT, stored TEXT,
    is_imported INTEGER, is_scanned INTEGER, text TEXT
);
CREATE INDEX IF NOT EXISTS identical ON prompts (digest, project, session, at);
CREATE INDEX IF NOT EXISTS unread ON prompts (project, at, is_imported) WHERE text IS NOT NULL;
CREATE INDEX IF NOT EXISTS different ON prompts (project, digest, is_imported) WHERE text IS NOT NULL;
CREATE INDEX IF NOT EXISTS unscanned ON prompts (session, id) WHERE text IS NOT NULL AND NOT is_scanned;
CREATE TABLE IF NOT EXISTS findings (
    candidate TEXT, project TEXT, digest TEXT, text TEXT, quote TEXT, is_org INTEGER, answer TEXT,
    PRIMARY KEY (candidate, project, digest)
);
"""
# A prompt that is identical to one already read in its project is stored without its text.
_INSERT = """
INSERT OR IGNORE INTO prompts VALUES (
    :id, :project, :digest, :runtime, :session, :at, :stored, :is_imported, 0,
    CASE WHEN (SELECT text IS NULL FROM prompts WHERE digest = :digest AND project = :project LIMIT 1)
    THEN NULL ELSE :text END
)
"""
_UNREAD = "SELECT id, project, digest, runtime, session, at, text FROM prompts WHERE text IS NOT NULL"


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


class StoredPrompt(NamedTuple):
    id: str
    project: str
    """The project's name when the prompt was stored."""
    digest: str
    runtime: str
    session: str
    at: Time
    text: str


class Finding(NamedTuple):
    """One prompt that states a candidate. It stands for all identical prompts of that project."""

    candidate: str
    """The id of the candidate's event."""
    project: str
    digest: str
    text: str
    quote: str
    is_org: bool
    answer: str
    """The id of the `Read` record of the model's answer; empty if the phrase list found it."""

    @property
    def by_model(self) -> bool:
        return bool(self.answer)


class Support(NamedTuple):
    """Where and how often the person said what a candidate says."""

    conversations: int = 1
    projects: tuple[str, ...] = ()
    latest: Time = ""
    is_for_every_project: bool = False


def add_prompts(home: Home, prompts: Iterable[Prompt], *, is_imported: bool = False) -> int:
    """Store the prompts in batches, and return how many were new. It is idempotent, and takes no lock.

    Importing is the person's consent that a model reads them. A prompt that a hook had stored then counts as
    new.
    """
    added, waiting = 0, (prompt for prompt in prompts if prompt.text.strip())
    while batch := list(islice(waiting, _BATCH)):
        with open_store(home, create=True) as store:
            added += store.add(batch, is_imported=is_imported)
    return added


def support_of(home: Home, candidates: Collection[str], *, wait: float = _BUSY_SECONDS) -> dict[str, Support]:
    """The support of those candidates that have findings. Empty if the store cannot be read."""
    supports, grouped = {}, defaultdict(list)
    with suppress(DreamfoldError), open_store(home, wait=wait) as store:
        for finding in store.findings():
            if finding.candidate in candidates:
                grouped[finding.candidate].append(finding)
        closed = closed_projects(home) if grouped else ()
        for key, findings in grouped.items():
            projects = {store.names.current(one.project) for one in findings} - {""}
            is_org = len(projects) > 1 or any(one.is_org for one in findings)
            said = store.conversations(findings)
            supports[key] = Support(
                conversations=max(len(said), 1),
                projects=tuple(sorted(projects)),
                latest=max(said.values(), default=""),
                is_for_every_project=is_org and projects.isdisjoint(closed),
            )
    return supports


@contextmanager
def open_store(home: Home, *, create: bool = False, wait: float = _BUSY_SECONDS) -> Iterator["PromptStore"]:
    """Open the store for one transaction. Without `create`, a store that does not exist reads as empty."""
    with connect(home, create=create, wait=wait) as db, db:
        yield PromptStore(home, db)


@contextmanager
def connect(home: Home, *, create: bool, wait: float = _BUSY_SECONDS) -> Iterator[sqlite3.Connection]:
    path = home.local / local_layout.PROMPTS
    if create and not path.exists():
        home.local.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(path if path.exists() else ":memory:", wait)) as db:
            db.executescript(_SCHEMA)
            yield db
    except sqlite3.Error as error:
        raise DreamfoldError(
            f"the stored prompts cannot be used{details(error)}",
            f"if {path} is damaged, delete it; `dreamfold import --history` finds the prompts again",
        ) from None


class PromptStore:
    def __init__(self, home: Home, db: sqlite3.Connection) -> None:
        self._home, self._db = home, db
        self.names = read_names(home)

    def lock(self) -> None:
        """Keep other writers out until the transaction ends."""
        if not self._db.in_transaction:
            self._db.execute("BEGIN IMMEDIATE")

    # Prompts.

    def add(self, prompts: Sequence[Prompt], *, is_imported: bool) -> int:
        db, known = self._db, "SELECT 1 FROM prompts WHERE id = ?"
        rows = [_row(one) for one in prompts if not db.execute(known, [one.id]).fetchone()]
        added = db.executemany(_INSERT, [row | {"is_imported": is_imported} for row in rows]).rowcount
        if is_imported:
            consent = "UPDATE prompts SET is_imported = 1 WHERE id = ? AND NOT is_imported AND text NOTNULL"
            added += db.executemany(consent, [[one.id] for one in prompts]).rowcount
        return added

    def count_unread(self, *, withheld: bool = False) -> Counter[Layer]:
        """By layer, the number of different unread prompts that a model may read, or that it may not."""
        counts: Counter[Layer] = Counter()
        query = "SELECT project, count(DISTINCT digest) FROM prompts WHERE text NOTNULL"
        query += f" AND is_imported {'<' if withheld else '>='} ? GROUP BY project"
        for project, number in self._db.execute(query, [self._needs_import]):
            counts[self.names.layer(project or None)] += number
        return counts

    def unread(self, layer: Layer, limit: int) -> list[StoredPrompt]:
        """A layer's latest prompts that a model may read. Identical ones are given once."""
        query = f"{_UNREAD} AND project = ? AND is_imported >= ? ORDER BY at DESC"
        found: dict[str, StoredPrompt] = {}
        for name in (layer or "", *self.names.former(layer)):
            for prompt in map(StoredPrompt._make, self._db.execute(query, [name, self._needs_import])):
                if len(found) == limit:
                    break
                found.setdefault(prompt.digest, prompt)
        return list(found.values())

    def unread_among(self, prompt_ids: Iterable[str]) -> Iterator[StoredPrompt]:
        for key in prompt_ids:
            yield from map(StoredPrompt._make, self._db.execute(f"{_UNREAD} AND id = ?", [key]).fetchall())

    def unscanned(self, session: str) -> list[str]:
        """The ids of the prompts that neither a model nor the phrase list has seen; "" is any session."""
        query = "SELECT id FROM prompts WHERE text IS NOT NULL AND NOT is_scanned AND ?1 IN (session, '')"
        return [key for (key,) in self._db.execute(query, [session])]

    def mark_scanned(self, prompt_ids: Sequence[str]) -> None:
        """Commits after each batch, so that readers do not have to wait."""
        for start in range(0, len(prompt_ids), _BATCH):
            batch = [[key] for key in prompt_ids[start : start + _BATCH]]
            self._db.executemany("UPDATE prompts SET is_scanned = 1 WHERE id = ?", batch)
            self._db.commit()

    def mark_read(self, prompts: Iterable[StoredPrompt]) -> None:
        """Delete the text of these prompts, and of those identical to them."""
        query = "UPDATE prompts SET text = NULL WHERE digest = ? AND project = ?"
        self._db.executemany(query, [(prompt.digest, prompt.project) for prompt in prompts])

    def expire(self, before: Time) -> None:
        """Delete the unread prompts that hooks stored before that time. An import can find them again."""
        old = "text NOTNULL AND NOT is_imported AND stored < ?"
        cited = "(digest, project) IN (SELECT digest, project FROM findings)"
        self._db.execute(f"DELETE FROM prompts WHERE {old} AND NOT {cited}", [before])
        self._db.execute(f"UPDATE prompts SET text = NULL WHERE {old}", [before])

    # Findings.

    def findings(self) -> list[Finding]:
        return list(map(Finding._make, self._db.execute("SELECT * FROM findings ORDER BY rowid")))

    def proposed_by(self, answers: Collection[str]) -> set[str]:
        """The candidates that these answers of a model were the first to find."""
        first = {one.candidate: one.answer for one in reversed(self.findings()) if one.by_model}
        return {candidate for candidate, answer in first.items() if answer in answers}

    def add_findings(self, findings: Iterable[Finding]) -> None:
        self._db.executemany("REPLACE INTO findings VALUES (?, ?, ?, ?, ?, ?, ?)", findings)

    def remove_findings(self, findings: Iterable[Finding]) -> None:
        query = "DELETE FROM findings WHERE candidate = ? AND project = ? AND digest = ?"
        self._db.executemany(query, [finding[:3] for finding in findings])

    def conversations(self, findings: Iterable[Finding]) -> dict[str, Time]:
        """For each conversation with a prompt of these findings, when the last one was typed."""
        # A resumed conversation repeats earlier prompts under a new id, but with their original times.
        # An import has already left out such copies, so each of its prompts counts.
        query = """
            WITH same AS (SELECT session, at, is_imported FROM prompts WHERE digest = ? AND project = ?)
            SELECT session, at FROM same WHERE is_imported UNION ALL
            SELECT min(session), at FROM same GROUP BY at HAVING NOT max(is_imported)
        """
        rows = (row for one in findings for row in self._db.execute(query, [one.digest, one.project]))
        return dict(sorted(rows))

    def release(self, candidates: Iterable[str]) -> None:
        """Delete the candidates' findings, so that the same words count as new if they are typed again."""
        keys = [[key] for key in candidates]
        cited = "(digest, project) IN (SELECT digest, project FROM findings WHERE candidate = ?)"
        self._db.executemany(f"UPDATE prompts SET digest = id WHERE text ISNULL AND {cited}", keys)
        self._db.executemany("DELETE FROM findings WHERE candidate = ?", keys)

    def erase(self, events: Collection[str], is_erased: Callable[[str], bool]) -> None:
        """Delete what links these events to prompts, and every text that passes the test."""
        self.release({finding.candidate for finding in self.findings()}.intersection(events))
        self._db.create_function("erased", 1, is_erased)
        self._db.execute("UPDATE prompts SET text = NULL, digest = id WHERE text NOTNULL AND erased(text)")
        self._db.execute("DELETE FROM findings WHERE erased(text) OR erased(quote)")

    @property
    def _needs_import(self) -> bool:
        """Whether a model may read only the imported prompts."""
        return not self._home.settings.read_prompts


def _row(prompt: Prompt) -> dict[str, object]:
    from .secrets import mask

    # Mask much more than is kept, so that the cut cannot separate a secret from what identifies it.
    text = printable(without_middle(prompt.text.strip(), _MOST_MASKED)).replace("\0", "")
    text, now = without_middle(mask(text), MOST_CHARACTERS), clock.now()
    return prompt._asdict() | {
        "id": prompt.id,
        "project": prompt.project or "",
        "digest": ids.derive(*text.casefold().split(), length=ids.EVENT_LENGTH),
        "at": prompt.at or now,
        "stored": now,
        "text": text,
    }
