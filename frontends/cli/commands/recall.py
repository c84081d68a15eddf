"""`recall` and `told`."""

from ....memory import clock
from ....memory.errors import InputError
from ....memory.home import Home
from ....memory.recall import receipts
from ....memory.recall.beliefs import Recall
from ....memory.recall.receipts import Receipt
from ....memory.recall.telling import noting
from ....memory.recall.telling.showing import safe
from ....memory.wording import count, shorten
from ...actions.reading import recall
from ...signatures import options_of
from ..actions import act, add_options
from ..options import chosen_layer
from ..output import progress, show
from ..parser import Arguments, Parser

_MOST_SESSIONS = 20
_MOMENTS = {
    noting.START: "at its start",
    noting.BRIEF: "in a brief that it asked for",
    noting.PROMPT: "at a prompt",
    noting.FILE: "at a file",
    noting.ERROR: "at a failed command",
}


def recall_command(parser: Parser) -> None:
    add_options(parser, options_of(recall))
    parser.add_argument("--project", metavar="P", help="default: that of the working directory")
    parser.add_argument("--session", metavar="S", help="give only what this session has not had")
    parser.runs(
        _recall,
        'dreamfold recall "cut a release"',
        "dreamfold recall --file src/billing/tax.py",
        'dreamfold recall --error "$(make test 2>&1)"',
    )


def _recall(home: Home, arguments: Arguments) -> None:
    shown = act(recall, home, arguments)
    if not shown.value:
        progress(shown.text)
    show(arguments, shown.value, shown.text if shown.value else "")


def told_command(parser: Parser) -> None:
    parser.add_argument(
        "session", nargs="?", metavar="SESSION", help="its id, or the start of it; default: the latest"
    )
    parser.add_argument("--project", metavar="P", help="only sessions in this project")
    parser.add_argument("--list", action="store_true", help="list the sessions instead")
    parser.runs(_told, "dreamfold told", "dreamfold told --list", "dreamfold told 7f3a")


def _told(home: Home, arguments: Arguments) -> None:
    sessions = receipts.latest_sessions(home.require())
    if arguments.project:
        project = chosen_layer(home, arguments.project)
        sessions = [one for one in sessions if any(receipt.project == project for receipt in one)]
    if arguments.session:
        named = [one for one in sessions if one[0].session == arguments.session]
        sessions = named or [one for one in sessions if one[0].session.startswith(arguments.session)]
        if len(sessions) != 1 and not arguments.list:
            trouble = "several sessions start with" if sessions else "nothing was told to a session"
            raise InputError(f'{trouble} "{arguments.session}"', "`dreamfold told --list` lists them")
    if not sessions:
        show(arguments, [], "No session has been told anything on this machine.")
    elif arguments.list:
        lines = [_heading(one) for one in sessions[:_MOST_SESSIONS]]
        lines += [f"and {len(sessions) - len(lines)} earlier ones"] * (len(sessions) > len(lines))
        show(arguments, [_summary(one) for one in sessions], "\n".join(lines))
    else:
        _show_session(home, arguments, sessions[0])


def _show_session(home: Home, arguments: Arguments, session: list[Receipt]) -> None:
    beliefs = Recall(home)
    lines, values = [_heading(session)], []
    for receipt in session:
        subagent = f" (subagent {safe(receipt.context)})" if receipt.context else ""
        lines += [
            "",
            f"{clock.to_second(receipt.at)}, {_MOMENTS.get(receipt.moment, receipt.moment)}{subagent}:",
        ]
        entries = []
        for key, reason in receipt.reasons.items():
            view = beliefs.view(beliefs.resolve(key) or key)
            entries.append({"id": view.id if view else key, "text": view and view.text, "reason": reason})
            lines += [
                f"- {shorten(view.text) if view else '(no longer believed)'} [{entries[-1]['id']}]",
                f"    because {safe(reason)}",
            ]
        fields = {name: value for name, value in receipt._asdict().items() if name != "reasons"}
        values.append(fields | {"at": clock.to_second(receipt.at), "entries": entries})
    show(arguments, values, "\n".join(lines))


def _summary(session: list[Receipt]) -> dict[str, object]:
    last = session[-1]
    return {
        "session": last.session,
        "agent": last.agent,
        "project": last.project,
        "at": clock.to_second(last.at),
        "entries": sum(len(receipt.reasons) for receipt in session),
        "tokens": sum(receipt.tokens for receipt in session),
    }


def _heading(session: list[Receipt]) -> str:
    last, entries = session[-1], sum(len(receipt.reasons) for receipt in session)
    tokens = sum(receipt.tokens for receipt in session)
    who = f"{last.agent or 'an agent'} in {last.project or 'the org'}, {clock.to_day(last.at)}"
    return safe(f"{last.session} ({who}): {count(entries, 'entry')} in {count(tokens, 'token')}")
