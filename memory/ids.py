"""Ids derived from content, so that every machine gives the same thing the same id."""

try:
    # The same function as in `hashlib`, whose import would make hooks wait for OpenSSL to load.
    from _blake2 import blake2b
except ImportError:
    from hashlib import blake2b

__all__ = ["ENTRY_LENGTH", "EVENT_LENGTH", "blake2b", "derive", "fingerprint", "pair_id", "statement_key"]

ENTRY_LENGTH = 8
EVENT_LENGTH = 12

_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
_TO_ALPHABET = bytes(ord(_ALPHABET[byte % 32]) for byte in range(256))
_MARKUP = str.maketrans("", "", "`*\"'")


def derive(*parts: str | None, length: int = ENTRY_LENGTH) -> str:
    """A short id that depends on these parts and on nothing else."""
    content = "\0".join(part or "" for part in parts).encode("utf-8", "replace")
    return blake2b(content, digest_size=length).digest().translate(_TO_ALPHABET).decode()


def fingerprint(text: str) -> str:
    """A hash of `text` that ignores case, quotes and emphasis. It is stored, so it must never change."""
    words = text.casefold().translate(_MARKUP).rstrip(".! ").split()
    return derive("words", *words, length=EVENT_LENGTH)


def statement_key(text: str) -> str:
    """A `fingerprint` without the reason and whatever a formatter changes. It finds a published line."""
    return fingerprint(text.partition(" Why: ")[0].replace("\\", "").replace("_", "").replace("&lt;", "<"))


def folder_id(folder: bytes) -> str:
    """The name under which a machine notes the project of the folder at this path."""
    return "path-" + derive(folder.hex(), length=16)


def pair_id(first: str, second: str) -> str:
    """The id of the doubt about two entries. It is the same in either order."""
    return derive("pair", *sorted((first, second)))
