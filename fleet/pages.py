"""Text that agents write and read: cleaned on the way in, and cut into pages on the way out."""

import re

from ..memory.errors import InputError
from ..memory.files import printable
from ..memory.wording import count_tokens

READ_LIMIT = 4000
"""The most tokens that an agent is given at once."""
PAGE = READ_LIMIT - 200
"""What is left beside a page's last line."""

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")


def plain(text: str) -> str:
    """The text without characters that move a terminal's cursor or hide a line break."""
    return _CONTROLS.sub(" ", printable(text).replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return " ".join(plain(text).split())


def checked_text(text: str, what: str, limit: int, *, required: bool = True) -> str:
    """Text that is fit to store: plain, without secrets, and within `limit` tokens."""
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


def page(text: str, number: int = 1, *, how: str = "add --page {}") -> str:
    """One page of a text, ending with `how` to get the next."""
    pages, used = [""], 0
    for line in text.splitlines(keepends=True):
        step = len(line) if count_tokens(line) <= PAGE else 500
        for start in range(0, len(line), step):
            piece = line[start : start + step]
            if used + count_tokens(piece) > PAGE:
                pages, used = [*pages, ""], 0
            pages[-1] += piece
            used += count_tokens(piece)
    if not 1 <= number <= len(pages):
        raise InputError(f"there is no page {number}; the last is {len(pages)}")
    if number == len(pages):
        return pages[-1]
    shown = pages[number - 1].removesuffix("\n")
    return f"{shown}\n[page {number} of {len(pages)}; for more, {how.format(number + 1)}]"
