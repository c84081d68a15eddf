"""The daily job (sync, dream, check, sync) and the schedulers that start it.

Hooks import `background` from this package, so the other names are imported lazily.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["ScheduleStatus", "install", "move", "remove", "status", "turn_off", "turn_on"]

if TYPE_CHECKING:
    from .installation import ScheduleStatus, install, move, remove, status, turn_off, turn_on
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(".installation", __name__), name)
