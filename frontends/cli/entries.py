"""`list` and `why`."""

from itertools import groupby

from ...jobs.explain import Explanation, list_entries, why
from ...memory import clock
from ...memory.events.event import check_kind
from ...memory.home import Home
from ...memory.wording import count
from .options import chosen_layer
from .output import show
from .parser import Arguments, Parser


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
            lines.append(f"  {view.id:<8}  {view.kind:<8}  {view.line(*notes)}")
    empty = 'No entries. Record one with `dreamfold remember "..."`.'
    show(arguments, [view.as_json() for view in views], "\n".join(lines[1:]) or empty)


def why_command(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID", help="an entry's or an event's")
    parser.runs(_why, "dreamfold why 7f3k2q9x")


def _why(home: Home, arguments: Arguments) -> None:
    explanation = why(home, arguments.id)
    show(arguments, explanation.as_json(), _told(explanation))


def _told(explanation: Explanation) -> str:
    entry = explanation.entry
    origin = "written by hand" if entry.by_hand else f"from {count(entry.seen, 'session')}"
    lines = [
        entry.line(),
        f"{entry.id}: {entry.status} {entry.kind} of {entry.project or 'the org'}, {origin}",
    ]
    lines += ["", "Evidence"] if explanation.evidence else []
    for item in explanation.evidence:
        notes = [item.agent, item.ref, "after being told it" * item.echo, f"event {item.event}"]
        lines.append(f"  {_minute(item.at)}  {', '.join(filter(None, notes))}")
        lines += [f"      {item.text}"] if item.text not in ("", entry.text) else []
    lines += ["", "History"] if explanation.history else []
    for step in explanation.history:
        reason = f": {step.reason}" if step.reason else ""
        lines.append(
            f"  {_minute(step.at)}  {step.entry} {step.what}{reason} (run {step.run} on {step.machine})"
        )
        lines += [f"      {step.text}"] if step.text else []
    return "\n".join(lines)


def _minute(time: str) -> str:
    return time[:16].replace("T", " ")
