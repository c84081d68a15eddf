"""Git and its children get time to clean up when a sync gives up on them."""

import pytest
from dreamfold.jobs.sync.git import Git
from dreamfold.jobs.sync.remote import GitTimeoutError

SLOW_TO_CLEAN_UP = """#!/bin/sh
trap 'sleep 1; rm "$1/HEAD.lock"; exit 1' TERM
touch "$1/HEAD.lock" "$1/started"
sleep 60 &
wait
"""


def test_a_remote_that_is_slow_to_remove_its_lock_is_not_killed_first(tmp_path, remote):
    receiver = tmp_path / "receive-pack"
    receiver.write_text(SLOW_TO_CLEAN_UP)
    receiver.chmod(0o755)
    repository, seconds = Git(tmp_path / "git"), 0.5
    # On a busy machine, the timeout may come before the remote has started.
    while not (remote / "started").exists():
        with pytest.raises(GitTimeoutError):
            repository.run("push", f"--receive-pack={receiver}", str(remote), ":main", seconds=seconds)
        seconds *= 2
    assert not (remote / "HEAD.lock").exists()
