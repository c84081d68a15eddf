"""What becomes of an entry when its branch is merged, dropped or lost."""

import os
import shutil
from contextlib import chdir

import pytest
from dreamfold.memory import clock, local_layout
from sync.remotes import files_holding

OLD, NEW, THIRD = (f"The API server listens on port {port}." for port in (7100, 7300, 7500))
CODE = "PORT = 7300\nHOST = '0.0.0.0'"
FIXED = "PORT = 7300\nHOST = '127.0.0.1'"


@pytest.fixture
def shop(team):
    """The laptop's clone, with main's port in its memory."""
    team.laptop.record(OLD)
    team.laptop.json("dream")
    return team.laptop


def later(days):
    return "--now", clock.shift(clock.now(), days=days)


def start(shop, branch="fix"):
    shop.git("switch", "--quiet", "--create", branch)


def delete(shop, branch="fix"):
    shop.git("switch", "--quiet", "main")
    shop.git("branch", "--quiet", "-D", branch)


def squash(shop, branch="fix"):
    shop.git("switch", "--quiet", "main")
    shop.git("merge", "--squash", branch)
    shop.git("commit", "--quiet", "--message", "Squash")


def dreamt(shop, *options):
    shop.json("dream", *options)
    return shop.marks()


def abandoned(shop):
    start(shop)
    event = shop.record(NEW)
    shop.commit("a.py", CODE)
    delete(shop)
    assert dreamt(shop) == {OLD: "", NEW: "fix"}
    return event


@pytest.mark.parametrize("records_first", [False, True])
@pytest.mark.parametrize("how", ["merge", "rebase", "squash"])
def test_merged_work_replaces_mains_entry_after_a_review_fix(team, shop, how, records_first):
    start(shop)
    if not records_first:
        shop.commit("a.py", CODE)
    event = shop.record(NEW)
    shop.commit("a.py", FIXED)
    shop.git("push", "--quiet", "origin", "fix")
    team.host.commit("b.py", "other = 1")
    team.merge("fix", how)
    team.host.commit("a.py", "rewritten = 1")
    delete(shop)
    assert dreamt(shop) == {OLD: "", NEW: "fix"} and not shop.questions()
    shop.git("fetch", "--quiet", "--prune")
    assert dreamt(shop) == {NEW: ""}
    assert any("the branch fix was merged: " in step["reason"] for step in shop.json("why", event)["history"])


def test_a_purge_leaves_no_value_in_the_reason_for_which_its_successor_replaced_mains_entry(shop):
    start(shop)
    first = shop.record(NEW)
    shop.json("dream")
    shop.record(THIRD)
    shop.commit("a.py", "PORT = 7500")
    shop.json("dream")
    squash(shop)
    assert dreamt(shop) == {THIRD: ""}
    shop.json("forget", first, "--purge")
    assert shop.marks() == {THIRD: ""} and not files_holding(shop.machine.root, " 7300")


def test_a_branch_with_no_commit_yet_is_open_until_its_commit_is_merged(shop):
    start(shop)
    event = shop.record(NEW)
    assert dreamt(shop) == {OLD: "", NEW: "fix"} and shop.briefed() == {NEW}
    assert shop.json("why", event)["branch_work"]["state"] == "open"
    shop.commit("a.py", CODE)
    shop.git("switch", "--quiet", "main")
    shop.git("merge", "--ff-only", "fix")
    assert dreamt(shop) == {NEW: ""}


def test_an_abandoned_branch_replaces_nothing_and_says_why(shop):
    event = abandoned(shop)
    work = shop.json("why", event)["branch_work"]
    assert work["state"] == "abandoned" and "is gone, and has none of the changes" in work["evidence"]
    assert f"abandoned: {work['evidence']}" in shop.machine.run("why", event).out
    assert len(shop.questions()) == 1


@pytest.mark.parametrize(("choice", "result"), [("merged", {NEW: ""}), ("dropped", {OLD: ""})])
@pytest.mark.parametrize("first_choice", ["merged", "dropped"])
def test_either_answer_can_be_undone_and_is_not_asked_again(team, shop, first_choice, choice, result):
    abandoned(shop)
    team.settle()
    (question,) = team.mini.questions()
    shop.json("answer", question["id"], first_choice)
    shop.json("undo")
    team.settle(*later(100))
    assert shop.marks() == {OLD: "", NEW: "fix"}
    assert [one["id"] for one in shop.json("review")] == [question["id"]]
    team.mini.json("answer", question["id"], choice)
    team.mini.json("sync")
    team.settle(*later(100))
    assert shop.marks() == result and shop.json("review") == []


def test_a_dropped_value_can_be_recorded_on_main_later(shop):
    abandoned(shop)
    shop.json("answer", shop.questions()[0]["id"], "dropped")
    shop.record(NEW, "--session", "later")
    assert dreamt(shop) == {NEW: ""}


def test_a_merge_that_was_undone_is_not_repeated(shop):
    start(shop)
    shop.commit("a.py", CODE)
    shop.record(NEW)
    shop.json("dream")
    squash(shop)
    assert dreamt(shop) == {NEW: ""}
    shop.json("undo")
    shop.record("Invoices are stored as PDF files.")
    assert dreamt(shop, *later(100)).items() >= {OLD: "", NEW: "fix"}.items()
    assert [question["type"] for question in shop.json("review")] == ["pair"]


@pytest.mark.parametrize("was_briefed", [False, True])
def test_a_value_that_changes_back_on_its_branch_stays(shop, was_briefed):
    start(shop)
    if was_briefed:
        shop.json("brief", "--session", "one")
    shop.commit("a.py", CODE)
    for text in (NEW, OLD):
        shop.record(text, "--session", "one")
        assert shop.briefed() == {text}
        shop.json("dream")
    squash(shop)
    assert dreamt(shop) == {OLD: ""}


def test_a_branch_adds_no_detail_to_mains_entry_until_it_is_merged(shop):
    more = "The API server listens on port 7100 behind the `nginx` proxy."
    start(shop)
    shop.commit("a.py", CODE)
    shop.record(more)
    assert dreamt(shop) == {OLD: "", more: "fix"}
    squash(shop)
    assert dreamt(shop) == {more: ""}


@pytest.mark.parametrize("dreams_between", [False, True])
def test_a_merged_branch_does_not_vouch_for_a_later_one_of_its_name(shop, dreams_between):
    start(shop)
    shop.commit("a.py", CODE)
    shop.record(NEW)
    squash(shop)
    delete(shop)
    if dreams_between:
        shop.json("dream")
    start(shop)
    shop.record(THIRD)
    assert dreamt(shop) == {NEW: "", THIRD: "fix"} and shop.briefed() == {THIRD}


def test_a_merged_branch_does_not_vouch_for_an_earlier_one_of_its_name(shop):
    abandoned(shop)
    start(shop)
    assert OLD in shop.briefed()
    shop.commit("b.py", "other = 1")
    shop.git("switch", "--quiet", "main")
    shop.git("merge", "--ff-only", "fix")
    assert dreamt(shop) == {OLD: "", NEW: "fix"}


def test_a_later_branch_of_the_same_name_does_not_settle_work_that_may_be_merged(shop, tmp_path):
    tree = shop.worktree(tmp_path / "tree", "-b", "fix")
    tree.record(NEW)
    tree.commit("a.py", CODE)
    squash(shop)
    shop.git("worktree", "remove", tree.folder)
    delete(shop)
    shutil.rmtree(shop.machine.home.local / local_layout.REFLOGS)
    start(shop)
    shop.record(THIRD)
    assert dreamt(shop) == {OLD: "", NEW: "fix", THIRD: "fix"} and shop.briefed() == {THIRD}
    (question,) = shop.questions()
    shop.json("answer", question["id"], "merged")
    assert dreamt(shop) == {NEW: "", THIRD: "fix"}


def test_many_branches_do_not_hide_mains_entry_from_the_one_that_is_merged(shop):
    for number in range(5):
        shop.git("switch", "--quiet", "--create", f"port-{number}", "main")
        shop.commit("a.py", f"PORT = 800{number}")
        shop.record(text := OLD.replace("7100", f"800{number}"))
    squash(shop, "port-4")
    assert [one for one, branch in dreamt(shop).items() if not branch] == [text]


def test_a_reset_ends_the_work_unless_its_changes_are_committed_again(shop):
    for text, file, mode in ((NEW, "a.py", "--soft"), (THIRD, "b.py", "--hard")):
        start(shop)
        shop.record(text)
        shop.commit(file, CODE)
        shop.git("reset", "--quiet", mode, "main")
        shop.commit(f"other-{file}", "other = 1")
        squash(shop)
        delete(shop)
        shop.json("dream")
    assert shop.marks() == {NEW: "", THIRD: "fix"} and len(shop.questions()) == 1


def test_what_a_branch_merged_earlier_does_not_vouch_for_its_later_work(shop):
    start(shop)
    shop.commit("big.py", "\n".join(f"line = {number}" for number in range(50)))
    squash(shop)
    shop.git("switch", "--quiet", "fix")
    shop.record(NEW)
    assert dreamt(shop) == {OLD: "", NEW: "fix"}
    shop.commit("a.py", CODE)
    assert dreamt(shop) == {OLD: "", NEW: "fix"}
    squash(shop)
    assert dreamt(shop) == {NEW: ""}


def test_the_branch_that_another_began_on_does_not_vouch_for_it(shop):
    start(shop, "first")
    shop.commit("b.py", "other = 1")
    start(shop)
    shop.record(NEW)
    squash(shop, "first")
    assert dreamt(shop) == {OLD: "", NEW: "fix"}


def test_a_renamed_branch_is_followed(shop):
    start(shop)
    shop.record(NEW)
    shop.git("branch", "--move", "port")
    shop.commit("a.py", CODE)
    assert dreamt(shop) == {OLD: "", NEW: "fix"} and not shop.questions()
    squash(shop, "port")
    assert dreamt(shop) == {NEW: ""}


def test_a_branch_that_is_long_idle_is_asked_about(shop):
    start(shop)
    shop.record(NEW)
    shop.json("dream", *later(29))
    assert not shop.questions()
    shop.json("dream", *later(31))
    assert "no new work for 30 days" in shop.questions()[0]["question"]


@pytest.mark.parametrize("is_merged", [False, True])
def test_a_detached_worktree_is_one_branch_from_start_to_end(shop, tmp_path, is_merged):
    tree = shop.worktree(tmp_path / "a1b2" / "shop", "--detach")
    tree.record(NEW)
    commit = tree.commit("a.py", CODE)
    name = dreamt(shop)[NEW]
    assert name.startswith("detached-") and tree.briefed() == {NEW} and OLD in shop.briefed()
    shop.git("worktree", "remove", tree.folder)
    if is_merged:
        squash(shop, commit)
    assert dreamt(shop) == ({NEW: ""} if is_merged else {OLD: "", NEW: name})
    assert len(shop.questions()) == (not is_merged)


def test_a_detached_worktree_that_gets_a_branch_is_followed(shop, tmp_path):
    tree = shop.worktree(tmp_path / "a1b2" / "shop", "--detach")
    tree.record(NEW)
    start(tree)
    tree.commit("a.py", CODE)
    squash(shop)
    assert dreamt(shop) == {NEW: ""}


def test_a_repository_is_found_after_its_only_known_worktree_is_removed(team, tmp_path):
    shop = team.laptop
    tree = shop.worktree(tmp_path / "tree", "-b", "fix")
    tree.commit("a.py", CODE)
    tree.record(NEW)
    shop.git("worktree", "remove", tree.folder)
    squash(shop)
    delete(shop)
    assert dreamt(shop) == {NEW: ""}


def test_a_machine_that_lacks_the_branch_neither_asks_nor_decides(team, shop):
    team.mini.record("Invoices are stored as PDF files.")
    start(shop)
    shop.commit("a.py", CODE)
    shop.record(NEW)
    shop.json("dream")
    shop.json("sync")
    team.mini.json("sync")
    start(team.mini)
    team.mini.commit("b.py", "other = 1")
    squash(team.mini)
    delete(team.mini)
    assert dreamt(team.mini, *later(60))[NEW] == "fix" and not team.mini.questions()

    shop.git("push", "--quiet", "origin", "fix")
    team.merge("fix", "merge")
    team.mini.git("fetch", "--quiet")
    assert dreamt(team.mini).keys() & {OLD, NEW} == {NEW}


def test_a_mark_that_a_person_typed_lasts_until_that_branch_is_merged(shop):
    file = "projects/shop/memory/project_facts.md"
    start(shop)
    shop.machine.write(file, shop.machine.read(file) + "- Carts live in Redis. (branch: fix)\n")
    assert dreamt(shop)["Carts live in Redis."] == "fix"
    shop.commit("a.py", CODE)
    squash(shop)
    assert dreamt(shop)["Carts live in Redis."] == ""


def edit(tree, file="a.py", text=CODE):
    (tree.folder / file).write_text(f"{text}\n")


@pytest.mark.parametrize("options", [["-b", "fix"], ["--detach"]])
@pytest.mark.parametrize("when", ["before the commit", "before an amendment", "after the merge"])
def test_a_squash_needs_no_question_though_the_worktree_is_removed_first(team, shop, tmp_path, options, when):
    tree = shop.worktree(tmp_path / "tree", *options)
    edit(tree)
    if when == "before an amendment":
        tree.commit("a.py", CODE)
    if when != "after the merge":
        tree.record(NEW)
    tree.commit("a.py", FIXED, *(["--amend"] if when == "before an amendment" else []))
    tree.git("push", "--quiet", "origin", "HEAD:refs/heads/fix")
    team.merge("fix", "squash")
    tree.git("fetch", "--quiet", "--prune")
    if when == "after the merge":
        tree.record(NEW)
    shop.git("worktree", "remove", tree.folder)
    if "fix" in options:
        delete(shop)
    assert dreamt(shop) == {NEW: ""}
    shop.record("Invoices are stored as PDF files.")
    shop.json("dream")
    assert not os.listdir(shop.machine.home.local / local_layout.REFLOGS)


@pytest.mark.parametrize("commits_first", [False, True])
def test_a_stashed_change_is_not_merged_with_the_rest_of_its_branch(team, shop, commits_first):
    team.mini.record("Invoices are stored as PDF files.")
    start(shop)
    if commits_first:
        shop.commit("b.py", "other = 1")
    edit(shop)
    shop.record(NEW)
    shop.git("stash", "--include-untracked")
    if not commits_first:
        shop.commit("b.py", "other = 1")
    shop.git("push", "--quiet", "origin", "fix")
    team.merge("fix", "merge")
    delete(shop)
    for tree in team.trees:
        tree.git("pull", "--quiet", "--prune")
    team.settle()
    assert shop.marks().items() >= {OLD: "", NEW: "fix"}.items() and len(shop.questions()) == 1


def test_a_file_that_was_left_out_of_the_commit_does_not_hold_up_its_merge(shop):
    start(shop)
    shop.commit("a.py", CODE)
    edit(shop, "scratch.txt")
    os.utime(shop.folder / "scratch.txt", (0, 0))
    shop.record(NEW)
    squash(shop)
    assert dreamt(shop) == {NEW: ""}


def test_a_change_that_its_branch_reverted_is_not_merged(shop):
    start(shop)
    shop.commit("a.py", CODE)
    shop.record(NEW)
    shop.git("revert", "--no-edit", "HEAD")
    shop.commit("b.py", "other = 1")
    squash(shop)
    delete(shop)
    assert dreamt(shop) == {OLD: "", NEW: "fix"} and len(shop.questions()) == 1


def test_a_stacked_branch_is_merged_only_by_its_own_pull_request(shop):
    start(shop, "first")
    shop.commit("big.py", "\n".join(f"line = {number}" for number in range(50)))
    start(shop)
    shop.commit("a.py", CODE)
    shop.record(NEW)
    squash(shop, "first")
    assert dreamt(shop) == {OLD: "", NEW: "fix"}


def test_a_stacked_branch_is_followed_through_its_rebase(shop):
    start(shop, "first")
    shop.commit("big.py", "\n".join(f"line = {number}" for number in range(50)))
    start(shop)
    shop.commit("a.py", CODE)
    shop.record(NEW)
    shop.git("rebase", "--quiet", "--onto", "main", "first")
    squash(shop)
    assert dreamt(shop) == {NEW: ""}


@pytest.mark.parametrize("side", ["local", "remote"])
def test_a_partly_merged_branch_is_asked_about_once_either_side_deletes_it(team, shop, side):
    start(shop)
    shop.commit("a.py", CODE)
    shop.record(NEW)
    shop.git("push", "--quiet", "--set-upstream", "origin", "fix")
    team.merge("fix", "squash", ("a.py", FIXED))
    shop.git("fetch", "--quiet", *(["--prune"] if side == "remote" else []))
    if side == "local":
        delete(shop)
    assert dreamt(shop) == {OLD: "", NEW: "fix"} and len(shop.questions()) == 1


def test_entries_from_several_commits_of_a_removed_worktree_share_a_question(shop, tmp_path):
    tree = shop.worktree(tmp_path / "tree", "-b", "fix")
    for file, text in (("a.py", NEW), ("b.py", "Carts live in Redis.")):
        tree.commit(file, CODE)
        tree.record(text)
    shop.git("worktree", "remove", tree.folder)
    delete(shop)
    shop.json("dream")
    assert [len(question["entries"]) for question in shop.questions()] == [2]


@pytest.mark.parametrize("date", ["2001-01-01T00:00:00Z", "2091-01-01T00:00:00Z"])
def test_false_commit_dates_do_not_hide_a_merge(shop, monkeypatch, date):
    monkeypatch.setenv("GIT_COMMITTER_DATE", date)
    start(shop)
    shop.record(NEW)
    shop.commit("a.py", CODE)
    assert dreamt(shop) == {OLD: "", NEW: "fix"} and not shop.questions()
    squash(shop)
    assert dreamt(shop) == {NEW: ""}


def test_a_branch_with_no_reflog_is_open_while_it_exists(shop):
    shop.git("config", "core.logAllRefUpdates", "false")
    shutil.rmtree(shop.folder / ".git" / "logs")
    start(shop)
    shop.record(NEW)
    assert dreamt(shop) == {OLD: "", NEW: "fix"} and not shop.questions()


@pytest.mark.parametrize("choices", [("merged", "dropped"), ("dropped", "merged")])
def test_opposite_answers_on_two_machines_leave_mains_entry(team, shop, choices):
    abandoned(shop)
    team.settle()
    for tree, choice in zip(team.trees, choices, strict=True):
        tree.json("answer", tree.questions()[0]["id"], choice)
    team.settle()
    team.settle()
    assert shop.marks() == team.mini.marks() == {OLD: ""}


def test_work_on_develop_is_told_how_to_name_the_default_branch(shop):
    def warning():
        with chdir(shop.folder):
            return shop.machine.run("remember", NEW).err

    start(shop, "develop")
    assert "git config dreamfold.defaultBranch" in warning()
    shop.git("config", "dreamfold.defaultBranch", "main")
    assert not warning()
