"""Cases specific to Redis: concurrent changes, and a server that loses data."""

import pytest
from dreamfold.fleet import backlog, inbox, reviews, tasks, topics
from dreamfold.frontends.checkup import check_server
from dreamfold.memory.errors import ConflictError


def overlapped(fleet, change, other):
    """Make a change while another commits between its reads and its commit. Return how often it ran."""
    runs = []

    def both():
        runs.append(change(fleet))
        if len(runs) == 1:
            other()

    fleet.atomically(both)
    return len(runs)


CHANGES = {
    "request": lambda fleet: reviews.request(fleet, "lead", "Add refunds"),
    "send": lambda fleet: inbox.send(fleet, ["lead"], "question", "Port?", "For staging."),
    "publish": lambda fleet: topics.publish(fleet, "work", "blocker", "No access"),
    "submit": lambda fleet: backlog.submit(fleet, "Index"),
    "complete": lambda fleet: tasks.finish(fleet, "task-1" if fleet.agent == "codex" else "task-2", "Done"),
}


@pytest.mark.parametrize("first", CHANGES)
@pytest.mark.parametrize("second", CHANGES)
def test_changes_to_different_things_do_not_conflict(streams, first, second):
    topics.publish(streams.fleet("lead"), "work", "status", "Starting")
    streams.sweep(0)
    for agent in ("codex", "claude"):
        backlog.submit(streams.fleet("lead"), "Migrate")
        tasks.claim(streams.fleet(agent))
    other = streams.fleet("claude")
    assert overlapped(streams.fleet("codex"), CHANGES[first], lambda: CHANGES[second](other)) == 1


def test_changes_to_one_thing_do_conflict(streams):
    one, two = streams.fleet("claude"), streams.fleet("claude")
    streams.do("codex", "review request", "--to", "claude", "--summary", "Add refunds")
    with pytest.raises(ConflictError, match="is over"):
        overlapped(one, lambda fleet: reviews.lgtm(fleet, ""), lambda: reviews.lgtm(two, ""))
    id = streams.send("codex", "claude")["id"]
    assert overlapped(one, lambda fleet: inbox.ack(fleet, [id]), lambda: inbox.ack(two, [id])) == 2
    topics.subscribe(one, ["**"])
    streams.do("codex", "topic publish", "work", "Half done")
    assert overlapped(one, topics.read, lambda: topics.read(two)) == 2


def test_overlapping_submits_do_not_overfill_a_queue(streams):
    backlog.set_depth(streams.fleet("lead"), "main", 1)
    with pytest.raises(backlog.QueueFullError):
        overlapped(
            streams.fleet("codex"), CHANGES["submit"], lambda: CHANGES["submit"](streams.fleet("claude"))
        )


def issue(crew):
    task = crew.do("lead", "task submit", "Migrate")["id"]
    lock = crew.do("codex", "lock acquire", "deploy")["lease_id"]
    crew.do("codex", "lock release", "deploy")
    blocker = crew.do("codex", "topic publish", "work", "No access", "--type", "blocker")["id"]
    return [task, ("lock", lock), (task, crew.do("codex", "task claim", task)["lease_id"]), blocker]


@pytest.mark.parametrize("loss", ["crash after a snapshot", "crash", "flush"])
def test_no_id_or_lease_is_issued_again_after_a_loss(files, own_server, new_crew, loss):
    issued = issue(files)
    mini = new_crew("mini")
    mini.home.configure(fleet_url=own_server.url)
    if loss == "crash after a snapshot":
        own_server.client.save()
    for _ in range(2):
        issued += (lost := issue(files))
        if loss == "flush":
            own_server.client.flushall()
        else:
            own_server.kill()
            own_server.start()
        # A machine that is new to the fleet can detect a loss only from the server's remaining data.
        issued += issue(mini if loss == "crash after a snapshot" else files)
        assert "there is no task" in files.refusal(
            "codex", "task complete", lost[0], "--report", "Old", code=2
        )
    assert len(issued) == len(set(issued))


@pytest.mark.parametrize("submit_again", [False, True])
def test_tasks_of_an_evicted_queue_are_claimed_in_their_order(files, own_server, submit_again):
    titles = ["one", "two", "three"][: 2 + submit_again]
    for title in titles:
        files.do("lead", "task submit", title)
        if title == "two":
            assert own_server.client.delete("dreamfold:shop:queues/main/P2")
    if submit_again:
        assert files.sweep(0) == ["shop: put 2 tasks back in a queue that was lost"]
    assert [files.do("codex", "task claim")["title"] for _ in titles] == titles


def test_reach_persistence_and_eviction_are_checked(files, own_server, new_crew):
    def states():
        return {check.name: check.state for check in check_server(files.home)}

    assert check_server(new_crew("in files").home) == []
    assert states() == {"reach": "ok", "persistence": "warning", "eviction": "ok"}
    own_server.client.config_set("appendonly", "yes")
    own_server.client.config_set("maxmemory-policy", "allkeys-lru")
    own_server.client.config_set("maxmemory", "1gb")
    assert states() == {"reach": "ok", "persistence": "ok", "eviction": "fault"}
    own_server.client.execute_command("ACL", "SETUSER", "default", "-info")
    assert states() == {"reach": "ok", "persistence": "warning", "eviction": "warning"}
    assert files.do("lead", "task submit", "Migrate")["id"] == "task-1"
    own_server.kill()
    assert states() == {"reach": "fault"}
