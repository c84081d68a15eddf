"""`schedule run` as a whole process, with a real dream and a real remote."""

import json
import os
import signal
import subprocess
import time

import pytest
from dreamfold.jobs import background
from dreamfold.jobs.schedule.daily import log_file
from dreamfold.jobs.schedule.due import LastRun, last_run, note_run
from dreamfold.memory import clock
from runtimes.user import eventually
from support import DREAMFOLD


def command(machine, *options):
    return [DREAMFOLD, "--home", machine.root, "schedule", "run", *options]


def run_once(machine, *options):
    done = subprocess.run(command(machine, "--once", "--json", *options), capture_output=True, timeout=120)
    return done.returncode, json.loads(done.stdout)


def statuses(machine):
    return [entry["status"] for entry in machine.entries()]


def test_one_run_on_each_machine_carries_a_decision_across(laptop, mini):
    laptop.remember("We chose Postgres over DynamoDB.", kind="decision")
    code, result = run_once(laptop)
    assert (code, [step["name"] for step in result["steps"]]) == (
        0,
        ["sync", "dream", "check", "sync", "fleet"],
    )
    run_once(mini)
    assert mini.texts() == ["We chose Postgres over DynamoDB."]


def test_after_three_nights_off_only_the_first_start_runs(machine):
    machine.home.configure(dream_at=time.strftime("%H:%M", time.localtime(time.time() + 12 * 3600)))
    note_run(machine.home, LastRun(clock.shift(clock.now(), days=-3), []))
    machine.remember("Prices are stored in cents.")
    assert [bool(run_once(machine, "--if-due")[1]["steps"]) for _ in range(2)] == [True, False]
    assert statuses(machine) == ["active"]


@pytest.mark.parametrize("behaviour", ["exec sleep 600", "read password </dev/tty"])
def test_a_remote_that_hangs_or_prompts_costs_the_dream_nothing(machine, tmp_path, monkeypatch, behaviour):
    (ssh := tmp_path / "ssh").write_text(f"#!/bin/sh\n{behaviour}\n")
    ssh.chmod(0o755)
    monkeypatch.setenv("GIT_SSH_COMMAND", str(ssh))
    machine.home.configure(remote="git@remote.invalid:me/memory.git", sync_timeout=1)
    machine.remember("Prices are stored in cents.")
    code, result = run_once(machine)
    assert (code, {step["name"] for step in result["steps"] if step["error"]}) == (1, {"sync"})
    assert statuses(machine) == ["active"]
    assert "sync has been failing" in machine.run("brief").out


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_the_foreground_scheduler_makes_up_a_missed_run_and_stops_cleanly(machine, number):
    machine.remember("Prices are stored in cents.")
    with subprocess.Popen(command(machine, "--json"), stdout=subprocess.PIPE) as scheduler:
        try:
            eventually(lambda: last_run(machine.home))
            assert machine.json("schedule", "status")["scheduler"] == "foreground"
        finally:
            scheduler.send_signal(number)
        assert json.loads(scheduler.stdout.read()) == {"runs": 1}
    assert scheduler.returncode == 0
    assert statuses(machine) == ["active"]


def test_hooks_start_the_job_at_most_hourly(machine):
    machine.home.configure(background=True)
    assert [background.start_in_background(machine.home) for _ in range(2)] == [True, False]
    eventually(lambda: last_run(machine.home))
    an_hour_ago = time.time() - background.INTERVAL - 1
    os.utime(background.schedule_folder(machine.home) / "started", (an_hour_ago, an_hour_ago))
    machine.home.configure(background=False)
    assert not background.start_in_background(machine.home)
    assert log_file(machine.home).read_text().count("dream: done") == 1
