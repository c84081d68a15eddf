"""The judge that needs no model: rules where the words leave one reading, and fitted odds elsewhere."""

from collections.abc import Sequence
from typing import NamedTuple

from . import guards
from . import vocabulary as known
from .contrast import Contrast, Span, contrast
from .deciding import Bars, decide, quote
from .features import word_odds
from .reading import read
from .text import normalise
from .verdict import Judgement, Pair, Verdict

_BARS = Bars(same=0.85, update=0.78, distinct=0.45, same_if_alike=0.85)
_LEAST_SHARED = 0.3
_LEAST_TO_SETTLE = 0.45
_MOST_PIECES = 3


class Finding(NamedTuple):
    judgement: Judgement
    final: bool = False
    """Whether the words prove it, so that a model has nothing to add."""


_UNRELATED = Finding(Judgement("distinct", "different words", 0.0))


class WordJudge:
    def judge(self, pairs: Sequence[Pair]) -> list[Judgement]:
        return [by_words(*pair).judgement for pair in pairs]


def by_words(old: str, new: str) -> Finding:
    if finding := by_rules(old, new):
        return finding
    difference = contrast(old, new)
    judgement = decide(difference, word_odds(difference), _BARS)
    if judgement.verdict in ("same", "update") and not _is_close(difference, judgement.verdict):
        judgement = judgement._replace(verdict="unsure", reason="they share some words")
    return Finding(judgement)


def by_rules(old: str, new: str) -> Finding | None:
    before, after = read(old), read(new)
    if normalise(old) == normalise(new):
        return _found("same", "the same words", final=True)
    shared = len(before.keys & after.keys)
    if not shared or shared < _LEAST_SHARED * min(len(before.keys), len(after.keys)):
        return _UNRELATED
    difference = contrast(old, new)
    if (scopes := guards.scope_clash(difference)) and not difference.new_cue("change"):
        return _other_subject(*scopes, final=difference.overlap > 0.5 or difference.same_frame)
    if not difference.gone and not difference.added:
        return _same_words(difference)
    if not difference.new_cue("change"):
        if sides := guards.counterparts(difference):
            return _other_subject(quote(sides.old), quote(sides.new), final=True)
        if guards.one_template(difference):
            return _found("distinct", "the same sentence about other things", final=True)
    return _substituted(difference) if difference.same_frame else None


def _is_close(difference: Contrast, verdict: Verdict) -> bool:
    """Whether enough is shared, and in an order near enough, for words alone to settle anything."""
    gone, added = difference.weighty()
    shared = len(difference.shared)
    if shared < 2 or shared < _LEAST_TO_SETTLE * (shared + (len(gone) + len(added)) / 2):
        return False
    return verdict == "update" or not (difference.flipped or guards.pieces(difference) > _MOST_PIECES)


def _same_words(difference: Contrast) -> Finding:
    if guards.swapped_roles(difference):
        return _found("unsure", "the same words in other roles")
    if difference.flipped:
        if difference.moved or not guards.claim_flipped(difference):
            return _found("unsure", "one denies what the other says")
        return _found("update", "it now says the opposite")
    if guards.hedged(difference):
        return _found("unsure", "one says more than the other")
    if difference.moved and guards.pieces(difference) > _MOST_PIECES:
        return _found("unsure", "the same words in another order")
    return _found("same", "the same words", final=not difference.moved and not difference.reframed)


def _substituted(difference: Contrast) -> Finding | None:
    """One sentence with some of its words exchanged."""
    spans = difference.replacements
    if difference.new_cue("addition"):
        return _found("distinct", "it adds to the other")
    if not difference.new_cue("change") and (finding := _about_another(difference)):
        return finding
    if difference.flipped or any(guards.other_subject(difference, span) for span in spans):
        return None
    if all(span.is_new_number for span in spans):
        return _new_number(difference, spans[0], final=len(spans) == 1 and not difference.reframed)
    if len(spans) == 1 and _is_new_name(difference, spans[0]):
        return _found("update", f"{quote(spans[0].old)} became {quote(spans[0].new)}")
    if len(spans) == 1 and spans[0].kinds == {"name", "number"} and not difference.new_cue("change"):
        return _found("unsure", f"{quote(spans[0].new)} may replace {quote(spans[0].old)}")
    return None


def _about_another(difference: Contrast) -> Finding | None:
    """The same sentence about another thing: its subject differs, or a word differs along with the value."""
    old, spans = difference.old, difference.replacements
    has_new_value, is_template = difference.clash("number"), old.grammar == difference.new.grammar
    for span in spans:
        first, names = span.old[0], (quote(span.old), quote(span.new))
        if guards.other_subject(difference, span):
            # After an opening verb, as in "run X to deploy", a name may as well be the value.
            is_named = span.kinds == {"name"} and first.position < max(old.subject_end, 1)
            if is_template or has_new_value or is_named:
                return _other_subject(*names, final=is_template and (is_named or has_new_value))
        elif has_new_value and is_template and _names_a_thing(span, len(spans)):
            may_be_synonym = first.text.endswith(("ed", "s")) or first.marker in known.COPULAS
            return _other_subject(*names, final=not may_be_synonym)
    if len(spans) > 1 and spans[0].is_new_number and guards.may_be_label(old, spans[0].old[0]):
        return _other_subject(quote(spans[0].old), quote(spans[0].new), final=False)
    return None


def _names_a_thing(span: Span, spans: int) -> bool:
    """False for a number with its unit, and for a lone name with its version, as in "Debian 12"."""
    kinds = {span.old[0].kind, span.new[0].kind}
    return "number" not in kinds and (spans > 1 or kinds == {"plain"})


def _is_new_name(difference: Contrast, span: Span) -> bool:
    if span.kinds != {"name"} or span.old[0].marker != span.new[0].marker:
        return False
    both_may_hold = guards.many_valued(difference, span) or guards.one_rule_of_many(difference, span)
    return guards.single_valued(difference, span) and not both_may_hold


def _new_number(difference: Contrast, span: Span, *, final: bool) -> Finding:
    both_may_hold = guards.many_valued(difference, span) or guards.may_be_label(difference.old, span.old[0])
    if both_may_hold and not difference.new_cue("change"):
        return _found("unsure", f"{quote(span.new)} may replace {quote(span.old)}")
    return _found("update", f"{quote(span.old)} became {quote(span.new)}", final=final)


def _other_subject(old: str, new: str, *, final: bool) -> Finding:
    return _found("distinct", f"one is about {old}, one about {new}", final=final)


def _found(verdict: Verdict, reason: str, *, final: bool = False) -> Finding:
    confidence = {"distinct": 0.0, "unsure": 0.5}.get(verdict, 1.0 if final else 0.9)
    return Finding(Judgement(verdict, reason, confidence), final)
