"""The daily job on a Mac that has no desktop login, or wakes without a network. launchctl is imitated."""

import json
import os
import plistlib
import time
from pathlib import Path

import pytest
from dreamfold.jobs import background
from dreamfold.jobs.schedule import daily
from dreamfold.jobs.schedule.due import is_due
from dreamfold.jobs.schedule.unit import job_environment
from dreamfold.memory import clock
from dreamfold.memory.home import health
from sync.remotes import history


def agent():
    [file] = (Path.home() / "Library/LaunchAgents").iterdir()
    return plistlib.loads(file.read_bytes())


def standing(machine):
    status = machine.json("schedule", "status")
    return status["scheduler"], status["state"]


@pytest.fixture
def mac(tools):
    tools.add("launchctl")
    return tools


def test_without_a_desktop_login_cron_gets_the_job(machine, mac):
    (mac.folder / "no-gui").touch()
    mac.add("crontab")
    planned = machine.json("schedule", "install", "--dry-run")["changes"]
    assert machine.json("schedule", "install")["changes"] == planned
    assert standing(machine) == ("cron", "on")


def test_a_refusal_that_shows_only_on_loading_moves_on_too(machine, mac):
    mac.add("launchctl", first='[ "$1" = bootstrap ] && exit 125')
    mac.add("crontab")
    machine.json("schedule", "install")
    assert standing(machine) == ("cron", "on")
    assert not list((Path.home() / "Library/LaunchAgents").iterdir())


def test_where_cron_is_denied_too_launchds_user_domain_gets_it(machine, mac):
    (mac.folder / "no-gui").touch()
    mac.add("crontab", first='[ "$1" = - ] && { echo "Operation not permitted" >&2; exit 1; }')
    machine.json("schedule", "install")
    assert standing(machine) == ("launchd", "on")
    assert agent()["LimitLoadToSessionType"] == "Background"
    assert machine.json("schedule", "install")["changes"] == []
    machine.json("schedule", "remove")
    assert not (mac.folder / "active-user").exists()


@pytest.mark.parametrize("successor", ["cron", "launchd"])
def test_a_job_whose_desktop_login_ended_is_named_and_moved(machine, mac, successor):
    if successor == "cron":
        mac.add("crontab")
    machine.json("schedule", "install")
    assert "LimitLoadToSessionType" not in agent()
    (mac.folder / "no-gui").touch()
    assert "no login session" in machine.run("doctor").out
    machine.json("schedule", "install")
    assert standing(machine) == (successor, "on")


def test_errors_before_the_job_starts_have_a_file_that_stays_small(machine, mac):
    machine.json("schedule", "install")
    errors = Path(agent()["StandardErrorPath"])
    errors.write_bytes(b"x" * 600_000)
    machine.json("schedule", "run", "--once")
    assert errors.stat().st_size == 0


@pytest.fixture
def network(machine, remote, tmp_path, monkeypatch):
    """A remote behind ssh, which cannot be found until the returned file exists."""
    (ssh := tmp_path / "ssh").write_text(
        f"#!/bin/sh\n[ -e '{tmp_path}/online' ] && eval exec git \"${{2#git-}}\"\n"
        "echo 'ssh: Could not resolve hostname mini.local: nodename nor servname provided' >&2; exit 255\n"
    )
    ssh.chmod(0o755)
    monkeypatch.setenv("GIT_SSH_COMMAND", str(ssh))
    monkeypatch.setenv("GIT_SSH_VARIANT", "simple")
    monkeypatch.setattr(daily, "NETWORK_PAUSES", (0, 0))
    machine.home.configure(remote=f"mini.local:{remote}")
    machine.remember("Prices are stored in cents.")
    return tmp_path / "online"


def wake(machine):
    return machine.run("schedule", "run", "--once", "--if-due", "--json")


def test_a_run_on_waking_waits_for_the_wifi(machine, network, remote, monkeypatch):
    briefs = []

    def pause(seconds):
        briefs.append(health.trouble(machine.home, clock.now()))
        network.touch()

    monkeypatch.setattr(daily, "time", type("Time", (), {"sleep": pause}))
    result = wake(machine)
    assert (result.code, briefs) == (0, [[]])
    assert not any(step["error"] for step in json.loads(result.out)["steps"])
    assert "stored in cents" in history(remote)


def test_with_no_network_it_dreams_tries_again_soon_and_alarms_only_after_a_day(machine, network, mac):
    machine.json("schedule", "install")
    assert wake(machine).code == 1
    assert machine.entries()[0]["status"] == "active"
    assert "Tell the user" not in machine.run("brief").out
    assert standing(machine) == ("launchd", "offline")
    assert "Local Network" in machine.json("schedule", "status")["remedy"]
    assert "Could not resolve" in machine.run("status").out
    assert machine.run("doctor").code == 0

    assert is_due(machine.home, clock.shift(clock.now(), minutes=3))
    assert agent()["StartInterval"] <= 600
    started = (background.schedule_folder(machine.home) / "started").stat().st_mtime
    assert started + background.INTERVAL < time.time() + 180
    assert (
        "sync has been failing" in health.trouble(machine.home, clock.shift(clock.now(), hours=25))[0].message
    )

    network.touch()
    machine.json("schedule", "run", "--once")
    assert standing(machine) == ("launchd", "on")


@pytest.mark.parametrize(
    ("socket", "is_kept"),
    [
        ("~/.ssh/agent/s.Ab12Cd34.agent.Xy56", False),
        ("/private/tmp/com.apple.launchd.abc/Listeners", False),
        ("/run/user/501/ssh-abc/agent.4242", False),
        ("~/Library/Group Containers/com.1password/t/agent.sock", True),
        ("~/.gnupg/S.gpg-agent.ssh", True),
    ],
)
def test_only_a_lasting_ssh_socket_is_kept(monkeypatch, socket, is_kept):
    monkeypatch.setenv("SSH_AUTH_SOCK", os.path.expanduser(socket))
    assert ("SSH_AUTH_SOCK" in job_environment()) == is_kept


def test_the_agent_gets_the_shells_places_and_no_credential(machine, mac, monkeypatch):
    places = {
        "CLAUDE_CONFIG_DIR": "/work/claude",
        "CODEX_HOME": "/work/codex",
        "SSL_CERT_FILE": "/work/ca.pem",
        "HTTPS_PROXY": "http://proxy.example:3128",
    }
    for name, value in (places | {"http_proxy": "me:hunter22@proxy.example", "HF_TOKEN": "hunter22"}).items():
        monkeypatch.setenv(name, value)
    machine.json("schedule", "install")
    assert places.items() <= agent()["EnvironmentVariables"].items()
    assert "hunter22" not in str(agent())
