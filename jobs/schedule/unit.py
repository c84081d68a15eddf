"""The unit (name, command, environment and time) of a home's job, and the interface of a scheduler."""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from datetime import time
from pathlib import Path
from typing import NamedTuple, Protocol

from ...memory.errors import DreamfoldError, InputError
from ...memory.home import Home
from ...memory.runtimes import FOLDER_VARIABLES, JUDGES
from ...memory.secrets import find_secret
from ..background import job_command
from .due import time_of_day

_TOOL_SECONDS = 30

_PROGRAMS = ("git", "ssh", "gh", "git-credential-manager", *JUDGES, "node")
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_MODELS = ("DREAMFOLD_MODELS", "HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_ENDPOINT", "XDG_CACHE_HOME")
_AGENTS = (*FOLDER_VARIABLES, "XDG_CONFIG_HOME")
_GIT = ("GIT_CONFIG_GLOBAL", "GIT_SSH", "GIT_SSH_COMMAND", "GH_CONFIG_DIR", "GNUPGHOME")
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS")
_PROXIES = ("HTTPS_PROXY", "https_proxy", "http_proxy", "ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy")
_TEMPORARY_FOLDERS = ("/tmp", "/private/tmp", "/var/folders", "/private/var", "/var/run")
_OPENSSH_SOCKET = re.compile(r"agent\.\d+|s\.\w+\.(?:agent|sshd)\.\w+")
"""The temporary socket names that ssh-agent and sshd generate for one login."""


class Unit(NamedTuple):
    name: str
    command: list[str]
    environment: dict[str, str]
    at: time


class Scheduler(Protocol):
    name: str

    def is_available(self) -> bool: ...

    def place(self, name: str) -> str:
        """Where the unit is stored, for display."""

    def read(self, name: str) -> str | None:
        """The installed unit's text, if there is one."""

    def render(self, unit: Unit) -> str: ...

    def quote_command(self, command: list[str]) -> str:
        """The command as it is written in a unit's text."""

    def is_active(self, name: str) -> bool: ...

    def install(self, unit: Unit) -> None: ...

    def remove(self, name: str) -> None: ...


def unit_name(home: Home) -> str:
    """A name unique to the home, so that installing one home's job never replaces another's."""
    root = home.root.resolve()
    if root == Home("~/dreamfold").root.resolve():
        return "dreamfold"
    return "dreamfold-" + hashlib.sha256(os.fsencode(root)).hexdigest()[:8]


def unit_command(home: Home) -> list[str]:
    return [*job_command(home), "--once", "--if-due"]


def unit_for(home: Home, at: str = "", earlier: Mapping[str, str] | None = None) -> Unit:
    """The home's unit, at the time of day in its settings unless `at` gives another."""
    start = time_of_day(at or home.settings.dream_at)
    unit = Unit(unit_name(home), unit_command(home), job_environment(earlier), start)
    for value in (*unit.command, *unit.environment.values()):
        if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", value):
            raise InputError(
                f"a scheduler cannot be given {value!r}, which contains a control character or is not UTF-8",
                "rename it, or keep `dreamfold schedule run` running instead",
            )
    return unit


def search_path_in(text: str) -> str:
    """The PATH that a unit's text sets, in any scheduler's format; empty if it was edited by hand."""
    found = re.search(rf"""\bPATH(?:='?|</key>\s*<string>)([^'"<\n]*?{":".join(_SYSTEM_PATH)})""", text)
    return found[1] if found else ""


def job_environment(earlier: Mapping[str, str] | None = None) -> dict[str, str]:
    """The variables that the job needs and a scheduler does not set. Credentials are never included.

    This process's variables only add to the `earlier` ones.
    """
    earlier = earlier or {}
    variables = {**os.environ, **earlier}
    search = os.pathsep.join(filter(None, [earlier.get("PATH"), *os.get_exec_path()]))
    programs = (shutil.which(program, path=search) for program in _PROGRAMS)
    folders = [os.path.dirname(os.path.abspath(path)) for path in programs if path]
    own = [folder for folder in folders if folder not in _SYSTEM_PATH]
    environment = {"PATH": ":".join(dict.fromkeys([*own, *_SYSTEM_PATH]))}
    for name in (*_MODELS, *_AGENTS, *_GIT, *_CERTIFICATES, *_PROXIES, "TZ"):
        value = variables.get(name, "")
        has_login = name in _PROXIES and "@" in value
        if value and not has_login and not find_secret(value):
            environment[name] = value
    if (socket := variables.get("SSH_AUTH_SOCK")) and _outlasts_the_login(Path(socket)):
        environment["SSH_AUTH_SOCK"] = socket
    return environment


def run_tool(*command: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    """Run a scheduler's command-line tool. If it is missing or hangs, the exit code is 127."""
    try:
        return subprocess.run(
            command, input=stdin, capture_output=True, timeout=_TOOL_SECONDS, env=os.environ | {"LC_ALL": "C"}
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 127, b"", str(error).encode())


def run_tool_or_raise(*command: str, stdin: bytes = b"") -> None:
    if (answer := run_tool(*command, stdin=stdin)).returncode:
        raise tool_error(answer)


def tool_error(answer: subprocess.CompletedProcess[bytes]) -> DreamfoldError:
    cause = " ".join(answer.stderr.decode(errors="replace").split()) or f"exit code {answer.returncode}"
    return DreamfoldError(
        f"`{shlex.join(answer.args)}` failed: {cause}",
        "choose another scheduler with --scheduler, or keep `dreamfold schedule run` running",
    )


def _outlasts_the_login(socket: Path) -> bool:
    """Whether this ssh-agent socket keeps its path across logins, as 1Password's and gpg's do.

    A temporary path in a unit would outlive its socket, and stop ssh from finding the system's agent.
    """
    if socket.is_relative_to(Path.home()):
        is_temporary = socket.is_relative_to(Path.home() / ".ssh" / "agent")
    else:
        is_temporary = any(map(socket.is_relative_to, _TEMPORARY_FOLDERS))
    return not is_temporary and not _OPENSSH_SOCKET.fullmatch(socket.name)
