"""Scores the judge on labelled pairs or streams. With no file, on our own pairs that no fit has seen."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from dreamfold.memory.errors import DreamfoldError
from dreamfold.memory.home import Home
from dreamfold.memory.matching.models.store import fetch_models
from dreamfold.memory.matching.shortlist import Shortlist
from dreamfold.memory.matching.tiers import Tiers
from dreamfold.memory.matching.verdict import Judge, Pair
from dreamfold.memory.matching.words.judge import WordJudge

from .labelled import Labelled, own_pairs, read_pairs, read_rows
from .scores import BASELINES, Judged, Score, by_trap, is_wrong, score, similar_recall
from .stream import read_stream, run_stream


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.quality", description=__doc__)
    parser.add_argument(
        "files", nargs="*", type=Path, help="pairs or a stream as JSON lines, or PAWS as .tsv"
    )
    parser.add_argument("--no-models", action="store_true", help="score the judge by words alone")
    parser.add_argument("--mistakes", action="store_true", help="print each pair that was judged wrongly")
    arguments = parser.parse_args(argv)
    try:
        with tempfile.TemporaryDirectory() as folder:
            _score_all(arguments.files, Home(folder), arguments.no_models, arguments.mistakes)
    except DreamfoldError as error:
        print(f"error: {error.message}", file=sys.stderr)
        return error.exit_code
    return 0


def _score_all(files: list[Path], home: Home, no_models: bool, mistakes: bool) -> None:
    tiers = Tiers(home) if home.settings.use_models and not no_models else None
    if tiers:
        fetch_models(home, lambda message: print(message, file=sys.stderr))
    for name, pairs in ({} if files else own_pairs(unseen=True)).items():
        _print_pairs(f"{name}, unseen", pairs, tiers, mistakes)
    for path in files:
        if path.suffix != ".tsv" and any("truth" in row for _, row in read_rows(path)):
            _print_stream(path, models=tiers is not None)
        else:
            _print_pairs(path.name, read_pairs(path), tiers, mistakes)


def _print_pairs(title: str, pairs: list[Labelled], tiers: Tiers | None, mistakes: bool) -> None:
    judges: dict[str, Judge] = {**BASELINES, "words alone": WordJudge()}
    if tiers:
        judges["words and models"] = tiers
    print(f"{title}: {len(pairs)} pairs")
    _print_row("", *Score._fields, "ms a pair")
    judged: Judged = []
    for name, judge in judges.items():
        start = time.perf_counter()
        judged = list(zip(pairs, judge.judge([Pair(pair.old, pair.new) for pair in pairs]), strict=True))
        _print_row(name, *score(judged), f"{1000 * (time.perf_counter() - start) / max(len(pairs), 1):.2f}")
    if tiers and tiers.notes:
        raise DreamfoldError(tiers.notes[0])
    print("  by kind of trap, for the last of these:")
    for name, trap_score in by_trap(judged).items():
        _print_row(f"  {name} ({trap_score.asked.whole})", *trap_score)
    print(f"  old among three similar, by words: {similar_recall(pairs, Shortlist(None))}")
    if tiers:
        print(f"  old among three similar, by meaning: {similar_recall(pairs, tiers.shortlist())}")
    for pair, judgement in judged:
        if mistakes and is_wrong(pair, judgement):
            print(f"  {pair.label}, judged {judgement.verdict}:\n    {pair.old}\n    {pair.new}")
    print()


def _print_stream(path: Path, *, models: bool) -> None:
    events = read_stream(path)
    print(f"{path.name}: {len(events)} events, {'with' if models else 'without'} models")
    for name, items in run_stream(events, models=models)._asdict().items():
        print(f"  {name.replace('_', ' ')}: {len(items)}", *(f"    {item}" for item in items), sep="\n")
    print()


def _print_row(name: str, *cells: object) -> None:
    print(f"  {name:44}", *(f"{cell!s:>9}" for cell in cells))


if __name__ == "__main__":
    sys.exit(main())
