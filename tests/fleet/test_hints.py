"""A command that the fleet recommends can be pasted into a shell, whatever the names in it."""

import re
import subprocess

import pytest
from support import DREAMFOLD


@pytest.mark.parametrize("project", ["ada's web shop", "web (new) shop", "r&d web shop"])
def test_the_command_that_registers_a_project_works_as_printed(files, project):
    files.remember("Prices are stored in cents.", project=project)
    refused = files.run("fleet", "inbox", "--project", f"{project}s", "--agent", "codex")
    [printed] = re.findall("`dreamfold (.*)`", refused.err)
    subprocess.run(f"{DREAMFOLD} --home {files.root} {printed}", shell=True, check=True)
    assert (files.root / "projects" / f"{project}s" / "agents").is_dir()
