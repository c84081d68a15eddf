"""`sync`."""

from ....jobs.sync import Synced, held_error, sync
from ....memory.home import Home
from ....memory.wording import count
from ..output import progress, show, warn
from ..parser import Arguments, Parser


def sync_command(parser: Parser) -> None:
    parser.add_argument(
        "--restart-history",
        action="store_true",
        help="replace the remote's git history with one commit, so that what was purged is gone from it",
    )
    parser.runs(_sync, "dreamfold sync", "dreamfold sync --restart-history")


def _sync(home: Home, arguments: Arguments) -> int:
    synced = sync(home, restart_history=arguments.restart_history, progress=progress)
    warn(synced.warnings)
    no_remote = "This home has no remote. `dreamfold init --remote URL` gives it one."
    text = _describe(synced) if home.settings.remote else no_remote
    if arguments.restart_history and home.settings.remote:
        text += " The remote's history now starts here."
    if synced.questions:
        text += f" {count(synced.questions, 'new question')}: see `dreamfold review`."
    show(arguments, synced._asdict(), text)
    if synced.held:
        progress(f"hint: {held_error(synced).hint}")
    return 1 if synced.held else 0


def _describe(synced: Synced) -> str:
    if synced.pulled or synced.pushed:
        text = f"Synced: {count(synced.pulled, 'file')} changed here, {count(synced.pushed, 'file')} pushed."
    else:
        text = "Nothing was exchanged." if synced.unsent or synced.held else "Already in sync."
    if synced.received:
        text += f" {count(synced.received, 'entry')} came in or changed."
    if synced.sent:
        text += f" Changes to {count(synced.sent, 'entry')} went out."
    if synced.unsent:
        text += f" Not sent yet: {count(synced.unsent, 'event')}; run `dreamfold dream`, then sync again."
    return text
