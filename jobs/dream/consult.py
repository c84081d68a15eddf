"""The last tier before a person: puts open questions to a language model, up to a daily cap."""

import json
from contextlib import suppress

from ...memory import clock, local_files
from ...memory.events.relations import VERDICTS
from ...memory.files import read_file, write_file
from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import PAIR, PROMOTION
from ...memory.matching.verdict import Pair
from ...memory.policy.verdicts import answer_pair
from ...memory.progress import Progress
from ...memory.ranks import JUDGE
from ...memory.wording import count
from ..change import Change
from ..review import by_usefulness

_DAYS_BEFORE_RETRY = 7


def consult(change: Change, draft: Draft, progress: Progress) -> list[str]:
    """Apply the model's verdicts, and return the ids of the entries that it called the same."""
    settings, path = change.settings, change.home.local / local_files.CONSULTED
    if not settings.judge or change.dry:
        return []
    today, recent = clock.to_day(change.now), clock.to_day(clock.shift(change.now, days=-_DAYS_BEFORE_RETRY))
    sent: dict[str, str] = {}
    with suppress(ValueError):
        sent = {key: day for key, day in json.loads(read_file(path) or b"{}").items() if day > recent}
    questions = [
        question
        for question in by_usefulness(draft.state.open_questions())
        if question.type in (PAIR, PROMOTION) and question.id not in sent
        if not any(entry.project in change.private or entry.by_hand for entry in question.entries)
        if all(entry.stated() <= change.now for entry in question.entries)
    ][: max(settings.judge_cap - list(sent.values()).count(today), 0)]
    if not questions:
        return []
    from ...memory.matching.llm.judge import consult as ask_model

    progress(f"Asking the language model about {count(len(questions), 'pair')}...")
    pairs = [Pair(question.entries[0].text, question.entries[1].text) for question in questions]
    verdicts, notes = ask_model(pairs, settings)
    change.warnings += notes
    # A question whose call failed is not noted, so the next dream asks it again.
    sent |= {question.id: today for question, verdict in zip(questions, verdicts, strict=True) if verdict}
    write_file(path, json.dumps(sent).encode(), durable=False)
    joined = []
    for question, verdict in zip(questions, verdicts, strict=True):
        first, last = question.entries
        if (
            verdict
            and verdict in VERDICTS
            and answer_pair(draft, first, last, verdict, JUDGE, "the language model said so")
        ):
            joined += [first.id, last.id] if verdict == "same" else []
    return joined
