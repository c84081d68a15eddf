"""Keeps the records about a private project in a ledger of its own, which is never synced."""

from collections import defaultdict

from .ledger import run_path
from .records import Answer, Ask, Link, Record, Rename, Run, Skip
from .state import State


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


def _projects(state: State, record: Record) -> list[str | None]:
    match record:
        case Skip():
            return []
        case Link():
            return [record.project]
        case Rename():
            return [record.project, record.to]
        case Ask() | Answer():
            question = state.questions.get(record.id)
            return [entry.project for entry in question.entries] if question else []
    return [state.entries[record.id].project]
