"""Helpers for a test's throwaway user: their files, their memory, and waiting for background work."""

import time
from pathlib import Path


def write(file, text):
    path = Path.home() / file
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def snapshot():
    """Every file with its bytes, and every folder."""
    paths = Path.home().rglob("*")
    return {
        str(path.relative_to(Path.home())): path.read_bytes() if path.is_file() else None for path in paths
    }


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def fill(machine):
    """Add irrelevant facts until the memory of `shop` no longer fits in the start brief."""
    lines = (f"- Warehouse w{number} closes its dock d{number} at dusk in winter.\n" for number in range(400))
    machine.write("projects/shop/memory/project_facts.md", "".join(lines))
    machine.dream()
