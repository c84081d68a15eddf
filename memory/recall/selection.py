"""The entries chosen for one message to a reader, within its room and each only once."""

from collections.abc import Callable, Container
from functools import cached_property, partial

from ..index.current import CurrentEntries
from ..index.view import IMPORTER, Doubt, View
from ..session_context import mark_of
from ..wording import count_tokens
from .formatting import STALE_ADVICE, entry_lines, other_side, with_doubts
from .reader import Reader

IN_DOUBT = "it may conflict with another that was given"
"""Why the other side of a doubt is given."""

_MOST_SHARE_FOR_STEPS = 0.8


class EntryGroup:
    """An entry, with those that it may conflict with."""

    def __init__(self, text: str, views: list[View], reason: str) -> None:
        self.text, self.views, self.reason = text, views, reason


class Selection:
    def __init__(
        self,
        entries: CurrentEntries,
        reader: Reader,
        given: Container[str],
        tokens: int,
        most_bytes: int | None,
    ) -> None:
        """`given` holds the marks of what the reader has had. Bytes are counted as in a JSON string."""
        self._entries, self._reader, self._given = entries, reader, given
        self.tokens_left = tokens
        self._bytes_left = float("inf") if most_bytes is None else most_bytes
        self.blocks: list[EntryGroup] = []
        self.ids: set[str] = set()
        self.known: set[str] = set()
        """The entries met so far that the reader has already, or that do not hold where they are."""
        self._has_stale = False

    @property
    def views(self) -> list[View]:
        return [view for block in self.blocks for view in block.views]

    def is_new(self, view: View) -> bool:
        """Whether the entry holds for the reader, and would be news to them."""
        if view.id in self.ids or view.id in self.known:
            return False
        reader = self._reader
        # That a line of its own instructions is stale is news to a runtime.
        is_loaded = IMPORTER in view.agents and not view.stale and self._is_preloaded(view)
        applies = view.applies(reader.project, reader.machine, reader.branch)
        if is_loaded or not applies or self._was_given(view.id, view.text):
            self.known.add(view.id)
            return False
        return True

    def reserve(self, text: str) -> bool:
        """Take the room for some lines, if there is that much."""
        tokens = count_tokens(f"{text}\n")
        size = len(text.encode(errors="replace")) + sum(map(text.count, '"\\\n\t')) + len("\\n")
        if tokens > self.tokens_left or size > self._bytes_left:
            return False
        self.tokens_left -= tokens
        self._bytes_left -= size
        return True

    def add(self, view: View, reason: str, *, most: float = float("inf"), heading: str = "") -> int:
        """Choose an entry if it is new and takes at most so many tokens. Returns the tokens that it took."""
        if not self.is_new(view):
            return 0
        before = self.tokens_left
        shown = {
            doubt.id for doubt in view.doubts if doubt.id in self.ids or self._was_given(doubt.id, doubt.text)
        }
        # Steps are left to `why` only if they could never fit: half a procedure is no use.
        with_steps = count_tokens(view.attributes.steps) < _MOST_SHARE_FOR_STEPS * before
        lines_of = partial(entry_lines, project=self._reader.project, with_steps=with_steps)
        text, views = with_doubts(view, lines_of, self._other, shown)
        for later in filter(None, map(self._entries.view, view.later)):
            if self.is_new(later):
                views.append(later)
                text += "\n" + entry_lines(later, self._reader.project, f"later than {view.id}")
        brings_advice = not self._has_stale and any(one.stale for one in views)
        whole = "\n".join(filter(None, (heading, text, STALE_ADVICE if brings_advice else "")))
        if count_tokens(text) > most or not self.reserve(whole):
            return 0
        self._has_stale |= brings_advice
        self.blocks.append(EntryGroup(text, views, reason))
        self.ids.update(one.id for one in views)
        return before - self.tokens_left

    def reasons(self) -> dict[str, str]:
        """By id, why each entry was chosen."""
        return {
            view.id: block.reason if view is block.views[0] else IN_DOUBT
            for block in self.blocks
            for view in block.views
        }

    def marks(self) -> list[str]:
        return [mark_of(view.id, view.text) for view in self.views]

    def drop(self, marks: Container[str]) -> None:
        self.blocks = [
            block for block in self.blocks if mark_of(block.views[0].id, block.views[0].text) not in marks
        ]

    @cached_property
    def _is_preloaded(self) -> Callable[[View], bool]:
        from .preloaded import Preloaded

        return Preloaded(self._reader).has

    def _was_given(self, entry_id: str, text: str) -> bool:
        return mark_of(entry_id, text) in self._given

    def _other(self, view: View, doubt: Doubt) -> View:
        return self._entries.view(doubt.id) or other_side(view, doubt)
