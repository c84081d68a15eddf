"""`review`, `answer` and `decide`."""

from ...jobs.review import Asked, review
from ...memory import clock
from ...memory.home import Home
from ...memory.ranks import PERSON
from ...memory.recall.view import View
from ...memory.wording import count
from .entries import marks_of
from .options import calling
from .output import show
from .parser import Arguments, Parser

_MOST_ENTRIES = 10


def review_command(parser: Parser) -> None:
    parser.runs(_review, "dreamfold review")


def _review(home: Home, arguments: Arguments) -> None:
    questions, is_agent = review(home), calling(home, arguments).rank != PERSON
    parts = [f"{count(len(questions), 'open question')}.", *(_told(asked, is_agent) for asked in questions)]
    text = "\n\n".join(parts) if questions else "No open questions."
    show(arguments, [asked.as_json() for asked in questions], text)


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
    _add_answer(parser)
    parser.runs(
        lambda home, given: _answer(home, given, is_passed_on=False), "dreamfold answer 2x9dk4mq update"
    )


def decide_command(parser: Parser) -> None:
    _add_answer(parser)
    parser.runs(
        lambda home, given: _answer(home, given, is_passed_on=True), "dreamfold decide 2x9dk4mq accept"
    )


def _add_answer(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID", help="the question's, from `dreamfold review`")
    parser.add_argument(
        "answer",
        choices=("same", "update", "distinct", "accept", "reject"),
        help="update: the last entry replaces the first",
    )
    parser.add_argument(
        "--if-version",
        metavar="V",
        default="",
        help="refuse if the question no longer has this `version` of `review --json`",
    )


def _answer(home: Home, arguments: Arguments, *, is_passed_on: bool) -> None:
    from ...jobs.answer import answer, decide
    from .correct import show_corrected

    job, caller = decide if is_passed_on else answer, calling(home, arguments)
    show_corrected(
        arguments, job(home, arguments.id, arguments.answer, caller=caller, expected=arguments.if_version)
    )
