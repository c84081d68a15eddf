"""The map of a memory: the topics and globs that tell an agent what there is to ask for."""

from collections import Counter
from collections.abc import Iterable, Sequence

from .view import IMPORTER, View

_MOST_TOPICS = 14
_MOST_GLOBS = 5
_LONGEST_HEADING = 40


def topics_of(views: Sequence[View]) -> list[str]:
    """The largest topics. Only names that somebody chose count, so a memory may have none."""
    given = _by_frequency(view.topic for view in views if view.topic)
    rest = [view for view in views if not view.topic]
    paths = [_imported_headings(view) for view in rest if IMPORTER in view.agents]
    # A heading that has subheadings and over a third of the statements is a file's title.
    titles = _by_frequency((path[0] for path in paths if len(path) > 1), least=len(paths) // 3 + 1)
    headings = [
        name for path in paths for name in path[path[0] in titles :][:1] if 0 < len(name) <= _LONGEST_HEADING
    ]
    others = _by_frequency([*headings, *(cue for view in rest for cue in view.cues)], least=2)
    known = {topic.casefold() for topic in given}
    return [*given, *(name for name in others if name.casefold() not in known)][:_MOST_TOPICS]


def globs_of(views: Sequence[View]) -> list[str]:
    return _by_frequency(glob for view in views for glob in view.attributes.paths)[:_MOST_GLOBS]


def _imported_headings(view: View) -> list[str]:
    """An imported statement opens with the headings that it stood under, the outermost first."""
    headings, colon, _ = view.text.partition(": ")
    return [heading.strip("*") for heading in headings.split(" / ")] if colon else [""]


def _by_frequency(names: Iterable[str], least: int = 1) -> list[str]:
    return [name for name, number in Counter(names).most_common() if number >= least]
