"""Decides which details of a statement pass to an entry, given the rank of each of its fields.

As in `verdicts.py`, functions whose names end in -ing only return records.
"""

from collections.abc import Container

from .. import guards, ids
from ..attributes import ATTRIBUTES, Attributes
from ..ledger.entries import CLOSE, LIVE, SCOPE, USER_FIELDS, Entry, Wording, wording_of
from ..ledger.fields import reword_record
from ..ledger.records import Ask, Record, Reword
from ..ranks import JUDGE, PERSON
from ..wording import with_reason


def says_all_of(entry: Entry, text: str, attributes: Attributes) -> bool:
    """Whether the entry already has all the detail, steps and guards of a statement judged the same."""
    return entry.attributes.has_details_of(attributes) and not _adds_detail(entry, text)


def repeats_corrected_text(entry: Entry, text: str, attributes: Attributes) -> bool:
    """Whether a statement says no more than the entry did before a person changed its text."""
    from ..matching.words.judge import by_words
    from ..matching.words.merging import adds_detail

    return entry.attributes.has_details_of(attributes) and any(
        by_words(earlier, text).judgement.verdict == "same" and not adds_detail(earlier, text)
        for earlier in entry.corrected_from
    )


def can_take(entry: Entry, text: str, attributes: Attributes, by: str) -> bool:
    """Whether `entry` has all the detail of a statement that was judged the same, or `by` may add it."""
    if not guards.includes(entry.attributes.guards, attributes.guards):
        if not _may_set(entry, "guards", by) or (entry.by_hand and by != PERSON):
            return False
        attributes = attributes._replace(guards=())
    if entry.by_hand or not _may_set(entry, "text", by):
        return says_all_of(entry, text, attributes)
    return attributes.steps in entry.attributes.steps or _may_set(entry, "steps", by)


def can_cover(entry: Entry, attributes: Attributes, by: str) -> bool:
    """Whether `entry` covers the scope of a statement that was judged the same, or `by` may widen it."""
    if entry.attributes.covers(attributes):
        return True
    # A statement that names no scope does not contradict the scope that a person has since given the entry.
    has_persons_scope = PERSON in map(entry.set_by.get, SCOPE) or entry.has_persons_guards
    if has_persons_scope and not (attributes.paths or attributes.machine):
        return True
    return not entry.by_hand and all(_may_set(entry, name, by) for name in SCOPE)


def quote_may_retire(old: Entry, given: Attributes) -> bool:
    """Whether a quoted text may retire `old`: what the agent added narrows and drops nothing of it."""
    has = old.attributes
    keeps_scope = given.covers(has) and given.branch in ("", has.branch) and given.until in ("", has.until)
    keeps_steps = has.steps == given.steps or not old.is_persons("steps")
    return keeps_scope and keeps_steps and not old.has_persons_guards


def rewording(
    entry: Entry,
    attributes: Attributes,
    by: str,
    reason: str,
    *,
    why: str = "",
    persons: Container[str] = (),
) -> Reword:
    """The record that changes an entry's attributes, and its `why` if one is given. It keeps the text.

    The `persons` fields get a person's rank, whether or not they change.
    """
    raw, why = "", why or entry.why
    if entry.raw and (entry.by_hand or (why, attributes) == (entry.why, entry.attributes)):
        from ..curated.entry_blocks import markdown_after_edit

        raw = markdown_after_edit(entry, entry.text, why, attributes)
    wanted = Wording(entry.text, why, attributes, raw, entry.by_hand)
    return reword_record(entry, wanted, by, reason, confirmed=persons, persons=persons)


def enriching(
    entry: Entry,
    text: str,
    why: str,
    attributes: Attributes,
    by: str = JUDGE,
    *,
    persons: Container[str] = (),
) -> list[Record]:
    """The records that give `entry` these attributes, `text` if it adds detail, and `why` if it has none.

    `persons` names the fields whose new values are a person's. Their `why` replaces an agent's.
    """
    if entry.status not in LIVE or (entry.by_hand and by != PERSON):
        return []
    if not (why and "why" in persons):
        why = entry.why or why
    elif entry.is_persons("why"):
        why = with_reason(entry.why, why)
    reason = "a later wording says more"
    if not entry.by_hand and _may_set(entry, "text", by) and _adds_detail(entry, text):
        wanted = Wording(text, why, attributes._replace(by_model=False))
        return [reword_record(entry, wanted, by, reason, persons=persons)]
    if (why, attributes) == (entry.why, entry.attributes):
        return []
    changed = Wording(entry.text, why, attributes).differences(wording_of(entry))
    persons = [name for name in changed if name in persons and name in USER_FIELDS]
    record = rewording(entry, attributes, by, reason, why=why, persons=persons)
    return [record] if record.sets else []


def inheriting(old: Entry, new: Entry, by: str, *, is_merge: bool = False) -> list[Record] | None:
    """The records that give `new` what a person set or cleared in `old`, which it replaces or absorbs.

    Returns None if some of it would be lost, unless a person decided that or stated the `new` entry.
    """
    # With a quote a person has stated only the text, so an agent's verdict is not their choice.
    is_persons_choice = PERSON in (by, new.rank if by == JUDGE and not is_merge else new.author_rank)
    is_same_layer = old.project == new.project
    values, persons, kept = wording_of(new).fields(), old.persons_fields(), {}
    if not is_persons_choice:
        cleared = (name for name in ATTRIBUTES if name != "steps" and not getattr(old.attributes, name))
        persons |= {name: getattr(old.attributes, name) for name in cleared if old.is_persons(name)}
    for name, value in persons.items():
        attribute = ATTRIBUTES.get(name)
        may_inherit = is_same_layer and (by == PERSON or not new.is_persons(name))
        if name == "guards" and by != PERSON and not is_merge:
            return None  # A person decides whether their guards still fit the new statement.
        if name in SCOPE and may_inherit and not (values[name] or is_persons_choice):
            kept[name] = value
        elif attribute and attribute.is_inherited and (may_inherit or (values[name] and is_same_layer)):
            kept[name] = value and attribute.merge(values[name], value)
        elif values[name] == value or (name == "text" and is_merge):
            kept[name] = values[name]
        elif not is_persons_choice or (is_merge and by != PERSON and _is_lost_in_merge(old, new, name)):
            return None
    attributes = wording_of(new).with_fields(kept).attributes
    # An entry with a person's value cannot get an end date anyway, so its lack of one needs no record.
    names = [name for name in kept if kept[name] != values[name] or not new.is_persons(name)]
    names = [name for name in names if kept[name] or name in old.set_by]
    reason = "a person set it in the entry that this one takes over from"
    # These values are a person's, so they may be added to a person's line or field.
    by = PERSON if new.by_hand or any(map(new.is_persons, names)) else by
    return [rewording(new, attributes, by, reason, persons=names)] if names else []


def keeping_open(entry: Entry, reason: str) -> list[Record]:
    """The records that ask a person whether their entry has ended. They remove an agent's end date."""
    records: list[Record] = []
    if entry.has_agents_end_date:
        # Only a person's rank can change a hand-written line.
        by = PERSON if entry.by_hand else JUDGE
        records.append(rewording(entry, entry.attributes._replace(until=""), by, reason))
    key = ids.derive(CLOSE, entry.id, entry.digest, reason)
    return [*records, Ask(key, CLOSE, (entry.id,), reason)]


def excepting(entry: Entry, org_entry_id: str, by: str, reason: str) -> list[Record]:
    """The records that mark an entry as an exception to an org entry. An empty id removes the mark."""
    if entry.attributes.exception_to == org_entry_id:
        return []
    return [rewording(entry, entry.attributes._replace(exception_to=org_entry_id), by, reason)]


def _adds_detail(entry: Entry, text: str) -> bool:
    if text == entry.text:
        return False
    from ..matching.words.merging import adds_detail

    return adds_detail(entry.text, text)


def _may_set(entry: Entry, name: str, by: str) -> bool:
    return by == PERSON or not entry.is_persons(name)


def _is_lost_in_merge(loser: Entry, winner: Entry, name: str) -> bool:
    """Whether `winner` lacks the loser's value of this field, and a judge's merge cannot add it."""
    own, other = (wording_of(one).fields()[name] for one in (winner, loser))
    if name in SCOPE or (name in ("why", "steps") and other in own):
        return False
    return name == "until" or winner.by_hand or winner.is_persons(name) or winner.project != loser.project
