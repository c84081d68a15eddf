"""Random git histories on two machines. Set TEST_BRANCH_SEEDS to play more of them."""

import os
import random
from dataclasses import dataclass

import pytest
from branches.team import Tree
from dreamfold.memory import clock

TOPICS = ("The API server listens on port {}.", "Invoices are kept for {} days.", "A cart holds {} items.")
FIRST = 1000


@dataclass(eq=False)
class Work:
    number: int
    clone: Tree
    tree: Tree
    branch: str
    """Empty for a detached HEAD."""
    state: str = "open"
    text: str = ""
    is_committed: bool = False
    is_plain_to_see: bool = False
    """Merged with no change that its machine has not seen."""

    @property
    def file(self):
        return f"work-{self.number}"


class Play:
    def __init__(self, team, folder, seed):
        self.team, self.folder, self.random = team, folder, random.Random(seed)
        self.works = []
        for topic in TOPICS:
            team.laptop.record(topic.format(FIRST))
        team.settle()
        team.mini.record("Refunds go through the billing service.")

    def step(self):
        unfinished = [work for work in self.works if work.state == "open"]
        choice = self.random.random()
        if choice < 0.15 or not unfinished:
            self.start(self.random.choice(self.team.trees))
        elif choice < 0.7:
            work = self.random.choice(unfinished)
            if work.text:
                self.random.choice([self.commit, self.rebase, self.merge, self.merge, self.abandon])(work)
            else:
                self.random.choice([self.record, self.record, self.commit])(work)
        elif choice < 0.8:
            self.fetch(self.random.choice(self.team.trees))
        else:
            tree = self.random.choice(self.team.trees)
            tree.json(self.random.choice(["dream", "dream", "sync"]))
            self.check(tree)

    def start(self, clone):
        number, branch = FIRST + 1 + len(self.works), self.random.choice(["fix", "fix", "new/cart", ""])
        if branch and clone.git("branch", "--list", branch):
            return
        if clone.git("branch", "--show-current") == "main" and self.random.random() < 0.4 and branch:
            clone.git("switch", "--quiet", "--create", branch)
            tree = clone
        else:
            folder = self.folder / f"tree-{number}" / "shop"
            tree = clone.worktree(folder, *(["-b", branch] if branch else ["--detach"]))
        self.works.append(Work(number, clone, tree, branch))

    def record(self, work):
        work.text = self.random.choice(TOPICS).format(work.number)
        if not work.is_committed:
            (work.tree.folder / work.file).write_text("uncommitted\n")
        work.tree.record(work.text)

    def commit(self, work):
        options = ["--amend"] if work.is_committed and self.random.random() < 0.3 else []
        work.tree.commit(work.file, f"value = {work.number}\nnote = {self.random.random()}", *options)
        work.is_committed = True

    def rebase(self, work):
        self.fetch(work.clone)
        work.tree.git("rebase", "--quiet", "origin/main")

    def merge(self, work):
        if not work.is_committed:
            self.commit(work)
        name = work.branch or f"pull-{work.number}"
        work.tree.git("push", "--quiet", "--force", "origin", f"HEAD:refs/heads/{name}")
        how = self.random.choice(["merge", "rebase", "squash", "squash"])
        fix = (work.file, f"value = {work.number}\nreviewed") if self.random.random() < 0.3 else None
        self.team.merge(name, how, fix)
        work.state = "merged"
        if work.tree is work.clone or self.random.random() < 0.7:
            self.remove(work)
        work.is_plain_to_see = not fix

    def abandon(self, work):
        work.state = "abandoned"
        if work.tree is work.clone or self.random.random() < 0.8:
            self.remove(work)

    def remove(self, work):
        if work.tree is work.clone:
            work.tree.git("clean", "--quiet", "--force")
            work.tree.git("switch", "--quiet", "main")
        else:
            work.clone.git("worktree", "remove", "--force", work.tree.folder)
        if work.branch:
            work.clone.git("branch", "--quiet", "-D", work.branch)

    def fetch(self, clone):
        clone.git("fetch", "--quiet", *self.random.choice([[], ["--prune"]]))
        if self.random.random() < 0.7:
            is_on_main = clone.git("branch", "--show-current") == "main"
            clone.git(*(["merge", "origin/main"] if is_on_main else ["branch", "-f", "main", "origin/main"]))

    def check(self, tree, *, is_late=False):
        """Returns the texts that a question asks about."""
        marks = tree.marks()
        merged = {work.text for work in self.works if work.state == "merged"}
        for topic in TOPICS:
            on_main = {text for text, branch in marks.items() if not branch and text[:9] == topic[:9]}
            assert on_main and on_main <= {topic.format(FIRST), *merged}
        asked = [entry["text"] for question in tree.questions() for entry in question["entries"]]
        assert len(asked) == len(set(asked))
        assert is_late or not any(work.text in asked for work in self.works if work.state == "open")
        return asked

    def finish(self):
        team, late = self.team, ("--now", clock.shift(clock.now(), days=40))
        for tree in team.trees:
            self.fetch(tree)
        team.settle()
        marks = team.laptop.marks()
        assert not any(marks.get(work.text) for work in self.works if work.is_plain_to_see)
        team.settle(*late)
        marked = {text for text, branch in team.laptop.marks().items() if branch}
        assert set(self.check(team.laptop, is_late=True)) == marked

        states = {work.text: work.state for work in self.works}
        for question in team.mini.questions():
            is_merged = all(states[entry["text"]] == "merged" for entry in question["entries"])
            team.mini.json("answer", question["id"], "merged" if is_merged else "dropped")
        team.settle(*late)
        for tree in team.trees:
            assert self.check(tree, is_late=True) == []
        # Two values of one topic stay only with a question about them.
        marks = team.laptop.marks()
        in_doubt = {entry["text"] for one in team.laptop.json("review") for entry in one["entries"]}
        for topic in TOPICS:
            values = {text for text, branch in marks.items() if not branch and text[:9] == topic[:9]}
            assert len(values) == 1 or values <= in_doubt


@pytest.mark.parametrize("seed", range(int(os.environ.get("TEST_BRANCH_SEEDS", "4"))))
def test_only_merged_work_replaces_an_entry_and_the_rest_is_asked_about_once(team, tmp_path, seed):
    play = Play(team, tmp_path, seed)
    for _ in range(45):
        play.step()
    play.finish()
