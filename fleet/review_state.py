"""The state machine of one review, and its findings, which are stored in OACP packets.

Only messages change the state, so either side may use the `oacp` command instead of Dreamfold.

in_review ──feedback──▶ changes_requested ──addressed──▶ addressed ──request──▶ in_review
    └──lgtm──▶ lgtm          feedback in the last round ──▶ escalated
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ..memory import clock
from ..memory.errors import ConflictError, InputError
from ..memory.remedies import command
from . import agents, mail
from .fleet import Fleet
from .message_format import Message, list_of, read_mapping, text_of, write_mapping
from .names import address, agent_of, may_be_same, one_of, session_of
from .storage.store import PRIORITIES
from .text import checked_text, one_line

REQUEST, FEEDBACK, ADDRESSED, LGTM = "review_request", "review_feedback", "review_addressed", "review_lgtm"
DEFAULT_ROUNDS = 2

_PACKETS = "packets/findings"
_MOST_FINDINGS = 40
_TYPED_FINDING = re.compile(
    r"(?:(?P<severity>[Pp]\d):?\s+)?(?:(?P<file>[^\s:]+):(?P<line>\d+):?\s+)?(?P<text>.*)", re.S
)
_AUTHOR_STEPS = (REQUEST, ADDRESSED)
_NEXT = {
    ("in_review", FEEDBACK): "changes_requested",
    ("in_review", LGTM): "lgtm",
    ("changes_requested", ADDRESSED): "addressed",
    ("addressed", REQUEST): "in_review",
    # An author sends `addressed` and then a new request. The reviewer may reply between the two.
    ("addressed", FEEDBACK): "changes_requested",
    ("addressed", LGTM): "lgtm",
}


class Finding(NamedTuple):
    id: str
    severity: str
    blocking: bool
    recommendation: str
    """What to do, phrased as a general rule: it becomes a candidate once the finding is fixed."""
    file: str = ""
    line: str = ""
    evidence: str = ""
    status: str = "open"

    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass
class Review:
    id: str
    author: str
    reviewer: str
    subject: str
    pr: str
    branch: str
    rounds: int
    round: int = 1
    state: str = "in_review"
    author_session: str = ""
    reviewer_session: str = ""
    """The reviewer's session that acted last, or else the one that the request was sent to."""
    closed_by: str = ""
    steps: list[Message] = field(default_factory=list)

    @property
    def is_open(self) -> bool:
        return self.state in ("in_review", "changes_requested", "addressed")

    @property
    def is_current(self) -> bool:
        """Whether someone still has to act. An escalated review waits for a decision."""
        return self.is_open or (self.state == "escalated" and not self.closed_by)

    @property
    def turn(self) -> str:
        """Who acts next; nobody once the review is over."""
        return "" if not self.is_open else self.author if self.state == "changes_requested" else self.reviewer

    @property
    def next_round(self) -> int:
        """The round that the next step belongs to."""
        return self.round + 1 if self.state == "addressed" else self.round

    def addressee(self, step: str) -> str:
        if step in _AUTHOR_STEPS:
            return address(self.reviewer, self.reviewer_session)
        return address(self.author, self.author_session)

    def is_named_by(self, reference: str) -> bool:
        """Whether `reference` is this review's PR number, branch or id, or the id of one of its messages."""
        ids = (self.id, *(step.id for step in self.steps))
        if reference.removeprefix("#") == self.pr or reference == self.branch:
            return True
        return any(id == reference or id.endswith(f"-{reference}") for id in ids)

    def is_same_change(self, other: "Review") -> bool:
        """Whether both reviews have the same author and the same PR or branch."""
        same = (self.pr and self.pr == other.pr) or (self.branch and self.branch == other.branch)
        return self.author == other.author and bool(same)

    def is_continued_by(self, message: Message) -> bool:
        """Whether a message is in this review's conversation, or replies to one of its steps."""
        threads = {step.conversation_id for step in self.steps} - {""}
        return message.conversation_id in threads or self.has_step(message.parent_message_id)

    def has_step(self, id: str) -> bool:
        return any(step.id == id for step in self.steps)

    def refusal(self, party: str, step: str) -> str:
        """Why `party` cannot send a message of type `step` now; empty if it can."""
        name, sender = step.removeprefix("review_"), agent_of(party)
        if not self.is_open:
            return (
                f"review {self.id} is over: it ended as {self.state} in round {self.round} of {self.rounds}"
            )
        actor = self.author if step in _AUTHOR_STEPS else self.reviewer
        if sender != actor:
            return f"in review {self.id}, only {actor} can send {name}, not {sender}"
        if session_of(party) and party == self.addressee(step):
            return f"{party} is the other side of review {self.id}, so it cannot send {name}"
        asked = self.steps[0].destination(self.reviewer)
        if step in (FEEDBACK, LGTM) and not may_be_same(party, asked):
            return f"review {self.id} was requested from {asked}, not from {party}"
        if (self.state, step) not in _NEXT:
            awaited = "addressed" if self.turn == self.author else "feedback or lgtm"
            return f"{name} is out of turn: review {self.id} waits for {awaited} from {self.turn}"
        return ""

    def check_step(self, party: str, step: str) -> None:
        if reason := self.refusal(party, step):
            raise ConflictError(reason, f"nothing was sent; see {command('fleet review show {}', self.id)}")

    def apply(self, message: Message) -> None:
        """Advance the state by `message`, or ignore it if it is out of turn. Only other tools send those."""
        if (self.state, message.type, message.sender) == ("changes_requested", REQUEST, self.author):
            # Treat a repeated request as `addressed`, so that the reviewer can answer it.
            self.state = "addressed"
        if self.refusal(message.origin, message.type):
            return
        if message.type in _AUTHOR_STEPS:
            self.author_session = session_of(message.origin)
        else:
            self.reviewer_session = session_of(message.origin)
        fields = message.fields()
        failed = message.type == LGTM and text_of(fields, "quality_gate_result") == "fail"
        self.round = self.next_round
        self.state = _NEXT[self.state, FEEDBACK if failed else message.type]
        if self.state == "changes_requested" and (self.round >= self.rounds or text_of(fields, "escalation")):
            self.state = "escalated"
        self.steps.append(message)


def parse_findings(typed: Sequence[str], first: int, severity: str) -> list[Finding]:
    """Parse findings typed as `[P0-P3] [FILE:LINE] RULE [// EVIDENCE]`, and number them from `first`."""
    if len(typed) > _MOST_FINDINGS:
        raise InputError(f"a round takes at most {_MOST_FINDINGS} findings", "keep those that matter most")
    findings = []
    for number, text in enumerate(typed, first):
        parts = _TYPED_FINDING.match(one_line(checked_text(text, "a finding", 400)))
        assert parts
        level = one_of(parts["severity"] or severity, PRIORITIES, "a severity")
        rule, _, evidence = parts["text"].partition(" // ")
        place = parts["file"] or "", parts["line"] or ""
        findings.append(Finding(f"F-{number:03}", level, level < "P2", rule, *place, evidence))
    return findings


def save_packet(fleet: Fleet, topic: str, source: str, round: int, findings: Sequence[Finding]) -> str:
    """Write a round's findings to an OACP YAML file, and return its path within the project's folder."""
    packet = f"{clock.to_day(fleet.now()).replace('-', '')}_{topic}_{fleet.agent}_r{round}"
    blocking = sum(finding.blocking for finding in findings)
    values: dict[str, Any] = {
        "packet_id": packet,
        "source_review_packet": source,
        "reviewer": fleet.agent,
        "round": round,
        "created_at_utc": clock.to_second(fleet.now()),
        "summary": {
            "verdict": "fail" if blocking else "pass",
            "blocking_count": blocking,
            "non_blocking_count": len(findings) - blocking,
        },
        "findings": [finding._asdict() | {"line": int(finding.line or 0) or None} for finding in findings],
        "qa_validation": {"commands_run": []},
    }
    fleet.store.write(_PACKETS, f"{packet}.yaml", write_mapping(values))
    return f"{_PACKETS}/{packet}.yaml"


def new_review(request: Message, reviewer: str) -> Review:
    fields = request.fields()
    rounds = text_of(fields, "max_rounds")
    return Review(
        id=request.id if len(request.to) == 1 else f"{request.id}.{reviewer}",
        author=request.sender,
        reviewer=reviewer,
        subject=request.subject,
        pr=_pr_number(request),
        branch=text_of(fields, "branch"),
        rounds=int(rounds) if rounds.isdecimal() and len(rounds) < 3 else DEFAULT_ROUNDS,
        author_session=session_of(request.origin),
        reviewer_session=session_of(request.destination(reviewer)),
        steps=[request],
    )


def review_of(known: list[Review], message: Message, other: str) -> Review | None:
    """Find the review of a message sent to the agent `other`: by conversation, PR or branch, then turn."""
    pair = [
        review for review in reversed(known) if {review.author, review.reviewer} == {message.sender, other}
    ]
    if message.type == REQUEST:
        # A request can continue only its sender's open or escalated reviews. Otherwise it starts a new one.
        pair = [review for review in pair if review.author == message.sender]
        pair = [review for review in pair if review.is_open or review.state == "escalated"]
    pr, branch = _pr_number(message), text_of(message.fields(), "branch")
    pair = [review for review in pair if not (pr and review.pr and pr != review.pr)]
    for review in pair:
        if review.is_continued_by(message):
            return review
    if pr or branch:
        same = [review for review in pair if (pr and pr == review.pr) or (branch and branch == review.branch)]
        return next((review for review in same if review.is_open or message.type != REQUEST), None)
    awaiting = [review for review in pair if not review.refusal(message.origin, message.type)]
    return awaiting[0] if len(awaiting) == 1 else None


def findings(fleet: Fleet, review: Review) -> list[Finding]:
    """Every round's findings, each with the status that later steps gave it."""
    settled: list[Finding] = []
    current: list[Finding] = []
    for step in review.steps:
        if step.type == FEEDBACK:
            settled, current = settled + current, _read_packet(fleet, step)
        elif step.type == ADDRESSED:
            current = [_after_fixes(finding, step) for finding in current]
        elif step.type == LGTM and review.state == "lgtm":
            current = [_fixed(finding) if finding.blocking else finding for finding in current]
    return settled + current


def record_outcome(fleet: Fleet, review: Review) -> bool:
    """Propose fixed findings as rules, and report an escalation once. True if a supervisor was notified."""
    # If the last step is feedback, skip it: none of it is fixed, and its findings file may not exist yet.
    answered = review.steps[:-1] if review.steps[-1].type == FEEDBACK else review.steps
    for finding in findings(fleet, replace(review, steps=answered)):
        rule = finding.recommendation
        if finding.status == "fixed" and rule and fleet.is_first("propose", rule.lower()):
            detail = f"{finding.severity} finding in {fleet.project} {finding.place()}\n\n{finding.evidence}"
            fleet.defer_event(
                rule,
                session=review.id,
                is_candidate=True,
                kind="rule",
                agent=review.reviewer,
                ref=f"{fleet.project} PR #{review.pr}" if review.pr else review.id,
                detail=detail.strip(),
            )
    if review.state != "escalated" or review.closed_by or not fleet.is_first("escalate", review.id):
        return False
    lead = arbiter(fleet, review)
    body = (
        f"{review.author} and {review.reviewer} did not agree by round {review.round}. "
        f"See {command('fleet review show {}', review.id)}, decide, and end it with `review close`."
    )
    subject = f"ESCALATED: {review.subject}"
    mail.notify(fleet, lead, subject, body, priority="P1", channel="escalation", parent=review.steps[-1])
    return bool(lead)


def arbiter(fleet: Fleet, review: Review) -> str:
    """Who decides an escalated review: the author's supervisor, else the reviewer's, else ""."""
    leads = (agents.profile(fleet, side).supervisor for side in (review.author, review.reviewer))
    return next(filter(None, leads), "")


def _read_packet(fleet: Fleet, feedback: Message) -> list[Finding]:
    """Load the findings file that `feedback` names. Warn if it is unreadable or outside `_PACKETS`."""
    path = text_of(feedback.fields(), "findings_packet")
    if not path:
        return []
    folder, _, name = path.removeprefix("./").rpartition("/")
    try:
        if folder != _PACKETS or not re.fullmatch(r"\w[\w.-]{0,240}\.ya?ml", name, re.ASCII):
            raise InputError(f"it is not in {_PACKETS}")
        packet = read_mapping(fleet.store.read(_PACKETS, name) or "")
    except InputError as error:
        fleet.warn(f"{feedback.id} names the packet {path}, but {error.message}")
        return []
    return [_parse_finding(item) for item in list_of(packet, "findings") if isinstance(item, dict)]


def _parse_finding(item: Mapping[str, object]) -> Finding:
    severity = text_of(item, "severity")
    return Finding(
        id=text_of(item, "id"),
        severity=severity,
        blocking=severity in ("P0", "P1") or text_of(item, "blocking").lower() == "true",
        recommendation=text_of(item, "recommendation") or text_of(item, "expected"),
        file=text_of(item, "file"),
        line=text_of(item, "line").replace("null", ""),
        evidence=text_of(item, "evidence"),
        status=text_of(item, "status") or "open",
    )


def _after_fixes(finding: Finding, addressed: Message) -> Finding:
    fields = addressed.fields()
    if finding.id in list_of(fields, "wont_fix_finding_ids"):
        return finding._replace(status="wont_fix")
    if "addressed_finding_ids" in fields:
        return _fixed(finding) if finding.id in list_of(fields, "addressed_finding_ids") else finding
    return _fixed(finding) if finding.blocking else finding


def _fixed(finding: Finding) -> Finding:
    return finding._replace(status="fixed") if finding.status == "open" else finding


def _pr_number(message: Message) -> str:
    number = message.related_pr or text_of(message.fields(), "pr").removeprefix("#")
    return number if number.isdecimal() else ""
