"""`init`, `config` and `demo`."""

from pathlib import Path

from ....memory.errors import InputError
from ....memory.home import Home
from ....memory.home.settings import MEANINGS
from ....memory.wording import count
from ..output import progress, show, warn
from ..parser import Arguments, Parser


def init_command(parser: Parser) -> None:
    parser.add_argument("--remote", metavar="URL", help="a private git repository that your machines share")
    parser.add_argument("--force", action="store_true", help="accept a remote that already holds code")
    parser.add_argument("--machine", metavar="NAME", help="this machine's label in history")
    parser.runs(
        _init, "dreamfold init", "dreamfold init --remote git@example.com:me/memory.git --machine mini"
    )


def _init(home: Home, arguments: Arguments) -> None:
    from ....jobs.init import init

    if arguments.force and not arguments.remote:
        raise InputError("--force needs --remote", "see `dreamfold init --help`")
    done = init(home, arguments.remote, arguments.machine, progress, force=arguments.force)
    warn(done.warnings)
    lines = [
        f"{'Made a home at' if done.is_new else 'Home:'} {done.home}, with {count(done.entries, 'entry')}."
    ]
    lines += [f"It syncs with {done.remote}."] if done.remote else []
    lines += ['Next: `dreamfold setup` connects your agents, or try `dreamfold remember "..."`.']
    show(arguments, done._asdict(), "\n".join(lines))


def config_command(parser: Parser) -> None:
    parser.add_argument("key", nargs="?", metavar="KEY", help="a setting; all are listed without one")
    parser.add_argument("value", nargs="?", metavar="VALUE", help="its new value")
    parser.runs(
        _config, "dreamfold config", "dreamfold config promote_sessions 2", "dreamfold config judge claude"
    )


def _config(home: Home, arguments: Arguments) -> None:
    key, value = arguments.key, arguments.value
    if key and key not in MEANINGS:
        raise InputError(f'there is no setting "{key}"', "`dreamfold config` lists them")
    if key == "remote" and value:
        from ....jobs.sync.remote import remote_url

        value = remote_url(value)
    if value is not None:
        home.require().configure(**{key: value})
    if key == "judge" and value and home.settings.judge_reads != "pairs":
        home.configure(judge_reads="entries")
        progress(f"{home.settings.judge_terms} `dreamfold config judge_reads pairs` sends less.")
    values = {name: found for name, found in home.settings._asdict().items() if key in (None, name)}
    spelled = {
        name: str(found).lower() if isinstance(found, bool) else str(found) for name, found in values.items()
    }
    table = "\n".join(f"{name:<19} {text or '-':<10} {MEANINGS[name]}" for name, text in spelled.items())
    show(arguments, values, spelled[key] if key else table)


# `demo`.


def demo_command(parser: Parser) -> None:
    parser.add_argument(
        "folder", nargs="?", type=Path, metavar="DIR", help="a new folder (default: a temporary one)"
    )
    parser.runs(_demo, "dreamfold demo", "dreamfold demo ./try-dreamfold")


def _demo(home: Home, arguments: Arguments) -> None:
    from ....jobs.demo import demo

    show(arguments, demo(arguments.folder, progress if arguments.json else print)._asdict(), "")
