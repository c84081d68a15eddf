"""Reads a wrap-up batch as agents write it: JSON lines, a JSON array or a YAML list."""

import json
import re
from typing import Any

from .. import limits
from ..errors import InputError

_FENCED = re.compile(r"```\w*\n(.*)\n```", re.DOTALL)
_HINT = 'give JSON lines, a JSON array or a YAML list, such as [{"text": "...", "kind": "fact"}]'


def parse_items(source: str) -> list[Any]:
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
    # Numbers stay as typed: a ref of 3.10 is not 3.1.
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
