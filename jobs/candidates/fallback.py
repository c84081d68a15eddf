"""Stores a session's prompts, and finds candidates with the phrase list until a language model reads them."""

from collections.abc import Callable, Sequence

from ...memory import clock
from ...memory.events.event import Event, time_in_name
from ...memory.events.item import Item
from ...memory.events.waiting import stored_events
from ...memory.home import Home
from ...memory.matching.text import terms
from ...memory.projects.off import closed_projects
from ...memory.prompts import Prompt, StoredPrompt, add_prompts, open_store
from .phrases import find_statements, sentences_of

MOST_FROM_A_SESSION, MOST_FROM_AN_IMPORT = 10, 50
"""The phrase list is often wrong, so it may add only this many candidates at once."""
_COVERED_SHARE = 0.6
_RECORDING_DAYS = 2


def keep_session(home: Home, prompts: Sequence[Prompt], *, has_recorded: bool) -> None:
    """Store those of one session's prompts that no recording covers."""
    recordings = _Recordings(home, prompts[0] if has_recorded else None)
    uncovered = [one for one in prompts if not recordings.cover(one.at, *sentences_of(one.text))]
    add_prompts(home, uncovered)
    has_judge = home.settings.judge and prompts[0].project not in closed_projects(home)
    if uncovered and not (has_judge and home.settings.read_prompts):
        typed_at = {prompt.id: prompt.at for prompt in uncovered}

        def is_covered(prompt: StoredPrompt, text: str) -> bool:
            return recordings.cover(typed_at.get(prompt.id, prompt.at), text)

        _propose(home, prompts[0].session, MOST_FROM_A_SESSION, is_covered)


def propose_from_history(home: Home) -> list[Event]:
    """Apply the phrase list to the prompts that were imported, and return the new candidates."""
    return _propose(home, "", MOST_FROM_AN_IMPORT, lambda prompt, text: False)


def _propose(
    home: Home, session: str, most: int, is_covered: Callable[[StoredPrompt, str], bool]
) -> list[Event]:
    proposed = []
    with open_store(home) as store:
        unscanned = store.unscanned(session)
        found = {
            (prompt.project, prompt.digest, statement): prompt._replace(text="")
            for prompt in store.unread_among(unscanned)
            for statement in find_statements(prompt.text)
            if not is_covered(prompt, statement.text)
        }
        if found:
            from .proposing import Proposer

            proposer = Proposer(home, store)
            for (_, _, (text, kind)), prompt in found.items():
                proposer.add(prompt, Item(text, kind), text)
            proposed = proposer.save(most)
        store.mark_scanned(unscanned)
    return proposed


class _Recordings:
    """What was recorded lately in a prompt's project and in the org. Without a prompt, nothing."""

    def __init__(self, home: Home, first: Prompt | None) -> None:
        since = clock.shift(clock.now(), days=-_RECORDING_DAYS)
        events = stored_events(home, lambda name: time_in_name(name) >= since) if first else ()
        self._terms = [
            (event.recorded, set(terms(f"{event.text} {event.why} {event.quoted and event.quote}")))
            for event in events
            if first and event.project in (first.project, None) and not event.origin
        ]

    def cover(self, typed_at: str, *sentences: str) -> bool:
        """Whether each of the sentences has most of its words in one statement that was recorded later."""
        said = [words for sentence in sentences if (words := set(terms(sentence)))]
        later = [recorded for at, recorded in self._terms if at >= typed_at]
        return bool(said) and all(
            any(len(words & recorded) >= _COVERED_SHARE * len(words) for recorded in later) for words in said
        )
