"""What people do: with commands, in the files, and on the git host."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from dreamfold.jobs.answer import answer
from dreamfold.jobs.change import looking
from dreamfold.jobs.correct import Corrected, edit, forget, promote
from dreamfold.jobs.correct.purge import EARLIER_VALUE, purge
from dreamfold.jobs.dream import dream
from dreamfold.jobs.project import rename
from dreamfold.jobs.review import review
from dreamfold.jobs.undo import bring_back, undo
from dreamfold.memory import ids, layout
from dreamfold.memory.attributes import EDITABLE_KEYS, GUARD_KEYS, NAME_OF_KEY
from dreamfold.memory.curated.generated_blocks import has_block
from dreamfold.memory.errors import InputError
from dreamfold.memory.events.caller import in_person
from dreamfold.memory.events.item import Item
from dreamfold.memory.events.writing import record_event
from dreamfold.memory.home import Home
from dreamfold.memory.index.view import shown_views
from dreamfold.memory.ledger.entries import DROPPED, EVERYWHERE, USER_FIELDS, Entry, wording_of
from dreamfold.memory.ledger.erase import wordings_of

from .agents import LAYERS, say
from .world import LIST_ITEM, WORD, World, curated, git, names_of, shared, words_in


def get_ready(world: World) -> None:
    world.remove_secret()
    world.dream()


def _command(world: World, job: Callable[..., Corrected], *arguments: str, **options: Any) -> bool:
    """Run a correction. It is sometimes regretted at once; returns whether it stands."""
    world.note((job.__name__, *arguments))
    is_regretted = job is not undo and world.random.random() < 0.3
    before, run = _beliefs(world.home) if is_regretted else set(), None
    with world.deliberately(world.home):
        run = job(world.home, *arguments, **options).report.run
    if run and is_regretted:
        world.note("undone")
        with world.deliberately(world.home):
            assert undo(world.home).report.run
        after = _beliefs(world.home)
        assert after == before, f"undoing {job.__name__} did not restore {after ^ before}"
        world.account.disputed.update(WORD.findall(str(before)))
    return bool(run) and not is_regretted


def edit_entry(world: World, entry: Entry, values: dict[str, Any]) -> None:
    """Edit the fields with these keys of an item. No other field may change."""
    attributes = {key: value for key, value in values.items() if key in EDITABLE_KEYS}
    _command(world, edit, entry.id, text=values.get("text"), why=values.get("why"), attributes=attributes)
    changed = wording_of(looking(world.home).state.entries[entry.id]).differences(wording_of(entry))
    edited = {"guards" if key in GUARD_KEYS else NAME_OF_KEY.get(key, key) for key in values}
    others = set(changed).intersection(USER_FIELDS) - edited
    assert not others, f"an edit of {list(values)} also changed {others}"


def _beliefs(home: Home) -> set[tuple[object, ...]]:
    views = shown_views(looking(home).state)
    return {(one.id, one.text, one.why, one.attributes, one.project, one.status, one.rank) for one in views}


def record_in_person(world: World) -> None:
    text, kind = world.sentence(), world.random.choice(("fact", "rule", "thread"))
    caller = in_person(world.home, world.random.choice(LAYERS))
    world.note((text, kind, caller.project))
    world.account.personal.update(WORD.findall(text))
    world.account.events.add(record_event(world.home, Item(text, kind), caller).id)


def answer_in_person(world: World) -> None:
    get_ready(world)
    if questions := review(world.home):
        asked = world.random.choice(questions)
        choice, words = (
            world.random.choice(asked.answers),
            WORD.findall(str([one.text for one in asked.entries])),
        )
        world.account.disputed.update(words)
        if (asked.type, choice) == (EVERYWHERE, "accept"):
            world.account.private.difference_update(words)
        if (asked.type, choice) == (DROPPED, "accept"):
            world.account.dropped.update(words)
        if choice == "same":
            world.account.combined.append({name for one in asked.entries for name in names_of(one.text)})
        world.note((asked.type, words))
        _command(world, answer, asked.id, choice)


def reword(world: World) -> None:
    get_ready(world)
    if entry := world.some_entry():
        text = world.sentence()
        world.account.note_rewording(entry.text, text)
        world.account.personal.update(WORD.findall(text))
        world.note(text)
        edit_entry(world, entry, {"text": text})


def retire(world: World) -> None:
    get_ready(world)
    if entry := world.some_entry():
        _command(world, forget, entry.id)


def raise_to_the_org(world: World) -> None:
    get_ready(world)
    if entry := world.some_entry():
        world.account.disputed.update(WORD.findall(entry.text))
        _command(world, promote, entry.id)


def revive(world: World) -> None:
    get_ready(world)
    if entry := world.some_entry(status=world.random.choice(("forgotten", "replaced", "closed"))):
        world.account.disputed.update(WORD.findall(entry.text))
        _command(world, bring_back, entry.id)


def rename_a_project(world: World) -> None:
    get_ready(world)
    names = world.random.sample(("shop", "store", "blog"), 2)
    _command(world, rename, *names, merge=world.random.random() < 0.3)


def erase(world: World) -> None:
    """A repeat of the statement may be waiting, here or on another machine."""
    get_ready(world)
    if not (entry := world.some_entry()):
        return
    here = world.home
    repeating = world.random.sample(world.homes, world.random.choice((0, 1, 1, 2)))
    # An agent that said a private statement outside its project would itself be sharing it.
    for home in repeating if world.account.private.isdisjoint(WORD.findall(entry.text)) else ():
        world.home = home
        world.account.repeated.add(entry.text)
        repeat = say(world, entry.text, entry.project, kind=entry.kind)
        world.account.events.remove(repeat)
        world.account.early_repeats[repeat[: ids.ENTRY_LENGTH]] = entry.text
    world.home = here
    with world.deliberately(here):
        purged = purge(here, entry.id)
    world.note((entry.id, [copy.text for copy in purged.copies]))
    # A combination is erased with any one of its sources. The other sources stay.
    entries = looking(here).state.entries.values()
    combinations = {one.id for one in entries if one.sources}
    copies = [one for one in purged.copies if one.id not in combinations]
    words = WORD.findall(str([(one.text, one.earlier_wordings) for one in copies]))
    elsewhere = WORD.findall(str([wordings_of(one) for one in entries if one.project != entry.project]))
    left = words_in(here).union(elsewhere).intersection(words) & world.account.imported
    # A line that was imported into another project, under other headings, is reported instead of erased.
    assert not left or any(not one.place.startswith("/") for one in purged.remains), f"{left} is not reported"
    # So is an active entry that equals a value that the erased one had replaced.
    reported = {one.place for one in purged.remains}
    values = {one.text for one in copies if one.role == EARLIER_VALUE}
    equal = [one.text for one in entries if one.id in reported and one.text in values]
    world.account.reported_by_a_purge |= left.union(WORD.findall(str(equal)))
    world.account.purged.update(words)
    world.account.purged_texts.update(
        text for one in purged.copies for text in (one.text, *one.earlier_wordings)
    )
    world.account.purged_on.setdefault(here, set()).update(words)
    world.account.events -= {copy.id for copy in purged.copies}


def undo_the_last_run(world: World) -> None:
    def lines() -> set[tuple[str, bytes]]:
        return {(file, line) for file, data in curated(world.home).items() for line in data.splitlines()}

    get_ready(world)
    before = lines()
    _command(world, undo, drop_events=world.random.random() < 0.3)
    world.account.disputed.update(WORD.findall(str(before ^ lines())))


def undo_a_dream(world: World) -> None:
    """All that was believed stays, with all that was recorded, and the next dream leaves it so."""
    world.remove_secret()
    change = looking(world.home)
    believed = {view.id for view in shown_views(change.state)}
    waiting = set(WORD.findall(str([event.text for event in change.scan().events]))) - set(world.subjects)
    report = dream(world.home).report
    if report.command != "dream" or not report.run:
        return
    filed = words_in(world.home)
    with suppress(InputError):
        undo(world.home)
    for _ in range(2):
        lost = believed - {view.id for view in shown_views(looking(world.home).state)}
        assert not lost, f"{lost} did not come back with the undo of dream {report.run}"
        gone = (waiting & filed) - words_in(world.home)
        assert not gone, f"{gone} went with the undo of dream {report.run}"
        world.dream()
    world.account.disputed.update(WORD.findall(str(report.lines)))


def edit_by_hand(world: World) -> None:
    _change_a_file(world, world.home)


def edit_on_the_host(world: World) -> None:
    clone = world.folder / f"clone-{len(world.log)}"
    git(world.folder, "clone", "--quiet", "remote.git", str(clone))
    _change_a_file(world, Home(clone))
    git(clone, "add", "--all")
    git(clone, "commit", "--quiet", "--allow-empty", "--message", "Edit on the host")
    git(clone, "push", "--quiet", "origin", "HEAD")


def written_by_hand(world: World, file: str) -> str:
    sentence = world.sentence()
    if layout.status_of(file) == "active":
        world.account.personal.update(WORD.findall(sentence))
    return sentence


def _change_a_file(world: World, home: Home) -> None:
    files = {file: data.decode() for file, data in shared(home).items() if not has_block(file)}
    filled = [file for file, text in files.items() if WORD.search(text)]
    file = world.random.choice([*filled, *filled, "projects/shop/memory/notes.md", "org-memory/facts.md"])
    lines = LIST_ITEM.findall(files.get(file, "# Notes\n"))
    items = [number for number, line in enumerate(lines) if line[:2] in ("- ", "* ") and WORD.search(line)]
    ways = ["add", "add", "heading", "paragraph", "comment"]
    way = world.random.choice(
        ways + (["reword", "reword", "delete", "delete", "move", "strip"] if items else [])
    )
    at = world.random.choice(items) if items else len(lines)
    world.note((file, way, "".join(lines[at : at + 1])))
    with world.deliberately(home):
        if way == "add":
            lines.insert(at + 1, f"- {written_by_hand(world, file)}\n")
        elif way == "heading":
            lines.append(
                f"\n## {world.random.choice(('Build', 'Deploys'))}\n\n- {written_by_hand(world, file)}\n"
            )
        elif way == "paragraph":
            lines.append(f"\n{written_by_hand(world, file)}\n")
        elif way == "comment":
            lines.append(f"\n<!-- checked at step {len(world.log)} -->\n")
        elif way == "reword":
            old, lines[at] = lines[at], WORD.sub(world.word(), lines[at])
            world.account.note_rewording(old, lines[at])
            # A second line may have the word too, as after a move out of a file that was held back.
            world.account.removed.update(WORD.findall(old))
        elif way == "delete":
            del lines[at]
        elif way == "strip":
            lines = [re.sub(r"\s+<!-- id:\w+ -->", "", line) for line in lines]
        else:
            world.account.disputed.update(WORD.findall(lines[at]))
            line, target = lines.pop(at), f"{file.rpartition('/')[0]}/topics.md"
            if target == file:
                lines.insert(items[0], line)
            else:
                world.save(home.path(target), files.get(target, "# Topics\n\n") + line)
        world.save(home.path(file), "".join(lines))
    # Taking the edit out of a stale save leaves the same bytes as deleting the newest line on purpose.
    world.account.removed.update(WORD.findall(world.stale_versions.get("".join(lines).strip(), "")))
