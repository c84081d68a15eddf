"""What the MCP server offers and answers, through the official client."""

import asyncio
import json
import os
import re
import sys

from mcp import Client, StdioServerParameters
from mcp.types import Implementation
from support import DREAMFOLD

# Runs the `dreamfold` script with the clock stopped at the time that it is given.
WITH_FIXED_CLOCK = """
import runpy, sys, time_machine
time_machine.travel(float(sys.argv[1]), tick=False).start()
sys.argv = sys.argv[2:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def connect(terminal, *options):
    command = [DREAMFOLD, "mcp", "--home", str(terminal.machine.root), *options]
    server = StdioServerParameters(
        command=sys.executable,
        args=["-c", WITH_FIXED_CLOCK, str(terminal.now.timestamp()), *command],
        cwd=os.getcwd(),
        env=dict(os.environ),
    )
    return Client(server, client_info=Implementation(name="codex-mcp-client", version="1"))


async def show_offer(terminal, client, shown):
    """A tool that is the same as one in `shown` is only named."""
    terminal.add("# Instructions", f"{client.instructions}\n")
    for tool in (await client.list_tools()).tools:
        fields = tool.model_dump(mode="json", by_alias=True, exclude_none=True)
        if fields in shown:
            terminal.add(f"# {tool.name}: as without the fleet")
            continue
        shown.append(dict(fields))
        description = fields.pop("description")
        terminal.add(f"# {tool.name}", f"{description}\n", json.dumps(fields, indent=2) + "\n")


async def show_calls(terminal, client, ids):
    async def call(tool, *, fails=False, **arguments):
        result = await client.call_tool(tool, arguments, meta={"threadId": "friday"})
        assert bool(result.is_error) == fails, (tool, result.content)
        terminal.wait(seconds=0)
        text = "\n".join(part.text for part in result.content)
        structured = result.structured_content and f"[structured] {json.dumps(result.structured_content)}\n"
        terminal.add(f"> {tool} {json.dumps(arguments)}", "[error]\n" * fails, f"{text}\n", structured)
        return text

    port, mail, doubt = ids
    terminal.start("mcp/memory-calls")
    await call("recall", prompt="Why is the voucher discount a cent off?")
    await call("brief")
    await call("search", query="dev server port")
    await call("explain", id=port)
    await call("remember", text="Backups run nightly.", kind="decision", why="A day's loss is tolerable.")
    await call("wrap_up", items=[{"text": "The mail is translated.", "kind": "event", "closes": mail}])
    recorded = await call("remember", text="The dev server listens on a port behind a proxy.")
    await call("relate", event=re.search(r"\b[0-9a-z]{12}\b", recorded)[0], verdict="distinct", id=port)
    await call("check")
    await call("review")
    await call("answer", id=doubt, choice="distinct")
    await call("worksheet", project="billing")
    await call("explain", id="zzzzzzzz", fails=True)
    await call("remember", text="", fails=True)
    await call("remember", text="Backups run nightly.", kind="rumour", fails=True)
    await call("search", fails=True)
    await call("search", query="carts", limit="many", fails=True)

    terminal.start("mcp/fleet-calls")
    await call("fleet_send", to=["claude"], subject="Refunds", body="Are they in cents?")
    await call("fleet_inbox", agent="claude")
    await call("fleet_task", action="submit", title="Add partial refunds", agent="claude")
    await call("fleet_task", action="claim")
    await call("fleet_review", action="request", to="claude", summary="Add partial refunds", branch="refunds")
    await call("fleet_status")
    await call("fleet_review", action="lgtm", fails=True)
    await call("fleet_review", action="feedback", agent="claude", fails=True)
    await call("fleet_task", action="show", id="task-9", fails=True)


def test_mcp(example):
    async def run():
        shown = []
        async with connect(example, "--no-fleet") as client:
            example.start("mcp/tools")
            await show_offer(example, client, shown)
        async with connect(example) as client:
            example.start("mcp/tools-with-fleet")
            await show_offer(example, client, shown)
            await show_calls(example, client, ids)

    ids = [*example.ids("port 8080", "confirmation mail"), example.doubt()]
    asyncio.run(run())
    example.compare()
