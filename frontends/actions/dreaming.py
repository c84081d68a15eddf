"""`dream`, `report` and `worksheet`."""

import json
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from ...jobs.dream import dream as run_dream
from ...jobs.report import Report, all_reports
from ...jobs.report import report as report_of
from ...memory import clock, limits
from ...memory.events.caller import Caller, require_on
from ...memory.files import decode
from . import TOOL_PROJECT, Call, Cli, Option, Result, action

_DREAM_LINES_SHOWN = 8
_WORKSHEET_LINES_SHOWN = 6
_TOOL_WORKSHEET_TOKENS = 7000
"""The size limit of a worksheet sent over MCP. Runtimes truncate longer tool results."""


@action("dream", "", "--dry-run")
def dream(
    call: Call,
    *,
    dry_run: Annotated[bool, "show the changes as a diff without applying them"] = False,
    now: Annotated[str, "use this as the current time", Cli("TIME")] = "",
) -> Result:
    dreamed = run_dream(call.home, dry_run=dry_run, now=now and clock.parse(now), progress=call.progress)
    call.warn(dreamed.warnings)
    report, value = dreamed.report, dreamed.as_json()
    if dry_run:
        diff = "\n".join(line for file, versions in dreamed.files.items() for line in _diff(file, *versions))
        text = f"{diff}\n\nDry run, nothing was changed. {report.summary}".lstrip()
        return Result(value | {"diff": diff}, text)
    if not report.run:
        return Result(value, "Nothing new to dream about.")
    parts = []
    if report.hand_edits:
        parts.append(_run_text(report.hand_edits, f"dreamfold undo {report.hand_edits.run}", []))
    for run in (report._replace(later=()), *report.later):
        undo = f"dreamfold undo {run.run}" if report.later else "dreamfold undo"
        parts.append(_run_text(run, undo, dreamed.warnings))
    return Result(value, "\n\n".join(parts))


@action("report", "", "--all", "12-3fa9c01e")
def report(
    call: Call,
    run: Annotated[str, "default: the last day's dreams"] = "",
    *,
    all: Annotated[bool, "list every run, one per line"] = False,
) -> Result:
    if all:
        reports = all_reports(call.home)
        lines = [
            f"{one.run:>14}  {one.at[:10]}  {one.command} on {one.machine}: {one.summary}" for one in reports
        ]
        return Result([one.as_json() for one in reports], "\n".join(lines) or "There has been no run yet.")
    if found := report_of(call.home, run):
        return Result(found.as_json(), found.markdown())
    return Result({"run": None}, "There has been no dream yet. Run `dreamfold dream`.")


@action(
    "worksheet",
    "--json",
    """--answer '{"worksheet": "5k0c8w2hx7ab", "junk": ["7f3k2q9x"]}'""",
    "--answer - < answer.json",
    description=(
        "Print the next entries that no language model has read, with instructions, or apply an answer.\n"
        "With - as the answer, it is read from stdin.\n"
        "In a project's folder it covers that project and the org; elsewhere, all but private projects."
    ),
    tool=[Option("answer", str | dict[str, Any]), "all_projects", "dream", TOOL_PROJECT],
)
def worksheet(
    call: Call,
    *,
    answer: Annotated[
        str | Mapping[str, object] | None,
        "the answer to apply, as JSON",
        Cli("JSON", stdin_bytes=limits.ANSWER_BYTES),
    ] = None,
    all_projects: Annotated[bool, "cover every project that is not private"] = False,
    dream: Annotated[bool, "first run a dream on the pending statements"] = False,
    again: Annotated[bool, "first mark every entry as unread"] = False,
    budget: Annotated[int | None, "token limit (default: 16,000)", Cli("TOKENS")] = None,
    project: Annotated[str, "only this project"] = "",
) -> Result:
    """Get the next notes to tidy, with instructions, or give the answer to them as JSON."""
    from ...jobs.worksheet.sheet import next_worksheet, read_again

    caller = call.caller(project)
    require_on(call.home, caller)
    if answer is not None:
        return _apply_answer(call, caller, answer if isinstance(answer, str) else json.dumps(dict(answer)))
    lines = []
    if dream:
        dreamed = run_dream(call.home, use_judge=False)
        call.warn(dreamed.warnings)
        if dreamed.report.counts["events"]:
            lines.append(f"Dream: {dreamed.report.summary}")
    if again:
        read_again(call.home, caller, all_projects=all_projects)
    if call.is_tool:
        budget = _TOOL_WORKSHEET_TOKENS
    sheet = next_worksheet(call.home, caller, all_projects=all_projects, budget=budget)
    lines += [sheet.instructions, sheet.contents()] if sheet else ["Nothing is unread."]
    return Result(sheet and sheet.as_json(), "\n".join(lines))


def _apply_answer(call: Call, caller: Caller, answer: str) -> Result:
    from ...jobs.worksheet.answer import read_answer
    from ...jobs.worksheet.applying import apply_answer

    done = apply_answer(call.home, read_answer(answer), caller=caller)
    call.warn(done.warnings)
    if not done.report.run:
        return Result(done.as_json(), "This answer has been applied before, so nothing changed.")
    changes = done.report.markdown(_WORKSHEET_LINES_SHOWN)
    tally = f"Applied {done.applied:,} and refused {len(done.refused):,}."
    return Result(done.as_json(), f"{changes}\n{tally} `dreamfold undo {done.report.run}` reverts it.")


def _run_text(report: Report, undo: str, warnings: list[str]) -> str:
    """Format a run's report and the commands to run next. Notes that repeat `warnings` are left out."""
    notes = [note for note in report.notes if note not in warnings]
    hints = [f"`dreamfold report {report.run}` shows the details"]
    if report.can_be_undone:
        has_new_lines = any(line.action in ("added", "written") for line in report.lines)
        hints.append(f"`{undo}` reverts it{', and keeps the new statements' if has_new_lines else ''}")
    if report.counts["questions"]:
        hints.append("`dreamfold review` lists the questions")
    return f"{report._replace(notes=notes).markdown(_DREAM_LINES_SHOWN)}\n{'; '.join(hints)}."


def _diff(file: str, before: bytes | None, after: bytes | None) -> Iterator[str]:
    from difflib import unified_diff

    old, new = (decode(data or b"").splitlines() for data in (before, after))
    return unified_diff(old, new, file, file, n=1, lineterm="")
