"""Endless or huge input is refused, with its limit, by a process that has too little memory to read it."""

import os
import resource
import subprocess

import pytest
from dreamfold.frontends.hooks.call import LOG
from support import DREAMFOLD

MEMORY_BYTES = 2_000_000_000
PRICES = "Prices are stored in cents."
SEND = "fleet send --project shop --agent claude --to codex --type question --subject Hi --body -"


def limit_memory():
    if os.uname().sysname == "Linux":
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))


def run(machine, command):
    with open("/dev/zero", "rb") as given:
        words = [DREAMFOLD, "--home", machine.root, *command.split()]
        return subprocess.run(
            words, stdin=given, capture_output=True, text=True, preexec_fn=limit_memory, timeout=300
        )


def make_huge(machine, file):
    machine.write(file, "")
    os.truncate(machine.root / file, 2 * MEMORY_BYTES)


@pytest.mark.parametrize(
    "command", ["remember -", "wrap-up", "wrap-up /dev/zero", "worksheet --answer -", SEND, "mcp"]
)
def test_endless_input_is_refused(machine, command):
    result = run(machine, command)
    assert result.returncode == 2
    assert "is larger than the limit of" in result.stderr
    assert machine.texts() == []


def test_a_hook_logs_an_endless_payload_and_still_gives_the_brief(machine):
    machine.remember(PRICES, project=None)
    result = run(machine, "hook session-start --runtime claude")
    assert (result.returncode, result.stderr) == (0, "")
    assert PRICES in result.stdout
    assert "is larger than the limit of" in machine.read(f".dreamfold/{LOG}")


@pytest.mark.parametrize(
    ("file", "command"),
    [
        (".dreamfold/config.toml", "dream"),
        ("AGENTS.md", "brief --write {}"),
        ("projects/shop/ledger/huge.jsonl", "dream"),
        ("projects/shop/fleet/locks/build.json", "fleet lock list --project shop"),
    ],
)
def test_a_huge_file_that_is_needed_is_named_and_left_alone(machine, file, command):
    make_huge(machine, file)
    result = run(machine, command.format(machine.root / file))
    assert result.returncode == 1
    assert f"{file}: it is larger than the limit of" in result.stderr
    assert (machine.root / file).stat().st_size == 2 * MEMORY_BYTES


@pytest.mark.parametrize(
    "file", ["verdicts/huge.json", "health/dream.json", "names.json", "schedule/last-run.json"]
)
def test_a_huge_file_that_is_not_needed_is_ignored(machine, file):
    make_huge(machine, f".dreamfold/{file}")
    for command in ("remember Cents.", "dream", "status"):
        assert run(machine, command).returncode == 0
    assert machine.texts() == ["Cents."]
