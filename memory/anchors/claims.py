"""What a statement claims about today's code, read from its words alone."""

import posixpath
import re
from typing import NamedTuple

from .managers import managers_in
from .manifests import RUNNERS, package_key
from .names import Name, names_in
from .signatures import listed_in
from .source import plain_value
from .tense import banned_part, present_only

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
    banned, text = banned_part(text), _with_whole_paths(present_only(text))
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
