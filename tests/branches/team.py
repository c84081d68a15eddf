"""Plays git's side of a test: working trees, and a host that merges pull requests."""

from contextlib import chdir

from support import git


class Tree:
    """A working tree, and the home of the machine that it is on."""

    def __init__(self, folder, machine=None):
        self.folder, self.machine = folder, machine

    def git(self, *arguments):
        return git(self.folder, *arguments).strip()

    def commit(self, file, text, *options):
        (self.folder / file).write_text(f"{text}\n")
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", f"Change {file}", *options)
        return self.git("rev-parse", "HEAD")

    def worktree(self, folder, *options):
        self.git("worktree", "add", "--quiet", *options, folder, "main")
        return Tree(folder, self.machine)

    def json(self, *arguments):
        with chdir(self.folder):
            return self.machine.json(*arguments)

    def record(self, text, *options):
        return self.json("remember", text, *options)["events"][0]["id"]

    def marks(self):
        """The branch of each active entry, by its text."""
        return {entry["text"]: entry.get("branch", "") for entry in self.json("list")}

    def briefed(self):
        return {entry["text"] for entry in self.json("brief")["entries"]}

    def questions(self):
        return [question for question in self.json("review") if question["type"] == "branch"]


class Team:
    def __init__(self, folder, *machines):
        self.host = Tree(folder / "host" / "shop")
        git(folder, "init", "--quiet", "--initial-branch=main", self.host.folder)
        self.host.commit("README", "A shop.")
        self.trees = []
        for machine in machines:
            tree = Tree(folder / f"on-{machine.root.name}" / "shop", machine)
            git(folder, "clone", "--quiet", self.host.folder, tree.folder)
            self.trees.append(tree)
        self.laptop, self.mini = self.trees

    def merge(self, branch, how, fix=None):
        """Merge a pushed branch on the host, and delete it there. `fix` is a reviewer's (file, text)."""
        host = self.host
        if fix:
            host.git("switch", "--quiet", branch)
            host.commit(*fix)
            host.git("switch", "--quiet", "main")
        if how == "rebase":
            host.git("rebase", "--quiet", "main", branch)
            host.git("switch", "--quiet", "main")
        host.git("merge", {"merge": "--no-ff", "rebase": "--ff-only", "squash": "--squash"}[how], branch)
        if how == "squash":
            host.git("commit", "--quiet", "--message", f"Squash {branch}")
        host.git("branch", "--quiet", "-D", branch)

    def settle(self, *options):
        """Dream and sync on both machines, until each has seen what the other did."""
        for tree in (*self.trees, self.laptop):
            tree.json("sync")
            tree.json("dream", *options)
            tree.json("sync")
