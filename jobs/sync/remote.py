"""A git remote: its address, its errors, and the check that it is not a repository of code."""

import errno
import ipaddress
import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

from ...memory import local_layout
from ...memory.errors import DreamfoldError, InputError, details
from ...memory.files import read_file, write_file
from ...memory.home import Home
from ...memory.remedies import Hint, Remedy
from ...memory.secrets import mask
from ...memory.wording import count

_FORMS = "give it as git@HOST:PATH, https://HOST/PATH, or the path of a bare repository"
_SCHEMES = ("https", "http", "ssh", "git+ssh", "ssh+git", "git", "file")
_HOST = re.compile(r"[\w.-]+|[\da-f:]+(?:%\w+)?", re.IGNORECASE)
_SHORT_SSH = re.compile(r"(?:[^@/:\s]+@)?(?:\[(?P<bracketed>[^]]+)\]|(?P<host>[\w.-]+)):\S.*")
_HELPER = re.compile(r"(?P<name>[a-z][a-z\d+.-]*)::.+")

# The messages of curl, ssh and the C library on Linux and macOS. Git runs in the C locale.
_NO_CONNECTION = re.compile(
    r"could not resolve (host|proxy)|unable to look up|name resolution|network is (unreachable|down)"
    r"|no route to host|host is down|(failed|unable|could ?n.t|could not) (to )?connect|connect to host",
    re.IGNORECASE,
)
_NOT_FOUND = re.compile(r"does not appear to be a git repository|repository .*not found", re.IGNORECASE)
_OTHER_HASH = re.compile(r"mismatched algorithms|this repository's (hash algorithm|object format)")
_PROMPTS = {
    "terminal prompts disabled|Authentication failed": (
        "it asks for a password, and sync never prompts; set up an ssh key or a git credential helper"
    ),
    r"Permission denied \(": (
        "ssh was refused, and sync never prompts for a password; set up a key that works without one"
    ),
    "Host key verification failed": (
        "ssh does not know that host's key, and sync never prompts; connect once with ssh to check it"
    ),
}
_FILLER = ("hint:", "To ", "Please make", "and the")

# Files that do not indicate a code repository: a git host's starter files, and other tools' memory files.
_NOT_CODE = re.compile(
    r"(readme|licen[cs]e|copying|unlicense)([.-]\w+)*|\.[^/]+|(org-memory|ledger)/.+"
    r"|projects/[^/]+/((memory|events|agents)/.+|workspace\.json|\.[^/]+)",
    re.IGNORECASE,
)


class GitError(DreamfoldError):
    """Git failed. The message gives the cause, with git's own words as details."""


class OfflineError(GitError):
    """The remote's host could not be found or connected to."""


class NoRepositoryError(GitError):
    """The address names no repository that this user may read."""


class GitTimeoutError(GitError):
    """The remote did not answer in time."""


class OtherHashError(GitError):
    """One side names its objects by SHA-1, and the other by SHA-256."""


class DiskFullError(GitError):
    """Git ran out of disk space."""


class CodeRemoteError(InputError):
    """The remote contains code or other work, so nothing was pushed to it."""


def remote_url(address: str) -> str:
    """Validate an address offline, and return it as it is stored: a folder as an absolute path."""
    address = address.strip()
    if not address or address.startswith(("-", "ext::")) or not address.isprintable():
        raise InputError(f"{address!r} is not a git URL or a folder", _FORMS)
    if "://" in address:
        _check_url(address)
    elif ":" not in address.partition("/")[0]:
        return _folder(address)
    elif not _HELPER.fullmatch(address) and not _is_short_ssh(address):
        raise InputError(f"{address!r} is not a git URL or a folder", _FORMS)
    return address


def is_on_local_network(address: str) -> bool:
    """Whether the address looks like that of another machine on the local network."""
    host = _host(address).rstrip(".")
    try:
        number = ipaddress.ip_address(host)
    except ValueError:
        return host.endswith((".local", ".lan", ".home.arpa", ".internal"))
    return number.is_private and not number.is_loopback


def error_from(stderr: str) -> GitError:
    """Turn the error output of a failed git command into the matching type of error."""
    for pattern, advice in _PROMPTS.items():
        if re.search(pattern, stderr):
            return GitError(advice)
    lines = [line.strip().removeprefix("fatal: ") for line in stderr.splitlines()]
    message = mask("; ".join([line for line in lines if line and not line.startswith(_FILLER)][:3]))
    # Ignore `remote:` lines: a server hook can print anything, and its output proves there is a connection.
    own = "\n".join(line for line in lines if not line.startswith("remote:"))
    said = details(message)
    if _OTHER_HASH.search(own):
        return OtherHashError(f"it stores its files in another format{said}")
    if _NO_CONNECTION.search(own):
        return OfflineError(f"there is no connection to it{said}")
    if _NOT_FOUND.search(own):
        return NoRepositoryError(
            f"there is nothing to sync with at that address, or you may not read it{said}"
        )
    if os.strerror(errno.ENOSPC) in message:
        return DiskFullError(f"the disk is full{said}")
    return GitError(f"git reported a problem{said}")


def allow_code_remote(home: Home, url: str) -> None:
    """Record that the user wants this remote even if it contains code."""
    write_file(_allowed_remote_file(home), url.encode())


def require_no_code(home: Home, paths: Iterable[str]) -> None:
    """Raise if the remote's `paths` include code or other work. `allow_code_remote` turns this off.

    This protects against giving the address of a code repository by mistake.
    """
    url = home.settings.remote
    if read_file(_allowed_remote_file(home)) == url.encode():
        return
    if work := [path for path in paths if not _NOT_CODE.fullmatch(path)]:
        raise CodeRemoteError(
            f'the remote "{mask(url)}" contains code or other work ({count(len(work), "file")}, such as '
            f"{work[0]!r}), so nothing was sent to it",
            Hint(
                "give the memory an empty private repository; or, to commit it to this one's default branch "
                "for all its readers to see, run ",
                Remedy("remote", "init --remote URL --force"),
            ),
        )


def _host(address: str) -> str:
    if "://" not in address:
        short = _SHORT_SSH.fullmatch(address)
        return (short["host"] or short["bracketed"]).lower() if short else ""
    try:
        return urlsplit(address).hostname or ""
    except ValueError:
        return ""


def _is_short_ssh(address: str) -> bool:
    # `https:/example.com` is a mistyped URL, although git would look for a host called `https`.
    return _host(address) not in ("", "http", "https", "ssh", "file")


def _check_url(address: str) -> None:
    """Raise if the URL is invalid. The error never quotes it, since it may contain a password."""
    helper = _HELPER.fullmatch(address)
    try:
        url = urlsplit(address.partition("::")[2] if helper else address)
        _ = url.port  # Raises ValueError if the port is invalid.
    except ValueError:
        raise InputError("the remote's URL has a host or port that cannot be read", _FORMS) from None
    if url.password:
        raise InputError(
            "the remote's URL contains a password", "leave it out, and use ssh or a git credential helper"
        )
    if not url.scheme:
        raise InputError("the remote's URL does not start with a scheme such as https:// or ssh://", _FORMS)
    # Check the host only for known schemes. Others belong to a remote helper or a git URL rewrite.
    if url.scheme in _SCHEMES and url.scheme != "file" and not _HOST.fullmatch(url.hostname or ""):
        raise InputError("the remote's URL names no valid host", _FORMS)


def _folder(address: str) -> str:
    path = os.path.abspath(os.path.expanduser(address))
    # An absolute path may be on a drive that is not mounted now. A relative one must exist.
    if not os.path.isabs(os.path.expanduser(address)) and not os.path.isdir(path):
        raise InputError(f'"{address}" is not a git URL, and there is no such folder', _FORMS)
    return path


def _allowed_remote_file(home: Home) -> Path:
    return home.local / local_layout.FORCED_REMOTE
