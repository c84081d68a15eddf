"""The former name of `sessions`, until its importers use the new one."""

from .sessions import Context, forget_context, mark_of

__all__ = ["Context", "forget_context", "mark_of"]
