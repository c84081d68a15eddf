"""What can be done with the memory, described once for the command line, MCP and the Python API.

An action is a function of a `Call`. Its signature and docstring are its options, schema and help.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ...memory.events.caller import Caller
from ...memory.home import Home

if TYPE_CHECKING:
    from ...memory.recall.search import Searcher


class Call(NamedTuple):
    home: Home
    caller: Caller
    searcher: "Searcher | None" = None
    """One that a server keeps between searches, with its model loaded."""


class Shown(NamedTuple):
    value: Any
    """What `--json` prints and the API returns."""
    text: str
    warnings: Sequence[str] = ()
    result: Any = None
    """The job's own result, for a command that tells a person more than `text` does."""
