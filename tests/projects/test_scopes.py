"""A typed path becomes the glob that was meant or is warned of, whichever way it comes in."""

import json
from pathlib import Path

import pytest
from dreamfold.api import Memory
from dreamfold.memory.projects.scopes import checked_globs
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import git

RULES = "projects/shop/memory/rules.md"


@pytest.fixture
def shop(monkeypatch):
    top = Path.home() / "shop"
    for folder in ("src/api", "tmp", "../blog/.git"):
        (top / folder).mkdir(parents=True)
    git(top, "init", "--quiet")
    git(top, "commit", "--quiet", "--allow-empty", "-m", "Start")
    monkeypatch.chdir(top / "src")
    return top


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("TOP/src/api/**", ["src/api/**"]),
        ("TOP/Makefile", ["/Makefile"]),
        ("TOP", ["**"]),
        ("~/shop/docs/*.md", ["docs/*.md"]),
        ("$HOME/shop/src/", ["/src"]),
        ("../docs/**", ["docs/**"]),
        ("src/**, *.{js,ts},docs/", ["src/**", "*.{js,ts}", "docs/"]),
        (r".\src\api\*.py", ["src/api/*.py"]),
        (r"app\[id]\page.tsx", ["app/[id]/page.tsx"]),
        (r"app/\(shop\)/\[id\]/**", ["app/(shop)/[[]id[]]/**"]),
        ("src//./api/*", ["src/api/*"]),
        ("a[,]b.txt", ["a[,]b.txt"]),
        ("/docs/**", ["/docs/**"]),
        ("/tmp/**", ["/tmp/**"]),
        ("~*.docx", ["~*.docx"]),
    ],
)
def test_a_path_becomes_the_glob_that_was_meant(machine, shop, typed, meant):
    typed = typed.replace("TOP", str(shop))
    assert list(checked_globs(machine.home, "shop", [typed], pytest.fail, str(shop / "src"))) == meant


@pytest.mark.parametrize(
    "typed",
    [
        *("~/blog/src/**", "~/.ssh/config", "~ada/src", "/etc/nginx/**", "/Users/ada/shop/src/**"),
        *(r"C:\shop\src", "../../blog/*", "src/../../x", "!*.md", "*.{js,ts", "https://example.com/a"),
    ],
)
def test_a_path_that_can_never_match_is_warned_of_and_loses_no_statement(machine, shop, typed):
    batch = json.dumps(["Sign every tag.", {"text": "Pin images.", "paths": ["src/**", typed]}])
    for command in (
        ["remember", "Use spaces.", f"--guard-edit={typed}"],
        ["edit", machine.remember("Deploys need the VPN."), f"--path={typed}"],
        ["wrap-up", "--items", batch],
    ):
        result = machine.run(*command)
        assert result.code == 0 and "can never match" in result.err
    assert {one["text"]: one.get("paths") or one.get("guards") or [] for one in machine.entries()} == {
        "Use spaces.": [f"edit: {typed}"],
        "Deploys need the VPN.": [typed],
        "Sign every tag.": [],
        "Pin images.": ["src/**", typed],
    }


def test_a_leading_slash_means_the_top_if_the_repository_has_that_folder(machine, shop):
    """As `/app/models/**` does in a Rails repository that a container has at `/app`."""
    (shop / shop.relative_to("/")).mkdir(parents=True)
    typed = f"{shop}/models/**"
    assert checked_globs(machine.home, "shop", [typed], pytest.fail, str(shop)) == (typed,)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("ab/*[]{},!\\.~ \0", max_size=10))
def test_any_text_is_warned_of_or_gives_usable_globs(machine, typed):
    warnings = []
    globs = checked_globs(machine.home, "shop", [typed], warnings.append)
    assert warnings or all(one and "\\" not in one and not one.startswith(("~/", "../")) for one in globs)


def test_every_way_of_recording_and_editing_takes_an_absolute_path(machine, shop):
    git(shop, "worktree", "add", "--quiet", shop.parent / "hotfix")
    typed = f"{shop}/src/api/**,~/hotfix/docs/*.md"
    machine.json("remember", "Use tabs.", "--path", typed, "--guard-edit", typed)
    machine.json("wrap-up", "--items", f'[{{"text": "Sign every tag.", "paths": "{typed}"}}]')
    Memory(machine.root).remember("Carts live in Redis.", paths=[typed])
    machine.json("edit", machine.remember("Deploys need the VPN."), "--path", typed)
    entries = machine.entries()
    assert [entry["paths"] for entry in entries] == [["src/api/**", "docs/*.md"]] * 4
    assert [one["guards"] for one in entries if one.get("guards")] == [
        ["edit: src/api/**", "edit: docs/*.md"]
    ]


def test_a_path_typed_into_a_file_is_corrected_or_warned_of(machine, shop):
    machine.remember("Sign every tag.", kind="rule")
    machine.dream()
    typed = (
        f"- Use tabs. (paths: `{shop}/src/api/**`; guards: edit `db/**,~/shop/etc/*`)\n"
        "- Validate bodies. (paths: src\\api\\*.py)\n- Keep keys apart. (paths: `~/.ssh/**`)\n"
    )
    machine.write(RULES, machine.read(RULES).replace("tag.", "tag. (paths: `ci/**,src/api/*`)") + typed)
    for is_dreamed in (False, True):
        recalled = machine.run("recall", "--file", shop / "src/api/cart.py").out
        assert all(words in recalled for words in ("Use tabs", "Validate bodies", "Sign every tag"))
        assert ('"~/.ssh/**" can never match' in machine.run("dream").err) != is_dreamed
    assert typed in machine.read(RULES)
    entries = {one["text"]: one for one in machine.entries()}
    assert entries["Use tabs."]["guards"] == ["edit: db/**", "edit: etc/*"]
    assert machine.run("edit", entries["Keep keys apart."]["id"], "Keep the keys apart.").code == 0
