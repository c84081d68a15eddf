"""Separates a request from the logs and code that were pasted with it, by the layout of the lines alone."""

from collections import Counter

_FEWEST_ALIKE = 3
_LEAST_SHARE_OF_WORDS = 0.5
_MOST_LINES = 400
_HEAD, _TAIL = 600, 300
_AROUND_A_WORD = "\"'`*()@.,:;!?¿¡“”‘’"
_WITHOUT_DIGITS = str.maketrans("", "", "0123456789")
_LIST_MARKERS = ("-", "*", ".", ")")


def asked_part(prompt: str) -> str:
    """The prompt without what looks pasted. Of a long rest, the start and the end: a request is there."""
    lines = [line for line in "\n".join(prompt.split("```")[::2]).splitlines() if line.strip()]
    if len(lines) > 2 * _MOST_LINES:
        lines = lines[:_MOST_LINES] + lines[-_MOST_LINES:]
    openings = Counter(map(_opening, lines))
    typed = [line for line in lines if not _is_pasted(line, openings[_opening(line)])]
    text = "\n".join(typed) or prompt
    return text if len(text) <= _HEAD + _TAIL else f"{text[:_HEAD]}\n{text[-_TAIL:]}"


def _opening(line: str) -> str:
    """The line's first word without digits, so that all times, and all numbers of a list, are alike."""
    return line.split(maxsplit=1)[0].translate(_WITHOUT_DIGITS)


def _is_pasted(line: str, alike: int) -> bool:
    """Whether a line is indented, starts like several others or with a stamp, or is mostly not words."""
    opening, words = _opening(line), line[:_HEAD].split()
    if opening not in _LIST_MARKERS:
        is_stamp = opening.startswith("[") or (len(opening) > 1 and not any(map(str.isalpha, opening)))
        if is_stamp or alike >= _FEWEST_ALIKE or line.startswith(("  ", "\t")):
            return True
    plain = sum(
        word.strip(_AROUND_A_WORD).replace("'", "").isalpha() or max(word) > "\u3000" for word in words
    )
    return plain < _LEAST_SHARE_OF_WORDS * len(words)
