"""A scripted language model that judges pairs."""

import json
import re

from dreamfold.memory.matching.llm.judge import CONTROLS

_LINE = re.compile(r'^\{"id": .*\}$', re.MULTILINE)


def pairs_in(request):
    """The pairs in a request's JSON, wherever its protocol keeps the prompt."""
    if isinstance(request, str):
        return [json.loads(line) for line in _LINE.findall(request)]
    parts = request.values() if isinstance(request, dict) else request if isinstance(request, list) else ()
    return [pair for part in parts for pair in pairs_in(part)]


def verdicts(request, verdict="update"):
    """The right verdict for each control pair, and that verdict for the others."""
    judged = [(one["id"], CONTROLS.get((one["old"], one["new"]), verdict)) for one in pairs_in(request)]
    return {"verdicts": [{"id": number, "verdict": word} for number, word in judged]}
