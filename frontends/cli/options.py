"""Options that several commands share."""

from argparse import Namespace
from pathlib import Path

from ...memory.events.caller import Caller, identify
from ...memory.home import Home
from ...memory.layout import Layer
from ...memory.projects.detect import detect_project
from ...memory.projects.typed_name import choose_project
from .output import warn

CALLER_OPTIONS = ("project", "agent", "session")


def calling(home: Home, arguments: Namespace, *, claim: bool = False) -> Caller:
    """Who runs this command: as its options say, else as its environment and working directory do."""
    named = {option: getattr(arguments, option, None) for option in CALLER_OPTIONS}
    caller = identify(
        home, project=named["project"], agent=named["agent"], session=named["session"], claim=claim
    )
    warn(caller.warnings)
    return caller


def chosen_layer(home: Home, name: str | None) -> Layer:
    """The project that `--project` names, else that of the working directory."""
    if not name:
        return detect_project(home.require(), Path.cwd())
    warnings: list[str] = []
    project = choose_project(home.require(), name, warnings)
    warn(warnings)
    return project
