"""The subcommands of `fleet review`."""

from collections.abc import Sequence
from typing import Annotated

from ...fleet import review_state, reviews
from ...fleet.fleet import Fleet
from ...fleet.message_format import text_of
from ...fleet.names import seconds
from ...fleet.review_state import Review
from ...fleet.reviews import Reviews
from ..actions import Result
from .action import Expires, Priority, fleet_action, indented, lines, table

ReviewId = Annotated[str, "the review's id, pull request or branch, if more than one is open"]
Summary = Annotated[str, "what changed, and what to look at"]

_NEXT = {
    "in_review": "feedback or lgtm",
    "changes_requested": "addressed",
    "addressed": "feedback or lgtm",
}


@fleet_action("review request", "--to claude --pr 31 --branch refunds --summary 'Add partial refunds'")
def request(
    fleet: Fleet,
    *,
    to: Annotated[str, "the reviewer; your own name asks another session"],
    summary: Summary,
    pr: Annotated[str, "the pull request's number"] = "",
    branch: Annotated[str, "the branch"] = "",
    rounds: Annotated[int, "the round limit"] = review_state.DEFAULT_ROUNDS,
    priority: Priority = "P1",
    expires: Expires = "",
) -> Result:
    """Ask another agent for a review."""
    span = seconds(expires) if expires else None
    return _changed(
        reviews.request(
            fleet, to, summary, pr=pr, branch=branch, rounds=rounds, priority=priority, expires=span
        )
    )


@fleet_action("review feedback", "31 --finding 'P1 src/refund.py:40 Store times in UTC // uses local time'")
def feedback(
    fleet: Fleet,
    review: ReviewId = "",
    *,
    finding: Annotated[Sequence[str], "[P0-P3] [FILE:LINE] GENERAL RULE [// EVIDENCE]; P0 and P1 block"],
) -> Result:
    """As the reviewer, ask for changes."""
    return _changed(reviews.feedback(fleet, review, finding))


@fleet_action("review addressed", "31 --summary 'Times are UTC now' --commit 9c1e2f0")
def addressed(
    fleet: Fleet,
    review: ReviewId = "",
    *,
    summary: Summary,
    commit: Annotated[str, "the commit with the fixes"] = "",
    wont_fix: Annotated[Sequence[str], "the id of a finding that you won't fix"] = (),
) -> Result:
    """As the author, say that the findings are fixed, which starts the next round."""
    return _changed(reviews.addressed(fleet, review, summary, commit=commit, wont_fix=wont_fix))


@fleet_action("review lgtm", "31")
def lgtm(
    fleet: Fleet,
    review: ReviewId = "",
    *,
    nit: Annotated[Sequence[str], "a finding that does not block"] = (),
) -> Result:
    """As the reviewer, approve."""
    return _changed(reviews.lgtm(fleet, review, nit))


@fleet_action("review close", "31 --summary 'Keep local time; merge as it is'")
def close(fleet: Fleet, review: ReviewId = "", *, summary: Annotated[str, "what was decided"] = "") -> Result:
    """End a review that was escalated or given up."""
    return _changed(reviews.close(fleet, review, summary))


@fleet_action("review show", "31", paged=True)
def show(fleet: Fleet, review: ReviewId = "") -> Result:
    """Show a review's state, steps and findings."""
    found = _all_reviews(fleet).find(review)
    findings = review_state.findings(fleet, found)
    steps = []
    for step in found.steps:
        fields = step.fields()
        summary = text_of(fields, "diff_summary") or text_of(fields, "changes_summary")
        # Without a summary, show the body. Omit it for feedback if the findings are listed below.
        summary = summary or ("" if findings and step.type == review_state.FEEDBACK else step.body)
        steps.append(lines(f"{step.created_at_utc} {step.type} from {step.sender}", indented(summary)))
    text = lines(
        found.subject,
        _state(found),
        ", ".join(filter(None, (found.pr and f"PR #{found.pr}", found.branch and f"branch {found.branch}"))),
        *steps,
        *(
            lines(
                f"{f.id} {f.severity} {f.status} {f.place()}", indented(lines(f.recommendation, f.evidence))
            )
            for f in findings
        ),
    )
    details = {"steps": [step.to_json() for step in found.steps], "findings": [f._asdict() for f in findings]}
    return Result(review_json(found) | details, text)


@fleet_action("review list", "--all", paged=True, spans_projects=True)
def list_reviews(fleet: Fleet, *, all: Annotated[bool, "include ended reviews"] = False) -> Result:
    """List the open and the escalated reviews."""
    known = _all_reviews(fleet)
    found = (known.all() if all else known.current())[::-1]
    rows = ((r.id, r.state, f"{r.author} → {r.reviewer}", r.pr and f"#{r.pr}", r.subject) for r in found)
    return Result([review_json(review) for review in found], table(rows, "No reviews."))


def review_json(review: Review) -> dict[str, object]:
    return {key: value for key, value in vars(review).items() if key != "steps"} | {"turn": review.turn}


def _all_reviews(fleet: Fleet) -> Reviews:
    return Reviews(fleet, thorough=not fleet.store.is_server)


def _changed(review: Review) -> Result:
    return Result(review_json(review), _state(review))


def _state(review: Review) -> str:
    state = f"Review {review.id}: {review.state}, round {review.round} of {review.rounds}."
    if review.is_open:
        return f"{state} Next: {_NEXT[review.state]} from {review.turn}."
    return (
        f"{state} Next: a supervisor or your user decides, then `review close`."
        if review.is_current
        else state
    )
