"""Whether a path is in an entry's scope. Globs are read as `.gitignore` reads them, with `{a,b}` added."""

import re
from collections.abc import Iterable

from ..keys.of_files import may_match

_PIECES = r"\*\*+/|\*\*+|\[[^\]/]+\]|."
_PATTERNS = {"*": "[^/]*", "?": "[^/]"}


def in_scope(globs: Iterable[str], path: str) -> bool:
    """`path` is from the top of the repository. A glob that matches a folder takes in all below it."""
    return any(may_match(glob, path) and re.fullmatch(_pattern(glob), path) for glob in globs)


def _pattern(glob: str) -> str:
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
    """A class of characters, or the brackets themselves, which some frameworks put in folder names."""
    inside = bracketed[1:-1]
    negation = "^" if inside[0] in "!^" and inside[1:] else ""
    members = re.findall(r"(.)(?:-(.))?", inside[len(negation) :])
    ranges = "".join(f"{re.escape(low)}-{re.escape(max(low, high))}" for low, high in members)
    return f"(?:{re.escape(bracketed)}|[{negation}{ranges}])"
