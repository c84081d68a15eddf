"""Names that the commit lacks: those that never existed, and those that only the working tree has changed."""

import json

import pytest

CLIENT = 'import os\nCERTIFICATES = os.getenv("SSL_CERT_FILE")\n'
FILES = {
    "src/client.py": CLIENT,
    "src/report.py": 'open("src/totals.json", "w")\n',
    "web/ui/cart.ts": "1",
    "Makefile": "seed:\n",
    "package.json": json.dumps({"scripts": {"lint": "x"}, "dependencies": {"react": "^19.0"}}),
    ".claude/commands/ship.md": "Ship it",
    ".gitignore": "local.*\n",
}


@pytest.fixture(autouse=True)
def code(shop):
    shop.commit(FILES, days_ago=30)


def only(machine):
    (result,) = machine.json("check")
    return result


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Rates are kept in src/rates.py", "`src/rates.py` never existed"),
        ("Deploy with `bash scripts/deploy.sh`", "`scripts/deploy.sh` never existed"),
        ("The cart is drawn by `ui/basket.ts`", "`ui/basket.ts` never existed"),
        ("Read [the plan](PLAN.md#goals) first", "`PLAN.md` never existed"),
        ("Fill the database with `make fill`", "`fill` never existed"),
        ("Check types with npm run types", "`types` never existed"),
        ("The pages are built with React 18", "at version 19.0, not 18"),
    ],
)
def test_what_never_existed_is_stale(machine, shop, text, reason):
    machine.remember(text)
    result = only(machine)
    assert (result["state"], reason in result["reason"]) == ("stale", True)
    shop.commit({"later.py": ""})
    assert only(machine)["reason"] == result["reason"]


@pytest.mark.parametrize(
    "text",
    [
        "Keys are kept in `src/local.toml`",
        "The report goes to `src/totals.json`",
        "Each model has a file such as `src/<model>.py` or `src/foo.py`",
        "Run one test with `pytest tests/test_cart.py`",
        "The cart is drawn by `ui/cart.ts`",
        "Copy `src/main.go` from https://github.com/acme/api",
        "Read [the overview](README.md) and [the guide](https://example.com/guide.md)",
        "Work starts from `origin/main`",
        "Always make sure that the totals add up",
        "Format it like React (2 spaces)",
        "Allow the command in `.claude/settings.json`",
        "We moved from React 18 to React 19",
    ],
)
def test_what_is_rightly_absent_is_not_stale(machine, text):
    machine.remember(text)
    assert only(machine)["state"] != "stale"


def test_a_thread_may_name_a_file_that_is_still_to_be_written(machine):
    machine.remember("Split the rates out into src/rates.py", kind="thread")
    assert only(machine)["state"] == "unknown"


def test_a_file_on_another_branch_is_not_said_to_have_never_existed(machine, shop):
    shop.git("switch", "--quiet", "--create", "rates")
    shop.commit({"src/rates.py": "1"})
    shop.git("switch", "--quiet", "main")
    machine.remember("`src/rates.py` has the rates")
    assert only(machine)["state"] == "unknown"


@pytest.mark.parametrize(
    ("text", "state"),
    [
        ("The first client lived in src/client.py", "unknown"),
        ("`src/client.py` connects", "stale"),
        ("Check the types with `mypy src/client.py`", "stale"),
    ],
)
def test_a_file_that_was_already_gone_is_flagged_only_as_subject_or_argument(machine, shop, text, state):
    shop.commit({"src/client.py": None}, days_ago=10)
    machine.remember(text)
    assert only(machine)["state"] == state


@pytest.mark.parametrize("how", ["commit", "confirm"])
def test_the_mark_for_a_file_that_never_existed_can_be_cleared(machine, shop, how):
    machine.remember("Rates are kept in src/rates.py")
    only(machine)
    key = machine.entries()[0]["id"]
    shop.commit({"src/rates.py": "1"}) if how == "commit" else machine.json("check", "--confirm", key)
    shop.commit({"later.py": ""})
    assert only(machine)["state"] == ("holds" if how == "commit" else "unknown")


def test_an_entry_holds_only_once_every_name_is_found(machine, shop):
    machine.remember("`open_session` in src/client.py connects")
    machine.dream()
    for _ in range(2):
        result = only(machine)
        assert (result["state"], result["reason"]) == ("unknown", "not found in the code: `open_session`")
        shop.commit({"later.py": ""})
    shop.commit({"src/client.py": "def open_session(): 1\n"})
    assert only(machine)["state"] == "holds"


@pytest.mark.parametrize("is_checked_first", [False, True])
@pytest.mark.parametrize(
    ("text", "edited"),
    [
        ("`client` does not read `SSL_CERT_FILE`", "import os\n# SSL_CERT_FILE is ignored\n"),
        ("Connections work without going through src/client.py", None),
    ],
)
def test_what_the_agent_had_already_removed_is_no_anchor(machine, shop, text, edited, is_checked_first):
    file = shop.folder / "src/client.py"
    file.write_text(edited) if edited else file.unlink()
    machine.json("remember", text)
    machine.dream()
    if is_checked_first:
        only(machine)
    shop.commit({})
    assert only(machine)["state"] != "stale"


def test_an_unrelated_edit_leaves_the_anchor(machine, shop):
    (shop.folder / "src/client.py").write_text(CLIENT + "RETRIES = 3\n")
    machine.json("remember", "The client reads `SSL_CERT_FILE`")
    shop.commit({"src/client.py": "RETRIES = 3\n"})
    assert only(machine)["state"] == "stale"


@pytest.mark.parametrize("text", ["Rates are kept in src/rates.py", "Fill the database with `make fill`"])
def test_work_that_is_uncommitted_in_another_clone_is_not_flagged(machine, shop, text):
    (shop.folder / "src/rates.py").write_text("1")
    (shop.folder / "Makefile").write_text("fill:\n")
    machine.json("remember", text)
    machine.dream()
    shop.git("reset", "--quiet", "--hard")
    shop.git("clean", "--quiet", "--force")
    assert only(machine)["state"] == "unknown"


def test_recording_runs_no_program_that_the_repository_names(machine, shop, tmp_path):
    shop.commit({".gitattributes": "*.py filter=a=b\nMakefile filter=long\n"})
    mark = tmp_path / "ran"
    for key in ("filter.a=b.clean", "filter.long.process", "core.fsmonitor"):
        shop.git("config", key, f"touch {mark}")
    shop.git("config", "filter.long.required", "true")
    # Git compares the contents of a changed file only if its size is the same.
    (shop.folder / "src/client.py").write_text(CLIENT.replace("SSL_", "TLS_"))
    (shop.folder / "Makefile").write_text("fill:\n")
    index = (shop.folder / ".git/index").read_bytes()
    machine.json("remember", "`client` does not read `SSL_CERT_FILE`")
    assert not mark.exists()
    assert (shop.folder / ".git/index").read_bytes() == index
    assert any(
        "\nuncommitted: " in file.read_text() for file in machine.root.glob("projects/shop/events/*.md")
    )


@pytest.mark.parametrize("by_hand", [False, True])
@pytest.mark.parametrize(
    ("text", "is_stale"),
    [
        ("Connections are made in src/client.py", True),
        ("Connections are opened in src/report.py", False),
        ("Connections were opened in src/client.py", False),
    ],
)
def test_a_rewording_keeps_the_mark_while_it_names_the_missing_file(machine, shop, text, is_stale, by_hand):
    old = "Connections are opened in src/client.py"
    machine.remember(old)
    machine.dream()
    shop.commit({"src/client.py": None})
    key = only(machine)["id"]
    shop.commit({"later.py": ""}, days_ago=0)
    if by_hand:
        (file,) = [
            file for file, data in machine.curated().items() if key.encode() in data and "shop" in file
        ]
        machine.write(file, machine.read(file).replace(old, text))
        machine.dream()
    else:
        machine.json("edit", key, text)
    assert ("stale" in machine.entries()[0]) == is_stale
    assert (only(machine)["state"] == "stale") == is_stale


def test_a_folder_that_a_settings_file_names_may_be_generated(machine, shop):
    shop.commit({"typos.toml": 'exclude = ["web/built/"]\n'}, days_ago=10)
    machine.remember("The pages are in `web/built/`")
    assert only(machine)["state"] != "stale"


@pytest.mark.parametrize(("gem", "state"), [("json-schema", "holds"), ("json_schemer", "stale")])
def test_a_minimum_version_needs_only_the_dependency(machine, shop, gem, state):
    shop.commit({"shop.gemspec": 'spec.add_dependency("json-schema", ">= 4.1")\n'}, days_ago=10)
    machine.remember("Validation: json-schema >= 4.1")
    shop.commit({"shop.gemspec": f'spec.add_dependency("{gem}", ">= 5")\n'})
    assert only(machine)["state"] == state


def test_a_name_that_only_an_example_uses_is_no_anchor(machine, shop):
    shop.commit({"examples/bridge.py": 'run("mcp-remote")\n'}, days_ago=10)
    machine.remember("Connect with `mcp-remote`")
    shop.commit({"examples/bridge.py": None})
    assert only(machine)["state"] == "unknown"


def test_a_dependency_that_the_project_now_defines_is_not_stale(machine, shop):
    shop.commit({"Gemfile": 'gem "rpc_handler"\n'}, days_ago=10)
    machine.remember("The server uses RpcHandler")
    shop.commit({"Gemfile": "", "lib/rpc.rb": "module RpcHandler\nend\n"})
    assert only(machine)["state"] != "stale"
