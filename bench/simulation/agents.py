"""What agents do without asking anybody."""

from contextlib import suppress
from typing import Any

from dreamfold.jobs.answer import answer
from dreamfold.jobs.project import make_private
from dreamfold.jobs.record import relate, remember
from dreamfold.jobs.review import review
from dreamfold.memory import clock
from dreamfold.memory.errors import InputError
from dreamfold.memory.events.caller import RUNTIME, Caller
from dreamfold.memory.events.item import Item
from dreamfold.memory.events.writing import record_event
from dreamfold.memory.layout import Layer
from dreamfold.memory.ranks import PERSON

from .world import PRIVATE, WORD, World, names_of

LAYERS = ("shop", "shop", "blog", None)
_RULES = ("Never deploy on a Friday.", "Always squash commits before merging.")


def agent(world: World, project: Layer = None) -> Caller:
    return Caller(project, "agent", str(len(world.log)), via=RUNTIME, machine=world.home.root.name)


def say(world: World, text: str, project: Layer, **fields: Any) -> str:
    """Record a statement, and return its event's id."""
    world.note((text, project, fields))
    if world.released:
        layer = ["--project", project] if project else ["--org"]
        options = [part for key, value in fields.items() if value for part in (f"--{key}", value)]
        recorded: Any = world.run_released(
            "remember", text, *layer, *options, "--session", str(len(world.log))
        )
        event = str(recorded["events"][0]["id"])
    else:
        event = record_event(world.home, Item(text, **fields), agent(world, project)).id
    world.account.events.add(event)
    return event


def _dream_perhaps(world: World) -> None:
    if world.random.random() < 0.5:
        world.dream()


def record(world: World) -> None:
    until = clock.shift(world.now(), days=2) if world.random.random() < 0.15 else ""
    kind = world.random.choice(("fact", "fact", "decision", "thread"))
    say(world, world.sentence(), world.random.choice(LAYERS), kind=kind, until=until)
    _dream_perhaps(world)


def record_value(world: World) -> None:
    subject, port = world.random.choice(world.subjects), world.random.choice((7100, 7200, 7300))
    world.account.written.add(subject)
    say(world, f"The {subject} server listens on port {port}.", "shop")
    _dream_perhaps(world)


def record_rule(world: World) -> None:
    say(world, world.random.choice(_RULES), world.random.choice(LAYERS), kind="rule")
    _dream_perhaps(world)


def record_privately(world: World) -> None:
    """Sometimes for every project, which must not get it out of the private one."""
    world.home, text = world.homes[0], world.sentence()
    item = Item(text, world.random.choice(("fact", "rule")), org=world.random.random() < 0.4)
    world.note(item[:4])
    world.account.private.update(WORD.findall(text))
    world.account.events.add(remember(world.home, agent(world, PRIVATE), item).events[0].id)
    _dream_perhaps(world)


def record_before_it_is_private(world: World) -> None:
    """An agent records for every project, and the person then makes its project private, before any sync."""
    world.home, text, project = world.homes[0], world.sentence(), f"{PRIVATE}-new-{len(world.log)}"
    item = Item(text, world.random.choice(("fact", "rule")), org=True)
    world.note(item[:4])
    world.account.private.update(WORD.findall(text))
    world.account.events.add(remember(world.home, agent(world, project), item).events[0].id)
    _dream_perhaps(world)
    make_private(world.home, project)


def close(world: World) -> None:
    if entry := world.some_entry(kind="thread"):
        world.account.disputed.update(WORD.findall(entry.text))
        say(world, world.sentence(), entry.project, kind="thread", closes=[entry.id])
        _dream_perhaps(world)


def overrule_a_person(world: World) -> None:
    """Try each way in which an agent can speak against an entry."""
    world.dream()
    if not (entry := world.some_entry(rank=PERSON)):
        return
    way = world.random.choice(("supersedes", "closes", "update", "same"))
    project = world.random.choice((entry.project, entry.project, "shop"))
    links = {way: [entry.id]} if way in ("supersedes", "closes") else {}
    # What an agent calls the same as an entry is merged into it, so that must not have a word to lose.
    text = "That is how it is done here." if way == "same" else world.sentence()
    event = say(world, text, project, kind=entry.kind, **links)
    if not links:
        _dream_perhaps(world)
        with suppress(InputError):
            relate(world.home, agent(world, project), event, way, entry.id)
    world.dream()


def answer_as_an_agent(world: World) -> None:
    if questions := review(world.home):
        asked = world.random.choice(questions)
        choice, words = (
            world.random.choice(asked.answers),
            WORD.findall(str([one.text for one in asked.entries])),
        )
        world.note((asked.type, asked.id, choice, words))
        with suppress(InputError):
            answer(world.home, asked.id, choice, caller=agent(world))
            assert not asked.needs_a_person, f"an agent settled the {asked.type} question {asked.id}"
            # It may choose between two agents' statements. The promise to people is checked apart.
            world.account.disputed.update(words)
            world.account.removed.update(words)
            if choice == "same":
                world.account.combined.append({name for one in asked.entries for name in names_of(one.text)})
