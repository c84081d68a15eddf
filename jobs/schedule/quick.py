"""The quick run, which hooks ask for: sync, and if events wait to be shared, dream and sync again.

It never calls the language model, and does not count as the daily job. A failure is only logged: the request
stays open for the next hook or scheduler, and the daily job reports a failure that lasts.
"""

from ...memory import local_layout, sessions
from ...memory.files import read_file, write_file
from ...memory.home import Home, health
from ...memory.ledger.records import BY_HOOK
from ...memory.wording import Progress
from ..background import request_quick_run, schedule_folder
from .daily import DREAM_SECONDS, JobResult, JobStep, exclusively, run_steps


def run_quick(home: Home, progress: Progress) -> JobResult:
    """Serve the open request, and those that come meanwhile. Only one process does so at a time."""
    result, served = JobResult([], "no hook is waiting for a sync"), schedule_folder(home) / "served"
    tried = None
    # Look again after releasing the lock: the process of a later request may have found it taken.
    while home.settings.remote and _request(home) not in (None, tried, read_file(served)):
        with exclusively(home, "quick.lock") as is_acquired:
            if not is_acquired:
                return JobResult(result.steps, "" if result.steps else "another process is syncing")
            if (tried := _request(home)) and tried != read_file(served):
                step = JobStep("quick run", _exchange, DREAM_SECONDS)
                result = run_steps(home, [step], progress, waits_for_network=True)
                if not result.failures:
                    write_file(served, tried, durable=False)
    return result


def catch_up(home: Home, progress: Progress) -> JobResult:
    """Retry a failed quick run, or make one for a session that recorded and was then killed."""
    recorded = map(sessions.changed_at, sessions.session_files(home.root, sessions.RECORDED))
    if max(recorded, default=0) > sessions.changed_at(home.local / local_layout.REQUESTED):
        request_quick_run(home)
    return run_quick(home, progress)


def _exchange(home: Home, progress: Progress) -> None:
    from ..sync import held_error, sync

    synced = first = sync(home, trigger=BY_HOOK, progress=progress, note_outcome=False)
    if first.unsent:
        from ..dream import dream

        dream(home, use_judge=False, trigger=BY_HOOK, progress=progress, note_outcome=False)
        synced = sync(home, trigger=BY_HOOK, progress=progress, note_outcome=False)
    if synced.held:
        progress(held_error(synced).message)
    else:
        health.note_success(home, "sync")
    if (first.received or synced.received) and home.settings.use_models:
        from ...memory.recall.search import prepare

        prepare(home)


def _request(home: Home) -> bytes | None:
    return read_file(home.local / local_layout.REQUESTED)
