"""Matches paths against the globs of scopes and guards. Hooks import it, so it imports nothing slow."""

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_PIECES = r"\*\*+/|\*\*+|\[\]\]|\[[^\]/]+\]|."
_PATTERNS = {"*": "[^/]*", "?": "[^/]"}


def in_scope(globs: "Iterable[str]", path: str) -> bool:
    """Whether a path from the repository's top, or a folder above it, matches one of the globs.

    Globs follow the rules of `.gitignore`, with `{a,b}` added.
    """
    return any(may_match(glob, path) and re.fullmatch(_pattern(glob), path) for glob in globs)


def may_match(glob: str, path: str) -> bool:
    """A quick test without a pattern: false if a literal part of the glob is missing from the path."""
    return all(map(path.lower().__contains__, literal_parts(glob)))


def literal_parts(glob: str) -> list[str]:
    """The text between a glob's wildcards and slashes, in lower case."""
    pieces, piece, depth = [], "", 0
    for character in glob.lower().removeprefix("./").replace("[[]", "?").replace("[]]", "?"):
        depth += character in "[{"
        if depth or character in "*?/":
            pieces.append(piece)
            piece = ""
        else:
            piece += character
        depth -= bool(depth) and character in "]}"
    return list(filter(None, (*pieces, piece)))


def _pattern(glob: str) -> str:
    """A glob as a regular expression."""
    is_anchored = "/" in glob.rstrip("/")
    glob = glob.removeprefix("./").strip("/")
    has_choices = 0 < glob.count("{") == glob.count("}")
    parts, depth = [], 0
    for piece in re.findall(_PIECES, glob):
        if piece.startswith("**"):
            parts.append("(?:.*/)?" if piece.endswith("/") else ".*")
        elif len(piece) > 1:
            parts.append(_one_of(piece))
        elif has_choices and (piece == "{" or (depth and piece in ",}")):
            depth += {"{": 1, "}": -1}.get(piece, 0)
            parts.append({"{": "(?:", ",": "|", "}": ")"}[piece])
        else:
            parts.append(_PATTERNS.get(piece) or re.escape(piece))
    return ("" if is_anchored else "(?:.*/)?") + "".join(parts) + ")" * depth + "(?:/.*)?"


def _one_of(bracketed: str) -> str:
    """A pattern for `[...]`: a character class, or the literal text, as in a route folder named `[id]`."""
    inside = bracketed[1:-1]
    negation = "^" if inside[0] in "!^" and inside[1:] else ""
    members = re.findall(r"(.)(?:-(.))?", inside[len(negation) :])
    ranges = "".join(f"{re.escape(low)}-{re.escape(max(low, high))}" for low, high in members)
    return f"(?:{re.escape(bracketed)}|[{negation}{ranges}])"
