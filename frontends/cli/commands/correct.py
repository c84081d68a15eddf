"""`edit`, `promote`, `forget`, `bring-back` and `undo`."""

import os
import sys

from ....jobs.correct import Corrected, edit, forget, promote
from ....jobs.correct.purge import Copy, Purged, copies_of, purge, version_of
from ....jobs.undo import bring_back, undo
from ....memory.errors import InputError
from ....memory.home import Home
from ....memory.wording import count, shorten
from ..actions import calling
from ..output import progress, show, warn
from ..parser import Arguments, Parser

_LINES_SHOWN = 8
_IN_HISTORY = """Your other machines erase it at their next sync.
If it was ever synced, git history still holds it, on the remote and in each home's .dreamfold/git.
To clear that, run `dreamfold sync --restart-history`. A git host may keep old commits for a while,
so change any secret that was in it."""


def show_corrected(arguments: Arguments, corrected: Corrected) -> None:
    warn(corrected.warnings)
    # Whatever is dropped is named, however long the list.
    most = None if corrected.dropped else _LINES_SHOWN
    report = corrected.report.markdown(most) if corrected.report.lines else ""
    text = "\n".join(filter(None, (report, corrected.message)))
    show(arguments, corrected.as_json(), text or ("Done." if corrected.report.run else "Nothing to change."))


def edit_command(parser: Parser) -> None:
    parser.description = "Reword an entry, or change where it holds. What you leave out stays; '' clears it."
    parser.add_argument("id", metavar="ID")
    parser.add_argument("text", metavar="TEXT", nargs="?", help="the new wording")
    parser.add_argument("--why", metavar="W", help="a new reason")
    parser.add_argument("--until", metavar="TIME", help="the date after which it no longer holds")
    parser.add_argument(
        "--path", dest="paths", metavar="GLOB", action="append", help="the files that it concerns"
    )
    parser.add_argument("--cue", dest="cues", metavar="WORDS", action="append", help="words that bring it up")
    parser.add_argument("--steps", metavar="MARKDOWN", help="a procedure")
    parser.add_argument("--topic", metavar="T", help="the heading to file it under")
    for key, on, off, meaning in (
        ("this_machine", "--this-machine", "--every-machine", "it holds on this machine alone"),
        ("pin", "--pin", "--unpin", "every session starts with it"),
    ):
        switch = parser.add_mutually_exclusive_group()
        switch.add_argument(on, dest=key, action="store_const", const=True, help=meaning)
        switch.add_argument(off, dest=key, action="store_const", const=False, help=f"the reverse of {on}")
    parser.runs(
        _edit,
        'dreamfold edit 7f3k2q9x "The dev server listens on port 7300."',
        "dreamfold edit 7f3k2q9x --path 'web/**' --until ''",
    )


def _edit(home: Home, arguments: Arguments) -> None:
    keys = ("until", "paths", "cues", "steps", "this_machine", "pin", "topic")
    attributes = {key: value for key in keys if (value := getattr(arguments, key)) is not None}
    if arguments.text is None and arguments.why is None and not attributes:
        raise InputError("there is nothing to change", "give the new TEXT, or see `dreamfold edit --help`")
    caller = calling(home, arguments)
    edited = edit(home, arguments.id, arguments.text, why=arguments.why, attributes=attributes, caller=caller)
    show_corrected(arguments, edited)


def promote_command(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID")
    parser.runs(
        lambda home, given: show_corrected(given, promote(home, given.id, caller=calling(home, given))),
        "dreamfold promote 7f3k2q9x",
    )


def forget_command(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID")
    parser.add_argument(
        "--purge",
        action="store_true",
        help="erase it for good, with its copies and earlier values, on every machine",
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="with --purge: list the copies, and erase nothing"
    )
    parser.add_argument("--yes", action="store_true", help="with --purge: do not ask")
    parser.runs(_forget, "dreamfold forget 7f3k2q9x", "dreamfold forget 7f3k2q9x --purge --dry-run")


def _forget(home: Home, arguments: Arguments) -> None:
    if arguments.purge:
        _purge(home, arguments)
    elif arguments.dry_run:
        raise InputError("--dry-run goes with --purge", "a plain forget can be undone")
    else:
        show_corrected(arguments, forget(home, arguments.id, caller=calling(home, arguments)))


def _purge(home: Home, arguments: Arguments) -> None:
    copies = copies_of(home, arguments.id)
    listing = (
        "\n".join(["The purge erases:", *map(_copy_told, copies)]) if copies else "It is already erased."
    )
    if arguments.dry_run:
        show(
            arguments,
            {"copies": [copy._asdict() for copy in copies]},
            f"{listing}\nDry run, nothing was erased.",
        )
        return
    if not arguments.json:
        print(listing, flush=True)
        if len(copies) > 1 and not arguments.yes and _was_typed() and not _agrees():
            raise InputError("nothing was erased")
    purged = purge(home, arguments.id, expected=version_of(copies), caller=calling(home, arguments))
    warn(purged.corrected.warnings)
    text = _purge_told(purged)
    show(arguments, purged.as_json() | {"message": text}, text)


def _copy_told(copy: Copy) -> str:
    about = [
        copy.role,
        copy.project or "org",
        copy.status,
        count(copy.events, "event") if copy.events else "",
    ]
    lines = [f"  {shorten(copy.text, 160)} [{copy.id}]", f"    ({'; '.join(filter(None, about))})"]
    return "\n".join([*lines, *(f"    was: {shorten(text, 160)}" for text in copy.earlier_wordings)])


def _was_typed() -> bool:
    """A shell gives each typed command a process group of its own, and a script's commands none."""
    return sys.stdin.isatty() and sys.stdout.isatty() and os.getpid() == os.getpgrp() != os.getsid(0)


def _agrees() -> bool:
    progress("Erase all of these? This cannot be undone. [y/N]")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _purge_told(purged: Purged) -> str:
    lines = []
    if purged.copies:
        lines.append(f"Erased {count(len(purged.copies), 'copy', 'copies')}. This cannot be undone.")
    if purged.remains:
        lines += [
            "Words of it remain in this home:",
            *(f"  {one.place}: {one.note}" for one in purged.remains),
        ]
    elif purged.copies:
        lines.append("A search of every file in this home finds its words no more.")
    lines.append(_IN_HISTORY if purged.may_be_in_history else "It never synced, so no remote holds it.")
    return "\n".join(lines)


def bring_back_command(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID", help="an entry's or an event's, from `dreamfold list --all`")
    parser.runs(
        lambda home, given: show_corrected(given, bring_back(home, given.id, caller=calling(home, given))),
        "dreamfold bring-back 7f3k2q9x",
    )


def undo_command(parser: Parser) -> None:
    parser.description = "Take back a run, or the last change to an entry. What was recorded stays."
    parser.add_argument(
        "id",
        nargs="?",
        default="",
        metavar="ID",
        help="a run, an entry or an event (default: what this machine last reported)",
    )
    parser.add_argument(
        "--drop-events",
        action="store_true",
        help="also forget the statements that the run filed, and list them",
    )
    parser.add_argument("--dry-run", action="store_true", help="show what would change, and change nothing")
    parser.runs(
        _undo, "dreamfold undo", "dreamfold undo 7f3k2q9x", "dreamfold undo 12-3fa9c01e --drop-events"
    )


def _undo(home: Home, arguments: Arguments) -> None:
    options = {"drop_events": arguments.drop_events, "dry_run": arguments.dry_run}
    undone = undo(home, arguments.id.strip(), caller=calling(home, arguments), **options)
    show_corrected(
        arguments, undone._replace(message="Dry run, nothing was changed.") if arguments.dry_run else undone
    )
