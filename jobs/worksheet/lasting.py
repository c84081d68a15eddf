"""The prompts of a worksheet: chooses them, and checks the lasting statements that a model found in them."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ...memory.errors import InputError
from ...memory.events.event import Event, check_kind
from ...memory.events.item import Item
from ...memory.events.waiting import find_events
from ...memory.layout import Layer
from ...memory.ledger.entries import Entry
from ...memory.ledger.privacy import shared_from_private
from ...memory.matching.text import plain, terms
from ...memory.matching.words.wording_checks import is_unrelated, missing_literal
from ...memory.prompts import PromptStore, StoredPrompt, open_store
from ...memory.secrets import mask
from ...memory.statement import noise_reason, one_line, require_statement, within_limit
from ...memory.wording import count_tokens, shorten, without_middle
from ..change import Change
from .backlog import excluded_projects

if TYPE_CHECKING:
    from .answer import Lasting

_MOST_PROMPTS = 80
"""With more, a model starts to skim."""
_LONG_TOKENS = 400
_KNOWN_SHARE = 0.25
_KNOWN_CHARACTERS = 240
_TEXT_CHARACTERS, _QUOTE_CHARACTERS = 600, 1500
_KINDS = ("rule", "decision", "fact")

Row = dict[str, str]


class PromptRows(NamedTuple):
    prompts: Sequence[Row] = ()
    known: Sequence[Row] = ()
    """Entries and candidates that the model should not propose again."""

    @property
    def tokens(self) -> int:
        return sum(map(_cost, (*self.prompts, *self.known)))


def choose_prompts(change: Change, layer: Layer, tokens: int, *, with_entries: bool) -> PromptRows:
    """The layer's latest unread prompts that fit in `tokens`, and the known statements nearest to them."""
    with open_store(change.home) as store:
        waiting = store.unread(layer, 2 * _MOST_PROMPTS)
        known = [*_known_candidates(change, store, layer), *(_entries(change, layer) if with_entries else ())]
    room = tokens - min(sum(map(_cost, known)), int(tokens * _KNOWN_SHARE))
    rows = {prompt: _prompt_row(prompt, room // 2) for prompt in waiting}
    long = [prompt for prompt in waiting if _cost(rows[prompt]) > _LONG_TOKENS]
    short = [prompt for prompt in waiting if prompt not in long]
    # One long prompt goes first, so that long ones get their turn. The others take what the short ones leave.
    fitting = {row["id"] for row in _fitting([rows[one] for one in (*long[:1], *short, *long[1:])], room)}
    chosen = [row for row in reversed(rows.values()) if row["id"] in fitting]
    room = tokens - sum(map(_cost, chosen))
    return PromptRows(chosen, _fitting(_nearest_first(known, chosen), room, most=len(known)))


def _prompt_row(prompt: StoredPrompt, tokens: int) -> Row:
    row = {"id": prompt.id, "text": prompt.text}
    while _cost(row) > max(tokens, _LONG_TOKENS // 4):
        row["text"] = without_middle(prompt.text, len(row["text"]) * 9 // 10)
    return row


def _fitting(rows: Sequence[Row], tokens: int, most: int = _MOST_PROMPTS) -> list[Row]:
    taken: list[Row] = []
    for row in rows:
        if len(taken) < most and (cost := _cost(row)) <= tokens:
            taken.append(row)
            tokens -= cost
    return taken


def _known_candidates(change: Change, store: PromptStore, layer: Layer) -> Iterator[Row]:
    """A model's waiting and rejected candidates. Those of a closed project are shown only there."""
    closed, state = excluded_projects(change), change.state
    # The phrase list's candidates are left out: their prompts may lack the consent that a model reads them.
    findings = [one for one in store.findings() if one.by_model and not state.consumed.get(one.candidate)]
    hidden = {
        one.candidate
        for one in findings
        if (project := state.names.layer(one.project or None)) != layer and {project, layer} & closed
    }
    for event in find_events(change.home, {one.candidate for one in findings} - hidden) if findings else ():
        yield _known_row(event.id, event.text, "rejected" if event.id in state.consumed else "waiting")


def _entries(change: Change, layer: Layer) -> Iterator[Row]:
    withheld = shared_from_private(change.home, change.state, change.private)
    entries = [one for one in change.state.entries.values() if one.status == "active" and one not in withheld]
    pending = [one for one in change.scan().events if not (one.is_from_transcript or one.is_proposal)]
    statements: list[Entry | Event] = [*entries, *pending]
    for one in statements:
        if one.project in (layer, None) and one.kind in _KINDS:
            yield _known_row(one.id, one.text, "kept")


def _known_row(key: str, text: str, status: str) -> Row:
    return {"id": key, "status": status, "text": shorten(text, _KNOWN_CHARACTERS)}


def _nearest_first(known: Sequence[Row], prompts: Sequence[Row]) -> list[Row]:
    """Sort by the largest share of a statement's terms that one prompt has."""
    prompts_with = defaultdict(list)
    for prompt in prompts:
        for term in set(terms(prompt["text"])):
            prompts_with[term].append(prompt["id"])

    def nearness(row: Row) -> float:
        words = set(terms(row["text"]))
        shared = Counter(key for word in words for key in prompts_with.get(word, ()))
        return max(shared.values(), default=0) / (len(words) + 1)

    return sorted(known, key=nearness, reverse=True)


def _cost(row: Row) -> int:
    return count_tokens(json.dumps(row, ensure_ascii=False)) + 1


class Checked(NamedTuple):
    item: Item
    quote: str
    """The words as the person typed them."""
    fault: str
    """Why the item has the quote in place of the model's text; empty if it has not."""


def check_lasting(part: "Lasting", prompt: StoredPrompt, known: Collection[str]) -> Checked:
    """Check a statement against its prompt. Raises `InputError` if it cannot be used."""
    quote = _find_quote(within_limit(part.quote, "the quote", _QUOTE_CHARACTERS), prompt.text)
    if (kind := check_kind(part.kind)) not in _KINDS:
        raise InputError(f"a lasting statement is one of: {', '.join(_KINDS)}")
    if part.repeats and part.repeats not in known:
        raise InputError("it repeats a statement that is not in the worksheet")
    text = mask(one_line(mask(within_limit(part.text, "the text", _TEXT_CHARACTERS)))) or quote
    if reason := noise_reason(require_statement(text)):
        raise InputError(reason)
    if part.repeats:
        return Checked(Item(quote, kind, org=part.org), quote, "")
    source, fault = f"{prompt.text} {prompt.project}", ""
    if literal := missing_literal(source, text):
        fault = f"the text introduces {literal}"
    elif is_unrelated(source, text):
        fault = "the text has few of the prompt's words"
    return Checked(Item(quote if fault else text, kind, org=part.org), quote, fault)


def _find_quote(quote: str, prompt: str) -> str:
    """The prompt's own spelling of the quote, which may differ in case, spacing and quotation marks."""
    words = plain(quote)
    if not terms(words):
        raise InputError("the quote has no words")
    # It must not start or end inside a word, or "allow" could be quoted from "disallow".
    if found := re.search(rf"(?i)(?!(?<=[a-z])[a-z]){re.escape(words)}(?!(?<=[a-z])[a-z])", plain(prompt)):
        return found[0]
    raise InputError("the quote is not in that prompt")
