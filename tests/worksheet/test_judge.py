"""The dream with a model in the `judge` setting. How a model is called is tested in `matching`."""

import json

import pytest
from dreamfold.jobs.worksheet.judge import CONTROLS
from dreamfold.memory.wording import count_tokens
from matching import endpoint
from prompts.prompting import NO_TRAILERS, TRAILERS, store, waiting
from worksheet.reader import CACHE, FACTS, MEDALS, NO_MEDALS, OTHERS, learn, sheet
from worksheet.scripted import answer_to, sensible, sheet_in
from worksheet.test_sheet import filler


@pytest.fixture
def judge(machine):
    """An endpoint that is set as the judge of a home with a reversal in it."""
    learn(machine, {"text": MEDALS, "why": "They look festive."}, NO_MEDALS, CACHE)
    with endpoint.serving(sensible) as server:
        assert "It is sent the entries" in machine.run("config", "judge", server.url).err
        yield server


def sent(judge):
    return json.dumps([body for *_, body in judge.requests])


def replying(**parts):
    return lambda request: json.dumps(answer_to(sheet_in(request), **parts))


def same_to_everything(request):
    given = sheet_in(request)
    return json.dumps(
        {"worksheet": given["id"], "same": [{"entries": one, "keep": one[0]} for one in given["questions"]]}
    )


def test_the_judge_reads_what_is_new_once_and_the_report_says_what_it_did_and_cost(machine, judge):
    judge.reply = lambda request: endpoint.completion(
        f"<think>{{hm}}</think>Here:\n```json\n{replying(junk=['nowhere'])(request)}\n```",
        prompt_tokens=4000,
        completion_tokens=321,
    )
    machine.remember(OTHERS[0])
    dreamed = machine.dream()
    assert (dreamed["added"], dreamed["replaced"], machine.texts()) == (
        1,
        1,
        sorted([NO_MEDALS, CACHE, OTHERS[0]]),
    )
    report = machine.run("report").out
    assert all(
        text in report for text in ("Added", "in place of: Show ranks", "refused junk", "4,321 tokens")
    )
    assert not any(text in report for pair in CONTROLS.values() for text in pair)
    assert [machine.dream()["run"] for _ in range(2)] == [None, None] and len(judge.requests) == 1
    assert machine.json("status")["judge_tokens_today"] == 4321
    machine.json("undo")
    assert MEDALS in machine.texts() and machine.dream()["run"] is None


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (same_to_everything, "misjudged a pair whose answer is known"),
        (replying(same=[], outdated=[]), "misjudged a pair whose answer is known"),
        (replying(worksheet="another"), "answered another worksheet"),
        (replying(same="all of them"), "cannot be used"),
        (lambda request: sensible(request)[:-40], "cannot be used"),
        ("They look alike to me.", "did not reply with an answer"),
        ("", "gave no reply"),
        (429, "429"),
        (None, "failed"),
    ],
)
def test_a_bad_model_costs_nothing_and_is_asked_again(machine, judge, reply, cause):
    judge.reply = reply
    machine.remember(OTHERS[0])
    dreamed = machine.dream()
    assert (dreamed["added"], len(machine.entries()), machine.json("status")["unread"]) == (1, 4, 4)
    assert all(
        cause in told
        for told in (dreamed["warnings"][0], machine.run("report").out, machine.run("status").out)
    )
    judge.reply = sensible
    assert machine.dream()["replaced"] == 1 and machine.json("status")["trouble"] == []


def test_a_worksheet_that_always_fails_does_not_block_other_projects(machine, judge):
    judge.reply = lambda request: 500 if sheet_in(request)["project"] == "attic" else sensible(request)
    learn(machine, "The boxes are labelled.", project="attic")
    assert machine.dream()["replaced"] == 1


@pytest.mark.parametrize("closing", ["private", "off"])
def test_a_private_or_switched_off_project_goes_to_no_judge(machine, judge, closing):
    machine.json("project", closing, "shop")
    learn(machine, "The boxes are labelled.", project="attic")
    assert "boxes" in sent(judge) and "medal" not in sent(judge) and "shop" not in sent(judge)


def test_a_dry_run_and_an_agents_worksheet_call_no_model(machine, judge):
    machine.remember(OTHERS[0])
    machine.dream("--dry-run")
    assert sheet(machine, "--dream") and judge.requests == []


def test_a_job_that_a_hook_starts_calls_the_judge_once_a_day(machine, judge):
    for text in OTHERS:
        machine.remember(text)
        machine.json("schedule", "run", "--once", "--hourly")
    assert len(judge.requests) == 1
    machine.json("schedule", "run", "--once")
    assert len(judge.requests) == 2


def test_a_day_has_a_cap_and_a_worksheet_fits_the_context(machine, judge):
    machine.write(FACTS, machine.read(FACTS) + "".join(f"- {filler(number)}\n" for number in range(200)))
    machine.home.configure(judge_context=4096, judge_tokens=12_000)
    assert "judge_tokens" in machine.dream()["warnings"][0]
    sizes = [count_tokens("".join(one["content"] for one in body["messages"])) for *_, body in judge.requests]
    status = machine.json("status")
    assert max(sizes) < 2600 and 0 < status["unread"] < 200 and status["judge_tokens_today"] <= 12_000
    assert machine.dream()["run"] is None
    assert machine.dream("--now", "2099-01-01")["run"]


def test_an_existing_judge_gets_only_the_pairs_in_doubt_until_its_owner_agrees(machine, judge):
    names = ["mailer", "indexer", "gateway", "scheduler", "importer", "renderer"]
    machine.write(".dreamfold/config.toml", "")
    for size, at in ((4, "2026-03-01"), (8, "2026-03-09")):
        items = [{"text": f"The {name} pool size is {size}.", "why": "Measured.", "at": at} for name in names]
        machine.json("wrap-up", "--project", "shop", "--items", json.dumps(items))
    # For this dream the later values are dated in the future, so it asks about them.
    assert machine.dream("--now", "2026-03-02")["questions"] == 6
    machine.write(".dreamfold/config.toml", f'judge = "{judge.url}"\njudge_cap = 4\n')

    def all_outdated(request):
        given = sheet_in(request)
        pools = {row["id"] for row in given["entries"] if "pool" in row["text"]}
        answer = answer_to(given, describe={key: {"topic": "Pools"} for key in pools})
        answer["outdated"] += [{"old": old, "new": new} for old, new in given["questions"] if old in pools]
        return json.dumps(answer)

    judge.reply = all_outdated
    assert machine.dream("--now", "2026-03-10")["replaced"] == 4
    assert machine.dream("--now", "2026-03-10T12:00")["run"] is None
    assert sent(judge).count("pool size") == 8 and "Pools" not in machine.read(FACTS)
    assert [word for word in ("medal", "Measured", "shop") if word in sent(judge)] == []

    assert "only doubtful pairs" in machine.run("status").out
    offer = machine.json("setup", "--dry-run")["skipped_offers"][0]
    assert "config judge_reads code" in offer and "source code" in offer and "tokens a night" in offer
    machine.json("config", "judge_reads", "entries")
    machine.dream()
    assert MEDALS not in machine.texts()


@pytest.mark.parametrize("reads", ["pairs", "code"])
def test_the_judge_gets_only_the_prompts_that_were_agreed_to_and_gets_them_apart(machine, judge, reads):
    def finding(request):
        given = sheet_in(request)
        lasting = [NO_TRAILERS | {"prompt": prompt["id"]} for prompt in given.get("prompts", ())]
        return json.dumps(answer_to(given, lasting=lasting))

    judge.reply = finding
    machine.home.configure(judge_reads=reads)
    store(machine, TRAILERS)
    store(machine, "Rename the zebra module.", is_imported=False)
    machine.dream()
    assert waiting(machine) == [(NO_TRAILERS["text"], "shop", 1)]
    assert "zebra" not in sent(judge)
    assert (CACHE in sent(judge)) == (reads == "code")
    assert {row["project"] for row in sheet_in(judge.requests[-1][-1])["entries"]} == {"office"}
    machine.home.configure(read_prompts=True)
    machine.dream()
    assert "zebra" in sent(judge)


def test_a_judge_that_is_replaced_during_a_dream_is_sent_nothing_more(machine, judge):
    machine.remember("The boxes are labelled.", project="attic")
    with endpoint.serving(sensible) as other:
        judge.reply = lambda request: machine.home.configure(judge=other.url) or sensible(request)
        machine.dream()
    assert (len(judge.requests), len(other.requests)) == (1, 1)
