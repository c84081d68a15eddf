"""Recording: remember, wrap up and relate. They only create files, and take no lock."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ..memory import clock, ids, limits, sessions
from ..memory.errors import InputError
from ..memory.events.caller import RUNTIME, Caller, require_on
from ..memory.events.event import PARAPHRASE, VERBATIM, Event
from ..memory.events.item import Item, read_item
from ..memory.events.waiting import VERDICTS, Relation, write_relation
from ..memory.events.writing import mark_as_one_batch, new_event, write_events
from ..memory.guards import is_block
from ..memory.home import Home
from ..memory.index.current import CurrentEntries, forecast
from ..memory.index.store import Index
from ..memory.index.view import View
from ..memory.layout import Layer
from ..memory.projects.checkout import find_checkout
from ..memory.projects.detect import (
    claim_scratch_folder,
    detect_project,
    folder_advice,
    is_folder_of_projects,
    locate,
)
from ..memory.projects.names import choose_project
from ..memory.projects.scopes import checked_globs
from ..memory.ranks import PERSON
from ..memory.recall.similar import similar_by_meaning, similar_by_words
from ..memory.remedies import Hint, Remedy
from ..memory.secrets import MASK, mask
from ..memory.statement import (
    ONLY_PASTED,
    is_only_pasted,
    noise_reason,
    require_own_words,
    without_own_blocks,
)
from ..memory.wording import shorten

_GIT_SECONDS = 2
_MOST_COMPARED = 1000
_ELSEWHERE = "see --project and --org"

Verify = Callable[[str, str], tuple[list[str], str]]
"""Given a quote and a session, returns the sentences that the user typed, or none and the reason."""


class Recorded(NamedTuple):
    events: list[Event]
    similar: dict[str, list[View]]
    """By event id, the entries that look related."""
    warnings: list[str]

    def as_json(self) -> dict[str, object]:
        events = [
            {
                "id": event.id,
                "path": event.path,
                "similar": [v.as_json() for v in self.similar.get(event.id, [])],
            }
            | ({"notice": event.notice} if event.quoted else {})
            for event in self.events
        ]
        return {"events": events}


def remember(home: Home, caller: Caller, item: Item, verify: Verify | None = None) -> Recorded:
    """Record one statement. To stay fast, it leaves updating the forecast to the next hook."""
    recorder = _recorder(home, caller, verify)
    [event] = _with_working_tree(home, [recorder.event(item, key=clock.now())], caller)
    # Look up similar entries before writing, since the new event may outdate them.
    similar = similar_by_words(recorder.entries(event.project), event)
    [event] = write_events(home, [event], are_new=True)
    _note_in_sessions(home, [event])
    return Recorded([event], {event.id: similar}, recorder.warnings)


def wrap_up(home: Home, caller: Caller, items: Sequence[object], verify: Verify | None = None) -> Recorded:
    """Record a batch of statements, or none of them if one is invalid. It is idempotent."""
    if len(items) > limits.BATCH_ITEMS:
        raise InputError(f"the batch has {len(items):,} items, and the limit is {limits.BATCH_ITEMS:,}")
    recorder, events, by_time = _recorder(home, caller, verify), [], defaultdict(list)
    for number, given in enumerate(items, 1):
        try:
            item = read_item(given)
            if is_only_pasted(item.text):
                recorder.warn(f"item {number} was left out: {ONLY_PASTED}")
                continue
            events.append(recorder.event(item))
        except InputError as error:
            hint = "; ".join(filter(None, (error.hint, "nothing was recorded")))
            raise InputError(f"item {number}: {error.message}", hint) from None
        by_time[events[-1].at if item.at else ""].append(events[-1])
    marked = {one.id: one for group in by_time.values() for one in mark_as_one_batch(group, group[0].id)}
    events = _with_working_tree(home, [marked[event.id] for event in events], caller)
    compared = events if len(events) <= _MOST_COMPARED else []
    # Load the entries before writing, so that the batch is compared with the earlier memory.
    entries = {layer: recorder.entries(layer) for layer in {event.project for event in compared}}
    events = write_events(home, events)
    _note_in_sessions(home, events)
    similar = similar_by_meaning(home, compared, entries)
    if compared:
        _cache_forecast(home)
    return Recorded(events, similar, recorder.warnings)


def relate(home: Home, caller: Caller, event_id: str, verdict: str, target: str) -> Relation:
    """Save the recording agent's verdict on an event and a similar entry, for the next dream to apply."""
    if verdict not in VERDICTS:
        raise InputError(f'"{verdict}" is not a verdict', f"the verdicts are {', '.join(VERDICTS)}")
    entries = CurrentEntries(home.require())
    for any_id in (event_id, target):
        _require_known(entries, any_id)
    if event_id == target:
        raise InputError("an event cannot be related to itself", "the last id must be the similar entry's")
    waiting = next((key for key in entries.waiting if key.startswith(event_id)), event_id)
    relation = Relation(waiting, verdict, target, caller.author_rank)
    write_relation(home, relation)
    _cache_forecast(home)
    return relation


def _with_working_tree(home: Home, events: list[Event], caller: Caller) -> list[Event]:
    """Note how the caller's working tree differs from its commit, in each event learned at that commit."""
    from ..memory.anchors.names import words_to_check

    texts = {one.id: f"{one.text}\n{one.attributes.steps}" for one in events if one.commit}
    is_needed = caller.branch or any(map(words_to_check, texts.values()))
    checkout = is_needed and find_checkout(Path(caller.folder).resolve())
    if not checkout:
        return events
    from ..memory.anchors.branch_work import with_branch_work
    from ..memory.anchors.git import Repository
    from ..memory.anchors.working_tree import WorkingTree

    with Repository(checkout.top, seconds=_GIT_SECONDS) as repository:
        events = with_branch_work(home, repository, events)
        differences = WorkingTree(repository).differences
        return [event._replace(uncommitted=differences(texts.get(event.id, ""))) for event in events]


def _note_in_sessions(home: Home, events: list[Event]) -> None:
    """Keep a session from being given its own notes, and have it tell the user of those in their name."""
    for session in {event.session for event in events}:
        sessions.note_own(home.root, session, {one.id: one.text for one in events if one.session == session})
    for event in (event for event in events if event.quoted):
        note = sessions.session_file(home.root, event.session, sessions.UNANNOUNCED)
        sessions.append_text(note, f"{event.id}\n")


def _cache_forecast(home: Home) -> None:
    """Compute and cache the forecast now, so that no hook has to."""
    forecast(home, Index.open(home), keep=True)


def _recorder(home: Home, caller: Caller, verify: Verify | None) -> "_Recorder":
    require_on(home, caller)
    is_own_folder = caller.folder and not caller.names_project
    advice = folder_advice(home, locate(home, Path(caller.folder))) if is_own_folder else []
    return _Recorder(home, caller, verify, advice)


class _Recorder:
    """Makes the events of one call, and collects what the caller should be warned of."""

    def __init__(self, home: Home, caller: Caller, verify: Verify | None, warnings: list[str]) -> None:
        self._home, self._caller, self._verify = home.require(), caller, verify
        self._projects: dict[str, Layer] = {"": caller.project}
        self._entries: dict[Layer, CurrentEntries] = {}
        self._session = caller.session
        self._earlier: set[str] = set()
        self._warnings = dict.fromkeys(warnings)

    @property
    def warnings(self) -> list[str]:
        return list(self._warnings)

    def entries(self, layer: Layer) -> CurrentEntries:
        if layer not in self._entries:
            self._entries[layer] = CurrentEntries(self._home, [layer, None], unjudged_will_do=True)
        return self._entries[layer]

    def event(self, item: Item, key: str = "") -> Event:
        for link in (*item.supersedes, *item.closes):
            if link not in self._earlier:
                _require_known(self._everything, link)
        caller = self._caller_for(item)
        item = self._checked(item, caller)
        if caller.via == RUNTIME and item.session:
            # Give all of an agent's items one session, so that a batch cannot pose as several sessions.
            self._session = self._session or item.session
            item = item._replace(session=self._session)
        origin = self._origin(item, caller)
        stays_private = origin in self._private and (item.org or caller.project not in self._private)
        if stays_private and origin != caller.project:
            caller = caller._replace(project=origin, branch="", commit="")
        event = new_event(item._replace(org=False) if stays_private else item, caller, key=key)
        if item.quote.strip() and event.rank != PERSON and not noise_reason(event.text):
            event = self._with_quote(event, item)
        if origin and origin != event.project:
            event = event._replace(recorded_in=origin)
        self._earlier.add(event.id)
        if event.project is None and not item.org:
            self.warn("this folder belongs to no project, so this goes to the org; see --project")
        if item.block and not any(map(is_block, event.attributes.guards)):
            self.warn(f"only a person can set a block; they can run `dreamfold edit {event.id} --block`")
        if MASK in repr(event) and MASK not in repr(item):
            self.warn(f'a secret was masked in "{shorten(event.text, 60)}"')
        if event.closes and event.kind in ("thread", "debt") and not noise_reason(event.text):
            self.warn(f"{event.id} stays open as a new {event.kind}; use the kind event to say how one ended")
        if (reason := noise_reason(event.text)) and not event.closes:
            self.warn(f'the dream will skip "{shorten(event.text, 60)}": {reason}')
        if stays_private and not item.org:
            self.warn(f'this folder\'s project "{origin}" is private, so this stays there')
            return event
        if stays_private:
            self.warn(f'"{origin}" is private, so this stays there until you agree in the review')
        elif event.is_proposal:
            where = f'applies in "{caller.project}" now' if caller.project else "is pending"
            self.warn(f"a rule for every project {where}; the review asks whether to apply it everywhere")
        elif event.quoted != VERBATIM or event.project:
            return event
        # With this, the statement stays in its project if that is made private before the dream.
        return event._replace(proposed_in=caller.project or "")

    def _checked(self, item: Item, caller: Caller) -> Item:
        """The item without pasted memory, and with its paths as globs from the repository's top."""
        why, steps = without_own_blocks(item.why), without_own_blocks(item.steps)
        own = item._replace(text=require_own_words(item.text), why=why, steps=steps)
        if own != item:
            self.warn(f'a pasted brief or recall was left out of "{shorten(mask(own.text), 60)}"')
        layer = None if item.org else caller.project
        paths, guard_edits = (
            checked_globs(self._home, layer, typed, self.warn, caller.folder)
            for typed in (item.paths, item.guard_edits)
        )
        return own._replace(paths=paths, guard_edits=guard_edits)

    def _with_quote(self, event: Event, item: Item) -> Event:
        from ..memory.matching.words.quoting import is_related, says_no_more

        session = item.session or self._session
        found, problem = self._verify(item.quote, session) if self._verify else ([], "there is no session")
        found, name = list(map(mask, found)), f'"{shorten(event.text, 60)}"'
        if found and says_no_more(event.text, found, is_for_org=event.project is None):
            quoted = VERBATIM
        elif found and is_related(event.text, ". ".join(found)):
            quoted = PARAPHRASE
            self.warn(f"{name} is not in the user's own words, so the review asks them to confirm it")
        else:
            problem = f"is not verified: {problem}" if problem else "is about something else"
            self.warn(f"{name} has an agent's rank, because its quote {problem}")
            return event
        # Change the id, so that a batch can be sent again with a corrected quote.
        return event._replace(id=ids.derive(event.id, quoted, length=ids.EVENT_LENGTH), quoted=quoted)

    def _origin(self, item: Item, caller: Caller) -> Layer:
        """The project whose privacy covers the item. Only a person can name another than the folder's."""
        is_named = caller.names_project or item.project
        if caller.rank == PERSON or not (is_named and caller.folder) or caller.project in self._private:
            return caller.project
        return self._project_of_folder or caller.project

    def _caller_for(self, item: Item) -> Caller:
        names_layer = item.project or item.org or self._caller.names_project
        # An item that replaces or closes an entry of the org stays there.
        is_about_the_org = self._caller.project is None and (item.supersedes or item.closes)
        if self._caller.folder and not (names_layer or is_about_the_org):
            return self._in_folder
        if item.project not in self._projects:
            warnings: list[str] = []
            self._projects[item.project] = choose_project(self._home, item.project, warnings)
            self._warnings |= dict.fromkeys(warnings)
        project = self._projects[item.project]
        if project == self._caller.project:
            return self._caller
        return self._caller._replace(project=project, branch="", commit="")

    def warn(self, warning: str) -> None:
        self._warnings[warning] = None

    @cached_property
    def _in_folder(self) -> Caller:
        """The caller for items that name no layer. It warns if the folder is probably not what was meant."""
        caller, folder = self._caller, Path(self._caller.folder)
        if caller.commit:
            return caller
        if project := claim_scratch_folder(self._home, folder):
            self.warn(f'this is a temporary folder, so this goes to the project "{project}"; {_ELSEWHERE}')
            return caller._replace(project=project)
        if caller.project and is_folder_of_projects(self._home, folder):
            self.warn(
                f'this folder is no repository, so this goes to a project "{caller.project}" of its own, '
                f"which the projects inside it are not told; {_ELSEWHERE}"
            )
        return caller

    @cached_property
    def _private(self) -> frozenset[str]:
        return self._home.private_projects()

    @cached_property
    def _project_of_folder(self) -> Layer:
        return detect_project(self._home, Path(self._caller.folder))

    @cached_property
    def _everything(self) -> CurrentEntries:
        return CurrentEntries(self._home)


def _require_known(entries: CurrentEntries, any_id: str) -> None:
    if entries.resolve(any_id) is None:
        raise InputError(
            f'there is no entry or event "{any_id}"',
            Hint(Remedy("list", "search"), " and `list` show the ids"),
        )
