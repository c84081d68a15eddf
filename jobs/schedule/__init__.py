"""The daily job (sync, dream, sync) and the schedulers that start it.

Hooks import `background` from this package, so nothing else is loaded until it is asked for.
"""

from typing import TYPE_CHECKING

__all__ = ["ScheduleStatus", "install", "remove", "status"]

if TYPE_CHECKING:
    from .installation import ScheduleStatus, install, remove, status
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import installation

        return getattr(installation, name)
