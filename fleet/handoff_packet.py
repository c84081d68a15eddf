"""What a handoff says, in its two forms: OACP's packet in a message, and a thread's steps in markdown."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from .messages import Message, list_of, text_of
from .pages import one_line

Pair = tuple[str, str]

PACKET_KEYS = {
    *(
        "source_agent",
        "target_agent",
        "intent",
        "artifacts_to_review",
        "definition_of_done",
        "context_bundle",
    ),
    *("fallback_agents", "needs", "notes", "offered_to", "first_offer"),
}
"""OACP's, then our own."""

_PAIRS = {
    "files": ("files_touched", "path", "rationale"),
    "decisions": ("decisions_made", "decision", "alternatives_considered"),
    "blockers": ("blockers_hit", "blocker", "workarounds_attempted"),
}
_LABELS = {
    "intent": "Intent",
    "next_steps": "Next",
    "files": "File",
    "blockers": "Blocker",
    "decisions": "Decision",
    "done": "Done when",
    "needs": "Needs",
    "fallback": "Next in line",
    "notes": "Note",
}
_STEP = re.compile(r"^\s*[-*+] ([A-Z][a-z ]*): (.+)$", re.MULTILINE)
_FILLER = "none"
"""What some senders put in a list that has nothing to say."""


class Handoff(NamedTuple):
    intent: str
    next_steps: Sequence[str] = ()
    files: Sequence[Pair] = ()
    """Each path, and why it was touched."""
    blockers: Sequence[Pair] = ()
    """Each with what was tried."""
    decisions: Sequence[Pair] = ()
    """Each with its alternatives."""
    done: Sequence[str] = ()
    needs: str = ""
    fallback: Sequence[str] = ()
    notes: Sequence[str] = ()
    """The lines of a handoff that was written as free text."""

    def packet(self, source: str, target: str) -> dict[str, Any]:
        bundle = {
            name: [{key: first} | ({second: rest} if rest else {}) for first, rest in getattr(self, part)]
            for part, (name, key, second) in _PAIRS.items()
        }
        optional = {
            "fallback_agents": list(self.fallback),
            "needs": self.needs,
            "notes": "\n".join(self.notes),
        }
        return {
            "source_agent": source,
            "target_agent": target,
            "intent": self.intent,
            "artifacts_to_review": [path for path, _ in self.files],
            "definition_of_done": list(self.done or [self.intent]),
            "context_bundle": bundle | {"suggested_next_steps": list(self.next_steps or [self.intent])},
        } | {key: value for key, value in optional.items() if value}

    def steps(self) -> str:
        """A markdown list, with an item for each thing said."""
        lines = []
        for part, label in _LABELS.items():
            value = getattr(self, part)
            for item in [value] if isinstance(value, str) else value:
                text = item if isinstance(item, str) else " // ".join(filter(None, item))
                lines += [f"- {label}: {text}"] if text else []
        return "\n".join(lines)


def pairs(typed: Sequence[str]) -> list[Pair]:
    """Texts typed as `THING // WHAT GOES WITH IT`."""
    parts = (one_line(item).partition(" // ") for item in typed)
    return [(first, rest) for first, _, rest in parts if first]


def read_handoff(message: Message) -> Handoff:
    packet = message.fields()
    if not (intent := text_of(packet, "intent")):
        return Handoff(message.subject, notes=_texts(message.body.splitlines()))
    bundle, notes = packet.get("context_bundle"), packet.get("notes")

    def paired(part: str) -> list[Pair]:
        name, key, second = _PAIRS[part]
        found = [
            (item, "") if isinstance(item, str) else (text_of(item, key), _joined(item, second))
            for item in list_of(bundle, name)
        ]
        return [(one_line(first), rest) for first, rest in found if first not in ("", _FILLER)]

    files = paired("files")
    artifacts = _texts(list_of(packet, "artifacts_to_review"), *(path for path, _ in files))
    return Handoff(
        intent=intent,
        next_steps=_texts(list_of(bundle, "suggested_next_steps"), intent),
        files=[*files, *pairs(artifacts)],
        blockers=paired("blockers"),
        decisions=paired("decisions"),
        done=_texts(list_of(packet, "definition_of_done"), intent),
        needs=text_of(packet, "needs"),
        fallback=_texts(list_of(packet, "fallback_agents")),
        notes=_texts(notes.splitlines() if isinstance(notes, str) else []),
    )


def labelled(steps: str, label: str) -> list[str]:
    """The items of a markdown list that start with a label."""
    return [one_line(text) for found, text in _STEP.findall(steps) if found == label]


def from_steps(steps: str) -> Handoff:
    values: dict[str, Any] = {part: labelled(steps, label) for part, label in _LABELS.items()}
    values |= {part: pairs(values[part]) for part in _PAIRS}
    values |= {part: " ".join(values[part]) for part in ("intent", "needs")}
    return Handoff(**values)


def first_offer(message: Message) -> str:
    """The id that names a handoff however often it is rerouted."""
    return text_of(message.fields(), "first_offer") or message.id


def _joined(item: object, key: str) -> str:
    return "; ".join(_texts([text_of(item, key), *list_of(item, key)]))


def _texts(items: Sequence[object], *unwanted: str) -> list[str]:
    lines = (one_line(item) for item in items if isinstance(item, str))
    return [line for line in lines if line not in ("", _FILLER, *unwanted)]
