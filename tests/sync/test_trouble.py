"""Nothing is lost when a remote is unreachable, hangs, rejects a push or contains invalid files."""

import json
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support import git
from sync.remotes import FACTS, Clone, files_holding, head, history, learn, paths, settle

REDIS = "Billing reads from Redis."


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def failure(machine, url=None):
    """The output of a failing sync. Checks that no work is lost and that `status` reports the failure."""
    if url:
        machine.home.configure(remote=url, sync_timeout=1)
    learn(machine, REDIS)
    result = machine.run("sync")
    assert result.code == 1
    assert "saved here" in result.err
    assert machine.texts() == [REDIS]
    assert "sync has been failing" in machine.run("status").out
    return result.err


def test_offline_then_online(laptop, mini, remote):
    away = remote.rename(remote.with_name("away"))
    assert "could not reach the remote" in failure(laptop)
    away.rename(remote)
    settle(laptop, mini)
    assert mini.texts() == [REDIS]
    assert "failing" not in laptop.run("status").out


def test_a_refused_push_says_why_and_goes_through_later(laptop, remote):
    hook = script(remote / "hooks/pre-receive", "echo 'the quota is used up' >&2; exit 1")
    assert "the quota is used up" in failure(laptop)
    hook.unlink()
    laptop.sync()
    assert REDIS in history(remote)


def test_a_server_that_never_answers_is_given_up_on(machine):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "timed out" in failure(machine, f"http://127.0.0.1:{silent.getsockname()[1]}/memory.git")


def test_a_push_that_hangs_is_given_up_on_and_leaves_no_lock(laptop, remote):
    hook = script(remote / "hooks/reference-transaction", "sleep 60")
    assert "timed out" in failure(laptop, str(remote))
    assert not list(remote.rglob("*.lock"))
    hook.unlink()
    laptop.home.configure(sync_timeout=45)
    laptop.sync()
    assert REDIS in history(remote)


def test_a_server_that_wants_a_password_gets_no_prompt(machine, tmp_path, monkeypatch):
    class Locked(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()

    dialog = script(tmp_path / "dialog", f"touch '{tmp_path}/asked'")
    for name in ("GIT_ASKPASS", "SSH_ASKPASS"):
        monkeypatch.setenv(name, str(dialog))
    with HTTPServer(("127.0.0.1", 0), Locked) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        machine.home.configure(remote=f"http://127.0.0.1:{server.server_port}/memory.git")
        said = failure(machine)
        server.shutdown()
    assert "asks for a password" in said
    assert not (tmp_path / "asked").exists()


def test_ssh_has_no_terminal_to_ask_on(machine, tmp_path, monkeypatch):
    asks = (
        "(read password </dev/tty) 2>/dev/null; echo 'Permission denied (publickey,password).' >&2; exit 255"
    )
    monkeypatch.setenv("GIT_SSH_COMMAND", str(script(tmp_path / "ssh", asks)))
    machine.home.configure(remote="git@host.invalid:memory.git")
    assert "never prompts for a password" in failure(machine)


def test_locks_of_a_killed_run_hold_nothing_up(laptop, remote):
    laptop.sync()
    branch = git(remote, "symbolic-ref", "--short", "HEAD").strip()
    for name in ("index", "HEAD", "packed-refs", "refs/dreamfold/base", f"refs/remotes/origin/{branch}"):
        laptop.write(f".dreamfold/git/{name}.lock", "")
    (remote / f"refs/heads/{branch}.lock").touch()
    laptop.write(".dreamfold/lock", "1")
    learn(laptop, REDIS)
    laptop.sync()
    assert REDIS in history(remote)


def commit_tree(remote, offered):
    """Commit entries that `git add` would refuse, beside the remote's files."""

    def run(*arguments, stdin):
        done = subprocess.run(["git", *arguments], cwd=remote, input=stdin, text=True, capture_output=True)
        return done.stdout.strip()

    def tree(files):
        lines, folders = [], {}
        for path, (mode, key) in files.items():
            name, _, rest = path.partition("/")
            if rest:
                folders.setdefault(name, {})[rest] = (mode, key)
            else:
                lines.append(f"{mode} blob {key}\t{name}\n")
        lines += [f"040000 tree {tree(inside)}\t{name}\n" for name, inside in folders.items()]
        return run("mktree", stdin="".join(lines))

    listed = (line.split() for line in git(remote, "ls-tree", "-r", "HEAD").splitlines())
    files = {path: (mode, key) for mode, _, key, path in listed}
    for path, (mode, content) in offered.items():
        files[path] = (mode, run("hash-object", "-w", "--stdin", stdin=content))
    git(
        remote,
        "update-ref",
        "HEAD",
        git(remote, "commit-tree", tree(files), "-p", "HEAD", "-m", "Odd").strip(),
    )


def test_only_regular_curated_files_are_accepted(laptop, mini, remote, tmp_path):
    learn(laptop, REDIS)
    settle(laptop, mini)
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "notes.md").write_text("- Not for the memory.\n")
    strays = [
        "../escaped.md",
        "org-memory/../../escaped.md",
        "projects/../memory/escaped.md",
        "projects/ ../memory/escaped.md",
        "org-memory/..\\escaped.md",
        "org-memory/.hidden.md",
        "org-memory/run.sh",
        "org-memory/events/20260101-000000-planted.md",
        "projects/shop/agents/a/inbox/planted.md",
        "projects/shop/.private",
        "projects/shop/ledger/000001-abc.jsonl",
        ".dreamfold/config.toml",
        ".git/hooks/post-checkout",
    ]
    offered = dict.fromkeys(strays, ("100644", "- Planted.\n")) | {
        "org-memory/link.md": ("120000", str(outside / "notes.md")),
        "projects/blog/memory": ("120000", str(outside)),
        FACTS: ("120000", str(outside / "notes.md")),
        "org-memory/welcome.md": ("100755", "- Use make.\n"),
    }
    commit_tree(remote, offered)
    learn(laptop, "Search runs on its own host.", project="blog")

    def beyond_the_curated_layer():
        """Every file that a sync must not touch. Of `.dreamfold/`, only the settings are included."""
        files = (path for path in tmp_path.rglob("*") if path.is_file())
        ours = {"remote.git", "ledger", ".dreamfold"}
        others = {path for path in files if ours.isdisjoint(path.parts) or path.name == "config.toml"}
        curated = {one.home.path(file) for one in (laptop, mini) for file in one.curated()}
        return {path: path.read_bytes() for path in others - curated}

    before = beyond_the_curated_layer()
    settle(laptop, mini)
    assert beyond_the_curated_layer() == before
    assert not files_holding(laptop.root, "Planted.") + files_holding(mini.root, "Planted.")
    assert mini.texts() == [REDIS, "Search runs on its own host.", "Use make."]
    assert not any(path.is_symlink() for path in mini.root.rglob("*"))
    assert not (mini.root / "org-memory/welcome.md").stat().st_mode & 0o111
    assert "org-memory/run.sh" in paths(remote)
    laptop.sync("--restart-history")
    assert "org-memory/run.sh" in paths(remote)


@pytest.mark.parametrize("file", ["../escaped.md", "projects/../memory/escaped.md", ".dreamfold/config.toml"])
def test_a_ledger_record_cannot_name_a_file_outside_the_curated_layer(laptop, remote, tmp_path, file):
    laptop.sync()
    at, clone = "2026-01-01T00:00:00.000000Z", Clone(remote)
    header = {"format": 1, "run": "9-abc", "command": "dream", "at": at}
    record = {"op": "add", "id": "aaaaaaaa", "file": file, "kind": "fact", "text": "Planted.", "at": at}
    clone.write("ledger/2026-01/000009-abc.jsonl", f"{json.dumps(header)}\n{json.dumps(record)}\n")
    clone.push()
    before = head(remote)
    result = laptop.run("sync")
    assert result.code == 1
    assert "000009-abc.jsonl is damaged" in result.err
    assert (laptop.texts(), list(tmp_path.rglob("escaped.md")), head(remote)) == ([], [], before)


def test_a_link_in_the_home_is_not_followed_to_the_remote(laptop, remote, tmp_path):
    (tmp_path / "diary.md").write_text("- Not for the memory.\n")
    (laptop.root / "org-memory/diary.md").symlink_to(tmp_path / "diary.md")
    result = laptop.run("sync", "--json")
    assert (result.code, json.loads(result.out)["held"]) == (1, ["org-memory/diary.md"])
    assert "Not for the memory" not in history(remote)


@pytest.mark.parametrize("junk", [b"a\xff\xc3", b"[1]"])
def test_damaged_local_notes_stop_no_dream_or_sync(laptop, mini, junk):
    learn(laptop, "Billing reads from Redis.")
    laptop.sync()
    for name in ("token", "git/dreamfold-branch", "behind.json", "patched", "names.json", "thresholds"):
        (laptop.home.local / name).write_bytes(junk)
    learn(laptop, "Invoices are numbered per year.")
    laptop.sync(), mini.sync()
    assert len(mini.texts()) == 2
