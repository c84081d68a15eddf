"""The actions that give an agent entries."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import Annotated

from ...memory.errors import InputError
from ...memory.events.caller import require_on
from ...memory.recall.reader import reader_of
from ...memory.recall.search import DEFAULT_LIMIT, Searcher
from . import Call, Shown, result_lines


def brief(
    call: Call,
    *,
    task: Annotated[str, "prefer the entries that bear on this"] = "",
    budget: Annotated[int | None, "most tokens (default: the brief_budget setting)"] = None,
) -> Shown:
    """What earlier sessions learned here. Call it at the start if your context has no <dreamfold-brief>."""
    from ...fleet.waiting import waiting_lines
    from ...memory.recall.brief import brief

    home, caller = call.home, call.caller
    require_on(home, caller)
    mail = waiting_lines(home, caller.project, caller.agent) if caller.project and caller.agent else []
    told = brief(home, reader_of(home, caller), budget=budget, task=task, extra=mail)
    return Shown(told.as_json(), told.text)


def recall(
    call: Call,
    prompt: Annotated[str, "what the agent was asked"] = "",
    *,
    files: Annotated[Sequence[str], "a file that it reads or edits"] = (),
    error: Annotated[str, "what a failed command printed"] = "",
    preview: Annotated[bool, "do not count the entries as given"] = False,
) -> Shown:
    """The notes that concern a task, a file or an error, and that you have not had yet. Often none."""
    from ...memory.recall.recall import recall

    if not (prompt or files or error):
        raise InputError("give a prompt, a file or an error")
    require_on(call.home, call.caller)
    reader = reader_of(call.home, call.caller)
    told = recall(call.home, reader, prompt=prompt, files=files, error=error, preview=preview)
    return Shown([view.as_json() for view in told.entries], told.text or told.silence, result=told)


def search(
    call: Call,
    query: Annotated[str, "a question, words, an identifier or an error"],
    *,
    limit: Annotated[int, "most results"] = DEFAULT_LIMIT,
    all_projects: Annotated[bool, "search every project"] = False,
) -> Shown:
    """Find what is known, by words and meaning. Use it before you decide or debug something that an earlier
    session may have met. Best first; each line ends with its id."""
    # A search names no file, so the reader's folder need not be looked up.
    reader = None if all_projects else reader_of(call.home, call.caller._replace(folder=""))
    warnings: list[str] = []
    with ExitStack() as stack:
        searcher = call.searcher or stack.enter_context(closing(Searcher(call.home)))
        found = searcher.search(query, reader and reader.layers, limit, warnings.append, reader=reader)
    project = reader.project if reader else None
    where = (
        f" in {f'{project} or ' if project else ''}the org; --all-projects looks further" if reader else ""
    )
    text = result_lines(found, project) or f"Nothing found{where}."
    return Shown([view.as_json() for view in found], text, warnings)
