"""`brief`."""

from pathlib import Path

from ...memory.home import Home
from ...memory.recall.brief import brief
from ...memory.recall.reader import Reader, reader_of
from ...memory.wording import count
from .options import calling
from .output import show
from .parser import Arguments, Parser


def brief_command(parser: Parser) -> None:
    parser.add_argument("--project", metavar="P", help="default: that of the working directory")
    parser.add_argument("--budget", metavar="TOKENS", type=int, help="default: the brief_budget setting")
    parser.add_argument("--task", metavar="TEXT", default="", help="prefer the entries that bear on this")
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
    from ...fleet.waiting import waiting_lines

    reader, file = reader_of(home, calling(home, arguments)), arguments.write
    if file:
        # A file is read by many sessions, and on other machines, so it is addressed to none.
        reader = Reader(reader.project)
    extra = waiting_lines(home, reader.project, reader.agent) if reader.project and not file else []
    told = brief(home, reader, budget=arguments.budget, task=arguments.task, extra=extra)
    text = told.text
    if file:
        from ...jobs.brief_file import write_brief

        write_brief(file.expanduser(), told.text)
        text = f"{file} holds the brief, with {count(len(told.entries), 'entry')}."
    entries = [view.as_json() for view in told.entries]
    value = {"project": told.project, "text": told.text, "tokens": told.tokens, "left_out": told.left_out}
    show(arguments, value | {"entries": entries}, text)
