"""The actions with which an agent looks into the memory and keeps it true."""

import json
from collections.abc import Sequence
from typing import Annotated, Literal

from ...memory.events.caller import require_on
from ...memory.wording import count, shorten
from . import Call, Shown

_MOST_QUESTIONS = 10
_MOST_STALE = 30
_MOST_CHANGES = 6


def explain(call: Call, id: Annotated[str, "an entry's or an event's"]) -> Shown:
    """Why an entry is believed: who recorded it and when, what it replaced, and what replaced it."""
    from ...jobs.explain import why

    explanation = why(call.home, id)
    return Shown(value := explanation.as_json(), _json(value), result=explanation)


def review(call: Call) -> Shown:
    """The questions that the daily dream would not decide alone, the most useful first."""
    from ...jobs.review import review

    questions = review(call.home)
    value = [asked.as_json() for asked in questions]
    text = (
        _json({"open": len(value), "questions": value[:_MOST_QUESTIONS]}) if value else "No open questions."
    )
    return Shown(value, text, result=questions)


def answer(
    call: Call,
    id: Annotated[str, "the question's"],
    choice: Annotated[
        Literal["same", "update", "distinct", "accept", "reject"],
        "update: the later entry replaces the earlier",
    ],
    *,
    if_version: Annotated[str, "refuse if the question no longer has this `version` of `review --json`"] = "",
) -> Shown:
    """Settle a question or a doubtful pair. Check the code rather than guess."""
    from ...jobs.answer import answer

    corrected = answer(call.home, id, choice, caller=call.caller, expected=if_version)
    text = corrected.message or f"Answered: {corrected.report.summary}"
    return Shown(corrected.as_json(), text, corrected.warnings, corrected)


def worksheet(
    call: Call,
    *,
    answer: Annotated[str | None, "the answer to apply, as JSON"] = None,
    all_projects: Annotated[bool, "cover every project that is not private"] = False,
    dream: Annotated[bool, "first file the statements that wait for a dream"] = False,
    again: Annotated[bool, "first count every entry as unread"] = False,
    budget: Annotated[int | None, "most tokens (default: 16,000)"] = None,
) -> Shown:
    """Get the next notes to tidy, with instructions, or give the answer to them as JSON."""
    from ...jobs.dream import dream as run_dream
    from ...jobs.worksheet.sheet import next_worksheet, read_again

    require_on(call.home, call.caller)
    if answer is not None:
        return _answer_worksheet(call, answer)
    said, warnings = [], []
    if dream:
        dreamed = run_dream(call.home, use_judge=False)
        said += [f"The dream filed {dreamed.report.summary}"] if dreamed.report.counts["events"] else []
        warnings += dreamed.warnings
    if again:
        read_again(call.home, call.caller, all_projects=all_projects)
    sheet = next_worksheet(call.home, call.caller, all_projects=all_projects, budget=budget)
    said += [sheet.instructions, sheet.contents()] if sheet else ["Nothing is unread."]
    return Shown(sheet and sheet.as_json(), "\n".join(said), warnings)


def _answer_worksheet(call: Call, answer: str) -> Shown:
    from ...jobs.worksheet.answer import read_answer
    from ...jobs.worksheet.applying import apply_answer

    done = apply_answer(call.home, read_answer(answer), caller=call.caller)
    if not done.report.run:
        return Shown(
            done.as_json(), "This answer has been applied before, so nothing changed.", done.warnings
        )
    tally = f"Applied {done.applied:,} and refused {len(done.refused):,}."
    text = f"{done.report.markdown(_MOST_CHANGES)}\n{tally} `dreamfold undo {done.report.run}` takes it back."
    return Shown(done.as_json(), text, done.warnings)


def check(
    call: Call, *, confirm: Annotated[Sequence[str], "the id of a stale entry that is still true"] = ()
) -> Shown:
    """Hold this project's entries against the code, and list those that have gone stale."""
    from ...jobs.check import check
    from ...jobs.check import confirm as confirm_entries

    if confirm:
        views = confirm_entries(call.home, list(confirm), call.caller)
        return Shown([view.as_json() for view in views], f"Confirmed {count(len(views), 'entry')}.")
    results = check(call.home, call.caller)
    stale = [
        f"- {shorten(one.text, 200)} [{one.id}]\n  {one.reason}" for one in results if one.state == "stale"
    ]
    holding = sum(one.state == "holds" for one in results)
    summary = f"{len(stale):,} stale, {holding:,} holding, {len(results) - len(stale) - holding:,} unknown."
    advice = ["Confirm each, or record what is true now with `supersedes`."] if stale else []
    return Shown([one.as_json() for one in results], "\n".join([*stale[:_MOST_STALE], summary, *advice]))


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
