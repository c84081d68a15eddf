"""`python -m bench`: prints the table of speeds."""

import argparse
import tempfile
from pathlib import Path

from .speed.rows import GROUPS, Row
from .speed.tools import Tools


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description="Time Dreamfold beside its peers.")
    parser.add_argument(
        "groups", nargs="*", metavar="GROUP", help=f"some of {', '.join(GROUPS)} (default: all)"
    )
    parser.add_argument(
        "--rounds", type=int, default=9, help="runs of each short job, of which the median counts"
    )
    parser.add_argument("--work", type=Path, help="keep the installed environments here for the next run")
    arguments = parser.parse_args()
    for name in set(arguments.groups) - GROUPS.keys():
        parser.error(f'there is no group "{name}"')
    with tempfile.TemporaryDirectory(prefix="dreamfold-bench-") as folder:
        tools = Tools((arguments.work or Path(folder)).absolute())
        print("| job | CPU ms | MB | against | its CPU ms | ratio | at most | met |")
        print("|---|--:|--:|---|--:|--:|--:|---|")
        for name in arguments.groups or GROUPS:
            for row in GROUPS[name](tools, arguments.rounds):
                print(_line(row), flush=True)


def _line(row: Row) -> str:
    """Memory is shown for the large jobs only: a small child's peak is that of the process that forked it."""
    ratio = row.ours.milliseconds / row.theirs.milliseconds
    is_met = ratio <= row.most and row.ours.megabytes <= (row.most_megabytes or float("inf"))
    ours = f"{row.ours.milliseconds:,.0f} | {f'{row.ours.megabytes:,.0f}' if row.most_megabytes else ''}"
    most = f"{row.most:g}, 1 GB" if row.most_megabytes else f"{row.most:g}"
    theirs = f"{row.yardstick} | {row.theirs.milliseconds:,.0f}"
    return f"| {row.job} | {ours} | {theirs} | {ratio:.2f} | {most} | {'yes' if is_met else '**no**'} |"


if __name__ == "__main__":
    main()
