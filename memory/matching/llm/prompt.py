"""The prompt and reply of a language model, and helpers for reading its token counts and errors."""

from typing import Any, NamedTuple

from ...secrets import mask


class Prompt(NamedTuple):
    instructions: str
    text: str
    """Must be JSON, so that `@` and `$`, which some agents expand, can be sent as JSON escapes."""
    schema: dict[str, Any]


class Reply(NamedTuple):
    text: str
    tokens: int
    """Input, cached input and output tokens together, or 0 if none were reported."""


def token_count(usage: Any, *fields: str) -> int:
    """Sum these fields of a usage report. A missing or malformed field counts as 0."""
    counts = [usage.get(field) for field in fields] if isinstance(usage, dict) else []
    return sum(count for count in counts if isinstance(count, int) and count > 0)


def error_summary(message: str) -> str:
    """Return an error's last line for a report: shortened, and with secrets masked."""
    return mask(message.strip().rpartition("\n")[2])[:200]
