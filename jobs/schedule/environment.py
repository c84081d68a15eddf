"""What a login shell knows and a scheduler does not. No credential is ever copied into a unit."""

import os
import re
import shutil
from pathlib import Path

from ...memory.secrets import find_secret

_PROGRAMS = ("git", "ssh", "gh", "git-credential-manager", "claude", "codex", "gemini", "node")
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_MODELS = ("DREAMFOLD_MODELS", "HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_ENDPOINT", "XDG_CACHE_HOME")
_AGENTS = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME")
_GIT = ("GIT_CONFIG_GLOBAL", "GIT_SSH", "GIT_SSH_COMMAND", "GH_CONFIG_DIR", "GNUPGHOME")
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS")
_PROXIES = ("HTTPS_PROXY", "https_proxy", "http_proxy", "ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy")
_TEMPORARY_FOLDERS = ("/tmp", "/private/tmp", "/var/folders", "/private/var", "/var/run")
_OPENSSH_SOCKET = re.compile(r"agent\.\d+|s\.\w+\.(?:agent|sshd)\.\w+")
"""The names that ssh-agent and sshd make up for one login."""


def job_environment() -> dict[str, str]:
    folders = [os.path.dirname(os.path.abspath(path)) for path in map(shutil.which, _PROGRAMS) if path]
    own = [folder for folder in folders if folder not in _SYSTEM_PATH]
    environment = {"PATH": ":".join(dict.fromkeys([*own, *_SYSTEM_PATH]))}
    for name in (*_MODELS, *_AGENTS, *_GIT, *_CERTIFICATES, *_PROXIES, "TZ"):
        value = os.environ.get(name, "")
        has_login = name in _PROXIES and "@" in value
        if value and not has_login and not find_secret(value):
            environment[name] = value
    if (socket := os.environ.get("SSH_AUTH_SOCK")) and _outlasts_the_login(Path(socket)):
        environment["SSH_AUTH_SOCK"] = socket
    return environment


def _outlasts_the_login(socket: Path) -> bool:
    """True of a fixed socket, such as 1Password's or gpg's. A dead one would hide the system's own agent."""
    if socket.is_relative_to(Path.home()):
        is_temporary = socket.is_relative_to(Path.home() / ".ssh" / "agent")
    else:
        is_temporary = any(map(socket.is_relative_to, _TEMPORARY_FOLDERS))
    return not is_temporary and not _OPENSSH_SOCKET.fullmatch(socket.name)
