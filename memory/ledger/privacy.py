"""Keeps the records about a private project in a ledger of its own, which is never synced."""

from collections import defaultdict
from collections.abc import Collection

from .. import ids, layout, local_layout
from ..events.event import TRANSCRIPT, Event, id_in_name
from ..events.waiting import stored_events
from ..files import read_file, write_file
from ..home import Home
from ..projects.names import Names, is_secret_name
from .entries import LIVE, Entry
from .fold import State
from .records import Answer, Ask, Evidence, Link, Purge, Read, Record, Rename, Reopen, Run, Sentence, Skip
from .run_files import decode_run, encode_run, forget_file, run_path, write_run


def private_projects(home: Home, state: State, runs: list[Run]) -> frozenset[str]:
    """The current names of the projects that are marked private or have records in a private ledger.

    Private ledgers in all folders are searched, so a project stays private if its folder is renamed. A name
    cannot be masked, so a project is also private if its name contains a secret.
    """
    known = map(state.names.current, {*home.projects(), *state.names.links.values()})
    names = {*home.private_projects(), *filter(is_secret_name, known)}
    for run in runs:
        names |= _private_projects_of(state, run)
    return frozenset(names | {state.names.current(name) for name in names})


def kept_private(event: Event, names: Names, private: frozenset[str]) -> Event:
    """The event, placed in the project in which it was recorded if that project is private."""
    origin = names.current(event.recorded_in or event.proposed_in)
    if origin not in private or event.project in private:
        return event
    return event._replace(project=origin, proposed_in=origin if event.project is None else "")


def as_held(event: Event) -> Event:
    """The event with an origin that every release keeps out of dreams and briefs until it is accepted."""
    held_id = ids.derive("unplaced", event.id, length=ids.EVENT_LENGTH)
    return event._replace(id=held_id, origin=TRANSCRIPT, recorded_in="")


def private_origins(
    home: Home, state: State, private: frozenset[str], evidence: Collection[Evidence]
) -> dict[str, str]:
    """For each event of this evidence that was recorded in a private project, that project."""
    origins = {item.event: state.names.current(item.proposed_in) for item in evidence}
    for event in stored_events(home, lambda name: id_in_name(name) in origins) if origins else ():
        placed = kept_private(event._replace(project=state.names.layer(event.project)), state.names, private)
        origins[event.id] = placed.project or ""
        # It may be about any project, so it stays on this machine in one of the private ones.
        if event.recorded_in == layout.UNKNOWN_PROJECT and placed.project not in private:
            origins[event.id] = min(private, default="")
    return {event: project for event, project in origins.items() if project in private}


def shared_from_private(home: Home, state: State, private: frozenset[str]) -> set[Entry]:
    """The org's live entries that only private projects have recorded, and that no person has promoted."""
    entries = (entry for entry in state.entries.values() if entry.project is None and entry.status in LIVE)
    backed = {entry: entry.backing() for entry in entries if private and not entry.endorsed}
    origins = private_origins(home, state, private, [item for items in backed.values() for item in items])
    return {entry for entry, items in backed.items() if items and all(one.event in origins for one in items)}


def mark_private(home: Home, project: str) -> None:
    """Write two marker files: one in the project's folder, and one that survives its move or deletion."""
    for mark in (home.private_mark(project), home.local / local_layout.PRIVATE / project):
        if not mark.exists():
            write_file(mark, b"")


def ensure_private_marks(home: Home, private: frozenset[str]) -> list[str]:
    """Write the markers of every private project, and return the projects that had none."""
    unknown = sorted(private - home.private_projects())
    for project in private:
        mark_private(home, project)
    return unknown


def share_projects(home: Home, state: State, runs: list[Run], projects: Collection[str]) -> None:
    """Move the projects' private runs to the shared ledger, and delete their markers."""
    for run in runs:
        folder = layout.normalised_name(layout.layer_of(run.path) or "")
        if not _private_projects_of(state, run).isdisjoint(projects):
            shared = run._replace(id=run.id + ids.derive(folder))
            write_run(home, shared._replace(path=run_path(shared)))
            (home.root / run.path).unlink()
    for project in projects:
        home.private_mark(project).unlink(missing_ok=True)
        (home.local / local_layout.PRIVATE / project).unlink(missing_ok=True)


def _private_projects_of(state: State, run: Run) -> set[str]:
    folder = layout.layer_of(run.path)
    return {layout.normalised_name(folder), *_projects_in(state, run)} if folder else set()


def _projects_in(state: State, run: Run) -> set[str]:
    """The projects that a private run changes. Questions and names are ignored: they may be shared too."""
    ignored = Ask | Answer | Read | Sentence | Link | Rename
    records = (record for record in run.records if not isinstance(record, ignored))
    return {project for record in records for project in _projects(state, record) if project}


def split_run(state: State, run: Run, private: frozenset[str]) -> list[Run]:
    """Split a run into its shared part, which comes first, and one part for each private project."""
    if not (private and run.records):
        return [run._replace(path=run_path(run))]
    parts: dict[str, list[Record]] = defaultdict(list)
    for record in run.records:
        owners = (project for project in _projects(state, record) if project and project in private)
        parts[next(owners, "")].append(record)
    return [
        run._replace(records=records, path=run_path(run, project or None))
        for project, records in sorted(parts.items())
    ]


def withdraw_private_records(home: Home, state: State, run: Run, private: frozenset[str]) -> bool:
    """Move private projects' records out of a shared run that was never pushed. False if it has none."""
    parts = split_run(state, run, private) if private else []
    apart = [part for part in parts if not layout.is_ledger(part.path)]
    for part in apart:
        # If the run already has a file in this private ledger, keep that file's records too.
        path = home.path(part.path)
        earlier = decode_run(part.path, data).records if (data := read_file(path)) else []
        write_file(path, encode_run(part._replace(records=list(dict.fromkeys(part.records + earlier)))))
    if len(apart) == len(parts) > 0:
        forget_file(home, run.path)
        (home.root / run.path).unlink()
    elif apart:
        write_run(home, parts[0]._replace(path=run.path))
    return bool(apart)


def _projects(state: State, record: Record) -> list[str | None]:
    match record:
        case Skip() | Reopen():
            return []
        case Purge() if record.id in state.entries and layout.is_ledger(
            state.entries[record.id].history[0].run.path
        ):
            # The entry was shared before its project became private, so other machines need the purge.
            return []
        case Link():
            return [state.names.current(record.project), state.names.links.get(record.key)]
        case Rename():
            return [state.names.current(record.to)]
        case Read() | Sentence():
            return [state.entries[key].project for key in record.entries if key in state.entries]
        case Ask() | Answer():
            question = state.questions.get(record.id)
            return [entry.project for entry in question.entries] if question else []
    return [state.entries[record.id].project] if record.id in state.entries else []
