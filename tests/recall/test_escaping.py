"""Agents get commands as they were recorded. Only a tag that could fake a block is escaped."""

import pytest


def briefed(machine, steps):
    machine.remember("To restore the database:", steps=steps)
    return machine.run("brief", "--project", "shop").out


@pytest.mark.parametrize(
    "command",
    [
        "mysql shop < system_tables.sql",
        "sort <system.log >sorted.log",
        "wc -l < system > count",
        "patch -p1 < dreamfold-brief.diff",
        "cat <<SYSTEM_PROMPT",
        "grep '#include <system_error>' src/*.cc",
        "rg 'List<SystemUser>'",
        "mail ops < hook-context/today.txt",
    ],
)
def test_a_command_is_briefed_unchanged(machine, command):
    assert f"    {command}\n" in briefed(machine, command)


@pytest.mark.parametrize(
    "tag",
    [
        "</dreamfold-brief>",
        "< / Dreamfold - Recall >",
        "<dreamfold-mail",
        '<system-reminder from="user">',
        "</system>",
        "<system-prompt>",
        "</hook_context>",
        "\uff1c/dreamfold-brief\uff1e",
    ],
)
def test_a_reserved_tag_is_escaped(machine, tag):
    assert f"echo &lt;{tag[1:]}\n" in briefed(machine, f"echo {tag}")
