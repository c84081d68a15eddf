import pytest
from runtimes.agent import Agent


@pytest.fixture
def agent(machine, tmp_path):
    return Agent(machine, tmp_path)
