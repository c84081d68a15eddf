"""The judge that needs no model: rules where the words leave one reading, and fitted odds elsewhere."""

from collections.abc import Sequence
from typing import NamedTuple

from .. import vocabulary as known
from ..text import normalise
from ..verdict import Judgement, Pair, Verdict
from . import guards
from .contrast import Contrast, Span, contrast
from .deciding import Bars, decide, quote
from .features import word_odds
from .reading import read

_BARS = Bars(same=0.8, update=0.7, distinct=0.45, same_if_alike=0.8)
_BARS_IF_PADDED = _BARS._replace(same=0.6, same_if_alike=0.6)
_PADDING = 1.5
_LEAST_SHARED = 0.3
_LEAST_TO_SETTLE = 0.45
_WORTH_ASKING = 0.5
_MOST_PIECES = 3
_ENOUGH_SHARED = 4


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
    bars = _BARS_IF_PADDED if _is_padded(difference) else _BARS
    judgement = decide(difference, word_odds(difference), bars)
    if judgement.verdict in ("same", "update") and not _is_close(difference, judgement.verdict):
        judgement = judgement._replace(verdict="unsure", reason="they may be about one thing")
    if (
        judgement.verdict == "unsure"
        and difference.overlap < _WORTH_ASKING
        and not difference.new_cue("change")
    ):
        judgement = judgement._replace(verdict="distinct", reason="different words")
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
    if len(difference.shared) >= _ENOUGH_SHARED and not any(difference.weighty()):
        return _same_words(difference)._replace(final=False)
    return _substituted(difference) if difference.same_frame else None


def _is_padded(difference: Contrast) -> bool:
    """Whether one statement has all that the other says, at much greater length."""
    shorter, longer = sorted(len(side.tokens) for side in (difference.old, difference.new))
    return longer >= _PADDING * shorter and not all(difference.weighty())


def _is_close(difference: Contrast, verdict: Verdict) -> bool:
    """Whether the two are plainly about one thing. Words alone cannot tell a synonym from another subject."""
    gone, added = difference.weighty()
    shared = len(difference.shared)
    if shared < 2 or shared < _LEAST_TO_SETTLE * (shared + (len(gone) + len(added)) / 2):
        return False
    narrowing = guards.qualifiers(gone, difference.old, difference.shared)
    narrowing += guards.qualifiers(added, difference.new, difference.shared)
    is_narrowed = any(word.kind != "number" and word.text.casefold() not in known.CUES for word in narrowing)
    if verdict == "update":
        return not is_narrowed and _one_value_differs(difference)
    in_order = guards.pieces(difference) <= _MOST_PIECES + _is_padded(difference)
    differs = difference.flipped or guards.hedged(difference) or (gone and added and is_narrowed)
    return in_order and not differs and not difference.clash("number")


def _one_value_differs(difference: Contrast) -> bool:
    """False if both values can hold, or if a second difference suggests another subject."""
    old, new = difference.old, difference.new
    is_told = difference.new_cue("change") or bool(difference.flipped)
    if difference.clash("name") and (is_told or difference.clash("number")):
        return False
    was, now = (tuple(w for w in side if w.kind != "plain") for side in (difference.gone, difference.added))
    if is_told or not (was and now):
        return True
    # The guard reads the old statement, so it is asked both ways round.
    turned = difference._replace(old=new, new=old)
    many = guards.many_valued(difference, Span(was, now)) or guards.many_valued(turned, Span(now, was))
    return not many and was[0].measure == now[0].measure and "addition" not in old.cues


def _same_words(difference: Contrast) -> Finding:
    if guards.swapped_roles(difference):
        return _found("unsure", "the same words in other roles")
    if difference.flipped:
        if difference.moved or not guards.claim_flipped(difference):
            return _found("unsure", "one denies what the other says")
        return _found("update", "it now says the opposite")
    if guards.hedged(difference):
        return _found("unsure", "one says more than the other")
    if difference.moved and guards.pieces(difference) > _MOST_PIECES and not guards.relisted(difference):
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
