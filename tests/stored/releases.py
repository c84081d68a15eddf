"""Runs a released version, taken from this repository's history."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

FIRST = "afa59f0"
RELEASES = (FIRST, "51e696f")

# Imports only the release, whatever else is installed under the same name.
_START = """
import sys, types
package = sys.modules["dreamfold"] = types.ModuleType("dreamfold")
package.__path__ = [sys.argv.pop(1)]
sys.meta_path[:] = [finder for finder in sys.meta_path if "editable" not in repr(finder).lower()]
"""
_MAIN = """
from dreamfold.frontends.cli.main import main
sys.exit(main())
"""


def unpack(commit, folder):
    packed = subprocess.run(["git", "archive", commit], cwd=Path(__file__).parents[2], capture_output=True)
    if packed.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs commit {commit}")
    folder.mkdir(exist_ok=True)
    subprocess.run(["tar", "-x", "-C", folder], input=packed.stdout, check=True)
    return folder


def run_release(folder, *arguments, script=_MAIN):
    """Run the release's command line, or another script in which `dreamfold` is the release."""
    command = [sys.executable, "-c", _START + script, folder, *arguments]
    return subprocess.run(command, capture_output=True, text=True)
