"""`publish`."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from ...jobs.marked_block import BRIEF, MarkedBlock
from ...jobs.publish import DEFAULT_BUDGET, HOME_PATH, OVER_BUDGET, PERSONAL_FILE, publish, quoted
from ...memory.errors import InputError
from ...memory.recall.preloaded import Preloaded
from ...memory.recall.reader import Reader, reader_in
from ...memory.runtimes import CODEX
from ...memory.wording import count
from ..setup.connection import find_runtimes
from . import Call, Cli, Result, action

_ADVICE = {
    OVER_BUDGET: "; pin what must stay, or raise --budget",
    "in doubt": "; see `dreamfold review`",
    PERSONAL_FILE: "; pin what is for everyone",
    HOME_PATH: "; pin what is for everyone",
}


@action("publish", "", "--check", "CLAUDE.md --budget 1000")
def publish_block(
    call: Call,
    file: Annotated[Path | None, "default: AGENTS.md at the repository's top", Cli("FILE", nargs="?")] = None,
    *,
    check: Annotated[bool, "write nothing, and exit 1 if the block is behind"] = False,
    budget: Annotated[
        int | None, f"token limit, which the block keeps (at first {DEFAULT_BUDGET})", Cli("TOKENS")
    ] = None,
    force: Annotated[bool, "also drop lines of the block that this memory never had"] = False,
    project: Annotated[str, "default: the project of the file's folder, or of the working directory"] = "",
) -> Result:
    home = call.home.require()
    file = file.expanduser() if file else Path(reader_in(home, Path.cwd()).top, "AGENTS.md")
    reader = reader_in(home, file.absolute().parent)
    name = reader.project if not project and reader.project in home.projects() else call.layer(project)
    if not name:
        raise InputError("this folder belongs to no project", "run it in a repository, or pass --project")
    made = publish(home, name, file, budget=budget, check=check, force=force)
    state = "is up to date" if not made.is_behind else "is behind" if check else "was written"
    lines = [f"The block in {file} {state}, with {count(len(made.entries), 'entry')}."]
    if not (made.text or made.block.exists):
        lines = [f'The project "{name}" has no rules, decisions or overview to publish.']
    elif not check:
        call.warn(_warnings(reader, made.block))
    if made.block.exists:
        changes = {"New": made.added, "Outdated": made.removed}
        lines += [f"{label}:\n{quoted(changed)}" for label, changed in changes.items() if changed]
    if reasons := Counter(why for _, why in made.left_out):
        lines += ["Left out (--json lists them):"]
        lines += [f"  {number:,} {why}{_ADVICE.get(why, '')}" for why, number in reasons.most_common()]
    value = {
        "file": str(file),
        "project": name,
        "behind": made.is_behind and check,
        "changed": made.is_behind and not check,
        "entries": [view.as_json() for view in made.entries],
        "left_out": [{"id": view.id, "text": view.text, "reason": why} for view, why in made.left_out],
    }
    return Result(value, "\n".join(lines), failed=check and made.is_behind)


def _warnings(reader: Reader, block: MarkedBlock) -> Iterator[str]:
    name = os.path.relpath(block.path, reader.top)
    if BRIEF in block.outside:
        yield f"{name} also has a block from `brief --write`; delete that one before you commit"
    if block.path.name in CODEX.instruction_names and block.path.stat().st_size > CODEX.instruction_bytes:
        yield f"Codex reads only the first 32 KiB of {name}; shorten it, or move the block to its top"
    for runtime in find_runtimes():
        if runtime.instruction_names and str(block.path) not in Preloaded(reader, runtime).published:
            own = runtime.instruction_names[0]
            mention = f"add the line `@{name}` to {own}, or " if runtime.mention_ends is not None else ""
            yield f"{runtime.label} does not load this block; {mention}publish to a file that it loads"
