"""The records for a model's `same`, `combine` and `outdated`, and the checks that each must pass first."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations, product

from ...memory import guards, ids, layout
from ...memory.attributes import Attributes
from ...memory.clock import Time
from ...memory.ledger.entries import Entry
from ...memory.ledger.fold import State
from ...memory.ledger.records import Add, Answer, Merge, Record, Replace
from ...memory.matching.words.judge import by_words
from ...memory.matching.words.wording_checks import invents, loses
from ...memory.policy.verdicts import as_rule, carrying_over, is_future, oldest_first, replacing
from ...memory.ranks import JUDGE
from ...memory.wording import with_reason
from ..review import KINDS_BY_IMPORTANCE

_SHARE_OF_NEW_WORDS = 0.08


class RefusedError(Exception):
    """A part of an answer is not applied."""

    def __init__(self, reason: str, *, ask: bool = False) -> None:
        """With `ask`, the part's entries become a review question instead."""
        super().__init__(reason)
        self.reason, self.ask = reason, ask


def same(state: State, keep: Entry, others: Sequence[Entry]) -> Iterator[Record]:
    """Yield records that merge `others` into `keep`. Apply each at once: the next depends on it."""
    _check_mergeable(state, [keep, *others])
    for other in others:
        if loss := loses(f"{keep.text}. {keep.why}" if keep.why else keep.text, other.text):
            raise RefusedError(f"the wording that would stay {loss}", ask=True)
    for other in others:
        keeps_why = not keep.why or bool(loses(f"{keep.text}. {keep.why}", other.why))
        yield from _merging(state, other, keep, "a model found that they say the same", keeps_why)
        yield from as_rule(keep, other.kind)


def combine(state: State, sources: Sequence[Entry], text: str, why: str) -> Iterator[Record]:
    """Add an entry that combines the sources, and merge them into it. An empty `why` defaults to theirs."""
    _check_mergeable(state, sources)
    why = why or reduce(with_reason, (source.why for source in sources))
    for source in sources:
        if loss := loses(f"{text}. {why}", source.text, source.why):
            raise RefusedError(f"the combined wording {loss}", ask=True)
    recorded = ". ".join(words for source in sources for words in (source.text, source.why) if words)
    if invention := invents(f"{text}. {why}", recorded, _SHARE_OF_NEW_WORDS):
        raise RefusedError(f"the combined wording {invention}", ask=True)
    first = min(sources, key=lambda source: (KINDS_BY_IMPORTANCE.index(source.kind), source.at))
    attributes = reduce(Attributes.joined, (source.attributes for source in sources))
    # Derive the id from the sources, so that two machines that combine the same ones make the same entry.
    key = state.free_id(ids.derive("combined", *sorted(f"{one.id} {one.version}" for one in sources)))
    added = Add(key, first.file, first.kind, text, min(source.at for source in sources), why)
    yield added._replace(
        attributes=attributes._replace(by_model=True),
        sources=tuple(source.id for source in sources),
        source_versions=tuple(source.version for source in sources),
    )
    for source in sources:
        yield from _merging(state, source, state.entries[key], "a model combined them", keeps_why=False)


def outdated(state: State, old: Entry, new: Entry, now: Time) -> Iterator[Record]:
    _check_retirable(state, [old, new])
    if doubt := _reason_not_to_replace(old, new, now):
        raise RefusedError(doubt, ask=True)
    records = replacing(state, old, new, JUDGE, "a model found it outdated")
    if records is None:
        raise RefusedError("the later entry is only a candidate", ask=True)
    for record in records:
        yield (
            record._replace(was=old.version, winner_was=new.version)
            if isinstance(record, Replace)
            else record
        )
    if (pair := ids.pair_id(old.id, new.id)) in state.questions:
        yield Answer(pair, "update", JUDGE)


def _reason_not_to_replace(old: Entry, new: Entry, now: Time) -> str:
    was, has = old.attributes, new.attributes
    if new.stated() <= old.stated():
        return "the new entry is not the later one"
    if is_future(new.stated(), now):
        return "the new entry is dated in the future"
    if not has.covers(was) or (has.until and has.until != was.until):
        return "the new entry holds for less than the old one"
    if (was.steps and not has.steps) or (was.pinned and not has.pinned):
        return "the old entry's steps or pin would be lost"
    if not guards.includes(has.guards, was.guards):
        return "the old entry's guards would be lost"
    return ""


def _check_retirable(state: State, entries: Sequence[Entry]) -> None:
    if len({entry.project for entry in entries}) > 1:
        raise RefusedError("the entries are in different layers")
    across = (
        pair for one, other in combinations(entries, 2) for pair in product(one.family(), other.family())
    )
    if any(state.verdict_on(*pair) == "distinct" for pair in across):
        raise RefusedError("they were already judged distinct")
    if any(entry.has_persons_fields for entry in entries):
        raise RefusedError("one of the entries is a person's", ask=True)


def _check_mergeable(state: State, entries: Sequence[Entry]) -> None:
    _check_retirable(state, entries)
    if any(entry.marks() or state.shadows_on(entry) for entry in entries):
        raise RefusedError("one of the entries is marked as stale, or as outdated on a branch")
    if len({layout.group_of(entry.kind) for entry in entries}) > 1:
        raise RefusedError("the entries are of different kinds", ask=True)
    if len(set(map(_scope, entries))) > 1:
        raise RefusedError("their scopes differ", ask=True)
    longest = max((entry.attributes.steps for entry in entries), key=len)
    if any(entry.attributes.steps not in longest for entry in entries):
        raise RefusedError("steps would be lost", ask=True)
    for pair in combinations(entries, 2):
        finding = by_words(*(entry.text for entry in oldest_first(*pair)))
        if finding.rules_out_a_merge:
            raise RefusedError(f"they differ: {finding.judgement.reason}", ask=True)


def _scope(entry: Entry) -> tuple[object, ...]:
    has = entry.attributes
    return frozenset(has.paths), has.machine, has.branch, has.until, has.exception_to, entry.status


def _merging(state: State, loser: Entry, winner: Entry, reason: str, keeps_why: bool) -> Iterator[Record]:
    doubts = state.doubts_about(loser)
    yield Merge(loser.id, winner.id, JUDGE, reason, loser.version, winner.version, keeps_why)
    for question in doubts:
        other = next(entry for entry in question.entries if entry is not loser)
        if other is winner or other.id in winner.sources:
            yield Answer(question.id, "same", JUDGE)
        else:
            yield carrying_over(question, loser, winner)
