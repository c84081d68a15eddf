from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from dreamfold.fleet import locks, topics
from dreamfold.fleet.text import READ_LIMIT
from dreamfold.memory.errors import ConflictError
from dreamfold.memory.wording import count_tokens


def texts(reading):
    return [delta["text"] for delta in reading["deltas"]]


def test_lock_has_one_holder_until_it_is_released_or_runs_out(crew):
    crew.do("codex", "lock acquire", "src/app.py")
    assert "codex holds src/app.py" in crew.refusal("claude", "lock acquire", "src/app.py")
    assert "not claude" in crew.refusal("claude", "lock release", "src/app.py")
    crew.do("codex", "lock renew", "src/app.py", "--ttl", "0.2s")
    assert crew.do("claude", "lock acquire", "src/app.py", "--wait", "1m")["lease_id"] == 2
    crew.do("claude", "lock release", "src/app.py")
    assert crew.do("claude", "lock list") == []


def test_segment_is_written_only_over_the_version_that_was_read(crew):
    crew.do("codex", "segment write", "plan", "--text", "Friday", "--version", 0)
    error = crew.refusal("claude", "segment write", "plan", "--text", "Monday", "--version", 0)
    assert "at version 1, not 0" in error
    assert crew.do("claude", "segment read", "plan")["text"] == "Friday"


@pytest.mark.parametrize("swept", [False, True])
def test_holder_whose_lease_expired_cannot_write(crew, swept):
    crew.do("codex", "lock acquire", "plan")
    assert "codex holds" in crew.refusal("claude", "segment write", "plan", "--text", "t", "--version", 0)
    if swept:
        crew.sweep(1)
    late = crew.fleet("codex", hours_later=1)
    with pytest.raises(ConflictError, match="expired"):
        locks.write_segment(late, "plan", "stale", 0)
    locks.acquire(late, "plan")
    assert locks.write_segment(late, "plan", "fresh", 0).version == 1


def test_racing_writers_lose_no_update(crew):
    def add_ten(agent):
        fleet, added = crew.fleet(agent), 0
        while added < 10:
            segment = locks.read_segment(fleet, "sum")
            with suppress(ConflictError):
                locks.write_segment(fleet, "sum", str(int(segment.text or 0) + 1), segment.version)
                added += 1

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_ten, "abcd"))
    assert crew.do("a", "segment read", "sum")["text"] == "40"


def test_each_subscriber_has_its_own_cursor_and_patterns(crew):
    crew.do("claude", "topic subscribe", "build.*")
    crew.do("gemini", "topic subscribe", "**.api")
    for topic in ("build.api", "build.web", "build.eu.api", "release"):
        crew.do("codex", "topic publish", topic, topic)
    assert texts(crew.do("claude", "topic read")) == ["build.api", "build.web"]
    assert texts(crew.do("claude", "topic read")) == []
    assert texts(crew.do("gemini", "topic read")) == ["build.api", "build.eu.api"]


def test_delta_is_typed_and_small(files):
    assert "limit is 200" in files.refusal("codex", "topic publish", "a", "word " * 200, code=2)
    assert "did you mean blocker" in files.refusal(
        "codex", "topic publish", "a", "t", "--type", "bloker", code=2
    )


def test_backlog_is_read_in_bounded_pieces_with_nothing_lost(crew):
    crew.do("claude", "topic subscribe", "**")
    for number in range(150):
        topics.publish(crew.fleet("codex"), f"t{number % 3}", "result", f"#{number} {'語' * 100}")
    reads = []
    while "Nothing new" not in (text := crew.attempt("claude", "topic read").out):
        reads.append(text)
    assert all(count_tokens(text) < READ_LIMIT for text in reads)
    assert [word for word in " ".join(reads).split() if word[0] == "#"] == [f"#{n}" for n in range(150)]


def test_digest_has_only_own_workers_blockers_first_and_the_latest_status(crew):
    crew.do("codex", "register", "--supervisor", "lead")
    for text, type in (("10%", "status"), ("60%", "status"), ("No access", "blocker")):
        crew.do("codex", "topic publish", "work", text, "--type", type)
    crew.do("gemini", "topic publish", "work", "Another team")
    assert texts(crew.do("lead", "topic digest")) == ["No access", "60%"]
    assert texts(crew.do("lead", "topic digest")) == []


def test_server_that_is_down_is_a_clear_error(files, tmp_path):
    files.home.configure(fleet_url=f"unix://:hunter2@{tmp_path}/s")
    error = files.refusal("codex", "inbox")
    assert "the fleet server failed" in error and "hunter2" not in error
