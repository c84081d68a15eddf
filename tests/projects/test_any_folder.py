"""The right project in any folder, pins, and the off switch."""

import shutil
import time
from pathlib import Path

import pytest
from dreamfold.memory.projects.detect import detect_project, folder_advice, locate
from dreamfold.memory.projects.known_folders import birth_of, known_checkouts
from dreamfold.memory.projects.off import is_off
from support import git

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def advice(home, folder):
    return folder_advice(home, locate(home, folder))


def folder(name):
    (Path.home() / name).mkdir(parents=True, exist_ok=True)
    return Path.home() / name


def repository(name):
    git(folder(name), "init", "--quiet")
    git(folder(name), "commit", "--quiet", "--allow-empty", "-m", f"Start {name}")
    return folder(name)


@pytest.fixture
def work(monkeypatch):
    """Records a statement in a folder, and gives the project that it went to."""

    def record(machine, place):
        monkeypatch.chdir(place)
        [event] = machine.json("remember", f"Work was done in {place.name}.")["events"]
        monkeypatch.chdir(Path.home())
        return Path(event["path"]).parent.parent.name

    return record


@pytest.fixture
def birth_times():
    if not birth_of(Path.home()):
        pytest.skip("this file system does not say when a folder was made")


def test_namesakes_outside_git_are_two_projects_on_every_machine(laptop, mini, work):
    acme, birch = folder("clients/acme/website"), folder("clients/birch/website")
    assert (work(laptop, acme), work(laptop, birch)) == ("website", "birch-website")
    laptop.dream()
    laptop.sync()
    mini.sync()
    assert (work(mini, birch), work(mini, acme)) == ("birch-website", "website")
    assert detect_project(mini.home, repository("play/website")) != "website"


def test_a_project_older_than_the_notes_stays_with_every_folder_of_its_name(machine, work):
    for name in ("website", "figures"):
        machine.remember("This was recorded before folders were noted.", project=name)
    acme, birch, figures = folder("acme/website"), folder("birch/website"), folder("thesis/figures")
    work(machine, figures.parent)
    assert [work(machine, place) for place in (acme, birch, figures)] == ["website", "website", "figures"]
    assert "project pin" in advice(machine.home, birch)[0]


def test_a_folder_made_later_does_not_inherit_an_old_project(machine, work, birth_times):
    machine.remember("This was recorded before folders were noted.", project="website")
    work(machine, folder("acme/website"))
    time.sleep(0.05)
    assert work(machine, folder("cedar/website")) == "cedar-website"


def test_a_subfolder_has_the_project_of_its_top(machine, work):
    work(machine, folder("thesis"))
    (folder("app") / "package.json").touch()
    assert work(machine, folder("thesis/figures/old")) == "thesis"
    assert work(machine, folder("app/src")) == "app"


def test_a_folder_of_many_things_does_not_swallow_them(machine, work):
    repository("code/api")
    repository("code/web")
    (folder("misc/tool") / "CLAUDE.md").touch()
    for above, inside in (("Documents", "taxes"), ("code", "sketch"), ("misc", "tool")):
        work(machine, folder(above))
        assert detect_project(machine.home, folder(f"{above}/{inside}")) == inside


def test_a_renamed_folder_keeps_its_project_and_its_privacy(machine, work, birth_times):
    project = work(machine, folder("deals/merger"))
    machine.json("project", "private", project)
    folder("deals").rename(Path.home() / "work")
    renamed = folder("work/merger").rename(Path.home() / "work/merger-2026")
    assert work(machine, folder("work/merger-2026/drafts")) == work(machine, renamed) == project
    assert [(one["name"], one["private"]) for one in machine.json("project", "list")] == [(project, True)]


def test_a_new_folder_never_inherits_from_a_deleted_one_but_is_told_of_it(machine, work):
    work(machine, folder("thesis"))
    time.sleep(0.05)
    shutil.rmtree(folder("thesis"))
    assert detect_project(machine.home, folder("poems")) == "poems"
    assert "project pin thesis" in advice(machine.home, folder("poems"))[0]


def test_a_submodule_shares_its_parents_project_unless_it_has_its_own(machine, work):
    lib, app = repository("lib"), repository("app")
    git(app, "-c", "protocol.file.allow=always", "submodule", "add", "--quiet", lib, "vendor/lib")
    assert work(machine, app / "vendor/lib") == work(machine, app) == "app"
    assert work(machine, lib) == detect_project(machine.home, app / "vendor/lib") == "lib"
    assert '"app"' in advice(machine.home, app / "vendor/lib")[0]


def test_the_folder_above_several_repositories_names_their_projects(machine, work):
    for name in ("api", "web"):
        work(machine, repository(f"code/{name}"))
    assert "api, web" in advice(machine.home, folder("code"))[0]
    assert advice(machine.home, folder("code/api")) == []


def test_a_scratch_folder_is_no_project_unless_it_is_pinned(machine, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(folder("tmp")))
    scratch = folder("tmp/x7Kq/try")
    assert detect_project(machine.home, scratch, claim=True) is None
    assert machine.json("project", "pin", "shop", scratch)["project"] == "shop"


def test_a_pin_holds_in_subfolders_and_worktrees_until_it_is_removed(machine, work):
    top, billing = repository("mono"), folder("mono/billing")
    git(top, "worktree", "add", "--quiet", Path.home() / "hotfix")
    machine.json("project", "pin", "Billing", billing)
    places = (top, folder("mono/billing/src"), folder("hotfix/billing"))
    assert [work(machine, place) for place in places] == ["mono", "billing", "billing"]
    assert known_checkouts(machine.home) == {"mono": [top], "billing": [top]}
    assert machine.json("project", "unpin", places[2])["project"] == "mono"
    assert "no pin applies" in machine.run("project", "unpin", billing).err


def test_known_checkouts_are_those_that_are_still_there(machine, work):
    shop, blog = repository("shop"), repository("blog")
    git(shop, "worktree", "add", "--quiet", Path.home() / "hotfix")
    for place in (folder("hotfix"), shop, blog, folder("notes")):
        work(machine, place)
    shutil.rmtree(blog)
    machine.json("project", "rename", "shop", "store")
    assert known_checkouts(machine.home) == {"store": [shop, folder("hotfix")]}


def test_off_holds_for_a_project_until_on_and_follows_its_rename(machine, work, monkeypatch):
    shop, blog = repository("shop"), repository("blog")
    git(shop, "worktree", "add", "--quiet", Path.home() / "hotfix")
    work(machine, shop)
    monkeypatch.chdir(folder("shop/src"))
    machine.json("project", "off")
    machine.json("project", "rename", "shop", "store")
    assert [is_off(machine.home, place) for place in (shop, folder("hotfix"), blog)] == [True, True, False]
    assert machine.json("project", "list")[0]["off"]
    machine.json("project", "on", "store")
    assert not is_off(machine.home, shop)


def test_off_in_a_folder_without_a_project_concerns_no_other(machine):
    machine.json("project", "off")
    assert [is_off(machine.home, place) for place in (Path.home(), Path("/"), folder("a"))] == [
        True,
        False,
        False,
    ]
    assert machine.json("project", "list") == []


@pytest.mark.parametrize(("value", "off"), [("1", True), ("true", True), ("0", False), ("", False)])
def test_the_variable_switches_one_session_off(machine, monkeypatch, value, off):
    monkeypatch.setenv("DREAMFOLD_OFF", value)
    assert is_off(machine.home, Path.home()) == off


def test_a_secret_never_becomes_a_projects_name(machine, work):
    machine.remember("Carts live in Redis.")
    for command in (
        ("remember", "Carts live in Redis.", "--project", TOKEN),
        ("project", "rename", "shop", TOKEN),
        ("project", "private", TOKEN),
        ("project", "pin", TOKEN),
    ):
        result = machine.run(*command)
        assert (result.code, "secret" in result.err, TOKEN in result.err) == (2, True, False)
    assert work(machine, folder(TOKEN)).startswith("project-")


@pytest.mark.parametrize("inside", ["code/api", "code/acme/api"])
def test_recording_in_a_folder_of_repositories_warns_and_is_kept(machine, monkeypatch, inside):
    repository(inside)
    monkeypatch.chdir(folder("code"))
    for command in (["remember", "CI needs Docker."], ["wrap-up", "--items", '["Builds use uv."]']):
        assert 'goes to a project "code" of its own' in machine.run(*command).err
    assert machine.texts("--project", "code") == ["Builds use uv.", "CI needs Docker."]
    assert "of its own" not in machine.run("remember", "Use tabs.", "--project", "api").err
    assert "of its own" not in machine.run("remember", "Use spaces.", "--org").err
    machine.json("project", "pin", "work")
    assert "of its own" not in machine.run("remember", "Use make.").err


def test_what_is_recorded_in_a_scratch_folder_is_told_only_there(machine, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(folder("tmp")))
    monkeypatch.chdir(folder("tmp/try"))
    everywhere = machine.remember("Invoices are due on Fridays.", project=None)
    assert machine.json("project", "list") == []
    machine.json("remember", "Invoices are due on Mondays.", "--supersedes", everywhere)
    assert '"scratch-try"' in machine.run("remember", "The trial listens on port 9999.").err
    assert '"scratch-try"' in machine.run("wrap-up", "--items", '["The trial uses SQLite."]').err
    machine.dream()
    assert all(word in machine.run("brief").out for word in ("9999", "SQLite", "Mondays"))
    shutil.rmtree(folder("tmp/try"))
    for place in (repository("shop"), folder("tmp/other"), Path.home()):
        monkeypatch.chdir(place)
        brief = machine.run("brief").out
        assert "Mondays" in brief and "trial" not in brief and "scratch-try" not in brief
