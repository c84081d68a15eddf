"""`list`, `why` and `review`: showing entries and the open questions about them."""

import json
from itertools import groupby
from typing import Annotated

from ...jobs.explain import Explanation, FieldChange, list_entries, why
from ...jobs.report import describe_ruling
from ...jobs.review import Asked
from ...jobs.review import review as open_questions
from ...memory import clock
from ...memory.anchors.anchor import confirm_command, in_code
from ...memory.attributes import BY_MODEL
from ...memory.errors import InputError
from ...memory.events.event import check_kind
from ...memory.index.view import Doubt, View
from ...memory.lines import DATED_KINDS, compose
from ...memory.ranks import AGENT, JUDGE, PERSON
from ...memory.recall.guarding import GuardUse
from ...memory.shown import note_shown
from ...memory.wording import count
from . import Call, Cli, Result, action

_MOST_ENTRIES = 10
_MOST_QUESTIONS_FOR_TOOL = 10
_MOST_RECEIPTS = 5
_DECIDED = {PERSON: "by a person", AGENT: "by an agent", JUDGE: "by the judge"}
_IF_STALE = (
    f"Stale, but still true: `{confirm_command()}`. "
    "Changed: `dreamfold edit ID TEXT`. Obsolete: `dreamfold forget ID`."
)


@action("list", "--project shop", "--org --kind rule --as-of 2026-11-01")
def list_all(
    call: Call,
    *,
    project: Annotated[str, "one project (default: every layer)", Cli(exclusive=True)] = "",
    org: Annotated[bool, "only the org layer", Cli(exclusive=True)] = False,
    kind: Annotated[str, "only entries of this kind"] = "",
    all: Annotated[bool, "include entries that are no longer active"] = False,
    as_of: Annotated[str, "list the entries as they were at this time", Cli("TIME")] = "",
) -> Result:
    layers = [call.layer(project)] if project else [None] if org else None
    kind = kind and check_kind(kind)
    as_of = as_of and clock.parse(as_of, end_of_day=True)
    # Round up to the end of the second, so that a time copied from a report includes that report's run.
    as_of = as_of.replace(".000000Z", ".999999Z")
    views = list_entries(call.home, layers, kind=kind, everything=all, as_of=as_of)
    lines = []
    for layer, group in groupby(views, lambda view: view.project):
        lines += ["", layer or "org"]
        for view in group:
            status = "" if view.status == "active" else view.status
            seen = f"seen {view.seen}×" if view.seen > 1 else ""
            lines.append(f"  {view.id:<8}  {view.kind:<8}  {_line(view, status, seen)}")
            lines += [f"{'':22}{_doubt_text(view, doubt)}" for doubt in view.doubts]
    lines += ["", _IF_STALE] if any(view.stale for view in views) else []
    empty = 'No entries. Record one with `dreamfold remember "..."`.'
    return Result([view.as_json() for view in views], "\n".join(lines[1:]) or empty)


@action("why", "7f3k2q9x", tool=["id"])
def explain(call: Call, id: Annotated[str, "an entry or event id"]) -> Result:
    """Show an entry's history: who recorded it and when, what it replaced, and what replaced it."""
    explanation = why(call.home.require(), id)
    if explanation.entry.project in call.hidden:
        raise InputError(f"{id} belongs to a project that is private or switched off")
    value = explanation.as_json()
    return Result(value, _compact_json(value) if call.is_tool else _explanation_text(explanation))


@action("review", "")
def review(call: Call) -> Result:
    """List the questions that the daily dream left open, most useful first."""
    is_agent = call.caller().rank != PERSON
    questions = [
        asked
        for asked in open_questions(call.home)
        if not any(view.project in call.hidden for view in asked.entries)
    ]
    value = [asked.as_json() for asked in questions]
    if not questions:
        return Result(value, "No open questions.")
    shown = questions[:_MOST_QUESTIONS_FOR_TOOL] if call.is_tool else questions
    if not call.wants_json:
        note_shown(call.home.local, (one.id for one in shown if not (is_agent and one.needs_a_person)))
    if call.is_tool:
        return Result(value, _compact_json({"open": len(value), "questions": value[: len(shown)]}))
    # Neighbouring candidates with the same question are listed together.
    groups = groupby(questions, key=lambda asked: asked.question if asked.quote else asked.id)
    texts = [_question_text(list(group), is_agent) for _, group in groups]
    if sum(bool(asked.quote) for asked in questions) > 1:
        command = "dreamfold decide" if is_agent else "dreamfold answer"
        texts.append(f"For every candidate at once: `{command} all accept|reject [--project P]`.")
    return Result(value, "\n\n".join([f"{count(len(questions), 'open question')}.", *texts]))


def _compact_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _explanation_text(explanation: Explanation) -> str:
    entry = explanation.entry
    origin = "written by hand" if entry.by_hand else f"from {count(entry.seen, 'session')}"
    lines = [
        _line(entry),
        f"{entry.id}: {entry.status} {entry.kind} of {entry.project or 'the org'}, {origin}",
    ]
    lines += _section("Steps", entry.attributes.steps.splitlines())
    lines += _section("Topic", [entry.topic] if entry.topic else [])
    cues = [
        ", ".join(entry.attributes.cues),
        entry.model_cues and f"from a model: {', '.join(entry.model_cues)}",
    ]
    lines += _section("Cues", [line for line in cues if line])
    lines += _section("Guards", list(map(_guard_line, explanation.refusals)))
    lines += _section("Combined from", [f"{_line(one)} [{one.id}]" for one in explanation.originals])
    doubts = [(f"{doubt.text} [{doubt.id}]", _doubt_text(entry, doubt)) for doubt in entry.doubts]
    lines += _section("In doubt", [line for pair in doubts for line in pair])
    on_branches = [f"on {one.attributes.branch}: {one.text} [{one.id}]" for one in explanation.outdated_by]
    lines += _section("The branch", [": ".join(explanation.branch_work)] if explanation.branch_work else [])
    lines += _section("Outdated", on_branches)
    lines += _section("The code", _check_lines(explanation))
    lines += _section("Given to agents", _receipt_lines(explanation))
    lines += ["", "Evidence"] if explanation.evidence else []
    for item in explanation.evidence:
        notes = [
            item.agent,
            item.ref,
            "after receiving it from memory" if item.echo else "",
            f"event {item.event}",
        ]
        lines.append(f"  {_minute(item.at)}  {', '.join(filter(None, notes))}")
        lines += [f"      {item.text}"] if item.text not in ("", entry.text) else []
        if item.quote:
            label = "the user said" if item.quoted else "an unverified or unrelated quote"
            lines.append(f'      {label}: "{item.quote}"')
    lines += ["", "History"] if explanation.history else []
    for step in explanation.history:
        reason = f": {step.reason}" if step.reason else ""
        through = f"through {step.agent}" if step.agent and step.by == PERSON else step.agent
        who = "".join(f", {part}" for part in (_DECIDED.get(step.by), through) if part)
        lines.append(
            f"  {_minute(step.at)}  {step.entry} {step.what}{reason} (run {step.run} on {step.machine}{who})"
        )
        lines += [f"      {step.text}"] if step.text else []
        lines += [f"      {line}".rstrip() for change in step.changes for line in _change_lines(change)]
    return "\n".join(lines)


def _guard_line(use: GuardUse) -> str:
    if not use.last_fired:
        return f"{use.guard} (never fired on this machine)"
    return (
        f"{use.guard} (fired {count(use.fired, 'time')} on this machine, last at {_minute(use.last_fired)})"
    )


def _change_lines(change: FieldChange) -> list[str]:
    label = change.field.replace("_", " ")
    if "\n" in change.after:
        return [f"{label}:", *(f"  {line}" for line in change.after.splitlines())]
    return [f"{label}: {change.after or '(removed)'}"]


def _attribute_marks(view: View) -> list[str]:
    """Describe each attribute of an entry in a few words, for `list`, `why` and `review`."""
    attributes, proposers = view.attributes, list(filter(None, view.proposed_in or ()))
    marks = [
        attributes.until and f"until {clock.to_day(attributes.until)}",
        attributes.exception_to and f"exception to org entry {attributes.exception_to}",
        "pinned" if attributes.pinned else "",
        f"for {', '.join(attributes.paths)}" if attributes.paths else "",
        attributes.machine and f"only on the machine {attributes.machine}",
        attributes.branch and f"from the branch {attributes.branch}",
        BY_MODEL if view.is_by_model else "",
        f"guards {', '.join(f'`{guard}`' for guard in attributes.guards)}" if attributes.guards else "",
        "with steps" if attributes.steps else "",
        f"applies in {', '.join(proposers)}" if proposers else "",
        f"outdated on {', '.join(view.outdated_on)}" if view.outdated_on else "",
        view.stale and f"{view.stale_label}: {view.stale}",
    ]
    return list(filter(None, marks))


def _doubt_text(view: View, doubt: Doubt) -> str:
    command, later = "decide" if doubt.needs_a_person else "answer", doubt.id if doubt.is_later else view.id
    return (
        f"in doubt with {doubt.id}: `dreamfold {command} {doubt.question} same|update|distinct`"
        f" (update keeps only {later})"
    )


def _line(view: View, *notes: str) -> str:
    is_dated = view.kind in DATED_KINDS and not view.by_hand
    day = clock.to_day(view.first_seen) if is_dated else ""
    return compose(view.text, view.why, list(filter(None, (day, *_attribute_marks(view), *notes))))


def _check_lines(explanation: Explanation) -> list[str]:
    check = explanation.check
    if check is None or not (check.anchors or check.by != JUDGE):
        return []
    lines = []
    for anchor in in_code(check.anchors):
        place = "" if anchor.file in ("", anchor.name) else f" in {anchor.file}"
        lines.append(f"rests on `{anchor.name}`{place}{', changed since' if anchor.broken else ''}")
    verb = "checked" if check.by == JUDGE else f"confirmed {_DECIDED.get(check.by, '')}"
    lines.append(f"{verb} at commit {check.commit[:7]}" if check.commit else verb)
    if explanation.ruling:
        lines += [f"suspected because {check.stale}", describe_ruling(explanation.ruling)]
    return [*lines, _IF_STALE] if explanation.entry.stale else lines


def _receipt_lines(explanation: Explanation) -> list[str]:
    lines = [
        f"{_minute(one.at)}  session {one.session} of {one.agent or 'an agent'}, because {one.reason}"
        for one in explanation.given
    ]
    earlier = len(lines) - _MOST_RECEIPTS
    return [*lines[:_MOST_RECEIPTS], f"and {count(earlier, 'earlier time')}"] if earlier > 0 else lines


def _section(heading: str, lines: list[str]) -> list[str]:
    return ["", heading, *(f"  {line}".rstrip() for line in lines)] if lines else []


def _minute(time: str) -> str:
    return time[:16].replace("T", " ")


def _question_text(group: list[Asked], is_agent: bool) -> str:
    first = group[0]
    command = (
        "Ask your user, then: dreamfold decide" if is_agent and first.needs_a_person else "dreamfold answer"
    )
    how = f"  {command} {'ID...' if group[1:] else first.id} {'|'.join(first.answers)}"
    return "\n".join([first.question, *(line for asked in group for line in _question_lines(asked)), how])


def _question_lines(asked: Asked) -> list[str]:
    lines = []
    has_rival_steps = len(asked.entries) == 2 and len({view.attributes.steps for view in asked.entries}) == 2
    for view in asked.entries[:_MOST_ENTRIES]:
        steps = view.attributes.steps.splitlines() if has_rival_steps else []
        lines += [f"  {_question_entry(view)}", *(f"{'':14}{line}".rstrip() for line in steps)]
    if len(asked.entries) > _MOST_ENTRIES:
        lines.append(f"  and {len(asked.entries) - _MOST_ENTRIES} more")
    if (times := asked.support.conversations) > 1:
        projects = ", ".join(asked.support.projects)
        lines.append(f"{'':14}Typed in {times:,} conversations{projects and ' in '}{projects}")
    if asked.quote not in ("", asked.entries[0].text):
        lines.append(f'{"":14}Typed as: "{asked.quote}"')
    if asked.reason not in asked.question:
        lines.append(f"  ({asked.reason})")
    return lines


def _question_entry(view: View) -> str:
    why = f" Why: {view.why}" if view.why else ""
    notes = "; ".join(filter(None, ("from a person" if view.rank == PERSON else "", *_attribute_marks(view))))
    line = f"{clock.to_day(view.last_seen)}  {view.project or 'org'}: {view.text}{why}"
    return f"{line} ({notes}) [{view.id}]" if notes else f"{line} [{view.id}]"
