"""Finds what looks like a name from code in a statement. Whether the code has it is checked later."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_CODE_SPAN = re.compile(r"(`+)([^`\n]+)\1")
_LINK = re.compile(r"\[([^\]\n]*)\]\(([^)\s]+)\)")
_ADDRESS = re.compile(r"\b[a-z][a-z+]*://([^\s/`)>]*)[^\s`)>]*")
_TOKEN = re.compile(r"(?:[\w./@*~$+-]|:(?=[\w:])|<[\w-]+>|\{[\w,.-]+\}|(?<=/)\[[\w.]+\])+\(?")
_LOCATION = re.compile(r"(.+\.[A-Za-z]\w*)::?(.+)")
_FILE_NAME = re.compile(r"[\w*<>{},.-]*\.[A-Za-z]\w*|[A-Z][a-z]+file")
_SHAPED = re.compile(r"[A-Za-z0-9]_[A-Za-z0-9]|^_+[A-Za-z]|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}|^--[a-z]|\w::\w")
_ABBREVIATION = re.compile(r"(?:\w\.)+\w?")
_INTERPRETER = re.compile("python3?|node|tsx|ts-node|ruby|php|bash|sh|zsh|source")
_SCRIPT_OR_NUMBER = re.compile(r"\b(?:make|just|task|run|composer|p?npm|yarn|bun) (?=(\w[\w:-]*))|\b(\d+)\b")
_LETTER = re.compile(r"[^\W\d_]")
_LONGEST = 200


class Name(NamedTuple):
    text: str
    is_marked: bool = False
    """Whether it is inside a code span."""
    is_alone: bool = False
    """Whether it is the whole code span, apart from the arguments of a call."""
    is_called: bool = False
    is_argument: bool = False
    """Whether it is an argument of a command, other than the script that the command runs."""

    @property
    def may_be_path(self) -> bool:
        return "/" in self.text or bool(_FILE_NAME.fullmatch(self.text))

    @property
    def is_dashed(self) -> bool:
        """Whether it is a hyphenated word in a code span, which may name a package, script or folder."""
        return self.is_marked and "-" in self.text and self.text[0].isalpha()

    @property
    def is_shaped(self) -> bool:
        """Whether it is spelled like code: snake_case, camelCase, `--flag` or `a::b`."""
        return is_shaped(self.text)

    @property
    def is_code(self) -> bool:
        """Whether it is surely a name from code, unlike "GitHub", "Node.js" or "and/or" in prose."""
        if self.is_marked or self.is_called or "_" in self.text.strip("_"):
            return True
        if "/" in self.text:
            return "." in self.text or self.text.endswith("/")
        return self.text[0].islower()


def is_shaped(word: str) -> bool:
    return bool(_SHAPED.search(word))


def names_in(text: str) -> list[Name]:
    """The paths, symbols, flags and variables that a statement seems to name."""
    names = []
    text = _ADDRESS.sub(" ", _LINK.sub(_link_as_text, text))
    for _, code in _CODE_SPAN.findall(text):
        found = list(_tokens(code.strip().strip("\"'")))
        for position, (word, is_called) in enumerate(found):
            is_alone = position == 0 and (len(found) == 1 or is_called)
            is_argument = position > 0 and not _INTERPRETER.fullmatch(found[position - 1][0])
            names.append(Name(word, True, is_alone, is_called, is_argument))
    # For speed, drop ordinary words before tokenising: this runs for every entry.
    words = _CODE_SPAN.sub(" ", text).replace("**", " ").split()
    prose = " ".join(
        word for word in words if not (word.isalpha() and word[1:].islower()) or word.endswith("file")
    )
    names += [Name(word, is_called=is_called) for word, is_called in _tokens(prose)]
    return [
        name
        for name in dict.fromkeys(names)
        if name.is_alone or name.is_called or name.is_shaped or name.may_be_path or name.is_dashed
    ]


def words_to_check(text: str) -> set[str]:
    """A statement's names, scripts and numbers: whatever an edit of the code could add or remove."""
    others = {script or number for script, number in _SCRIPT_OR_NUMBER.findall(text)}
    return {name.text for name in names_in(text)} | others


def _link_as_text(link: re.Match[str]) -> str:
    """The link's words, and its target written as a path in the project, unless that is a web address."""
    target = re.sub(r"^(?=\w)", "./", link[2].partition("#")[0])
    return f"{link[1]} `{target}`" if target and ":" not in target else link[1]


def _tokens(text: str) -> Iterator[tuple[str, bool]]:
    """Each possible name in a text, and whether it is called like a function."""
    for found in _TOKEN.finditer(text):
        is_called = found[0].endswith("(") and not text.startswith("s)", found.end())
        word = found[0].rstrip("(.:").lstrip("$:")
        if len(word) < 2 or len(word) > _LONGEST or not _LETTER.search(word) or _ABBREVIATION.fullmatch(word):
            continue
        if location := _LOCATION.fullmatch(word):
            yield location[1], False
            if _LETTER.match(location[2].lstrip("_")):
                yield location[2], is_called
        else:
            yield word.lstrip(".") if is_called else word, is_called
