"""Whether `recall` answers a short question to a small memory, and with little else.

Only an entry with the question's `truth` behind it counts as relevant.
"""

import json
from typing import NamedTuple

from .session import Row, Workplace


class Counts(NamedTuple):
    questions: int
    answered: int
    given: int
    relevant: int


def prepare(place: Workplace, stream: list[Row], cues: list[Row]) -> None:
    place.set_up()
    by_truth = {row["truth"]: row["cues"] for row in cues}
    kept = ("text", "why", "kind", "ref", "at", "agent", "session", "project")
    items = [
        {key: event[key] for key in kept if key in event} | {"cues": by_truth.get(event["truth"], [])}
        for event in stream
    ]
    place.run("wrap-up", given=json.dumps(items))
    place.run("dream")


def refs_of(question: Row, stream: list[Row]) -> set[str]:
    texts = {event["text"] for event in stream if event["truth"] == question["truth"]}
    return {event["ref"] for event in stream if event["text"] in texts}


def ask(place: Workplace, stream: list[Row], questions: list[Row]) -> Counts:
    answered = given = relevant = 0
    for question in questions:
        project = ["--project", question["project"]] if question.get("project") else []
        entries = json.loads(place.run("recall", "--json", *project, "--", question["question"]))
        right = sum(not refs_of(question, stream).isdisjoint(entry["refs"]) for entry in entries)
        answered, given, relevant = answered + bool(right), given + len(entries), relevant + right
    return Counts(len(questions), answered, given, relevant)
