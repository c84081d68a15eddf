"""Summarises an agent's waiting mail and tasks for its brief and its prompts.

Hooks call it, so it takes no lock, uses no network and never raises. It imports the message parser only
when there is a message to report.
"""

from contextlib import suppress
from pathlib import Path

from ..memory import local_layout
from ..memory.errors import DreamfoldError
from ..memory.files import list_folder, read_file, write_file
from ..memory.home import Home
from ..memory.projects.names import read_names
from ..memory.remedies import command
from ..memory.wording import count, shorten
from .names import SYSTEM, address, agent_name, fleet_session_file, is_name, tag_of
from .storage import fleet_name, fleet_url

_SHOWN, _MOST_READ = 3, 50


def waiting_lines(home: Home, project: str, agent: str, session: str | None = None) -> list[str]:
    """Return lines about waiting mail and tasks, with the commands to read them. Marks the mail as seen."""
    with suppress(OSError, ValueError, DreamfoldError):
        tag = tag_of(session)
        if not is_name(agent := agent_name(home, tag, agent)):
            return []
        lines = [f"Tell the user: {note}" for name, note in unclaimed_notes(home) if name == project]
        if fleet_url(home):
            return [*lines, f"Check the fleet server for messages: {_command('inbox', project, agent)}"]
        folder = home.path(f"projects/{fleet_name(home, project)}")
        queues = folder / "fleet" / "queues"
        tasks = sum(len(list_folder(queues / queue)) for queue in list_folder(queues) if is_name(queue))
        lines += _mail_lines(home, folder, project, agent, tag, only_new=False)
        if tasks:
            lines.append(f"{count(tasks, 'open task')}: {_command('task list', project, agent)}")
        return lines
    return []


def new_mail(home: Home, project: str, agent: str, session: str) -> list[str]:
    """Return lines about messages that this session has not seen. Empty if the fleet is on a server."""
    with suppress(OSError, ValueError, DreamfoldError):
        tag = tag_of(session)
        if tag and not fleet_url(home) and is_name(agent := agent_name(home, tag, agent)):
            folder = home.root / "projects" / fleet_name(home, project)
            return _mail_lines(home, folder, project, agent, tag, only_new=True)
    return []


def unclaimed_folder(home: Home) -> Path:
    return home.local / local_layout.FLEET / "unclaimed"


def unclaimed_notes(home: Home) -> list[tuple[str, str]]:
    """Return each project whose urgent tasks were unclaimed at the last sweep, with a line about them."""
    folder = unclaimed_folder(home)
    notes = ((name, read_file(folder / name)) for name in list_folder(folder))
    return [(read_names(home).current(name), note.decode(errors="replace")) for name, note in notes if note]


def _mail_lines(home: Home, folder: Path, project: str, agent: str, tag: str, *, only_new: bool) -> list[str]:
    inbox = folder / "agents" / agent / "inbox"
    present = {name for name in list_folder(inbox) if name.endswith((".yaml", ".yml"))}
    if not present:
        return []
    seen_file = fleet_session_file(home, tag, f"told-{tag_of(str(inbox))}")
    seen = (read_file(seen_file) or b"").decode(errors="surrogateescape").split("\n") if only_new else []
    if not (names := sorted(present.difference(seen))):
        return []
    summaries, waiting, unreadable, reserved = _read(inbox, names, address(agent, tag), only_new)
    try:
        if tag:
            write_file(
                seen_file, "\n".join(present - reserved).encode(errors="surrogateescape"), durable=False
            )
    except OSError:
        if only_new:
            # The messages cannot be marked as seen. Report none, or every prompt would repeat them.
            return []
    totals = (
        (waiting, "new message" if only_new else "message"),
        (0 if only_new else unreadable, "malformed file"),
    )
    counted = " and ".join(count(number, noun) for number, noun in totals if number)
    if not counted:
        return []
    return [f"{counted} in your inbox: {_command('inbox', project, agent)}", *summaries[:_SHOWN]]


def _read(inbox: Path, names: list[str], party: str, is_news: bool) -> tuple[list[str], int, int, set[str]]:
    """Return summaries, the numbers of messages and of unreadable files, and the files reserved for others.

    Old mail is left out. So is the notice that work has ended well, unless it `is_news` to an open session.
    """
    from ..memory import clock
    from .message_format import OLD_DAYS, Message, read_message
    from .storage.file_store import letter_bytes

    now, messages, unreadable, reserved = clock.now(), [], 0, set()
    # A file's name has its day and its sender. The fleet's own notices must not crowd out agents' mail.
    since, notice = clock.to_day(clock.shift(now, days=-OLD_DAYS)).replace("-", ""), f"_{SYSTEM}_"
    names = sorted(names, key=lambda name: notice not in name)
    unread = sum(name > since and notice not in name for name in names[:-_MOST_READ])
    for name in names[-_MOST_READ:]:
        try:
            message = read_message(letter_bytes(inbox / name) if (inbox / name).is_file() else b"")
        except (OSError, DreamfoldError):
            unreadable += 1
            continue
        is_receipt = (message.sender, message.priority) == (SYSTEM, "P3")
        is_over = message.is_old(now) or (is_receipt and not is_news)
        if message.is_reserved(party, now):
            reserved.add(name)
        elif not (is_over or message.has_expired(now) or message.is_own_request(party)):
            messages.append(message)
    lines = [
        f'{message.priority} {message.type} from {message.origin}: "{shorten(message.subject, 80)}"'
        for message in sorted(messages, key=Message.urgency)
    ]
    return lines, len(lines) + unread, unreadable, reserved


def _command(action: str, project: str, agent: str) -> str:
    return command("fleet " + action + " --project {} --agent {}", project, agent)
