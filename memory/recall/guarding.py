"""Decides whether the guards that match a tool call refuse it, words the refusal, and counts refusals.

The log of refusals stays on this machine. It has only times, ids and digests, so a purge leaves it alone.
"""

import json
import os
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from .. import clock, ids, local_layout, sessions
from ..globs import in_scope
from ..guards import is_block, is_on_edit, target_of, without_block
from ..home import Home
from ..index.current import CurrentEntries
from ..index.view import View
from ..projects.off import is_off
from .formatting import entry_lines, too_long
from .reader import Reader, reader_in

Match = tuple[str, str, str, list[str]]
"""An entry's id, its guard, the folder in which the call acts, and the edited file or the arguments."""

OPENING = "Dreamfold stopped this call before it ran, because of a rule in the user's memory:"
_IF_GUARD = "Follow the rule. If it does not apply here, repeat the call: it is stopped only once."
_IF_BLOCK = "The user has blocked this, and a repeat is refused too. Do not work around it; tell the user."


class GuardUse(NamedTuple):
    guard: str
    fired: int
    last_fired: str | None


def refusal(home: Home, reader: Reader, matches: Iterable[Match], max_bytes: int) -> str:
    """The reason to refuse a call, or "" to let it run. A guard that is no block refuses once per context."""
    fired = applicable(home, reader, matches)
    marks = sessions.session_file(home.root, reader.session, sessions.GUARDED, reader.context)
    known = set(sessions.read_text(marks).split())
    new = {_key(view.id) for view, _ in fired} - known
    # A refusal that cannot be noted would be repeated forever, which only a block may do.
    if not (new and reader.session and note_refused(home, reader, new)):
        new = set()
    fired = [(view, guard) for view, guard in fired if is_block(guard) or _key(view.id) in new]
    if not fired:
        return ""
    now = clock.to_second(clock.now())
    lines = (f"{now} {_key(view.id)} {_digest(guard)}\n" for view, guard in fired)
    sessions.append_text(str(home.local / local_layout.REFUSALS), "".join(lines))
    return refusal_text(fired, reader, max_bytes)


def note_refused(home: Home, reader: Reader, entry_ids: Iterable[str]) -> bool:
    """Keep these entries' guards from refusing again in this context. False if that cannot be saved."""
    marks = sessions.session_file(home.root, reader.session, sessions.GUARDED, reader.context)
    return sessions.append_text(marks, " ".join(map(_key, entry_ids)) + "\n")


def guard_uses(home: Home, entry_ids: Collection[str], guards: Sequence[str]) -> list[GuardUse]:
    """How often each of an entry's guards has refused a call. The ids may include those of its events."""
    times = refusal_times(home, entry_ids, guards)
    return [GuardUse(guard, len(found), max(found, default=None)) for guard, found in times.items()]


def refusal_times(home: Home, entry_ids: Collection[str], guards: Sequence[str]) -> dict[str, list[str]]:
    """For each of an entry's guards, when it has refused a call, oldest first."""
    log = sessions.read_text(str(home.local / local_layout.REFUSALS)) if guards else ""
    wanted, rows = set(map(_key, entry_ids)), [line.split() for line in log.splitlines()]
    own = [row for row in rows if len(row) == 3 and row[1] in wanted]
    return {guard: [at for at, _, digest in own if digest == _digest(guard)] for guard in guards}


def applicable(
    home: Home, reader: Reader, matches: Iterable[Match], *, is_on_disk: bool = True
) -> list[tuple[View, str]]:
    """The matched guards whose entries apply to the call, each with its entry. Nothing is written.

    `is_on_disk` is false for a trial in a project that has no folder on this machine.
    """

    @cache
    def readers(folder: str) -> list[Reader]:
        """A call can act in another worktree or project than the session's."""
        if not is_on_disk:
            return [reader]
        while not os.path.isdir(folder) and folder != os.path.dirname(folder):
            folder = os.path.dirname(folder)
        if is_off(home, folder, reader.session):
            return []
        there = reader_in(home, folder)
        return [there] if there.project == reader.project else [there, reader]

    entries, found = CurrentEntries(home), {}
    for entry_id, guard, folder, names in matches:
        view, folder = entries.view(entry_id), os.path.normpath(folder)
        files = [os.path.join(folder, name) for name in names]
        # A command concerns its own folder as well as the files that it names.
        files += [] if is_on_edit(guard) else [os.path.join(folder, "-")]
        if view and any(_applies(entries, view, guard, one, files) for one in readers(folder)):
            found[view.id, guard] = (view, guard)
    return list(found.values())


def _applies(entries: CurrentEntries, view: View, guard: str, reader: Reader, files: list[str]) -> bool:
    paths = list(filter(None, map(reader.relative, files)))
    if is_on_edit(guard) and not any(in_scope([target_of(guard)], path) for path in paths):
        return False
    exceptions = entries.exceptions_to(view.id)
    # A guard that the entry lacks is one that a person tries before saving it.
    if view.has_persons_guards or guard not in view.attributes.guards:
        # Only a person can lift these, and it is never a person who outdates an entry on one branch.
        view = view._replace(outdated_on=())
        exceptions = [one for one in exceptions if one.is_persons_exception]
    return _covers(view, reader, paths) and not any(_covers(one, reader, paths) for one in exceptions)


def _covers(view: View, reader: Reader, paths: list[str]) -> bool:
    """Whether an entry applies in the reader's project, machine and branch, and to one of the paths."""
    is_here = view.project in reader.layers and view.attributes.branch in ("", reader.branch)
    if not (is_here and view.applies(reader.project, reader.machine, reader.branch)):
        return False
    return not view.globs or any(in_scope(view.globs, path) for path in paths)


def refusal_text(fired: list[tuple[View, str]], reader: Reader, max_bytes: int) -> str:
    """The rules, with blocks first. A rule that does not fit whole is only referred to."""
    fired = sorted(fired, key=lambda one: not is_block(one[1]))
    ending = _IF_BLOCK if is_block(fired[0][1]) else _IF_GUARD
    rules: dict[str, str] = {}
    for view, guard in fired:
        note = f"guards {'edits of ' * is_on_edit(guard)}`{target_of(guard)}`"
        for line in (entry_lines(view, reader.project, note), too_long(view)):
            size = len(json.dumps([OPENING, *rules.values(), line, ending], ensure_ascii=False).encode())
            if size <= max_bytes:
                rules.setdefault(view.id, line)
    return "\n".join([OPENING, *rules.values(), ending])


def _key(entry_id: str) -> str:
    """A pending event gets the key of its future entry."""
    return entry_id[: ids.ENTRY_LENGTH]


def _digest(guard: str) -> str:
    return ids.derive(without_block(guard))
