"""A project with a real git history, and a home that knows it."""

import time

import pytest
from support import git


class Project:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / ".git").exists():
            self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *arguments):
        return git(self.folder, *arguments).strip()

    def commit(self, files, *, days_ago=0):
        """Write files, or delete those given as None. Returns the commit."""
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if content is None else path.write_text(content)
        self.git("add", "--all")
        with pytest.MonkeyPatch.context() as patch:
            for who in ("AUTHOR", "COMMITTER"):
                patch.setenv(f"GIT_{who}_DATE", f"{int(time.time() - days_ago * 86_400)} +0000")
            self.git("commit", "--quiet", "--allow-empty", "--message", "Change")
        return self.git("rev-parse", "HEAD")

    def clone(self, folder, *options):
        git(self.folder, "clone", "--quiet", *options, self.folder.as_uri(), folder)
        return Project(folder)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    project = Project(tmp_path / "shop")
    project.git("remote", "add", "origin", "https://example.com/acme/shop.git")
    project.commit({"README.md": "A shop.\n"}, days_ago=100)
    monkeypatch.chdir(project.folder)
    return project
