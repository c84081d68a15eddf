"""`status` and `doctor`."""

from pathlib import Path

from ...jobs.status import Status, status
from ...memory.home.health import Finding, Trouble
from ...memory.wording import count
from ..checkup import all_findings, check_fleet
from ..setup.catalog import Runtime, short_path
from ..setup.checks import SETUP_ADDS, check_guards, check_skills, connections, plugin_connections
from . import Call, Result, action
from .schedule import labelled, local_time

_MOST_WARNINGS = 8
_MOST_DELETIONS = 3
_LEAST_SUBJECT_WIDTH = 9
_MODELS = {"ready": "on disk", "missing": "not on disk; `dreamfold setup` downloads them", "off": "off"}


@action("status", "", "--json")
def show_status(call: Call) -> Result:
    home = call.home
    found, by_plugin = status(home), plugin_connections(home)
    agents = connections(home)
    checked = (*check_guards(home), *check_skills(home), *check_fleet(home))
    findings = [one for one in checked if one.level != "ok"]
    found = found._replace(trouble=found.trouble + [Trouble(one.message, one.remedy) for one in findings])
    value = found.as_json() | {"agents": {runtime.name: state for runtime, state in agents.items()}}
    troubles = [f"warning: {one.message}\nhint: {one.remedy}" for one in found.trouble[:_MOST_WARNINGS]]
    if rest := len(found.trouble) - len(troubles):
        troubles.append(f"`dreamfold doctor` lists {rest:,} more.")
    rows = _rows(found) | {"Agents": _agents(agents, by_plugin)}
    return Result(value, "\n\n".join([labelled(rows), *troubles, *_deletions(found)]))


@action(
    "doctor",
    "",
    description=(
        "Validate the home's files, rebuild the index, and test each agent's connection.\n"
        "The exit code is 1 if there is a fault, and 0 if there are only warnings."
    ),
)
def doctor(call: Call) -> Result:
    findings = all_findings(call.home)
    faults, warnings = (sum(found.level == level for found in findings) for level in ("fault", "warning"))
    totals = [count(number, noun) for number, noun in ((faults, "fault"), (warnings, "warning")) if number]
    ending = (
        f"{' and '.join(totals)}." if faults else f"No faults; {totals[0]}." if totals else "All is well."
    )
    value = {"ok": not faults, "findings": [found._asdict() for found in findings]}
    width = max(_LEAST_SUBJECT_WIDTH, *(len(found.subject) for found in findings))
    lines = [_describe(found, width) for found in findings]
    return Result(value, "\n".join([*lines, "", ending]), failed=faults > 0)


def _deletions(found: Status) -> list[str]:
    if not found.deleted:
        return []
    lines = [f"  {one.message} [{one.target}]" for one in found.deleted[:_MOST_DELETIONS]]
    if rest := len(found.deleted) - len(lines):
        lines.append(f"  and {rest:,} more, which --json lists")
    return ["\n".join(["Deleted this week; `dreamfold bring-back ID` restores one:", *lines])]


def _rows(found: Status) -> dict[str, str | None]:
    projects = count(sum(layer.project is not None for layer in found.layers), "project")
    candidates = f", {count(found.candidates, 'candidate')}" if found.candidates else ""
    return {
        "Home": short_path(Path(found.home)) + (f" on {found.machine}" if found.machine else ""),
        "Memory": f"{count(found.entries, 'entry')}, {projects}{candidates}",
        "Pending": f"{count(found.pending, 'event')} for the next dream" if found.pending else "nothing",
        "Review": f"{count(found.questions, 'question')}; run `dreamfold review`"
        if found.questions
        else "no questions",
        "Stale": f"{count(found.stale, 'entry')}; run `dreamfold check`" if found.stale else None,
        "Unread": _unread(found),
        "Prompts": _prompts(found) or None,
        "Dream": _last(found.last_dream),
        "Sync": f"{_last(found.last_sync)}, with {found.remote}"
        if found.remote
        else "no remote; `dreamfold init --remote URL` adds one",
        "Schedule": found.schedule.describe(),
        "Models": _MODELS[found.models],
        "Judge": found.judge and _judge(found),
    }


def _agents(agents: dict[Runtime, bool], by_plugin: list[Runtime]) -> str:
    notes = {one: " (not connected)" for one in agents if not agents[one]}
    advice = f"; {SETUP_ADDS}" if by_plugin else "; run `dreamfold setup`" if notes else ""
    notes |= dict.fromkeys(by_plugin, " (by the plugin)")
    return ", ".join(one.label + notes.get(one, "") for one in agents) + advice or "none found"


def _unread(found: Status) -> str:
    if not found.unread:
        return "nothing"
    advice = "; ask an agent to use the dream-memory skill" if found.judge_reads in (None, "pairs") else ""
    return f"{count(found.unread, 'entry')} that no language model has read{advice}"


def _prompts(found: Status) -> str:
    advice = "" if found.judge else "; ask an agent to use the dream-memory skill"
    unread = f"{found.unread_prompts:,} unread{advice}"
    withheld = f"{found.withheld_prompts:,} that a model reads only after `dreamfold config read_prompts on`"
    return ". ".join([unread] * bool(found.unread_prompts) + [withheld] * bool(found.withheld_prompts))


def _judge(found: Status) -> str:
    if found.judge_reads != "pairs":
        limit = ", which is sent no code (judge_reads)" if found.judge_reads == "entries" else ""
        return f"{found.judge}{limit}; {found.judge_tokens_today:,} tokens today"
    return f"{found.judge}, which is sent only doubtful pairs; `dreamfold setup` offers more"


def _last(time: str | None) -> str:
    return f"last at {local_time(time)}" if time else "not yet"


def _describe(found: Finding, width: int) -> str:
    line = f"{found.level:<8}{found.subject:<{width}} {found.message}"
    return f"{line}\n{'':<8}{'':<{width}} hint: {found.remedy}" if found.remedy else line
