"""`answer`, `decide`, `edit`, `promote`, `forget`, `bring-back` and `undo`."""

import os
import sys
from typing import Annotated, Any, Literal

from ...jobs import answer as answering
from ...jobs import correct
from ...jobs import undo as undoing
from ...jobs.correct.purge import Copy, Purged, copies_of, purge, version_of
from ...memory.attributes import EDITABLE_KEYS
from ...memory.errors import InputError
from ...memory.wording import count, shorten
from . import Call, Cli, Option, Result, action
from .recording import ITEM_OPTIONS

QuestionId = Annotated[str, "ids separated by spaces, or `all` for every candidate", Cli("ID", nargs="+")]
OfProject = Annotated[str, "with `all`: only this project's candidates"]
Choice = Annotated[
    Literal["same", "update", "distinct", "accept", "reject", "merged", "dropped"],
    "update: the later entry replaces the earlier",
]
IfVersion = Annotated[str, "fail if the question's `version` in `review --json` is no longer this"]

_OPPOSITES = {"this_machine": "--every-machine", "pin": "--unpin"}
_LINES_SHOWN = 8
_COPY_WIDTH = 160
_IN_HISTORY = """Your other machines erase it at their next sync.
If it was ever synced, git history still contains it, on the remote and in each home's .dreamfold/git.
To clear that, run `dreamfold sync --restart-history`. A git host may keep old commits for a while,
so change any secret that was in it."""


def _editable(key: str) -> Option:
    """Adapt `remember`'s option `key` for `edit`. A boolean gains an opposite flag, such as `--unpin`."""
    option = ITEM_OPTIONS[key]._replace(default=None)
    if option.type is not bool:
        return option
    opposite = _OPPOSITES.get(key, f"--no-{key.replace('_', '-')}")
    return option._replace(cli=option.cli._replace(opposite=opposite))


@action("answer", "2x9dk4mq update", "all accept --project shop", tool=["id", "choice"])
def answer(
    call: Call, id: QuestionId, choice: Choice, *, project: OfProject = "", if_version: IfVersion = ""
) -> Result:
    """Resolve a question or a pair in doubt. Check the code; do not guess."""
    corrected = answering.answer(call.home, id, choice, caller=call.caller(project), expected=if_version)
    result = _corrected(call, corrected)
    if call.is_tool:
        return result._replace(text=corrected.message or f"Done: {corrected.report.summary}")
    return result


@action("decide", "2x9dk4mq accept", "5k0c8w2hx7ab 7f3k2q9xm4cd reject", "all accept --project shop")
def decide(
    call: Call, id: QuestionId, choice: Choice, *, project: OfProject = "", if_version: IfVersion = ""
) -> Result:
    decided = answering.decide(call.home, id, choice, caller=call.caller(project), expected=if_version)
    return _corrected(call, decided)


@action(
    "edit",
    '7f3k2q9x "The dev server listens on port 7300."',
    "7f3k2q9x --path 'web/**' --until ''",
    "7f3k2q9x --guard 'git push --force' --block",
    description="Reword an entry, or change where it applies. Omitted fields are kept; '' clears a field.",
    more_options=[_editable(key) for key in (*EDITABLE_KEYS, "topic")],
)
def edit(
    call: Call,
    id: str,
    text: Annotated[str | None, "the new wording"] = None,
    *,
    why: Annotated[str | None, "a new reason"] = None,
    **attributes: Any,
) -> Result:
    if text is None and why is None and not attributes:
        raise InputError("there is nothing to change", "give the new TEXT, or see `dreamfold edit --help`")
    edited = correct.edit(call.home, id, text, why=why, attributes=attributes, caller=call.caller())
    return _corrected(call, edited)


@action("promote", "7f3k2q9x")
def promote(call: Call, id: str) -> Result:
    return _corrected(call, correct.promote(call.home, id, caller=call.caller()))


@action("forget", "7f3k2q9x", "7f3k2q9x --purge --dry-run")
def forget(
    call: Call,
    id: str,
    *,
    purge: Annotated[
        bool,
        "permanently erase it, its copies and its earlier values on every machine; "
        "at a terminal it asks before erasing several copies, and without a terminal it does not ask",
    ] = False,
    dry_run: Annotated[bool, "with --purge: list the copies, and erase nothing"] = False,
    yes: Annotated[
        bool, "with --purge: do not ask for confirmation (without a terminal it never asks)"
    ] = False,
) -> Result:
    if purge:
        return _purge(call, id, dry_run=dry_run, yes=yes)
    if dry_run:
        raise InputError("--dry-run needs --purge", "without --purge, forget can be undone")
    return _corrected(call, correct.forget(call.home, id, caller=call.caller()))


@action("bring-back", "7f3k2q9x")
def bring_back(call: Call, id: Annotated[str, "an entry or event id, from `dreamfold list --all`"]) -> Result:
    return _corrected(call, undoing.bring_back(call.home, id, caller=call.caller()))


@action(
    "undo",
    "",
    "7f3k2q9x",
    "12-3fa9c01e --drop-events",
    description="Undo a run, or the last change to an entry. Recorded statements are kept.",
)
def undo(
    call: Call,
    id: Annotated[str, "a run, an entry or an event (default: the last run reported on this machine)"] = "",
    *,
    drop_events: Annotated[bool, "also forget the statements that the run added, and list them"] = False,
    dry_run: Annotated[bool, "show what would change, and change nothing"] = False,
) -> Result:
    undone = undoing.undo(
        call.home, id.strip(), caller=call.caller(), drop_events=drop_events, dry_run=dry_run
    )
    return _corrected(call, undone._replace(message="Dry run, nothing was changed.") if dry_run else undone)


def _corrected(call: Call, corrected: correct.Corrected) -> Result:
    call.warn(corrected.warnings)
    # If statements were dropped, show the whole report so that each of them is named.
    most = None if corrected.dropped else _LINES_SHOWN
    report = corrected.report.markdown(most) if corrected.report.lines else ""
    text = "\n".join(filter(None, (report, corrected.message)))
    return Result(corrected.as_json(), text or ("Done." if corrected.report.run else "Nothing to change."))


def _purge(call: Call, id: str, *, dry_run: bool, yes: bool) -> Result:
    copies = copies_of(call.home, id)
    listing = (
        "\n".join(["The purge erases:", *map(_copy_text, copies)]) if copies else "It is already erased."
    )
    if dry_run:
        value = {"copies": [copy._asdict() for copy in copies]}
        return Result(value, f"{listing}\nDry run, nothing was erased.")
    if not call.wants_json:
        print(listing, flush=True)
        if len(copies) > 1 and not yes and _was_typed():
            call.progress("Erase all of these? This cannot be undone. [y/N]")
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise InputError("nothing was erased")
    purged = purge(call.home, id, expected=version_of(copies), caller=call.caller())
    call.warn(purged.corrected.warnings)
    text = _purge_text(purged)
    return Result(purged.as_json() | {"message": text}, text)


def _copy_text(copy: Copy) -> str:
    about = [
        copy.role,
        copy.project or "org",
        copy.status,
        count(copy.events, "event") if copy.events else "",
    ]
    lines = [f"  {shorten(copy.text, _COPY_WIDTH)} [{copy.id}]", f"    ({'; '.join(filter(None, about))})"]
    return "\n".join([*lines, *(f"    was: {shorten(text, _COPY_WIDTH)}" for text in copy.earlier_wordings)])


def _was_typed() -> bool:
    """Return whether a person typed this command, rather than a script running it."""
    # An interactive shell starts each command in a new process group; a script does not.
    return sys.stdin.isatty() and sys.stdout.isatty() and os.getpid() == os.getpgrp() != os.getsid(0)


def _purge_text(purged: Purged) -> str:
    lines = []
    if purged.copies:
        lines.append(f"Erased {count(len(purged.copies), 'copy', 'copies')}. This cannot be undone.")
    if purged.remains:
        lines += [
            "Parts of its text remain:",
            *(f"  {one.place}: {one.note}" for one in purged.remains),
        ]
    elif purged.copies:
        lines.append("A search of every file in this home found no more copies.")
    lines.append(_IN_HISTORY if purged.may_be_in_history else "It was never synced, so no remote has it.")
    return "\n".join(lines)
