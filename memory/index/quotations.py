"""Finds what entries quote in a command's output: error codes, and phrases in quotation marks or cues.

Each quotation is indexed as a key, such as `quote=ECONNRESET` or `quote=database&is&locked`. The hooks' gate
imports this module after most commands, so it imports nothing slow and compiles no pattern.
"""

import os

from .path_keys import QUOTE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_PHRASE_WORDS = 4  # a longer quotation matches by any part, since ports, names and numbers vary
_SHORTEST_QUOTATION, _LONGEST_QUOTATION = 6, 200
_LONGEST_CODE = 59
_SCANNED_CHARACTERS = 32_000  # about as much as a runtime shows its model
_QUOTED = (
    r"""`([^`]+)`|(?<!\w)["“]([^"“”]+)["”]|(?<!\w)['‘]([^'‘’]+)['’](?!\w)"""
    r"|(?:(?<=Error: )|(?<=Exception: ))([\w-]+ [\w-]+ [\w-]+)"  # an exception's message needs no quotes
)
# Such as ECONNRESET, TS2345, ORA-00942, ERR_REQUIRE_ESM and StaleDataError.
_CODE = (
    r"E[A-Z]{4,}|SIG[A-Z]{3,}|[A-Z]{1,6}-?\d{3,}|[A-Z0-9]+(?:_[A-Z0-9]+)+"
    r"|[A-Z]\w*[A-Z]\w*(?:Error|Exception|Warning)"
)
_NOT_CODES = ("ERROR", "ERRORS", "EXCEPTION", "EXPECTED")


class Output:
    """The words that a command printed. Of a long output, only the start and the end count."""

    def __init__(self, text: str, command: str = "", most: int = _SCANNED_CHARACTERS) -> None:
        if len(text) > most:
            text = f"{text[: most // 4]}\n{text[-3 * most // 4 :]}"
        self._text = distinct_lines(text)
        words = words_of(self._text)
        self._line, self._command = _line(words), _line(words_of(command))
        distinct = set(words)
        self.words = {word.lower() for word in distinct}
        """The words with which a matching key can begin."""
        self.words.update(word.rpartition(".")[2] for word in distinct if not word.islower())

    def has(self, key: str) -> bool:
        """Whether it contains the quotation. Words that it only repeats from the command do not count."""
        words = key.removeprefix(QUOTE).split("&")
        if not self.words.issuperset(words) or (phrase := _line(words)) in self._command:
            return False
        return len(words) == 1 or (phrase in self._line and not self._is_command(words[0]))

    def _is_command(self, word: str) -> bool:
        """Task runners echo their commands and git suggests some. An entry that quotes one is about no error.

        A message can also begin with a program's name, but then has a capital letter or follows a colon.
        """
        text = f"\n{self._text}"
        if f": {word} " in text or f"{word.capitalize()} " in text:
            return False
        is_echoed = f"$ {word} " in text or f"\n> {word} " in text
        return is_echoed or any(os.path.isfile(f"{folder}/{word}") for folder in os.get_exec_path())


def quotation_keys(text: str, cues: tuple[str, ...]) -> "Iterator[str]":
    """The keys for an entry's text and cues."""
    import re

    for word in words_of(" ".join([text, *cues])):
        code = word.rpartition(".")[2]  # `orm.exc.StaleDataError` is also printed without its module.
        is_possible = code[:1].isupper() and len(code) <= _LONGEST_CODE and code not in _NOT_CODES
        if is_possible and re.fullmatch(_CODE, code):
            yield QUOTE + code
    for quoted in (*map("".join, re.findall(_QUOTED, text)), *cues):
        words = words_of(quoted.lower())
        if len("".join(words)) < _SHORTEST_QUOTATION or len(quoted) > _LONGEST_QUOTATION:
            continue
        # A single name or path also occurs in unrelated output. Some scripts have no spaces, though.
        phrases = [words] if len(words) > 1 or not (words[0].isascii() or quoted in cues) else []
        # Other programs put other prefixes before the same message.
        phrases += (part for part in map(words_of, quoted.lower().split(": ")) if len(part) > 2)
        for phrase in phrases:
            for start in range(max(1, len(phrase) - _PHRASE_WORDS + 1)):
                yield QUOTE + "&".join(phrase[start : start + _PHRASE_WORDS])


def words_of(text: str) -> list[str]:
    """Split at spaces and punctuation. A path stays whole, and `NAME=` is not the word `NAME`."""
    for character in set(text):
        if not (character.isalnum() or character in " _-./="):
            text = text.replace(character, " ")
    return [word for part in text.replace("=", "= ").split() if (word := part.strip("-./").lstrip("="))]


def without_colours(text: str) -> str:
    first, *rest = text.split("\x1b[")
    return "".join([first, *(part.lstrip("0123456789;")[1:] for part in rest)])


def distinct_lines(text: str) -> str:
    return "\n".join(dict.fromkeys(without_colours(text).split("\n")))


def _line(words: list[str]) -> str:
    return f" {' '.join(words).lower()} "
