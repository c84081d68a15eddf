"""Reads options from a signature, so that a command and its MCP tool are described once.

Each parameter is `Annotated[type, help]`. On the command line, the keyword-only ones are options.
"""

from collections.abc import Callable, Sequence
from types import UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin

REQUIRED: Any = object()
"""The default of an option that has none."""


class Option(NamedTuple):
    name: str
    type: Any
    help: str
    default: Any
    is_positional: bool

    @property
    def is_required(self) -> bool:
        return self.default is REQUIRED

    @property
    def is_list(self) -> bool:
        return bool(self.type == Sequence[str])

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.type) if get_origin(self.type) is Literal else ()


def options_of(function: Callable[..., object]) -> list[Option]:
    """The options of a function, whose first parameter is not one.

    It reads the function's own attributes, since `inspect` would add a tenth to the time of `remember`.
    """
    code, defaults = function.__code__, function.__defaults__ or ()
    positional = code.co_varnames[1 : code.co_argcount]
    named = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
    given = dict(zip(reversed(positional), reversed(defaults), strict=False)) | (
        function.__kwdefaults__ or {}
    )
    return [
        _option(name, function.__annotations__[name], given.get(name, REQUIRED), name in positional)
        for name in (*positional, *named)
    ]


def fields_of(record: Any) -> list[Option]:
    """The fields of a named tuple as options. Those without a default are positional."""
    defaults = record._field_defaults
    return [
        _option(name, annotation, defaults.get(name, REQUIRED), name not in defaults)
        for name, annotation in record.__annotations__.items()
    ]


def summary_of(function: Callable[..., object]) -> str:
    return " ".join((function.__doc__ or "").split())


def _option(name: str, annotation: Any, default: Any, is_positional: bool) -> Option:
    kind, help = get_args(annotation)
    if get_origin(kind) in (Union, UnionType):
        kind = get_args(kind)[0]
    return Option(name, kind, help, default, is_positional)
