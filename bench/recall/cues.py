"""Gives a memory the topics and cues that a model wrote earlier, by answering its worksheets with them."""

import json

from rapidfuzz import fuzz, process

from .session import Row, Workplace

_LEAST_SIMILARITY = 80


def apply_cues(place: Workplace, source: Row, rows: list[Row]) -> None:
    """Each row has the `text` of an entry, which need not be exact: import may word it differently now."""
    own = [
        row
        for row in rows
        if row["repo"] == source["repo"]
        and row.get("memory_commit", source["memory_commit"]) == source["memory_commit"]
    ]
    texts = [row["text"] for row in own]
    while own and (sheet := json.loads(place.run("worksheet", "--json"))):
        described = {}
        for entry in (entry for entry in sheet["entries"] if entry["new"]):
            found = process.extractOne(
                entry["text"], texts, scorer=fuzz.ratio, score_cutoff=_LEAST_SIMILARITY
            )
            if found:
                row = own[found[2]]
                described[entry["id"]] = {key: row[key] for key in ("topic", "cues") if row.get(key)}
        answer = json.dumps({"worksheet": sheet["id"], "describe": described})
        place.run("worksheet", "--answer", "-", given=answer)
        if not sheet["remaining"]:
            break
    place.run("dream")
