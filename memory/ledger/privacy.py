"""Keeps the records about a private project in a ledger of its own, which is never synced."""

from collections import defaultdict

from .. import layout
from ..files import read_file, write_file
from ..home import Home
from .fold import State
from .records import Answer, Ask, Link, Purge, Record, Rename, Run, Skip
from .run_files import decode_run, encode_run, run_path, write_run


def private_projects(home: Home, state: State, runs: list[Run]) -> frozenset[str]:
    """The projects that are marked or have a ledger of their own, and what other machines renamed them to."""
    apart = {layout.fold_name(project) for run in runs if (project := layout.layer_of(run.path))}
    names = home.private_projects() | apart
    return names | {state.names.current(name) for name in names}


def split_run(state: State, run: Run, private: frozenset[str]) -> list[Run]:
    """The run as the files that store it, the shared one first."""
    if not private:
        return [run._replace(path=run_path(run))]
    parts: dict[str, list[Record]] = defaultdict(list)
    for record in run.records:
        parts[next((project for project in _projects(state, record) if project in private), "") or ""].append(
            record
        )
    return [
        run._replace(records=records, path=run_path(run, project or None))
        for project, records in sorted(parts.items())
    ]


def withdraw(home: Home, state: State, run: Run, private: frozenset[str]) -> bool:
    """Take what concerns a private project out of a shared run that was never pushed, if it holds any."""
    parts = split_run(state, run, private) if private else []
    apart = [part for part in parts if not layout.is_ledger(part.path)]
    for part in apart:
        # The run may have a private part already, from a time when fewer of its entries were private.
        path = home.path(part.path)
        earlier = decode_run(part.path, data).records if (data := read_file(path)) else []
        write_file(path, encode_run(part._replace(records=list(dict.fromkeys(part.records + earlier)))))
    if len(apart) == len(parts) > 0:
        (home.root / run.path).unlink()
    elif apart:
        write_run(home, parts[0]._replace(path=run.path))
    return bool(apart)


def _projects(state: State, record: Record) -> list[str | None]:
    match record:
        case Skip() | Rename():
            return []
        case Purge() if record.id in state.entries and layout.is_ledger(
            state.entries[record.id].history[0].run.path
        ):
            # It was added before its project became private, so other machines may hold it.
            return []
        case Link():
            return [record.project]
        case Ask() | Answer():
            question = state.questions.get(record.id)
            return [entry.project for entry in question.entries] if question else []
    return [state.entries[record.id].project] if record.id in state.entries else []
