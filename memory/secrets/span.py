"""A stretch of text that holds a secret, and the tests that tell a secret from a name or a placeholder."""

import re
from typing import NamedTuple

MASK = "REDACTED"

# Patterns in this package are plain strings, compiled on first use: most statements need none of them.
_PIECE = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+"
_ODD_JOIN = r"[0-9](?=[A-Za-z])|[a-z](?=[A-Z](?![a-z]{2}))"
_UNBROKEN = r"[A-Z0-9]{16}|[a-z0-9]{24}"
_STAND_IN = (
    rf"(?i){MASK}|placeholder|change[-_]?me|replace[-_]?me|^your|[-_]your[-_]|[-_]here$"
    r"|^(?:example|dummy|fake)(?:[-_]|[a-z]*$)|^x{3,}+$|x{8}|\*\*\*|\.\.\.|…|•••"
)


class Span(NamedTuple):
    start: int
    end: int
    kind: str


def is_stand_in(value: str) -> bool:
    """Whether the value says that the real one goes here."""
    return re.search(_STAND_IN, value) is not None


def looks_random(value: str) -> bool:
    """Whether the value fails to split into words and numbers, as `getUserById2` does."""
    odd_joins = len(re.findall(_ODD_JOIN, value))
    if odd_joins >= 3 or re.search(_UNBROKEN, value):
        return True
    pieces = re.findall(_PIECE, value)
    return odd_joins > 0 and sum(map(len, pieces)) < 3 * len(pieces)
