"""Recording: remember, wrap up and relate. They only create files, and take no lock."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ..memory import clock, limits
from ..memory.errors import InputError
from ..memory.events.event import Event
from ..memory.events.relations import VERDICTS, Relation, write_relation
from ..memory.events.runtime import detect_agent, detect_session
from ..memory.events.writing import new_event, write_events
from ..memory.home import Home
from ..memory.layout import Layer
from ..memory.projects.detect import detect_project
from ..memory.projects.typed_name import choose_project
from ..memory.recall.beliefs import Recall
from ..memory.recall.similar import similar_by_meaning, similar_by_words
from ..memory.recall.view import View
from ..memory.secrets import MASK
from ..memory.statement import noise
from ..memory.wording import shorten

KEYS = (
    "text",
    "kind",
    "why",
    "project",
    "org",
    "agent",
    "session",
    "at",
    "ref",
    "supersedes",
    "closes",
    "until",
    "detail",
)
_MOST_COMPARED = 1000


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
            for event in self.events
        ]
        return {"events": events}


def remember(home: Home, text: str, *, cwd: Path | None = None, **fields: object) -> Recorded:
    """Record one statement. `fields` are the other `KEYS`."""
    recorder = _Recorder(home, cwd, {})
    [event] = write_events(home, [recorder.event({"text": text, **fields}, key=clock.now())], are_new=True)
    similar = similar_by_words(recorder.recall(event.project), event)
    return Recorded([event], {event.id: similar}, recorder.warnings)


def wrap_up(
    home: Home,
    items: Sequence[object],
    *,
    project: str | None = None,
    agent: str | None = None,
    session: str | None = None,
    cwd: Path | None = None,
) -> Recorded:
    """Record many statements, or none if one is bad. The same batch again adds nothing."""
    if len(items) > limits.BATCH_ITEMS:
        raise InputError(f"the batch has {len(items):,} items, and the limit is {limits.BATCH_ITEMS:,}")
    recorder, events = _Recorder(home, cwd, {"project": project, "agent": agent, "session": session}), []
    for number, item in enumerate(items, 1):
        try:
            events.append(recorder.event({"text": item} if isinstance(item, str) else item))
        except InputError as error:
            hint = "; ".join(filter(None, (error.hint, "nothing was recorded")))
            raise InputError(f"item {number}: {error.message}", hint) from None
    compared = events if len(events) <= _MOST_COMPARED else []
    # What is related is looked up as the memory stood before the batch.
    recalls = {layer: recorder.recall(layer) for layer in {event.project for event in compared}}
    events = write_events(home, events)
    return Recorded(events, similar_by_meaning(home, compared, recalls), recorder.warnings)


def relate(home: Home, event_id: str, verdict: str, target: str) -> Relation:
    """Leave the recording agent's verdict for the next dream."""
    if verdict not in VERDICTS:
        raise InputError(f'"{verdict}" is not a verdict', f"the verdicts are {', '.join(VERDICTS)}")
    recall = Recall(home.require())
    for any_id in (event_id, target):
        _require_known(recall, any_id)
    if event_id == target:
        raise InputError("an event cannot be related to itself", "the last id is that of the similar entry")
    waiting = next((event.id for event in recall.events if event.id.startswith(event_id)), event_id)
    relation = Relation(waiting, verdict, target)
    write_relation(home, relation)
    return relation


class _Recorder:
    def __init__(self, home: Home, cwd: Path | None, defaults: Mapping[str, str | None]) -> None:
        self._home, self._cwd = home.require(), cwd
        self._defaults = {"agent": detect_agent(), "session": detect_session() or ""}
        self._defaults |= {key: value for key, value in defaults.items() if value}
        self._projects: dict[str, Layer] = {}
        self._recalls: dict[Layer, Recall] = {}
        self._earlier: set[str] = set()
        self.warnings: list[str] = []

    def recall(self, layer: Layer) -> Recall:
        if layer not in self._recalls:
            self._recalls[layer] = Recall(self._home, [layer, None])
        return self._recalls[layer]

    def event(self, item: object, key: str = "") -> Event:
        given = _checked(item)
        links = {name: self._links(name, given.pop(name, [])) for name in ("supersedes", "closes")}
        is_org = str(given.pop("org", "")).lower() in ("true", "yes", "1")
        fields = self._defaults | {name: _text(name, value) for name, value in given.items()}
        event = new_event(
            fields.get("text", ""),
            kind=fields.get("kind", "fact"),
            project=None if is_org else self._project(fields.get("project", "")),
            agent=fields["agent"],
            session=fields["session"],
            why=fields.get("why", ""),
            ref=fields.get("ref", ""),
            detail=fields.get("detail", ""),
            at=clock.parse(fields["at"]) if "at" in fields else "",
            until=clock.parse(fields["until"], end_of_day=True) if "until" in fields else "",
            supersedes=links["supersedes"],
            closes=links["closes"],
            key=key,
        )
        self._earlier.add(event.id)
        if MASK in event.text + event.why and MASK not in fields["text"] + fields.get("why", ""):
            self.warnings.append(f'a secret was masked in "{shorten(event.text, 60)}"')
        if (reason := noise(event.text)) and not event.closes:
            self.warnings.append(f'the dream will skip "{shorten(event.text, 60)}": {reason}')
        return event

    def _project(self, name: str) -> Layer:
        if name not in self._projects:
            self._projects[name] = choose_project(self._home, name, self.warnings) if name else self._detect()
        return self._projects[name]

    def _detect(self) -> Layer:
        project = detect_project(self._home, self._cwd or Path.cwd(), claim=True)
        if project is None:
            self.warnings.append("this folder belongs to no project, so this goes to the org; see --project")
        return project

    @cached_property
    def _everything(self) -> Recall:
        return Recall(self._home)

    def _links(self, name: str, value: object) -> list[str]:
        parts = (
            [_text(name, part) for part in value] if isinstance(value, list | tuple) else [_text(name, value)]
        )
        links = " ".join(parts).replace(",", " ").split()
        for link in links:
            if link not in self._earlier:
                _require_known(self._everything, link)
        return links


def _checked(item: object) -> dict[str, object]:
    if not isinstance(item, Mapping):
        raise InputError('it must be a mapping such as {"text": "..."}')
    given = {str(key).strip().lower(): value for key, value in item.items()}
    for key in given.keys() - KEYS:
        raise InputError(f'"{key}" is not a key of an item', f"the keys are {', '.join(KEYS)}")
    if given.get("text") is None:
        raise InputError('it has no "text"')
    return {key: value for key, value in given.items() if value not in (None, "", "null", "~")}


def _text(name: str, value: object) -> str:
    if isinstance(value, Mapping | list | tuple | bool):
        raise InputError(f'its "{name}" must be text')
    return str(value)


def _require_known(recall: Recall, any_id: str) -> None:
    if recall.resolve(any_id) is None:
        raise InputError(
            f'there is no entry or event "{any_id}"', "`dreamfold search` and `list` show the ids"
        )
