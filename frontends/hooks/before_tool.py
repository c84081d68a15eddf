"""The hook before a tool call: refuses the call if a guard matches it, and otherwise prints nothing.

It never grants a permission. Most calls end after a look at the cached guards.
"""

import os

from ...memory.guards import is_on_edit, target_of
from ...memory.index.guard_cache import CachedGuard, read_guards, rebuild_guards, without_quotes
from ..runtimes.tool_use import ToolUse, is_editing
from .call import TEXT_BYTES, HookCall

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ...memory.recall.guarding import Match


def before_tool(call: HookCall) -> None:
    use = call.adapter.tool_call()
    if not (use.is_shell or is_editing(use.name)):
        return
    if (guards := read_guards(call.root)) is None:
        guards = [] if call.is_off() else rebuild_guards(call.root)
    if not guards:
        return
    matches = guard_matches(use, guards)
    if not matches or call.is_off():
        return
    from ...memory.recall.guarding import refusal
    from .context import rebuild
    from .recipient import Recipient
    from .unrecorded_work import UnrecordedWork

    if call.is_rewound():
        rebuild(call)
    recipient = Recipient(call, call.adapter.subagent or UnrecordedWork(call).running_subagent())
    if reason := refusal(recipient.home, recipient.reader, matches, TEXT_BYTES):
        call.answer(call.adapter.refusal(reason))


def guard_matches(use: ToolUse, guards: list[CachedGuard]) -> "list[Match]":
    """The guards that match a call, whether or not their entries apply to it."""
    return [*_command_matches(use, guards), *_edit_matches(use, guards)]


def _command_matches(use: ToolUse, guards: list[CachedGuard]) -> "Iterator[Match]":
    if use.is_shell and (possible := _possible(guards, without_quotes(use.command), on_edit=False)):
        from ...memory.shell import matching, simple_commands

        commands = simple_commands(use.command, use.shell_folder())
        for entry, guard in possible:
            for command in matching(target_of(guard), commands):
                yield entry, guard, command.folder, command.arguments


def _edit_matches(use: ToolUse, guards: list[CachedGuard]) -> "Iterator[Match]":
    """The guards that match a file if its repository starts at any folder above it."""
    for file in _edited_files(use):
        for entry, guard in _possible(guards, file.lower(), on_edit=True):
            from ...memory.globs import in_scope

            if in_scope([f"**/{target_of(guard).lstrip('/')}"], file):
                yield entry, guard, os.path.dirname(file), [file]


def _possible(guards: list[CachedGuard], text: str, *, on_edit: bool) -> list[tuple[str, str]]:
    """The guards whose words are all in the text. This test needs no parser and no pattern."""
    return [
        (entry, guard)
        for entry, guard, words in guards
        if all(map(text.__contains__, words)) and is_on_edit(guard) == on_edit
    ]


def _edited_files(use: ToolUse) -> list[str]:
    if not use.is_shell:
        folders = [use.folder]
    elif "*** Begin Patch" in use.command:
        from ...memory.shell import simple_commands

        commands = simple_commands(use.command, use.shell_folder())
        folders = [command.folder for command in commands if command.program in ("apply_patch", "applypatch")]
    else:
        return []
    files = [file for folder in dict.fromkeys(folders) for file in use.named_files(folder)]
    # An edit through a symbolic link changes its target.
    return list(dict.fromkeys([*files, *map(os.path.realpath, files)]))
