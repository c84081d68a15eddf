"""What an agent may do without asking its user: which commands, and where its sandbox may write.

None of these commands writes outside the home or changes a person's entry.
"""

import os
from pathlib import Path

from ...memory import local_layout
from ...memory.errors import InputError
from ...memory.home import Home
from ...memory.runtimes import detect_runtime, folder_from

RECORDING_COMMANDS = ("remember", "wrap-up", "relate")
LEDGER_COMMANDS = ("answer", "check", "worksheet")
"""They need more of the home than a sandbox may write, so runtimes are told to run them outside it."""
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
"""`decide`, `edit`, `forget`, `promote`, `undo`, `setup`, servers and the rest stay the user's."""
ASKED = "DREAMFOLD_ASKED"


def writable_folders(home: Home) -> list[Path]:
    """What recording and mail need, the most needed first: Gemini's macOS sandbox takes only five.

    The daily job runs outside any sandbox, and obeys the home's settings and its git directory. So a sandbox
    gets neither those nor a folder above them.
    """
    local = [home.local / name for name in (local_layout.SESSIONS, local_layout.VERDICTS, local_layout.FLEET)]
    return [home.root / "projects", home.root / "org-memory" / "events", *local]


def config_folder() -> Path:
    """Where we keep what belongs to this user rather than to a home."""
    return folder_from("XDG_CONFIG_HOME", Path.home() / ".config") / "dreamfold"


def receipt_path() -> Path:
    return config_folder() / "setup.json"


def refuse_unasked(command: str, home: Home, *, writes_file: bool = False) -> None:
    """Refuse an agent the options with which an allowed command would write outside the home.

    An allow-list sees only how a command begins. For the same reason none of them lets a command through
    that begins with a variable, so with `ASKED` there the runtime has asked its user.
    """
    if command == "brief" and writes_file:
        action = "write the brief to a file"
    elif command in (*RECORDING_COMMANDS, *LEDGER_COMMANDS, "fleet") and _is_other_home(home):
        action = f"write to {home.root}, which is not the home that `dreamfold setup` connected"
    else:
        return
    if not os.environ.get(ASKED) and detect_runtime():
        raise InputError(
            f"an agent needs its user's consent to {action}",
            f"if the user wants it, put `{ASKED}=1` before the command, and the runtime will ask them",
        )


def _is_other_home(home: Home) -> bool:
    return receipt_path().exists() and home.root.resolve() != Home().root.resolve()
