"""Keeps the memory out of a repository of code, whose address is easily given by mistake."""

import re
from collections.abc import Iterable
from pathlib import Path

from ...memory import local_files
from ...memory.files import read_file, write_file
from ...memory.home import Home
from ...memory.secrets import mask
from ...memory.wording import count
from .remote_errors import CodeRemoteError

# What a git host puts into a new repository, and what other tools keep in a home.
_NOBODYS_WORK = re.compile(
    r"(readme|licen[cs]e|copying|unlicense)([.-]\w+)*|\.[^/]+|(org-memory|ledger)/.+"
    r"|projects/[^/]+/((memory|events|agents)/.+|workspace\.json|\.[^/]+)",
    re.IGNORECASE,
)


def insist(home: Home, url: str) -> None:
    """Note that a person wants this remote, whatever it holds."""
    write_file(_note(home), url.encode())


def refuse_code(home: Home, paths: Iterable[str]) -> None:
    """Raise if these files of the home's remote are someone's work, unless a person has insisted."""
    url = home.settings.remote
    if read_file(_note(home)) == url.encode():
        return
    if work := [path for path in paths if not _NOBODYS_WORK.fullmatch(path)]:
        raise CodeRemoteError(
            f'the remote "{mask(url)}" holds code or other work ({count(len(work), "file")}, such as '
            f"{work[0]!r}), so nothing was sent to it",
            "give the memory an empty private repository; or, to commit it to this one's default branch "
            "for all its readers to see, run `dreamfold init --remote URL --force`",
        )


def _note(home: Home) -> Path:
    return home.local / local_files.FORCED_REMOTE
