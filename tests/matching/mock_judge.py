"""A scripted language model that judges pairs, for an endpoint or behind a real agent's command.

    python mock_judge.py PROGRAM ARGUMENT...

runs a command as `runtimes/mock_model.py` does, with this model in its place.
"""

import json
import re
import sys

from dreamfold.memory.matching.llm.judge import CONTROLS
from runtimes import mock_model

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


def claude_events(commands, turn):
    for event in mock_model.claude_events(commands, turn):
        if event.get("content_block", {}).get("type") == "tool_use":
            event["content_block"]["name"] = "StructuredOutput"
        yield event


class Judge(mock_model.Model):
    def next_commands(self, body):
        answer = verdicts(json.loads(body))
        mock_model.ANSWER = json.dumps(answer)
        return [answer] if "StructuredOutput" in body and not self.server.requests else []


if __name__ == "__main__":
    mock_model.Model = Judge
    mock_model.PROTOCOLS["/v1/messages"] = claude_events
    mock_model.main("[]", *sys.argv[1:])
