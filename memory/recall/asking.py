"""The brief's lines about the review: how many questions wait, and a few for the agent to ask its user."""

from collections.abc import Callable
from typing import NamedTuple

from .. import clock
from ..home import Home
from ..index.current import CurrentEntries
from ..index.questions import CANDIDATE, REVIEW_FINDING, Waiting
from ..sessions import session_hash
from ..shown import note_shown, read_shown
from ..wording import count, count_tokens
from .formatting import safe

_EVERYWHERE = "everywhere"
# The types of question that a brief asks, most important first.
_ASKING = {
    "confirm": "Is this what the user said?",
    _EVERYWHERE: "Apply this in every project?",
    CANDIDATE: "Remember this?",
}
_MOST_QUESTIONS, _MOST_SESSIONS = 3, 3
_PAUSE_DAYS, _FINDING_DAYS = 7, 14
_STORE_WAIT_SECONDS = 0.02
_INSTRUCTION = (
    "Unconfirmed, so a line below is not the user's word yet. At a natural pause, ask the user about each, "
    "and pass on only their answer: `dreamfold decide ID... accept` or `reject`."
)


class _Offer(NamedTuple):
    question: Waiting
    line: str
    conversations: int = 1


def review_notice(
    home: Home, entries: CurrentEntries, session: str, tokens: int, is_headless: Callable[[], bool] | None
) -> list[str]:
    """The lines for a reader of `entries`. They ask questions, within `tokens`, only if a person is there.

    Only a start hook can tell that, so other callers give no `is_headless`.
    """
    waiting, layers = entries.questions(), {layer or "" for layer in entries.layers}
    offers = _offers(home, waiting, layers) if session and is_headless else []
    since = clock.shift(entries.now, days=-_FINDING_DAYS)
    pressing = (one for one in waiting if one.type != REVIEW_FINDING or one.at > since)
    is_relevant = offers or any(one.type == _EVERYWHERE or layers & {*one.projects} for one in pressing)
    if not is_relevant or (is_headless and is_headless()):
        return []
    theirs = sum(question.needs_a_person for question in waiting)
    summary = f"Waiting: {count(len(waiting), 'question')} in `dreamfold review`."
    summary += f" Only the user can answer {theirs:,}." if theirs else ""
    asked: list[_Offer] = []
    for offer in _due(home, offers, session):
        lines = [_INSTRUCTION, offer.line, *(one.line for one in asked)]
        if len(asked) < _MOST_QUESTIONS and count_tokens("\n".join(lines)) <= tokens:
            asked.append(offer)
    # If it cannot be noted, do not ask: every brief would repeat it.
    if not asked or not note_shown(home.local, (offer.question.id for offer in asked), session):
        return [summary]
    return [summary, _INSTRUCTION, *(offer.line for offer in asked)]


def _offers(home: Home, waiting: list[Waiting], layers: set[str]) -> list[_Offer]:
    """The questions that may be asked in these layers, the most important first."""
    askable = [one for one in waiting if one.type in _ASKING and one.text]
    supports = {}
    if candidates := {one.id for one in askable if one.type == CANDIDATE}:
        from ..prompts import support_of

        supports = support_of(home, candidates, wait=_STORE_WAIT_SECONDS)
    offers = []
    for question in sorted(askable, key=lambda one: one.at, reverse=True):
        support, asking = supports.get(question.id), _ASKING[question.type]
        if support and support.is_for_every_project:
            asking = "Remember this for every project?"
        elif layers.isdisjoint(question.projects):
            continue
        times = support.conversations if support else 1
        said = f" (said in {times:,} conversations)" if times > 1 else ""
        offers.append(_Offer(question, safe(f'? {question.id}: {asking} "{question.text}"{said}'), times))
    return sorted(offers, key=lambda one: (list(_ASKING).index(one.question.type), -one.conversations))


def _due(home: Home, offers: list[_Offer], session: str) -> list[_Offer]:
    """Each is asked in a few sessions. If one goes unanswered, only newer ones are asked for a while."""
    if not offers:
        return []
    asked, own = read_shown(home.local).asked, session_hash(session)
    others = {one: [at for key, at in asked[one].items() if key != own] for one in asked}
    spent = {one: max(times) for one, times in others.items() if len(times) >= _MOST_SESSIONS}
    ignored_at = max((spent.get(offer.question.id, "") for offer in offers), default="")
    since = ignored_at if ignored_at > clock.shift(clock.now(), days=-_PAUSE_DAYS) else ""
    return [offer for offer in offers if offer.question.id not in spent and offer.question.at > since]
