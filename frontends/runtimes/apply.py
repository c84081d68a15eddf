"""Carries out a plan. A file that changed since it was planned is never overwritten."""

import os
from contextlib import suppress
from pathlib import Path

from ...memory.files import read_file, write_file
from .allowed import receipt_path
from .plan import Change, Obstacle, Plan, read_only
from .receipt import Receipt, read_receipt, write_receipt


def apply_plan(plan: Plan) -> Plan:
    """Returns what was done: a change that could not be made has become an obstacle."""
    earlier, receipt = read_receipt(), plan.receipt
    written = [change.path for change in plan.changes if change.after is not None]
    if receipt.files:
        new = {
            folder for path in (*written, receipt_path()) for folder in path.parents if not folder.exists()
        }
        receipt.folders = sorted({*receipt.folders, *new})
        # The receipt goes first: after a crash it lists too much, which does no harm.
        if (
            promised := Receipt(earlier.files | receipt.files, receipt.folders, receipt.fleet_tools)
        ) != earlier:
            write_receipt(promised)
    done = Plan([], list(plan.obstacles), receipt)
    for change in plan.changes:
        if obstacle := _make(change):
            done.obstacles.append(obstacle)
            if change.path in earlier.files:
                receipt.files[change.path] = earlier.files[change.path]
        else:
            done.changes.append(change)
    _settle(receipt)
    return done


def _make(change: Change) -> Obstacle | None:
    # Settings are often links into a repository of dotfiles, and the link must survive.
    target = Path(os.path.realpath(change.path))
    try:
        if read_file(target) != change.before:
            return Obstacle(change.path, change.runtimes, "changed meanwhile", "run this again", True)
        if change.before is not None and not os.access(target, os.W_OK):
            return read_only(change.path, change.runtimes)
        if change.after is None:
            target.unlink()
        else:
            write_file(target, change.after)
        if change.before is None and change.mode:
            target.chmod(change.mode)
    except OSError as error:
        remedy = "check its permissions, and run this again"
        return Obstacle(change.path, change.runtimes, f"cannot be written: {error.strerror}", remedy, True)
    return None


def _settle(receipt: Receipt) -> None:
    """Store the receipt, and remove the folders that we made and that are empty again."""
    if not receipt.files:
        receipt_path().unlink(missing_ok=True)
    for folder in sorted(receipt.folders, reverse=True):
        with suppress(OSError):
            folder.rmdir()
    receipt.folders = [folder for folder in receipt.folders if folder.exists()]
    if receipt.files and receipt != read_receipt():
        write_receipt(receipt)
