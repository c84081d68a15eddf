"""Anchors on a function's parameters, which a statement lists in a call such as `save(title, folder="x")`."""

import re
from collections.abc import Iterator

from ..anchor import Anchor
from ..claims import Claims
from ..source import SourceFile, likeliest_first
from ..tree import Tree
from . import MOST_FILES_TRIED, Breakage, Context, Kind
from .symbols import DEFINED, Symbol

_CALL = re.compile(r"`(?:[\w.:]*[.:])?([A-Za-z_]\w{2,})\(([^`()]+)\)[^`]*`")
_ARGUMENT = re.compile(r"\s*([A-Za-z_]\w+)\??\s*(?:[=:](?!=).*)?")
_BRACKET = re.compile(rb"[()]")
_OPENING = re.compile(rb"\s*(?:<[^>\n]*>|\[[^\]\n]*\])?\s*(?:= *(?:async *)?)?\(")
_PARAMETER = re.compile(rb"[(,{]\s*(?:(?:mut|final|readonly) +|\$)?(\w+)(?=\s*[?:=,)}]| )")
_COMMENT = re.compile(rb"(?:#|//) [^\n]*")
_TAKES_ANY = re.compile(rb"\*\*\w|\.\.\.\w")


class Parameter(Kind[tuple[str, str]]):
    """`name` is the parameter and `detail` the function."""

    name = "parameter"

    def read(self, statement: Claims) -> list[tuple[str, str]]:
        return [
            (function, found[1])
            for function, arguments in _CALL.findall(statement.text)
            for found in map(_ARGUMENT.fullmatch, arguments.split(","))
            if found
        ]

    def find(self, claims: list[tuple[str, str]], context: Context) -> Iterator[Anchor]:
        """Of several functions with one name, picks the one that takes the most of the listed parameters."""
        tree = context.tree
        for function in (symbol.name for symbol in context.anchors_of(Symbol) if symbol.detail == DEFINED):
            if listed := [parameter for called, parameter in claims if called == function]:
                by_file = (
                    [
                        Anchor(self.name, one, path, function)
                        for one in listed
                        if _takes(tree.source(path), function, one)
                    ]
                    for path in likeliest_first(tree.files_with(function))[:MOST_FILES_TRIED]
                )
                yield from max(by_file, key=len, default=[])

    def terms_to_locate(self, anchor: Anchor) -> list[str]:
        return [anchor.detail]

    def locate(self, anchor: Anchor, tree: Tree, searched: Tree) -> str | None:
        is_taken = _takes(tree.source(anchor.file), anchor.detail, anchor.name)
        if is_taken is not None:
            return anchor.file if is_taken else ""
        # Look for the function in other files, else drop this anchor: its symbol anchor reports a removal.
        paths = likeliest_first(searched.files_with(anchor.detail))
        return next((path for path in paths if self.matches(anchor, tree.source(path))), None)

    def matches(self, anchor: Anchor, source: SourceFile) -> bool:
        return bool(_takes(source, anchor.detail, anchor.name))

    def explain(self, breakage: Breakage) -> str:
        return f"`{breakage.anchor.detail}` in {breakage.file} lost its parameter `{breakage.anchor.name}` in"


def _takes(source: SourceFile, function: str, parameter: str) -> bool | None:
    """Whether `function` has `parameter`. None if `source` lacks it, or it takes `**kwargs` or `...rest`."""
    lists = [found for end in source.definitions(function) if (found := _list_at(source.data, end))]
    if any(parameter.encode() in _PARAMETER.findall(one) for one in lists):
        return True
    return False if lists and not any(map(_TAKES_ANY.search, lists)) else None


def _list_at(data: bytes, position: int) -> bytes:
    """The parameter list, with its brackets, of the function whose name ends at `position`."""
    opening, depth = _OPENING.match(data, position), 0
    start = opening.end() - 1 if opening else len(data)
    for bracket in _BRACKET.finditer(data, start):
        depth += 1 if bracket[0] == b"(" else -1
        if not depth:
            return _COMMENT.sub(b"", data[start : bracket.end()])
    return b""
