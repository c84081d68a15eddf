"""Commands that errors and warnings recommend. The web page shows a button for each `Remedy`."""

from typing import NamedTuple, Self


def command(template: str, *values: object) -> str:
    """A command as a message shows it. Each `{}` becomes a value, quoted so that a shell reads one word."""
    import shlex

    return f"`dreamfold {template.format(*(shlex.quote(str(value)) for value in values))}`"


class Remedy(NamedTuple):
    action: str
    """The name by which the web page chooses the button to show."""
    command: str
    target: str = ""
    """The id of the entry that it acts on."""
    values: tuple[str, ...] = ()
    """One for each `{}` in the command."""

    def __str__(self) -> str:
        return command(self.command, *self.values)


DREAM = Remedy("dream", "dream")
SYNC = Remedy("sync", "sync")
DOCTOR = Remedy("doctor", "doctor")
CHECK = Remedy("check", "check")
REVIEW = Remedy("review", "review")
INIT = Remedy("setup", "init")
SETUP = Remedy("setup", "setup")
CHANGE_REMOTE = Remedy("remote", "init --remote URL")
INSTALL_JOB = Remedy("schedule", "schedule install")
RUN_JOB = Remedy("run-job", "schedule run --once")
JOB_STATUS = Remedy("job-status", "schedule status")
LIST_ALL = Remedy("list", "list --all")
LIST_RUNS = Remedy("runs", "report --all")


class Hint(str):
    """Text that lists the remedies in it: `Hint("run ", DREAM, " first")`.

    It is a `str`, so it serves as any hint or warning. To extend one, write `Hint(hint, "more")`: other
    string operations return a plain `str`, for which the web page shows no buttons.
    """

    remedies: tuple[Remedy, ...]

    def __new__(cls, *parts: str | Remedy) -> Self:
        hint = super().__new__(cls, "".join(map(str, parts)))
        hint.remedies = tuple(remedy for part in parts for remedy in remedies_in(part))
        return hint


def remedies_in(text: str | Remedy) -> tuple[Remedy, ...]:
    if isinstance(text, Remedy):
        return (text,)
    return text.remedies if isinstance(text, Hint) else ()


def stored_hint(text: str) -> Hint:
    """Restore the remedies of a hint that a failed dream, sync or daily job stored as plain text."""
    hint = Hint(text)
    stored = (DREAM, SYNC, DOCTOR, INIT, SETUP, CHANGE_REMOTE)
    hint.remedies = tuple(one for one in stored if str(one) in text)
    return hint
