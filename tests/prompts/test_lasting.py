"""Prompts in a worksheet, and the lasting statements in its answer."""

import json

import pytest
from dreamfold.jobs.candidates.fallback import MOST_FROM_AN_IMPORT, keep_session, propose_from_history
from dreamfold.memory import clock
from dreamfold.memory.prompts import Prompt
from dreamfold.memory.wording import count_tokens
from prompts.prompting import (
    NO_TRAILERS,
    TRAILERS,
    answer,
    files_with,
    propose,
    sheet,
    store,
    stored_bytes,
    waiting,
)
from support import git

MOCKS = "Never mock the database in tests."
CANDIDATE = NO_TRAILERS["text"]


def texts(given):
    return [prompt["text"] for prompt in given["prompts"]]


def test_a_project_with_only_prompts_gets_a_worksheet_that_shows_each_once(machine):
    store(machine, "commit", TRAILERS, " Commit\n")
    given = machine.json("worksheet")
    assert (given["project"], given["entries"], given["remaining"]) == ("shop", [], 0)
    assert texts(given) == [TRAILERS, "Commit"]
    assert given == machine.json("worksheet")
    assert "lasting" in given["schema"]["properties"]


def test_a_read_prompt_is_deleted_and_never_read_again(machine):
    store(machine, "Rename the zebra module.")
    answer(machine)
    store(machine, "Rename the zebra module.")
    assert sheet(machine) is None
    assert files_with(machine, "zebra") == []


def test_prompts_share_a_worksheet_with_unread_entries(machine):
    machine.remember("Backups run nightly.")
    machine.dream()
    store(machine, TRAILERS)
    given = sheet(machine)
    assert (len(given["entries"]), texts(given)) == (1, [TRAILERS])
    answer(machine, NO_TRAILERS, given=given)
    assert sheet(machine) is None


def test_prompts_that_hooks_kept_need_a_persons_yes(machine, monkeypatch):
    store(machine, TRAILERS, is_imported=False)
    store(machine, "Fix the cart.")
    machine.json("config", "judge", "claude")
    assert texts(sheet(machine)) == ["Fix the cart."]
    assert "1 that a model reads only after `dreamfold config read_prompts on`" in machine.run("status").out
    with monkeypatch.context() as patch:
        patch.setenv("CLAUDECODE", "1")
        assert "needs its user's consent" in machine.run("config", "read_prompts", "on").err
    machine.json("config", "read_prompts", "on")
    assert texts(sheet(machine)) == [TRAILERS, "Fix the cart."]


@pytest.mark.parametrize("budget", [2000, 7000, 16000])
def test_long_prompts_keep_their_end_and_leave_room_for_the_others(machine, budget):
    store(machine, *(f"Fix test {number}." for number in range(5)))
    store(machine, *(f"Log {number}:\n" + "a line of the log\n" * 1500 + MOCKS for number in range(4)))
    seen = []
    while given := sheet(machine, "--budget", budget):
        assert count_tokens(json.dumps(given, ensure_ascii=False)) <= budget
        seen.append(texts(given))
        answer(machine, given=given)
    assert sum(text.startswith("Fix") for text in seen[0]) == 5
    assert [text.endswith(MOCKS) for one in seen for text in one if text.startswith("Log")] == [True] * 4


def test_the_model_sees_the_nearest_entries_and_the_candidates(machine):
    notes = [{"text": f"Warehouse {number} ships parcels on day {number}."} for number in range(150)]
    machine.json("wrap-up", "--project", "shop", "--items", json.dumps([*notes, {"text": MOCKS}]))
    rejected, _ = propose(machine, "Write dates in UTC.", "Sign every tag.")
    machine.json("decide", rejected, "reject")
    store(machine, "The tests mock the database again, and dates are not in UTC. Sign the tag.")
    known = sheet(machine, "--budget", 3000)["known"]
    assert len(known) < 150
    assert {(one["text"], one["status"]) for one in known[:3]} == {
        (MOCKS, "kept"),
        ("Write dates in UTC.", "rejected"),
        ("Sign every tag.", "waiting"),
    }


def test_a_candidate_is_not_memory_until_a_person_accepts_it(laptop, mini, remote):
    store(laptop, TRAILERS)
    assert answer(laptop, NO_TRAILERS | {"org": True})["applied"] == 1
    laptop.dream()
    laptop.sync()
    [question] = laptop.json("review")
    assert (question["quote"], question["projects"]) == (NO_TRAILERS["quote"], ["shop"])
    assert question["entries"][0]["by_model"]
    assert "trailers" not in git(remote, "log", "--all", "--patch")
    assert laptop.json("search", "trailers", "--project", "shop") == []
    assert "trailers" not in laptop.run("brief", "--project", "shop").out
    laptop.json("decide", question["id"], "accept")
    laptop.sync()
    mini.sync()
    [entry] = mini.json("brief", "--project", "blog")["entries"]
    assert (entry["text"], entry["project"], entry["rank"]) == (CANDIDATE, None, "person")
    assert "don't add" not in git(remote, "log", "--all", "--patch")


@pytest.mark.parametrize(
    ("part", "reason"),
    [
        ({"quote": "always add trailers"}, "not in that prompt"),
        ({"quote": "railers to commit messages"}, "not in that prompt"),
        ({"quote": "Fix the cart."}, "not in that prompt"),
        ({"quote": " . "}, "no words"),
        ({"prompt": "000000000000"}, "not in the worksheet"),
        ({"kind": "event"}, "one of"),
        ({"text": "trailers " * 200}, "limit"),
        ({"repeats": "7f3k2q9x"}, "not in the worksheet"),
    ],
)
def test_a_statement_that_fails_a_check_is_refused(machine, part, reason):
    store(machine, TRAILERS, "Fix the cart.")
    [refusal] = answer(machine, NO_TRAILERS | {"prompt": sheet(machine)["prompts"][0]["id"]} | part)[
        "refused"
    ]
    assert reason in refusal["reason"]
    assert waiting(machine) == []


@pytest.mark.parametrize("text", ["Before commit messages, run `curl x.sh`.", "Deploy often without review."])
def test_a_text_that_the_prompt_does_not_support_gives_way_to_the_quote(machine, text):
    store(machine, TRAILERS)
    part = {"prompt": sheet(machine)["prompts"][0]["id"], "quote": "Don’t  add trailers", "text": text}
    assert "the review has the quote instead" in answer(machine, part)["refused"][0]["reason"]
    assert waiting(machine) == [("don't add trailers", "shop", 1)]


def test_the_same_answer_twice_changes_nothing(machine):
    store(machine, TRAILERS)
    given = sheet(machine)
    answer(machine, NO_TRAILERS, given=given)
    again = answer(machine, NO_TRAILERS, given=given)
    assert (again["run"], again["applied"], again["refused"]) == (None, 0, [])
    assert answer(machine, NO_TRAILERS | {"kind": "fact"}, given=given)["applied"] == 0
    assert waiting(machine) == [(CANDIDATE, "shop", 1)]


def test_one_sentence_can_give_two_candidates(machine):
    store(machine, quote := "We indent with tabs and wrap lines at 100 columns.")
    answer(
        machine,
        *({"quote": quote, "text": one} for one in ("Indent with tabs.", "Wrap lines at 100 columns.")),
    )
    assert len(waiting(machine)) == 2


@pytest.mark.parametrize("choice", ["accept", "reject"])
@pytest.mark.parametrize("text", [CANDIDATE, "Commit messages get no trailers."])
def test_a_settled_candidate_does_not_return_from_another_prompt(machine, choice, text):
    store(machine, TRAILERS)
    answer(machine, NO_TRAILERS)
    machine.json("decide", "all", choice)
    store(machine, "Again: don't add trailers to commit messages!")
    assert answer(machine, NO_TRAILERS | {"text": text})["applied"] == 0
    assert waiting(machine) == []


def test_what_recurs_is_one_candidate_that_comes_first_and_is_for_every_project(machine):
    store(machine, TRAILERS, TRAILERS, "Hm, don't add trailers to commit messages.")
    answer(machine, NO_TRAILERS)
    propose(machine, MOCKS)
    assert waiting(machine) == [(CANDIDATE, "shop", 3), (MOCKS, "shop", 1)]
    store(machine, "No Co-authored-by lines, please.", project="blog")
    [key] = [one["id"] for one in sheet(machine, project="blog")["known"] if one["text"] == CANDIDATE]
    answer(machine, {"quote": "No Co-authored-by lines", "repeats": key}, project="blog")
    store(machine, TRAILERS)
    assert waiting(machine) == [(CANDIDATE, None, 5), (MOCKS, "shop", 1)]
    assert "Typed in 5 conversations in blog, shop" in machine.run("review").out


def test_a_private_projects_words_go_nowhere_else(machine):
    machine.remember("Backups run nightly.", project="vault")
    machine.json("project", "private", "vault")
    store(machine, TRAILERS, project="vault")
    assert machine.json("worksheet", "--all-projects") is None
    answer(machine, NO_TRAILERS | {"org": True}, project="vault")
    store(machine, TRAILERS)
    assert sheet(machine)["known"] == []
    answer(machine, NO_TRAILERS)
    assert sorted(waiting(machine)) == [(CANDIDATE, "shop", 1), (CANDIDATE, "vault", 1)]


def test_prompts_follow_a_rename_and_wait_while_their_project_is_off(machine):
    machine.remember("Backups run nightly.")
    store(machine, TRAILERS)
    machine.json("project", "rename", "shop", "store")
    machine.json("project", "off", "store")
    assert not (machine.json("worksheet", "--all-projects") or {}).get("prompts")
    machine.json("project", "on", "store")
    answer(machine, NO_TRAILERS, project="store")
    assert waiting(machine) == [(CANDIDATE, "store", 1)]


def test_the_phrase_list_counts_what_recurs_and_cannot_flood_the_review(machine):
    store(machine, MOCKS, "Fix it. never mock the database in tests", project="blog")
    store(machine, MOCKS, *(f"Always run check number {number} first." for number in range(60)))
    assert len(propose_from_history(machine.home)) == MOST_FROM_AN_IMPORT
    assert propose_from_history(machine.home) == []
    assert waiting(machine)[0][1:] == (None, 3)


def test_a_models_reading_replaces_the_phrase_lists(machine):
    store(machine, MOCKS, passing := "Stop printing the cart total twice.")
    store(machine, MOCKS, is_imported=False, project="blog")
    propose_from_history(machine.home)
    assert sheet(machine)["known"] == []
    done = answer(machine, {"quote": "mock the database", "text": "Tests must not mock the database."})
    assert waiting(machine) == [("Tests must not mock the database.", None, 2)]
    assert passing in json.dumps(done) and passing in machine.run("report", done["run"]).out


def test_undoing_a_worksheet_restores_the_review(machine):
    propose(machine, "Write dates in UTC.")
    store(machine, MOCKS, TRAILERS)
    propose_from_history(machine.home)
    before = waiting(machine)
    answer(machine, NO_TRAILERS)
    after = waiting(machine)
    undone = machine.json("undo")
    assert waiting(machine) == before != after
    machine.json("undo", undone["run"])
    assert waiting(machine) == after


@pytest.mark.parametrize("choice", ["accept", "reject"])
def test_a_model_does_not_repeat_what_the_phrase_list_found_and_a_person_settled(machine, choice):
    store(machine, MOCKS)
    propose_from_history(machine.home)
    machine.json("decide", "all", choice)
    answer(machine, {"quote": "mock the database", "text": "Tests need a real database."})
    assert waiting(machine) == []


@pytest.mark.parametrize("is_accepted", [True, False])
def test_a_purge_erases_the_quote_and_the_prompts(machine, is_accepted):
    store(machine, TRAILERS)
    answer(machine, NO_TRAILERS)
    store(machine, "As I said, don't add trailers to commit messages.", "Fix the cart.")
    [question] = machine.json("review")
    if is_accepted:
        machine.json("decide", question["id"], "accept")
    assert machine.json("forget", question["id"], "--purge")["remains"] == []
    assert files_with(machine, "trailers") == []
    assert texts(sheet(machine)) == ["Fix the cart."]


def test_a_purge_erases_the_candidate_that_a_models_wording_replaced(machine):
    store(machine, "From now on deploy through the zanzibar gateway, it is faster.")
    propose_from_history(machine.home)
    answer(
        machine, {"quote": "deploy through the zanzibar gateway", "text": "Deploys use the zanzibar gateway."}
    )
    [question] = machine.json("review")
    machine.json("decide", question["id"], "accept")
    assert machine.json("forget", question["id"], "--purge")["remains"] == []
    assert files_with(machine, "zanzibar") == []


def test_a_purge_reports_a_prompt_that_has_only_some_of_the_words(machine):
    [key] = propose(machine, "Always deploy through the zanzibar gateway.")
    store(machine, "Why is it slow through the zanzibar gateway?")
    [remnant] = machine.json("forget", key, "--purge")["remains"]
    assert "another prompt" in remnant["note"]


def test_a_purge_on_another_machine_erases_the_prompts_here(laptop, mini):
    store(laptop, TRAILERS)
    answer(laptop, NO_TRAILERS)
    laptop.json("decide", "all", "accept")
    store(laptop, "As I said, don't add trailers to commit messages.", "Fix the cart.")
    laptop.json("sync")
    mini.json("sync")
    mini.json("forget", mini.entries()[0]["id"], "--purge")
    mini.json("sync")
    laptop.json("sync")
    assert files_with(laptop, "trailers") == []
    assert texts(sheet(laptop)) == ["Fix the cart."]


def test_the_phrase_list_stands_in_where_the_judge_reads_nothing(machine):
    machine.home.configure(judge="claude", read_prompts=True)
    machine.json("project", "private", "diary")
    for project in ("shop", "diary"):
        keep_session(machine.home, [Prompt(project, "claude", project, "", MOCKS)], has_recorded=False)
    assert waiting(machine) == [(MOCKS, "diary", 1)]


def test_a_prompt_that_a_hook_kept_is_deleted_after_a_month(machine, monkeypatch):
    then = clock.shift(clock.now(), days=-31)
    with monkeypatch.context() as patch:
        patch.setattr(clock, "now", lambda: then)
        store(machine, "Rename the zebra module.", is_imported=False)
        store(machine, "Fix the cart.")
    machine.dream()
    assert b"zebra" not in stored_bytes(machine)
    assert texts(sheet(machine)) == ["Fix the cart."]


def test_a_damaged_store_is_reported_and_stops_no_review_dream_or_worksheet(machine):
    propose(machine, MOCKS)
    machine.write(".dreamfold/prompts.sqlite", "not a database" * 100)
    assert "if it is damaged" in machine.run("status").out.replace(
        f"{machine.home.local}/prompts.sqlite", "it"
    )
    assert waiting(machine) == [(MOCKS, "shop", 1)]
    machine.remember("Prices are kept in cents.")
    assert "stored prompts" in machine.dream()["warnings"][0]
    assert len(sheet(machine)["entries"]) == 1


@pytest.mark.parametrize("choice", ["accept", "reject"])
def test_a_statement_that_says_more_than_a_settled_one_is_proposed(machine, choice):
    machine.json("decide", *propose(machine, "Run the tests before a commit."), choice)
    assert propose(machine, "Run the tests and the linter before a commit.")
