"""The built wheel holds everything, and the demo tells its story from outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
FOLDERS = ("api", "memory", "jobs", "fleet", "frontends", "templates", "skills")


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("unpacked")
    for name in (*FOLDERS, "plugin"):
        shutil.copytree(CHECKOUT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, source)
    files = {
        path.relative_to(source) for name in FOLDERS for path in (source / name).rglob("*") if path.is_file()
    }
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation"],
        cwd=source,
        check=True,
        capture_output=True,
    )
    zipfile.ZipFile(next(source.glob("dist/*.whl"))).extractall(target)
    return target, files


def test_the_wheel_holds_every_file_under_one_name(unpacked):
    target, files = unpacked
    assert [file for file in files if not (target / "dreamfold" / file).exists()] == []
    assert {path.name.partition("-")[0] for path in target.iterdir()} == {"dreamfold"}


def test_the_demo_runs_from_the_wheel(unpacked, tmp_path):
    # Without `site`, the checkout's editable install cannot stand in for a missing file.
    path = os.pathsep.join([str(unpacked[0]), sysconfig.get_path("purelib")])
    command = [sys.executable, "-S", "-m", "dreamfold.frontends.cli", "demo", tmp_path / "demo", "--json"]
    environment = {
        **os.environ,
        "PYTHONPATH": path,
        "DREAMFOLD_MODELS": "",
        "HF_HOME": str(tmp_path / "models"),
    }
    demo = json.loads(subprocess.run(command, env=environment, check=True, capture_output=True).stdout)
    assert demo["identical"] and all(demo["dream"][name] for name in ("merged", "replaced", "promoted"))
    assert "port 7200" in demo["brief"] and "port 7100" not in demo["brief"]
    assert demo["brief"].count("timestamp in UTC") == 1
    assert not (tmp_path / "models").exists()
