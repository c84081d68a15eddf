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
    # A domain is missing while the file `no-gui` or `no-user` exists. The exit codes are launchctl's.
    "launchctl": """
        domain=${2%%/*}
        [ -e "$STATE/no-$domain" ] && { echo "Domain does not support specified action" >&2; exit 125; }
        [ "$domain" = gui ] && loaded="$STATE/active" || loaded="$STATE/active-$domain"
        case "$1 $2" in
            bootstrap\\ *)
                case "$domain $(cat "$3")" in
                    gui*LimitLoadToSessionType*) exit 134 ;;
                    gui* | user*LimitLoadToSessionType*Background*) ;;
                    *) exit 134 ;;
                esac
                [ -e "$loaded" ] && exit 5
                : > "$loaded" ;;
            bootout\\ *) rm "$loaded" || exit 3 ;;
            print\\ */*/*) [ -e "$loaded" ] || exit 113 ;;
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
