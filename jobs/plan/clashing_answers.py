"""One question answered in two ways: a person beats a judge, and two people are asked again."""

from collections.abc import Sequence

from ...memory import ids
from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import PAIR, Entry
from ...memory.ledger.records import Answer, Forget, Merge, Move, Replace, Run
from ...memory.policy.verdicts import decide
from ...memory.ranks import AGENT, PERSON

_REASON = "two machines answered one question differently"


def settle_clashing_answers(draft: Draft, ours: Sequence[Run], theirs: Sequence[Run]) -> None:
    own, foreign = _answers(ours), _answers(theirs)
    for key, question in list(draft.state.questions.items()):
        if key not in own or key not in foreign:
            continue
        answers, runs = (own[key][0], foreign[key][0]), (own[key][1], foreign[key][1])
        people = [answer.answer for answer in answers if answer.by == PERSON]
        if not people or len({answer.answer for answer in answers} - {""}) < 2:
            continue
        for entry in question.entries:
            if _was_retired_by(entry, key, runs):
                draft.add(Move(entry.id, entry.file, entry.kind, entry.section, by=AGENT, reason=_REASON))
        if len(people) > 1:
            draft.add(Answer(key))
        elif question.type == PAIR:
            decide(draft, question.entries[0], question.entries[-1], people[0], PERSON, _REASON)


def _answers(runs: Sequence[Run]) -> dict[str, tuple[Answer, Run]]:
    """Each question's last answer."""
    return {record.id: (record, run) for run in runs for record in run.records if isinstance(record, Answer)}


def _was_retired_by(entry: Entry, question: str, runs: Sequence[Run]) -> bool:
    run, last = entry.history[-1]
    if run.id not in {one.id for one in runs}:
        return False
    if isinstance(last, Merge | Replace):
        return run.command == "answer" or ids.pair_id(last.id, last.winner) == question
    return isinstance(last, Forget)
