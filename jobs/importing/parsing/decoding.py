"""A file's bytes as text, with its secrets masked and its lines where they were."""

import codecs
import re
from difflib import SequenceMatcher

from ....memory.errors import InputError
from ....memory.files import decode, split_encoding
from ....memory.secrets import mask
from ....memory.wording import shorten

# What editors on Windows and old Macs save in. Among rarer encodings the detector would only guess worse.
_USUAL = (
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "koi8_r", "mac_roman"),
    *("gb18030", "big5", "cp932", "euc_jp", "cp949", "utf_16_be", "utf_16_le"),
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")


def check_encoding(name: str) -> None:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise InputError(f'"{name}" is not an encoding', "examples: gbk, shift_jis, cp1251, cp1252") from None


def read_text(data: bytes, encoding: str = "") -> tuple[str, str]:
    """The text, and a warning if its encoding was guessed. `encoding` is for a file that is not Unicode."""
    guess = ""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        text = _decoded(data, "utf-32")
    elif _is_unicode(data):
        text = decode(data)
    else:
        guess = "" if encoding else _likeliest(data)
        text = _decoded(data, encoding or guess)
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


def _is_unicode(data: bytes) -> bool:
    if split_encoding(data) != (b"", "utf-8"):
        return True
    text = data.decode("utf-8", "replace")
    stray = text.count("\ufffd")
    # A few bytes that were pasted into a UTF-8 file do not make it another encoding.
    return (
        data.count(0) * 20 <= len(data)
        and stray * 3 <= sum(not character.isascii() for character in text) - stray
    )


def _likeliest(data: bytes) -> str:
    from charset_normalizer import from_bytes

    # Most of such a file is often ASCII, which tells nothing.
    telling = b"\n".join(line for line in data.split(b"\n") if not line.isascii())
    matches = list(from_bytes(data if b"\0" in data else telling, cp_isolation=list(_USUAL)))
    if not matches:
        if b"\0" in data:
            raise InputError("it is not a text file")
        raise InputError("it is not UTF-8, and its encoding could not be told; name that with --encoding")
    best = matches[0]
    is_western = any(
        "cp1252" in match.could_be_from_charset and match.chaos <= best.chaos and not best < match
        for match in matches
    )
    return "cp1252" if is_western else best.encoding


def _decoded(data: bytes, encoding: str) -> str:
    try:
        return decode(data.decode(encoding).encode())
    except UnicodeError:
        raise InputError(f"it is not in the encoding {encoding}") from None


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
