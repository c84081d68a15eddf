"""What a statement claims about today's code, read from its words alone."""

import posixpath
import re
from typing import NamedTuple

from .manifests import RUNNERS, managers_in, package_key
from .names import Name, names_in
from .signatures import listed_in
from .source import plain_value

_SCRIPT = re.compile(
    rf"(?<![\w/.-])({'|'.join(RUNNERS)})"
    r"(?: +(?:(?:-C|--filter|-F|--prefix|--dir) \S+|-[\w=-]+|run|run-script))*"
    r" +(\w[\w:./-]*\w)"
)
_PIECE = re.compile(r"`[^`\n]+`|\"[^\"\n]+\"|@?\w(?:[\w./@-]|,(?=\d{3}\b))*(?<![./-])|[.;|](?=\s)|\n")
_NUMBER = re.compile(r"v?(\d[\d,_]*(?:\.\d+)*)(?:\.x|[a-z]{1,3}|-[a-z]+)?")
_ASSIGNMENT = re.compile(r"([A-Za-z_][\w.-]*) *[=:] *[\"']?([\w./:@-]+)[\"']?")
_PINNED = re.compile(r"(@?[A-Za-z][\w./-]*?) *(?:@|[=><~]=) *[\^~v]?(\d+(?:\.\d+)*)")
_VERSION = re.compile(r"`?v?(\d+(?:\.\d+)*)(?:\.x)?`?")
_IN_FOLDER = re.compile(r"cd (?<!\wcd )([\w.][\w./-]*) *(?:&&|;)([^`\n]+)")
_USING = ("use", "uses", "using", "with", "via", "on", "is", "requires", "needs")
_STOPS = (".", ";", "\n")
_COUNTED = re.compile(r"(?<![\w.,-])([3-9]|[1-9]\d{1,2}) (?:[A-Za-z]+ )?([a-z]+s)\b")
_REACH = 6

_CODE_SPAN = re.compile(r"`[^`\n]+`")
_CLAUSE_END = re.compile(
    r"[.!?;](?=\s|$)|\n|\s[-–—|]+\s|—|[()](?<!\w\()(?<!\(\))|,\s(?=(?:and|but|so|use|which|now)\b)"
    r"|\s(?=(?:but|because|since|so|now)\s)",
    re.IGNORECASE,
)
_CHANGED = (
    "removed|deleted|dropped|retired|renamed|replaced|moved|migrated|extracted|split|merged|switched"
    "|superseded|upgraded|downgraded|bumped|raised|lowered|changed|reverted|ported|abandoned"
)
_NOT_PASSIVE = r"(?<!\bis )(?<!\bare )(?<!\bbe )(?<!\bget )(?<!\bgets )"
_PAST_PHRASES = (
    "was|were|had|formerly|previously|originally|historically|no longer|any ?more|got rid of",
    rf"{_NOT_PASSIVE}(?:used to (?:be|live|have|sit|exist)|(?:{_CHANGED}) (?:from|to|into|out of))",
    "(?:we|i|it|they|there) used to|(?<=` )used to",
    rf"(?:we|i|they|has|have|been|got) (?:\w+ly |just )?(?:{_CHANGED})",
    "(?:is|are) (?:now )?(?:gone|obsolete|dead|deprecated)",
    r"(?:not|\w+n['’]t|never) exist\w*",
)
_PAST = re.compile(
    rf"\b(?=[a-z])(?:{'|'.join(_PAST_PHRASES)})\b|^\W*(?:(?:{_CHANGED})\b|(?:until|before) v?\d)",
    re.IGNORECASE,
)
_OUTCOME = re.compile(rf"\b(?:{_CHANGED})\b.*?\s(?:to|into|with|by|for|in favou?r of|→|->)\s", re.IGNORECASE)
_REMARK = re.compile(rf"^\W*(?:(?:it|this|that|which|they|both|now|since)\s|(?:{_CHANGED})\b)", re.IGNORECASE)
_GONE = re.compile(r"\b(?:removed|deleted|dropped|retired|renamed|replaced|gone|exists?)\b", re.IGNORECASE)
_NAME = r"[*_]*(?:`[^`]+`|[^\s,]+)[*_]*"
_DENIED = re.compile(
    r"(?:\b(?:instead of|rather than|in place of|replaces|replacing|supersedes|unlike|avoid(?: using)?)"
    r"|(?:\bnot|n['’]t|\bnever)[*_]* (?:\w+ )?(?:use|call|import|add|create|recreate|reintroduce|restore"
    r"|have|need|bring back|look for|depend on|rely on)"
    r"|\b(?:not|no|never|without|nor|neither|old|former))"
    rf"[*_:]*\s+(?:(?:the|an?|any|old|legacy|raw|bare|make|npm run)\s+)*{_NAME}(?:,?\s+(?:or|nor)\s+{_NAME})*"
    rf"|\bfrom\s+{_NAME}(?=\s+(?:to|→|->)\s+[`\d])",
    re.IGNORECASE,
)
_BAN = re.compile(
    r"\b(?:never|do not|don['’]t|must not|avoid)\b(?:`[^`]*`|[^.;—|`\n]|\.(?=\w))*", re.IGNORECASE
)


class Value(NamedTuple):
    text: str
    near: tuple[str, ...]
    """The words and names around it in its sentence."""
    just_before: tuple[str, ...] = ()


class Package(NamedTuple):
    name: str
    version: str = ""


class Claims(NamedTuple):
    names: list[Name]
    scripts: list[tuple[str, str]]
    """Each as its runner and its name."""
    packages: list[Package]
    """Words that would name a dependency, if the project had one of that name."""
    values: list[Value]
    counts: list[tuple[str, str]]
    """Each as a number and the plural that follows it."""
    parameters: list[tuple[str, str]]
    """Each as a function and its parameter."""
    managers: list[str]
    banned: str
    """The words that forbid something."""


def claims_in(text: str) -> Claims:
    banned, text = _banned_part(text), _with_whole_paths(_present_only(text))
    pieces = _PIECE.findall(text.replace("**", ""))
    return Claims(
        names_in(text),
        _SCRIPT.findall(text),
        _packages(text, pieces),
        _values(pieces),
        _COUNTED.findall(text),
        listed_in(text),
        managers_in(text),
        banned,
    )


def _with_whole_paths(text: str) -> str:
    """After `cd web &&`, the paths of a command start in that folder. Both readings are kept."""
    paths = [
        f"`{posixpath.normpath(f'{folder}/{name.text}')}`"
        for folder, command in _IN_FOLDER.findall(text)
        for name in names_in(command)
        if "/" in name.text and not name.text.startswith(("/", "~"))
    ]
    return "\n".join([text, *paths])


def _packages(text: str, pieces: list[str]) -> list[Package]:
    found = [Package(*pinned) for pinned in _PINNED.findall(text)] if "=" in text or "@" in text else []
    padded = ["", *pieces, "", "", ""]
    for position, piece in enumerate(pieces):
        before, _, *after = padded[position : position + 4]
        name = piece.strip("`")
        if not name.lstrip("@")[:1].isalpha():
            continue
        if version := _version(after[1] if after[0] == "version" else after[0]):
            found.append(Package(name, version))
        elif after[0].isupper() and (version := _version(after[1])):
            found.append(Package(f"{name} {after[0]}", version))
        if _is_a_name(piece, before, after[0]):
            found.append(Package(name))
    return list({(package_key(package.name), package.version): package for package in found}.values())


def _is_a_name(piece: str, before: str, after: str) -> bool:
    """Many packages are called by ordinary words, such as "requests", "next" and "AI"."""
    if not piece.isalpha() or (before.lower() in _USING and len(piece) > 2):
        return True
    if before in ("", *_STOPS) and piece.istitle():
        return after in ("", *_STOPS, "is", "for", "handles", "runs", "provides")
    return not piece.islower() and len(piece) > 2


def _version(piece: str) -> str:
    found = _VERSION.fullmatch(piece)
    return found[1] if found else ""


def _values(pieces: list[str]) -> list[Value]:
    values = []
    for position, piece in enumerate(pieces):
        bare = piece.strip("`\"'")
        if piece[0] == "`" and (given := _ASSIGNMENT.fullmatch(piece.strip("`"))):
            values.append(Value(plain_value(given[2]), (given[1].rpartition(".")[2],)))
        if number := _NUMBER.fullmatch(bare):
            values.append(Value(plain_value(number[1]), _around(pieces, position)))
        elif (
            " " not in bare
            and "(" not in bare
            and (bare != piece or not bare.isalpha() or bare.lower() in ("true", "false"))
        ):
            before = (*_subject(pieces, position), *pieces[max(0, position - 3) : position])
            values.append(Value(plain_value(bare), _around(pieces, position), before))
    return [value for value in values if len(value.text) > 1 or value.text.isdigit()]


def _subject(pieces: list[str], position: int) -> tuple[str, ...]:
    """A default belongs to the name that opens the statement, however much is said between them."""
    is_default = any(piece.lower().startswith("default") for piece in pieces[max(0, position - 2) : position])
    return (pieces[0].strip("`"),) if is_default and pieces[0].startswith("`") else ()


def _around(pieces: list[str], position: int) -> tuple[str, ...]:
    near = list(_subject(pieces, position))
    for side in (reversed(pieces[max(0, position - _REACH) : position]), pieces[position + 1 : position + 4]):
        for piece in side:
            if piece in _STOPS:
                break
            near.append(piece.strip('`"'))
    return tuple(near)


# Finds the parts of a statement that do not claim that anything is in the code today.
# "`a` was renamed to `b`" rests on `b` alone, and "use `b`, not `a`" stays true when `a` goes. A cue that is
# read wrongly here costs a flag at most: no entry is ever dropped for it.


def _banned_part(text: str) -> str:
    """What a statement forbids. Code that stops using such a thing obeys the statement."""
    return " ".join(_BAN.findall(text))


def _present_only(text: str) -> str:
    """The text with spaces in place of whatever it puts in the past or says is not there."""
    # Code spans are masked, so that their dots and words are not read as the sentence's own.
    masked = _CODE_SPAN.sub(lambda span: f"`{'x' * (len(span[0]) - 2)}`", text)
    spans = [found.span() for found in _DENIED.finditer(masked)]
    start = previous = 0
    for end, following in [*(found.span() for found in _CLAUSE_END.finditer(masked)), (len(text), 0)]:
        clause = masked[start:end]
        if _PAST.search(clause):
            outcome = _OUTCOME.search(clause)
            # In "`a` (removed in 2.0)" and "`a`; it is gone", the clause speaks of the one before it.
            is_remark = _REMARK.match(clause) and _GONE.search(clause)
            names_its_own = "`" in clause[: outcome.end() if outcome else None]
            first = previous if is_remark and not names_its_own else start
            spans.append((first, start + outcome.end() if outcome else end))
        if clause.strip():
            previous = start
        start = following
    for first, last in spans:
        text = text[:first] + " " * (last - first) + text[last:]
    return text
