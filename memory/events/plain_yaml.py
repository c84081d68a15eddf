"""Loads hand-written YAML, and reads every scalar as the text that was typed.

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
_FIELD = re.compile(r"(\s*(?:-\s+)*)([\w-]+):[ \t]+(?P<value>\S.*?)\s*")
_ITEM = re.compile(r"(\s*)-\s+(?P<value>\S.*?)\s*")
_ITEM_WITH_A_HASH = re.compile(r"[^\"'\[{-].*\s#\S.*")
_COMMENT_OR_UNFINISHED = re.compile(r"# .*|\[|\{|\[?[\"'].*(?<![\"'\]])")
_BLOCK_SCALAR = re.compile(r"[|>][+\-\d]*(\s+#.*)?")
_MISREAD = re.compile(r":(\s|$)|\s#|^[`@%#!,]|^[*&](?![\w-]+(\s*$|\s+[\[{]))")
_COMMENT = re.compile(r"\s+#(\s.*)?$")
_PROSE_KEYS = ("text", "why", "detail")


def load(source: str, *, verbatim: bool = False) -> Any:
    """Parse the YAML, or raise `InputError`.

    With `verbatim`, a one-line value keeps its quotes, brackets and comment, so `[*.ts, *.js]` is text too.
    """
    source = "\n".join(_with_quotes(source.split("\n"), verbatim=verbatim))
    try:
        _check_limits(source)
        return yaml.load(source, _LOADER)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark or error.problem_mark
        where = f" near line {mark.line + 1}" if mark else ""
        raise InputError(f"the YAML is not valid{where}: {error.problem}") from None
    except yaml.YAMLError as error:
        raise InputError(f"the YAML is not valid: {str(error).splitlines()[0]}") from None


def _with_quotes(lines: list[str], *, verbatim: bool) -> Iterator[str]:
    """The lines, with quotes around each value that YAML would truncate or reject."""
    position = 0
    while position < len(lines):
        line, position = lines[position], position + 1
        field, item = _FIELD.fullmatch(line), _ITEM.fullmatch(line)
        # The lines of a block or of a long quoted value are text, even if they look like fields or items.
        is_continued = field and field["value"][0] in "|>\"'" and _verbatim(field["value"]) == field["value"]
        if verbatim and not is_continued and (typed := field or item):
            yield line[: typed.start("value")] + _verbatim(typed["value"])
            continue
        if not field:
            has_a_hash = item and _ITEM_WITH_A_HASH.fullmatch(item[2])
            yield f"{item[1]}- {_quoted(item[2])}" if item and has_a_hash else line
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


def _verbatim(value: str) -> str:
    """The value in quotes, unless it is a comment or continues on the next line."""
    if _BLOCK_SCALAR.fullmatch(value) or _COMMENT_OR_UNFINISHED.fullmatch(value):
        return value
    return "'" + value.replace("'", "''") + "'"


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _check_limits(source: str) -> None:
    """Reject aliases and deep nesting, which could exhaust memory or the stack."""
    depth = 0
    for event in yaml.parse(source, _LOADER):
        if isinstance(event, yaml.AliasEvent):
            raise InputError("YAML aliases (*name) are not accepted", "write the value out, or quote it")
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > YAML_DEPTH:
            raise InputError(f"the YAML is nested deeper than the limit of {YAML_DEPTH}")
