"""Joining a remote, for every state of the home and of the remote."""

import shutil

import pytest
from support import Machine, git
from sync.remotes import FACTS, Clone, head, learn, paths, replace, settle

REDIS, PDF = "Billing reads from Redis.", "Invoices are stored as PDF files."


def test_without_a_remote_there_is_nothing_to_do(machine):
    assert machine.sync()["pushed"] == 0
    assert not (machine.home.local / "git").exists()


@pytest.mark.parametrize("branch", ["main", "trunk"])
def test_an_empty_remote_gets_its_default_branch(tmp_path, branch):
    git(tmp_path, "init", "--quiet", "--bare", f"--initial-branch={branch}", "a remote & 100%.git")
    remote = tmp_path / "a remote & 100%.git"
    machine = Machine(tmp_path / "a home").init("--remote", remote)
    learn(machine, REDIS)
    machine.sync()
    assert REDIS in Clone(remote).read(FACTS)


def test_two_homes_that_both_had_memory_meet(tmp_path, remote):
    one, other = (Machine(tmp_path / name).init() for name in ("one", "other"))
    one.write(FACTS, "# Facts\n\n## Build\n\n- Use make.\n- Pin the compiler.\n")
    other.write(FACTS, "# Facts\n\n## Build\n\n- Use make.\n\n## Hosts\n\n- The mail host is cy.\n")
    learn(one, REDIS, "The dev server listens on port 7100.", at="2026-01-01", session="one")
    learn(other, REDIS, "The dev server listens on port 7200.", at="2026-01-02", session="two")
    for machine in (one, other):
        machine.init("--remote", remote).sync()
    settle(one, other)
    wanted = [REDIS, "Pin the compiler.", "The dev server listens on port 7200.", "The mail host is cy."]
    assert one.texts() == [*wanted, "Use make."]
    lines = [line for line in one.read(FACTS).splitlines() if line]
    assert len(lines) == len(set(lines)) == 9


def test_a_remote_of_plain_markdown_is_adopted(tmp_path, remote):
    clone = Clone(remote)
    clone.write("projects/Shop/memory/project_facts.md", "# Facts\n\n- Use make.\n")
    clone.push()
    machine = Machine(tmp_path / "home").init("--remote", remote)
    learn(machine, REDIS)
    machine.sync()
    assert machine.texts("--project", "shop") == [REDIS, "Use make."]
    assert [path for path in paths(remote) if "hop/" in path] == ["projects/Shop/memory/project_facts.md"]


def test_a_copied_home_doubles_nothing(laptop, tmp_path):
    learn(laptop, REDIS)
    laptop.sync()
    laptop.remember(PDF)
    copy = Machine(shutil.copytree(laptop.root, tmp_path / "copy"))
    laptop.dream()
    learn(copy, "Search runs on its own host.")
    settle(laptop, copy)
    assert laptop.texts() == [REDIS, PDF, "Search runs on its own host."]
    assert laptop.read(FACTS).count(PDF) == 1


def test_a_home_restored_from_a_backup_undoes_nothing(laptop, tmp_path):
    entry = learn(laptop, REDIS)
    laptop.sync()
    backup = Machine(shutil.copytree(laptop.root, tmp_path / "backup"))
    laptop.json("forget", entry)
    learn(laptop, PDF)
    settle(laptop, backup)
    assert backup.texts() == [PDF]


def test_a_clone_can_be_a_home_and_its_git_folder_is_not_touched(laptop, remote):
    learn(laptop, REDIS)
    laptop.sync()
    clone = Clone(remote)

    def git_files():
        return {path: path.read_bytes() for path in (clone.root / ".git").rglob("*") if path.is_file()}

    before = git_files()
    clone.write(".gitignore", "*\n")
    learn(clone.init("--remote", remote), PDF)
    settle(clone, laptop)
    assert laptop.texts() == [REDIS, PDF]
    assert git_files() == before


@pytest.mark.parametrize("lost", [".dreamfold", "ledger", "projects/shop/memory"])
def test_a_deleted_folder_is_made_again(laptop, remote, lost):
    learn(laptop, REDIS)
    laptop.write("org-memory/notes.md", "# Notes\n\n- Use make.\n")
    laptop.sync()
    before = laptop.curated()
    shutil.rmtree(laptop.root / lost)
    laptop.init("--remote", remote).sync()
    assert laptop.curated() == before
    assert laptop.texts() == [REDIS, "Use make."]


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data.splitlines()[0], lambda data: b""]
)
def test_a_damaged_ledger_file_is_mended_from_the_other_side(laptop, remote, damage):
    learn(laptop, REDIS)
    laptop.sync()
    (path,), clone = (path for path in paths(remote) if path.startswith("ledger/")), Clone(remote)
    whole = laptop.read(path)
    laptop.write(path, damage(whole.encode()))
    laptop.sync()
    assert laptop.read(path) == whole
    clone.write(path, damage(whole.encode()))
    clone.push()
    laptop.sync()
    assert git(remote, "show", f"HEAD:{path}") == whole
    assert laptop.texts() == [REDIS]


@pytest.mark.parametrize("pattern", ["objects/*/*", "refs/dreamfold/base", "HEAD"])
def test_a_damaged_git_folder_is_fetched_again(laptop, mini, pattern):
    learn(laptop, REDIS)
    laptop.sync()
    for path in (laptop.home.local / "git").glob(pattern):
        path.unlink()
        path.touch()
    learn(laptop, PDF)
    settle(laptop, mini)
    assert mini.texts() == [REDIS, PDF]


def test_a_remote_rolled_back_or_replaced_loses_nothing(laptop, remote, tmp_path):
    learn(laptop, REDIS)
    laptop.sync()
    older = shutil.copytree(remote, tmp_path / "older.git")
    replace(laptop, FACTS, "\n- Billing", "\n## Billing\n\n- Billing")
    laptop.write("org-memory/outline.md", "# Outline\n")
    learn(laptop, PDF)
    laptop.sync()
    before = laptop.curated()
    laptop.init("--remote", older).sync()
    assert laptop.curated() == before
    assert git(older, "rev-parse", "HEAD^{tree}") == git(remote, "rev-parse", "HEAD^{tree}")


def test_a_newer_format_stops_sync_and_changes_nothing(laptop, remote):
    laptop.sync()
    clone = Clone(remote)
    clone.write("ledger/2030-01/000009-abc.jsonl", '{"format":3,"shape":"unknown"}\n')
    clone.write(FACTS, "- From the future.\n")
    clone.push()
    learn(laptop, REDIS)
    before = head(remote), laptop.curated()
    result = laptop.run("sync")
    assert result.code == 1
    assert "upgrade" in result.err
    assert (head(remote), laptop.curated()) == before
    learn(laptop, PDF)
    assert laptop.texts() == [REDIS, PDF]


def test_the_users_git_settings_change_nothing(tmp_path, remote, monkeypatch):
    user, hooks = tmp_path / "user", tmp_path / "hooks"
    hooks.mkdir()
    for name in ("pre-commit", "commit-msg", "pre-push", "pre-auto-gc"):
        (hooks / name).write_text(f"#!/bin/sh\ntouch '{tmp_path}/ran'\nexit 1\n")
        (hooks / name).chmod(0o755)
    (user / "ignore").write_text("*.md\n*.jsonl\n")
    (user / "attributes").write_text("* text eol=crlf\n")
    (user / ".gitconfig").write_text(
        f"[core]\nautocrlf = true\nsafecrlf = true\nhooksPath = {hooks}\nexcludesFile = ~/ignore\n"
        "attributesFile = ~/attributes\npager = false\n[user]\nuseConfigOnly = true\n"
        "[commit]\ngpgSign = true\n[push]\ngpgSign = true\ndefault = nothing\npushOption = ci.skip\n"
        "[gpg]\nprogram = false\n"
        "[log]\nshowSignature = true\n[color]\nui = always\n[safe]\nbareRepository = explicit\n"
        "[transfer]\nfsckObjects = true\n[fetch]\nprune = true\npruneTags = true\n"
        "[i18n]\ncommitEncoding = latin1\nlogOutputEncoding = UTF-16\n"
    )
    # Set the variables that git sets inside another repository's hook.
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "other.git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(tmp_path / "other.index"))
    one, other = (Machine(tmp_path / name).init("--remote", remote) for name in ("one", "other"))
    one.write(FACTS, b"# Facts\n\n- Use make.\n")
    other.write("org-memory/notes.md", b"# Notes\r\n\r\n- Pin the compiler.\r\n")
    settle(one, other)
    assert other.curated()[FACTS] == b"# Facts\n\n- Use make.\n"
    assert one.curated()["org-memory/notes.md"] == b"# Notes\r\n\r\n- Pin the compiler.\r\n"
    assert not any((tmp_path / name).exists() for name in ("ran", "other.git", "other.index"))
