"""Claude Desktop: its settings, and its server, which the official MCP client starts as the app would."""

import json
import os
from pathlib import Path

import pytest
from dreamfold.frontends.setup.checks import check_connections
from dreamfold.memory.runtimes import CLAUDE_DESKTOP
from mcp import Client, StdioServerParameters
from mcp.types import Implementation
from runtimes.user import snapshot, write
from support import git

pytestmark = pytest.mark.anyio
THEIRS = '{\r\n\t"mcpServers": {"notes": {"command": "npx"}},\r\n\t"preferences": {}\r\n}'


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def no_other_agents(monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)


def config():
    return CLAUDE_DESKTOP.folder / "claude_desktop_config.json"


def app(machine, folder="/", **variables):
    machine.json("setup", "--runtime", "claude-desktop")
    machine.home.configure(models=False)
    server = json.loads(config().read_text())["mcpServers"]["dreamfold"]
    assert os.path.isabs(server["command"])
    command = StdioServerParameters(**server, cwd=folder, env={"PATH": os.defpath, **variables})
    return Client(command, client_info=Implementation(name="claude-ai", version="0.1.0"))


async def call(client, tool, *, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert bool(result.is_error) == fails, result.content
    return result.content[0].text


def findings(machine):
    return [(found.level, found.message) for found in check_connections(machine.home)]


def test_setup_finds_the_app_and_remove_restores_its_settings(machine):
    write(config(), THEIRS)
    before = snapshot()
    assert findings(machine) == [("warning", "Claude Desktop is not connected")]
    done = machine.json("setup")
    assert done["runtimes"] == ["claude-desktop"]
    assert ["restart Claude Desktop" in step for step in done["your_steps"]] == [True]
    assert not any(change["what"] == "skill" for change in done["changes"])
    assert machine.json("setup")["changes"] == []
    assert findings(machine) == [("ok", "Claude Desktop's MCP server answers with 12 tools")]
    assert machine.json("status")["agents"] == {"claude-desktop": True}
    machine.json("setup", "--remove")
    assert snapshot() == before


def test_doctor_starts_the_configured_command(machine):
    write(config(), json.dumps({"mcpServers": {"dreamfold": {"command": "/gone/dreamfold", "args": []}}}))
    assert [level for level, _ in findings(machine)] == ["warning", "fault"]
    write(config(), "{broken")
    assert [level for level, _ in findings(machine)] == ["fault"]


async def test_every_chat_is_briefed_and_records_as_an_agent(machine):
    machine.remember("Refunds go through the ledger service.", kind="rule")
    machine.dream()
    async with app(machine, CLAUDE_CODE_SESSION_ID="s", CLAUDECODE="1", DREAMFOLD_AGENT="human") as client:
        assert "call brief first" in client.instructions
        tools = {tool.name: tool.input_schema["properties"] for tool in (await client.list_tools()).tools}
        assert [name for name, arguments in tools.items() if "project" not in arguments] == ["projects"]
        assert "The projects are: shop." in await call(client, "brief")
        rule = "Never deploy on Fridays."
        told = await call(client, "remember", text=rule, quote=rule, kind="rule", project="Shop")
        assert "agent's rank" in told
        for _ in range(2):
            brief = await call(client, "brief", project="shop", session="same")
            assert "Refunds" in brief and rule in brief
            prompt = "Do refunds go through the ledger service?"
            assert "Refunds" in await call(client, "recall", prompt=prompt, project="shop", session="same")
    machine.dream()
    [entry] = [entry for entry in machine.entries() if entry["text"] == rule]
    assert (entry["project"], entry["agents"], entry["rank"]) == ("shop", ["claude-desktop"], "agent")


async def test_a_project_is_never_made_from_a_folder_or_a_typo(machine, tmp_path):
    git(tmp_path, "init", "--quiet", "launcher")
    note = {"text": "Carts live in Redis."}
    async with app(machine, tmp_path / "launcher") as client:
        await call(client, "remember", **note, project="shop")  # The first project cannot be a typo.
        for tool, arguments in (
            ("remember", note),
            ("remember", note | {"project": "shpo"}),
            ("wrap_up", {"items": [note]}),
            ("wrap_up", {"items": [note, note | {"project": "webshop"}], "project": "shop"}),
            ("brief", {"project": "shpo"}),
            ("check", {}),
        ):
            assert "The projects are: shop." in await call(client, tool, fails=True, **arguments)
        await call(client, "remember", text="The office closes at six.", org=True)
        await call(client, "wrap_up", items=[note], project="blog", new_project=True)
    machine.dream()
    assert machine.home.projects() == ["blog", "shop"]
    assert len(machine.entries()) == 3


async def test_private_projects_must_be_named_and_those_switched_off_give_nothing(machine):
    for project in ("shop", "diary", "client"):
        machine.remember(f"The {project} server listens on port 7100", project=project, path="web/**")
        machine.dream()
        machine.remember(f"The {project} server listens on port 7200", project=project)
    machine.dream()
    machine.json("project", "private", "diary")
    machine.json("project", "off", "client")
    async with app(machine, Path.home()) as client:
        assert await call(client, "projects") == "The projects are: shop."
        everywhere = {"query": "server port", "all_projects": True}
        for tool, arguments in (("search", everywhere), ("review", {}), ("worksheet", {})):
            text = await call(client, tool, **arguments)
            assert "shop server" in text and "diary" not in text and "client server" not in text
            assert "diary server" in await call(client, tool, project="diary", **arguments)
            assert "switched off" in await call(client, tool, fails=True, project="client", **arguments)
        await call(client, "remember", fails=True, text="It uses Vite.", project="client")
        await call(client, "explain", fails=True, id=machine.entries("--project", "client")[0]["id"])
        await call(client, "remember", text="Sundays are for rest.", project="diary", org=True)
    machine.dream()
    assert machine.texts("--org") == []


async def test_a_renamed_project_is_listed_once_and_stays_closed_under_its_former_name(machine):
    renamed = {"shop": "store", "diary": "journal", "client": "customer"}
    for project in renamed:
        machine.remember(f"The {project} server listens on port 7100", project=project)
    machine.dream()
    machine.json("project", "off", "client")
    for old, new in renamed.items():
        machine.remember(f"The {old} server has four workers", project=old)
        machine.json("project", "rename", old, new)
    machine.json("project", "private", "journal")
    async with app(machine) as client:
        for tool, arguments in (("search", {"query": "server"}), ("worksheet", {})):
            text = await call(client, tool, all_projects=True, **arguments)
            assert "shop server" in text and "diary" not in text and "client server" not in text
        assert await call(client, "projects") == "The projects are: store."
        assert "diary server" in await call(client, "brief", project="diary")


async def test_the_brief_asks_for_no_skill(machine):
    items = [{"text": f"Table t{number} has a column c{number}."} for number in range(40)]
    machine.json("wrap-up", "--project", "shop", "--items", json.dumps(items))
    machine.dream()
    async with app(machine) as client:
        brief = await call(client, "brief", project="shop")
    assert "wrap_up tool" in brief and "skill" not in brief
    assert "dream-memory skill" in machine.run("brief", "--project", "shop").out
