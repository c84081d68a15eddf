"""Turns statements found in prompts into candidates: one for each statement, however often it recurs.

A candidate is an event that no dream processes. The prompt store links it to the prompts that state it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from ...memory.events.caller import Caller
from ...memory.events.event import TRANSCRIPT, Event
from ...memory.events.item import Item
from ...memory.events.writing import new_event, write_events
from ...memory.home import Home
from ...memory.index.current import CurrentEntries
from ...memory.matching.shortlist import Shortlist
from ...memory.matching.text import normalise, terms
from ...memory.matching.words.judge import by_words
from ...memory.matching.words.merging import adds_detail
from ...memory.projects.off import closed_projects
from ...memory.prompts import Finding, PromptStore, StoredPrompt

_NEAREST = 6
_LEAST_QUOTE_TERMS = 3
"""A shorter quote, such as "never do that", means something else in another prompt."""


class Proposer:
    """Collects findings with `add`. Nothing is written before `save`."""

    def __init__(self, home: Home, store: PromptStore, answer: str = "") -> None:
        """`answer` is the id of the model's answer, or empty for the phrase list."""
        store.lock()
        self._answer = answer
        self._home, self._store, self._closed = home, store, closed_projects(home)
        self._entries = cache(lambda layer: CurrentEntries(home, [layer, None]))
        self._findings: dict[str, list[Finding]] = defaultdict(list)
        self._from_prompt: dict[tuple[str, str], list[Finding]] = defaultdict(list)
        self._similar = Shortlist()
        self._new: dict[str, Event] = {}
        self._stored = store.findings()
        for finding in self._stored:
            self._note(finding)

    def add(self, prompt: StoredPrompt, item: Item, quote: str, *, repeats: str = "") -> bool:
        """Count the statement for the candidate that says the same, or else make one. False if it is known.

        `repeats` names that candidate or an entry, if a model recognised it.
        """
        if repeats and repeats not in self._findings:
            return False
        found = Finding("", prompt.project, prompt.digest, item.text, quote, item.org, self._answer)
        same = [repeats] if repeats else list(dict.fromkeys(self._candidates_like(found)))
        if not all(map(self._is_waiting, same)) or self._is_in_memory(found):
            return False
        # A model's candidate takes the place of those that the phrase list found.
        outdone = [key for key in same if found.by_model and not self._is_models(key)]
        key = next((key for key in same if key not in outdone), "") or self._create(prompt, item, quote)
        moved = [one for old in outdone for one in self._findings.pop(old)]
        for finding in (*moved, found):
            self._note(finding._replace(candidate=key))
        return True

    def overrule_phrases(self, read: Iterable[StoredPrompt]) -> None:
        """Drop what the phrase list found in prompts that a model has now read, unless it is settled."""
        keys = {(prompt.project, prompt.digest) for prompt in read}
        for key in filter(self._is_waiting, self._findings):
            findings = self._findings[key]
            findings[:] = [one for one in findings if one.by_model or (one.project, one.digest) not in keys]

    def withdrawn(self) -> dict[str, str]:
        """By id, the text of each earlier candidate that has no finding left."""
        return {one.candidate: one.text for one in self._stored if not self._findings.get(one.candidate)}

    def save(self, most: int | None = None) -> list[Event]:
        """Write and return the new candidates: at most `most`, preferring those that were said most often."""

        def importance(event: Event) -> tuple[int, str]:
            return len(self._store.conversations(self._findings[event.id])), event.at

        kept = sorted(self._new.values(), key=importance, reverse=True)[:most]
        for key in self._new.keys() - {event.id for event in kept}:
            del self._findings[key]
        current, stored = [one for each in self._findings.values() for one in each], set(self._stored)
        self._store.remove_findings(stored.difference(current))
        self._store.add_findings(one for one in current if one not in stored)
        return write_events(self._home, kept)

    def _create(self, prompt: StoredPrompt, item: Item, quote: str) -> str:
        caller = Caller(self._store.names.layer(prompt.project or None), prompt.runtime, prompt.session)
        # The event stays in its project until it is accepted, even if it is proposed for every project.
        own = Item(item.text, item.kind, detail="" if quote == item.text else quote, at=prompt.at)
        # The key keeps a model's candidate apart from the phrase list's, even if both have the same text.
        key = f"{prompt.id} {len(self._from_prompt_of(prompt))}"
        event = new_event(own, caller, origin=TRANSCRIPT, key=key)
        self._new[event.id] = event
        return event.id

    def _from_prompt_of(self, prompt: StoredPrompt | Finding) -> list[Finding]:
        return self._from_prompt[prompt.project, prompt.digest]

    def _note(self, finding: Finding) -> None:
        findings = self._findings[finding.candidate]
        for text in {finding.text, finding.quote}.difference(*((one.text, one.quote) for one in findings)):
            self._similar.add(finding.candidate, text)
        findings.append(finding)
        self._from_prompt_of(finding).append(finding)

    def _candidates_like(self, found: Finding) -> Iterator[str]:
        """The candidates that say the same and may count this finding, whether they wait or are settled."""
        siblings = [one for one in self._from_prompt_of(found) if self._findings.get(one.candidate)]
        for one in siblings:
            shorter, longer = sorted(map(normalise, (one.quote, found.quote)), key=len)
            if one.by_model != found.by_model and shorter in longer:
                yield one.candidate
        # One sentence can have two statements, so an equal quote says nothing about these candidates.
        has_this_prompt = {one.candidate for one in siblings if one.by_model == found.by_model}
        for text in dict.fromkeys((found.text, found.quote)):
            for key, _ in self._similar.near(text, _NEAREST):
                wordings = {(one.text, one.quote) for one in self._findings.get(key, ())}
                is_same = any(_is_same(other, found.text) for other, _ in wordings)
                if key not in has_this_prompt and len(terms(found.quote)) >= _LEAST_QUOTE_TERMS:
                    is_same = is_same or any(_is_same(quote, found.quote) for _, quote in wordings)
                if is_same and self._may_count(key, found):
                    yield key

    def _may_count(self, key: str, found: Finding) -> bool:
        """An accepted candidate counts only where its entry applies, and a closed project stays apart."""
        entries = self._entries(self._store.names.layer(found.project or None))
        if entry := entries.index.resolve(key):
            return entries.view(entry) is not None
        projects = {self._store.names.current(one.project) for one in (found, *self._findings[key])}
        return len(projects) == 1 or projects.isdisjoint(self._closed)

    def _is_in_memory(self, found: Finding) -> bool:
        entries = self._entries(self._store.names.layer(found.project or None))
        near = entries.by_words(found.text, _NEAREST)
        project = self._store.names.current(found.project)
        applying = (view for view in near if view.proposed_in is None or project in view.proposed_in)
        return any(_is_same(view.text, found.text) for view in applying)

    def _is_waiting(self, key: str) -> bool:
        return self._entries(None).index.resolve(key) is None

    def _is_models(self, key: str) -> bool:
        return any(finding.by_model for finding in self._findings[key])


def _is_same(known: str, text: str) -> bool:
    """A statement that adds something to a known one is a candidate of its own."""
    return by_words(known, text).judgement.verdict == "same" and not adds_detail(known, text)
