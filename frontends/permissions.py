"""What an agent may do without asking its user: which commands it may run, and where it may write.

None of these commands writes outside the home or changes a person's entry.
"""

import os
from pathlib import Path

from ..memory import local_layout
from ..memory.errors import InputError
from ..memory.home import Home
from ..memory.runtimes import detect_runtime, folder_from

RECORDING_COMMANDS = ("remember", "wrap-up", "relate")
LEDGER_COMMANDS = ("answer", "check", "worksheet")
"""These write more of the home than a sandbox allows, so runtimes run them outside the sandbox."""
READING_COMMANDS = ("search", "recall", "told", "brief", "list", "why", "review", "report", "status")
FLEET_COMMANDS = (
    *("send", "inbox", "show", "ack", "reply", "wait", "handoff", "review", "task"),
    *("lock", "segment", "topic", "register", "agents", "audit", "status"),
)
SAFE_COMMANDS = (
    *RECORDING_COMMANDS,
    *LEDGER_COMMANDS,
    *READING_COMMANDS,
    *(f"fleet {command}" for command in FLEET_COMMANDS),
)
"""All other commands, such as `decide`, `edit`, `forget` and `setup`, need the user's approval."""
ASKED = "DREAMFOLD_ASKED"


def writable_folders(home: Home) -> list[Path]:
    """Return the folders that a sandbox may write, most important first (Gemini on macOS takes only five).

    They must not include the home's settings or git directory. Those control the daily job, which runs
    outside any sandbox, so an agent could use them to escape.
    """
    local = [home.local / name for name in (local_layout.SESSIONS, local_layout.VERDICTS, local_layout.FLEET)]
    return [home.root / "projects", home.root / "org-memory" / "events", *local]


def config_folder() -> Path:
    """Return the folder for our files that belong to the user rather than to one home."""
    return folder_from("XDG_CONFIG_HOME", Path.home() / ".config") / "dreamfold"


def receipt_path() -> Path:
    return config_folder() / "setup.json"


def refuse_unasked(command: str, home: Home, *, writes_file: bool = False) -> None:
    """Raise an error if an agent uses an allowed command to write outside the home.

    Allow-lists match only the start of a command, so they cannot check its options. A command that starts
    with `DREAMFOLD_ASKED=1` matches no allow-list, so the user has approved it, and it may run.
    """
    if command == "brief" and writes_file:
        require_consent("write the brief to a file")
    elif command in (*RECORDING_COMMANDS, *LEDGER_COMMANDS, "fleet") and _is_other_home(home):
        require_consent(f"write to {home.root}, which is not the home that `dreamfold setup` connected")


def require_consent(action: str) -> None:
    """Raise an error if an agent runs this command, unless its runtime has asked the user."""
    if not os.environ.get(ASKED) and detect_runtime():
        raise InputError(
            f"an agent needs its user's consent to {action}",
            f"if the user wants it, put `{ASKED}=1` before the command, and the runtime will ask them",
        )


def _is_other_home(home: Home) -> bool:
    return receipt_path().exists() and home.root.resolve() != Home().root.resolve()
