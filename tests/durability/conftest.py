import os
import tempfile
from pathlib import Path

import pytest
from sync.remotes import no_waiting_for_the_disk  # noqa: F401


@pytest.fixture
def scratch():
    """A folder in memory where the system has one, for tests that make and delete thousands of files."""
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None) as folder:
        yield Path(folder)
