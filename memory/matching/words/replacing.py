"""Finds evidence in the words that a statement updates another. Local judges need it to answer "update"."""

import re
from collections.abc import Sequence

from .. import vocabulary as known
from . import lookalikes
from .differences import Contrast, DifferingSpan, opening_label
from .lookalikes import clip, quote
from .merging import LOOK_ALIKE
from .parsing import Word

_ALIKE = 0.5
_MOST_LOST = 0.3
"""The share of the old statement's words that an edit may drop in addition to the value."""
_MOST_LOST_IF_RETOLD = 0.55
_SHORTEST_DESCRIPTION = 3
_COMMAND = re.compile(r"`\w+ ")
_PART = re.compile(r"[^\W_]{3,}")


def edited_value(difference: Contrast) -> str:
    """Describe the change if the new statement is the old with another name, number or command; else ""."""
    written, old = difference.written, difference.old
    gone, added = difference.significant()
    was, now = _values(gone), _values(added)
    is_recoded = bool(written.code_gone and written.code_added)
    if not (was and now) and not is_recoded:
        return ""
    if len(gone) > _MOST_LOST * len(old.words) + 1 or len(gone) - len(was) > _MOST_LOST * len(old.words):
        return ""
    if written.kept < _ALIKE * len(written.old) or _may_have_another_subject(difference):
        return ""
    if was and now:
        return became(was[:1], now[:1])
    return f"{clip(written.code_gone[0])} became {clip(written.code_added[0])}"


def is_rename(difference: Contrast) -> bool:
    """Whether each replaced name shares a part with its replacement, as `docs/api` and `docs/rest` do."""
    exchanges = difference.written.exchanges
    share_parts = bool(exchanges) and all(_parts(change.old) & _parts(change.new) for change in exchanges)
    is_similar = share_parts or _is_same_command(difference)
    return is_similar and not difference.clash("number") and not difference.flipped


def is_relabelled(difference: Contrast) -> bool:
    """Whether two "label: description" lines differ only in the label, as after a rename."""
    written = difference.written
    old_label, new_label = (len(label.split()) for label in written.labels)
    description = written.old[old_label:]
    if not (old_label and new_label and written.exchanges and written.is_glossary):
        return False
    if lookalikes.scope_clash(difference):
        return False
    return len(description) >= _SHORTEST_DESCRIPTION and description == written.new[new_label:]


def has_other_label(difference: Contrast) -> bool:
    """Whether two lines open with different code or different bold words, and so have different subjects."""
    old, new = map(opening_label, difference.texts)
    return bool(old and new and old != new) and not _is_same_command(difference)


def is_other_state(difference: Contrast) -> bool:
    """Whether only the last word differs, and it follows a copula: "is empty" and "is full"."""
    old, new = difference.written.old, difference.written.new
    return len(old) > 2 and old[:-1] == new[:-1] and old[-2] in known.COPULAS


def sign_of_change(difference: Contrast) -> str:
    """Describe the evidence in the words for a contradiction that the model found; empty if there is none."""
    gone, added = difference.significant()
    was, now = _values(gone), _values(added)
    is_lossy = len(gone) > _MOST_LOST_IF_RETOLD * len(difference.old.words)
    if (is_lossy or len(difference.shared) < 2) and not is_other_state(difference):
        return ""
    if span := _other_number(was, now):
        return became(*span)
    if difference.new_cue("change") or difference.new_cue("fix"):
        return "it tells of a change"
    if difference.flipped:
        return "it now says the opposite"
    if was and now:
        return became(was[:1], now[:1])
    if len(exchanges := difference.written.exchanges) == len(difference.written.changes) == 1:
        return " became ".join(clip(" ".join(side)) for side in exchanges[0][:2])
    return ""


def replace_objection(difference: Contrast, *, is_edit: bool = False) -> str:
    """The reason why both statements may be true although they seem to conflict; empty if there is none.

    `is_edit` means that the new statement is known to be an edit of the old, and not a second, similar rule.
    """
    if has_other_label(difference):
        return "each is about a name of its own"
    if difference.new_cue("change"):
        return ""
    if lookalikes.scope_clash(difference):
        return "they name different settings"
    if lookalikes.narrowed(difference) and difference.overlap >= _ALIKE:
        return "one may be an exception to the other"
    if difference.new_cue("addition") and not difference.flipped and difference.overlap >= LOOK_ALIKE:
        return "it may only add to the other"
    spans = difference.replacements if difference.same_frame and not difference.flipped else ()
    if len(spans) == 1 and spans[0].kinds != {"plain"}:
        is_rule = lookalikes.one_rule_of_many(difference, spans[0]) and not (is_edit or is_rename(difference))
        if is_rule or lookalikes.many_valued(difference, spans[0]):
            return "both may hold"
    if not (difference.gone and difference.added) and lookalikes.swapped_roles(difference):
        return "the same words in other roles"
    return ""


def question_reason(difference: Contrast) -> str:
    """The reason to show with an "unsure" verdict."""
    spans = [span for span in difference.replacements if "plain" not in span.kinds]
    if len(spans) == 1:
        return may_replace(*spans[0])
    return "one may repeat or outdate the other"


def became(old: Sequence[Word], new: Sequence[Word]) -> str:
    return f"{quote(old)} became {quote(new)}"


def may_replace(old: Sequence[Word], new: Sequence[Word]) -> str:
    return f"{quote(new)} may replace {quote(old)}"


def _may_have_another_subject(difference: Contrast) -> bool:
    """Whether the statements differ in their first word or in their subject."""
    written = difference.written
    if written.has_one_label or _is_same_command(difference):
        return False
    if any(change.place == 0 and change.old for change in written.changes):
        return True
    return any(lookalikes.other_subject(difference, span) for span in difference.replacements)


def _is_same_command(difference: Contrast) -> bool:
    """Whether the only change is the program in a leading command, as in `npm test` and `pnpm test`."""
    written = difference.written
    if not (is_relabelled(difference) and len(written.changes) == 1 and _COMMAND.match(written.texts[0])):
        return False
    change = written.changes[0]
    return change.place == 0 and len(change.old) == len(change.new) == 1


def _parts(tokens: tuple[str, ...]) -> set[str]:
    return {part for token in tokens for part in _PART.findall(token)}


def _values(words: list[Word]) -> list[Word]:
    return [word for word in words if word.kind != "plain"]


def _other_number(was: list[Word], now: list[Word]) -> DifferingSpan | None:
    numbers = (DifferingSpan((old,), (new,)) for old in was for new in now)
    return next((span for span in numbers if span.is_new_number), None)
