"""Scopes whose files have moved: the mark, its command, and what readers get meanwhile."""

import re
import shlex

import pytest
from sync.remotes import settle

RULE = "Never log card numbers."
FILES = ("backend/pay/charge.py", "backend/pay/refund.py", "backend/pay_rates.js", "web/app.js")


@pytest.fixture
def shop(shop):
    shop.commit({name: f"The text of {name}.\n" * 5 for name in FILES}, days_ago=30)
    return shop


def move(project, old, new):
    (project.folder / new).parent.mkdir(parents=True, exist_ok=True)
    project.git("mv", "--", old, new)
    return project.commit({})


def scoped(machine, *globs):
    key = machine.remember(RULE, *(f"--path={glob}" for glob in globs), kind="rule")[:8]
    machine.dream()
    return key


def checked(machine):
    (result,) = machine.json("check")
    return result


def run_the_fix(machine, reason):
    machine.json(*shlex.split(re.search(r"`dreamfold (.*)` updates", reason)[1]))


@pytest.mark.parametrize(
    ("glob", "moves", "new"),
    [
        ("backend/**", [("backend", "apps/server")], ["apps/server/**"]),
        ("backend", [("backend", "apps/server")], ["apps/server/"]),
        ("backend/pay/", [("backend", "server")], ["server/pay/"]),
        ("backend/**/*.py", [("backend", "apps/backend")], ["apps/backend/**/*.py"]),
        ("backend/pay/*.py", [("backend/pay", "pay")], ["pay/*.py"]),
        ("**/pay/*.py", [("backend/pay", "backend/billing")], ["**/billing/*.py"]),
        ("web/*.js", [("web/app.js", "web/app.ts")], ["web/*.ts"]),
        ("web/*.js", [("web/app.js", "site/main.js")], ["site/*.js"]),
        ("backend/pay_*.js", [("backend/pay_rates.js", "backend/tax_rates.js")], ["backend/tax_*.js"]),
        ("web/app.js", [("web/app.js", "site/main.js")], ["site/main.js"]),
        ("app.js", [("web/app.js", "web/main.js")], ["main.js"]),
        ("backend/**", [("backend", "server"), ("server", "api"), ("api", "apps/api")], ["apps/api/**"]),
        (
            "backend/pay/**",
            [("backend/pay/charge.py", "in/charge.py"), ("backend/pay/refund.py", "out/refund.py")],
            ["out/**", "in/**"],
        ),
        ("web/**", [("web", "-it's $(here) [id]")], ["-it's $(here) [id]/**"]),
    ],
)
def test_a_moved_scope_is_marked_with_the_command_that_fixes_it(machine, shop, glob, moves, new):
    scoped(machine, glob, "README.md")
    last = [move(shop, *one) for one in moves][-1]
    result = checked(machine)
    assert result["state"] == "stale" and last[:7] in result["reason"]
    (entry,) = machine.entries()
    assert (entry["paths"], entry["moved_to"], entry["stale"]) == ([glob, "README.md"], new, result["reason"])
    run_the_fix(machine, result["reason"])
    (entry,) = machine.entries()
    assert (entry["paths"], "stale" in entry) == ([*new, "README.md"], False)
    assert checked(machine)["state"] != "stale"


def test_the_rule_is_given_at_the_new_path_and_the_user_hears_of_the_move(machine, shop):
    scoped(machine, "backend/**")
    move(shop, "backend", "apps/server")
    assert "apps/server/**" in machine.run("check").out
    recalled = machine.run("recall", "--file", "apps/server/pay/charge.py").out
    assert RULE in recalled and "--path='apps/server/**'" in recalled
    assert RULE not in machine.run("recall", "--file", "web/app.js").out
    assert "Marked stale: 1 entry" in machine.run("brief").out and machine.json("status")["stale"] == 1
    run = machine.json("report", "--all")[-1]["run"]
    assert "moved to `apps/server/**`" in machine.run("report", run).out
    assert machine.json("worksheet")["suspicions"] == []


def test_a_pending_statement_is_marked_at_once(machine, shop):
    machine.remember(RULE, "--path=backend/**", kind="rule")
    move(shop, "backend", "server")
    assert "`server/**`" in checked(machine)["reason"] == machine.entries()[0]["stale"]


@pytest.mark.parametrize("first_moved", [False, True])
def test_a_scope_whose_files_were_deleted_is_never_widened(machine, shop, first_moved):
    key = scoped(machine, "web/**")
    if first_moved:
        move(shop, "web", "site")
    commit = shop.commit({"site/app.js" if first_moved else "web/app.js": None})
    reason = checked(machine)["reason"]
    assert f"were removed in commit {commit[:7]}" in reason and f"`dreamfold forget {key}`" in reason
    assert "stale" not in machine.json("check", "--confirm", key)[0]
    assert checked(machine)["state"] != "stale"
    machine.json("undo")
    assert checked(machine)["reason"] == reason


@pytest.mark.parametrize("glob", ["mobile/**", "web/**", "../elsewhere/**", "backend/**"])
def test_a_scope_that_awaits_its_files_or_still_has_some_is_not_marked(machine, shop, glob):
    move(shop, "web", "site")
    scoped(machine, glob)
    move(shop, "backend/pay", "pay")
    assert checked(machine)["reason"] == "it names nothing that is found in the code"


def test_the_mark_follows_the_files_and_goes_when_they_return(machine, shop):
    key = scoped(machine, "web/**")
    move(shop, "web", "site")
    checked(machine)
    runs = len(machine.json("report", "--all"))
    shop.commit({"other.txt": "x"})
    assert "`site/**`" in checked(machine)["reason"] and len(machine.json("report", "--all")) == runs
    machine.json("edit", key, "Never log the numbers of cards.")
    move(shop, "site", "pages")
    assert "`pages/**`" in checked(machine)["reason"]
    move(shop, "pages", "web")
    assert checked(machine)["state"] != "stale" and "stale" not in machine.entries()[0]


def test_a_machine_that_is_behind_keeps_the_mark_and_a_purge_erases_it(
    laptop, mini, shop, tmp_path, monkeypatch
):
    key = scoped(laptop, "web/**")
    behind = shop.clone(tmp_path / "behind" / "shop")
    move(shop, "web", "storefront")
    reason = checked(laptop)["reason"]
    settle(laptop, mini)
    monkeypatch.chdir(behind.folder)
    assert checked(mini)["reason"] == reason == mini.entries()[0]["stale"]
    mini.json("forget", key, "--purge")
    assert not any(b"storefront" in path.read_bytes() for path in mini.root.glob("ledger/*/*"))
