"""The rule-based judge. Rules propose each merge or replacement, and `similarity.chances` can veto it."""

from collections.abc import Sequence
from typing import NamedTuple

from .. import vocabulary as known
from ..text import normalise
from ..verdict import Judgement, Pair, Verdict
from . import lookalikes, merging, replacing
from .differences import Contrast, DifferingSpan, contrast
from .import_prefixes import without_extra_headings, without_shared_headings
from .lookalikes import quote
from .parsing import parse
from .similarity import chances

# The minimum probability from `similarity.chances` for each action.
TO_ASK = 0.4
_TO_MERGE = 0.5
_TO_OVERRULE_A_LOOK_ALIKE = 0.5
_TO_REPLACE_ON_RENAME = 0.6
_TO_REPLACE = 0.8
PLAINLY_EDITED = 0.95

_LEAST_SHARED = 0.45
"""A pair is distinct if it shares less than this fraction of the shorter statement's words."""
_MOST_PIECES = 3


class WordVerdict(NamedTuple):
    judgement: Judgement
    final: bool = False
    """Whether the verdict is certain enough that no model is asked."""

    @property
    def rules_out_a_merge(self) -> bool:
        """Whether the pair is an update, or is certainly distinct."""
        return self.judgement.verdict == "update" or (self.final and self.judgement.verdict == "distinct")


class WordJudge:
    def judge(self, pairs: Sequence[Pair]) -> list[Judgement]:
        return [by_words(*pair).judgement for pair in pairs]


def by_words(old: str, new: str) -> WordVerdict:
    if normalise(old) == normalise(new):
        return _verdict("same", "the same words", final=True)
    old, new = without_shared_headings(old, new)
    verdict = _by_content(old, new)
    # A heading that only one of them has is no evidence that it replaces the other.
    if verdict.judgement.verdict == "update" and (bare := without_extra_headings(old, new)):
        without_it = _by_content(*bare)
        if without_it.judgement.verdict == "unsure" and not contrast(old, new).new_cue("change"):
            return without_it
    return verdict


def _by_content(old: str, new: str) -> WordVerdict:
    before, after = parse(old), parse(new)
    shared = len(before.keys & after.keys)
    if not shared or shared < _LEAST_SHARED * min(len(before.keys), len(after.keys)):
        return _verdict("distinct", "different words")
    difference = contrast(old, new)
    has_other_code = "`" in old and bool(difference.written.code_gone and difference.written.code_added)
    if not (difference.gone or difference.added or has_other_code):
        return _same_words(difference)
    verdict = _look_alike(difference) or (_substituted(difference) if difference.same_frame else None)
    has_new_name = any(word.kind == "name" for word in difference.added)
    may_be_edit = has_other_code or has_new_name or new.startswith(("`", "**"))
    if verdict and verdict.judgement.verdict == "update" and replacing.has_other_label(difference):
        verdict = None
    if verdict and (verdict.judgement.verdict == "update" or not may_be_edit):
        return verdict
    likely = chances(difference)
    if replacing.is_relabelled(difference) and not _edited(difference, likely.edit):
        return _unsure(replacing.question_reason(difference), max(likely))._replace(final=True)
    # A "distinct" verdict may really be a rename, so keep it only if an edit is unlikely.
    if verdict and likely.edit < _TO_OVERRULE_A_LOOK_ALIKE:
        return verdict
    if max(likely) < TO_ASK:
        return WordVerdict(Judgement("distinct", "different words", round(max(likely), 3)))
    return (
        _edited(difference, likely.edit)
        or _extended(difference, max(likely))
        or _unsure(replacing.question_reason(difference), max(likely))
    )


def _look_alike(difference: Contrast) -> WordVerdict | None:
    """Return "distinct" for parallel statements about different things, such as two environments."""
    if difference.new_cue("change"):
        return None
    if scopes := lookalikes.scope_clash(difference):
        return _other_subject(*scopes, final=difference.overlap > 0.5 or difference.same_frame)
    if sides := lookalikes.counterparts(difference):
        return _other_subject(quote(sides.old), quote(sides.new), final=True)
    if lookalikes.one_template(difference):
        return _verdict("distinct", "the same sentence about other things", final=True)
    return None


def _edited(difference: Contrast, chance: float) -> WordVerdict | None:
    """Judge the new statement as an edit of a value in the old one; None if it does not look like one."""
    is_rename = replacing.is_rename(difference)
    change = replacing.edited_value(difference)
    if not change or chance < (_TO_REPLACE_ON_RENAME if is_rename else _TO_REPLACE):
        return None
    is_one_change = len({change[:2] for change in difference.written.changes}) == 1
    if doubt := replacing.replace_objection(difference, is_edit=is_one_change and chance >= PLAINLY_EDITED):
        return _unsure(doubt, chance)
    # A rename is final, because the model was not trained on renames and would call them distinct.
    return _verdict("update", change, final=is_rename or is_one_change)


def _extended(difference: Contrast, chance: float) -> WordVerdict | None:
    """Judge a pair in which one statement has all the words of the other; None for any other pair."""
    if chance < _TO_MERGE or len(difference.shared) < 2 or merging.left_out(difference):
        return None
    doubt = merging.merge_objection(difference) or merging.extension_objection(difference)
    if not doubt and lookalikes.pieces(difference) > _MOST_PIECES + 1:
        doubt = "the same words in another order"
    if doubt:
        return _unsure(doubt, chance)
    final = merging.adds_only_names_or_sentences(difference)
    return _verdict("same", "one says all that the other says", final=final)


def _unsure(reason: str, chance: float) -> WordVerdict:
    return WordVerdict(Judgement("unsure", reason, round(chance, 3)))


def _same_words(difference: Contrast) -> WordVerdict:
    """Judge a pair with the same content words, by word order, negation and function words."""
    if lookalikes.swapped_roles(difference):
        return _verdict("unsure", "the same words in other roles")
    if difference.flipped:
        if difference.moved or not lookalikes.claim_flipped(difference):
            return _verdict("unsure", "one denies what the other says")
        return _verdict("update", "it now says the opposite")
    if lookalikes.hedged(difference):
        return _verdict("unsure", "one says more than the other")
    is_reordered = difference.moved and lookalikes.pieces(difference) > _MOST_PIECES
    if is_reordered and not lookalikes.relisted(difference):
        return _verdict("unsure", "the same words in another order")
    if exchange := merging.exchanged_word(difference):
        return _verdict("unsure", exchange)
    return _verdict("same", "the same words", final=not difference.moved and not difference.reframed)


def _substituted(difference: Contrast) -> WordVerdict | None:
    """Judge a pair that differs only in words replaced in place; None if no rule applies."""
    spans = difference.replacements
    if difference.new_cue("addition"):
        return _verdict("distinct", "it adds to the other")
    if not difference.new_cue("change") and (verdict := _about_another(difference)):
        return verdict
    if difference.flipped or any(lookalikes.other_subject(difference, span) for span in spans):
        return None
    if all(span.is_new_number for span in spans):
        return _new_number(difference, spans[0], final=len(spans) == 1 and not difference.reframed)
    if len(spans) == 1 and _is_new_name(difference, spans[0]):
        return _verdict("update", replacing.became(*spans[0]))
    if len(spans) == 1 and spans[0].kinds == {"name", "number"} and not difference.new_cue("change"):
        return _verdict("unsure", replacing.may_replace(*spans[0]))
    return None


def _about_another(difference: Contrast) -> WordVerdict | None:
    """Return "distinct" if the subject was replaced, or if another word was replaced along with a number."""
    old, spans = difference.old, difference.replacements
    has_new_value, is_template = difference.clash("number"), old.grammar == difference.new.grammar
    for span in spans:
        first, names = span.old[0], (quote(span.old), quote(span.new))
        if lookalikes.other_subject(difference, span):
            # Only a leading name is surely the subject. In "run X to deploy", X may be a value.
            is_named = span.kinds == {"name"} and first.position < max(old.subject_end, 1)
            if is_template or has_new_value or is_named:
                return _other_subject(*names, final=is_template and (is_named or has_new_value))
        elif has_new_value and is_template and _names_a_thing(span, len(spans)):
            may_be_synonym = first.text.endswith(("ed", "s")) or first.marker in known.COPULAS
            return _other_subject(*names, final=not may_be_synonym)
    if len(spans) > 1 and spans[0].is_new_number and lookalikes.may_be_label(old, spans[0].old[0]):
        return _other_subject(quote(spans[0].old), quote(spans[0].new), final=False)
    return None


def _names_a_thing(span: DifferingSpan, spans: int) -> bool:
    """Whether the words that differ may name two different things, and not two values of one thing.

    Numbers are always values. So is a name, if it is the only difference (`spans` is 1).
    """
    kinds = {span.old[0].kind, span.new[0].kind}
    return "number" not in kinds and (spans > 1 or kinds == {"plain"})


def _is_new_name(difference: Contrast, span: DifferingSpan) -> bool:
    if span.kinds != {"name"} or span.old[0].marker != span.new[0].marker:
        return False
    both_may_apply = lookalikes.many_valued(difference, span) or lookalikes.one_rule_of_many(difference, span)
    return lookalikes.single_valued(difference, span) and not both_may_apply


def _new_number(difference: Contrast, span: DifferingSpan, *, final: bool) -> WordVerdict:
    is_label = lookalikes.may_be_label(difference.old, span.old[0])
    if (is_label or lookalikes.many_valued(difference, span)) and not difference.new_cue("change"):
        return _verdict("unsure", replacing.may_replace(*span))
    return _verdict("update", replacing.became(*span), final=final)


def _other_subject(old: str, new: str, *, final: bool) -> WordVerdict:
    return _verdict("distinct", f"one is about {old}, one about {new}", final=final)


def _verdict(verdict: Verdict, reason: str, *, final: bool = False) -> WordVerdict:
    confidence = {"distinct": 0.0, "unsure": 0.5}.get(verdict, 1.0 if final else 0.9)
    return WordVerdict(Judgement(verdict, reason, confidence), final)
