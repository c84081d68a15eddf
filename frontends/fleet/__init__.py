"""What can be done in a fleet, described once for the command line and for MCP."""

from . import agents, messages, reviews, sharing, tasks
from .action import Action

GROUPS = {
    "review": "Ask for a code review, and take its steps.",
    "task": "Queue tasks, claim them under a lease, and report on them.",
    "lock": "Hold a named lock for a limited time.",
    "segment": "Share a text that is written under a version check.",
    "topic": "Publish small deltas, and read what is new.",
}
ACTIONS = [
    value
    for module in (messages, reviews, tasks, sharing, agents)
    for value in vars(module).values()
    if isinstance(value, Action)
]
