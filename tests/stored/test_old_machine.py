"""One machine is upgraded before the other. The released version is taken from this repository's history."""

from stored.releases import FIRST, run_release, unpack
from support import Machine


def test_the_old_machine_stops_loses_nothing_and_catches_up(remote, mini, tmp_path):
    release = unpack(FIRST, tmp_path / "release")

    def old(*arguments):
        return run_release(release, "--home", tmp_path / "old", *arguments)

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
