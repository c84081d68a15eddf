"""What the dream does about look-alikes when no language model reads."""

import json

import pytest
from dreamfold.jobs.change import looking
from dreamfold.memory.home import Home
from dreamfold.memory.ledger.records import Ask
from dreamfold.memory.policy.verdicts import merging
from dreamfold.memory.ranks import AGENT
from worksheet.reader import MEDALS, OTHERS, learn, questions

OLD = "The leaderboard shows medal emojis beside the top three ranks of each weekly league."
NEW = "Weekly league leaderboard: the top three ranks lost their medal emojis after complaints from players."


def recalled(machine, prompt):
    return {one["text"] for one in machine.json("recall", prompt, "--project", "shop")}


def test_a_very_close_pair_is_a_question_and_the_older_is_never_given_alone(machine):
    keys = learn(machine, {"text": OLD, "cues": ["podium"]}, NEW, *OTHERS)
    assert questions(machine) == [("pair", keys[:2])]
    assert recalled(machine, "restyle the podium") == {OLD, NEW}
    machine.run("review")
    machine.dream("--now", "2099-01-01")
    assert questions(machine) == [] and recalled(machine, "restyle the podium") == {OLD, NEW}


def test_similar_shows_nothing_that_is_merely_the_nearest(machine):
    learn(machine, "Run the release job from the main branch after the changelog is merged.")
    for command in (["remember"], ["wrap-up", "--items"]):
        text = f"Sort imports with ruff before a branch is pushed for review by {command[0]}."
        given = text if command == ["remember"] else json.dumps([text])
        [event] = machine.json(*command, given, "--project", "shop")["events"]
        assert not any("release job" in entry["text"] for entry in event["similar"])


@pytest.mark.parametrize("is_dreamed", [False, True])
def test_an_agents_same_on_unrelated_statements_is_a_question(machine, is_dreamed):
    [release] = learn(machine, {"text": "To cut a release:", "steps": "1. Run `make dist`."})
    event = machine.remember("Keep imports at the top of a module.", kind="rule")
    if is_dreamed:
        machine.dream()
    machine.json("relate", event, "same", release)
    machine.dream()
    assert len(machine.entries()) == 2 and questions(machine) == [("pair", [release, event[:8]])]


def test_one_line_under_other_headings_is_no_question(machine, tmp_path):
    line = "Don't log user content (prompts, file contents). Log only counts and durations"
    (tmp_path / "CLAUDE.md").write_text(f"## Ledger CLI\n\n### Logging\n\n- {line}.\n- {MEDALS}\n")
    (tmp_path / "AGENTS.md").write_text(f"## Logging\n\n- {line}\n- {OTHERS[0]}\n")
    for name in ("CLAUDE.md", "AGENTS.md"):
        machine.json("import", tmp_path / name, "--project", "shop")
    machine.dream()
    assert (len(machine.entries()), questions(machine)) == (3, [])


def test_a_question_for_a_person_stays_theirs_when_one_of_its_entries_is_merged(machine):
    backups, old = learn(machine, OTHERS[0], "The dev server listens on port 7100.")
    [new] = learn(machine, "The dev server listens on port 7200.", day=2)
    machine.json("undo")
    state = looking(Home(machine.root)).state
    records = merging(state, state.entries[backups], state.entries[new], AGENT, "")
    [carried] = [record for record in records if isinstance(record, Ask)]
    assert set(carried.entries) == {backups, old} and carried.for_a_person
