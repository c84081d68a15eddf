"""Measures what recall gives: `python -m bench.recall tasks CLONES`, `prompts ROWS CLONES` or `questions`.

The bundled tasks, cues and idle prompts are model-written and model-labelled.
"""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import mean

from . import prompts, questions, tasks
from .cues import apply_cues
from .session import DATA, Row, Workplace, ids_in, read_rows

_SEARCH_DATA = DATA.parent.parent / "search_data"
_STAGES = ("start", "and prompt", "and files")


def prepared(arguments: argparse.Namespace, folder: Path, row: Row) -> Workplace:
    """A home with the memory files of the row's repository, and any cues."""
    repository = row["repo"]
    place = Workplace(folder / repository, repository.rpartition("/")[2])
    tasks.prepare(place, Path(arguments.clones.replace("{}", repository.replace("/", "+"))), row)
    if arguments.cues:
        apply_cues(place, row, read_rows(arguments.cues))
    return place


def measure_tasks(arguments: argparse.Namespace, folder: Path) -> None:
    rows = read_rows(arguments.tasks)
    outcomes: list[tasks.Outcome] = []
    spoken: list[tuple[str, bool]] = []
    idle = (DATA / "idle.txt").read_text().splitlines()
    repositories = dict.fromkeys(row["repo"] for row in rows)
    for repository in repositories:
        own = [row for row in rows if row["repo"] == repository]
        place = prepared(arguments, folder, own[0])
        outcomes += tasks.outcomes(place, [row for row in own if row["files"]])
        texts = [*idle, *(row["prompt"] for row in own if not row["files"])]
        spoken += [
            (prompt, bool(ids_in(place.prompt(f"idle-{n}", prompt)))) for n, prompt in enumerate(texts)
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


def measure_prompts(arguments: argparse.Namespace, folder: Path) -> None:
    rows = read_rows(arguments.rows)
    repositories = {row["repo"]: [one for one in rows if one["repo"] == row["repo"]] for row in rows}
    places = {name: prepared(arguments, folder, own[0]) for name, own in repositories.items()}
    pairs = []
    for unit in ("conversation", "prompt"):
        print(f"A session for each {unit}")
        found: list[prompts.Answer] = []
        for name, own in repositories.items():
            found += prompts.answers(places[name], own, alone=unit == "prompt")
            print(prompts.summary(name, found[-len(own) :]), flush=True)
        print(prompts.summary("total", found))
        for row, given, relevant in found:
            for entry in given:
                pair = {"session": unit, "repo": row["repo"], "prompt": row["prompt"], "entry": entry}
                pairs.append(pair | {"relevant": entry["id"] in relevant})
                if arguments.mistakes and entry["id"] not in relevant:
                    print(f"  {row['prompt'][:150]!r}\n    {entry['text'][:150]}")
    if arguments.pairs:
        arguments.pairs.write_text("".join(json.dumps(pair, ensure_ascii=False) + "\n" for pair in pairs))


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
    real.add_argument("--tasks", type=Path, default=DATA / "tasks.jsonl")
    real.set_defaults(measure=measure_tasks)
    typed = commands.add_parser("prompts", help="the prompt hook on real people's conversations")
    typed.add_argument("rows", metavar="ROWS", type=Path, help="the labelled prompts, as JSON lines")
    typed.add_argument("--mistakes", action="store_true", help="show the entries that were not relevant")
    typed.add_argument("--pairs", metavar="FILE", type=Path, help="write each prompt and given entry here")
    typed.set_defaults(measure=measure_prompts)
    for command in (real, typed):
        command.add_argument("clones", metavar="CLONES", help="where a clone is, with {} for OWNER+NAME")
        command.add_argument("--cues", metavar="FILE", type=Path, help="a model's topics and cues to apply")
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
