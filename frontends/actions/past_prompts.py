"""`import --history`, which `setup` also offers: runs the import with a progress bar, and describes it."""

from collections import Counter

from tqdm import tqdm

from ...jobs.candidates.fallback import propose_from_history
from ...jobs.importing.history import NO_PROJECT, NOT_CHOSEN, OFF, ImportedHistory, import_history
from ...memory import clock
from ...memory.files import printable
from ...memory.home import Home
from ...memory.runtimes import RUNTIMES
from ...memory.wording import count
from ..runtimes.history import find_history
from . import Result

_MOST_PROJECTS = 10

TERMS = (
    "They are masked and never synced. To find your rules, they are shown to agents that answer a worksheet "
    "and, except a private project's, to the judge if you set one. So they may reach another vendor."
)


def import_past_prompts(home: Home, project: str | None = None, since: str = "", *, dry_run: bool) -> Result:
    start, files = clock.parse(since) if since else "", find_history()
    size = sum(file.size for file in files)
    # With `disable=None`, the bar is drawn only on a terminal.
    with tqdm(desc="Reading", total=size, unit="B", unit_scale=True, leave=False, disable=None) as bar:
        imported = import_history(
            home,
            files,
            projects=[project] if project else [],
            since=start,
            dry_run=dry_run,
            advance=bar.update,
        )
    candidates = 0 if dry_run else len(propose_from_history(home))
    runtimes = Counter(file.runtime for file in files)
    value = {
        "added": imported.added.total(),
        "projects": dict(imported.added.most_common()),
        "candidates": candidates,
        "files": dict(runtimes),
        "skipped": [
            {"folder": printable(folder), "reason": reason}
            for folder, reason in sorted(imported.skipped.items())
            if reason != NOT_CHOSEN
        ],
        "dry_run": dry_run,
        "warnings": imported.warnings,
    }
    if not files:
        return Result(value, "Found no past sessions of Claude Code, Codex, Gemini CLI or Copilot CLI.")
    source = f"{count(len(files), 'file')} of {', '.join(RUNTIMES[name].label for name in runtimes)}"
    lines = [*_added(imported, source, dry_run=dry_run), *_skipped(imported)]
    if imported.added or candidates:
        lines += [TERMS] if dry_run else _next_steps(home, candidates)
    return Result(value, "\n".join(lines))


def _added(imported: ImportedHistory, source: str, *, dry_run: bool) -> list[str]:
    if not imported.added:
        return [f"No new prompts in {source}."]
    verb = "Would import" if dry_run else "Imported"
    lines = [f"{verb} {count(imported.added.total(), 'prompt')} from {source}:"]
    lines += (f"  {size:>7,}  {project}" for project, size in imported.added.most_common(_MOST_PROJECTS))
    others = len(imported.added) - _MOST_PROJECTS
    return [*lines, f"  and {count(others, 'more project')}"] if others > 0 else lines


def _skipped(imported: ImportedHistory) -> list[str]:
    reasons = Counter(imported.skipped.values())
    labels = {OFF: "where the memory is off", NO_PROJECT: "with no project (deleted, temporary or general)"}
    parts = [
        f"{count(reasons[reason], 'folder')} {label}" for reason, label in labels.items() if reasons[reason]
    ]
    return [f"Skipped {' and '.join(parts)}; --json lists them."] if parts else []


def _next_steps(home: Home, candidates: int) -> list[str]:
    found = [f"A list of common phrases found {count(candidates, 'candidate')}."] if candidates else []
    reader = (
        "`dreamfold dream` has the judge" if home.settings.judge else "ask an agent's dream-memory skill to"
    )
    return [*found, f"Next: {reader} read the prompts, and `dreamfold review` shows what is found."]
