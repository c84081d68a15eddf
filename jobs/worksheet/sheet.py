"""Makes a worksheet: unread entries with their nearest neighbours, within a budget of tokens.

Suspicions quote the project's code, where anyone who can commit could write instructions. The judge runs
unattended, so it gets them in worksheets of their own, whose answers can only confirm or clear them. Prompts
may contain pasted text, so it gets those apart too.
"""

import json
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from ... import templates
from ...memory import clock, ids, local_layout
from ...memory.errors import InputError
from ...memory.events.caller import Caller
from ...memory.files import list_folder, read_file, write_file
from ...memory.home import Home
from ...memory.index.view import IMPORTER, topic_of
from ...memory.layout import Layer
from ...memory.ledger.entries import Entry, Question
from ...memory.ledger.overview import overviews
from ...memory.ledger.privacy import shared_from_private
from ...memory.ledger.records import WORKSHEET, Unread
from ...memory.ledger.stamp import ledger_paths, stamp_of
from ...memory.matching.tiers import Tiers
from ...memory.ranks import PERSON
from ...memory.wording import count_tokens, shorten
from ..change import Change, changing, looking
from ..checkouts import checkouts_of
from ..correct.outcome import Corrected, begin, conclude
from ..plan.neighbours import Neighbours
from .backlog import Backlog, backlog, excluded_projects
from .lasting import PromptRows, choose_prompts

DEFAULT_BUDGET = 16_000
LEAST_BUDGET = 2_000

_MOST_NEW = 120
"""The most unread entries in a worksheet. With more, the answer would be too long for many models."""
_FEWEST_NEW = 10
"""Try to include this many new entries, even if fewer of their neighbours then fit."""
_MOST_SUSPICIONS = 20
_LEAST_SHARED_BUDGET = 4_000
"""A smaller worksheet has no room for the instructions for both suspicions and unread entries."""
_LEAST_BUDGET_FOR_ALL = 6_000
"""A smaller worksheet has no room for the instructions for prompts beside the others."""
_MOST_TOPICS = 40
_MOST_UNSETTLED = 10
_MOST_STEP_CHARACTERS = 600
_MOST_PATHS = 5
_FRAME_TOKENS = 60
_MOST_FRAME_SHARE = 0.7
"""If everything but the entries takes more of the budget than this, the overview is left out."""

Row = dict[str, Any]

_OPTIONAL_LISTS = ("suspicions", "known", "prompts")
_KEPT_MANIFESTS = 200
_ID = re.compile(rf"[0-9a-z]{{{ids.EVENT_LENGTH}}}")


class Worksheet(NamedTuple):
    id: str
    project: Layer
    instructions: str
    remaining: int
    """How many unread entries and prompts wait for later worksheets."""
    topics: list[str]
    overview: list[Row]
    questions: list[list[str]]
    unsettled: list[Row]
    """Open questions that a model has already seen, each with its reason, such as why a merge was refused."""
    entries: list[Row]
    schema: dict[str, Any] | None
    suspicions: Sequence[Row] = ()
    prompts: Sequence[Row] = ()
    known: Sequence[Row] = ()
    """The entries and candidates that the prompts might repeat."""

    def as_json(self) -> dict[str, object]:
        return self._asdict() | {name: list(getattr(self, name)) for name in _OPTIONAL_LISTS}

    def contents(self) -> str:
        """The worksheet's data: one JSON object, with a line for each row of its lists."""
        names = ("id", "project", "remaining", "topics", "overview", "questions", "unsettled")
        head = _encode({name: getattr(self, name) for name in names})
        for name in ("suspicions", "entries", "known", "prompts"):
            if not (rows := getattr(self, name)) and name in _OPTIONAL_LISTS:
                continue
            lines = ",\n".join(map(_encode, rows))
            head = f'{head[:-1]}, "{name}": [\n{lines}\n]}}'
        return head


class Manifest(NamedTuple):
    """The ids that a worksheet showed, so that its answer can change nothing else. It contains no text."""

    project: Layer
    versions: dict[str, str]
    """Each entry that was shown, and its version then."""
    new: list[str]
    shortened: list[str]
    """The entries whose text or reason was too long to show whole."""
    questions: list[str]
    sentences: list[str]
    pairs_only: bool
    """Whether the worksheet showed only the pairs of entries that its questions ask about."""
    tokens: int
    suspicions: Mapping[str, str] = {}
    """By entry id, the key of the mark that was shown."""
    marks_only: bool = False
    """Whether its answer may do nothing but confirm or clear those marks, and find lasting statements."""
    prompts: Sequence[str] = ()
    known: Sequence[str] = ()


def next_worksheet(
    home: Home, caller: Caller, *, all_projects: bool = False, budget: int | None = None
) -> Worksheet | None:
    """The caller's next worksheet, or None if nothing is unread. It does not change the memory."""
    budget = DEFAULT_BUDGET if budget is None else budget
    if budget < LEAST_BUDGET:
        raise InputError(f"a budget of {budget} tokens is too small", f"give it {LEAST_BUDGET:,} or more")
    change = looking(home)
    # An agent gets code only from the project that it works in or names.
    work = backlog(change, with_code=[change.state.names.layer(caller.project)])
    waiting: list[Backlog] = [work[one] for one in _layers(change, caller, all_projects, work) if one in work]
    if not waiting:
        return None
    sheet = make_worksheet(change, waiting[0], budget, folder=caller.folder)
    return sheet._replace(remaining=sheet.remaining + sum(one.size for one in waiting[1:]))


def read_again(home: Home, caller: Caller, *, all_projects: bool = False) -> Corrected:
    """Mark every active entry of the caller's layers as unread."""
    with changing(home) as change:
        draft, layers = begin(change, WORKSHEET, caller), _layers(change, caller, all_projects)
        own = (
            one for one in change.state.entries.values() if one.project in layers and one.status == "active"
        )
        draft.add_all([Unread(entry.id) for entry in own])
        return conclude(change, draft)


def make_worksheet(
    change: Change,
    work: Backlog,
    budget: int,
    *,
    pairs_only: bool = False,
    for_judge: bool = False,
    folder: str = "",
) -> Worksheet:
    """Build a worksheet and save its manifest. `pairs_only` limits it to the entries in questions.

    `folder` is where the caller works, which may be a checkout that the home does not know yet.
    """
    from .answer import answer_schema

    layer, unread = work.layer, work.size
    if work.prompts and (work.entries or work.questions or work.suspects):
        # The prompts wait for a later worksheet if they cannot share this one.
        work = work._replace(prompts=0) if for_judge or budget < _LEAST_BUDGET_FOR_ALL else work
    schema = None if for_judge else answer_schema(has_prompts=bool(work.prompts))
    has_room = not for_judge and budget >= _LEAST_SHARED_BUDGET
    has_notes = bool(work.entries or work.questions) and (has_room or not work.suspects)
    tiers = Tiers(change.home, download=False)
    neighbours = Neighbours(change.state, tiers)
    withheld = shared_from_private(change.home, change.state, change.private)
    neighbours.layers[None] = [entry for entry in neighbours.layers[None] if entry not in withheld]
    is_whole = has_notes and not pairs_only
    own = neighbours.layers[layer] if is_whole else []
    counts = Counter(filter(None, map(topic_of, own)))
    topics = [topic for topic, _ in counts.most_common(_MOST_TOPICS)]
    sentences = overviews(change.state).get(layer, []) if layer and is_whole else []
    overview = [{"text": one.text, "entries": [entry.id for entry in one.entries]} for one in sentences]
    render = partial(
        templates.render,
        "worksheet.md.j2",
        has_suspicions=bool(work.suspects),
        has_prompts=bool(work.prompts),
        has_notes=has_notes,
        for_judge=for_judge,
        pairs_only=pairs_only,
    )
    instructions = render(has_overview=bool(layer) and is_whole)
    frame = _frame_tokens(instructions, topics, overview, schema)
    if frame > budget * _MOST_FRAME_SHARE:
        instructions, sentences, overview = render(has_overview=False), [], []
        frame = _frame_tokens(instructions, topics, overview, schema)
    room, asked = max(budget - frame, LEAST_BUDGET // 4), PromptRows()
    if work.prompts:
        share = room // 2 if has_notes or work.suspects else room
        asked = choose_prompts(change, layer, share, with_entries=not pairs_only)
    chosen = _Chooser(layer, room - asked.tokens, pairs_only)
    if suspects := work.suspects[:_MOST_SUSPICIONS]:
        from .excerpts import excerpts

        checks = [entry.check for entry in suspects if entry.check]
        code = excerpts(checkouts_of(change.home, layer or "", folder), checks)
        chosen.take_suspects(suspects, code, reserve=chosen.tokens_left // 2 if has_notes else 0)
    with closing(tiers):
        if has_notes:
            chosen.fill(work, neighbours, own)
    unsettled = chosen.unsettled(change.state.open_questions()) if is_whole else []
    shown = sorted(chosen.shown, key=lambda entry: (entry.stated(), entry.id))
    manifest = Manifest(
        project=layer,
        versions={entry.id: entry.version for entry in shown},
        new=[entry.id for entry in chosen.new],
        shortened=[entry.id for entry in shown if chosen.row(entry).get("shortened")],
        questions=[question.id for question in chosen.questions],
        sentences=[sentence.id for sentence in sentences],
        pairs_only=pairs_only,
        tokens=budget - chosen.tokens_left,
        suspicions={entry.id: entry.suspicion for entry in chosen.suspicions},
        marks_only=for_judge and not has_notes,
        prompts=[row["id"] for row in asked.prompts],
        known=[row["id"] for row in asked.known],
    )
    return Worksheet(
        id=_save_manifest(change.home, manifest),
        project=None if pairs_only else layer,
        instructions=instructions,
        remaining=unread - len(chosen.new) - len(asked.prompts),
        topics=topics,
        overview=overview,
        questions=[[entry.id for entry in question.entries] for question in chosen.questions],
        unsettled=unsettled,
        entries=list(map(chosen.final_row, shown)),
        schema=schema,
        suspicions=list(chosen.suspicions.values()),
        prompts=asked.prompts,
        known=asked.known,
    )


def read_manifest(home: Home, sheet_id: str) -> Manifest:
    if _ID.fullmatch(sheet_id):
        with suppress(ValueError, TypeError):
            return Manifest(**json.loads(read_file(_path(home, sheet_id)) or b""))
    raise InputError(
        f'this machine has no recent worksheet "{shorten(sheet_id, 40)}", so nothing was changed',
        "`dreamfold worksheet` gives the next one",
    )


def _frame_tokens(*parts: object) -> int:
    """The tokens that a worksheet uses apart from its entries."""
    return _FRAME_TOKENS + count_tokens(_encode(parts))


class _Chooser:
    """Chooses what fits the budget: unread entries, questions, and already read entries as context."""

    def __init__(self, layer: Layer, tokens_left: int, pairs_only: bool) -> None:
        self._layer, self._pairs_only, self._budget = layer, pairs_only, tokens_left
        self._rows: dict[Entry, Row] = {}
        self.tokens_left = tokens_left
        self.shown: set[Entry] = set()
        self.new: list[Entry] = []
        self.questions: list[Question] = []
        self.suspicions: dict[Entry, Row] = {}

    def fill(self, work: Backlog, neighbours: Neighbours, own: Sequence[Entry]) -> None:
        def read_near(entry: Entry) -> list[Entry]:
            # Skip unread neighbours: they are compared with `entry` when their own turn comes.
            return [one.entry for one in neighbours.of(entry) if not one.entry.is_unread]

        if len(work.entries) <= _MOST_NEW and self._fits(own):
            self.new = list(work.entries)
            self._take(own)
            self._take_questions(work.questions, 0)
            return
        queue = list(islice(_similar_together(work.entries, neighbours), _MOST_NEW))
        with_neighbours = self._how_many(([entry, *read_near(entry)] for entry in queue), self.tokens_left)
        at_least = self._how_many(([entry] for entry in queue[:_FEWEST_NEW]), self.tokens_left // 3)
        self.new = queue[: max(with_neighbours, at_least, 1)]
        self._take(self.new)
        self._take_questions(work.questions, self.tokens_left // 2 if self.new else 0)
        for rank in zip_longest(*map(read_near, self.new)):
            for entry in filter(None, rank):
                if self._fits([entry]):
                    self._take([entry])

    def unsettled(self, questions: Sequence[Question]) -> list[Row]:
        """The latest questions about shown entries that a model has already seen, as many as fit."""
        rows: list[Row] = []
        for question in reversed(questions):
            if question.is_read and not question.needs_a_person and self.shown.issuperset(question.entries):
                row = {"entries": [entry.id for entry in question.entries], "reason": question.reason}
                if len(rows) < _MOST_UNSETTLED and (cost := count_tokens(_encode(row))) <= self.tokens_left:
                    self.tokens_left -= cost
                    rows.append(row)
        return rows

    def take_suspects(self, suspects: Sequence[Entry], code: Mapping[str, list[str]], reserve: int) -> None:
        """Add suspects while `reserve` tokens remain. The first loses lines of code until it fits."""
        for entry in suspects:
            lines = list(code.get(entry.id, ()))
            row = {"entry": entry.id, "reason": entry.stale, "code": lines}
            room = self.tokens_left - reserve - self._cost([entry])
            while not self.suspicions and lines and count_tokens(_encode(row)) >= room:
                lines.pop()
            if self.suspicions and count_tokens(_encode(row)) >= room:
                break
            self._take([entry])
            self.tokens_left -= count_tokens(_encode(row)) + 1
            self.suspicions[entry] = row

    def final_row(self, entry: Entry) -> Row:
        """An unread suspect is not `new` unless it was chosen to be compared with the others."""
        return self.row(entry) | ({"new": entry in self.new} if entry in self.suspicions else {})

    def row(self, entry: Entry) -> Row:
        if entry not in self._rows:
            self._rows[entry] = self._row(entry)
        return self._rows[entry]

    def _take_questions(self, questions: Iterable[Question], reserve: int) -> None:
        """Add questions while `reserve` tokens remain. Skip any whose unread entry must wait."""
        for question in questions:
            own = (one for one in question.entries if one.project == self._layer and not self._pairs_only)
            cost = self._cost(question.entries) + count_tokens(_encode([one.id for one in question.entries]))
            if any(one.is_unread and one not in self.new for one in own):
                continue
            if cost <= self.tokens_left - reserve or not (self.new or self.questions):
                self.tokens_left -= cost
                self.shown.update(question.entries)
                self.questions.append(question)

    def _how_many(self, groups: Iterable[list[Entry]], tokens_left: int) -> int:
        """How many of `groups`, taken in order, fit in `tokens_left`."""
        seen: set[Entry] = set()
        number = 0
        for group in groups:
            tokens_left -= self._cost(set(group) - seen)
            if tokens_left < 0:
                break
            seen.update(group)
            number += 1
        return number

    def _fits(self, entries: Iterable[Entry]) -> bool:
        groups = [[entry] for entry in entries]
        return self._how_many(groups, self.tokens_left) == len(groups)

    def _take(self, entries: Sequence[Entry]) -> None:
        self.tokens_left -= self._cost(entries)
        self.shown.update(entries)

    def _cost(self, entries: Iterable[Entry]) -> int:
        return sum(count_tokens(_encode(self.row(one))) + 1 for one in entries if one not in self.shown)

    def _row(self, entry: Entry) -> Row:
        # Cut `text` and `why` to an eighth of the budget each, at 3 characters a token for ASCII, else 1.
        most = self._budget // 8 * (3 if f"{entry.text}{entry.why}".isascii() else 1)
        text, why = shorten(entry.text, most), shorten(entry.why, most)
        if self._pairs_only:
            return {"id": entry.id, "text": text} | ({"shortened": True} if text != entry.text else {})
        has, is_own = entry.attributes, entry.project == self._layer
        optional = {
            "rank": PERSON if entry.has_persons_fields else "",
            "project": "" if is_own else entry.project or "org",
            "file": next((item.ref for item in entry.backing() if item.agent == IMPORTER), ""),
            "steps": shorten(has.steps, min(most, _MOST_STEP_CHARACTERS)),
            "paths": has.paths[:_MOST_PATHS],
            "machine": has.machine,
            "branch": has.branch,
            "until": has.until and clock.to_day(has.until),
            "has_cues": bool(has.cues or entry.model_cues),
            "shortened": (text, why) != (entry.text, entry.why),
        }
        return {
            "id": entry.id,
            "kind": entry.kind,
            "text": text,
            "why": why or None,
            "at": clock.to_second(entry.stated()),
            "topic": topic_of(entry) or None,
            "new": is_own and entry.is_unread,
        } | {key: value for key, value in optional.items() if value}


def _similar_together(unread: Sequence[Entry], neighbours: Neighbours) -> Iterator[Entry]:
    """The entries in order, except that each is followed by its unread neighbours."""
    seen: set[Entry] = set()
    for start in unread:
        waiting = deque([start])
        while waiting:
            if (entry := waiting.popleft()) not in seen:
                seen.add(entry)
                yield entry
                waiting += (one.entry for one in neighbours.of(entry) if one.entry.is_unread)


def _encode(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _layers(
    change: Change, caller: Caller, all_projects: bool, also: Iterable[Layer] = ()
) -> Sequence[Layer]:
    """The layers that the caller may read. A private project is included only if it is the caller's."""
    own = change.state.names.layer(caller.project)
    if own and not all_projects:
        return [own] if caller.names_project else [own, None]
    others = {*also, *(entry.project for entry in change.state.entries.values())} - excluded_projects(change)
    return list(dict.fromkeys([own, None, *sorted(filter(None, others))]))


def _save_manifest(home: Home, manifest: Manifest) -> str:
    """Save the manifest, delete the oldest ones, and return the worksheet's id."""
    data = json.dumps(manifest._asdict())
    sheet_id = ids.derive(data, stamp_of(ledger_paths(home)), length=ids.EVENT_LENGTH)
    folder = _path(home, sheet_id).parent
    write_file(_path(home, sheet_id), data.encode(), durable=False)
    # Another process may be pruning too.
    with suppress(FileNotFoundError):
        for path in sorted((folder / name for name in list_folder(folder)), key=_modified)[:-_KEPT_MANIFESTS]:
            path.unlink()
    return sheet_id


def _path(home: Home, sheet_id: str) -> Path:
    return home.local / local_layout.WORKSHEETS / f"{sheet_id}.json"


def _modified(path: Path) -> int:
    return path.stat().st_mtime_ns
