"""Places that hold nothing but a credential: a part of an address, an option of a command, a header."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .span import Span
from .values import is_literal, is_password, is_token


class _Place(NamedTuple):
    kind: str
    cues: tuple[str, ...]
    """The pattern is tried only on a text that holds one of these, in any case."""
    pattern: str
    """Its last group is the value."""
    takes_any_value: bool = True


_IN_URL, _IN_COMMAND = "password in a URL", "password in a command"
_ARGUMENT = r"""(?:'([^'\n]{1,256}+)'|"([^"\n]{1,256}+)"|(?!-)([^\s'"`]{1,256}+))"""
_SAME_COMMAND = r"(?: (?:(?! run | exec |\. )[^\n|;&`]){0,160}?)?(?<= )"


def _option(programs: str, option: str) -> _Place:
    """`programs` are separated by bars. The value follows the option, within the same command."""
    pattern = rf"\b(?:{programs})\w{{0,8}}{_SAME_COMMAND}(?:{option}){_ARGUMENT}"
    return _Place(_IN_COMMAND, tuple(programs.split("|")), pattern)


_PLACES = (
    # A password may hold `@`, so the host starts after the last one.
    _Place(
        _IN_URL,
        ("://",),
        r"://[^\s:/@]{0,200}+:(?![0-9]{1,5}[/?#,)])"
        r"((?:(?!://)[^\s@]){1,256}+(?:@(?:[^\s@/,]{1,99}+|[^\s@,.:]{1,99}+)(?=@))*)@",
    ),
    _Place("token in a URL", ("://",), r"://([\w-]{32,256}+):?@", takes_any_value=False),
    _Place(_IN_URL, ("@tcp", "@unix"), r"(?<![\w.-])[\w.-]{1,64}+:(?!//)(\S{1,256}?)@(?:tcp[46]?|unix)\("),
    _Place(_IN_URL, ("sqlplus", ":thin:"), r"(?:\bsqlplus (?:-\w+ ){0,3}|:thin:)\w{1,64}+/([^\s@]{1,256}+)@"),
    _Place(
        _IN_COMMAND,
        ("curl ", "http ", "https "),
        rf"\b(?:curl|https?){_SAME_COMMAND}(?:-[a-zA-Z]{{0,4}}u|-a|--user|--proxy-user|--auth)[ =]?['\"]?"
        r"[\w.@-]{1,99}+:([^\s'\"`]{1,256}+)",
    ),
    _option("mysql|mariadb|7z|unrar", "-p"),
    _option("sshpass", "(?<=sshpass )-p ?"),
    _option("mongo|cqlsh|cypher-shell", r"-p (?![0-9]{2,5}(?::|\b))"),
    _Place(
        _IN_COMMAND,
        (" login ",),
        rf"\b(?:docker|podman|nerdctl|buildah|skopeo|oras|registry|auth|oc|az|cf) login{_SAME_COMMAND}"
        rf"-p (?![0-9]{{1,5}}\b){_ARGUMENT}",
    ),
    _option("redis-cli|valkey-cli|keydb-cli", "-a |--pass |AUTH "),
    _option("sqlcmd|bcp|ipmitool|mosquitto|zip|unzip", "-P "),
    _option("ldap", "-w "),
    _option("smbclient|rpcclient", r"-U ?[\w.\\/-]{1,64}%"),
    _option("htpasswd", r"-[a-zA-Z]{0,3}b[a-zA-Z]{0,3} (?:\S{1,200} )?[\w.@-]{1,64} (?=\S+(?:\s*$|\n))"),
    _option("rabbitmqctl", r"(?:add_user|change_password) \S{1,64} "),
    _option("openssl", "-pass(?:in|out|word)? pass:"),
    _option("keytool|jarsigner", "-(?:src|dest)?(?:store|key)pass "),
    _Place(
        _IN_COMMAND,
        ("-stdin", "sudo -s"),
        rf"\b(?:echo|printf)(?: -n)? {_ARGUMENT} ?\| ?(?:sudo -S|[^\n|]{{0,160}}?--password-stdin)",
    ),
    _Place("password", ("requirepass", "masterauth"), rf"(?m)(?:^|--)(?:requirepass|masterauth) {_ARGUMENT}"),
    _Place("password", ("machine ",), rf"\bmachine \S{{1,99}} login \S{{1,99}} password {_ARGUMENT}"),
    _Place(
        "password in SQL",
        ("identified ", "password"),
        r"(?:(?i:\bidentified (?:with \w{1,40} )?by|\b(?:with|encrypted|login) password)|\bPASSWORD) "
        r"""(?:'([^'\n]{1,256}+)'|"([^"\n]{1,256}+)")""",
    ),
    _Place("password in SQL", ("identified by",), r"\bIDENTIFIED BY (?!PASSWORD|RANDOM)([\w#$!]{4,256}+)"),
    _Place(
        "authorization header",
        ("bearer", "authorization"),
        r"(?i)(?:bearer|authorization['\"]?: ?['\"]?(?:basic|token)) ++['\"`]?([\w.~+/=-]{8,}+)",
        takes_any_value=False,
    ),
    _Place(
        "session cookie",
        ("cookie:",),
        r"(?i)\bcookie: [^\n]{0,200}?(?:session|sid|auth)[\w.-]{0,20}=([\w.%+/=-]{16,}+)",
        takes_any_value=False,
    ),
)


def find(text: str) -> Iterator[Span]:
    lower = text.lower()
    for place in _PLACES:
        if any(cue in lower for cue in place.cues):
            for match in re.finditer(place.pattern, text):
                start, value = match.start(match.lastindex or 0), match[match.lastindex or 0]
                value = value if place.kind == _IN_URL else value.rstrip(".,;")
                if is_literal(value) and (place.takes_any_value or _looks_secret(value)):
                    yield Span(start, start + len(value), place.kind)


def _looks_secret(value: str) -> bool:
    return is_token(value) or is_password(value) or value.endswith("=")
