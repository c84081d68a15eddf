"""A folder's project, and who is working in it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from dreamfold.memory.home import Home
from dreamfold.memory.projects.detect import claimed_keys, detect_project
from dreamfold.memory.projects.names import Names, likely_project, write_names
from dreamfold.memory.runtimes import detect_agent, detect_session
from support import git, program


def new_home(folder, *projects):
    home = Home(folder)
    home.local.mkdir(parents=True)
    for project in projects:
        (home.root / "projects" / project).mkdir(parents=True)
    return home


@pytest.fixture
def home(tmp_path):
    return new_home(tmp_path / "home")


def repository(folder, origin=None):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--quiet")
    git(folder, "commit", "--quiet", "--allow-empty", "-m", f"Start {folder}")
    if origin:
        git(folder, "remote", "add", "origin", origin)
    return folder


def clone(source, folder, origin=None):
    git(source, "clone", "--quiet", source, folder)
    if origin:
        git(folder, "remote", "set-url", "origin", origin)
    return folder


@pytest.mark.parametrize("origin", [None, "git@example.com:acme/shop.git"])
def test_subfolder_and_worktree_share_a_project_that_a_namesake_does_not(home, tmp_path, origin):
    shop = repository(tmp_path / "work" / "shop", origin)
    (shop / "src" / "cart").mkdir(parents=True)
    git(shop, "worktree", "add", "--quiet", tmp_path / "hotfix")
    namesake = repository(tmp_path / "play" / "shop", origin and "git@example.com:rival/shop.git")

    assert detect_project(home, tmp_path / "hotfix", claim=True) == "shop"
    assert detect_project(home, shop / "src" / "cart") == "shop"
    other = detect_project(home, namesake)
    assert other != "shop"
    assert detect_project(home, namesake, claim=True) == other == detect_project(home, namesake)
    assert detect_project(home, shop) == "shop"


@pytest.mark.parametrize(
    "spelling",
    [
        "https://example.com/acme/shop",
        "https://token@example.com/Acme/Shop.git/",
        "ssh://git@example.com:2222/acme/shop.git",
        "work-alias:acme/shop.git",
    ],
)
def test_every_spelling_of_a_remote_is_one_project(home, tmp_path, spelling):
    shop = repository(tmp_path / "shop", "git@example.com:acme/shop.git")
    detect_project(home, shop, claim=True)
    assert detect_project(home, clone(shop, tmp_path / "storefront", spelling)) == "shop"


def test_two_machines_agree_on_a_name_before_they_have_synced(home, tmp_path):
    shop = repository(tmp_path / "shop", "git@example.com:acme/shop.git")
    elsewhere = clone(shop, tmp_path / "code" / "storefront", "https://example.com/acme/shop")
    assert detect_project(new_home(tmp_path / "mini"), elsewhere) == detect_project(home, shop)


def test_links_in_the_ledger_join_a_clone_that_has_no_remote(home, tmp_path):
    shop = repository(tmp_path / "shop")
    detect_project(home, shop, claim=True)
    copy = shutil.copytree(shop, tmp_path / "code" / "storefront")
    mini = new_home(tmp_path / "mini")
    write_names(mini, Names(claimed_keys(home), {}))
    assert detect_project(mini, copy) == "shop"


def test_the_ledger_outranks_a_claim_and_renames_are_followed(home, tmp_path):
    shop = repository(tmp_path / "shop", "git@example.com:acme/shop.git")
    detect_project(home, shop, claim=True)
    write_names(home, Names({}, {"shop": "store"}))
    assert detect_project(home, shop) == "store"
    write_names(home, Names(dict.fromkeys(claimed_keys(home), "market"), {}))
    assert detect_project(home, shop) == "market"


def test_repositories_from_one_template_stay_apart_and_a_fork_does_not(home, tmp_path):
    shop = repository(tmp_path / "shop", "git@example.com:acme/shop.git")
    detect_project(home, shop, claim=True)
    blog = clone(shop, tmp_path / "blog", "git@example.com:acme/blog.git")
    fork = clone(shop, tmp_path / "fork", "git@example.com:me/shop.git")
    git(fork, "remote", "add", "upstream", "https://example.com/acme/shop")
    assert [detect_project(home, folder) for folder in (blog, fork)] == ["blog", "shop"]


def test_a_project_survives_its_first_commit_its_publishing_and_a_new_remote(home, tmp_path):
    shop = tmp_path / "shop"
    shop.mkdir()
    assert detect_project(home, shop, claim=True) == "shop"
    (home.root / "projects" / "shop").mkdir(parents=True)
    for step in (
        ("init", "--quiet"),
        ("commit", "--allow-empty", "-m", "Start"),
        ("remote", "add", "origin", "git@example.com:acme/store.git"),
        ("remote", "set-url", "origin", "git@example.org:new/market.git"),
    ):
        git(shop, *step)
        assert detect_project(home, shop, claim=True) == "shop"


def test_an_oacp_workspace_names_its_repository_and_no_namesake(tmp_path):
    home = new_home(tmp_path / "home", "shop", "broken")
    code = repository(tmp_path / "code")
    git(code, "worktree", "add", "--quiet", tmp_path / "hotfix")
    (home.root / "projects/shop/workspace.json").write_text(json.dumps({"repo_path": str(code)}))
    (home.root / "projects/broken/workspace.json").write_text('{"repo_path": null}')
    for folder in (code, tmp_path / "hotfix", clone(code, tmp_path / "second")):
        assert detect_project(home, folder) == "shop"
    assert detect_project(home, repository(tmp_path / "play" / "shop")) != "shop"
    assert detect_project(home, repository(code / "vendor" / "lib")) == "lib"


def test_folders_outside_git(home, tmp_path):
    repository(Path.home())
    for name, project in {"Notes": "notes", ".config": "config", "Cafe\u0301": "café", "a\\b": "a-b"}.items():
        (Path.home() / name).mkdir()
        assert detect_project(home, Path.home() / name) == project
    for nowhere in (Path("/"), Path.home(), Path("/tmp"), home.root):
        assert detect_project(home, nowhere) is None
    assert detect_project(home, home.root / "projects" / "shop" / "agents") == "shop"


def test_keys_tell_nothing_of_the_repository(home, tmp_path):
    detect_project(
        home, repository(tmp_path / "shop", "https://me:hunter2@example.com/acme/shop"), claim=True
    )
    assert claimed_keys(home)
    assert all(key.isalnum() and len(key) == 16 for key in claimed_keys(home))


def test_a_known_repository_needs_neither_git_nor_a_writable_home(home, tmp_path, monkeypatch):
    shop = repository(tmp_path / "shop")
    git(shop, "worktree", "add", "--quiet", tmp_path / "hotfix")
    detect_project(home, shop, claim=True)
    before = sorted(home.root.rglob("*"))
    monkeypatch.delattr(subprocess, "run")
    assert detect_project(home, tmp_path / "hotfix") == "shop"
    assert sorted(home.root.rglob("*")) == before


@pytest.mark.parametrize(
    ("typed", "likely"),
    [
        ("shpo", "shop"),
        ("sop", "shop"),
        ("biling-servce", "billing-service"),
        ("Shop", None),
        ("blog", None),
        ("api-v2", None),
    ],
)
def test_a_mistyped_name_points_to_the_likely_project(tmp_path, typed, likely):
    assert likely_project(new_home(tmp_path / "home", "shop", "billing-service", "api-v1"), typed) == likely


@pytest.mark.parametrize(
    ("variables", "agent", "session"),
    [
        ({}, "human", None),
        ({"CLAUDE_PROJECT_DIR": "/shop"}, "human", None),
        ({"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "a"}, "claude", "a"),
        ({"CODEX_THREAD_ID": "b"}, "codex", "b"),
        ({"GEMINI_CLI": "1"}, "gemini", None),
        ({"CURSOR_AGENT": "1", "CURSOR_CONVERSATION_ID": "c"}, "cursor", "c"),
        ({"CLAUDECODE": "1", "DREAMFOLD_AGENT": "reviewer", "DREAMFOLD_SESSION": "d"}, "reviewer", "d"),
    ],
)
def test_agent_and_session_come_from_the_environment(monkeypatch, variables, agent, session):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert (detect_agent(), detect_session()) == (agent, session)


@pytest.mark.parametrize("inner", ["claude", "codex"])
def test_an_agent_started_by_another_is_known_as_itself(tmp_path, inner):
    program("ps")
    (tmp_path / inner).symlink_to("/bin/sh")
    ask = "from dreamfold.memory.runtimes import *; print(detect_agent(), detect_session())"
    both = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "of-claude", "CODEX_THREAD_ID": "of-codex"}
    command = [tmp_path / inner, "-c", '"$0" -c "$1"; exit', sys.executable, ask]
    assert subprocess.check_output(command, env=os.environ | both, text=True) == f"{inner} of-{inner}\n"
