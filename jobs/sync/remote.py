"""A remote's address: what may be stored as one, and where it leads."""

import ipaddress
import os
import re
from urllib.parse import urlsplit

from ...memory.errors import InputError

_FORMS = "give it as git@HOST:PATH, https://HOST/PATH, or the path of a bare repository"
_SCHEMES = ("https", "http", "ssh", "git+ssh", "ssh+git", "git", "file")
_HOST = re.compile(r"[\w.-]+|[\da-f:]+(?:%\w+)?", re.IGNORECASE)
_SHORT_SSH = re.compile(r"(?:[^@/:\s]+@)?(?:\[(?P<bracketed>[^]]+)\]|(?P<host>[\w.-]+)):\S.*")
_HELPER = re.compile(r"(?P<name>[a-z][a-z\d+.-]*)::.+")


def remote_url(address: str) -> str:
    """The address as it is stored: a folder by its absolute path. It uses no network."""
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
    """Whether the address names another machine at home or in the office, as far as its spelling tells."""
    host = _host(address).rstrip(".")
    try:
        number = ipaddress.ip_address(host)
    except ValueError:
        return host.endswith((".local", ".lan", ".home.arpa", ".internal"))
    return number.is_private and not number.is_loopback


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
    """No message repeats the address, which may hold a password."""
    helper = _HELPER.fullmatch(address)
    try:
        url = urlsplit(address.partition("::")[2] if helper else address)
        _ = url.port  # Reading it checks it.
    except ValueError:
        raise InputError("the remote's URL has a host or port that cannot be read", _FORMS) from None
    if url.password:
        raise InputError(
            "the remote's URL holds a password", "leave it out, and use ssh or a git credential helper"
        )
    if not url.scheme:
        raise InputError("the remote's URL does not start with https://, ssh:// or the like", _FORMS)
    # Any other scheme belongs to a remote helper or to a rewrite in the user's git settings.
    if url.scheme in _SCHEMES and url.scheme != "file" and not _HOST.fullmatch(url.hostname or ""):
        raise InputError("the remote's URL names no valid host", _FORMS)


def _folder(address: str) -> str:
    path = os.path.abspath(os.path.expanduser(address))
    # An absolute path may be on a drive that is not mounted just now. Other words must name a folder.
    if not os.path.isabs(os.path.expanduser(address)) and not os.path.isdir(path):
        raise InputError(f'"{address}" is not a git URL, and there is no such folder', _FORMS)
    return path
