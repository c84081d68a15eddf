"""`check`: entries or a memory file against the code, and confirming a stale entry."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ....jobs.check import check
from ....memory.anchors.anchor import HOLDS, NO_ANCHORS, STALE, UNKNOWN, confirm_command
from ....memory.errors import InputError
from ....memory.files import printable
from ....memory.home import Home
from ....memory.wording import count, shorten
from ..actions import calling
from ..output import show
from ..parser import Arguments, Parser

_WIDTH = 200
_WHAT_TO_DO = f"""\
Still true:  {confirm_command()}
Changed:     dreamfold remember "..." --supersedes ID
Over:        dreamfold forget ID"""


def check_command(parser: Parser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--project", metavar="P", help="the project (default: the working directory's)")
    what.add_argument(
        "--file",
        metavar="PATH",
        nargs="+",
        action="extend",
        type=Path,
        help="check a memory file such as CLAUDE.md in place of the entries; needs no home",
    )
    what.add_argument(
        "--confirm", metavar="ID", nargs="+", action="extend", help="say that stale entries are still true"
    )
    parser.add_argument(
        "--strict", action="store_true", help="exit 1 if anything is stale, or a file could not be checked"
    )
    parser.runs(
        _check,
        "dreamfold check",
        "dreamfold check --file CLAUDE.md --strict",
        confirm_command("7k2m9x4q"),
    )


def _check(home: Home, arguments: Arguments) -> int:
    if arguments.confirm:
        if arguments.strict:
            raise InputError("--strict does not go with --confirm")
        return _confirm(home, arguments)
    has_failed = _check_files(arguments) if arguments.file else _check_entries(home, arguments)
    return int(has_failed and arguments.strict)


def _check_entries(home: Home, arguments: Arguments) -> bool:
    caller = calling(home, arguments)
    results = check(home, caller)
    stale = [
        f"{shorten(one.text, _WIDTH)} [{one.id}]\n  {one.reason}" for one in results if one.state == STALE
    ]
    summary = _summary(count(len(results), "entry") + f" of {caller.project}", [one[1:3] for one in results])
    parts = [*stale, summary, *([_WHAT_TO_DO] if stale else [])]
    show(arguments, [one.as_json() for one in results], "\n\n".join(parts))
    return bool(stale)


def _check_files(arguments: Arguments) -> bool:
    from ....jobs.check.file import check_files

    files = check_files(arguments.file)
    lines = [line for file in files.values() for line in file.lines]
    stale = [
        f"{line.file}:{line.line}: {line.reason}\n  {printable(shorten(line.text, _WIDTH))}"
        for line in lines
        if line.state == STALE
    ]
    summaries = (
        _summary(f"{count(len(file.lines), 'statement')} in {path}", [line[2:4] for line in file.lines])
        for path, file in files.items()
    )
    show(arguments, [line.as_json() for line in lines], "\n\n".join([*stale, "\n".join(summaries)]))
    return bool(stale) or any(file.obstacle for file in files.values())


def _confirm(home: Home, arguments: Arguments) -> int:
    from ....jobs.check import confirm

    views = confirm(home, arguments.confirm, calling(home, arguments))
    text = "\n".join(f"Confirmed: {shorten(view.text, _WIDTH)} [{view.id}]" for view in views)
    show(arguments, [view.as_json() for view in views], text)
    return 0


def _summary(subject: str, results: Sequence[tuple[str, str]]) -> str:
    """The counts, from each result's state and reason."""
    states = Counter(state for state, _ in results)
    unknown = Counter(reason for state, reason in results if state == UNKNOWN)
    unanchored = unknown.pop(NO_ANCHORS, 0)
    counts = f"{states[STALE]:,} stale, {states[HOLDS]:,} holding, {unanchored:,} naming nothing in the code"
    return "\n".join(
        [f"{subject}: {counts}.", *(f"  {n:,} unknown: {reason}." for reason, n in unknown.most_common())]
    )
