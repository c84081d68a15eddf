"""Stores prompts, and answers their worksheets as a model would."""

import itertools
import json

from dreamfold.memory import clock, local_layout
from dreamfold.memory.prompts import Prompt, add_prompts

TRAILERS = "Good. And in all my projects: don't add trailers to commit messages."
NO_TRAILERS = {
    "quote": "don't add trailers to commit messages",
    "text": "Do not add trailers to commit messages.",
}
_minutes = itertools.count()


def store(machine, *texts, project="shop", session=None, is_imported=True):
    """Store each text as a later prompt than any before, by default in a conversation of its own."""
    numbered = [(next(_minutes), text) for text in texts]
    start = "2026-03-01T00:00:00.000000Z"
    prompts = [
        Prompt(project, "claude", session or f"s{number}", clock.shift(start, minutes=number), text)
        for number, text in numbered
    ]
    add_prompts(machine.home, prompts, is_imported=is_imported)


def sheet(machine, *options, project="shop"):
    return machine.json("worksheet", "--project", project, *options)


def answer(machine, *parts, project="shop", given=None):
    """Answer the next worksheet. A part that names no prompt is given for each prompt that has its quote."""
    given = given or sheet(machine, project=project)
    lasting = [part for part in parts if "prompt" in part]
    lasting += [
        part | {"prompt": prompt["id"]}
        for part in parts
        for prompt in given["prompts"]
        if "prompt" not in part and part["quote"] in prompt["text"]
    ]
    return machine.json("worksheet", "--answer", json.dumps({"worksheet": given["id"], "lasting": lasting}))


def propose(machine, *texts, project="shop", **part):
    """Make a candidate of each text, and return their ids."""
    store(machine, *texts, project=project)
    while sheet(machine, project=project):
        answer(machine, *({"quote": text} | part for text in texts), project=project)
    ids = {one["entries"][0]["text"]: one["id"] for one in machine.json("review")}
    return [ids[text] for text in texts]


def waiting(machine):
    """Each candidate's text, project and count."""
    return [
        (one["entries"][0]["text"], one["entries"][0]["project"], one["count"])
        for one in machine.json("review")
        if one["type"] == "transcript"
    ]


def stored_bytes(machine):
    return (machine.home.local / local_layout.PROMPTS).read_bytes()


def files_with(machine, words):
    files = (path for path in machine.root.rglob("*") if path.is_file())
    return [str(path.relative_to(machine.root)) for path in files if words.encode() in path.read_bytes()]
