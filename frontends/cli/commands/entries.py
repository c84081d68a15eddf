"""`list`, `why`, `review`, `answer` and `decide`."""

from itertools import groupby

from ....jobs.explain import Explanation, list_entries
from ....jobs.review import Asked
from ....memory import clock
from ....memory.anchors.anchor import confirm_command, decode
from ....memory.attributes import BY_MODEL
from ....memory.events.event import check_kind
from ....memory.home import Home
from ....memory.index.view import Doubt, View
from ....memory.lines import DATED_KINDS, compose
from ....memory.ranks import AGENT, JUDGE, PERSON
from ....memory.wording import count
from ...actions import curating
from ...signatures import options_of
from ..actions import act, add_options, calling, chosen_layer
from ..output import show
from ..parser import Arguments, Parser

_MOST_RECEIPTS = 5
_DECIDED = {PERSON: "by a person", AGENT: "by an agent", JUDGE: "by the judge"}
_IF_STALE = (
    f"Stale, but still true: `{confirm_command()}`. "
    "Changed: `dreamfold edit ID TEXT`. Over: `dreamfold forget ID`."
)

_MOST_ENTRIES = 10


def list_command(parser: Parser) -> None:
    layer = parser.add_mutually_exclusive_group()
    layer.add_argument("--project", metavar="P", help="one project (default: every layer)")
    layer.add_argument("--org", action="store_true", help="the org layer")
    parser.add_argument("--kind", metavar="K", help="one kind")
    parser.add_argument("--all", action="store_true", help="also the entries that are no longer active")
    parser.add_argument("--as-of", metavar="TIME", help="the memory as it was then")
    parser.runs(_list, "dreamfold list --project shop", "dreamfold list --org --kind rule --as-of 2026-11-01")


def _list(home: Home, arguments: Arguments) -> None:
    layers = (
        [chosen_layer(home, arguments.project)] if arguments.project else [None] if arguments.org else None
    )
    kind = check_kind(arguments.kind) if arguments.kind else ""
    as_of = clock.parse(arguments.as_of, end_of_day=True) if arguments.as_of else ""
    # Times are shown to the second, so a time that was copied from a report must include that run.
    as_of = as_of.replace(".000000Z", ".999999Z")
    views = list_entries(home, layers, kind=kind, everything=arguments.all, as_of=as_of)
    lines = []
    for layer, group in groupby(views, lambda view: view.project):
        lines += ["", layer or "org"]
        for view in group:
            notes = ["" if view.status == "active" else view.status, f"seen {view.seen}×" * (view.seen > 1)]
            lines.append(f"  {view.id:<8}  {view.kind:<8}  {_line(view, *notes)}")
            lines += [f"{'':22}{doubt_told(view, doubt)}" for doubt in view.doubts]
    lines += ["", _IF_STALE] if any(view.stale for view in views) else []
    empty = 'No entries. Record one with `dreamfold remember "..."`.'
    show(arguments, [view.as_json() for view in views], "\n".join(lines[1:]) or empty)


def why_command(parser: Parser) -> None:
    add_options(parser, options_of(curating.explain))
    parser.runs(_why, "dreamfold why 7f3k2q9x")


def _why(home: Home, arguments: Arguments) -> None:
    shown = act(curating.explain, home, arguments)
    show(arguments, shown.value, _explanation_text(shown.result))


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
    lines += _section("Combined from", [f"{_line(one)} [{one.id}]" for one in explanation.originals])
    doubts = [(f"{doubt.text} [{doubt.id}]", doubt_told(entry, doubt)) for doubt in entry.doubts]
    lines += _section("In doubt", [line for pair in doubts for line in pair])
    on_branches = [f"on {one.attributes.branch}: {one.text} [{one.id}]" for one in explanation.outdated_by]
    lines += _section("Outdated", on_branches)
    lines += _section("The code", _check_told(explanation))
    lines += _section("Told to agents", _given_told(explanation))
    lines += ["", "Evidence"] if explanation.evidence else []
    for item in explanation.evidence:
        notes = [item.agent, item.ref, "after being told it" * item.echo, f"event {item.event}"]
        lines.append(f"  {_minute(item.at)}  {', '.join(filter(None, notes))}")
        lines += [f"      {item.text}"] if item.text not in ("", entry.text) else []
    lines += ["", "History"] if explanation.history else []
    for step in explanation.history:
        reason = f": {step.reason}" if step.reason else ""
        through = f"through {step.agent}" if step.agent and step.by == PERSON else step.agent
        who = "".join(f", {part}" for part in (_DECIDED.get(step.by), through) if part)
        lines.append(
            f"  {_minute(step.at)}  {step.entry} {step.what}{reason} (run {step.run} on {step.machine}{who})"
        )
        lines += [f"      {step.text}"] if step.text else []
    return "\n".join(lines)


def _marks_of(view: View) -> list[str]:
    """Where and how far an entry holds, in a few words each."""
    attributes, proposers = view.attributes, list(filter(None, view.proposed_in or ()))
    marks = [
        attributes.until and f"until {clock.to_day(attributes.until)}",
        attributes.exception_to and f"exception to org entry {attributes.exception_to}",
        "pinned" if attributes.pinned else "",
        f"for {', '.join(attributes.paths)}" if attributes.paths else "",
        attributes.machine and f"only on the machine {attributes.machine}",
        attributes.branch and f"from the branch {attributes.branch}",
        BY_MODEL if view.is_by_model else "",
        "with steps" if attributes.steps else "",
        f"holds in {', '.join(proposers)}" if proposers else "",
        f"outdated on {', '.join(view.outdated_on)}" if view.outdated_on else "",
        view.stale and f"stale: {view.stale}",
    ]
    return list(filter(None, marks))


def doubt_told(view: View, doubt: Doubt) -> str:
    command, later = "decide" if doubt.needs_a_person else "answer", doubt.id if doubt.is_later else view.id
    return (
        f"in doubt with {doubt.id}: `dreamfold {command} {doubt.question} same|update|distinct`"
        f" (update keeps only {later})"
    )


def _line(view: View, *notes: str) -> str:
    is_dated = view.kind in DATED_KINDS and not view.by_hand
    day = clock.to_day(view.first_seen) if is_dated else ""
    return compose(view.text, view.why, list(filter(None, (day, *_marks_of(view), *notes))))


def _check_told(explanation: Explanation) -> list[str]:
    check = explanation.check
    if check is None or not (check.anchors or check.by != JUDGE):
        return []
    lines = [
        f"rests on `{anchor.name}`"
        + f" in {anchor.file}" * (anchor.file not in ("", anchor.name))
        + ", changed since" * anchor.broken
        for anchor in map(decode, check.anchors)
    ]
    verb = "checked" if check.by == JUDGE else f"confirmed {_DECIDED.get(check.by, '')}"
    lines.append(f"{verb} at commit {check.commit[:7]}" if check.commit else verb)
    return [*lines, _IF_STALE] if check.stale else lines


def _given_told(explanation: Explanation) -> list[str]:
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


# `review`, `answer` and `decide`.


def review_command(parser: Parser) -> None:
    parser.runs(_review, "dreamfold review")


def _review(home: Home, arguments: Arguments) -> None:
    shown = act(curating.review, home, arguments)
    questions, is_agent = shown.result, calling(home, arguments).rank != PERSON
    parts = [
        f"{count(len(questions), 'open question')}.",
        *(_question_text(asked, is_agent) for asked in questions),
    ]
    text = "\n\n".join(parts) if questions else "No open questions."
    show(arguments, shown.value, text)


def _question_text(asked: Asked, is_agent: bool) -> str:
    lines = [asked.question, *(f"  {_entry_told(view)}" for view in asked.entries[:_MOST_ENTRIES])]
    if len(asked.entries) > _MOST_ENTRIES:
        lines.append(f"  and {len(asked.entries) - _MOST_ENTRIES} more")
    if asked.reason not in asked.question:
        lines.append(f"  ({asked.reason})")
    command = (
        "Ask your user, then: dreamfold decide" if is_agent and asked.needs_a_person else "dreamfold answer"
    )
    return "\n".join([*lines, f"  {command} {asked.id} {'|'.join(asked.answers)}"])


def _entry_told(view: View) -> str:
    why = f" Why: {view.why}" if view.why else ""
    notes = "; ".join(filter(None, ("a person's" if view.rank == PERSON else "", *_marks_of(view))))
    told = f"{clock.to_day(view.last_seen)}  {view.project or 'org'}: {view.text}{why}"
    return f"{told} ({notes}) [{view.id}]" if notes else f"{told} [{view.id}]"


def answer_command(parser: Parser) -> None:
    add_options(parser, options_of(curating.answer))
    parser.runs(_answer, "dreamfold answer 2x9dk4mq update")


def _answer(home: Home, arguments: Arguments) -> None:
    from .correct import show_corrected

    # `act` has printed the warnings.
    show_corrected(arguments, act(curating.answer, home, arguments).result._replace(warnings=[]))


def decide_command(parser: Parser) -> None:
    add_options(parser, options_of(curating.answer))
    parser.runs(_decide, "dreamfold decide 2x9dk4mq accept")


def _decide(home: Home, arguments: Arguments) -> None:
    from ....jobs.answer import decide
    from .correct import show_corrected

    caller, version = calling(home, arguments), arguments.if_version or ""
    show_corrected(arguments, decide(home, arguments.id, arguments.choice, caller=caller, expected=version))
