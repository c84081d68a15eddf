"""Recall follows the work: into another project, to the files of a diff, and to errors in any output."""

import json
import subprocess
import sys

import pytest
from dreamfold.frontends.runtimes.diffs import changed_files
from dreamfold.frontends.runtimes.tool_use import is_recording
from dreamfold.memory.index.gate import Gate
from dreamfold.memory.wording import count_tokens
from hypothesis import given as for_all
from hypothesis import strategies as st
from runtimes.agent import each_runtime, run
from runtimes.transcripts import Edit, Read, Shell, tool_payload
from runtimes.user import fill
from support import git

NOTES = {
    "shop": "Buttons come from the design kit.",
    "shop src": "Keep components free of network calls.",
    "pin": "Open a pull request for every change.",
    "rule": "Every endpoint needs a contract test.",
    "src": "Never round money with floats.",
    "fact": "The rate table is refreshed on Mondays.",
    "thread": "The VAT migration is half done.",
    "locked": "`sqlite3.OperationalError: database is locked` means that two workers share one file.",
    "reset": "ECONNRESET from the proxy goes away after a second try.",
}
LOCKED = "E   sqlite3.OperationalError: database is locked"
TAX = "../api/src/tax.py"


def given(text):
    return [name for name, note in NOTES.items() if note in text]


def commit(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message", f"Change {folder.name}")


def really(command, folder):
    done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True, check=True)
    return Shell(command, output=done.stdout)


@pytest.fixture
def api(agent, machine):
    """A second repository beside the session's, and the memory of both."""
    folder = agent.folder.with_name("api")
    git(folder.parent, "init", "--quiet", "api")
    commit(folder, {"src/tax.py": "RATE = 19\n", "README.md": "Api\n"})
    commit(agent.folder, {"src/cart.py": f"raise Error('{LOCKED}')\n"})
    machine.remember(NOTES["shop"], "--pin")
    machine.remember(NOTES["shop src"], path="src/**")
    machine.remember(NOTES["locked"])
    machine.remember(NOTES["pin"], "--pin", project="api")
    machine.remember(NOTES["rule"], kind="rule", project="api")
    machine.remember(NOTES["src"], path="src/**", project="api")
    machine.remember(NOTES["thread"], kind="thread", project="api")
    machine.remember(NOTES["fact"], project="api")
    machine.remember(NOTES["reset"], project="api")
    fill(machine)
    machine.dream()
    return folder


@each_runtime
def test_a_file_of_another_project_brings_its_rules_once_and_names_it(agent, api, runtime):
    agent.brief(runtime)
    first = agent.take(runtime, Read("../api/README.md"))
    assert given(first) == ["pin", "rule"] and 'the project "api"' in first
    second = agent.take(runtime, Edit(TAX))
    assert given(second) == ["src"] and 'the project "api"' in second
    assert [given(agent.take(runtime, Read(file))) for file in (TAX, "src/cart.py")] == [[], ["shop src"]]


def test_a_command_works_in_the_project_that_it_enters(agent, api, monkeypatch):
    monkeypatch.setenv("HOME", str(api.parent))
    git(api, "worktree", "add", "--quiet", "-b", "copy", str(agent.folder / "vendor" / "api copy"))
    expected = {
        Shell("git -C ../api status && cat src/cart.py"): ["shop src", "pin", "rule"],
        Shell("cd ~/api; sed -n 1p src/tax.py"): ["pin", "rule", "src"],
        Shell('cd "vendor/api copy" && cat src/tax.py'): ["pin", "rule", "src"],
        Shell("cd ../api && npm test | tail", output="Error: read ECONNRESET"): ["pin", "rule", "reset"],
        Shell("cd ../nowhere && ls"): [],
    }
    told = {step: given(agent.take("claude", step, session=step.command)) for step in expected}
    assert told == expected


def test_the_command_line_uses_the_project_of_each_file(agent, api, machine, monkeypatch):
    monkeypatch.chdir(agent.folder)
    text = machine.run("recall", "--file", TAX, "--file", "src/cart.py").out
    assert given(text) == ["shop src", "src"] and text.count('the project "api"') == 1


@each_runtime
@pytest.mark.parametrize("step", ["ok", Shell("ls")], ids=["prompt", "tool"])
def test_a_session_that_moves_is_briefed_once(agent, api, runtime, step):
    agent.brief(runtime)
    shop, agent.folder = agent.folder, api
    assert {"pin", "rule", "thread"} <= set(given(agent.take(runtime, step)))
    for agent.folder in (api / "src", shop, api):
        assert agent.take(runtime, step) == ""


@pytest.mark.parametrize(("place", "name"), [("../api", "api"), ("src", "shop")])
def test_instructions_count_as_loaded_only_where_the_session_started(
    agent, api, machine, monkeypatch, place, name
):
    rule, folder = "Never rename the ledger columns.", (agent.folder / place).resolve()
    commit(folder, {"CLAUDE.md": f"- {rule}\n", "ledger.py": ""})
    monkeypatch.chdir(folder)
    machine.json("import", "CLAUDE.md", "--project", name)
    agent.brief()
    agent.folder = folder
    for source, is_given in (("compact", True), ("startup", False)):
        session = "s1" if is_given else "s2"
        text = agent.brief(source=source, session=session)
        text += agent.take("claude", Shell("cat ledger.py"), session=session)
        assert (rule in text) == is_given


def test_a_session_outlives_the_folder_in_which_it_started(agent, api):
    agent.brief()
    agent.folder.rename(agent.folder.with_name("gone"))
    agent.folder = api
    assert "pin" in given(agent.take("claude", "ok"))


def test_a_subagent_and_a_compacted_session_get_the_other_projects_rules_again(agent, api):
    agent.brief()
    agent.take("claude", Read(TAX))
    assert given(agent.take("claude", Read(TAX), agent_id="a1")) == ["pin", "rule", "src"]
    agent.brief(source="compact")
    assert given(agent.take("claude", Read(TAX))) == ["pin", "rule", "src"]


@pytest.mark.parametrize(("command", "after_a_move"), [("private", True), ("off", False)])
def test_a_closed_project_is_not_given_to_a_session_elsewhere(
    agent, api, machine, monkeypatch, command, after_a_move
):
    monkeypatch.chdir(api)
    machine.json("project", command, *["api"] * (command == "private"))
    monkeypatch.chdir(agent.folder)
    agent.brief()
    steps = [Read(TAX), Shell("cd ../api && npm test", failed=True, output="ECONNRESET")]
    assert [agent.take("claude", step) for step in steps] == ["", ""]
    assert machine.json("recall", "--file", TAX) == []
    agent.folder = api
    assert ("pin" in given(agent.take("claude", "ok"))) == after_a_move


def test_a_folder_without_memory_gives_nothing_and_becomes_no_project(agent, api, machine):
    git(api.parent, "init", "--quiet", "library")
    commit(api.with_name("library"), {"src/a.py": ""})
    (api.parent / "plain" / "api").mkdir(parents=True)
    agent.brief()
    steps = [Read("../library/src/a.py"), Read("../plain/api/a.py"), Read("nul\0/a.py")]
    assert [agent.take("claude", step) for step in steps] == ["", "", ""]
    agent.folder = api.with_name("library")
    assert agent.take("claude", "ok") == ""
    assert machine.home.projects() == ["api", "shop"]


def test_a_guard_follows_the_project_of_the_file_or_command(agent, api, machine):
    machine.remember("Generated.", "--guard-edit", "src/**", "--guard", "git push", project="api")
    steps = [Edit("src/cart.py"), Edit(TAX), Shell("git push"), Shell("cd ../api && git push")]
    steps += [Shell("git -C ../api push")]
    payloads = [tool_payload("claude", step, agent.folder) for step in steps]
    answers = [agent.hook("before-tool", "claude", session=str(one), **one) for one in payloads]
    assert list(map(bool, answers)) == [False, True, False, True, True]


def test_every_form_of_a_diff_names_its_files(tmp_path):
    long = "src/" + "a-long-folder/" * 7 + "deep.py"
    kept = ["plain.py", "two words.py", "caf\xe9.py", 'say "hi".py', long]
    git(tmp_path, "init", "--quiet", "repo")
    top = tmp_path / "repo"
    commit(top, dict.fromkeys([*kept, "gone.py", "same.py"], "1\n") | {"lib/old/a.py": "moved\n" * 9})
    (top / "gone.py").unlink()
    git(top, "mv", "lib/old", "lib/new")
    commit(top, dict.fromkeys(kept, "2\n"))
    options = ["", "--color=always", "--no-prefix", "--stat", "--stat --color=always", "--numstat", "--raw"]
    commands = [f"git diff HEAD~ {option}" for option in (*options, "--name-status")]
    commands += ["git show | cat", "git log -p -1", "git log -1 --name-only --no-renames"]
    for command in commands:
        files = changed_files(command, really(command, top).output, str(top))
        named = {file.removeprefix(f"{top}/") for file in files if "/.../" not in file}
        assert named == {*kept, "gone.py", "lib/old/a.py", "lib/new/a.py"}, command


@for_all(st.lists(st.sampled_from([*'"\\{}\t\n\0a/\udc80', " => ", " | 1", "diff --git ", "+++ ", "\x1b["])))
def test_any_output_can_be_read_as_a_diff(pieces):
    assert all("\0" not in file for file in changed_files("--stat --name-only", "".join(pieces), "/nowhere"))


@each_runtime
def test_a_diff_brings_the_rules_of_its_files(agent, api, runtime):
    (agent.folder / "docs").mkdir()
    patch = really("git show", agent.folder)
    expected = {
        patch: ["shop src"],
        patch._replace(command="gh pr diff 12"): ["shop src"],
        really("cd docs && git show --stat --format=", agent.folder): ["shop src"],
        really("git -C ../api log --name-only", agent.folder): ["pin", "rule", "src"],
        really("git -C ../api status -s; git show", agent.folder): ["shop src", "pin", "rule"],
        really("cd ../api && git show && cd ../shop", agent.folder): ["pin", "rule", "src"],
        really("git log --oneline", agent.folder): [],
    }
    assert {step: given(agent.take(runtime, step, session=step.command)) for step in expected} == expected


def test_a_diff_or_a_search_brings_no_guesses_and_a_later_read_does(agent, api, machine):
    guess = "The cart shows prices in euros."
    machine.remember(guess)
    machine.remember("Checkout coupons and vouchers never stack with a loyalty discount.")
    agent.take("claude", "Make checkout coupons and vouchers stack with a loyalty discount in euros")
    surveys = [really(one, agent.folder) for one in ("git show --stat", "grep -n raise src/cart.py")]
    told = "".join(agent.take("claude", step) for step in surveys)
    assert given(told) == ["shop src"] and guess not in told
    assert guess in agent.take("claude", really("cat src/cart.py", agent.folder))


def test_a_renamed_project_is_not_briefed_again(agent, api, machine):
    agent.brief("claude")
    assert machine.run("project", "rename", "shop", "store").code == 0
    assert [agent.take("claude", step) for step in ("ok", Shell("ls"))] == ["", ""]


def test_a_large_diff_reaches_its_last_file_within_the_limits(agent, api, machine):
    rules = [{"text": f"Give part{n} the colour tone{n}.", "paths": [f"parts/{n}/**"]} for n in range(300)]
    machine.json("wrap-up", "--project", "shop", "--items", json.dumps(rules))
    commit(agent.folder, {f"a/{n}.py": "" for n in range(600)} | {"src/last.py": ""})
    assert given(agent.take("claude", really("git show", agent.folder))) == ["shop src"]
    commit(agent.folder, {f"parts/{n}/a.py": "" for n in range(300)})
    text = agent.take("claude", really("git show", agent.folder))
    assert "tone" in text and count_tokens(text) < 0.6 * machine.home.settings.recall_budget
    missed = next(n for n in range(300) if f"tone{n}." not in text)
    assert f"tone{missed}." in agent.take("claude", Read(f"parts/{missed}/a.py"))


@each_runtime
def test_an_error_is_recalled_whatever_the_exit_code(agent, api, runtime):
    passed = "".join(f"tests/test_{n}.py::test_it PASSED\n" for n in range(300))
    steps = [
        Shell("pytest 2>&1 | tail", output=LOCKED),
        Shell("make test || true", output=f"{passed}\x1b[31m{LOCKED}\x1b[0m\n{passed.lower()}"),
        Shell("gh run view 7 --log-failed", output=LOCKED),
        Shell("tail logs/*.log", output=LOCKED),
        Shell("sleep 5; tail -20 /tmp/server.log", output="Fehler: OperationalError: Database is locked."),
    ]
    told = [agent.take(runtime, step, session=step.command, transcript_path=None) for step in steps]
    assert list(map(given, told)) == [["locked"]] * 5


def test_the_output_of_a_background_command_counts_when_it_is_read(agent, api, tmp_path):
    file = {"file_path": str(tmp_path / "tasks" / "b1.output")}
    calls = [
        ("claude", "Read", file, {"tool_response": {"file": {"content": LOCKED}}}),
        ("claude", "TaskOutput", {}, {"tool_response": {"task": {"output": LOCKED}}}),
        ("gemini", "read_background_output", {}, {"tool_response": {"llmContent": LOCKED}}),
        ("cursor", "Read", file, {"tool_output": json.dumps({"content": LOCKED})}),
    ]
    for runtime, name, arguments, result in calls:
        call = {"hook_event_name": "After", "tool_name": name, "tool_input": arguments} | result
        assert given(agent.told("tool", runtime, session=runtime + name, **call)) == ["locked"], name


def test_source_code_and_a_commands_own_words_are_no_errors(agent, api):
    agent.take("claude", Read("src/cart.py"))
    commands = ["cat src/cart.py", "cd src && rg -n 'Error|Warning' | head", "git show", "dreamfold list"]
    commands += ["bash -lc 'sed -n 1,9p src/cart.py'", "grep -rn console.log src", "gh pr view 3"]
    told = [agent.take("claude", Shell(command, output=LOCKED)) for command in commands]
    told += [agent.take("claude", Read("src/cart.py"), tool_response={"file": {"content": LOCKED}})]
    told += [agent.take("claude", Shell(f"git commit -m 'Fix {LOCKED}'", output=f"[main 1a] Fix {LOCKED}"))]
    assert list(map(given, told)) == [[]] * 9


def test_a_command_that_the_output_echoes_is_no_error(agent, machine):
    machine.remember("Run `lintall check` and `git push` last.")
    machine.remember("On a cold cache, expect `sleep was interrupted`.")
    agent.brief()
    outputs = {"[lint] $ lintall check ./...": False, "> shop@1.0 lint\n> lintall check": False}
    outputs |= {'  (use "git push" to publish your local commits)': False, "lintall check crashed": True}
    outputs |= {"Error: sleep was interrupted": True, "Sleep was interrupted": True}
    assert {output: Gate(str(machine.root)).may_quote(output) for output in outputs} == outputs


def test_output_that_no_entry_quotes_ends_at_the_gate(agent, api, machine):
    machine.remember('A build that says "out of cheese" needs more memory.')
    machine.remember("ValueError: stock went negative means that two refunds raced.")
    machine.remember("Pass `-q` when using `ci`, or it prints “数据库已被锁定”.")
    agent.brief()
    agent.take("claude", Read(TAX))
    gate = Gate(str(machine.root), "s1")
    outputs = {LOCKED: True, "Out of cheese!": True, "the database is fine, and out of beta": False}
    outputs |= {"code=ECONNRESET": True, "ECONNRESET=1 econnreset": False, '"\\ \udc80': False}
    outputs |= {"ValueError: stock went negative (sku 7)": True, "ValueError: no stock": False}
    outputs |= {"Slow when using a proxy": False, "错误：数据库已被锁定。": True}
    assert {output: gate.may_quote(output) for output in outputs} == outputs

    step = Shell(
        "cd ../api && make", output="".join(f"error {n}: the database is up\n" for n in range(50_000))
    )
    script = "import sys; from dreamfold.frontends.cli.main import main; main(); print(*sys.modules)"
    command = [sys.executable, "-c", script, *agent.command("tool", "claude")[1:]]
    loaded = run(command, agent.payload("claude", **tool_payload("claude", step, agent.folder))).split()
    assert not {b"dreamfold.memory.home", b"dreamfold.memory.shell"}.intersection(loaded)


@pytest.mark.parametrize("step", ["ok", Shell("ls")], ids=["prompt", "tool"])
def test_cursor_gets_a_failures_entry_at_the_next_hook_that_it_reads(agent, api, machine, step):
    failure = {"tool_name": "Shell", "tool_input": {"command": f"python {TAX}"}, "error_message": LOCKED}
    assert agent.hook("tool", "cursor", hook_event_name="postToolUseFailure", **failure) is None
    assert machine.json("told", "--list") == []
    assert [given(agent.take("cursor", step)) for _ in range(2)] == [["locked"], []]
    assert given(agent.take("cursor", Read(TAX))) == ["pin", "rule", "src"]


def test_cursors_names_for_our_tools_count_as_recording():
    tools = {"MCP:remember": True, "MCP:wrap_up": True, "MCP:search": False}
    assert {tool: is_recording(tool, "") for tool in tools} == tools
