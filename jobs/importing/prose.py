"""Blocks as running text, since a statement is one line."""

import re
from collections.abc import Iterable

from .filler import without_filler
from .outline import Block

COMFORTABLE = 700
"""The characters up to which things that belong together stay one statement."""
LONG_EXAMPLE = "(the example is in the imported file)"

_DRAWING = re.compile("[\u2500-\u257f]+")
_SHELLS = ("bash", "sh", "shell", "zsh", "console", "fish", "powershell")


def flatten(blocks: Iterable[Block]) -> str:
    text = ""
    for block in blocks:
        text = join(text, _flat(block), introduces=block.shape != "prose")
    return text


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


def is_shell(block: Block) -> bool:
    return block.shape == "code" and block.language in _SHELLS


def commands(block: Block) -> list[str]:
    """The commands of a shell block, each with its comment. Lines under one comment stay together."""
    groups: list[list[str]] = [[]]
    for line in map(str.strip, block.text.replace("\\\n", " ").split("\n")):
        command, comment = [*re.split(r"(?:^|\s+)#+ ", line.removeprefix("$ "), maxsplit=1), ""][:2]
        if not command:
            groups.append([f"{comment.rstrip(':.')}:"] if comment else [])
        elif comment and not (groups[-1] and groups[-1][0].endswith(":")):
            groups += [[f"{_code(command)} ({comment})"], []]
        else:
            groups[-1].append(f"{_code(command)} ({comment})" if comment else _code(command))
    return [series(group).rstrip(":") for group in groups if group]


def _flat(block: Block) -> str:
    if block.shape == "prose":
        own, rest = without_filler(block.text), flatten(block.parts)
        if block.parts and rest and block.text.endswith((":", "：")):
            own = block.text
        return join(own, rest, introduces=bool(block.parts) and block.parts[0].shape != "prose")
    if block.shape == "code":
        text = series(commands(block)) if is_shell(block) else _code(_DRAWING.sub(" ", block.text))
        return text if len(text) <= COMFORTABLE else LONG_EXAMPLE
    items = list(filter(None, map(_flat, block.parts)))
    if block.shape == "steps" and len(items) > 1:
        return series(f"({number}) {item}" for number, item in enumerate(items, 1))
    return series(items)


def _code(text: str) -> str:
    text = " ".join(text.split())
    return text if "`" in text or not text else f"`{text}`"
