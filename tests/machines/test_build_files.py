"""`make` uses a Python that is new enough, and the workflow is well formed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import program

CHECKOUT = Path(__file__).parents[2]
VENV = ".venv/pyvenv.cfg"


def python_like(path, version):
    """A fake Python that reports another version. Its `venv` makes only the files that `make` looks at."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f"#!{sys.executable}\n"
        "import pathlib, shutil, sys\n"
        f"sys.version_info, sys._base_executable = {version}, {str(path)!r}\n"
        "if sys.argv[1] == '-c':\n"
        "    exec(sys.argv[2])\n"
        "else:\n"
        "    assert sys.argv[1:] == ['-m', 'venv', '--clear', '.venv']\n"
        "    shutil.rmtree('.venv', ignore_errors=True)\n"
        "    pathlib.Path('.venv/bin').mkdir(parents=True)\n"
        "    pathlib.Path('.venv/bin/python').symlink_to(sys.argv[0])\n"
        "    pathlib.Path('.venv/bin/pip').touch()\n"
        f"    pathlib.Path({VENV!r}).write_text(str(sys.version_info))\n"
    )
    path.chmod(0o755)
    return path


@pytest.fixture
def make(tmp_path):
    shutil.copy(CHECKOUT / "Makefile", tmp_path)
    command = [program("make"), VENV]

    def run(*arguments):
        environment = {"PATH": str(tmp_path / "tools")}
        return subprocess.run([*command, *arguments], cwd=tmp_path, env=environment, capture_output=True)

    return run


def test_with_only_the_macs_own_python_it_says_so_and_makes_nothing(make, tmp_path):
    python_like(tmp_path / "tools/python3", (3, 9))
    done = make()
    assert done.returncode and b"needs Python 3.11" in done.stderr
    assert not (tmp_path / ".venv").exists()


def test_a_venv_of_the_wrong_python_is_made_again_and_a_right_one_stays(make, tmp_path):
    def version(*arguments):
        assert make(*arguments).returncode == 0
        return (tmp_path / VENV).read_text()

    subprocess.run(
        [python_like(tmp_path / "tools/python3", (3, 9)), "-m", "venv", "--clear", ".venv"], cwd=tmp_path
    )
    python_like(tmp_path / "tools/python3.13", (3, 13))
    assert version() == "(3, 13)"
    chosen = python_like(tmp_path / "my pythons/python", (3, 15))
    assert version(f"PYTHON={chosen}") == "(3, 15)"
    (tmp_path / ".venv/installed").touch()
    assert (version(), (tmp_path / ".venv/installed").exists()) == ("(3, 15)", True)
    chosen.unlink()
    assert version() == "(3, 13)"


def test_actionlint_accepts_the_workflow():
    command = [program(os.environ.get("TEST_ACTIONLINT", "actionlint")), ".github/workflows/ci.yml"]
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
