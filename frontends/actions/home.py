"""`init`, `config`, `sync` and `demo`: making, configuring and syncing a home."""

from pathlib import Path
from typing import Annotated

from ...memory.errors import InputError
from ...memory.home.settings import MEANINGS, SWITCHES
from ...memory.wording import count
from . import Call, Cli, Result, action


@action("init", "", "--remote git@example.com:me/memory.git --machine mini")
def init(
    call: Call,
    *,
    remote: Annotated[str | None, "a private git repository that your machines share", Cli("URL")] = None,
    force: Annotated[bool, "accept a remote that already contains code"] = False,
    machine: Annotated[str | None, "this machine's label in history", Cli("NAME")] = None,
) -> Result:
    from ...jobs.init import init

    if force and not remote:
        raise InputError("--force needs --remote", "see `dreamfold init --help`")
    done = init(call.home, remote, machine, call.progress, force=force)
    call.warn(done.warnings)
    lines = [
        f"{'Made a home at' if done.is_new else 'Home:'} {done.home}, with {count(done.entries, 'entry')}."
    ]
    lines += [f"It syncs with {done.remote}."] if done.remote else []
    lines += ['Next: `dreamfold setup` connects your agents, or try `dreamfold remember "..."`.']
    return Result(done._asdict(), "\n".join(lines))


@action("config", "", "promote_sessions 2", "judge claude")
def config(
    call: Call,
    key: Annotated[str | None, "a setting; all are listed without one"] = None,
    value: Annotated[str | None, "its new value"] = None,
) -> Result:
    home = call.home
    if key and key not in MEANINGS:
        raise InputError(f'there is no setting "{key}"', "`dreamfold config` lists them")
    if key == "remote" and value:
        from ...jobs.sync.remote import remote_url

        value = remote_url(value)
    if key == "read_prompts" and value and SWITCHES.get(value.strip().lower()):
        from ..permissions import require_consent

        require_consent("let language models read the user's prompts")
    if key is not None and value is not None:
        home.require().configure(**{key: value})
    if key == "judge" and value and not home.settings.judge_reads:
        home.configure(judge_reads="code")
    if key in ("judge", "judge_reads") and value and home.settings.judge_reads_entries:
        terms = home.settings.judge_terms(home.settings.judge_reads)
        call.progress(f"{terms} The setting `judge_reads` chooses how much is sent: pairs, entries or code.")
    values = {name: found for name, found in home.settings._asdict().items() if key in (None, name)}
    spelled = {
        name: str(found).lower() if isinstance(found, bool) else str(found) for name, found in values.items()
    }
    table = "\n".join(f"{name:<19} {text or '-':<10} {MEANINGS[name]}" for name, text in spelled.items())
    return Result(values, spelled[key] if key else table)


@action("sync", "", "--restart-history")
def sync(
    call: Call,
    *,
    restart_history: Annotated[
        bool, "replace the remote's git history with one commit, to remove purged entries from it"
    ] = False,
) -> Result:
    from ...jobs.sync import held_error, sync

    synced = sync(call.home, restart_history=restart_history, progress=call.progress)
    call.warn(synced.warnings)
    if synced.pulled or synced.pushed:
        text = f"Synced: {count(synced.pulled, 'file')} changed here, {count(synced.pushed, 'file')} pushed."
    else:
        text = "Nothing was exchanged." if synced.unsent or synced.held else "Already in sync."
    if synced.received:
        text += f" {count(synced.received, 'entry')} received or changed."
    if synced.sent:
        text += f" Sent changes to {count(synced.sent, 'entry')}."
    if synced.unsent:
        text += f" Not sent yet: {count(synced.unsent, 'event')}; run `dreamfold dream`, then sync again."
    if restart_history:
        text += " The remote's history was replaced with one commit."
    if not call.home.settings.remote:
        text = "This home has no remote. `dreamfold init --remote URL` adds one."
    if synced.questions:
        text += f" {count(synced.questions, 'new question')}: see `dreamfold review`."
    hint = f"hint: {held_error(synced).hint}" if synced.held else ""
    return Result(synced._asdict(), text, failed=bool(synced.held), note=hint)


@action("demo", "", "./try-dreamfold")
def demo(
    call: Call, folder: Annotated[Path | None, "a new folder (default: a temporary one)", Cli("DIR")] = None
) -> Result:
    from ...jobs.demo import demo

    return Result(demo(folder, call.progress if call.wants_json else print)._asdict(), "")
