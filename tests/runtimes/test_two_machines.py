"""Hooks carry work between two machines through a real remote, in real background processes."""

import json
import os
import subprocess
import time

import pytest
from dreamfold.jobs import background
from dreamfold.jobs.schedule.daily import log_file
from dreamfold.jobs.schedule.due import LastRun, last_run, note_run
from dreamfold.memory import clock, local_layout
from dreamfold.memory.home import locked
from dreamfold.memory.processes import is_locked
from dreamfold.memory.projects.off import switch_off
from runtimes.agent import Agent, run
from runtimes.transcripts import Read
from runtimes.user import eventually
from support import DREAMFOLD, git
from sync.remotes import head, history, learn

RULE, FACT = "Never deploy on a Friday.", "The connection pool size is 8."


def agent_on(machine, tmp_path):
    """An agent on a machine whose daily job has just run."""
    (folder := tmp_path / f"work-{machine.root.name}").mkdir()
    agent = Agent(machine, folder)
    machine.home.configure(background=True, dream_at=time.strftime("%H:%M", time.localtime(time.time() - 60)))
    background.mark_start(machine.home)
    note_run(machine.home, LastRun(clock.now(), []))
    return agent


@pytest.fixture
def here(laptop, tmp_path):
    return agent_on(laptop, tmp_path)


def runs(machine, outcome="done"):
    log = log_file(machine.home)
    return log.read_text().count(f"quick run: {outcome}") if log.exists() else 0


def wait_for(machine, number, outcome="done"):
    lock = background.schedule_folder(machine.home) / "quick.lock"
    eventually(lambda: runs(machine, outcome) >= number and not is_locked(lock))


def age_request(machine, seconds):
    then = time.time() - seconds
    os.utime(machine.home.local / local_layout.REQUESTED, (then, then))


def scheduler_tick(machine):
    command = [DREAMFOLD, "--home", machine.root, "schedule", "run", "--once", "--if-due", "--json"]
    return json.loads(subprocess.run(command, capture_output=True, timeout=120).stdout)["steps"]


def test_what_one_session_recorded_reaches_the_other_machines_next_prompt_once(here, laptop, mini, tmp_path):
    there, due = agent_on(mini, tmp_path), last_run(mini.home)
    mini.remember(RULE, kind="rule")
    there.hook("session-end", "claude")
    wait_for(mini, 1)
    assert RULE not in here.brief()
    wait_for(laptop, 1)
    assert RULE in here.take("claude", "Thanks!")
    assert here.take("claude", "Thanks!") == ""
    assert RULE in here.brief(session="s2")
    assert here.take("claude", "Thanks!", session="s2") == ""
    assert last_run(mini.home) == due


def test_a_session_hears_of_changes_to_what_it_was_told_and_of_nothing_else(here, laptop, mini):
    laptop.home.configure(background=False)
    pool, thread = learn(mini, FACT), learn(mini, "The refund job is half migrated.", kind="thread")
    mini.sync(), laptop.sync()
    assert FACT in here.brief()
    mini.remember("The connection pool size is 20.", "--supersedes", pool)
    mini.remember("Invoices are immutable.", "--path", "billing/*.py")
    mini.remember("Posts are written in markdown.", "--pin", project="blog")
    mini.json("forget", thread)
    mini.dream(), mini.sync()
    laptop.remember("Carts expire after a week.")
    laptop.sync()
    told = here.take("claude", "Thanks!")
    assert "size is 20" in told
    assert f"[{pool}] was replaced by" in told and f"[{thread}] no longer applies" in told
    assert not any(word in told for word in ("Invoices", "Posts", "Carts"))
    mini.json("project", "rename", "shop", "store")
    mini.sync(), laptop.sync()
    assert "another machine" not in here.take("claude", "Thanks!")


@pytest.mark.parametrize("is_off", [False, True])
def test_a_change_in_a_visited_project_arrives_unless_that_is_now_off(here, laptop, mini, tmp_path, is_off):
    laptop.home.configure(background=False)
    git(tmp_path, "init", "--quiet", "blog")
    pool = learn(mini, FACT, project="blog", path="*.py")
    mini.sync(), laptop.sync()
    here.brief()
    assert FACT in here.take("claude", Read(str(tmp_path / "blog/pool.py")))
    learn(mini, "The connection pool size is 20.", project="blog", path="*.py", supersedes=pool)
    mini.sync(), laptop.sync()
    if is_off:
        switch_off(laptop.home, "blog", tmp_path / "blog")
    assert ("size is 20" in here.take("claude", "Thanks!")) != is_off


def test_in_a_large_memory_only_what_the_brief_would_have_arrives(here, laptop, mini):
    laptop.home.configure(background=False, brief_budget=600)
    learn(
        mini,
        *(f"Service {name} listens on its own unix socket named {name}.sock." for name in "abcdefghijklmnop"),
    )
    mini.sync(), laptop.sync()
    here.brief()
    mini.remember("Staging is wiped each night.", "--pin")
    mini.remember("The refund job is half migrated.", kind="thread")
    mini.remember(RULE, kind="rule")
    learn(mini, FACT)
    mini.sync(), laptop.sync()
    told = here.take("claude", "Thanks!")
    assert [word in told for word in ("Staging", "refund", RULE, FACT, ".sock")] == [True] * 3 + [False] * 2


def test_sessions_that_start_together_share_a_fetch_and_a_later_one_has_its_own(laptop, here):
    assert [background.start_in_background(laptop.home) for _ in range(10)] == [True] + [False] * 9
    wait_for(laptop, 1)
    age_request(laptop, 60)
    here.brief()
    wait_for(laptop, 2)
    assert runs(laptop) == 2


def test_a_session_that_never_ends_shares_after_a_turn_and_fetches_now_and_then(here, laptop, mini, remote):
    laptop.remember(RULE, session="s1")
    here.hook("stop", "claude")
    wait_for(laptop, 1)
    assert RULE in history(remote)
    request = laptop.read(f".dreamfold/{local_layout.REQUESTED}")
    here.hook("stop", "claude")
    assert laptop.read(f".dreamfold/{local_layout.REQUESTED}") == request
    learn(mini, FACT), mini.sync()
    os.utime(next(laptop.home.local.glob("sessions/*.recorded")), (1, 1))
    age_request(laptop, 3600)
    here.hook("stop", "claude")
    wait_for(laptop, 2)
    assert FACT in laptop.texts()


def test_the_scheduler_shares_for_a_session_that_was_killed(here, laptop, remote):
    laptop.remember(RULE, session="s1")
    assert [len(scheduler_tick(laptop)) for _ in range(2)] == [1, 0]
    assert RULE in history(remote)


def test_an_end_during_a_run_is_served_by_that_run(here, laptop, remote, tmp_path):
    waiting, go = tmp_path / "waiting", tmp_path / "go"
    (hook := remote / "hooks/pre-receive").write_text(
        f"#!/bin/sh\ntouch {waiting}\nuntil [ -e {go} ]; do sleep 0.1; done\n"
    )
    hook.chmod(0o755)
    laptop.remember(RULE)
    here.hook("session-end", "claude")
    try:
        eventually(waiting.exists)
        laptop.remember(FACT, session="s2")
        here.hook("session-end", "claude", session="s2")
    finally:
        go.touch()
    wait_for(laptop, 2)
    assert RULE in history(remote) and FACT in history(remote)


def test_no_hook_waits_for_a_run(here, laptop):
    with locked(laptop.home):
        for event in ("session-start", "prompt", "stop", "session-end"):
            run(here.command(event, "claude"), here.payload("claude"))
        assert runs(laptop) == 0
    wait_for(laptop, 1)


def test_a_hanging_fetch_holds_up_no_command(here, laptop, remote, tmp_path, monkeypatch):
    learn(laptop, FACT), laptop.sync()
    entry, waiting, go = learn(laptop, "Carts expire after a week."), tmp_path / "waiting", tmp_path / "go"
    (ssh := tmp_path / "ssh").write_text(
        f'#!/bin/sh\ntouch {waiting}\nuntil [ -e {go} ]; do sleep 0.1; done\nexec sh -c "$2"\n'
    )
    ssh.chmod(0o755)
    monkeypatch.setenv("GIT_SSH_COMMAND", str(ssh))
    monkeypatch.setenv("GIT_SSH_VARIANT", "simple")
    laptop.home.configure(remote=f"git@remote.invalid:{remote}")
    laptop.remember(RULE)
    here.hook("session-end", "claude")
    try:
        eventually(waiting.exists)
        laptop.json("forget", entry)
        laptop.json("project", "private", "shop")
        assert runs(laptop, "failed") == 0
    finally:
        go.touch()
    wait_for(laptop, 1)
    assert RULE not in history(remote) and "Carts" not in history(remote)


@pytest.mark.parametrize("behaviour", ["exec sleep 600", "read password </dev/tty"])
def test_a_failed_try_raises_no_alarm_and_is_repeated(here, laptop, remote, tmp_path, monkeypatch, behaviour):
    (ssh := tmp_path / "ssh").write_text(f"#!/bin/sh\n{behaviour}\n")
    ssh.chmod(0o755)
    monkeypatch.setenv("GIT_SSH_COMMAND", str(ssh))
    laptop.home.configure(remote="git@remote.invalid:me/memory.git", sync_timeout=1)
    laptop.remember(RULE)
    here.hook("session-end", "claude")
    wait_for(laptop, 1, "failed")
    assert "Tell the user" not in laptop.run("brief").out
    for is_alarmed in (False, True):
        laptop.run("schedule", "run", "--once", "--hourly")
        assert ("Tell the user" in laptop.run("brief").out) == is_alarmed
    note_run(laptop.home, LastRun(clock.now(), []))
    laptop.home.configure(remote=str(remote))
    assert scheduler_tick(laptop)
    assert RULE in history(remote) and "Tell the user" not in laptop.run("brief").out


def test_a_quick_run_calls_no_judge(here, laptop, remote, tmp_path, monkeypatch):
    (judge := tmp_path / "claude").write_text(f"#!/bin/sh\ntouch {tmp_path}/called\n")
    judge.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    laptop.home.configure(judge="claude", judge_reads="entries")
    laptop.remember(RULE)
    here.hook("session-end", "claude")
    wait_for(laptop, 1)
    assert RULE in history(remote) and not (tmp_path / "called").exists()
    laptop.run("dream")
    assert (tmp_path / "called").exists()


def test_a_private_projects_notes_start_no_dream(here, laptop, remote):
    laptop.remember(RULE)
    laptop.json("project", "private", "shop")
    laptop.remember(FACT)
    here.hook("session-end", "claude")
    wait_for(laptop, 1)
    assert "pending" in {entry["status"] for entry in laptop.entries()}
    assert RULE not in history(remote) and FACT not in history(remote)


@pytest.mark.parametrize("setting", [{"background": False}, {"remote": ""}])
def test_nothing_starts_without_the_setting_or_a_remote(here, laptop, remote, setting):
    before = head(remote)
    laptop.home.configure(**setting)
    laptop.remember(RULE, session="s1")
    assert not background.start_in_background(laptop.home, shares=True)
    assert (scheduler_tick(laptop), head(remote)) == ([], before)


def test_the_report_has_all_of_a_days_dreams_and_undo_means_the_last_command(here, laptop):
    entry = learn(laptop, "Carts expire after a week.")
    laptop.json("forget", entry)
    for text in (RULE, FACT):
        laptop.remember(text)
        background.request_quick_run(laptop.home)
        laptop.json("schedule", "run", "--once", "--quick")
    report = laptop.json("report")
    assert (report["added"], report["run"]) == (3, report["dreams"][-1])
    assert all(text in laptop.run("report").out for text in (RULE, FACT))
    assert "name the run" in laptop.run("undo", "--drop-events").err
    assert "Undid forget" in laptop.run("undo").out
    assert len(laptop.texts()) == 3
