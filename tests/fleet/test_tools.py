"""The fleet's MCP tools, through the official client, and the example commands in help and skills."""

import asyncio
import re
import shlex
import subprocess
import sys
from importlib.resources import files as packaged
from pathlib import Path

import pytest
from dreamfold.frontends.cli.parser import command_parser
from dreamfold.frontends.fleet import ACTIONS
from dreamfold.frontends.mcp.server import make_server
from mcp import Client
from mcp.types import Implementation


def call(crew, client_name, tool, thread=None, **arguments):
    async def run():
        server = make_server(crew.home)
        async with Client(server, client_info=Implementation(name=client_name, version="1")) as client:
            meta = {"threadId": thread} if thread else None
            result = await client.call_tool(f"fleet_{tool}", {"project": "shop", **arguments}, meta=meta)
        return ("error: " if result.is_error else "") + result.content[0].text

    return asyncio.run(run())


def test_codex_asks_claude_for_a_review_without_naming_itself(files):
    codex, claude = "codex-mcp-client", "claude-code"
    call(files, codex, "review", action="request", to="claude", summary="Add refunds", pr=31, finding=[])
    assert "review_request from codex" in call(files, claude, "wait")
    assert re.match("error: .*only claude can send lgtm", call(files, codex, "review", action="lgtm"))
    assert re.match("error: .*needs finding", call(files, claude, "review", action="feedback"))
    assert "lgtm, round 1" in call(files, claude, "review", action="lgtm")
    assert "1 for codex" in call(files, claude, "status")


def test_named_agent_acts_and_sees_warnings(files):
    text = call(files, "claude-code", "send", agent="nova", to=["atlas"], subject="123", body='{"a": 1}')
    assert '"atlas" is new' in text
    assert [(m["from"], m["body"]) for m in files.do("atlas", "inbox")] == [("nova", '{"a": 1}')]
    assert "version 1" in call(files, "other", "segment", action="write", name="plan", text="x", version=0)


def test_null_stands_for_an_argument_that_was_left_out(files):
    nulls = dict.fromkeys(["body", "budget", "artifact", "all", "agent", "page", "all_projects"])
    assert call(files, "codex", "task", action="submit", title="Migrate", **nulls) == "task-1 is submitted."
    assert "No messages" in call(files, "codex", "inbox", sent=None, page=None)
    assert "1 submitted" in call(files, "codex", "status", project=None)
    assert "== shop ==" in call(files, "codex", "task", action="list", project=None, all_projects=True)
    assert call(files, "codex", "task", action="submit", title="x", budget="many").startswith("error")


def test_session_has_one_name_in_its_shell_and_over_mcp(files, monkeypatch):
    def in_shell(thread, *command):
        with monkeypatch.context() as shell:
            # Both sessions inherit DREAMFOLD_AGENT=nova in their shells; the MCP server does not see it.
            shell.setenv("DREAMFOLD_AGENT", "nova")
            shell.setenv("CODEX_THREAD_ID", thread)
            return files.json("fleet", *command, "--project", "shop")

    in_shell("two", "register", "--agent", "atlas", "--this-session")
    for thread, name in (("one", "nova"), ("two", "atlas")):
        assert in_shell(thread, "lock", "acquire", name)["holder"] == name
        assert (
            call(files, "codex-mcp-client", "lock", thread, action="release", name=name) == f"{name} is free."
        )


def test_every_example_in_the_help_parses():
    parser = command_parser("fleet")
    for action in ACTIONS:
        for example in action.examples:
            assert parser.parse_args(shlex.split(f"{action.name} {example}")).handler.args == (action,)


@pytest.mark.parametrize("name", ["check-inbox", "review-loop"])
def test_skill_is_valid_and_its_commands_parse(name):
    folder, parser = Path(packaged("dreamfold.skills")) / name, command_parser("fleet")
    subprocess.run([Path(sys.executable).with_name("agentskills"), "validate", folder], check=True)
    commands = re.findall(r"dreamfold fleet ([^`\n]+)", (folder / "SKILL.md").read_text())
    assert commands and all(parser.parse_args(shlex.split(command)).handler for command in commands)


def test_a_backlog_is_given_as_text_and_never_read_from_a_file(files, tmp_path):
    rows = '[{"title": "Build"}, {"title": "Ship", "after": ["Build"]}]'
    (file := tmp_path / "rows.json").write_text(rows)
    assert "not valid JSON" in call(files, "codex", "task", action="load", rows=str(file))
    assert call(files, "codex", "task", action="load", rows=rows).startswith("2 rows: 2 added.")
    edit = {"action": "edit", "id": "task-2", "after": [], "title": "", "budget": 0}
    assert call(files, "codex", "task", **edit, priority="P1") == "task-2 is waiting for task-1."
    assert call(files, "codex", "task", **edit, clear=["after"]) == "task-2 is submitted."
