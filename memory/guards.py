"""Guards: the commands and edits that an entry refuses.

An entry's guards are one field, a list of strings such as `git push --force`, `edit: db/**` and
`block: rm -rf`. Each guard says itself whether it is a block, so merging two lists never widens a block.
The hook before each tool call imports this module, so it imports nothing.
"""

BLOCK, EDIT = "block: ", "edit: "

Guards = tuple[str, ...]


def new_guard(target: str, *, on_edit: bool = False, blocks: bool = False) -> str:
    """A guard on a command, or with `on_edit` on a glob. If it `blocks`, it refuses every time."""
    return BLOCK * blocks + EDIT * on_edit + target


def is_block(guard: str) -> bool:
    return guard.startswith(BLOCK)


def without_block(guard: str) -> str:
    return guard.removeprefix(BLOCK)


def is_on_edit(guard: str) -> bool:
    return without_block(guard).startswith(EDIT)


def target_of(guard: str) -> str:
    """The guard's command or glob."""
    return without_block(guard).removeprefix(EDIT)


def union(first: Guards, second: Guards) -> Guards:
    """Each guard of either list once. It is a block if it is one in either."""
    both = first + second
    return tuple(dict.fromkeys(BLOCK + guard if BLOCK + guard in both else guard for guard in both))


def includes(guards: Guards, others: Guards) -> bool:
    """Whether `guards` refuse all that `others` do, and as often."""
    return all(other in guards or BLOCK + other in guards for other in others)


def changed(guards: Guards, commands: Guards | None, globs: Guards | None, blocks: bool | None) -> Guards:
    """The guards with other commands, other globs, or as blocks or not. None keeps that part.

    A new command or glob is a block if all the present guards are.
    """
    if commands is None:
        commands = tuple(target_of(guard) for guard in guards if not is_on_edit(guard))
    if globs is None:
        globs = tuple(target_of(guard) for guard in guards if is_on_edit(guard))
    wanted = (*commands, *(EDIT + glob for glob in globs))
    if blocks is None and not (guards and all(map(is_block, guards))):
        return tuple(BLOCK + guard if BLOCK + guard in guards else guard for guard in wanted)
    return tuple(BLOCK * (blocks is not False) + guard for guard in wanted)
