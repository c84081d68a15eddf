"""Digests by which an import recognises a forgotten or purged statement, whatever its headings and markup.

A purge stores them in the ledger, so `digest` must never change.
"""

import re

from .. import ids

MARK = ids.derive("phrases", length=ids.EVENT_LENGTH)
"""A purge stores this beside its digests. One without it was made by an earlier release."""

_FENCE_OR_NUMBER = re.compile(r"(?m)^[ \t]*(?:```|~~~).*|(?:^[ \t]*|(?<!\S)\()\d+[.)](?= )")
_TOKEN = re.compile(r"[^\W_]+(?:(?<=\d)[.,:-]\d+)*|[<>=≤≥]|(?<=\w)[+#]+")
_HEADING_END = re.compile(r":\** +|：")
_PART = re.compile(r"[^\s].*?(?:[.!?;:]\**(?=\s)|[。！？；：]|$)", re.MULTILINE)
_LEAST_WORDS = 3
_LEAST_BYTES = 18
"""For scripts that put no spaces between words."""


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(_FENCE_OR_NUMBER.sub("", text).casefold())


def bare(text: str) -> str:
    """The text without case, spacing, punctuation, markup or list numbers."""
    return "".join(tokens(text))


def digest(text: str) -> str:
    return ids.derive("phrase", bare(text), length=ids.EVENT_LENGTH)


def is_distinctive(text: str) -> bool:
    """Whether the text is long enough to identify a statement without the headings above it."""
    words = tokens(text)
    return len(words) >= _LEAST_WORDS or len("".join(words).encode()) >= _LEAST_BYTES


def endings(text: str, steps: str = "") -> list[tuple[str, str]]:
    """The statement as (headings, rest): first whole, then split after each heading or lead-in."""
    whole = f"{text}\n{steps}".rstrip()
    cuts = [found.end() for found in _HEADING_END.finditer(text)] + [len(text)]
    return [("", whole), *((whole[:cut], whole[cut:]) for cut in cuts if is_distinctive(whole[cut:]))]


def parts(text: str) -> list[re.Match[str]]:
    """The sentences, list items, lines and labels of the text."""
    return [part for part in _PART.finditer(text) if bare(part[0])]


def claims(text: str) -> list[str]:
    """The distinctive parts of the text, other than headings and labels."""
    return [part[0] for part in parts(text) if is_distinctive(part[0]) and not is_label(part[0])]


def is_label(part: str) -> bool:
    return part.rstrip("* ").endswith((":", "："))


def digests_of(text: str, why: str, steps: str) -> set[str]:
    """The digests of a statement under any headings, and of each part of its text, reason and steps."""
    found = [rest for _, rest in endings(text, steps)] + claims(f"{text}\n{why}\n{steps}")
    return {digest(phrase) for phrase in found if bare(phrase)}
