"""The four steps of a review, sent as the messages and packets that OACP's workflows expect."""

from collections.abc import Sequence
from typing import Any

from ..memory.errors import ConflictError, InputError
from ..memory.wording import count, shorten
from . import agents, mail, reviews
from .findings import new_findings, save_packet
from .messages import LONGEST_SUBJECT, Message, write_mapping
from .names import pull_request
from .project import Fleet, atomic
from .review_records import Reviews
from .reviews import ADDRESSED, DEFAULT_ROUNDS, FEEDBACK, LGTM, REQUEST, Review
from .storage.store import INBOX

_MOST_ROUNDS = 9


@atomic
def request(
    fleet: Fleet,
    reviewer: str,
    summary: str,
    *,
    pr: str = "",
    branch: str = "",
    rounds: int = DEFAULT_ROUNDS,
    priority: str = "P1",
    expires: float | None = None,
) -> Review:
    to = mail.recipients(fleet, [reviewer])
    if len(to) > 1 or to == [fleet.party]:
        raise InputError("a review is asked of one other agent, or of another session", "see --session")
    if not 1 <= rounds <= _MOST_ROUNDS:
        raise InputError(f"a review has 1 to {_MOST_ROUNDS} rounds")
    if not summary.strip():
        raise InputError("the summary is empty", "say what changed and what to look at")
    number = pull_request(pr)
    body = {
        "pr": int(number) if number else "",
        "branch": branch,
        "diff_summary": summary,
        "max_rounds": rounds,
    }
    subject = shorten(summary.strip().splitlines()[0], 120)
    text = write_mapping(body)
    message = mail.compose(fleet, to, REQUEST, subject, text, priority=priority, expires=expires, pr=number)
    return admit(fleet, mail.post(fleet, message))[0]


@atomic
def feedback(fleet: Fleet, reference: str, typed: Sequence[str]) -> Review:
    known, review = _turn(fleet, reference, FEEDBACK)
    round = review.round + (review.state == "addressed")
    found = new_findings(typed, len(reviews.findings(fleet, review)) + 1, "P1")
    blocking = sum(finding.blocking for finding in found)
    if not found or (round >= review.rounds and not blocking):
        raise InputError("none of these findings blocks the change", "send lgtm, with nits if you have any")
    topic = f"{'pr' + review.pr if review.pr else 'review'}-{fleet.store.draw('packets', first=1)}"
    body: dict[str, Any] = {
        "findings_packet": save_packet(fleet, topic, review.id, round, found),
        "round": round,
        "blocking_count": blocking,
        "findings": [
            " ".join(filter(None, (f.id, f.severity, f.place(), shorten(f.recommendation, 300))))
            for f in found
        ],
    }
    if round >= review.rounds:
        body["escalation"] = "max_rounds_exceeded"
    return _step(fleet, known, review, FEEDBACK, count(len(found), "finding"), body)


@atomic
def addressed(
    fleet: Fleet, reference: str, summary: str, *, commit: str = "", wont_fix: Sequence[str] = ()
) -> Review:
    """Say that the open findings are fixed, except those in `wont_fix`, and ask for the next round."""
    known, review = _turn(fleet, reference, ADDRESSED)
    open_ids = [finding.id for finding in reviews.findings(fleet, review) if finding.status == "open"]
    if unknown := [id for id in wont_fix if id not in open_ids]:
        raise InputError(
            f"{unknown[0]} is not an open finding", f"the open ones: {', '.join(open_ids) or 'none'}"
        )
    if not summary.strip():
        raise InputError("the summary is empty", "say what you changed")
    body = {
        "commit_sha": commit,
        "changes_summary": summary,
        "round": review.round,
        "addressed_finding_ids": [id for id in open_ids if id not in wont_fix],
        "wont_fix_finding_ids": list(wont_fix),
    }
    _step(fleet, known, review, ADDRESSED, "Addressed", body)
    again = {"pr": int(review.pr) if review.pr else "", "branch": review.branch, "diff_summary": summary}
    return _step(fleet, known, review, REQUEST, f"Round {review.round + 1}", again)


@atomic
def lgtm(fleet: Fleet, reference: str, nits: Sequence[str] = ()) -> Review:
    known, review = _turn(fleet, reference, LGTM)
    found = new_findings(nits, 1, "P3")
    if any(nit.blocking for nit in found):
        raise InputError("a P0 or P1 finding blocks the change, so it is not a nit", "send it as feedback")
    body: dict[str, Any] = {"quality_gate_result": "pass", "merge_ready": True}
    for number, nit in enumerate(found, 1):
        summary = f"{nit.place()} {nit.evidence or nit.recommendation}".strip()
        values = {
            "tier": nit.severity,
            "summary": summary,
            "owner": review.author,
            "next_action": nit.recommendation,
        }
        body.setdefault("nits", []).append({"nit_id": f"NIT-{number:03}", **values})
    return _step(fleet, known, review, LGTM, "LGTM", body)


@atomic
def close(fleet: Fleet, reference: str, decision: str) -> Review:
    """End a review that was escalated or given up, and tell both sides."""
    known = Reviews(fleet)
    review = known.find(reference)
    if not review.is_current:
        raise ConflictError(f"review {review.id} has already ended as {review.state}")
    sides = (review.author, review.reviewer)
    leads = [lead for side in sides for lead in agents.above(fleet, side)]
    if fleet.agent not in (*sides, "human", *leads):
        raise ConflictError(f"review {review.id} is for its two sides to close, or for a supervisor")
    review.state, review.closed_by = "closed" if review.is_open else review.state, fleet.agent
    _archive_steps(fleet, review, set(sides))
    body = f"{fleet.agent} closed review {review.id}. {decision}"
    for side in {review.addressee(REQUEST), review.addressee(LGTM)} - {fleet.party, fleet.agent}:
        mail.notify(fleet, side, f"CLOSED: {review.subject}", body, parent=review.steps[-1])
    fleet.audit("close", review.id)
    known.note(review)
    known.save()
    return review


def admit(fleet: Fleet, message: Message) -> list[Review]:
    """Check a review message that is being sent against its reviews, and advance them."""
    known, advanced = Reviews(fleet), []
    for other in message.to:
        if review := known.of(message, other):
            advanced.append(_advance(fleet, known, review, message))
        elif message.type == REQUEST:
            advanced.append(known.start(message, other))
        elif any(review.holds(message.parent_message_id) for review in known.all()):
            raise ConflictError(f"{other} is not the other side of that review", "nothing was sent")
        else:
            fleet.warn(f"no review with {other} waits for this {message.type}, so it changes none")
    known.sent(message)
    known.save()
    return advanced


def _turn(fleet: Fleet, reference: str, step: str) -> tuple[Reviews, Review]:
    known = Reviews(fleet)
    review = known.find(reference, fleet.agent)
    review.require(fleet.party, step)
    return known, review


def _step(
    fleet: Fleet, known: Reviews, review: Review, step: str, title: str, body: dict[str, Any]
) -> Review:
    subject, last = shorten(f"{title}: {review.subject}", LONGEST_SUBJECT), review.steps[-1]
    to, text = [review.addressee(step)], write_mapping(body)
    message = mail.compose(fleet, to, step, subject, text, priority=last.priority, parent=last, pr=review.pr)
    _advance(fleet, known, review, mail.post(fleet, message))
    known.sent(message)
    known.save()
    return review


def _advance(fleet: Fleet, known: Reviews, review: Review, message: Message) -> Review:
    review.require(fleet.party, message.type)
    _archive_steps(fleet, review, {fleet.agent})
    review.take(message)
    known.note(review)
    return review


def _archive_steps(fleet: Fleet, review: Review, names: set[str]) -> None:
    for item in mail.collect(fleet, names, [INBOX], wanted=lambda name: "_review_" in name):
        if review.holds(item.message.id):
            mail.archive(fleet, item)
