"""Markdown's inline markup, taken off a line of prose."""

import re
from typing import Any, NamedTuple

from markdown_it import MarkdownIt

from ....memory.statement import one_line


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link

    def validateLink(self, url: str) -> bool:
        return True


# People indent lists and prose freely, so only a fence is code. Emphasis and escapes are off because they
# would eat the marks in `**/*.ts`, `__init__` and `C:\*`.
PARSER = (
    _Parser("commonmark", {"html": False, "maxNesting": 100})
    .enable("table")
    .disable(["code", "emphasis", "escape", "entity", "reference"])
)

CODE_SPAN = r"(?P<code>(?P<ticks>`+)(?:[^`\n]|\n(?!\n))+?(?P=ticks))"
_BOLD = re.compile(
    CODE_SPAN + r"|(?<![A-Za-z0-9/*])\*\*(?=[^\s/*])(?P<bold>.{1,1000}?)\*\*(?![/*])"
    r"|</?(?:summary|br|b|strong) ?/?>"
)
_WIKI_LINK_OR_INCLUDE = re.compile(r"(?:\*\*)?\[\[([^\[\]|#]+)[^\[\]]*\]\]|@(\S+)$")


class Inline(NamedTuple):
    text: str
    link: str
    """The target of the link that opens the line, if one does."""
    is_only_link: bool


def read_inline(source: str) -> Inline:
    parts: list[str] = []
    link, after_link, label_start, target = "", 0, 0, ""
    for token in PARSER.parseInline(source)[0].children or ():
        if token.type == "link_open":
            label_start, target = len(parts), _target(token.attrs["href"])
        elif token.type == "link_close":
            label = "".join(parts[label_start:])
            if not (target.startswith("#") or label.strip("`./") == target.strip("./")):
                parts.append(f" ({target})")
            if not link and not "".join(parts[:label_start]).strip("* "):
                link, after_link = target, len(parts)
        elif token.type == "code_inline":
            space = " " if "`" in token.content else ""
            parts.append(token.markup + space + token.content + space + token.markup)
        else:
            parts.append(token.content if token.type == "text" else " ")
    text = one_line(_without_bold("".join(parts)))
    if not link and (other := _WIKI_LINK_OR_INCLUDE.match(source)):
        return Inline(text, other[2] or f"{other[1].strip()}.md", not source[other.end() :].strip("* "))
    return Inline(text, link, bool(link) and not "".join(parts[after_link:]).strip("* "))


def _target(href: Any) -> str:
    """Cursor writes `mdc:` before a path in the repository."""
    return str(href).strip().removeprefix("mdc:")


def _without_bold(text: str) -> str:
    return _BOLD.sub(lambda found: found["code"] or _without_bold(found["bold"] or " "), text)
