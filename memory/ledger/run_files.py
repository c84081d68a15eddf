"""The ledger's files. Each is written once, by rename, and homes merge by taking the union."""

import os
from collections.abc import Iterable

from ..files import write_file
from ..home import Home
from .encoding import DamagedLedgerError, NewerFormatError, decode_run, encode_run
from .records import FORMAT, Run
from .stamp import ledger_paths

__all__ = [
    "FORMAT",
    "DamagedLedgerError",
    "NewerFormatError",
    "decode_run",
    "encode_run",
    "in_order",
    "next_run_id",
    "read_ledger",
    "run_path",
    "write_run",
]


def read_ledger(home: Home) -> list[Run]:
    """Every run, in the order of the fold."""
    return in_order(decode_run(path, (home.root / path).read_bytes()) for path in ledger_paths(home))


def in_order(runs: Iterable[Run]) -> list[Run]:
    return sorted(runs, key=lambda run: run.order)


def next_run_id(runs: list[Run]) -> str:
    return f"{max((run.order[0] for run in runs), default=0) + 1}-{os.urandom(4).hex()}"


def run_path(run: Run, private_project: str | None = None) -> str:
    """Where a run is stored. Records about a private project stand outside the synced ledger."""
    number, _, suffix = run.id.partition("-")
    if private_project is None:
        return f"ledger/{run.at[:7]}/{number:0>6}-{suffix}.jsonl"
    return f"projects/{private_project}/ledger/{number:0>6}-{suffix}.jsonl"


def write_run(home: Home, run: Run) -> None:
    write_file(home.root / run.path, encode_run(run))
