"""Imports of one instruction file that keeps changing: its lines, its headings, its name and its project."""

from dreamfold.jobs.change import looking
from dreamfold.jobs.importing import import_path

from .people import get_ready
from .world import WORD, World, words_in

_NAMES = ("CLAUDE.md", "AGENTS.md", "docs/NOTES.md")
_HEADINGS = ("", "## Conventions\n\n", "## How we work\n\n")


def import_the_file(world: World) -> None:
    get_ready(world)
    world.imported += [
        world.sentence() for _ in range(world.random.choice((0, 1, 2)) if world.imported else 3)
    ]
    path = world.folder / "checkout" / world.random.choice(_NAMES)
    project = world.random.choice(("shop", "shop", "shop", "blog"))
    world.save(path, world.random.choice(_HEADINGS) + "".join(f"- {line}\n" for line in world.imported))
    world.note((path.name, project, world.imported))
    account, words = world.account, set(WORD.findall(str(world.imported)))
    entries = looking(world.home).state.entries.values()
    # An import that was undone may be made again.
    gone = (one for one in entries if one.status == "forgotten" and one.history[-1].run.command != "undo")
    forgotten = words.intersection(WORD.findall(str([one.text for one in gone]))) - account.dropped
    retired = (forgotten | account.purged_on.get(world.home, set())) - words_in(world.home)
    # A home that has not seen a word go may rightly import it again.
    account.disputed |= (words - retired) & account.imported
    account.imported |= words
    import_path(world.home, path, project)
    world.dream()
    back = retired & words_in(world.home)
    assert not back, f"{back} came back with an import"
