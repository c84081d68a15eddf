"""Shell blocks: a menu of separate commands, or a script that must stay as it is."""

import re

from .kinds import may_forbid
from .outline import CODE, Block

_SHELLS = ("bash", "sh", "shell", "zsh", "console", "fish", "powershell")
_COMMENT = re.compile(r"(?:^#+|\s+#+(?: |$))")
_SCRIPT = re.compile(
    r"^\s*(?:#!|#+ *(?:step )?\d+[.):]|(?:if|for|while|case|function|cd|export|source|set)\b|\w+=\S*\s*$)"
    r"|<<|[{(|&]\s*$|[\u2500-\u257f]",
    re.MULTILINE | re.IGNORECASE,
)


def is_shell(block: Block) -> bool:
    return block.shape == CODE and block.language in _SHELLS


def menu_of(block: Block) -> list[str]:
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
