"""A project on a host, with a clone and a home on each of two machines."""

import pytest
from branches.team import Team


@pytest.fixture
def team(tmp_path, laptop, mini):
    return Team(tmp_path, laptop, mini)
