"""Distinguishes a possible credential from a name, a technical term, a variable or a placeholder.

Most patterns in this package are plain strings, compiled on first use: most statements need none of them.
"""

import re
from typing import NamedTuple

MASK = "REDACTED"
TICKET = r"[A-Z]{2,10}-[0-9]{1,6}"

_SHORTEST_PASSWORD = 6
SHORTEST_TOKEN = 16
_SHORTEST_TOKEN_WITHOUT_DIGIT = 24
_ODD_JOINS_IF_RANDOM = 3
_MEAN_WORD_LENGTH = 3
_SHARE_OF_WORDS_IN_A_NAME = 0.65

_REFERENCE = (
    r"(?:\$|%\(?)[A-Za-z_]++[0-9]?+(?:_\w*+)?(?:[%/]|\)s|$)|\$[({]|\$[0-9]$|\$env:|[#@]\{"
    r"|[~.]{0,2}+/[\w.-]++(?:/|$)|[\w+]{1,20}+://|arn:"
    r"|[A-Z][A-Z0-9]*+(?:_[A-Z0-9]++)++$|(?:process\.)?env[.:]"
)
# A call, an index or a placeholder in brackets. A password can match too: see `_is_bracketed_code`.
_BRACKETED = r"([A-Za-z_][\w.:]*+)?[<{\[(]([^\n]*)"
# Code after a closing quote, as in `has("API_KEY=") or …`, or a shell's `$(command …)`.
_PART_OF_CODE = r"^[),.;\]](?:[a-z]*[ ()]|$)|\$\([a-z]{2,}[0-9]? "
_SYMBOL_RARE_IN_CODE = r"[!@#%^&~]"
_IDENTIFIER = r"[A-Za-z_]++[0-9]{0,3}+(?:[-_./:]++(?:[A-Za-z_]++[0-9]{0,3}+|[0-9]{1,3}+))++"
_TERM = (
    r"(?i)(?:sha|md|aes|rsa|argon|pbkdf|base|utf|hs|rs|es|ed|oauth|v|ipv|x|int|uint|blake|scram-sha|k|s|ec)"
    r"-?[0-9]{1,5}(?:[a-z]{0,2}|-[a-z-]+)|1password|[0-9]{1,4}\+?(?:-[0-9]+)?-?[a-z]{0,12}\+?"
    r"|[0-9]{4}-[0-9]{2}-[0-9]{2}\S*|v?[0-9]+(?:\.[0-9]+)+|#[0-9]+|[\w.+-]+@[a-z-]+(?:\.[a-z]+)+"
)
_ALGORITHM = (
    r"(?:sha|md|aes|rsa|argon|pbkdf|hmac|[bs]crypt|scram|gcm|cbc|ctr|blake|chacha|poly|base|ecdsa|utf)"
    r"[0-9]{0,4}(?:id|[bdis])?"
)
_ALGORITHMS = rf"(?i){_ALGORITHM}(?:[-_/+](?:{_ALGORITHM}|[0-9]{{1,4}}|[a-z]{{2,12}}ed))++"
_NO_VALUE = (
    r"(?i)(?:my|the|db|some|new|old|user)?[-_]?(?:pass(?:word|wd|phrase)?|pwd?|secret|token|key)"
    r"|none|null|nil|true|false|undefined|str|string|required|optional|empty|unset|value|prompt"
)

_PIECE = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+"
_WORD_IN_A_NAME = r"(?=.?[a-z]{0,2}[aeiouy])(?:[A-Z]|(?<![A-Za-z0-9]))[a-z]{3,}"
_ODD_JOIN = r"[0-9](?=[A-Za-z])|[a-z](?=[A-Z](?![a-z]{2}))"
_UNBROKEN = r"[A-Z0-9]{16}|[a-z0-9]{24}"
_PLACEHOLDER = (
    rf"(?i){MASK}|placeholder|change[-_]?me|replace[-_]?me|^your|[-_]your[-_]|[-_]here$"
    r"|^(?:example|dummy|fake)(?:[-_]|[a-z]*$)|^x{3,}+$|x{8}|\*\*\*|\.\.\.|…|•••"
)


class Span(NamedTuple):
    """The position of a secret in a text."""

    start: int
    end: int
    kind: str


def is_literal(value: str) -> bool:
    """Whether the value is a literal, rather than a variable, a path, a call or a placeholder."""
    if not re.search(r"[^\W_]", value) or is_placeholder(value) or re.fullmatch(_NO_VALUE, value):
        return False
    if re.search(_PART_OF_CODE, value):
        return False
    # Base64 can start with a slash, as a path does.
    is_base64 = re.fullmatch(r"[A-Za-z0-9+/]{32,}+=*", value) and looks_random(value)
    return bool(is_base64) or not (re.match(_REFERENCE, value) or _is_bracketed_code(value))


def is_identifier(value: str) -> bool:
    """Whether the value is words and small numbers joined by punctuation, such as `db-prod-2`."""
    return re.fullmatch(_IDENTIFIER, value) is not None


def is_token(value: str) -> bool:
    if len(value) < SHORTEST_TOKEN or not re.fullmatch(r"[!-~]+", value) or _is_technical_term(value):
        return False
    has_digit = re.search(r"[0-9]", value) is not None
    if re.fullmatch(r"(?:[a-z]++[0-9]{0,3}+[-_./:]++)++[a-z]*+[0-9]{0,3}+", value):
        return False
    return looks_random(value) and (has_digit or len(value) >= _SHORTEST_TOKEN_WITHOUT_DIGIT)


def is_password(value: str) -> bool:
    """Whether the value mixes letters with digits or symbols, and is not a technical term or a name."""
    if len(value) < _SHORTEST_PASSWORD or not re.fullmatch(r"[!-~]+", value) or _is_technical_term(value):
        return False
    if not re.search(r"[A-Za-z]", value) or not re.search(r"[0-9]|[!@#$%^&*].", value):
        return False
    return not is_identifier(value) or re.search(r"[0-9][a-z]*[A-Z]|[A-Z].*[0-9]$", value) is not None


def is_pin(value: str) -> bool:
    return value.isascii() and value.isdecimal() and len(value) >= _SHORTEST_PASSWORD


def is_placeholder(value: str) -> bool:
    """Whether the value is a placeholder, such as `your-key-here` or `REDACTED`."""
    return re.search(_PLACEHOLDER, value) is not None


def looks_random(value: str) -> bool:
    """Whether the value cannot be split into words and numbers. `getUserById2` can, so it is not random."""
    odd_joins = len(re.findall(_ODD_JOIN, value))
    if odd_joins >= _ODD_JOINS_IF_RANDOM or re.search(_UNBROKEN, value):
        return True
    pieces = re.findall(_PIECE, value)
    return odd_joins > 0 and sum(map(len, pieces)) < _MEAN_WORD_LENGTH * len(pieces)


def is_mostly_words(value: str) -> bool:
    """Whether whole words make up most of the value, as in `AuthV2Client`."""
    in_words = sum(map(len, re.findall(_WORD_IN_A_NAME, value)))
    return in_words >= _SHARE_OF_WORDS_IN_A_NAME * len(value)


def _is_bracketed_code(value: str) -> bool:
    found = re.fullmatch(_BRACKETED, value)
    if not found:
        return False
    name, inside = found[1] or "", re.split(r"[>}\])]", found[2])[0]
    has_digit = re.search(r"[0-9]", name + inside) is not None
    return not (has_digit and (re.search(_SYMBOL_RARE_IN_CODE, inside) or looks_random(name + inside)))


def _is_technical_term(value: str) -> bool:
    """Whether the value is a version, size, date, email address or algorithm such as `PBKDF2-SHA256`."""
    return re.fullmatch(_TERM, value) is not None or re.fullmatch(_ALGORITHMS, value) is not None
