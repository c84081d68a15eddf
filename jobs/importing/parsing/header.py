"""A file's frontmatter, and the files that it says its rules are for."""

import re
from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler

_OPENS_WITH_A_KEY = re.compile(r"\s*(?:#.*\n\s*)*(?:[\w-]+[ \t]*:|$)")
_LINE_OF_YAML = re.compile(r"[\w\"'-][\w\"' -]*:.*|[\s#\]}-].*|")
_VALUE = re.compile(r"^([ \t]*(?:[\w-]+:[ \t]+|-[ \t]+(?![\w-]+: )))(\S.*?)[ \t]*$", re.MULTILINE)
_OPENS_A_STRUCTURE = re.compile(r"[|>][+-]?|\[|\{|\[?[\"'].*(?<![\"'\]])")
_GLOB_KEYS = ("globs", "glob", "paths", "applyto", "filematchpattern")
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_GLOB = re.compile(r"(?:\{[^{}]*\}|[^,\n])+")
_MOST_GLOBS = 64


class _AsTyped(YAMLHandler):
    """Reads every value as text. Rule files hold unquoted globs and colons, which YAML would refuse."""

    def load(self, fm: str, **kwargs: object) -> Any:
        return yaml.load(_VALUE.sub(_quoted, fm).replace("\t", "  "), yaml.BaseLoader)


def split_frontmatter(text: str) -> tuple[dict[str, Any], int, str]:
    """The keys of all the blocks at a file's top, how many lines they fill, and what is wrong with them."""
    handler, header, rest, fault = _AsTyped(), dict[str, Any](), text, ""
    while handler.detect(rest.lstrip()):
        try:
            block, after = handler.split(rest.lstrip())
        except ValueError:
            break
        # Two horizontal rules with prose between them are no frontmatter.
        if not (_OPENS_WITH_A_KEY.match(block) and all(map(_LINE_OF_YAML.fullmatch, block.split("\n")))):
            break
        if rest != text and re.search(r"^[A-Z]|\n\n\S", block.strip(), re.MULTILINE):
            break
        try:
            loaded = handler.load(block) or {}
        except (yaml.YAMLError, RecursionError):
            loaded = None
        if not isinstance(loaded, dict):
            fault = "its frontmatter is not valid YAML, so only its plain `key: value` lines were read"
            loaded = dict(re.findall(r"^(\w+):[ \t]*(.*)$", block, re.MULTILINE))
        header |= {str(key).lower(): value for key, value in loaded.items()}
        rest = after
    if rest == text:
        return {}, 0, ""
    return header, text[: len(text) - len(rest)].rstrip().count("\n") + 1, fault


def text_of(value: Any) -> str:
    """A value as one text, without the quotes or the comment that it was typed with."""
    if isinstance(value, list):
        return ", ".join(text_of(part) for part in value if isinstance(part, str))
    value = value.strip() if isinstance(value, str) else ""
    quoted = re.fullmatch(r"([\"'])((?:(?!\1).)*)\1(?:\s+#.*)?", value)
    return quoted[2] if quoted else re.sub(r"(?:^|\s+)#\s.*", "", value)


def globs_in(header: dict[str, Any]) -> tuple[str, ...]:
    """The globs that the file's rules are limited to, with `{a,b}` written out. None if they always hold."""
    always = (text_of(header.get(key)).lower() for key in ("alwaysapply", "trigger", "inclusion"))
    if any(value in ("true", "always_on", "always") for value in always):
        return ()
    typed = next(filter(None, (text_of(header.get(key)) for key in _GLOB_KEYS)), "")
    if re.fullmatch(r"\[.*\]", typed):
        typed = typed[1:-1]
    globs = [glob for part in _GLOB.findall(typed) for glob in _expanded(part.strip(" \t\"'"))]
    globs = [glob.removeprefix("./") for glob in globs if glob not in ("", "null", "~")]
    return () if any(not glob.strip("*/.") for glob in globs) else tuple(dict.fromkeys(globs))


def _expanded(glob: str) -> list[str]:
    globs = [glob]
    while len(globs) < _MOST_GLOBS and (first := next(filter(_BRACES.search, globs), None)):
        before, choices, after = _BRACES.split(first, maxsplit=1)
        place = globs.index(first)
        globs[place : place + 1] = [before + choice.strip() + after for choice in choices.split(",")]
    return globs


def _quoted(found: re.Match[str]) -> str:
    if _OPENS_A_STRUCTURE.fullmatch(found[2]) or found[2].startswith("# "):
        return found[0]
    return found[1] + "'" + found[2].replace("'", "''") + "'"
