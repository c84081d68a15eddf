"""`remember`, `wrap-up` and `relate`."""

import os
import sys
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Literal

from ...jobs import record
from ...memory import limits
from ...memory.attributes import ATTRIBUTES, GLOBS, GUARDS, LABELS, MARKDOWN, TIME
from ...memory.errors import InputError
from ...memory.events.caller import Caller
from ...memory.events.item import Item, parse_items, read_item
from ...memory.files import decode_text, read_input
from ...memory.layout import KINDS
from ...memory.runtimes import CHATS
from ...memory.wording import count, shorten
from . import REQUIRED, TOOL_PROJECT, TOOL_SESSION, Call, Cli, Option, Result, action, read_option

if TYPE_CHECKING:
    from ..hooks.quotes import TypedSentences

# How fields of `Item` appear on the command line. A field that is not listed becomes `--name N`.
_METAVARS = {TIME: "TIME", GLOBS: "GLOB", GUARDS: "COMMAND", LABELS: "WORDS", MARKDOWN: "MARKDOWN"}
_ITEM_FLAGS = {
    "text": Cli(stdin_bytes=limits.TEXT_BYTES),
    "supersedes": Cli("ID"),
    "closes": Cli("ID"),
    "at": Cli("TIME"),
    "detail": Cli("TEXT"),
    "guard_edits": Cli("GLOB", flags=("--guard-edit",)),
    "quote": Cli("WORDS"),
} | {
    one.key: Cli(_METAVARS.get(one.type, ""), flags=(f"--{one.singular}",) if one.singular else ())
    for one in ATTRIBUTES.values()
}
ITEM_OPTIONS = {
    name: read_option(name, annotation, Item._field_defaults.get(name, REQUIRED), name == "text")._replace(
        cli=_ITEM_FLAGS.get(name, Cli())
    )
    for name, annotation in Item.__annotations__.items()
}
_CALLER_FIELDS = ("project", "agent", "session")
_TOOL_OVERRIDES = {"project": TOOL_PROJECT, "kind": Option("kind", Literal[KINDS])}
_TOOL_FIELDS = [
    _TOOL_OVERRIDES.get(name, option)
    for name, option in ITEM_OPTIONS.items()
    if name not in ("at", "detail", "agent", "session")
]

_MOST_LISTED = 40
_SIMILAR_WIDTH = 300
_RELATE_BY_TOOL = "Call relate for each similar entry that is about the same thing."
_RELATE_BY_COMMAND = """
If a similar entry is about the same thing, say how: `dreamfold relate EVENT same|update|distinct ENTRY`.
`same`: the entry already says it. `update`: yours replaces the entry. `distinct`: both are true."""


@action(
    "remember",
    '"The dev server listens on port 7200."',
    '"Jobs run on Celery." --kind decision --why "Cron cannot retry."',
    '"Deploys are frozen." --org --until 2027-01-04',
    description=(
        "Record one statement. If its first paragraph ends in a colon, the rest becomes its steps.\n"
        "Otherwise, text after a blank line stays on this machine. If TEXT is -, it is read from stdin."
    ),
    more_options=list(ITEM_OPTIONS.values()),
    tool=[*_TOOL_FIELDS, TOOL_SESSION],
)
def remember(call: Call, **fields: Any) -> Result:
    """Record one thing that a later session would have to find out again, such as the user's correction.
    A thread is unfinished work; debt is a known shortcut. Never record secrets."""
    named = {name: fields.pop(name, "") for name in _CALLER_FIELDS}
    item = read_item(fields)
    caller = call.caller(**named, claim=not item.org)
    _require_project(call, caller, [fields])
    return _recorded(call, record.remember(call.home, caller, item, _verifier(call, caller)))


@action(
    "wrap-up",
    """--items '[{"text": "CI needs Docker."}, {"text": "Use uv.", "kind": "rule"}]'""",
    "notes.yaml --project shop",
    description=(
        "Record what a session learned: JSON lines, a JSON array or a YAML list of items.\n"
        f"An item's keys: {', '.join(Item._fields)}."
    ),
    more_options=[ITEM_OPTIONS[name] for name in _CALLER_FIELDS],
    tool=[Option("items", list, default=REQUIRED, fields=_TOOL_FIELDS), TOOL_PROJECT, TOOL_SESSION],
)
def wrap_up(
    call: Call,
    file: Annotated[str | None, "the batch (default: stdin)", Cli(exclusive=True)] = None,
    *,
    items: Annotated[str | list[Any] | None, "the items, given inline", Cli("JSON", exclusive=True)] = None,
    **named: str,
) -> Result:
    """Record what this session learned: decisions with their reasons, hard-won facts, the user's rules,
    unfinished threads. One claim per item, as in remember. Omit what came from memory or the code shows."""
    if not isinstance(items, list):
        items = parse_items(_read_batch(call, file) if items is None else items)
    caller = call.caller(**named, claim=True)
    _require_project(call, caller, items)
    return _recorded(call, record.wrap_up(call.home, caller, items, _verifier(call, caller)))


@action("relate", "4m0c8w2hx7ab update 7f3k2q9x", tool=["event", "verdict", "id"])
def relate(
    call: Call,
    event: Annotated[str, "the id of the statement that you recorded"],
    verdict: Annotated[Literal["same", "update", "distinct"], "update: your statement replaces the entry"],
    id: Annotated[str, "the id of the similar entry"],
) -> Result:
    """After recording, say how your statement relates to a similar entry."""
    relation = record.relate(call.home, call.caller(), event, verdict, id)
    return Result(relation._asdict(), f"Noted: {verdict}. The next dream applies it.")


def _verifier(call: Call, caller: Caller) -> record.Verify:
    if caller.agent in CHATS:
        return lambda quote, session: ([], "a chat has no transcript to compare it with")

    @cache
    def typed() -> "TypedSentences":
        from ..hooks.quotes import TypedSentences

        return TypedSentences(call.home, caller, call.caller().session if call.is_tool else "")

    return lambda quote, session: typed().verify(quote, session)


def _require_project(call: Call, caller: Caller, items: Sequence[Any]) -> None:
    """Refuse a tool call whose items would go to the org layer only because no project was detected."""
    # Some runtimes start the MCP server in the user's home folder, whatever the agent is working on.
    if call.is_tool and not caller.project and not all(one.get("project") or one.get("org") for one in items):
        raise InputError("the server runs in a folder that belongs to no project", "name the project")


def _read_batch(call: Call, file: str | None) -> str:
    if file is None or file == "-":
        if sys.stdin.isatty():
            raise InputError("there is no batch to record", "give a FILE or --items, or pipe it in")
        data = read_input(sys.stdin.buffer, limits.BATCH_BYTES, "the batch")
    else:
        try:
            with open(os.path.expanduser(file), "rb") as batch:
                data = read_input(batch, limits.BATCH_BYTES, "the batch")
        except OSError as error:
            hint = "give the batch itself with --items"
            raise InputError(f"{shorten(file)}: {error.strerror}", hint) from None
    decoded = decode_text(data)
    call.warn(decoded.warnings("the batch"))
    return decoded.text


def _recorded(call: Call, recorded: record.Recorded) -> Result:
    call.warn(recorded.warnings)
    lines, has_similar = [f"Recorded {count(len(recorded.events), 'statement')}."], False
    for event in recorded.events[:_MOST_LISTED]:
        lines.append(f"{event.id}  {event.project or 'org'} {event.kind}: {shorten(event.text)}")
        for view in recorded.similar.get(event.id, ()):
            if view.id not in (*event.supersedes, *event.closes):
                layer = " (org)" if event.project and not view.project else ""
                lines.append(f"  similar {view.id}{layer}: {shorten(view.text, _SIMILAR_WIDTH)}")
                has_similar = True
    lines += [f"Tell the user: {event.notice}" for event in recorded.events if event.quoted]
    if has_similar:
        lines.append(_RELATE_BY_TOOL if call.is_tool else _RELATE_BY_COMMAND)
    return Result(recorded.as_json(), "\n".join(lines))
