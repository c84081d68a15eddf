"""An item is one statement to record. This module reads items, alone or in a wrap-up batch.

The options of `remember`, a batch's keys and the MCP schema are all derived from `Item`.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple

from .. import limits
from ..attributes import ATTRIBUTES
from ..errors import InputError

_EMPTY: tuple[object, ...] = (None, "", "null", "~")
_SWITCHES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}

_FENCED = re.compile(r"```\w*\n(.*)\n```", re.DOTALL)
_HINT = 'give JSON lines, a JSON array or a YAML list, such as [{"text": "...", "kind": "fact"}]'


class Item(NamedTuple):
    text: Annotated[str, "one claim that makes sense alone"]
    kind: Annotated[str, "decision, rule, thread, debt, event or fact"] = "fact"
    why: Annotated[str, "the reason"] = ""
    org: Annotated[bool, "it applies to every project"] = False
    paths: Annotated[Sequence[str], ATTRIBUTES["paths"].help] = ()
    cues: Annotated[Sequence[str], ATTRIBUTES["cues"].help] = ()
    steps: Annotated[str, ATTRIBUTES["steps"].help] = ""
    this_machine: Annotated[bool, ATTRIBUTES["machine"].help] = False
    pin: Annotated[bool, ATTRIBUTES["pinned"].help] = False
    supersedes: Annotated[Sequence[str], "the id of the entry that it replaces"] = ()
    closes: Annotated[Sequence[str], "the id of the thread or debt that it ends"] = ()
    ref: Annotated[str, "a commit, pull request or ticket"] = ""
    until: Annotated[str, ATTRIBUTES["until"].help] = ""
    at: Annotated[str, "when it was learned (default: now)"] = ""
    detail: Annotated[str, "more about it, which stays on this machine"] = ""
    project: Annotated[str, "default: the working directory's project"] = ""
    agent: Annotated[str, "default: the runtime that runs this"] = ""
    session: Annotated[str, "default: the runtime's session"] = ""
    topic: Annotated[str, "the heading to file it under"] = ""
    guards: Annotated[Sequence[str], ATTRIBUTES["guards"].help] = ()
    guard_edits: Annotated[Sequence[str], "a glob of files that an agent is stopped from editing, once"] = ()
    block: Annotated[bool, "the guards refuse every time; only a person can set this"] = False
    quote: Annotated[str, "the user's exact words, in whole sentences"] = ""


def read_item(given: object) -> Item:
    """An item from a text, or from a mapping as JSON, YAML or a program gives it."""
    if isinstance(given, Item):
        given = given._asdict()
    if isinstance(given, str):
        return Item(given)
    if not isinstance(given, Mapping):
        raise InputError('it must be a mapping such as {"text": "..."}')
    values = {str(key).strip().lower(): value for key, value in given.items()}
    for key in values.keys() - Item._fields:
        raise InputError(f'"{key}" is not a key of an item', f"the keys are {', '.join(Item._fields)}")
    if values.get("text") is None:
        raise InputError('it has no "text"')
    fields = {key: _typed(key, value) for key, value in values.items() if value not in _EMPTY}
    return Item("")._replace(**fields)  # type: ignore[arg-type]


def _typed(key: str, value: object) -> str | bool | tuple[str, ...]:
    default = Item._field_defaults.get(key, "")
    if isinstance(default, bool):
        if str(value).lower() not in _SWITCHES:
            raise InputError(f'its "{key}" must be true or false, not {value!r}')
        return _SWITCHES[str(value).lower()]
    if isinstance(default, str):
        is_listed = key == "steps" and isinstance(value, list | tuple)
        return _numbered(_texts(key, value)) if is_listed else _text(key, value)
    if key in ("supersedes", "closes"):
        return tuple(" ".join(_texts(key, value)).replace(",", " ").split())
    return _texts(key, value)


def _numbered(steps: Sequence[str]) -> str:
    return "\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1))


def _texts(key: str, value: object) -> tuple[str, ...]:
    return tuple(_text(key, part) for part in (value if isinstance(value, list | tuple) else [value]))


def _text(key: str, value: object) -> str:
    if isinstance(value, Mapping | list | tuple | bool):
        raise InputError(f'its "{key}" must be text')
    return str(value)


def parse_items(source: str) -> list[Any]:
    """Parse a wrap-up batch: JSON lines, a JSON array or a YAML list."""
    if len(source) > limits.BATCH_BYTES:
        raise InputError(f"the batch is larger than the limit of {limits.BATCH_BYTES:,} bytes")
    source = fenced[1] if (fenced := _FENCED.fullmatch(source.strip())) else source
    if not source.strip():
        raise InputError("the batch is empty", _HINT)
    if source.lstrip()[0] in "[{":
        values = _json_values(source)
    else:
        from . import plain_yaml

        values = [plain_yaml.load(source)]
        if not isinstance(values[0], list | dict):
            raise InputError("the batch is neither JSON nor a YAML list", _HINT)
    if len(values) == 1 and isinstance(values[0], dict) and list(values[0]) in (["items"], ["events"]):
        values = list(values[0].values())
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values


def _json_values(source: str) -> list[Any]:
    # Keep numbers as text, or a ref of 3.10 would become 3.1.
    decoder, gap = json.JSONDecoder(parse_float=str, parse_int=str, strict=False), re.compile(r"\s*")
    values: list[Any] = []
    position = len(source) - len(source.lstrip())
    while position < len(source):
        try:
            value, position = decoder.raw_decode(source, position)
        except json.JSONDecodeError as error:
            what = "the batch" if source.lstrip()[0] == "[" else f"item {len(values) + 1}"
            raise InputError(f"{what} is not valid JSON at line {error.lineno}: {error.msg}", _HINT) from None
        except RecursionError:
            raise InputError("the batch is nested too deeply", _HINT) from None
        values.append(value)
        position = skipped.end() if (skipped := gap.match(source, position)) else position
    return values
