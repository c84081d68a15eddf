"""Stand-ins for the schedulers' tools, alone on the PATH, so that no test reaches a real scheduler."""

import os
import shutil
import time

import pytest
from dreamfold.memory.home import Home

SCRIPTS = {
    "crontab": """
        case "$1" in
            -l) [ -e "$STATE/table" ] || { echo "no crontab for you" >&2; exit 1; }; cat "$STATE/table" ;;
            -) cat > "$STATE/table" ;;
        esac""",
    "systemctl": """
        case "$2" in
            enable) : > "$STATE/active" ;;
            disable) rm -f "$STATE/active" ;;
            is-active) [ -e "$STATE/active" ] ;;
        esac""",
    "launchctl": """
        case "$1" in
            bootstrap) [ -e "$STATE/active" ] && exit 5; : > "$STATE/active" ;;
            bootout) rm "$STATE/active" ;;
            print) [ -e "$STATE/active" ] ;;
        esac""",
}


class Tools:
    def __init__(self, folder):
        self.folder = folder
        self.table = folder / "table"
        self.active = folder / "active"

    def add(self, name, first=""):
        """Put a tool on the PATH. `first` is shell code that it runs before its usual work."""
        script = self.folder / name
        script.write_text(f"#!/bin/sh\nSTATE='{self.folder}'\n{first}\n{SCRIPTS[name]}\n")
        script.chmod(0o755)


@pytest.fixture
def tools(tmp_path, monkeypatch):
    folder = tmp_path / "tools"
    folder.mkdir()
    for name in ("cat", "rm", "env", "nice", "git"):
        (folder / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.delenv("DREAMFOLD_SCHEDULER", raising=False)
    return Tools(folder)


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "home")
    home.configure(machine="laptop")
    return home


@pytest.fixture
def berlin():
    outer = os.environ.get("TZ")
    os.environ["TZ"] = "CET-1CEST,M3.5.0,M10.5.0/3"
    time.tzset()
    yield
    del os.environ["TZ"]
    os.environ.update({"TZ": outer} if outer else {})
    time.tzset()
