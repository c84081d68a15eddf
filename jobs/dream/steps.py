"""One dream from start to end: the plan, its commit, and the housekeeping after it."""

from contextlib import closing
from itertools import takewhile
from pathlib import Path

from ...memory import clock, local_layout
from ...memory.clock import Time
from ...memory.curated.rereading import reread
from ...memory.errors import DreamfoldError
from ...memory.events.waiting import Relation, latest_relations, read_relations
from ...memory.files import list_folder, read_file, write_file
from ...memory.layout import Layer
from ...memory.ledger.draft import Draft
from ...memory.ledger.records import Add, Link, Skip
from ...memory.matching.tiers import Tiers
from ...memory.policy.batch import Batch, citations
from ...memory.policy.combinations import withdraw_outdated
from ...memory.policy.late_verdicts import apply_relation
from ...memory.policy.match import Matcher
from ...memory.policy.settle import file_batch
from ...memory.projects.detect import claimed_keys
from ...memory.projects.names import read_names
from ...memory.prompts import open_store
from ...memory.remedies import CHECK, Hint
from ...memory.sessions import delete_old_files
from ...memory.shown import trim_shown
from ...memory.wording import Progress, count, quiet
from ..change import Change
from ..plan.doubts import ask_about_doubts
from ..plan.loss_guard import active_entry_files, defer_mass_retirements
from ..plan.neighbours import Neighbours
from ..plan.promote import Promoter, touched_by
from ..plan.topics import assign_topics
from ..report import Dreamed, Report, make_report, save_report
from .branches import follow_branches
from .expiry import archive_events, archive_expired
from .idle import note_idle
from .questions import (
    CANDIDATE_LAPSED,
    ask_about_proposals,
    let_lapse,
    offer_guards,
    reopen_lapsed_early,
    settle_by_the_code,
)

_LEAST_EVENTS_FOR_PROGRESS = 20


def dry_dream(change: Change, progress: Progress) -> Dreamed:
    draft = _plan(change, latest_relations(read_relations(change.home)), progress)
    change.commit(draft)
    files = {file: (change.copy.files.get(file), data) for file, data in change.patched().items()}
    return Dreamed(_report(change, draft)._replace(run=None), change.warnings, files)


def real_dream(change: Change, progress: Progress) -> Dreamed:
    relations = read_relations(change.home)
    claims = claimed_keys(change.home)
    draft = _plan(change, latest_relations(relations), progress)
    change.commit(draft)
    report = _report(change, draft)
    if report.run:
        save_report(change.home, report, draft)
    _tidy(change, relations)
    _tidy_prompts(change, draft)
    skipped = change.finish()
    if report.run and change.settings.use_models:
        from ...memory.recall.search import prepare

        prepare(change.home)
    note_idle(change, is_clean=not (skipped or change.warnings) and claims == claimed_keys(change.home))
    return Dreamed(report, change.warnings, {})


def settle(change: Change, draft: Draft, tiers: Tiers, batch: Batch, progress: Progress = quiet) -> None:
    if batch.events:
        tiers.prepare(event.text for event in batch.events.values())
        matcher = Matcher(change.state, tiers, change.state.entries.values())
        file_batch(draft, batch, matcher, change.private, progress)


def _plan(change: Change, relations: list[Relation], progress: Progress) -> Draft:
    draft, before = change.draft("dream"), active_entry_files(change.state)
    names, projects = read_names(change.home), _projects_with_memory(change)
    for key, project in claimed_keys(change.home).items():
        # Links are synced, so do not name a project that has only prompts and candidates.
        if names.current(project) in projects:
            draft.add(Link(key, project))
    draft.add_all(reread(change.state, change.copy.files | change.starting_points))
    reopen_lapsed_early(change, draft)
    events = [event for event in change.scan().events if not event.is_from_transcript]
    if len(events) >= _LEAST_EVENTS_FOR_PROGRESS:
        progress(f"Dreaming over {count(len(events), 'new event')}...")
    batch = Batch(change.home, change.state, events, relations)
    with closing(Tiers(change.home, progress)) as tiers:
        settle(change, draft, tiers, batch, progress)
        for relation in relations:
            if relation.event not in batch.events:
                apply_relation(change.home, draft, relation)
        withdraw_outdated(draft)
        follow_branches(change, draft)
        settle_by_the_code(change.home, draft)
        promoter = Promoter(draft, tiers, change.settings, change.private)
        has_new_thresholds = read_file(_thresholds_file(change)) not in (None, _thresholds(change))
        runs = [draft.run, *takewhile(lambda run: run.command != "dream", reversed(change.runs))]
        promoter.promote(list(change.state.entries) if has_new_thresholds else touched_by(runs))
        defer_mass_retirements(change, draft, before)
        if events:
            state = change.state
            neighbours = Neighbours(state, tiers)
            assign_topics(change, draft, neighbours, batch.events)
            added = [state.entries[record.id] for record in draft.run.records if isinstance(record, Add)]
            ask_about_doubts(draft, neighbours, added)
        change.warnings += tiers.notes
    archive_expired(draft, _cutoff(change))
    let_lapse(change, draft)
    ask_about_proposals(draft)
    offer_guards(draft)
    change.warnings += [*draft.notes, *map(str, change.scan().malformed)]
    return draft


def _projects_with_memory(change: Change) -> set[Layer]:
    folders = change.home.project_folders().items()
    return {
        *(project for project, paths in folders if any(list_folder(path) != ["events"] for path in paths)),
        *(event.project for event in change.scan().events if not event.is_from_transcript),
    }


def _report(change: Change, draft: Draft) -> Report:
    runs = [run for run in (change.captured, draft.run) if run and run.records]
    report = make_report(change.state, runs, draft.absorbed, [*change.warnings, *_stale_note(change)])
    report.counts["skipped"] += len(change.scan().malformed)
    return report


def _stale_note(change: Change) -> list[str]:
    stale = sum(bool(entry.marks()) and entry.status == "active" for entry in change.state.entries.values())
    how = Hint(CHECK, " says why, and how to confirm, correct or close each")
    return [Hint(f"code changes made {count(stale, 'entry')} stale; ", how)] if stale else []


def _tidy(change: Change, relations: dict[Path, Relation]) -> None:
    """Archive old events and delete old local files. If this is interrupted, the next dream finishes it."""
    scan = change.scan()
    for event in scan.events:
        if event.id in change.state.consumed:
            folder, _, name = event.path.rpartition("/")
            scan.consumed[Path(folder)].append(name)
    archive_events(scan.consumed, _cutoff(change), citations(change.state))
    waiting = {event.id for event in scan.events} - change.state.consumed.keys()
    for path, relation in relations.items():
        if relation.event not in waiting:
            path.unlink(missing_ok=True)
    delete_old_files(change.home.root, _safe_cutoff(change))
    trim_shown(change.home.local, {*waiting, *(question.id for question in change.state.open_questions())})
    if read_file(_thresholds_file(change)) != _thresholds(change):
        write_file(_thresholds_file(change), _thresholds(change), durable=False)


def _tidy_prompts(change: Change, draft: Draft) -> None:
    skipped = (record for record in draft.run.records if isinstance(record, Skip))
    try:
        with open_store(change.home) as store:
            store.release(record.event for record in skipped if record.reason == CANDIDATE_LAPSED)
            store.expire(_safe_cutoff(change))
    except DreamfoldError as error:
        change.warnings.append(Hint(error.message, "; ", error.hint))


def _safe_cutoff(change: Change) -> Time:
    """The cutoff for deleting, which a dream with a later time than the clock's does not move."""
    return min(_cutoff(change), clock.shift(clock.now(), days=-change.settings.archive_days))


def _cutoff(change: Change) -> Time:
    return clock.shift(change.now, days=-change.settings.archive_days)


def _thresholds(change: Change) -> bytes:
    return f"{change.settings.promote_sessions} {change.settings.promote_projects}".encode()


def _thresholds_file(change: Change) -> Path:
    return change.home.local / local_layout.THRESHOLDS
