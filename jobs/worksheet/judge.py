"""Sends the waiting worksheets to the model in the `judge` setting, up to a daily cap.

No lock is held during a call. A call that fails changes nothing, and the next dream asks again.
"""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

from ... import templates
from ...memory import clock, ids
from ...memory.clock import Time
from ...memory.errors import DreamfoldError, InputError, details
from ...memory.home import Home
from ...memory.home.settings import Settings
from ...memory.matching.llm import ask, is_endpoint
from ...memory.matching.llm.prompt import Prompt, error_summary
from ...memory.wording import Progress, count, count_tokens
from ..change import Change, looking
from .answer import Answer, answer_schema, read_answer
from .applying import Applied, apply_answer
from .backlog import Usage, judges_backlog, read_usage, write_usage
from .sheet import DEFAULT_BUDGET, LEAST_BUDGET, Worksheet, make_worksheet

_OLLAMA_PORT, _OLLAMA_CONTEXT = 11434, 4096
"""Worksheets for this port are sized to Ollama's default context, as it silently drops any excess."""
_SHARE_OF_CONTEXT = 0.6
"""The share of the model's context that a worksheet may fill. The rest is for the answer."""
_THINKING = re.compile(r"<think>.*?</think>", re.DOTALL)

# Pairs with known answers, added to every worksheet to detect a model that guesses or always answers alike.
CONTROLS = {
    "same": ("The wiki is backed up every night.", "A backup of the wiki is taken nightly."),
    "outdated": ("The print queue holds 40 jobs.", "The print queue now holds 75 jobs."),
    "distinct": ("The wiki is backed up every night.", "The door sensor runs on a coin cell."),
}
_CONTROL_TOKENS = 320


class Consulted(NamedTuple):
    answers: list[Applied]
    warnings: list[str]


def consult(home: Home, now: Time, progress: Progress) -> Consulted:
    """Send worksheets and apply the answers, until none is left or a cap is reached.

    A model's failure becomes a warning. Without `now`, each answer is dated when it is applied.
    """
    consulted, started = Consulted([], []), now or clock.now()
    usage = read_usage(home, started)
    # Read the settings for each worksheet: the user may choose another judge during a dream.
    while sheet := _next(change := looking(home, now=now), usage, consulted.warnings):
        schema = answer_schema(has_prompts=bool(sheet.prompts))
        prompt = Prompt(sheet.instructions, _with_controls(sheet, started).contents(), schema)
        sent = count_tokens(prompt.instructions + prompt.text)
        about = count(len(sheet.prompts), "prompt") if sheet.prompts else count(len(sheet.entries), "entry")
        progress(f"Asking the language model about {about}...")
        spent = usage.tokens
        # Record usage before the call, so that a killed call still counts against the cap.
        usage = usage._replace(tokens=spent + sent, called=started, failure="", failed_on="")
        write_usage(home, usage)
        try:
            reply = ask(prompt, change.settings)
            tokens = reply.tokens or sent + count_tokens(reply.text)
            usage = usage._replace(tokens=spent + tokens)
            answer = _checked_answer(reply.text, sheet)
        except DreamfoldError as error:
            failure = f"the language-model judge {error.message}"
            write_usage(home, usage._replace(failure=failure, failed_on=ids.derive(sheet.project)))
            consulted.warnings.append(f"{failure}; nothing was lost, and the next dream asks again")
            break
        usage = usage._replace(pairs=usage.pairs + len(sheet.questions))
        write_usage(home, usage)
        cost = f"the judge used {'' if reply.tokens else 'about '}{tokens:,} tokens"
        consulted.answers.append(apply_answer(home, answer, cost=cost, now=now, progress=progress))
        if not consulted.answers[-1].report.run:
            break
    return consulted


def try_judge(settings: Settings) -> None:
    """Send the judge in `settings` nothing but the control pairs, and raise unless it answers them right."""
    lacks = dict.fromkeys(("has_suspicions", "has_prompts", "has_overview"), False)
    instructions = templates.render("worksheet.md.j2", has_notes=True, pairs_only=True, **lacks)
    sheet = Worksheet(ids.derive("test"), None, instructions, 0, [], [], [], [], [], None)
    contents = _with_controls(sheet, clock.now()).contents()
    reply = ask(Prompt(instructions, contents, answer_schema(has_prompts=False)), settings)
    _checked_answer(reply.text, sheet)


def _next(change: Change, usage: Usage, warnings: list[str]) -> Worksheet | None:
    settings, waiting = change.settings, judges_backlog(change)
    if not settings.judge_reads_entries:
        room = max(settings.judge_cap - usage.pairs, 0)
        waiting = [one._replace(questions=one.questions[:room]) for one in waiting if room or one.prompts]
    if not waiting:
        return None
    # Send small backlogs first, so that one large project cannot use up every day's tokens. The layer of the
    # last failed call goes last, so that it cannot block the others.
    work = min(waiting, key=lambda one: (ids.derive(one.layer) == usage.failed_on, one.size))
    pairs_only = not settings.judge_reads_entries
    budget = min(_budget(settings), int((settings.judge_tokens - usage.tokens) * _SHARE_OF_CONTEXT))
    if budget < min(_budget(settings), LEAST_BUDGET if not usage.tokens else DEFAULT_BUDGET // 2):
        unread = count(sum(len(one.entries) for one in waiting), "unread entry")
        unread += f" and {count(left, 'prompt')}" if (left := sum(one.prompts for one in waiting)) else ""
        warnings.append(
            f"the judge has used today's tokens (see judge_tokens), and leaves {unread} for later"
        )
        return None
    return make_worksheet(change, work, budget - _CONTROL_TOKENS, pairs_only=pairs_only, for_judge=True)


def _budget(settings: Settings) -> int:
    is_ollama = is_endpoint(settings) and urlsplit(settings.judge).netloc.endswith(f":{_OLLAMA_PORT}")
    context = settings.judge_context or (_OLLAMA_CONTEXT if is_ollama else 0)
    if not context:
        return DEFAULT_BUDGET
    return min(DEFAULT_BUDGET, max(LEAST_BUDGET, int(context * _SHARE_OF_CONTEXT)))


def _control_pairs(sheet: Worksheet) -> dict[str, list[str]]:
    return {name: [ids.derive(sheet.id, text) for text in pair] for name, pair in CONTROLS.items()}


def _with_controls(sheet: Worksheet, now: Time) -> Worksheet:
    rows = {}
    for pair in CONTROLS.values():
        for text, days in zip(pair, (-2, -1), strict=True):
            at = clock.to_second(clock.shift(now, days=days))
            rows[text] = {"id": ids.derive(sheet.id, text), "text": text, "at": at, "project": "office"}
    questions = sorted([*sheet.questions, *_control_pairs(sheet).values()], key=lambda pair: pair[-1])
    return sheet._replace(entries=[*sheet.entries, *rows.values()], questions=questions)


def _checked_answer(reply: str, sheet: Worksheet) -> Answer:
    """Parse the JSON object in a reply, verify the control pairs, and return the answer without them."""
    reply = _THINKING.sub("", reply)
    if "{" not in reply:
        raise DreamfoldError("did not reply with an answer" if reply.strip() else "gave no reply")
    try:
        answer = read_answer(reply[reply.index("{") : reply.rfind("}") + 1])
    except InputError as error:
        raise DreamfoldError(
            f"gave a reply that cannot be used{details(error_summary(error.message))}"
        ) from None
    if answer.worksheet != sheet.id:
        raise DreamfoldError("answered another worksheet")
    pairs = _control_pairs(sheet)
    controls = {key for pair in pairs.values() for key in pair}
    merged = [{*part.entries} for part in answer.same] + [{*part.entries} for part in answer.combine]
    replaced = [[part.old, part.new] for part in answer.outdated]
    on_controls = [
        [group for group in merged if group & controls],
        [one for one in replaced if controls & {*one}],
    ]
    if on_controls != [[{*pairs["same"]}], [pairs["outdated"]]]:
        raise DreamfoldError("misjudged a pair whose answer is known")
    real = {
        "same": [part for part in answer.same if controls.isdisjoint(part.entries)],
        "combine": [part for part in answer.combine if controls.isdisjoint(part.entries)],
        "outdated": [part for part in answer.outdated if part.old not in controls],
        "distinct": list(filter(controls.isdisjoint, answer.distinct)),
        "unsure": list(filter(controls.isdisjoint, answer.unsure)),
        "junk": [key for key in answer.junk if key not in controls],
        "describe": {key: part for key, part in answer.describe.items() if key not in controls},
        "stale": {key: part for key, part in answer.stale.items() if key not in controls},
        "overview": [part for part in answer.overview if controls.isdisjoint(part.entries)],
    }
    return answer.model_copy(update=real)
