"""What `setup` writes and prints for each runtime, and what `setup --remove` leaves."""

import sys
from hashlib import sha256
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="setup installs another launcher on macOS")

OWN_SETTINGS = {
    "claude": (".claude/settings.json", '{\n  "permissions": {"allow": ["Bash(make test)"]}\n}\n'),
    "codex": (".codex/config.toml", '# My settings\napproval_policy = "on-request"\n'),
    "gemini": (".gemini/settings.json", '{\n  "ui": {"theme": "Default"}\n}\n'),
    "cursor": (".cursor/mcp.json", '{\n  "mcpServers": {"docs": {"command": "docs-server"}}\n}\n'),
    "copilot": (".copilot/settings.json", '{\n  "theme": "dim"\n}\n'),
}


def user_files(terminal):
    """Every file outside the memory, by its name."""
    paths = (path for path in Path.home().rglob("*") if not path.is_relative_to(terminal.machine.root))
    return {f"~/{path.relative_to(Path.home())}": path.read_bytes() for path in paths if path.is_file()}


def show_files(terminal, skills, unchanged=()):
    for name, content in sorted(user_files(terminal).items()):
        if (name, content) in unchanged:
            continue
        if bytes(terminal.folder) in content:
            # The record of what was installed has the digest of this file, and so of a temporary path.
            terminal.placeholders[sha256(content).hexdigest()] = f"<digest of {name}>"
        if name.endswith(".png"):
            terminal.add(f"==> {name} <== (an image)")
        elif "/skills/" in name:
            assert skills.setdefault(name.partition("/skills/")[2], content) == content
            terminal.add(f"==> {name} <== (see skills.txt)")
        else:
            terminal.add(f"==> {name} <==", content.decode())


def test_each_runtime(terminal):
    skills = {}
    for runtime in OWN_SETTINGS:
        terminal.start(f"setup/{runtime}")
        terminal.run(f"setup --runtime {runtime} --no-input")
        show_files(terminal, skills)
        terminal.run("setup --remove")
        show_files(terminal, skills)
    terminal.start("setup/skills")
    for name, content in sorted(skills.items()):
        terminal.add(f"==> {name} <==", content.decode())
    terminal.compare()


def test_all_runtimes_beside_the_users_own_settings(terminal):
    for name, text in OWN_SETTINGS.values():
        terminal.write(Path.home() / name, text)
    before = user_files(terminal)
    terminal.start("setup/all")
    terminal.run("setup --dry-run")
    terminal.run("setup --no-input --fleet-tools")
    terminal.show(Path.home(), *(name for name, _ in OWN_SETTINGS.values()))
    terminal.run("setup --no-input")
    terminal.run("status")
    terminal.run("doctor")
    terminal.run("setup --remove")
    assert before.items() <= user_files(terminal).items()
    show_files(terminal, {}, unchanged=before.items())
    terminal.compare()
