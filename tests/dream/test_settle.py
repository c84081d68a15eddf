"""What the dream makes of events, with the judge that needs no model."""

import itertools
import json
import os

import pytest
from dreamfold.jobs.dream.idle import is_idle
from hypothesis import given, settings
from hypothesis import strategies as st
from support import Machine

DAYS = [f"2026-03-{day:02}T10:00:00Z" for day in range(1, 29)]


def port(number):
    return f"The metrics exporter listens on port {number}."


def statuses(machine):
    return sorted((entry["text"], entry["status"]) for entry in machine.entries("--all"))


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize("dreams_between", [False, True])
def test_the_later_value_wins_however_it_arrives(machine, order, dreams_between):
    for day in order:
        machine.remember(port(9100 + day), at=DAYS[day])
        if dreams_between:
            machine.dream()
    machine.dream()
    assert statuses(machine) == [(port(9100), "replaced"), (port(9101), "active")]
    assert "port 9100" not in machine.read("projects/shop/memory/project_facts.md")


def test_a_return_to_an_old_value_keeps_all_three_steps(machine):
    for day, number in enumerate((9100, 9200, 9100)):
        machine.remember(port(number), at=DAYS[day])
        machine.dream()
    [entry] = machine.entries()
    history = machine.json("why", entry["id"])["history"]
    assert [step["text"] for step in history if step["text"]] == [port(9100), port(9200), port(9100)]


@settings(max_examples=25)
@given(st.data())
def test_the_latest_value_wins_and_every_event_is_accounted_for(tmp_path_factory, data):
    machine = Machine(tmp_path_factory.mktemp("home")).init()
    values = data.draw(st.lists(st.sampled_from([9100, 9200, 9300]), min_size=2, max_size=7))
    events = []
    for day in data.draw(st.permutations(range(len(values)))):
        events.append(machine.remember(port(values[day]), at=DAYS[day], ref=f"r{day}"))
        if data.draw(st.booleans()):
            machine.dream()
    machine.dream()
    files = machine.curated()
    assert machine.texts() == [port(values[-1])]
    assert machine.dream()["run"] is None
    assert machine.curated() == files
    assert {ref for entry in machine.entries("--all") for ref in entry["refs"]} == {
        f"r{n}" for n in range(len(values))
    }
    assert all(machine.json("why", event)["status"] != "pending" for event in events)


@pytest.mark.parametrize(
    "texts",
    [
        ("Checkout reads from Memcached", "Checkout writes to Kafka"),
        ("Chose esbuild over webpack for speed", "Chose pnpm over yarn for speed"),
        ("QA runs MySQL 8", "Production runs MySQL 9"),
        ("The mailer pool size in ci is 12", "The indexer pool size in ci is 30"),
    ],
)
def test_look_alikes_stay_two_entries(machine, texts):
    for text in texts:
        machine.remember(text)
    machine.dream()
    assert machine.texts() == sorted(texts)


def test_projects_do_not_touch_each_other(machine):
    for project in ("shop", "billing"):
        machine.remember(port(9100), project=project, at=DAYS[0])
    machine.remember(port(9200), at=DAYS[1])
    machine.dream()
    assert machine.texts("--project", "billing") == [port(9100)]
    assert machine.texts("--project", "shop") == [port(9200)]


def test_repeats_fold_into_one_entry_that_counts_sessions(machine):
    machine.remember("发布前必须备份数据库", session="a", ref="1")
    machine.remember("发布之前必须备份数据库。", session="b", ref="2", why="上次丢了数据")
    machine.remember("发布前必须备份数据库", session="b", ref="3")
    counts = machine.dream()
    [entry] = machine.entries()
    assert (counts["events"], counts["added"], counts["merged"]) == (3, 1, 2)
    assert (entry["seen"], entry["refs"], entry["why"]) == (2, ["1", "2", "3"], "上次丢了数据")


def test_a_decision_shows_its_date_and_reason(machine):
    machine.remember("Search runs on Meilisearch", kind="decision", why="It needs no cluster.", at=DAYS[2])
    machine.dream()
    line = "- Search runs on Meilisearch. Why: It needs no cluster. (2026-03-03) <!-- id:"
    assert line in machine.read("projects/shop/memory/decision_log.md")


@pytest.mark.parametrize(
    "text", ["Done!", "okay", 'Traceback (most recent call last):\n  File "a.py", line 1']
)
def test_noise_becomes_no_entry(machine, text):
    for session in "abc":
        event = machine.remember(text, kind="rule", project=None, session=session)
    assert machine.dream()["skipped"] == 3
    assert machine.entries("--all") == []
    assert machine.json("why", event)["history"][0]["what"] == "skipped"


def test_a_statement_dated_in_the_future_asks(machine):
    machine.remember(port(9100))
    machine.remember(port(9200), at="2099-01-01")
    assert machine.dream()["questions"] == 1
    assert machine.texts() == [port(9100), port(9200)]


def test_a_hand_written_entry_is_replaced_only_on_someones_word(machine):
    machine.write("projects/shop/memory/project_facts.md", f"# Facts\n\n* {port(9100)}\n")
    machine.dream()
    machine.remember(port(9200))
    machine.dream()
    assert machine.texts() == [port(9100), port(9200)]
    [question] = machine.json("review")
    machine.json("answer", question["id"], "update")
    assert machine.texts() == [port(9200)]
    assert machine.json("review") == []


def test_supersedes_and_closes_need_no_likeness(machine):
    old = machine.remember("Mail goes out through Sendgrid.")
    thread = machine.remember("Find out why the invoices bounce.", kind="thread")
    machine.dream()
    machine.remember("We send with our own Postfix.", supersedes=old)
    machine.remember("The SPF record was wrong.", kind="thread", closes=thread)
    assert machine.dream()["replaced"] == 1
    assert machine.texts() == ["The SPF record was wrong.", "We send with our own Postfix."]
    archive = machine.read("projects/shop/memory/archive/open_threads.md")
    assert "invoices bounce" in archive and "SPF record" not in archive


@pytest.mark.parametrize("dreams_first", [False, True])
@pytest.mark.parametrize(
    ("new", "verdict", "expected"),
    [
        ("Outgoing post uses Sendgrid's relay.", "same", [0]),
        ("We send with our own Postfix.", "update", [1]),
        ("Mail goes out through Mailgun.", "distinct", [0, 1]),
        ("mail goes out through Sendgrid", "distinct", [0, 1]),
    ],
)
def test_the_recording_agents_verdict_beats_the_judges(machine, dreams_first, new, verdict, expected):
    texts = ["Mail goes out through Sendgrid.", new]
    old = machine.remember(texts[0])
    machine.dream()
    event = machine.remember(new)
    if dreams_first:
        machine.dream()
    machine.json("relate", event, verdict, old)
    machine.dream()
    assert machine.texts() == sorted(texts[number] for number in expected)
    assert machine.json("review") == []
    assert machine.dream()["run"] is None


def test_a_session_that_was_told_only_the_old_value_cannot_bring_it_back(machine):
    machine.remember(port(9100))
    machine.dream()
    machine.run("brief", "--project", "shop", "--session", "slow")
    machine.remember(port(9200))
    machine.dream()
    machine.remember(port(9100), session="slow")
    machine.dream()
    assert [entry["text"] for entry in machine.entries() if entry["status"] == "active"] == [port(9200)]
    [question] = machine.json("review")
    machine.json("answer", question["id"], "update")
    assert machine.texts() == [port(9100)]


@pytest.mark.parametrize(("choice", "expected"), [("accept", [port(9100)]), ("reject", [])])
def test_a_forgotten_entry_that_is_recorded_again_is_a_question(machine, choice, expected):
    event = machine.remember(port(9100))
    machine.dream()
    machine.json("forget", event)
    (machine.home.local / "index.sqlite").unlink()
    machine.remember(port(9100))
    machine.dream()
    assert "port 9100" not in machine.run("brief", "--project", "shop").out
    [question] = machine.json("review")
    machine.json("answer", question["id"], choice)
    machine.remember(port(9100))
    machine.dream()
    assert machine.texts() == expected
    assert machine.json("review") == []


@pytest.mark.parametrize(("choice", "left"), [("accept", 8), ("reject", 16)])
def test_a_run_that_would_retire_most_of_a_file_asks_first(machine, choice, left):
    names = ["mailer", "indexer", "gateway", "scheduler", "importer", "renderer", "archiver", "notifier"]
    for size in (4, 8):
        items = [{"text": f"The {name} pool size is {size}."} for name in names]
        machine.json("wrap-up", "--project", "shop", "--items", json.dumps(items))
        counts = machine.dream()
    assert (counts["replaced"], counts["questions"], len(machine.entries())) == (0, 1, 16)
    machine.json("answer", machine.json("review")[0]["id"], choice)
    assert len(machine.entries()) == left
    assert machine.dream()["run"] is None


def test_a_dry_run_shows_a_diff_and_writes_nothing(machine):
    machine.remember(port(9100))
    machine.dream()
    machine.remember(port(9200))

    def everything():
        return {path: path.read_bytes() for path in machine.root.rglob("*") if path.is_file()}

    before = everything()
    shown = machine.run("dream", "--dry-run").out
    assert f"-- {port(9100)}" in shown and f"+- {port(9200)}" in shown
    assert everything() == before


def test_the_report_says_what_changed_and_why(machine):
    for day, text in zip(DAYS, (port(9100), port(9100), port(9200), "ok"), strict=False):
        machine.remember(text, at=day)
    run = machine.dream()["run"]
    report = machine.run("report").out
    assert all(
        heading in report
        for heading in ("## Added", "## Merged", "## Replaced", "## Skipped", "9100 became 9200")
    )
    assert report.count("(also listed under Replaced)") == 1
    assert machine.json("report", run)["replaced"] == 1
    assert [one["run"] for one in machine.json("report", "--all")] == [run]


def test_list_as_of_shows_what_was_believed_then(machine):
    for day, number in ((0, 9100), (7, 9200)):
        machine.remember(port(number), at=DAYS[day])
        machine.dream("--now", DAYS[day + 1])
    believed = [machine.texts("--as-of", time) for time in ("2026-02-01", DAYS[3], DAYS[9])]
    assert believed == [[], [port(9100)], [port(9200)]]


def test_a_late_event_counts(machine):
    for text, day in zip(("Backups run nightly.", "Assets live in S3."), (9, 0), strict=True):
        machine.remember(text, at=DAYS[day])
        assert machine.dream()["added"] == 1


def test_ids_resolve_before_and_after_the_dream(machine):
    events = [machine.remember(port(9100)) for _ in range(2)]
    assert {entry["id"] for entry in machine.entries()} == set(events)
    machine.dream()
    [entry] = machine.entries()
    assert {machine.json("why", key)["id"] for key in itertools.chain(events, [entry["id"]])} == {entry["id"]}


@pytest.mark.parametrize("news", ["event", "edit", "verdict", "time"])
def test_a_dream_after_idle_ones_still_notices_everything(machine, news):
    events = [machine.remember(port(9100), until="2098-01-01"), machine.remember("Backups run nightly.")]
    machine.dream("--now", "2097-12-30")
    for folder in machine.root.glob("**/events"):
        os.utime(folder, (0, 1))
    for _ in range(2):
        assert machine.dream("--now", "2097-12-30")["run"] is None
    assert is_idle(machine.home, "2097-12-31")
    if news == "event":
        machine.remember("Assets live in S3.")
    elif news == "edit":
        machine.write("org-memory/notes.md", "- Assets live in S3.\n")
    elif news == "verdict":
        machine.json("relate", events[1], "update", events[0])
    assert machine.dream("--now", "2098-01-02" if news == "time" else "2097-12-31")["run"]
