"""The benchmark of prompts, which goes through `import --history`, worksheets and the review."""

import json
import subprocess
import sys
from pathlib import Path

from prompts.prompting import NO_TRAILERS, TRAILERS

LABELS = {
    TRAILERS: "lasting",
    "Never deploy on Fridays.": "lasting",
    "Stop printing the total twice.": "passing",
}


def test_it_measures_the_phrase_list_and_a_reader_that_works_in_steps(tmp_path):
    rows = [{"repo": "a/shop", "conversation": 1, "text": text, "label": one} for text, one in LABELS.items()]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def bench(*options):
        command = [sys.executable, "-m", "bench.prompts", tmp_path / "rows.jsonl", "--mistakes", *options]
        return subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)

    assert "candidates: 1 of 2 (50%)\ncandidates that came only from passing prompts: 1 of 2" in bench()
    path = Path(bench("--work", tmp_path / "work").splitlines()[-1])
    text = path.read_text()
    sheet = json.loads(text[text.index('{"id": "') :])
    lasting = [NO_TRAILERS | {"prompt": sheet["prompts"][0]["id"]}]
    path.with_suffix(".json").write_text(json.dumps({"worksheet": sheet["id"], "lasting": lasting}))
    report = bench("--work", tmp_path / "work")
    assert "passing prompts: 0 of 1" in report
    assert "missed in a/shop: Never deploy on Fridays." in report
