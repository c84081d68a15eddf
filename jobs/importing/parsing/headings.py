"""Which headings a statement needs in order to make sense alone."""

import re

from .kinds import SIGNS

_WORD = re.compile(r"[^\W\d_]+")
_DECORATION = re.compile(rf"^(?:\d+(?:\.\d+)*[.)] |\d+\.\d+ (?=[^\W\d])|[^\w`.\[(@$/~:\"'«「【<{SIGNS}-])+")
_FOR_AGENTS = re.compile(r"(?<![A-Za-z])(?:CLAUDE|AGENTS|GEMINI|Claude|Codex|Copilot)(?![A-Za-z])")
# A heading names no subject if it has a word of the first set, and none outside the two.
_NAMES_FOR_NOTES = """
    additional agent agents ai architecture bank brief claude codex considerations context copilot critical
    cursor cursorrules decision decisions facts feedback gemini general guidance guide guideline guidelines
    important index info information insights instruction instructions introduction knowledge learnings log
    memories memory misc miscellaneous note notes other overview patterns preferences project record records
    reference references repo repository rule rules summary tips todo todos
    决策日志 决策记录 项目概述 概述 备注 规则 概要 メモ
"""
_QUALIFIERS = """
    a about active added an and architectural assistant code coding contributor core current development for
    global group key local md my of personal product reusable system the this to user
"""
_NOTES, _GENERAL = frozenset(_NAMES_FOR_NOTES.split()), frozenset((_NAMES_FOR_NOTES + _QUALIFIERS).split())


def without_decoration(heading: str) -> str:
    """A heading without its number and its emoji. A sign that allows or forbids stays."""
    return _DECORATION.sub("", heading)


def is_general(heading: str, project: str | None = None) -> bool:
    """Whether a heading names no subject, other than the project that its statements go to anyway."""
    if re.search(rf"[{SIGNS}]", heading):
        return False
    words, own = set(_WORD.findall(heading.lower())), set(_WORD.findall(project or ""))
    if not words:
        return not re.search(r"\d", heading)
    return words <= _GENERAL | own and bool(words & (_NOTES | own))


def names_the_whole(title: str, names: tuple[str | None, ...]) -> bool:
    """Whether a file's title only says whose guide it is, as `Shop: the storefront` does in the shop."""
    letters = _letters(title)
    is_named = any(len(own := _letters(name or "")) > 2 and own in letters for name in names)
    return is_named or bool(_FOR_AGENTS.search(title))


def _letters(text: str) -> str:
    return "".join(re.findall(r"[^\W_]+", text.lower()))


def topic_of(name: str) -> str:
    """A file's name as a heading: `feedback_db_locks` is about `Db locks`. `n` and `0042` are no topic."""
    if " " not in name:
        words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|[_-]+", " ", name).lower()
        name = re.sub(r"^(?:feedback|user|project|reference|\d+) ", "", words).capitalize()
    return name if re.search(r"[^\W\d_]{2}", name) else ""
