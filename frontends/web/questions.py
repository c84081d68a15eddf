"""The page's wording for each type of review question and its answers."""

from typing import NamedTuple

from ...jobs.review import Asked, guarded_by, proposed_guard
from ...memory.events.event import TRANSCRIPT
from ...memory.ledger.entries import (
    BRANCH,
    CLOSE,
    CONFIRM,
    DROPPED,
    EVERYWHERE,
    GUARD,
    JUNK,
    LOSS,
    PAIR,
    PROMOTION,
    RETIRE,
    REVIVE,
)
from ...memory.wording import count
from .wording import agent

KEEP_FIRST = "first"
"""The button that keeps the first entry and forgets the second. It is not one of the question's answers."""


class QuestionText(NamedTuple):
    title: str
    help: str
    sides: tuple[str, ...]
    """The label of each entry in a row."""
    answers: dict[str, tuple[str, str]]
    """For each button, its label and its effect. One that favours an entry is in that entry's column."""


_QUESTIONS = {
    PAIR: QuestionText(
        "How do these two fit together?",
        "They may conflict. Until that is settled, agents are told both.",
        ("Older", "Newer"),
        {
            KEEP_FIRST: ("The older is right", "The newer one is forgotten"),
            "update": ("The newer is right", "It replaces the older one"),
            "same": ("They say the same", "Merge them into one entry"),
            "distinct": ("Both are true", "Keep them side by side"),
        },
    ),
    PROMOTION: QuestionText(
        "Are these the same rule?",
        "A rule that several projects follow is shared with all of them.",
        ("One rule", "The other"),
        {
            "same": ("Yes, one rule", "Count them together"),
            "distinct": ("No, they differ", "Each stays where it is"),
        },
    ),
    REVIVE: QuestionText(
        "Should this be remembered again?",
        "It was forgotten, and an agent has now said it again.",
        ("Forgotten", "Said again"),
        {
            "reject": ("Keep it forgotten", "You will not be asked again"),
            "accept": ("Remember it again", "Agents will be told it"),
        },
    ),
    TRANSCRIPT: QuestionText(
        "Should your agents remember this?",
        "It was picked up from a conversation, and stays on this computer unless you keep it.",
        ("From a conversation",),
        {"accept": ("Remember it", "Agents will be told it"), "reject": ("Drop it", "It is not kept")},
    ),
    LOSS: QuestionText(
        "Did you mean to delete these?",
        "They vanished from a file all at once, which looked like an accident, so they were restored.",
        ("Restored",),
        {
            "accept": ("Yes, delete them", "They are forgotten"),
            "reject": ("No, keep them", "Nothing changes"),
        },
    ),
    EVERYWHERE: QuestionText(
        "Should this apply to every project?",
        "An agent proposed it for all of them, which only you can decide.",
        ("Proposed",),
        {
            "accept": ("Share it with all projects", "Every agent will be told it"),
            "reject": ("Leave it where it is", "It applies only where it does now"),
        },
    ),
    CONFIRM: QuestionText(
        "Is this what you said?",
        "An agent recorded it from your conversation, in its own words.",
        ("As recorded",),
        {"accept": ("Yes, it is", "It counts as yours"), "reject": ("No, drop it", "It is not kept")},
    ),
    CLOSE: QuestionText(
        "Is this finished?",
        "An agent says so, but you wrote it, so it stays until you agree.",
        ("Still open",),
        {
            "accept": ("It is finished", "Agents are no longer told it"),
            "reject": ("Keep it", "Nothing changes"),
        },
    ),
    DROPPED: QuestionText(
        "Should this be forgotten?",
        "It was imported, and is no longer in the file that it came from.",
        ("Imported",),
        {"accept": ("Forget it", "Agents are no longer told it"), "reject": ("Keep it", "Nothing changes")},
    ),
    BRANCH: QuestionText(
        "Was this branch merged?",
        "Until you say, these stay marked as the branch's, and replace nothing.",
        ("From the branch",),
        {
            "merged": ("It was merged", "These apply everywhere"),
            "dropped": ("It was dropped", "Agents are no longer told them"),
        },
    ),
    JUNK: QuestionText(
        "Should these be forgotten?",
        "A model found them of no use to a later session. They stay until you agree.",
        ("Of no lasting use?",),
        {
            "accept": ("Forget them", "Agents are no longer told them"),
            "reject": ("Keep them", "Nothing changes"),
        },
    ),
    GUARD: QuestionText(
        "Should this rule stop agents?",
        "You have had to repeat it. A guard would stop an agent before it breaks the rule.",
        ("Repeated",),
        {
            "accept": ("Guard it", "An agent is stopped once, and shown the rule"),
            "reject": ("No guard", "You will not be asked again"),
        },
    ),
    RETIRE: QuestionText(
        "Replace all of these at once?",
        "One dream would have replaced a large part of the memory, so it waits for you.",
        ("Older", "Newer"),
        {
            "reject": ("Keep old and new", "Nothing is replaced"),
            "accept": ("Replace them", "The newer ones take over"),
        },
    ),
}


def question_text(asked: Asked) -> QuestionText:
    usual = _QUESTIONS[asked.type]
    if asked.type == TRANSCRIPT and asked.reason:
        reason = f"{agent(asked.entries[0].agents[0])} asked for this in a code review."
        return usual._replace(help=reason, sides=("From a code review",))
    if asked.type == TRANSCRIPT and not asked.quote:
        reason = "It may be about a private project, and stays on this computer unless you keep it."
        return usual._replace(help=reason, sides=("Imported",))
    if asked.quote:
        times = count(asked.support.conversations, "conversation")
        return usual._replace(help=f"You typed in {times}: “{asked.quote}” {usual.help}")
    if asked.type == GUARD and (guard := proposed_guard(asked.entries[0].text)):
        return usual._replace(help=f"{usual.help} The proposed one is for {guarded_by(guard)}.")
    if asked.type == GUARD:
        return usual._replace(answers={"reject": usual.answers["reject"]})
    if asked.type == PAIR and asked.entries[0].project != asked.entries[-1].project:
        exception = ("The project is an exception", "Keep both, and note that it departs")
        answers = {one: usual.answers[one] for one in asked.answers}
        return usual._replace(answers=answers | {"update": exception})
    if asked.type == PAIR and asked.entries[0].last_seen > asked.entries[-1].last_seen:
        # `update` keeps the second entry, which here is the older one, so do not label it "newer".
        by_position = {
            KEEP_FIRST: ("The first is right", "The second is forgotten"),
            "update": ("The second is right", "It replaces the first"),
        }
        return usual._replace(sides=("First", "Second"), answers=usual.answers | by_position)
    return usual
