"""Scores the judge on whole memories, journals, pairs or streams; by default on our held-out pairs."""

import argparse
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from dreamfold.memory.errors import DreamfoldError
from dreamfold.memory.home import Home
from dreamfold.memory.matching.models.downloads import fetch_models
from dreamfold.memory.matching.shortlist import Shortlist
from dreamfold.memory.matching.tiers import Tiers
from dreamfold.memory.matching.verdict import Judge, Pair
from dreamfold.memory.matching.words.judge import WordJudge

from .home import new_home
from .journals import Tally, read_journals, replay, total
from .labelled import Labelled, own_pairs, read_pairs, read_rows
from .memories import Aftermath, dream_memory, read_memories
from .scores import BASELINES, Judged, Score, by_trap, is_wrong, score, similar_recall
from .stream import read_stream, run_stream


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.quality", description=__doc__)
    parser.add_argument(
        "files", nargs="*", type=Path, help="statements, journals, pairs or a stream as JSON lines, or PAWS"
    )
    parser.add_argument("--no-models", action="store_true", help="score the judge by words alone")
    parser.add_argument("--mistakes", action="store_true", help="print each misjudged pair, or each question")
    parser.add_argument("--judge", default="", help="the `judge` setting, for whole memories and journals")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep each journal's home in this folder")
    arguments = parser.parse_args(argv)
    try:
        with tempfile.TemporaryDirectory() as folder:
            _score_all(Home(folder), arguments)
    except DreamfoldError as error:
        print(f"error: {error.message}", file=sys.stderr)
        return error.exit_code
    return 0


def _score_all(home: Home, arguments: argparse.Namespace) -> None:
    files, mistakes, judge = arguments.files, arguments.mistakes, arguments.judge
    tiers = Tiers(home) if home.settings.use_models and not arguments.no_models else None
    if tiers:
        fetch_models(home, lambda message: print(message, file=sys.stderr))
    for name, pairs in ({} if files else own_pairs(unseen=True)).items():
        _print_pairs(f"{name}, unseen", pairs, tiers, mistakes)
    for path in files:
        keys = set() if path.suffix == ".tsv" else {key for _, row in read_rows(path) for key in row}
        if "truth" in keys:
            _print_stream(path, models=tiers is not None)
        elif "belief" in keys:
            _print_journals(path, arguments, models=tiers is not None)
        elif "text" in keys:
            _print_memories(path, models=tiers is not None, judge=judge, questions=mistakes)
        else:
            _print_pairs(path.name, read_pairs(path), tiers, mistakes)


def _print_pairs(title: str, pairs: list[Labelled], tiers: Tiers | None, mistakes: bool) -> None:
    judges: dict[str, Judge] = {**BASELINES, "words alone": WordJudge()}
    if tiers:
        judges["words and models"] = tiers
    print(f"{title}: {len(pairs)} pairs")
    _print_row("", *(name.replace("_", " ") for name in Score._fields), "ms a pair")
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


def _print_memories(path: Path, *, models: bool, judge: str, questions: bool) -> None:
    print(f"{path.name}: whole memories, {'with' if models else 'without'} models")
    whole = Aftermath(0, [], [])
    for repository, statements in read_memories(path).items():
        one = dream_memory(statements, models=models, judge=judge)
        _print_aftermath(repository, one)
        for action in one.actions:
            loss = ", and no longer said" if action.is_loss else ""
            print(f"    {action.what}{loss}:\n      {action.statement}\n      {action.holder}")
        for texts in one.questions if questions else ():
            print("    asked:", *texts, sep="\n      ")
        whole = Aftermath(
            whole.statements + one.statements, whole.actions + one.actions, whole.questions + one.questions
        )
    _print_aftermath("all", whole)
    print()


def _print_aftermath(name: str, aftermath: Aftermath) -> None:
    done = Counter(action.what for action in aftermath.actions)
    print(
        f"  {name}: {aftermath.statements} statements, {done['merged']} merged, {done['replaced']} replaced, "
        f"{aftermath.lost.part} no longer said ({aftermath.lost}), "
        f"{aftermath.asked.part} questions ({aftermath.asked})",
        flush=True,
    )


def _print_journals(path: Path, arguments: argparse.Namespace, *, models: bool) -> None:
    print(
        f"{path.name}: journals, {'with' if models else 'without'} models, judge: {arguments.judge or 'none'}"
    )
    tallies = []
    for repository, notes in read_journals(path).items():
        project = repository.rpartition("/")[2]
        keep_in = arguments.keep and arguments.keep / project
        with new_home(models=models, judge=arguments.judge, keep_in=keep_in) as home:
            one = replay(home, project, notes)
        tallies.append(one.tally)
        _print_tally(repository, one.tally)
        for action in [*one.actions, *one.lost] if arguments.mistakes else ():
            print(f"    {action.what}:\n      {action.statement}\n      {action.holder}")
        for line in [*(f"missed: {pair}" for pair in one.missed), *one.notes] if arguments.mistakes else ():
            print(f"    {line}")
    _print_tally("all", total(tallies))
    print()


def _print_tally(name: str, tally: Tally) -> None:
    shares = (f"{key.replace('_', ' ')} {one.part}/{one.whole}" for key, one in tally._asdict().items())
    print(f"  {name}: {', '.join(shares)}", flush=True)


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
