"""What `schedule install` hands to each scheduler, checked with the scheduler's own parser."""

import os
import plistlib
import re
import subprocess
import sys
from pathlib import Path

import pytest
from dreamfold.jobs.schedule.schedulers import Cron, Systemd
from dreamfold.jobs.schedule.unit import unit_for
from dreamfold.memory.home import Home
from support import DREAMFOLD, Machine, program

AWKWARD = 'my 100% R&D <$HOME> it\'s "café" #1 \\%\\\\x'
TOOL = {"launchd": "launchctl", "systemd": "systemctl", "cron": "crontab"}


def machine_at(root):
    Home(root).configure(dream_at="4:05")
    return Machine(root)


def command_for(machine):
    return [DREAMFOLD, "--home", str(machine.root), "schedule", "run", "--once", "--if-due"]


def user_files():
    return [path for path in Path.home().rglob("*") if path.is_file()]


@pytest.fixture
def awkward(tmp_path):
    return machine_at(tmp_path / AWKWARD)


def test_launchd_agent_parses_and_runs_this_home(awkward, tools):
    tools.add("launchctl")
    awkward.json("schedule", "install")
    [file] = (Path.home() / "Library/LaunchAgents").iterdir()
    agent = plistlib.loads(file.read_bytes())
    assert agent["ProgramArguments"] == command_for(awkward)
    assert agent["StartCalendarInterval"] == {"Hour": 4, "Minute": 5}
    assert agent["RunAtLoad"] is True
    assert agent["Label"] == file.stem
    assert agent["EnvironmentVariables"]["PATH"].startswith(str(tools.folder))


def test_systemd_accepts_the_units_and_reads_the_same_words(awkward, tmp_path, monkeypatch):
    analyze = program("systemd-analyze")
    script = tmp_path / "50% R&D tools" / "dreamfold"
    script.parent.mkdir()
    script.symlink_to(DREAMFOLD)
    monkeypatch.setattr(sys, "executable", str(script.with_name("python")))
    monkeypatch.setenv("HF_HOME", "/models/50% & more")
    unit = unit_for(awkward.home)
    service, timer = re.split(r"(?m)^(?=# Written)", Systemd().render(unit))[1:]
    files = [tmp_path / "daily.service", tmp_path / "daily.timer"]
    files[0].write_text(service)
    files[1].write_text(timer)

    quiet = subprocess.run([analyze, "verify", *files], capture_output=True, text=True)
    assert quiet.returncode == 0
    assert "daily." not in quiet.stderr
    debug = os.environ | {"SYSTEMD_LOG_LEVEL": "debug"}
    read = subprocess.run([analyze, "verify", *files], capture_output=True, text=True, env=debug).stdout
    assert "Environment: HF_HOME=/models/50% & more" in read
    line = re.search(r"Command Line: (.*)", read)[1]
    words = subprocess.run(["sh", "-c", f"printf '%s\\n' {line}"], capture_output=True, text=True).stdout
    assert words.replace("$$", "$").splitlines() == [str(script), *command_for(awkward)[1:]]
    assert "OnCalendar=*-*-* 04:05:00\n" in timer
    assert "Persistent=true\n" in timer


def test_crontab_accepts_the_line(awkward, tmp_path):
    crontab = program(os.environ.get("TEST_CRONTAB", "Debian's crontab, named by TEST_CRONTAB"))
    (tmp_path / "table").write_text(Cron().render(unit_for(awkward.home)))
    checked = subprocess.run([crontab, "-n", tmp_path / "table"], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr


def test_cron_line_gives_the_shell_the_same_words(awkward):
    unit = unit_for(awkward.home)._replace(command=["printf", "%s\\n", str(awkward.root)])
    minute, *every, command = Cron().render(unit).split(" ", 5)
    assert (minute, every) == ("5", ["*"] * 4)
    assert not re.search(r"(?<!\\)%|\\\\", command)
    command = command.replace("\\%", "%").replace(">/dev/null", "")
    assert subprocess.check_output(["sh", "-c", command], text=True) == f"{awkward.root}\n"


@pytest.mark.parametrize("scheduler", TOOL)
def test_install_and_remove_are_repeatable_and_leave_nothing(awkward, tools, scheduler):
    tools.add(TOOL[scheduler])
    planned = awkward.json("schedule", "install", "--dry-run")["changes"]
    assert not awkward.json("schedule", "status")["installed"]
    assert awkward.json("schedule", "install")["changes"] == planned != []
    assert awkward.json("schedule", "install")["changes"] == []
    status = awkward.json("schedule", "status")
    assert (status["scheduler"], status["at"], status["problem"]) == (scheduler, "04:05", None)

    awkward.home.configure(dream_at="22:30")
    assert awkward.json("schedule", "install")["changes"][0].startswith("Update the daily job at 22:30")

    planned = awkward.json("schedule", "remove", "--dry-run")["changes"]
    assert awkward.json("schedule", "remove")["changes"] == planned != []
    assert awkward.json("schedule", "remove")["changes"] == []
    assert not user_files()
    assert not tools.active.exists()


def test_cron_keeps_the_users_lines_and_another_homes(tmp_path, tools):
    tools.add("crontab")
    own = b"MAILTO=me\n\n# caf\xe9\n0 1 * * * backup # dreamfold\n"
    tools.table.write_bytes(own.rstrip())
    work, private = machine_at(tmp_path / "work"), machine_at(Path.home() / "dreamfold")
    work.json("schedule", "install")
    private.json("schedule", "install")
    private.json("schedule", "remove")
    assert work.json("schedule", "status")["installed"]
    work.json("schedule", "remove")
    assert tools.table.read_bytes() == own


def test_table_that_cannot_be_read_is_never_overwritten(awkward, tools):
    tools.add("crontab", first='[ "$1" = -l ] && { echo "Permission denied" >&2; exit 1; }')
    result = awkward.run("schedule", "install")
    assert result.code == 1
    assert "Permission denied" in result.err
    assert not tools.table.exists()


def test_cron_stands_in_where_systemd_has_no_user_session(awkward, tools):
    tools.add("systemctl", first="exit 1")
    tools.add("crontab")
    awkward.json("schedule", "install")
    assert awkward.json("schedule", "status")["scheduler"] == "cron"


def test_changing_scheduler_leaves_one_job(awkward, tools):
    tools.add("systemctl")
    tools.add("crontab")
    awkward.json("schedule", "install")
    awkward.json("schedule", "install", "--scheduler", "cron")
    assert not user_files()
    assert awkward.json("schedule", "install")["changes"] == []


def test_refused_install_says_why_and_leaves_no_unit(awkward, tools):
    tools.add("systemctl", first='[ "$2" = enable ] && { echo "Access denied" >&2; exit 1; }')
    assert "Access denied" in awkward.run("schedule", "install").err
    assert not user_files()


def test_without_a_scheduler_the_foreground_one_is_offered(awkward, tools):
    result = awkward.run("schedule", "install")
    assert result.code == 1
    assert "dreamfold schedule run" in result.err


def test_switched_off_it_asks_no_scheduler(awkward, tools, monkeypatch):
    tools.add("crontab", first=': > "$STATE/active"')
    monkeypatch.setenv("DREAMFOLD_SCHEDULER", "off")
    assert awkward.run("schedule", "install").code == 2
    assert awkward.json("schedule", "remove")["changes"] == []
    assert not tools.active.exists()


def test_status_names_a_job_that_would_not_run(awkward, tools, monkeypatch):
    tools.add("systemctl")
    awkward.json("schedule", "install")
    tools.active.unlink()
    assert "not running it" in awkward.run("schedule", "status").out
    awkward.json("schedule", "install")
    monkeypatch.setattr(sys, "executable", "/elsewhere/python")
    assert "another copy" in awkward.run("schedule", "status").out


def test_path_with_a_new_line_cannot_add_a_job(tmp_path, tools):
    tools.add("crontab")
    assert machine_at(tmp_path / "a\n* * * * * b").run("schedule", "install").code == 2
    assert not tools.table.exists()
