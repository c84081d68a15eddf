"""The words above a list that govern its items, such as "Never do these:"."""

import re

_WHOLE = 160
"""A paragraph of up to so many characters governs its list whole."""
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[a-z]\.[a-z]\.)\s+(?=[^a-z\s])|(?<=[。！？])\s*")
_MAY_GOVERN = re.compile(
    r"\b(?:never|not|no|none|avoid|forbidden|prohibited|following|below|these|unless|only)\b|n['’]t\b"
    r"|以下|下列|下記|禁止|不要|다음|금지",
    re.IGNORECASE,
)
_POINTS_AHEAD = re.compile(
    r"\b(?:following|as follows|below|these|this list|listed|folgend\w*|suivant\w*|ci-dessous|siguientes?"
    r"|seguintes?|seguent[ei]|volgende|aşağıdaki\w*|следующ\w+|ниже)\b|以下|下列|下記|如下|次の|다음|아래",
    re.IGNORECASE,
)
_MAY_POINT_AHEAD = re.compile(
    r"\b(?:this|those|them|here|next|things|items|each|any|everything)\b", re.IGNORECASE
)
_FORBIDS = re.compile(
    r"\b(?:never|not|no longer|avoid\w*|forbid\w*|prohibit\w*|ban|bans|banned|disallowed|anti-?patterns?"
    r"|rejected|deprecated|obsolete|outdated|unsupported|mistakes|wrong|bad|non-goals|out of scope|donts"
    r"|nie|niemals|nicht|verboten|vermeiden|jamais|interdit\w*|[ée]viter|nunca|prohibido|proibido|evitar"
    r"|никогда|нельзя|запрещ\w+)\b|n['’]ts?\b|禁止|不要|避免|严禁|してはいけない|금지|[❌🚫⛔]",
    re.IGNORECASE,
)
_NAMES_A_PROCEDURE = re.compile(
    r"^\W*to \w|\b(?:steps?|how to|procedure|process|in (?:this )?order|runbook|recipe)\b", re.IGNORECASE
)
_ENDS_IN_A_COLON = re.compile(r"[:：][*_]*(?: \(.*\))?$")
_ALL_EMPHASISED = re.compile(r"(\*\*?|__?)([^*_]+)\1([:：]?)")
_PUNCTUATION = tuple(".!?:;,。！？：；")


def split_lead_in(paragraph: str) -> tuple[str, str]:
    """What a paragraph above a list says by itself, and the words that each item must keep.

    The last sentence always governs. Of a long paragraph, so does all from the first sentence that may.
    """
    sentences = [sentence for sentence in _SENTENCE_END.split(paragraph) if sentence]
    if len(paragraph) <= _WHOLE or len(sentences) < 2:
        return "", paragraph
    start = len(sentences) - 1
    if not (ends_in_a_colon(paragraph) and _MAY_GOVERN.search(sentences[-1])):
        start = next((number for number, one in enumerate(sentences) if _MAY_GOVERN.search(one)), start)
    return " ".join(sentences[:start]), " ".join(sentences[start:])


def as_prefix(lead_in: str) -> str:
    """The words as they stand before an item: without emphasis round them, and with a closing mark."""
    if emphasised := _ALL_EMPHASISED.fullmatch(lead_in):
        lead_in = emphasised[2] + emphasised[3]
    return lead_in if lead_in.endswith(_PUNCTUATION) else f"{lead_in}:"


def ends_in_a_colon(text: str) -> bool:
    return bool(_ENDS_IN_A_COLON.search(text))


def only_introduces(paragraph: str) -> bool:
    """Whether a paragraph above a list is one phrase that says nothing without the list."""
    if len(_SENTENCE_END.split(paragraph.rstrip("。！？"))) > 1:
        return False
    is_label = bool(_ALL_EMPHASISED.fullmatch(paragraph)) and as_prefix(paragraph).endswith(":")
    return is_label or ends_in_a_colon(paragraph)


def may_govern(paragraph: str) -> bool:
    """Whether a paragraph in a curated file speaks of the list under it. Most are entries of their own."""
    if ends_in_a_colon(paragraph) or only_introduces(paragraph) or _POINTS_AHEAD.search(paragraph):
        return True
    is_a_label = len(paragraph.split()) < 4 or not paragraph.endswith(_PUNCTUATION)
    return forbids(paragraph) and (is_a_label or bool(_MAY_POINT_AHEAD.search(paragraph)))


def forbids(words: str) -> bool:
    """Whether what stands under these words may mean the opposite without them."""
    return bool(_FORBIDS.search(words))


def names_a_procedure(lead_in: str) -> bool:
    return bool(_NAMES_A_PROCEDURE.search(lead_in)) and not forbids(lead_in)
