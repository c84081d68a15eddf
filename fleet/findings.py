"""What a reviewer found, kept in OACP findings packets."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..memory import clock
from ..memory.errors import InputError
from .messages import Message, list_of, read_mapping, text_of, write_mapping
from .names import one_of
from .pages import checked_text, one_line
from .project import Fleet
from .storage.store import PRIORITIES

_FOLDER = "packets/findings"
_MOST_FINDINGS = 40
_TYPED = re.compile(
    r"(?:(?P<severity>[Pp]\d):?\s+)?(?:(?P<file>[^\s:]+):(?P<line>\d+):?\s+)?(?P<text>.*)", re.S
)


class Finding(NamedTuple):
    id: str
    severity: str
    blocking: bool
    recommendation: str
    """What to do, worded so that it holds beyond this change."""
    file: str = ""
    line: str = ""
    evidence: str = ""
    status: str = "open"

    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


def new_findings(typed: Sequence[str], first: int, severity: str) -> list[Finding]:
    """Findings typed as `[P0-P3] [FILE:LINE] RULE [// EVIDENCE]`, numbered from `first`. P0 and P1 block."""
    if len(typed) > _MOST_FINDINGS:
        raise InputError(f"a round takes at most {_MOST_FINDINGS} findings", "keep those that matter most")
    findings = []
    for number, text in enumerate(typed, first):
        parts = _TYPED.match(one_line(checked_text(text, "a finding", 400)))
        assert parts
        level = one_of(parts["severity"] or severity, PRIORITIES, "a severity")
        rule, _, evidence = parts["text"].partition(" // ")
        place = parts["file"] or "", parts["line"] or ""
        findings.append(Finding(f"F-{number:03}", level, level < "P2", rule, *place, evidence))
    return findings


def save_packet(fleet: Fleet, topic: str, source: str, round: int, findings: Sequence[Finding]) -> str:
    """Write a round's packet, and return its path from the project's folder."""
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
    fleet.store.write(_FOLDER, f"{packet}.yaml", write_mapping(values))
    return f"{_FOLDER}/{packet}.yaml"


def findings_of(fleet: Fleet, feedback: Message) -> list[Finding]:
    """The findings in the packet that a message names. Only the project's own packets are read."""
    path = text_of(feedback.fields(), "findings_packet")
    if not path:
        return []
    folder, _, name = path.removeprefix("./").rpartition("/")
    try:
        if folder != _FOLDER or not re.fullmatch(r"\w[\w.-]{0,240}\.ya?ml", name, re.ASCII):
            raise InputError(f"it is not in {_FOLDER}")
        packet = read_mapping(fleet.store.read(_FOLDER, name) or "")
    except InputError as error:
        fleet.warn(f"{feedback.id} names the packet {path}, but {error.message}")
        return []
    return [_read(item) for item in list_of(packet, "findings") if isinstance(item, dict)]


def _read(item: Mapping[str, object]) -> Finding:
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
