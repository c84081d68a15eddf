"""What a language model is asked, and how its failures are told.

Each failure is a `DreamfoldError` whose message continues "the language-model judge ...".
"""

from typing import Any, NamedTuple

from ...secrets import mask

MOST_REPLY_BYTES = 1 << 20


class Prompt(NamedTuple):
    instructions: str
    text: str
    schema: dict[str, Any]


def gist(message: str) -> str:
    """The last line of an error, short and without secrets, since it goes into a report."""
    return mask(message.strip().rpartition("\n")[2])[:200]
