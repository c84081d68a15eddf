"""The parameters of a function, as a statement lists them and as a file defines them."""

import re

from .source import SourceFile

_CALL = re.compile(r"`(?:[\w.:]*[.:])?([A-Za-z_]\w{2,})\(([^`()]+)\)[^`]*`")
_ARGUMENT = re.compile(r"\s*([A-Za-z_]\w+)\??\s*(?:[=:](?!=).*)?")
_BRACKET = re.compile(rb"[()]")
_OPENING = re.compile(rb"\s*(?:<[^>\n]*>|\[[^\]\n]*\])?\s*(?:= *(?:async *)?)?\(")
_PARAMETER = re.compile(rb"[(,{]\s*(?:(?:mut|final|readonly) +|\$)?(\w+)(?=\s*[?:=,)}]| )")
_COMMENT = re.compile(rb"(?:#|//) [^\n]*")
_TAKES_ANY = re.compile(rb"\*\*\w|\.\.\.\w")


def listed_in(text: str) -> list[tuple[str, str]]:
    """Each function and argument of the calls in a statement, such as `save(title, folder="x")`."""
    return [
        (function, found[1])
        for function, arguments in _CALL.findall(text)
        for found in map(_ARGUMENT.fullmatch, arguments.split(","))
        if found
    ]


def takes(source: SourceFile, function: str, parameter: str) -> bool | None:
    """None if the file has no such function, or one that takes any name."""
    lists = [found for end in source.definitions(function) if (found := _list_at(source.data, end))]
    if any(parameter.encode() in _PARAMETER.findall(one) for one in lists):
        return True
    return False if lists and not any(map(_TAKES_ANY.search, lists)) else None


def _list_at(data: bytes, position: int) -> bytes:
    """The list of parameters that opens after a function's name, with its brackets."""
    opening, depth = _OPENING.match(data, position), 0
    start = opening.end() - 1 if opening else len(data)
    for bracket in _BRACKET.finditer(data, start):
        depth += 1 if bracket[0] == b"(" else -1
        if not depth:
            return _COMMENT.sub(b"", data[start : bracket.end()])
    return b""
