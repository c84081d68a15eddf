"""Collects the entries for one message to a reader, within a budget and without repeats."""

from collections.abc import Container
from functools import cached_property, partial

from .. import ids
from ..home import Home
from ..index.current import CurrentEntries
from ..index.view import IMPORTER, Doubt, View
from ..runtimes import RUNTIMES
from ..sessions import is_given, note_published, noted_published, wording_key
from ..wording import count_tokens
from .formatting import STALE_ADVICE, entry_lines, other_side, with_doubts
from .reader import Reader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .preloaded import Preloaded
    from .published import Published

IN_DOUBT = "it may conflict with another that was given"
"""The reason noted for an entry that is given because it is in doubt with a chosen one."""

_MOST_SHARE_FOR_CAUSES = 0.15
"""The share of the budget that may explain stale marks. Further marks are only labels."""


class EntryGroup:
    """An entry and those that it may conflict with, formatted as one block of text."""

    def __init__(self, text: str, views: list[View], reason: str) -> None:
        self.text, self.views, self.reason = text, views, reason


class Selection:
    def __init__(
        self,
        home: Home,
        entries: CurrentEntries,
        reader: Reader,
        given: Container[str],
        tokens: int,
        most_bytes: int | None,
    ) -> None:
        """`given` has the `wording_key` of each entry already given. `most_bytes` includes JSON escapes."""
        self._home, self._entries, self._reader, self._given = home, entries, reader, given
        self.tokens_left = tokens
        self._bytes_left = float("inf") if most_bytes is None else most_bytes
        self.blocks: list[EntryGroup] = []
        self.ids: set[str] = set()
        self.known: set[str] = set()
        """The ids of the entries that were skipped: the reader has them, or they do not apply there."""
        self.advice: list[str] = []
        """The lines that follow the entries. They are already subtracted from the budget."""
        self._tokens_for_causes = _MOST_SHARE_FOR_CAUSES * tokens

    @property
    def views(self) -> list[View]:
        return [view for block in self.blocks for view in block.views]

    def is_new(self, view: View) -> bool:
        """Whether the entry applies to the reader, and is neither chosen nor known to the reader yet."""
        if view.id in self.ids or view.id in self.known:
            return False
        reader = self._reader
        applies = view.applies(reader.project, reader.machine, reader.branch)
        if not applies or self._was_given(view.id, view.text) or self._is_preloaded(view):
            self.known.add(view.id)
            return False
        return True

    def reserve(self, text: str) -> bool:
        """Subtract some lines from the budget. Returns false, and subtracts nothing, if they do not fit."""
        return self._spend(*_cost(text))

    def add(self, view: View, reason: str, *, most: float = float("inf"), heading: str = "") -> int:
        """Add a whole entry if it is new and needs at most `most` tokens. Returns how many it needs, or 0.

        The cause of a stale mark is added only if there is room, and does not count towards those tokens.
        """
        if not self.is_new(view):
            return 0
        before = self.tokens_left
        text, views = self._format(view, with_cause=False)
        if count_tokens(text) > most or not self.reserve("\n".join(filter(None, (heading, text)))):
            return 0
        needed = before - self.tokens_left
        if any(one.stale for one in views):
            explained, _ = self._format(view, with_cause=True)
            tokens, size = (new - old for new, old in zip(_cost(explained), _cost(text), strict=True))
            if tokens <= self._tokens_for_causes and self._spend(tokens, size):
                text, self._tokens_for_causes = explained, self._tokens_for_causes - tokens
                if not self.advice and self.reserve(STALE_ADVICE):
                    self.advice.append(STALE_ADVICE)
        self.blocks.append(EntryGroup(text, views, reason))
        self.ids.update(one.id for one in views)
        return needed

    def reasons(self) -> dict[str, str]:
        """By id, why each entry was chosen."""
        return {
            view.id: block.reason if view is block.views[0] else IN_DOUBT
            for block in self.blocks
            for view in block.views
        }

    def marks(self) -> list[str]:
        return [wording_key(view.id, view.text) for view in self.views]

    def drop(self, marks: Container[str]) -> None:
        """Remove the entries whose `wording_key` is in `marks`, because another hook has given them."""
        self.blocks = [
            block for block in self.blocks if not is_given(marks, block.views[0].id, block.views[0].text)
        ]

    def _spend(self, tokens: int, size: int) -> bool:
        if tokens > self.tokens_left or size > self._bytes_left:
            return False
        self.tokens_left -= tokens
        self._bytes_left -= size
        return True

    def _format(self, view: View, *, with_cause: bool) -> tuple[str, list[View]]:
        """The text for an entry and those that must be shown with it, and all those entries."""
        shown = {
            doubt.id for doubt in view.doubts if doubt.id in self.ids or self._was_given(doubt.id, doubt.text)
        }
        lines_of = partial(entry_lines, project=self._reader.project, with_cause=with_cause)
        text, views = with_doubts(view, lines_of, self._other, shown)
        for later in filter(None, map(self._entries.view, view.later)):
            if self.is_new(later):
                views.append(later)
                text += "\n" + entry_lines(later, self._reader.project, f"later than {view.id}")
        return text, views

    @cached_property
    def published(self) -> "Published | None":
        """The published blocks that the reader's runtime would load now, if there are any."""
        if not (self._preloaded and self._preloaded.published):
            return None
        from .published import Published

        return Published("\n".join(self._preloaded.published.values()), self._entries, self._reader)

    def note_start(self) -> None:
        """Save what the blocks state, so that later hooks neither read them nor count on a later version."""
        if self._reader.runtime and self._reader.session:
            note_published(self._home.root, self._reader.session, self._published_keys())

    def _published_keys(self) -> set[str]:
        return set(map(_content_key, self.published.views)) if self.published else set()

    @cached_property
    def _loaded_keys(self) -> set[str]:
        noted = noted_published(self._home.root, self._reader.session)
        return self._published_keys() if noted is None else noted

    @cached_property
    def _preloaded(self) -> "Preloaded | None":
        from .preloaded import Preloaded

        runtime = RUNTIMES.get(self._reader.runtime) if self._reader.top else None
        return Preloaded(self._reader, runtime) if runtime else None

    def _is_preloaded(self, view: View) -> bool:
        # Show a stale entry even if the runtime already loads its file.
        if view.stale or not self._reader.runtime:
            return False
        if IMPORTER in view.agents and self._preloaded and self._preloaded.has(view):
            return True
        may_be_published = view.kind in ("rule", "decision") and not (view.doubts or view.attributes.until)
        return bool(may_be_published and self._loaded_keys and _content_key(view) in self._loaded_keys)

    def _was_given(self, entry_id: str, text: str) -> bool:
        return is_given(self._given, entry_id, text)

    def _other(self, view: View, doubt: Doubt) -> View:
        return self._entries.view(doubt.id) or other_side(view, doubt)


def _content_key(view: View) -> str:
    return ids.derive(view.text, view.why, view.attributes.steps, *view.attributes.paths)


def _cost(text: str) -> tuple[int, int]:
    """The tokens of some lines, and their bytes inside a JSON string."""
    size = len(text.encode(errors="replace")) + sum(map(text.count, '"\\\n\t')) + len("\\n")
    return count_tokens(f"{text}\n"), size
