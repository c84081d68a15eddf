"""Digests by which an import recognises a forgotten or purged statement, whatever its headings and markup.

A purge stores them in the ledger, so `digest` must never change.
"""

import re
from collections.abc import Container

from .. import ids

MARK = ids.derive("phrases", length=ids.EVENT_LENGTH)
"""A purge stores this beside its digests. One without it was made by an earlier release."""

_FENCE_OR_NUMBER = re.compile(r"(?m)^[ \t]*(?:```|~~~).*|(?:^[ \t]*|(?<!\S)\()\d+[.)](?= )")
_TOKEN = re.compile(r"[^\W_]+(?:(?<=\d)[.,:-]\d+)*|[<>=≤≥]|(?<=\w)[+#]+")
_HEADING_END = re.compile(r":\** +|：")
_PART = re.compile(r"[^\s].*?(?:[.!?;:]\**(?=\s)|[。！？；：]|$)", re.MULTILINE)
# An import writes a link as "words (target)".
_LINK_TARGET = re.compile(r"(?<=\])\[[^\[\]]*\]|\((?=[^\s()]*[/.#])[^\s()]+\)")
_LEAST_WORDS_BESIDE_A_LINK = 6
"""Fewer words, such as "See the docs", do not identify a statement without its link's target."""
_MOST_WORDS = 50
"""The longest run of words that is looked for inside a longer sentence."""
_LEAST_WORDS = 3
_LEAST_BYTES = 18
"""For scripts that put no spaces between words."""


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(_FENCE_OR_NUMBER.sub("", text).casefold())


def bare(text: str) -> str:
    """The text without case, spacing, punctuation, markup or list numbers."""
    return "".join(tokens(text))


def digest(text: str) -> str:
    return _digest(tokens(text))


def _digest(words: list[str]) -> str:
    return ids.derive("phrase", "".join(words), length=ids.EVENT_LENGTH)


def step_mark(of_digest: str) -> str:
    """Stored beside a digest, this says that its text was only a step of a procedure."""
    return ids.derive("step", of_digest, length=ids.EVENT_LENGTH)


def title_mark(text: str) -> str:
    """A digest of the words that introduce a procedure, without the headings above them."""
    return ids.derive("title", *(bare(part[0]) for part in parts(text)[-1:]), length=ids.EVENT_LENGTH)


def contains(text: str, digests: Container[str]) -> bool:
    """Whether a distinctive run of its words, with or without links' targets, has one of the digests."""
    runs = (
        words[start:end]
        for words in map(tokens, {text, _LINK_TARGET.sub("", text)})
        for start in range(len(words))
        for end in range(start + 1, min(start + _MOST_WORDS, len(words)) + 1)
    )
    return any(_digest(run) in digests and _are_distinctive(run) for run in runs)


def is_distinctive(text: str) -> bool:
    """Whether the text is long enough to identify a statement without the headings above it."""
    return _are_distinctive(tokens(text))


def _are_distinctive(words: list[str]) -> bool:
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
    own = _digests([rest for _, rest in endings(text, steps)] + claims(f"{text}\n{why}"))
    of_steps = _digests(claims(steps)) - own
    return own | of_steps | set(map(step_mark, of_steps)) | ({title_mark(text)} if steps else set())


def _digests(found: list[str]) -> set[str]:
    unlinked = (tokens(_LINK_TARGET.sub("", phrase)) for phrase in found)
    digests = {_digest(words) for words in unlinked if len(words) >= _LEAST_WORDS_BESIDE_A_LINK}
    return digests | {digest(phrase) for phrase in found if bare(phrase)}
