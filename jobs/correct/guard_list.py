"""Adds, changes or removes one of an entry's guards."""

from collections.abc import Callable
from typing import NamedTuple

from ...memory import guards
from ...memory.errors import InputError
from ...memory.events.writing import checked_attributes
from ...memory.home import Home
from ...memory.index.view import View
from ...memory.projects.scopes import checked_globs
from ...memory.secrets import find_secret
from ...memory.shell import matching, simple_commands


class TypedGuard(NamedTuple):
    target: str
    on_edit: bool = False
    blocks: bool = False


def with_guard_replaced(
    home: Home, view: View, old: str, new: TypedGuard | None, warn: Callable[[str], None]
) -> guards.Guards:
    """The entry's guards with `new`, checked, in place of `old`. Either may be left out."""
    present, added = view.attributes.guards, ()
    if old and old not in present:
        raise InputError("that guard has been changed or removed meanwhile")
    if new:
        _require_usable(new)
        targets = checked_globs(home, view.project, [new.target], warn) if new.on_edit else [new.target]
        given = {"guard_edits" if new.on_edit else "guards": targets, "block": new.blocks}
        added = checked_attributes(given, "")["guards"]
    replaced = set(map(guards.without_block, (old, *added)))
    return (*(one for one in present if guards.without_block(one) not in replaced), *added)


def _require_usable(guard: TypedGuard) -> None:
    """Refuse a guard that would be saved and then stop nothing."""
    if find_secret(guard.target):
        raise InputError("a guard cannot contain a password or a key", "leave that word out")
    if not (guard.target if guard.on_edit else matching(guard.target, simple_commands(guard.target))):
        raise InputError("the guard names nothing", "type the command or the files that it should stop")
