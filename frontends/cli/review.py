"""`review` and `answer`."""

from ...jobs.review import Asked, review
from ...memory import clock
from ...memory.home import Home
from ...memory.wording import count
from .output import show
from .parser import Arguments, Parser

_MOST_ENTRIES = 10


def review_command(parser: Parser) -> None:
    parser.runs(_review, "dreamfold review")


def _review(home: Home, arguments: Arguments) -> None:
    questions = review(home)
    text = "\n\n".join([f"{count(len(questions), 'open question')}.", *map(_told, questions)])
    show(arguments, [asked.as_json() for asked in questions], text if questions else "No open questions.")


def _told(asked: Asked) -> str:
    lines = [asked.question]
    for view in asked.entries[:_MOST_ENTRIES]:
        why = f" Why: {view.why}" if view.why else ""
        lines.append(
            f"  {clock.to_day(view.last_seen)}  {view.project or 'org'}: {view.text}{why} [{view.id}]"
        )
    lines += [f"  and {len(asked.entries) - _MOST_ENTRIES} more"] * (len(asked.entries) > _MOST_ENTRIES)
    lines += [f"  ({asked.reason})"] if asked.reason not in asked.question else []
    return "\n".join([*lines, f"  dreamfold answer {asked.id} {'|'.join(asked.answers)}"])


def answer_command(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID", help="the question's, from `dreamfold review`")
    parser.add_argument(
        "answer",
        choices=("same", "update", "distinct", "accept", "reject"),
        help="update: the last entry replaces the first",
    )
    parser.runs(_answer, "dreamfold answer 2x9dk4mq update")


def _answer(home: Home, arguments: Arguments) -> None:
    from ...jobs.answer import answer
    from .correct import show_corrected

    show_corrected(arguments, answer(home, arguments.id, arguments.answer))
