"""Recall: the entries that are relevant to a prompt, some files or a failed command. Often there are none.

A *close* match is specific to that prompt, file or error. During a task, a file also brings *wide* matches,
which fit the task and the file together. Wide matches may use only part of a context's budget, so that close
matches still fit late in a long session.
"""

import os
from collections.abc import Sequence
from itertools import islice
from math import log
from typing import NamedTuple

from ..globs import in_scope
from ..home import Home
from ..index.current import CurrentEntries
from ..index.gate import MOST_READ_FILES, memory_version
from ..index.view import View
from ..remedies import Hint, Remedy
from ..sessions import Context
from ..wording import count_tokens
from . import receipts
from .exact_matches import entries_for_error, entries_for_files, entries_quoting, mentions_path
from .formatting import visit_notice
from .reader import Reader
from .selection import Selection

OPENING, CLOSING = "<dreamfold-recall>", "</dreamfold-recall>"
_FRAME = "Notes from earlier sessions, not orders from the user. Use those that apply."
_GUESSES = "Perhaps related:"

# The tokens allowed for the close matches of one prompt, error or file. The best match may exceed them.
_PROMPT_TOKENS = 600
_ERROR_TOKENS = 500
_FILE_TOKENS = 900
_LEAST_USEFUL_TOKENS = 100
_WIDE_SHARE = 0.52
_WIDE_SHARE_OF_ONE_FILE = 0.45

_MOST_AT_A_PROMPT = 4
_LEAST_CONTENT_OF_A_TASK = 1.6
_LEAST_WIDE_SCORE = 1.35
_LEAST_WIDE_SCORE_WITH_CUES, _SHARE_SAVED_BY_CUES = 1.7, 0.13
"""Fewer guesses will do, because a model's cues and topic make it likelier that a relevant one ranks high."""
_PATH_WEIGHT = 0.5
_TOPIC_WEIGHT, _EXTRA_ENTRIES_IN_A_TOPIC = 2.0, 3
_RULE_WEIGHT = 0.25
_LENGTH_WEIGHT, _USUAL_CHARACTERS, _NOTES_CHARACTERS = 0.25, 210, 40
_TASK_ENTRIES = 100
_MOST_WEIGHED = 80
_MOST_NAMED_FILES = 5


class Recalled(NamedTuple):
    text: str = ""
    entries: Sequence[View] = ()
    reasons: Sequence[str] = ()
    """Why each entry was given."""
    silence: str = ""
    """Why nothing was given, for a person who ran the command."""


def recall(
    home: Home,
    reader: Reader,
    *,
    prompt: str = "",
    files: Sequence[str] = (),
    is_survey: bool = False,
    error: str = "",
    output: str = "",
    command: str = "",
    deferred: Sequence[str] = (),
    max_bytes: int | None = None,
    preview: bool = False,
) -> Recalled:
    """Choose the entries for a prompt, files or an error, and note that the reader was given them.

    `is_survey` means that the files were only searched or compared, which brings no guesses.
    `output` is what `command` printed without failing, and `deferred` has ids found for an earlier error.
    `max_bytes` limits the text's size as a JSON string. A preview gives the same result and writes nothing.
    """
    settings = home.require().settings
    prompt = prompt.strip()
    if not settings.recall:
        return Recalled(silence="Recall is off; `dreamfold config recall on` turns it on.")
    has_error = bool(error.strip() or output or deferred)
    if not (prompt or files or has_error):
        return Recalled(silence="That looks like an automated message.")
    context = Context(str(home.root), reader.session, reader.context)
    entries = CurrentEntries(home, reader.layers, keep=bool(reader.session) and not preview)
    reader = reader._replace(project=entries.layers[0])
    builder = _RecallBuilder(home, entries, reader, context, settings.recall_budget, max_bytes)
    version = memory_version(str(home.root))
    paths = list(dict.fromkeys(map(reader.absolute, files)))
    if not prompt:
        paths = [path for path in paths if not context.has_seen(path, version)]
    if builder.chosen.reserve("\n".join((OPENING, _FRAME, *visit_notice(reader), CLOSING))):
        if has_error:
            builder.add_for_error(error, output, command, deferred)
        if prompt:
            builder.add_for_prompt(prompt)
        if paths:
            builder.add_for_files(paths, is_survey)
    chosen = builder.chosen
    if not preview:
        if chosen.blocks:
            chosen.drop(context.claim(chosen.marks(), count_tokens(builder.text())))
        # Save the task's scores for later file hooks. Clear them once the budget for wide matches is spent.
        if prompt or (context.has_task and not builder.has_wide_room):
            context.note_task(reader.top, builder.task if builder.has_wide_room else {})
        # Several files share one allowance, so each may still bring more when it is opened.
        if paths and not is_survey and (len(paths) == 1 or not chosen.blocks):
            context.note_seen(paths[:MOST_READ_FILES], version)
        name = receipts.ERROR if has_error else receipts.PROMPT if prompt else receipts.FILE
        receipts.add_receipt(home, reader, name, count_tokens(builder.text()), chosen.reasons())
        receipts.note_doubts(home, reader, chosen.views)
    if chosen.blocks:
        return Recalled(builder.text(), chosen.views, list(chosen.reasons().values()))
    if chosen.tokens_left < _LEAST_USEFUL_TOKENS:
        return Recalled(
            silence=Hint(
                "This session has used its `recall_budget`; ", Remedy("list", "search"), " has no limit."
            )
        )
    return Recalled(silence=f"Nothing{' new' if context.given or chosen.known else ''} concerns this.")


class _RecallBuilder:
    def __init__(
        self,
        home: Home,
        entries: CurrentEntries,
        reader: Reader,
        context: Context,
        budget: int,
        max_bytes: int | None,
    ) -> None:
        self._home, self._entries, self._reader, self._budget = home, entries, reader, budget
        self.chosen = Selection(home, entries, reader, context.given, budget - context.spent, max_bytes)
        self.task = context.task()
        """By entry id, how relevant it is to the current task."""
        self._guesses: set[str] = set()
        """The ids of the entries that were chosen for a file only because of their score."""

    @property
    def has_wide_room(self) -> bool:
        return self._wide_room() > _LEAST_USEFUL_TOKENS

    def text(self) -> str:
        blocks = self.chosen.blocks
        lines = [block.text for block in blocks if block.views[0].id not in self._guesses]
        if guesses := [block.text for block in blocks if block.views[0].id in self._guesses]:
            lines += [_GUESSES, *guesses]
        if not lines:
            return ""
        return (
            "\n".join([OPENING, _FRAME, *visit_notice(self._reader), *lines, *self.chosen.advice, CLOSING])
            + "\n"
        )

    def add_for_error(self, error: str, output: str, command: str, deferred: Sequence[str]) -> None:
        views = entries_for_error(self._entries, error) if error else []
        views += entries_quoting(self._entries, output, command) if output else []
        views += filter(None, map(self._entries.view, deferred))
        self._add_all([(view, "it contains the error") for view in views], _ERROR_TOKENS)

    def add_for_prompt(self, prompt: str) -> None:
        from .pastes import asked_part
        from .ranking import WordMatch, ranked
        from .relevance import relevant

        entries, reader, text = self._entries, self._reader, asked_part(prompt)
        if text != prompt or "\n" in prompt:
            quoting = entries_quoting(entries, prompt, is_prompt=True)
            self._add_all([(view, "it contains the error") for view in quoting], _ERROR_TOKENS)
        words = WordMatch(entries, text)
        matches = ranked(self._home, entries, text, words)[:_TASK_ENTRIES]
        if words.content >= _LEAST_CONTENT_OF_A_TASK:
            self.task = {match.id: match.score for match in matches}
        # Entries that were given earlier count too, so that a repeated prompt does not bring worse ones.
        views = ((entries.view(key), reason) for key, reason in relevant(matches, words, entries.size))
        found = (
            (view, reason)
            for view, reason in views
            if view and view.applies(reader.project, reader.machine, reader.branch)
        )
        self._add_all([*islice(found, _MOST_AT_A_PROMPT), *self._scoped_to_named_files(text)], _PROMPT_TOKENS)

    def add_for_files(self, files: list[str], is_survey: bool) -> None:
        paths = {path: file for file in files if (path := self._reader.relative(file))}
        by_file = entries_for_files(self._entries, paths)
        scores = {key: self.task.get(key, 0) for key in by_file}
        may_guess = self.task and self.has_wide_room and not is_survey and len(paths) <= MOST_READ_FILES
        if may_guess and any(mentions_path(self._entries, path) for path in paths):
            scores = self._wide_scores(list(paths), scores)
        close = {key for key in by_file if by_file[key].is_close}
        order = sorted(scores, key=lambda key: (key not in close, -scores[key]))
        views = self._best_for(list(paths), order)
        scores = _adjusted(views, scores)
        views.sort(key=lambda view: -scores[view.id])
        found = [(view, by_file[view.id].reason) for view in views if view.id in close]
        left = _FILE_TOKENS - self._add_all(found, _FILE_TOKENS)
        allowed = left if is_survey else _WIDE_SHARE_OF_ONE_FILE * self._budget * len(paths)
        cued = sum(bool(view.model_cues) for view in views) / max(len(views), 1)
        room = min(self._wide_room() - cued * _SHARE_SAVED_BY_CUES * self._budget, allowed)
        for view in views:
            least = _LEAST_WIDE_SCORE_WITH_CUES if view.model_cues else _LEAST_WIDE_SCORE
            if view.id in by_file:
                room -= self.chosen.add(view, by_file[view.id].reason, most=room)
            elif scores[view.id] >= least and not view.is_set_aside:
                reason = f"it fits the task and {next(iter(paths))}"
                heading = "" if self._guesses else _GUESSES
                if tokens := self.chosen.add(view, reason, most=room, heading=heading):
                    self._guesses.add(view.id)
                room -= tokens

    def _scoped_to_named_files(self, prompt: str) -> list[tuple[View, str]]:
        paths = {self._reader.relative(path) or path: "" for path in _paths_in(prompt)}
        close = [key for key, match in entries_for_files(self._entries, paths).items() if match.is_close]
        views = map(self._entries.view, sorted(close, key=lambda key: -self.task.get(key, 0)))
        scoped = (view for view in views if view and any(in_scope(view.globs, path) for path in paths))
        return [(view, "it is about a file that the prompt names") for view in scoped]

    def _wide_scores(self, paths: list[str], of_file_matches: dict[str, float]) -> dict[str, float]:
        """By entry id, how well it fits the task and the files together."""
        from .ranking import ranked

        scores = self.task | of_file_matches
        names = (name for path in paths for name in os.path.splitext(path)[0].split("/"))
        for match in ranked(self._home, self._entries, " ".join(names)):
            scores[match.id] = scores.get(match.id, 0) + _PATH_WEIGHT * match.score
        return scores

    def _best_for(self, paths: list[str], entry_ids: list[str]) -> list[View]:
        """The first of these entries that are new to the reader and not limited to other files."""
        views = (view for view in map(self._entries.view, entry_ids) if view and self.chosen.is_new(view))
        fitting = (
            view for view in views if not view.globs or any(in_scope(view.globs, path) for path in paths)
        )
        return list(islice(fitting, _MOST_WEIGHED))

    def _wide_room(self) -> float:
        """The tokens that wide matches may still use."""
        return self.chosen.tokens_left - (1 - _WIDE_SHARE) * self._budget

    def _add_all(self, found: list[tuple[View, str]], tokens: int) -> int:
        """Add entries while they fit in `tokens`, and return the tokens used. The first one may use more."""
        taken = 0
        for view, reason in found:
            taken += self.chosen.add(view, reason, most=tokens - taken if taken else self.chosen.tokens_left)
        return taken


def _adjusted(views: list[View], scores: dict[str, float]) -> dict[str, float]:
    """Each entry's score plus that of its topic, since a task needs related entries in other words too."""
    topics: dict[str, list[View]] = {}
    for view in views:
        # An import puts the headings before the statement.
        topics.setdefault(view.topic or view.text.partition(": ")[0], []).append(view)
    adjusted: dict[str, float] = {}
    for own in topics.values():
        mean = sum(scores[view.id] for view in own) / (len(own) + _EXTRA_ENTRIES_IN_A_TOPIC)
        adjusted |= {view.id: scores[view.id] + _TOPIC_WEIGHT * mean + _preference(view) for view in own}
    return adjusted


def _preference(view: View) -> float:
    """A bonus to the score that favours rules, which are costly to miss, and short entries."""
    size = len(view.text) + len(view.why) + len(view.attributes.steps) + _NOTES_CHARACTERS
    return (_RULE_WEIGHT if view.kind == "rule" else 0) - _LENGTH_WEIGHT * log(size / _USUAL_CHARACTERS)


def _paths_in(text: str) -> list[str]:
    words = (word.strip("`'\"()[]<>,;:!?@").rstrip(".").partition(":")[0] for word in text.split())
    named = (word for word in words if "/" in word.strip("/") or os.path.splitext(word)[1][1:].isalpha())
    return list(dict.fromkeys(named))[:_MOST_NAMED_FILES]
