"""The daily job's state is "on" only while it works. It can be moved or turned off."""

import json
import os
import time

import pytest
from dreamfold.jobs import background, schedule
from dreamfold.jobs.schedule.daily import JobStep, daily_steps, run_job
from dreamfold.jobs.schedule.due import LastRun, note_run
from dreamfold.memory import clock
from dreamfold.memory.errors import DreamfoldError
from dreamfold.memory.home import health
from support import git


@pytest.fixture
def installed(machine, tools):
    tools.add("crontab")
    machine.json("schedule", "install")
    return machine


def told(machine):
    """The state, doctor's level and action for it, and the actions that `status` offers."""
    findings = json.loads(machine.run("doctor", "--json").out)["findings"]
    [found] = [one for one in findings if one["subject"] == "schedule"]
    status = machine.json("status")
    return (
        status["schedule"]["state"],
        found["level"],
        found["action"],
        [one["action"] for one in status["trouble"]],
    )


def test_a_failed_step_shows_until_a_run_works(installed):
    def fail(home, progress):
        raise DreamfoldError("the inbox cannot be read", "check its permissions")

    run_job(installed.home, [JobStep("fleet", fail)], lambda message: None)
    assert told(installed) == ("failed", "fault", "run-job", ["run-job"])
    assert "failed at fleet: the inbox cannot be read" in installed.run("schedule", "status").out
    installed.json("schedule", "run", "--once")
    assert told(installed) == ("on", "ok", "", [])


def test_a_job_that_has_not_run_for_days_is_overdue_even_if_someone_dreams_by_hand(installed):
    note_run(installed.home, LastRun(clock.shift(clock.now(), days=-10), []))
    installed.dream()
    assert told(installed) == ("overdue", "fault", "run-job", ["run-job"])


def test_a_job_that_never_started_is_overdue_days_after_its_install(installed):
    assert told(installed)[0] == "on"
    long_ago = time.time() - 4 * 86400
    os.utime(background.schedule_folder(installed.home) / "installed", (long_ago, long_ago))
    assert told(installed)[0] == "overdue"


def test_off_stops_scheduler_and_hooks_and_is_no_trouble(installed, tools):
    installed.json("schedule", "off")
    assert (tools.table.read_text(), background.start_in_background(installed.home)) == ("", False)
    assert told(installed) == ("off", "ok", "", [])
    installed.json("schedule", "on")
    assert (told(installed)[0], installed.home.settings.background) == ("on", True)
    installed.json("schedule", "remove")
    assert told(installed) == ("missing", "warning", "schedule", [])


def test_moving_changes_the_setting_and_the_unit(installed, tools):
    installed.json("schedule", "install", "--at", "22:30", "--dry-run")
    assert installed.run("schedule", "install", "--at", "25:00").code == 2
    assert installed.home.settings.dream_at == "03:00"
    schedule.move(installed.home, "22:30")
    assert (installed.home.settings.dream_at, tools.table.read_text()[:3]) == ("22:30", "30 ")
    installed.json("schedule", "off")
    schedule.move(installed.home, "06:15")
    assert (installed.home.settings.dream_at, tools.table.read_text()) == ("06:15", "")


def test_a_line_that_cron_would_cut_is_refused(machine, tools, monkeypatch):
    tools.add("crontab")
    monkeypatch.setenv("NO_PROXY", "host.example," * 80)
    assert "NO_PROXY" in machine.run("schedule", "install").err
    assert not tools.table.exists()


def test_the_job_holds_entries_against_the_code(machine, tmp_path, monkeypatch):
    git(tmp_path, "init", "--quiet", shop := tmp_path / "shop")
    (shop / "src").mkdir()
    for name in ("billing.py", "orders.py"):
        (shop / "src" / name).write_text(f"# {name}\n")
    git(shop, "add", "--all")
    git(shop, "commit", "--quiet", "--message", "Start")
    monkeypatch.chdir(shop)
    machine.json("remember", "Invoices are made in `src/billing.py`.")
    git(shop, "rm", "--quiet", "src/billing.py")
    git(shop, "commit", "--quiet", "--message", "Drop billing")
    monkeypatch.chdir(tmp_path)
    machine.json("schedule", "run", "--once")
    assert "src/billing.py" in machine.entries()[0]["stale"]


def test_with_the_models_on_search_is_prepared_after_the_last_sync(laptop, monkeypatch):
    monkeypatch.delenv("DREAMFOLD_MODELS")
    prepared = []
    monkeypatch.setattr("dreamfold.memory.recall.search.prepare", lambda home: prepared.append(home.root))
    steps = daily_steps(laptop.home)
    assert [step.name for step in steps[-2:]] == ["sync", "search"]
    assert run_job(laptop.home, steps[-1:], lambda message: None).failures == []
    assert prepared == [laptop.root]


def test_a_failure_of_the_daily_job_shows_even_after_the_same_step_works_by_hand(installed):
    def fail(home, progress):
        raise DreamfoldError("the scheduler may not read the home")

    run_job(installed.home, [JobStep("dream", fail)], lambda message: None)
    installed.dream()
    assert "failed at dream: the scheduler may not" in installed.run("schedule", "status").out


def test_a_daily_run_records_the_outcome_of_each_step_once(laptop, monkeypatch):
    noted = []
    monkeypatch.setattr(health, "note_success", lambda home, job: noted.append(job))
    run_job(laptop.home, daily_steps(laptop.home), lambda message: None)
    assert noted == ["sync", "dream", "sync"]
