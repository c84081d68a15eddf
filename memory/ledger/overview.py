"""Which of a model's overview sentences are shown: those whose cited entries are active and unchanged."""

from typing import NamedTuple

from .. import ids
from ..ranks import PERSON
from .entries import Entry
from .fold import State
from .records import Reword, Run, Sentence


class OverviewSentence(NamedTuple):
    id: str
    text: str
    entries: list[Entry]
    """The cited entries, or those that they were merged into."""


def new_sentence(text: str, entries: list[Entry]) -> Sentence:
    keys, wordings = tuple(one.id for one in entries), tuple(ids.derive(one.text) for one in entries)
    return Sentence(sentence_id(text, keys), keys, text, wordings)


def sentence_id(text: str, cited: tuple[str, ...]) -> str:
    return ids.derive("sentence", text, *cited)


def overviews(state: State) -> dict[str, list[OverviewSentence]]:
    """Each project's sentences, in the order in which they were written."""
    found: dict[str, list[OverviewSentence]] = {}
    for sentence, run in state.sentences.values():
        cited = [state.entries[key] for key in sentence.entries]
        holders = list(dict.fromkeys(map(state.holder, cited)))
        if (
            (project := cited[0].project)
            and sentence.wordings == tuple(ids.derive(entry.text) for entry in cited)
            and all(entry.project == project and not _was_withdrawn(state, entry) for entry in cited)
            and all(one.status == "active" and one.project in (project, None) for one in holders)
            and not any(one.is_confirmed_stale for one in holders)
            and not any(one not in cited and _was_edited_after(one, run) for one in holders)
        ):
            found.setdefault(project, []).append(OverviewSentence(sentence.id, sentence.text, holders))
    return found


def _was_withdrawn(state: State, entry: Entry) -> bool:
    """Whether the entry's chain of merges passes through a combination that was dissolved."""
    while entry.status == "merged":
        if entry.sources and not getattr(entry.history[-1].record, "was", ""):
            return True
        entry = state.entries[entry.winner]
    return False


def _was_edited_after(entry: Entry, run: Run) -> bool:
    return any(
        isinstance(step.record, Reword) and step.record.by == PERSON and step.run.order > run.order
        for step in entry.history
    )
