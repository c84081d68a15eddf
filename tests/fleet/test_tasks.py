import json
import signal
import subprocess
import sys
import time
from collections import Counter
from itertools import count
from pathlib import Path

import pytest
from dreamfold.fleet import backlog, tasks
from dreamfold.fleet.storage.file_store import FileStore
from dreamfold.memory.errors import ConflictError


def test_first_in_first_out_within_a_priority(crew):
    for title, priority in (("c", "P2"), ("a", "P0"), ("d", "P2"), ("e", "P3"), ("b", "P0")):
        crew.do("lead", "task submit", title, "--priority", priority)
    crew.do("codex", "task release", crew.do("codex", "task claim")["id"])
    assert [crew.do("codex", "task claim")["title"] for _ in range(5)] == list("abcde")
    assert crew.attempt("codex", "task claim", "--json")[:2] == (1, "null\n")


def test_full_queue_pushes_back_until_a_task_ends(crew):
    crew.do("lead", "task limit", 1)
    crew.do("lead", "task submit", "one")
    assert "is full" in crew.refusal("lead", "task submit", "two")
    crew.do("lead", "task cancel", "task-1")
    assert crew.do("lead", "task submit", "two")["id"] == "task-2"


def test_claim_passes_over_work_meant_for_others(crew):
    crew.do("lead", "task submit", "for claude", "--to", "claude")
    crew.do("lead", "task submit", "for a dba", "--needs", "sql")
    assert crew.attempt("codex", "task claim").code == 1
    assert "given to claude" in crew.refusal("codex", "task claim", "task-1")
    crew.do("codex", "register", "--capability", "sql")
    assert crew.do("codex", "task claim")["title"] == "for a dba"
    assert crew.subjects("claude") == ["task-1: for claude"]
    crew.do("lead", "task cancel", "task-1")
    assert crew.subjects("claude") == ["task-1 was canceled: for claude"]


def test_question_answer_and_report(crew):
    crew.do("lead", "task submit", "Migrate orders")
    crew.do("codex", "task claim")
    crew.do("codex", "task ask", 1, "Keep the old column?")
    assert crew.sweep(1) == []
    assert "only lead or a supervisor" in crew.refusal("gemini", "task answer", 1, "No.")
    crew.do("lead", "task answer", 1, "Drop it.")
    done = crew.do("codex", "task complete", 1, "--report", "In 3 batches", "--learned", "orders has 4M rows")
    assert done["states"] == ["submitted", "working", "input-required", "working", "completed"]
    assert crew.subjects("lead") == ["task-1 completed: Migrate orders"]
    assert "is completed" in crew.refusal("codex", "task fail", 1, "--report", "Oops")
    events = crew.events()
    assert len(events) == 2 and 'Completed "Migrate orders": In 3 batches' in "".join(events)


def test_budget_is_shared_with_subtasks_and_stops_work_that_exceeds_it(crew):
    crew.do("lead", "task submit", "Feature", "--to", "claude", "--budget", 1000)
    crew.do("claude", "task claim")
    crew.do("claude", "task submit", "Tests", "--parent", 1, "--budget", 600)
    assert "400 tokens left" in crew.refusal(
        "claude", "task submit", "Docs", "--parent", 1, "--budget", 500, code=2
    )
    crew.do("codex", "task claim")
    assert crew.do("codex", "task progress", 2, "--tokens", 700)["state"] == "input-required"
    crew.do("claude", "task answer", 2, "Go on.", "--budget", 900)
    crew.do("codex", "task complete", 2, "--report", "Written", "--tokens", 750)
    assert crew.do("lead", "task show", 1)["delegated"] == 750
    crew.do("claude", "task submit", "Docs", "--parent", 1, "--budget", 250)
    crew.do("lead", "task cancel", 1)
    assert crew.do("lead", "task show", 3)["state"] == "canceled"


def test_worker_whose_lease_lapsed_cannot_finish(crew):
    crew.do("lead", "task submit", "Slow")
    first = crew.do("codex", "task claim")
    later = crew.fleet("codex", hours_later=1)
    with pytest.raises(ConflictError, match="expired"):
        tasks.finish(later, "task-1", "Late")
    second = tasks.claim(later)
    with pytest.raises(ConflictError, match="lease 1 on task-1 has ended"):
        tasks.finish(later, "task-1", "Late", token=first["lease_id"])
    assert tasks.finish(later, "task-1", "Done", token=second.token).state == "completed"


def test_task_that_keeps_losing_its_workers_fails(crew):
    crew.do("lead", "task submit", "Poison")
    for _ in range(tasks.MOST_LAPSES):
        crew.do("codex", "task claim")
        crew.sweep(1)
    assert crew.subjects("lead") == ["task-1 failed: Poison"]


def test_damaged_task_is_named_and_holds_up_no_other(files):
    for title in ("one", "two"):
        files.do("lead", "task submit", title)
    files.write("projects/shop/fleet/tasks/task-1.json", "{")
    result = files.attempt("codex", "task claim")
    assert "two" in result.out and "task-1.json is damaged" in result.err


def test_crash_after_any_step_of_a_change_is_finished_by_the_next(new_crew, monkeypatch):
    make = FileStore._make
    for survived in count():
        crew, steps = new_crew(f"home-{survived}"), count()
        crew.do("lead", "task submit", "Migrate")
        crew.do("codex", "task claim")

        def crash(*step, steps=steps, survived=survived):
            make(*step)
            if next(steps) == survived:
                raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr(FileStore, "_make", crash)
            if crew.attempt("codex", "task complete", 1, "--report", "Moved").code == 0:
                break
        crew.sweep(0)
        assert [task["state"] for task in crew.do("lead", "task list", "--all")] == ["completed"]
        assert (len(crew.subjects("lead")), len(crew.events())) == (1, 1)
        assert [line["action"] for line in crew.do("lead", "audit")].count("completed") == 1
    assert survived > 5


def test_eight_processes_complete_each_task_once_although_some_are_killed(crew):
    lead = crew.fleet("lead")
    for number in range(1000):
        backlog.submit(lead, f"Job {number}", priority=f"P{number % 4}")

    def start(name, dies_at_claim=0):
        command = [sys.executable, Path(__file__).with_name("worker.py"), crew.root, name, str(dies_at_claim)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    # Two workers die on their fifth claim. Start them first: claims are not fair, so they might otherwise
    # never get five.
    workers = [start(f"worker-{number}", 5) for number in range(2)]
    for worker in workers:
        worker.wait(timeout=120)
    # Start eight more, and kill and replace three of them at arbitrary moments.
    workers += [start(f"worker-{number}") for number in range(2, 10)]
    try:
        for number, depth in ((2, 800), (3, 600), (4, 400)):
            while lead.store.depth("main") > depth and workers[7].poll() is None:
                time.sleep(0.05)
            workers[number].kill()
            workers.append(start(f"worker-{number}"))
        told = [name for worker in workers for name in worker.communicate(timeout=600)[0].split()]
    finally:
        for worker in workers:
            worker.kill()
    assert [worker.returncode for worker in workers] == [-signal.SIGKILL] * 5 + [0] * 8
    crew.sweep(0)
    trail = [json.loads(line) for line in lead.store.last("audit", 100_000)]
    completions = Counter(line["subject"] for line in trail if line["action"] == "completed")
    assert completions == {f"task-{number}": 1 for number in range(1, 1001)}
    assert len(told) == len(set(told)) >= 997
    assert sum(line["action"] == "lapse" for line in trail) >= 2
    assert len(crew.events()) == len(crew.subjects("lead")) == 1000
