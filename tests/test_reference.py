"""The reference lists every environment variable that a user can set."""

import re
import runpy
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
VARIABLE = re.compile(r"DREAMFOLD_[A-Z0-9_]+")


def test_every_variable_in_the_source_is_listed_or_declared_internal():
    script = runpy.run_path(str(CHECKOUT / "docs/make_reference.py"))
    folders = ("api", "memory", "jobs", "fleet", "frontends")
    files = [file for folder in folders for file in (CHECKOUT / folder).rglob("*.py")]
    used = {name for file in files for name in VARIABLE.findall(file.read_text())}
    listed = {name.partition("=")[0] for name in script["VARIABLES"]}
    assert used == listed | set(script["INTERNAL_VARIABLES"])
    assert all(f"| `{name}" in script["PAGE"].read_text() for name in listed)
