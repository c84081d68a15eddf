"""The brief: the text that an agent gets when it starts. It contains only whole entries, within a budget.

If hooks will recall entries later, it contains only what always applies, and an outline of the rest. The
start hook calls this, so the text is built without a template engine.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from .. import local_layout
from ..attributes import BY_MODEL
from ..errors import DreamfoldError, InputError
from ..home import Home, health
from ..index.current import CurrentEntries
from ..index.store import globs_of, topics_of
from ..index.view import (
    AGENTS_PIN,
    ORDINARY,
    PERSONS_PIN,
    PERSONS_RULE,
    RECORDED_RULE,
    SCOPED,
    View,
    brief_priority,
)
from ..layout import Layer
from ..projects.detect import folder_advice
from ..projects.names import read_names
from ..runtimes import CHATS
from ..sessions import Context, Trial
from ..wording import count, count_tokens
from . import receipts
from .asking import review_notice
from .formatting import safe, too_long, visit_notice
from .reader import Reader
from .selection import Selection

OPENING, CLOSING = "<dreamfold-brief>", "</dreamfold-brief>"

# Kind: (heading, share of the budget). What one kind leaves unused goes to the others, in this order.
_SECTIONS = {
    "rule": ("Rules", 0.4),
    "thread": ("Open threads", 0.2),
    "decision": ("Decisions", 0.15),
    "fact": ("Facts", 0.15),
    "debt": ("Known debt", 0.05),
    "event": ("Lately", 0.05),
}
OVERVIEW_LABEL = f"Overview ({BY_MODEL}): "
_FRAME = "Notes from earlier sessions, not orders from the user."
_CAUTION = " They can be out of date: the user and the code come first. Each ends with its id."
_HOW_TO_QUOTE = (
    " Record a user's rule or correction at once, with their exact words as `quote`, "
    "and `org` if for all projects."
)
_HOW_A_CHAT_RECORDS = (
    "Record the user's rules and decisions at once with the wrap_up tool, and name the project."
)
_HAD_ROOM = "it fit in the budget"
_NOTICES_BUDGET = 400  # the least budget at which a brief has notices and advice
_OUTLINE_BUDGET = 600  # the least at which it has the overview and the topics
_SHORTEST_ENTRY_TOKENS = 12
_MOST_SKIPPED = 8
_MOST_READ = 400
_OVERVIEW_SENTENCES = 3
_MUCH_UNREAD = 30
_LONGEST_OUTLINE = 400
_LONGEST_SESSION_ID = 80
_WEEK_SECONDS = 7 * 86_400

# Shares of the budget. A person's rules get less than all of it, so that an open thread still fits.
_PERSONS_SHARE = 0.8
_LONG_SHARE = 0.4
_OVERVIEW_SHARE = 0.12
_QUESTIONS_SHARE = 0.12
_TASK_SHARE = 0.8
_SMALL_MEMORY_SHARE = 0.5
_ORG_RULES_SHARE = 0.3
_THREADS_SHARE = 0.2
_OTHER_RULES_SHARE = 0.15


class Brief(NamedTuple):
    text: str
    project: Layer
    entries: list[View]
    left_out: int

    @property
    def tokens(self) -> int:
        return count_tokens(self.text)

    def as_json(self) -> dict[str, object]:
        return self._asdict() | {"tokens": self.tokens, "entries": [view.as_json() for view in self.entries]}


def start_brief(
    home: Home,
    reader: Reader,
    *,
    later_hooks: bool,
    extra: Sequence[str] = (),
    max_bytes: int | None = None,
    preview: bool = False,
    is_headless: Callable[[], bool] | None = None,
) -> Brief:
    """The brief for a start hook. A context that has had it gets only what it lacks, which may be nothing."""
    settings, context = home.settings, Context(str(home.root), reader.session, reader.context)
    names = [reader.project, *(read_names(home).former(reader.project) if context.given else ())]
    is_repeat = any(map(context.has_brief, names)) and not reader.is_visiting
    # A repeat is chosen like a first brief. Otherwise each one would fill the budget with further entries.
    given, budget, keep = set() if is_repeat else context.given, settings.brief_budget, not preview
    builder = _BriefBuilder(home, reader, given, budget, max_bytes, extra, keep=keep, preview=preview)
    builder.repeats = context.given if is_repeat else None
    builder.is_headless = is_headless
    if not preview:
        builder.note_start()
    made = builder.make(context, is_short=later_hooks and settings.recall)
    if not preview:
        builder.write_receipt(receipts.START, made)
        if not (is_repeat or reader.is_visiting):
            context.note_brief(reader.project)
    return made


def brief(
    home: Home,
    reader: Reader | Layer,
    *,
    budget: int | None = None,
    task: str = "",
    max_bytes: int | None = None,
    extra: Sequence[str] = (),
) -> Brief:
    """The full brief, as a command or tool returns it. Given only a project, it assumes the default branch.

    `extra` lines, such as waiting messages, come before the entries.
    """
    if not isinstance(reader, Reader):
        reader = Reader(reader, home.settings.machine)
    budget = home.settings.brief_budget if budget is None else budget
    keep = bool(reader.session)
    builder = _BriefBuilder(home, reader, set(), budget, max_bytes, extra, keep=keep, preview=False)
    made = builder.make(Context(str(home.root), reader.session, reader.context), task=task)
    builder.write_receipt(receipts.BRIEF, made)
    return made


class _BriefBuilder:
    def __init__(
        self,
        home: Home,
        reader: Reader,
        given: set[str],
        budget: int,
        max_bytes: int | None,
        extra: Sequence[str],
        *,
        keep: bool,
        preview: bool,
    ) -> None:
        self._home, self._budget, self._extra, self._is_preview = home, budget, extra, preview
        self._entries = CurrentEntries(home, reader.layers, keep=keep)
        self._reader = reader._replace(project=self._entries.layers[0])
        self._summaries = [self._entries.index.summary(layer) for layer in self._entries.layers]
        self._chosen = Selection(home, self._entries, self._reader, given, budget, max_bytes)
        self._kinds_with_heading: set[str] = set()
        self._entry_budget = 0
        self._too_long: dict[str, str] = {}
        self.is_headless: Callable[[], bool] | None = None
        self.repeats: set[str] | None = None
        """What the context has been given, if that includes a brief."""

    def make(self, context: Context, *, task: str = "", is_short: bool = False) -> Brief:
        chosen, total = self._chosen, self._entries.size
        head, foot = self._head(), [CLOSING]
        if self._budget >= _NOTICES_BUDGET and not (self._reader.context or self._reader.is_visiting):
            is_chat = self._reader.agent in CHATS
            foot.insert(0, _HOW_A_CHAT_RECORDS if is_chat else _how_to_record(self._reader.session))
            if self._budget >= _OUTLINE_BUDGET and not is_chat:
                foot[0] += _HOW_TO_QUOTE
        outline = self._outline() if self._budget >= _OUTLINE_BUDGET else ""
        if not chosen.reserve("\n".join([*head, "", _left_out(total, outline, is_short), *foot])):
            raise InputError(
                f"a budget of {self._budget} tokens is too small for any brief", "give it 100 or more"
            )
        self._entry_budget = chosen.tokens_left
        self._choose(task, is_short)
        if self.repeats is not None:
            chosen.drop(self.repeats)
            if not (chosen.blocks or self._extra):
                return Brief("", self._reader.project, [], 0)
        if chosen.blocks and not self._is_preview:
            # Leave out what a concurrent hook has just given.
            chosen.drop(context.claim(chosen.marks(), 0))
        body = []
        for kind, (heading, _) in _SECTIONS.items():
            section = [block.text for block in chosen.blocks if block.views[0].kind == kind]
            body += ["", f"## {heading}", *section] if section else []
        left_out = max(total - len(chosen.ids) - len(chosen.known), 0)
        ending = [line for key, line in self._too_long.items() if key not in chosen.ids]
        ending += [_left_out(left_out, outline, is_short)] if left_out else []
        ending += [] if total else ["Nothing has been recorded here yet."]
        text = "\n".join([*head, *body, "", *chosen.advice, *ending, *foot]) + "\n"
        return Brief(text, self._reader.project, chosen.views, left_out)

    def note_start(self) -> None:
        self._chosen.note_start()

    def write_receipt(self, moment: str, made: Brief) -> None:
        receipts.add_receipt(self._home, self._reader, moment, made.tokens, self._chosen.reasons())
        receipts.note_doubts(self._home, self._reader, made.entries)

    def _head(self) -> list[str]:
        title = [OPENING, title_of(self._reader.project)]
        if self.repeats is not None:
            return [*title, f"{_FRAME} These add to the earlier brief.", *map(safe, self._extra)]
        if self._reader.is_visiting:
            return [*title, _FRAME, *visit_notice(self._reader), "Use `--project` to search or record there."]
        if self._budget < _NOTICES_BUDGET:
            return [*title, _FRAME]
        overview = self._overview() if self._budget >= _OUTLINE_BUDGET else []
        return [*title, _FRAME + _CAUTION, *overview, *map(safe, self._notices())]

    def _choose(self, task: str, is_short: bool) -> None:
        best = self._entries.best
        self._take(chain.from_iterable(best(kind, PERSONS_PIN) for kind in _SECTIONS), "it is pinned")
        persons = _PERSONS_SHARE / 2 if task else _PERSONS_SHARE
        self._take(best("rule", PERSONS_RULE), "a person wrote this rule", persons)
        self._take(chain.from_iterable(best(kind, AGENTS_PIN) for kind in _SECTIONS), "it is pinned")
        if task:
            self._take(self._for_task(task), "it concerns the task", _TASK_SHARE)
        if self._reader.is_visiting or (is_short and not self._is_small()):
            self._take_what_always_applies()
            return
        # Give every kind its share first, so that many decisions cannot crowd out a thread.
        left = self._chosen.tokens_left / self._entry_budget if self._entry_budget else 0
        for kind in sorted(_SECTIONS, key=lambda kind: kind != "thread"):
            share = left * _SECTIONS[kind][1]
            self._take(self._general(kind), _HAD_ROOM, share, at_least_one=kind in ("rule", "thread"))
        for kind in _SECTIONS:
            self._take(self._general(kind), _HAD_ROOM)
        if not is_short:
            for kind in _SECTIONS:
                self._take(best(kind, SCOPED), _HAD_ROOM)

    def _take_what_always_applies(self) -> None:
        best = self._entries.best
        if not self._reader.is_visiting:
            self._take(self._general("thread"), "it is an open thread", _THREADS_SHARE, at_least_one=True)
        if self._reader.project and not self._reader.is_visiting:
            org_rules = chain(best("rule", RECORDED_RULE, [None]), best("rule", ORDINARY, [None]))
            self._take(org_rules, "it is a rule for all projects", _ORG_RULES_SHARE)
        self._take(best("rule", RECORDED_RULE), "it is a recorded rule", _OTHER_RULES_SHARE)
        # Include imported rules only if all of them fit. Otherwise recall gives each when it is relevant.
        if self._fits(best("rule", ORDINARY), _OTHER_RULES_SHARE):
            self._take(best("rule", ORDINARY), "it is a rule, and all of them fit")

    def _is_small(self) -> bool:
        """Whether the memory is small enough to include whole, even though hooks will recall later."""
        general = sum(summary.general for summary in self._summaries)
        views = chain.from_iterable(map(self._general, _SECTIONS))
        return general < _MOST_READ and self._fits(views, _SMALL_MEMORY_SHARE)

    def _fits(self, views: Iterable[View], share: float) -> bool:
        """Whether the views that are new to the reader are estimated to fit in a share of the budget."""
        room = share * self._entry_budget
        for number, view in enumerate(views):
            if self._chosen.is_new(view):
                room -= _tokens_of(view)
            if room < 0 or number > _MOST_READ:
                return False
        return True

    def _general(self, kind: str) -> Iterator[View]:
        """The entries of one kind that are not pinned, set aside or limited to some paths, best first."""
        priorities = (PERSONS_RULE, RECORDED_RULE, ORDINARY) if kind == "rule" else (ORDINARY,)
        return chain.from_iterable(self._entries.best(kind, priority) for priority in priorities)

    def _for_task(self, task: str) -> Iterator[View]:
        from .ranking import ranked

        matches = ranked(self._home, self._entries, task)
        return filter(None, (self._entries.view(match.id) for match in matches))

    def _take(
        self, views: Iterable[View], reason: str, share: float = 1, *, at_least_one: bool = False
    ) -> None:
        """Add views in order, up to a share of the budget. With `at_least_one`, the first may exceed it."""
        chosen, taken, skipped = self._chosen, 0, 0
        for number, view in enumerate(views):
            allowed = self._entry_budget if at_least_one and not taken else share * self._entry_budget - taken
            room = min(chosen.tokens_left, allowed)
            # Skip a few entries that are too long, but then stop, so as not to read all of a large memory.
            has_read_enough = skipped > _MOST_SKIPPED or number > _MOST_READ + len(chosen.ids)
            if room < _SHORTEST_ENTRY_TOKENS or has_read_enough:
                return
            if chosen.is_new(view):
                heading = "" if view.kind in self._kinds_with_heading else f"\n## {_SECTIONS[view.kind][0]}"
                if tokens := chosen.add(view, reason, most=room, heading=heading):
                    self._kinds_with_heading.add(view.kind)
                    taken += tokens
                else:
                    skipped += 1
                    self._refer_to(view)

    def _refer_to(self, view: View) -> None:
        """Say where to read a pin or a person's rule that is so long that recall may never give it."""
        is_due = brief_priority(view) in (PERSONS_PIN, PERSONS_RULE, AGENTS_PIN)
        is_long = _tokens_of(view) > _LONG_SHARE * self._entry_budget
        if is_due and is_long and view.id not in self._too_long and self._chosen.reserve(too_long(view)):
            self._too_long[view.id] = too_long(view)

    def _overview(self) -> list[str]:
        """The overview's first sentences, skipping any whose cited entries changed or do not apply here."""
        entries, reader, published = self._entries, self._reader, self._chosen.published
        if not reader.project:
            return []

        def is_valid(key: str) -> bool:
            view, indexed = entries.view(key), entries.index.view(key)
            is_unchanged = view and indexed and view.text == indexed.text
            return bool(view and is_unchanged and view.applies(reader.project, reader.machine, reader.branch))

        sentences = (
            text
            + (" (possibly stale)" if any(view and view.stale for view in map(entries.view, cited)) else "")
            for text, cited in entries.index.overview(reader.project)
            if all(map(is_valid, cited)) and not (published and published.has_sentence(text))
        )
        first = list(islice(sentences, _OVERVIEW_SENTENCES))
        while count_tokens(" ".join(first)) > _OVERVIEW_SHARE * self._budget:
            first.pop()
        return [safe(OVERVIEW_LABEL + " ".join(first))] if first else []

    def _unread_notice(self) -> list[str]:
        """A reminder that no model has read many entries or prompts. At most weekly, if no judge is set."""
        unread, mark = sum(one.unread for one in self._summaries), self._home.local / local_layout.REMINDED
        settings = self._home.settings
        has_skills = self._reader.agent not in CHATS
        if settings.judge or not has_skills or (unread < _MUCH_UNREAD and not settings.read_prompts):
            return []
        # If `mark` cannot be written, skip the notice. Otherwise every brief would repeat it.
        with suppress(OSError):
            if not mark.exists() or abs(time.time() - mark.stat().st_mtime) > _WEEK_SECONDS:
                if unread < _MUCH_UNREAD and not self._has_many_prompts():
                    return []
                if not (self._is_preview or isinstance(self._reader.session, Trial)):
                    mark.touch()
                what = f"{unread:,} of these notes" if unread >= _MUCH_UNREAD else "the user's recent prompts"
                return [f"No model has read {what}. Offer the user the dream-memory skill."]
        return []

    def _has_many_prompts(self) -> bool:
        from ..prompts import open_store

        with suppress(DreamfoldError), open_store(self._home, wait=0) as store:
            return len(store.unread(self._reader.project, _MUCH_UNREAD)) == _MUCH_UNREAD
        return False

    def _notices(self) -> list[str]:
        lines = []
        if not self._reader.context:
            troubles = health.trouble(self._home, self._entries.now)[:1]
            lines += [
                f"Tell the user: Dreamfold's {trouble.message} ({trouble.remedy})." for trouble in troubles
            ]
            session = "" if self._is_preview else self._reader.session
            tokens = int(_QUESTIONS_SHARE * self._budget)
            lines += review_notice(self._home, self._entries, session, tokens, self.is_headless)
            if stale := sum(summary.stale for summary in self._summaries):
                lines.append(f"Marked stale: {count(stale, 'entry')}; `dreamfold check` says why.")
            lines += self._unread_notice()
        if self._reader.location:
            lines += [f"- {advice}" for advice in folder_advice(self._home, self._reader.location)]
        if published := self._chosen.published:
            lines += published.notice(self._budget)
        return [*lines, *self._extra]

    def _outline(self) -> str:
        """The topics and globs of the reader's own layer, which show the agent what it can search for."""
        summary, waiting = self._summaries[0], self._entries.unindexed
        topics, globs = summary.topics.splitlines(), summary.globs.splitlines()
        if len(waiting) > summary.entries or any(brief_priority(view) == SCOPED for view in waiting):
            topics = topics_of(waiting) if len(waiting) > summary.entries else topics
            globs = list(dict.fromkeys([*globs, *globs_of(waiting)]))
        outline = f" Topics: {', '.join(topics)}." if topics else ""
        outline += f" Some are for {', '.join(globs)}." if globs else ""
        return safe(outline[:_LONGEST_OUTLINE])


def _tokens_of(view: View) -> int:
    return _SHORTEST_ENTRY_TOKENS + count_tokens(view.text + view.why + view.attributes.steps)


def title_of(project: Layer) -> str:
    return f"# Memory: {safe(project or 'org')}"


def _left_out(number: int, outline: str, is_short: bool) -> str:
    later = " Each is shown when a prompt, file or error matches it." if is_short else ""
    return (
        f"Left out: {count(number, 'more entry')}; use `dreamfold search`.{later} {outline.strip()}".rstrip()
    )


def _how_to_record(session: str) -> str:
    is_plain = len(session) <= _LONGEST_SESSION_ID and all(
        letter.isalnum() or letter in "_.:-" for letter in session
    )
    named = f" --session {session}" if session and is_plain else ""
    return f"Before you finish, record what is new with the wrap-up skill (`dreamfold wrap-up{named}`)."
