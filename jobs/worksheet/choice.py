"""Checks and saves a choice of judge that comes from a form, which must not be able to disclose a key."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

from ...memory import clock
from ...memory.errors import InputError
from ...memory.home import Home
from ...memory.home.settings import Settings
from ...memory.runtimes import JUDGES
from ...memory.secrets import find_secret
from .backlog import read_usage, write_usage

_MOST_CHARACTERS = 500
# It becomes an argument of an agent's command, so it must not look like an option.
_MODEL = re.compile(r"(\w[\w.:/@+\[\]-]*)?")


class JudgeChoice(NamedTuple):
    """The settings that say who the judge is and what it is sent."""

    judge: str
    judge_model: str
    judge_reads: str
    judge_key_variable: str


def current_choice(settings: Settings) -> JudgeChoice:
    return JudgeChoice(*(getattr(settings, name) for name in JudgeChoice._fields))


def checked_choice(settings: Settings, judge: str, model: str, reads: str) -> JudgeChoice:
    """Validate a choice. The API key in `settings` stays only if the judge stays the same."""
    if max(len(judge), len(model)) > _MOST_CHARACTERS:
        raise InputError(f"an address or a model’s name can have at most {_MOST_CHARACTERS} characters")
    if judge not in JUDGES and not (judge and judge == settings.judge):
        _check_address(judge)
    if not _MODEL.fullmatch(model):
        raise InputError(f'"{model}" is not the name of a model', "a name looks like qwen3:8b")
    if reads not in ("pairs", "entries", "code"):
        raise InputError("choose what the judge may read")
    return JudgeChoice(judge, model, reads, settings.judge_key_variable if judge == settings.judge else "")


def save_choice(home: Home, choice: JudgeChoice) -> None:
    """Save the choice, and clear the last failure, which was that of the earlier choice."""
    home.configure(**choice._asdict())
    write_usage(home, read_usage(home, clock.now())._replace(failure=""))


def _check_address(address: str) -> None:
    try:
        url = urlsplit(address)
        is_valid = address.startswith(("http://", "https://")) and url.hostname and url.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or re.search(r"\s", address):
        raise InputError("that is not a server’s address", "an address looks like http://localhost:11434")
    if "@" in url.netloc or url.query or find_secret(address):
        raise InputError("the address must not contain a password or a key")
