"""Groups outline blocks that belong together, and renders them as one line of text or as markdown steps."""

import re
from collections.abc import Iterable
from dataclasses import replace

from ....memory import word_lists
from .classification import is_order, may_forbid
from .outline import CODE, COLONS, LISTS, NUMBERED, PROSE, OutlineBlock

_LONGEST_REMARK = 200
_MOST_BETWEEN_STEPS = 3

STATEMENT_TARGET = 700
"""Related blocks stay one statement up to this many characters."""
_LONGEST_INLINE_CODE = 200

_COMMENT = re.compile(r"(?:^#+|\s+#+(?: |$))")
_SCRIPT = re.compile(
    r"^\s*(?:#!|#+ *(?:step )?\d+[.):]|(?:if|for|while|case|function|cd|export|source|set)\b|\w+=\S*\s*$)"
    r"|<<|[{(|&]\s*$|[\u2500-\u257f]",
    re.MULTILINE | re.IGNORECASE,
)


def grouped_blocks(blocks: list[OutlineBlock]) -> list[OutlineBlock]:
    """The blocks, with whatever a paragraph introduces nested in that paragraph's `parts`."""
    blocks = [replace(block, parts=_regrouped_parts(block)) for block in _with_whole_lists(blocks)]
    waiting: list[OutlineBlock] = []
    # Go backwards, so that a paragraph gets its list before it is itself nested under a label.
    for block in reversed(blocks):
        if block.shape == PROSE and not block.parts:
            block.parts = _take_introduced(block, waiting)
        elif block.shape in LISTS and waiting and _forbids_what_is_above(waiting[-1]):
            block = OutlineBlock(PROSE, waiting[-1].text, [block], waiting[-1].lines, waiting.pop().source)
        waiting.append(block)
    return waiting[::-1]


def flatten(blocks: Iterable[OutlineBlock]) -> str:
    """The blocks as one line of text. Code that needs its own lines is left out."""
    text = ""
    for block in blocks:
        text = join(text, _flat(block), introduces=block.shape != PROSE)
    return text


def markdown_of(blocks: Iterable[OutlineBlock]) -> str:
    pieces = []
    for block in blocks:
        pieces += [block.source, markdown_of(block.parts) if block.shape == PROSE else ""]
    return "\n\n".join(filter(None, pieces))


def has_code_block(block: OutlineBlock) -> bool:
    """Whether the block contains code that cannot be put on one line."""
    return any(part.shape == CODE and not _inline_code(part) for part in block.walk())


def join(first: str, second: str, *, introduces: bool = False) -> str:
    """Join two texts, adding a full stop (a colon with `introduces`) unless the first ends in punctuation."""
    if not first or not second:
        return first or second
    if first.endswith((".", "!", "?", ":", ";", ",", "。", "！", "？", "：", "；")):
        return f"{first} {second}"
    return f"{first}{':' if introduces else '.'} {second}"


def series(items: Iterable[str]) -> str:
    """Join the items with semicolons, except after one that already ends in punctuation."""
    text = ""
    for item in filter(None, items):
        text += item if not text else f" {item}" if text.endswith((".", ":", ";", "。")) else f"; {item}"
    return text


def commands_in(block: OutlineBlock) -> list[str]:
    """A shell block's commands with their comments. Empty for a script, or if any command has no comment."""
    if block.shape != CODE or block.language not in word_lists.IMPORT_SHELLS or _SCRIPT.search(block.text):
        return []
    groups = _groups(block.text)
    # A comment that forbids something or stands alone may cover later commands, so keep the block whole.
    if not groups or not all(commands and not may_forbid(comment) for comment, commands in groups):
        return []
    if any(line.count('"') % 2 for _, commands in groups for line, _ in commands):
        return []
    listed = []
    for comment, commands in groups:
        said = [
            f"{as_code(command)} ({remark})" if remark else as_code(command) for command, remark in commands
        ]
        if comment:
            listed.append(f"{comment.rstrip(':.')}: {'; '.join(said)}")
        elif all(remark for _, remark in commands):
            listed += said
        else:
            return []
    return listed


def as_code(text: str) -> str:
    text = " ".join(text.split())
    return text if "`" in text or not text else f"`{text}`"


def _regrouped_parts(block: OutlineBlock) -> list[OutlineBlock]:
    """The block's parts, with unindented items nested under a preceding item such as `- Never:`."""
    if block.shape not in LISTS:
        return block.parts
    items: list[OutlineBlock] = []
    adopted: OutlineBlock | None = None
    author_indents = any(item.parts for item in block.parts)
    for item in block.parts:
        if item.text.endswith(COLONS) or item.parts:
            adopts = not item.parts and (may_forbid(item.text) or not author_indents)
            adopted = OutlineBlock(block.shape) if adopts else None
            items.append(replace(item, parts=[adopted] if adopted else item.parts))
        elif adopted:
            adopted.parts.append(item)
            adopted.source += f"- {item.source}\n"
        else:
            items.append(item)
    for item in items:
        item.parts = [part for part in item.parts if part.parts or part.shape not in LISTS]
    return items


def _take_introduced(paragraph: OutlineBlock, waiting: list[OutlineBlock]) -> list[OutlineBlock]:
    """Pop and return the blocks that `paragraph` introduces. `waiting` is a stack of the blocks after it."""
    if not waiting:
        return []
    if waiting[-1].shape != PROSE:
        taken = [waiting.pop()]
        is_code = taken[0].shape == CODE
        if taken[0].shape == NUMBERED and not may_forbid(paragraph.text):
            # A later list is not part of these numbered steps.
            return taken
        while waiting and (waiting[-1].shape == CODE if is_code else waiting[-1].shape in LISTS):
            taken.append(waiting.pop())
        return taken
    is_label = paragraph.is_bold and not waiting[-1].is_bold and not _is_whole_order(paragraph.text)
    if not (paragraph.text.endswith(COLONS) or is_label):
        return []
    taken = [waiting.pop()]
    # After a paragraph such as "Never:", treat the short paragraphs that follow as its list.
    while (
        may_forbid(paragraph.text) and waiting and _is_short_line(taken[-1]) and _is_short_line(waiting[-1])
    ):
        taken.append(waiting.pop())
    return taken


def _is_whole_order(text: str) -> bool:
    return is_order(text) and len(text.split()) > 2 and not re.search(word_lists.IMPORT_POINTS_UP, text)


def _is_short_line(block: OutlineBlock) -> bool:
    is_plain = block.shape == PROSE and not (block.parts or block.is_bold or block.text.endswith(COLONS))
    return is_plain and len(block.text) < _LONGEST_REMARK


def _forbids_what_is_above(block: OutlineBlock) -> bool:
    """Whether the block is a remark such as "None of these is allowed." under a list."""
    if not _is_short_line(block):
        return False
    return bool(re.search(word_lists.IMPORT_POINTS_UP, block.text)) and (
        may_forbid(block.text) or "none" in block.text.lower()
    )


def _with_whole_lists(blocks: list[OutlineBlock]) -> list[OutlineBlock]:
    """Rejoin the lists that markdown split because code under an item was not indented."""
    whole: list[OutlineBlock] = []
    for block in blocks:
        start = _numbered_before(whole, block)
        if start is not None:
            earlier, *between = whole[start:]
            whole[start:] = [_continued(earlier, between, block)]
        elif block.shape == CODE and whole and _awaits_code(whole[-1]):
            whole[-1] = _continued(whole[-1], [block], OutlineBlock(NUMBERED))
        else:
            whole.append(block)
    return whole


def _numbered_before(blocks: list[OutlineBlock], block: OutlineBlock) -> int | None:
    """The index of the earlier numbered list whose numbering this block continues, if any."""
    if block.shape != NUMBERED or block.first_number < 2:
        return None
    for place in range(len(blocks) - 1, max(len(blocks) - _MOST_BETWEEN_STEPS - 2, -1), -1):
        earlier = blocks[place]
        if earlier.shape == NUMBERED:
            return place if earlier.first_number + len(earlier.parts) == block.first_number else None
        if earlier.shape == PROSE and (earlier.is_bold or may_forbid(flatten([earlier]))):
            return None
    return None


def _awaits_code(block: OutlineBlock) -> bool:
    if block.shape not in LISTS or not block.parts or block.parts[-1].parts:
        return False
    has_code = any(part.shape == CODE for item in block.parts for part in item.parts)
    return block.parts[-1].text.endswith(COLONS) or (block.shape == NUMBERED and has_code)


def _continued(earlier: OutlineBlock, between: list[OutlineBlock], later: OutlineBlock) -> OutlineBlock:
    *items, last = earlier.parts
    return replace(
        earlier,
        parts=[*items, replace(last, parts=last.parts + between), *later.parts],
        source=markdown_of([earlier, *between, later]),
    )


def _flat(block: OutlineBlock) -> str:
    if block.shape == PROSE:
        introduces = bool(block.parts) and (block.parts[0].shape != PROSE or block.is_bold)
        return join(block.text, flatten(block.parts), introduces=introduces)
    if block.shape == CODE:
        return _inline_code(block)
    items = list(filter(None, map(_flat, block.parts)))
    if block.shape == NUMBERED and len(items) > 1:
        return series(f"({number}) {item}" for number, item in enumerate(items, block.first_number))
    return series(items)


def _inline_code(block: OutlineBlock) -> str:
    if len(block.text) > _LONGEST_INLINE_CODE:
        return ""
    if len(listed := commands_in(block)) == 1 and block.text.count("\n") < 2:
        return listed[0]
    return "" if "\n" in block.text else as_code(block.text)


def _groups(text: str) -> list[tuple[str, list[tuple[str, str]]]]:
    """Split shell code into groups, each a comment and the (command, trailing comment) pairs under it."""
    groups: list[tuple[list[str], list[tuple[str, str]]]] = [([], [])]
    for line in text.replace("\\\n", " ").split("\n"):
        command, *rest = _COMMENT.split(line.strip().removeprefix("$ "), maxsplit=1)
        remark = "".join(rest).strip()
        comment, commands = groups[-1]
        if command:
            commands.append((command, remark))
        elif not line.strip():
            groups.append(([], []))
        elif commands and commands[-1][1] and line[0].isspace():
            commands[-1] = (commands[-1][0], f"{commands[-1][1]} {remark}")
        elif commands:
            groups.append(([remark], []))
        else:
            comment.append(remark)
    return [(" ".join(comment).strip(), commands) for comment, commands in groups if comment or commands]
