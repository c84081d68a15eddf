"""The failures that a user is told about: what happened, what to do, and the exit code."""

import errno


class DreamfoldError(Exception):
    """The work could not be done."""

    exit_code = 1

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class InputError(DreamfoldError):
    """The request itself is wrong, and nothing was changed."""

    exit_code = 2


class ConflictError(DreamfoldError):
    """Something changed after the caller read it, and nothing was overwritten."""


_SYSTEM_HINTS = {
    errno.ENOSPC: "free some disk space and try again; nothing was lost",
    errno.EROFS: "the home is read-only here; use the MCP tools, or allow writing with `dreamfold setup`",
    errno.EACCES: "check the permissions; `dreamfold setup` lets sandboxed agents record",
}


def details(cause: object) -> str:
    """Another program's or library's words, to append to a plain message. The web page folds them away."""
    text = f"{type(cause).__name__}: {cause}" if isinstance(cause, Exception) else str(cause)
    quoted = " ".join(text.replace('"', "'").split())
    return quoted and f' (details: "{quoted}")'


def split_details(message: str) -> tuple[str, list[str]]:
    """Return the message without what `details` added, and those parts. The last may have been cut short."""
    import re

    parts = re.split(r' ?\(details: "([^"]*)(?:"\)?)?', message)
    return "".join(parts[::2]), parts[1::2]


def as_failure(error: Exception) -> DreamfoldError:
    """Describe any exception for a user."""
    if isinstance(error, DreamfoldError):
        return error
    if isinstance(error, OSError):
        cause = error.strerror or str(error)
        hint = _SYSTEM_HINTS.get(error.errno or 0, "check the disk's free space and permissions")
        return DreamfoldError(f"{error.filename}: {cause}" if error.filename else cause, hint)
    return DreamfoldError(
        f"something unexpected went wrong{details(error)}",
        "this is a bug; to report it, get a traceback with `DREAMFOLD_DEBUG=1 dreamfold ...`",
    )
