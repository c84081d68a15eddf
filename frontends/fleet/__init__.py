"""The actions that are the subcommands of `fleet` and its MCP tools."""

from ..actions import actions_in
from . import agents, messages, reviews, sharing, tasks

GROUPS = {
    "review": "Request, give or answer a code review.",
    "task": "Queue tasks, claim them under a lease, and report on them.",
    "lock": "Hold a named lock for a limited time.",
    "segment": "Share a text; each write checks its version.",
    "topic": "Publish short updates, and read new ones.",
}
ALL_ACTIONS = actions_in(messages, reviews, tasks, sharing, agents)
ACTIONS = [action for action in ALL_ACTIONS if action.wrapper]
"""The actions that an agent takes in one project's fleet: all except `status` and `sweep`."""
