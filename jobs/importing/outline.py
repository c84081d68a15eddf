"""A markdown file as a tree of sections and blocks, each block's prose on one line and without markup."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from ...memory.errors import InputError
from ...memory.events.header import split_header
from ...memory.statement import one_line

# People indent lists and prose freely, so only a fence is code.
_PARSER = MarkdownIt("commonmark", {"html": False, "maxNesting": 100}).enable("table").disable("code")

_CODE = r"(?P<code>(?P<ticks>`+)(?:[^`\n]|\n(?!\n))+?(?P=ticks))"
_UNSEEN = re.compile(
    r"(?P<fence>^[ \t]*(?P<marks>```|~~~).*?^[ \t]*(?P=marks))|" + _CODE +
    # Our own brief must not come back as memory.
    r"|<!-- dreamfold:.*?<!-- /dreamfold:[^>]*>|<dreamfold-brief>.*?</dreamfold-brief>|<!--.*?-->"
    r"|^[ \t]*</?[A-Za-z][\w-]*(?: [^<>\n]*=[^<>\n]*)?/?>[ \t]*$",
    re.DOTALL | re.MULTILINE,
)
_MARKUP = re.compile(
    _CODE + r"|(?P<image>!?)\[(?P<label>[^\[\]]*)\]\((?P<target>[^()\s]*)[^()]*\)"
    r"|(?<![A-Za-z0-9/*])\*\*(?=[^\s/*])(?P<bold>.{1,1000}?)\*\*(?![/*])|</?(?:summary|br|b|strong) ?/?>"
)
_LINK = re.compile(r"(?:\*\*)?(?:\[[^\[\]]*\]\(<?([^()<>#]+)[^()]*\)|\[\[([^\[\]|#]+)[^\[\]]*\]\])|@(\S+)$")
_OWN_LINE = re.compile(
    r"\*\*[^*]{1,40}(?:\*\* ?[:：]|[:：]\*\*)|\[?\d{4}-\d\d-\d\d|@\S+$|(?:Why|How to apply):"
)
_ODD_BULLET = re.compile(r"^([ \t]*)[•◦‣▪–][ \t]+", re.MULTILINE)
_HEADER = re.compile(r"\s*---[ \t]*\n(?=[\w-]+:|#.*\n[\w-]+:|---)(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)


@dataclass
class Block:
    shape: str
    """prose, code, list, steps (a numbered list) or table. The parts of the last three are prose."""
    text: str = ""
    parts: list["Block"] = field(default_factory=list)
    link: str = ""
    """The file that the prose opens with a link to."""
    language: str = ""


@dataclass
class Section:
    title: str
    level: int = 0
    blocks: list[Block] = field(default_factory=list)
    sections: list["Section"] = field(default_factory=list)


def read_outline(text: str) -> tuple[dict[str, Any], Section]:
    """The frontmatter, and the untitled section that holds the whole file."""
    header, body = _split(text.replace("\xa0", " "))
    body = _UNSEEN.sub(lambda found: found["fence"] or found["code"] or "", _ODD_BULLET.sub(r"\1- ", body))
    path = [Section("")]
    for node in SyntaxTreeNode(_PARSER.parse(body)).children:
        # A line of dashes under a sentence is meant as a rule, though markdown reads a heading.
        if node.type == "heading" and (node.markup[0] == "#" or _is_title(_source(node))):
            section = Section(_clean(_source(node)).rstrip(":："), int(node.tag[1]))
            while path[-1].level >= section.level:
                path.pop()
            path[-1].sections.append(section)
            path.append(section)
        else:
            path[-1].blocks += _blocks(node)
    return header, path[0]


def _split(text: str) -> tuple[dict[str, Any], str]:
    found = _HEADER.match(text)
    if not found:
        return {}, text
    try:
        header = split_header(found[0])[0]
    except InputError:
        # Cursor's headers look like YAML, but need not be.
        header = dict(re.findall(r"^(\w+):[ \t]*(.*)$", found[1], re.MULTILINE))
    return header, text[found.end() :]


def _blocks(node: SyntaxTreeNode) -> Iterator[Block]:
    if node.type in ("paragraph", "heading"):
        yield from map(_prose, _paragraphs(_source(node)))
    elif node.type == "fence":
        yield Block("code", node.content.strip("\n"), language=node.info.strip().lower())
    elif node.type in ("bullet_list", "ordered_list"):
        yield Block("list" if node.type == "bullet_list" else "steps", parts=list(map(_item, node.children)))
    elif node.type == "table":
        names, *rows = (
            [_source(cell) for cell in row.children] for part in node.children for row in part.children
        )
        yield Block("table", parts=[_row(names, row) for row in rows])
    else:
        for child in node.children:
            yield from _blocks(child)


def _item(node: SyntaxTreeNode) -> Block:
    blocks = [block for child in node.children for block in _blocks(child)]
    item = blocks.pop(0) if blocks and blocks[0].shape == "prose" else Block("prose")
    item.parts = blocks
    return item


def _row(names: list[str], cells: list[str]) -> Block:
    named = [(_clean(name), _clean(cell)) for name, cell in zip(names, cells, strict=False)]
    text = "; ".join(f"{name}: {cell}" if name else cell for name, cell in named if cell.strip("-–— "))
    return Block("prose", text, link=_prose(cells[0]).link)


def _paragraphs(source: str) -> list[str]:
    """One markdown paragraph can hold several labelled lines, log lines, or rules without bullets."""
    lines = [line.strip() for line in source.split("\n")]
    if len(lines) > 2 and all(line[:1].isupper() for line in lines):
        return lines
    paragraphs: list[list[str]] = []
    for line in lines:
        if not paragraphs or _OWN_LINE.match(line):
            paragraphs.append([])
        paragraphs[-1].append(line)
    return [" ".join(paragraph) for paragraph in paragraphs]


def _prose(source: str) -> Block:
    link = _LINK.match(source)
    target = (link[1] or link[3] or f"{link[2]}.md") if link else ""
    text = _clean(source)
    if re.fullmatch(r"\*\*[^*]{1,60}[^*.!:：。]\*\*", source) and len(text.split()) <= 5:
        text += ":"
    return Block("prose", text, link=target.strip().removeprefix("mdc:"))


def _source(node: SyntaxTreeNode) -> str:
    return node.children[0].content if node.children else ""


def _is_title(source: str) -> bool:
    return len(source) < 80 and "\n" not in source and not source.endswith((".", "。"))


def _clean(source: str) -> str:
    return one_line(_MARKUP.sub(_without_markup, source))


def _without_markup(found: re.Match[str]) -> str:
    if found["code"] or found["bold"]:
        return found["code"] or _clean(found["bold"])
    if found["image"] or found["label"] is None:
        return " "
    label, target = found["label"], found["target"].removeprefix("mdc:")
    is_named = target.startswith("#") or label.strip("`./") == target.strip("./")
    return label if is_named else f"{label} ({target})"
