"""The check: holds a project's entries against its code, and records which are stale. It only reads git."""

from .job import check, check_known
from .last_check import Checked

__all__ = ["Checked", "check", "check_known"]
