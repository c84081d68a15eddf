"""Statements as unit vectors."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from ..home import Home


class Embedder(Protocol):
    def vectors(self, texts: Sequence[str]) -> Any: ...

    def save(self) -> None: ...


def load_embedder(
    home: Home, *, download: bool, progress: Callable[[str], None] = lambda message: None
) -> Embedder | None:
    return None
