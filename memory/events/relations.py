"""Verdicts that recording agents gave with `relate`. Each waits in a file of its own for the next dream."""

import json
from pathlib import Path
from typing import NamedTuple

from .. import clock, ids, local_files
from ..files import list_folder, write_file
from ..home import Home
from ..ranks import AGENT

VERDICTS = ("same", "update", "distinct")


class Relation(NamedTuple):
    event: str
    verdict: str
    target: str
    by: str = AGENT


def write_relation(home: Home, relation: Relation) -> None:
    name = f"{clock.now().replace(':', '')}-{ids.derive(*relation)}.json"
    write_file(home.local / local_files.VERDICTS / name, json.dumps(relation._asdict()).encode())


def read_relations(home: Home) -> dict[Path, Relation]:
    """The waiting verdicts, oldest first."""
    relations = {}
    for name in list_folder(home.local / local_files.VERDICTS):
        path = home.local / local_files.VERDICTS / name
        try:
            relations[path] = Relation(**json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError):
            continue
    return relations


def latest(relations: dict[Path, Relation]) -> list[Relation]:
    """Only the last word on each pair."""
    return list({(relation.event, relation.target): relation for relation in relations.values()}.values())
