"""Measures what recall gives: `python -m bench.recall tasks CLONES` or `python -m bench.recall questions`.

The bundled tasks, cues and idle prompts are model-written and model-labelled.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import mean

from . import questions, tasks
from .session import DATA, Workplace, ids_in, read_rows

_SEARCH_DATA = DATA.parent.parent / "search_data"
_STAGES = ("start", "and prompt", "and files")


def measure_tasks(arguments: argparse.Namespace, folder: Path) -> None:
    rows = read_rows(arguments.tasks)
    outcomes: list[tasks.Outcome] = []
    spoken: list[tuple[str, bool]] = []
    idle = (DATA / "idle.txt").read_text().splitlines()
    repositories = dict.fromkeys(row["repo"] for row in rows)
    for repository in repositories:
        own = [row for row in rows if row["repo"] == repository]
        place = Workplace(folder / repository, repository.rpartition("/")[2])
        tasks.prepare(place, Path(arguments.clones.replace("{}", repository.replace("/", "+"))), own[0])
        outcomes += tasks.outcomes(place, [row for row in own if row["files"]])
        prompts = [*idle, *(row["prompt"] for row in own if not row["files"])]
        spoken += [
            (prompt, bool(ids_in(place.prompt(f"idle-{n}", prompt)))) for n, prompt in enumerate(prompts)
        ]
    needs = sum(len(outcome.task["needs"]) for outcome in outcomes)
    print(f"{len(outcomes)} tasks in {len(repositories)} repositories need {needs} lines")
    for stage, name in enumerate(_STAGES):
        found = sum(outcome.found[stage] for outcome in outcomes)
        tokens = mean(outcome.tokens[stage] for outcome in outcomes)
        print(f"{name:<12}{found / needs:>5.0%} of the lines, in {tokens:>5,.0f} tokens a task")
    answered = [prompt for prompt, has_entry in spoken if has_entry]
    print(f"{len(answered)} of {len(spoken)} idle prompts got an entry ({len(answered) / len(spoken):.1%})")
    for prompt in sorted(set(answered)):
        print(f"  {prompt}")


def measure_questions(arguments: argparse.Namespace, folder: Path) -> None:
    place, stream = Workplace(folder, "bench"), read_rows(arguments.stream)
    questions.prepare(place, stream, read_rows(arguments.cues))
    counts = questions.ask(place, stream, read_rows(arguments.questions))
    print(
        f"{counts.questions} questions: {counts.answered / counts.questions:.0%} got their entry, and "
        f"{counts.relevant / max(counts.given, 1):.0%} of the {counts.given} entries given were relevant"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    real = commands.add_parser("tasks", help="the start, prompt and file hooks on real repositories")
    real.add_argument("clones", metavar="CLONES", help="where a clone is, with {} for OWNER+NAME")
    real.add_argument("--tasks", type=Path, default=DATA / "tasks.jsonl")
    real.set_defaults(measure=measure_tasks)
    short = commands.add_parser("questions", help="`recall` on short questions to a memory with cues")
    short.add_argument("--stream", type=Path, default=_SEARCH_DATA / "stream.jsonl")
    short.add_argument("--questions", type=Path, default=_SEARCH_DATA / "questions.jsonl")
    short.add_argument("--cues", type=Path, default=DATA / "cues.jsonl")
    short.set_defaults(measure=measure_questions)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        arguments.measure(arguments, Path(folder))


if __name__ == "__main__":
    main()
