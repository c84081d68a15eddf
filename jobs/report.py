"""What a run changed, and why. It is read from the ledger, so every machine can report every run."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from .. import templates
from ..memory import clock, local_layout
from ..memory.clock import Time
from ..memory.errors import InputError
from ..memory.files import list_folder, read_file, write_file
from ..memory.home import Home
from ..memory.layout import Layer, layer_of, status_of
from ..memory.ledger.draft import Draft
from ..memory.ledger.entries import Entry, Wording, describe_move, wording_of
from ..memory.ledger.fold import State
from ..memory.ledger.records import (
    CLEARED,
    CONFIRMED,
    WORKSHEET,
    Add,
    Answer,
    Ask,
    Check,
    Cues,
    Evidence,
    Forget,
    Link,
    Merge,
    Move,
    Purge,
    Read,
    Record,
    Rename,
    Reopen,
    Replace,
    Retract,
    Reword,
    Ruling,
    Run,
    ScopeMove,
    Sentence,
    Shadow,
    Skip,
    Topic,
    Unknown,
    Unread,
)
from ..memory.ranks import AGENT, JUDGE, PERSON
from ..memory.remedies import LIST_RUNS, Hint
from ..memory.wording import count, shorten
from .change import HAND_EDIT, Change, looking

COUNTS = ("events", "added", "merged", "replaced", "promoted", "questions", "skipped")
HEADINGS = {
    "promoted": "Promoted to the org",
    "replaced": "Replaced",
    "shadowed": "Outdated on a branch",
    "added": "Added",
    "combined": "Combined by a model",
    "merged": "Merged",
    "questions": "Asked in the review",
    "written": "Written by hand",
    "reworded": "Reworded",
    "described": "Given a topic or cues",
    "overview": "Overview, written by a model",
    "moved": "Moved or brought back",
    "closed": "Archived",
    "forgotten": "Forgotten",
    "answered": "Answered",
    "stale": "Stale",
    "confirmed": "Confirmed against the code",
    "reopened": "Waiting again",
    "logged": "Logged as already over",
    "skipped": "Skipped",
}
# Actions that an undo leaves alone: it keeps new statements, and a question changes no entry.
_NOT_UNDONE = ("added", "written", "questions", "logged")
DREAMS = ("dream", WORKSHEET)
# Commands that can run in the background while a model reads.
_BETWEEN_ANSWERS = (HAND_EDIT, "sync", "check")
_NOUNS = {"questions": "question", "overview": "overview sentence"}
_DECIDERS = {AGENT: "an agent", JUDGE: "the dream"}
_KEPT_REPORTS = 800
_SAVED_LINES_PER_HEADING = 200


class ReportLine(NamedTuple):
    action: str
    """A key of `HEADINGS`."""
    id: str
    project: Layer
    text: str
    other: str = ""
    """The text that was merged, replaced or reworded, or the other side of a question."""
    reason: str = ""


class Report(NamedTuple):
    run: str | None
    command: str
    at: Time
    machine: str
    counts: dict[str, int]
    lines: list[ReportLine]
    notes: list[str]
    agent: str = ""
    """The agent that ran the command, if one did."""
    hand_edits: "Report | None" = None
    """The report of the hand edits that this run found."""
    later: "tuple[Report, ...]" = ()
    """The reports of the worksheet answers and dreams after this run that are shown with it."""

    def whole(self) -> "Report":
        """This report with the later ones' counts, lines and notes merged in."""
        parts = (self, *self.later)
        return self._replace(
            counts={name: sum(part.counts[name] for part in parts) for name in COUNTS},
            lines=[line for part in parts for line in part.lines],
            notes=[note for part in parts for note in part.notes],
            later=(),
        )

    @property
    def can_be_undone(self) -> bool:
        """Whether an undo without `--drop-events` would change anything."""
        kept = (*_NOT_UNDONE, "skipped") if self.command == "dream" else _NOT_UNDONE
        return any(
            line.action not in kept and not (line.action == "merged" and line.other == line.text)
            for line in self.lines
        )

    @property
    def summary(self) -> str:
        """The run in one sentence."""
        tally = Counter(line.action for line in self.lines) | Counter(self.counts)
        parts = [
            count(tally[action], _NOUNS[action]) if action in _NOUNS else f"{tally[action]:,} {action}"
            for action in HEADINGS
            if tally[action]
        ]
        events = f"{count(self.counts['events'], 'event')}: " if self.counts["events"] else ""
        return f"{events}{', '.join(parts) or 'no entry changed'}."

    def as_json(self) -> dict[str, object]:
        if self.later:
            dreams = [one.run for one in (self, *self.later) if one.command == "dream"]
            runs = {"worksheets": [one.run for one in self.later if one.command == WORKSHEET]}
            return (
                self.whole().as_json() | runs | ({"run": dreams[-1], "dreams": dreams} if dreams[1:] else {})
            )
        changes = [line._asdict() for line in self.lines]
        about = {"command": self.command, "at": self.at and clock.to_second(self.at), "machine": self.machine}
        about |= {"agent": self.agent} if self.agent else {}
        return {"run": self.run, **self.counts, **about, "changes": changes, "notes": self.notes}

    def markdown(self, most: int | None = None) -> str:
        """The report as markdown, with at most `most` lines under each heading."""
        sections = [
            (heading, [x for x in self.lines if x.action == action]) for action, heading in HEADINGS.items()
        ]
        shown = [
            (heading, lines[:most], len(lines) - len(lines[:most])) for heading, lines in sections if lines
        ]
        replacements = {line.id for line in self.lines if line.action == "replaced"}
        own = templates.render(
            "report.md.j2", report=self, sections=shown, replacements=replacements, shorten=shorten
        )
        return "\n".join([own, *(one.markdown(most) for one in self.later)])


class Dreamed(NamedTuple):
    """The result of a dream."""

    report: Report
    warnings: list[str]
    files: dict[str, tuple[bytes | None, bytes | None]]
    """For a dry run, the bytes before and after of each file that would change."""

    def as_json(self) -> dict[str, object]:
        """The result as JSON. Its counts include the hand edits that the dream found."""
        counts = Counter(self.report.whole().counts)
        counts.update(self.report.hand_edits.counts if self.report.hand_edits else {})
        return self.report.as_json() | counts | {"warnings": self.warnings}


def report(home: Home, run_id: str = "") -> Report | None:
    """The report of `run_id`; by default, of the latest dreams and worksheets. None if there are none."""
    change = looking(home)
    runs = stored_runs(change)
    wanted = [run_id] if run_id else _latest(runs)
    reports = [stored_report(home, change.state, find_run(runs, one)) for one in wanted]
    return reports[0]._replace(later=tuple(reports[1:])) if reports else None


def all_reports(home: Home) -> list[Report]:
    """The report of every run, oldest first."""
    change = looking(home)
    return [
        make_report(change.state, list(parts), {}, [])
        for _, parts in groupby(stored_runs(change), lambda run: run.id)
    ]


def stored_runs(change: Change) -> list[Run]:
    """The runs in the ledger, without the unsaved run of hand edits that `looking` adds."""
    return [run for run in change.runs if not change.captured or run.id != change.captured.id]


def undone_runs(runs: Sequence[Run]) -> set[str]:
    """The ids of the runs that are currently undone. Undoing an undo takes its run off the list.

    A run that changed a private project stays off it until its own home undoes it: no other has that part.
    """
    owners = {run.id: run.home for run in runs if layer_of(run.path)}
    undone: set[str] = set()
    for run in reversed(runs):
        if run.undoes and run.id not in undone and owners.get(run.undoes, run.home) == run.home:
            undone.add(run.undoes)
    return undone


def grouped_runs(runs: Sequence[Run]) -> list[list[Run]]:
    """The runs, grouped by the action that made them, oldest first.

    A dream includes the worksheet answers that follow it in its home. So an undo can make several runs.
    """
    groups: list[list[Run]] = []
    latest: dict[str, list[Run]] = {}
    for run in runs:
        if groups and groups[-1][-1].id == run.id:
            groups[-1].append(run)
        elif run.home in latest and _continues(latest[run.home][-1], run):
            latest[run.home].append(run)
        else:
            groups.append([run])
            if run.command not in _BETWEEN_ANSWERS:
                latest[run.home] = groups[-1]
    return groups


def _continues(last: Run, run: Run) -> bool:
    if run.command == WORKSHEET:
        return last.command in DREAMS and last.at <= run.at < clock.shift(last.at, hours=1)
    return run.command == last.command == "undo" and run.at == last.at


def was_reported(home: Home, run_id: str) -> bool:
    """Whether this machine has saved a report of that run."""
    return _saved_path(home, run_id, "json").exists()


def find_run(runs: Sequence[Run], run_id: str) -> list[Run]:
    """The ledger files of a run. `run_id` may be just the number before the hyphen, if that is unique."""
    parts = [run for run in runs if run_id in (run.id, run.id.partition("-")[0])]
    if len({run.id for run in parts}) != 1:
        raise InputError(f'there is no run "{run_id}"', Hint(LIST_RUNS, " lists the runs"))
    return parts


def stored_report(home: Home, state: State, parts: Sequence[Run]) -> Report:
    local = _saved(home, parts[0].id)
    return make_report(state, parts, local["folded"], local["notes"])


def add_notes(home: Home, report: Report, notes: Sequence[str]) -> Report:
    """Add notes to a report, and to its saved copy."""
    report = report._replace(notes=[*report.notes, *notes])
    if report.run:
        _save(home, report, _saved(home, report.run)["folded"])
    return report


def make_report(
    state: State, runs: Sequence[Run], absorbed: Mapping[str, Sequence[str]], notes: Sequence[str]
) -> Report:
    """The report of the last run. An earlier run in `runs` is reported separately, as `hand_edits`."""
    earlier = [run for run in runs if run.id != runs[-1].id]
    runs = runs[len(earlier) :]
    records = [record for run in runs for record in run.records]
    lines = list(_lines(state, records, absorbed, runs[-1])) if runs else []
    tally = Counter(line.action for line in lines)
    tally["events"] = len({record.event for record in records if isinstance(record, Evidence | Skip)})
    last = runs[-1] if runs else Run("", "dream", "", "", [])
    counts = {name: tally[name] for name in COUNTS}
    about = (last.id or None, last.command, last.at, last.machine)
    return Report(
        *about,
        counts,
        lines,
        list(notes),
        last.agent,
        make_report(state, earlier, {}, []) if earlier else None,
    )


def save_report(home: Home, report: Report, draft: Draft) -> None:
    """Save the report as markdown, and as JSON the details that are not in the ledger. Delete old reports."""
    if report.hand_edits:
        _save(home, report.hand_edits, {})
    _save(home, report, draft.absorbed)
    for old in list_folder(home.local / local_layout.REPORTS)[:-_KEPT_REPORTS]:
        (home.local / local_layout.REPORTS / old).unlink()


def _latest(runs: Sequence[Run]) -> list[str]:
    """The ids of the last dream and of the worksheet runs after it, oldest first.

    If a hook started a dream in the 24 hours before, all dreams of those hours count, so that none is missed.
    """
    runs = [run for run in runs if run.command in DREAMS]
    last = max((place for place, run in enumerate(runs) if run.command == "dream"), default=0)
    day = [run for run in runs if run.at > clock.shift(runs[last].at, days=-1)]
    shown = [*day, *runs[last:]] if any(run.trigger for run in day) else runs[last:]
    return list(dict.fromkeys(run.id for run in shown))


def _saved(home: Home, run_id: str) -> dict[str, Any]:
    local: dict[str, Any] = {"folded": {}, "notes": []}
    with suppress(ValueError, TypeError):
        local |= json.loads(read_file(_saved_path(home, run_id, "json")) or b"{}")
    return local


def _save(home: Home, report: Report, absorbed: Mapping[str, Sequence[str]]) -> None:
    local = json.dumps({"folded": absorbed, "notes": report.notes})
    write_file(_saved_path(home, str(report.run), "json"), local.encode(), durable=False)
    write_file(
        _saved_path(home, str(report.run), "md"),
        report.markdown(_SAVED_LINES_PER_HEADING).encode(),
        durable=False,
    )


def _saved_path(home: Home, run_id: str, suffix: str) -> Path:
    return home.local / local_layout.REPORTS / f"{run_id:0>15}.{suffix}"


def _lines(
    state: State, records: list[Record], absorbed: Mapping[str, Sequence[str]], last: Run
) -> Iterator[ReportLine]:
    added = {record.id for record in records if isinstance(record, Add)}
    promoted = {record.id for record in records if isinstance(record, Add | Move) and record.promoted}
    without_evidence = {
        r.id for r in records if isinstance(r, Add) and not (r.by_hand or r.promoted or r.sources)
    }
    combined = {record.id for record in records if isinstance(record, Add) and record.sources}
    ruled = {record.id: record for record in records if isinstance(record, Ruling)}
    described: dict[str, list[str]] = {}
    retired = {r.id: "then replaced" for r in records if isinstance(r, Replace)}
    retired |= {r.id: f"then merged into {r.winner}" for r in records if isinstance(r, Merge)}
    archived = {r.id for r in records if isinstance(r, Move) and status_of(r.file) == "closed"}
    logged = archived & {
        r.id for r in records if isinstance(r, Add) and r.kind == "event" and r.attributes.until
    }

    def text_of(entry: Entry) -> str:
        return "(erased)" if entry.purged else wording_after(entry, last).text

    def line(action: str, entry: Entry, other: str = "", reason: str = "") -> ReportLine:
        return ReportLine(action, entry.id, entry.project, text_of(entry), other, reason)

    for record in (_as_applied(state, record, last) for record in records):
        match record:
            case Skip():
                yield ReportLine(
                    "skipped", record.event, None, absorbed.get(record.event, [""])[0], "", record.reason
                )
            case Reopen():
                yield ReportLine("reopened", record.event, None, absorbed.get(record.event, [""])[0])
            case Ask() | Answer() if record.id in state.questions:
                first, *rest = state.questions[record.id].entries
                other = text_of(rest[0]) if len(rest) == 1 else f"and {len(rest)} more" if rest else ""
                is_asked = isinstance(record, Ask)
                reason = record.reason if isinstance(record, Ask) else _describe_answer(record)
                yield line("questions" if is_asked else "answered", first, other, reason)._replace(
                    id=record.id
                )
            case Rename() if record.project != record.to:
                yield ReportLine(
                    "moved", record.project, record.to, f"all entries of project {record.project}"
                )
            case Sentence() if record.text and (cited := state.entries.get(record.entries[0])):
                is_erased = any(state.entries[key].purged for key in record.entries if key in state.entries)
                yield ReportLine(
                    "overview", cited.id, cited.project, "(erased)" if is_erased else record.text
                )
            case (
                Ask() | Answer() | Link() | Rename() | Retract() | Unknown() | Read() | Unread() | Sentence()
            ):
                continue
            case _ if record.id not in state.entries:
                continue
            case Topic() | Cues() if record.id in combined or record.id not in added:
                described.setdefault(record.id, []).append(_description(record))
            case Add() if record.sources:
                continue
            case Check() if record.stale or (record.by != JUDGE and record.id not in ruled):
                yield line(
                    "stale" if record.stale else "confirmed", state.entries[record.id], "", record.stale
                )
            case ScopeMove() if record.commit:
                yield line("stale", state.entries[record.id], reason=describe_move(record))
            case Ruling() if record == ruled[record.id] and (record.answer or record.by != JUDGE):
                action = "confirmed" if record.answer == CLEARED else "stale"
                yield line(action, state.entries[record.id], reason=describe_ruling(record))
            case Shadow() if record.winner in state.entries:
                winner = state.entries[record.winner]
                reason = f"on {winner.attributes.branch or 'its branch'} only: {record.reason}"
                yield line("shadowed", winner, text_of(state.entries[record.id]), reason)
            case Evidence() if record.id in without_evidence:
                without_evidence.remove(record.id)
            case Evidence():
                text, reason = absorbed.get(record.event, ("", f"repeated by {record.agent}"))
                yield line("merged", state.entries[record.id], text, reason)
            case Replace() | Merge() if record.winner in state.entries:
                winner, loser = state.entries[record.winner], state.entries[record.id]
                # Omit a merge into a newly promoted rule with the same text: the promotion has a line.
                if (
                    isinstance(record, Replace)
                    or winner.id not in promoted
                    or text_of(loser) != text_of(winner)
                ):
                    action = "replaced" if isinstance(record, Replace) else "merged"
                    action = "combined" if winner.id in combined and action == "merged" else action
                    yield line(action, winner, text_of(loser), record.reason)
            case Reword() if record.id not in added:
                entry = state.entries[record.id]
                yield line("reworded", entry, _wording_before(entry, last), record.reason)
            case Add() | Move() if record.id in logged:
                if isinstance(record, Add):
                    yield line("logged", state.entries[record.id])
            case Add() | Move() | Forget() | Purge():
                action, reason = _action(record)
                reason = retired.get(record.id, reason) if action == "added" else reason
                yield line(action, state.entries[record.id], reason=reason)
    for key, parts in described.items():
        yield line("described", state.entries[key], reason="; ".join(parts))


def describe_ruling(ruling: Ruling) -> str:
    who = {JUDGE: "a model", AGENT: "an agent"}.get(ruling.by, "a person")
    found = {CLEARED: "found it still true", CONFIRMED: "found it out of date"}
    return f"{who} {found.get(ruling.answer, 'left the mark open')}"


def _description(record: Topic | Cues) -> str:
    if isinstance(record, Topic):
        return f"topic: {record.topic or 'none'}"
    return f"cues: {', '.join(record.words) or 'none'}"


def _as_applied(state: State, record: Record, run: Run) -> Record:
    """The record as the fold applied it, which may be as, or to, a rival edit of the entry that it names."""
    if not isinstance(record, Reword | Forget) or record.id not in state.entries:
        return record
    entry = state.entries[record.id]
    if not entry.rival_edits or any(
        step.run.id == run.id and type(step.record) is type(record) for step in entry.history
    ):
        return record
    split_off = list(entry.rival_edits)
    for other in split_off:
        split_off += other.rival_edits
    applied = (step.record for other in split_off for step in other.history if step.run.id == run.id)
    kinds = (Reword, Add) if isinstance(record, Reword) else Forget
    return next((one for one in applied if isinstance(one, kinds)), record)


def _describe_answer(record: Answer) -> str:
    if not record.answer:
        return "reopened"
    return (
        record.answer if record.by == PERSON else f"{record.answer}, by {_DECIDERS.get(record.by, record.by)}"
    )


def _action(record: Add | Move | Forget | Purge) -> tuple[str, str]:
    if isinstance(record, Purge):
        return "forgotten", "erased"
    if isinstance(record, Forget):
        return "forgotten", record.reason
    if record.promoted:
        return "promoted", record.reason
    status = status_of(record.file)
    if isinstance(record, Move):
        return "closed" if status == "closed" else "moved", record.reason
    return "written" if record.by_hand else "added", "" if status == "active" else f"as {status}"


def wording_after(entry: Entry, run: Run) -> Wording:
    """The entry's wording just after `run`, ignoring later rewordings."""
    for step in reversed(entry.history):
        if isinstance(step.record, Add | Reword) and step.run.order[:2] <= run.order[:2]:
            return wording_of(step.record)
    return wording_of(entry)


def _wording_before(entry: Entry, run: Run) -> str:
    """The entry's text just before `run`, or "" if the run did not change it."""
    earlier = (step.record for step in entry.history if step.run.order[:2] < run.order[:2])
    texts = [record.text for record in earlier if isinstance(record, Add | Reword)]
    return texts[-1] if texts and texts[-1] != wording_after(entry, run).text else ""
