"""`brief`, `recall`, `told` and `search`."""

from pathlib import Path
from typing import Any

from ....memory import clock
from ....memory.errors import InputError
from ....memory.home import Home
from ....memory.index.current import CurrentEntries
from ....memory.recall import receipts
from ....memory.recall.brief import brief as make_brief
from ....memory.recall.formatting import safe
from ....memory.recall.reader import Reader
from ....memory.recall.receipts import Receipt
from ....memory.wording import count, shorten
from ...actions import Shown
from ...actions.reading import brief, recall, search
from ...signatures import options_of
from ..actions import act, add_options, chosen_layer
from ..output import progress, show
from ..parser import Arguments, Parser

_MOST_SESSIONS = 20
_MOMENTS = {
    receipts.START: "at its start",
    receipts.BRIEF: "in a brief that it asked for",
    receipts.PROMPT: "at a prompt",
    receipts.FILE: "at a file",
    receipts.ERROR: "at a failed command",
}


def brief_command(parser: Parser) -> None:
    add_options(parser, options_of(brief))
    parser.add_argument("--project", metavar="P", help="default: that of the working directory")
    parser.add_argument("--session", metavar="S", help="the session that is being told")
    parser.add_argument(
        "--write", metavar="FILE", type=Path, help="keep the brief as a marked block in this file"
    )
    parser.runs(
        _brief,
        "dreamfold brief",
        'dreamfold brief --task "fix the webhook retries" --budget 800',
        "dreamfold brief --write AGENTS.md",
    )


def _brief(home: Home, arguments: Arguments) -> None:
    shown = _write(home, arguments) if arguments.write else act(brief, home, arguments)
    show(arguments, shown.value, shown.text)


def _write(home: Home, arguments: Arguments) -> Shown:
    from ....jobs.brief_file import write_brief

    # A file is read by many sessions, and on other machines, so it is addressed to none.
    reader = Reader(chosen_layer(home, arguments.project))
    told = make_brief(home, reader, budget=arguments.budget, task=arguments.task or "")
    write_brief(arguments.write.expanduser(), told.text)
    return Shown(
        told.as_json(), f"{arguments.write} holds the brief, with {count(len(told.entries), 'entry')}."
    )


# `recall` and `told`.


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
    beliefs = CurrentEntries(home)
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


# `search`.


def search_command(parser: Parser) -> None:
    add_options(parser, options_of(search))
    parser.add_argument("--project", metavar="P", help="default: that of the working directory")
    _take_unknown_options_as_text(parser)
    parser.runs(
        _search,
        'dreamfold search "how are failed deliveries retried?"',
        "dreamfold search ECONNRESET --all-projects",
    )


def _take_unknown_options_as_text(parser: Parser) -> None:
    """`--no-verify` is a query like any other, and so are words after an option."""
    parse_known = parser.parse_known_args

    def parse(*given: Any, **named: Any) -> tuple[Arguments, list[str]]:
        arguments, unknown = parse_known(*given, **named)
        if not arguments.query and not unknown:
            parser.error("give something to search for")
        if arguments.query and any(word.startswith("--") for word in unknown):
            # Beside a query, it is more likely a mistyped option.
            return arguments, unknown
        arguments.query = [*arguments.query, *unknown]
        return arguments, []

    parser.parse_known_args = parse  # type: ignore[method-assign,assignment]


def _search(home: Home, arguments: Arguments) -> None:
    if arguments.project and arguments.all_projects:
        raise InputError("give --project or --all-projects, not both")
    shown = act(search, home, arguments)
    show(arguments, shown.value, shown.text)
