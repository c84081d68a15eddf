"""Sanitises the text that agents send, and paginates the text that they read."""

import json
import re
from math import ceil
from typing import Any

from ..memory.errors import InputError
from ..memory.files import printable
from ..memory.wording import count_tokens, shorten

READ_LIMIT = 4000
"""The most tokens that an agent is given at once."""
PAGE = READ_LIMIT - 200
"""The tokens available for a page's content, leaving space for its footer."""

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")
_CONSONANTS = "[b-df-hj-np-tv-xz]{0,3}"
_WORD = re.compile(rf" ?(?<![^\W_])[A-Z]?(?:{_CONSONANTS}+[aeiouy]{{1,2}}+){{1,5}}{_CONSONANTS}(?![^\W_])")


def plain(text: str) -> str:
    """Replace control characters and unusual line separators with spaces."""
    return _CONTROLS.sub(" ", printable(text).replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return " ".join(plain(text).split())


def checked_text(text: str, what: str, limit: int, *, required: bool = True) -> str:
    """Remove control characters and mask secrets. Reject a text of more than `limit` tokens."""
    from ..memory.secrets import mask

    cleaned = mask(plain(text)).strip("\n").rstrip()
    if required and not cleaned:
        raise InputError(f"{what} is empty")
    if (tokens := count_tokens(cleaned)) > limit:
        raise InputError(
            f"{what} has about {tokens:,} tokens, and the limit is {limit:,}",
            "say what matters, and point to a file or a segment for the rest",
        )
    return cleaned


def most_tokens(text: str) -> int:
    """An upper estimate of a text's tokens, valid for ids, times, tables and any script as well as prose.

    A word of up to four letters counts as one token. Longer words count two tokens per five letters, since
    they may be in a language that tokenizers handle badly. Everything else counts one token per byte.
    """
    lengths = [len(word.strip()) for word in _WORD.findall(text)]
    rest = _WORD.sub("", text).encode(errors="replace")
    return sum(1 if length <= 4 else ceil(length * 0.4) for length in lengths) + len(rest)


def page(text: str, number: int = 1, *, how: str = "add --page {}") -> str:
    """Page `number` of `text`. If more follow, add a footer: `how`, formatted with the next page's number."""
    pieces = []
    for line in text.splitlines(keepends=True):
        step = len(line) if len(line) < PAGE // 4 or most_tokens(line) <= PAGE else 500
        pieces += [line[start : start + step] for start in range(0, len(line), step)]
    shown, total = _one_page(pieces, list(map(most_tokens, pieces)), number)
    if number == total:
        return "".join(shown)
    footer = f"[page {number} of {total}; for more, {how.format(number + 1)}]"
    return "".join(shown).removesuffix("\n") + f"\n{footer}"


def json_page(value: object, number: int) -> dict[str, Any]:
    """One page of a result's items. An item larger than a page is truncated and marked `shortened`."""
    items = [_fitting(item) for item in (value if isinstance(value, list) else [value])]
    shown, total = _one_page(items, list(map(_json_tokens, items)), number)
    return {"items": shown, "page": number, "pages": total}


def _one_page(items: list[Any], costs: list[int], number: int) -> tuple[list[Any], int]:
    """The items of one page, and how many pages there are."""
    pages: list[list[Any]] = [[]]
    used = 0
    for item, cost in zip(items, costs, strict=True):
        if used + cost > PAGE:
            pages.append([])
            used = 0
        pages[-1].append(item)
        used += cost
    if not 1 <= number <= len(pages):
        raise InputError(f"there is no page {number}; the last is {len(pages)}")
    return pages[number - 1], len(pages)


def _json_tokens(item: object) -> int:
    return most_tokens(json.dumps(item, ensure_ascii=False, default=str)) + 2


def _fitting(item: Any) -> Any:
    fitted, length = item, 4 * PAGE
    while _json_tokens(fitted) > PAGE and isinstance(item, dict):
        length = length * 2 // 3
        fitted = {key: _cut(value, length) for key, value in item.items()} | {"shortened": True}
    return fitted


def _cut(value: object, length: int) -> object:
    """Recursively truncate strings to `length`, and collections to a tenth of that."""
    if isinstance(value, dict):
        return {key: _cut(inner, length) for key, inner in list(value.items())[: length // 10]}
    if isinstance(value, list):
        return [_cut(inner, length) for inner in value[: length // 10]]
    return shorten(value, length + 1) if isinstance(value, str) else value
