"""Field-by-field changes: builds `Reword` records, and merges one into an entry that has changed meanwhile.

A record changes only the fields that its writer set, and a lower rank never changes a field that a person
set. Replaying the ledger calls `merged`, so its results must never change.
"""

from collections.abc import Container
from typing import Any

from .. import ids
from ..attributes import ATTRIBUTES
from ..ranks import AGENT, PERSON
from ..wording import with_reason
from .entries import USER_FIELDS, Entry, Wording, wording_of
from .records import Add, Reword

_CONFLICT = object()


def reword_record(
    entry: Entry,
    wanted: Wording,
    by: str,
    reason: str,
    *,
    seen: Wording | None = None,
    confirmed: Container[str] = (),
    persons: Container[str] | None = None,
) -> Reword:
    """The record that sets the fields in which `wanted` differs from what the writer has `seen`.

    `seen` defaults to the entry's wording. The `confirmed` fields are set even if they do not differ.
    `persons` are the fields that get a person's rank; by default, all that a person sets.
    """
    before = (seen or wording_of(entry)).fields()
    if by != PERSON:
        wanted = wanted.with_fields({name: before[name] for name in USER_FIELDS if entry.is_persons(name)})
    if persons is None:
        persons = USER_FIELDS if by == PERSON else ()
    names = [name for name, value in wanted.fields().items() if value != before[name] or name in confirmed]
    return Reword(
        entry.id,
        wanted.text,
        entry.digest,
        *wanted[1:],
        by,
        reason,
        sets=tuple(f"{name} {_digest(before[name])}" for name in names),
        persons=tuple(name for name in names if name in persons),
    )


def also_setting(entry: Entry, record: Reword, names: list[str]) -> Reword:
    """The record, changed so that it also sets these fields of the entry."""
    before, known = wording_of(entry).fields(), fields_set(record)
    more = (f"{name} {_digest(before[name])}" for name in names if name not in known)
    return record._replace(sets=(*record.sets, *more))


def fields_set(record: Reword) -> dict[str, str]:
    """Each field that the record sets, with the digest of the value that its writer saw."""
    return {name: digest for name, _, digest in (one.partition(" ") for one in record.sets)}


def merged(entry: Entry, record: Reword) -> Reword | None:
    """The record as it applies to the entry now. None if it conflicts with a change that it had not seen."""
    now, written = wording_of(entry), wording_of(record)
    values, new = now.fields(), written.fields()
    applied, persons = [], dict.fromkeys(record.persons)
    for name, seen in fields_set(record).items():
        is_protected = entry.is_persons(name)
        if name not in values or (is_protected and record.by != PERSON):
            continue
        is_concurrent = _digest(values[name]) != seen and values[name] != new[name]
        if is_concurrent and _digest(new[name]) == seen:
            continue  # The writer only confirmed a value, which has been changed since.
        is_between_equals = name in USER_FIELDS and is_protected == (record.by == PERSON)
        if is_concurrent and is_between_equals:
            new[name] = _both(name, values[name], new[name], record.by)
            # The result includes a person's value, even if the record restores an agent's.
            persons |= {name: None} if is_protected else {}
        if new[name] is _CONFLICT:
            return None
        values[name] = new[name]
        applied.append(name)
    result = now.with_fields(values)
    # Hand-written markdown can be kept only if it says what the fields say.
    raw = next((one.raw for one in (written, now) if one.has_content_of(result)), "")
    return record._replace(
        **result._replace(raw=raw)._asdict(),
        was=entry.digest,
        sets=tuple(one for one in record.sets if one.partition(" ")[0] in applied),
        persons=tuple(persons),
    )


def ranks_after(entry: Entry, record: Reword, *, is_undo: bool) -> dict[str, str]:
    """The entry's `set_by` once the record has been applied. Call it before the wording changes."""
    changed = wording_of(record).differences(wording_of(entry))
    if record.sets:
        ranks = {name: PERSON if name in record.persons else AGENT for name in fields_set(record)}
    elif is_undo:
        # An earlier release did not say whose value it restored, so the field gets the entry's rank again.
        return {name: rank for name, rank in entry.set_by.items() if name not in changed}
    else:
        ranks = dict.fromkeys(changed, PERSON if record.by == PERSON else AGENT)
    return {**entry.set_by, **{name: rank for name, rank in ranks.items() if name in USER_FIELDS}}


def with_inferred_fields(entry: Entry, record: Reword) -> Reword:
    """Add `sets` to a record of an earlier release, if a field-by-field change was made concurrently.

    Otherwise such a record replaces the whole wording, as it did in the release that wrote it.
    """
    is_concurrent = False
    for _, earlier in reversed(entry.history if record.was != entry.digest else ()):
        if not isinstance(earlier, Add | Reword):
            continue
        if is_concurrent and entry.digest_with(wording_of(earlier)) == record.was:
            inferred = reword_record(entry, wording_of(record), PERSON, "", seen=wording_of(earlier))
            return record._replace(sets=inferred.sets, persons=inferred.persons * (record.by == PERSON))
        is_concurrent = is_concurrent or (isinstance(earlier, Reword) and bool(earlier.sets))
    return record


def was_edited_since(entry: Entry, digest: str) -> bool:
    """Whether a person may have changed the entry since its line had this digest."""
    for _, record in reversed(entry.history if digest != entry.digest else ()):
        if isinstance(record, Reword) and (record.by == PERSON or not record.sets):
            break
        if isinstance(record, Reword) and record.was == digest:
            return False
    return digest != entry.digest


def _both(name: str, first: Any, second: Any, by: str) -> Any:
    """A value that includes two concurrent changes of one field, or `_CONFLICT`."""
    if name == "cues":
        return ATTRIBUTES[name].merge(first, second)
    if by == PERSON:
        return _CONFLICT
    if name == "why":
        return with_reason(first, second)
    if name in ("text", "steps"):
        return max(first, second, key=len) if first in second or second in first else _CONFLICT
    if name == "until":
        return first and second and max(first, second)
    return ATTRIBUTES[name].merge(first, second)


def _digest(value: object) -> str:
    return ids.derive(*value) if isinstance(value, tuple) else ids.derive(str(value))
