"""Parses markdown into a tree of sections and blocks, each with its line numbers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from textwrap import dedent

from markdown_it.tree import SyntaxTreeNode

from ....memory.lines import CODE_SPAN
from .preprocessing import CLOSES, EXAMPLE, OPENS, PARSER, read_inline, unwrap
from .statement import SkippedLines

PROSE, CODE, LIST, NUMBERED, TABLE = "prose", "code", "list", "numbered", "table"
LISTS = (LIST, NUMBERED, TABLE)
COLONS = (":", "：")

_OWN_LINE = re.compile(
    r"\*\*[^*]{1,40}(?:\*\* ?[:：]|[:：]\*\*)|\*\*[^*]{1,80}\*\*$|\[?(?:\d{4}-\d\d-\d\d|YYYY-MM)|@\S+$"
    r"|(?:Why|How to apply):|[\u2600-\u27bf\U0001f300-\U0001faff]"
)
_ALL_BOLD = re.compile(r"[^\w*`]{0,3}\*\*[^*]{1,80}[^*.!。]\*\*")
_MENTION = re.compile(
    r"(?<![^\s(（：])@([^\s@]+?\.(?:md|mdc|markdown))(?![\w/-]|\.\w)", re.ASCII | re.IGNORECASE
)
# A `<tag>` section has level 0, so no heading ends it. The text after `</tag>` has 7, so any heading does.
_TAG_LEVEL, _AFTER_TAG_LEVEL = 0, 7
_WRAPPED_CHARACTERS = 60
_TITLE_CHARACTERS = 80


@dataclass
class OutlineBlock:
    shape: str
    text: str = ""
    """Prose on one line and without markup, or code as it was written."""
    parts: list["OutlineBlock"] = field(default_factory=list)
    """For a list, its items. For prose, the blocks nested under it or introduced by it."""
    lines: range = range(0)
    source: str = ""
    """The original markdown. For prose, this excludes the parts."""
    link: str = ""
    """The target of the link that the prose opens with."""
    is_only_link: bool = False
    is_bold: bool = False
    language: str = ""
    first_number: int = 1

    def walk(self) -> Iterator["OutlineBlock"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def all_lines(self) -> set[int]:
        return {number for block in self.walk() for number in block.lines}


@dataclass
class Section:
    title: str
    level: int = 0
    blocks: list[OutlineBlock] = field(default_factory=list)
    sections: list["Section"] = field(default_factory=list)
    lines: range = range(0)
    """The line numbers of the heading."""

    def all_lines(self) -> set[int]:
        parts: list[OutlineBlock | Section] = [*self.blocks, *self.sections]
        return set(self.lines).union(*(part.all_lines() for part in parts))


def read_outline(text: str, skips: SkippedLines) -> Section:
    """Parse the text, and return an untitled root section that contains all of it."""
    text = unwrap(text, skips)
    lines, path, tags = text.split("\n"), [Section("")], list[int]()
    for node in SyntaxTreeNode(PARSER.parse(text)).children:
        source = _source(node) if node.type == "heading" else ""
        # Markdown reads a sentence above a line of dashes as a heading. Treat it as a paragraph.
        if node.type != "heading" or not (node.markup[0] == "#" or _is_title(source)):
            path[-1].blocks += _blocks(node, lines)
            continue
        skips.note_structure(_lines(node))
        if source.startswith(CLOSES):
            del path[tags.pop() if tags else len(path) :]
            path[-1].sections.append(Section("", _AFTER_TAG_LEVEL))
            path.append(path[-1].sections[-1])
            continue
        title = read_inline(source.removeprefix(OPENS)).text.rstrip(":：")
        is_tag = source.startswith(OPENS)
        section = Section(title, _TAG_LEVEL if is_tag else int(node.tag[1]), lines=_lines(node))
        while path[-1].level >= (_AFTER_TAG_LEVEL if is_tag else section.level):
            path.pop()
        if is_tag:
            tags.append(len(path))
        path[-1].sections.append(section)
        path.append(section)
    return path[0]


def nest_steps_under_titles(section: Section) -> None:
    """Nest each unindented list or table under the item that introduces it."""
    for part in section.sections:
        nest_steps_under_titles(part)
    for block, following in list(pairwise(section.blocks)):
        title = block.parts[-1] if block.shape == LIST and block.parts else None
        if title and title.text.endswith(COLONS) and not title.parts and following.shape in LISTS:
            title.parts = [following]
            section.blocks = [one for one in section.blocks if one is not following]


def mentions_in(section: Section) -> Iterator[str]:
    """The paths that the prose includes with `@`, as in "See @docs/git.md". Code includes nothing."""
    prose = (block.text for top in section.blocks for block in top.walk() if block.shape == PROSE)
    for text in (section.title, *prose):
        yield from _MENTION.findall(re.sub(CODE_SPAN, " ", text)) if "@" in text else ()
    for part in section.sections:
        yield from mentions_in(part)


def _blocks(node: SyntaxTreeNode, lines: list[str]) -> Iterator[OutlineBlock]:
    if node.type in ("paragraph", "heading"):
        yield from _paragraphs(_source(node).lstrip(OPENS + CLOSES), _lines(node).start)
    elif node.type == "fence" and node.info.startswith(EXAMPLE):
        tag = node.info.removeprefix(EXAMPLE)
        code = f"{tag}\n{node.content}</{re.split('[ >]', tag)[0][1:]}>"
        yield OutlineBlock(CODE, code, lines=_lines(node), source=f"````\n{code}\n````")
    elif node.type == "fence":
        code = dedent(node.content).strip("\n")
        source = f"{node.markup}{node.info}\n{code}\n{node.markup}"
        language = node.info.strip().lower().partition(" ")[0]
        yield OutlineBlock(CODE, code, lines=_lines(node), source=source, language=language)
    elif node.type in ("bullet_list", "ordered_list"):
        yield OutlineBlock(
            LIST if node.type == "bullet_list" else NUMBERED,
            parts=[_item(child, lines) for child in node.children],
            source=_as_written(node, lines),
            first_number=int(node.attrs.get("start", 1)),
        )
    elif node.type == "table":
        head, *rows = (row for part in node.children for row in part.children)
        names = [read_inline(_source(cell)).text for cell in head.children]
        parts = [_row(names, row) for row in rows]
        yield OutlineBlock(TABLE, parts=parts, lines=_lines(head), source=_as_written(node, lines))
    else:
        for child in node.children:
            yield from _blocks(child, lines)


def _item(node: SyntaxTreeNode, lines: list[str]) -> OutlineBlock:
    blocks = [block for child in node.children for block in _blocks(child, lines)]
    item = blocks.pop(0) if blocks and blocks[0].shape == PROSE else OutlineBlock(PROSE)
    item.parts = blocks
    return item


def _row(names: list[str], row: SyntaxTreeNode) -> OutlineBlock:
    cells = [read_inline(_source(cell)) for cell in row.children]
    named = [(name, cell.text) for name, cell in zip(names, cells, strict=False) if cell.text.strip("-–— ")]
    text = "; ".join(f"{name}: {cell}" if name else cell for name, cell in named)
    return OutlineBlock(PROSE, text, lines=_lines(row), source=text, link=cells[0].link)


def _paragraphs(source: str, first: int) -> Iterator[OutlineBlock]:
    """Split a paragraph into blocks at lines that stand alone: labels, log lines or unbulleted items."""
    lines = [line.strip() for line in source.split("\n")]
    is_one_a_line = len(lines) > 2 and all(line[:1].isupper() for line in lines)
    starts = [
        number
        for number, line in enumerate(lines)
        if number == 0
        or is_one_a_line
        or (_OWN_LINE.match(line) and not _is_mid_sentence(lines[number - 1], line))
    ]
    blocks = [
        _prose(" ".join(lines[start:end]), range(first + start, first + end))
        for start, end in zip(starts, [*starts[1:], len(lines)], strict=True)
    ]
    items: list[OutlineBlock] | None = None
    for number, block in enumerate(blocks):
        if block.text.endswith(COLONS) or block.is_bold or items is None:
            yield block
            items = [] if block.text.endswith(COLONS) else None
            continue
        items.append(block)
        following = blocks[number + 1] if number + 1 < len(blocks) else None
        if following is None or following.text.endswith(COLONS) or following.is_bold:
            yield OutlineBlock(LIST, parts=items, source="\n".join(f"- {item.source}" for item in items))


def _is_mid_sentence(before: str, line: str) -> bool:
    """Whether a line starts with bold words or a date only because the sentence was wrapped there."""
    is_wrapped = len(before) > _WRAPPED_CHARACTERS and (before[-1].islower() or before[-1] == ",")
    return is_wrapped and not _OWN_LINE.match(before) and not re.match(r"\*\*[^*]+(?::\*\*|\*\*:)", line)


def _prose(source: str, lines: range) -> OutlineBlock:
    text, link, is_only_link = read_inline(source)
    return OutlineBlock(PROSE, text, [], lines, source, link, is_only_link, bool(_ALL_BOLD.fullmatch(source)))


def _as_written(node: SyntaxTreeNode, lines: list[str]) -> str:
    text = "\n".join(lines[number].rstrip() for number in _lines(node))
    while text.lstrip().startswith(">"):
        text = re.sub(r"(?m)^[ \t]*> ?", "", text)
    return dedent(text).strip("\n")


def _lines(node: SyntaxTreeNode) -> range:
    return range(*node.map) if node.map else range(0)


def _source(node: SyntaxTreeNode) -> str:
    return node.children[0].content if node.children else ""


def _is_title(source: str) -> bool:
    return len(source) < _TITLE_CHARACTERS and "\n" not in source and not source.endswith((".", "。"))
