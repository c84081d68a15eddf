"""Settle: gives each event its place, as evidence for an entry, as a replacement or as a new entry."""

import re

from .. import clock, ids, layout, lines
from ..events.event import IMPORT, Event
from ..events.session_marks import session_hash
from ..ledger.draft import Draft
from ..ledger.entries import LIVE, PAIR, REVIVE, Entry
from ..ledger.records import Add, Answer, Ask, Evidence, Move, Replace, Skip
from ..matching.text import normalise
from ..progress import Pace, Progress
from ..ranks import AGENT, JUDGE, PERSON
from ..statement import noise
from .collect import Batch
from .match import Match, Matcher, shelf_for
from .verdicts import ask, decide, enrich, mark_exception, oldest_first

_CLOCK_SKEW_MINUTES = 10
_ID_IN_BRIEF = re.compile(rf" \[[0-9a-z]{{{ids.ENTRY_LENGTH},{ids.EVENT_LENGTH}}}\]$")
_PREFERENCE = ("active", "candidate", "closed", "forgotten", "replaced")


def new_entry(draft: Draft, event: Event, file: str = "") -> Entry:
    """Add an entry in the event's words. An org rule starts as a candidate, unless a person imported it."""
    if not file:
        is_org_rule = (
            event.project is None and event.kind == "rule" and event.origin != IMPORT and event.rank != PERSON
        )
        file = layout.candidates_file(None) if is_org_rule else layout.file_for(event.project, event.kind)
    entry_id = draft.state.free_id(event.id[: ids.ENTRY_LENGTH])
    draft.add(Add(entry_id, file, event.kind, event.text, event.at, event.why, event.attributes))
    return draft.state.entries[entry_id]


def back(draft: Draft, entry: Entry, event: Event, *, echo: bool = False) -> None:
    draft.add(
        Evidence(
            entry.id,
            event.id,
            event.at,
            event.agent,
            session_hash(event.session),
            event.ref,
            echo,
            by=event.rank,
            together=event.together,
            commit=event.commit,
            proposed_in=event.proposed_in,
        )
    )


def replace_outdated(draft: Draft, one: Entry, other: Entry, reason: str, now: str) -> None:
    """The later of two conflicting entries replaces the earlier, where a judge may decide that alone."""
    first, last = oldest_first(one, other)
    if last.stated() > clock.shift(now, minutes=_CLOCK_SKEW_MINUTES):
        ask(draft, first, last, f"{reason}, but the later one is dated in the future")
    elif first.by_hand or last.by_hand:
        ask(draft, first, last, f"{reason}, but one was written by hand")
    elif not decide(draft, first, last, "update", JUDGE, reason):
        ask(draft, first, last, reason)


class Settler:
    def __init__(self, draft: Draft, batch: Batch, matcher: Matcher, private: frozenset[str]) -> None:
        self._draft, self._batch, self._matcher, self._private = draft, batch, matcher, private
        self._state = draft.state
        rules = (event for event in batch.events.values() if event.kind == "rule" and event.related)
        # What happened, once a rule names it, is that rule's evidence rather than an entry of its own.
        self._incidents = {
            other.id for rule in rules for other in batch.related(rule) if other.kind == "event"
        }
        self._imported: dict[Entry, tuple[str, str]] = {}

    def settle_all(self, progress: Progress) -> None:
        events = list(self._batch.in_order())
        pace = Pace(progress, len(events))
        for event in events:
            if event.id not in self._incidents or event.stem in self._batch.cited:
                self.settle(event)
            pace.step()
        for event in events:
            if event.id not in self._state.consumed:
                self.settle(event)
        for event in events:
            self._count_for_linked_rules(event)

    def settle(self, event: Event) -> None:
        closed = [entry for link in event.closes if (entry := self._close(event, link))]
        if cited := self._batch.cited.get(event.stem):
            self._fold(event, cited, "a curated file cites it")
        elif closed and (noise(event.text) or normalise(event.text) == normalise(closed[0].text)):
            self._fold(event, closed[0], "it closes that entry")
        elif reason := noise(event.text):
            self._draft.add(Skip(event.id, reason))
            self._draft.folded[event.id] = (event.text, reason)
        elif event.is_closing_note:
            self._add(event, layout.archive_file(layout.file_for(event.project, event.kind)))
        else:
            self._place(event)

    def _close(self, event: Event, link: str) -> Entry | None:
        entry = self._target(event, link)
        if entry is None:
            return None
        entry = self._state.successor(entry)
        if entry.status in LIVE:
            reason = f"closed by event {event.id}"
            self._draft.add(
                Move(entry.id, layout.archive_file(entry.file), entry.kind, by=AGENT, reason=reason)
            )
        return entry

    def _target(self, event: Event, link: str) -> Entry | None:
        entry = self._batch.entry(link)
        if entry is None:
            self._draft.notes.append(f"event {event.id} refers to {link}, which is not in this memory")
        return entry

    def _place(self, event: Event) -> None:
        stated = [(link, "update") for link in event.supersedes]
        stated += [(relation.target, relation.verdict) for relation in self._batch.verdicts.get(event.id, ())]
        explicit = {entry: verdict for link, verdict in stated if (entry := self._target(event, link))}
        outdated = [entry for entry, verdict in explicit.items() if verdict == "update"]
        same = [
            Match(entry, "same", "its agent said so") for entry, word in explicit.items() if word == "same"
        ]
        matches = same or self._judged(event, explicit)
        entry = self._by_verdicts(event, matches, is_deliberate=bool(outdated))
        for other in outdated:
            self._supersede(event, entry, other)
        for other, verdict in explicit.items():
            if verdict == "distinct":
                self._draft.add(Answer(ids.pair_id(entry.id, other.id), "distinct", AGENT))
        if entry.kind == "rule":
            for linked in self._batch.related(event):
                if linked.project not in self._private or linked.project == entry.project:
                    back(self._draft, entry, linked)
                    self._draft.folded[linked.id] = (linked.text, "a rule names it as related")

    def _judged(self, event: Event, explicit: dict[Entry, str]) -> list[Match]:
        # An agent may repeat a line of its brief whole, with its reason, its notes and its id.
        claim = lines.decompose(_ID_IN_BRIEF.sub("", event.text), ours=True)[0] or event.text
        near = self._matcher.near(claim, shelf_for(event.project, event.kind))
        near += [self._state.successor(entry) for entry in explicit if entry.winner]
        if event.project is not None:
            org = self._matcher.near(claim, shelf_for(None, event.kind), 2)
            near += [entry for entry in org if self._state.holder(entry).status == "active"]
        # Statements that stood side by side in one imported file are no updates of each other.
        source, normal = (event.ref, event.at), normalise(claim)
        near = [
            entry
            for entry in dict.fromkeys(near)
            if self._state.holder(entry) not in explicit
            and (self._imported.get(entry) != source or normalise(entry.text) == normal)
        ]
        matches = self._matcher.judge(claim, event.at, near)
        if event.project in self._private:
            matches = [match for match in matches if match.entry.project or match.verdict != "same"]
        # Something that happened stays true whatever happens next.
        return [match for match in matches if event.kind != "event" or match.verdict == "same"]

    def _by_verdicts(self, event: Event, matches: list[Match], *, is_deliberate: bool) -> Entry:
        same = [match for match in matches if match.verdict == "same"]
        same.sort(key=lambda match: _PREFERENCE.index(match.entry.status))
        own = [
            match for match in matches if match.entry.project == event.project and match.entry.status in LIVE
        ]
        if same and same[0].entry.status in LIVE:
            entry = self._repeat(event, same[0])
        elif same and not is_deliberate:
            entry = self._return(event, same)
        else:
            entry = self._add(event)
        if entry.status not in LIVE or (same and entry.status == "candidate") or self._is_echo(event, entry):
            return entry
        rivals = [match for match in own if match.verdict == "update" and match.entry is not entry]
        for rival in rivals:
            self._resolve(event, entry, rival)
        if not same:
            self._compare_with_org(entry, matches)
            unsure = [match for match in own if match.verdict == "unsure"]
            if unsure and not rivals and not is_deliberate:
                ask(self._draft, unsure[0].entry, entry, unsure[0].reason)
        return entry

    def _resolve(self, event: Event, entry: Entry, rival: Match) -> None:
        pair = ids.pair_id(entry.id, rival.entry.id)
        if pair in self._state.answers or pair in self._state.questions or rival.entry.status not in LIVE:
            return
        if entry.project == rival.entry.project:
            replace_outdated(self._draft, rival.entry, entry, rival.reason, self._draft.run.at)
        elif event.at >= rival.entry.stated():
            # The project has come back in line with the org, so its own entry is outdated.
            self._draft.add(Replace(rival.entry.id, entry.id, JUDGE, rival.reason))

    def _compare_with_org(self, entry: Entry, matches: list[Match]) -> None:
        for match in matches:
            if entry.project and match.entry.project is None and match.verdict == "update":
                mark_exception(self._draft, entry, match.entry.id, JUDGE, match.reason)
                return

    def _repeat(self, event: Event, match: Match) -> Entry:
        entry, is_latest = match.entry, event.at >= match.entry.stated()
        self._fold(event, entry, match.reason)
        if self._is_echo(event, entry) or entry.project != event.project:
            return entry
        has_new_end = is_latest and (event.attributes.until or "" < entry.attributes.until < event.at)
        wording = entry.text
        enrich(self._draft, entry, event.text, event.why, event.attributes.until if has_new_end else None)
        if entry.text != wording:
            self._matcher.add(entry)
        if (entry.kind, event.kind, entry.status) == ("fact", "rule", "active") and entry.project:
            self._draft.add(
                Move(entry.id, layout.file_for(entry.project, "rule"), "rule", reason="stated as a rule")
            )
        return entry

    def _return(self, event: Event, same: list[Match]) -> Entry:
        """The event says again what is no longer believed."""
        old = max((match.entry for match in same), key=lambda entry: entry.stated())
        head, is_echo = self._state.successor(old), any(self._is_echo(event, match.entry) for match in same)
        if old.status == "forgotten":
            is_refused = any(
                question.type == REVIVE and question.id in self._state.answers
                for match in same
                for question in match.entry.questions
            )
            if is_echo or is_refused or event.origin == IMPORT:
                return self._fold(event, old, "that entry was forgotten")
            entry = self._add(event, layout.candidates_file(event.project))
            self._draft.add(Ask(ids.pair_id(old.id, entry.id), REVIVE, (old.id, entry.id), same[0].reason))
            return entry
        is_past = event.at <= max(head.stated(), head.attributes.until if head.status == "closed" else "")
        if is_past or event.origin == IMPORT or (is_echo and head.status not in LIVE):
            return self._fold(event, old, f"that entry is {old.status}")
        if head.status not in LIVE or head.project != event.project:
            return self._add(event)
        if is_echo and head not in self._batch.briefed(event):
            entry = self._add(event, layout.candidates_file(event.project))
            reason = "the session had been told the old value and not the new"
            self._draft.add(Ask(ids.pair_id(head.id, entry.id), PAIR, (head.id, entry.id), reason))
            return entry
        entry = self._add(event)
        replace_outdated(self._draft, head, entry, "it returns to an earlier value", self._draft.run.at)
        return entry

    def _supersede(self, event: Event, entry: Entry, old: Entry) -> None:
        reason = f"event {event.id} supersedes it"
        if old.project is not None and old.project != entry.project and entry.project == event.project:
            self._draft.notes.append(f"event {event.id} cannot replace {old.id}, which is in another layer")
        elif old.project is not None and entry.project is None:
            self._draft.add(Replace(old.id, entry.id, AGENT, reason))
        elif old.status == "replaced" and (head := self._state.successor(old)) is not entry:
            if head.status in LIVE and entry.status in LIVE:
                ask(self._draft, head, entry, "both claim to replace one entry")
        else:
            decide(self._draft, old, entry, "update", AGENT, reason)

    def _count_for_linked_rules(self, event: Event) -> None:
        for link in event.related if event.kind == "event" and event.project not in self._private else ():
            entry = self._batch.entry(link)
            if entry and entry.kind == "rule" and entry.status in LIVE:
                back(self._draft, entry, event)

    def _add(self, event: Event, file: str = "") -> Entry:
        entry = new_entry(self._draft, event, file)
        # A rule that a session copies from its brief into another project is no new support for it.
        told = self._batch.briefed(event) if event.kind == "rule" else ()
        is_copy = any(
            other.status in LIVE and normalise(other.text) == normalise(event.text) for other in told
        )
        back(self._draft, entry, event, echo=is_copy)
        self._matcher.add(entry)
        if event.origin == IMPORT:
            self._imported[entry] = (event.ref, event.at)
        return entry

    def _fold(self, event: Event, entry: Entry, reason: str) -> Entry:
        back(self._draft, entry, event, echo=self._is_echo(event, entry))
        self._draft.folded[event.id] = (event.text, reason)
        return entry

    def _is_echo(self, event: Event, entry: Entry) -> bool:
        # A session is briefed again after compaction, and is then told what it recorded itself.
        return entry.id != event.id[: ids.ENTRY_LENGTH] and entry in self._batch.briefed(event)
