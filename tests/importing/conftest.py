from textwrap import dedent

import pytest
from dreamfold.jobs.importing import import_path
from dreamfold.memory.home import Home
from support import git


@pytest.fixture
def dry_run(tmp_path):
    """A function that writes a file with the given content, and imports it as a dry run."""
    (tmp_path / "bare" / ".dreamfold").mkdir(parents=True)

    def imported(content, name="CLAUDE.md", **options):
        file = tmp_path / "notes" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())
        return import_path(Home(tmp_path / "bare"), file, "shop", dry_run=True, **options)

    return imported


@pytest.fixture
def read(dry_run):
    return lambda *arguments: dry_run(*arguments).added


@pytest.fixture
def shop(tmp_path):
    folder = tmp_path / "my.work" / "web-shop"
    folder.mkdir(parents=True)
    git(folder, "init", "--quiet")
    return folder
