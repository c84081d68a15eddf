"""The failures that a user is told about: what happened, what to do, and the exit code."""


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
