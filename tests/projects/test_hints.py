"""A recommended command can be pasted into a shell, whatever a project's name is."""

import re
import subprocess

import pytest
from support import DREAMFOLD


@pytest.mark.parametrize("name", ["ada's shop", "r&d (old)"])
def test_the_command_that_merges_projects_works_as_printed(machine, name):
    machine.remember("Prices are stored in cents.", project=name)
    machine.remember("The CDN is Fastly.", project="web shop")
    [printed] = re.findall("`dreamfold (.*)`", machine.run("project", "rename", name, "web shop").err)
    subprocess.run(f"{DREAMFOLD} --home {machine.root} {printed}", shell=True, check=True)
    assert len(machine.texts("--project", "web shop")) == 2
