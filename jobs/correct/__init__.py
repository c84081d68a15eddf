"""Corrections: edit, promote and forget.

They have a person's rank, since no agent may run them without its user's approval. The run records which
agent asked.
"""

from collections.abc import Container
from typing import cast

from ...memory import guards, ids, layout, lines
from ...memory.attributes import EDITABLE_KEYS, Attributes
from ...memory.curated.entry_blocks import markdown_after_edit
from ...memory.errors import ConflictError, InputError
from ...memory.events.caller import Caller
from ...memory.events.event import Event, clean_topic
from ...memory.events.waiting import find_events
from ...memory.events.writing import checked_attributes
from ...memory.home import Home
from ...memory.index.view import View, view_of, view_of_event
from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import IN_A_FILE, LIVE, Entry, Wording
from ...memory.ledger.fields import reword_record
from ...memory.ledger.records import Add, Cues, Forget, Merge, Move, Retract, Skip
from ...memory.ledger.run_files import next_run_id
from ...memory.matching.text import normalise
from ...memory.policy.combinations import release
from ...memory.projects.scopes import checked_globs
from ...memory.ranks import PERSON
from ...memory.remedies import Hint, Remedy
from ...memory.secrets import mask
from ...memory.statement import one_line, require_own_words, require_statement, within_limit
from ..change import Change, changing
from ..lookup import bare_id, lookup_to_change
from ..plan.topics import Topics
from .filing import file_event, file_with_links
from .outcome import Corrected, begin, conclude
from .purge import purge as erase

__all__ = [
    "Corrected",
    "conclude",
    "edit",
    "file_event",
    "forget",
    "promote",
    "reword",
    "take_back",
    "version_of",
]


def version_of(view: View) -> str:
    """A digest of an entry or pending event. Pass it as `expected` to detect a concurrent change."""
    return view.digest or lines.digest_of(
        lines.body_for(view.kind, view.text, view.why, view.first_seen, view.attributes)
    )


def edit(
    home: Home,
    any_id: str,
    text: str | None = None,
    *,
    why: str | None = None,
    attributes: dict[str, object] | None = None,
    all_guards: guards.Guards | None = None,
    expected: str = "",
    caller: Caller | None = None,
) -> Corrected:
    """Change the given fields of an entry. Raises if `expected` is set and is not its `version_of`.

    `attributes` takes the attribute keys of `Item`, and `topic`. An empty value clears that attribute.
    `all_guards` replaces the whole list of guards, for which those keys cannot mix blocks with other guards.
    """
    text = None if text is None else require_statement(one_line(mask(require_own_words(within_limit(text)))))
    why = None if why is None else one_line(mask(within_limit(why, "the why")))
    attributes = dict(attributes or {})
    topic = clean_topic(str(attributes.pop("topic"))) if "topic" in attributes else None
    with changing(home) as change:
        draft = _begin_on(change, "edit", caller, any_id)
        found = _unchanged(change, any_id, expected)
        folder, warnings = caller.folder if caller else "", change.warnings
        for key in attributes.keys() & {"paths", "guard_edits"}:
            typed = cast("list[str]", attributes[key] or ())
            attributes[key] = checked_globs(home, found.project, typed, warnings.append, folder)
        changed = _checked_attributes(home, attributes, found)
        if all_guards is not None:
            changed |= checked_attributes({"block": None}, "", all_guards)
        if text not in (None, found.text):
            changed["by_model"] = False
        wanted = (
            found.text if text is None else text,
            found.why if why is None else why,
            found.attributes._replace(**changed),  # type: ignore[arg-type]
        )
        if isinstance(found, Entry):
            _require(change, found, IN_A_FILE, "edited")
        if draft.run.agent:
            _require_guards_kept(found, wanted[2])
        clears_model_cues = "cues" in changed and bool(_view(change, found).model_cues)
        # A value that an agent had set becomes the person's if they set it too.
        confirmed = [name for name, value in changed.items() if value and not _is_persons(found, name)]
        is_unchanged = wanted == (found.text, found.why, found.attributes)
        if is_unchanged and topic is None and not (clears_model_cues or confirmed):
            return conclude(change, draft)._replace(entry=_view(change, found))
        entry = _as_entry(change, draft, found, "edited")
        # Filing an event can give it the attributes of the entry that it replaces.
        wanted = (*wanted[:2], entry.attributes._replace(**changed))  # type: ignore[arg-type]
        if topic is not None:
            Topics(change, draft).assign(entry, topic, PERSON)
        if clears_model_cues:
            draft.add(Cues(entry.id, (), PERSON))
        # Text from an agent does not count as hand-written, even though its user approved the command.
        is_reworded = (*wanted[:2], wanted[2].steps) != (entry.text, entry.why, entry.attributes.steps)
        is_by_hand = entry.by_hand or (is_reworded and not draft.run.agent)
        reword(draft, entry, *wanted, by_hand=is_by_hand, reason="edited", confirmed=confirmed)
        return conclude(change, draft, entry)


def promote(home: Home, any_id: str, *, expected: str = "", caller: Caller | None = None) -> Corrected:
    """Promote an entry to the org, so that it applies to every project."""
    with changing(home) as change:
        draft = _begin_on(change, "promote", caller, any_id)
        entry = _as_entry(change, draft, _unchanged(change, any_id, expected), "promoted")
        _require(change, entry, LIVE, "promoted")
        raised = raise_to_org(draft, entry, "promoted by hand")
        return conclude(
            change, draft, raised, "" if draft.run.records else "It already applies to every project."
        )


def forget(
    home: Home,
    any_id: str,
    *,
    purge: bool = False,
    undo_recording: bool = False,
    expected: str = "",
    caller: Caller | None = None,
) -> Corrected:
    """Retire an entry or a pending event. `purge` erases it; call `purge.purge` for a detailed result.

    The id of a quoted event undoes that recording, whether or not a dream has processed it. With
    `undo_recording`, so does the id of any event.
    """
    if purge:
        return erase(home, any_id, caller=caller).corrected
    with changing(home) as change:
        draft = _begin_on(change, "forget", caller, any_id)
        found = _found(change, any_id)
        if _view(change, found).status == "forgotten":
            return conclude(change, draft, message="It is already forgotten.")._replace(
                entry=_view(change, found)
            )
        found, key = _unchanged(change, any_id, expected), bare_id(any_id)
        is_recording = key in change.state.consumed and (undo_recording or _is_quoted_event(change, key))
        if isinstance(found, Entry) and found.status in IN_A_FILE and is_recording:
            take_back(draft, change.state.entries[change.state.consumed[key]], key, "forgotten by hand")
            stays = f"The quote no longer counts. Entry {found.id} stays: it was also recorded without it."
            is_plain = undo_recording or found.status == "forgotten"
            return conclude(change, draft, found, "" if is_plain else stays)
        if isinstance(found, Entry):
            _require(change, found, IN_A_FILE, "forgotten")
            draft.add(Forget(found.id, found.digest, "forgotten by hand"))
        else:
            # The event was never in a curated file, so keep its text out of the ledger.
            draft.add(Skip(found.id, "forgotten before a dream"))
            draft.absorbed[found.id] = (found.text, "")
        return conclude(change, draft)._replace(entry=_view(change, found))


def take_back(draft: Draft, entry: Entry, event_id: str, reason: str) -> None:
    """Undo an event: forget the entry that it made, and restore those that this replaced."""
    if not event_id.startswith(entry.id) or entry.status not in IN_A_FILE:
        draft.add(Retract(entry.id, event_id))
        return
    for old in [one for one in draft.state.entries.values() if one.winner == entry.id]:
        draft.add(Move(old.id, old.file, old.kind, old.section, by=PERSON, reason=f"{entry.id} was undone"))
    draft.add(Forget(entry.id, entry.digest, reason))


def _is_quoted_event(change: Change, key: str) -> bool:
    return any(event.quoted for event in find_events(change.home, {key}))


def reword(
    draft: Draft,
    entry: Entry,
    text: str,
    why: str,
    attributes: Attributes,
    *,
    by_hand: bool,
    reason: str,
    confirmed: Container[str] = (),
) -> None:
    """Reword an entry with a person's rank. Hand-written markdown keeps its formatting."""
    wanted = Wording(text, why, attributes, markdown_after_edit(entry, text, why, attributes), by_hand)
    draft.add(reword_record(entry, wanted, PERSON, reason, confirmed=confirmed))


def raise_to_org(draft: Draft, entry: Entry, reason: str) -> Entry:
    """Promote an entry, and return the resulting org entry.

    A project's entry is copied and then merged into the copy, so that its history can stay private.
    """
    raised = entry if entry.project is None else _org_copy(draft, entry, reason)
    if raised.status == "candidate":
        file = layout.file_for(None, raised.kind)
        draft.add(Move(raised.id, file, raised.kind, promoted=True, by=PERSON, reason=reason))
    if raised is not entry:
        draft.add(Merge(entry.id, raised.id, PERSON, reason))
    return raised


def _checked_attributes(home: Home, given: dict[str, object], found: Entry | Event) -> dict[str, object]:
    """The attributes, checked and masked as they would be for a new statement."""
    for key in given.keys() - EDITABLE_KEYS:
        raise InputError(f'"{key}" cannot be edited', f"editable keys: {', '.join(EDITABLE_KEYS)}")
    return checked_attributes(given, home.settings.machine, found.attributes.guards)


def _require_guards_kept(found: Entry | Event, new: Attributes) -> None:
    """Refuse an agent's edit that adds a block or weakens a person's guard. It may run without approval."""
    old = found.attributes
    adds_block = any(guards.is_block(guard) and guard not in old.guards for guard in new.guards)
    is_persons = bool(old.guards) and (_is_persons(found, "guards") or any(map(guards.is_block, old.guards)))
    has_same_reach = (old.paths, old.machine, old.until) == (new.paths, new.machine, new.until)
    if adds_block or (is_persons and not (has_same_reach and guards.includes(new.guards, old.guards))):
        raise InputError(
            "only a person can add a block, or change a person's guard",
            "ask your user to run this in their own terminal",
        )


def _is_persons(found: Entry | Event, name: str) -> bool:
    return found.is_persons(name) if isinstance(found, Entry) else found.rank == PERSON


def _begin_on(change: Change, command: str, caller: Caller | None, any_id: str) -> Draft:
    """Start a draft. If `any_id` is a source of a combination, split it off so that only it changes."""
    draft = begin(change, command, caller)
    if named := change.state.find(bare_id(any_id)):
        release(draft, named)
        change.warnings += draft.notes
    return draft


def _found(change: Change, any_id: str) -> Entry | Event:
    found = lookup_to_change(change, any_id)
    return change.state.holder(found) if isinstance(found, Entry) else found


def _unchanged(change: Change, any_id: str, expected: str) -> Entry | Event:
    """Look up the id, and raise `ConflictError` if its version is no longer `expected`."""
    if not expected:
        return _found(change, any_id)
    try:
        found = _found(change, any_id)
    except InputError:
        raise ConflictError("the entry has been erased meanwhile") from None
    if isinstance(found, Entry) and found.purged:
        raise ConflictError("the entry has been erased meanwhile")
    view = _view(change, found)
    if expected != version_of(view) or view.status not in (*IN_A_FILE, "pending"):
        now = view_of(change.state.successor(found)) if isinstance(found, Entry) else view
        raise ConflictError(f'the entry has changed meanwhile, and is now {now.status}: "{now.text}"')
    return found


def _view(change: Change, found: Entry | Event) -> View:
    if isinstance(found, Entry):
        return view_of(found, change.state)
    view = view_of_event(found)
    return view._replace(status="forgotten") if found.id in change.state.consumed else view


def _as_entry(change: Change, draft: Draft, found: Entry | Event, verb: str) -> Entry:
    if isinstance(found, Entry):
        return found
    if found.id in change.state.consumed:
        hint = Hint(Remedy("bring-back", f"bring-back {found.id}", found.id), " restores it; then try again")
        raise InputError(f"event {found.id} is forgotten, so it cannot be {verb}", hint)
    if not (found.supersedes or found.closes):
        return file_event(draft, found)
    # File it in a run of its own, so that undoing the correction does not undo the replacement.
    entry = file_with_links(change, draft, found)
    change.commit(draft)
    draft.run = draft.run._replace(id=next_run_id(change.runs), records=[])
    return entry


def _require(change: Change, entry: Entry, statuses: tuple[str, ...], verb: str) -> None:
    if entry.status not in statuses:
        heir = change.state.successor(entry)
        history = Remedy("why", f"why {entry.id}", entry.id)
        hint = Hint("see ", history) if heir is entry else f"it was replaced by entry {heir.id}"
        raise InputError(f"entry {entry.id} is {entry.status}, so it cannot be {verb}", hint)


def _org_copy(draft: Draft, entry: Entry, reason: str) -> Entry:
    state, wording = draft.state, normalise(entry.text)
    attributes = entry.attributes._replace(exception_to="", branch="")
    for other in state.entries.values():
        is_alike = other.project is None and other.status in LIVE and normalise(other.text) == wording
        if is_alike and other.attributes.covers(attributes) and other.attributes.has_details_of(attributes):
            return other
    key, file = state.free_id(ids.derive("org", entry.id)), layout.file_for(None, entry.kind)
    copy = Add(key, file, entry.kind, entry.text, entry.at, entry.why, attributes)
    draft.add(copy._replace(by_hand=entry.by_hand, promoted=True, reason=reason, by=PERSON))
    return state.entries[key]
