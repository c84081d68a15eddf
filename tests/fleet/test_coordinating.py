"""Supervisor hierarchies, the overview of all projects, and pagination."""

import json

import pytest
from dreamfold.fleet import agents
from dreamfold.fleet.overview import overview
from dreamfold.fleet.text import READ_LIMIT


@pytest.fixture
def tree(crew):
    for agent, lead in (("worker", "lead"), ("lead", "chief"), ("chief", "director")):
        crew.do(agent, "register", "--supervisor", lead)
    return crew


def block(crew, *options):
    return crew.do("worker", "topic publish", "work", "No access", "--type", "blocker", *options)["id"]


def digest(crew, agent):
    return [delta["id"] for delta in crew.do(agent, "topic digest")["deltas"]]


def test_blocker_rises_until_someone_takes_it(tree):
    id = block(tree)
    assert (digest(tree, "lead"), digest(tree, "chief")) == ([id], [])
    assert tree.sweep(0.3) == [f"shop: {id} was escalated to chief: nobody has taken it"]
    assert (digest(tree, "chief"), digest(tree, "director")) == ([id], [])
    assert tree.subjects("chief") == ["BLOCKED: No access"]
    tree.do("chief", "topic take", id)
    assert "is not open" in tree.refusal("lead", "topic take", id)
    assert tree.sweep(5) == []
    assert (tree.subjects("chief"), tree.subjects("worker")) == ([], ["TAKEN: No access"])


def test_blocker_reaches_a_person_at_last_and_ends_with_its_task(tree):
    tree.do("lead", "task submit", "Migrate")
    id = block(tree, "--task", 1)
    tree.sweep(5)
    assert tree.do("human", "topic blockers")[0]["told"] == ["lead", "chief", "director", "human"]
    assert id in tree.run("fleet", "status").out
    tree.do("director", "task cancel", 1)
    tree.sweep(5)
    assert tree.do("human", "topic blockers") == tree.subjects("human") == []


def test_delta_carries_a_task_and_a_small_payload(tree):
    tree.do("lead", "task submit", "Migrate")
    publish = ["worker", "topic publish", "work", "Tested"]
    tree.do(*publish, "--task", 1, "--payload", '{"passed": 41}')
    [delta] = tree.do("lead", "topic digest")["deltas"]
    assert (delta["task"], delta["payload"]) == ("task-1", {"passed": 41})
    assert "no task" in tree.refusal(*publish, "--task", 2, code=2)
    assert "not JSON" in tree.refusal(*publish, "--payload", "{passed", code=2)
    assert "limit is 200" in tree.refusal(*publish, "--payload", json.dumps([1] * 400), code=2)


def test_parent_waits_for_its_subtasks_and_shows_only_what_was_used(crew):
    crew.do("lead", "task submit", "Feature", "--budget", 1000)
    crew.do("claude", "task claim")
    crew.do("claude", "task submit", "Tests", "--parent", 1, "--budget", 600)
    crew.do("claude", "task progress", 1, "--tokens", 50)
    assert "Tokens: 50 of 1,000, and 600 set aside" in crew.attempt("lead", "task show", 1).out
    assert "open subtasks: task-2" in crew.refusal("claude", "task complete", 1, "--report", "Done")
    crew.do("codex", "task claim")
    crew.do("codex", "task submit", "Fixtures", "--parent", 2, "--budget", 100)
    crew.do("codex", "task progress", 2, "--tokens", 20)
    crew.do("claude", "task fail", 1, "--report", "No access")
    assert [crew.do("lead", "task show", number)["state"] for number in (2, 3)] == ["canceled"] * 2
    assert "Tokens: 70 of 1,000" in crew.do("lead", "inbox")[0]["body"]


def test_coordinator_sees_all_projects_from_anywhere(crew):
    for project in ("shop", "warehouse"):
        who = ["--project", project, "--agent", "codex"]
        crew.json("fleet", "task", "submit", f"Task of {project}", *who)
        crew.json("fleet", "review", "request", "--to", "lead", "--summary", f"Change in {project}", *who)
    for command in ("inbox", "task list", "review list"):
        line = ["fleet", *command.split(), "--all-projects", "--agent", "lead"]
        assert [item["project"] for item in crew.json(*line)] == ["shop", "warehouse"]
        assert "== warehouse ==" in crew.run(*line).out


def test_overview_has_the_question_and_the_message_that_failed(crew):
    crew.do("lead", "task submit", "Migrate")
    crew.do("codex", "task claim")
    crew.do("codex", "task ask", 1, "Keep the old column?")
    crew.send("codex", "claude", "Lunch?", "--expires", "1m")
    crew.sweep(1)
    [shop] = overview(crew.home)
    assert shop.tasks["input-required"][0].question == "codex: Keep the old column?"
    assert [(dead.recipient, dead.message.subject) for dead in shop.dead] == [("claude", "Lunch?")]


def test_table_of_times_and_numbers_is_paged_by_its_bytes(files):
    for number in range(150):
        agents.register(files.fleet(f"w{number}"))
    assert len(files.attempt("w1", "agents").out.split("[page 1 of")[0]) < 1.5 * READ_LIMIT


def test_json_comes_in_pages_when_asked(files):
    for number in range(12):
        files.send("codex", "claude", str(number), body="0a1b " * (200 if number else 3000))
    first = json.loads(files.attempt("claude", "inbox", "--json-page", 1).out)
    texts = [files.attempt("claude", "inbox", "--json-page", n + 1).out for n in range(first["pages"])]
    items = [item for text in texts for item in json.loads(text)["items"]]
    assert all(len(text) < 1.5 * READ_LIMIT for text in texts)
    assert items[0]["shortened"] and items[1:] == files.do("claude", "inbox")[1:]
    assert "no page 99" in files.refusal("claude", "inbox", "--json-page", 99, code=2)
