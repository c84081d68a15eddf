"""The review commands (request, feedback, addressed, lgtm, close), and the storage of a project's reviews.

Each step is sent as the message that OACP expects, and messages are the source of truth. The stored reviews
cache their result. Messages that another tool delivered are replayed on load and saved by the next change.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..memory import ids
from ..memory.errors import ConflictError, InputError, details
from ..memory.wording import count, shorten
from . import agents, mail, review_state
from .fleet import Fleet, Record, atomic, known_fields
from .message_format import LONGEST_SUBJECT, Message, write_mapping
from .names import pull_request
from .review_state import (
    ADDRESSED,
    DEFAULT_ROUNDS,
    FEEDBACK,
    LGTM,
    REQUEST,
    Review,
    parse_findings,
    save_packet,
)
from .storage.store import INBOX

_REPLAYED = "fleet/reviews/replayed"
"""Contains an empty marker for each message that has been applied to the stored reviews."""
_HAS_RECORDS = "fleet/reviews", "format"
_MOST_ROUNDS = 9


@dataclass(kw_only=True)
class _Current(Record):
    folder = "fleet/reviews/current"
    review: dict[str, Any]
    steps: list[dict[str, Any]]


@dataclass(kw_only=True)
class _Ended(_Current):
    """Stored separately, so that loading current reviews does not slow down as ended ones accumulate."""

    folder = "fleet/reviews/ended"


class Reviews:
    """A project's stored reviews, updated in memory with new messages and expiries."""

    def __init__(self, fleet: Fleet, *, thorough: bool = False) -> None:
        """`thorough` always searches archived mail too, where another tool may have put new messages."""
        self._fleet = fleet
        self._has_records = fleet.store.read(*_HAS_RECORDS) is not None
        self._recent = self._load(_Current)
        self._changed: dict[str, Review] = {}
        self._replayed: set[str] = set()
        if thorough or not self._has_records or self._has_foreign_mail():
            self._replay()
        self._expire(fleet.now())

    @property
    def needs_migration(self) -> bool:
        """Whether there are review messages but no stored reviews, as an older version leaves them."""
        return not self._has_records and bool(self._replayed)

    def current(self) -> list[Review]:
        """The reviews that are open, or escalated and not yet closed; oldest first."""
        return [review for review in self._recent if review.is_current]

    def all(self) -> list[Review]:
        return _oldest_first([*self._ended, *self._recent])

    def find(self, reference: str, agent: str = "") -> Review:
        """The review that a reference names, optionally only among one agent's reviews.

        If several match, prefer the one that waits for this session, then an open one, then the latest.
        """

        def fitting(known: list[Review]) -> list[Review]:
            taking_part = (review for review in known if agent in ("", review.author, review.reviewer))
            return [review for review in taking_part if not reference or review.is_named_by(reference)]

        fleet, found = self._fleet, fitting(self.current()) or fitting(self.all())
        mine = [r for r in found if any(not r.refusal(fleet.party, step) for step in (FEEDBACK, ADDRESSED))]
        best = mine or [review for review in found if review.is_open] or found[-1:]
        if len(best) > 1:
            raise InputError("several reviews match", f"name one of {', '.join(r.id for r in best[:5])}")
        if not best:
            named = f' "{reference}"' if reference else ""
            hint = "a review starts with `dreamfold fleet review request`"
            raise InputError(f"{fleet.agent} has no review{named} in {fleet.project}", hint)
        return best[0]

    def for_message(self, message: Message, other: str) -> Review | None:
        """The review that `message`, sent to the agent `other`, belongs to."""
        is_recent = message.type == REQUEST or any(
            review.is_continued_by(message) for review in reversed(self._recent)
        )
        return review_state.review_of(self._recent if is_recent else self.all(), message, other)

    def start(self, request: Message, reviewer: str) -> Review:
        review = review_state.new_review(request, reviewer)
        for earlier in self.current():
            if earlier.state == "escalated" and earlier.is_same_change(review):
                earlier.closed_by = review.author
                self.mark_changed(earlier)
        self._recent.append(review)
        self.mark_changed(review)
        return review

    def mark_changed(self, review: Review) -> None:
        """Include this review in the next `save`."""
        self._changed[review.id] = review

    def mark_sent(self, message: Message) -> None:
        """Make the next `save` mark this message as applied, so that it is not replayed."""
        self._replayed.add(mail.file_name(message))

    def save(self) -> list[Review]:
        """Store the changed reviews in this transaction. Return those just escalated to a supervisor."""
        fleet = self._fleet
        for review in self._changed.values():
            values = {key: value for key, value in vars(review).items() if key != "steps"}
            kind, name = _Current if review.is_current else _Ended, _record_name(review.id)
            fleet.delete(_Current, name)
            fleet.save(kind(name=name, review=values, steps=[step._asdict() for step in review.steps]))
        for name in self._replayed:
            fleet.store.write(_REPLAYED, _record_name(name), "")
        if not self._has_records:
            fleet.store.write(*_HAS_RECORDS, "1")
        return [review for review in self._changed.values() if review_state.record_outcome(fleet, review)]

    @cached_property
    def _ended(self) -> list[Review]:
        recent = {review.id for review in self._recent}
        return [review for review in self._load(_Ended) if review.id not in recent]

    def _load(self, kind: type[_Current]) -> list[Review]:
        found = []
        for record in self._fleet.load_all(kind):
            try:
                messages = (Message(**known_fields(Message, step)) for step in record.steps)
                steps = [message._replace(to=tuple(message.to)) for message in messages]
                found.append(Review(**known_fields(Review, record.review), steps=steps))
            except (TypeError, KeyError, AttributeError) as error:
                self._fleet.warn(f"{kind.folder}/{record.name}.json is damaged{details(error)}")
        return _oldest_first(found)

    def _has_foreign_mail(self) -> bool:
        store = self._fleet.store

        def is_new(name: str) -> bool:
            return "_review_" in name and store.read(_REPLAYED, _record_name(name)) is None

        return not store.is_server and bool(
            mail.collect(self._fleet, store.mailboxes(), [INBOX], wanted=is_new)
        )

    def _replay(self) -> None:
        store = self._fleet.store
        marks = set(store.names(_REPLAYED))
        found = mail.collect(
            self._fleet,
            store.mailboxes(),
            mail.EVERY_FOLDER,
            wanted=lambda name: "_review_" in name and _record_name(name) not in marks,
        )
        self._replayed |= {item.letter.name for item in found}
        applied = {step.id for review in self.all() for step in review.steps} if found else set()
        for message in mail.distinct(found):
            self._expire(message.created_at_utc)
            if message.id in applied:
                continue
            for other in message.to:
                if review := self.for_message(message, other):
                    review.apply(message)
                    self.mark_changed(review)
                elif message.type == REQUEST:
                    self.start(message, other)

    def _expire(self, now: str) -> None:
        for review in self._recent:
            if review.state == "in_review" and review.steps[-1].has_expired(now):
                review.state = "expired"
                self.mark_changed(review)


@atomic
def refresh(fleet: Fleet, *, thorough: bool = False) -> list[Review]:
    """Apply other tools' messages and expiries. Return the reviews just escalated to a supervisor."""
    return Reviews(fleet, thorough=thorough).save()


@atomic
def prune(fleet: Fleet, before: str) -> None:
    """Delete the reviews that ended before `before`, and with them their copies of old messages."""
    for record in fleet.load_all(_Ended):
        if record.steps[-1]["created_at_utc"] < before:
            fleet.delete(_Ended, record.name)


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
        raise InputError("the reviewer must be one other agent, or another session", "see --session")
    if not 1 <= rounds <= _MOST_ROUNDS:
        raise InputError(f"a review must have 1 to {_MOST_ROUNDS} rounds")
    if not summary.strip():
        raise InputError("the summary is empty", "say what changed and what to look at")
    number = pull_request(pr)
    body = _request_body(number, branch, summary) | {"max_rounds": rounds}
    subject = shorten(summary.strip().splitlines()[0], 120)
    text = write_mapping(body)
    message = mail.compose(fleet, to, REQUEST, subject, text, priority=priority, expires=expires, pr=number)
    return apply_sent(fleet, mail.post(fleet, message))[0]


@atomic
def feedback(fleet: Fleet, reference: str, typed: Sequence[str]) -> Review:
    known, review = _find_for_step(fleet, reference, FEEDBACK)
    round = review.next_round
    found = parse_findings(typed, len(review_state.findings(fleet, review)) + 1, "P1")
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
    return _send_step(fleet, known, review, FEEDBACK, count(len(found), "finding"), body)


@atomic
def addressed(
    fleet: Fleet, reference: str, summary: str, *, commit: str = "", wont_fix: Sequence[str] = ()
) -> Review:
    """Mark the open findings as fixed, except those in `wont_fix`, and request the next round."""
    known, review = _find_for_step(fleet, reference, ADDRESSED)
    open_ids = [finding.id for finding in review_state.findings(fleet, review) if finding.status == "open"]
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
    _send_step(fleet, known, review, ADDRESSED, "Addressed", body)
    again = _request_body(review.pr, review.branch, summary)
    return _send_step(fleet, known, review, REQUEST, f"Round {review.round + 1}", again)


@atomic
def lgtm(fleet: Fleet, reference: str, nits: Sequence[str] = ()) -> Review:
    known, review = _find_for_step(fleet, reference, LGTM)
    found = parse_findings(nits, 1, "P3")
    if any(nit.blocking for nit in found):
        raise InputError("a P0 or P1 finding blocks the change, so it is not a nit", "send it as feedback")
    body: dict[str, Any] = {"quality_gate_result": "pass", "merge_ready": True}
    for number, nit in enumerate(found, 1):
        summary = f"{nit.place()} {nit.evidence or nit.recommendation}".strip()
        values = {"nit_id": f"NIT-{number:03}", "tier": nit.severity, "summary": summary}
        body.setdefault("nits", []).append(
            values | {"owner": review.author, "next_action": nit.recommendation}
        )
    return _send_step(fleet, known, review, LGTM, "LGTM", body)


@atomic
def close(fleet: Fleet, reference: str, decision: str) -> Review:
    """End an open or escalated review, and notify its author and reviewer."""
    known = Reviews(fleet)
    review = known.find(reference)
    if not review.is_current:
        raise ConflictError(f"review {review.id} has already ended as {review.state}")
    sides = (review.author, review.reviewer)
    leads = [lead for side in sides for lead in agents.supervisors(fleet, side)]
    if fleet.agent not in (*sides, "human", *leads):
        raise ConflictError(
            f"review {review.id} can be closed only by its author, its reviewer or a supervisor"
        )
    review.state, review.closed_by = "closed" if review.is_open else review.state, fleet.agent
    _archive_steps(fleet, review, set(sides))
    body = f"{fleet.agent} closed review {review.id}. {decision}"
    for side in {review.addressee(REQUEST), review.addressee(LGTM)} - {fleet.party, fleet.agent}:
        mail.notify(fleet, side, f"CLOSED: {review.subject}", body, parent=review.steps[-1])
    fleet.audit("close", review.id)
    known.mark_changed(review)
    known.save()
    return review


def apply_sent(fleet: Fleet, message: Message) -> list[Review]:
    """Apply an outgoing review message to its reviews, and return them. Raise if it is out of turn."""
    known, advanced = Reviews(fleet), []
    for other in message.to:
        if review := known.for_message(message, other):
            advanced.append(_advance(fleet, known, review, message))
        elif message.type == REQUEST:
            advanced.append(known.start(message, other))
        elif any(review.has_step(message.parent_message_id) for review in known.all()):
            raise ConflictError(f"{other} is not the other side of that review", "nothing was sent")
        else:
            fleet.warn(f"no review with {other} expects this {message.type}, so no review changed")
    known.mark_sent(message)
    known.save()
    return advanced


def _oldest_first(found: list[Review]) -> list[Review]:
    return sorted(found, key=lambda review: (review.steps[0].created_at_utc, review.id))


def _record_name(text: str) -> str:
    return ids.derive(text, length=16)


def _request_body(pr: str, branch: str, summary: str) -> dict[str, Any]:
    return {"pr": int(pr) if pr else "", "branch": branch, "diff_summary": summary}


def _find_for_step(fleet: Fleet, reference: str, step: str) -> tuple[Reviews, Review]:
    known = Reviews(fleet)
    review = known.find(reference, fleet.agent)
    review.check_step(fleet.party, step)
    return known, review


def _send_step(
    fleet: Fleet, known: Reviews, review: Review, step: str, title: str, body: dict[str, Any]
) -> Review:
    subject, last = shorten(f"{title}: {review.subject}", LONGEST_SUBJECT), review.steps[-1]
    to, text = [review.addressee(step)], write_mapping(body)
    message = mail.compose(fleet, to, step, subject, text, priority=last.priority, parent=last, pr=review.pr)
    _advance(fleet, known, review, mail.post(fleet, message))
    known.mark_sent(message)
    known.save()
    return review


def _advance(fleet: Fleet, known: Reviews, review: Review, message: Message) -> Review:
    review.check_step(fleet.party, message.type)
    _archive_steps(fleet, review, {fleet.agent})
    review.apply(message)
    known.mark_changed(review)
    return review


def _archive_steps(fleet: Fleet, review: Review, names: set[str]) -> None:
    for item in mail.collect(fleet, names, [INBOX], wanted=lambda name: "_review_" in name):
        if review.has_step(item.message.id):
            mail.archive(fleet, item)
