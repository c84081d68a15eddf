"""After a sync, resolves duplicates and conflicts between changes that two machines made independently."""

from collections.abc import Iterator, Sequence

from ...memory import ids, layout
from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import IN_A_FILE, LIVE, PAIR, REVIVE, Entry, wording_of
from ...memory.ledger.fold import State
from ...memory.ledger.records import (
    Add,
    Answer,
    Ask,
    Evidence,
    Forget,
    Merge,
    Move,
    Read,
    Record,
    Replace,
    Retract,
    Reword,
    Run,
    Unread,
)
from ...memory.matching.tiers import Tiers
from ...memory.policy.combinations import is_combined, release, withdraw_outdated
from ...memory.policy.details import inheriting, keeping_open
from ...memory.policy.match import Match, Matcher, pool_of
from ...memory.policy.verdicts import ask, decide, oldest_first, outdating, were_made_together
from ...memory.ranks import AGENT, JUDGE, PERSON
from .doubts import ask_about_doubts
from .neighbours import Neighbours

_REASON = "two machines answered one question differently"

_QUOTED = "the user said one while another machine replaced it"
_CORRECTED = "its combination was corrected on another machine"
_SMALL_LAYER = 100
"""In a layer up to this size, all entries count as neighbours, as one worksheet usually shows them all."""


def reconcile(draft: Draft, tiers: Tiers, ours: Sequence[Run], theirs: Sequence[Run]) -> None:
    state = draft.state
    _settle_clashing_answers(draft, ours, theirs)
    _follow_changed_sources(draft, [*ours, *theirs])
    own, foreign = _added(state, ours), _added(state, theirs)
    matcher = Matcher(state, tiers, (entry for entry in foreign if entry not in own))
    for entry in own:
        if entry not in foreign and entry.text and entry.status != "merged":
            near = matcher.near(entry.text, pool_of(entry))
            _settle(draft, entry, matcher.judge(entry.text, entry.stated(), entry.attributes, near))
    for record in _records([*ours, *theirs]):
        if isinstance(record, Replace):
            _ask_about_rival_replacements(draft, record)
    for editing, retiring in ((ours, theirs), (theirs, ours)):
        _keep_unseen_edits(draft, editing, retiring)
    for entry in _restated(state, ours, theirs):
        _bring_back(draft, entry)
    neighbours = Neighbours(state, tiers)
    _mark_unread_across(draft, neighbours, ours, theirs)
    ask_about_doubts(draft, neighbours, (entry for entry in own if entry not in foreign), among=foreign)


def _outdate(draft: Draft, one: Entry, other: Entry, reason: str) -> None:
    draft.add_all(outdating(draft.state, one, other, reason, draft.run.at))


def _added(state: State, runs: Sequence[Run]) -> dict[Entry, None]:
    """The entries that these runs added, except combinations, which only a language model can compare."""
    added = (record for record in _records(runs) if isinstance(record, Add))
    return {state.entries[record.id]: None for record in added if not record.sources}


def _settle(draft: Draft, entry: Entry, matches: list[Match]) -> None:
    state = draft.state
    matches = [
        match for match in matches if match.entry is not entry and not state.verdict_on(entry, match.entry)
    ]
    matches = [
        match
        for match in matches
        if match.verdict == "same" or (entry.kind != "event" and not were_made_together(entry, match.entry))
    ]
    same = sorted((m for m in matches if m.verdict == "same"), key=lambda m: m.entry.status not in LIVE)
    if same:
        _merge_duplicates(draft, entry, same[0])
    entry = state.holder(entry)
    live = [match for match in matches if match.entry.status in LIVE and match.entry is not entry]
    rivals = [match for match in live if match.verdict == "update"]
    for match in rivals:
        if entry.status in LIVE and match.entry.status in LIVE:
            _outdate(draft, match.entry, entry, match.reason)
    unsure = [match for match in live if match.verdict == "unsure"]
    if (
        unsure
        and entry.status in LIVE
        and not (same or rivals or (entry.by_hand and unsure[0].entry.by_hand))
    ):
        ask(draft, entry, unsure[0].entry, unsure[0].reason)


def _merge_duplicates(draft: Draft, entry: Entry, match: Match) -> None:
    """Merge two machines' entries for one statement. If one was retired since, apply that to the other."""
    first, second = sorted((entry, match.entry), key=lambda one: one.status not in LIVE)
    head = draft.state.successor(second)
    if second.status in LIVE:
        if not decide(draft, *oldest_first(entry, match.entry), "same", JUDGE, match.reason):
            ask(draft, entry, match.entry, "each machine has it, and one is a person's")
    elif first.status not in LIVE or first.persons_fields():
        return
    elif second.status == "replaced" and head.status in LIVE and head is not first:
        if second.retired_by == PERSON and first.rank != PERSON and first.stated() >= head.stated():
            ask(draft, head, first, "it returns to an earlier value, which a person replaced")
        else:
            _outdate(draft, head, first, "another machine had replaced that value")
    elif second.status == "closed" and first.stated() <= second.stated():
        draft.add(Move(first.id, second.file, first.kind, reason="another machine had closed it"))
    elif second.status == "forgotten":
        reason = "another machine had forgotten it"
        draft.add(Move(first.id, layout.candidates_file(first.project), first.kind, reason=reason))
        draft.add(Ask(ids.pair_id(second.id, first.id), REVIVE, (second.id, first.id), reason))


def _ask_about_rival_replacements(draft: Draft, record: Replace) -> None:
    state = draft.state
    if record.id not in state.entries or record.winner not in state.entries:
        return
    one, other = (state.successor(state.entries[key]) for key in (record.id, record.winner))
    are_rivals = one is not other and one.status in LIVE and other.status in LIVE
    if state.entries[record.id].winner and are_rivals and one.project == other.project:
        ask(draft, one, other, "two machines each replaced one entry in their own way")
    elif are_rivals and one.is_quoted and _was_skipped(one, record):
        ask(draft, one, other, _QUOTED)


def _keep_unseen_edits(draft: Draft, editing: Sequence[Run], retiring: Sequence[Run]) -> None:
    """Keep what a person changed in the `editing` runs, in entries that the `retiring` runs retired."""
    state = draft.state
    edits: dict[str, list[Reword]] = {}
    for edit in _records(editing):
        if isinstance(edit, Reword) and (edit.persons or edit.by_hand) and edit.id in state.entries:
            edits.setdefault(edit.id, []).append(edit)
    closed_too = {one.id for one in _records(editing) if isinstance(one, Move) and _is_closing(one)}
    for record in _records(retiring):
        if isinstance(record, Replace | Merge) and record.id in edits and record.winner in state.entries:
            _keep_despite_retirement(draft, record, edits[record.id])
        elif isinstance(record, Move) and _is_closing(record) and record.id in edits.keys() - closed_too:
            closed = state.entries[record.id]
            _keep_despite_closing(draft, closed)
            for rival in (one for one in closed.rival_edits if one.history[0].run in editing):
                _keep_despite_closing(draft, rival, is_rival=True)


def _is_closing(record: Move) -> bool:
    return layout.status_of(record.file) == "closed"


def _keep_despite_retirement(draft: Draft, record: Replace | Merge, edits: list[Reword]) -> None:
    """Pass a person's changes on to the entry's successor. If that is not possible, restore it and ask."""
    state, reason = draft.state, "one was edited by hand while the other took its place"
    entry = state.entries[record.id]
    winner = state.successor(state.entries[record.winner])
    if entry.winner and _last_move(entry) == record:
        draft.add_all(inheriting(entry, winner, JUDGE) or ())
        if all(_includes(winner, entry, name) for edit in edits for name in edit.persons or ["text"]):
            return
        draft.add(Move(entry.id, entry.file, entry.kind, entry.section, by=AGENT, reason=reason))
    if winner is not entry and entry.status in LIVE and winner.status in LIVE:
        draft.add(Answer(ids.pair_id(entry.id, winner.id)))
        ask(draft, winner, entry, reason)


def _includes(winner: Entry, entry: Entry, name: str) -> bool:
    """Whether the winner has the entry's value of this field. It may have further cues."""
    if name == "cues":
        return set(entry.attributes.cues) <= set(winner.attributes.cues)
    return name not in wording_of(winner).differences(wording_of(entry))


def _last_move(entry: Entry) -> Record:
    """The last record that changed the entry's file or status."""
    return [step.record for step in entry.history if not isinstance(step.record, Reword | Retract)][-1]


def _keep_despite_closing(draft: Draft, entry: Entry, *, is_rival: bool = False) -> None:
    """Reopen an entry that a person edited while another machine closed it, and ask whether it has ended.

    No report has closed a rival edit, so one that is past its end date is reopened for the dream to archive.
    """
    has_ended = entry.attributes.has_ended(draft.run.at) and not entry.has_agents_end_date
    if (has_ended and not is_rival) or entry.status not in IN_A_FILE:
        return
    reason = "it was edited by hand while another machine closed it"
    if entry.status == "closed":
        draft.add(Move(entry.id, layout.live_file(entry.file), entry.kind, by=AGENT, reason=reason))
    if not has_ended:
        draft.add_all(keeping_open(entry, reason))


def _restated(state: State, ours: Sequence[Run], theirs: Sequence[Run]) -> list[Entry]:
    """The entries that one machine replaced while the other recorded them again."""
    found: dict[Entry, None] = {}
    for replacing, backing in ((ours, theirs), (theirs, ours)):
        replaced = {record.id for record in _records(replacing) if isinstance(record, Replace)}
        for record in (record for record in _records(backing) if isinstance(record, Evidence)):
            if record.id in replaced and record.id in state.entries:
                found[state.entries[record.id]] = None
    return list(found)


def _bring_back(draft: Draft, entry: Entry) -> None:
    """If a replaced entry was recorded again after its replacement, make it the current value again."""
    head = draft.state.successor(entry)
    if entry.status != "replaced" or head.status != "active" or head.project != entry.project:
        return
    later = [item for item in entry.backing() if item.at > head.stated() and not item.echo]
    if entry.is_quoted and entry.retired_by != PERSON and head.rank != PERSON:
        draft.add(Move(entry.id, entry.file, entry.kind, entry.section, by=AGENT, reason=_QUOTED))
        draft.add(Answer(ids.pair_id(entry.id, head.id)))
        ask(draft, entry, head, _QUOTED)
        return
    key = ids.derive(entry.id, head.id)
    if later and key not in draft.state.entries:
        at = min(item.at for item in later)
        draft.add(Add(key, head.file, head.kind, entry.text, at, entry.why, entry.attributes))
        for item in later:
            draft.add(item._replace(id=key))
        returned, reason = draft.state.entries[key], "it returns to an earlier value"
        if entry.retired_by == PERSON and returned.rank != PERSON:
            ask(draft, head, returned, f"{reason}, which a person replaced")
        else:
            _outdate(draft, head, returned, reason)


def _settle_clashing_answers(draft: Draft, ours: Sequence[Run], theirs: Sequence[Run]) -> None:
    """Resolve questions that `ours` and `theirs` answered differently.

    A person's answer wins over any other. If both are a person's, the question is reopened.
    """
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


def _follow_changed_sources(draft: Draft, runs: Sequence[Run]) -> None:
    """Undo each combination whose sources another machine changed before the sync."""
    state = draft.state
    # Collect these first, since releasing one source also releases the others.
    combined = {entry for entry in state.entries.values() if is_combined(state, entry)}
    for record in _records(runs):
        # Look for retirements that the fold skipped because the entry was already merged.
        if not isinstance(record, Replace | Merge) or not {record.id, record.winner} <= state.entries.keys():
            continue
        source, winner = state.entries[record.id], state.entries[record.winner]
        if not _was_skipped(source, record):
            continue
        if isinstance(record, Replace) and source in combined:
            release(draft, source)
            # The winner may itself have been replaced, so name its successor: the fold needs a live one.
            draft.add(record._replace(winner=state.successor(winner).id))
        elif source.id in winner.sources and _was_corrected(winner):
            _apply_correction(draft, source, winner)
    withdraw_outdated(draft, {getattr(record, "id", "") for record in _records(runs)})


def _was_corrected(combined: Entry) -> bool:
    # A purge is not a correction: it erases the sources that it targets, and leaves the others.
    return not combined.purged and (combined.by_hand or combined.status in ("forgotten", "replaced"))


def _apply_correction(draft: Draft, source: Entry, corrected: Entry) -> None:
    """Apply a correction of the combination `corrected` to `source`, which is in another combination."""
    if not release(draft, source):
        return
    if corrected.status == "forgotten":
        draft.add(Forget(source.id, source.digest, _CORRECTED))
    elif corrected.status == "replaced":
        draft.add(Replace(source.id, corrected.winner, JUDGE, _CORRECTED))
    else:
        draft.add(Merge(source.id, corrected.id, JUDGE, _CORRECTED))


def _was_skipped(entry: Entry, record: Record) -> bool:
    return all(step.record != record for step in entry.history)


def _mark_unread_across(
    draft: Draft, neighbours: Neighbours, ours: Sequence[Run], theirs: Sequence[Run]
) -> None:
    """Mark similar entries unread if no worksheet showed them together: they may contradict each other."""
    own, foreign = _read_in(draft.state, ours), _read_in(draft.state, theirs)
    shown = [sheet for run in (*ours, *theirs) if (sheet := _shown_in(run))]
    for one_side, other_side in ((own, foreign), (foreign, own)):
        layers = {entry.project for entry in other_side}
        for entry in [entry for entry in one_side if entry.project in layers]:
            near = neighbours.layers[entry.project]
            if len(near) > _SMALL_LAYER:
                near = [one.entry for one in neighbours.of(entry)]
            across = (other for other in near if other in other_side and other.is_read)
            if any(not any({entry.id, other.id} <= sheet for sheet in shown) for other in across):
                draft.add(Unread(entry.id))


def _shown_in(run: Run) -> set[str]:
    """The entries of the run's worksheet, and the combinations that its answer made."""
    shown = {key for record in run.records if isinstance(record, Read) for key in record.entries}
    return shown | {record.id for record in run.records if isinstance(record, Add) and record.sources}


def _read_in(state: State, runs: Sequence[Run]) -> dict[Entry, None]:
    """The active entries that a model read for the first time, or wrote as combinations, in `runs`."""
    keys: list[str] = []
    for record in _records(runs):
        if isinstance(record, Read):
            keys += record.entries[: len(record.versions)]
        elif isinstance(record, Add) and record.sources:
            keys.append(record.id)
    current = (state.holder(state.entries[key]) for key in keys if key in state.entries)
    return dict.fromkeys(entry for entry in current if entry.status == "active")


def _records(runs: Sequence[Run]) -> Iterator[Record]:
    return (record for run in runs for record in run.records)
