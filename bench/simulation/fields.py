"""Moves that set an entry's other fields. Each value is a mark of its own, which the promises follow."""

from typing import Any

from dreamfold.jobs.change import looking
from dreamfold.memory import clock, layout
from dreamfold.memory.attributes import GUARD_KEYS, NAME_OF_KEY
from dreamfold.memory.events.caller import in_person
from dreamfold.memory.events.item import Item
from dreamfold.memory.events.writing import record_event
from dreamfold.memory.home import Home
from dreamfold.memory.ranks import PERSON

from .agents import LAYERS, say
from .people import edit_entry, get_ready
from .world import FLAGS, MARK, WORD, World, marks_in, marks_of, shared

_CLEARED = {
    "why": "",
    "steps": "",
    "paths": (),
    "cues": (),
    "until": "",
    "pin": False,
    "this_machine": False,
    "guards": (),
    "guard_edits": (),
}


def _values(world: World, text: str, keys: list[str], *, is_persons: bool) -> dict[str, Any]:
    """New values for these keys of an item. A flag is followed by the mark of a cue that is set with it."""

    def mark(key: str) -> str:
        return world.mark(text, NAME_OF_KEY.get(key, key), is_persons=is_persons)

    values: dict[str, Any] = {}
    for key in keys:
        if key == "why":
            values[key] = f"It was agreed with {mark(key)}."
        elif key == "steps":
            values[key] = f"1. Start {mark(key)}.\n2. Stop {mark(key)}."
        elif key == "paths":
            values[key] = (f"{mark(key)}/**",)
        elif key == "until":
            values[key] = mark(key)
        elif key in GUARD_KEYS:
            value = mark("guards")
            values[key] = (f"{value} --force" if key == "guards" else f"{value}/**",)
            if is_persons and values.setdefault("block", world.random.random() < 0.5):
                world.account.marks[f"block {value}"] = world.account.marks[value]
        else:
            values["cues"] = (*values.get("cues", ()), mark(key))
            values |= {} if key == "cues" else {key: True}
    return values


def _some_keys(world: World) -> list[str]:
    return world.random.sample(list(_CLEARED), world.random.choice((1, 1, 2, 3)))


def record_with_fields(world: World) -> None:
    text, layer = world.sentence(), world.random.choice(LAYERS)
    is_persons = world.random.random() < 0.3
    values = _values(world, text, _some_keys(world), is_persons=is_persons)
    if is_persons:
        world.note((text, layer, values))
        world.account.personal.update(WORD.findall(text))
        world.account.events.add(
            record_event(world.home, Item(text, **values), in_person(world.home, layer)).id
        )
    else:
        say(world, text, layer, **values)
    world.dream()


def edit_fields(world: World) -> None:
    """A person sets or clears fields. Often another home changes the same entry before either syncs."""
    get_ready(world)
    if not (entry := world.some_entry()):
        return
    homes = [world.home]
    if world.random.random() < 0.6:
        homes.append(world.random.choice([home for home in world.homes[:2] if home is not world.home]))
        for world.home in homes:
            world.remove_secret()
            world.sync()
    for number, world.home in enumerate(homes):
        get_ready(world)
        if not (own := world.active_entry(entry.id)):
            continue
        if number and world.random.random() < 0.4:
            _speak_against(world, own.id)
            continue
        keys = _some_keys(world)
        is_clearing = world.random.random() < 0.15
        values = (
            {key: _CLEARED[key] for key in keys}
            if is_clearing
            else _values(world, own.text, keys, is_persons=True)
        )
        world.note((world.home.root.name, values))
        world.account.disputed.update(WORD.findall(own.text))
        edit_entry(world, own, values)


def edit_a_field_by_hand(world: World) -> None:
    """Change one value in a file, such as a single step."""
    get_ready(world)
    files = {
        file: data.decode() for file, data in shared(world.home).items() if layout.status_of(file) == "active"
    }
    found = [(file, mark) for file, text in files.items() for mark in MARK.findall(text) if mark[0] == "Q"]
    if not found or not (entry := world.entry_with((chosen := world.random.choice(found))[1])):
        return
    file, old = chosen
    new = world.mark(entry.text, world.account.marks[old].field, is_persons=True)
    world.note((file, old, new))
    # An edit wins over a deletion on another home.
    world.account.disputed.update(WORD.findall(entry.text))
    for flag in (flag for flag in (*FLAGS, "block") if f"{flag} {old}" in world.account.marks):
        world.account.cleared.add(f"{flag} {old}")
    world.account.cleared.add(old)
    world.save(world.home.path(file), files[file].replace(old, new))


def speak_against_fields(world: World) -> None:
    get_ready(world)
    if entry := world.some_entry():
        _speak_against(world, entry.id)


def _speak_against(world: World, entry_id: str) -> None:
    """An agent repeats, updates or ends an entry, with other values. What a person set must stay."""
    if not (entry := world.active_entry(entry_id)):
        return
    persons = {
        mark
        for mark in marks_of(entry)
        if mark in world.account.marks and world.account.marks[mark].is_persons
    }
    persons &= _briefable_marks(world.home)
    cleared = [name for name in ("pinned", "cues", "until", "guards") if entry.set_by.get(name) == PERSON]
    cleared = [name for name in cleared if not getattr(entry.attributes, name)]
    if not (persons or cleared or world.account.personal.intersection(WORD.findall(entry.text))):
        return
    way = world.random.choice(("repeat", "repeat", "end", "supersede"))
    guards = {"guards": ("agent says",), "block": True} if world.random.random() < 0.3 else {}
    fields: dict[str, dict[str, Any]] = {
        "repeat": {"why": "It seemed best.", "cues": ("as an agent says",), "pin": True, **guards},
        "end": {"until": clock.shift(world.now(), hours=-1), "at": clock.shift(world.now(), hours=-2)},
        "supersede": {"supersedes": [entry.id], "pin": True, **guards},
    }
    text = world.sentence() if way == "supersede" else entry.text
    if way == "supersede":
        world.account.outdated.append((entry.text, text))
    else:
        # A repeat that says more than a person's entry is an entry of its own, which outlasts the person's.
        world.account.disputed.update(WORD.findall(text))
        world.account.repeated.add(text)
        # A repeat without a scope widens the scope that an agent gave.
        if entry.set_by.get("paths") != PERSON:
            world.account.cleared |= set(MARK.findall(str(entry.attributes.paths))) - persons
        if entry.set_by.get("machine") != PERSON:
            world.account.cleared |= {one for one in marks_of(entry) if one.startswith("machine ")} - persons
    if way == "end":
        # An agent may change an agent's end date.
        world.account.cleared |= {entry.attributes.until[:10]} - persons
    if way == "supersede":
        # An agent may replace an agent's words, as long as the person's values pass on.
        world.account.note_rewording(entry.text, text)
        world.account.removed.update(set(WORD.findall(entry.text)) - world.account.personal)
    say(world, text, entry.project, kind=entry.kind, **fields[way])
    world.dream()
    lost = persons - _briefable_marks(world.home)
    assert not lost, f"an agent's {way} took a person's {lost} out of the active memory"
    state = looking(world.home).state
    assert not any("block: agent says" in one.attributes.guards for one in state.entries.values())
    now = state.successor(state.entries[entry_id]).attributes
    assert not any(getattr(now, name) for name in cleared), f"an agent's {way} set one of {cleared} again"


def _briefable_marks(home: Home) -> set[str]:
    return marks_in(home, statuses=("active",))
