"""What the foreground scheduler asks of APScheduler."""

from datetime import UTC, datetime, timedelta

import pytest
from apscheduler.schedulers import base
from dreamfold.jobs.schedule import foreground
from dreamfold.jobs.schedule.due import LastRun, note_run
from dreamfold.memory import clock
from runtimes.user import eventually


@pytest.fixture
def timetable(home):
    home.configure(dream_at=f"{datetime.now() + timedelta(hours=12):%H:%M}")
    timetable = foreground.Timetable(home, lambda message: None)
    yield timetable
    timetable.stop()


def hours_to_each_run(timetable):
    jobs = timetable.scheduler.get_jobs()
    return [round((job.next_run_time - datetime.now(UTC)) / timedelta(hours=1)) for job in jobs]


def test_after_todays_run_only_tomorrows_is_planned_and_it_follows_the_setting(home, timetable):
    note_run(home, LastRun(clock.now(), []))
    timetable.start()
    assert hours_to_each_run(timetable) == [pytest.approx(12, abs=1)]
    home.configure(dream_at=f"{datetime.now() + timedelta(hours=5):%H:%M}")
    timetable.keep_up()
    assert (hours_to_each_run(timetable), timetable.runs) == ([pytest.approx(5, abs=1)], 0)


def test_a_failed_run_is_planned_again(home, timetable):
    note_run(home, LastRun(clock.now(), ["sync"]))
    timetable.start()
    assert hours_to_each_run(timetable) == [1, pytest.approx(12, abs=1)]


def test_three_nights_asleep_make_one_run_and_a_crash_is_tried_later(home, timetable, monkeypatch):
    class Later(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(days=3)

    note_run(home, LastRun(clock.now(), []))
    timetable.start()
    monkeypatch.setattr(foreground, "job_command", lambda home: ["false"])
    for module in (base, clock):
        monkeypatch.setattr(module, "datetime", Later)
    monkeypatch.setattr(foreground, "_clock_offset", lambda: 0)
    timetable.keep_up()
    eventually(lambda: timetable.scheduler.get_job("extra"))
    assert (hours_to_each_run(timetable)[0], timetable.runs) == (73, 1)


def test_a_zone_without_a_name_will_do(home, berlin):
    from tzlocal import unix

    unix._cache_tz = None
    assert foreground.Timetable(home, print).scheduler.timezone.utcoffset(None) >= timedelta(hours=1)
