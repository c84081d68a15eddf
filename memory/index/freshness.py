"""Tells from file times alone whether the kept forecast still holds. It imports next to nothing.

The forecast's file starts with a line of marks, and a line with the terms of its entries.
"""

import os

from .. import local_layout

FILE = f"{local_layout.FOLDER}/{local_layout.FORECAST}"


def marks_of(root: str, paths: list[str]) -> str:
    """Each path with its times and size, all separated by tabs."""
    marks = []
    for path in paths:
        try:
            found = os.stat(f"{root}/{path}")
            marks += [path, f"{found.st_ctime_ns} {found.st_mtime_ns} {found.st_size}"]
        except OSError:
            marks += [path, "0"]
    return "\t".join(marks)


def are_unchanged(root: str, line: bytes) -> bool:
    marks = os.fsdecode(line.rstrip(b"\n"))
    return bool(marks) and marks == marks_of(root, marks.split("\t")[::2])


def latest_change(marks: str) -> int:
    return max(int(mark.partition(" ")[0]) for mark in marks.split("\t")[1::2])


def current_terms(root: str) -> str | None:
    """All terms of the forecast's entries; None if it is missing or out of date."""
    try:
        with open(f"{root}/{FILE}", "rb") as file:
            return file.readline().decode(errors="replace") if are_unchanged(root, file.readline()) else None
    except OSError:
        return None
