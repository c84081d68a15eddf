"""Programs, hooks and scheduler units that were written for a release keep working."""

import asyncio
import inspect
import json
import os
import shutil
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from stored.releases import RELEASES, run_release, unpack
from support import DREAMFOLD

HOOK_FILES = (".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json", ".cursor/hooks.json")


@pytest.fixture(scope="module", params=RELEASES)
def release(request, tmp_path_factory):
    return unpack(request.param, tmp_path_factory.mktemp("release"))


@pytest.fixture
def offered(release):
    """Worked out once for each release, but inside a test, where HOME is a temporary folder."""
    kept = release / "offered.json"
    if not kept.exists():
        result = run_release(release, script=Path(__file__).with_name("describe_release.py").read_text())
        assert result.returncode == 0, result.stderr
        kept.write_text(result.stdout)
    return json.loads(kept.read_text())


def assert_takes(function, parameters):
    signature = inspect.signature(function)
    positional = [name for name, kind, _ in parameters if kind == "POSITIONAL_OR_KEYWORD"]
    assert list(signature.bind_partial(*positional).arguments) == positional
    named = {name: is_required for name, kind, is_required in parameters if not kind.startswith("VAR_")}
    signature.bind(**named)
    signature.bind(**{name: None for name in named if named[name]})


def test_every_name_of_the_api_is_there_and_takes_its_parameters(offered):
    assert offered["api"]["dreamfold.frontends.api"]["Memory"]["methods"]
    for module, names in offered["api"].items():
        assert set(names) <= set(import_module(module).__all__)
        for name, described in names.items():
            value = getattr(import_module(module), name)
            assert [key for key in described["keys"] if key not in value.__annotations__] == [], name
            for method, parameters in described["methods"].items():
                assert_takes(getattr(value, method), parameters)


def test_every_command_flag_and_choice_is_accepted(offered, machine):
    # The unknown flag stops the command before it runs, and must be the only complaint.
    # `hook` has no parser, and is tested below.
    lines = [line for line in offered["lines"] if line[0] != "hook"]
    assert len(lines) > 100
    for line in lines:
        assert "error: unrecognized arguments: --unknown\n" in machine.run(*line, "--unknown").err, line


def test_every_mcp_tool_takes_its_parameters_and_needs_no_more(offered, machine):
    async def list_tools():
        arguments = ["mcp", "--home", str(machine.root)]
        async with Client(
            StdioServerParameters(command=DREAMFOLD, args=arguments, env=dict(os.environ))
        ) as client:
            return {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}

    tools = asyncio.run(list_tools())
    assert "wrap_up" in offered["tools"] and offered["tools"].keys() <= tools.keys()
    for name, schema in offered["tools"].items():
        assert schema["properties"].keys() <= tools[name]["properties"].keys(), name
        assert set(tools[name].get("required", [])) <= set(schema.get("required", [])), name


@pytest.mark.parametrize("start", ["installed script", "module"])
def test_the_command_of_its_scheduler_units_runs_the_daily_job(release, offered, machine, start):
    module, function = tomllib.loads((release / "pyproject.toml").read_text())["project"]["scripts"][
        "dreamfold"
    ].split(":")
    script = f"import sys; from {module} import {function}; sys.exit({function}())"
    program = ["-m", "dreamfold.frontends.cli"] if start == "module" else ["-c", script]
    arguments = [machine.root if word == "/example" else word for word in offered["unit"][1:]]
    machine.remember("Prices are in cents.")
    subprocess.run([sys.executable, "-P", *program, *arguments], check=True)
    assert [entry["status"] for entry in machine.entries()] == ["active"]


def commands_in(value):
    if isinstance(value, dict):
        return [value["command"]] if "command" in value else commands_in(list(value.values()))
    return [line for part in value for line in commands_in(part)] if isinstance(value, list) else []


def test_the_hook_lines_that_its_setup_wrote_run(release, tmp_path, monkeypatch):
    # No agent and no scheduler of this machine is on the PATH.
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    for file in HOOK_FILES:
        (Path.home() / file).parent.mkdir()
    home = tmp_path / "old"
    for arguments in (
        ["init"],
        ["config", "background", "false"],
        ["remember", "Prices are in cents.", "--org"],
        ["setup", "--no-schedule"],
    ):
        result = run_release(release, "--home", home, *arguments)
        assert result.returncode == 0, result.stderr

    for file in HOOK_FILES:
        told = ""
        for line in commands_in(json.loads((Path.home() / file).read_text())["hooks"]):
            payload = json.dumps({"session_id": file, "cwd": str(Path.home())})
            result = subprocess.run(line, shell=True, input=payload, capture_output=True, text=True)
            assert (result.returncode, result.stderr) == (0, ""), line
            told += result.stdout if "session-start" in line else ""
        assert "Prices are in cents." in told, file
    # A hook always exits 0, and logs what went wrong.
    assert list(home.glob(".dreamfold/logs/*")) == []
