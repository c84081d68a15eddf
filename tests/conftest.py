"""Fixtures for every test. No test can reach the real home, git settings or agent session."""

import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings
from support import Machine, git

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

# A suite that is started in the background ignores Ctrl-C, and so would the servers that tests stop with it.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Idle threads of numpy would spin while other tests wait for a core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Downloaded models are shared between tests, although each has its own HOME.
os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))

_OUTER_VARIABLES = (
    "DREAMFOLD_",
    "CLAUDE",
    "CODEX_",
    "GEMINI_",
    "COPILOT_",
    "CURSOR_",
    "GIT_",
    "OACP_",
    "XDG_",
    "ANTHROPIC_",
)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(_OUTER_VARIABLES):
            monkeypatch.delenv(name)
    user = tmp_path / "user"
    user.mkdir()
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("DREAMFOLD_MODELS", "off")
    monkeypatch.setenv("DREAMFOLD_DEBUG", "1")
    monkeypatch.setenv("DREAMFOLD_SCHEDULER", "off")
    monkeypatch.chdir(user)


@pytest.fixture
def machine(tmp_path):
    """A new home."""
    return Machine(tmp_path / "home").init()


@pytest.fixture
def remote(tmp_path):
    """An empty bare repository."""
    git(tmp_path, "init", "--quiet", "--bare", "remote.git")
    return tmp_path / "remote.git"


@pytest.fixture
def laptop(tmp_path, remote):
    return Machine(tmp_path / "laptop").init("--remote", remote, "--machine", "laptop")


@pytest.fixture
def mini(tmp_path, remote):
    return Machine(tmp_path / "mini").init("--remote", remote, "--machine", "mini")
