"""An event: one thing that an agent recorded, as an immutable markdown file with frontmatter."""

import json
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from .. import clock, ids, limits
from ..attributes import ATTRIBUTES, FLAG, GLOBS, GUARDS, LABELS, MARKDOWN, NO_ATTRIBUTES, TIME, Attributes
from ..clock import Time
from ..errors import InputError
from ..files import decode
from ..guards import is_block
from ..layout import KINDS, Layer
from ..ranks import AGENT, PERSON
from ..statement import (
    as_lines,
    join_title,
    one_line,
    require_statement,
    split_statement,
    split_steps,
    within_limit,
)
from ..wording import shorten

TRANSCRIPT = "transcript"
IMPORT = "import"

# How an event's text relates to its verified quote.
VERBATIM = "verbatim"  # it says no more, so it has a person's rank
PARAPHRASE = "paraphrase"  # it is about the same thing, so only a person may retire it

_OWN_NAME = re.compile(rf"-([0-9a-z]{{{ids.EVENT_LENGTH}}})\.md$")
_NAME_TIME = re.compile(r"(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)(\d\d)")
_KIND_SPELLINGS = {kind + plural: kind for kind in KINDS for plural in ("", "s")}

_NOTICE_CHARACTERS = 200
_PLAIN_KEYS = ("created_at_utc", "date")
_TEXT_FIELDS = ("text", "why", "detail", "ref", "topic", "quote")
_TEXT_ATTRIBUTES = [name for name, one in ATTRIBUTES.items() if one.type in (MARKDOWN, LABELS, GLOBS, GUARDS)]

Statement = TypeVar("Statement", bound=Any)


class Event(NamedTuple):
    id: str
    project: Layer
    kind: str
    text: str
    at: Time
    agent: str
    session: str
    why: str = ""
    detail: str = ""
    ref: str = ""
    supersedes: tuple[str, ...] = ()
    closes: tuple[str, ...] = ()
    related: tuple[str, ...] = ()
    attributes: Attributes = NO_ATTRIBUTES
    origin: str = ""
    """`TRANSCRIPT` or `IMPORT`; empty if an agent or a person recorded it directly."""
    recorded: Time = ""
    """When the file was written. It orders events that give the same time."""
    path: str = ""
    rank: str = AGENT
    together: str = ""
    """An id shared by statements recorded at once: in one wrap-up, or from one version of an imported file.
    """
    commit: str = ""
    proposed_in: str = ""
    """For a proposed org rule, the project in which it was recorded. It applies there until promotion."""
    topic: str = ""
    recorded_in: str = ""
    """The project in which it was recorded, if it is for another layer. It is never synced."""
    base: str = ""
    """On a branch, the commits whose history was not its own work, separated by spaces."""
    uncommitted: str = ""
    """Digests of the statement's names that the working tree had added or removed."""
    unfinished: str = ""
    """On a branch, a digest of each path that had work not yet committed. It is never synced."""
    worktree: str = ""
    """On a branch, git's name for the working tree. It is never synced."""
    quote: str = ""
    """The user's words, as an agent gave them. It is never synced."""
    quoted: str = ""
    """`VERBATIM` or `PARAPHRASE`; empty if the quote is unverified or unrelated."""

    @property
    def text_rank(self) -> str:
        """The rank of its text. Its other fields have `rank`, which a quote does not raise."""
        return PERSON if self.quoted == VERBATIM else self.rank

    @property
    def notice(self) -> str:
        """The line that tells the user about a quoted event."""
        where = self.project or (self.proposed_in if self.is_proposal else "all projects") or "the org"
        what = "what you said" if self.quoted == VERBATIM else "an agent's wording of what you said"
        text = shorten(self.text, _NOTICE_CHARACTERS)
        added = ", ".join(name for name in self.attributes.given() if name not in ("branch", "cues"))
        text = f'"{text}"' + (f" The agent added: {added}." if added else "")
        return f"Dreamfold kept {what}, for {where}: {text} To undo: `dreamfold forget {self.id}`"

    @property
    def stem(self) -> str:
        return self.path.rpartition("/")[2].removesuffix(".md")

    @property
    def is_from_transcript(self) -> bool:
        """Such an event waits for review. The dream does not process it."""
        return self.origin == TRANSCRIPT

    @property
    def is_held_import(self) -> bool:
        """Whether it was imported, and waits for review because its project is unknown."""
        return self.is_from_transcript and self.agent == IMPORT

    @property
    def is_review_finding(self) -> bool:
        """Whether it is a candidate from the code review that `ref` names."""
        return self.is_from_transcript and bool(self.ref) and not self.is_held_import

    @property
    def typed(self) -> str:
        """For a candidate from a prompt, the person's words. They are its detail if a model worded it."""
        is_typed = self.is_from_transcript and not (self.is_held_import or self.is_review_finding)
        return self.detail or self.text if is_typed else ""

    @property
    def is_proposal(self) -> bool:
        """Whether it is an agent's org rule, which needs a person's consent or other sessions' evidence."""
        is_org_rule = self.project is None and self.kind == "rule"
        return is_org_rule and self.origin != IMPORT and self.text_rank != PERSON

    @property
    def has_persons_guards(self) -> bool:
        """Whether a person set its guards. That is true of any block, even one from their script."""
        has = self.attributes.guards
        return bool(has) and (self.rank == PERSON or any(map(is_block, has)))

    @property
    def order(self) -> tuple[Time, Time, str]:
        return self.at, self.recorded, self.path


def check_kind(kind: str) -> str:
    if kind.strip().lower() not in _KIND_SPELLINGS:
        raise InputError(f'"{kind}" is not a kind', f"the kinds are {', '.join(KINDS)}")
    return _KIND_SPELLINGS[kind.strip().lower()]


def clean_topic(topic: str) -> str:
    """A topic as one line without a heading's marks or any secret."""
    topic = _masked(one_line(within_limit(topic, "the topic", limits.TOPIC_CHARACTERS))).lstrip("# ")
    if topic and not any(map(str.isalpha, topic)):
        raise InputError(f'"{topic}" cannot be a topic', "a topic is a few words, such as Releases")
    return topic


def masked_statement(statement: Statement) -> Statement:
    """An event or a record, with its texts and attributes masked as a whole."""
    from ..secrets import mask_fields

    own = {name: getattr(statement, name) for name in _TEXT_FIELDS if name in statement._fields}
    fields = mask_fields(**own, **{name: getattr(statement.attributes, name) for name in _TEXT_ATTRIBUTES})
    attributes = statement.attributes._replace(**{name: fields.pop(name) for name in _TEXT_ATTRIBUTES})
    masked: Statement = statement._replace(attributes=attributes, **fields)
    return masked


def default_session(agent: str, at: Time) -> str:
    return f"{agent}-{clock.to_day(at)}"


def file_name(event: Event) -> str:
    stamp = re.sub(r"\D", "", event.at[:19])
    slug = "-".join(re.findall(r"[a-z0-9]+", event.text[:80].lower())[:6])[:40].strip("-")
    return f"{stamp[:8]}-{stamp[8:]}-{slug or event.kind}-{event.id}.md"


def id_in_name(name: str) -> str:
    """The id at the end of the name of an event file that we wrote; otherwise empty."""
    found = _OWN_NAME.search(name)
    return found[1] if found else ""


def time_in_name(name: str) -> Time:
    """The time at the start of a file's name; empty if there is no valid one."""
    found = _NAME_TIME.match(name)
    time = "{}-{}-{}T{}:{}:{}.000000Z".format(*found.groups()) if found else ""
    try:
        clock.to_datetime(time)
    except ValueError:
        return ""
    return time


def render_event(event: Event) -> bytes:
    fields: dict[str, object] = {
        "agent": event.agent,
        "project": event.project or "org",
        "type": event.kind,
        "id": event.id,
        "session": event.session,
        "why": event.why,
        "source_ref": event.ref,
        "supersedes": " ".join(event.supersedes),
        "closes": " ".join(event.closes),
        **event.attributes.given(),
        "topic": event.topic,
        "by": event.rank if event.rank == PERSON else "",
        "quote": event.quote,
        "quoted": event.quoted and f"{event.quoted} {_checksum(event, event.quoted)}",
        "together": event.together,
        "commit": event.commit,
        "base": event.base,
        "uncommitted": event.uncommitted,
        "unfinished": event.unfinished,
        "worktree": event.worktree,
        "proposed_in": event.proposed_in,
        "recorded_in": event.recorded_in,
        "origin": event.origin,
        "at": event.at,
        "recorded": event.recorded,
    }
    # Values are written as JSON, which is valid YAML and cannot inject another key.
    header = "".join(
        f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items() if value
    )
    times = f"created_at_utc: {clock.to_second(event.at)}\ndate: {clock.to_day(event.at)}\n"
    body = f"{event.text}\n\n{event.detail}".rstrip()
    return f"---\n{times}{header}---\n\n{body}\n".encode()


def read_event(path: Path, project: Layer) -> Event:
    """Read an event file of ours or of another tool. `InputError` says what is wrong with a bad one."""
    with open(path, "rb") as file:
        data = file.read(limits.EVENT_BYTES + 1)
    if len(data) > limits.EVENT_BYTES:
        raise InputError(f"it is larger than the limit of {limits.EVENT_BYTES:,} bytes")
    header, body = _split_header(decode(data))
    is_ours = bool(id_in_name(path.name)) and header.get("id") == id_in_name(path.name)
    text, detail = split_statement(body if is_ours else join_title(body))
    if not is_ours:
        # Another tool may give an event nothing but a title.
        text = re.sub(r"^#{1,6} +", "", text)
    text = require_statement(text or _scalar(header, "title"))
    at = _time(header, path)
    agent = _label(header, "agent") or "unknown"
    ref, origin = _label(header, "source_ref") or _label(header, "ref"), _scalar(header, "origin")
    event = Event(
        id=header["id"]
        if is_ours
        else ids.derive(project, path.stem, _masked(text), length=ids.EVENT_LENGTH),
        project=project,
        kind=check_kind(_scalar(header, "type") or _scalar(header, "kind") or "fact"),
        text=text,
        at=at,
        agent=agent,
        session=_label(header, "session") or default_session(agent, at),
        why=within_limit(_scalar(header, "why"), "its why"),
        detail=detail,
        ref=ref,
        supersedes=_links(header, "supersedes"),
        closes=_links(header, "closes"),
        related=_links(header, "related"),
        # Another tool's file cannot set guards, since a block needs a person.
        attributes=_attributes(header, "") if is_ours else _attributes(header | {"guards": ""}, body),
        origin=origin,
        recorded=_scalar(header, "recorded"),
        path=str(path),
        rank=PERSON if is_ours and header.get("by") == PERSON else AGENT,
        together=_label(header, "together") or (ids.derive(ref, at) if origin == IMPORT else ""),
        commit=_label(header, "commit"),
        base=_label(header, "base"),
        uncommitted=_label(header, "uncommitted"),
        unfinished=_label(header, "unfinished"),
        worktree=_label(header, "worktree"),
        # These two are not masked: they must equal a project's name.
        proposed_in=_scalar(header, "proposed_in"),
        recorded_in=_scalar(header, "recorded_in"),
        # Ignore `topic` in another tool's file, where it may mean something else.
        topic=clean_topic(_scalar(header, "topic")) if is_ours else "",
        quote=_scalar(header, "quote") if is_ours else "",
    )
    if event.quote:
        quoted, _, checksum = _scalar(header, "quoted").partition(" ")
        event = event._replace(quoted=quoted if checksum == _checksum(event, quoted) else "")
    return masked_statement(event._replace(detail=""))._replace(detail=detail)


def _checksum(event: Event, quoted: str) -> str:
    """Binds a verified quote to its event, so that a file written or edited by hand has none."""
    return ids.derive(quoted, event.id, event.text, event.quote, str(event.project is None))


def _attributes(header: dict[str, Any], body: str) -> Attributes:
    if body and not isinstance(header.get("steps"), str):
        header = header | {"steps": split_steps(body)[1]}
    names = [name for name, attribute in ATTRIBUTES.items() if attribute.is_in_events and name in header]
    return Attributes(**{name: _attribute(header, name) for name in names}) if names else NO_ATTRIBUTES


def _attribute(header: dict[str, Any], name: str) -> Any:
    value, value_type = header[name], ATTRIBUTES[name].type
    if value_type == TIME:
        return clock.parse(time, end_of_day=True) if (time := _scalar(header, name)) else ""
    if value_type in (LABELS, GLOBS, GUARDS):
        return _listed(header, name)
    if value_type == MARKDOWN:
        text = as_lines(value) if isinstance(value, str) else ""
        return within_limit(text, f"the text of its {name}", limits.STEPS_CHARACTERS)
    if value_type == FLAG:
        return str(value).lower() in ("true", "yes")
    return _label(header, name)


def _listed(header: dict[str, Any], key: str) -> tuple[str, ...]:
    value = header.get(key)
    parts = value if isinstance(value, list) else [_scalar(header, key)]
    return tuple(one_line(part) for part in parts if part and isinstance(part, str))


def _scalar(header: dict[str, Any], key: str) -> str:
    value = header.get(key, "")
    if not isinstance(value, str):
        raise InputError(f"its {key} must be one value, not a list or a mapping")
    return "" if value in ("", "null", "~") else one_line(value)


def _label(header: dict[str, Any], key: str) -> str:
    if key not in header:
        return ""
    return _masked(within_limit(_scalar(header, key), f"its {key}", limits.LABEL_CHARACTERS))


def _links(header: dict[str, Any], key: str) -> tuple[str, ...]:
    value = header.get(key)
    if isinstance(value, list):
        return tuple(one_line(link) for link in value if isinstance(link, str))
    return tuple(_scalar(header, key).replace(",", " ").split())


def _time(header: dict[str, Any], path: Path) -> Time:
    for key in ("created_at_utc", "created_at", "at", "timestamp"):
        if spelled := _scalar(header, key):
            time, exact = clock.parse(spelled), _scalar(header, "at")
            # `created_at_utc` has only whole seconds, so prefer the more exact `at` if the two agree.
            return clock.parse(exact) if exact != spelled and exact[:19] == time[:19] else time
    in_name, date = time_in_name(path.name), _scalar(header, "date")
    if date and clock.to_day(clock.parse(date)) != clock.to_day(in_name):
        return clock.parse(date)
    return clock.parse(in_name) if in_name else clock.from_epoch(path.stat().st_mtime)


@lru_cache(maxsize=1024)
def _masked(text: str) -> str:
    """Mask secrets. Cached, since agent and session names repeat from one event to the next."""
    from ..secrets import mask

    return mask(text) if text else text


def _split_header(text: str) -> tuple[dict[str, Any], str]:
    """Split an event file into frontmatter, with lower-case keys and unconverted values, and body."""
    header, body = _split_our_own(text) or _split_any(text.lstrip())
    return {key.lower().replace("-", "_"): value for key, value in header.items()}, body


def _split_our_own(text: str) -> tuple[dict[str, Any], str] | None:
    """Parse frontmatter that we wrote as JSON values, which saves the 60 ms import of a YAML parser."""
    head, closed, body = text.partition("\n---\n")
    if closed and head.startswith("---\ncreated_at_utc: ") and "\nrecorded: " in head:
        fields = (line.partition(": ") for line in head.split("\n")[1:])
        with suppress(ValueError, RecursionError):
            return {key: value if key in _PLAIN_KEYS else json.loads(value) for key, _, value in fields}, body
    return None


def _split_any(text: str) -> tuple[dict[str, Any], str]:
    """Parse the YAML frontmatter of an event file that another tool or a person wrote."""
    import frontmatter
    from frontmatter.default_handlers import YAMLHandler

    from . import plain_yaml

    class PlainHandler(YAMLHandler):
        def load(self, fm: str, **kwargs: object) -> Any:
            header = plain_yaml.load(fm) or {}
            if not isinstance(header, dict):
                raise InputError("its frontmatter is not a list of `key: value` lines")
            return header

    handler = PlainHandler()
    if not handler.detect(text):
        raise InputError("it has no frontmatter: the first line must be ---")
    try:
        handler.split(text)
    except ValueError:
        raise InputError("its frontmatter is never closed by a --- line") from None
    header, body = frontmatter.parse(text, handler=handler)
    return dict(header), body
