"""Blocks as running text, since a statement is one line; or as markdown, for its steps."""

import re
from collections.abc import Iterable

from .classification import may_forbid
from .outline import CODE, NUMBERED, PROSE, OutlineBlock

COMFORTABLE = 700
"""The characters up to which things that belong together stay one statement."""
_LONGEST_INLINE_CODE = 200

_SHELLS = ("bash", "sh", "shell", "zsh", "console", "fish", "powershell")
_COMMENT = re.compile(r"(?:^#+|\s+#+(?: |$))")
_SCRIPT = re.compile(
    r"^\s*(?:#!|#+ *(?:step )?\d+[.):]|(?:if|for|while|case|function|cd|export|source|set)\b|\w+=\S*\s*$)"
    r"|<<|[{(|&]\s*$|[\u2500-\u257f]",
    re.MULTILINE | re.IGNORECASE,
)


def flatten(blocks: Iterable[OutlineBlock]) -> str:
    """The blocks on one line, without the code that needs its own lines."""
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
    if len(menu := menu_of(block)) == 1 and block.text.count("\n") < 2:
        return menu[0]
    return "" if "\n" in block.text else as_code(block.text)


# Shell blocks: a menu of separate commands, or a script that must stay as it is.


def is_shell(block: OutlineBlock) -> bool:
    return block.shape == CODE and block.language in _SHELLS


def menu_of(block: OutlineBlock) -> list[str]:
    """The commands of a shell block, each with its comment. None unless each can be run alone."""
    if not is_shell(block) or _SCRIPT.search(block.text):
        return []
    groups = _groups(block.text)
    # A comment that forbids may reach past a blank line, and one with no command under it is about the rest.
    if not groups or not all(commands and not may_forbid(comment) for comment, commands in groups):
        return []
    if any(line.count('"') % 2 for _, commands in groups for line, _ in commands):
        return []
    menu = []
    for comment, commands in groups:
        said = [
            f"{as_code(command)} ({remark})" if remark else as_code(command) for command, remark in commands
        ]
        if comment:
            menu.append(f"{comment.rstrip(':.')}: {'; '.join(said)}")
        elif all(remark for _, remark in commands):
            menu += said
        else:
            return []
    return menu


def as_code(text: str) -> str:
    text = " ".join(text.split())
    return text if "`" in text or not text else f"`{text}`"


def _groups(text: str) -> list[tuple[str, list[tuple[str, str]]]]:
    """Runs of commands under one comment, which may be wrapped. Each command has its own remark too."""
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
