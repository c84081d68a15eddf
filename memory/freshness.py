"""Detects from file times alone whether the inputs of a cache have changed.

Take `file_times` before reading the inputs, and store it with the cache. The hooks' gate imports this
module, so it imports only modules that Python has already loaded.
"""

import os
import time

_SECOND = 1_000_000_000
_FINE_TICK = _SECOND // 50
_COARSE_TICK = 2 * _SECOND  # the time resolution of a file system that stores whole seconds


def file_times(root: str, paths: list[str], *, wait: bool = False) -> str:
    """One line with the times and sizes of `paths`, which are absolute or relative to `root`.

    Returns "" (unknown) if a path changed within the last tick of the file system's clock: a second change in
    that tick would go unnoticed. With `wait`, it sleeps through a short tick and returns the line.
    """
    line, change_times = _stat_all(root, paths)
    now = time.time_ns()
    ticks = {_tick(changed) for changed in change_times if abs(now - changed) <= _tick(changed)}
    if not ticks:
        return line
    if wait and _COARSE_TICK not in ticks:
        time.sleep(_FINE_TICK / _SECOND)
        return line
    return ""


def are_unchanged(root: str, line: str) -> bool:
    """Whether the paths in a result of `file_times` still have the same times and sizes."""
    return bool(line) and line == _stat_all(root, line.split("\t")[::2])[0]


def _stat_all(root: str, paths: list[str]) -> tuple[str, list[int]]:
    """The line for `file_times`, and the time at which each existing path last changed."""
    fields, change_times = [], []
    for path in paths:
        try:
            status = os.stat(path if path.startswith("/") else f"{root}/{path}")
        except OSError:
            fields += [path, "0"]
        else:
            fields += [path, f"{status.st_ctime_ns} {status.st_mtime_ns} {status.st_size}"]
            change_times.append(status.st_ctime_ns)
    return "\t".join(fields), change_times


def _tick(time_ns: int) -> int:
    return _COARSE_TICK if time_ns % _SECOND == 0 else _FINE_TICK
