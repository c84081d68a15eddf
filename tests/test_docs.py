"""The manual is true to the program: its commands run, its links hold, and its tables are whole."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
from dreamfold.frontends.cli.parser import command_parser
from support import git

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
# These wait for a person, download, change the machine or need an earlier result's id.
# Their own tests run them against stand-ins.
ONLY_PARSED = re.compile(
    r"web(?! --export)|mcp|setup(?! --dry-run)|schedule|doctor|fleet (a2a|review|ack)|config (judge|fleet)"
)


def commands_of(page):
    blocks = re.findall(r"^```(?:sh|console)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return re.findall(r"^(?:\w*\$ +)?dreamfold (.*)", "\n".join(blocks), re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)], ids=lambda page: page.name)
def test_the_commands_of_a_page_run(page, machine, remote, tmp_path, monkeypatch):
    (tmp_path / "shop").mkdir()
    monkeypatch.chdir(tmp_path / "shop")
    Path("web").mkdir()
    for name in ("AGENTS.md", "CLAUDE.md", "web/AGENTS.md"):
        Path(name).write_text("- Run the linter before every commit.\n")
    git(".", "init", "--quiet")
    git(".", "add", ".")
    git(".", "commit", "--quiet", "-m", "Start")
    (Path.home() / ".claude").mkdir()
    (Path.home() / ".claude" / "CLAUDE.md").write_text("- Answer in short sentences.\n")
    entry = machine.remember("Backups run nightly.")
    machine.dream()
    for line in commands_of(page):
        line = re.sub(r"git@example\.com:\S+", str(remote), line).replace("7f3k2q9x", entry)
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
