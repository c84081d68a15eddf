"""Who learns of a task, and what the briefs still say about the fleet once its work is over."""

import json
import time

import pytest
from dreamfold.fleet import backlog, tasks
from dreamfold.fleet.waiting import new_mail
from support import git

DAY = 86400


@pytest.fixture
def brief(monkeypatch):
    def read(crew, agent):
        monkeypatch.setenv("DREAMFOLD_AGENT", agent)
        return crew.run("brief", "--project", "shop").out

    return read


def test_tasks_that_other_machines_cannot_see_say_so(crew, tmp_path):
    (rows := tmp_path / "rows.jsonl").write_text(json.dumps({"id": "a", "title": "Loaded"}))

    def outputs():
        status = crew.run("fleet", "status").out
        return [
            status,
            *(crew.attempt("lead", *one).err for one in (("task submit", "One"), ("task load", rows))),
        ]

    is_local = not crew.home.settings.fleet_url
    assert ["Redis" in text for text in outputs()] == [is_local, False, False]
    git(tmp_path, "init", "--bare", "remote.git")
    crew.init("--remote", tmp_path / "remote.git")
    assert ["Redis" in text for text in outputs()] == [is_local] * 3


def test_unclaimed_urgent_task_escalates_once_per_step_until_it_is_claimed(crew, brief):
    crew.do("coordinator", "register", "--supervisor", "lead")
    crew.do("coordinator", "task submit", "Rotate the keys", "--priority", "P1")
    crew.do("coordinator", "task submit", "Not urgent")
    crew.do("coordinator", "task submit", "Not ready", "--priority", "P0", "--after", "task-2")
    for hours, told in ((1.9, [0, 0]), (2.1, [1, 0]), (3, [1, 0]), (4.1, [1, 1]), (24 * 112, [1, 1])):
        crew.sweep(hours)
        assert [len(crew.subjects(agent)) for agent in ("lead", "human")] == told
    notice = 'nobody has claimed task-1 (P1), "Rotate the keys"'
    assert f"Tell the user: {notice}" in brief(crew, "gemini") and notice in crew.run("status").out
    crew.do("codex", "task claim", "task-1")
    assert "Rotate" not in brief(crew, "lead") + crew.run("status").out
    assert crew.subjects("lead") == crew.subjects("human") == []


def test_urgent_backlog_escalates_as_one_line_and_only_while_nobody_claims_from_it(crew, brief):
    for number in range(30):
        backlog.submit(crew.fleet("lead"), f"Issue {number}", priority="P1")
    for hours in (1.5, 3, 4.5):
        tasks.finish(worker := crew.fleet("codex", hours), tasks.claim(worker).name, "Done")
        crew.sweep(hours + 1.4)
        assert crew.do("lead", "topic blockers") == []
    crew.sweep(9)
    [notice] = crew.subjects("human")
    assert 'task-4 (P1), "Issue 3", or 26 more (task-5, ' in notice
    assert brief(crew, "gemini").count("nobody has claimed") == 1
    crew.do("human", "topic take", "blocker-task-4")
    crew.sweep(10)
    assert crew.subjects("human") == []
    crew.do("lead", "task cancel", "task-4")
    crew.sweep(11)
    assert "task-5 (P1)" in str(crew.subjects("human"))


def test_claims_of_other_work_do_not_hide_an_urgent_task_whose_time_starts_when_it_is_ready(crew):
    lead = crew.fleet("lead")
    backlog.submit(lead, "Build")
    backlog.submit(lead, "Train", priority="P1", needs="gpu", after=["task-1"])
    crew.sweep(48)
    tasks.finish(worker := crew.fleet("codex", 48), tasks.claim(worker).name, "Done")
    backlog.submit(crew.fleet("lead", 49), "Other", priority="P1")
    tasks.finish(worker := crew.fleet("codex", 49), tasks.claim(worker).name, "Done")
    for hours, blocked in ((49.9, []), (50.1, ["task-2"])):
        crew.sweep(hours)
        assert [one["task"] for one in crew.do("lead", "topic blockers")] == blocked


@pytest.mark.parametrize("submitter", ["human", "coordinator"])
def test_daily_job_alone_brings_an_unclaimed_task_to_the_person(files, brief, time_machine, submitter):
    files.init()
    files.do(submitter, "task submit", "Rotate the keys", "--priority", "P1")
    time_machine.move_to(time.time() + DAY)
    files.json("schedule", "run", "--once")
    assert "Tell the user: nobody has claimed task-1" in brief(files, "claude")


def test_finished_backlog_leaves_only_what_was_learned(files, brief, time_machine):
    lead, worker = files.fleet("lead"), files.fleet("codex")
    for number in range(120):
        task = backlog.submit(lead, f"Port module {number}")
        tasks.claim(worker, id=task.name)
        learned = ["The orders table has 4M rows"] * (number == 7)
        tasks.finish(worker, task.name, "Ported", failed=number == 119, learned=learned)
    assert "1 message in your inbox" in brief(files, "lead") and brief(files, "lead").count("Port") == 1
    assert "task-119 completed" in str(files.subjects("lead"))
    assert "121 events: 1 added, 120 logged." in files.run("dream").out
    time_machine.move_to(time.time() + 30 * DAY)
    later = brief(files, "lead")
    assert "4M rows" in later and not any(word in later for word in ("Port", "inbox", "task", "Left out"))
    assert "Port" not in files.run("recall", "Port module 7", "--project", "shop").out
    assert len(files.texts("--kind", "event", "--all")) == 120
    files.sweep(0)
    assert files.subjects("lead") == [] and files.do("lead", "task show", "task-8")["report"] == "Ported"


def test_open_session_still_hears_that_its_task_has_completed(files):
    files.do("lead", "task submit", "Port it")
    files.do("codex", "task complete", files.do("codex", "task claim")["id"], "--report", "Ported")
    assert "task-1 completed" in new_mail(files.home, "shop", "lead", "one")[1]


def test_lgtm_is_never_escalated_and_is_archived_when_old(crew):
    crew.do("codex", "review request", "--to", "claude", "--summary", "Add refunds")
    crew.sweep(3)
    assert crew.subjects("codex") == ["IGNORED: claude has left 1 message waiting"]
    crew.do("claude", "review lgtm")
    crew.sweep(6)
    assert (crew.subjects("codex"), crew.subjects("claude")) == (["LGTM: Add refunds"], [])
    [lgtm] = crew.do("codex", "inbox")
    crew.sweep(24 * 15)
    assert crew.subjects("codex") == [] and crew.do("codex", "show", lgtm["id"]) == lgtm


def test_old_question_leaves_the_brief_but_not_the_inbox(files, brief, time_machine):
    files.send("codex", "claude", "Which port?")
    assert "Which port?" in brief(files, "claude")
    time_machine.move_to(time.time() + 15 * DAY)
    assert "inbox" not in brief(files, "claude") and files.subjects("claude") == ["Which port?"]


def test_dream_archives_and_reports_the_activity_that_earlier_releases_filed(files):
    message = "msg-20261102093000-lead-3f2a"
    filed = {
        'Completed "Migrate orders": In 3 batches': "task-1",
        "lead handed off: Finish refunds": message,
        "codex took over: Finish refunds": message,
    }
    for text, ref in (*filed.items(), ("Completed the move to Postgres 16", "task-2")):
        files.remember(text, kind="event", ref=ref, agent="codex")
    assert "fleet activity that is over" in files.run("dream").out + files.run("report").out
    assert files.texts("--kind", "event") == ["Completed the move to Postgres 16"]
    [entry] = [one for one in files.entries("--all") if "handed off" in one["text"]]
    files.json("bring-back", entry["id"])
    files.dream()
    assert entry["text"] in files.texts("--kind", "event")
