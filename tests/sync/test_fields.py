"""Two machines change one entry. Changes of different fields merge, and those of one field are both kept."""

from itertools import combinations

import pytest
from stored.releases import RELEASES, run_release, unpack
from support import Machine
from sync.remotes import FACTS, learn, replace, settle

PORT = "The API server listens on port {}."
STEPS = "1. Build it.\n2. Tag it."
THREADS = "projects/shop/memory/open_threads.md"
# For each field, the arguments of two different edits, and the values that they give.
EDITS = {
    "text": [(["To ship:"], "To ship:"), (["To publish:"], "To publish:")],
    "why": [(["--why", "It is safe."], "It is safe."), (["--why", "Ops asked."], "Ops asked.")],
    "steps": [(["--steps", "1. Ask."], "1. Ask."), (["--steps", "1. Wait."], "1. Wait.")],
    "paths": [(["--path", "web/**"], ["web/**"]), (["--path", "api/**"], ["api/**"])],
    "until": [(["--until", f"{year}-01-01T00:00:00Z"], f"{year}-01-01T00:00:00Z") for year in (2098, 2099)],
    "cues": [(["--cue", "ship"], ["ship"]), (["--cue", "publish"], ["publish"])],
    "pinned": [(["--pin"], True)],
}


@pytest.fixture(params=["laptop first", "mini first"])
def machines(request, laptop, mini):
    """Both machines, in the order in which a test has their changes folded and synced."""
    return (laptop, mini) if request.param == "laptop first" else (mini, laptop)


def shared_entry(laptop, mini, text="To release:", **options):
    entry = learn(laptop, text, **options)
    settle(laptop, mini)
    return entry


def fall_behind(machine):
    """Make two unrelated runs, so that the machine's next run comes last in the ledger."""
    for text in ("Invoices are PDF files.", "The CDN is Fastly."):
        learn(machine, text, project="blog")


def shop(machine):
    return machine.entries("--project", "shop")


def test_edits_of_different_fields_merge(laptop, mini):
    pairs = {
        learn(laptop, "To release:", steps=STEPS, project=f"p{number}"): pair
        for number, pair in enumerate(combinations(EDITS, 2))
    }
    settle(laptop, mini)
    for entry, pair in pairs.items():
        for machine, field in zip((laptop, mini), pair, strict=True):
            machine.json("edit", entry, *EDITS[field][0][0])
    settle(laptop, mini)
    assert len(mini.entries()) == len(pairs) and mini.json("review") == []
    for entry in mini.entries():
        assert [entry[field] for field in pairs[entry["id"]]] == [
            EDITS[one][0][1] for one in pairs[entry["id"]]
        ]


@pytest.mark.parametrize("field", ["text", "why", "steps", "paths", "until"])
def test_edits_of_one_field_are_both_kept_with_a_question(laptop, mini, field):
    entry = shared_entry(laptop, mini, steps=STEPS)
    for machine, (arguments, _) in zip((laptop, mini), EDITS[field], strict=True):
        machine.json("edit", entry, *arguments)
    settle(laptop, mini)
    mini.dream()
    [question] = mini.json("review")
    assert sorted(one[field] for one in question["entries"]) == sorted(value for _, value in EDITS[field])
    assert question["needs_a_person"]
    mini.json("answer", question["id"], "update")
    settle(mini, laptop)
    assert [one[field] for one in shop(laptop)] == [question["entries"][1][field]]


def test_cues_from_both_machines_are_joined(laptop, mini):
    entry = shared_entry(laptop, mini)
    laptop.json("edit", entry, "--cue", "ship")
    mini.json("edit", entry, "--cue", "publish")
    settle(laptop, mini)
    assert [sorted(one["cues"]) for one in shop(mini)] == [["publish", "ship"]]


def test_hand_edits_of_the_reason_and_the_steps_merge(laptop, mini):
    shared_entry(laptop, mini, why="It is quick.", steps=STEPS)
    replace(laptop, FACTS, "quick", "safe")
    replace(mini, FACTS, "Tag it", "Sign it")
    settle(laptop, mini)
    assert [(one["why"], one["steps"]) for one in shop(mini)] == [
        ("It is safe.", "1. Build it.\n2. Sign it.")
    ]


def test_the_review_shows_steps_that_differ(laptop, mini):
    shared_entry(laptop, mini, steps=STEPS)
    replace(laptop, FACTS, "Build it", "Test it")
    replace(mini, FACTS, "Tag it", "Sign it")
    settle(laptop, mini)
    review = mini.run("review").out
    assert "1. Test it." in review and "2. Sign it." in review


def test_an_agents_detail_joins_a_hand_edit_but_does_not_override_it(laptop, mini, machines):
    shared_entry(laptop, mini, PORT.format(7100))
    fall_behind(machines[1])
    replace(laptop, FACTS, "7100.", "7100. Why: The proxy expects it.")
    laptop.dream()
    learn(mini, PORT.format(7100), why="It was free.", cue="backend", until="2099-01-01", session="later")
    settle(laptop, mini)
    [entry] = shop(mini)
    assert (entry["why"], entry["cues"], entry["by_hand"]) == ("The proxy expects it.", ["backend"], True)


def test_two_agents_additions_are_both_kept(laptop, mini):
    shared_entry(laptop, mini, PORT.format(7100), path="api/**")
    learn(laptop, PORT.format(7100), why="It was free.", path="**/*.py", steps="1. Start it.")
    learn(mini, PORT.format(7100), why="The proxy expects it.", path="**/*.go", steps="1. Ask Ops.")
    settle(laptop, mini)
    assert sorted(one["steps"] for one in shop(mini)) == ["1. Ask Ops.", "1. Start it."]
    assert {"**/*.py", "**/*.go"} < {path for one in shop(mini) for path in one["paths"]}
    assert [one["needs_a_person"] for one in mini.json("review")] == [False]


def test_a_pin_follows_a_value_that_the_other_machine_updated(laptop, mini, machines):
    entry = shared_entry(laptop, mini, PORT.format(7100), at="2026-01-05")
    fall_behind(machines[1])
    laptop.json("edit", entry, "--pin")
    learn(mini, PORT.format(7200))
    settle(*machines)
    assert [(one["text"], one["pinned"]) for one in shop(mini)] == [(PORT.format(7200), True)]


def test_an_end_date_is_not_lost_to_an_update_on_the_other_machine(laptop, mini, machines):
    entry = shared_entry(laptop, mini, PORT.format(7100), at="2026-01-05")
    fall_behind(machines[1])
    laptop.json("edit", entry, "--until", "2099-01-01")
    learn(mini, PORT.format(7200))
    settle(*machines)
    assert len(shop(mini)) == 2 and [one["needs_a_person"] for one in mini.json("review")] == [True]


@pytest.mark.parametrize("way", ["closes", "until"])
def test_a_thread_that_was_edited_while_an_agent_ended_it_stays_open(laptop, mini, machines, way):
    thread = shared_entry(laptop, mini, "Finish the admin form.", kind="thread", at="2026-01-05")
    fall_behind(machines[1])
    replace(laptop, THREADS, "admin form.", "admin form, and audit it.")
    laptop.dream()
    if way == "closes":
        learn(mini, "Done.", closes=thread)
    else:
        learn(mini, "Finish the admin form.", kind="thread", at="2026-01-06", until="2026-01-07")
    settle(*machines)
    mini.dream()
    assert [(one["text"], one.get("until")) for one in shop(mini)] == [
        ("Finish the admin form, and audit it.", None)
    ]
    assert [one["type"] for one in mini.json("review")] == ["close"]


def test_an_edit_stays_open_if_the_other_machine_edited_and_then_closed_the_thread(laptop, mini):
    thread = shared_entry(laptop, mini, "Finish the admin form.", kind="thread")
    mini.json("edit", thread, "Finish the admin page.")
    learn(mini, "Done.", closes=thread)
    mini.json("answer", mini.json("review")[0]["id"], "accept")
    assert shop(mini) == []
    fall_behind(laptop)
    learn(laptop, "The blog is built with Hugo.", project="blog")
    run = laptop.json("edit", thread, "Audit the admin form.")["run"]
    settle(mini, laptop)
    assert "Audit the admin form." in [one["text"] for one in shop(mini)]
    assert "Audit the admin form." in mini.run("report", run).out


def test_an_edit_of_a_rival_edit_survives_a_third_machines_earlier_edit(laptop, mini, remote, tmp_path):
    entry = shared_entry(laptop, mini, steps=STEPS)
    late = Machine(tmp_path / "late").init("--remote", remote)
    late.sync()
    late.json("edit", entry, "--why", "It is safe.")
    fall_behind(laptop)
    laptop.json("edit", entry, "--why", "Ops asked.", "--steps", "1. Ask.")
    fall_behind(mini)
    learn(mini, "The blog is built with Hugo.", project="blog")
    mini.json("edit", entry, "--steps", "1. Wait.")
    settle(laptop, mini)
    (rival,) = (one["id"] for one in shop(mini) if one["id"] != entry)
    mini.json("edit", rival, "--cue", "publish")
    settle(mini, late, laptop)
    assert [(one["id"], one["steps"]) for one in shop(late) if one.get("cues")] == [(rival, "1. Wait.")]


def test_another_machines_later_copy_does_not_overrule_a_persons_answer(laptop, mini):
    old, new = (f"Ask the owners of {name} about schema changes." for name in ("Billing", "Ledger"))
    learn(laptop, old, at="2026-01-05")
    learn(laptop, new, at="2026-01-06")
    laptop.json("answer", laptop.json("review")[0]["id"], "update")
    learn(mini, old, at="2026-01-07")
    settle(laptop, mini)
    assert sorted(one["text"] for one in shop(laptop)) == [old, new]
    assert len(laptop.json("review")) == 1


def test_an_agents_cue_does_not_bring_back_a_deleted_line(laptop, mini):
    entry = shared_entry(laptop, mini, PORT.format(7100))
    laptop.json("edit", entry, PORT.format(7200))
    learn(mini, "Invoices are PDF files.", project="blog")
    learn(mini, PORT.format(7100), cue="backend")
    fall_behind(laptop)
    laptop.json("forget", entry)
    settle(laptop, mini)
    assert shop(mini) == []


def test_an_edit_made_with_the_last_release_merges_after_the_upgrade(laptop, remote, tmp_path):
    release, old = unpack(RELEASES[-1], tmp_path / "release"), Machine(tmp_path / "old")

    def run_old(*arguments):
        return run_release(release, "--home", old.root, *arguments)

    entry = learn(laptop, "To release:", steps=STEPS)
    laptop.sync()
    assert run_old("init", "--remote", remote, "--machine", "old").returncode == 0
    laptop.json("edit", entry, "--steps", "1. Ask.")
    laptop.sync()
    for arguments in (["remember", "The CDN is Fastly.", "--project", "blog"], ["dream"]):
        run_old(*arguments)
    assert run_old("edit", entry, "--why", "It is safe.").returncode == 0
    assert "upgrade" in run_old("sync").stderr
    settle(old, laptop)
    assert [(one["why"], one["steps"]) for one in shop(laptop)] == [("It is safe.", "1. Ask.")]


def test_an_end_date_that_the_last_release_restored_is_still_the_persons(tmp_path):
    release, home = unpack(RELEASES[-1], tmp_path / "release"), Machine(tmp_path / "old")
    run_release(release, "--home", home.root, "init")
    home.write(FACTS, "- The beta flag is on. (until 2098-01-01)\n")
    run_release(release, "--home", home.root, "dream")
    [entry] = home.entries()
    for arguments in (["edit", entry["id"], "--until", "2099-01-01"], ["undo"]):
        assert run_release(release, "--home", home.root, *arguments).returncode == 0
    home.dream("--now", "2098-02-01")
    assert home.entries() == home.json("review") == []


def test_an_undo_on_one_machine_leaves_the_other_machines_cue_a_persons(laptop, mini):
    entry = shared_entry(laptop, mini, PORT.format(7100), at="2026-01-05")
    laptop.json("edit", entry, "--cue", "backend")
    fall_behind(mini)
    mini.json("edit", entry, "--cue", "mistake")
    mini.json("undo")
    settle(laptop, mini)
    learn(mini, PORT.format(7200))
    assert ["backend" in one.get("cues", ()) for one in shop(mini)] == [True]


@pytest.mark.parametrize("edit", [["--cue", "backend"], ["--pin"], ["--until", "2099-01-01"]])
def test_a_merge_into_a_hand_written_line_keeps_what_a_person_set_or_asks(laptop, mini, edit):
    laptop.write(FACTS, f"- {PORT.format(7100)} (cues: dev port)\n")
    entry = learn(mini, PORT.format(7100))
    mini.json("edit", entry, *edit)
    settle(laptop, mini)
    if edit[0] == "--until":
        assert len(shop(mini)) == 2 and len(mini.json("review")) == 1
    else:
        [merged] = shop(mini)
        assert merged["by_hand"] and (merged.get("pinned") or merged["cues"] == ["dev port", "backend"])
