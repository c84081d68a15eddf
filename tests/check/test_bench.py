"""The scoring of `check --file` against labelled lines."""

import json
import subprocess
import sys
from pathlib import Path

NOTES = "- Rates are\n  in `src/rates.py`\n- See `src/vat.py`\n- See `src/levy.py`\n- Totals round up\n"


def test_flags_are_scored_by_the_lines_that_they_cover(shop, tmp_path):
    labels = {
        "repo": "acme/shop",
        "commit": shop.commit({"src/tax.py": "1", "AGENTS.md": NOTES}),
        "files": ["AGENTS.md"],
        "false": [{"file": "AGENTS.md", "line": line, "why": ""} for line in (2, 5)],
        "unsure": [{"file": "AGENTS.md", "line": 3, "why": ""}],
    }
    (tmp_path / "shop.json").write_text(json.dumps(labels))
    command = [sys.executable, "-m", "bench.stale_files", tmp_path, tmp_path / "{name}"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[1:] == [
        "flags that are right: 1 of 3 (33%)",
        "wrong flags that are on unsure lines: 1",
        "false lines found: 1 of 2 (50%)",
    ]
