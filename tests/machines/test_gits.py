"""Sync with the oldest supported git, with git's future defaults, and with Apple's stub."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from branches.team import Tree
from dreamfold.jobs.sync import git as our_git
from dreamfold.memory.errors import DreamfoldError
from support import DREAMFOLD, Machine, git, program
from sync.remotes import history, learn, settle

REDIS, CENTS = "Billing reads from Redis.", "Prices are stored in cents."
APPLE_STUB = "echo 'xcode-select: note: No developer tools were found, requesting install.' >&2; exit 1"


def use(monkeypatch, variable):
    """Put the git that the variable names first on the PATH."""
    path = program(os.environ.get(variable, f"another git, named by {variable}"))
    monkeypatch.setenv("PATH", f"{Path(path).parent}{os.pathsep}{os.environ['PATH']}")


def imitate(monkeypatch, folder, name, text):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{text}\n")
    (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def exchange_both_ways(tmp_path, *options):
    git(tmp_path, "init", "--quiet", "--bare", "--initial-branch=trunk", *options, "remote.git")
    remote = tmp_path / "remote.git"
    laptop, mini = (Machine(tmp_path / name).init("--remote", remote) for name in ("laptop", "mini"))
    learn(laptop, REDIS)
    learn(mini, CENTS)
    settle(laptop, mini)
    assert laptop.texts() == [REDIS, CENTS]
    assert laptop.sync()["pushed"] == mini.sync()["pulled"] == 0
    laptop.sync("--restart-history")
    assert git(remote, "log", "--format=%D", "--all") == "HEAD -> trunk\n"
    assert Machine(tmp_path / "third").init("--remote", remote).texts() == [REDIS, CENTS]


@pytest.mark.parametrize("hash_name", ["sha1", "sha256"])
def test_the_least_git_syncs(tmp_path, monkeypatch, hash_name):
    use(monkeypatch, "TEST_LEAST_GIT")
    assert "git version {}.{}.".format(*our_git.LEAST_VERSION) in git(tmp_path, "--version")
    exchange_both_ways(tmp_path, f"--object-format={hash_name}")


@pytest.mark.parametrize("hash_name", ["sha1", "sha256"])
def test_reftable_and_sha256_as_the_users_defaults(tmp_path, monkeypatch, hash_name):
    use(monkeypatch, "TEST_NEW_GIT")
    git(tmp_path, "config", "--global", "init.defaultRefFormat", "reftable")
    git(tmp_path, "config", "--global", "init.defaultObjectFormat", "sha256")
    exchange_both_ways(tmp_path, f"--object-format={hash_name}")
    assert (tmp_path / "remote.git/reftable").is_dir()


def test_a_home_moves_to_a_remote_of_the_other_hash_and_back(laptop, remote, tmp_path):
    git(tmp_path, "init", "--quiet", "--bare", "--object-format=sha256", other := tmp_path / "other.git")
    for target, text in ((remote, REDIS), (other, CENTS), (remote, "Invoices are numbered per year.")):
        learn(laptop.init("--remote", target), text)
        laptop.sync()
        assert all(known in history(target) for known in laptop.texts())
    assert len(laptop.texts()) == 3


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        (APPLE_STUB, "xcode-select --install"),
        ("echo 'xcrun: error: invalid active developer path' >&2; exit 1", "xcode-select --install"),
        ("echo 'git version 2.24.3 (Apple Git-128)'", "install git 2.31 or later"),
    ],
)
def test_an_unfit_git_is_named_and_the_home_works(tmp_path, remote, monkeypatch, text, remedy):
    imitate(monkeypatch, tmp_path / "tools", "git", text)
    machine = Machine(tmp_path / "home")
    # Run in a separate process, since GitPython runs git when it is first imported.
    command = [DREAMFOLD, "--home", machine.root, "init", "--remote", remote]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, remedy in done.stderr) == (0, True), done.stderr
    learn(machine, REDIS)
    assert machine.texts() == [REDIS]
    assert remedy in machine.run("doctor").out


def test_a_git_that_stops_working_costs_no_copy_of_the_remote(laptop, tmp_path, monkeypatch):
    laptop.sync()
    imitate(monkeypatch, tmp_path / "tools", "git", APPLE_STUB)
    assert "xcode-select --install" in laptop.run("sync").err
    assert (laptop.home.local / "git/HEAD").exists()


def test_apples_stub_is_not_run_since_it_opens_a_dialog(tmp_path, monkeypatch):
    imitate(monkeypatch, tmp_path / "tools", "git", f": > '{tmp_path}/dialog'; {APPLE_STUB}")
    imitate(monkeypatch, tmp_path / "tools", "xcode-select", "exit 2")
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(our_git, "_APPLE_STUB", shutil.which("git"))
    with pytest.raises(DreamfoldError, match="no developer tools"):
        our_git.require_git()
    assert not (tmp_path / "dialog").exists()


def test_a_detached_worktree_is_followed_in_a_reftable(machine, tmp_path, monkeypatch):
    use(monkeypatch, "TEST_NEW_GIT")
    git(tmp_path, "init", "--quiet", "--ref-format=reftable", "--initial-branch=stable", "shop")
    shop = Tree(tmp_path / "shop", machine)
    shop.commit("README", "A shop.")
    shop.git("worktree", "add", "--quiet", "--detach", tmp_path / "tree")
    tree = Tree(tmp_path / "tree", machine)
    tree.record(REDIS)
    commit = tree.commit("a.py", "a = 1")
    shop.json("dream")
    assert shop.marks()[REDIS].startswith("detached-")
    shop.git("merge", commit)
    shop.json("dream")
    assert shop.marks() == {REDIS: ""}
