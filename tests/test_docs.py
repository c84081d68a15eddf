"""The manual matches the program: its commands run, its links resolve, and its reference is current."""

import os
import re
import runpy
import shlex
import subprocess
from pathlib import Path

import pytest
from dreamfold.frontends.cli.parser import command_parser
from support import DREAMFOLD, git

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
GUIDE = CHECKOUT / "docs/first-day.md"
EXAMPLE_REMOTE = "git@example.com:me/memory.git"
# These wait for a person, download, change the machine or need an earlier result's id.
# Their own tests run them against stand-ins.
ONLY_PARSED = re.compile(
    r"web(?! --export)|mcp|setup(?! --dry-run)|schedule|doctor|fleet (a2a|review|ack)|config (judge|fleet)"
)


def commands_of(page):
    blocks = re.findall(r"^```(?:sh|console)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return re.findall(r"^(?:\w*\$ +)?dreamfold (.*)", "\n".join(blocks), re.MULTILINE)


def steps_of(page):
    """Each command of the page's console blocks, as (machine, command, the output shown below it)."""
    blocks = re.findall(r"^```console\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return re.findall(r"^(\w+)\$ (.*)\n((?:(?!\w+\$ ).*\n)*)", "".join(blocks), re.MULTILINE)


def match_output(shown, printed):
    """Match real output against the guide's, and return the real id for each example id.

    A line of `...` matches any number of lines, and an example date or id matches any other.
    """
    example_id = r"\b(?=[a-z]*\d)[a-z0-9]{8}(?:[a-z0-9]{4})?\b"
    pattern = re.escape(shown).replace(re.escape("...\n"), r"(?:.*\n)*")
    pattern = re.sub(r"\d{4}\\-\d\d\\-\d\d", "[0-9-]+", pattern)
    pattern = re.sub(example_id, "([a-z0-9]+)", pattern)
    found = re.fullmatch(pattern, printed)
    assert found, f"the guide shows:\n{shown}\nthe command printed:\n{printed}"
    return dict(zip(re.findall(example_id, shown), found.groups(), strict=True))


def test_the_first_day_goes_as_the_guide_shows(remote, tmp_path):
    laptop, desktop = tmp_path / "laptop", tmp_path / "desktop"
    for user in (laptop, desktop):
        (user / ".claude").mkdir(parents=True)
    git(laptop, "init", "--quiet", "shop")
    git(laptop / "shop", "commit", "--quiet", "--allow-empty", "-m", "Start")
    git(desktop, "clone", "--quiet", laptop / "shop")
    folders = {"laptop": laptop, "desktop": desktop}
    path = f"{Path(DREAMFOLD).parent}{os.pathsep}{os.environ['PATH']}"
    real_values = {EXAMPLE_REMOTE: str(remote)}

    steps = steps_of(GUIDE)
    assert len(steps) == GUIDE.read_text().count("$ ")
    for machine, command, shown in steps:
        user = tmp_path / machine
        if command.startswith("cd ~/"):
            folders[machine] = user / command.removeprefix("cd ~/")
            continue
        for example, real in real_values.items():
            command = command.replace(example, real)
        result = subprocess.run(
            command,
            shell=True,
            cwd=folders[machine],
            env=os.environ | {"HOME": str(user), "PATH": path},
            input="",
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"
        if shown:
            real_values |= match_output(shown, result.stdout)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page != GUIDE and commands_of(page)], ids=lambda page: page.name
)
def test_the_commands_of_a_page_run(page, machine, remote, tmp_path, monkeypatch):
    (tmp_path / "shop").mkdir()
    monkeypatch.chdir(tmp_path / "shop")
    Path("web").mkdir()
    for name in ("AGENTS.md", "CLAUDE.md", "web/AGENTS.md"):
        Path(name).write_text("- Run the linter before every commit.\n")
    git(".", "init", "--quiet")
    git(".", "add", ".")
    git(".", "commit", "--quiet", "-m", "Start")
    for folder, name in ((".claude", "CLAUDE.md"), (".codex", "AGENTS.md")):
        (Path.home() / folder).mkdir()
        (Path.home() / folder / name).write_text("- Answer in short sentences.\n")
    entry = machine.remember("Backups run nightly.")
    machine.dream()
    for line in commands_of(page):
        line = line.replace(EXAMPLE_REMOTE, str(remote)).replace("7f3k2q9x", entry)
        name, *arguments = shlex.split(line.replace("~", str(Path.home())), comments=True)
        if ONLY_PARSED.match(line):
            assert command_parser(name).parse_args(arguments), line
        else:
            result = machine.run(name, *arguments)
            assert result.code == 0, f"{line}\n{result.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_the_reference_is_as_the_program_has_it():
    made = runpy.run_path(str(CHECKOUT / "docs/make_reference.py"))
    assert made["reference"]() == made["PAGE"].read_text(), "run `python docs/make_reference.py`"


def test_the_readme_lists_every_page():
    readme = (CHECKOUT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
