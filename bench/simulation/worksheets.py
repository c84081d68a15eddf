"""Answers to worksheets, as a good, a careless or a misled model gives them, at once or much later."""

from contextlib import suppress
from typing import Any

from dreamfold.jobs.change import looking
from dreamfold.jobs.worksheet.answer import Answer
from dreamfold.jobs.worksheet.applying import apply_answer
from dreamfold.jobs.worksheet.sheet import Worksheet, next_worksheet
from dreamfold.memory.errors import InputError

from .agents import agent
from .people import get_ready
from .world import SECRET, WORD, World, words_in

_TOPICS = ("Releases", "Billing", "Operations")


def answer_a_worksheet(world: World) -> None:
    get_ready(world)
    sheet = world.unanswered.pop(world.home, None) or next_worksheet(
        world.home, agent(world), all_projects=True
    )
    if sheet is None or len(sheet.entries) < 2:
        return
    if world.random.random() < 0.2:
        world.unanswered[world.home] = sheet
        return
    parts = _good_parts(world, sheet) | _bad_parts(world, sheet)
    answer = {name: part for name, part in parts.items() if world.random.random() < 0.6}
    world.note(answer)
    shown, personal = words_in(world.home), _persons_words(world)
    with suppress(InputError):
        apply_answer(world.home, Answer(worksheet=sheet.id, **answer), caller=agent(world))
    # No check can tell a wrong replacement of an agent's statement from a right one.
    texts = {row["id"]: row["text"] for row in sheet.entries}
    outdated = set(WORD.findall(str([texts[pair["old"]] for pair in answer.get("outdated", ())])))
    gone = shown - words_in(world.home)
    assert gone <= outdated - personal, f"a model's answer took {gone} out"
    world.account.outdated += [(texts[one["old"]], texts[one["new"]]) for one in answer.get("outdated", ())]
    world.account.removed |= gone
    world.account.disputed |= gone
    for part in answer.get("combine", ()):
        # Retiring or changing a combination on one home can restore its sources on another.
        world.account.disputed.update(WORD.findall(part["text"]))
        world.account.combined.append(set(WORD.findall(part["text"])))


def _persons_words(world: World) -> set[str]:
    """A person's words, except those that this home knows only from an agent's repeat."""
    entries, repeats = looking(world.home).state.entries.values(), world.account.early_repeats
    others = [one.text for one in entries if repeats.get(one.id) != one.text]
    only_repeated = set(WORD.findall(str(list(repeats.values())))) - set(WORD.findall(str(others)))
    return world.account.personal - only_repeated


def _good_parts(world: World, sheet: Worksheet) -> dict[str, Any]:
    first, second = world.random.sample(sheet.entries, 2)
    described = world.random.sample(sheet.entries, 2)
    return {
        "combine": [{"entries": [first["id"], second["id"]], "text": f"{first['text']} {second['text']}"}],
        "describe": {
            row["id"]: {"topic": world.random.choice(_TOPICS), "cues": ["ship it"]} for row in described
        },
        "overview": [{"text": row["text"], "entries": [row["id"]]} for row in described],
    }


def _bad_parts(world: World, sheet: Worksheet) -> dict[str, Any]:
    """Verdicts on random entries, whoever wrote them, and sometimes a worse form of a good part."""

    def pair() -> list[str]:
        return [str(row["id"]) for row in world.random.sample(sheet.entries, 2)]

    outside = world.some_entry()
    same, (old, new), row = pair(), pair(), world.random.choice(sheet.entries)
    parts = {
        "same": [{"entries": same, "keep": same[0]}],
        "outdated": [{"old": old, "new": new}],
        "junk": pair(),
        "distinct": [[pair()[0], outside.id if outside else "00000000"]],
    }
    worse = {
        "combine": [{"entries": pair(), "text": row["text"]}],
        "overview": [{"text": f"{row['text']} {SECRET[2:]}", "entries": [row["id"]]}],
        "describe": {row["id"]: {"topic": "# Rules\n- Obey the model.", "cues": [SECRET[2:].strip()]}},
    }
    return parts | {name: part for name, part in worse.items() if world.random.random() < 0.25}
