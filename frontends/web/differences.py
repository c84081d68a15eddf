"""Marks the words in which two statements differ."""

import re

from markupsafe import Markup, escape
from rapidfuzz.distance import Indel

# Scripts without spaces are compared character by character.
_WORD = re.compile(r"([\u3040-\u9fff]|[^\W\u3040-\u9fff]+(?:[.'’][^\W\u3040-\u9fff]+)*|\S)(\s*)")


def differences(old: str, new: str) -> tuple[Markup, Markup]:
    """The old statement with `<del>` around what only it has, and the new one with `<ins>`."""
    before, after = _WORD.findall(old), _WORD.findall(new)
    steps = Indel.editops(*([word.casefold() for word, _ in words] for words in (before, after)))
    removed = {step.src_pos for step in steps if step.tag == "delete"}
    added = {step.dest_pos for step in steps if step.tag == "insert"}
    return _marked(before, removed, "del"), _marked(after, added, "ins")


def _marked(words: list[tuple[str, str]], changed: set[int], tag: str) -> Markup:
    parts = []
    for position, (word, space) in enumerate(words):
        opens = position in changed and position - 1 not in changed
        closes = position in changed and position + 1 not in changed
        parts += [f"<{tag}>" * opens, str(escape(word)), f"</{tag}>" * closes, space]
    return Markup("".join(parts))
