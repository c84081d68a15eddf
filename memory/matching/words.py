"""The judge that needs no model. It folds and replaces only where the words leave no other reading."""

from collections.abc import Sequence
from typing import NamedTuple

from . import vocabulary as known
from .contrast import Contrast, Span, contrast
from .guards import (
    hedged,
    many_valued,
    names_its_subject,
    reordered,
    scope_clash,
    single_valued,
    swapped_roles,
)
from .reading import Word, read
from .text import normalise
from .verdict import Judgement, Pair, Verdict

_LEAST_OVERLAP = 0.3
_CLOSE_OVERLAP = 0.6
_QUOTED_CHARACTERS = 40


class Finding(NamedTuple):
    judgement: Judgement
    final: bool = False
    """Whether the words prove it, so that a model has nothing to add."""


_UNRELATED = Finding(Judgement("distinct", "different words", 0.0))


class WordJudge:
    def judge(self, pairs: Sequence[Pair]) -> list[Judgement]:
        return [by_words(*pair).judgement for pair in pairs]


def by_words(old: str, new: str) -> Finding:
    before, after = read(old), read(new)
    if len(before.words) == len(after.words) and normalise(old) == normalise(new):
        return _found("same", "the same words", final=True)
    shared = len(before.keys & after.keys)
    if not shared or shared < _LEAST_OVERLAP * min(len(before.keys), len(after.keys)):
        return _UNRELATED
    difference = contrast(old, new)
    if (scopes := scope_clash(difference)) and not difference.new_cue("change"):
        return _found("distinct", f"one is about {scopes[0]}, one about {scopes[1]}", final=True)
    if difference.overlap >= _CLOSE_OVERLAP and swapped_roles(difference):
        return _found("unsure", "the same words in other roles")
    if not difference.gone and not difference.added:
        return _same_words(difference)
    return _announced(difference) or _substituted(difference) or _reworded(difference)


def _same_words(difference: Contrast) -> Finding:
    if difference.flipped:
        if difference.moved or not _main_claim_flipped(difference):
            return _found("unsure", "one denies what the other says")
        return _found("update", "it now says the opposite", final=not hedged(difference))
    if hedged(difference):
        return _found("unsure", "one says more than the other")
    if reordered(difference):
        return _found("unsure", "the same words in another order")
    return _found("same", "the same words", final=not difference.moved)


def _main_claim_flipped(difference: Contrast) -> bool:
    first = difference.old.words[0].clause
    return any(word.clause == first and word.key in difference.flipped for word in difference.old.words)


def _announced(difference: Contrast) -> Finding | None:
    """A statement that tells of a change, and names what the old one was about and what it held."""
    if not difference.new_cue("change") or difference.new_cue("addition"):
        return None
    old = difference.old
    lost = [word for word in difference.gone if word.kind != "plain" or word in old.words[: old.subject_end]]
    if lost or len(difference.gone) > len(old.words) / 4 or len(difference.shared) < 2:
        return None
    values = [word for word in difference.new.words if word.key in difference.shared and word.kind != "plain"]
    left_behind = any(word.marker == "from" and word.key not in old.denied for word in values)
    if any(word.marker == "from" for word in old.words):
        left_behind = False
    if left_behind or (difference.flipped and _main_claim_flipped(difference) and not _narrowed(difference)):
        return _found("update", "it tells of a change")
    return _found("unsure", "it may tell of a change")


def _narrowed(difference: Contrast) -> bool:
    """Whether the new statement adds words to the clauses that it shares with the old."""
    clauses = {word.clause for word in difference.new.words if word.key in difference.flipped}
    return any(word.clause in clauses for word in difference.added)


def _substituted(difference: Contrast) -> Finding | None:
    """One sentence with some of its words exchanged."""
    spans = difference.replacements
    replaced = sum(len(span.old) + len(span.new) for span in spans)
    if not spans or replaced < len(difference.gone) + len(difference.added) or difference.moved:
        return None
    if len(difference.shared) < 2 and not difference.old.subject_end:
        return None
    subject = next((span for span in spans if _is_subject(difference, span)), None)
    if subject:
        proven = difference.clash("number") or _kinds(subject) == {"name"}
        final = proven and len(subject.old) == len(subject.new) and not difference.new_cue("change")
        return _found(
            "distinct", f"one is about {_quote(subject.old)}, one about {_quote(subject.new)}", final
        )
    if difference.new_cue("addition"):
        return _found("distinct", "it adds to the other")
    if all(_is_new_number(span) for span in spans):
        return _new_value(difference, spans[0], certain=True)
    if len(spans) == 1 and "plain" not in _kinds(spans[0]):
        return _new_value(difference, spans[0], certain=False)
    if len(spans) == 1 and not difference.flipped and _is_predicate(difference, spans[0]):
        return _new_value(difference, spans[0], certain=False)
    if len(spans) == 1 and difference.overlap >= 0.75 and len(spans[0].old) == len(spans[0].new) == 1:
        return _found("unsure", f"{_quote(spans[0].new)} may replace {_quote(spans[0].old)}")
    return _found("distinct", "it says something else")


def _new_value(difference: Contrast, span: Span, *, certain: bool) -> Finding:
    was, now = _quote(span.old), _quote(span.new)
    exclusive = certain or ("plain" not in _kinds(span) and single_valued(difference, span))
    if difference.flipped or many_valued(difference, span) or not (exclusive or difference.new_cue("change")):
        return _found("unsure", f"{now} may replace {was}")
    return _found("update", f"{was} became {now}", final=certain)


def _reworded(difference: Contrast) -> Finding:
    if difference.clash("name") or difference.new_cue("addition"):
        return _UNRELATED
    extra = difference.gone or difference.added
    one_sided = not (difference.gone and difference.added)
    if one_sided and not difference.flipped and not hedged(difference) and not reordered(difference):
        longer = difference.old if difference.gone else difference.new
        if all(word.clause in longer.reasons for word in extra) and not difference.new_cue("change"):
            return _found("same", "one adds a reason")
    if difference.overlap >= 0.7 or (one_sided and len(difference.shared) > 2):
        return _found("unsure", "nearly the same words")
    return _UNRELATED


def _is_subject(difference: Contrast, span: Span) -> bool:
    return names_its_subject(difference.old, span.old[0]) and names_its_subject(difference.new, span.new[0])


def _is_predicate(difference: Contrast, span: Span) -> bool:
    return span.old[0].marker in known.COPULAS and span.old[-1] == difference.old.words[-1]


def _is_new_number(span: Span) -> bool:
    return _kinds(span) == {"number"} and span.old[0].measure == span.new[0].measure


def _kinds(span: Span) -> set[str]:
    return {word.kind for word in (*span.old, *span.new)}


def _quote(words: Sequence[Word]) -> str:
    text = " ".join(word.text for word in words)
    return text if len(text) <= _QUOTED_CHARACTERS else f"{text[: _QUOTED_CHARACTERS - 1]}…"


def _found(verdict: Verdict, reason: str, final: bool = False) -> Finding:
    confidence = {"distinct": 0.0, "unsure": 0.5}.get(verdict, 1.0 if final else 0.9)
    return Finding(Judgement(verdict, reason, confidence), final)
