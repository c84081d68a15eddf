"""One machine is upgraded before the other. The released version is taken from this repository's history."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import Machine

RELEASE = "afa59f0"
# Imports only the release, whatever else is installed under the same name.
START = """
import sys, types
package = sys.modules["dreamfold"] = types.ModuleType("dreamfold")
package.__path__ = [sys.argv.pop(1)]
sys.meta_path[:] = [finder for finder in sys.meta_path if "editable" not in repr(finder).lower()]
from dreamfold.frontends.cli.main import main
sys.exit(main())
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    packed = subprocess.run(["git", "archive", RELEASE], cwd=Path(__file__).parents[2], capture_output=True)
    if packed.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs commit {RELEASE}")
    folder = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "-x", "-C", folder], input=packed.stdout, check=True)
    return folder


def test_the_old_machine_stops_loses_nothing_and_catches_up(release, remote, mini, tmp_path):
    def old(*arguments):
        command = [sys.executable, "-c", START, release, "--home", tmp_path / "old", *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    assert old("init", "--remote", remote, "--machine", "old").returncode == 0
    old("remember", "Backups run nightly.", "--project", "shop")
    old("dream")
    assert old("sync").returncode == 0
    mini.sync()
    mini.remember("Use fake timers.", kind="rule", path="**/*.test.ts")
    mini.dream()
    mini.sync()

    old("remember", "Prices are in cents.", "--project", "shop")
    assert old("dream").returncode == 0
    old("remember", "Mail goes out through Postfix.", "--project", "shop")
    refused = old("sync")
    assert refused.returncode == 1 and "upgrade" in refused.stderr
    assert "Prices are in cents." in old("brief", "--project", "shop").stdout

    upgraded = Machine(tmp_path / "old")
    upgraded.dream()
    upgraded.sync()
    mini.sync()
    assert len(mini.texts()) == 4 and mini.entries() == upgraded.entries()
    assert mini.curated() == upgraded.curated()
