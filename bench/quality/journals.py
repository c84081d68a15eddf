"""Replays agents' notes in order, with a wrap-up for each note and a dream after every twenty.

Notes with one `belief` are repeats, and a note's `replaces` names the belief that it reverses.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from .home import BenchHome
from .labelled import read_rows
from .memories import Action
from .scores import Share

NIGHT = 20
_RECORDED = ("text", "why", "kind", "at")

Note = dict[str, Any]


class Tally(NamedTuple):
    folded: Share
    """Of the repeats, those that end in one entry with an earlier note of their belief."""
    replaced_or_asked: Share
    """Of the reversals, those whose old belief is no longer active, or is in a question with the new."""
    replaced: Share
    noticed: Share
    """Of repeats and reversals together, those that are merged, replaced or asked about."""
    lost: Share
    """Of the notes that nothing reverses, those whose belief no active entry says."""
    questions: Share
    similar_shown: Share
    similar_right: Share
    """Of repeats and reversals, those whose wrap-up showed an entry with the earlier belief."""


class Replayed(NamedTuple):
    tally: Tally
    actions: list[Action]
    lost: list[Action]
    missed: list[str]
    """The reversals that went unnoticed."""
    notes: list[str]
    """What the reports say of refusals and cost."""


def total(tallies: Iterable[Tally]) -> Tally:
    columns = zip(*tallies, strict=True)
    return Tally._make(Share(*map(sum, zip(*shares, strict=True))) for shares in columns)


def read_journals(path: Path) -> dict[str, list[Note]]:
    journals: dict[str, list[Note]] = defaultdict(list)
    for _, row in read_rows(path, "text", "at", "belief"):
        journals[row.get("repo", path.stem)].append(row)
    return journals


def replay(home: BenchHome, project: str, notes: list[Note]) -> Replayed:
    # Stop questions from expiring, so that all of them are counted.
    home.run("config", "question_days", "10000")
    similar: list[set[int]] = []
    told: list[str] = []
    for number, note in enumerate(notes):
        item = {key: note.get(key) for key in _RECORDED} | {"ref": str(number), "session": str(number)}
        [event] = home.run("wrap-up", "--project", project, stdin=json.dumps([item]))["events"]
        similar.append({int(ref) for entry in event["similar"] for ref in entry["refs"]})
        if (number + 1) % NIGHT == 0 or note is notes[-1]:
            latest = max(datetime.fromisoformat(one["at"]) for one in notes[: number + 1])
            told += home.run("dream", "--now", (latest + timedelta(hours=1)).isoformat())["notes"]
    return _measure(home, notes, similar)._replace(notes=told)


def _measure(home: BenchHome, notes: list[Note], similar: list[set[int]]) -> Replayed:
    # A merged entry and the entry that absorbed it both refer to the note. The one sorted last wins.
    entries = sorted(home.run("list", "--all"), key=lambda entry: entry["status"] != "merged")
    holders = {int(ref): entry for entry in entries for ref in entry["refs"]}
    heirs = {one["id"]: home.run("why", one["id"])["replaced_by"][-1] for one in entries if _is_retired(one)}
    ends = {number: heirs.get(entry["id"], entry) for number, entry in holders.items()}
    review = home.run("review")
    asked = [{entry["id"] for entry in one["entries"]} for one in review if one["type"] in ("pair", "retire")]
    reversed_beliefs = {note.get("replaces") for note in notes}

    repeats, reversals, related, lost, missed = [], [], [], [], []
    for number, note in enumerate(notes):
        belief = note.get("replaces") or note["belief"]
        earlier = [one for one in range(number) if notes[one]["belief"] == belief and one in ends]
        own = ends[number]["id"] if number in ends else ""
        is_asked = any({own, ends[one]["id"]} <= pair for pair in asked for one in earlier)
        if earlier and note.get("replaces"):
            is_replaced = all(holders[one]["status"] == "replaced" for one in earlier)
            reversals.append((is_replaced, is_asked))
            missed += [] if is_replaced or is_asked else [f"{notes[earlier[-1]]['text']} -> {note['text']}"]
        elif earlier:
            repeats.append((any(ends[one]["id"] == own for one in earlier), is_asked))
        related += [not similar[number].isdisjoint(earlier)] if earlier else []
        if note["belief"] not in reversed_beliefs and not _is_still_said(number, notes, holders):
            lost.append(Action("lost", note["text"], _said(ends.get(number))))
    true_notes = sum(note["belief"] not in reversed_beliefs for note in notes)
    tally = Tally(
        folded=_share(done for done, _ in repeats),
        replaced_or_asked=_share(map(any, reversals)),
        replaced=_share(done for done, _ in reversals),
        noticed=_share(map(any, repeats + reversals)),
        lost=Share(len(lost), true_notes),
        questions=Share(len(review), len(notes)),
        similar_shown=_share(map(bool, similar)),
        similar_right=_share(related),
    )
    actions = [
        Action(one["status"], _said(one), _said(heirs[one["id"]])) for one in entries if _is_retired(one)
    ]
    return Replayed(tally, sorted(actions, key=lambda action: action.holder), lost, missed, [])


def _is_still_said(number: int, notes: list[Note], holders: Mapping[int, Note]) -> bool:
    """Whether an active entry has a note of this belief as evidence, and most of that note's words."""
    return any(
        entry["status"] == "active" and not Action("", notes[one]["text"], _said(entry)).is_loss
        for one, entry in holders.items()
        if notes[one]["belief"] == notes[number]["belief"]
    )


def _is_retired(entry: Note) -> bool:
    return entry["status"] in ("merged", "replaced")


def _said(entry: Note | None) -> str:
    return " Why: ".join(filter(None, (entry["text"], entry["why"]))) if entry else ""


def _share(flags: Iterable[bool]) -> Share:
    counted = list(flags)
    return Share(sum(counted), len(counted))
