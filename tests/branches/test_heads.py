"""Which branch a working tree is on, and which branch is the default."""

import subprocess

import pytest
from branches.team import Tree
from dreamfold.memory.anchors.git import Repository
from dreamfold.memory.projects.checkout import checkout_at, head_of
from support import git


def branch_of(tree):
    return head_of(checkout_at(tree.folder)).branch


def default_tip(tree):
    with Repository(tree.folder) as repository:
        return repository.default_tip().id


@pytest.fixture
def host(tmp_path):
    git(tmp_path, "init", "--quiet", "--initial-branch=master", "host")
    host = Tree(tmp_path / "host")
    host.commit("a.py", "a = 1")
    return host


@pytest.fixture
def shop(host, tmp_path):
    git(tmp_path, "clone", "--quiet", "host", "shop")
    return Tree(tmp_path / "shop")


@pytest.mark.parametrize("options", [[], ["--prune"]])
def test_the_default_branch_is_followed_when_the_host_renames_it(host, shop, options):
    host.git("branch", "--move", "main")
    commit = host.commit("a.py", "a = 2")
    shop.git("fetch", "--quiet", *options)
    shop.git("switch", "--quiet", "main")
    assert (branch_of(shop), default_tip(shop)) == ("", commit)


def test_the_default_branch_is_followed_when_it_is_renamed_here_first(shop):
    shop.git("branch", "--move", "main")
    commit = shop.commit("a.py", "a = 2")
    assert (branch_of(shop), default_tip(shop)) == ("", commit)


def test_a_branch_called_main_is_not_the_default_if_the_host_names_another(host, tmp_path):
    host.git("branch", "main")
    git(tmp_path, "clone", "--quiet", "host", "shop")
    shop = Tree(tmp_path / "shop")
    shop.git("switch", "--quiet", "main")
    assert branch_of(shop) == "main"


@pytest.mark.parametrize("key", ["dreamfold.defaultBranch", "gitflow.branch.develop"])
def test_a_setting_names_the_default_branch(shop, machine, key):
    shop.machine = machine
    shop.git("switch", "--quiet", "--create", "develop")
    commit = shop.commit("a.py", "a = 2")
    shop.record("Carts live in Redis.")
    shop.json("dream")
    assert shop.marks() == {"Carts live in Redis.": "develop"}
    shop.git("config", key, "develop")
    assert (shop.json("project", "which")["default_branch"], default_tip(shop)) == ("develop", commit)
    shop.json("dream")
    assert shop.marks() == {"Carts live in Redis.": ""}


def test_without_a_usual_name_the_first_branch_is_the_default(host):
    host.git("branch", "--move", "stable")
    host.git("switch", "--quiet", "--create", "a-fix")
    assert branch_of(host) == "a-fix"


def test_a_detached_head_is_a_branch_once_it_leaves_the_default(shop):
    shop.git("switch", "--quiet", "--detach")
    assert branch_of(shop) == ""
    shop.commit("a.py", "a = 2")
    name = branch_of(shop)
    shop.commit("a.py", "a = 3")
    assert name.startswith("detached-") and branch_of(shop) == name


@pytest.mark.parametrize("backend", ["--merge", "--apply"])
def test_a_rebase_in_progress_is_on_its_branch(shop, backend):
    shop.commit("a.py", "a = 2")
    shop.git("switch", "--quiet", "--create", "fix", "HEAD~")
    commit = shop.commit("a.py", "a = 3")
    with pytest.raises(subprocess.CalledProcessError):
        shop.git("rebase", backend, "master")
    assert head_of(checkout_at(shop.folder)) == ("fix", commit)


@pytest.mark.parametrize("branch", ["", "fix"])
def test_a_bisect_is_on_the_branch_where_it_began(shop, branch):
    shop.git("checkout", "--quiet", "-B", branch or "master")
    for number in range(2, 6):
        shop.commit("a.py", f"a = {number}")
    shop.git("bisect", "start", "HEAD", "HEAD~4")
    assert (shop.git("branch", "--show-current"), branch_of(shop)) == ("", branch)
