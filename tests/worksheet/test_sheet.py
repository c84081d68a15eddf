"""What a worksheet holds, and when there is one."""

import json

import pytest
from dreamfold.memory.wording import count_tokens
from worksheet.reader import CACHE, FACTS, MEDALS, OTHERS, WARM, answer, learn, sheet


def new_in(given):
    return [row["text"] for row in given["entries"] if row["new"]]


def filler(number):
    words = [f"{part}{number * step % 997}" for step, part in enumerate(("dock", "crate", "lorry"), 3)]
    return f"The {words[0]} gate checks each {words[1]} before the {words[2]} leaves, and logs gate{number}."


def test_it_has_the_form_of_the_contract_and_changes_nothing(machine):
    assert sheet(machine) is None
    [key] = learn(machine, CACHE)
    before = machine.curated(), machine.json("report", "--all")
    given = sheet(machine)
    assert (given["project"], given["remaining"], given["prompts"]) == ("shop", 0, [])
    assert given["entries"] == [
        {"id": key, "kind": "fact", "text": CACHE, "why": None, "at": "2026-03-01T00:00:00Z"}
        | {"topic": None, "new": True}
    ]
    assert "combine" in given["instructions"] and given["schema"]["required"] == ["worksheet"]
    assert (sheet(machine), (machine.curated(), machine.json("report", "--all"))) == (given, before)


def test_an_entry_is_read_once_and_again_when_its_words_change(machine):
    key, _ = learn(machine, CACHE, MEDALS)
    assert machine.json("status")["unread"] == 2
    answer(machine)
    machine.json("edit", key, "--pin")
    assert (sheet(machine), machine.json("status")["unread"]) == (None, 0)
    machine.write(FACTS, machine.read(FACTS).replace("15 minutes", "20 minutes"))
    given = sheet(machine)
    assert (new_in(given), len(given["entries"])) == ([CACHE.replace("15", "20")], 2)


def test_a_large_backlog_is_read_in_worksheets_that_fit_and_each_entry_is_new_once(machine):
    machine.write(FACTS, "".join(f"- {filler(number)}\n" for number in range(300)))
    machine.dream()
    read = []
    while given := sheet(machine, "--budget", "6000"):
        assert count_tokens(json.dumps(given)) <= 6000
        read += new_in(given)
        assert given["remaining"] == 300 - len(read)
        answer(machine, given)
    assert sorted(read) == sorted(map(filler, range(300)))


def test_twenty_new_notes_among_two_thousand_take_two_worksheets_with_their_neighbours(machine):
    reason = " Why: " + "The night shift had sent unchecked goods to the wrong depot again. " * 3
    machine.write(FACTS, "".join(f"- {filler(number)}{reason}\n" for number in range(2000)))
    machine.dream()
    while given := sheet(machine, "--budget", "1000000"):
        answer(machine, given)
    learn(
        machine, *(f"Nobody watches gate{90 * n} now, says {filler(90 * n).split()[1]}." for n in range(20))
    )
    shown = []
    while given := sheet(machine):
        assert count_tokens(json.dumps(given)) <= 16_000
        shown.append({row["text"] for row in given["entries"]})
        answer(machine, given)
    assert len(shown) <= 2 and {filler(90 * n) for n in range(20)} <= set().union(*shown)


@pytest.mark.parametrize("word", ["very ", "非常に"])
def test_an_entry_of_any_length_fits_and_is_not_replaced_unseen(machine, word):
    old, new = learn(machine, {"text": f"It is {word * 1900}slow.", "why": word * 1900}, "Search is quick.")
    given = sheet(machine, "--budget", "3000")
    assert count_tokens(json.dumps(given, ensure_ascii=False)) <= 3000
    [refusal] = answer(machine, given, outdated=[{"old": old, "new": new}])["refused"]
    assert "too long to show whole" in refusal["reason"]


def test_a_private_project_is_shown_only_to_a_caller_that_names_it(machine):
    learn(machine, "The diary is kept in the attic.", project="diary")
    learn(machine, CACHE)
    machine.json("project", "private", "diary")
    given = machine.json("worksheet", "--all-projects")
    assert (given["project"], given["remaining"]) == ("shop", 0)
    answer(machine, given)
    assert machine.json("worksheet") is None
    assert new_in(sheet(machine, project="diary")) == ["The diary is kept in the attic."]


def test_dream_files_what_waits_first(machine):
    machine.remember(WARM)
    assert sheet(machine) is None
    assert new_in(sheet(machine, "--dream")) == [WARM]


def test_entries_of_a_merged_project_are_read_beside_their_new_neighbours(machine):
    learn(machine, CACHE)
    learn(machine, *OTHERS, project="store")
    answer(machine)
    answer(machine, sheet(machine, project="store"))
    machine.json("project", "merge", "store", "shop")
    assert new_in(sheet(machine)) == list(OTHERS)


def test_the_brief_says_once_a_week_that_much_is_unread_unless_a_judge_is_set(machine):
    def is_told():
        return "dream-memory" in machine.json("brief", "--project", "shop")["text"]

    learn(machine, CACHE)
    assert not is_told()
    machine.write(FACTS, "".join(f"- {filler(number)}\n" for number in range(40)))
    machine.dream()
    machine.home.configure(judge="claude")
    assert not is_told()
    machine.home.configure(judge="")
    assert [is_told(), is_told()] == [True, False]
