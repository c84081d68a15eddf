"""Reads and writes the OACP message format. Written messages pass `oacp validate`."""

import re
import sys
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import yaml

from ..memory import clock, limits
from ..memory.clock import Time
from ..memory.errors import InputError
from ..memory.files import decode
from .names import agent_of, checked_name, may_be_same, one_of, session_of
from .storage.store import PRIORITIES
from .text import one_line, plain

TYPES = (
    "task_request",
    "question",
    "notification",
    "follow_up",
    "handoff",
    "handoff_complete",
    "review_request",
    "review_feedback",
    "review_addressed",
    "review_lgtm",
    "brainstorm_request",
    "brainstorm_followup",
)
LONGEST_SUBJECT, LONGEST_BODY = 200, 20_000
RESERVED_MINUTES = 30
"""How long a message for one session is hidden from the agent's others. They get it if that one ended."""
OLD_DAYS = 14
"""After this long, a message is left out of briefs, and a notice or an untaken handoff is withdrawn."""

_REQUIRED = ("id", "from", "to", "type", "priority", "created_at_utc", "subject", "body")
_SECOND = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
_ROUTE = re.compile(r"from ([\w.@-]+) to ([\w.@ -]+)", re.ASCII)
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Message(NamedTuple):
    """The fields have OACP's names, except `sender`, which is `from`."""

    id: str
    sender: str
    to: tuple[str, ...]
    type: str
    priority: str
    created_at_utc: str
    subject: str
    body: str
    expires_at: str = ""
    conversation_id: str = ""
    parent_message_id: str = ""
    channel: str = ""
    related_pr: str = ""
    related_packet: str = ""
    context_keys: str = ""
    """The sessions involved, as `from claude@TAG to codex@TAG`. OACP allows no custom field for this."""

    @property
    def origin(self) -> str:
        """The sender, with its session if it has one."""
        route = _ROUTE.fullmatch(self.context_keys)
        return route[1] if route and agent_of(route[1]) == self.sender else self.sender

    @property
    def machine(self) -> str:
        """The only machine on which a handoff may be taken; empty if any will do."""
        return text_of(self.fields(), "target_machine") if self.type == "handoff" else ""

    def destination(self, agent: str) -> str:
        """The address of the recipient `agent`: `AGENT@TAG` if the message is for one of its sessions."""
        route = _ROUTE.fullmatch(self.context_keys)
        parties = route[2].split() if route and agent_of(route[1]) == self.sender else []
        return next((party for party in parties if agent_of(party) == agent), agent)

    def is_reserved(self, party: str, now: Time) -> bool:
        """Whether the message is addressed to another session of `party`'s agent, and is still hidden."""
        if may_be_same(party, self.destination(agent_of(party))):
            return False
        return self.created_at_utc > clock.to_second(clock.shift(now, minutes=-RESERVED_MINUTES))

    def is_own_request(self, party: str) -> bool:
        """Whether the session `party` sent the message for another session of the same agent."""
        destination = self.destination(self.sender)
        if not session_of(party) or self.origin != party or destination == party:
            return False
        return bool(session_of(destination)) or self.type == "handoff" or self.type.startswith("review_")

    def has_expired(self, now: Time) -> bool:
        return bool(self.expires_at) and self.expires_at <= clock.to_second(now)

    def is_old(self, now: Time) -> bool:
        return self.created_at_utc < clock.shift(now, days=-OLD_DAYS)

    def urgency(self) -> tuple[str, bool, str]:
        """A sort key: by priority, then requests before notifications, then oldest first."""
        return self.priority, self.type in ("notification", "follow_up"), self.created_at_utc

    def fields(self) -> dict[str, Any]:
        """The body parsed as a YAML mapping; empty if the body is free text."""
        try:
            return read_mapping(self.body)
        except InputError:
            return {}

    def to_json(self) -> dict[str, Any]:
        values = {"from" if key == "sender" else key: value for key, value in self._asdict().items()}
        return values | {"to": self.to[0] if len(self.to) == 1 else list(self.to)}


@lru_cache(maxsize=4096)
def read_message(data: bytes) -> Message:
    values = read_mapping(decode(data))
    if missing := [key for key in _REQUIRED if not values.get(key)]:
        raise InputError(f"it has no {', '.join(missing)}")
    to = values["to"] if isinstance(values["to"], list) else [values["to"]]
    known = {key: values.get("from" if key == "sender" else key, "") for key in Message._fields}
    for key, value in (*(known | {"to": ""}).items(), *(("to", name) for name in to)):
        if not isinstance(value, str):
            raise InputError(f"its {'from' if key == 'sender' else key} is not text")
    texts: dict[str, Any] = {key: one_line(value) for key, value in known.items() if key != "to"}
    texts.update(to=tuple(to), body=plain(known["body"]).rstrip())
    return checked(Message(**texts))


def checked(message: Message) -> Message:
    for name in (message.sender, *message.to):
        checked_name(name, "an agent")
    for what, text, limit in (
        ("id", message.id, 200),
        ("subject", message.subject, LONGEST_SUBJECT),
        ("body", message.body, LONGEST_BODY),
    ):
        if not 0 < len(text) <= limit:
            raise InputError(f"the {what} has {len(text):,} characters, and must have 1 to {limit:,}")
    for time in (message.created_at_utc, message.expires_at or message.created_at_utc):
        if not _is_second(time):
            raise InputError(f"{time!r} is not a time such as 2026-11-02T09:30:00Z")
    return message._replace(
        type=one_of(message.type, TYPES, "a message type"),
        priority=one_of(message.priority, PRIORITIES, "a priority"),
    )


def write_message(message: Message) -> str:
    values = {key: value for key, value in message.to_json().items() if value}
    values["body"] = values.pop("body")
    # Keep `to: [a, b]` on one line: OACP parses line by line when it looks for a reply's parent.
    return write_mapping(values, flow=len(message.to) > 1)


def read_mapping(text: str) -> dict[str, Any]:
    """Parse a YAML mapping with every scalar as a string, so that `no` and `0123` stay as written."""
    try:
        _check_depth(text)
        values = yaml.load(text, _LOADER)
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"it is not YAML{line}: {error.problem}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"it is not YAML: {one_line(str(error))}") from None
    if not isinstance(values, dict):
        raise InputError("it is not a YAML mapping" if text.strip() else "it is empty or cannot be read")
    return values


def write_mapping(values: dict[str, Any], *, flow: bool = False) -> str:
    return yaml.dump(
        values,
        Dumper=_Dumper,
        default_flow_style=None if flow else False,
        sort_keys=False,
        allow_unicode=True,
        width=sys.maxsize,
    )


def text_of(values: object, key: str) -> str:
    """A field of an unvalidated mapping, as one line; empty if it is missing or is not a string."""
    value = values.get(key) if isinstance(values, dict) else None
    return one_line(value) if isinstance(value, str) else ""


def list_of(values: object, key: str) -> list[Any]:
    value = values.get(key) if isinstance(values, dict) else None
    return value if isinstance(value, list) else []


def _check_depth(text: str) -> None:
    """Reject deeply nested YAML, because loading it would overflow the stack. Scanning it is safe."""
    depth = 0
    for event in yaml.parse(text, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > limits.YAML_DEPTH:
            raise InputError("it is nested too deeply")


def _is_second(time: str) -> bool:
    try:
        return bool(_SECOND.fullmatch(time) and datetime.fromisoformat(time))
    except ValueError:
        return False


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        # OACP's handoff checker requires list items to be indented under their key.
        super().increase_indent(flow, False)

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = None if "\n" not in text else '"' if text[0].isspace() else "|"
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)
