"""A short session of two agents that work together."""

import re


def test_fleet(terminal):
    def fleet(agent, line, code=0):
        return terminal.run(f"fleet {line} --project shop --agent {agent}", code=code)

    terminal.quietly("init")
    terminal.start("fleet")
    fleet("claude", "register --runtime claude --capability review")
    fleet("codex", "register --runtime codex --supervisor claude")
    sent = fleet("codex", "send --to claude --type question --subject Refunds --body 'Are they in cents?'")
    message = re.search(r"msg-[\w-]+", sent)[0]
    fleet("claude", "inbox")
    fleet("claude", "inbox --json")
    fleet("claude", f"show {message}")
    fleet("claude", f"reply {message} --body 'Yes, whole cents.'")
    fleet("claude", "task submit 'Add partial refunds' --body 'One order line at a time.' --budget 50000")
    fleet("codex", "task claim")
    fleet("codex", "lock acquire migrations --ttl 1h")
    fleet("claude", "lock acquire migrations", code=1)
    fleet("codex", "task progress task-1 --text 'The form is done.' --tokens 12000")
    fleet("claude", "topic subscribe 'refunds.*'")
    fleet("codex", "topic publish refunds.schema 'The refunds table has a line column.'")
    fleet("claude", "topic read")
    fleet("codex", "segment write plan --text 'Form, then API.' --version 0")
    fleet("claude", "segment write plan --text 'API first.' --version 0", code=1)
    fleet("codex", "review request --to claude --summary 'Add partial refunds' --branch refunds")
    fleet("codex", "review lgtm", code=1)
    fleet("claude", "review feedback --finding 'P1 src/refund.py:40 Store times in UTC // uses local time'")
    terminal.run("fleet status")
    fleet("codex", "review addressed --summary 'Times are in UTC now.'")
    fleet("claude", "review lgtm")
    fleet("claude", "review show refunds")
    fleet("codex", "task complete task-1 --report 'Shipped.' --learned 'A refund needs an order line.'")
    fleet("claude", "task show task-1 --json")
    fleet("claude", "task show task-9", code=2)
    fleet("codex", "handoff 'Document refunds' --to claude --done 'The API' --next 'Write the guide'")
    fleet("claude", "inbox")
    fleet("claude", "agents")
    fleet("claude", "audit")
    terminal.wait(days=3)
    terminal.run("fleet sweep")
    # Some of these ids are derived from the random ids of messages.
    for entry in terminal.json("list --project shop"):
        terminal.placeholders[entry["id"]] = "<event>"
    terminal.run("list --project shop")
    terminal.compare()
