"""YAML as agents and people write it: every scalar is the text as typed.

`no` is not a boolean, `3.10` is not a number, `fix #12` keeps its number and `fix: retry` its colon.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from ..errors import InputError
from ..limits import YAML_DEPTH

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_FIELD = re.compile(r"(\s*(?:-\s+)*)([\w-]+):[ \t]+(\S.*?)\s*")
_ITEM = re.compile(r"(\s*)-\s+([^\s\"'\[{-].*\s#\S.*?)\s*")
_BLOCK_SCALAR = re.compile(r"[|>][+\-\d]*(\s+#.*)?")
_MISREAD = re.compile(r":(\s|$)|\s#|^[`@%#!,]|^[*&](?![\w-]+(\s*$|\s+[\[{]))")
_COMMENT = re.compile(r"\s+#(\s.*)?$")
_PROSE_KEYS = ("text", "why", "detail")


def load(source: str) -> Any:
    source = "\n".join(_protected(source.split("\n")))
    try:
        _check_limits(source)
        return yaml.load(source, _LOADER)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark or error.problem_mark
        where = f" near line {mark.line + 1}" if mark else ""
        raise InputError(f"the YAML is not valid{where}: {error.problem}") from None
    except yaml.YAMLError as error:
        raise InputError(f"the YAML is not valid: {str(error).splitlines()[0]}") from None


def _protected(lines: list[str]) -> Iterator[str]:
    """The lines, with quotes around each plain value that YAML would cut short or refuse."""
    position = 0
    while position < len(lines):
        line, position = lines[position], position + 1
        field = _FIELD.fullmatch(line)
        if not field:
            item = _ITEM.fullmatch(line)
            yield f"{item[1]}- {_quoted(item[2])}" if item else line
            continue
        lead, key, value = field.groups()
        end = position
        while end < len(lines) and not lines[end][: len(lead) + 1].strip():
            end += 1
        rest, position = lines[position:end], end
        whole = " ".join([value, *(part.strip() for part in rest)]).strip()
        if value[0] in "\"'[{" or _BLOCK_SCALAR.fullmatch(value) or not _MISREAD.search(whole):
            yield from [line, *rest]
        else:
            yield f"{lead}{key}: {_quoted(whole if key.lower() in _PROSE_KEYS else _COMMENT.sub('', whole))}"
            yield from [""] * len(rest)


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _check_limits(source: str) -> None:
    depth = 0
    for event in yaml.parse(source, _LOADER):
        if isinstance(event, yaml.AliasEvent):
            raise InputError("YAML aliases (*name) are not accepted", "write the value out, or quote it")
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > YAML_DEPTH:
            raise InputError(f"the YAML is nested deeper than the limit of {YAML_DEPTH}")
