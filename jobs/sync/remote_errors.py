"""The ways in which git and a remote fail, told apart by what git says."""

import re

from ...memory.errors import DreamfoldError, InputError
from ...memory.secrets import mask

# The words of curl, ssh and the C library on Linux and macOS. Git runs in the C locale.
_NO_CONNECTION = re.compile(
    r"could not resolve (host|proxy)|unable to look up|name resolution|network is (unreachable|down)"
    r"|no route to host|host is down|(failed|unable|could ?n.t|could not) (to )?connect|connect to host",
    re.IGNORECASE,
)
_OTHER_HASH = re.compile(r"mismatched algorithms|this repository's (hash algorithm|object format)")
_PROMPTS = {
    "terminal prompts disabled|Authentication failed": (
        "it asks for a password, and sync never prompts; set up an ssh key or a git credential helper"
    ),
    r"Permission denied \(": (
        "ssh was refused, and sync never prompts for a password; set up a key that works without one"
    ),
    "Host key verification failed": (
        "ssh does not know that host's key, and sync never prompts; connect once with ssh to check it"
    ),
}
_FILLER = ("hint:", "To ", "Please make", "and the")


class GitError(DreamfoldError):
    """Git failed, and the message is what it said."""


class OfflineError(GitError):
    """The remote's host could not be found or connected to."""


class GitTimeoutError(GitError):
    """The remote did not answer in time."""


class OtherHashError(GitError):
    """One side names its objects by SHA-1, and the other by SHA-256."""


class CodeRemoteError(InputError):
    """The remote holds someone's other work, and nothing was pushed to it."""


def error_from(said: str) -> GitError:
    """The error for what a failed git command wrote."""
    for pattern, advice in _PROMPTS.items():
        if re.search(pattern, said):
            return GitError(advice)
    lines = [line.strip().removeprefix("fatal: ") for line in said.splitlines()]
    message = mask("; ".join([line for line in lines if line and not line.startswith(_FILLER)][:3]))
    # A hook on the server may say anything, and that it spoke shows that there is a connection.
    own = "\n".join(line for line in lines if not line.startswith("remote:"))
    if _OTHER_HASH.search(own):
        return OtherHashError(message)
    return OfflineError(message) if _NO_CONNECTION.search(own) else GitError(message)
