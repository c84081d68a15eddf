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


def split_lead_in(paragraph: str) -> tuple[str, str]:
    """What a paragraph above a list says by itself, and the words that each item must keep.

    The last sentence always governs. Of a long paragraph, so does all from the first sentence that may.
    """
    sentences = [sentence for sentence in _SENTENCE_END.split(paragraph) if sentence]
    if len(paragraph) <= _WHOLE or len(sentences) < 2:
        return "", paragraph
    last = len(sentences) - 1
    start = (
        last
        if paragraph.endswith((":", "：")) and _MAY_GOVERN.search(sentences[last])
        else next((number for number, sentence in enumerate(sentences) if _MAY_GOVERN.search(sentence)), last)
    )
    return " ".join(sentences[:start]), " ".join(sentences[start:])


def under_lead_in(lead_in: str, item: str) -> str:
    """An item with the words that govern it."""
    if not (lead_in and item):
        return lead_in or item
    return f"{lead_in} {item}" if lead_in[-1] in ".!?:;,。！？：；" else f"{lead_in}: {item}"
