"""Masks the secrets in a record, whichever command composed its text."""

from typing import Any

from ..events.event import masked_statement
from ..secrets import mask, mask_fields
from .draft import Draft
from .entries import Entry, wording_of
from .fields import also_setting
from .fold import State
from .records import Add, Ask, Check, Record, Reword, ScopeMove

_ABOUT_AN_ENTRY = ("ref", "topic", "words")
_OTHER_TEXT = ("text", "reason", "stale")


class MaskingDraft(Draft):
    """A draft that will be committed. A forecast is never stored, so it is not masked."""

    def add(self, record: Record) -> bool:
        return super().add(_masked(self.state, record))

    def add_typed(self, record: Record) -> None:
        """Add a record that must equal its line in a file. A file with a secret is held back instead."""
        super().add(record if isinstance(record, Add | Reword) else _masked(self.state, record))

    def take_back(self, record: Ask) -> None:
        super().take_back(record._replace(reason=mask(record.reason)))


def _masked(state: State, record: Any) -> Any:
    """The record with every text masked. The fields of a statement are masked as a whole."""
    if isinstance(record, Add | Reword):
        masked = masked_statement(record)
        if isinstance(masked, Reword) and masked != record and (entry := state.entries.get(record.id)):
            masked = _masking_only_what_is_new(entry, record, masked)
        # The markdown repeats the other fields, so drop it if they had a secret. The line is then rewritten.
        return masked._replace(raw=record.raw if masked == record else "", reason=mask(record.reason))
    if isinstance(record, Check):
        anchors = ("\t".join(map(mask, anchor.split("\t"))) for anchor in record.anchors)
        record = record._replace(anchors=tuple(anchors))
    if isinstance(record, ScopeMove):
        return record._replace(new_globs=tuple(map(mask, record.new_globs)))
    values = {name: value for name, value in record._asdict().items() if value}
    changes: dict[str, Any] = {name: mask(values[name]) for name in _OTHER_TEXT if name in values}
    about = {name: values[name] for name in _ABOUT_AN_ENTRY if name in values}
    if about and (entry := state.entries.get(record.id)):
        fields = mask_fields(text=entry.text, why=entry.why, **about)
        changes |= {name: fields[name] for name in about}
    return record._replace(**changes)


def _masking_only_what_is_new(entry: Entry, record: Add | Reword, masked: Reword) -> Reword:
    """A field that the edit leaves as it is stored is masked only if the edit gives it its label."""
    stored, written, result = wording_of(entry), wording_of(record), wording_of(masked)
    already = wording_of(masked_statement(record._replace(**stored._asdict())))
    new = {*written.differences(stored), *result.differences(already)}
    result = result.with_fields({name: value for name, value in stored.fields().items() if name not in new})
    return also_setting(entry, masked._replace(**result._asdict()), result.differences(written))
