"""A file's bytes as text, with its secrets masked and its lines where they were."""

import re
from difflib import SequenceMatcher

from ....memory.errors import InputError
from ....memory.files import decode, decode_text
from ....memory.secrets import mask
from ....memory.wording import shorten

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")


def check_encoding(name: str) -> None:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise InputError(f'"{name}" is not an encoding', "examples: gbk, shift_jis, cp1251, cp1252") from None


def read_text(data: bytes, encoding: str = "") -> tuple[str, str]:
    """The text, and a warning if its encoding was guessed. `encoding` is for a file that is not Unicode."""
    decoded = decode_text(data, "never" if encoding else "best")
    guess = "" if encoding else decoded.legacy
    if guess and guess != decoded.codec:
        # No candidate fitted, so cp1252 was only assumed.
        unknown = "it is not UTF-8, and its encoding could not be told; name that with --encoding"
        raise InputError("it is not a text file" if b"\0" in data else unknown)
    try:
        text = decode(data.decode(encoding or guess).encode()) if decoded.legacy else decoded.text
    except UnicodeError:
        raise InputError(f"it is not in the encoding {encoding or guess}") from None
    if len(_CONTROL.findall(text)) * 20 > len(text):
        raise InputError("it is not a text file")
    text = _masked(text.replace("\0", ""))
    if not guess:
        return text, ""
    sample = next((line.strip() for line in text.split("\n") if not line.isascii()), "")
    return text, (
        f'is not UTF-8, and was read in the encoding {guess}: "{shorten(sample, 60)}". '
        "If that is wrong, import it again with --encoding"
    )


def _masked(text: str) -> str:
    """A secret can span lines. Empty ones take their place, so that the lines after it keep their numbers."""
    before, after = text.split("\n"), mask(text).split("\n")
    if len(before) == len(after):
        return "\n".join(after)
    lines: list[str] = []
    for _, _, end, start_after, end_after in SequenceMatcher(None, before, after).get_opcodes():
        lines += after[start_after:end_after]
        lines += [""] * (end - len(lines))
    return "\n".join(lines)
