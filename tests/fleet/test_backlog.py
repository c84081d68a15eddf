"""Dependencies between tasks, editing them, and loading a backlog."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from dreamfold.fleet import backlog, tasks
from dreamfold.fleet.task_rows import read_rows
from dreamfold.fleet.task_state import EndedTask, Task, get, list_tasks
from dreamfold.fleet.waiting import waiting_lines
from dreamfold.memory.errors import ConflictError, DreamfoldError, InputError

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def submit(crew, *after, **fields):
    return backlog.submit(crew.fleet("lead"), "Job", after=after, **fields).name


def load(crew, *rows):
    loaded = backlog.load(crew.fleet("lead"), read_rows("\n".join(map(json.dumps, rows))))
    return [(how, task.name) for how, task in loaded.values()]


def work(crew, id="", **options):
    fleet = crew.fleet("codex")
    task = tasks.claim(fleet, id=id)
    return task and tasks.finish(fleet, task.name, "Done", **options).name


def issue(number, repository="shop", **fields):
    url = f"https://github.com/acme/{repository}/issues/{number}"
    return {"number": number, "title": f"Issue {number}", "body": "", "labels": [], "url": url} | fields


def interrupted(fleet, rival):
    """On a server, run `rival` between the reads of `fleet`'s next change and its commit."""
    commit, rivals = fleet.store._commit, [rival]
    fleet.store._commit = lambda *change: (rivals and rivals.pop()(), commit(*change))[1]
    return fleet


def test_a_task_waits_for_all_before_it_and_then_keeps_its_place(crew):
    submit(crew, queue="other"), submit(crew)
    crew.do("lead", "task submit", "Ship", "--after", "1", "--after", "task-2")
    submit(crew), submit(crew)
    assert list(crew.fleet("lead").store.queued("main")) == [2, 4, 5]
    assert "it is waiting for task-1, task-2" in crew.refusal("codex", "task claim", "task-3")
    listed = crew.attempt("lead", "task list").out.splitlines()
    assert "ready" in listed[0]
    assert "waiting for task-1, task-2" in listed[1]
    assert "Blocks: task-3" in crew.attempt("lead", "task show", "task-1").out
    assert [work(crew), work(crew), work(crew, "task-1")] == ["task-2", "task-4", "task-1"]
    assert [work(crew), work(crew), work(crew)] == ["task-3", "task-5", None]
    assert get(crew.fleet("lead"), submit(crew, "task-3")).state == "submitted"


def test_a_waiting_task_is_offered_to_nobody(files):
    submit(files, submit(files), to="claude")
    assert waiting_lines(files.home, "shop", "claude")[0].startswith("1 open task")
    assert files.json("fleet", "status")[0]["tasks"]["submitted"] == 1
    assert files.subjects("claude") == []
    work(files)
    assert [(mail["from"], mail["subject"]) for mail in files.do("claude", "inbox")] == [
        ("lead", "task-2: Job")
    ]


def test_a_failure_names_what_it_blocks_and_an_edit_goes_on(crew):
    submit(crew, submit(crew, submit(crew)))
    work(crew, failed=True)
    assert "task-1 (failed) blocks 2 tasks: task-2, task-3" in crew.subjects("lead")
    assert "waiting for task-1 (failed)" in crew.attempt("lead", "task list").out
    assert work(crew) is None
    assert crew.do("lead", "task edit", "task-2", "--clear", "after")["state"] == "submitted"
    assert "blocks 1 task: task-3" in crew.attempt("lead", "task cancel", "task-2").err
    assert "after task-2 (canceled)" in crew.attempt("lead", "task submit", "Late", "--after", "task-2").err


def test_circles_and_other_projects_are_refused(crew):
    submit(crew, submit(crew, submit(crew)))
    refusal = crew.refusal("lead", "task edit", "task-1", "--after", "task-3", code=2)
    assert "task-1 waits for task-3 waits for task-2 waits for task-1" in refusal
    tasks.claim(crew.fleet("lead"))
    with pytest.raises(InputError, match="task-1 waits for the new task waits for task-2"):
        submit(crew, "task-2", parent="task-1")
    with pytest.raises(InputError, match="circle"):
        backlog.edit(crew.fleet("lead"), "task-3", parent="task-1")
    with pytest.raises(InputError, match="not a task of shop"):
        submit(crew, "blog/task-1")
    assert submit(crew) == "task-4"


def test_two_racing_edits_make_no_circle(streams):
    submit(streams, submit(streams)), submit(streams, submit(streams))
    fleet = interrupted(
        streams.fleet("lead"), lambda: backlog.edit(streams.fleet("lead"), "task-3", after=["task-2"])
    )
    with pytest.raises(InputError, match="circle"):
        backlog.edit(fleet, "task-1", after=["task-4"])


def test_a_dependency_that_ends_during_a_change_is_not_missed(streams):
    submit(streams), submit(streams), submit(streams)
    fleet = interrupted(streams.fleet("lead"), lambda: work(streams, "task-1"))
    assert backlog.submit(fleet, "Next", after=["task-1"]).state == "submitted"
    tasks.claim(streams.fleet("claude"), id="task-2")
    submit(streams, "task-2", "task-3")
    tasks.finish(interrupted(streams.fleet("claude"), lambda: work(streams, "task-3")), "task-2", "Done")
    assert get(streams.fleet("lead"), "task-5").state == "submitted"


def test_what_an_older_release_does_is_made_good(crew):
    submit(crew, submit(crew)), submit(crew, "task-1"), submit(crew, "task-2")
    old = crew.fleet("codex")

    def end_and_refill():
        for name, state in (("task-1", "completed"), ("task-3", "canceled")):
            old.save(EndedTask(**vars(get(old, name)) | {"state": state}))
            old.delete(Task, name)
        old.store.dequeue("main", "P2", 1)
        old.store.enqueue("main", "P2", 4)
        old.audit("completed", "task-1")

    assert tasks.claim(old, queue="other") is None
    old.atomically(end_and_refill)
    assert [work(crew), work(crew), work(crew)] == ["task-2", "task-4", None]
    assert (old.store.depth("main"), old.store.depth("+main")) == (0, 0)


def test_an_edit_changes_only_what_it_names(crew):
    submit(crew, body="Text", to="claude", budget=5), submit(crew, priority="P1")
    edited = crew.do("lead", "task edit", "task-1", "--title", "New", "--priority", "p1", "--to", "")
    assert [edited[key] for key in ("title", "body", "assignee", "budget")] == ["New", "Text", "", 5]
    assert crew.subjects("claude") == []
    assert tasks.claim(crew.fleet("codex")).name == "task-1"
    lead = crew.fleet("lead")
    assert backlog.edit(lead, "task-1", body="More").state == "working"
    assert crew.subjects("codex") == ["task-1 was edited: New"]
    with pytest.raises(ConflictError, match="claimed by codex"):
        backlog.edit(lead, "task-1", after=["task-2"])
    with pytest.raises(ConflictError, match="only lead"):
        backlog.edit(crew.fleet("claude"), "task-2", title="Mine")
    backlog.edit(lead, "task-2", queue="other")
    assert tasks.claim(crew.fleet("codex"), queue="other").name == "task-2"
    tasks.cancel(lead, "task-2")
    with pytest.raises(ConflictError, match="already ended"):
        backlog.edit(lead, "task-2", title="Late")


def test_an_edit_moves_a_subtasks_budget(files):
    lead = files.fleet("lead")
    tasks.claim(lead, id=submit(files, budget=100))
    submit(files, parent="task-1", budget=60)
    backlog.edit(lead, "task-2", budget=90)
    assert get(lead, "task-1").delegated == 90
    with pytest.raises(InputError, match="100 tokens left"):
        backlog.edit(lead, "task-2", budget=101)
    backlog.edit(lead, "task-2", parent="")
    assert get(lead, "task-1").delegated == 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_real_issues_load(files, tmp_path, encoding):
    issues = [
        issue(
            1, body=None, labels=[{"name": "bug", "color": "d73a4a"}, {"name": "priority: p1"}], state="OPEN"
        ),
        issue(2, title="🎉" * 256, body=f"Use {TOKEN}\r\nnow\r\n" + "A long log. " * 5000),
        issue(1, "blog"),
    ]
    (file := tmp_path / "issues.json").write_text(json.dumps(issues, indent=1, ensure_ascii=False), encoding)
    first, long, other = files.do("lead", "task load", str(file))
    assert (first["priority"], first["body"]) == ("P1", f"{issues[0]['url']}\nLabels: bug, priority: p1")
    assert long["body"].startswith(issues[1]["url"])
    assert long["body"].endswith("…")
    assert TOKEN not in long["body"]
    assert "\r" not in long["body"]
    assert other["id"] == "task-3"
    assert files.attempt("lead", "task load", str(file)).out == "3 rows: 3 unchanged.\n"


def test_loading_again_updates_only_what_the_rows_give(crew):
    rows = [
        {"key": "ship", "title": "Ship", "after": ["build", submit(crew)]},
        {"key": "build", "title": "Build"},
        issue(7, after=[8]),
        issue(8),
    ]
    assert load(crew, *rows) == [("added", f"task-{number}") for number in (2, 3, 4, 5)]
    backlog.edit(crew.fleet("lead"), "task-2", priority="P0", body="Mine")
    work(crew, "task-3")
    rows[0]["title"] = rows[1]["title"] = "Renamed"
    assert [how for how, _ in load(crew, *rows)] == ["updated", "ended", "unchanged", "unchanged"]
    ship = get(crew.fleet("lead"), "task-2")
    assert (ship.title, ship.priority, ship.body, ship.wait) == (
        "Renamed",
        "P0",
        "Mine",
        "waiting for task-1",
    )
    assert get(crew.fleet("lead"), "task-4").after == ["task-5"]
    load(crew, {"title": "Announce", "after": "ship"})
    assert get(crew.fleet("lead"), "task-6").after == ["task-2"]


def test_loading_an_unchanged_field_again_undoes_no_edit(crew):
    rows = [{"key": "a", "title": "A"}, {"key": "b", "title": "B", "priority": "P3", "after": ["a"]}]
    load(crew, *rows)
    tasks.cancel(crew.fleet("lead"), "task-1")
    backlog.edit(crew.fleet("lead"), "task-2", after=[], priority="P0")
    tasks.claim(crew.fleet("codex"))
    assert load(crew, *rows)[1] == ("unchanged", "task-2")
    load(crew, rows[1] | {"title": "New"})
    task = get(crew.fleet("lead"), "task-2")
    assert (task.title, task.priority, task.after) == ("New", "P0", [])


def test_an_issue_is_the_same_with_and_without_its_url(crew):
    assert load(crew, issue(1, url=None, after=[2]), issue(2, url=None))[0] == ("added", "task-1")
    assert get(crew.fleet("lead"), "task-1").after == ["task-2"]
    with pytest.raises(InputError, match="same task as line 1"):
        load(crew, issue(1), issue(1, "blog"))
    assert [name for _, name in load(crew, issue(1), issue(3))] == ["task-1", "task-3"]
    assert load(crew, issue(1, "blog")) == [("added", "task-4")]
    short = [{"number": number, "title": "New"} for number in (1, 3)]
    assert load(crew, *short) == [("updated", "task-1"), ("updated", "task-3")]
    assert load(crew, issue(3)) == [("updated", "task-3")]


def test_a_closed_issue_becomes_no_task(files, tmp_path):
    load(files, issue(1))
    (file := tmp_path / "all.json").write_text(json.dumps([issue(n, state="CLOSED") for n in (1, 2)]))
    result = files.attempt("lead", "task load", str(file))
    assert result.out == "2 rows: 1 unchanged, 1 closed.\n"
    assert "issues/1 is closed, but task-1 is open" in result.err
    assert len(list_tasks(files.fleet("lead"))) == 1


def test_a_new_text_does_not_delay_escalation_or_offer_a_task_again(crew):
    submit(crew, priority="P1", to="claude")
    offers = [mail["id"] for mail in crew.do("claude", "inbox")]
    backlog.edit(crew.fleet("lead", hours_later=1.5), "task-1", title="New", body="More")
    assert [mail["id"] for mail in crew.do("claude", "inbox")] == offers
    crew.sweep(2.5)
    assert any("nobody has claimed task-1" in subject for subject in crew.subjects("lead"))


def test_an_idle_worker_does_not_list_the_tasks_at_each_poll(crew, monkeypatch):
    submit(crew, submit(crew))
    fleet = crew.fleet("codex")
    assert [bool(tasks.claim(fleet)) for _ in range(2)] == [True, False]
    monkeypatch.setattr(fleet, "names", lambda kind: pytest.fail(f"it listed {kind.folder}"))
    assert tasks.claim(fleet) is None


BAD_ROWS = {
    '{"title": "B",}': "line 3: it is not valid JSON",
    "[" * 100_000: "line 3: it is not valid JSON",
    '[{"title": "B"}, 7]': "row 2: it is not a JSON object",
    json.dumps({"title": "B", "body": "Text " * 10**6}): "line 3: it is longer than",
    '{"key": "b"}': "line 3 (b): the title is empty",
    '{"key": "a", "title": "B"}': "line 3 (a): it has the same key as line 1",
    '{"title": "B", "afer": ["a"]}': "line 3 (B): 'afer' is not a field",
    '{"title": "B", "budget": "9"}': "line 3 (B): the budget must be a whole number",
    '{"title": "B", "priority": "P9"}': "line 3 (B): 'P9' is not a priority",
    '{"title": "B", "after": ["c"]}': "line 3 (B): 'c' is neither",
    '{"title": "B", "after": ["task-9"]}': 'line 3 (B): there is no task "task-9"',
    '{"title": "B", "after": ["B"]}': "line 3 (B) waits for line 3 (B)",
    '{"number": 4}': "line 3 (#4): the title is empty",
    '{"title": "B"}\n{"title": "C", "after": "B"}\n{"title": "D"}': 'line 5 (D): the queue "main" is full',
}


def test_a_bad_row_names_itself_and_nothing_is_loaded(crew):
    lead = crew.fleet("lead")
    backlog.set_depth(lead, "main", 3)
    for text, message in BAD_ROWS.items():
        with pytest.raises(DreamfoldError) as refusal:
            backlog.load(lead, read_rows('{"key": "a", "title": "A"}\r\n\r\n' + text))
        assert message in refusal.value.message
    assert list_tasks(lead) == []
    assert submit(crew) == "task-1"


def test_racing_loads_neither_duplicate_nor_pass_the_limit(streams):
    backlog.set_depth(streams.fleet("lead"), "main", 3)
    fleet = interrupted(streams.fleet("lead"), lambda: load(streams, issue(1)))
    assert backlog.load(fleet, read_rows(json.dumps([issue(1)])))[issue(1)["url"]][0] == "unchanged"
    fleet = interrupted(streams.fleet("lead"), lambda: submit(streams, "task-2"))
    with pytest.raises(backlog.QueueFullError):
        backlog.load(fleet, read_rows(json.dumps([issue(2), issue(3)])))


def test_a_load_that_another_overtakes_adds_no_duplicate(streams, monkeypatch):
    fleet, rows = streams.fleet("lead"), [issue(1, url=None)]
    draw, rivals = fleet.store.draw, [lambda: load(streams, *rows)]
    monkeypatch.setattr(fleet.store, "draw", lambda *a, **k: (rivals and rivals.pop()(), draw(*a, **k))[1])
    assert backlog.load(fleet, read_rows(json.dumps(rows)))["#1"][0] == "unchanged"
    assert len(list_tasks(fleet)) == 1


def test_concurrent_workers_run_a_backlog_in_order_and_it_leaves_no_trace(server):
    command = [
        sys.executable,
        "-m",
        "bench.fleet_backlog",
        "--url",
        server,
        "--tasks",
        "20",
        "--workers",
        "3",
    ]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("every task ended once") == 2
