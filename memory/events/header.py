"""Splits a file into its frontmatter and its body."""

import json
import re
from typing import Any

from ..errors import InputError

_FENCE = re.compile(r"^---+[ \t]*$", re.MULTILINE)
_SIMPLE_LINE = re.compile(r'(\w+): ("(?:[^"\\]|\\["\\nt])*"|\w(?:[\w./+-]|:(?=\w))*)')


def split_header(text: str) -> tuple[dict[str, Any], str]:
    """The header, with keys in lower case and scalars as text, and the body."""
    text = text.lstrip()
    opening = _FENCE.match(text)
    if not opening:
        raise InputError("it has no frontmatter: the first line must be ---")
    closing = _FENCE.search(text, opening.end())
    if not closing:
        raise InputError("its frontmatter is never closed by a --- line")
    lines = [
        _SIMPLE_LINE.fullmatch(line) for line in text[opening.end() : closing.start()].strip().split("\n")
    ]
    # The headers that we write need no YAML parser, which a hook has no time to import.
    if all(lines):
        header = {line[1]: _simple_value(line[2]) for line in lines if line}
    else:
        header = _parse(text[: closing.end()])
    return {key.lower().replace("-", "_"): value for key, value in header.items()}, text[closing.end() :]


def _simple_value(value: str) -> Any:
    return json.loads(value, strict=False) if value[0] == '"' else value


def _parse(fenced: str) -> dict[str, Any]:
    import frontmatter
    from frontmatter.default_handlers import YAMLHandler

    from . import plain_yaml

    class PlainHandler(YAMLHandler):
        def load(self, fm: str, **kwargs: object) -> Any:
            header = plain_yaml.load(fm)
            if not isinstance(header, dict):
                raise InputError("its frontmatter is not a list of `key: value` lines")
            return header

    return dict(frontmatter.parse(fenced, handler=PlainHandler())[0])
