"""Reviews as they are kept: each with its steps, and the ended ones apart, so that they cost nothing.

The messages stay the truth. One that another tool delivered has no mark yet; readers replay it over the
records, and the next change keeps the result.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..memory import ids
from . import mail, reviews
from .messages import Message
from .project import Fleet, Record, atomic
from .reviews import REQUEST, Review
from .storage.store import INBOX

_REPLAYED = "fleet/reviews/replayed"
"""An empty record for each review message that the records include."""
_HAS_RECORDS = "fleet/reviews", "format"


@dataclass(kw_only=True)
class _Current(Record):
    folder = "fleet/reviews/current"
    review: dict[str, Any]
    steps: list[dict[str, Any]]


@dataclass(kw_only=True)
class _Ended(_Current):
    folder = "fleet/reviews/ended"


class Reviews:
    """A project's reviews as of now."""

    def __init__(self, fleet: Fleet, *, thorough: bool = False) -> None:
        """`thorough` also finds messages that another tool both delivered and archived."""
        self._fleet = fleet
        self._has_records = fleet.store.read(*_HAS_RECORDS) is not None
        self._recent = self._load(_Current)
        self._changed: dict[str, Review] = {}
        self._replayed: set[str] = set()
        if thorough or not self._has_records or self._has_foreign_mail():
            self._replay()
        self._expire(fleet.now())

    @property
    def is_unconverted(self) -> bool:
        """Whether an older version left reviews as messages alone, all of which had to be read."""
        return not self._has_records and bool(self._replayed)

    def current(self) -> list[Review]:
        """Those that are open, or escalated and not yet closed; oldest first."""
        return [review for review in self._recent if review.is_current]

    def all(self) -> list[Review]:
        return _oldest_first([*self._ended, *self._recent])

    def find(self, reference: str, agent: str = "") -> Review:
        """The review that a reference names, among one agent's or among all."""

        def fitting(known: list[Review]) -> list[Review]:
            taking_part = (review for review in known if agent in ("", review.author, review.reviewer))
            return [review for review in taking_part if not reference or review.is_called(reference)]

        return reviews.choose(self._fleet, reference, fitting(self.current()) or fitting(self.all()))

    def of(self, message: Message, other: str) -> Review | None:
        """The review that a message to `other` belongs to."""
        is_recent = message.type == REQUEST or any(
            review.is_followed_by(message) for review in reversed(self._recent)
        )
        return reviews.review_of(self._recent if is_recent else self.all(), message, other)

    def start(self, request: Message, reviewer: str) -> Review:
        review = reviews.opened(request, reviewer)
        for earlier in self.current():
            if earlier.state == "escalated" and earlier.is_about(review):
                earlier.closed_by = review.author
                self.note(earlier)
        self._recent.append(review)
        self.note(review)
        return review

    def note(self, review: Review) -> None:
        """Have `save` keep a review that has changed."""
        self._changed[review.id] = review

    def sent(self, message: Message) -> None:
        """Have `save` mark a message of ours, which needs no replay."""
        self._replayed.add(mail.file_name(message))

    def save(self) -> list[Review]:
        """Keep what changed, as a part of the current change. Return the reviews that it escalated."""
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
        return [review for review in self._changed.values() if reviews.conclude(fleet, review)]

    @cached_property
    def _ended(self) -> list[Review]:
        recent = {review.id for review in self._recent}
        return [review for review in self._load(_Ended) if review.id not in recent]

    def _load(self, kind: type[_Current]) -> list[Review]:
        found = []
        for record in self._fleet.load_all(kind):
            try:
                steps = [Message(**step)._replace(to=tuple(step["to"])) for step in record.steps]
                found.append(Review(**record.review, steps=steps))
            except (TypeError, KeyError) as error:
                self._fleet.warn(f"{kind.folder}/{record.name}.json is damaged: {error}")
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
        taken = {step.id for review in self.all() for step in review.steps} if found else set()
        for message in mail.distinct(found):
            self._expire(message.created_at_utc)
            for other in message.to if message.id not in taken else ():
                if review := self.of(message, other):
                    review.take(message)
                    self.note(review)
                elif message.type == REQUEST:
                    self.start(message, other)

    def _expire(self, now: str) -> None:
        for review in self._recent:
            if review.state == "in_review" and review.steps[-1].has_expired(now):
                review.state = "expired"
                self.note(review)


@atomic
def catch_up(fleet: Fleet, *, thorough: bool = False) -> list[Review]:
    """Keep what other tools and the clock did to reviews, and return those that went to a supervisor."""
    return Reviews(fleet, thorough=thorough).save()


@atomic
def prune(fleet: Fleet, before: str) -> None:
    """Delete the reviews that ended before a time, since they hold copies of their messages."""
    for record in fleet.load_all(_Ended):
        if record.steps[-1]["created_at_utc"] < before:
            fleet.delete(_Ended, record.name)


def _oldest_first(found: list[Review]) -> list[Review]:
    return sorted(found, key=lambda review: (review.steps[0].created_at_utc, review.id))


def _record_name(text: str) -> str:
    return ids.derive(text, length=16)
