"""`brief`."""

from pathlib import Path

from ...memory.events.runtime import detect_session
from ...memory.home import Home
from ...memory.recall.brief import brief
from ...memory.wording import count
from .options import chosen_layer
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
    from ...memory.events.runtime import detect_agent

    project, file = chosen_layer(home, arguments.project), arguments.write
    # A file is read by many sessions, so it is addressed to none.
    session = None if file else arguments.session or detect_session()
    extra = waiting_lines(home, project, detect_agent()) if project and not file else []
    told = brief(
        home, project, budget=arguments.budget, task=arguments.task, session=session, extra=extra, quick=False
    )
    text = told.text
    if file:
        from ...jobs.brief_file import write_brief

        write_brief(file.expanduser(), told.text)
        text = f"{file} holds the brief, with {count(len(told.entries), 'entry')}."
    entries = [view.as_json() for view in told.entries]
    value = {"project": told.project, "text": told.text, "tokens": told.tokens, "left_out": told.left_out}
    show(arguments, value | {"entries": entries}, text)
