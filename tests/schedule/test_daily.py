"""The daily job runs once a day, one at a time and with time limits, and its failures are reported."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from dreamfold.jobs.schedule import daily
from dreamfold.jobs.schedule.daily import JobStep, run_job
from dreamfold.jobs.schedule.due import LastRun, is_due, note_run
from dreamfold.memory import clock
from dreamfold.memory.errors import DreamfoldError
from dreamfold.memory.home import health


def step(name, action=lambda: None, seconds=600):
    return JobStep(name, lambda home, progress: action(), seconds)


def offline():
    raise DreamfoldError("could not reach https://me:hunter22@example.com/m.git", "go online")


def run(home, *steps, **options):
    return run_job(home, steps, lambda message: None, **options)


def messages(home):
    return [trouble.message for trouble in health.trouble(home, clock.now())]


def runs_between(home, start, hours):
    """When the job would run, for a scheduler that asks every ten minutes."""
    runs = []
    for now in (clock.shift(clock.parse(start), minutes=10 * turn) for turn in range(6 * hours)):
        if is_due(home, now):
            note_run(home, LastRun(now, []))
            runs.append(now[5:16])
    return runs


def test_three_nights_off_make_one_catch_up_run(home, berlin):
    note_run(home, LastRun(clock.parse("2026-11-02T02:00Z"), []))
    assert runs_between(home, "2026-11-05T08:00Z", 24) == ["11-05T08:00", "11-06T02:00"]


@pytest.mark.parametrize(
    ("day", "expected"), [("2026-10-24", ["10-25T00:30"]), ("2026-03-28", ["03-29T01:30"])]
)
def test_night_when_the_clocks_change_has_one_run(home, berlin, day, expected):
    home.configure(dream_at="02:30")
    note_run(home, LastRun(clock.parse(f"{day}T12:00Z"), []))
    assert runs_between(home, f"{day}T12:00Z", 24) == expected


def test_failed_run_is_tried_again_within_the_hour(home, berlin):
    note_run(home, LastRun(clock.parse("2026-11-02T08:00Z"), ["sync"]))
    assert runs_between(home, "2026-11-02T08:00Z", 6) == ["11-02T08:50"]


def test_clock_set_back_does_not_stop_the_job(home):
    note_run(home, LastRun(clock.shift(clock.now(), days=400), []))
    assert is_due(home, clock.now())


def test_a_start_after_todays_run_does_nothing(home):
    home.configure(dream_at=time.strftime("%H:%M", time.localtime(time.time() + 12 * 3600)))
    assert run(home, step("dream"), if_due=True).steps
    assert run(home, step("dream"), if_due=True).skipped
    assert run(home, step("dream")).steps


def test_failed_sync_does_not_stop_the_dream_and_is_reported_masked(home):
    home.configure(remote="remote.git")
    result = run(home, step("sync", offline), step("dream"), step("sync", offline))
    assert [failure.name for failure in result.failures] == ["sync"]
    assert health.last_outcome(home, "dream").succeeded
    assert "could not reach" in messages(home)[0]
    assert not any(b"hunter22" in file.read_bytes() for file in home.local.rglob("*") if file.is_file())


def test_second_sync_makes_up_for_the_first(home):
    home.configure(remote="remote.git")
    assert run(home, step("sync", offline), step("dream"), step("sync")).failures == []
    assert messages(home) == []


def test_step_that_hangs_times_out_and_the_next_runs(home):
    result = run(home, step("dream", lambda: time.sleep(600), seconds=0.05), step("fleet"))
    assert [bool(done.error) for done in result.steps] == [True, False]
    assert "timed out" in messages(home)[0]


def test_bug_in_a_step_is_logged_with_its_place(home):
    run(home, step("dream", lambda: 1 / 0))
    assert "ZeroDivisionError" in messages(home)[0]
    assert "test_daily.py" in daily.log_file(home).read_text()


def test_second_run_at_the_same_time_steps_aside(home):
    inner = []
    run(home, step("dream", lambda: inner.append(run(home, step("dream")))))
    assert "already running" in inner[0].skipped


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_killed_run_is_reported_and_the_next_goes_ahead(home, number):
    script = (
        "import sys, time\n"
        "from dreamfold.jobs.schedule.daily import JobStep, run_job\n"
        "from dreamfold.memory.home import Home\n"
        "run_job(Home(sys.argv[1]), [JobStep('dream', lambda *_: time.sleep(600))], print)"
    )
    with subprocess.Popen([sys.executable, "-uc", script, home.root], stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        while_running = messages(home)
        os.kill(job.pid, number)
    assert while_running == []
    assert "stopped before it finished" in messages(home)[0]
    assert run(home, step("dream"), if_due=True).steps
    assert messages(home) == []


def test_log_stays_within_its_bounds(home, monkeypatch):
    monkeypatch.setattr(daily, "MOST_BYTES", 1000)
    run(home, JobStep("fleet", lambda home, progress: [progress(f"line {n}") for n in range(500)]))
    sizes = [file.stat().st_size for file in daily.log_file(home).parent.iterdir()]
    assert len(sizes) == 1 + daily.OLD_FILES
    assert max(sizes) <= 1000
    assert "line 499" in daily.log_file(home).read_text()


def test_records_of_the_last_release_keep_the_job_done_and_its_failure_reported(home):
    stored = Path(__file__).parents[1] / "stored/format-2/home/.dreamfold"
    for folder in ("health", "schedule"):
        shutil.copytree(stored / folder, home.local / folder, dirs_exist_ok=True)
    home.configure(remote="remote.git")
    soon_after = clock.parse("2026-12-25T21:32Z")
    assert not is_due(home, soon_after)
    assert "could not reach the remote" in health.trouble(home, soon_after)[0].message
