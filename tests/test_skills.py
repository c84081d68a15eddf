"""The skills that ship: valid Agent Skills, whose example commands exist."""

import re
import shlex
from importlib.resources import files
from pathlib import Path

import pytest
from dreamfold.frontends.cli.parser import command_parser
from skills_ref import validate

SKILLS = sorted(file.parent for file in Path(str(files("dreamfold.skills"))).glob("*/SKILL.md"))


def test_all_skills_ship():
    assert {"wrap-up", "dream-memory", "recall-memory", "check-inbox", "review-loop"} <= {
        s.name for s in SKILLS
    }


@pytest.mark.parametrize("skill", SKILLS, ids=lambda skill: skill.name)
def test_skill_passes_the_validator(skill):
    assert validate(skill) == []


@pytest.mark.parametrize("skill", SKILLS, ids=lambda skill: skill.name)
def test_commands_that_a_skill_shows_are_accepted(skill):
    blocks = re.findall(
        r"^ *```(?:sh|bash)\n(.*?)^ *```", (skill / "SKILL.md").read_text(), re.DOTALL | re.MULTILINE
    )
    shown = [
        line for block in blocks for line in re.split(r"^ *(?=dreamfold )", block, flags=re.MULTILINE)[1:]
    ]
    assert shown
    for line in shown:
        _, name, *arguments = shlex.split(line.replace("\\\n", " ").partition("<<")[0], comments=True)
        assert command_parser(name).parse_args(arguments).handler
