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


class Judge(mock_model.Script):
    def next_step(self, body):
        """Claude Code takes the verdicts through a tool, and the others as the answer's text."""
        answer = verdicts(json.loads(body))
        mock_model.ANSWER = json.dumps(answer)
        self.requests.append(body)
        return (
            ("StructuredOutput", answer) if "StructuredOutput" in body and len(self.requests) == 1 else None
        )


if __name__ == "__main__":
    mock_model.Script = Judge
    mock_model.claude_call = lambda tool, arguments: (tool, arguments)
    mock_model.main("{}", *sys.argv[1:])
