"""Credentials that are known by what stands around them: a URL, a name, an option or a header."""

import re
from collections.abc import Iterator

from .span import Span, is_stand_in, looks_random

_CUES = ("pass", "pwd", "secret", "token", "key", "credential", "sig=")

# A password may hold `@`, so the host starts after the last one.
_URL_PASSWORD = (
    r"://[^\s:/@]{0,200}+:(?![0-9]{1,5}[/?#,)])((?:(?!://)[^\s@]){1,256}+(?:@[^\s@/,]{1,99}+(?=@))*)@"
)
_URL_TOKEN = r"://([\w-]{32,256}+):?@"
_USER_OPTION = r"\s(?:-u|--user)[ =]?['\"]?[\w.@-]{1,99}+:([^\s'\"`]{1,256}+)"
_MYSQL_OPTION = r"\bmysql[a-z]{0,8} [^\n]{0,120}?(?<= )-p['\"]?([^\s'\"`]{1,256}+)"
_HEADER = r"(?i)(?:bearer|authorization['\"]?: ?['\"]?(?:basic|token)) ++['\"`]?([\w.~+/=-]{8,}+)"

_NAME = (
    r"(?i)(?:(?P<password>pass(?:word|wd|phrase)|(?<![a-z])pass|_pwd|(?<=;)pwd)"
    r"|(?P<key>(?:api|access|secret|private|account|signing|encryption|master|license|auth|app)[ _-]?key"
    r"(?:_base)?|secret|token|credentials?|(?<=[?&])(?:sig|key)))"
    r"(?![^\W_])['\"`*\]]{0,3}+"
    r"(?:(?P<sign>[ \t]{0,9}+(?::=|=>|=(?!=)|:(?!:)|：)\*{0,2}+[ \t]{0,9}+)"
    r"|(?: (?:for|of|on|in|to)(?: [\w.@/-]{1,40}+){1,4}?)?"
    r" (?:is|was|(?:is |was )?(?:set|changed|reset|rotated) to)(?: now| still)?:? | )"
)
_VALUE = (
    r"""(?P<quote>['"`])(?P<quoted>(?:(?!(?P=quote))[^\n]){1,4096}+)(?P=quote)|['"`]?(?P<bare>[^\s'"`]++)"""
)
_NEXT_FIELD = r"[&;,](?=[A-Za-z_]{1,40}=)|<!--|</|[，。；]"

_REFERENCE = (
    r"[$%]\(?\{?[A-Za-z_]+[0-9]?(?:_[A-Za-z0-9_]*)?[)}%]?s?$|\$[({]|\$[0-9]$|[<{\[(]|[#@]\{|~?/[\w.-]+/|[~.]*/[\w.-]*$"
    r"|\.{1,2}/|[\w+]{1,20}+://|arn:|[A-Za-z_][\w.:]*+[(\[]|[A-Z][A-Z0-9]*+(?:_[A-Z0-9]++)++$"
)
_IDENTIFIER = r"[A-Za-z_]++[0-9]{0,3}+(?:[-_./:]++(?:[A-Za-z_]++[0-9]{0,3}+|[0-9]{1,3}+))++"
_TERM = (
    r"(?i)(?:sha|md|aes|rsa|argon|pbkdf|base|utf|hs|rs|es|ed|oauth|v|ipv|x|int|uint|blake|scram-sha|k|s|ec)"
    r"-?[0-9]{1,5}(?:[a-z]{0,2}|-[a-z-]+)|1password|[0-9]{1,4}\+?(?:-[0-9]+)?-?[a-z]{0,12}\+?"
    r"|[0-9]{4}-[0-9]{2}-[0-9]{2}\S*|v?[0-9]+(?:\.[0-9]+)+|#[0-9]+|[\w.+-]+@[a-z-]+(?:\.[a-z]+)+"
)
_NO_VALUE = (
    r"(?i)(?:my|the|db|some|new|old|user)?[-_]?(?:pass(?:word|wd|phrase)?|pwd?|secret|token|key)"
    r"|none|null|nil|true|false|undefined|str|string|required|optional|empty|unset|value|prompt"
)


def find(text: str) -> list[Span]:
    lower = text.lower()
    spans: list[Span] = []
    if "://" in text and "@" in text:
        spans += _passwords(_URL_PASSWORD, text, "password in a URL")
        spans += _tokens(_URL_TOKEN, text, "token in a URL")
    if "curl " in text:
        spans += _passwords(_USER_OPTION, text, "password in a command")
    if "mysql" in text:
        spans += _passwords(_MYSQL_OPTION, text, "password in a command")
    if "bearer" in lower or "authorization" in lower:
        spans += _tokens(_HEADER, text, "authorization header")
    if any(cue in lower for cue in _CUES):
        spans += _named_values(text)
    return spans


def _passwords(pattern: str, text: str, kind: str) -> Iterator[Span]:
    """In these places any value is a password, however weak."""
    for match in re.finditer(pattern, text):
        if _is_literal(match[1]):
            yield Span(*match.span(1), kind)


def _tokens(pattern: str, text: str, kind: str) -> Iterator[Span]:
    for match in re.finditer(pattern, text):
        value = match[1].rstrip(".")
        if _is_literal(value) and (_is_token(value) or _is_password(value) or value.endswith("=")):
            yield Span(match.start(1), match.start(1) + len(value), kind)


def _named_values(text: str) -> Iterator[Span]:
    position = 0
    while name := re.compile(_NAME).search(text, position):
        position = name.end()
        found = re.compile(_VALUE).match(text, position, position + 4100)
        if found is None:
            continue
        start = found.start("quoted" if found["quote"] else "bare")
        value = found["quoted"] or re.split(_NEXT_FIELD, found["bare"], maxsplit=1)[0].rstrip(".,;:)]}*?|")
        if _is_literal(value) and _fits(name, value, found["quote"] or ""):
            position = start + len(value)
            yield Span(start, position, "password" if name["password"] else "key or token")


def _fits(name: re.Match[str], value: str, quote: str) -> bool:
    """The looser the tie between a name and a value, the more the value must look like a secret."""
    sign = name["sign"] or ""
    before = name.string[max(name.start() - 40, 0) : name.start()].rpartition(" ")[2]
    is_option = before.startswith("--") and name[0].endswith(" ") and name[0].count(" ") == 1
    is_adjacent = not sign and name[0].strip() == (name["password"] or name["key"]) and not is_option
    if name["key"]:
        if is_adjacent:
            return _is_token(value) and re.fullmatch(r"[0-9a-f-]+", value) is None
        return _is_token(value) or ("=" in sign and len(value) >= 8 and _is_password(value))
    if name["password"].lower() == "pass" and not before.endswith("_"):
        return sign == "=" and _is_password(value)
    if sign == "=" or (sign and quote in ("'", '"')):
        is_name = not quote and re.fullmatch(r"[A-Za-z_]++(?:[._][A-Za-z_]++)++", value)
        return len(value) >= 4 and not is_name and (sign == "=" or " " not in value or "=" in sign)
    return _is_password(value) or _is_token(value) or (not is_adjacent and _is_pin(value))


def _is_literal(value: str) -> bool:
    """Whether the value is the thing itself, rather than a variable, a path, a call or a placeholder."""
    if not value or is_stand_in(value) or re.fullmatch(_NO_VALUE, value):
        return False
    return re.match(_REFERENCE, value) is None and any(character.isalnum() for character in value)


def _is_token(value: str) -> bool:
    if len(value) < 16 or not re.fullmatch(r"[!-~]+", value) or re.fullmatch(_TERM, value):
        return False
    has_digit = re.search(r"[0-9]", value) is not None
    if re.fullmatch(r"(?:[a-z]++[0-9]{0,3}+[-_./:]++)++[a-z]*+[0-9]{0,3}+", value):
        return False
    return looks_random(value) and (has_digit or len(value) >= 24)


def _is_password(value: str) -> bool:
    """Letters with digits or marks, which no word of prose and no technical term is."""
    if len(value) < 6 or not re.fullmatch(r"[!-~]+", value) or re.fullmatch(_TERM, value):
        return False
    if not re.search(r"[A-Za-z]", value) or not re.search(r"[0-9]|[!@#$%^&*].", value):
        return False
    return (
        re.fullmatch(_IDENTIFIER, value) is None
        or re.search(r"[0-9][a-z]*[A-Z]|[A-Z].*[0-9]$", value) is not None
    )


def _is_pin(value: str) -> bool:
    return value.isascii() and value.isdecimal() and len(value) >= 6
