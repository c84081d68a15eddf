"""`brief`, `recall`, `search` and `told`: giving entries to an agent, and showing what it was given."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

from ...memory import clock
from ...memory.errors import InputError
from ...memory.events.caller import require_on
from ...memory.home import Home
from ...memory.index.current import CurrentEntries
from ...memory.index.view import Doubt, View
from ...memory.layout import Layer
from ...memory.recall import receipts
from ...memory.recall.brief import brief as make_brief
from ...memory.recall.formatting import advice_on, entry_lines, other_side, safe, with_doubts
from ...memory.recall.reader import Reader, reader_of, readers_for
from ...memory.recall.receipts import Receipt
from ...memory.recall.search import DEFAULT_LIMIT, Searcher
from ...memory.wording import count, shorten
from . import TOOL_PROJECT, TOOL_SESSION, Call, Cli, Project, Result, action

_MOST_SESSIONS = 20
_MOMENTS = {
    receipts.START: "at its start",
    receipts.BRIEF: "in a brief that it asked for",
    receipts.PROMPT: "at a prompt",
    receipts.FILE: "at a file",
    receipts.ERROR: "at a failed command",
}


@action(
    "brief",
    "",
    '--task "fix the webhook retries" --budget 800',
    "--write AGENTS.md",
    tool=["task", "budget", TOOL_PROJECT, TOOL_SESSION],
)
def brief(
    call: Call,
    *,
    task: Annotated[str, "prefer entries relevant to this task", Cli("TEXT")] = "",
    budget: Annotated[int | None, "token limit (default: the brief_budget setting)", Cli("TOKENS")] = None,
    project: Project = "",
    session: Annotated[str, "the session that receives the brief"] = "",
    write: Annotated[Path | None, "keep the brief as a marked block in this file", Cli("FILE")] = None,
) -> Result:
    """What earlier sessions learned here. Call it at the start if your context has no <dreamfold-brief>."""
    home = call.home
    if write:
        from ...jobs.marked_block import write_brief

        # Many sessions and machines read the written brief, so ignore the caller's session and machine.
        made = make_brief(home, Reader(call.layer(project)), budget=budget, task=task)
        write_brief(home, write.expanduser(), made.text)
        return Result(
            made.as_json(), f"{write} contains the brief, with {count(len(made.entries), 'entry')}."
        )

    from ...fleet.waiting import waiting_lines

    caller = call.caller(project, session=session)
    require_on(home, caller)
    mail = waiting_lines(home, caller.project, caller.agent) if caller.project and caller.agent else []
    made = make_brief(home, reader_of(home, caller), budget=budget, task=task, extra=mail)
    return Result(made.as_json(), made.text)


@action(
    "recall",
    '"cut a release"',
    "--file src/billing/tax.py",
    '--error "$(make test 2>&1)"',
    tool=["prompt", "files", "error", TOOL_PROJECT, TOOL_SESSION],
)
def recall(
    call: Call,
    prompt: Annotated[str, "what the agent was asked", Cli(nargs="*")] = "",
    *,
    files: Annotated[Sequence[str], "a file that it reads or edits", Cli("PATH", flags=("--file",))] = (),
    error: Annotated[str, "what a failed command printed", Cli("TEXT")] = "",
    preview: Annotated[bool, "do not count the entries as given"] = False,
    project: Project = "",
    session: Annotated[str, "skip entries that this session has already received"] = "",
) -> Result:
    """Get the entries about a task, file or error, except those you already have. Often none."""
    from ...memory.recall.recall import recall
    from ..runtimes.typed import request_text

    caller = call.caller(project, session=session)
    if not (prompt or files or error):
        raise InputError("give a prompt, a file or an error")
    require_on(call.home, caller)
    own, *others = readers_for(call.home, reader_of(call.home, caller), files).items()
    asked = request_text(prompt)
    found = [recall(call.home, own[0], prompt=asked, files=own[1], error=error, preview=preview)]
    found += (recall(call.home, reader, files=its_files, preview=preview) for reader, its_files in others)
    entries = [view.as_json() for recalled in found for view in recalled.entries]
    if not entries:
        silence = found[0].silence if prompt or error or own[1] else "Nothing concerns this."
        return Result([], silence) if call.is_tool else Result([], "", note=silence)
    return Result(entries, "".join(recalled.text for recalled in found))


@action(
    "search",
    '"how are failed deliveries retried?"',
    "ECONNRESET --all-projects",
    tool=["query", "limit", "all_projects", TOOL_PROJECT],
)
def search(
    call: Call,
    query: Annotated[str, "a question, words, an identifier or an error", Cli(nargs="*", takes_unknown=True)],
    *,
    limit: Annotated[int, "result limit", Cli("N")] = DEFAULT_LIMIT,
    all_projects: Annotated[bool, "search every project"] = False,
    project: Project = "",
) -> Result:
    """Find what is known, by words and meaning. Use it before you decide or debug something that an earlier
    session may have met. Best first; each line ends with its id."""
    if project and all_projects and not call.is_tool:
        raise InputError("give --project or --all-projects, not both")
    # The folder is only needed to match file paths, so clear it to save a lookup.
    caller = call.caller(project)._replace(folder="")
    reader = None if all_projects else reader_of(call.home, caller)
    visible = [layer for layer in call.home.layers() if layer not in call.hidden] if call.hidden else None
    searched = reader.layers if reader else visible
    warnings: list[str] = []
    with ExitStack() as stack:
        searcher = call.searcher() if call.searcher else stack.enter_context(closing(Searcher(call.home)))
        found = searcher.search(query, searched, limit, warnings.append, reader=reader)
    call.warn(warnings)
    layer = reader.project if reader else None
    layers = f"{layer} or the org" if layer else "the org"
    nothing = f"Nothing found in {layers}; try --all-projects." if reader else "Nothing found."
    return Result([view.as_json() for view in found], _search_text(found, layer) or nothing)


@action("told", "", "--list", "7f3a")
def told(
    call: Call,
    session: Annotated[str, "its id, or the start of it; default: the latest"] = "",
    *,
    project: Annotated[str, "only sessions in this project"] = "",
    list: Annotated[bool, "list the sessions instead"] = False,
) -> Result:
    sessions = receipts.latest_sessions(call.home.require())
    if project:
        layer = call.layer(project)
        sessions = [one for one in sessions if any(receipt.project == layer for receipt in one)]
    if session:
        exact = [one for one in sessions if one[0].session == session]
        sessions = exact or [one for one in sessions if one[0].session.startswith(session)]
        if len(sessions) != 1 and not list:
            problem = "several sessions start with" if sessions else "no entries were given to session"
            raise InputError(f'{problem} "{session}"', "`dreamfold told --list` lists them")
    if not sessions:
        return Result([], "No session on this machine has been given any entries.")
    if not list:
        return _session_result(call.home, sessions[0])
    lines = [_heading(one) for one in sessions[:_MOST_SESSIONS]]
    if rest := len(sessions) - len(lines):
        lines.append(f"and {rest} earlier ones")
    return Result([_summary(one) for one in sessions], "\n".join(lines))


def _search_text(views: Iterable[View], project: Layer) -> str:
    """Format search results. The two entries of an open doubt are listed together."""
    found = {view.id: view for view in views}
    lines: list[str] = []
    shown: set[str] = set()

    def lines_of(view: View) -> str:
        layer = "org" if view.project is None and project is None else ""
        return entry_lines(view, project, view.kind, layer, "pending" if view.status == "pending" else "")

    def find(view: View, doubt: Doubt) -> View:
        return found.get(doubt.id) or other_side(view, doubt)

    for view in found.values():
        if view.id not in shown:
            text, together = with_doubts(view, lines_of, find, shown)
            lines.append(text)
            shown.update(one.id for one in together)
    return "\n".join([*lines, *advice_on(found.values())])


def _session_result(home: Home, session: list[Receipt]) -> Result:
    current = CurrentEntries(home)
    lines, values = [_heading(session)], []
    for receipt in session:
        subagent = f" (subagent {safe(receipt.context)})" if receipt.context else ""
        lines += [
            "",
            f"{clock.to_second(receipt.at)}, {_MOMENTS.get(receipt.moment, receipt.moment)}{subagent}:",
        ]
        entries = []
        for key, reason in receipt.reasons.items():
            view = current.view(current.resolve(key) or key)
            entries.append({"id": view.id if view else key, "text": view and view.text, "reason": reason})
            lines += [
                f"- {shorten(view.text) if view else '(no longer active)'} [{entries[-1]['id']}]",
                f"    because {safe(reason)}",
            ]
        fields = {name: value for name, value in receipt._asdict().items() if name != "reasons"}
        values.append(fields | {"at": clock.to_second(receipt.at), "entries": entries})
    return Result(values, "\n".join(lines))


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
