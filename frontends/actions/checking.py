"""`check`: compare entries or a memory file with the code, or confirm stale entries."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from ...memory.anchors.anchor import HOLDS, NO_ANCHORS, NOT_FOUND, STALE, UNKNOWN, confirm_command
from ...memory.errors import InputError
from ...memory.files import printable
from ...memory.wording import count, shorten
from . import TOOL_PROJECT, Call, Cli, Option, Result, action

_WIDTH = 200
_MOST_STALE_FOR_TOOL = 30
_NOT_FOUND = "a name was not found in the code; --json says which"
_WHAT_TO_DO = f"""\
Still true:  {confirm_command()}
Changed:     dreamfold remember "..." --supersedes ID
Obsolete:    dreamfold forget ID"""


@action(
    "check",
    "",
    "--file CLAUDE.md --strict",
    "--confirm 7k2m9x4q",
    tool=[Option("confirm", Sequence[str], "the id of a stale entry that is still true"), TOOL_PROJECT],
)
def check(
    call: Call,
    *,
    project: Annotated[str, "the project (default: the working directory's)", Cli(exclusive=True)] = "",
    file: Annotated[
        Sequence[str],
        "check a memory file such as CLAUDE.md instead of the entries; works without a home",
        Cli("PATH", nargs="+", exclusive=True),
    ] = (),
    confirm: Annotated[
        Sequence[str], "confirm that stale entries are still true", Cli("ID", nargs="+", exclusive=True)
    ] = (),
    strict: Annotated[bool, "exit 1 if anything is stale, or a file could not be checked"] = False,
) -> Result:
    """Check this project's entries against the code, and list the stale ones."""
    if confirm:
        if strict:
            raise InputError("--strict cannot be used with --confirm")
        return _confirm(call, project, confirm)
    result = _check_files(call, file) if file else _check_entries(call, project)
    return result._replace(failed=result.failed and strict)


def _check_entries(call: Call, project: str) -> Result:
    from ...jobs.check import check

    caller = call.caller(project)
    results = check(call.home, caller)
    stale = [
        f"{shorten(one.text, _WIDTH)} [{one.id}]\n  {one.reason}" for one in results if one.state == STALE
    ]
    if call.is_tool:
        holding = sum(one.state == HOLDS for one in results)
        counts = f"{len(stale):,} stale, {holding:,} valid, {len(results) - len(stale) - holding:,} unknown."
        advice = ["Confirm each, or record what is true now with `supersedes`."] if stale else []
        text = "\n".join([*(f"- {one}" for one in stale[:_MOST_STALE_FOR_TOOL]), counts, *advice])
    else:
        subject = f"{count(len(results), 'entry')} of {caller.project}"
        summary = _summary(subject, [(one.state, one.reason) for one in results])
        text = "\n\n".join([*stale, summary, *([_WHAT_TO_DO] if stale else [])])
    return Result([one.as_json() for one in results], text, failed=bool(stale))


def _check_files(call: Call, paths: Sequence[str]) -> Result:
    from ...jobs.check.file import check_files

    files = check_files([Path(path) for path in paths])
    call.warn([warning for file in files.values() for warning in file.warnings])
    lines = [line for file in files.values() for line in file.lines]
    stale = [
        f"{line.file}:{line.line}: {line.reason}\n  {printable(shorten(line.text, _WIDTH))}"
        for line in lines
        if line.state == STALE
    ]
    summaries = (
        _summary(
            f"{count(len(file.lines), 'statement')} in {path}",
            [(line.state, line.reason) for line in file.lines],
        )
        for path, file in files.items()
    )
    failed = bool(stale) or any(file.obstacle for file in files.values())
    return Result([line.as_json() for line in lines], "\n\n".join([*stale, "\n".join(summaries)]), failed)


def _confirm(call: Call, project: str, ids: Sequence[str]) -> Result:
    from ...jobs.check import confirm

    _, views = confirm(call.home, list(ids), call.caller(project))
    if call.is_tool:
        text = f"Confirmed {count(len(views), 'entry')}."
    else:
        text = "\n".join(f"Confirmed: {shorten(view.text, _WIDTH)} [{view.id}]" for view in views)
    return Result([view.as_json() for view in views], text)


def _summary(subject: str, results: Sequence[tuple[str, str]]) -> str:
    """Summarize (state, reason) pairs as counts, with a line for each reason why a state is unknown."""
    states = Counter(state for state, _ in results)
    reasons = (reason for state, reason in results if state == UNKNOWN)
    unknown = Counter(_NOT_FOUND if reason.startswith(NOT_FOUND) else reason for reason in reasons)
    unanchored = unknown.pop(NO_ANCHORS, 0)
    counts = f"{states[STALE]:,} stale, {states[HOLDS]:,} valid, {unanchored:,} with no code reference"
    return "\n".join(
        [f"{subject}: {counts}.", *(f"  {n:,} unknown: {reason}." for reason, n in unknown.most_common())]
    )
