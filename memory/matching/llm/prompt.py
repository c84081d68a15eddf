"""What a language model is asked, what it replies, and how its errors are quoted."""

from typing import Any, NamedTuple

from ...secrets import mask


class Prompt(NamedTuple):
    instructions: str
    text: str
    """JSON, since an agent that acts on `@` or `$` in a prompt is sent their escapes."""
    schema: dict[str, Any]


class Reply(NamedTuple):
    text: str
    tokens: int
    """Input, cached input and output tokens together, or 0 if none were reported."""


def token_count(usage: Any, *fields: str) -> int:
    """The sum of these fields of a usage report. A missing or malformed report does not fail the call."""
    counts = [usage.get(field) for field in fields] if isinstance(usage, dict) else []
    return sum(count for count in counts if isinstance(count, int) and count > 0)


def gist(message: str) -> str:
    """The last line of an error, short and without secrets, since it goes into a report."""
    return mask(message.strip().rpartition("\n")[2])[:200]
