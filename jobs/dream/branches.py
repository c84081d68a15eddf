"""Acts on what became of each branch: merged work applies everywhere, and lost work becomes a question."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from functools import cache
from typing import NamedTuple

from ...memory import clock, ids, local_layout
from ...memory.anchors.branch_work import MERGED, OPEN, STATES, UNKNOWN, Clone, Origin, Outcome, kept_logs
from ...memory.anchors.git import Commit, Repository, Unreadable
from ...memory.events.waiting import find_events
from ...memory.files import list_names, read_cache, write_cache
from ...memory.home import Home
from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import BRANCH, Entry
from ...memory.ledger.records import Answer, Ask, Move, Reword, Shadow
from ...memory.policy.verdicts import clear_branch, replace_shadowed
from ...memory.projects.checkout import checkout_at
from ...memory.projects.known_folders import known_checkouts
from ...memory.ranks import AGENT, JUDGE, PERSON
from ..change import Change

_DAY = 86_400
_IDLE_DAYS = 30
_IDLE_DAYS_ELSEWHERE = 90
"""The machine that recorded an entry asks about it. Another asks only this late, in case that one is gone."""


class Fate(NamedTuple):
    """What became of the work in which an entry was recorded."""

    origin: Origin
    outcome: Outcome

    @property
    def reason(self) -> str:
        return f"the branch {self.origin.branch} {self.outcome.evidence}"

    @property
    def last_active(self) -> float:
        return max([self.origin.time, *(tip.time for tip in self.outcome.tips)])


class Fates:
    """Looks up the fates of some entries in this machine's clones."""

    def __init__(self, home: Home, entries: Iterable[Entry]) -> None:
        self._home, self._stack = home, ExitStack()
        wanted = {item.event for entry in entries for item in entry.backing()}
        self._events = {event.id: event for event in find_events(home, wanted)}
        self._repositories, self._clone = cache(self._open_repositories), cache(Clone)
        self._path = home.local / local_layout.BRANCH_TIPS
        self._saved = read_cache(self._path)
        self._earlier_tips = json.loads(self._saved or "{}")
        self._tips: dict[str, tuple[Commit, ...]] = {}

    def of(self, entry: Entry) -> Fate:
        """The fate that counts, if the entry was recorded several times."""
        fates = [self._fate(entry.project or "", key, origin) for key, origin in self._origins(entry)]
        seen = [fate for fate in fates if fate.outcome.state in (MERGED, OPEN)]
        return min(seen or fates, key=lambda fate: (fate.outcome.state != MERGED, -fate.last_active))

    def save(self) -> None:
        """Keep the commits that were found, since git deletes a reflog with its branch or worktree."""
        if (data := json.dumps(self._tips).encode()) != self._saved:
            write_cache(self._path, data)

    def close(self) -> None:
        self._stack.close()

    def _origins(self, entry: Entry) -> Iterator[tuple[str, Origin]]:
        branch, has_origin = entry.attributes.branch, False
        for item in (item for item in entry.backing() if not item.echo):
            event = self._events.get(item.event)
            if event is None:
                origin = Origin(
                    branch, clock.to_epoch(item.at), item.commit, tuple(item.base.split()), is_local=False
                )
            elif event.attributes.branch:
                time, base = clock.to_epoch(event.recorded or event.at), tuple(event.base.split())
                work = (event.worktree, tuple(event.unfinished.split()), kept_logs(self._home) / event.id)
                origin = Origin(event.attributes.branch, time, event.commit, base, *work)
            else:
                continue
            has_origin = True
            yield item.event, origin
        if not has_origin:
            run = entry.history[-1].run
            is_local = run.machine == self._home.settings.machine
            yield entry.id, Origin(branch, clock.to_epoch(run.at), is_local=is_local, is_typed=True)

    def _fate(self, project: str, key: str, origin: Origin) -> Fate:
        outcomes, seen = [], list(map(Commit._make, self._earlier_tips.get(key, ())))
        problem = "no checkout of the project is known here"
        for repository in self._repositories(project):
            try:
                outcomes.append(self._clone(repository).outcome(origin, seen))
            except Unreadable as error:
                problem = str(error)
        unread = Outcome(UNKNOWN, f"cannot be looked up: {problem}", tuple(seen))
        outcome = min(outcomes or [unread], key=lambda one: (STATES.index(one.state), -len(one.tips)))
        self._tips[key] = outcome.tips
        return Fate(origin, outcome)

    def _open_repositories(self, project: str) -> list[Repository]:
        checkouts = filter(None, map(checkout_at, known_checkouts(self._home).get(project, [])[::-1]))
        folders = {checkout.git: checkout.top for checkout in checkouts}.values()
        return [self._stack.enter_context(Repository(folder)) for folder in folders]


def follow_branches(change: Change, draft: Draft) -> None:
    state = draft.state
    marked = [entry for entry in state.entries.values() if entry.attributes.branch and entry.project]
    # Include an entry that its own branch replaced: that may have been other work under the same name.
    entries = [
        entry
        for entry in marked
        if entry.status in ("active", "replaced") and entry.retired_by != PERSON and not _was_undone(entry)
        if (later := state.successor(entry)).status == "active" and later.attributes.branch
    ]
    if entries:
        with closing(Fates(change.home, entries)) as fates:
            # The active ones come first, so that nothing is restored if its successor is merged too.
            _apply(draft, {entry: fates.of(entry) for entry in sorted(entries, key=lambda one: one.status)})
            if not change.dry:
                fates.save()
    replace_shadowed(draft)
    _restore_if_dropped(draft)
    if not change.dry:
        needed = {item.event for entry in entries for item in entry.backing()}
        for event in set(list_names(kept_logs(change.home))) & state.consumed.keys() - needed:
            (kept_logs(change.home) / event).unlink(missing_ok=True)


def _apply(draft: Draft, fates: dict[Entry, Fate]) -> None:
    lost: dict[tuple[object, ...], dict[str, str]] = {}
    for entry, fate in fates.items():
        later = draft.state.successor(entry)
        if later is not entry:
            if not (
                later.attributes.branch and _may_be_on_main(fate.outcome, fates.get(later, fate).outcome)
            ):
                continue
            draft.add(Move(entry.id, entry.file, entry.kind, entry.section, by=AGENT, reason=fate.reason))
            draft.add(Shadow(entry.id, later.id, JUDGE, "it was replaced on that branch"))
        if fate.outcome.state == MERGED:
            clear_branch(draft, entry, JUDGE, fate.reason)
        elif not any(one.type == BRANCH for member in entry.family() for one in member.questions):
            work = (entry.project, fate.origin.branch, *(tip.id for tip in fate.outcome.tips[-1:]))
            if reason := _reason_to_ask(fate, clock.to_epoch(draft.run.at)):
                lost.setdefault(work, {})[entry.id] = reason
    for reasons in lost.values():
        # The id is the same on every machine, so two that ask at once make one question.
        first = min(reasons)
        draft.add(Ask(ids.derive(BRANCH, first), BRANCH, tuple(reasons), reasons[first]))


def _restore_if_dropped(draft: Draft) -> None:
    """If one machine answered `merged` and another `dropped`, bring back the entry that was replaced."""
    for entry in [one for one in draft.state.entries.values() if one.shadows and one.status == "replaced"]:
        later = draft.state.successor(entry)
        runs = [run for run, record in later.history if isinstance(record, Move)]
        answers = [one.answer for run in runs[-1:] for one in run.records if isinstance(one, Answer)]
        if later.status == "closed" and "dropped" in answers and not entry.attributes.branch:
            reason = "the branch that replaced it was dropped"
            draft.add(Move(entry.id, entry.file, entry.kind, entry.section, by=AGENT, reason=reason))


def _may_be_on_main(replaced: Outcome, successor: Outcome) -> bool:
    """Whether to restore an entry that unmerged work replaced, on a later branch of the same name."""
    is_other_work = replaced.is_gone and successor.state == OPEN
    return replaced.state == MERGED or (replaced.state == UNKNOWN and is_other_work)


def _reason_to_ask(fate: Fate, now: float) -> str:
    reason = f"The branch {fate.origin.branch} {fate.outcome.evidence}"
    if fate.outcome.is_gone:
        return reason
    days = _IDLE_DAYS if fate.origin.is_local else _IDLE_DAYS_ELSEWHERE
    return f"{reason}. It has had no new work for {days} days" if now - fate.last_active > days * _DAY else ""


def _was_undone(entry: Entry) -> bool:
    """Whether an undo has restored the branch mark after a dream removed it."""
    marks = [(run.command, one.attributes.branch) for run, one in entry.history if isinstance(one, Reword)]
    return ("dream", "") in marks and ("undo", entry.attributes.branch) in marks
