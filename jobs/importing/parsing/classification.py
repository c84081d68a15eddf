"""Classifies imported text by its wording: a statement's kind, and whether a heading names a subject."""

import re

from ....memory import word_lists
from ....memory.curated.lead_ins import forbids, names_a_procedure
from .statement import WORD

_SIGNS = word_lists.IMPORT_BAN_SIGNS + "✅✓✔👍"

_ORDER = re.compile(
    r"(?:^|[.:;!—] )\W*(?:always|never|do not|don't|avoid|prefer|only use|use|ensure|make sure|keep|follow"
    r"|no(?! longer))\b|\b(?:must|should|shall|required|forbidden|prohibited|not allowed)\b"
    r"|\b(?:nunca|siempre|sempre|jamais|toujours|niemals|immer|никогда|всегда|нельзя)\b"
    rf"|必须|禁止|不要|不得|务必|こと。?$|금지|반드시|[{word_lists.IMPORT_BAN_SIGNS.removesuffix('×')}]",
    re.IGNORECASE,
)
_IMPERATIVE = re.compile(
    r"(?:(?:when|if|before|after|for|in) [^,]{1,200}, )?(?:add|ask|call|catch|check|compare|import|pass"
    r"|put|read|run|test|update|verify|wrap|write) (?![\w-]+:)",
    re.IGNORECASE,
)
_CHOICE = re.compile(
    r"\W*(?:decision[:：]|(?:we )?(?:decided|chose|picked|adopted|switched)\b)", re.IGNORECASE
)
_OPEN = re.compile(r"\W*(?:todo|fixme|open question|investigate)\b", re.IGNORECASE)
_SOLVED = re.compile(
    r"\b(?:solution|resolution|fix|fixed(?: by| in)?)[:：]|status[:：]\W*(?:fixed|resolved|closed)"
    r"|[(\[](?:fixed|resolved)\b|解决(?:方案)?[:：]",
    re.IGNORECASE,
)
_VERB = re.compile(r"\b(?:is|are|was|were|has|have|uses|needs?|requires?|runs|lives)\b", re.IGNORECASE)

_DECORATION = re.compile(rf"^(?:\d+(?:\.\d+)*[.)] |\d+\.\d+ (?=[^\W\d])|[^\w`.\[(@$/~:\"'«「【<{_SIGNS}-])+")
_FOR_AGENTS = re.compile(r"(?<![A-Za-z])(?:CLAUDE|AGENTS|GEMINI|Claude|Codex|Copilot)(?![A-Za-z])")
# A heading is generic if it has a word from `_NAMES_FOR_NOTES`, and otherwise only `_QUALIFIERS`.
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


def announced_kind(name: str) -> str:
    """The kind that a heading, file name or folder name indicates, or ""."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|_", " ", name).lower()
    return next((kind for kind, pattern in word_lists.IMPORT_KINDS.items() if re.search(pattern, words)), "")


def kind_of(text: str, announced: str) -> str:
    """A statement's kind, from its wording and from the kind `announced` by its heading or file."""
    if announced in ("debt", "thread", "event", "decision"):
        return announced
    if _OPEN.match(text):
        return "thread"
    if _CHOICE.match(text):
        return "decision"
    return "rule" if _ORDER.search(text) or _IMPERATIVE.match(text) else announced or "fact"


def states_something(text: str) -> bool:
    """Whether this is a claim or an order, and not just the name of a topic."""
    return kind_of(text, "") != "fact" or bool(_VERB.search(text))


def is_order(text: str) -> bool:
    return bool(_ORDER.search(text))


def may_forbid(text: str) -> bool:
    return forbids(text) or bool(re.search(word_lists.IMPORT_NEGATION, text))


def is_solved(text: str) -> bool:
    """Whether the record of a bug says how it was fixed."""
    return bool(_SOLVED.search(text))


def announces_procedure(text: str) -> bool:
    return names_a_procedure(text) or bool(re.search(word_lists.IMPORT_PROCEDURE, text))


def without_decoration(heading: str) -> str:
    """A heading without its leading number and emoji. A sign that allows or forbids, such as ✅, is kept."""
    return _DECORATION.sub("", heading)


def is_general(heading: str, project: str | None = None) -> bool:
    """Whether a heading is generic, such as "Notes" or the project's name, and so adds no subject."""
    if re.search(rf"[{_SIGNS}]", heading):
        return False
    words, own = set(WORD.findall(heading.lower())), set(WORD.findall(project or ""))
    if not words:
        return not re.search(r"\d", heading)
    return words <= _GENERAL | own and bool(words & (_NOTES | own))


def is_project_title(title: str, names: tuple[str | None, ...]) -> bool:
    """Whether a file's title contains one of these names, or the name of an agent such as Claude."""
    letters = _letters(title)
    is_named = any(len(own := _letters(name or "")) > 2 and own in letters for name in names)
    return is_named or bool(_FOR_AGENTS.search(title))


def topic_of(name: str) -> str:
    """A file's name as a heading: `feedback_db_locks` gives `Db locks`. `n` and `0042` give ""."""
    if " " not in name:
        words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|[_-]+", " ", name).lower()
        name = re.sub(r"^(?:feedback|user|project|reference|\d+) ", "", words).capitalize()
    return name if re.search(r"[^\W\d_]{2}", name) else ""


def _letters(text: str) -> str:
    return "".join(re.findall(r"[^\W_]+", text.lower()))
