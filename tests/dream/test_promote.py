"""When a rule becomes the org's, and when entries age."""

import json
import re

RULE = "Pin every dependency to an exact version."


def org_rules(machine):
    return [
        entry["text"] for entry in machine.entries("--org", "--kind", "rule") if entry["status"] == "active"
    ]


def say(machine, *places):
    for project, session in places:
        machine.remember(RULE, kind="rule", project=project, session=session)
    return machine.dream()


def test_three_sessions_in_two_projects_promote_a_rule(machine):
    assert say(machine, ("shop", "a"), ("billing", "b"), ("shop", "a"))["promoted"] == 0
    assert say(machine, ("shop", "c"))["promoted"] == 1
    [rule] = machine.entries()
    assert (rule["project"], rule["seen"]) == (None, 3)
    assert RULE in machine.run("brief", "--project", "elsewhere").out
    assert say(machine, ("search", "d"))["added"] == 0


def test_one_project_alone_promotes_nothing(machine):
    say(machine, *(("shop", session) for session in "abcde"))
    assert org_rules(machine) == []


def test_an_org_rule_waits_outside_the_brief_for_three_sessions(machine):
    say(machine, (None, "a"), (None, "b"))
    assert RULE in machine.read("org-memory/candidates.md")
    assert RULE not in machine.run("brief", "--project", "shop").out
    say(machine, (None, "c"))
    assert org_rules(machine) == [RULE]
    assert RULE not in machine.read("org-memory/candidates.md")


def test_thresholds_are_settings(machine):
    say(machine, ("shop", "a"), ("billing", "b"))
    machine.json("config", "promote_sessions", "2")
    assert machine.dream()["promoted"] == 1


def test_repeating_the_brief_neither_grows_nor_promotes_a_rule(machine):
    machine.remember(RULE, kind="rule", session="first", why="A minor release broke the build.")
    machine.dream()
    before = machine.curated()
    for number in range(30):
        told = machine.run("brief", "--project", "shop", "--session", f"s{number}").out
        line = next(line for line in told.splitlines() if RULE in line).removeprefix("- ")
        machine.remember(line if number % 2 else RULE, kind="rule", session=f"s{number}")
    machine.remember(RULE, kind="rule", project="billing", session="second")
    machine.dream()
    assert org_rules(machine) == []
    assert machine.curated()["projects/shop/memory/rules.md"] == before["projects/shop/memory/rules.md"]


def test_linked_events_back_a_rule(machine):
    header = "---\ncreated_at_utc: 2026-04-0{0}T09:00:00Z\nagent: {1}\ntype: {2}\nrelated: {3}\n---\n{4}\n"
    stems = [f"2026040{day}-090000-money" for day in (1, 2, 3)]
    bodies = ["Refund totals were off by a cent.", "The tax export drifted.", "Hold money in whole cents."]
    for day, kind in enumerate(("event", "event", "rule")):
        related = json.dumps([f"event/{stem}" for stem in stems[:day][-1:]])
        machine.write(
            f"org-memory/events/{stems[day]}.md", header.format(day + 1, "codex", kind, related, bodies[day])
        )
    machine.dream()
    assert machine.texts() == org_rules(machine) == [bodies[2]]


def test_an_event_that_a_file_cites_is_its_evidence(machine):
    notes = "# Decisions\n\n- Kafka it is, see `events/20260401-090000-queue.md`.\n"
    machine.write("org-memory/decisions.md", notes)
    machine.write(
        "org-memory/events/20260401-090000-queue.md",
        "---\ntype: decision\nref: r1\n---\nWe went for a log.\n",
    )
    machine.dream()
    assert machine.read("org-memory/decisions.md") == notes
    assert [entry["refs"] for entry in machine.entries()] == [["r1"]]
    assert (machine.root / "org-memory/events/20260401-090000-queue.md").exists()


def test_a_project_keeps_an_exception_to_an_org_rule(machine):
    rule = machine.remember("The line length limit is 100 characters.", kind="rule", project=None)
    org = machine.json("promote", rule)["entry"]["id"]
    machine.remember("The line length limit is 120 characters.", kind="rule")
    machine.dream()
    assert org_rules(machine) == ["The line length limit is 100 characters."]
    told = machine.run("brief", "--project", "shop").out
    assert re.search(rf"120 characters\. \([^)]*exception to org entry {org}[;)]", told)
    machine.json("forget", org)
    machine.dream()
    assert "exception" not in machine.read("projects/shop/memory/rules.md")


def test_a_private_project_backs_no_org_rule(machine):
    machine.json("project", "private", "diary")
    say(machine, ("shop", "a"), ("diary", "b"), ("diary", "c"))
    assert org_rules(machine) == []


def test_an_entry_past_its_until_is_archived_and_old_rules_stay(machine):
    machine.remember("Deploys are frozen.", at="2026-03-01", until="2026-03-10")
    machine.remember(RULE, kind="rule", at="2019-01-01")
    machine.dream("--now", "2026-03-10T20:00")
    assert machine.texts() == ["Deploys are frozen.", RULE]
    machine.dream("--now", "2026-03-11")
    assert machine.texts() == [RULE]
    assert "Deploys are frozen." in machine.read("projects/shop/memory/archive/project_facts.md")


def test_consumed_events_are_archived_after_thirty_days(machine):
    machine.remember(RULE, at="2026-03-01")
    events = machine.root / "projects/shop/events"
    machine.dream("--now", "2026-03-30")
    assert len(list(events.glob("*.md"))) == 1
    machine.dream("--now", "2026-04-01")
    assert [path.parent.name for path in events.rglob("*.md")] == ["archive"]


def test_recent_stays_under_150_lines(machine):
    machine.write(
        "org-memory/recent.md",
        "# Recent\n" + "".join(f"\n- Note number {n} by hand." for n in range(135)) + "\n",
    )
    items = [{"text": f"Release 1.{number} went out.", "kind": "event"} for number in range(40)]
    machine.json("wrap-up", "--project", "shop", "--items", json.dumps(items))
    machine.dream()
    recent = machine.read("org-memory/recent.md")
    assert len(recent.splitlines()) < 150 and "went out" in recent and "Note number 134" in recent
