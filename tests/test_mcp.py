"""The MCP server, driven by the official client."""

import json
import os
import re

import pytest
from dreamfold.frontends.mcp.server import make_server
from dreamfold.memory.home import Home
from dreamfold.memory.sessions import has_recorded
from mcp import Client, StdioServerParameters
from mcp.types import Implementation
from prompts.prompting import propose
from support import DREAMFOLD, git

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


async def call(client, tool, *, fails=False, meta=None, **arguments):
    result = await client.call_tool(tool, arguments, meta=meta)
    assert bool(result.is_error) == fails, result.content
    return result.content[0].text


async def test_session_over_stdio_records_in_its_project_as_its_runtime(machine, tmp_path):
    git(tmp_path, "init", "--quiet", "shop")
    command = StdioServerParameters(
        command=DREAMFOLD,
        args=["mcp", "--home", str(machine.root)],
        cwd=tmp_path / "shop",
        env=dict(os.environ),
    )
    async with Client(command, client_info=Implementation(name="codex-mcp-client", version="1")) as client:
        assert "fleet_inbox" in {tool.name for tool in (await client.list_tools()).tools}
        items = [
            {"text": "Carts live in Redis.", "kind": "decision", "why": "Speed."},
            {"text": "迁移必须可回滚"},
        ]
        assert "Recorded 2" in await call(client, "wrap_up", items=items, meta={"threadId": "thread-1"})
        assert "Carts live in Redis." in await call(client, "brief")
        assert "pending" in await call(client, "search", query="迁移")
        machine.dream()
        line = await call(client, "search", query="where are carts kept?")
        told = json.loads(await call(client, "explain", id=re.search(r"\[(\w+)\]$", line)[1]))
    assert (told["project"], told["status"], told["why"], told["agents"]) == (
        "shop",
        "active",
        "Speed.",
        ["codex"],
    )
    assert has_recorded(machine.home.root, "thread-1")


async def test_tools_are_few_described_and_say_whether_they_write(machine):
    async with Client(make_server(machine.home, fleet=False)) as client:
        tools = (await client.list_tools()).tools
    assert all(
        len(tool.description) > 50 and "context" not in tool.input_schema["properties"] for tool in tools
    )
    assert {tool.name: tool.annotations.read_only_hint for tool in tools} == {
        **dict.fromkeys(("brief", "search", "recall", "explain", "review"), True),
        **dict.fromkeys(("remember", "wrap_up", "relate", "answer", "check", "worksheet"), False),
    }


async def test_agent_relates_its_statement_to_a_similar_entry(machine):
    machine.remember("Carts live in Redis.")
    machine.dream()
    async with Client(make_server(machine.home)) as client:
        told = await call(client, "remember", text="Carts moved out of Redis, to a table.", project="shop")
        event, entry = re.search(r"(\w+)  shop fact.*\n  similar (\w+)", told).groups()
        await call(client, "relate", event=event, verdict="update", id=entry)
    machine.dream()
    assert machine.texts() == ["Carts moved out of Redis, to a table."]


@pytest.mark.parametrize("is_a_persons", [False, True])
async def test_agent_settles_a_question_unless_it_is_a_persons(machine, is_a_persons):
    old, new = (f"The dev server listens on port {port}" for port in (7100, 7200))
    if is_a_persons:
        machine.write("projects/shop/memory/project_facts.md", f"- {old}\n")
    else:
        machine.remember(old, path="web/**")
    machine.dream()
    machine.remember(new)
    machine.dream()
    async with Client(make_server(machine.home)) as client:
        (question,) = json.loads(await call(client, "review"))["questions"]
        await call(client, "answer", id=question["id"], choice="update", fails=is_a_persons)
        assert (await call(client, "review") == "No open questions.") != is_a_persons
    assert machine.texts() == [old] * is_a_persons + [new]


async def test_null_and_empty_values_count_as_left_out(machine):
    async with Client(make_server(machine.home)) as client:
        unset = {"why": None, "kind": None, "paths": None, "supersedes": "", "pin": None, "session": None}
        await call(client, "remember", text="The CDN is Bunny.", project="shop", **unset)
        await call(
            client, "wrap_up", items=[{"text": "Use uv.", "cues": "install", "org": None}], project="shop"
        )
        assert "Bunny" in await call(
            client, "search", query="CDN", project="shop", limit=0, all_projects=None
        )
    assert [entry.get("cues") for entry in machine.entries()] == [None, ["install"]]


async def test_an_agent_recalls_for_a_file_once_and_checks_the_code(machine, tmp_path, monkeypatch):
    git(tmp_path, "init", "--quiet", "shop")
    monkeypatch.chdir(tmp_path / "shop")
    (tmp_path / "shop" / "tax_rates.py").write_text("RATE = 19\n")
    git(".", "add", ".")
    git(".", "commit", "--quiet", "-m", "Add the rates")
    async with Client(make_server(machine.home)) as client:
        await call(client, "remember", text="The rates are in `tax_rates.py`.", paths=["*.py"], session="a")
        for is_first in (True, False):
            told = await call(client, "recall", files=["tax_rates.py"], session="b")
            assert ("The rates are in" in told) == is_first
        git(".", "mv", "tax_rates.py", "vat.py")
        git(".", "commit", "--quiet", "-m", "Rename")
        assert "vat.py" in await call(client, "check")


async def test_failure_tells_the_agent_its_cause_and_records_nothing(machine, tmp_path):
    async with Client(make_server(machine.home)) as client:
        items = [{"text": "Carts live in Redis."}, {"text": " "}]
        assert "item 2" in await call(client, "wrap_up", items=items, project="shop", fails=True)
        assert "no project" in await call(client, "remember", text="Carts live in Redis.", fails=True)
        assert "zzzzzzzz" in await call(client, "explain", id="zzzzzzzz", fails=True)
    assert machine.entries() == []
    async with Client(make_server(Home(tmp_path / "nowhere"))) as client:
        assert "dreamfold init" in await call(client, "search", query="carts", fails=True)


async def test_mistyped_project_is_pointed_out(machine):
    machine.remember("Carts live in Redis.")
    async with Client(make_server(machine.home)) as client:
        assert 'did you mean "shop"' in await call(client, "search", query="carts", project="shpo")


@pytest.mark.parametrize("as_text", [False, True])
async def test_agent_answers_a_worksheet(machine, as_text):
    key = machine.remember("Carts live in Redis.")[:8]
    async with Client(make_server(machine.home)) as client:
        told = await call(client, "worksheet", project="shop", dream=True)
        answer = {"worksheet": re.search(r'{"id": "(\w+)"', told)[1], "describe": {key: {"topic": "Carts"}}}
        assert "Applied 1" in await call(
            client, "worksheet", answer=json.dumps(answer) if as_text else answer
        )
        assert await call(client, "worksheet", project="shop") == "Nothing is unread."


async def test_agent_answers_several_pairs_at_once_but_no_candidate(machine):
    for project in ("shop", "blog"):
        machine.remember("The cache keeps pages for 5 minutes.", project=project)
        machine.remember("The cache keeps pages for 15 minutes.", project=project, at="2099-01-01")
    machine.dream()
    first, second = (question["id"] for question in machine.json("review"))
    [candidate] = propose(machine, "Sign every tag.")
    async with Client(make_server(machine.home)) as client:
        assert "dreamfold decide" in await call(client, "answer", id="all", choice="accept", fails=True)
        assert "2 answered" in await call(client, "answer", id=f"{first} {second}", choice="distinct")
    assert [question["id"] for question in machine.json("review")] == [candidate]


async def test_wrong_arguments_are_named(machine):
    wrong = [
        ("search", {}, '"query" is missing'),
        ("search", {"query": "carts", "limit": "many"}, '"limit" must be a whole number'),
        ("search", {"query": ["carts"]}, '"query" must be text'),
        (
            "relate",
            {"event": "a", "id": "b", "verdict": "x"},
            "\"verdict\" must be 'same', 'update' or 'distinct'",
        ),
        ("worksheet", {"answer": [1]}, '"answer" must be text or an object'),
        ("wrap_up", {"items": ["Carts expire."]}, '"items[0]" must be an object'),
        (
            "wrap_up",
            {"items": [{"text": "Carts expire."}, {"colour": "red"}]},
            '"items[1].text" is missing; the argument "items[1].colour" does not exist',
        ),
        ("fleet_inbox", {"sent": "perhaps"}, '"sent" must be true or false'),
    ]
    async with Client(make_server(machine.home)) as client:
        for tool, arguments, problem in wrong:
            said = await call(client, tool, fails=True, **arguments)
            assert said == f"Error executing tool {tool}: the argument {problem}"


async def test_options_of_the_command_line_do_not_reach_a_tool(machine, tmp_path):
    async with Client(make_server(machine.home, fleet=False)) as client:
        await client.call_tool("brief", {"project": "shop", "write": str(tmp_path / "AGENTS.md")})
    assert not (tmp_path / "AGENTS.md").exists()


async def test_the_server_follows_its_session_into_a_worktree(machine, tmp_path, monkeypatch):
    shop, tree = tmp_path / "shop", tmp_path / "shop/.claude/worktrees/spike"
    git(tmp_path, "init", "--quiet", "--initial-branch=main", "shop")
    git(shop, "commit", "--quiet", "--allow-empty", "-m", "Start")
    git(shop, "worktree", "add", "--quiet", "-b", "spike", tree)
    monkeypatch.chdir(shop)
    monkeypatch.setenv("CLAUDECODE", "1")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "one")

    def after_tool(name, folder, **more):
        payload = {"session_id": "one", "hook_event_name": "PostToolUse", "tool_name": name, **more}
        machine.process("hook", "tool", "--runtime=claude", stdin=json.dumps(payload | {"cwd": str(folder)}))

    async with Client(make_server(machine.home)) as client:
        after_tool("EnterWorktree", tree)
        await call(client, "remember", text="Carts live in Redis.")
        after_tool("ExitWorktree", shop)
        after_tool("Read", tree, agent_id="helper")
        await call(client, "remember", text="Invoices are stored as PDF files.")
        assert {entry["text"][:5]: entry.get("branch") for entry in machine.entries()} == {
            "Carts": "spike",
            "Invoi": None,
        }
        git(shop, "worktree", "remove", tree)
        git(shop, "branch", "-D", "spike")
        machine.dream()
        (question,) = json.loads(await call(client, "review"))["questions"]
        assert question["answers"] == ["merged", "dropped"]
        await call(client, "answer", id=question["id"], choice="dropped")
    assert machine.texts() == ["Invoices are stored as PDF files."]


async def test_agent_is_told_of_a_path_that_can_never_match(machine):
    rule = {"text": "Use tabs.", "project": "shop"}
    async with Client(make_server(machine.home)) as client:
        assert "can never match" in await call(
            client, "remember", paths=["src\\api\\*.py, ~/.ssh/**"], **rule
        )
    assert [entry["paths"] for entry in machine.entries()] == [["src/api/*.py", "~/.ssh/**"]]
