"""Privacy follows where a statement was recorded, even if its project becomes private afterwards."""

import pytest
from dreamfold.jobs.change import looking
from dreamfold.jobs.project import make_private
from dreamfold.jobs.worksheet.backlog import backlog
from support import git
from sync.remotes import files_holding, history, learn, replace

RULE = "Never mention Zanzibar in commits."
SHORT = "Never mail contracts unencrypted."
WHY = "Zanzibar insists."


@pytest.fixture
def in_merger(tmp_path, monkeypatch):
    git(tmp_path, "init", "--quiet", "merger")
    monkeypatch.chdir(tmp_path / "merger")


def for_the_org(machine, text, project, **options):
    return machine.remember(text, "--org", project=project, agent="claude", **options)[:8]


def assert_nothing_leaves(laptop, mini, remote):
    for _ in range(2):
        laptop.sync(), laptop.dream(), laptop.sync(), mini.sync()
    assert laptop.sync()["pushed"] == mini.sync()["pushed"] == 0
    assert "Zanzibar" not in history(remote)
    assert "merger" not in history(remote)
    assert laptop.texts("--org") == mini.texts("--org")


@pytest.mark.parametrize("stage", ["waiting", "filed", "edited", "accepted", "marked by hand"])
@pytest.mark.parametrize("kind", ["rule", "fact", "event"])
def test_an_org_statement_goes_back_to_its_project(laptop, mini, remote, in_merger, kind, stage):
    learn(laptop, "Billing reads from Redis.")
    laptop.sync()
    entry = laptop.remember(RULE, project=None, agent="claude", kind=kind, why=WHY, topic="Zanzibar")[:8]
    if stage != "waiting":
        laptop.dream()
    if stage == "edited":
        laptop.json("edit", entry, "--why", "Zanzibar's lawyers insist.")
    if stage == "accepted" and kind == "rule":
        laptop.json("promote", entry)
    if stage == "marked by hand":
        laptop.write("projects/merger/.private", "")
    else:
        laptop.json("project", "private", "merger")
    assert_nothing_leaves(laptop, mini, remote)
    assert [(one["text"], one["project"]) for one in laptop.entries("--project", "merger")].count(
        (RULE, "merger")
    ) == 1
    assert [question["type"] for question in laptop.json("review")] == ["everywhere"]


def test_a_forgotten_org_statement_stays_here_and_stays_forgotten(laptop, mini, remote):
    entry = for_the_org(laptop, RULE, "merger")
    laptop.dream()
    laptop.json("forget", entry)
    laptop.json("project", "private", "merger")
    assert_nothing_leaves(laptop, mini, remote)
    assert laptop.texts("--project", "merger") == []


@pytest.mark.parametrize("command", ["dream", "promote"])
def test_undoing_an_earlier_run_does_not_share_it_again(laptop, mini, remote, command):
    entry = for_the_org(laptop, RULE, "merger", kind="rule")
    laptop.dream()
    if command == "promote":
        laptop.json("promote", entry)
    laptop.json("project", "private", "merger")
    laptop.json("undo")
    assert_nothing_leaves(laptop, mini, remote)
    assert laptop.texts("--project", "merger") == [RULE]


def test_a_purge_erases_an_entry_that_went_back(laptop):
    entry = for_the_org(laptop, RULE, "merger")
    laptop.dream()
    laptop.json("project", "private", "merger")
    laptop.json("forget", entry, "--purge")
    assert files_holding(laptop.root, "Zanzibar") == []


def test_a_line_that_lost_its_id_leaves_the_org_file(laptop, mini, remote):
    entry = for_the_org(laptop, RULE, "merger", kind="decision")
    laptop.dream()
    replace(laptop, "org-memory/decisions.md", f" <!-- id:{entry} -->", "")
    laptop.json("project", "private", "merger")
    assert_nothing_leaves(laptop, mini, remote)


@pytest.mark.parametrize("was_pushed", [False, True])
def test_a_shared_entry_loses_the_words_that_it_got_there(laptop, mini, remote, was_pushed):
    entry = for_the_org(laptop, SHORT, "shop")
    laptop.dream()
    if was_pushed:
        laptop.sync()
    for_the_org(laptop, SHORT, "merger", why=WHY, ref="Zanzibar-12", session="later")
    laptop.dream()
    laptop.json("edit", entry, "--pin")
    assert laptop.entries("--org")[0]["why"] == WHY
    laptop.json("project", "private", "merger")
    assert_nothing_leaves(laptop, mini, remote)
    assert [(one["text"], one["why"], one["pinned"]) for one in mini.entries()] == [(SHORT, None, True)]
    assert WHY in [one["why"] for one in laptop.entries("--project", "merger")]


def test_an_org_entry_that_it_replaced_comes_back(laptop, mini, remote):
    old = for_the_org(laptop, "The auditor is Acme.", "shop")
    laptop.dream()
    for_the_org(laptop, "The auditor is Zanzibar.", "merger", supersedes=old)
    laptop.dream()
    laptop.json("project", "private", "merger")
    assert_nothing_leaves(laptop, mini, remote)
    assert mini.texts() == ["The auditor is Acme."]


def test_what_a_shared_project_repeated_is_still_shared(laptop, mini, remote):
    for_the_org(laptop, SHORT, "merger", why=WHY)
    for_the_org(laptop, SHORT, "shop", session="later")
    laptop.dream()
    laptop.json("project", "private", "merger")
    assert_nothing_leaves(laptop, mini, remote)
    assert mini.texts() == [SHORT]


def test_a_promotion_that_used_its_words_is_taken_back(laptop, mini, remote):
    learn(laptop, SHORT, kind="rule", project="merger", session="a", cue="Zanzibar")
    for session in "bc":
        learn(laptop, SHORT, kind="rule", project="shop", session=session)
    assert laptop.texts("--org") == [SHORT]
    laptop.json("project", "private", "merger")
    assert_nothing_leaves(laptop, mini, remote)
    assert [(one["text"], one["project"]) for one in mini.entries()] == [(SHORT, "shop")]


@pytest.mark.parametrize("marked", ["before", "after"])
def test_an_agent_cannot_record_its_way_out_into_another_project(laptop, mini, remote, in_merger, marked):
    if marked == "before":
        laptop.json("project", "private", "merger")
    learn(laptop, RULE, project="shop", agent="claude")
    laptop.json("project", "private", "merger")
    assert_nothing_leaves(laptop, mini, remote)
    assert laptop.texts("--project", "merger") == [RULE]


def test_a_waiting_statement_follows_a_renamed_project(laptop, remote):
    learn(laptop, SHORT, project="deal")
    for_the_org(laptop, RULE, "deal", kind="rule")
    laptop.json("project", "rename", "deal", "merger")
    laptop.json("project", "private", "merger")
    laptop.dream()
    laptop.sync()
    assert "Zanzibar" not in history(remote)


@pytest.mark.parametrize("was_pushed", [False, True])
def test_no_worksheet_of_the_org_waits_for_it(laptop, was_pushed):
    laptop.sync()
    entry = for_the_org(laptop, RULE, "merger")
    laptop.dream()
    if was_pushed:
        laptop.sync()
    warnings = []
    make_private(laptop.home, "merger", warnings)
    assert None not in backlog(looking(laptop.home), with_code=())
    assert laptop.texts("--org") == [RULE] * was_pushed
    assert entry in warnings[0]
    for_the_org(laptop, SHORT, "shop")
    laptop.dream()
    sheet = laptop.run("worksheet", "--all-projects").out
    assert (SHORT in sheet, RULE in sheet) == (True, False)


def test_a_private_name_that_matches_nothing_is_not_just_confirmed(laptop):
    learn(laptop, RULE, project="diary")
    assert "one project at a time" in laptop.run("project", "private", "acme, diary").err
    warnings = [laptop.run("project", "private", name).err for name in ("diary", "dairy", "dairy")]
    assert ["protects nothing" in warning for warning in warnings] == [False, True, True]
    assert 'did you mean "diary"' in warnings[1]


@pytest.mark.parametrize("marked", ["before", "after"])
@pytest.mark.parametrize("command", ["undo", "forget"])
def test_a_promotion_that_was_taken_back_is_not_pushed(laptop, mini, remote, marked, command):
    entry = learn(laptop, RULE, kind="rule", project="merger", why=WHY, cue="Zanzibar")
    if marked == "before":
        laptop.json("project", "private", "merger")
    laptop.json("promote", entry)
    laptop.json(command, entry)
    laptop.json("project", "private", "merger")
    assert_nothing_leaves(laptop, mini, remote)
    assert laptop.texts("--project", "merger") == [RULE] * (command == "undo")
    if command == "undo":
        laptop.json("promote", entry)
        laptop.sync(), mini.sync()
        assert mini.texts("--org") == [RULE]


def test_an_undone_automatic_promotion_does_not_push_its_words(laptop, mini, remote):
    learn(laptop, SHORT, kind="rule", project="merger", session="a", cue="Zanzibar")
    for session in "bc":
        learn(laptop, SHORT, kind="rule", project="shop", session=session)
    laptop.json("undo")
    laptop.json("project", "private", "merger")
    assert_nothing_leaves(laptop, mini, remote)


def test_no_name_of_a_renamed_project_is_pushed_until_it_is_shared(laptop, mini, remote, in_merger):
    laptop.json("remember", RULE)
    laptop.dream()
    laptop.json("project", "rename", "merger", "takeover")
    laptop.json("project", "private", "takeover")
    assert_nothing_leaves(laptop, mini, remote)
    assert "takeover" not in history(remote)
    laptop.json("project", "share", "takeover")
    laptop.sync(), mini.sync()
    assert mini.texts("--project", "takeover") == [RULE]


def test_a_synced_project_keeps_its_old_name_elsewhere_if_the_new_one_is_private(laptop, mini, remote):
    learn(laptop, SHORT, project="deal")
    laptop.sync(), mini.sync()
    laptop.json("project", "rename", "deal", "merger")
    laptop.json("project", "private", "merger")
    learn(laptop, RULE, project="deal")
    learn(mini, "Billing reads from Redis.", project="deal")
    assert_nothing_leaves(laptop, mini, remote)
    assert sorted(mini.texts("--project", "deal")) == ["Billing reads from Redis.", SHORT]
    laptop.json("project", "share", "merger")
    laptop.sync(), mini.sync()
    assert len(mini.texts("--project", "merger")) == 3
