"""`review`, `answer` and `decide`."""

from ....jobs.review import Asked
from ....memory import clock
from ....memory.home import Home
from ....memory.ranks import PERSON
from ....memory.recall.view import View
from ....memory.wording import count
from ...actions import curating
from ...signatures import options_of
from ..actions import act, add_options
from ..options import calling
from ..output import show
from ..parser import Arguments, Parser
from .entries import marks_of

_MOST_ENTRIES = 10


def review_command(parser: Parser) -> None:
    parser.runs(_review, "dreamfold review")


def _review(home: Home, arguments: Arguments) -> None:
    shown = act(curating.review, home, arguments)
    questions, is_agent = shown.result, calling(home, arguments).rank != PERSON
    parts = [f"{count(len(questions), 'open question')}.", *(_told(asked, is_agent) for asked in questions)]
    text = "\n\n".join(parts) if questions else "No open questions."
    show(arguments, shown.value, text)


def _told(asked: Asked, is_agent: bool) -> str:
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
    notes = "; ".join(filter(None, ("a person's" if view.rank == PERSON else "", *marks_of(view))))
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
