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
    from ...memory.recall.guarding import Match


def before_tool(call: HookCall) -> None:
    use = call.adapter.tool_call()
    if not (use.is_shell or is_editing(use.name)):
        return
    if (guards := read_guards(call.root)) is None:
        guards = [] if call.is_off() else rebuild_guards(call.root)
    matches = [*_command_matches(use, guards), *_edit_matches(use, guards)]
    if not matches or call.is_off():
        return
    from ...memory.recall.guarding import refusal
    from .recipient import Recipient
    from .unrecorded_work import UnrecordedWork

    recipient = Recipient(call, call.adapter.subagent or UnrecordedWork(call).running_subagent())
    if reason := refusal(recipient.home, recipient.reader, matches, TEXT_BYTES):
        call.answer(call.adapter.refusal(reason))


def _command_matches(use: ToolUse, guards: list[CachedGuard]) -> "list[Match]":
    if not use.is_shell:
        return []
    line = without_quotes(use.command)
    possible = [
        (entry, guard)
        for entry, guard, words in guards
        if all(map(line.__contains__, words)) and not is_on_edit(guard)
    ]
    if not possible:
        return []
    from ...memory.shell import matching, simple_commands

    commands = simple_commands(use.command, use.shell_folder())
    return [
        (entry, guard, command.folder, command.arguments)
        for entry, guard in possible
        for command in matching(target_of(guard), commands)
    ]


def _edit_matches(use: ToolUse, guards: list[CachedGuard]) -> "list[Match]":
    """The guards that match a file if its repository starts at any folder above it."""
    if not (guards and (files := _edited_files(use))):
        return []
    from ...memory.globs import in_scope, may_match

    return [
        (entry, guard, os.path.dirname(file), [file])
        for entry, guard, _ in guards
        if is_on_edit(guard)
        for file in files
        if may_match(glob := target_of(guard), file) and in_scope([f"**/{glob.lstrip('/')}"], file)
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
