"""The page's wording for each type of review question and its answers."""

from typing import NamedTuple

from ...jobs.review import Asked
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


class QuestionText(NamedTuple):
    title: str
    help: str
    sides: tuple[str, ...]
    """The label of each entry in a row."""
    answers: dict[str, tuple[str, str]]
    """For each answer, the label of its button and a description of its effect."""
    keep_first: tuple[str, str] | None = None
    """An extra button that keeps the first entry and forgets the second. It is not one of the answers."""


_QUESTIONS = {
    PAIR: QuestionText(
        "How do these two fit together?",
        "They may conflict. Until that is settled, agents are told both.",
        ("Older", "Newer"),
        {
            "same": ("They say the same", "Merge them into one entry"),
            "update": ("The newer is right", "It replaces the older one"),
            "distinct": ("Both are true", "Keep them side by side"),
        },
        ("The older is right", "The newer one is forgotten"),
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
            "accept": ("Remember it again", "Agents will be told it"),
            "reject": ("Keep it forgotten", "You will not be asked again"),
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
        "",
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
            "accept": ("Replace them", "The newer ones take over"),
            "reject": ("Keep old and new", "Nothing is replaced"),
        },
    ),
}


def question_text(asked: Asked) -> QuestionText:
    usual = _QUESTIONS[asked.type]
    if asked.type == TRANSCRIPT and asked.reason:
        return usual._replace(help=f"{asked.reason}.", sides=("From a code review",))
    if asked.type == TRANSCRIPT and not asked.quote:
        reason = "It may be about a private project, and stays on this computer unless you keep it."
        return usual._replace(help=reason, sides=("Imported",))
    if asked.quote:
        times = count(asked.support.conversations, "conversation")
        return usual._replace(help=f"You typed in {times}: “{asked.quote}” {usual.help}")
    if asked.type == GUARD:
        return usual._replace(help=asked.question, answers={one: usual.answers[one] for one in asked.answers})
    if asked.type == BRANCH:
        return usual._replace(help=f"{asked.reason}. {usual.help}")
    if asked.type == PAIR and asked.entries[0].project != asked.entries[-1].project:
        exception = ("The project is an exception", "Keep both, and note that it departs")
        return usual._replace(answers=usual.answers | {"update": exception}, keep_first=None)
    if asked.type == PAIR and asked.entries[0].last_seen > asked.entries[-1].last_seen:
        # `update` keeps the second entry, which here is the older one, so do not label it "newer".
        return usual._replace(
            sides=("First", "Second"),
            answers=usual.answers | {"update": ("The second is right", "It replaces the first")},
            keep_first=("The first is right", "The second is forgotten"),
        )
    return usual
