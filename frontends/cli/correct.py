"""`edit`, `promote`, `forget` and `undo`."""

from ...jobs.correct import Corrected, edit, forget, promote
from ...memory.home import Home
from .output import show, warn
from .parser import Arguments, Parser

_LINES_SHOWN = 8
_PURGED = "Erased from this home: the entry, its events and its words in the ledger. This cannot be undone."
_STILL_HELD = """Your other machines erase it at their next sync.
If it was ever synced, git history still holds it, on the remote and in each home's .dreamfold/git.
To clear that, run `dreamfold sync --restart-history`. A git host may keep old commits for a while,
so change any secret that was in it."""


def show_corrected(arguments: Arguments, corrected: Corrected) -> None:
    warn(corrected.warnings)
    report = corrected.report
    show(
        arguments, corrected.as_json(), report.markdown(_LINES_SHOWN) if report.run else "Nothing to change."
    )


def edit_command(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID")
    parser.add_argument("text", metavar="TEXT", help="the new wording")
    parser.add_argument("--why", metavar="W", help="a new reason (default: the old one stays)")
    parser.runs(
        lambda home, given: show_corrected(given, edit(home, given.id, given.text, why=given.why)),
        'dreamfold edit 7f3k2q9x "The dev server listens on port 7300."',
    )


def promote_command(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID")
    parser.runs(
        lambda home, given: show_corrected(given, promote(home, given.id)), "dreamfold promote 7f3k2q9x"
    )


def forget_command(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID")
    parser.add_argument(
        "--purge", action="store_true", help="erase its words too, on every machine, for good"
    )
    parser.runs(_forget, "dreamfold forget 7f3k2q9x", "dreamfold forget 7f3k2q9x --purge")


def _forget(home: Home, arguments: Arguments) -> None:
    corrected = forget(home, arguments.id, purge=arguments.purge)
    if not arguments.purge:
        show_corrected(arguments, corrected)
        return
    warn(corrected.warnings)
    has_remote = home.settings.remote or (home.local / "git").exists()
    text = f"{_PURGED}\n{_STILL_HELD if has_remote else 'It never synced, so no git history holds it.'}"
    show(arguments, corrected.as_json() | {"message": text}, text)


def undo_command(parser: Parser) -> None:
    parser.add_argument(
        "id",
        nargs="?",
        default="",
        metavar="ID",
        help="a run, an entry or an event (default: this machine's last run)",
    )
    parser.runs(_undo, "dreamfold undo", "dreamfold undo 12-3fa9c01e", "dreamfold undo 7f3k2q9x")


def _undo(home: Home, arguments: Arguments) -> None:
    from ...jobs.undo import undo

    show_corrected(arguments, undo(home, arguments.id.strip()))
