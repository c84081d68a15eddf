import pytest
from sync.remotes import no_waiting_for_the_disk  # noqa: F401


@pytest.fixture
def as_agent(monkeypatch):
    """Runs a command as Claude's shell would."""

    def run(machine, *arguments):
        with monkeypatch.context() as shell:
            shell.setenv("CLAUDECODE", "1")
            return machine.run(*arguments)

    return run
