"""Blocks as running text, since a statement is one line; or as markdown, for its steps."""

from collections.abc import Iterable

from .outline import CODE, NUMBERED, PROSE, Block
from .shell import as_code, menu_of

COMFORTABLE = 700
"""The characters up to which things that belong together stay one statement."""
_LONGEST_INLINE_CODE = 200


def flatten(blocks: Iterable[Block]) -> str:
    """The blocks on one line, without the code that needs its own lines."""
    text = ""
    for block in blocks:
        text = join(text, _flat(block), introduces=block.shape != PROSE)
    return text


def markdown_of(blocks: Iterable[Block]) -> str:
    pieces = []
    for block in blocks:
        pieces += [block.source, markdown_of(block.parts) if block.shape == PROSE else ""]
    return "\n\n".join(filter(None, pieces))


def has_code_block(block: Block) -> bool:
    """Whether there is code in it that would not survive being put on one line."""
    return any(part.shape == CODE and not _inline_code(part) for part in block.walk())


def join(first: str, second: str, *, introduces: bool = False) -> str:
    if not first or not second:
        return first or second
    if first.endswith((".", "!", "?", ":", ";", ",", "。", "！", "？", "：", "；")):
        return f"{first} {second}"
    return f"{first}{':' if introduces else '.'} {second}"


def series(items: Iterable[str]) -> str:
    text = ""
    for item in filter(None, items):
        text += item if not text else f" {item}" if text.endswith((".", ":", ";", "。")) else f"; {item}"
    return text


def _flat(block: Block) -> str:
    if block.shape == PROSE:
        introduces = bool(block.parts) and (block.parts[0].shape != PROSE or block.is_bold)
        return join(block.text, flatten(block.parts), introduces=introduces)
    if block.shape == CODE:
        return _inline_code(block)
    items = list(filter(None, map(_flat, block.parts)))
    if block.shape == NUMBERED and len(items) > 1:
        return series(f"({number}) {item}" for number, item in enumerate(items, block.first_number))
    return series(items)


def _inline_code(block: Block) -> str:
    if len(block.text) > _LONGEST_INLINE_CODE:
        return ""
    if len(menu := menu_of(block)) == 1 and block.text.count("\n") < 2:
        return menu[0]
    return "" if "\n" in block.text else as_code(block.text)
