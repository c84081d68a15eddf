"""`dream`, `report` and `worksheet`."""

import sys
from collections.abc import Iterator

from ....jobs.dream import dream
from ....jobs.report import Report, all_reports
from ....jobs.report import report as report_of
from ....memory import clock, limits
from ....memory.files import decode
from ....memory.home import Home
from ...actions import curating
from ...signatures import options_of
from ..actions import act, add_options
from ..output import progress, show, warn
from ..parser import Arguments, Parser

_LINES_SHOWN = 8


def dream_command(parser: Parser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="show the changes as a diff, and make none")
    parser.add_argument("--now", metavar="TIME", help="dream as if it were that time")
    parser.runs(_dream, "dreamfold dream", "dreamfold dream --dry-run")


def _dream(home: Home, arguments: Arguments) -> None:
    now = clock.parse(arguments.now) if arguments.now else ""
    dreamed = dream(home, dry_run=arguments.dry_run, now=now, progress=progress)
    warn(dreamed.warnings)
    report, files, value = dreamed.report, dreamed.files, dreamed.as_json()
    if arguments.dry_run:
        diff = "\n".join(line for file, versions in files.items() for line in _diff(file, *versions))
        text = f"{diff}\n\nDry run, nothing was changed. {report.summary}".lstrip()
        show(arguments, value | {"diff": diff}, text)
    elif report.run and not arguments.json:
        if report.hand_edits:
            print(_told(report.hand_edits, f"dreamfold undo {report.hand_edits.run}", []), end="\n\n")
        runs = (report._replace(worksheets=()), *report.worksheets)
        undos = [f"dreamfold undo {one.run}" for one in runs] if report.worksheets else ["dreamfold undo"]
        print("\n\n".join(_told(*told, dreamed.warnings) for told in zip(runs, undos, strict=True)))
    else:
        show(arguments, value, "Nothing new to dream about.")


def _told(report: Report, undo: str, warnings: list[str]) -> str:
    notes = [note for note in report.notes if note not in warnings]
    hints = [f"`dreamfold report {report.run}` has it all"]
    if report.can_be_undone:
        has_new_lines = any(line.action in ("added", "written") for line in report.lines)
        hints.append(f"`{undo}` takes it back{', and keeps the new statements' if has_new_lines else ''}")
    if report.counts["questions"]:
        hints.append("`dreamfold review` has the questions")
    return f"{report._replace(notes=notes).markdown(_LINES_SHOWN)}\n{'; '.join(hints)}."


def _diff(file: str, before: bytes | None, after: bytes | None) -> Iterator[str]:
    from difflib import unified_diff

    old, new = (decode(data or b"").splitlines() for data in (before, after))
    return unified_diff(old, new, file, file, n=1, lineterm="")


def report_command(parser: Parser) -> None:
    parser.add_argument("run", nargs="?", default="", metavar="RUN", help="default: the last dream")
    parser.add_argument("--all", action="store_true", help="list every run, one to a line")
    parser.runs(_report, "dreamfold report", "dreamfold report --all", "dreamfold report 12-3fa9c01e")


def _report(home: Home, arguments: Arguments) -> None:
    if arguments.all:
        reports = all_reports(home)
        lines = [
            f"{one.run:>14}  {one.at[:10]}  {one.command} on {one.machine}: {one.summary}" for one in reports
        ]
        show(arguments, [one.as_json() for one in reports], "\n".join(lines) or "There has been no run yet.")
    elif found := report_of(home, arguments.run):
        show(arguments, found.as_json(), found.markdown())
    else:
        show(arguments, {"run": None}, "There has been no dream yet. Run `dreamfold dream`.")


# `worksheet`.


def worksheet_command(parser: Parser) -> None:
    parser.description = (
        "Print the next entries that no language model has read, with instructions, or apply an answer.\n"
        "With - as the answer, it is read from stdin.\n"
        "In a project's folder it covers that project and the org; elsewhere, all but private projects."
    )
    add_options(parser, options_of(curating.worksheet))
    parser.add_argument("--project", metavar="P", help="only this project")
    parser.runs(
        _worksheet,
        "dreamfold worksheet --json",
        """dreamfold worksheet --answer '{"worksheet": "5k0c8w2hx7ab", "junk": ["7f3k2q9x"]}'""",
        "dreamfold worksheet --answer - < answer.json",
    )


def _worksheet(home: Home, arguments: Arguments) -> None:
    if arguments.answer == "-":
        arguments.answer = decode(sys.stdin.buffer.read(limits.ANSWER_BYTES + 1))
    shown = act(curating.worksheet, home, arguments)
    show(arguments, shown.value, shown.text)
