"""Applies a model's answer as one run. It is untrusted, so each part is checked and may be refused."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from ...memory import ids, limits
from ...memory.clock import Time
from ...memory.errors import InputError
from ...memory.events.caller import Caller
from ...memory.events.event import clean_topic
from ...memory.home import Home
from ...memory.index.view import topic_of
from ...memory.ledger import records
from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import JUNK, LIVE, Entry
from ...memory.ledger.overview import OverviewSentence, new_sentence, overviews
from ...memory.ledger.records import (
    CLEARED,
    CONFIRMED,
    WORKSHEET,
    Ask,
    Cues,
    Read,
    Replace,
    Ruling,
    Sentence,
    Skip,
)
from ...memory.matching.tiers import Tiers
from ...memory.matching.words.wording_checks import invents
from ...memory.policy.verdicts import answer_pair, ask
from ...memory.prompts import StoredPrompt, open_store
from ...memory.ranks import JUDGE
from ...memory.secrets import mask
from ...memory.statement import one_line, require_statement, within_limit
from ...memory.wording import Progress, count, quiet, shorten
from ..candidates.proposing import Proposer
from ..change import Change, changing
from ..correct.outcome import begin
from ..plan.loss_guard import active_entry_files, defer_mass_retirements
from ..plan.promote import Promoter, touched_by
from ..plan.topics import Topics
from ..report import Report, make_report, save_report
from . import retiring
from .answer import Answer, Cited, Combine, Describe, Lasting, Outdated, Same
from .lasting import check_lasting
from .retiring import RefusedError
from .sheet import Manifest, read_manifest

_MOST_CUES, _CUE_CHARACTERS = 8, 80
_MOST_SENTENCES, _SENTENCE_CHARACTERS = 16, 500
_SHARE_OF_NEW_WORDS = 0.5
"""The share of an overview sentence's words that may be absent from the entries that it cites."""


class Refusal(NamedTuple):
    answer: dict[str, object]
    """The refused part of the answer, as {field name: value}."""
    reason: str


class Applied(NamedTuple):
    applied: int
    refused: list[Refusal]
    report: Report
    warnings: list[str]

    def as_json(self) -> dict[str, object]:
        refused = [refusal._asdict() for refusal in self.refused]
        return self.report.as_json() | {"applied": self.applied, "refused": refused}


def apply_answer(
    home: Home,
    answer: Answer,
    *,
    caller: Caller | None = None,
    cost: str = "",
    now: Time = "",
    progress: Progress = quiet,
) -> Applied:
    """Apply an answer. It is idempotent. `cost` describes the tokens used, for the report."""
    manifest = read_manifest(home.require(), answer.worksheet)
    with changing(home, progress, now=now) as change:
        draft = begin(change, WORKSHEET, caller)
        applier = _Applier(change, draft, manifest)
        record = applier.read_record(answer)
        if draft.add(record):
            applier.apply(answer, record.id)
        run = change.commit(draft)
        cost = cost or f"the worksheet had about {manifest.tokens:,} tokens"
        entries, questions = count(len(manifest.new), "new entry"), count(len(manifest.questions), "question")
        optional = ((manifest.prompts, "prompt"), (manifest.suspicions, "suspicion"))
        others = "".join(f"{count(len(shown), noun)}, " for shown, noun in optional if shown)
        read = f"{others}{entries} and {questions}"
        notes = [f"a model read {read}; {cost}", *applier.notes] if run else []
        report = make_report(change.state, [run] if run else [], draft.absorbed, notes)
        report = report._replace(command=WORKSHEET)
        if run:
            save_report(home, report, draft)
        change.finish()
        return Applied(applier.applied, applier.refused, report, change.warnings)


class _Applier:
    def __init__(self, change: Change, draft: Draft, manifest: Manifest) -> None:
        self._change, self._draft, self._manifest = change, draft, manifest
        self._layer = change.state.names.layer(manifest.project)
        known = filter(None, map(change.state.entries.get, manifest.versions))
        self._unchanged = {
            entry.id
            for entry in known
            if entry.status in LIVE and entry.version == manifest.versions[entry.id]
        }
        self._topics = Topics(change, draft)
        self.applied = 0
        self.refused: list[Refusal] = []
        self.notes: list[str] = []

    def read_record(self, answer: Answer) -> Read:
        manifest, entries = self._manifest, self._draft.state.entries
        own = [key for key in manifest.versions if key in entries and entries[key].project == self._layer]
        # Entries shown only as suspects were not compared with each other. One is enough to name the project.
        own = own[:1] if manifest.suspicions and not manifest.new else own
        new = [key for key in manifest.new if key in own]
        return Read(
            ids.derive(answer.model_dump_json(), length=ids.EVENT_LENGTH),
            tuple(dict.fromkeys(new + own)),
            tuple(manifest.versions[key] for key in new),
            tuple(manifest.questions),
        )

    def apply(self, answer: Answer, answer_id: str) -> None:
        self._rule_on_suspicions(answer.stale)
        self._propose(answer.lasting, answer_id)
        asked = {"worksheet", "stale", "lasting"} if self._manifest.marks_only else answer.model_fields_set
        for name in sorted(answer.model_fields_set - asked):
            if part := getattr(answer, name):
                self._refuse(name, part, [], "the worksheet did not ask for this")
        if not self._manifest.marks_only:
            self._apply_to_entries(answer)

    def _apply_to_entries(self, answer: Answer) -> None:
        draft = self._draft
        for same in answer.same:
            self._try("same", same, same.entries, self._same)
        for combine in answer.combine:
            self._try("combine", combine, combine.entries, self._combine)
        self._apply_outdated(answer.outdated)
        for pair in answer.distinct:
            self._try("distinct", pair, pair, self._distinct)
        for pair in answer.unsure:
            self._try("unsure", pair, pair, self._unsure)
        self._ask_about_junk(answer.junk)
        for key, description in answer.describe.items():
            if key in self._unchanged and draft.state.holder(draft.state.entries[key]).status == "replaced":
                continue
            self._try("describe", {key: description}, [key], self._describe)
        self._replace_overview(answer.overview)
        answered = (draft.state.questions.get(key) for key in self._manifest.questions)
        touched = [*touched_by([draft.run]), *(one.entries[0].id for one in answered if one)]
        with closing(Tiers(self._change.home, download=False)) as tiers:
            Promoter(draft, tiers, self._change.settings, self._change.private).promote(touched)

    def _try(
        self, name: str, part: Any, keys: Sequence[str], act: Callable[[Any, list[Entry]], bool]
    ) -> bool:
        """Apply one part, and return whether it was accepted. `act` returns whether it made a change."""
        entries: list[Entry] = []
        try:
            entries = self._entries(keys)
            self.applied += act(part, entries)
        except InputError as error:
            self._refuse(name, part, keys, error.message)
        except RefusedError as error:
            reason = f'a model says "{name}", but {error.reason}'
            asked = sum(ask(self._draft, *pair, reason) for pair in pairwise(entries) if error.ask)
            self._refuse(name, part, keys, error.reason + ("; the review asks instead" if asked else ""))
        else:
            return True
        return False

    def _refuse(self, name: str, part: object, keys: Sequence[str], reason: str) -> None:
        self.refused.append(Refusal({name: to_jsonable_python(part)}, reason))
        named = shorten(", ".join(key for key in keys if key in self._manifest.versions), 60)
        self.notes.append(f"refused {name}{f' of {named}' if named else ''}: {reason}")

    def _entries(self, keys: Iterable[str]) -> list[Entry]:
        """Resolve a part's ids to entries, following any merges that this answer has already made."""
        state, found = self._draft.state, []
        for key in keys:
            if key not in self._manifest.versions:
                raise RefusedError("it names an entry that is not in the worksheet")
            if key not in self._unchanged:
                raise RefusedError(f"entry {key} has changed since the worksheet was made")
            found.append(state.holder(state.entries[key]))
            if found[-1].status not in LIVE:
                raise RefusedError(f"this answer also replaces entry {key}")
        return list(dict.fromkeys(found))

    # Prompts.

    def _propose(self, parts: Sequence[Lasting], answer_id: str) -> None:
        """Make candidates of the lasting statements, and delete the text of the worksheet's prompts."""
        if not (parts or self._manifest.prompts):
            return
        with open_store(self._change.home) as store:
            proposer = Proposer(self._change.home, store, answer_id)
            prompts = {prompt.id: prompt for prompt in store.unread_among(self._manifest.prompts)}
            for part in parts:
                self._try("lasting", part, [], partial(self._lasting, proposer, prompts))
            proposer.overrule_phrases(prompts.values())
            for key, text in proposer.withdrawn().items():
                self._draft.add(Skip(key, "the phrase list found it, and a model has now read its prompt"))
                self._draft.absorbed[key] = (text, "")
            self.notes += [f"proposed for the review: {one.text} [{one.id}]" for one in proposer.save()]
            store.mark_read(prompts.values())

    def _lasting(
        self, proposer: Proposer, prompts: Mapping[str, StoredPrompt], part: Lasting, _: list[Entry]
    ) -> bool:
        if part.prompt not in self._manifest.prompts:
            raise RefusedError("it names a prompt that is not in the worksheet")
        if part.prompt not in prompts:
            raise RefusedError("that prompt has been read already, and its text is deleted")
        prompt, manifest = prompts[part.prompt], self._manifest
        item, quote, fault = check_lasting(part, prompt, {*manifest.known, *manifest.versions})
        is_added = proposer.add(prompt, item, quote, repeats=part.repeats)
        if fault:
            raise RefusedError(fault + ("; the review has the quote instead" if is_added else ""))
        return is_added

    # Stale marks.

    def _rule_on_suspicions(self, answers: dict[str, bool | None]) -> None:
        for key, is_stale in answers.items():
            if is_stale is not None:
                self._try("stale", {key: is_stale}, [key], self._rule)
        # Record the others as read, so that they are not asked again. This changes no answered mark.
        shown = self._manifest.suspicions.items()
        self._draft.add_all([Ruling(key, mark) for key, mark in shown if key in self._unchanged])

    def _rule(self, part: dict[str, bool], entries: list[Entry]) -> bool:
        [entry], [(key, is_stale)] = entries, part.items()
        if key not in self._manifest.suspicions:
            raise RefusedError("the worksheet showed no suspicion about this entry")
        if (entry.id, entry.suspicion) != (key, self._manifest.suspicions[key]):
            raise RefusedError("its mark has changed since the worksheet was made")
        ruling = Ruling(key, entry.suspicion, CONFIRMED if is_stale else CLEARED)
        if entry.ruling_on(ruling.mark) == ruling:
            return False
        if not self._draft.add(ruling):
            raise RefusedError("its mark has already been answered")
        return True

    # Duplicates and contradictions.

    def _same(self, part: Same, entries: list[Entry]) -> bool:
        if part.keep not in part.entries:
            raise RefusedError("the entry to keep is not among its entries")
        self._require_comparable(entries)
        if len({entry.project for entry in entries}) > 1:
            return self._answer_question(entries, "same")
        [keep] = self._entries([part.keep])
        others = [entry for entry in entries if entry is not keep]
        return self._draft.add_all(retiring.same(self._draft.state, keep, others))

    def _combine(self, part: Combine, entries: list[Entry]) -> bool:
        self._require_whole_worksheet()
        self._require_comparable(entries)
        text, why = require_statement(_clean(part.text, "the text")), _clean(part.why, "the why")
        return self._draft.add_all(retiring.combine(self._draft.state, entries, text, why))

    def _apply_outdated(self, parts: Sequence[Outdated]) -> None:
        draft, before = self._draft, active_entry_files(self._draft.state)
        # Oldest first, so that in a chain each entry is still live when it replaces the previous one.
        order = {key: number for number, key in enumerate(self._manifest.versions)}
        parts = sorted(parts, key=lambda part: order.get(part.old, 0))
        apply = partial(self._outdated, named={part.old for part in parts})
        accepted = [one for one in parts if self._try("outdated", one, [one.old, one.new], apply)]
        replaced = {record.id for record in draft.run.records if isinstance(record, Replace)}
        defer_mass_retirements(self._change, draft, before, merges=False)
        for part in accepted:
            old = draft.state.holder(draft.state.entries[part.old])
            if old.id in replaced and old.status in LIVE:
                self.applied -= 1
                reason = "too much of one file would be replaced at once; the review asks first"
                self._refuse("outdated", part, [part.old, part.new], reason)

    def _outdated(self, part: Outdated, entries: list[Entry], named: set[str]) -> bool:
        self._require_comparable(entries)
        if part.old in self._manifest.shortened:
            raise RefusedError("the old entry was too long to show whole", ask=True)
        old, new = entries
        if old.id not in self._manifest.versions and not named.issuperset(old.sources):
            raise RefusedError(
                "this answer also combines the old entry with one that still applies", ask=True
            )
        return self._draft.add_all(retiring.outdated(self._draft.state, old, new, self._draft.run.at))

    def _distinct(self, pair: list[str], entries: list[Entry]) -> bool:
        return len(entries) == 2 and self._is_asked(entries) and self._answer_question(entries, "distinct")

    def _unsure(self, pair: list[str], entries: list[Entry]) -> bool:
        if len(entries) != 2:
            raise RefusedError("it must name two different entries")
        self._require_comparable(entries)
        return ask(self._draft, entries[0], entries[1], "a model could not tell whether both hold")

    def _answer_question(self, entries: list[Entry], verdict: str) -> bool:
        first, last = self._draft.state.questions[ids.pair_id(entries[0].id, entries[1].id)].entries
        if not answer_pair(self._draft, first, last, verdict, JUDGE, "a model said so"):
            raise RefusedError("the rule to keep says less than the other")
        return True

    def _is_asked(self, entries: list[Entry]) -> bool:
        """Whether these are the two entries of an open question that a judge may answer."""
        state = self._draft.state
        question = state.questions.get(ids.pair_id(entries[0].id, entries[-1].id))
        return bool(
            len(entries) == 2 and question and state.is_open(question) and not question.needs_a_person
        )

    def _require_comparable(self, entries: list[Entry]) -> None:
        if len(entries) < 2:
            raise RefusedError("it must name at least two different entries")
        is_free = not self._manifest.pairs_only and all(one.project == self._layer for one in entries)
        if not (is_free or self._is_asked(entries)):
            raise RefusedError("the worksheet did not ask about these entries together")

    def _require_whole_worksheet(self, entries: Iterable[Entry] = ()) -> None:
        if self._manifest.pairs_only or any(entry.project != self._layer for entry in entries):
            raise RefusedError("the worksheet did not ask for this")

    def _ask_about_junk(self, keys: Sequence[str]) -> None:
        junk: dict[str, None] = {}

        def collect(key: str, entries: list[Entry]) -> bool:
            self._require_whole_worksheet(entries)
            if not any(question.type == JUNK for question in entries[0].questions):
                junk[entries[0].id] = None
            return False

        for key in keys:
            self._try("junk", key, [key], collect)
        if not junk:
            return
        self._refuse("junk", list(junk), list(junk), "only a person can drop entries; the review asks")
        # A layer has one junk question at a time, so merge any open one into the new one.
        for earlier in self._draft.state.open_questions():
            if earlier.type == JUNK and earlier.entries[0].project == self._layer:
                junk = {entry.id: None for entry in earlier.entries if entry.status in LIVE} | junk
                self._draft.add(records.Answer(earlier.id, "carried over", JUDGE))
        self._draft.add(Ask(ids.derive(JUNK, *sorted(junk)), JUNK, tuple(junk)))

    # Topics, cues and the overview.

    def _describe(self, part: dict[str, Describe], entries: list[Entry]) -> bool:
        self._require_whole_worksheet(entries)
        [entry], [given] = entries, part.values()
        topic = clean_topic(given.topic)
        cues = (_clean(cue, "a cue", _CUE_CHARACTERS) for cue in given.cues[:_MOST_CUES])
        words = tuple(dict.fromkeys(filter(None, cues)))
        has_new_cues = bool(words) and self._draft.add(Cues(entry.id, words))
        is_other_topic = bool(topic) and topic != topic_of(entry)
        if is_other_topic and self._topics.is_placed_by_a_person(entry):
            self._refuse("describe", part, list(part), "a person set the entry's topic, so it is kept")
        elif words and entry.has_persons_cues:
            self._refuse("describe", part, list(part), "a person set the entry's cues, so they are kept")
        return (is_other_topic and self._topics.assign(entry, topic, JUDGE)) or has_new_cues

    def _replace_overview(self, parts: Sequence[Cited]) -> None:
        state = self._draft.state
        current = overviews(state).get(self._layer, []) if self._layer else []
        shown = [one for one in current if one.id in self._manifest.sentences]
        sentences: dict[str, Sentence] = {}
        for part in parts:
            try:
                if len(sentences) == _MOST_SENTENCES:
                    raise RefusedError(f"an overview has at most {_MOST_SENTENCES} sentences")
                sentence = self._sentence(part, shown)
                sentences[sentence.id] = sentence
            except (RefusedError, InputError) as error:
                self._refuse("overview", part, part.entries, str(error))
        if sentences and list(sentences) != [one.id for one in shown]:
            for key in self._manifest.sentences:
                if key in state.sentences and key not in sentences:
                    self._draft.add(Sentence(key, state.sentences[key][0].entries))
            self._draft.add_all(sentences.values())
            self.applied += len(sentences)

    def _sentence(self, part: Cited, shown: Sequence[OverviewSentence]) -> Sentence:
        # Also accept ids cited by the old overview, even if those entries did not fit in the worksheet.
        cited = {entry.id: entry for one in shown for entry in one.entries}
        found = (cited.get(key) or self._entries([key])[0] for key in part.entries)
        entries = list(dict.fromkeys(found))
        self._require_whole_worksheet(entries)
        if self._layer is None:
            raise RefusedError("only a project has an overview")
        if not entries or any(entry.status != "active" or entry.is_confirmed_stale for entry in entries):
            raise RefusedError("a sentence must cite entries that are active, and not confirmed as stale")
        if any(entry.attributes.branch or entry.attributes.machine for entry in entries):
            raise RefusedError("it cites an entry that applies to one branch or machine only")
        text = require_statement(_clean(part.text, "the sentence", _SENTENCE_CHARACTERS))
        cited_texts = (
            words for one in entries for words in (one.text, one.why, one.attributes.steps, topic_of(one))
        )
        if invention := invents(
            text, ". ".join([self._layer, *filter(None, cited_texts)]), _SHARE_OF_NEW_WORDS
        ):
            raise RefusedError(f"the sentence {invention}")
        return new_sentence(text, entries)


def _clean(text: str, what: str, limit: int = limits.STATEMENT_CHARACTERS) -> str:
    return mask(one_line(mask(within_limit(text, what, limit))))
