"""Credentials that are known by what stands around them: a URL, a name, an option or a header."""

import re
from collections.abc import Iterator
from typing import Literal

from .span import Span, is_stand_in, looks_random

_CUES = ("pass", "pwd", "secret", "token", "key", "credential", "sig=", "密", "令牌", "パス", "пароль")

Tie = Literal["variable", "label", "neighbour", "none"]
"""How a name holds its value: `NAME=x`; `name: x` or `name is x`; `name x`. The looser the tie, the
more the value must look like a secret."""

# A password may hold `@`, so the host starts after the last one.
_URL_PASSWORD = r"://[^\s:/@]{0,200}+:(?![0-9]{1,5}[/?#,)])((?:(?!://)[^\s@]){1,256}+(?:@(?:[^\s@/,]{1,99}+|[^\s@,.:]{1,99}+)(?=@))*)@"
_URL_TOKEN = r"://([\w-]{32,256}+):?@"
_USER_OPTION = r"\s(?:-u|--user)[ =]?['\"]?[\w.@-]{1,99}+:([^\s'\"`]{1,256}+)"
_MYSQL_OPTION = r"\bmysql[a-z]{0,8} [^\n]{0,120}?(?<= )-p['\"]?([^\s'\"`]{1,256}+)"
_HEADER = r"(?i)(?:bearer|authorization['\"]?: ?['\"]?(?:basic|token)) ++['\"`]?([\w.~+/=-]{8,}+)"

_NAME = (
    r"(?i)(?:(?P<password>pass(?:wor[dt]|wd|phrase)|(?<![a-z])pass|_pwd|(?<=;)pwd|密码|パスワード|пароль)"
    r"|(?P<key>(?:api|access|secret|private|account|signing|encryption|master|license|auth|app)[ _-]?key"
    r"(?:_base)?|secret|token|credentials?|(?<=[?&])(?:sig|key)|密钥|令牌))"
    r"(?![a-z0-9])['\"`*\]]{0,3}+"
    r"(?:(?P<sign>[ \t]{0,9}+(?::=|=>|=(?!=)|:(?!:)|[：是为は])\*{0,2}+[ \t]{0,9}+)"
    r"|(?: (?:for|of|on|in|to)(?: [\w.@/-]{1,40}+){1,4}?)?"
    r" (?P<verb>(?:is |was )?(?:set|changed|reset|rotated) to|is|was)(?: now| still)?:? | )"
)
_BARE = r"""[^\s'"`]++"""
_VALUE = rf"""(?P<quote>['"`])(?P<quoted>(?:(?!(?P=quote))[^\n])++)(?P=quote)|['"`]?(?P<bare>{_BARE})"""
_NEXT_FIELD = r"[&;,](?=[A-Za-z_]{1,40}=)|<!--|</|\)\]\(|\\n|[，。；]"
# A value is judged by its start, so that the work for each name is bounded.
_JUDGED_LENGTH = 300

_REFERENCE = (
    r"(?:\$|%\(?)[A-Za-z_]++[0-9]?+(?:_\w*+)?(?:[%/]|\)s|$)|\$[({]|\$[0-9]$|\$env:|[<{\[(]|[#@]\{"
    r"|[~.]{0,2}+/[\w.-]++(?:/|$)|[\w+]{1,20}+://|arn:|[A-Za-z_][\w.:]*+[(\[]"
    r"|[A-Z][A-Z0-9]*+(?:_[A-Z0-9]++)++$|(?:process\.)?env[.:]"
)
_NAME_IN_CODE = r"[A-Za-z_]++(?:[._][A-Za-z_]++)++|[a-z]++(?:Password|Pass|Secret)"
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
        found = re.compile(_VALUE).match(text, position, position + _JUDGED_LENGTH)
        if found is None:
            continue
        value = found["quoted"] or re.split(_NEXT_FIELD, found["bare"], maxsplit=1)[0].rstrip(".,;:)]}*?|")
        fits = _fits_password if name["password"] else _fits_key
        if _is_literal(value) and fits(value, _tie(name), found["quote"] or ""):
            start = found.start("quoted" if found["quote"] else "bare")
            position = start + len(value)
            if position == found.endpos and (rest := re.compile(_BARE).match(text, position)):
                position = rest.end()
            yield Span(start, position, "password" if name["password"] else "key or token")


def _tie(name: re.Match[str]) -> Tie:
    word, sign = name["password"] or name["key"], name["sign"] or ""
    before = name.string[max(name.start() - 40, 0) : name.start()]
    if word.lower() == "pass" and not before.endswith("_") and sign != "=":
        return "none"
    if sign == "=":
        return "variable" if word.isupper() or (name["password"] and word != "pass") else "label"
    if sign or name["verb"] or re.search(r"--[a-z-]*$", before):
        return "label"
    return "neighbour"


def _fits_password(value: str, tie: Tie, quote: str) -> bool:
    if tie == "variable":
        return len(value) >= 4 and (bool(quote) or not re.fullmatch(_NAME_IN_CODE, value))
    if tie == "label":
        is_quoted_word = quote in ("'", '"') and len(value) >= 4 and " " not in value
        return is_quoted_word or _is_password(value) or _is_token(value) or _is_pin(value)
    return tie == "neighbour" and "=" not in value and _is_password(value)


def _fits_key(value: str, tie: Tie, quote: str) -> bool:
    if tie == "variable":
        return len(value) >= 8 and (_is_token(value) or not re.fullmatch(_IDENTIFIER, value))
    if tie == "label":
        return _is_token(value) or (bool(quote) and len(value) >= 12 and _is_password(value))
    # "The token 9f2c1e7a…" is as likely to go on with a hash or an id.
    return _is_token(value) and not re.search(r"=.|^[0-9a-f-]+$", value)


def _is_literal(value: str) -> bool:
    """Whether the value is the thing itself, rather than a variable, a path, a call or a placeholder."""
    if not re.search(r"[^\W_]", value) or is_stand_in(value) or re.fullmatch(_NO_VALUE, value):
        return False
    # Base64 can start with a slash, as a path does.
    is_base64 = re.fullmatch(r"[A-Za-z0-9+/]{32,}+=*", value) and looks_random(value)
    return bool(is_base64) or re.match(_REFERENCE, value) is None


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
