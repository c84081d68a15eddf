import pytest
from guards.caller import Caller


@pytest.fixture
def agent(machine, tmp_path):
    return Caller(machine, tmp_path)
