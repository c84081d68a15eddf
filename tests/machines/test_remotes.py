"""Which addresses and repositories can be a remote, and what a sync says that it did."""

import pytest
from dreamfold.jobs.sync.remote import (
    DiskFullError,
    GitError,
    NoRepositoryError,
    OfflineError,
    error_from,
    is_on_local_network,
    remote_url,
)
from machines.http_remote import served
from support import Machine, git
from sync.remotes import Clone, head, history, learn, paths, settle

REDIS = "Billing reads from Redis."


@pytest.mark.parametrize(
    "address",
    [
        "http://[oops",
        "https://example.com:port/memory.git",
        "https:///memory.git",
        "https://my host/memory.git",
        "https:/example.com/memory.git",
        "://example.com",
        "my memory",
        "my memory: the new one",
        "github.com/me/memory",
        "git@example.com:",
        "--upload-pack=x",
    ],
)
def test_a_bad_address_is_refused_and_not_stored(machine, address):
    for result in (
        machine.run("init", f"--remote={address}"),
        machine.run("config", "remote", "--", address),
    ):
        assert (result.code, "git@HOST:PATH" in result.err) == (2, True)
    assert machine.home.settings.remote == ""


@pytest.mark.parametrize(
    ("address", "is_local"),
    [
        ("git@example.com:me/memory.git", False),
        ("work:memory", False),
        ("https://me@example.com:8443/my%20memory.git", False),
        ("http://127.0.0.1:8000/memory.git", False),
        ("codecommit::eu-west-1://memory", False),
        ("file:///srv/memory.git", False),
        ("/Volumes/Not Mounted/memory.git", False),
        ("me@Mini.local:my memory.git", True),
        ("ssh://git@192.168.1.20:2222/memory.git", True),
        ("git@[fe80::1]:memory.git", True),
    ],
)
def test_a_good_address_is_kept_as_it_is(address, is_local):
    assert (remote_url(address), is_on_local_network(address)) == (address, is_local)


def test_a_relative_folder_is_stored_by_its_whole_path(remote):
    assert remote_url("../remote.git") == str(remote)


@pytest.mark.parametrize(
    ("said", "kind"),
    [
        ("ssh: Could not resolve hostname h: nodename nor servname provided, or not known", OfflineError),
        ("ssh: connect to host h port 22: Undefined error: 0", OfflineError),
        ("fatal: unable to access 'https://h/m/': Could not resolve host: h", OfflineError),
        ("fatal: unable to access 'https://h/m/': Failed to connect to h port 443 after 2 ms", OfflineError),
        ("fatal: unable to look up h (port 9418) (Name or service not known)", OfflineError),
        ("ERROR: Repository not found.\nfatal: Could not read from remote repository.", NoRepositoryError),
        ("remote: the hook could not connect to its database\nerror: failed to push some refs", GitError),
        ("git@h: Permission denied (publickey).", GitError),
    ],
)
def test_a_missing_network_is_told_from_a_refusal(said, kind):
    assert type(error_from(said)) is kind


def test_two_machines_sync_over_http(tmp_path, remote, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with served(remote) as url:
        laptop, mini = (Machine(tmp_path / name).init("--remote", url) for name in ("laptop", "mini"))
        learn(laptop, REDIS)
        settle(laptop, mini)
    assert mini.texts() == [REDIS]


def fill(remote, *files, branch=None):
    clone = Clone(remote) if not (remote.parent / "clone").exists() else Machine(remote.parent / "clone")
    if branch:
        git(clone.root, "switch", "--quiet", "--create", branch)
    for file in files:
        clone.write(file, "The shop's own work.\n")
    Clone.push(clone)


@pytest.mark.parametrize("file", ["src/shop.py", "Makefile", "docs/index.md", "projects/app/main.go"])
def test_a_repository_of_code_is_refused_and_left_alone(machine, remote, file):
    fill(remote, "README.md", file)
    before = head(remote)
    learn(machine, REDIS)
    result = machine.run("init", "--remote", remote)
    assert (result.code, file in result.err, "--force" in result.err) == (2, True, True)
    assert machine.json("status")["remote"] is None
    assert not (machine.home.local / "git").exists()
    machine.json("config", "remote", remote)
    assert machine.run("sync").code == 2
    assert head(remote) == before


def test_code_on_another_branch_is_seen(machine, remote):
    fill(remote, "README.md")
    fill(remote, "shop.py", branch="develop")
    assert machine.run("init", "--remote", remote).code == 2


def test_a_refusal_keeps_the_remote_in_use(laptop, remote, tmp_path):
    learn(laptop, REDIS)
    laptop.sync()
    git(tmp_path, "init", "--quiet", "--bare", code := tmp_path / "code.git")
    fill(code, "shop.py")
    assert laptop.run("init", "--remote", code).code == 2
    status = laptop.json("status")
    assert (status["remote"], status["trouble"]) == (str(remote), [])
    assert laptop.sync()["pushed"] == 0
    objects = git(laptop.home.local / "git", "cat-file", "--batch-all-objects", "--batch-check")
    assert git(code, "rev-parse", "HEAD").strip() not in objects


def test_what_a_host_puts_in_a_new_repository_is_no_code(machine, remote):
    fill(remote, "README.md", "LICENSE", ".gitignore")
    assert machine.json("init", "--remote", remote)["warnings"] == []


def test_a_person_can_insist_and_their_next_machine_need_not(machine, remote, tmp_path):
    fill(remote, "shop.py")
    learn(machine.init("--remote", remote, "--force"), REDIS)
    machine.sync()
    assert "shop.py" in paths(remote)
    assert Machine(tmp_path / "mini").init("--remote", remote).texts() == [REDIS]


def test_a_remote_in_use_keeps_working_when_code_arrives(laptop, remote):
    laptop.sync()
    fill(remote, "tools/report.py")
    learn(laptop, REDIS)
    laptop.sync()
    assert REDIS in history(remote)


def test_sync_counts_what_came_in_went_out_and_still_waits(laptop, mini, remote, tmp_path):
    def counts(machine):
        synced = machine.sync()
        return synced["received"], synced["sent"], synced["unsent"]

    entry = learn(laptop, "Prices are stored in cents.", REDIS)
    laptop.remember("Invoices are numbered per year.")
    assert [counts(laptop), counts(mini), counts(mini)] == [(0, 2, 1), (2, 0, 0), (0, 0, 0)]
    said = laptop.run("sync").out
    assert "Not sent yet: 1 event" in said
    assert "Already in sync" not in said
    assert Machine(tmp_path / "third").json("init", "--remote", remote)["received"] == 2
    mini.json("forget", entry)
    assert [counts(mini), counts(laptop)] == [(0, 1, 0), (1, 0, 1)]


def test_a_full_disk_is_not_taken_for_an_unreachable_remote():
    assert type(error_from("fatal: write error: No space left on device")) is DiskFullError
