"""How often the prompt hook answers real people's prompts, and how much of what it gives is relevant.

A row has a prompt, its conversation, and the ranges of lines in the memory files that are relevant to it.
"""

from collections.abc import Iterator
from typing import NamedTuple

from .session import Row, Workplace, ids_in
from .tasks import holders_of

_FEWEST_WORDS_OF_A_LINE = 3


class Answer(NamedTuple):
    row: Row
    given: list[Row]
    relevant: set[str]
    """The ids of all the entries that are relevant, whether or not they were given."""

    @property
    def right(self) -> int:
        return sum(entry["id"] in self.relevant for entry in self.given)


def answers(place: Workplace, rows: list[Row], *, alone: bool) -> Iterator[Answer]:
    """Play the prompts in one session for each conversation, or with `alone` for each prompt."""
    entries = place.entries()
    sessions: dict[object, str] = {}
    for number, (row, relevant) in enumerate(zip(rows, relevant_ids(place, rows, entries), strict=True)):
        key = number if alone else row["conversation"]
        if key not in sessions:
            sessions[key] = f"{'prompt' if alone else 'conversation'}-{number}"
            place.start(sessions[key])
        given = ids_in(place.prompt(sessions[key], row["prompt"]))
        yield Answer(row, [entry for entry in entries if entry["id"] in given], relevant)


def relevant_ids(place: Workplace, rows: list[Row], entries: list[Row]) -> Iterator[set[str]]:
    """For each row, the entries that hold a relevant line.

    Headings and very short lines do not count, because entries from elsewhere contain them too.
    """
    commit, paths = rows[0]["memory_commit"], rows[0]["memory_paths"]
    files = {path: place.git("show", f"{commit}:{path}").decode().split("\n") for path in paths}
    holders: dict[str, set[str]] = {}
    for row in rows:
        lines = {line for one in row["relevant"] for line in files[one["path"]][one["line"] - 1 : one["end"]]}
        for line in lines - holders.keys():
            is_long = sum(any(map(str.isalnum, word)) for word in line.split()) >= _FEWEST_WORDS_OF_A_LINE
            counts = (is_long or not line.isascii()) and not line.startswith("#")
            holders[line] = holders_of(line, entries) if counts else set()
        yield {key for line in lines for key in holders[line]}


def summary(name: str, found: list[Answer]) -> str:
    spoken, given = sum(bool(one.given) for one in found), sum(len(one.given) for one in found)
    right = sum(one.right for one in found)
    return (
        f"{name:<32}{spoken:>4} of {len(found):>3} prompts got an entry ({spoken / len(found):>4.0%});"
        f"{right:>4} of {given:>3} entries were relevant ({right / max(given, 1):>4.0%})"
    )
