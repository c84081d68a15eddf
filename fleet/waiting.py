"""What waits for an agent, for its brief. It takes no lock, touches no network, and never raises."""

import shlex

from ..memory import clock
from ..memory.errors import DreamfoldError
from ..memory.files import list_folder
from ..memory.home import Home
from ..memory.wording import count, shorten
from .names import is_name
from .store import fleet_name, fleet_url

_SHOWN, _MOST_READ = 3, 50


def waiting_lines(home: Home, project: str, agent: str) -> list[str]:
    """A few single lines: what waits, and the command that reads it."""
    if not is_name(agent):
        return []
    options = f"--project {shlex.quote(project)} --agent {agent}"
    try:
        if fleet_url(home):
            return [f"Messages wait on the fleet server, if there are any: `dreamfold fleet inbox {options}`"]
        kept = fleet_name(home, project)
        return _messages(home, kept, agent, options) + _tasks(home, kept, options)
    except (OSError, ValueError, DreamfoldError):
        return []


def _messages(home: Home, project: str, agent: str, options: str) -> list[str]:
    inbox = home.path(f"projects/{project}") / "agents" / agent / "inbox"
    names = [name for name in list_folder(inbox) if name.endswith((".yaml", ".yml"))]
    if not names:
        return []
    from .file_store import letter_bytes
    from .messages import Message, read_message

    now, messages, unreadable = clock.now(), [], 0
    for name in names[-_MOST_READ:]:
        try:
            message = read_message(letter_bytes(inbox / name) if (inbox / name).is_file() else b"")
        except (OSError, DreamfoldError):
            unreadable += 1
        else:
            messages += [] if message.has_expired(now) else [message]
    total = len(messages) + len(names[:-_MOST_READ])
    counts = [count(n, noun) for n, noun in ((total, "message"), (unreadable, "malformed file")) if n]
    if not counts:
        return []
    return [
        f"{' and '.join(counts)} in your inbox: `dreamfold fleet inbox {options}`",
        *(
            f'{message.priority} {message.type} from {message.sender}: "{shorten(message.subject, 80)}"'
            for message in sorted(messages, key=Message.urgency)[:_SHOWN]
        ),
    ]


def _tasks(home: Home, project: str, options: str) -> list[str]:
    queues = home.path(f"projects/{project}") / "fleet" / "queues"
    total = sum(len(list_folder(queues / queue)) for queue in list_folder(queues))
    return [f"{count(total, 'open task')}: `dreamfold fleet task list {options}`"] if total else []
