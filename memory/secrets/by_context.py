"""Finds credentials by their context: a name such as `DB_PASSWORD`, or a position in a URL or command."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from .values import TICKET, Span, is_identifier, is_literal, is_password, is_pin, is_token

_CUES = (
    *("pass", "pw", "secret", "token", "key", "credential", "sig=", "auth", "_pat", "salt"),
    *("kennwort", "contrase", "senha", "wachtwoord", "密", "令牌", "パス", "пароль", "비밀번호"),
)

Binding = Literal["variable", "label", "neighbour", "none"]
"""How a name is joined to its value: `NAME=x` (variable), `name: x` or `name is x` (label), or `name x`
(neighbour). The looser the binding, the more the value must look like a secret.
"""

_PASSWORD = (
    r"pass(?:wor[dt]|wd|phrase|code)|(?<![a-z])pass|(?<=[_;.-])pwd?|(?<![a-z$])(?-i:pwd?)(?=[:=])"
    r"|kennwort|mot de passe|contraseña|senha|wachtwoord|密码|パスワード|пароль|비밀번호"
)
_KEY = (
    r"(?:api|access|secret|private|account|signing|encryption|master|license|auth|app|client|tls)[ _.-]?key"
    r"(?:[_-](?:base|data))?|secret|token|credentials?|(?<=[?&])(?:sig|key)|密钥|令牌"
)
CREDENTIAL = f"{_PASSWORD}|{_KEY}"
# A name ending, as in STRIPE_KEY. Many such variables contain ids, so the value must look random.
_VAGUE = r"(?<=[a-z0-9][_-])(?:key|auth|pat|salt)|(?<=[a-z])(?-i:Key)|(?<=[\"_])auth"
_NOT_SECRET = (
    r"(?i)(?:pub|public|publishable|site|anon|cache|idempotency|partition|sort|primary|foreign|object|s3|row"
    r"|routing|dedupe?|lock|storage|issue|project|host|gpg|ssh|commit|session)[_-]?$"
)
_STAGE = r"(?:_(?:prod|production|staging|stage|dev|test|live|old|new|ro|rw|[0-9]))?"
_NAME = (
    rf"(?i)(?:(?P<password>{_PASSWORD})|(?P<key>{_KEY})|(?P<vague>{_VAGUE})){_STAGE}"
    r"(?![a-z0-9])['\"`*\]]{0,3}+"
    # An XML element's content, or a `value` field that follows the name in XML or YAML.
    r"(?:(?P<element>>(?=[^<>\n]{1,256}+</)|,?\s{1,40}+['\"]?value['\"]?(?:=|: ))"
    r"|(?P<sign>[ \t]{0,9}+(?::=|=>|=(?!=)|:(?!:)|[：是为は는])\*{0,2}+[ \t]{0,9}+)"
    r"|(?: (?:for|of|on|in|to)(?: [\w.@/-]{1,40}+){1,4}?)?"
    r" (?P<verb>(?:is |was )?(?:set|changed|reset|rotated) to|is|was|ist|lautet|est|es|é)"
    r"(?: now| still)?:? | )"
)
_BARE = r"""[^\s'"`]++"""
_VALUE = rf"""(?P<quote>['"`])(?P<quoted>(?:(?!(?P=quote))[^\n])++)(?P=quote)|['"`]?(?P<bare>{_BARE})"""
_NEXT_FIELD = r"[&;,](?=[A-Za-z_]{1,40}=)|<!--|</|\)\]\(|\\n|[，。；]"
# Only the start of a value is tested, which bounds the work for each name.
_JUDGED_LENGTH = 300
_CONTEXT_LENGTH = 40
_SHORTEST_ASSIGNED_PASSWORD, _SHORTEST_ASSIGNED_KEY = 4, 8
_SHORTEST_GENERATED, _SHORTEST_QUOTED_KEY = 10, 12

_NAME_IN_CODE = r"[A-Za-z_]++(?:[._][A-Za-z_]++)++|[a-z]++(?:Password|Pass|Secret)"
_TASK = r"(?i)\b(?:reset|rotate|change|forgot|fix|update)(?: \w+)? $"

_IN_URL, _IN_COMMAND = "password in a URL", "password in a command"
_ARGUMENT = r"""(?:'([^'\n]{1,256}+)'|"([^"\n]{1,256}+)"|(?!-)([^\s'"`]{1,256}+))"""
_SAME_COMMAND = r"(?: (?:(?! run | exec |\. )[^\n|;&`]){0,160}?)?(?<= )"


class _Position(NamedTuple):
    """A place where only a credential appears: part of a URL, a command's option, or a header."""

    kind: str
    cues: tuple[str, ...]
    """The pattern is tried only if the lower-cased text contains one of these."""
    pattern: str
    """Its last group is the value."""
    takes_any_value: bool = True


def _option(programs: str, option: str) -> _Position:
    """The value of a command's option. `programs` is a list of names separated by `|`."""
    pattern = rf"\b(?:{programs})\w{{0,8}}{_SAME_COMMAND}(?:{option}){_ARGUMENT}"
    return _Position(_IN_COMMAND, tuple(programs.split("|")), pattern)


_POSITIONS = (
    # A password may contain `@`, so the host starts after the last one.
    _Position(
        _IN_URL,
        ("://",),
        r"://[^\s:/@]{0,200}+:(?![0-9]{1,5}[/?#,)])"
        r"((?:(?!://)[^\s@]){1,256}+(?:@(?:[^\s@/,]{1,99}+|[^\s@,.:]{1,99}+)(?=@))*)@",
    ),
    _Position("token in a URL", ("://",), r"://([\w-]{32,256}+):?@", takes_any_value=False),
    _Position(_IN_URL, ("@tcp", "@unix"), r"(?<![\w.-])[\w.-]{1,64}+:(?!//)(\S{1,256}?)@(?:tcp[46]?|unix)\("),
    _Position(
        _IN_URL, ("sqlplus", ":thin:"), r"(?:\bsqlplus (?:-\w+ ){0,3}|:thin:)\w{1,64}+/([^\s@]{1,256}+)@"
    ),
    _Position(
        _IN_COMMAND,
        ("curl ", "http ", "https "),
        rf"\b(?:curl|https?){_SAME_COMMAND}(?:-[a-zA-Z]{{0,4}}u|-a|--user|--proxy-user|--auth)[ =]?['\"]?"
        r"[\w.@-]{1,99}+:([^\s'\"`]{1,256}+)",
    ),
    _option("mysql|mariadb|7z|unrar", "-p"),
    _option("sshpass", "(?<=sshpass )-p ?"),
    _option("mongo|cqlsh|cypher-shell", r"-p (?![0-9]{2,5}(?::|\b))"),
    _Position(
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
    _Position(
        _IN_COMMAND,
        ("-stdin", "sudo -s"),
        rf"\b(?:echo|printf)(?: -n)? {_ARGUMENT} ?\| ?(?:sudo -S|[^\n|]{{0,160}}?--password-stdin)",
    ),
    _Position(
        "password", ("requirepass", "masterauth"), rf"(?m)(?:^|--)(?:requirepass|masterauth) {_ARGUMENT}"
    ),
    _Position("password", ("machine ",), rf"\bmachine \S{{1,99}} login \S{{1,99}} password {_ARGUMENT}"),
    _Position(
        "password in SQL",
        ("identified ", "password"),
        r"(?:(?i:\bidentified (?:with \w{1,40} )?by|\b(?:with|encrypted|login) password)|\bPASSWORD) "
        r"""(?:'([^'\n]{1,256}+)'|"([^"\n]{1,256}+)")""",
    ),
    _Position("password in SQL", ("identified by",), r"\bIDENTIFIED BY (?!PASSWORD|RANDOM)([\w#$!]{4,256}+)"),
    _Position(
        "authorization header",
        ("bearer", "authorization"),
        r"(?i)(?:bearer|authorization['\"]?: ?['\"]?(?:basic|token)) ++['\"`]?([\w.~+/=-]{8,}+)",
        takes_any_value=False,
    ),
    _Position(
        "session cookie",
        ("cookie:",),
        r"(?i)\bcookie: [^\n]{0,200}?(?:session|sid|auth)[\w.-]{0,20}=([\w.%+/=-]{16,}+)",
        takes_any_value=False,
    ),
)


def may_name_one(text: str) -> bool:
    """A quick test: false if the text cannot contain the name of a credential."""
    lower = text.lower()
    return any(cue in lower for cue in _CUES)


def find_by_name(text: str) -> Iterator[Span]:
    if not may_name_one(text):
        return
    position = 0
    while name := re.compile(_NAME).search(text, position):
        position = name.end()
        found = re.compile(_VALUE).match(text, position, position + _JUDGED_LENGTH)
        if found is None:
            continue
        value = found["quoted"] or re.split(_NEXT_FIELD, found["bare"], maxsplit=1)[0].rstrip(".,;:)]}*?|")
        if is_literal(value) and _is_secret(name, value, found["quote"] or ""):
            start = found.start("quoted" if found["quote"] else "bare")
            position = start + len(value)
            if position == found.endpos and (rest := re.compile(_BARE).match(text, position)):
                position = rest.end()
            yield Span(start, position, "password" if name["password"] else "key or token")


def find_by_position(text: str) -> Iterator[Span]:
    lower = text.lower()
    for position in _POSITIONS:
        if any(cue in lower for cue in position.cues):
            for match in re.finditer(position.pattern, text):
                start, value = match.start(match.lastindex or 0), match[match.lastindex or 0]
                value = value if position.kind == _IN_URL else value.rstrip(".,;")
                if is_literal(value) and (position.takes_any_value or _looks_secret(value)):
                    yield Span(start, start + len(value), position.kind)


def _is_secret(name: re.Match[str], value: str, quote: str) -> bool:
    """Whether the value after a name such as `password` or `API_KEY` looks like a secret."""
    before = name.string[max(name.start() - _CONTEXT_LENGTH, 0) : name.start()]
    binding = _binding(name, before)
    if name["vague"]:
        is_assigned = bool(name["sign"] or name["element"]) and not re.search(_NOT_SECRET, before)
        return is_assigned and (is_token(value) or (binding == "variable" and is_generated(value)))
    if re.fullmatch(TICKET, value) and (binding == "neighbour" or re.search(_TASK, before)):
        return False
    return (
        _is_secret_password(value, binding, quote)
        if name["password"]
        else _is_secret_key(value, binding, quote)
    )


def is_generated(value: str) -> bool:
    return len(value) >= _SHORTEST_GENERATED and is_password(value) and not is_identifier(value)


def _binding(name: re.Match[str], before: str) -> Binding:
    word, sign = name["password"] or name["key"] or name["vague"], name["sign"] or ""
    if name["element"] and word.lower() != "pass":
        return "variable" if name["password"] else "label"
    if word.lower() == "pass" and not before.endswith("_") and sign != "=":
        return "none"
    if sign == "=":
        return "variable" if word.isupper() or (name["password"] and word != "pass") else "label"
    if sign or name["verb"] or re.search(r"--[a-z-]*$", before):
        return "label"
    return "neighbour"


def _is_secret_password(value: str, binding: Binding, quote: str) -> bool:
    is_long_enough = len(value) >= _SHORTEST_ASSIGNED_PASSWORD
    if binding == "variable":
        return is_long_enough and (bool(quote) or not re.fullmatch(_NAME_IN_CODE, value))
    if binding == "label":
        is_quoted_word = quote in ("'", '"') and is_long_enough and " " not in value
        return is_quoted_word or is_password(value) or is_token(value) or is_pin(value)
    return binding == "neighbour" and "=" not in value and is_password(value)


def _is_secret_key(value: str, binding: Binding, quote: str) -> bool:
    if binding == "variable":
        return len(value) >= _SHORTEST_ASSIGNED_KEY and (is_token(value) or not is_identifier(value))
    if binding == "label":
        return is_token(value) or (bool(quote) and len(value) >= _SHORTEST_QUOTED_KEY and is_password(value))
    # Skip hex strings: "the token 9f2c1e7a…" may well name a hash or an id.
    return is_token(value) and not re.search(r"=.|^[0-9a-f-]+$", value)


def _looks_secret(value: str) -> bool:
    return is_token(value) or is_password(value) or value.endswith("=")
