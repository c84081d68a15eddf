"""How the fold applies topics and a model's cues. Neither changes an entry's wording or its line."""

from ..ranks import PERSON
from .entries import Entry
from .records import Cues, Run, Topic


def set_topic(entry: Entry, record: Topic, run: Run) -> bool:
    if (entry.topic, entry.topic_by) == (record.topic, record.by):
        return False
    if _overrides_a_person(entry.topic_by, record, run):
        return False
    entry.topic, entry.topic_by = record.topic, record.by
    if not record.has_heading:
        _note_heading(entry)
    return True


def set_cues(entry: Entry, record: Cues, run: Run) -> bool:
    if (entry.model_cues, entry.cues_by) == (record.words, record.by):
        return False
    if _overrides_a_person(PERSON if entry.has_persons_cues else entry.cues_by, record, run):
        return False
    entry.model_cues, entry.cues_by = record.words, record.by
    return True


def inherit_topic(winner: Entry, loser: Entry) -> None:
    """An entry that takes another's place keeps its topic, unless it has one of at least that rank."""
    is_outranked = loser.topic_by == PERSON != winner.topic_by
    if winner.project == loser.project and not winner.by_hand and (is_outranked or not winner.topic):
        winner.topic, winner.topic_by = loser.topic, loser.topic_by
        if winner.file != loser.file:
            _note_heading(winner)


def _note_heading(entry: Entry) -> None:
    if entry.topic and entry.topic not in entry.headings:
        entry.headings += (entry.topic,)


def _overrides_a_person(set_by: str, record: Topic | Cues, run: Run) -> bool:
    # An undo restores the earlier rank along with the earlier value.
    return set_by == PERSON and record.by != PERSON and run.command != "undo"
