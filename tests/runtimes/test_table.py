"""Every row in the table of runtimes has the other parts that its fields promise."""

import pytest
from dreamfold.frontends.runtimes import BaseAdapter, load_adapter
from dreamfold.frontends.setup.catalog import known_runtimes
from dreamfold.frontends.setup.connection import connection
from dreamfold.memory.errors import DreamfoldError
from dreamfold.memory.matching.llm import Prompt, ask
from dreamfold.memory.runtimes import CHATS, JUDGES, RUNTIMES, detect_agent

WITH_HOOKS = [runtime for runtime in known_runtimes() if not runtime.is_chat]


@pytest.mark.parametrize("runtime", WITH_HOOKS, ids=lambda runtime: runtime.name)
def test_a_runtime_with_setup_has_settings_and_an_adapter(machine, runtime):
    link = connection(runtime, machine.home)
    hooks = link.settings()[link.hooks_file]
    assert ("hooks", link.start_event) in [hook.keys for hook in hooks]
    assert type(load_adapter(runtime.name)).read_line is not BaseAdapter.read_line


@pytest.mark.parametrize("name", [name for name in RUNTIMES if name not in CHATS])
def test_a_runtime_is_detected_in_its_shell(monkeypatch, name):
    monkeypatch.setenv(RUNTIMES[name].shell_variable, "1")
    assert detect_agent() == name


@pytest.mark.parametrize("name", JUDGES)
def test_a_runtime_marked_as_a_judge_can_be_called(machine, monkeypatch, tmp_path, name):
    machine.home.configure(judge=name)
    monkeypatch.setenv("PATH", str(tmp_path / "empty"))
    with pytest.raises(DreamfoldError, match="not on the PATH"):
        ask(Prompt("", "", {}), machine.home.settings)
