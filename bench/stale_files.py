"""`python -m bench.stale_files`: scores `check --file` against memory files whose false lines are labelled.

Each JSON file in the folder has `repo` (owner/name), `commit`, `files`, and the lists `false` and `unsure` of
`{"file", "line", "why"}`. A flag is right if its statement covers a false line. Any other flag is wrong.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from dreamfold.jobs.check.file import check_files

from .stale import Row, checkout_of, clone_of

Line = tuple[str, int]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.stale_files", description=__doc__)
    parser.add_argument("labels", type=Path, help="a folder with one JSON file for each repository")
    parser.add_argument("clones", help="where the repositories are, such as 'clones/{owner}/{name}'")
    parser.add_argument("--show", action="store_true", help="print each miss and each wrong flag")
    arguments = parser.parse_args()
    total: Counter[str] = Counter()
    for file in sorted(arguments.labels.glob("*.json")):
        labels = json.loads(file.read_text())
        counts, errors = _score(labels, _flags(clone_of(labels["repo"], arguments.clones), labels))
        print(f"{labels['repo']}: {', '.join(f'{n} {name}' for name, n in counts.items())}", flush=True)
        if arguments.show:
            print("".join(f"  {error}\n" for error in errors), end="")
        total.update(counts)
    right, flags, found, false = total["right"], total["flags"], total["found"], total["false lines"]
    print(f"flags that are right: {right} of {flags} ({right / max(flags, 1):.0%})")
    print(f"wrong flags that are on unsure lines: {total['on unsure lines']}")
    print(f"false lines found: {found} of {false} ({found / max(false, 1):.0%})")


def _flags(clone: Path, labels: Row) -> list[tuple[set[Line], str]]:
    """The lines that each flagged statement covers at the labelled commit, and its reason."""
    with checkout_of(clone) as checkout:
        checkout.git("fetch", "--quiet", "--no-tags", clone, "refs/remotes/origin/*:refs/remotes/origin/*")
        checkout.git("reset", "--quiet", "--hard", labels["commit"])
        names = {checkout.folder / name: name for name in labels["files"]}
        files = check_files(list(names))
    if obstacle := next((file.obstacle for file in files.values() if file.obstacle), ""):
        raise SystemExit(f"{labels['repo']} could not be checked: {obstacle}")
    return [
        ({(names[path], number) for number in range(one.line, one.last_line + 1)}, one.reason)
        for path, file in files.items()
        for one in file.lines
        if one.state == "stale"
    ]


def _score(labels: Row, flags: list[tuple[set[Line], str]]) -> tuple[dict[str, int], list[str]]:
    """The counts, and a description of each wrong flag and each miss."""
    false = {(row["file"], row["line"]): row["why"] for row in labels["false"]}
    unsure = {(row["file"], row["line"]) for row in labels.get("unsure", ())}
    wrong = [(lines, reason) for lines, reason in flags if lines.isdisjoint(false)]
    missed = false.keys() - {line for lines, _ in flags for line in lines}
    counts = {
        "flags": len(flags),
        "right": len(flags) - len(wrong),
        "on unsure lines": sum(not lines.isdisjoint(unsure) for lines, _ in wrong),
        "false lines": len(false),
        "found": len(false) - len(missed),
    }
    errors = ["wrong flag at {}:{}: {}".format(*min(lines), reason) for lines, reason in wrong]
    return counts, errors + ["missed {}:{}: {}".format(*line, false[line]) for line in sorted(missed)]


if __name__ == "__main__":
    main()
